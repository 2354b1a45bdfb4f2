/* Works out the slabs of streamed images, and how much of the host's memory a pass takes.
 *
 * A slab is the whole slices, or the whole rows of a single slice, that a layer of tiles touches.
 * An input need not stream along the same axis as the grid. If it does not, as after a
 * transposition or when one slice serves a whole stack, all layers simply get the same slab.
 */
#include "internal.h"

#include <stdlib.h>

int64_t layer_count(const pass *p)
{
    return tiles_along(&p->grid, stream_axis(p->grid.box.extent));
}

/* Returns the slices that the first tile of a layer would need if it were as wide as the layer, or
 * else as narrow as a pixel. */
static span slices_needed(const pass *p, int64_t layer, bool is_wide, const node *image,
                          clf_box *regions)
{
    const int axis = stream_axis(p->grid.box.extent);
    tile_grid grid = p->grid;
    for (int faster = CLF_X; faster < axis; faster++)
        grid.tile[faster] = is_wide ? grid.box.extent[faster] : 1;
    tile_index tile = {0};
    tile.along[axis] = layer;
    regions_for_tile(p, &grid, tile, regions);
    return span_of(&regions[image->index], stream_axis(image->shape.extent));
}

span slab_for_layer(const pass *p, int64_t layer, const node *image, clf_box *regions)
{
    const span most = slices_needed(p, layer, true, image, regions);
    if (!pass_wraps(p) || tile_total(&p->grid) == layer_count(p))
        return most;
    /* A narrow tile may take another way round a wrapped image than the wide one. */
    const span least = slices_needed(p, layer, false, image, regions);
    const bool is_shared = least.begin == most.begin && least.end == most.end;
    return is_shared ? most : (span){0, image->shape.extent[stream_axis(image->shape.extent)]};
}

/* Looks at no more than `most_layers`, which are spread evenly from the first to the last. */
static slab_plan survey_slabs(const pass *p, const node *image, int64_t most_layers,
                              clf_box *regions)
{
    slab_plan plan = {.all = {INT64_MAX, INT64_MIN}};
    const int64_t layers = layer_count(p), count = clf_min(layers, most_layers);
    for (int64_t i = 0; i < count; i++) {
        const int64_t layer = count < layers ? i * (layers - 1) / (count - 1) : i;
        const span slab = slab_for_layer(p, layer, image, regions);
        plan.all = (span){clf_min(plan.all.begin, slab.begin), clf_max(plan.all.end, slab.end)};
        plan.thickest = clf_max(plan.thickest, slab.end - slab.begin);
    }
    const int64_t length = image->shape.extent[stream_axis(image->shape.extent)];
    if (plan.all.end - plan.all.begin >= length)
        plan.all = (span){0, length};
    plan.is_one_slab = 2 * plan.thickest > plan.all.end - plan.all.begin;
    return plan;
}

slab_plan plan_slabs(const pass *p, const node *image, clf_box *regions)
{
    return survey_slabs(p, image, ALL_LAYERS, regions);
}

span own_slices(const pass *p, int64_t layer, const node *output)
{
    const int axis = stream_axis(output->shape.extent);
    const int64_t begin = layer * p->grid.tile[axis];
    return (span){begin, clf_min(begin + p->grid.tile[axis], output->shape.extent[axis])};
}

size_t bytes_of_slices(const node *image, int64_t count)
{
    clf_box slices = whole_box(&image->shape);
    slices.extent[stream_axis(slices.extent)] = count;
    return box_bytes(slices.extent, &image->shape);
}

host_need host_need_of(const schedule *sched, const pass *p, int64_t most_layers, clf_box *regions)
{
    const model *m = sched->given.model;
    host_need need = {.kept = materialised_bytes(sched, p, ON_HOST)};
    for (size_t i = 0; sched->given.options->host_memory && i < host_image_count(m); i++) {
        const node *image = host_image_node(m, i);
        const bool is_input = i < m->input_count;
        if (!pass_uses_host_image(m, p, i))
            continue;
        const slab_plan plan = survey_slabs(p, image, most_layers, regions);
        /* While the device works on one slab, a second is being read or written. */
        if (is_input && plan.is_one_slab)
            need.single_slabs += bytes_of_slices(image, plan.all.end - plan.all.begin);
        else
            need.slabs += bytes_of_slices(image, clf_min(layer_count(p), 2) * plan.thickest);
    }
    return need;
}

clf_status largest_host_need(const schedule *sched, host_need *largest, clf_error *err)
{
    *largest = (host_need){0};
    clf_box *regions = regions_create(sched->given.model);
    if (!regions)
        return OUT_OF_MEMORY(err);
    for (size_t i = 0; i < sched->passes.count; i++) {
        const host_need need = host_need_of(sched, &sched->passes.at[i], ALL_LAYERS, regions);
        if (host_bytes(need) > host_bytes(*largest))
            *largest = need;
    }
    free(regions);
    return CLF_OK;
}
