/* Groups a schedule's tasks into passes.
 *
 * A tile cannot be computed before the whole images that it depends on exist. So for tiled work,
 * each such image is materialised by a pass of its own, and the passes for the outputs follow.
 */
#include "internal.h"

#include <stdlib.h>

/* Returns a node's entry in the pass, which is added if need be, or NULL if out of memory. An image
 * counts as a source until the task that makes it joins the pass. */
static pass_image *include_image(const schedule *sched, pass *p, const node *image)
{
    pass_image *found = pass_find(p, image);
    if (found)
        return found;
    const pass_image added = {.node = image,
                              .is_source = true,
                              .is_materialised = sched->materialised[image->index].is_materialised};
    return LIST_PUSH(p->images, added) ? &p->images.at[p->images.count - 1] : NULL;
}

static bool needs_task(const pass *p, const task *t)
{
    for (int port = 0; port < t->ports.output_count; port++) {
        const pass_image *image = pass_find(p, t->ports.out[port]);
        if (image && !was_materialised_earlier(p, image))
            return true;
    }
    return false;
}

static clf_status include_task(const schedule *sched, pass *p, task *t, clf_error *err)
{
    for (int port = 0; port < t->ports.output_count; port++) {
        pass_image *output = include_image(sched, p, t->ports.out[port]);
        if (!output)
            return OUT_OF_MEMORY(err);
        output->is_source = false;
    }
    for (int port = 0; port < t->ports.input_count; port++)
        if (t->ports.in[port] && !include_image(sched, p, t->ports.in[port]))
            return OUT_OF_MEMORY(err);
    return LIST_PUSH(p->tasks, t) ? CLF_OK : OUT_OF_MEMORY(err);
}

/* Walks back from the targets, as far as the inputs and the images that are materialised. */
static clf_status include_tasks(const schedule *sched, pass *p, clf_error *err)
{
    for (size_t i = sched->tasks.count; i-- > 0;)
        if (needs_task(p, sched->tasks.at[i]))
            CLF_TRY(include_task(sched, p, sched->tasks.at[i], err));
    /* The walk met the last task first. */
    for (size_t i = 0; i < p->tasks.count / 2; i++) {
        task *later = p->tasks.at[i];
        p->tasks.at[i] = p->tasks.at[p->tasks.count - 1 - i];
        p->tasks.at[p->tasks.count - 1 - i] = later;
    }
    return CLF_OK;
}

static clf_status add_pass(schedule *sched, const node *const *targets, size_t count,
                           bool materialises, clf_error *err)
{
    if (!LIST_PUSH(sched->passes, ((pass){.materialises = materialises})))
        return OUT_OF_MEMORY(err);
    pass *p = &sched->passes.at[sched->passes.count - 1];
    clf_box whole = {0};
    for (size_t i = 0; i < count; i++) {
        pass_image *target = include_image(sched, p, targets[i]);
        if (!target)
            return OUT_OF_MEMORY(err);
        target->is_target = true;
        for (int axis = 0; axis < CLF_AXES; axis++)
            whole.extent[axis] = clf_max(whole.extent[axis], targets[i]->shape.extent[axis]);
    }
    p->grid = single_tile(sched->given.box && !materialises ? sched->given.box : &whole);
    CLF_TRY(include_tasks(sched, p, err));
    if (sched->given.has_host_images)
        find_images_that_stay_on_host(p);
    return CLF_OK;
}

clf_status add_single_pass(schedule *sched, clf_error *err)
{
    const model *m = sched->given.model;
    return add_pass(sched, m->outputs, m->output_count, false, err);
}

/* A stage computes its outputs together, so they are materialised together. */
static void materialise(schedule *sched, const node *image)
{
    sched->materialised[image->index].is_materialised = true;
    for (int port = 0; image->producer && port < image->producer->ports.output_count; port++)
        sched->materialised[image->producer->ports.out[port]->index].is_materialised = true;
}

static void mark_materialised_images(schedule *sched)
{
    for (size_t i = 0; i < sched->tasks.count; i++) {
        const wiring *ports = &sched->tasks.at[i]->ports;
        for (int port = 0; port < ports->input_count; port++)
            if (ports->in[port] && ports->reach[port].access != CLF_ACCESS_WINDOW)
                materialise(sched, ports->in[port]);
        if (!ports->is_tileable)
            materialise(sched, ports->out[0]);
    }
}

/* Outputs of equal extents can have the same tiles, so they share a pass and its work. */
static clf_status add_output_passes(schedule *sched, clf_error *err)
{
    const model *m = sched->given.model;
    bool has_pass[MAX_GRAPH_PORTS] = {false};
    for (size_t first = 0; first < m->output_count; first++) {
        const node *targets[MAX_GRAPH_PORTS];
        size_t count = 0;
        for (size_t i = first; i < m->output_count; i++) {
            if (!has_pass[i] && same_extents(&m->outputs[i]->shape, &m->outputs[first]->shape)) {
                targets[count++] = m->outputs[i];
                has_pass[i] = true;
            }
        }
        if (count)
            CLF_TRY(add_pass(sched, targets, count, false, err));
    }
    return CLF_OK;
}

clf_status add_tileable_passes(schedule *sched, clf_error *err)
{
    const model *m = sched->given.model;
    mark_materialised_images(sched);
    /* The pass for an input has no tasks, and only brings the input to the device. */
    for (size_t i = 0; i < m->input_count; i++)
        if (sched->materialised[m->inputs[i]->index].is_materialised)
            CLF_TRY(add_pass(sched, &m->inputs[i], 1, true, err));
    for (size_t i = 0; i < sched->tasks.count; i++) {
        const wiring *ports = &sched->tasks.at[i]->ports;
        if (sched->materialised[ports->out[0]->index].is_materialised)
            CLF_TRY(add_pass(sched, ports->out, (size_t)ports->output_count, true, err));
    }
    return add_output_passes(sched, err);
}

void remove_passes(schedule *sched)
{
    for (size_t i = 0; i < sched->passes.count; i++) {
        pass *p = &sched->passes.at[i];
        for (size_t k = 0; k < p->buffers.count; k++)
            device_release(&p->buffers.at[k].block);
        for (size_t k = 0; k < MAX_SCRATCH; k++)
            device_release(&p->scratch[k].block);
        free(p->buffers.at);
        free(p->images.at);
        free(p->tasks.at);
    }
    sched->passes.count = 0;
}
