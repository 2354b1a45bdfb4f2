/* Arithmetic, borders and arrays for plugins and their C references. plugin.h includes this
 * header. The structs own nothing, and the functions are thread-safe. */
#ifndef CLFILTER_ARRAYS_H
#define CLFILTER_ARRAYS_H

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Returns the smaller of two integers. */
static inline int64_t clf_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Returns the larger of two integers. */
static inline int64_t clf_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Returns how many steps it takes to cover `count`, which must not be negative. */
static inline int64_t clf_div_up(int64_t count, int64_t step)
{
    return (count + step - 1) / step;
}

/* Returns the least multiple of `step` that is at least `count`, which must not be negative. */
static inline int64_t clf_round_up(int64_t count, int64_t step)
{
    return clf_div_up(count, step) * step;
}

/* Returns the remainder from 0 to `period` - 1, also for a negative value. */
static inline int64_t clf_modulo(int64_t value, int64_t period)
{
    return (value % period + period) % period;
}

/* Returns the number of pixels in a box with these extents. */
static inline int64_t clf_volume(const int64_t extent[CLF_AXES])
{
    return extent[CLF_X] * extent[CLF_Y] * extent[CLF_Z];
}

/* Returns the distance at which a border mode repeats a line of `length` samples, or 0 if the
 * mode does not repeat it. */
static inline int64_t clf_border_period(int mode, int64_t length)
{
    return mode == CLF_MIRROR    ? clf_max(2 * length - 2, 1)
           : mode == CLF_REFLECT ? 2 * length
           : mode == CLF_WRAP    ? length
                                 : 0;
}

/* Returns the index within a line of the sample that stands for `position`, which may lie
 * outside the line. It returns -1 where a constant border's value stands for it. */
static inline int64_t clf_border_index(int mode, int64_t position, int64_t length)
{
    if (position >= 0 && position < length)
        return position;
    const int64_t period = clf_border_period(mode, length);
    if (period == 0)
        return mode == CLF_CONSTANT ? -1 : position < 0 ? 0 : length - 1;
    const int64_t phase = clf_modulo(position, period);
    return phase < length ? phase : period - phase - (mode == CLF_REFLECT);
}

/* An array is an image that a C reference reads or writes. Its samples are packed doubles, with
 * the channels fastest, then x, then y. */
typedef struct clf_array {
    double *samples;
    int64_t extent[CLF_AXES], channels;
} clf_array;

/* A site is the position of one sample in an array, with its channel. */
typedef struct clf_site {
    int64_t at[CLF_AXES], channel;
} clf_site;

/* Returns the number of samples in an array, with all its channels. */
static inline int64_t clf_array_count(const clf_array *array)
{
    return clf_volume(array->extent) * array->channels;
}

/* Returns the site of `array->samples[index]`. */
static inline clf_site clf_array_site(const clf_array *array, int64_t index)
{
    clf_site site;
    site.channel = index % array->channels;
    index /= array->channels;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        site.at[axis] = index % array->extent[axis];
        index /= array->extent[axis];
    }
    return site;
}

/* Returns a site that is moved by an offset, in the same channel. It may lie outside the array. */
static inline clf_site clf_site_plus(clf_site site, int64_t x, int64_t y, int64_t z)
{
    site.at[CLF_X] += x;
    site.at[CLF_Y] += y;
    site.at[CLF_Z] += z;
    return site;
}

/* Returns the sample at a site. Outside the array, the border decides what that is. */
static inline double clf_array_read(const clf_array *array, clf_site site, clf_border border)
{
    int64_t index = 0;
    for (int axis = CLF_Z; axis >= CLF_X; axis--) {
        const int64_t inside = clf_border_index(border.mode, site.at[axis], array->extent[axis]);
        if (inside < 0)
            return border.value;
        index = index * array->extent[axis] + inside;
    }
    return array->samples[index * array->channels + site.channel];
}

#ifdef __cplusplus
}
#endif

#endif
