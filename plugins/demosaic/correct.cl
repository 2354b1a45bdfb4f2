/* The kernel of `demosaic_correct`.
 *
 * A work-group holds a strip of one row in local memory, and applies one map after another to it.
 * A map thus visits only the samples that it changes, and finds its rows of values once. On a CPU
 * the group is a single work-item.
 */
#include "shared.h"

/* `left` and `y` are the position of the strip's first pixel in the whole image. */
typedef struct {
    local float *signals;
    int left, y, width, channels;
} strip;

/* These are the pixels of a strip that a map changes: `count` of them from `first` on. */
typedef struct {
    int first, pitch, count;
} run;

CLF_INLINE run run_of(global const float *axis, int start, int length)
{
    const int pitch = (int)axis[AXIS_PITCH], end = min((int)axis[AXIS_END], start + length);
    int first = (int)axis[AXIS_FIRST];
    first += max(start - first + pitch - 1, 0) / pitch * pitch;
    const run covered = {first, pitch, max(end - first + pitch - 1, 0) / pitch};
    return covered;
}

/* Returns the place of a position among a map's values, which may lie between two of them. */
CLF_INLINE float place_along(global const float *axis, int position)
{
    return (position - axis[AXIS_ORIGIN]) * axis[AXIS_DENSITY];
}

CLF_INLINE float within(float place, float last)
{
    place = place > 0 ? place : 0;
    return place < last ? place : last;
}

CLF_INLINE void add_pattern(const strip *s, global const float *map, const run *pixels)
{
    const int columns = (int)map[MAP_X + AXIS_POINTS], rows = (int)map[MAP_Y + AXIS_POINTS];
    const int channel = (int)map[MAP_CHANNEL];
    global const float *values =
        map + MAP_FIELDS + clf_modulo((int)place_along(map + MAP_Y, s->y), rows) * columns;
    for (int i = get_local_id(0); i < pixels->count; i += CLF_GROUP_SIZE(0)) {
        const int x = pixels->first + i * pixels->pitch;
        s->signals[(x - s->left) * s->channels + channel] +=
            values[clf_modulo((int)place_along(map + MAP_X, x), columns)];
    }
}

CLF_INLINE void apply_interpolated(const strip *s, global const float *map, const run *pixels)
{
    const int columns = (int)map[MAP_X + AXIS_POINTS], channel = (int)map[MAP_CHANNEL];
    const float row = within(place_along(map + MAP_Y, s->y), map[MAP_Y + AXIS_POINTS] - 1);
    const float down = row - (int)row;
    global const float *above = map + MAP_FIELDS + (int)row * columns;
    global const float *below = above + (down > 0 ? columns : 0);
    const float origin = map[MAP_X + AXIS_ORIGIN], density = map[MAP_X + AXIS_DENSITY];
    const bool multiplies = map[MAP_MULTIPLIES] != 0;
    for (int i = get_local_id(0); i < pixels->count; i += CLF_GROUP_SIZE(0)) {
        const int x = pixels->first + i * pixels->pitch;
        const float column = within((x - origin) * density, columns - 1);
        const int left = (int)column, right = min(left + 1, columns - 1);
        const float upper = above[left] + (above[right] - above[left]) * (column - left);
        const float lower = below[left] + (below[right] - below[left]) * (column - left);
        const float value = upper + (lower - upper) * down;
        local float *signal = s->signals + (x - s->left) * s->channels + channel;
        *signal = multiplies ? *signal * value : *signal + value;
    }
}

CLF_INLINE void apply_maps(const strip *s, global const float *map, int maps)
{
    for (int i = 0; i < maps; i++) {
        const run pixels = run_of(map + MAP_X, s->left, s->width);
        if (map[MAP_CHANNEL] < s->channels && run_of(map + MAP_Y, s->y, 1).count) {
            if (map[MAP_REPEATS] != 0)
                add_pattern(s, map, &pixels);
            else
                apply_interpolated(s, map, &pixels);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        map += MAP_FIELDS + (int)(map[MAP_X + AXIS_POINTS] * map[MAP_Y + AXIS_POINTS]);
    }
}

/* Returns the black level of a strip's sample. `parity` is 0 if the strip starts in a red column,
 * and `row_colour` is 0 in a red row. */
CLF_INLINE float black_of(float3 black, int channels, int sample, int parity, int row_colour)
{
    const int colour = channels == 1 ? ((sample + parity) & 1) + row_colour : sample % channels;
    return colour == 0 ? black.x : colour == 1 ? black.y : black.z;
}

CLF_INLINE void correct_strips(clf_image in, clf_image out, global const float *table, int maps,
                               int red_x, int red_y, local float *signals)
{
    const int3 at = (int3)(clf_group_id(0) * CORRECTED_PIXELS, clf_group_id(1), clf_group_id(2));
    const int3 site = at + out.origin, from = site - in.origin;
    const strip s = {signals, site.x, site.y, min(CORRECTED_PIXELS, out.extent.x - at.x),
                     in.channels};
    const long first = clf_index(in, from.x * in.channels, from.y, from.z);
    const int parity = (site.x ^ red_x) & 1, row_colour = (site.y ^ red_y) & 1;
    const float3 black = vload3(0, table + TABLE_BLACK);
    const float white = table[TABLE_WHITE];

    for (int i = get_local_id(0); i < s.width * in.channels; i += CLF_GROUP_SIZE(0))
        signals[i] = clf_load(in, first + i) - black_of(black, in.channels, i, parity, row_colour);
    barrier(CLK_LOCAL_MEM_FENCE);
    apply_maps(&s, table + TABLE_MAPS, maps);
    for (int i = get_local_id(0); i < s.width * in.channels; i += CLF_GROUP_SIZE(0)) {
        const float sample = clf_load(in, first + i);
        const float corrected = signals[i] + black_of(black, in.channels, i, parity, row_colour);
        clf_store_at(out, (int3)(at.x * in.channels + i, at.yz),
                     sample >= white     ? sample
                     : corrected > white ? white
                                         : corrected);
    }
}
