/* Cuts work that would fit in one tile into bands, so that transfers and kernels can overlap.
 *
 * With n bands, the bus is busy both ways for all but the first and the last, so more bands are
 * better. But each band computes its halo again. The count is therefore the largest that wastes
 * little. run/bands.c moves the samples.
 */
#include "internal.h"

#include <stdlib.h>

enum {
    MOST_BANDS = 24,
    /* A GPU does about ten times this many operations while one byte crosses the bus. */
    WASTED_OPERATIONS_PER_BYTE = 40,
};

static size_t whole_bytes(const node *image)
{
    return box_bytes(image->shape.extent, &image->shape);
}

/* Returns the bytes of an image's thickest slab, or 0 unless the slabs move steadily down it. */
static size_t band_bytes(const pass *p, const node *image, clf_box *regions)
{
    const int axis = stream_axis(image->shape.extent);
    const int64_t length = image->shape.extent[axis];
    span before = {0};
    int64_t thickest = 0;
    for (int64_t layer = 0; layer < layer_count(p); layer++) {
        const span slab = slab_for_layer(p, layer, image, regions);
        if (slab.begin < before.begin || slab.end < before.end || slab.end <= slab.begin)
            return 0;
        thickest = clf_max(thickest, slab.end - slab.begin);
        before = slab;
    }
    const bool is_steady = before.end <= length && 2 * thickest <= length;
    return is_steady ? bytes_of_slices(image, thickest) : 0;
}

/* Plans the rings for the present bands, and returns whether all large images have one and fit. */
static bool plan_rings(schedule *sched, const pass *p, clf_box *regions)
{
    const model *m = sched->given.model;
    add_up_passes(sched);
    for (size_t i = 0; i < host_image_count(m); i++) {
        const node *image = host_image_node(m, i);
        const bool is_large =
            pass_uses_host_image(m, p, i) && whole_bytes(image) >= LEAST_BAND_BYTES;
        const size_t bytes = is_large ? band_bytes(p, image, regions) : 0;
        if (is_large && !bytes)
            return false;
        sched->band_rings[i].planned_bytes = bytes;
        sched->memory += BAND_BUFFERS * bytes;
    }
    return sched->memory <= sched->given.budget;
}

static bool can_have_bands(const schedule *sched)
{
    const model *m = sched->given.model;
    const pass *p = &sched->passes.at[0];
    bool is_plain = sched->passes.count == 1 && sched->tile_count == 1 && is_tileable(sched, p) &&
                    !pass_wraps(p) && !keeps_on_host(sched, NULL);
    /* An output that is simply an input has no kernel to put it in its ring. */
    for (size_t i = 0; i < m->output_count; i++)
        is_plain &= m->outputs[i]->producer != NULL;
    return is_plain;
}

static clf_status choose_bands(schedule *sched, clf_box *regions, clf_error *err)
{
    const model *m = sched->given.model;
    pass *p = &sched->passes.at[0];
    size_t largest = 0;
    for (size_t i = 0; i < host_image_count(m); i++)
        if (pass_uses_host_image(m, p, i) && whole_bytes(host_image_node(m, i)) > largest)
            largest = whole_bytes(host_image_node(m, i));
    const double most_work = pass_work(p) + WASTED_OPERATIONS_PER_BYTE * (double)largest;
    const int axis = stream_axis(p->grid.box.extent);
    const int64_t length = p->grid.box.extent[axis];
    for (int64_t count = clf_min(MOST_BANDS, (int64_t)largest / LEAST_BAND_BYTES);
         count >= FEWEST_BANDS && !sched->has_bands; count = count * 3 / 4) {
        p->grid.tile[axis] =
            clf_min(clf_round_up(clf_div_up(length, count), p->alignment[axis]), length);
        CLF_TRY(plan_buffers(m, p, err));
        sched->has_bands = layer_count(p) >= FEWEST_BANDS && pass_work(p) <= most_work &&
                           plan_rings(sched, p, regions);
    }
    return CLF_OK;
}

clf_status schedule_cut_into_bands(schedule *sched, clf_error *err)
{
    if (!can_have_bands(sched))
        return CLF_OK;
    clf_box *regions = regions_create(sched->given.model);
    const clf_status status = regions ? choose_bands(sched, regions, err) : OUT_OF_MEMORY(err);
    free(regions);
    return status;
}
