/* Groups a schedule's tasks into passes.
 *
 * A tile cannot be computed before the whole images that it depends on exist. So for tiled work,
 * each such image is materialised by an earlier pass, and the passes for the outputs come last.
 *
 * An image that a kernel reads whole, or can only make whole, is kept on the device. A reduction's
 * total is kept on the host, where it is merged, and so is any image of a stage that runs there.
 */
#include "internal.h"

#include <stdlib.h>

enum { MAX_SHARING_REDUCTIONS = 64 };

/* Returns a node's entry in the pass, which is added if need be, or NULL if out of memory. An image
 * counts as a source until the task that makes it joins the pass. */
static pass_image *include_image(const schedule *sched, pass *p, const node *image)
{
    pass_image *found = pass_find(p, image);
    if (found)
        return found;
    const pass_image added = {
        .node = image, .is_source = true, .home = sched->materialised[image->index].home};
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

/* Returns the box that a pass's tiles cover. */
static clf_box covered_box(const schedule *sched, const pass *p, const node *const *targets,
                           size_t count)
{
    const clf_box *asked = sched->given.box;
    if (p->reduces)
        return asked ? *asked : whole_box(&reduction_of(targets[0])->domain->shape);
    if (asked && !materialises(p))
        return sched->given.model->gives_parts ? partial_result_box(targets[0], asked) : *asked;
    clf_box whole = {0};
    for (size_t i = 0; i < count; i++)
        for (int axis = 0; axis < CLF_AXES; axis++)
            whole.extent[axis] = clf_max(whole.extent[axis], targets[i]->shape.extent[axis]);
    return whole;
}

/* Finds the images that the pass transfers less than once for each tile. */
static void find_spared_transfers(const schedule *sched, pass *p)
{
    if (sched->given.has_host_images)
        find_images_that_stay_on_host(p);
    for (size_t i = 0; i < p->tasks.count; i++) {
        const task *t = p->tasks.at[i];
        for (int port = 0; port < t->ports.input_count; port++) {
            pass_image *input = t->ports.in[port] ? pass_find(p, t->ports.in[port]) : NULL;
            if (input && input->home == ON_HOST && t->ports.reach[port].access != CLF_ACCESS_WINDOW)
                input->is_uploaded_once = true;
        }
        for (size_t k = 0;
             materialises(p) && t->stage->filter->about.on_host && k < p->images.count; k++)
            p->images.at[k].stays_on_host = true;
    }
}

static void note_lifetimes(schedule *sched, const pass *p)
{
    const size_t index = (size_t)(p - sched->passes.at);
    for (size_t i = 0; i < p->images.count; i++) {
        const pass_image *image = &p->images.at[i];
        materialised_image *whole = &sched->materialised[image->node->index];
        whole->last_pass = index;
        if (!was_materialised_earlier(p, image))
            whole->first_pass = index;
    }
}

/* `kind` has the new pass's `home` and `reduces`. */
static clf_status add_pass(schedule *sched, const node *const *targets, size_t count, pass kind,
                           clf_error *err)
{
    if (!LIST_PUSH(sched->passes, kind))
        return OUT_OF_MEMORY(err);
    pass *p = &sched->passes.at[sched->passes.count - 1];
    for (size_t i = 0; i < count; i++) {
        pass_image *target = include_image(sched, p, targets[i]);
        if (!target)
            return OUT_OF_MEMORY(err);
        target->is_target = true;
    }
    const clf_box covered = covered_box(sched, p, targets, count);
    p->grid = single_tile(&covered);
    CLF_TRY(include_tasks(sched, p, err));
    find_spared_transfers(sched, p);
    note_lifetimes(sched, p);
    return find_alignment(sched->given.model, p, err);
}

clf_status add_single_pass(schedule *sched, clf_error *err)
{
    const model *m = sched->given.model;
    return add_pass(sched, m->outputs, m->output_count, (pass){.reduces = m->gives_parts}, err);
}

/* ---- Tiled work --------------------------------------------------------------------------- */

/* A stage computes its outputs together, so they have one home. The host takes precedence. */
static void materialise(schedule *sched, const node *image, image_home home)
{
    const stage *s = image->producer;
    for (int port = 0; port < (s ? s->ports.output_count : 1); port++) {
        materialised_image *whole = &sched->materialised[(s ? s->ports.out[port] : image)->index];
        if (whole->home != ON_HOST)
            whole->home = home;
    }
}

/* A host that asks for a box of an output supplies only what that depends on. A reduction on the
 * way is then computed like any other stage, from boxes that are whole along its axes. */
static bool is_merged(const schedule *sched, const stage *s)
{
    const model *m = sched->given.model;
    return s->ports.reduces &&
           (!sched->given.box || (m->gives_parts && s->ports.out[0] == m->outputs[0]));
}

static void materialise_what_must_be(schedule *sched)
{
    const model *m = sched->given.model;
    for (size_t i = 0; i < m->stages.count; i++) {
        const stage *s = m->stages.at[i];
        const image_home home = s->filter->about.on_host ? ON_HOST : ON_DEVICE;
        for (int port = 0; port < s->ports.input_count; port++)
            if (s->ports.in[port] && s->ports.reach[port].access != CLF_ACCESS_WINDOW)
                materialise(sched, s->ports.in[port], home);
        if (!s->ports.is_tileable)
            materialise(sched, s->ports.out[0], home);
        if (is_merged(sched, s))
            materialise(sched, s->ports.out[0], ON_HOST);
    }
}

/* An image is available if a new pass could compute or fetch any box of it. */
static bool has_inputs_available(const stage *s, const bool *is_available)
{
    for (int port = 0; port < s->ports.input_count; port++)
        if (s->ports.in[port] && !is_available[s->ports.in[port]->index])
            return false;
    return true;
}

static void make_available(const stage *s, bool *is_available)
{
    for (int port = 0; port < s->ports.output_count; port++)
        is_available[s->ports.out[port]->index] = true;
}

/* Adds the passes for all materialised images that wait for no further reduction. */
static clf_status add_ready_passes(schedule *sched, bool *is_available, clf_error *err)
{
    const model *m = sched->given.model;
    for (size_t i = 0; i < m->stages.count; i++) {
        const stage *s = m->stages.at[i];
        const size_t first = s->ports.out[0]->index;
        if (is_available[first] || is_merged(sched, s) || !has_inputs_available(s, is_available))
            continue;
        const pass kind = {.home = sched->materialised[first].home};
        if (materialises(&kind))
            CLF_TRY(add_pass(sched, s->ports.out, (size_t)s->ports.output_count, kind, err));
        make_available(s, is_available);
    }
    return CLF_OK;
}

/* Lists the totals of the first reduction that is ready, and of the others with the same domain,
 * which can share its pass. Returns their count. */
static size_t find_ready_totals(const model *m, const bool *is_available,
                                const node *totals[MAX_SHARING_REDUCTIONS])
{
    size_t count = 0;
    for (size_t i = 0; i < m->stages.count && count < MAX_SHARING_REDUCTIONS; i++) {
        const wiring *ports = &m->stages.at[i]->ports;
        if (ports->reduces && !is_available[ports->out[0]->index] &&
            has_inputs_available(m->stages.at[i], is_available) &&
            (count == 0 ||
             same_extents(&ports->in[0]->shape, &reduction_of(totals[0])->domain->shape)))
            totals[count++] = ports->out[0];
    }
    return count;
}

/* The order follows the stages and not the tasks, so that it is the same on all devices. Reductions
 * wait until nothing else is ready, so that as many as possible share a pass. */
static clf_status add_materialising_passes(schedule *sched, bool *is_available, clf_error *err)
{
    const model *m = sched->given.model;
    for (size_t i = 0; i < m->input_count; i++) {
        /* The pass for an input has no tasks, and only brings the input to its home. */
        const pass kind = {.home = sched->materialised[m->inputs[i]->index].home};
        if (materialises(&kind))
            CLF_TRY(add_pass(sched, &m->inputs[i], 1, kind, err));
        is_available[m->inputs[i]->index] = true;
    }
    for (;;) {
        CLF_TRY(add_ready_passes(sched, is_available, err));
        const node *totals[MAX_SHARING_REDUCTIONS];
        const size_t count = find_ready_totals(m, is_available, totals);
        if (count == 0)
            return CLF_OK;
        CLF_TRY(add_pass(sched, totals, count, (pass){.home = ON_HOST, .reduces = true}, err));
        for (size_t i = 0; i < count; i++)
            is_available[totals[i]->index] = true;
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
            CLF_TRY(add_pass(sched, targets, count, (pass){0}, err));
    }
    return CLF_OK;
}

clf_status add_tileable_passes(schedule *sched, clf_error *err)
{
    bool *is_available = calloc(sched->given.model->nodes.count, sizeof *is_available);
    if (!is_available)
        return OUT_OF_MEMORY(err);
    materialise_what_must_be(sched);
    const clf_status status = add_materialising_passes(sched, is_available, err);
    free(is_available);
    return status ? status : add_output_passes(sched, err);
}

uint64_t materialised_bytes(const schedule *sched, const pass *p, image_home home)
{
    const model *m = sched->given.model;
    const size_t index = (size_t)(p - sched->passes.at);
    uint64_t bytes = 0;
    for (size_t i = 0; i < m->nodes.count; i++) {
        const materialised_image *whole = &sched->materialised[i];
        const clf_shape *shape = &m->nodes.at[i]->shape;
        if (whole->home == home && whole->first_pass <= index && index <= whole->last_pass)
            bytes += box_bytes(shape->extent, shape);
    }
    return bytes;
}

void pass_release_buffers(pass *p)
{
    for (size_t i = 0; i < p->buffers.count; i++)
        device_release(&p->buffers.at[i].block);
    for (size_t i = 0; i < MAX_SCRATCH; i++)
        device_release(&p->scratch[i].block);
}

void remove_passes(schedule *sched)
{
    for (size_t i = 0; i < sched->passes.count; i++) {
        pass *p = &sched->passes.at[i];
        pass_release_buffers(p);
        free(p->buffers.at);
        free(p->images.at);
        free(p->tasks.at);
    }
    sched->passes.count = 0;
}
