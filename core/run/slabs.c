/* Gives each tile the slabs of the streamed images, and takes them back afterwards.
 *
 * A slab is the whole slices, or the whole rows of a single slice, that a tile's region touches.
 * All tiles that lie side by side thus use the same slab. stream.c reads and writes the slabs.
 */
#include "internal.h"

static int axis_of(const binding *bound)
{
    return stream_axis(bound->node->shape.extent);
}

static bool streams_in_pass(const binding *bound, const pass *p)
{
    if (!bound->stream)
        return false;
    return bound->is_output ? pass_writes_output(p, bound->node) : pass_reads_input(p, bound->node);
}

/* Returns the slab for the tile that lies `ahead` tiles further along the image's streaming axis.
 * The slab is empty if there is no such tile. */
static span slab_for(const run *r, const pass *p, const binding *bound, tile_index tile, int ahead)
{
    const int axis = axis_of(bound);
    tile.along[axis] += ahead;
    if (tile.along[axis] >= tiles_along(&p->grid, axis))
        return (span){0};
    return slab_for_tile(p, tile, bound->node, r->slab_regions);
}

static bool is_last_of_slab(const pass *p, tile_index tile, int axis)
{
    for (int faster = CLF_X; faster < axis; faster++)
        if (tile.along[faster] != tiles_along(&p->grid, faster) - 1)
            return false;
    return true;
}

int64_t tiles_per_slab(const run *r, const pass *p)
{
    /* This also counts streams that the pass does not use, which at worst makes the count smaller.
     */
    int first_streaming_axis = CLF_AXES;
    for (size_t i = 0; i < host_image_count(r->model); i++)
        if (r->bindings[i].stream)
            first_streaming_axis = (int)clf_min(first_streaming_axis, axis_of(&r->bindings[i]));
    int64_t count = 1;
    for (int axis = CLF_X; axis < first_streaming_axis; axis++)
        count *= tiles_along(&p->grid, axis);
    return count;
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
    if (!has_other_place && !is_copy_of_input(bound))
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

clf_status slabs_open(run *r, const pass *p, tile_index tile)
{
    for (size_t i = 0; i < host_image_count(r->model); i++) {
        binding *bound = &r->bindings[i];
        if (!streams_in_pass(bound, p))
            continue;
        const span now = slab_for(r, p, bound, tile, 0);
        CLF_TRY(bound->is_output ? stream_prepare(bound, now, r->err)
                                 : stream_read(bound, now, slab_for(r, p, bound, tile, 1), r->err));
        CLF_TRY(use_slab_in_place(r, bound));
    }
    return CLF_OK;
}

clf_status slabs_close(run *r, const pass *p, tile_index tile)
{
    for (size_t i = 0; i < host_image_count(r->model); i++) {
        binding *bound = &r->bindings[i];
        if (!streams_in_pass(bound, p))
            continue;
        CLF_TRY(release_slab(r, bound));
        const int axis = axis_of(bound);
        if (!bound->is_output || !is_last_of_slab(p, tile, axis))
            continue;
        /* If a later stage of the pass reads this output through a window, the slab also holds that
         * stage's halo. Only the tile's own slices are written. */
        const int64_t begin = tile.along[axis] * p->grid.tile[axis];
        const int64_t end = clf_min(begin + p->grid.tile[axis], bound->node->shape.extent[axis]);
        CLF_TRY(stream_write(bound->stream, (span){begin, end}, r->err));
    }
    return CLF_OK;
}
