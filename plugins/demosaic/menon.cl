/* The demosaicing method of Menon, Andriani and Calvagno, with its refining step, on any device.
 *
 * A work-group takes a tile through every step in local memory, so the image is read and written
 * only once. The steps are rewritten as filters on one quantity, the chroma less green at the red
 * and blue pixels; reference.c has them as in the paper. A plane holds one value for each pair of
 * pixels, so no lane idles on a green pixel. On a CPU the work-group is one work-item, which works
 * on vectors.
 *
 * Each step leaves out two more rows at the top and at the bottom. It leaves out no columns: those
 * of the halo become meaningless at the same rate, but no result depends on them.
 */
#include "bayer.cl"

#define PLANE ((ROWS + 2 * MENON_HALO) * PITCH)
#define STEP  ((int)CLF_GROUP_SIZE(0) * CLF_LANES)

/* The planes of a tile. Each is indexed by pairs of pixels, with PITCH pairs in a row. */
typedef struct {
    local float *green, *chroma;
    /* The chroma less the green that is interpolated in that direction. */
    local float *by_row, *by_column;
    local float *prefers_row; /* This is 1 where the edge runs along the row, and otherwise 0. */
    local float *difference, *refined; /* The chosen difference, before and after refining. */
    int starts_green;                  /* This is 1 if the tile's first row starts with green. */
} tile;

#if CLF_LANES == 1

#define get(at)        (*(at))
#define put(at, value) (*(at) = (value))
#define unzip(a, b)
#define zip(a, b)

#else

#include <rows.cl>

#define get clf_get
#define put clf_put

/* Turns two consecutive vectors of pixels into one of the even pixels and one of the odd ones. */
CLF_INLINE void unzip(clf_lanes *a, clf_lanes *b)
{
    const clf_lanes even = (clf_lanes)((*a).even, (*b).even);
    *b = (clf_lanes)((*a).odd, (*b).odd);
    *a = even;
}

/* Undoes unzip. */
CLF_INLINE void zip(clf_lanes *a, clf_lanes *b)
{
    const clf_lanes even = *a, odd = *b;
    (*a).even = even.lo;
    (*a).odd = odd.lo;
    (*b).even = even.hi;
    (*b).odd = odd.hi;
}

#endif

/* A work-item goes through a plane from begin to end in steps of STEP. That leaves out `margin`
 * rows at the top and at the bottom. */
CLF_INLINE int begin(int margin)
{
    return margin * PITCH + get_local_id(0) * CLF_LANES;
}

CLF_INLINE int end(int margin)
{
    return PLANE - margin * PITCH;
}

CLF_INLINE int is_green_first(tile t, int i)
{
    return (t.starts_green + i / PITCH) & 1;
}

/* Returns the pair that holds the pixel to the left of pair i's red or blue pixel. The next pair
 * holds the pixel to its right. */
CLF_INLINE int left_of_chroma(tile t, int i)
{
    return i - 1 + is_green_first(t, i);
}

/* Returns the sum of the two values that lie `distance` before and after `at`. */
CLF_INLINE clf_lanes beside(local const float *at, int distance)
{
    return get(at - distance) + get(at + distance);
}

CLF_INLINE clf_lanes read_mirrored(clf_image in, long row, int x)
{
#if CLF_LANES == 1
    return clf_load(in, row + clf_border_index(CLF_MIRROR, x, in.extent.x));
#else
    if (x >= 0 && x + CLF_LANES <= in.extent.x)
        return clf_load_vector(in, row + x);
    clf_lane_array values;
    CLF_NO_UNROLL
    for (int i = 0; i < CLF_LANES; i++)
        values.lane[i] = clf_load(in, row + clf_border_index(CLF_MIRROR, x + i, in.extent.x));
    return values.all;
#endif
}

CLF_INLINE void load_pairs(tile t, int i, clf_image in, int3 corner)
{
    const int x = corner.x + i % PITCH * 2;
    const int y = clf_border_index(CLF_MIRROR, corner.y + i / PITCH, in.extent.y);
    const long row = clf_index(in, 0, y, corner.z);
    clf_lanes a = 0.0f, b = 0.0f;
    /* Pixels that no result depends on are skipped, because mirroring is slow and they may fill
     * most of an image's last tile. */
    if (x < in.extent.x + MENON_HALO) {
        a = read_mirrored(in, row, x);
        b = read_mirrored(in, row, x + CLF_LANES);
    }
    unzip(&a, &b);
    put(t.green + i, is_green_first(t, i) ? a : b);
    put(t.chroma + i, is_green_first(t, i) ? b : a);
}

CLF_INLINE void estimate_both_ways(tile t, int i)
{
    local const float *chroma = t.chroma + i, *left = t.green + left_of_chroma(t, i);
    put(t.by_row + i,
        0.5f * (get(chroma) - (get(left) + get(left + 1))) + 0.25f * beside(chroma, 1));
    put(t.by_column + i,
        0.5f * (get(chroma) - beside(t.green + i, PITCH)) + 0.25f * beside(chroma, 2 * PITCH));
}

/* Returns how much a difference changes on the way to the next pixel of its colour, summed over
 * both sides. */
CLF_INLINE clf_lanes change_around(local const float *at, int along)
{
    return fabs(get(at) - get(at - along)) + fabs(get(at) - get(at + along));
}

