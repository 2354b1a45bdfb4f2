/* Gives each tile the slabs of the streamed images, and keeps those within the host's budget. */
#include "run.h"

#include <string.h>

/* A node's region along its stream's axis, in a tile. Empty past the last tile. */
static span slab_for(const pass *p, const node *image, const int64_t index[CLF_AXES], int ahead)
{
    const int axis = stream_axis(&image->shape);
    int64_t moved[CLF_AXES];
    memcpy(moved, index, sizeof moved);
    moved[axis] += ahead;
    if (moved[axis] >= tile_count(p, axis))
        return (span){0};
    regions_for_tile(p, moved);
    return span_of(&image->region, axis);
}

static bool is_read_by(const pass *p, const node *input)
{
    const pass_node *member = pass_find(p, input);
    return member && (!input->kept || (p->keeps && member->is_target));
}

static bool is_written_by(const pass *p, const node *output)
{
    const pass_node *member = pass_find(p, output);
    return member && member->is_target && !p->keeps;
}

static bool is_last_of_slab(const pass *p, const int64_t index[CLF_AXES], int axis)
{
    for (int faster = CLF_X; faster < axis; faster++)
        if (index[faster] != tile_count(p, faster) - 1)
            return false;
    return true;
}

int64_t tiles_a_slab(const run *r, const pass *p)
{
    int slowest = CLF_AXES;
    for (const binding *bound = r->inputs; bound < r->outputs + r->plan->output_count; bound++) {
        const node *image = bound < r->outputs ? r->plan->inputs[bound - r->inputs]
                                               : r->plan->outputs[bound - r->outputs];
        if (bound->stream)
            slowest = (int)clf_min(slowest, stream_axis(&image->shape));
    }
    int64_t count = 1;
    for (int axis = 0; axis < slowest; axis++)
        count *= tile_count(p, axis);
    return count;
}

/* A kept image must outlast the tile, so it stays in its own storage. */
static clf_status share_slab(run *r, binding *bound, node *image, bool is_output)
{
    CLF_TRY(binding_find_home(r, bound, is_output));
    if (!image->kept && !image->producer == !is_output && !image->home.memory)
        image->home = bound->home;
    return CLF_OK;
}

static clf_status unshare_slab(run *r, binding *bound, node *image, bool is_output)
{
    if (image->home.memory == bound->home.memory)
        image->home = (placement){0};
    CLF_TRY(binding_unshare(r, bound, is_output, r->err));
    return device_finish(r->dev, r->err);
}

clf_status slabs_open(run *r, const pass *p, const int64_t index[CLF_AXES])
{
    const clf_plan *plan = r->plan;
    for (size_t i = 0; i < plan->input_count; i++) {
        node *image = plan->inputs[i];
        if (!r->inputs[i].stream || !is_read_by(p, image))
            continue;
        CLF_TRY(stream_read(&r->inputs[i], slab_for(p, image, index, 0),
                            slab_for(p, image, index, 1), r->err));
        CLF_TRY(share_slab(r, &r->inputs[i], image, false));
    }
    for (size_t i = 0; i < plan->output_count; i++) {
        node *image = plan->outputs[i];
        if (!r->outputs[i].stream || !is_written_by(p, image))
            continue;
        CLF_TRY(stream_prepare(&r->outputs[i], slab_for(p, image, index, 0), r->err));
        CLF_TRY(share_slab(r, &r->outputs[i], image, true));
    }
    return CLF_OK;
}

clf_status slabs_close(run *r, const pass *p, const int64_t index[CLF_AXES])
{
    const clf_plan *plan = r->plan;
    for (size_t i = 0; i < plan->input_count; i++)
        if (r->inputs[i].stream)
            CLF_TRY(unshare_slab(r, &r->inputs[i], plan->inputs[i], false));
    for (size_t i = 0; i < plan->output_count; i++) {
        node *image = plan->outputs[i];
        if (!r->outputs[i].stream || !is_written_by(p, image))
            continue;
        CLF_TRY(unshare_slab(r, &r->outputs[i], image, true));
        const int axis = stream_axis(&image->shape);
        const int64_t begin = index[axis] * p->tile[axis];
        const span finished = {begin, clf_min(begin + p->tile[axis], image->shape.extent[axis])};
        if (is_last_of_slab(p, index, axis))
            CLF_TRY(stream_write(r->outputs[i].stream, finished, r->err));
    }
    return CLF_OK;
}

uint64_t slabs_bytes(const clf_plan *plan, const pass *p)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < plan->input_count + plan->output_count; i++) {
        const bool is_input = i < plan->input_count;
        const node *image = is_input ? plan->inputs[i] : plan->outputs[i - plan->input_count];
        if (!(is_input ? is_read_by(p, image) : is_written_by(p, image)))
            continue;
        const int axis = stream_axis(&image->shape);
        clf_box slab = whole_box(&image->shape);
        slab.extent[axis] = pass_find(p, image)->largest[axis];
        bytes += box_bytes(slab.extent, &image->shape) * (tile_count(p, axis) > 1 ? 2 : 1);
    }
    return bytes;
}
