/* Binds the host's images to a run, and finds those that the device can use where they lie. */
#include "internal.h"

void bindings_init(const model *m, const run_request *request, binding *bindings)
{
    for (size_t i = 0; i < host_image_count(m); i++) {
        binding *bound = &bindings[i];
        *bound = (binding){.node = host_image_node(m, i),
                           .is_output = i >= m->input_count,
                           .image = request->images[i]};
        for (int axis = 0; request->boxes && axis < CLF_AXES; axis++) {
            const span held = span_of(&request->boxes[i], axis);
            bound->corner[axis] = held.begin;
            bound->sticks_out |= held.begin < 0 || held.end > bound->node->shape.extent[axis];
        }
    }
}

static bool overlap(const binding *first, const binding *second)
{
    if (first == second || first->stream || second->stream)
        return false;
    const clf_image *a = &first->image, *b = &second->image;
    if (a->buffer || b->buffer)
        return conflict_in_buffer(a, b);
    int64_t a_begin, a_end, b_begin, b_end;
    image_span(a, &a_begin, &a_end);
    image_span(b, &b_begin, &b_end);
    const int64_t distance = (int64_t)((uintptr_t)b->data - (uintptr_t)a->data);
    return a_begin < distance + b_end && distance + b_begin < a_end;
}

/* Returns whether an image overlaps another, where at least one of the two is an output. */
static bool has_conflict(const run *r, const binding *bound)
{
    for (size_t i = 0; i < host_image_count(r->model); i++)
        if ((bound->is_output || r->bindings[i].is_output) && overlap(bound, &r->bindings[i]))
            return true;
    return false;
}

/* Returns whether each output that overlaps an input has its samples at the very same addresses. */
static bool is_only_overwritten_in_place(const run *r, const binding *input)
{
    const clf_image *in = &input->image;
    for (size_t i = r->model->input_count; i < host_image_count(r->model); i++) {
        const clf_image *out = &r->bindings[i].image;
        const bool is_same = out->data == in->data && image_is_packed(out) &&
                             check_copyable(in, out, NULL) == CLF_OK;
        if (!is_same && overlap(input, &r->bindings[i]))
            return false;
    }
    return true;
}

static bool overlaps_earlier_image(const run *r, const binding *bound)
{
    for (const binding *earlier = r->bindings; earlier < bound; earlier++)
        if (overlap(bound, earlier))
            return true;
    return false;
}

static bool can_use_in_place(const run *r, const binding *bound)
{
    const clf_device_info *info = &r->dev->facts->info;
    /* A stage on the host uploads its result, and nothing can be uploaded into lent memory. */
    if (bound->node->producer && bound->node->producer->filter->about.on_host)
        return false;
    /* OpenCL leaves it undefined to wrap the same host memory twice, even if only for reading. */
    return info->shares_host_memory && !r->shares_tiles && !bound->sticks_out &&
           !keeps_on_host(r->schedule, bound->node) && has_device_layout(&bound->image) &&
           image_span_bytes(&bound->image) <= info->largest_allocation && !has_conflict(r, bound) &&
           !overlaps_earlier_image(r, bound);
}

/* Makes the run write an output to memory of its own, so that the inputs stay as they are. */
static clf_status use_stand_in(run *r, binding *output)
{
    const size_t index = (size_t)(output - r->bindings) - r->model->input_count;
    allocation *block = &r->schedule->stand_ins[index];
    CLF_TRY(device_reserve(r->dev, block, clf_image_bytes(&output->image), r->err));
    output->destination = output->resident;
    output->resident =
        packed_placement(block->memory, &output->destination.box, output->image.channels);
    return r->plan_options->poison ? device_poison(r->dev, block, r->err) : CLF_OK;
}

clf_status binding_make_resident(run *r, binding *bound)
{
    const clf_image *image = &bound->image;
    cl_mem memory = image->buffer ? image->buffer->block.memory : NULL;
    if (!memory && can_use_in_place(r, bound))
        memory = device_share(r->dev, image, bound->is_output);
    bound->is_used_in_place = memory && !image->buffer;
    const int64_t sample = (int64_t)clf_type_size(image->type);
    bound->resident = (placement){
        .memory = memory,
        .box = {{bound->corner[CLF_X], bound->corner[CLF_Y], bound->corner[CLF_Z]},
                {image->width, image->height, image->depth}},
        .offset = image->buffer ? (int64_t)image->buffer_offset / sample : 0,
        .row_pitch = image->y_stride / sample,
        .slice_pitch = image->z_stride / sample,
    };
    const bool needs_stand_in = bound->is_output && image->buffer && has_conflict(r, bound);
    return needs_stand_in ? use_stand_in(r, bound) : CLF_OK;
}

