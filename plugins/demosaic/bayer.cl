/* What all the methods of `demosaic` share: the Bayer pattern, and the storing of separate colours
 * as interleaved RGB.
 *
 * A row of the mosaic holds green and one other colour, which is called the row's chroma. The
 * methods treat red and blue alike, as the chroma and the other colour, and only the store needs to
 * know which of them is red.
 */
#include "shared.h"

#include <lanes.cl>

typedef struct {
    clf_lanes chroma, green, other;
} colours;

/* Returns 1 if row y starts with green, and otherwise 0. */
CLF_INLINE int starts_green(int red_x, int red_y, int y)
{
    return (red_x ^ red_y ^ y) & 1;
}

CLF_INLINE bool is_red_row(int red_y, int y)
{
    return (y & 1) == red_y;
}

/* Saturates a value at `white`. Unlike fmin, it keeps NaN. */
CLF_INLINE clf_lanes at_most(clf_lanes value, float white)
{
    return value > white ? white : value;
}

typedef struct {
    clf_lanes red, green, blue;
} rgb;

CLF_INLINE rgb to_rgb(colours pixels, bool is_red)
{
    const rgb named = {is_red ? pixels.chroma : pixels.other, pixels.green,
                       is_red ? pixels.other : pixels.chroma};
    return named;
}

/* Applies any fused stages to the pixel at `at`, where `at.x` counts pixels. */
CLF_INLINE void finish_pixel(clf_image out, int3 at, float *red, float *green, float *blue)
{
    float pixel[3];
    pixel[0] = *red;
    pixel[1] = *green;
    pixel[2] = *blue;
    clf_finish_pixel(out, (int3)(3 * at.x, at.y, at.z), pixel);
    *red = pixel[0];
    *green = pixel[1];
    *blue = pixel[2];
}

#if CLF_LANES == 1

/* Saturates a pixel, and applies any fused stages to it. */
CLF_INLINE rgb finished_pixel(clf_image out, int3 at, rgb pixel, float white)
{
    rgb finished = {at_most(pixel.red, white), at_most(pixel.green, white),
                    at_most(pixel.blue, white)};
    finish_pixel(out, at, &finished.red, &finished.green, &finished.blue);
    return finished;
}

/* Finishes and stores a pixel, if it lies inside the row. Here `at.x` counts pixels. */
CLF_INLINE void store_pixels(clf_image out, int3 at, rgb pixel, float white)
{
    if (at.x >= out.extent.x)
        return;
    const long index = clf_index(out, 3 * at.x, at.y, at.z);
    const rgb finished = finished_pixel(out, at, pixel, white);
    clf_store(clf_finished(out), index, finished.red);
    clf_store(clf_finished(out), index + 1, finished.green);
    clf_store(clf_finished(out), index + 2, finished.blue);
}

#else

/* Moves each pixel of one colour to the lane in which it will be stored. Three vectors of
 * interleaved RGB hold a colour exactly once in each lane, because CLF_LANES is not a multiple of
 * 3. So one permutation for each colour is enough, and blends do the rest. */
CLF_INLINE clf_lanes to_own_lanes(clf_lanes plane, int colour)
{
    const clf_lane_array pixels = {plane};
    clf_lane_array moved = {plane};
    CLF_UNROLL
    for (int x = 0; x < CLF_LANES; x++)
        moved.lane[(3 * x + colour) % CLF_LANES] = pixels.lane[x];
    return moved.all;
}

/* Saturates CLF_LANES pixels, and applies any fused stages to the first `count` of them. */
CLF_INLINE rgb finish_pixels(clf_image out, int3 at, int count, rgb pixels, float white)
{
    clf_lane_array red = {at_most(pixels.red, white)}, green = {at_most(pixels.green, white)};
    clf_lane_array blue = {at_most(pixels.blue, white)};
    CLF_VECTORISE(CLF_LANES)
    for (int i = 0; i < (!clf_is_fused(out) ? 0 : min(count, CLF_LANES)); i++)
        finish_pixel(out, (int3)(at.x + i, at.yz), &red.lane[i], &green.lane[i], &blue.lane[i]);
    const rgb finished = {red.all, green.all, blue.all};
    return finished;
}

/* Finishes CLF_LANES pixels, and stores those that lie inside the row. Here `at.x` counts
 * pixels. */
CLF_INLINE void store_pixels(clf_image out, int3 at, rgb pixels, float white)
{
    const int count = out.extent.x - at.x;
    const long index = clf_index(out, 3 * at.x, at.y, at.z);
    pixels = count >= CLF_LANES ? finish_pixels(out, at, CLF_LANES, pixels, white)
                                : finish_pixels(out, at, count, pixels, white);
    out = clf_finished(out);
    const clf_lanes red = to_own_lanes(pixels.red, 0), green = to_own_lanes(pixels.green, 1);
    const clf_lanes blue = to_own_lanes(pixels.blue, 2);
    clf_lane_array parts[3];
    CLF_UNROLL
    for (int part = 0; part < 3; part++) {
        clf_lane_array colour = {0.0f};
        CLF_UNROLL
        for (int i = 0; i < CLF_LANES; i++)
            colour.lane[i] = (part * CLF_LANES + i) % 3;
        parts[part].all = colour.all == 0 ? red : colour.all == 1 ? green : blue;
    }
    if (count >= CLF_LANES) {
        CLF_UNROLL
        for (int part = 0; part < 3; part++)
            clf_store_vector(out, index + part * CLF_LANES, parts[part].all);
    } else {
        const clf_lane_array spilled[3] = {parts[0], parts[1], parts[2]};
        CLF_NO_UNROLL
        for (int i = 0; i < 3 * count; i++)
            clf_store(out, index + i, spilled[i / CLF_LANES].lane[i % CLF_LANES]);
    }
}

#endif
