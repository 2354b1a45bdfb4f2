/* Puts back the samples of a denoised alpha channel that had no noise; see alpha.c. Each work-item
 * takes one pixel. */
#include "source.cl"

CLF_INLINE void keep_flat_alpha(clf_image in, int channel, clf_image out)
{
    const int2 at = own_pixel(out);
    if (!holds(out, at))
        return;
    const float own = clf_load(in, pixel_index(in, at) + channel);
    bool is_flat = is_finite(own);
    for (int y = -FLAT_ALPHA_RADIUS; y <= FLAT_ALPHA_RADIUS; y++) {
        for (int x = -FLAT_ALPHA_RADIUS; x <= FLAT_ALPHA_RADIUS; x++) {
            const int2 other = holds(in, at + (int2)(x, y)) ? at + (int2)(x, y) : at;
            is_flat &= clf_load(in, pixel_index(in, other) + channel) == own;
        }
    }
    if (is_flat)
        clf_store(out, pixel_index(out, at) + channel, own);
}