/* Makes the run read an input from a private copy, so that later tiles and later tries do not see
 * what earlier ones wrote. */
static clf_status use_snapshot(run *r, binding *input)
{
    void **snapshot = &r->history->snapshots[input - r->bindings];
    const clf_shape shape = image_shape(&input->image);
    clf_image copy = shape_image(&shape);
    copy.data = *snapshot ? *snapshot : os_allocate_pages(clf_image_bytes(&copy));
    if (!copy.data)
        return OUT_OF_MEMORY(r->err);
    const clf_box all = whole_box(&shape);
    if (!*snapshot)
        image_copy_channels(&r->dev->host_threads, &input->image, &all, &copy, &all, NULL);
    *snapshot = copy.data;
    input->image = copy;
    input->is_overwritten = false;
    return CLF_OK;
}

clf_status bindings_open(run *r)
{
    binding *end = r->bindings + host_image_count(r->model);
    for (binding *bound = r->bindings; bound < end; bound++)
        if (bound->image.region)
            CLF_TRY(stream_create(&bound->image, &r->history->delivered[bound - r->bindings],
                                  &bound->stream, r->err));
    for (binding *bound = r->bindings; bound < end; bound++) {
        bound->is_overwritten = !bound->is_output && bound->image.data && has_conflict(r, bound);
        /* An earlier try that made a snapshot may have written over the input itself. */
        const bool has_snapshot = !bound->is_output && r->history->snapshots[bound - r->bindings];
        if (!bound->is_overwritten || (!has_snapshot && is_only_overwritten_in_place(r, bound)))
            CLF_TRY(bands_bind(r, bound));
        /* The host's selections read their inputs while they write their outputs. */
        if (bound->is_overwritten && !bound->bands.ring &&
            (r->schedule->tile_count > 1 || keeps_on_host(r->schedule, NULL) || has_snapshot))
            CLF_TRY(use_snapshot(r, bound));
        if (!bound->stream)
            CLF_TRY(binding_make_resident(r, bound));
    }
    return CLF_OK;
}

clf_status bindings_deliver_stand_ins(run *r)
{
    binding *outputs = r->bindings + r->model->input_count;
    for (binding *output = outputs; output < outputs + r->model->output_count; output++) {
        if (!output->destination.memory)
            continue;
        /* A kernel's failure may show only now, and another try needs the inputs. */
        if (!r->request->is_enqueued)
            CLF_TRY(device_finish(r->dev, r->err));
        for (binding *input = r->bindings; input < outputs; input++)
            input->is_overwritten |= overlap(input, output);
        CLF_TRY(device_copy(r->dev, &output->resident, &output->destination, output->image.type,
                            output->image.channels, r->err));
    }
    return CLF_OK;
}

clf_status binding_end_use_in_place(run *r, binding *bound, clf_error *err)
{
    if (!bound->is_used_in_place || !bound->resident.memory)
        return CLF_OK;
    const size_t written_bytes = bound->is_output ? image_span_bytes(&bound->image) : 0;
    return device_unshare(r->dev, &bound->resident.memory, written_bytes, err);
}

static clf_status close_stream(run *r, binding *bound, clf_status status)
{
    if (!status)
        status = stream_wait(bound->stream, r->err);
    clf_error fault;
    if (stream_stop(bound->stream, &fault) && r->has_delivered) {
        r->has_broken_stream = true;
        /* Kernels that give up would not have ended the run, so this is the failure to describe. */
        if (r->give_up_cause)
            status = CLF_FAIL(r->err, fault.status, "%s", fault.message);
    }
    stream_destroy(bound->stream);
    return status;
}

/* Cleaning up goes on after a failure, but only the first failure is described and returned. */
clf_status bindings_close(run *r, clf_status status)
{
    binding *end = r->bindings + host_image_count(r->model);
    for (binding *bound = r->bindings; bound < end; bound++) {
        const clf_status ended = binding_end_use_in_place(r, bound, status ? NULL : r->err);
        status = status ? status : ended;
    }
    if (!r->request->is_enqueued) {
        const clf_status finished = device_finish(r->dev, status ? NULL : r->err);
        status = status ? status : finished;
    }
    for (binding *bound = r->bindings; bound < end; bound++) {
        if (bound->stream)
            status = close_stream(r, bound, status);
    }
    return bands_finish(r, status);
}

void run_history_free(run_history *history)
{
    for (size_t i = 0; i < CLF_COUNT(history->snapshots); i++)
        os_free_pages(history->snapshots[i]);
}
