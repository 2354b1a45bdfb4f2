/* Makes a miniature of a task, by configuring its stages again for small images.
 *
 * The first stage gets the inputs that it was first given. So it adds its helper stages again, and
 * their references give it a statistic, such as a noise level, that suits the small image.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* An input that cannot shrink, such as a convolution's kernel, has at most this many samples. */
enum { MAX_SAMPLES = 1 << 20 };

/* This is the miniature's graph while it is being built, with the shapes of its inputs. */
typedef struct draft {
    clf_graph *graph;
    clf_image inputs[2 * MAX_PORTS];
    clf_error *err;
} draft;

static clf_status unsuitable(clf_error *err)
{
    return CLF_FAIL(err, CLF_ERROR_IMAGE, "the task has no miniature of this size");
}

/* Adds an input that is like a real node, but has other extents. */
static clf_status add_input(draft *d, const node *like, const int64_t extent[CLF_AXES],
                            clf_node *added)
{
    const int index = (int)d->graph->inputs.count;
    clf_shape shape = like->shape;
    memcpy(shape.extent, extent, sizeof shape.extent);
    if (clf_volume(extent) * shape.channels > MAX_SAMPLES)
        return unsuitable(d->err);
    d->inputs[index] = shape_image(&shape);
    d->inputs[index].metadata = like->metadata;
    char name[16];
    snprintf(name, sizeof name, "in%d", index);
    return clf_graph_input(d->graph, name, added, d->err);
}

static clf_status begin_call(draft *d, const stage *s, bool drops_arguments, call *use)
{
    CLF_TRY(call_begin(use, s->filter, 0, &d->graph->memory, d->err));
    for (int i = 0; i < s->filter->param_count; i++)
        if (!drops_arguments ||
            !(s->filter->about.params[i].optional || s->filter->about.params[i].fallback))
            use->values[i] = s->values[i];
    return CLF_OK;
}

/* Another input shrinks along those axes where it is as long as the first, or as the result of
 * broadcasting. */
static clf_status add_first_stage(draft *d, const stage *s, const miniature_recipe *recipe,
                                  clf_node *result)
{
    const node *main =
        s->filter->about.pointwise && s->ports.input_count > 1 ? s->ports.out[0] : s->given[0];
    const int64_t *first = main->shape.extent;
    call use;
    CLF_TRY(begin_call(d, s, recipe->drops_arguments, &use));
    for (int port = 0; port < s->ports.input_count; port++) {
        if (port > 0 && !s->given[port])
            continue;
        int64_t extent[CLF_AXES];
        for (int axis = 0; axis < CLF_AXES; axis++) {
            const int64_t own = s->given[port]->shape.extent[axis];
            const bool shrinks =
                own == first[axis] && s->ports.reach[port].access != CLF_ACCESS_VALUES;
            extent[axis] = shrinks ? recipe->extent[axis] : own;
        }
        CLF_TRY(add_input(d, s->given[port], extent, &use.inputs[port]));
    }
    CLF_TRY(call_finish(&use, &d->graph->memory, d->err));
    return graph_append(d->graph, use, result, d->err);
}

/* Adds a fused stage after `previous`, whose miniature's result is `*result` and has `extent`. */
static clf_status add_step(draft *d, const stage *s, const stage *previous,
                           const int64_t extent[CLF_AXES], clf_node *result)
{
    call use;
    CLF_TRY(begin_call(d, s, false, &use));
    for (int port = 0; port < s->ports.input_count; port++) {
        const node *real = s->ports.in[port];
        int64_t own[CLF_AXES];
        for (int axis = 0; real && axis < CLF_AXES; axis++)
            own[axis] = is_broadcast_along(real, s->ports.out[0], axis) ? 1 : extent[axis];
        if (real == previous->ports.out[0])
            use.inputs[port] = *result;
        else if (real)
            CLF_TRY(add_input(d, real, own, &use.inputs[port]));
    }
    return graph_append(d->graph, use, result, d->err);
}

/* Adds the first stage, and the fused ones too unless `step_extent` is NULL. */
static clf_status fill_graph(draft *d, const task *real, const miniature_recipe *recipe,
                             const int64_t *step_extent)
{
    clf_node result;
    CLF_TRY(add_first_stage(d, real->stage, recipe, &result));
    for (int i = 1; step_extent && i < stage_count(real); i++)
        CLF_TRY(add_step(d, stage_at(real, i), stage_at(real, i - 1), step_extent, &result));
    return clf_graph_output(d->graph, result, d->err);
}

