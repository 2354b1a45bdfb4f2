/* Cuts a plan into passes, and shares the memory budget between them.
 *
 * If everything fits there is one pass of one tile. Otherwise each image that a stage needs whole
 * gets a pass of its own and is kept, and then outputs of equal extents are tiled together.
 */
#include "plan.h"

#include <inttypes.h>
#include <stdlib.h>

pass_node *pass_find(const pass *p, const node *image)
{
    for (size_t i = 0; i < p->nodes.count; i++)
        if (p->nodes.at[i].node == image)
            return &p->nodes.at[i];
    return NULL;
}

static bool include_node(pass *p, node *image)
{
    return pass_find(p, image) ||
           LIST_PUSH(p->nodes, ((pass_node){.node = image, .is_source = true}));
}

static bool include_target(pass *p, node *image)
{
    if (!include_node(p, image))
        return false;
    pass_find(p, image)->is_target = true;
    for (int axis = 0; axis < CLF_AXES; axis++)
        p->tile[axis] = p->extent[axis] = clf_max(p->extent[axis], image->shape.extent[axis]);
    return true;
}

static bool computes(const pass *p, const stage *s)
{
    for (int port = 0; port < s->filter->output_count; port++) {
        const pass_node *member = pass_find(p, s->out[port]);
        if (member && (!member->node->kept || (p->keeps && member->is_target)))
            return true;
    }
    return false;
}

/* Adds the stages that lead to the targets, back to the inputs and the images kept earlier. */
static bool include_stages(const clf_plan *plan, pass *p)
{
    for (size_t i = plan->stages.count; i-- > 0;) {
        stage *s = plan->stages.at[i];
        if (!computes(p, s))
            continue;
        bool included = LIST_PUSH(p->stages, s);
        for (int port = 0; included && port < s->filter->output_count; port++) {
            included = include_node(p, s->out[port]);
            if (included)
                pass_find(p, s->out[port])->is_source = false;
        }
        for (int port = 0; included && port < s->input_count; port++)
            included = !s->in[port] || include_node(p, s->in[port]);
        if (!included)
            return false;
    }
    for (size_t i = 0; i < p->stages.count / 2; i++) {
        stage *later = p->stages.at[i];
        p->stages.at[i] = p->stages.at[p->stages.count - 1 - i];
        p->stages.at[p->stages.count - 1 - i] = later;
    }
    return true;
}

static void cover_box(pass *p, const clf_box *box)
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        p->origin[axis] = box->origin[axis];
        p->tile[axis] = p->extent[axis] = box->extent[axis];
    }
}

static clf_status add_pass(clf_plan *plan, node *const *targets, size_t count, bool keeps,
                           clf_error *err)
{
    if (!LIST_PUSH(plan->passes, ((pass){.keeps = keeps})))
        return OUT_OF_MEMORY(err);
    pass *p = &plan->passes.at[plan->passes.count - 1];
    for (size_t i = 0; i < count; i++)
        if (!include_target(p, targets[i]))
            return OUT_OF_MEMORY(err);
    if (plan->options.phase && !keeps)
        cover_box(p, &plan->box);
    return include_stages(plan, p) ? CLF_OK : OUT_OF_MEMORY(err);
}

void passes_free(clf_plan *plan)
{
    for (size_t i = 0; i < plan->passes.count; i++) {
        pass *p = &plan->passes.at[i];
        for (size_t k = 0; k < p->buffers.count; k++)
            device_release(&p->buffers.at[k].block);
        for (size_t k = 0; k < MAX_SCRATCH; k++)
            device_release(&p->scratch[k].block);
        free(p->buffers.at);
        free(p->nodes.at);
        free(p->stages.at);
    }
    plan->passes.count = 0;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        plan->nodes.at[i]->kept = false;
        device_release(&plan->nodes.at[i]->storage);
    }
}

/* A stage's outputs are computed together, so they are kept together. */
static void keep(node *image)
{
    image->kept = true;
    for (int port = 0; image->producer && port < image->producer->filter->output_count; port++)
        image->producer->out[port]->kept = true;
}

static void mark_kept(const clf_plan *plan)
{
    for (size_t i = 0; i < plan->stages.count; i++) {
        const stage *s = plan->stages.at[i];
        for (int port = 0; port < s->input_count; port++)
            if (s->in[port] && s->reach[port].access != CLF_ACCESS_WINDOW)
                keep(s->in[port]);
        if (!s->tileable)
            keep(s->out[0]);
    }
}

