/* Cuts a plan down to one phase, so that hosts can share out its output by boxes.
 *
 * An image that some stage needs whole, or can only make whole, ends a phase. In later phases an
 * input takes its place. No box then depends on more than its window of the large images.
 */
#include "plan.h"

static bool ends_a_phase(const clf_plan *plan, const node *image)
{
    for (size_t i = 0; image->producer && i < plan->configured.count; i++) {
        const stage *s = plan->configured.at[i];
        for (int port = 0; port < s->filter->input_count; port++)
            if (s->in[port] == image &&
                (s->reach[port].access != CLF_ACCESS_WINDOW || !image->producer->tileable))
                return true;
    }
    return false;
}

static clf_status replace_by_input(clf_plan *plan, const node *image, clf_error *err)
{
    node *given;
    CLF_TRY(node_create(plan, image->shape, image->metadata, &given, err));
    given->input = (int)plan->input_count;
    plan->input_names[plan->input_count] = image->producer->filter->about.name;
    plan->inputs[plan->input_count++] = given;
    for (size_t i = 0; i < plan->configured.count; i++)
        for (int port = 0; port < MAX_PORTS; port++)
            if (plan->configured.at[i]->in[port] == image)
                plan->configured.at[i]->in[port] = given;
    return CLF_OK;
}

clf_status phase_select(clf_plan *plan, clf_error *err)
{
    if (plan->output_count != 1)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a graph must have one output to run in phases");
    node *ends[MAX_GRAPH_PORTS + 1];
    size_t count = 0;
    for (size_t i = 0; i < plan->configured.count; i++) {
        const stage *s = plan->configured.at[i];
        for (int port = 0; port < s->filter->output_count; port++) {
            if (!ends_a_phase(plan, s->out[port]))
                continue;
            if (plan->input_count + count == MAX_GRAPH_PORTS)
                return CLF_FAIL(err, CLF_ERROR_USAGE, "a phase has at most %d inputs",
                                MAX_GRAPH_PORTS);
            ends[count++] = s->out[port];
        }
    }
    ends[count++] = plan->outputs[0];
    plan->stats.phases = count;
    const size_t earlier = (size_t)plan->options.phase - 1;
    if (earlier >= count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the phase must be from 1 to %zu", count);
    for (size_t i = 0; i < earlier; i++)
        CLF_TRY(replace_by_input(plan, ends[i], err));
    plan->outputs[0] = ends[earlier];
    return CLF_OK;
}

void clf_plan_alignment(const clf_plan *plan, size_t output, int64_t alignment[CLF_AXES])
{
    const node *image = output < plan->output_count ? plan->outputs[output] : NULL;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t extent = image ? image->shape.extent[axis] : 1;
        int64_t common = image && image->producer && !image->producer->tileable ? extent : 1;
        /* Any of the stages may make the output, once the others are fused into it. */
        for (size_t i = 0; i < plan->configured.count; i++)
            for (const int64_t step = common;
                 common < extent && common % plan->configured.at[i]->api.alignment[axis];)
                common += step;
        alignment[axis] = clf_min(common, extent);
    }
}
