/* Gives each layer of tiles the slabs of the streamed images, and takes them back afterwards.
 * schedule/slabs.c says which slices those are, and stream.c reads and writes them.
 */
#include "internal.h"

static bool streams_in_pass(const binding *bound, const pass *p)
{
    if (!bound->stream)
        return false;
    return bound->is_output ? pass_writes_output(p, bound->node) : pass_reads_input(p, bound->node);
}

/* Returns a layer's slab, which is empty if there is no such layer. */
static span slab_for(const run *r, const pass *p, const binding *bound, int64_t layer)
{
    if (layer >= layer_count(p))
        return (span){0};
    if (bound->slabs.is_one_slab && !bound->is_output)
        return bound->slabs.all;
    return slab_for_layer(p, layer, bound->node, r->slab_regions);
}

clf_status slabs_begin_pass(run *r, const pass *p)
{
    for (binding *bound = r->bindings; bound < r->bindings + host_image_count(r->model); bound++) {
        span kept = {0};
        if (streams_in_pass(bound, p) && !bound->is_output) {
            bound->slabs = plan_slabs(p, bound->node, r->slab_regions);
            kept = bound->slabs.is_one_slab ? bound->slabs.all : kept;
        }
        if (bound->stream)
            CLF_TRY(stream_rest(bound->stream, kept, r->err));
    }
    return CLF_OK;
}

bool has_slabs(const run *r, const pass *p)
{
    for (size_t i = 0; i < host_image_count(r->model); i++)
        if (streams_in_pass(&r->bindings[i], p))
            return true;
    return false;
}

/* A device that shares the host's memory can work on a slab where it lies. This makes the slab
 * resident on such a device, and tells run_tile so by noting it in the node's state. */
static clf_status use_slab_in_place(run *r, binding *bound)
{
    CLF_TRY(binding_make_resident(r, bound));
    image_state *state = &r->images[bound->node->index];
    /* The node may have a place already, such as the storage of a materialised image, which must
     * outlast this slab. run_tile then copies between the two places. */
    const bool has_other_place = state->resident.memory != NULL;
    if (!has_other_place && can_hold_node(r, bound))
        state->resident = bound->resident;
    return CLF_OK;
}

/* Undoes use_slab_in_place. It waits for the device, because the stream may now reuse the memory.
 */
static clf_status release_slab(run *r, binding *bound)
{
    image_state *state = &r->images[bound->node->index];
    if (state->resident.memory == bound->resident.memory)
        state->resident = (placement){0};
    CLF_TRY(binding_end_use_in_place(r, bound, r->err));
    return device_finish(r->dev, r->err);
}

clf_status slabs_open(run *r, const pass *p, int64_t layer)
{
    for (size_t i = 0; i < host_image_count(r->model); i++) {
        binding *bound = &r->bindings[i];
        if (!streams_in_pass(bound, p))
            continue;
        const span now = slab_for(r, p, bound, layer);
        CLF_TRY(bound->is_output
                    ? stream_prepare(bound, now, r->err)
                    : stream_read(bound, now, slab_for(r, p, bound, layer + 1), r->err));
        CLF_TRY(use_slab_in_place(r, bound));
    }
    return CLF_OK;
}

clf_status slabs_close(run *r, const pass *p, int64_t layer)
{
    for (size_t i = 0; i < host_image_count(r->model); i++) {
        binding *bound = &r->bindings[i];
        if (!streams_in_pass(bound, p))
            continue;
        CLF_TRY(release_slab(r, bound));
        if (!bound->is_output)
            continue;
        /* If a later stage of the pass reads this output through a window, the slab also holds that
         * stage's halo. Only the layer's own slices are written. */
        CLF_TRY(stream_write(bound->stream, own_slices(p, layer, bound->node), r->err));
    }
    return CLF_OK;
}