static clf_status add_output_passes(clf_plan *plan, clf_error *err)
{
    bool placed[MAX_GRAPH_PORTS] = {false};
    for (size_t first = 0; first < plan->output_count; first++) {
        node *targets[MAX_GRAPH_PORTS];
        size_t count = 0;
        for (size_t i = first; i < plan->output_count; i++) {
            if (!placed[i] &&
                same_extents(&plan->outputs[i]->shape, &plan->outputs[first]->shape)) {
                targets[count++] = plan->outputs[i];
                placed[i] = true;
            }
        }
        if (count)
            CLF_TRY(add_pass(plan, targets, count, false, err));
    }
    return CLF_OK;
}

static clf_status add_tiled_passes(clf_plan *plan, clf_error *err)
{
    mark_kept(plan);
    for (size_t i = 0; i < plan->input_count; i++)
        if (plan->inputs[i]->kept)
            CLF_TRY(add_pass(plan, &plan->inputs[i], 1, true, err));
    for (size_t i = 0; i < plan->stages.count; i++) {
        const stage *s = plan->stages.at[i];
        if (s->out[0]->kept)
            CLF_TRY(add_pass(plan, s->out, (size_t)s->filter->output_count, true, err));
    }
    return add_output_passes(plan, err);
}

/* Every pass gets what its smallest tiles need, and an equal share of the rest. */
static clf_status share_budget(clf_plan *plan, uint64_t budget, uint64_t untiled, clf_error *err)
{
    uint64_t least = 0;
    for (size_t i = 0; i < plan->passes.count; i++) {
        pass *p = &plan->passes.at[i];
        CLF_TRY(pass_fit(plan, p, 0, err));
        least += p->memory;
        if (p->largest_buffer > plan->facts->info.largest_allocation)
            return CLF_FAIL(err, CLF_ERROR_MEMORY,
                            "this pipeline needs a buffer of %" PRIu64
                            " bytes, but the largest that %s allows is %" PRIu64,
                            p->largest_buffer, plan->facts->info.name,
                            plan->facts->info.largest_allocation);
    }
    if (least > budget)
        return CLF_FAIL(err, CLF_ERROR_MEMORY,
                        "this pipeline needs at least %" PRIu64
                        " bytes of device memory, but the budget is %" PRIu64,
                        least < untiled ? least : untiled, budget);
    uint64_t spare = budget - least;
    /* There the device's memory is the host's too, and streaming is meant to spare that. */
    if (plan->options.host_memory && !plan->options.memory && plan->facts->info.shares_host_memory)
        spare = (uint64_t)clf_min((int64_t)spare, (int64_t)(plan->options.host_memory / 2));
    for (size_t i = 0; i < plan->passes.count; i++) {
        pass *p = &plan->passes.at[i];
        const uint64_t smallest = p->memory;
        CLF_TRY(pass_fit(plan, p, smallest + spare / (plan->passes.count - i), err));
        spare = spare + smallest - p->memory;
    }
    return CLF_OK;
}

uint64_t plan_budget(const clf_plan *plan)
{
    const uint64_t asked = plan->options.memory, all = plan->facts->info.memory;
    if (plan->setback.now.budget)
        return plan->setback.now.budget;
    return asked && asked < all ? asked : all / 4 * 3;
}

clf_status passes_choose(clf_plan *plan, bool in_tiled_passes, clf_error *err)
{
    const clf_device_info *info = &plan->facts->info;
    const uint64_t budget = plan_budget(plan);
    uint64_t untiled = UINT64_MAX;
    if (!plan->options.tile && !in_tiled_passes) {
        CLF_TRY(add_pass(plan, plan->outputs, plan->output_count, false, err));
        pass *whole = &plan->passes.at[0];
        CLF_TRY(pass_measure(whole, err));
        if (whole->largest_buffer <= info->largest_allocation)
            untiled = whole->memory;
        const uint64_t on_host = plan->options.host_memory;
        if (untiled <= budget && (!on_host || slabs_bytes(plan, whole) <= on_host))
            return CLF_OK;
        passes_free(plan);
    }
    CLF_TRY(add_tiled_passes(plan, err));
    return share_budget(plan, budget, untiled, err);
}

bool passes_follow_box(clf_plan *plan)
{
    if (plan->passes.count != 1 || plan->stats.tiles != 1 || plan->options.tile)
        return false;
    pass *p = &plan->passes.at[0];
    cover_box(p, &plan->box);
    clf_error unheard; /* a refit will meet it again */
    if (pass_grow(p, &unheard))
        return false;
    plan_summarise(plan);
    return p->memory <= plan_budget(plan) &&
           p->largest_buffer <= plan->facts->info.largest_allocation;
}
