/* The bilateral filter straight from global memory, for windows and channel counts that fit no
 * tile. A work-item sums up to BATCH channels of one pixel, which bounds its registers. With more
 * channels than that, several work-items compute the same weights. */
#include "taps.cl"

#define BATCH   (CHANNELS < NAIVE_CHANNELS ? CHANNELS : NAIVE_CHANNELS)
#define BATCHES ((CHANNELS + BATCH - 1) / BATCH)

/* Returns the index of the pixel at `at` under the border rule, or -1 for a constant border. */
CLF_INLINE long pixel_index(clf_image in, int mode, int3 at)
{
    const int x = clf_border_index(mode, at.x, in.extent.x);
    const int y = clf_border_index(mode, at.y, in.extent.y);
    const int z = clf_border_index(mode, at.z, in.extent.z);
    return (x | y | z) < 0 ? -1 : clf_index(in, x * CHANNELS, y, z);
}

CLF_INLINE float difference(clf_image in, clf_border border, long tap, long centre, int channel)
{
    return (tap < 0 ? border.value : clf_load(in, tap + channel)) - clf_load(in, centre + channel);
}

CLF_INLINE void bilateral_naive(clf_image in, clf_image out, clf_border border,
                                CLF_READ_ONLY falloff *rate, local float *unused)
{
    const int first = clf_group_id(0) % BATCHES * BATCH;
    const int3 at = (int3)(clf_group_id(0) / BATCHES * WIDTH + (int)get_local_id(0),
                           clf_group_id(1), clf_group_id(2));
    if (at.x >= out.extent.x)
        return;
    const int3 middle = at + out.origin - in.origin;
    const long centre = pixel_index(in, border.mode, middle);
    float differences[BATCH] = {0}, total = 0;
    for (int z = -RADIUS_Z; z <= RADIUS_Z; z++) {
        for (int y = -RADIUS_Y; y <= RADIUS_Y; y++) {
            CLF_NO_UNROLL
            for (int x = -RADIUS_X; x <= RADIUS_X; x++) {
                const long tap = pixel_index(in, border.mode, middle + (int3)(x, y, z));
                float exponent = rate->x * (x * x) + rate->y * (y * y) + rate->z * (z * z);
                for (int c = 0; c < CHANNELS; c++) {
                    const float scaled =
                        difference(in, border, tap, centre, c) * rate->difference_scale;
                    exponent -= scaled * scaled;
                }
                const float weight = clf_exp2(exponent);
                total += weight;
                CLF_UNROLL
                for (int i = 0; i < BATCH; i++)
                    differences[i] +=
                        weight * difference(in, border, tap, centre, min(first + i, CHANNELS - 1));
            }
        }
    }
    CLF_UNROLL
    for (int i = 0; i < BATCH; i++)
        if (first + i < CHANNELS)
            clf_store(out, clf_index(out, at.x * CHANNELS + first + i, at.y, at.z),
                      clf_load(in, centre + first + i) + differences[i] / total);
}