/* Returns the paper's classifier for one direction. `corners` is the sum of the changes between the
 * diagonal neighbours. */
CLF_INLINE clf_lanes roughness(local const float *at, int along, int across, clf_lanes corners)
{
    const clf_lanes own = change_around(at, along);
    return (own + 2 * own) + corners +
           (change_around(at - across, along) + change_around(at + across, along));
}

CLF_INLINE void choose_direction(tile t, int i)
{
    const int above = left_of_chroma(t, i) - PITCH, below = above + 2 * PITCH;
    local const float *h = t.by_row, *v = t.by_column;
    const clf_lanes of_row = roughness(h + i, 1, 2 * PITCH,
                                       fabs(get(h + above) - get(h + above + 1)) +
                                           fabs(get(h + below) - get(h + below + 1)));
    const clf_lanes of_column = roughness(v + i, 2 * PITCH, 1,
                                          fabs(get(v + above) - get(v + below)) +
                                              fabs(get(v + above + 1) - get(v + below + 1)));
    put(t.prefers_row + i, of_row <= of_column ? (clf_lanes)1 : (clf_lanes)0);
    put(t.difference + i, of_row <= of_column ? get(h + i) : get(v + i));
}

/* Returns the sum of a plane at the two nearest pixels of this colour, in the chosen direction. */
CLF_INLINE clf_lanes along_edge(tile t, local const float *plane, int i)
{
    return get(t.prefers_row + i) > 0 ? beside(plane + i, 1) : beside(plane + i, 2 * PITCH);
}

CLF_INLINE void refine(tile t, int i)
{
    put(t.refined + i, (4 * get(t.difference + i) + along_edge(t, t.difference, i)) * (1.0f / 6));
}

/* Estimates four times the other chroma less this pixel's chroma, from a plane of differences. */
CLF_INLINE clf_lanes chroma_gap(tile t, local const float *plane, int i)
{
    local const float *left = plane + left_of_chroma(t, i);
    return (beside(left, PITCH) + beside(left + 1, PITCH)) -
           (2 * get(plane + i) + along_edge(t, plane, i));
}

CLF_INLINE colours at_chroma(tile t, int i)
{
    const clf_lanes own = get(t.chroma + i);
    const clf_lanes gaps = chroma_gap(t, t.difference, i) + 2 * chroma_gap(t, t.refined, i);
    const colours pixels = {own, own - get(t.refined + i), own + gaps * (1.0f / 12)};
    return pixels;
}

CLF_INLINE colours at_green(tile t, int i)
{
    const clf_lanes own = get(t.green + i);
    local const float *left = t.refined + i - is_green_first(t, i);
    const colours pixels = {own + 0.5f * (get(left) + get(left + 1)), own,
                            own + 0.5f * beside(t.refined + i, PITCH)};
    return pixels;
}

CLF_INLINE void store_pairs(tile t, int i, clf_image out, int3 at, bool is_red, float white)
{
    const colours chromas = at_chroma(t, i), greens = at_green(t, i);
    colours a = is_green_first(t, i) ? greens : chromas;
    colours b = is_green_first(t, i) ? chromas : greens;
    zip(&a.chroma, &b.chroma);
    zip(&a.green, &b.green);
    zip(&a.other, &b.other);
    store_pixels(out, at, to_rgb(a, is_red), white);
    store_pixels(out, at + (int3)(CLF_LANES, 0, 0), to_rgb(b, is_red), white);
}

CLF_INLINE void demosaic_menon(clf_image in, clf_image out, int red_x, int red_y, float white,
                               local float *planes)
{
    const int3 first = (int3)(clf_group_id(0) * 2 * PAIRS, clf_group_id(1) * ROWS, clf_group_id(2));
    const tile t = {.green = planes + GREEN_PLANE * PLANE,
                    .chroma = planes + CHROMA_PLANE * PLANE,
                    .by_row = planes + BY_ROW_PLANE * PLANE,
                    .by_column = planes + BY_COLUMN_PLANE * PLANE,
                    .prefers_row = planes + PREFERS_ROW_PLANE * PLANE,
                    .difference = planes + DIFFERENCE_PLANE * PLANE,
                    .refined = planes + BY_ROW_PLANE * PLANE, /* That plane is free by then. */

                    .starts_green = starts_green(red_x, red_y, 0)};

    for (int i = begin(0); i < end(0); i += STEP)
        load_pairs(t, i, in, first + out.origin - in.origin - (int3)(MENON_HALO, MENON_HALO, 0));
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = begin(2); i < end(2); i += STEP)
        estimate_both_ways(t, i);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = begin(4); i < end(4); i += STEP)
        choose_direction(t, i);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = begin(6); i < end(6); i += STEP)
        refine(t, i);
    barrier(CLK_LOCAL_MEM_FENCE);
    CLF_NO_UNROLL
    for (int i = begin(MENON_HALO); i < end(MENON_HALO); i += STEP) {
        const int3 at = first + (int3)(i % PITCH * 2, i / PITCH - MENON_HALO, 0);
        if (i % PITCH < PAIRS && at.x < out.extent.x && at.y < out.extent.y)
            store_pairs(t, i + MENON_HALO / 2, out, at, is_red_row(red_y, at.y), white);
    }
}
