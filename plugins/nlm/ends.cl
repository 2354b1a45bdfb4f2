/* The kernels before and after the search of non-local means. They do little work, so each
 * work-item simply takes SPAN samples of one channel of a row: one on a GPU, and many on a CPU. */
#include "tally.cl"

/* Copies the input with its border to `padded`, in the units of tally.cl and with a plane for each
 * channel. The origin of `padded` is relative to the output's corner, (out_x, out_y, out_z). */
CLF_INLINE void pad(clf_image in, clf_border border, int out_x, int out_y, int out_z,
                    clf_image padded, clf_image noise, CLF_READ_ONLY settings *s,
                    CLF_READ_ONLY float *sigmas)
{
    const int depth = padded.extent.z / CHANNELS, channel = clf_group_id(2) / depth;
    const int3 at = (int3)(get_global_id(0) * SPAN, clf_group_id(1), clf_group_id(2) % depth);
    const int3 from = at + padded.origin + (int3)(out_x, out_y, out_z) - in.origin;
    const int y = clf_border_index(border.mode, from.y, in.extent.y);
    const int z = clf_border_index(border.mode, from.z, in.extent.z);
    const float unit = scale_for(s, sigma_of(noise, sigmas, channel)).unit;
    global float *row = plane_at(padded, channel, CHANNELS, at);
    for (int i = 0; i < min(SPAN, padded.extent.x - at.x); i++) {
        const int x = clf_border_index(border.mode, from.x + i, in.extent.x);
        const float value = (x | y | z) < 0
                                ? border.value
                                : clf_load(in, clf_index(in, x * CHANNELS + channel, y, z));
        row[i] = fabs(value * unit) <= LARGEST ? value * unit : NOT_FINITE;
    }
}

/* Returns a sample's result from its total. The sample itself has the weight 1. */
CLF_INLINE float finished(float value, tally t, float unit, float sigma)
{
    const float own = value * unit, shift = t.sum / (t.weight + 1);
    if (unit == 0 || !(fabs(own) <= LARGEST))
        return value;
    if (!RICIAN)
        return (own + shift) / unit;
    return sqrt(fmax(fma(own, own, shift) - 2 * (sigma * unit) * (sigma * unit), 0.0f)) / unit;
}

/* Merges each sample's totals and stores its result, or 0 outside the mask. */
CLF_INLINE void finish(clf_image in, clf_image totals, clf_image out, clf_image mask,
                       clf_image noise, CLF_READ_ONLY settings *s, CLF_READ_ONLY float *sigmas)
{
    const int channel = clf_group_id(2) % CHANNELS, first = get_global_id(0) * SPAN;
    const float sigma = sigma_of(noise, sigmas, channel);
    const scale k = scale_for(s, sigma);
    for (int x = first; x < min(first + SPAN, out.extent.x); x++) {
        const int3 at = (int3)(x, clf_group_id(1), clf_group_id(2) / CHANNELS);
        const int3 from = at + out.origin - in.origin;
        float result = 0;
        if (is_inside(s, mask, at + out.origin, channel)) {
            tally t = load_global_tally(total_at(totals, channel, 0, at), totals.row_pitch);
            if (SIDES > 1)
                t = merged(t, load_global_tally(total_at(totals, channel, 1, at), totals.row_pitch),
                           k.rate);
            result =
                finished(clf_load(in, clf_index(in, from.x * CHANNELS + channel, from.y, from.z)),
                         t, k.unit, sigma);
        }
        clf_store_at(out, (int3)(x * CHANNELS + channel, at.yz), result);
    }
}
