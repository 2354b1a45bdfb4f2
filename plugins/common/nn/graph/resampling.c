/* Works out the taps of pooling and resizing, as the ONNX specification defines them. */
#include "resampling.h"

#include <math.h>

resampling unchanged_resampling(void)
{
    const resample_axis kept = {.method = RESAMPLE_WINDOW, .window = SINGLE_TAP};
    return (resampling){.axes = {kept, kept, kept}};
}

static int64_t pooled_extent(const resample_axis *axis, int64_t extent)
{
    window w = axis->window;
    if (!axis->keeps_partial_window)
        return window_count(w, extent);
    /* A window that would start in the padding after the input does not count. */
    w.after += w.stride - 1;
    return clf_min(window_count(w, extent), clf_div_up(w.before + extent, w.stride));
}

static int64_t resized_extent(const resample_axis *axis, int64_t extent)
{
    const double length = axis->was_sized ? round((double)extent * axis->scale)
                                          : floorf((float)extent * (float)axis->scale);
    return (int64_t)fmin(length, 2.0 * CLF_MAX_EXTENT);
}

/* Returns how much wider than usual the kernel of an interpolation is. */
static double stretch_of(const resample_axis *axis)
{
    return axis->antialiases && axis->scale < 1 ? 1 / axis->scale : 1;
}

axis_taps taps_along(const resample_axis *axis, int64_t extent)
{
    const window w = axis->window;
    if (axis->method == RESAMPLE_WINDOW)
        return (axis_taps){axis, extent, pooled_extent(axis, extent), w.size, w.dilation};
    if (axis->method == RESAMPLE_WHOLE)
        return (axis_taps){axis, extent, 1, extent, 1};
    const double radius = (axis->method == RESAMPLE_CUBIC ? 2 : 1) * stretch_of(axis);
    const int64_t count = axis->method == RESAMPLE_NEAREST ? 1 : 2 * (int64_t)ceil(radius);
    return (axis_taps){axis, extent, resized_extent(axis, extent), count, 1};
}

/* Returns the place in the input of a position of the result. */
static double mapped_position(const axis_taps *taps, int64_t position)
{
    const double p = (double)position, from = (double)taps->from, to = (double)taps->to;
    const double scale = taps->axis->scale, centred = (p + 0.5) / scale - 0.5;
    switch (taps->axis->mapping) {
    case MAP_HALF_PIXEL_SYMMETRIC: return centred + (from - to / scale) / 2;
    case MAP_PYTORCH_HALF_PIXEL: return to > 1 ? centred : 0;
    case MAP_ALIGN_CORNERS: return to > 1 ? p * (from - 1) / (to - 1) : 0;
    case MAP_ASYMMETRIC: return p / scale;
    case MAP_HALF_PIXEL_FOR_NEAREST: return centred + 0.5;
    default: return centred;
    }
}

static int64_t nearest_position(const axis_taps *taps, int64_t position)
{
    /* A scale such as 1/3 is not exact, and must not move a place off a tie. */
    const double mapped = mapped_position(taps, position), tie = round(2 * mapped) / 2;
    const double place = fabs(mapped - tie) < 1e-6 ? tie : mapped;
    switch (taps->axis->rounding) {
    case TIES_DOWN: return (int64_t)ceil(place - 0.5);
    case TIES_UP: return (int64_t)floor(place + 0.5);
    case ROUND_DOWN: return (int64_t)floor(place);
    default: return (int64_t)ceil(place);
    }
}

int64_t first_tap(const axis_taps *taps, int64_t position)
{
    switch (taps->axis->method) {
    case RESAMPLE_WINDOW: return position * taps->axis->window.stride - taps->axis->window.before;
    case RESAMPLE_WHOLE: return 0;
    case RESAMPLE_NEAREST: return nearest_position(taps, position);
    default: return (int64_t)floor(mapped_position(taps, position)) + 1 - taps->count / 2;
    }
}

/* Returns Keys's cubic kernel at a distance that is not negative. */
static double cubic_weight(double distance, double a)
{
    if (distance < 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/* Returns the weight of the tap at `place`, before the weights are scaled to sum to 1. */
static double raw_weight(const axis_taps *taps, int64_t position, int64_t place)
{
    const resample_axis *axis = taps->axis;
    const bool is_inside = place >= 0 && place < taps->from;
    if (axis->method == RESAMPLE_WINDOW || axis->method == RESAMPLE_WHOLE)
        return is_inside;
    if (axis->method == RESAMPLE_NEAREST)
        return 1;
    if (!is_inside && axis->excludes_outside)
        return 0;
    const double distance =
        fabs((double)place - mapped_position(taps, position)) / stretch_of(axis);
    return axis->method == RESAMPLE_LINEAR ? fmax(1 - distance, 0)
                                           : cubic_weight(distance, axis->cubic_coefficient);
}

void weigh_taps(const axis_taps *taps, int64_t position, double *weights)
{
    const int64_t first = first_tap(taps, position);
    double total = 0;
    for (int64_t i = 0; i < taps->count; i++) {
        const int64_t place = first + i * taps->spacing;
        weights[i] = raw_weight(taps, position, place);
        total +=
            taps->axis->counts_padding ? place < taps->from + taps->axis->window.after : weights[i];
    }
    for (int64_t i = 0; total != 0 && i < taps->count; i++)
        weights[i] /= total;
}
