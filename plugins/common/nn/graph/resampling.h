/* Pooling and resizing. Along each axis, a position of the result combines a few evenly spaced
 * positions of the input, its taps. The axes are independent, so a sample's weight is the product
 * of those of its three taps. */
#ifndef NN_RESAMPLING_H
#define NN_RESAMPLING_H

#include <clfilter/plugin.h>

/* The positions that a convolution or a pooling combines along one axis. The result's position p
 * has `size` taps, at p * stride - before + i * dilation. */
typedef struct window {
    int64_t size, stride, dilation;
    int64_t before, after; /* This much padding lies at each end of the input. */
} window;

#define SINGLE_TAP ((window){.size = 1, .stride = 1, .dilation = 1})

/* Returns the distance from a window's first tap to just past its last. */
static inline int64_t window_length(window w)
{
    return (w.size - 1) * w.dilation + 1;
}

/* Returns how many whole windows fit along an input of this extent with its padding. */
static inline int64_t window_count(window w, int64_t extent)
{
    const int64_t room = w.before + extent + w.after - window_length(w);
    return room < 0 ? 0 : room / w.stride + 1;
}

typedef enum resample_method {
    RESAMPLE_WINDOW, /* The taps of `window` weigh the same. */
    RESAMPLE_WHOLE, /* The whole axis becomes one position, and the others must stay as they are. */
    RESAMPLE_NEAREST,
    RESAMPLE_LINEAR,
    RESAMPLE_CUBIC,
} resample_method;

/* These are ONNX's ways to map a position of a resized tensor to one of its input. */
typedef enum resize_mapping {
    MAP_HALF_PIXEL,
    MAP_HALF_PIXEL_SYMMETRIC,
    MAP_PYTORCH_HALF_PIXEL,
    MAP_ALIGN_CORNERS,
    MAP_ASYMMETRIC,
    MAP_HALF_PIXEL_FOR_NEAREST,
} resize_mapping;

typedef enum resize_rounding { TIES_DOWN, TIES_UP, ROUND_DOWN, ROUND_UP } resize_rounding;

typedef struct resample_axis {
    resample_method method;
    window window;
    bool keeps_partial_window; /* A last window may stick out past the padding. */
    bool counts_padding;       /* A mean counts the padding as zeros. */
    /* The remaining fields are for resizing. */
    double scale;
    bool was_sized; /* The scale is the ratio of two extents, and not a factor that was given. */
    resize_mapping mapping;
    resize_rounding rounding;
    double cubic_coefficient;
    bool excludes_outside; /* Taps beyond the input weigh nothing, and do not repeat its edge. */
    bool antialiases;
} resample_axis;

typedef struct resampling {
    resample_axis axes[CLF_AXES];
    bool takes_maximum; /* The result is the largest sample that has a weight, and not a sum. */
} resampling;

/* One axis of a resampling, for an input of a known extent. */
typedef struct axis_taps {
    const resample_axis *axis;
    int64_t from, to;       /* These are the extents of the input and of the result. */
    int64_t count, spacing; /* Each position has so many taps, which lie so far apart. */
} axis_taps;

/* Returns a resampling that changes nothing. */
resampling unchanged_resampling(void);

/* Returns the taps of an axis for an input of this extent. */
axis_taps taps_along(const resample_axis *axis, int64_t extent);

/* Returns where the first tap of a position lies. That may be outside the input, in which case the
 * sample at the nearest edge takes its place. */
int64_t first_tap(const axis_taps *taps, int64_t position);

/* Writes the weight of each of a position's taps. */
void weigh_taps(const axis_taps *taps, int64_t position, double *weights);

#endif
