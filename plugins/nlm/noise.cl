/* The two kernels of the noise estimate, whose method and terms noise.c explains. In survey_block
 * each work-item takes one channel of one block. In median_level each work-group takes all the
 * blocks of one channel, which are few. */
#include "shared.h"

typedef struct {
    float base;      /* The first sample. */
    float residual;  /* The magnitude of the alternating sum. */
    float structure; /* The squared deviations from the mean, less the residual's share. */
    bool counts;
} cell;

/* Measures the cell that starts at `index`. It has two samples along each axis whose bit is set in
 * `axes`. `per_sample` is one over its number of samples, and differences are multiplied by
 * `unit`. */
CLF_INLINE cell cell_at(clf_image in, long index, int axes, float per_sample, float unit)
{
    const float base = clf_load(in, index);
    float alternating = 0, sum = 0, squares = 0;
    bool is_flat = true;
    CLF_UNROLL
    for (int k = 1; k < 8; k++) {
        if (k & ~axes)
            continue;
        const long step =
            (k & 1) * in.channels + (k >> 1 & 1) * in.row_pitch + (k >> 2) * in.slice_pitch;
        const float difference = (clf_load(in, index + step) - base) * unit;
        alternating += (k ^ k >> 1 ^ k >> 2) & 1 ? -difference : difference;
        sum += difference;
        squares += difference * difference;
        is_flat &= difference == 0;
    }
    const float rest = squares - (sum * sum + alternating * alternating) * per_sample;
    const cell found = {base, fabs(alternating), rest > 0 ? rest : 0,
                        !is_flat && fabs(alternating) <= FLT_MAX};
    return found;
}

#define FOR_EACH_CELL                                                                              \
    for (int z = begin.z; z < begin.z + cells.z; z++)                                              \
        for (int y = begin.y; y < begin.y + cells.y; y++)                                          \
            for (int x = begin.x; x < begin.x + cells.x; x++)

/* The image has the extents `width`, `height` and `depth`, and has `across`, `down` and `deep`
 * blocks along them. A block has at most `side` samples a side. */
CLF_INLINE void survey_block(clf_image in, int width, int height, int depth, int across, int down,
                             int deep, int side, clf_image out)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    /* The scalars are cast to vectors, because Oclgrind gets the minimum of a vector and a scalar
     * wrong. */
    const int3 size = (int3)(width, height, depth), shape = min(size, (int3)2);
    const long3 blocks = (long3)(across, down, deep), at = convert_long3(site.xyz);
    const int3 first = convert_int3(at * convert_long3(size) / blocks);
    const int3 next = convert_int3((at + 1) * convert_long3(size) / blocks);
    const int3 begin = first - in.origin, cells = min(next - first, (int3)side) - shape + 1;
    const int axes = (shape.x - 1) | (shape.y - 1) << 1 | (shape.z - 1) << 2;
    const int total = cells.x * cells.y * cells.z;
    const float per_sample = 1.0f / (shape.x * shape.y * shape.z), share = 1.0f / total;

    float typical = 0, least = 0;
    int count = 0;
    FOR_EACH_CELL
    {
        const cell c =
            cell_at(in, clf_index(in, x * in.channels + site.w, y, z), axes, per_sample, 1);
        typical += c.counts ? c.residual * share : 0;
        least = c.counts && c.base < least ? c.base : least;
        count += c.counts;
    }
    if (100 * count < MIN_PERCENT * total || typical < FLT_MIN) {
        clf_write(out, site, 0);
        return;
    }
    /* The second loop works in units of the typical residual, so that the squares stay in range. */
    const float low = FLOOR_RESIDUALS * typical * sqrt(per_sample);
    float squares = 0, structure = 0, weights = 0;
    int high = 0;
    FOR_EACH_CELL
    {
        const cell c = cell_at(in, clf_index(in, x * in.channels + site.w, y, z), axes, per_sample,
                               1 / typical);
        const float smoothness = 1 / (c.structure + EDGE_SQUARES * per_sample);
        const float weight = smoothness * smoothness + FLT_MIN;
        squares += c.counts ? weight * c.residual * c.residual : 0;
        structure += c.counts ? c.structure / count : 0;
        weights += c.counts ? weight : 0;
        high += c.counts && c.base > low;
    }
    const float level = typical * sqrt(squares / weights * per_sample);
    const bool is_white =
        per_sample == 0.5f || structure <= MAX_TEXTURE * squares / weights * (1 - 2 * per_sample);
    const bool is_low = least >= 0 && 100 * high < MIN_PERCENT * count;
    const bool is_air = is_low && 100 * high < AIR_PERCENT * count;
    clf_write(out, site, is_white && !is_low ? level : is_air ? -level / RAYLEIGH_SPREAD : -level);
}

/* Counts the blocks of a channel whose level has this sign bit, and whose other bits are from 1 to
 * `most`. The whole work-group must call this, and every work-item gets the count. */
CLF_INLINE int count_blocks(clf_image blocks, int channel, uint sign, uint most, local int *total)
{
    const int rows = blocks.extent.y * blocks.extent.z;
    int count = 0;
    for (int row = get_local_id(0); row < rows; row += CLF_GROUP_SIZE(0)) {
        const long start = clf_index(blocks, channel, row % blocks.extent.y, row / blocks.extent.y);
        for (int x = 0; x < blocks.extent.x; x++)
            count += (as_uint(clf_load(blocks, start + x * blocks.channels)) ^ sign) - 1 < most;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        *total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(total, count);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *total;
}

/* Finds a channel's median level one bit at a time, which works because positive floats have the
 * order of their bits. */
CLF_INLINE void median_level(clf_image blocks, clf_image out, local int *total)
{
    const int channel = clf_group_id(0);
    const uint negative = as_uint(-0.0f), finite = as_uint(FLT_MAX);
    const int clear = count_blocks(blocks, channel, 0, finite, total);
    const int doubtful = count_blocks(blocks, channel, negative, finite, total);
    const bool has_clear = clear > doubtful / MAX_DOUBTFUL_TO_CLEAR;
    const int rank = ((has_clear ? clear : doubtful) + 1) / 2;
    uint median = 0;
    for (uint bit = negative >> 1; bit; bit >>= 1)
        if (count_blocks(blocks, channel, has_clear ? 0 : negative, median + bit - 1, total) < rank)
            median += bit;
    if (get_local_id(0) == 0)
        clf_store(out, channel, as_float(median));
}
