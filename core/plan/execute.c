/* Launches the kernels that a stage recorded, on the current tile. */
#include "run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct operand_storage {
    cl_mem memory;
    union {
        kernel_layout layout;
        cl_int integer;
        cl_float real;
        clf_border border;
    };
} operand_storage;

static clf_status upload_constants(const run *r, constants *slot)
{
    const size_t bytes = slot->wanted.count;
    if (!slot->is_stale || (!slot->is_table && slot->uploaded.count == bytes &&
                            memcmp(slot->uploaded.at, slot->wanted.at, bytes) == 0))
        return CLF_OK;
    slot->uploaded.count = 0;
    if (r->is_queued) {
        CLF_TRY(device_replace(r->dev, &slot->block, slot->wanted.at, bytes, r->err));
    } else {
        CLF_TRY(device_reserve(r->dev, &slot->block, bytes, r->err));
        CLF_TRY(device_write(r->dev, slot->block.memory, 0, slot->wanted.at, bytes, r->err));
    }
    slot->is_stale = false;
    if (!slot->is_table && list_reserve(&slot->uploaded.at, &slot->uploaded.capacity, bytes, 1)) {
        memcpy(slot->uploaded.at, slot->wanted.at, bytes);
        slot->uploaded.count = bytes;
    }
    return CLF_OK;
}

static placement port_placement(const node *image, const clf_box *box)
{
    const clf_box located = region_locate(image, box);
    return placement_part(&image->place, &located, image->shape.channels);
}

/* Finds a resource on the device, for launch number `now`. */
static clf_status place_resource(const run *r, pass *p, stage *s, const resource *used, int now,
                                 placement *place)
{
    if (used->kind == RESOURCE_INPUT || used->kind == RESOURCE_OUTPUT) {
        node *const *ports = used->kind == RESOURCE_INPUT ? s->in : s->out;
        *place = port_placement(ports[used->index], &used->view.box);
    } else if (used->kind == RESOURCE_SCRATCH) {
        pass_buffer *buffer = &p->scratch[used->index];
        if (used->first_launch == now) {
            const size_t bytes =
                used->bytes > buffer->planned_bytes ? used->bytes : buffer->planned_bytes;
            CLF_TRY(device_reserve(r->dev, &buffer->block, bytes, r->err));
            if (r->plan->options.poison)
                CLF_TRY(device_poison(r->dev, &buffer->block, r->err));
        }
        *place = packed_placement(buffer->block.memory, &used->view.box, used->view.channels);
    } else {
        constants *slot = &s->recorded.constants.at[used->index];
        CLF_TRY(upload_constants(r, slot));
        *place = (placement){.memory = slot->block.memory};
    }
    return CLF_OK;
}

static kernel_layout layout_of(const placement *place, const clf_box *box)
{
    kernel_layout layout = {.offset = place->offset,
                            .slice_pitch = place->slice_pitch,
                            .row_pitch = (cl_int)place->row_pitch};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        layout.origin[axis] = (cl_int)box->origin[axis];
        layout.extent[axis] = (cl_int)box->extent[axis];
    }
    return layout;
}

static clf_status gather_arguments(const run *r, pass *p, stage *s, int now,
                                   operand_storage *storage, kernel_argument *arguments,
                                   size_t *count)
{
    const launch *l = &s->recorded.launches.at[now];
    for (const clf_operand *operand = l->operands; operand->kind; operand++, storage++) {
        size_t value_size = 0;
        if (operand->kind == CLF_OPERAND_VIEW || operand->kind == CLF_OPERAND_MEMORY) {
            const resource *used = &s->recorded.resources.at[operand->id - 1];
            if (is_passed_by_value(used, l)) {
                const constants *slot = &s->recorded.constants.at[used->index];
                arguments[(*count)++] = (kernel_argument){used->bytes, slot->wanted.at};
                continue;
            }
            placement place;
            CLF_TRY(place_resource(r, p, s, used, now, &place));
            storage->memory = place.memory;
            arguments[(*count)++] = (kernel_argument){sizeof(cl_mem), &storage->memory};
            storage->layout = layout_of(&place, &used->view.box);
            value_size = operand->kind == CLF_OPERAND_VIEW ? sizeof storage->layout : 0;
        } else if (operand->kind == CLF_OPERAND_INT) {
            storage->integer = (cl_int)operand->number;
            value_size = sizeof storage->integer;
        } else if (operand->kind == CLF_OPERAND_FLOAT) {
            storage->real = (cl_float)operand->number;
            value_size = sizeof storage->real;
        } else if (operand->kind == CLF_OPERAND_BORDER) {
            storage->border = (clf_border){operand->id, (float)operand->number};
            value_size = sizeof storage->border;
        }
        if (value_size)
            arguments[(*count)++] = (kernel_argument){value_size, &storage->layout};
    }
    return CLF_OK;
}

