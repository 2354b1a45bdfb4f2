/* Moves pinned images in bands, so that uploads, kernels and downloads overlap.
 *
 * Each such image has a ring of device buffers. While the kernels work on one band, the next two
 * come up on a queue of their own, and earlier results go down on another. The host waits for each
 * step before it starts the next on the same buffer, so no queue depends on another, and no two
 * queues use a buffer at once. A band's halo crosses the bus only once, because the next band
 * copies it on the device.
 */
#include "internal.h"

/* The buffer of the band before the current one still supplies a halo, so it is not free. */
enum { BANDS_AHEAD = BAND_BUFFERS - 2 };

static bool can_move_in_bands(device *dev, const clf_image *image)
{
    return image->data && image_is_packed(image) && !dev->transfers.avoids_pinned_memory &&
           is_pinned(dev, image->data);
}

bool suits_bands(device *dev, const model *m, const run_request *request)
{
    bool has_enough = false;
    for (size_t i = 0; i < host_image_count(m); i++) {
        const clf_image *image = &request->images[i];
        const size_t bytes = image->data ? clf_image_bytes(image) : 0;
        const bool is_banded = bytes >= LEAST_BAND_BYTES && can_move_in_bands(dev, image);
        /* Any other input would send each band's halo over the bus again. */
        if (image->region || (i < m->input_count && bytes >= LEAST_BAND_BYTES && !is_banded))
            return false;
        has_enough |= is_banded && bytes >= (size_t)FEWEST_BANDS * LEAST_BAND_BYTES;
    }
    /* A profile must show each transfer by itself. */
    return has_enough && !request->options.profile;
}

/* Returns whether some kernels may find, in any band, that others must do the whole run again. */
static bool may_give_up(const pass *p)
{
    for (size_t i = 0; i < p->tasks.count; i++)
        if (p->tasks.at[i]->recorded.give_up_flag)
            return true;
    return false;
}

/* A run in place cannot start over once a band has gone down. So such a run needs a snapshot if its
 * kernels may give up, and a lack of memory must show before the first band. */
clf_status bands_bind(run *r, binding *bound)
{
    band_ring *ring = &r->schedule->band_rings[bound - r->bindings];
    if (!ring->planned_bytes || !can_move_in_bands(r->dev, &bound->image))
        return CLF_OK;
    if (bound->is_overwritten && may_give_up(&r->schedule->passes.at[0]))
        return CLF_OK;
    for (int i = 0; i < BAND_BUFFERS; i++)
        CLF_TRY(device_reserve(r->dev, &ring->buffers[i], ring->planned_bytes, r->err));
    bound->bands.ring = ring;
    return transfer_queue_open(
        r->dev, bound->is_output ? &r->dev->band_downloads : &r->dev->band_uploads, r->err);
}

/* ---- One band ----------------------------------------------------------------------------- */

/* Returns where some of the slices in a layer's buffer lie. */
static placement place_of(const binding *bound, int64_t layer, span slices)
{
    const int axis = stream_axis(bound->node->shape.extent), buffer = (int)(layer % BAND_BUFFERS);
    const span held = bound->bands.slices[buffer];
    const int64_t channels = bound->node->shape.channels;
    clf_box all = whole_box(&bound->node->shape), part = all;
    all.origin[axis] = held.begin;
    all.extent[axis] = held.end - held.begin;
    part.origin[axis] = slices.begin;
    part.extent[axis] = slices.end - slices.begin;
    const placement whole =
        packed_placement(bound->bands.ring->buffers[buffer].memory, &all, channels);
    return placement_part(&whole, &part, channels);
}

/* Waits until a layer's buffer is free, and assigns it the slices that the layer needs. */
static clf_status claim_buffer(run *r, const pass *p, binding *bound, int64_t layer)
{
    band_state *bands = &bound->bands;
    const int buffer = (int)(layer % BAND_BUFFERS);
    span slices = slab_for_layer(p, layer, bound->node, r->slab_regions);
    /* In place, a slice must have come up before its result goes down. */
    if (bound->is_overwritten)
        slices.end = clf_max(slices.end, own_slices(p, layer, bound->node).end);
    bands->slices[buffer] = slices;
    CLF_TRY(transfer_wait(&bands->pending[buffer], r->err));
    const size_t needed = bytes_of_slices(bound->node, slices.end - slices.begin);
    return device_reserve(r->dev, &bands->ring->buffers[buffer], needed, r->err);
}

