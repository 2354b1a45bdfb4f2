/* Checks the host's images against a plan before a run, so that the layers below can trust them. */
#include "api.h"

#include <stdlib.h>
#include <string.h>

clf_status check_within_buffer(const clf_image *image, clf_error *err)
{
    int64_t begin, end;
    image_span(image, &begin, &end);
    const size_t bytes = image->buffer->block.bytes, offset = image->buffer_offset;
    if (offset > bytes || (size_t)-begin > offset || (size_t)end > bytes - offset)
        return CLF_FAIL(err, CLF_ERROR_IMAGE, "it reaches past the end of its buffer");
    return CLF_OK;
}

static clf_status check_buffer(const clf_plan *plan, const clf_image *image, clf_error *err)
{
    if (image->buffer->device != first_replica(plan)->dev)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "its buffer is not on the plan's device");
    CLF_TRY(check_acquired(image->buffer, err));
    if (!has_device_layout(image))
        return CLF_FAIL(err, CLF_ERROR_IMAGE,
                        "in a buffer, samples must be aligned and interleaved, top row first");
    return check_within_buffer(image, err);
}

static clf_status check_image(const clf_plan *plan, const clf_image *given,
                              const clf_shape *planned, bool is_output, clf_image *image,
                              clf_error *err)
{
    CLF_TRY(image_resolve(given, image, err));
    /* A submitted run may go on after the host has freed the metadata, and no run needs it. */
    image->metadata = NULL;
    if (plan->model->hides_int32 && clf_type_is_int32(planned->type) && image->type == CLF_F32)
        image->type = planned->type;
    const bool is_reference = plan->settings.options.reference;
    const clf_shape shape = image_shape(image);
    const bool wants_unrounded = is_output && is_reference && shape.type == CLF_F32;
    if (!same_extents(&shape, planned) || shape.channels != planned->channels ||
        (shape.type != planned->type && !wants_unrounded))
        return CLF_FAIL(err, CLF_ERROR_IMAGE, "it is %s, but the plan has %s",
                        describe_shape(&shape).chars, describe_shape(planned).chars);
    const int places = (image->data != NULL) + (image->buffer != NULL) + (image->region != NULL);
    if (places != 1)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "it must have exactly one of data, a buffer and a region callback");
    if (image->region && is_reference)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the C reference needs it in host memory");
    return image->buffer ? check_buffer(plan, image, err) : CLF_OK;
}

static clf_status check_outputs_apart(const clf_image *outputs, size_t count, clf_error *err)
{
    for (size_t i = 0; i < count; i++)
        for (size_t k = i + 1; k < count; k++)
            if (overlap_in_buffer(&outputs[i], &outputs[k]))
                return CLF_FAIL(err, CLF_ERROR_USAGE, "outputs %zu and %zu overlap in their buffer",
                                i, k);
    return CLF_OK;
}

clf_status check_images(const clf_plan *plan, const clf_image *const *inputs, size_t input_count,
                        const clf_image *const *outputs, size_t output_count, clf_image *checked,
                        clf_error *err)
{
    const model *m = plan->model;
    if (plan->settings.options.phase)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a phase runs through clf_plan_run_box");
    if (input_count != m->input_count || output_count != m->output_count)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "the plan has %zu inputs and %zu outputs, not %zu and %zu", m->input_count,
                        m->output_count, input_count, output_count);
    clf_error fault;
    for (size_t i = 0; i < input_count; i++)
        if (check_image(plan, inputs[i], &m->inputs[i]->shape, false, checked++, &fault))
            return CLF_FAIL(err, fault.status, "input @%s: %s", m->input_names[i], fault.message);
    for (size_t i = 0; i < output_count; i++)
        if (check_image(plan, outputs[i], &m->outputs[i]->shape, true, checked++, &fault))
            return CLF_FAIL(err, fault.status, "output %zu: %s", i, fault.message);
    return check_outputs_apart(checked - output_count, output_count, err);
}

/* ---- Boxes -------------------------------------------------------------------------------- */

clf_status find_dependencies(const model *m, size_t output, const clf_box *box, clf_box *needed,
                             clf_error *err)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (box->origin[axis] < 0 || box->extent[axis] < 1 ||
            box->extent[axis] > node_of_boxes(m, output)->shape.extent[axis] - box->origin[axis])
            return CLF_FAIL(err, CLF_ERROR_USAGE, "the box does not lie inside the output");
    clf_box *regions = regions_create(m);
    if (!regions)
        return OUT_OF_MEMORY(err);
    regions_for_output(m, output, box, regions);
    for (size_t i = 0; i < m->input_count; i++)
        needed[i] = regions[m->inputs[i]->index];
    free(regions);
    return CLF_OK;
}

/* Checks an image that is to hold one box of a node. It is ignored if the box is empty. */
static clf_status check_part(const clf_plan *plan, const clf_image *given, const node *whole,
                             const clf_box *box, clf_image *image, clf_error *err)
{
    *image = (clf_image){0};
    if (clf_volume(box->extent) == 0)
        return CLF_OK;
    clf_shape planned = whole->shape;
    memcpy(planned.extent, box->extent, sizeof planned.extent);
    CLF_TRY(check_image(plan, given, &planned, false, image, err));
    return image->data ? CLF_OK : CLF_FAIL(err, CLF_ERROR_USAGE, "it must be in host memory");
}

static bool is_aligned(const model *m, const clf_box *box)
{
    int64_t alignment[CLF_AXES];
    model_alignment(m, 0, alignment);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const span along = span_of(box, axis);
        const bool ends_at_edge = along.end == node_of_boxes(m, 0)->shape.extent[axis];
        if (along.begin % alignment[axis] || (along.end % alignment[axis] && !ends_at_edge))
            return false;
    }
    return true;
}

clf_status check_box_images(const clf_plan *plan, const clf_box *box,
                            const clf_image *const *inputs, size_t input_count,
                            const clf_image *output, clf_image *checked, clf_box *boxes,
                            clf_error *err)
{
    const model *m = plan->model;
    if (!plan->settings.options.phase)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "only the plan of a phase can run a box");
    if (input_count != m->input_count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the phase has %zu inputs, not %zu", m->input_count,
                        input_count);
    CLF_TRY(find_dependencies(m, 0, box, boxes, err));
    clf_error fault;
    for (size_t i = 0; i < input_count; i++)
        if (check_part(plan, inputs[i], m->inputs[i], &boxes[i], &checked[i], &fault))
            return CLF_FAIL(err, fault.status, "input @%s: %s", m->input_names[i], fault.message);
    if (!is_aligned(m, box))
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the box lacks the plan's alignment");
    clf_box *made = &boxes[input_count];
    *made = m->gives_parts ? partial_result_box(m->outputs[0], box) : *box;
    return error_within(err,
                        check_part(plan, output, m->outputs[0], made, &checked[input_count], err),
                        "the output");
}
