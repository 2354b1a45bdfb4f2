/* The median by a selection network, on a CPU.
 *
 * Each work-group is one work-item. It takes a band of rows in a strip of columns, which fits the
 * cache, and walks down it one block of rows at a time. It stages the keys that the block needs in
 * local memory, with their borders, and runs the network on whole vectors of neighbouring samples.
 * Away from the borders, a short network reads the image itself.
 */
#include "network.cl"

/* OpenCL's standard vectors end at 16 lanes, and 16 bytes fill only a quarter of an AVX-512
 * register, so Clang's wider vectors are used where they exist. */
#if CLF_CLANG_BUILTINS
#define LANES (VECTOR_BYTES * 8 / KEY_BITS)
typedef key keys __attribute__((ext_vector_type(LANES), may_alias));
#else
#define LANES 1
typedef key keys;
#endif
typedef struct __attribute__((packed)) {
    keys all;
} unaligned;
typedef key staged;

KEY_CONVERSIONS(keys)

#define STAGED_ROWS (BLOCK_Y + 2 * RADIUS_Y)
#define HALO        (2 * RADIUS_X * CHANNELS)

/* For a short network, staging would cost as much as selecting. */
#define READS_IN_PLACE (OPERATIONS <= 500 && KEY_BITS <= 16 && STAGED_SLICES == 1)

/* The corner of a block's first window, which lies either in the staged tile or in the image
 * itself. */
typedef struct {
    bool is_in_place;
    local const key *in_tile;
    clf_image image;
    global const key *in_image;
} place;

CLF_INLINE keys keys_at(place corner, int x, int y, int z)
{
    if (READS_IN_PLACE && corner.is_in_place) {
        global const key *at = corner.in_image + clf_index(corner.image, x * CHANNELS, y, z);
        return to_keys(corner.image.type, ((global const unaligned *)at)->all);
    }
    local const key *at = corner.in_tile + (z * STAGED_ROWS + y) * PITCH + x * CHANNELS;
    return ((local const unaligned *)at)->all;
}

#define SAMPLE keys_at
#if CLF_CLANG_BUILTINS && __clang_major__ >= 14
#define LOWER  __builtin_elementwise_min
#define HIGHER __builtin_elementwise_max
#else
#define LOWER(a, b)  (a < b ? a : b)
#define HIGHER(a, b) (a < b ? b : a)
#endif

#define OTHER(n, a, b, lower) HIGHER(a, b)
#define NETWORK_PARAMETERS    place corner, keys *medians

/* network.c generates the definition. */
NETWORK_FUNCTION void select_medians(NETWORK_PARAMETERS);

/* Stages `count` keys of a row from the position `first` on. The part inside the image is copied in
 * vectors, and the rest one key at a time. */
CLF_INLINE void stage_row(source from, global const key *row, int first, int count, local key *to)
{
    const int start = first + from.shift.x;
    const int begin = row ? clamp(-start, 0, count) : count;
    int end = min(count, clf_row_samples(from.image) - start);
    end = end - begin >= LANES ? end : begin;
    /* The last vector overlaps the one before it. */
    CLF_NO_UNROLL
    for (int i = begin; i < end; i += LANES) {
        const int at = min(i, end - LANES);
        ((local unaligned *)(to + at))->all =
            to_keys(from.image.type, ((global const unaligned *)(row + (start + at)))->all);
    }
    CLF_NO_UNROLL
    for (int i = begin ? 0 : end; i < count; i = i + 1 == begin ? end : i + 1)
        to[i] = source_key(from, row, source_column(from, first + i));
}

/* Stores a block's medians, in whole vectors if the block lies inside the output and nothing is
 * fused. */
CLF_INLINE void store_block(clf_image out, int3 at, const keys *medians)
{
    const int3 left = (int3)(clf_row_samples(out), out.extent.yz) - at;
    global key *first = bits_at(out, at.x, at.y, at.z);
    if (!clf_is_fused(out) && left.x >= LANES && left.y >= BLOCK_Y && left.z >= BLOCK_Z) {
        CLF_UNROLL
        for (int i = 0; i < BLOCK_Y * BLOCK_Z; i++)
            ((global unaligned *)(first + clf_index(out, 0, i % BLOCK_Y, i / BLOCK_Y)))->all =
                from_keys(out.type, medians[i]);
        return;
    }
    const key *lanes = (const key *)medians;
    for (int z = 0; z < min(left.z, BLOCK_Z); z++)
        for (int y = 0; y < min(left.y, BLOCK_Y); y++) {
            CLF_VECTORISE(VECTOR_BYTES / 4)
            for (int x = 0; x < min(left.x, LANES); x++)
                store_key(out, (int3)(at.x + x, at.y + y, at.z + z),
                          lanes[(z * BLOCK_Y + y) * LANES + x]);
        }
}

/* Stages the inputs of the strip's samples from `begin` up to `end`, for one block of rows. */
CLF_INLINE void stage_columns(source from, int3 first, int begin, int end, local key *tile)
{
    CLF_NO_UNROLL
    for (int i = 0; begin < end && i < STAGED_ROWS * STAGED_SLICES; i++)
        stage_row(from, source_row(from, first.y + i % STAGED_ROWS, first.z + i / STAGED_ROWS),
                  first.x + begin, end - begin + HALO, tile + i * PITCH + begin);
}

/* Returns the range of whole vectors in a strip that can read the image in place, because their
 * windows cross no border. The range may be empty. */
CLF_INLINE int2 inner_range(source from, int3 first, int width)
{
    const int3 corner = first + from.shift;
    if (!READS_IN_PLACE || corner.y < 0 || corner.y + STAGED_ROWS > from.image.extent.y)
        return 0;
    const int begin = (max(-corner.x, 0) + LANES - 1) / LANES * LANES;
    const int end = min(width, clf_row_samples(from.image) - HALO - corner.x) / LANES * LANES;
    return begin < end ? (int2)(begin, end) : 0;
}

CLF_INLINE void median_strips(clf_image in, clf_image out, int mode, int outside, int band,
                              local key *tile)
{
    const source from = open_source(in, out, mode, outside);
    const int first = clf_group_id(0) * STRIP, top = clf_group_id(1) * band;
    const int z = clf_group_id(2) * BLOCK_Z, width = min(STRIP, clf_row_samples(out) - first);
    for (int y = top; y < min(top + band, out.extent.y); y += BLOCK_Y) {
        const int3 at = (int3)(first, y, z), corner = at + from.shift;
        const int2 inner = inner_range(from, at, width);
        stage_columns(from, at, 0, inner.x, tile);
        stage_columns(from, at, inner.y, width, tile);
        const int3 next = corner + (int3)(0, STAGED_ROWS, STAGED_SLICES - 1);
        CLF_NO_UNROLL
        for (int x = 0; x < width; x += LANES) {
            CLF_UNROLL
            for (int i = 0; i < BLOCK_Y; i++) {
                clf_prefetch(in, clf_index(in, next.x + x, next.y + i, next.z));
                clf_prefetch(out, clf_index(out, first + x, y + BLOCK_Y + i, z));
            }
            keys medians[BLOCK_Y * BLOCK_Z];
            if (x >= inner.x && x < inner.y)
                select_medians(
                    (place){true, tile, in, bits_at(in, corner.x + x, corner.y, corner.z)},
                    medians);
            else
                select_medians((place){false, tile + x}, medians);
            store_block(out, (int3)(first + x, y, z), medians);
        }
    }
}
