/* A conv layer of 3x3 taps on any GPU, in float, by Winograd's F(2, 3) along y.
 *
 * A pair of output rows depends on four input rows. Those are transformed into four lines, each
 * line is convolved along x with three weights of its own, and the two output rows are sums and
 * differences of the four results. That takes 6 products for a pixel in place of 9. A coarse input
 * repeats in pairs along both axes, and takes 2.25; add_coarse_channel explains how.
 *
 * Larger blocks would save more products. But with blocks of two, each result is made only of the
 * samples in its own 3x3 window. So NaN spreads no further than with plain sums, and because pairs
 * start on even rows of the whole image, tiling changes no bit.
 *
 * A work-item keeps the sums of all four lines in registers, for COLUMNS columns and one float4 of
 * output channels. A set of 64 work-items covers a tile of four pairs for one plane of outputs,
 * which has QUADS float4s. A work-group has SHARING sets, which share the tile's lines in local
 * memory. The lines and the weights go there for CHUNK input channels at a time. Each slice
 * of taps is treated as a further input.
 */
typedef float4 results;
#include "conv_results.cl"

#define WIDTH          GPU_TILE_WIDTH(COLUMNS, QUADS)
#define COARSE_COLUMNS (COLUMNS / 2)
#define GROUP_ITEMS    (SHARING * GPU_SET_ITEMS)

/* A work-item stages one strip at a time, which is a column of this many pairs. Narrow tiles have
 * short strips, which need fewer registers and keep more work-items busy. */
#define STRIP_PAIRS (COLUMNS < 8 ? GPU_PAIRS / 2 : GPU_PAIRS)
#define STRIP_ROWS  (2 * STRIP_PAIRS + 2)

/* Local memory holds floats by channel, line, pair and column, and float4s of weights by set,
 * channel, line, tap and quad. `halving` is always 1 for the coarse input, and otherwise 0. */
#define PITCH(halving)           GPU_PITCH(WIDTH, halving)
#define LINE_SIZE(halving)       (GPU_PAIRS * PITCH(halving))
#define CHANNEL_SIZE(halving)    GPU_CHANNEL_SIZE(WIDTH, halving)
#define CHANNEL_WEIGHTS(halving) (GPU_LINES(halving) * 3 * QUADS)

/* The lines of a pair. The upper and the lower line serve only that output row, while the others
 * serve both. A coarse input lacks the last, because its two middle rows are equal. */
enum { UPPER, LOWER, MIDDLE_SUM, MIDDLE_DIFFERENCE, LINES };

/* ---- Filling local memory ----------------------------------------------------------------- */

/* Stores one sample of a line for each of four channels. */
CLF_INLINE void put_sample(local float *to, int halving, int line, float4 values)
{
    to += line * LINE_SIZE(halving);
    to[0] = values.x;
    to[CHANNEL_SIZE(halving)] = values.y;
    to[2 * CHANNEL_SIZE(halving)] = values.z;
    to[3 * CHANNEL_SIZE(halving)] = values.w;
}

/* Reads four channels of the strip whose first input is at `top`, and stores its samples of each
 * line. */
CLF_INLINE void stage_strip(clf_image tensor, int halving, int channel, int2 top, local float *to)
{
    global const float *from = (global const float *)tensor.data +
                               tensor_index(tensor, top, channel / PLANE) + channel % PLANE;
    /* A coarse strip is shorter, and its last rows are never used. */
    float4 rows[STRIP_ROWS];
    CLF_UNROLLED_FOR (y, STRIP_ROWS)
        rows[y] = holds(tensor, top + (int2)(0, (int)y))
                      ? *(global const float4 *)(from + y * tensor.row_pitch)
                      : 0.0f;
    CLF_UNROLLED_FOR (pair, STRIP_PAIRS) {
        if (halving) {
            put_sample(to, halving, UPPER, rows[pair] - rows[pair + 1]);
            put_sample(to, halving, LOWER, rows[pair + 2] - rows[pair + 1]);
            put_sample(to, halving, MIDDLE_SUM, rows[pair + 1]);
        } else {
            put_sample(to, halving, UPPER, rows[2 * pair] - rows[2 * pair + 2]);
            put_sample(to, halving, LOWER, rows[2 * pair + 3] - rows[2 * pair + 1]);
            put_sample(to, halving, MIDDLE_SUM, rows[2 * pair + 2] + rows[2 * pair + 1]);
            put_sample(to, halving, MIDDLE_DIFFERENCE, rows[2 * pair + 2] - rows[2 * pair + 1]);
        }
        to += PITCH(halving);
    }
}

