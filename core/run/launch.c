/* Carries out a task's recording on the current tile: finds its memory on the device, sets the
 * kernels' arguments, and launches them. */
#include "internal.h"

#include <layout.h> /* from cl/ */

#include <stdlib.h>
#include <string.h>

/* ---- Memory ------------------------------------------------------------------------------- */

static clf_status upload_constants(const run *r, constants *data)
{
    const size_t bytes = data->wanted.count;
    if (!data->is_stale)
        return CLF_OK;
    if (!data->is_table && data->uploaded.count == bytes &&
        memcmp(data->uploaded.at, data->wanted.at, bytes) == 0)
        return CLF_OK;
    data->uploaded.count = 0;
    if (r->request->is_enqueued) {
        CLF_TRY(device_replace(r->dev, &data->block, data->wanted.at, bytes, r->err));
    } else {
        CLF_TRY(device_reserve(r->dev, &data->block, bytes, r->err));
        CLF_TRY(device_write(r->dev, data->block.memory, 0, data->wanted.at, bytes, r->err));
    }
    data->is_stale = false;
    /* If there is no memory for the copy, the next recording merely uploads again. */
    if (!data->is_table && list_reserve(&data->uploaded.at, &data->uploaded.capacity, bytes, 1)) {
        memcpy(data->uploaded.at, data->wanted.at, bytes);
        data->uploaded.count = bytes;
    }
    return CLF_OK;
}

static clf_status reserve_scratch(const run *r, pass_buffer *buffer, size_t bytes)
{
    bytes = bytes > buffer->planned_bytes ? bytes : buffer->planned_bytes;
    CLF_TRY(device_reserve(r->dev, &buffer->block, bytes, r->err));
    return r->plan_options->poison ? device_poison(r->dev, &buffer->block, r->err) : CLF_OK;
}

/* Finds a resource on the device, for the task's launch number `now`. */
static clf_status place_resource(const run *r, pass *p, task *t, const resource *used, int now,
                                 placement *place)
{
    const clf_view *view = &used->view;
    if (used->kind == RESOURCE_INPUT || used->kind == RESOURCE_OUTPUT) {
        const node *image =
            used->kind == RESOURCE_INPUT ? t->ports.in[used->index] : t->ports.out[used->index];
        const clf_box located = region_locate(image, &r->regions[image->index], &view->box);
        *place = placement_part(&r->images[image->index].in_tile, &located, image->shape.channels);
    } else if (used->kind == RESOURCE_SCRATCH) {
        pass_buffer *buffer = &p->scratch[used->index];
        if (used->first_launch == now)
            CLF_TRY(reserve_scratch(r, buffer, used->bytes));
        *place = packed_placement(buffer->block.memory, &view->box, view->channels);
    } else {
        constants *data = &t->recorded.constants.at[used->index];
        CLF_TRY(upload_constants(r, data));
        *place = (placement){.memory = data->block.memory};
    }
    return CLF_OK;
}

/* ---- Arguments, in the order in which record/kernel_entry.c declares them ----------------- */

typedef union argument_value {
    cl_mem memory;
    clf_layout layout;
    cl_int integer;
    cl_float real;
    clf_border border;
} argument_value;

/* An image takes two arguments, and no other operand takes more. */
enum { MAX_ARGUMENTS = 2 * MAX_FUSED_OPERANDS };

typedef struct argument_list {
    kernel_argument arguments[MAX_ARGUMENTS];
    argument_value values[MAX_ARGUMENTS]; /* The arguments point into this. */
    size_t count;
} argument_list;

static void add_argument(argument_list *list, argument_value value, size_t size)
{
    list->values[list->count] = value;
    list->arguments[list->count] = (kernel_argument){size, &list->values[list->count]};
    list->count++;
}

static void add_number(argument_list *list, clf_operand operand)
{
    if (operand.kind == CLF_OPERAND_INT)
        add_argument(list, (argument_value){.integer = (cl_int)operand.number}, sizeof(cl_int));
    else if (operand.kind == CLF_OPERAND_FLOAT)
        add_argument(list, (argument_value){.real = (cl_float)operand.number}, sizeof(cl_float));
    else if (operand.kind == CLF_OPERAND_BORDER)
        add_argument(list, (argument_value){.border = {operand.id, (float)operand.number}},
                     sizeof(clf_border));
}

static void add_layout(argument_list *list, const placement *place, const clf_box *box)
{
    clf_layout layout = {.offset = place->offset,
                         .slice_pitch = place->slice_pitch,
                         .row_pitch = (int)place->row_pitch};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        layout.origin[axis] = (int)box->origin[axis];
        layout.extent[axis] = (int)box->extent[axis];
    }
    add_argument(list, (argument_value){.layout = layout}, sizeof layout);
}

