/* Holds the materialised images from the pass that makes them to the last pass that reads them.
 *
 * Those on the host are in the run's store, which is also where the totals of reductions are
 * merged. Those on a device are in its schedule's storage.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* ---- On the host -------------------------------------------------------------------------- */

clf_status store_init(run *r, host_store *store)
{
    store->images = arena_allocate(&r->memory, r->model->nodes.count, sizeof *store->images);
    if (!store->images)
        return OUT_OF_MEMORY(r->err);
    os_mutex_init(&store->merge_lock);
    r->store = store;
    return CLF_OK;
}

static void free_image(host_image *kept)
{
    os_free_pages(kept->bound.image.data);
    free(kept->has_part);
    *kept = (host_image){0};
}

void store_free(const run *r)
{
    if (!r->store)
        return;
    for (size_t i = 0; i < r->model->nodes.count; i++)
        free_image(&r->store->images[i]);
    os_mutex_destroy(&r->store->merge_lock);
}

/* Tiles that differ only along a reduction's axes add to the same box of its total. This numbers
 * those boxes from 0. */
static size_t part_number(const pass *p, tile_index tile, const node *total)
{
    int64_t number = 0;
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (!reduction_of(total)->along[axis])
            number = number * tiles_along(&p->grid, axis) + tile.along[axis];
    return (size_t)number;
}

static clf_status allocate_target(run *r, const pass *p, const node *target)
{
    host_image *kept = &r->store->images[target->index];
    const clf_box box = p->reduces ? partial_result_box(target, &p->grid.box) : p->grid.box;
    const size_t bytes = box_bytes(box.extent, &target->shape);
    kept->bound = packed_binding(target, &box, os_allocate_pages(bytes));
    if (!kept->bound.image.data)
        return OUT_OF_MEMORY(r->err);
    /* A stage on the host gets zeros in its outputs, however it is run. */
    if (pass_find(p, target)->stays_on_host)
        memset(kept->bound.image.data, 0, bytes);
    if (!p->reduces)
        return CLF_OK;
    const tile_index last = tile_at(&p->grid, tile_total(&p->grid) - 1);
    kept->has_part = calloc(part_number(p, last, target) + 1, sizeof *kept->has_part);
    return kept->has_part ? CLF_OK : OUT_OF_MEMORY(r->err);
}

clf_status store_begin_pass(run *r, size_t index)
{
    const pass *p = &r->schedule->passes.at[index];
    for (size_t i = 0; p->home == ON_HOST && i < p->images.count; i++)
        if (p->images.at[i].is_target)
            CLF_TRY(allocate_target(r, p, p->images.at[i].node));
    return CLF_OK;
}

/* Merges the packed `part` into a box of a total, row by row. The first part is merely copied. */
static void merge_rows(const binding *total, const clf_box *box, const char *part, bool is_first)
{
    const clf_image *image = &total->image;
    const clf_box own = box_in_binding(*box, total);
    const size_t count = (size_t)own.extent[CLF_X], row_bytes = count * (size_t)image->x_stride;
    for (int64_t i = 0; i < own.extent[CLF_Y] * own.extent[CLF_Z]; i++, part += row_bytes) {
        char *row = (char *)image->data + own.origin[CLF_X] * image->x_stride +
                    (own.origin[CLF_Y] + i % own.extent[CLF_Y]) * image->y_stride +
                    (own.origin[CLF_Z] + i / own.extent[CLF_Y]) * image->z_stride;
        if (is_first)
            memcpy(row, part, row_bytes);
        else
            reduction_of(total->node)->merge(total->node->producer->state, row, part, count);
    }
}

clf_status store_merge(run *r, const pass *p, tile_index tile, const node *total)
{
    const double start = os_seconds();
    const placement *place = &r->images[total->index].in_tile;
    if (!list_reserve(&r->part.at, &r->part.capacity, box_bytes(place->box.extent, &total->shape),
                      1))
        return OUT_OF_MEMORY(r->err);
    const binding part = packed_binding(total, &place->box, r->part.at);
    CLF_TRY(transfer(r, *place, &part, ALL_CHANNELS, OUT_OF_TILE));

    const host_image *kept = &r->store->images[total->index];
    bool *has_part = &kept->has_part[part_number(p, tile, total)];
    os_mutex_lock(&r->store->merge_lock);
    merge_rows(&kept->bound, &place->box, r->part.at, !*has_part);
    *has_part = true;
    os_mutex_unlock(&r->store->merge_lock);
    return profile_transfer(r, "merge", start);
}

clf_status store_end_pass(run *r, size_t index)
{
    const pass *p = &r->schedule->passes.at[index];
    for (const pass_image *image = p->images.at; image < p->images.at + p->images.count; image++) {
        host_image *kept = &r->store->images[image->node->index];
        if (p->reduces && image->is_target && !r->model->gives_parts)
            CLF_TRY(report_from_host(r, image->node->producer, kept->bound.image.data));
        if (r->schedule->materialised[image->node->index].last_pass == index)
            free_image(kept);
    }
    return CLF_OK;
}

/* ---- On the device ------------------------------------------------------------------------ */

clf_status storage_begin_pass(run *r, size_t index)
{
    const pass *p = &r->schedule->passes.at[index];
    for (size_t i = 0; p->home == ON_DEVICE && i < p->images.count; i++) {
        const node *image = p->images.at[i].node;
        placement *resident = &r->images[image->index].resident;
        if (!p->images.at[i].is_target || resident->memory)
            continue;
        allocation *storage = &r->schedule->materialised[image->index].storage;
        const clf_box box = whole_box(&image->shape);
        CLF_TRY(device_reserve(r->dev, storage, box_bytes(box.extent, &image->shape), r->err));
        *resident = packed_placement(storage->memory, &box, image->shape.channels);
    }
    return CLF_OK;
}

void storage_end_pass(run *r, size_t index)
{
    if (!r->schedule->takes_turns)
        return;
    pass *p = &r->schedule->passes.at[index];
    pass_release_buffers(p);
    for (size_t i = 0; i < r->model->nodes.count; i++)
        if (r->schedule->materialised[i].last_pass == index)
            device_release(&r->schedule->materialised[i].storage);
}
