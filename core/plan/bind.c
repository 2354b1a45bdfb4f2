/* Checks the caller's images for a run, and finds those that the device can use in place. */
#include "run.h"

#include <stdlib.h>
#include <string.h>

static bool is_device_layout(const clf_image *image)
{
    const int64_t sample = (int64_t)clf_type_size(image->type);
    const int64_t row = image->width * image->channels * sample;
    return image_is_interleaved(image) && image->y_stride >= row && image->z_stride > 0 &&
           image->y_stride % sample == 0 && image->z_stride % sample == 0 &&
           image->y_stride / sample <= INT32_MAX &&
           (image->buffer ? image->buffer_offset : (uintptr_t)image->data) % (size_t)sample == 0;
}

static size_t span_bytes(const clf_image *image)
{
    int64_t begin, end;
    image_span(image, &begin, &end);
    return (size_t)(end - begin);
}

static clf_status check_image(const clf_plan *plan, const clf_image *given,
                              const clf_shape *planned, bool is_output, clf_image *image,
                              clf_error *err)
{
    CLF_TRY(image_resolve(given, image, err));
    image->metadata = NULL; /* the run may outlast it */
    const clf_shape shape = image_shape(image);
    const bool unrounded = is_output && plan->options.reference && shape.type == CLF_F32;
    if (!same_extents(&shape, planned) || shape.channels != planned->channels ||
        (shape.type != planned->type && !unrounded))
        return CLF_FAIL(err, CLF_ERROR_IMAGE, "it is %s, but the plan has %s",
                        describe_shape(&shape).chars, describe_shape(planned).chars);
    if (!!image->data + !!image->buffer + !!image->region != 1)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "it must have exactly one of data, a buffer and a region callback");
    if (image->region && plan->options.reference)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the C reference needs it in host memory");
    if (!image->buffer)
        return CLF_OK;
    if (image->buffer->device != plan->device)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "its buffer is not on the plan's device");
    if (!is_device_layout(image))
        return CLF_FAIL(err, CLF_ERROR_IMAGE,
                        "in a buffer, samples must be aligned and interleaved, top row first");
    const size_t bytes = image->buffer->block.bytes;
    if (image->buffer_offset > bytes || span_bytes(image) > bytes - image->buffer_offset)
        return CLF_FAIL(err, CLF_ERROR_IMAGE, "it reaches past the end of its buffer");
    return CLF_OK;
}

clf_status images_check(const clf_plan *plan, const clf_image *const *inputs, size_t input_count,
                        const clf_image *const *outputs, size_t output_count, clf_image *checked,
                        clf_error *err)
{
    if (plan->options.phase)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a phase runs through clf_plan_run_box");
    if (input_count != plan->input_count || output_count != plan->output_count)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "the plan has %zu inputs and %zu outputs, not %zu and %zu",
                        plan->input_count, plan->output_count, input_count, output_count);
    clf_error fault;
    for (size_t i = 0; i < input_count; i++)
        if (check_image(plan, inputs[i], &plan->inputs[i]->shape, false, checked++, &fault))
            return CLF_FAIL(err, fault.status, "input @%s: %s", plan->input_names[i],
                            fault.message);
    for (size_t i = 0; i < output_count; i++)
        if (check_image(plan, outputs[i], &plan->outputs[i]->shape, true, checked++, &fault))
            return CLF_FAIL(err, fault.status, "output %zu: %s", i, fault.message);
    return CLF_OK;
}

static clf_status check_part(const clf_plan *plan, const clf_image *given, clf_shape planned,
                             const clf_box *box, clf_image *image, clf_error *err)
{
    *image = (clf_image){0};
    if (clf_volume(box->extent) == 0)
        return CLF_OK;
    memcpy(planned.extent, box->extent, sizeof planned.extent);
    CLF_TRY(check_image(plan, given, &planned, false, image, err));
    return image->data ? CLF_OK : CLF_FAIL(err, CLF_ERROR_USAGE, "it must be in host memory");
}

static bool is_aligned(const clf_plan *plan, const clf_box *box)
{
    int64_t alignment[CLF_AXES];
    clf_plan_alignment(plan, 0, alignment);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const span along = span_of(box, axis);
        if (along.begin % alignment[axis] ||
            (along.end % alignment[axis] && along.end != plan->outputs[0]->shape.extent[axis]))
            return false;
    }
    return true;
}

clf_status box_images_check(clf_plan *plan, const clf_box *box, const clf_image *const *inputs,
                            size_t input_count, const clf_image *output, clf_image *checked,
                            clf_box *boxes, clf_error *err)
{
    if (!plan->options.phase)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "only the plan of a phase can run a box");
    if (input_count != plan->input_count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the phase has %zu inputs, not %zu",
                        plan->input_count, input_count);
    clf_error fault;
    for (size_t i = 0; i < input_count; i++) {
        CLF_TRY(clf_plan_dependency(plan, 0, box, i, &boxes[i], err));
        if (check_part(plan, inputs[i], plan->inputs[i]->shape, &boxes[i], &checked[i], &fault))
            return CLF_FAIL(err, fault.status, "input @%s: %s", plan->input_names[i],
                            fault.message);
    }
    if (!is_aligned(plan, box))
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the box lacks the plan's alignment");
    boxes[input_count] = *box;
    return error_within(
        err, check_part(plan, output, plan->outputs[0]->shape, box, &checked[input_count], err),
        "the output");
}

