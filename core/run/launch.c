/* Carries out a task's recording on the current tile: finds its memory on the device, sets the
 * kernels' arguments, and launches them. */
#include "internal.h"

#include <layout.h> /* from cl/ */

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A counted loop waits for the device after this many launches, or the commands of a million rounds
 * would pile up in the driver. */
enum { MOST_QUEUED_LAUNCHES = 4096 };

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

/* Makes room for the scratch memory whose life starts with the task's launch number `now`. With
 * `is_again` that launch has run in an earlier round of a counted loop. */
static clf_status reserve_scratch(const run *r, pass *p, const task *t, int now, bool is_again)
{
    for (int id = t->recorded.launches.at[now].new_scratch; id;) {
        const resource *used = &t->recorded.resources.at[id - 1];
        id = used->next;
        if (is_again && used->outlasts_rounds)
            continue;
        pass_buffer *buffer = &p->scratch[used->index];
        const size_t planned = buffer->planned_bytes;
        CLF_TRY(device_reserve(r->dev, &buffer->block,
                               used->bytes > planned ? used->bytes : planned, r->err));
        if (r->plan_options->poison)
            CLF_TRY(device_poison(r->dev, &buffer->block, r->err));
    }
    return CLF_OK;
}

/* Returns the device memory of the scratch resource with this id, which must be alive. */
static cl_mem scratch_memory(const pass *p, const task *t, int id)
{
    return p->scratch[t->recorded.resources.at[id - 1].index].block.memory;
}

/* Finds a resource on the device. */
static clf_status place_resource(const run *r, const pass *p, task *t, const resource *used,
                                 placement *place)
{
    const clf_view *view = &used->view;
    if (used->kind == RESOURCE_INPUT || used->kind == RESOURCE_OUTPUT) {
        const node *image =
            used->kind == RESOURCE_INPUT ? t->ports.in[used->index] : t->ports.out[used->index];
        const clf_box located = region_locate(image, &r->regions[image->index], &view->box);
        *place = placement_part(&r->images[image->index].in_tile, &located, image->shape.channels);
    } else if (used->kind == RESOURCE_SCRATCH) {
        *place = packed_placement(scratch_memory(p, t, view->id), &view->box, view->channels);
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

static clf_status set_arguments(const run *r, const pass *p, task *t, int now)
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
            CLF_TRY(place_resource(r, p, t, used, &place));
            add_argument(&list, (argument_value){.memory = place.memory}, sizeof(cl_mem));
            if (operand->kind == CLF_OPERAND_VIEW)
                add_layout(&list, &place, &used->view.box);
        }
    }
    return device_set_arguments(l->kernel.handle, list.arguments, list.count, r->err);
}

/* ---- Launches ----------------------------------------------------------------------------- */

/* Runs the task's launch number `now`, which counts for `share` of its work in the progress. */
static clf_status run_launch(run *r, const pass *p, task *t, int now, double share)
{
    launch l = t->recorded.launches.at[now];
    l.work *= share;
    CLF_TRY(set_arguments(r, p, t, now));
    stage_paces *paces = &r->paces[t->stage->index];
    if (paces->launches.count == (size_t)now && !LIST_PUSH(paces->launches, (pace){0}))
        return OUT_OF_MEMORY(r->err);
    double seconds;
    CLF_TRY(launch_paced(r, &l, &paces->launches.at[now], &seconds));
    const clf_run_options *options = &r->request->options;
    if (options->profile)
        options->profile(options->user, describe_task(t).chars, t->recorded.strings.chars + l.name,
                         seconds);
    return CLF_OK;
}

/* Runs the body of a loop for the `round`th time, counted from 1, and gives its flag.
 *
 * Nothing says how many rounds there will be. So round n counts for 1 / (n * (n + 1)) of the body's
 * work, which keeps the progress moving, and adds up to less than 1. */
static clf_status run_round(run *r, const pass *p, task *t, const loop *body, int64_t round,
                            cl_int *flag)
{
    cl_mem flag_memory = scratch_memory(p, t, body->flag);
    *flag = 0;
    CLF_TRY(device_write(r->dev, flag_memory, 0, flag, sizeof *flag, r->err));
    for (int now = body->first_launch; now <= body->last_launch; now++) {
        /* Later rounds often have less to do, and the next run's first round must not be cut into
         * parts by their pace. */
        const stage_paces *paces = &r->paces[t->stage->index];
        const double slowest = round > 1 ? paces->launches.at[now].seconds_per_group : 0;
        CLF_TRY(run_launch(r, p, t, now, 1 / ((double)round * ((double)round + 1))));
        pace *known = &paces->launches.at[now];
        known->seconds_per_group = fmax(known->seconds_per_group, slowest);
    }
    r->progress.seconds_queued = 0;
    return device_read(r->dev, flag_memory, 0, flag, sizeof *flag, r->err);
}

/* Only the flag tells whether to queue another round, so even an enqueued run waits here. */
static clf_status run_loop(run *r, const pass *p, task *t, const loop *body)
{
    double work = 0;
    for (int now = body->first_launch; now <= body->last_launch; now++)
        work += t->recorded.launches.at[now].work;
    for (int64_t done = 0; done < body->max_rounds; done++) {
        cl_int flag;
        CLF_TRY(run_round(r, p, t, body, done + 1, &flag));
        if (!flag)
            return progress_advance(r, work / ((double)done + 2));
    }
    /* Other kernels would need as many rounds, so this status starts no fallback. */
    return CLF_FAIL(r->err, CLF_ERROR_IMAGE,
                    "its loop is not done with this image after its limit of %" PRId64 " rounds",
                    body->max_rounds);
}