static clf_status execute_launch(run *r, pass *p, stage *s, int now)
{
    launch *l = &s->recorded.launches.at[now];
    const char *name = s->recorded.strings.chars + l->name;
    if (!l->kernel) {
        char function[256];
        snprintf(function, sizeof function, "run_%s", s->recorded.strings.chars + l->function);
        const clf_source *sources[1 + MAX_STEPS] = {s->filter->plugin->sources};
        for (int k = 0; k < s->step_count; k++)
            sources[1 + k] = s->steps[k].stage->filter->plugin->sources;
        CLF_TRY(device_kernel(r->dev, sources, s->recorded.strings.chars + l->entry, function,
                              &l->kernel, r->err));
    }
    operand_storage storage[CLF_COUNT(l->operands)];
    kernel_argument arguments[2 * CLF_COUNT(l->operands)];
    size_t count = 0;
    CLF_TRY(gather_arguments(r, p, s, now, storage, arguments, &count));
    CLF_TRY(device_set_arguments(l->kernel, arguments, count, r->err));
    if (s->paces.count == (size_t)now && !LIST_PUSH(s->paces, (pace){0}))
        return OUT_OF_MEMORY(r->err);
    double seconds;
    CLF_TRY(launch_paced(r, l, &s->paces.at[now], &seconds));
    if (r->options.profile)
        r->options.profile(r->options.user, label_stage(s).chars, name, seconds);
    return CLF_OK;
}

/* Reads a whole image back. */
static clf_status fetch_values(const run *r, node *image, const placement *place)
{
    const clf_shape *shape = &image->shape;
    const size_t sample = clf_type_size(shape->type);
    const int64_t row = shape->extent[CLF_X] * shape->channels;
    const int64_t spread = (shape->extent[CLF_Z] - 1) * place->slice_pitch +
                           (shape->extent[CLF_Y] - 1) * place->row_pitch + row;
    char *samples = malloc((size_t)spread * sample);
    if (!samples)
        return OUT_OF_MEMORY(r->err);
    const clf_status status = device_read(r->dev, place->memory, (size_t)place->offset * sample,
                                          samples, (size_t)spread * sample, r->err);
    for (int64_t i = 0; !status && i < shape->extent[CLF_Y] * shape->extent[CLF_Z]; i++) {
        const int64_t start = i / shape->extent[CLF_Y] * place->slice_pitch +
                              i % shape->extent[CLF_Y] * place->row_pitch;
        clf_samples_to_double(shape->type, samples + (size_t)start * sample,
                              image->values + i * row, (size_t)row);
    }
    free(samples);
    image->values_fresh = !status;
    return status;
}

clf_status execute_stage(run *r, pass *p, stage *s)
{
    for (int port = 0; port < s->input_count; port++) {
        if (!s->in[port] || s->reach[port].access != CLF_ACCESS_VALUES)
            continue;
        s->recorded.valid = false;
        if (!s->in[port]->values_fresh)
            CLF_TRY(fetch_values(r, s->in[port], &s->in[port]->place));
    }
    clf_box parts[MAX_PIECES];
    const int count = region_parts(s->out[0], parts);
    for (int i = 0; i < count; i++) {
        const piece boxes = stage_piece(s, &parts[i]);
        clf_status status = stage_record(s, &boxes, r->err);
        for (int now = 0; !status && now < (int)s->recorded.launches.count; now++)
            status = error_within(r->err, execute_launch(r, p, s, now), s->filter->about.name);
        if (status == CLF_ERROR_PLUGIN || status == CLF_ERROR_DEVICE)
            r->culprit = s;
        CLF_TRY(status);
    }
    return CLF_OK;
}

clf_status execute_report(const run *r, stage *s)
{
    if (!s->filter->about.report || !r->plan->notes.callback)
        return CLF_OK;
    if (stage_values(s, s->out[0])) {
        CLF_TRY(fetch_values(r, s->out[0], &s->out[0]->place));
        s->filter->about.report(&s->api, s->out[0]->values);
    }
    return stage_outcome(s, r->err);
}
