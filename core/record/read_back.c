/* Records where the host must read scratch memory back: for the flag of a loop, and for a report.
 */
#include "internal.h"

enum { MAX_REPORTED_BYTES = 1 << 24 };

clf_memory builder_begin_repeat(clf_builder *builder, int64_t max_rounds)
{
    record_call *rc = call_of(builder);
    recording *recorded = &rc->task->recorded;
    if (rc->is_in_loop)
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "it begins a loop inside another");
    if (max_rounds < 1)
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "a loop must allow at least one round");
    const clf_memory flag = builder_scratch(builder, sizeof(cl_int));
    const loop begun = {
        .first_launch = (int)recorded->launches.count, .flag = flag.id, .max_rounds = max_rounds};
    if (!LIST_PUSH(recorded->loops, begun))
        plugin_call_fail(&rc->base, CLF_ERROR_MEMORY, "out of host memory");
    rc->is_in_loop = true;
    return flag;
}

/* A round may read what the round before it wrote, so no other scratch memory may take the place of
 * any that the body uses. */
static void keep_scratch_through(recording *recorded, const loop *body)
{
    for (size_t i = 0; i < recorded->resources.count; i++) {
        resource *used = &recorded->resources.at[i];
        if (used->kind != RESOURCE_SCRATCH || used->last_launch < body->first_launch)
            continue;
        used->first_launch = (int)clf_min(used->first_launch, body->first_launch);
        used->last_launch = body->last_launch;
    }
}

void builder_end_repeat(clf_builder *builder)
{
    record_call *rc = call_of(builder);
    recording *recorded = &rc->task->recorded;
    if (!rc->is_in_loop)
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "it ends a loop that it has not begun");
    if (plugin_call_has_failed(&rc->base))
        return;
    rc->is_in_loop = false;
    loop *ended = &recorded->loops.at[recorded->loops.count - 1];
    ended->last_launch = (int)recorded->launches.count - 1;
    if (recorded->resources.at[ended->flag - 1].first_launch < 0)
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "no launch in a loop takes the loop's flag");
    keep_scratch_through(recorded, ended);
}

void builder_report_scratch(clf_builder *builder, clf_memory scratch, clf_scratch_report *report)
{
    record_call *rc = call_of(builder);
    recording *recorded = &rc->task->recorded;
    const bool exists = scratch.id >= 1 && (size_t)scratch.id <= recorded->resources.count;
    const resource *used = exists ? &recorded->resources.at[scratch.id - 1] : NULL;
    if (!report || recorded->report || !used || used->kind != RESOURCE_SCRATCH ||
        used->first_launch < 0 || used->bytes > MAX_REPORTED_BYTES) {
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN,
                         "it may report once, on at most 16 MiB of scratch memory that a launch "
                         "has taken");
        return;
    }
    recorded->report = report;
    recorded->reported = scratch.id;
}

void finish_read_backs(record_call *rc)
{
    recording *recorded = &rc->task->recorded;
    if (rc->is_in_loop)
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "it begins a loop that it does not end");
    if (recorded->report)
        recorded->resources.at[recorded->reported - 1].last_launch =
            (int)recorded->launches.count - 1;
}
