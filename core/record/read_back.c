/* Records the scratch memory that the host reads after the last launch: a flag, or a report's data.
 */
#include "internal.h"

#include <string.h>

enum { MAX_REPORTED_BYTES = 1 << 24 };

clf_memory builder_give_up_flag(clf_builder *builder, const char *cause)
{
    record_call *rc = call_of(builder);
    recording *recorded = &rc->task->recorded;
    text *strings = &recorded->strings;
    if (!cause || !*cause)
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "its flag for giving up needs a cause");
    if (!cause || plugin_call_has_failed(&rc->base))
        return (clf_memory){0};
    if (!recorded->give_up_flag) {
        recorded->give_up_flag = builder_scratch(builder, sizeof(cl_int)).id;
        recorded->give_up_cause = strings->length;
        text_append(strings, cause, strlen(cause) + 1);
    }
    if (strings->failed)
        plugin_call_fail(&rc->base, CLF_ERROR_MEMORY, "out of host memory");
    else if (strcmp(strings->chars + recorded->give_up_cause, cause) != 0)
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "it names two causes for giving up");
    return (clf_memory){recorded->give_up_flag};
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

void finish_read_backs(recording *recorded)
{
    const int after_last = (int)recorded->launches.count;
    if (recorded->report)
        recorded->resources.at[recorded->reported - 1].last_launch = after_last;
    if (recorded->give_up_flag) {
        resource *flag = &recorded->resources.at[recorded->give_up_flag - 1];
        flag->first_launch = 0;
        flag->last_launch = after_last;
    }
}