static clf_status make_model(const task *real, const miniature_recipe *recipe,
                             const int64_t *step_extent, const check_settings *settings,
                             model **made, clf_error *err)
{
    draft d = {.err = err};
    CLF_TRY(graph_create(NULL, settings->filters, &d.graph, err));
    named_values_copy(&real->stage->model->named, &d.graph->named);
    clf_status status = fill_graph(&d, real, recipe, step_extent);
    const clf_image *inputs[CLF_COUNT(d.inputs)];
    for (size_t i = 0; i < CLF_COUNT(inputs); i++)
        inputs[i] = &d.inputs[i];
    /* The real stage's inputs have been turned and checked already. */
    const model_options options = {.ignores_space = true, .files = settings->files};
    if (!status)
        status = model_create(d.graph, inputs, &options, made, err);
    clf_graph_destroy(&d.graph);
    return status;
}

/* The side inputs of fused stages must have the extents of the first stage's result. */
static clf_status find_step_extent(const task *real, const miniature_recipe *recipe,
                                   const check_settings *settings, int64_t extent[CLF_AXES],
                                   clf_error *err)
{
    const stage *first = real->stage;
    memcpy(extent, recipe->extent, sizeof recipe->extent);
    if (real->ports.input_count == first->ports.input_count ||
        same_extents(&first->given[0]->shape, &first->ports.out[0]->shape))
        return CLF_OK;
    model *alone;
    CLF_TRY(make_model(real, recipe, NULL, settings, &alone, err));
    memcpy(extent, alone->outputs[0]->shape.extent, sizeof recipe->extent);
    model_destroy(alone);
    return CLF_OK;
}

/* The task's stages are the model's last but for selections, unless a filter does otherwise with a
 * small image. */
static clf_status make_task(miniature *mini, const task *real, clf_error *err)
{
    static const warnings unheard = {0};
    const size_t count = (size_t)stage_count(real);
    size_t end = mini->model->stages.count;
    while (end > 0 && is_selection(mini->model->stages.at[end - 1]))
        end--;
    if (end < count)
        return unsuitable(err);
    const stage **stages = mini->model->stages.at + end - count;
    for (size_t i = 0; i < count; i++)
        if (stages[i]->filter != stage_at(real, (int)i)->filter)
            return unsuitable(err);
    CLF_TRY(choice_copy(&mini->choice, real->choice, stages[0], &unheard, &mini->memory, err));
    task_init(&mini->task, &mini->choice);
    for (size_t i = 1; i < count; i++) {
        if (!task_has_room_for(&mini->task, stages[i]))
            return unsuitable(err);
        task_add_step(&mini->task, stages[i]);
    }
    /* A schedule of one tile leaves out the inputs that only tiles need. */
    for (int port = 0; port < real->stage->ports.input_count; port++)
        if (real->stage->ports.in[port] && !real->ports.in[port])
            mini->task.ports.in[port] = NULL;
    const clf_box whole = whole_box(&mini->task.ports.out[0]->shape);
    const piece boxes = piece_for(&mini->task.ports, NULL, &whole);
    return task_record(&mini->task, &boxes, NULL, err);
}

static clf_status build(miniature *mini, const task *real, const miniature_recipe *recipe,
                        const check_settings *settings, clf_error *err)
{
    int64_t step_extent[CLF_AXES];
    CLF_TRY(find_step_extent(real, recipe, settings, step_extent, err));
    CLF_TRY(make_model(real, recipe, step_extent, settings, &mini->model, err));
    mini->arrays = arena_allocate(&mini->memory, mini->model->nodes.count, sizeof *mini->arrays);
    return mini->arrays ? make_task(mini, real, err) : OUT_OF_MEMORY(err);
}

clf_status miniature_create(const task *real, const miniature_recipe *recipe,
                            const check_settings *settings, miniature **made, clf_error *err)
{
    *made = calloc(1, sizeof **made);
    if (!*made)
        return OUT_OF_MEMORY(err);
    const clf_status status = build(*made, real, recipe, settings, err);
    if (status)
        miniature_destroy(made);
    return status;
}

void miniature_destroy(miniature **handle)
{
    miniature *mini = *handle;
    if (!mini)
        return;
    task_free(&mini->task);
    model_destroy(mini->model);
    arena_free(&mini->memory);
    free(mini);
    *handle = NULL;
}