/* Runs a counted loop. The scratch memory of its first launch has been reserved for the first
 * round.
 */
static clf_status run_counted_loop(run *r, pass *p, task *t, const loop *body)
{
    int queued = 0;
    for (cl_int round = 0; round < body->max_rounds; round++) {
        CLF_TRY(device_set_int(r->dev, scratch_memory(p, t, body->flag), round, r->err));
        for (int now = body->first_launch; now <= body->last_launch; now++) {
            if (round > 0 || now > body->first_launch)
                CLF_TRY(reserve_scratch(r, p, t, now, round > 0));
            CLF_TRY(run_launch(r, p, t, now, 1));
            if (r->request->is_enqueued || ++queued < MOST_QUEUED_LAUNCHES)
                continue;
            CLF_TRY(device_finish(r->dev, r->err));
            r->progress.seconds_queued = queued = 0;
        }
    }
    return CLF_OK;
}

/* A stencil's one launch sets its loop's flag to the line of any read beyond the radius, and gives
 * NaN for that sample. An enqueued run must not wait for the flag, and so has only the NaN. */
static clf_status run_stencil(run *r, const pass *p, task *t, const loop *body)
{
    if (r->request->is_enqueued)
        return run_launch(r, p, t, body->first_launch, 1);
    cl_int line;
    cl_mem flag_memory = scratch_memory(p, t, body->flag);
    CLF_TRY(device_clear_flag(r->dev, flag_memory, r->err));
    CLF_TRY(run_launch(r, p, t, body->first_launch, 1));
    r->progress.seconds_queued = 0;
    CLF_TRY(device_read(r->dev, flag_memory, 0, &line, sizeof line, r->err));
    return line ? stencil_has_strayed(t->stage, line, r->err) : CLF_OK;
}

static clf_status run_launches(run *r, pass *p, task *t)
{
    const int give_up_flag = t->recorded.give_up_flag;
    for (int now = 0; now < (int)t->recorded.launches.count; now++) {
        const loop *body = loop_around(&t->recorded, now);
        /* In a loop that is not counted, all scratch memory is alive from the first launch on. */
        CLF_TRY(reserve_scratch(r, p, t, now, false));
        if (now == 0 && give_up_flag)
            CLF_TRY(device_clear_flag(r->dev, scratch_memory(p, t, give_up_flag), r->err));
        if (t->stage->filter->about.stencil)
            return run_stencil(r, p, t, body);
        if (!body) {
            CLF_TRY(run_launch(r, p, t, now, 1));
            continue;
        }
        CLF_TRY(body->is_counted ? run_counted_loop(r, p, t, body) : run_loop(r, p, t, body));
        now = body->last_launch;
    }
    return CLF_OK;
}

/* Runs a recording's launches, and fails if they give up. Nothing may use their results before that
 * is known, so even an enqueued run waits here. */
static clf_status run_recording(run *r, pass *p, task *t)
{
    const recording *recorded = &t->recorded;
    const clf_status status = run_launches(r, p, t);
    /* A loop may have reached its limit only because of the values that raised the flag. */
    if (!recorded->give_up_flag || (status && status != CLF_ERROR_IMAGE))
        return status;
    cl_int flag;
    cl_mem flag_memory = scratch_memory(p, t, recorded->give_up_flag);
    CLF_TRY(device_read(r->dev, flag_memory, 0, &flag, sizeof flag, r->err));
    r->progress.seconds_queued = 0;
    if (!flag)
        return status;
    r->failed_task = t;
    r->give_up_cause = recorded->strings.chars + recorded->give_up_cause;
    /* clfilter-check tells this failure from others by the words "cannot do this data". */
    return CLF_FAIL(r->err, CLF_ERROR_IMAGE, "its variant %s cannot do this data: %s",
                    t->choice->variant->name, r->give_up_cause);
}

/* ---- Samples that a plugin reads on the host ---------------------------------------------- */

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

/* Serves clf_report_scratch, once the recording's launches are queued. */
static clf_status report_scratch(run *r, const pass *p, const task *t)
{
    const recording *recorded = &t->recorded;
    const size_t bytes = recorded->resources.at[recorded->reported - 1].bytes;
    void *data = malloc(bytes);
    if (!data)
        return OUT_OF_MEMORY(r->err);
    clf_status status =
        device_read(r->dev, scratch_memory(p, t, recorded->reported), 0, data, bytes, r->err);
    if (!status) {
        plugin_call pc;
        plugin_call_begin(&pc, t->stage, r->request->notes);
        pc.numbers = &r->request->numbers;
        recorded->report(&pc.api, data);
        status = plugin_call_end(&pc, r->err);
    }
    free(data);
    return status;
}

/* ---- Tasks -------------------------------------------------------------------------------- */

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
        if (!status)
            status = error_within(r->err, run_recording(r, p, t), t->stage->filter->about.name);
        if (!status && t->recorded.report && r->request->notes.callback)
            status = report_scratch(r, p, t);
        if (status == CLF_ERROR_PLUGIN || status == CLF_ERROR_DEVICE)
            r->failed_task = t;
        CLF_TRY(status);
    }
    /* A partial result is not reported on; store_end_pass does that for the total. */
    const bool reports =
        t->stage->filter->about.report && r->request->notes.callback && !p->reduces;
    return reports ? report(r, t->stage) : CLF_OK;
}