/* Stores the lines of the chunk that starts at `channel`, for the tile at `corner` and one more
 * column on each side. The whole work-group must call it. */
CLF_INLINE void stage_lines(clf_image tensor, int halving, int channel, int2 corner,
                            local float *lines)
{
    const int quads = CHUNK / 4, columns = (WIDTH >> halving) + 2;
    const int strips = GPU_PAIRS / STRIP_PAIRS;
    CLF_NO_UNROLL
    for (uint i = get_local_id(0); i < quads * columns * strips; i += GROUP_ITEMS) {
        const int first = i % quads * 4, x = i / quads % columns;
        const int pair = strips > 1 ? i / quads / columns * STRIP_PAIRS : 0;
        const int2 top = ((corner + (int2)(0, 2 * pair)) >> halving) + (int2)(x - 1, -1);
        stage_strip(tensor, halving, channel + first, top,
                    lines + first * CHANNEL_SIZE(halving) + pair * PITCH(halving) + x);
    }
}

/* Copies one chunk of a set's weights. The whole set must call it. */
CLF_INLINE void stage_weights(global const float4 *from, int halving, local float4 *to)
{
    const int count = CHUNK * CHANNEL_WEIGHTS(halving);
    const uint item = get_local_id(0) % GPU_SET_ITEMS;
    CLF_UNROLL
    for (int first = 0; first < count; first += GPU_SET_ITEMS)
        if (first + item < count)
            to[first + item] = from[first + item];
}

/* ---- Sums --------------------------------------------------------------------------------- */

/* Reads the samples of a line that `columns` columns depend on, with the widest loads that their
 * alignment allows. */
CLF_INLINE void read_samples(local const float *from, int columns, float *samples)
{
    CLF_UNROLL
    for (int x = 0; x < columns + 2; x++) {
        if (columns % 4 == 0 && x < columns) {
            const float4 four = ((local const float4 *)from)[x / 4];
            samples[x] = x % 4 == 0 ? four.x : x % 4 == 1 ? four.y : x % 4 == 2 ? four.z : four.w;
        } else if (columns % 2 == 0) {
            const float2 two = ((local const float2 *)from)[x / 2];
            samples[x] = x % 2 ? two.y : two.x;
        } else {
            samples[x] = from[x];
        }
    }
}

/* Returns `sum + weights * sample`, for column `x`. Odd columns take the channels backwards, so
 * that each product has a factor in common with the one before it. A GPU that can keep an operand
 * from one instruction to the next then reads fewer registers. */
CLF_INLINE float4 add_product(float4 sum, float4 weights, float sample, int x)
{
    if (x % 2 == 0)
        return sum + weights * sample;
    sum.w += weights.w * sample;
    sum.z += weights.z * sample;
    sum.y += weights.y * sample;
    sum.x += weights.x * sample;
    return sum;
}

/* Adds one channel of the direct input to the sums. */
CLF_INLINE void add_direct_channel(float4 sums[LINES][COLUMNS], local const float *lines,
                                   local const float4 *weights)
{
    CLF_UNROLLED_FOR (line, LINES) {
        float samples[COLUMNS + 2];
        read_samples(lines + line * LINE_SIZE(0), COLUMNS, samples);
        CLF_UNROLL
        for (int tap = 0; tap < 3; tap++) {
            const float4 weight = weights[(line * 3 + tap) * QUADS];
            CLF_UNROLL
            for (int x = 0; x < COLUMNS; x++)
                sums[line][x] = add_product(sums[line][x], weight, samples[x + tap], x);
        }
    }
}

/* Adds one channel of the coarse input to the sums.
 *
 * The two columns of a coarse sample b, which lies between a and c, see the samples a b b and
 * b b c. With the weights u v w, both get (u + v + w) b, which is summed only once, in `common`.
 * The left column also gets u (a - b), and the right one w (c - b). The three lines of a coarse
 * input do the same along y. */
