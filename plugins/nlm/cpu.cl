/* The search of non-local means on a CPU. As in gpu.cl, squared differences are blurred along each
 * axis in turn. Here a vector lies along x, and its outer PATCH_X lanes on each side only supply
 * their neighbours.
 *
 * Two samples give each other the same weight, so only half the offsets are visited, and each pair
 * is counted for both its ends, the near side and the far side. A launch takes the offsets with one
 * dz. Each work-group is one work-item, which pairs SLICES slices of a tile with the slices dz
 * further on. It keeps the tallies of both sides in local memory, with margins for the ends that
 * fall outside the tile. All the offsets along y share a strip that is one vector wide, so that the
 * inner loop touches only whole cache lines.
 *
 * The loops are ordered so that a sample meets its offsets in the same order wherever the tiles
 * lie.
 */
#include "shared.h"

#define CLF_LANES CPU_LANES
#include "tally.cl"

#define COLUMNS    (CLF_LANES - 2 * PATCH_X) /* This many lanes give results. */
#define RIM_SLICES (SLICES + 2 * PATCH_Z)

/* A row of tallies in local memory has a line for each side, slice and field. */
#define LINE      (TILE_WIDTH + 2 * MARGIN)
#define TALLY_ROW (SIDES * SLICES * TALLY_FIELDS * LINE)

enum { NEAR, FAR };

/* One row of one side's strip: its samples in each slice, and its tallies. */
typedef struct {
    float16 samples[RIM_SLICES], tallies[SLICES][TALLY_FIELDS];
} strip_row;

#define STRIP_RIM  (SEARCH_Y + PATCH_Y)
#define STRIP_ROWS (TILE_HEIGHT + 2 * STRIP_RIM)

typedef struct {
    global const float *corner; /* The tile's first sample in the padded copy. */
    long row_pitch, slice_pitch;
    int2 begin, end; /* The part of the tile whose results are wanted. */
    float taps[MAX_PATCH + 1], rate;
    local float *tallies;
    local strip_row *strips;
} tile;

CLF_INLINE local float *tally_at(const tile *t, int side, int x, int y, int z)
{
    return t->tallies + y * TALLY_ROW + (side * SLICES + z) * TALLY_FIELDS * LINE + MARGIN + x;
}

CLF_INLINE local strip_row *strip_at(const tile *t, int side, int y)
{
    return t->strips + side * STRIP_ROWS + STRIP_RIM + y;
}

/* Copies the samples of the strip at column x and slice z from the padded copy. */
CLF_INLINE void fill_strip(const tile *t, int side, int x, int z)
{
    for (int y = t->begin.y - STRIP_RIM; y < t->end.y + STRIP_RIM; y++) {
        CLF_UNROLL
        for (int i = 0; i < RIM_SLICES; i++)
            strip_at(t, side, y)->samples[i] =
                LOAD(global, t->corner + (z + i - PATCH_Z) * t->slice_pitch + y * t->row_pitch + x);
    }
}

/* Copies the tallies of the strip at column x from the tile to the strip, or back. */
CLF_INLINE void move_tallies(const tile *t, int side, int x, bool to_strip)
{
    for (int y = t->begin.y; y < t->end.y; y++) {
        CLF_UNROLL
        for (int z = 0; z < SLICES; z++) {
            local float *in_tile = tally_at(t, side, x, y, z);
            local float *in_strip = (local float *)strip_at(t, side, y)->tallies[z];
            if (to_strip)
                store_local_tally(in_strip, CLF_LANES, load_local_tally(in_tile, LINE));
            else
                store_local_tally(in_tile, LINE, load_local_tally(in_strip, CLF_LANES));
        }
    }
}

