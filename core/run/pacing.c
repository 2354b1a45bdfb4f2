/* Cuts long launches into short ones, and tells the host how far a run has come.
 *
 * A GPU's driver may kill a kernel that runs for seconds, and a host cannot cancel one. So a
 * kernel's first launch starts with just enough work-groups to fill the device, and each further
 * part is sized from the time that the last one took. The pace is remembered, so work that has
 * proved short is afterwards queued whole, with no wait.
 */
#include "internal.h"

#include <math.h>

#define DEFAULT_LAUNCH_SECONDS 0.1
/* No SIMD lane of any device does more operations in a second than this. */
#define PEAK_OPERATIONS_PER_LANE 4e9

enum {
    /* A part has at most this many times the work-groups of the part before it. */
    MAX_GROWTH = 8,
    /* A GPU's compute unit is taken to hold this many work-items, and to have this many lanes. */
    GPU_ITEMS_PER_UNIT = 1024,
    GPU_LANES_PER_UNIT = 64,
    /* A launch that was never timed is assumed to run at most this many times slower than peak. */
    MAX_SLOWDOWN = 100,
};

/* A part aims at half of the limit, because it may turn out slower than the part before it. */
static double aimed_seconds(const run *r)
{
    const double limit = r->plan_options->launch_seconds;
    return (limit > 0 ? limit : DEFAULT_LAUNCH_SECONDS) / 2;
}

static bool is_watched(const run *r)
{
    return r->request->options.progress || r->request->options.cancelled;
}

clf_status progress_advance(run *r, double work)
{
    r->progress.done = fmin(r->progress.done + work, r->progress.tile_end);
    if (!is_watched(r))
        return CLF_OK;
    /* Work that is only queued is not done, so the host must not hear of much more than is. */
    if (r->progress.seconds_queued > aimed_seconds(r)) {
        CLF_TRY(device_finish(r->dev, r->err));
        r->progress.seconds_queued = 0;
    }
    /* The fraction stays below 1 here, because the host may take 1 to mean that all is done. */
    const double fraction = fmin(r->progress.done / r->progress.total, nextafter(1, 0));
    const clf_run_options *options = &r->request->options;
    if (options->progress) {
        r->history->progress = fmax(r->history->progress, fraction);
        options->progress(options->user, r->history->progress);
    }
    if (options->cancelled && options->cancelled(options->user))
        return CLF_FAIL(r->err, CLF_ERROR_CANCELLED, "the run was cancelled");
    return CLF_OK;
}

static double group_count(const launch *l)
{
    return (double)l->groups[0] * (double)l->groups[1] * (double)l->groups[2];
}

/* Returns how many work-groups keep the whole device busy. Fewer would take no less time. */
static double groups_to_fill(const clf_traits *traits, const launch *l)
{
    const double items = (double)(l->group_size[0] * l->group_size[1] * l->group_size[2]);
    return traits->compute_units * (traits->is_cpu ? 1 : ceil(GPU_ITEMS_PER_UNIT / items));
}

/* Returns the least time that the launch's stated operations can take, or 0 if none are stated. */
static double seconds_at_peak(const clf_traits *traits, const launch *l)
{
    const int lanes = traits->is_cpu ? traits->lanes : GPU_LANES_PER_UNIT;
    return l->operations / (traits->compute_units * lanes * PEAK_OPERATIONS_PER_LANE);
}

/* Launches work-groups from number `first` on, counted with x fastest. OpenCL launches only boxes
 * of groups, so `*count` is lowered to the largest box that starts there. */
static clf_status launch_box(const run *r, const launch *l, size_t first, size_t *count,
                             double *seconds)
{
    size_t corner[3], groups[3] = {1, 1, 1}, stride = 1;
    bool spans_earlier_axes = true;
    for (int i = 0; i < 3; stride *= l->groups[i++]) {
        corner[i] = first / stride % l->groups[i];
        const size_t room = l->groups[i] - corner[i];
        if (spans_earlier_axes && *count >= stride)
            groups[i] = *count / stride < room ? *count / stride : room;
        spans_earlier_axes &= groups[i] == l->groups[i];
    }
    *count = groups[0] * groups[1] * groups[2];
    return device_launch(r->dev, l->kernel.handle, corner, groups, l->group_size, seconds, r->err);
}

static clf_status launch_in_parts(run *r, const launch *l, pace *known, double *seconds)
{
    const clf_traits *traits = &r->dev->facts->traits;
    const double total = group_count(l), least = groups_to_fill(traits, l), aim = aimed_seconds(r);
    /* A part may be quick only because its groups had nothing to do, as outside a mask. So no part
     * gets more groups than could be done in time at the device's peak. */
    const double most = l->operations > 0 ? total * aim / seconds_at_peak(traits, l) : total;
    double wanted = known->seconds_per_group > 0 ? aim / known->seconds_per_group : least;
    for (size_t done = 0, count; (double)done < total; done += count) {
        wanted = fmax(least, fmin(wanted, fmin(most, total)));
        count = (size_t)(wanted / least) * (size_t)least;
        if ((double)done + wanted >= total)
            count = (size_t)total - done;
        double took;
        CLF_TRY(launch_box(r, l, done, &count, &took));
        *seconds += took;
        r->progress.seconds_queued = 0;
        /* A part that was cut short, at the end of a row of groups, says too little of the pace. */
        if ((double)count >= wanted / 2 || took > aim)
            wanted = fmin(MAX_GROWTH * wanted, (double)count * aim / took);
        CLF_TRY(progress_advance(r, l->work * (double)count / total));
    }
    known->seconds_per_group = *seconds / total;
    return CLF_OK;
}

/* Returns how long the whole launch may take, which is infinite if there is no way to tell. */
static double expected_seconds(const run *r, const launch *l, const pace *known)
{
    const clf_traits *traits = &r->dev->facts->traits;
    if (known->seconds_per_group > 0)
        return fmax(known->seconds_per_group * group_count(l), seconds_at_peak(traits, l));
    return l->operations > 0 ? MAX_SLOWDOWN * seconds_at_peak(traits, l) : INFINITY;
}

clf_status launch_paced(run *r, const launch *l, pace *known, double *seconds)
{
    const clf_traits *traits = &r->dev->facts->traits;
    if (known->kernel != l->kernel.handle)
        *known = (pace){l->kernel.handle};
    const double expected = expected_seconds(r, l, known);
    /* No driver kills a long kernel on a CPU, so there the limit holds only if the host set it. */
    const bool gains_from_parts = (!traits->is_cpu || r->plan_options->launch_seconds > 0) &&
                                  group_count(l) > groups_to_fill(traits, l);
    *seconds = 0;
    if (!r->request->is_enqueued && expected > aimed_seconds(r) &&
        (gains_from_parts || is_watched(r)))
        return launch_in_parts(r, l, known, seconds);
    CLF_TRY(device_launch(r->dev, l->kernel.handle, (size_t[3]){0}, l->groups, l->group_size,
                          r->request->options.profile ? seconds : NULL, r->err));
    r->progress.seconds_queued += expected;
    return progress_advance(r, l->work);
}
