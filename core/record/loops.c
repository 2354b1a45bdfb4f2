/* Records loops of launches, and works out how long they make scratch memory live. */
#include "internal.h"

static clf_memory begin_loop(clf_builder *builder, int64_t max_rounds, bool is_counted)
{
    record_call *rc = call_of(builder);
    recording *recorded = &rc->task->recorded;
    if (rc->is_in_loop)
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "it begins a loop inside another");
    if (max_rounds < 1)
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "a loop must allow at least one round");
    const clf_memory flag = builder_scratch(builder, sizeof(cl_int));
    const loop begun = {.first_launch = (int)recorded->launches.count,
                        .flag = flag.id,
                        .max_rounds = max_rounds,
                        .is_counted = is_counted};
    if (!LIST_PUSH(recorded->loops, begun))
        plugin_call_fail(&rc->base, CLF_ERROR_MEMORY, "out of host memory");
    rc->is_in_loop = true;
    return flag;
}

clf_memory builder_begin_repeat(clf_builder *builder, int64_t max_rounds)
{
    return begin_loop(builder, max_rounds, false);
}

clf_memory builder_begin_rounds(clf_builder *builder, int64_t count)
{
    if (count > INT32_MAX)
        plugin_call_fail(&call_of(builder)->base, CLF_ERROR_PLUGIN,
                         "a counted loop has at most 2^31 - 1 rounds");
    return begin_loop(builder, count, true);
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
    resource *flag = &recorded->resources.at[ended->flag - 1];
    if (!ended->is_counted && flag->first_launch < 0)
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "no launch in a loop takes the loop's flag");
    if (ended->last_launch < ended->first_launch)
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "a loop has no launch");
    /* The core writes here before each round, even if no launch takes the round's number. */
    flag->first_launch = ended->first_launch;
    flag->last_launch = ended->last_launch;
    flag->outlasts_rounds = true;
}

/* A round may read what the round before it wrote, so no other scratch memory may take the place of
 * any that the body uses. A counted loop promises that only for memory that is used outside it too.
 */
static void keep_scratch_through(recording *recorded, const loop *body)
{
    for (size_t i = 0; i < recorded->resources.count; i++) {
        resource *used = &recorded->resources.at[i];
        if (used->kind != RESOURCE_SCRATCH || used->last_launch < body->first_launch ||
            used->first_launch > body->last_launch)
            continue;
        const bool is_only_inside =
            used->first_launch >= body->first_launch && used->last_launch <= body->last_launch;
        if (body->is_counted && is_only_inside)
            continue;
        used->first_launch = (int)clf_min(used->first_launch, body->first_launch);
        used->last_launch = (int)clf_max(used->last_launch, body->last_launch);
        used->outlasts_rounds = true;
    }
}

void finish_loops(record_call *rc)
{
    recording *recorded = &rc->task->recorded;
    if (rc->is_in_loop)
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "it begins a loop that it does not end");
    for (size_t i = 0; !plugin_call_has_failed(&rc->base) && i < recorded->loops.count; i++)
        keep_scratch_through(recorded, &recorded->loops.at[i]);
}
