/* The kernels that run pointwise filters. Only the core launches them.
 *
 * Each kernel merely copies its input to its output. The core fuses the filter itself into the
 * stores, as fusion.cl describes. If the input is broadcast, CLF_LOADS_INPUT is 0, and the fused
 * code loads the input by itself.
 *
 * A work-item takes CLF_STEPS vectors, or pixels, in each of `rows` rows. A GPU work-item loads all
 * its samples of a row before it stores any, to keep many loads in flight. A CPU work-item simply
 * walks along the row.
 */
#include <lanes.cl>

/* A work-item loads CLF_BATCH vectors at a time, which lie CLF_STEP samples apart. */
#define CLF_BATCH (CLF_CPU ? 1 : CLF_STEPS)
#define CLF_STEP  ((int)CLF_GROUP_SIZE(0) * CLF_LANES)

/* Copies one batch that starts at `at`. `count` is the number of samples from there to the end of
 * the work-item's part of the row. */
CLF_INLINE void clf_map_batch(clf_image in, clf_image out, int3 at, int count)
{
    const long from = clf_index(in, at.x, at.y, at.z), to = clf_index(out, at.x, at.y, at.z);
    if (CLF_CPU && count >= CLF_LANES) {
        const clf_lanes loaded = CLF_LOADS_INPUT ? clf_load_vector(in, from) : (clf_lanes)0;
        clf_store_vector(clf_finished(out), to, clf_finish_lanes(out, at, CLF_LANES, loaded));
        return;
    }
    clf_lanes values[CLF_BATCH];
    /* All the loads come first, so that they overlap even if a stage has branches. */
    CLF_UNROLLED_FOR (i, CLF_BATCH) {
        const int skip = min((int)i * CLF_STEP, count - 1);
        values[i] = CLF_LOADS_INPUT ? clf_load_lanes(in, from + skip, count - skip) : (clf_lanes)0;
    }
    CLF_UNROLLED_FOR (i, CLF_BATCH) {
        const int skip = min((int)i * CLF_STEP, count - 1);
        values[i] = clf_finish_lanes(out, at + (int3)(skip, 0, 0), count - skip, values[i]);
    }
    CLF_UNROLL
    for (int i = 0; i < CLF_BATCH; i++)
        if (i * CLF_STEP < count)
            clf_store_lanes(clf_finished(out), to + i * CLF_STEP, count - i * CLF_STEP, values[i]);
}

/* The kernel for stages that treat each sample on its own. */
CLF_INLINE void pointwise(clf_image in, clf_image out, int rows)
{
    const int begin = clf_group_id(0) * CLF_STEP * CLF_STEPS + get_local_id(0) * CLF_LANES;
    const int end = min(clf_row_samples(out), begin + CLF_STEP * CLF_STEPS);
    const int top = clf_group_id(1) * rows, z = clf_group_id(2);
    for (int y = top; y < min(top + rows, out.extent.y); y++)
        for (int x = begin; x < end; x += CLF_BATCH * CLF_STEP)
            clf_map_batch(in, out, (int3)(x, y, z), end - x);
}

/* The kernel for stages that mix the channels of a pixel. CLF_LANES is 1 here, and a CPU's compiler
 * vectorises the loop along the row. */
CLF_INLINE void pixelwise(clf_image in, clf_image out, int rows)
{
    const int begin = clf_group_id(0) * CLF_STEP * CLF_STEPS + get_local_id(0);
    const int end = min(out.extent.x, begin + CLF_STEP * CLF_STEPS);
    const int top = clf_group_id(1) * rows, z = clf_group_id(2);
    for (int y = top; y < min(top + rows, out.extent.y); y++) {
        for (int x = begin; x < end; x += CLF_STEP) {
            float pixel[CLF_CHANNELS];
            CLF_UNROLL
            for (int c = 0; c < CLF_CHANNELS; c++)
                pixel[c] =
                    CLF_LOADS_INPUT ? clf_load(in, clf_index(in, x * CLF_CHANNELS, y, z) + c) : 0;
            clf_finish_pixel(out, (int3)(x * CLF_CHANNELS, y, z), pixel);
            CLF_UNROLL
            for (int c = 0; c < CLF_CHANNELS; c++)
                clf_store(clf_finished(out), clf_index(out, x * CLF_CHANNELS, y, z) + c, pixel[c]);
        }
    }
}
