/* Builds the kernels of a recording, and fits the recording to what they can do.
 *
 * A kernel that needs many registers may allow smaller work-groups than its device does, and a
 * compiler may add local memory of its own. Both show only once the kernel is built. The plugin is
 * then shown a device with those lower limits, and records the same piece again. Nothing of the
 * piece has been launched by then, so this works at any point of a run.
 */
#include "internal.h"

static clf_status find_kernel(const task *t, device *dev, launch *l, clf_error *err)
{
    const char *strings = t->recorded.strings.chars;
    char function[256];
    snprintf(function, sizeof function, "run_%s", strings + l->function);
    /* The program includes the source of step k "from k + 1". */
    const clf_source *sources[1 + MAX_STEPS] = {t->stage->filter->plugin->sources};
    for (int k = 0; k < t->step_count; k++)
        sources[1 + k] = t->steps[k].stage->filter->plugin->sources;
    return error_within(err,
                        device_kernel(dev, sources, strings + l->entry, function, &l->kernel, err),
                        t->stage->filter->about.name);
}

/* Plugins often halve their groups, as in a reduction, so they get a limit that is a power of 2. */
static size_t power_of_two_within(size_t limit)
{
    size_t power = 1;
    while (power <= limit / 2)
        power *= 2;
    return power;
}

/* Returns how much more local memory a kernel takes than its launch declares. */
static size_t local_overhead(const launch *l)
{
    size_t declared = 0;
    for (int i = 0; i < l->own_operand_count; i++)
        if (l->operands[i].kind == CLF_OPERAND_LOCAL)
            declared += (size_t)l->operands[i].number;
    return l->kernel.local_bytes > declared ? l->kernel.local_bytes - declared : 0;
}

/* Lowers the stage's limits if the launch is too large for its kernel, and returns whether it did.
 * A launch that cannot be made to fit goes ahead, and the driver has the last word on it. */
static bool lower_limits_for(const task *t, const launch *l)
{
    const clf_traits *real = &t->choice->facts->traits;
    /* NVIDIA's driver reports 256 for every kernel, but runs any group that a kernel was built for.
     */
    if (real->nvidia_capability)
        return false;
    size_t group = real->max_group_size, local_bytes = real->local_bytes;
    if (l->group_size[0] * l->group_size[1] * l->group_size[2] > l->kernel.max_group_size)
        group = power_of_two_within(l->kernel.max_group_size);
    if (l->kernel.local_bytes > local_bytes && local_overhead(l) < local_bytes)
        local_bytes -= local_overhead(l);
    return choice_lower_limits(t->choice, group, local_bytes);
}

clf_status task_prepare(task *t, device *dev, const piece *boxes,
                        const double *const values[MAX_PORTS], clf_error *err)
{
    /* The limits fall with each turn, so the loop ends. */
    for (;;) {
        CLF_TRY(task_record(t, boxes, values, err));
        bool fits = true;
        for (size_t i = 0; fits && i < t->recorded.launches.count; i++) {
            launch *l = &t->recorded.launches.at[i];
            if (l->kernel.handle)
                continue;
            CLF_TRY(find_kernel(t, dev, l, err));
            fits = !lower_limits_for(t, l);
        }
        if (fits)
            return CLF_OK;
        task_forget_recording(t);
    }
}
