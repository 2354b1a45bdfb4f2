/* Runs a plan with the filters' plain C references: on the host, whole, in double precision. */
#include "run.h"

#include <stdlib.h>

enum { CHUNK = 1024 };

typedef struct workspace {
    arena memory;
    clf_array *arrays; /* by node */
} workspace;

static clf_array *array_of(const workspace *w, const node *image)
{
    return &w->arrays[image->shape.node - 1];
}

static clf_status create_array(workspace *w, const node *image, clf_error *err)
{
    const int64_t *extent = image->shape.extent;
    clf_array *array = array_of(w, image);
    *array = (clf_array){.extent = {extent[CLF_X], extent[CLF_Y], extent[CLF_Z]},
                         .channels = image->shape.channels};
    array->samples = arena_allocate(&w->memory, (size_t)clf_array_count(array), sizeof(double));
    return array->samples ? CLF_OK : OUT_OF_MEMORY(err);
}

/* Takes an array through samples of a type, which come from `from`, or else from the array, and go
 * to `to`, or else back to the array. With neither, that rounds the array. */
static void pass_through(const clf_array *array, clf_type type, const clf_image *from,
                         const clf_image *to)
{
    const clf_box box = {.extent = {array->extent[0], array->extent[1], array->extent[2]}};
    float packed[CHUNK];
    for (int64_t first = 0; first < clf_array_count(array); first += CHUNK) {
        const int64_t count = clf_min(CHUNK, clf_array_count(array) - first);
        if (from)
            image_gather(from, &box, first, count, packed);
        else
            clf_samples_from_double(type, array->samples + first, packed, (size_t)count);
        if (to)
            image_scatter(to, &box, first, count, packed);
        else
            clf_samples_to_double(type, packed, array->samples + first, (size_t)count);
    }
}

static clf_status run_stage(const run *r, workspace *w, const stage *s)
{
    if (!s->filter->about.reference)
        return CLF_FAIL(r->err, CLF_ERROR_PLUGIN, "%s: it has no C reference",
                        s->filter->about.name);
    clf_array in[MAX_PORTS] = {0}, out[MAX_PORTS] = {0};
    for (int port = 0; port < s->filter->input_count; port++)
        if (s->in[port])
            in[port] = *array_of(w, s->in[port]);
    for (int port = 0; port < s->filter->output_count; port++) {
        CLF_TRY(create_array(w, s->out[port], r->err));
        out[port] = *array_of(w, s->out[port]);
    }
    s->filter->about.reference(&s->api, in, out);
    return stage_outcome(s, r->err);
}

static void deliver(const run *r, const workspace *w, const node *image)
{
    for (size_t i = 0; i < r->plan->output_count; i++)
        if (r->plan->outputs[i] == image)
            pass_through(array_of(w, image), r->outputs[i].image.type, NULL, &r->outputs[i].image);
}

static clf_status run_stages(const run *r, workspace *w)
{
    const clf_plan *plan = r->plan;
    w->arrays = arena_allocate(&w->memory, plan->nodes.count, sizeof *w->arrays);
    if (!w->arrays)
        return OUT_OF_MEMORY(r->err);
    for (size_t i = 0; i < plan->input_count; i++) {
        CLF_TRY(create_array(w, plan->inputs[i], r->err));
        const clf_image *image = &r->inputs[i].image;
        pass_through(array_of(w, plan->inputs[i]), image->type, image, NULL);
    }
    for (size_t i = 0; i < plan->input_count; i++)
        deliver(r, w, plan->inputs[i]);
    for (size_t i = 0; i < plan->stages.count; i++) {
        const stage *s = plan->stages.at[i];
        CLF_TRY(run_stage(r, w, s));
        for (int port = 0; port < s->filter->output_count; port++) {
            deliver(r, w, s->out[port]);
            pass_through(array_of(w, s->out[port]), s->out[port]->shape.type, NULL, NULL);
        }
    }
    return CLF_OK;
}

clf_status run_reference(run *r)
{
    workspace w = {0};
    const clf_status status = run_stages(r, &w);
    arena_free(&w.memory);
    return status;
}