/* Images in one buffer always count as overlapping: kernels assume that their memory is apart. */
static bool overlap(const clf_image *a, const clf_image *b)
{
    if (a->buffer || b->buffer)
        return a->buffer && b->buffer && a->buffer->block.memory == b->buffer->block.memory;
    int64_t a_begin, a_end, b_begin, b_end;
    image_span(a, &a_begin, &a_end);
    image_span(b, &b_begin, &b_end);
    const int64_t distance = (int64_t)((uintptr_t)b->data - (uintptr_t)a->data);
    return a_begin < distance + b_end && distance + b_begin < a_end;
}

static bool overlaps_any(const binding *bound, const binding *others, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (&others[i] != bound && !others[i].stream && !bound->stream &&
            overlap(&bound->image, &others[i].image))
            return true;
    return false;
}

/* Later tiles must not see what earlier ones wrote. */
static clf_status take_snapshot(run *r, binding *input)
{
    const clf_shape shape = image_shape(&input->image);
    clf_image copy = shape_image(&shape);
    copy.data = input->snapshot = os_allocate_pages(clf_image_bytes(&copy));
    if (!copy.data)
        return OUT_OF_MEMORY(r->err);
    CLF_TRY(clf_image_copy(&input->image, &copy, r->err));
    input->image = copy;
    return CLF_OK;
}

clf_status binding_find_home(run *r, binding *bound, bool is_output)
{
    const clf_image *image = &bound->image;
    const clf_plan *plan = r->plan;
    const bool clashes = overlaps_any(bound, r->outputs, plan->output_count) ||
                         (is_output && overlaps_any(bound, r->inputs, plan->input_count));
    if (clashes && image->buffer)
        return CLF_FAIL(r->err, CLF_ERROR_USAGE, "an output cannot share its buffer");

    /* OpenCL leaves it undefined to wrap the same host memory twice, even for reading. */
    const bool is_wrapped =
        !is_output && overlaps_any(bound, r->inputs, (size_t)(bound - r->inputs));
    const clf_device_info *info = &plan->facts->info;
    cl_mem memory = image->buffer ? image->buffer->block.memory : NULL;
    bound->shares_host = !memory && !clashes && !is_wrapped && !bound->sticks_out &&
                         !r->is_shared && info->shares_host_memory && is_device_layout(image) &&
                         span_bytes(image) <= info->largest_allocation;
    if (bound->shares_host)
        CLF_TRY(device_share(r->dev, image->data, span_bytes(image), is_output, &memory, r->err));
    const int64_t sample = (int64_t)clf_type_size(image->type);
    bound->home = (placement){
        .memory = memory,
        .box = {{bound->corner[CLF_X], bound->corner[CLF_Y], bound->corner[CLF_Z]},
                {image->width, image->height, image->depth}},
        .offset = image->buffer ? (int64_t)image->buffer_offset / sample : 0,
        .row_pitch = image->y_stride / sample,
        .slice_pitch = image->z_stride / sample,
    };
    return CLF_OK;
}

/* The outputs follow the inputs. */
static size_t binding_count(const run *r)
{
    return r->plan->input_count + r->plan->output_count;
}

clf_status bindings_place(run *r)
{
    const clf_plan *plan = r->plan;
    for (binding *bound = r->inputs; bound < r->inputs + binding_count(r); bound++)
        if (bound->image.region)
            CLF_TRY(stream_create(&bound->image, &bound->stream, r->err));
    for (binding *bound = r->inputs; bound < r->inputs + binding_count(r); bound++) {
        const bool is_output = bound >= r->outputs;
        bound->is_overwritten =
            !is_output && bound->image.data && overlaps_any(bound, r->outputs, plan->output_count);
        if (bound->is_overwritten && plan->stats.tiles > 1)
            CLF_TRY(take_snapshot(r, bound));
        if (!bound->stream)
            CLF_TRY(binding_find_home(r, bound, is_output));
    }
    return CLF_OK;
}

clf_status binding_unshare(run *r, binding *bound, bool is_output, clf_error *err)
{
    if (!bound->shares_host || !bound->home.memory)
        return CLF_OK;
    return device_unshare(r->dev, &bound->home.memory, is_output ? span_bytes(&bound->image) : 0,
                          err);
}

/* Only the first failure is described. */
static void note_outcome(clf_status *status, clf_status outcome)
{
    *status = *status ? *status : outcome;
}

clf_status bindings_release(run *r, clf_status status)
{
    binding *end = r->inputs + binding_count(r);
    for (binding *bound = r->inputs; bound < end; bound++)
        note_outcome(&status,
                     binding_unshare(r, bound, bound >= r->outputs, status ? NULL : r->err));
    if (!r->is_queued)
        note_outcome(&status, device_finish(r->dev, status ? NULL : r->err));
    for (binding *bound = r->inputs; bound < end; bound++) {
        if (bound->stream && !status)
            status = stream_wait(bound->stream, r->err);
        stream_destroy(bound->stream);
        free(bound->snapshot);
    }
    return status;
}
