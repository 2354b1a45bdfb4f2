/* What the methods share: the pattern, and the way from colours to interleaved samples.
 *
 * A row of the mosaic holds green and one other colour, its chroma. The methods treat red and blue
 * alike, so they speak of the row's chroma and the other one, and only the store tells which is
 * red.
 */
#include <lanes.cl>

typedef struct {
    clf_lanes chroma, green, other;
} colours;

/* Whether a row starts with green. */
CLF_INLINE int starts_green(int red_x, int red_y, int y)
{
    return (red_x ^ red_y ^ y) & 1;
}

CLF_INLINE bool is_red_row(int red_y, int y)
{
    return (y & 1) == red_y;
}

/* Keeps NaN, as fmin would not. */
CLF_INLINE clf_lanes at_most(clf_lanes value, float white)
{
    return value > white ? white : value;
}

/* Stores the first `count` of CLF_LANES pixels. */
CLF_INLINE void store_pixels(clf_image out, long index, int count, colours pixels, bool is_red,
                             float white)
{
    const clf_lane_array planes[3] = {{at_most(is_red ? pixels.chroma : pixels.other, white)},
                                      {at_most(pixels.green, white)},
                                      {at_most(is_red ? pixels.other : pixels.chroma, white)}};
    CLF_UNROLL
    for (int part = 0; part < 3; part++) {
        const int first = part * CLF_LANES;
        clf_lane_array mixed;
        CLF_UNROLL
        for (int i = 0; i < CLF_LANES; i++)
            mixed.lane[i] = planes[(first + i) % 3].lane[(first + i) / 3];
        if (3 * count > first)
            clf_store_lanes(out, index + first, 3 * count - first, mixed.all);
    }
}