CLF_INLINE void add_coarse_channel(float4 sums[LINES][COLUMNS],
                                   float4 common[LINES][COARSE_COLUMNS], local const float *lines,
                                   local const float4 *weights)
{
    CLF_UNROLLED_FOR (line, GPU_LINES(1)) {
        float samples[COARSE_COLUMNS + 2];
        read_samples(lines + line * LINE_SIZE(1), COARSE_COLUMNS, samples);
        /* The left column takes b - a, because its neighbour needs that difference too. */
        CLF_UNROLL
        for (int side = 0; side < 2; side++) {
            const float4 weight = weights[(line * 3 + side) * QUADS];
            CLF_UNROLL
            for (int x = 0; x < COARSE_COLUMNS; x++)
                sums[line][2 * x + side] =
                    add_product(sums[line][2 * x + side], side ? weight : -weight,
                                samples[x + side + 1] - samples[x + side], x);
        }
        const float4 total = weights[(line * 3 + 2) * QUADS];
        CLF_UNROLL
        for (int x = 0; x < COARSE_COLUMNS; x++)
            common[line][x] = add_product(common[line][x], total, samples[x + 1], x);
    }
}

/* The part of a tile that a work-item computes. */
typedef struct {
    int2 corner; /* The tile's position in the whole image. */
    int2 first;  /* The position of the work-item's first pixel in the tile. */
    int quad;    /* Its float4 within the plane of outputs. */
    int is_idle; /* Its plane lies past the last, so it only helps to stage the lines. */
    int weights; /* Its plane's weights start here. This takes fewer registers than a pointer. */
} item_part;

/* Adds the side or the direct input to the sums of slice z, and returns the next input's weights.
 * `staged` is the set's room for weights. The whole work-group must call it.
 *
 * One loop goes through the chunks of all slices of taps, because Intel's compiler needs further
 * registers for each loop around the sums. */
CLF_INLINE global const float4 *add_input(float4 sums[LINES][COLUMNS],
                                          float4 common[LINES][COARSE_COLUMNS], clf_image tensor,
                                          int input, int halving, CLF_READ_ONLY conv_form *form,
                                          int z, const item_part *own, global const float4 *weights,
                                          local float *lines, local float4 *staged)
{
    const int channels = form->channels[input], planes = planes_of(channels);
    const int depth_halving = halving ? form->halves_depth : 0;
    tensor = moved_for_padding(tensor, form);
    z -= form->before[2];
    int channel = 0;
    for (int chunks = DEPTH_TAPS * ((channels + CHUNK - 1) / CHUNK); chunks > 0; chunks--) {
        const bool is_inside = !HAS_DEPTH || holds_slice(tensor, planes, z >> depth_halving);
        const int slice = HAS_DEPTH ? (z >> depth_halving) - tensor.origin.z : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        stage_weights(channel * CHANNEL_WEIGHTS(halving) + weights + own->weights, halving, staged);
        if (is_inside)
            stage_lines(tensor, halving, slice * planes * PLANE + channel, own->corner, lines);
        barrier(CLK_LOCAL_MEM_FENCE);

        local const float *own_lines =
            lines + own->first.y / 2 * PITCH(halving) + (own->first.x >> halving);
        local const float4 *own_weights = staged + own->quad;
        const int count = min(CHUNK, channels - channel);
        CLF_NO_UNROLL
        for (int left = is_inside && !own->is_idle ? count : 0; left > 0; left--) {
            if (halving)
                add_coarse_channel(sums, common, own_lines, own_weights);
            else
                add_direct_channel(sums, own_lines, own_weights);
            own_lines += CHANNEL_SIZE(halving);
            own_weights += CHANNEL_WEIGHTS(halving);
        }
        /* After a slice's last chunk, the next slice of taps starts. */
        channel = DEPTH_TAPS > 1 && channel + CHUNK >= channels ? 0 : channel + CHUNK;
        if (DEPTH_TAPS > 1 && channel == 0)
            weights += channels * CHANNEL_WEIGHTS(halving);
        z += channel == 0;
    }
    return weights + (DEPTH_TAPS > 1 ? 0 : channels * CHANNEL_WEIGHTS(halving));
}

/* ---- Results ------------------------------------------------------------------------------ */

/* Turns the lines' sums into the two output rows, pools them if asked to, and finishes and stores
 * those pixels that lie in the launch's box. */
