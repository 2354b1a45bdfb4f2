/* The kernels around a network that runs on windows. Each has a work-item for each pixel.
 *
 * A window's result is added to the output with its share of all weights at each pixel. So the
 * output itself holds the sums, and is complete after the last window.
 */
#include "blend_shared.h"

/* The rounds go through a box of windows, with x fastest, which starts at the `first` of each axis.
 */
#define WINDOW_PARAMETERS                                                                          \
    global const window_lists *lists, global const int *round, int first_x, int first_y,           \
        int first_z, int columns, int rows
#define OWN_WINDOW                                                                                 \
    ((int3)(first_x, first_y, first_z) +                                                           \
     (int3)(*round % columns, *round / columns % rows, *round / columns / rows))

CLF_INLINE int3 own_pixel(void)
{
    return (int3)((int)get_global_id(0), (int)get_global_id(1), (int)get_global_id(2));
}

CLF_INLINE long pixel_index(clf_image image, int3 inside)
{
    return clf_index(image, inside.x * image.channels, inside.y, inside.z);
}

CLF_INLINE bool holds(clf_image image, int3 inside)
{
    return all(inside >= 0) && all(inside < image.extent);
}

CLF_INLINE int word_at(global const window_lists *lists, int index)
{
    return ((global const int *)lists)[index];
}

CLF_INLINE void clear_blend(clf_image out)
{
    for (int channel = 0; holds(out, own_pixel()) && channel < out.channels; channel++)
        clf_store(out, pixel_index(out, own_pixel()) + channel, 0);
}

CLF_INLINE void cut_window(WINDOW_PARAMETERS, clf_image in, clf_image window)
{
    const int3 own = OWN_WINDOW, at = own_pixel();
    const int3 start =
        (int3)(word_at(lists, lists[0].starts + own.x), word_at(lists, lists[1].starts + own.y),
               word_at(lists, lists[2].starts + own.z));
    const int3 from = start + at - in.origin;
    for (int channel = 0; holds(window, at) && channel < in.channels; channel++)
        clf_store(window, pixel_index(window, at) + channel,
                  holds(in, from) ? clf_load(in, pixel_index(in, from) + channel) : 0);
}

/* Returns where a position lies within the result of a window, along one axis. */
CLF_INLINE int place_in(global const window_lists *lists, int axis, int window, int position)
{
    return position - word_at(lists, lists[axis].out_starts + window);
}

CLF_INLINE float weight_in(global const window_lists *lists, int axis, int window, int position)
{
    return as_float(word_at(lists, lists[axis].weights + place_in(lists, axis, window, position)));
}

/* Returns the first and the last window along an axis whose results, of this size, hold a position.
 * The window `own` is one of them. */
CLF_INLINE int2 windows_at(global const window_lists *lists, int axis, int own, int size,
                           int position)
{
    int2 ends = own;
    while (ends.x > 0 && place_in(lists, axis, ends.x - 1, position) < size)
        ends.x--;
    while (ends.y + 1 < lists[axis].count && place_in(lists, axis, ends.y + 1, position) >= 0)
        ends.y++;
    return ends;
}

CLF_INLINE float weight_of(global const window_lists *lists, int3 window, int3 at)
{
    return fmax(weight_in(lists, 0, window.x, at.x) * weight_in(lists, 1, window.y, at.y) *
                    weight_in(lists, 2, window.z, at.z),
                LEAST_WEIGHT);
}

CLF_INLINE void blend_window(WINDOW_PARAMETERS, clf_image result, clf_image out)
{
    const int3 own = OWN_WINDOW, inside = own_pixel();
    const int3 at = inside - (int3)(place_in(lists, 0, own.x, 0), place_in(lists, 1, own.y, 0),
                                    place_in(lists, 2, own.z, 0));
    if (!holds(result, inside) || !holds(out, at - out.origin))
        return;
    const int2 xs = windows_at(lists, 0, own.x, result.extent.x, at.x);
    const int2 ys = windows_at(lists, 1, own.y, result.extent.y, at.y);
    const int2 zs = windows_at(lists, 2, own.z, result.extent.z, at.z);
    float total = 0;
    for (int z = zs.x; z <= zs.y; z++)
        for (int y = ys.x; y <= ys.y; y++)
            for (int x = xs.x; x <= xs.y; x++)
                total += weight_of(lists, (int3)(x, y, z), at);

    const float share = weight_of(lists, own, at) / total;
    const long from = pixel_index(result, inside), to = pixel_index(out, at - out.origin);
    for (int channel = 0; channel < out.channels; channel++)
        clf_store(out, to + channel,
                  clf_load(out, to + channel) + share * clf_load(result, from + channel));
}
