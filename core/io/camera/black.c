/* Splits a sensor's black levels into a mean for each colour, which `develop` subtracts, and maps
 * of how each site differs from that mean, which `demosaic` applies first. An ordinary sensor thus
 * gets no map, and needs no extra work. */
#include "io/camera/sensor.h"

#include <math.h>

/* Differences below this many counts come from rounding in the means. */
#define NEGLIGIBLE 1e-6

static double mean_of(const double *numbers, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; numbers && i < count; i++)
        sum += numbers[i];
    return sum / (double)count;
}

static double pattern_at(const black_levels *levels, int64_t x, int64_t y)
{
    const int64_t *period = levels->period;
    return levels->pattern[y % period[CLF_Y] * period[CLF_X] + x % period[CLF_X]];
}

/* Returns the period with which both the pattern and the colours repeat. */
static int64_t joint_period(const black_levels *levels, int axis)
{
    return levels->period[axis] * (levels->period[axis] % 2 ? 2 : 1);
}

static void find_pattern_means(const sensor *s, const black_levels *levels, double means[COLOURS])
{
    double sums[COLOURS] = {0}, sites[COLOURS] = {0};
    for (int64_t y = 0; y < joint_period(levels, CLF_Y); y++) {
        for (int64_t x = 0; x < joint_period(levels, CLF_X); x++) {
            sums[s->layout.colours[y % 2][x % 2]] += pattern_at(levels, x, y);
            sites[s->layout.colours[y % 2][x % 2]]++;
        }
    }
    for (int colour = 0; colour < COLOURS; colour++)
        means[colour] = sums[colour] / sites[colour];
}

/* Returns what a map must add to bring a black level to its mean. */
static double correction(const sensor *s, double level, double mean)
{
    return fabs(mean - level) < NEGLIGIBLE ? 0 : (mean - level) / (s->white - s->black[GREEN]);
}

static void add_map(sensor *s, clf_map_operation operation, const int64_t points[MOSAIC_AXES],
                    const double *values)
{
    const clf_map map = {
        .operation = operation,
        .axes = {whole_axis(s, CLF_X, points[CLF_X]), whole_axis(s, CLF_Y, points[CLF_Y])}};
    if (values && !sensor_add_map(s, &s->mosaic_maps, map, values, 1))
        sensor_skips(s, "black levels that make no sense");
}

static void add_pattern_map(sensor *s, const black_levels *levels, const double means[COLOURS])
{
    const int64_t points[] = {joint_period(levels, CLF_X), joint_period(levels, CLF_Y)};
    double *values = sensor_allocate(s, points[CLF_X] * points[CLF_Y], sizeof *values);
    for (int64_t y = 0; values && y < points[CLF_Y]; y++)
        for (int64_t x = 0; x < points[CLF_X]; x++)
            values[y * points[CLF_X] + x] =
                correction(s, pattern_at(levels, x, y), means[s->layout.colours[y % 2][x % 2]]);
    add_map(s, CLF_MAP_ADD_PATTERN, points, values);
}

static void add_delta_map(sensor *s, int axis, const double *deltas, double mean)
{
    int64_t points[] = {1, 1};
    points[axis] = s->layout.active[axis];
    double *values = sensor_allocate(s, points[axis], sizeof *values);
    for (int64_t i = 0; values && i < points[axis]; i++)
        values[i] = correction(s, deltas[i], mean);
    add_map(s, CLF_MAP_ADD, points, values);
}

/* Returns the highest delta of the columns or rows that lie at one place in the pattern. */
static double highest_delta(const sensor *s, const black_levels *levels, int axis, int64_t phase)
{
    const double *deltas = levels->deltas[axis];
    double highest = deltas ? -INFINITY : 0;
    for (int64_t i = phase; deltas && i < s->layout.active[axis]; i += levels->period[axis])
        highest = fmax(highest, deltas[i]);
    return highest;
}

static double highest_level(const sensor *s, const black_levels *levels)
{
    double highest = -INFINITY;
    for (int64_t y = 0; y < levels->period[CLF_Y]; y++)
        for (int64_t x = 0; x < levels->period[CLF_X]; x++)
            highest = fmax(highest, pattern_at(levels, x, y) + highest_delta(s, levels, CLF_X, x) +
                                        highest_delta(s, levels, CLF_Y, y));
    return highest;
}

double sensor_set_black(sensor *s, const black_levels *levels)
{
    double pattern_means[COLOURS], delta_means[MOSAIC_AXES];
    find_pattern_means(s, levels, pattern_means);
    for (int axis = 0; axis < MOSAIC_AXES; axis++)
        delta_means[axis] = mean_of(levels->deltas[axis], s->layout.active[axis]);
    for (int colour = 0; colour < COLOURS; colour++)
        s->black[colour] = pattern_means[colour] + delta_means[CLF_X] + delta_means[CLF_Y];

    /* The maps have no unit unless white is above black, but then `develop` refuses the levels. */
    if (s->white > s->black[GREEN]) {
        add_pattern_map(s, levels, pattern_means);
        for (int axis = 0; axis < MOSAIC_AXES; axis++)
            if (levels->deltas[axis])
                add_delta_map(s, axis, levels->deltas[axis], delta_means[axis]);
    }
    return highest_level(s, levels);
}