/* Blurs along x, which is across lanes. The outer lanes become infinite, and so get no weight. */
CLF_INLINE float16 blur_across_lanes(float16 value, const float *taps)
{
    float16 line[2 * PATCH_X + 1], left = value, right = value;
    line[PATCH_X] = value;
    CLF_UNROLL
    for (int x = 1; x <= PATCH_X; x++) {
#if CLF_CLANG_BUILTINS
        const float16 fill = INFINITY;
        left = __builtin_shufflevector(fill, left, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26,
                                       27, 28, 29, 30);
        right = __builtin_shufflevector(right, fill, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14,
                                        15, 16);
#else
        left = (float16)(INFINITY, left.lo, left.s89ab, left.scde);
        right = (float16)(right.s123, right.s4567, right.hi, INFINITY);
#endif
        line[PATCH_X - x] = left;
        line[PATCH_X + x] = right;
    }
    return blur(line, 1, PATCH_X, taps);
}

/* Moves a window of squared differences, which are blurred along z, down by one row, so that it
 * ends at the rows `near` and `far`. */
CLF_INLINE void slide(const tile *t, local const strip_row *near, local const strip_row *far,
                      float16 *window)
{
    float16 squares[RIM_SLICES];
    CLF_UNROLL
    for (int z = 0; z < RIM_SLICES; z++) {
        const float16 difference = far->samples[z] - near->samples[z];
        squares[z] = difference * difference;
    }
    CLF_UNROLL
    for (int i = 0; i < 2 * PATCH_Y * SLICES; i++)
        window[i] = window[i + SLICES];
    CLF_UNROLL
    for (int z = 0; z < SLICES; z++)
        window[2 * PATCH_Y * SLICES + z] = blur(squares + z, 1, PATCH_Z, t->taps);
}

/* Adds a neighbour to a tally in a strip. */
CLF_INLINE void count_in(local float16 *fields, float16 distance, float16 more, float rate)
{
    local float *at = (local float *)fields;
    tally t = load_local_tally(at, CLF_LANES);
    add_neighbour(&t, distance, more, rate);
    store_local_tally(at, CLF_LANES, t);
}

/* Pairs the near strip's rows from `top` up to `bottom` with the far strip's rows that are `dy`
 * further on. */
CLF_INLINE void compare(const tile *t, int top, int bottom, int dy)
{
    local strip_row *near = strip_at(t, NEAR, top), *far = strip_at(t, FAR, top + dy);
    float16 window[(2 * PATCH_Y + 1) * SLICES] = {0.0f};
    CLF_UNROLL
    for (int y = -PATCH_Y; y < PATCH_Y; y++)
        slide(t, near + y, far + y, window);
    CLF_NO_UNROLL
    for (int y = top; y < bottom; y++, near++, far++) {
        slide(t, near + PATCH_Y, far + PATCH_Y, window);
        CLF_UNROLL
        for (int z = 0; z < SLICES; z++) {
            const float16 distance =
                blur_across_lanes(blur(window + z, SLICES, PATCH_Y, t->taps), t->taps);
            const float16 more = excess(near->samples[PATCH_Z + z], far->samples[PATCH_Z + z]);
            count_in(near->tallies[z], distance, more, t->rate);
            count_in(far->tallies[z], distance, -more, t->rate);
        }
    }
}

/* Compares the two strips at every dy from `least_dy` up. It takes a few rows at a time, which stay
 * in the first-level cache for all those offsets. */
CLF_INLINE void compare_strips(const tile *t, int least_dy)
{
    for (int y = t->begin.y - SEARCH_Y; y < t->end.y + SEARCH_Y; y += ROWS) {
        CLF_NO_UNROLL
        for (int dy = SEARCH_Y; dy >= least_dy; dy--) {
            const int top = max(y, t->begin.y - max(dy, 0));
            const int bottom = min(y + ROWS, t->end.y - min(dy, 0));
            if (top < bottom)
                compare(t, top, bottom, dy);
        }
    }
}

