/* Cuts long launches into short ones, and tells the caller how far a run has come.
 *
 * A kernel's first launch starts with just enough work-groups to fill the device, and each further
 * part is sized from the time of the last. The pace is remembered, so work that proved short is
 * afterwards queued whole, with no wait.
 */
#include "run.h"

#include <math.h>

#define DEFAULT_LAUNCH_SECONDS 0.1
/* Generous, so that no compute unit is faster. */
#define OPERATIONS_A_LANE_SECOND 4e9

enum {
    MOST_GROWTH = 8, /* from one part to the next */
    GPU_ITEMS_A_UNIT = 1024,
    GPU_LANES_A_UNIT = 64,
    /* How far below its peak a device may be for stated work to need no trial. */
    MOST_SLOWDOWN = 100,
};

/* Half the limit, since the next part may be slower than the last. */
static double aimed_seconds(const run *r)
{
    const double limit = r->plan->options.launch_seconds;
    return (limit > 0 ? limit : DEFAULT_LAUNCH_SECONDS) / 2;
}

static bool is_watched(const run *r)
{
    return r->options.progress || r->options.cancelled;
}

clf_status progress_advance(run *r, double work)
{
    r->work_done = fmin(r->work_done + work, r->work_by_tile_end);
    if (!is_watched(r))
        return CLF_OK;
    if (r->seconds_queued > aimed_seconds(r)) {
        CLF_TRY(device_finish(r->dev, r->err));
        r->seconds_queued = 0;
    }
    /* Only the end of the run is 1. */
    if (r->options.progress)
        r->options.progress(r->options.user, fmin(r->work_done / r->work, nextafter(1, 0)));
    if (r->options.cancelled && r->options.cancelled(r->options.user))
        return CLF_FAIL(r->err, CLF_ERROR_CANCELLED, "the run was cancelled");
    return CLF_OK;
}

static double group_count(const launch *l)
{
    return (double)l->groups[0] * (double)l->groups[1] * (double)l->groups[2];
}

/* Fewer groups than this would take no less time. */
static double groups_to_fill(const clf_traits *traits, const launch *l)
{
    const double items = (double)(l->local[0] * l->local[1] * l->local[2]);
    return traits->compute_units * (traits->is_cpu ? 1 : ceil(GPU_ITEMS_A_UNIT / items));
}

/* The time that the stated operations need at the least; 0 if none are stated. */
static double seconds_at_peak(const clf_traits *traits, const launch *l)
{
    const int lanes = traits->is_cpu ? traits->lanes : GPU_LANES_A_UNIT;
    return l->operations / (traits->compute_units * lanes * OPERATIONS_A_LANE_SECOND);
}

/* Launches at most `count` groups from number `first` on: as many as make a box. */
static clf_status launch_box(const run *r, const launch *l, size_t first, size_t *count,
                             double *seconds)
{
    size_t corner[3], groups[3] = {1, 1, 1}, stride = 1;
    bool has_grown = true;
    for (int i = 0; i < 3; stride *= l->groups[i++]) {
        corner[i] = first / stride % l->groups[i];
        const size_t room = l->groups[i] - corner[i];
        if (has_grown && *count >= stride)
            groups[i] = *count / stride < room ? *count / stride : room;
        has_grown &= groups[i] == l->groups[i];
    }
    *count = groups[0] * groups[1] * groups[2];
    return device_launch(r->dev, l->kernel, corner, groups, l->local, seconds, r->err);
}

static clf_status launch_in_parts(run *r, const launch *l, pace *known, double *seconds)
{
    const clf_traits *traits = &r->plan->facts->traits;
    const double total = group_count(l), least = groups_to_fill(traits, l), aim = aimed_seconds(r);
    /* Groups that did nothing, as outside a mask, must not make the next part too large. */
    const double most = l->operations > 0 ? total * aim / seconds_at_peak(traits, l) : total;
    double wanted = known->seconds_a_group > 0 ? aim / known->seconds_a_group : least;
    for (size_t done = 0, count; (double)done < total; done += count) {
        wanted = fmax(least, fmin(wanted, fmin(most, total)));
        count = (size_t)(wanted / least) * (size_t)least;
        if ((double)done + wanted >= total)
            count = (size_t)total - done;
        double took;
        CLF_TRY(launch_box(r, l, done, &count, &took));
        *seconds += took;
        r->seconds_queued = 0;
        /* The end of a row of groups is too little to judge by. */
        if ((double)count >= wanted / 2 || took > aim)
            wanted = fmin(MOST_GROWTH * wanted, (double)count * aim / took);
        CLF_TRY(progress_advance(r, l->work * (double)count / total));
    }
    known->seconds_a_group = *seconds / total;
    return CLF_OK;
}

/* Infinite if it is not known. */
static double expected_seconds(const run *r, const launch *l, const pace *known)
{
    const clf_traits *traits = &r->plan->facts->traits;
    if (known->seconds_a_group > 0)
        return fmax(known->seconds_a_group * group_count(l), seconds_at_peak(traits, l));
    return l->operations > 0 ? MOST_SLOWDOWN * seconds_at_peak(traits, l) : INFINITY;
}

clf_status launch_paced(run *r, const launch *l, pace *known, double *seconds)
{
    const clf_traits *traits = &r->plan->facts->traits;
    if (known->kernel != l->kernel)
        *known = (pace){l->kernel};
    const double expected = expected_seconds(r, l, known);
    /* A CPU has no watchdog. */
    const bool gains_from_parts = (!traits->is_cpu || r->plan->options.launch_seconds > 0) &&
                                  group_count(l) > groups_to_fill(traits, l);
    *seconds = 0;
    if (!r->is_queued && expected > aimed_seconds(r) && (gains_from_parts || is_watched(r)))
        return launch_in_parts(r, l, known, seconds);
    CLF_TRY(device_launch(r->dev, l->kernel, (size_t[3]){0}, l->groups, l->local,
                          r->options.profile ? seconds : NULL, r->err));
    r->seconds_queued += expected;
    return progress_advance(r, l->work);
}
