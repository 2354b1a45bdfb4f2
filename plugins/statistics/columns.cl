/* The kernels that summarise an image along y or z, so that each sample of a row has a column.
 *
 * A work-group takes neighbouring columns, over `length` rows, and gives one part of their results.
 * The parts lie along the same axis in `parts`. The kernels are written for y, and exchange y and z
 * to work along z.
 */
#if STRIP
#define LANES       STRIP
#define TALLY_SPACE local
#else
#define LANES       PACK
#define TALLY_SPACE private
#endif
#include "tally.cl"

CLF_INLINE clf_image turned(clf_image image, int axis)
{
    const clf_image swapped = clf_swap_yz(image);
    image.extent = axis == 2 ? swapped.extent : image.extent;
    image.row_pitch = axis == 2 ? swapped.row_pitch : image.row_pitch;
    image.slice_pitch = axis == 2 ? swapped.slice_pitch : image.slice_pitch;
    return image;
}

#if STRIP

/* A CPU adds this many rows to a tally before it stores that again. */
#define BATCH 8

#if CLF_CLANG_BUILTINS && HAS_DOUBLES
#define ACROSS_LANES CLF_VECTORISE(IS_OF_SAMPLES ? 32 / BYTES : IS_EXACT ? 16 : 8)
#else
#define ACROSS_LANES
#endif

/* On a CPU one work-item takes up to STRIP columns, whose tallies stay in the cache. */
CLF_INLINE void summarize_columns(clf_image in, clf_image parts, int axis, int length, int width,
                                  local tally *t)
{
    in = turned(in, axis);
    parts = turned(parts, axis);
    const int left = clf_group_id(0) * width, part = clf_group_id(1), z = clf_group_id(2);
    const int lanes = min(width, clf_row_samples(in) - left);
    const int rows = min(length, in.extent.y - part * length);
    global const sample *row = sample_address(in, left, part * length, z);
    for (int lane = 0; lane < lanes; lane++)
        start_tally(t, lane, row[lane]);
    for (int batch = 0; batch < rows / BATCH; batch++, row += BATCH * in.row_pitch) {
        ACROSS_LANES
        for (int lane = 0; lane < lanes; lane++) {
            CLF_UNROLL
            for (int y = 0; y < BATCH; y++)
                add_sample(t, lane, row[y * in.row_pitch + lane]);
        }
    }
    for (int y = 0; y < rows % BATCH; y++, row += in.row_pitch) {
        ACROSS_LANES
        for (int lane = 0; lane < lanes; lane++)
            add_sample(t, lane, row[lane]);
    }
    for (int lane = 0; lane < lanes; lane++) {
        summary s;
        summarize_tally(t, lane, rows, &s);
        store_summary(parts, (int3)(left + lane, part, z), &s);
    }
}

#else

/* A work-item loads this many packs before it uses any, so that the loads overlap. */
#define BATCH (BYTES == 4 ? 4 : 8)

CLF_INLINE void add_pack(tally *t, sample_pack pack)
{
    CLF_UNROLLED_FOR (lane, PACK)
        add_sample(t, lane, lane_of(pack, lane));
}

/* Adds `rows` packs that lie `pitch` samples apart. The other arguments are those of load_pack. */
CLF_INLINE void add_packs(tally *t, global const sample *from, long pitch, int rows, bool is_whole,
                          int count)
{
    for (; is_whole && rows >= BATCH; rows -= BATCH) {
        sample_pack loaded[BATCH];
        CLF_UNROLLED_FOR (i, BATCH) {
            loaded[i] = load_pack(from, true, count);
            from += pitch;
        }
        CLF_UNROLLED_FOR (i, BATCH)
            add_pack(t, loaded[i]);
    }
    for (; rows > 0; rows -= 2, from += 2 * pitch) {
        const sample_pack next = load_pack(from + (rows > 1 ? pitch : 0), is_whole, count);
        add_pack(t, load_pack(from, is_whole, count));
        if (rows > 1)
            add_pack(t, next);
    }
}

/* On a GPU a work-item takes PACK of the group's `width` columns. If the group has more work-items
 * than that needs, they form layers, which take the rows in turn and meet in local memory. */
CLF_INLINE void summarize_columns(clf_image in, clf_image parts, int axis, int length, int width,
                                  local uint *shared)
{
    in = turned(in, axis);
    parts = turned(parts, axis);
    const int left = clf_group_id(0) * width, part = clf_group_id(1), z = clf_group_id(2);
    const int item = get_local_id(0), across = width / PACK, layers = GROUP / across;
    const int layer = item / across, x = left + item % across * PACK;
    const int count = clf_row_samples(in) - x;
    const int all_rows = min(length, in.extent.y - part * length);
    const int rows = count > 0 ? (all_rows - layer + layers - 1) / layers : 0;
    global const sample *from = sample_address(in, x, part * length + layer, z);
    const bool is_whole =
        count >= PACK && is_aligned(from, sizeof(sample_pack)) && in.row_pitch % PACK == 0;
    const bool needs_pivot = KEEPS_SPREAD && !IS_EXACT && rows > 0;
    const sample_pack pivots = needs_pivot ? load_pack(from, is_whole, count) : (sample_pack)0;
    tally t;
    CLF_UNROLLED_FOR (lane, PACK)
        start_tally(&t, lane, lane_of(pivots, lane));
    add_packs(&t, from, layers * in.row_pitch, rows, is_whole, count);

    summary s;
    CLF_UNROLLED_FOR (lane, PACK) {
        summarize_tally(&t, lane, rows, &s);
        share(shared + item * PACK + lane, GROUP * PACK, &s);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int column = item; column < min(width, clf_row_samples(in) - left); column += GROUP) {
        clear_summary(&s);
        for (int i = 0; i < layers; i++)
            join_shared(&s, shared + i * width + column, GROUP * PACK);
        store_summary(parts, (int3)(left + column, part, z), &s);
    }
}

#endif