/* Visits every pair that has either end in the wanted part of the tile. */
CLF_INLINE void compare_all(const tile *t, int dz)
{
    for (int dx = dz ? -SEARCH_X : 0; dx <= SEARCH_X; dx++) {
        for (int x = t->begin.x - max(dx, 0); x < t->end.x - min(dx, 0); x += COLUMNS) {
            for (int side = NEAR; side <= FAR; side++) {
                fill_strip(t, side, x - PATCH_X + side * dx, side * dz);
                move_tallies(t, side, x - PATCH_X + side * dx, true);
            }
            compare_strips(t, dz || dx ? -SEARCH_Y : 1);
            for (int side = NEAR; side <= FAR; side++)
                move_tallies(t, side, x - PATCH_X + side * dx, false);
        }
    }
}

/* Widens the box from `begin` to `end` to hold the samples of one slice of the tile that lie inside
 * the mask. */
CLF_INLINE void enclose(CLF_READ_ONLY settings *s, clf_image mask, int3 corner, int2 size,
                        int channel, int2 *begin, int2 *end)
{
    for (int y = 0; y < size.y; y++) {
        int left = 0, right = size.x;
        while (left < right && !is_inside(s, mask, corner + (int3)(left, y, 0), channel))
            left++;
        while (left < right && !is_inside(s, mask, corner + (int3)(right - 1, y, 0), channel))
            right--;
        if (left < right) {
            *begin = min(*begin, (int2)(left, y));
            *end = max(*end, (int2)(right, y + 1));
        }
    }
}

/* A tile is `width` by `height` samples, where `width` is a whole number of vectors. The near side
 * starts dz slices before the output, so that the far side covers all of the output too. */
CLF_INLINE void search_cpu(clf_image padded, clf_image totals, clf_image out, int dz, int width,
                           int height, clf_image mask, clf_image noise, CLF_READ_ONLY settings *s,
                           CLF_READ_ONLY float *sigmas, local float *tallies,
                           local strip_row *strips)
{
    const int channel = clf_group_id(2) % CHANNELS;
    const int3 first = (int3)(clf_group_id(0) * width, clf_group_id(1) * height,
                              clf_group_id(2) / CHANNELS * SLICES - dz);
    const int2 size = min((int2)(width, height), out.extent.xy - first.xy);
    int2 begin = size, end = 0;
    for (int i = 0; i < SIDES * SLICES; i++) {
        const int z = first.z + i / SIDES + i % SIDES * dz;
        if (z >= 0 && z < out.extent.z)
            enclose(s, mask, out.origin + (int3)(first.xy, z), size, channel, &begin, &end);
    }
    if (end.y == 0)
        return;

    const tile t = {plane_at(padded, channel, CHANNELS, first - padded.origin),
                    padded.row_pitch,
                    padded.slice_pitch,
                    begin,
                    end,
                    {1, s->taps[1], s->taps[2], s->taps[3]},
                    scale_for(s, sigma_of(noise, sigmas, channel)).rate,
                    tallies,
                    strips};
    /* The strips' rims gather tallies that nothing reads. They are cleared all the same, because
     * stale bits could be subnormal numbers, which are slow. */
    for (int i = 0; i < SIDES * STRIP_ROWS * SLICES; i++)
        store_local_tally((local float *)strips[i / SLICES].tallies[i % SLICES], CLF_LANES,
                          empty_tally());
    for (int line = 0; line < size.y * SIDES * SLICES; line++)
        for (int x = 0; x < size.x + 2 * MARGIN; x += CLF_LANES)
            store_local_tally(tallies + line * TALLY_FIELDS * LINE + x, LINE, empty_tally());
    compare_all(&t, dz);

    for (int i = 0; i < SIDES * SLICES; i++) {
        const int side = i % SIDES, z = first.z + i / SIDES + side * dz;
        for (int y = begin.y; z >= 0 && z < out.extent.z && y < end.y; y++)
            for (int x = 0; x < size.x; x += CLF_LANES)
                add_to_total(
                    totals, total_at(totals, channel, side, (int3)(first.xy + (int2)(x, y), z)),
                    load_local_tally(tally_at(&t, side, x, y, i / SIDES), LINE), dz == 0, t.rate);
    }
}
