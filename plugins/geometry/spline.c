/* B-splines on the host: the positions of `interpolate`, the taps there, and their sums. */
#include "interpolate.h"

#include <math.h>

/* The products and the sums are separate statements, so that no compiler fuses them. */
double position_along(const interpolation *spline, int axis, const int64_t at[CLF_AXES])
{
    const double *row = spline->to_input.at[axis];
    double position = row[OFFSET_COLUMN];
    for (int k = CLF_Z; k >= CLF_X; k--) {
        const double term = ((double)at[k] + spline->start[k]) * row[k];
        position += term;
    }
    return position;
}

/* Brings a position that lies outside a line of samples back to it, if the border repeats the line.
 * A position less than one sample past the end may stay there. The direction of a fold decides
 * where a tie goes, so these are SciPy's folds. */
static double fold(int mode, double position, int64_t length)
{
    const double end = (double)length;
    const double period =
        mode == BORDER_OVERLAP ? end - 1 : (double)clf_border_period(mode, length);
    if (length == 1 && (mode == BORDER_OVERLAP || period > 0))
        return 0;
    if (period == 0)
        return position;
    const double rest = fmod(position, period);
    if (mode == CLF_WRAP || mode == BORDER_OVERLAP)
        return position < 0 ? rest + period : rest;
    if (mode == CLF_MIRROR && position < 0)
        return fmin(-rest, period + rest);
    if (mode == CLF_MIRROR)
        return rest < end ? rest : period - rest;
    if (position < 0)
        return rest < -end ? rest + period : -rest - 1;
    return rest < end ? rest : period - rest - 1;
}

spline_taps taps_at(const interpolation *spline, int axis, double position)
{
    if (!(spline->along & AXIS_BIT(axis)))
        return (spline_taps){1, {(int64_t)position}, {1}};
    const int64_t length = spline->length[axis];
    if (position < 0 || position > (double)(length - 1)) {
        if (spline->mode == BORDER_CUTOFF)
            return (spline_taps){0};
        position = fold(spline->mode, position, length);
    }
    const int order = spline->order;
    const double centred = order % 2 ? position : position + 0.5;
    const double below = floor(centred), share = centred - below;
    spline_taps taps = {.count = order + 1, .weight = {1}};
    /* This is the recurrence of Cox and de Boor, for knots that are 1 apart. */
    for (int degree = 1; degree <= order; degree++)
        for (int k = degree; k >= 0; k--)
            taps.weight[k] = ((k ? (share + degree - k) * taps.weight[k - 1] : 0) +
                              (k + 1 - share) * taps.weight[k]) /
                             degree;
    for (int k = 0; k <= order; k++)
        taps.index[k] =
            clf_border_index(TAP_BORDER(spline->mode), (int64_t)below - order / 2 + k, length);
    return taps;
}

spline_taps separable_taps(const interpolation *spline, int axis, int64_t at)
{
    return taps_at(spline, axis, position_along(spline, axis, (const int64_t[]){at, at, at}));
}

static double sum_taps(const clf_array *in, int64_t channel, const spline_taps taps[CLF_AXES],
                       double value)
{
    const int count = taps[CLF_X].count * taps[CLF_Y].count * taps[CLF_Z].count;
    double sum = count ? 0 : value;
    for (int i = 0; i < count; i++) {
        clf_site site = {.channel = channel};
        double weight = 1;
        for (int axis = 0, rest = i; axis < CLF_AXES; rest /= taps[axis++].count) {
            site.at[axis] = taps[axis].index[rest % taps[axis].count];
            weight *= taps[axis].weight[rest % taps[axis].count];
        }
        const bool is_value = site.at[CLF_X] < 0 || site.at[CLF_Y] < 0 || site.at[CLF_Z] < 0;
        sum += weight * (is_value ? value : clf_array_read(in, site, (clf_border){0}));
    }
    return sum;
}

void evaluate_spline(const interpolation *spline, const clf_array *in, const clf_array *out)
{
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const clf_site site = clf_array_site(out, i);
        spline_taps taps[CLF_AXES];
        for (int axis = 0; axis < CLF_AXES; axis++)
            taps[axis] = taps_at(spline, axis, position_along(spline, axis, site.at));
        out->samples[i] = sum_taps(in, site.channel, taps, spline->picks.value);
    }
}