static clf_status set_arguments(const run *r, pass *p, task *t, int now)
{
    const launch *l = &t->recorded.launches.at[now];
    argument_list list;
    list.count = 0;
    for (const clf_operand *operand = l->operands; operand->kind; operand++) {
        const resource *used = resource_of(&t->recorded, *operand);
        if (!used) {
            /* Local memory takes no argument, because the entry point declares it. */
            add_number(&list, *operand);
        } else if (is_passed_by_value(used, l)) {
            const constants *data = &t->recorded.constants.at[used->index];
            list.arguments[list.count++] = (kernel_argument){used->bytes, data->wanted.at};
        } else {
            placement place;
            CLF_TRY(place_resource(r, p, t, used, now, &place));
            add_argument(&list, (argument_value){.memory = place.memory}, sizeof(cl_mem));
            if (operand->kind == CLF_OPERAND_VIEW)
                add_layout(&list, &place, &used->view.box);
        }
    }
    return device_set_arguments(l->kernel.handle, list.arguments, list.count, r->err);
}

/* ---- Launches ----------------------------------------------------------------------------- */

static clf_status run_launch(run *r, pass *p, task *t, int now)
{
    const launch *l = &t->recorded.launches.at[now];
    CLF_TRY(set_arguments(r, p, t, now));
    stage_paces *paces = &r->paces[t->stage->index];
    if (paces->launches.count == (size_t)now && !LIST_PUSH(paces->launches, (pace){0}))
        return OUT_OF_MEMORY(r->err);
    double seconds;
    CLF_TRY(launch_paced(r, l, &paces->launches.at[now], &seconds));
    const clf_run_options *options = &r->request->options;
    if (options->profile)
        options->profile(options->user, describe_task(t).chars, t->recorded.strings.chars + l->name,
                         seconds);
    return CLF_OK;
}

/* Gives the samples of a small image that is whole in this tile. They are read back once a run. */
static clf_status fetch_values(run *r, const node *image, const double **values)
{
    image_state *state = &r->images[image->index];
    *values = state->values;
    if (state->values)
        return CLF_OK;
    const placement *place = &state->in_tile;
    const int64_t *extent = image->shape.extent;
    const int64_t row = extent[CLF_X] * image->shape.channels, rows = extent[CLF_Y] * extent[CLF_Z];
    const size_t sample = clf_type_size(image->shape.type);
    /* One read takes all rows, together with any gaps between them. */
    const size_t bytes = sample * (size_t)((extent[CLF_Z] - 1) * place->slice_pitch +
                                           (extent[CLF_Y] - 1) * place->row_pitch + row);
    double *converted = arena_allocate(&r->memory, (size_t)(row * rows), sizeof *converted);
    char *samples = converted ? malloc(bytes) : NULL;
    if (!samples)
        return OUT_OF_MEMORY(r->err);
    const clf_status status =
        device_read(r->dev, place->memory, (size_t)place->offset * sample, samples, bytes, r->err);
    for (int64_t i = 0; !status && i < rows; i++) {
        const int64_t start =
            i / extent[CLF_Y] * place->slice_pitch + i % extent[CLF_Y] * place->row_pitch;
        clf_samples_to_double(image->shape.type, samples + (size_t)start * sample,
                              converted + i * row, (size_t)row);
    }
    free(samples);
    *values = state->values = status ? NULL : converted;
    return status;
}

static clf_status report(run *r, const stage *s)
{
    const double *samples;
    CLF_TRY(fetch_values(r, s->ports.out[0], &samples));
    plugin_call pc;
    plugin_call_begin(&pc, s, r->request->notes);
    pc.numbers = &r->request->numbers;
    s->filter->about.report(&pc.api, samples);
    return plugin_call_end(&pc, r->err);
}

clf_status run_task(run *r, pass *p, task *t)
{
    task_set_numbers(t, &r->request->numbers);
    const double *values[MAX_PORTS] = {NULL};
    for (int port = 0; port < t->ports.input_count; port++)
        if (task_reads_values(t, port))
            CLF_TRY(fetch_values(r, t->ports.in[port], &values[port]));

    /* A plugin only ever sees boxes inside the image, so a region that wraps is done in pieces. */
    const node *output = t->ports.out[0];
    clf_box parts[MAX_PARTS];
    const int count = region_split(output, &r->regions[output->index], parts);
    for (int i = 0; i < count; i++) {
        const piece boxes = piece_for(&t->ports, r->regions, &parts[i]);
        clf_status status = task_prepare(t, r->dev, &boxes, values, r->err);
        for (int now = 0; !status && now < (int)t->recorded.launches.count; now++)
            status = error_within(r->err, run_launch(r, p, t, now), t->stage->filter->about.name);
        if (status == CLF_ERROR_PLUGIN || status == CLF_ERROR_DEVICE)
            r->failed_task = t;
        CLF_TRY(status);
    }
    const bool reports = t->stage->filter->about.report && r->request->notes.callback;
    return reports ? report(r, t->stage) : CLF_OK;
}
