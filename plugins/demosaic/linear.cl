/* The filters of Malvar, He and Cutler, which cpu.cl and gpu.cl share. If BILINEAR is set, their
 * gradient corrections are left out, which leaves bilinear interpolation.
 *
 * Every factor is a power of two, so fused multiply-adds change no bit, and every device and tiling
 * gives the same result. For integer samples that result is exact.
 */
#include "bayer.cl"

/* A sample, and the sums of its neighbours: the two at a distance of 1 and of 2 along each axis,
 * and the four diagonal ones. */
typedef struct {
    clf_lanes centre, near_x, near_y, far_x, far_y, diagonal;
} surroundings;

/* Returns the colours of a red or blue pixel. */
CLF_INLINE colours at_chroma(surroundings s)
{
    colours pixel = {s.centre, 0.25f * (s.near_x + s.near_y), 0.25f * s.diagonal};
    if (!BILINEAR) {
        const clf_lanes detail = 4 * s.centre - (s.far_x + s.far_y);
        pixel.green += 0.125f * detail;
        pixel.other += 0.125f * (detail + 0.5f * detail);
    }
    return pixel;
}

/* Returns the colours of a green pixel. */
CLF_INLINE colours at_green(surroundings s)
{
    colours pixel = {0.5f * s.near_x, s.centre, 0.5f * s.near_y};
    if (!BILINEAR) {
        const clf_lanes detail = 4 * s.centre - s.diagonal + s.centre;
        pixel.chroma += 0.125f * (detail - s.far_x + 0.5f * s.far_y);
        pixel.other += 0.125f * (detail - s.far_y + 0.5f * s.far_x);
    }
    return pixel;
}