static clf_status start_transfer(run *r, binding *bound, int64_t layer, span slices)
{
    if (slices.begin >= slices.end)
        return CLF_OK;
    const placement place = place_of(bound, layer, slices);
    r->dev->counts.uploads += !bound->is_output;
    r->dev->counts.downloads += bound->is_output;
    return transfer_start(bound->is_output ? &r->dev->band_downloads : &r->dev->band_uploads,
                          place.memory, (size_t)place.offset * clf_type_size(bound->image.type),
                          (char *)bound->image.data + bytes_of_slices(bound->node, slices.begin),
                          bytes_of_slices(bound->node, slices.end - slices.begin),
                          !bound->is_output, &bound->bands.pending[layer % BAND_BUFFERS], r->err);
}

/* Returns the slices at the start of an input's band that the band before it has too. */
static span shared_slices(const binding *bound, int64_t layer)
{
    const span now = bound->bands.slices[layer % BAND_BUFFERS];
    const int64_t end = layer > 0 ? bound->bands.slices[(layer - 1) % BAND_BUFFERS].end : 0;
    return (span){now.begin, clf_max(now.begin, end)};
}

static clf_status start_upload(run *r, const pass *p, binding *bound, int64_t layer)
{
    if (layer >= layer_count(p))
        return CLF_OK;
    CLF_TRY(claim_buffer(r, p, bound, layer));
    const int64_t end = bound->bands.slices[layer % BAND_BUFFERS].end;
    return start_transfer(r, bound, layer, (span){shared_slices(bound, layer).end, end});
}

/* Makes a layer's band of an input complete, and keeps the upload queue busy. */
static clf_status receive_band(run *r, const pass *p, binding *bound, int64_t layer)
{
    for (int64_t next = layer ? layer + BANDS_AHEAD : 0; next <= layer + BANDS_AHEAD; next++)
        CLF_TRY(start_upload(r, p, bound, next));
    CLF_TRY(transfer_wait(&bound->bands.pending[layer % BAND_BUFFERS], r->err));
    const span shared = shared_slices(bound, layer);
    if (shared.begin == shared.end)
        return CLF_OK;
    const placement from = place_of(bound, layer - 1, shared), to = place_of(bound, layer, shared);
    return device_copy(r->dev, &from, &to, bound->image.type, bound->image.channels, r->err);
}

/* Some drivers refuse to download into pinned memory, which the ordinary transfer copes with. */
static clf_status send_band(run *r, const pass *p, binding *bound, int64_t layer)
{
    const span slices = own_slices(p, layer, bound->node);
    if (start_transfer(r, bound, layer, slices) == CLF_OK)
        return CLF_OK;
    return transfer(r, place_of(bound, layer, slices), bound, ALL_CHANNELS, OUT_OF_TILE);
}

/* ---- All images --------------------------------------------------------------------------- */

clf_status bands_open(run *r, const pass *p, int64_t layer)
{
    for (binding *bound = r->bindings; bound < r->bindings + host_image_count(r->model); bound++) {
        if (!bound->bands.ring)
            continue;
        CLF_TRY(bound->is_output ? claim_buffer(r, p, bound, layer)
                                 : receive_band(r, p, bound, layer));
        bound->resident = place_of(bound, layer, bound->bands.slices[layer % BAND_BUFFERS]);
        r->images[bound->node->index].resident = bound->resident;
    }
    return CLF_OK;
}

/* run_tile has waited for the kernels, as it does after each of several tiles. */
clf_status bands_close(run *r, const pass *p, int64_t layer)
{
    for (size_t i = r->model->input_count; i < host_image_count(r->model); i++)
        if (r->bindings[i].bands.ring)
            CLF_TRY(send_band(r, p, &r->bindings[i], layer));
    return CLF_OK;
}

clf_status bands_finish(run *r, clf_status status)
{
    for (binding *bound = r->bindings; bound < r->bindings + host_image_count(r->model); bound++) {
        for (int i = 0; bound->bands.ring && i < BAND_BUFFERS; i++) {
            const clf_status ended =
                transfer_wait(&bound->bands.pending[i], status ? NULL : r->err);
            status = status ? status : ended;
        }
    }
    /* After a failed wait, a queue may still be working on the host's memory. */
    if (status && r->dev->band_uploads.queue)
        transfer_queue_finish(&r->dev->band_uploads, "", NULL);
    if (status && r->dev->band_downloads.queue)
        transfer_queue_finish(&r->dev->band_downloads, "", NULL);
    return status;
}