CLF_INLINE void store_pair(float4 sums[LINES][COLUMNS], clf_image out, clf_image residual,
                           CLF_READ_ONLY conv_form *form, float4 slopes, int channel, int z,
                           const item_part *own)
{
    float4 upper[COLUMNS], lower[COLUMNS];
    CLF_UNROLLED_FOR (x, COLUMNS) {
        upper[x] = sums[UPPER][x] + (sums[MIDDLE_SUM][x] + sums[MIDDLE_DIFFERENCE][x]);
        lower[x] = sums[LOWER][x] + (sums[MIDDLE_SUM][x] - sums[MIDDLE_DIFFERENCE][x]);
    }
    const int2 at = (own->corner + own->first) >> form->pools;
    const int2 inside = at - computed_origin(out, form).xy;
    const int2 room = computed_extent(out, form).xy - inside;
    const target to = find_target(out, residual, form, (int3)(at, z), channel);
    if (form->pools) {
        CLF_UNROLLED_FOR (x, COLUMNS / 2) {
            const float4 most =
                fmax(fmax(upper[2 * x], upper[2 * x + 1]), fmax(lower[2 * x], lower[2 * x + 1]));
            if (x < room.x && room.y > 0)
                store_result(&to, x, 0, most, slopes);
        }
        return;
    }
    CLF_UNROLLED_FOR (x, COLUMNS) {
        if (x < room.x && room.y > 0 && inside.y >= 0)
            store_result(&to, x, 0, upper[x], slopes);
        if (x < room.x && room.y > 1)
            store_result(&to, x, 1, lower[x], slopes);
    }
}

/* Each plane of outputs has `plane_size` entries of `weights`: three for each input, slice of taps,
 * channel and line, in that order. The work-groups along dimension 0 take `shares` shares of the
 * planes for each slice.
 *
 * A layer with no coarse input has 0 coarse channels, so one build serves most kinds of layer. */
CLF_INLINE void layer_on_gpu(CONV_PARAMETERS, global const float4 *weights, int plane_size,
                             int shares, local float *lines, local float4 *staged)
{
    const int set = SHARING > 1 ? get_local_id(0) / GPU_SET_ITEMS : 0;
    const int plane = (HAS_DEPTH ? clf_group_id(0) % shares : clf_group_id(0)) * SHARING + set;
    int item = get_local_id(0) % GPU_SET_ITEMS;
    /* Two bits of the index trade places, so that each four neighbouring work-items read only two
     * addresses of samples and two of weights. Local memory serves such reads faster. */
    if (QUADS == 4)
        item = (item & ~6) | (item >> 1 & 2) | (item << 1 & 4);
    const int3 origin = computed_origin(out, form);
    const int z = HAS_DEPTH ? origin.z + clf_group_id(0) / shares : 0;
    /* The first tile starts on an even row, which may lie just above the output. */
    const int2 start = (origin.xy << form->pools) & (int2)(~0, ~1);
    const item_part own = {
        .corner = start + (int2)(clf_group_id(1) * WIDTH, clf_group_id(2) * 2 * GPU_PAIRS),
        .first = (int2)(item / QUADS * COLUMNS % WIDTH, item / QUADS * COLUMNS / WIDTH * 2),
        .quad = item % QUADS,
        .is_idle = plane >= form->planes,
        .weights = min(plane, form->planes - 1) * plane_size};
    const int channel = (own.is_idle ? 0 : plane * PLANE) + 4 * own.quad;
    staged += set * CHUNK * CHANNEL_WEIGHTS(0);

    float4 sums[LINES][COLUMNS], common[LINES][COARSE_COLUMNS];
    CLF_UNROLLED_FOR (i, LINES * COLUMNS)
        sums[i / COLUMNS][i % COLUMNS] = common[i / COLUMNS][i % COLUMNS / 2] = 0.0f;
    weights =
        add_input(sums, common, side, SIDE, !HAS_FINE_SIDE, form, z, &own, weights, lines, staged);
    CLF_UNROLLED_FOR (i, GPU_LINES(1) * COLUMNS)
        sums[i / COLUMNS][i % COLUMNS] += common[i / COLUMNS][i % COLUMNS / 2];
    /* This line goes into both rows as it is, so it can carry the bias. */
    CLF_UNROLLED_FOR (x, COLUMNS)
        sums[MIDDLE_SUM][x] += biases_at(biases, channel);
    add_input(sums, common, direct, DIRECT, 0, form, z, &own, weights, lines, staged);
    if (!own.is_idle)
        store_pair(sums, out, residual, form, slopes_at(biases, form, channel), channel, z, &own);
}
