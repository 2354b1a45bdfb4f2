/* Chooses the size of a pass's tiles, by halving them until they fit.
 *
 * Each tile computes its halo again, so smaller tiles waste more work. The tiles are therefore
 * always halved along the axis where that wastes least.
 */
#include "internal.h"

#include <stdlib.h>

enum {
    SMALLEST_TILE = 8,
    /* Short rows are slow to copy and to filter, as if each had this many more samples of halo. */
    ROW_PENALTY = 64,
    /* A slab that would shrink by less than this is mostly halo, and is not made thinner. */
    LEAST_PERCENT_SAVED = 20,
};

static int64_t tile_alignment(const pass *p, int axis)
{
    int64_t alignment = 1;
    for (size_t i = 0; i < p->tasks.count; i++)
        alignment = clf_max(alignment, p->tasks.at[i]->ports.alignment[axis]);
    return alignment;
}

static bool is_tileable(const schedule *sched, const pass *p)
{
    /* A pass that materialises an input only copies it, and tiles would save no memory. */
    if (p->materialises && p->tasks.count == 0)
        return false;
    /* A host that asks for a box supplies only the samples that the whole box depends on. With a
     * wrapped border after a crop, one tile of the box can take another way round the image than
     * the box does, and so need samples that the host has not supplied. */
    if (sched->given.box && pass_wraps(p))
        return false;
    for (size_t i = 0; i < p->tasks.count; i++)
        if (!p->tasks.at[i]->ports.is_tileable)
            return false;
    return true;
}

/* Returns how many times longer than the tile the longest region would be along an axis, if tiles
 * had this length there. It looks at a tile in the middle, which has a halo on both sides. */
static double overhead_of(const pass *p, int axis, int64_t length, clf_box *regions)
{
    tile_grid trial = p->grid;
    trial.tile[axis] = length;
    tile_index middle = {0};
    middle.along[axis] = tiles_along(&trial, axis) / 2;
    regions_for_tile(p, &trial, middle, regions);
    int64_t longest = 0;
    for (size_t i = 0; i < p->images.count; i++)
        longest = clf_max(longest, regions[p->images.at[i].node->index].extent[axis]);
    return (double)(longest + (axis == CLF_X ? ROW_PENALTY : 0)) / (double)length;
}

/* Halves the tiles along the best of the axes from x to `last_axis`. Returns false if they can get
 * no smaller. `regions` is scratch memory. */
static bool halve_tiles(pass *p, int last_axis, clf_box *regions)
{
    int best_axis = -1;
    int64_t best_length = 0;
    double least_overhead = 0;
    for (int axis = last_axis; axis >= CLF_X; axis--) {
        const int64_t half = clf_max(clf_div_up(p->grid.tile[axis], 2), SMALLEST_TILE);
        const int64_t length = clf_round_up(half, tile_alignment(p, axis));
        if (length >= p->grid.tile[axis])
            continue;
        const double overhead = overhead_of(p, axis, length, regions);
        if (best_axis < 0 || overhead < least_overhead) {
            best_axis = axis;
            best_length = length;
            least_overhead = overhead;
        }
    }
    if (best_axis >= 0)
        p->grid.tile[best_axis] = best_length;
    return best_axis >= 0;
}

/* Halves the tiles along the axis that streams, until the slabs fit the host's budget or would be
 * mostly halo. */
static clf_status thin_slabs(const schedule *sched, pass *p, clf_error *err)
{
    const model *m = sched->given.model;
    const int axis = stream_axis(p->grid.box.extent);
    CLF_TRY(plan_buffers(m, p, err));
    for (uint64_t bytes; (bytes = slab_bytes(m, p)) > sched->given.options->host_memory;) {
        const int64_t before = p->grid.tile[axis];
        p->grid.tile[axis] = clf_round_up(clf_div_up(before, 2), tile_alignment(p, axis));
        CLF_TRY(plan_buffers(m, p, err));
        /* The first two cuts save little, but lead to those that do. The first cut brings a second
         * slab, and the second gives a slab a halo on both sides. */
        const bool is_early_cut = before > p->grid.box.extent[axis] / 4;
        const bool saves = slab_bytes(m, p) <= bytes - bytes / 100 * LEAST_PERCENT_SAVED;
        if (p->grid.tile[axis] >= before || !(is_early_cut || saves)) {
            p->grid.tile[axis] = before;
            break;
        }
    }
    return CLF_OK;
}

static clf_status halve_until_it_fits(const schedule *sched, pass *p, uint64_t budget,
                                      clf_box *regions, clf_error *err)
{
    /* Nothing fits a budget of 0, so only the last and smallest size needs its buffers planned. */
    while (budget == 0 && halve_tiles(p, CLF_Z, regions))
        continue;
    for (;;) {
        CLF_TRY(plan_buffers(sched->given.model, p, err));
        const bool fits =
            p->memory <= budget && p->largest_buffer <= sched->given.facts->info.largest_allocation;
        if (fits || !halve_tiles(p, CLF_Z, regions))
            return CLF_OK;
    }
}

clf_status fit_tiles(const schedule *sched, pass *p, uint64_t budget, clf_error *err)
{
    const clf_plan_options *options = sched->given.options;
    p->grid = single_tile(&p->grid.box);
    if (!is_tileable(sched, p))
        return plan_buffers(sched->given.model, p, err);

    const int64_t forced = clf_min(options->tile, CLF_MAX_EXTENT);
    for (int axis = 0; forced && axis < CLF_AXES; axis++)
        p->grid.tile[axis] =
            clf_min(clf_round_up(forced, tile_alignment(p, axis)), p->grid.tile[axis]);
    if (options->host_memory)
        CLF_TRY(thin_slabs(sched, p, err));
    clf_box *regions = regions_create(sched->given.model);
    const clf_status status =
        regions ? halve_until_it_fits(sched, p, budget, regions, err) : OUT_OF_MEMORY(err);
    free(regions);
    return status;
}

static int64_t tiles_up_to_axis(const tile_grid *grid, int last_axis)
{
    int64_t count = 1;
    for (int axis = CLF_X; axis <= last_axis; axis++)
        count *= tiles_along(grid, axis);
    return count;
}

clf_status cut_tiles(const schedule *sched, pass *p, int64_t count, clf_error *err)
{
    if (!is_tileable(sched, p))
        return CLF_OK;
    clf_box *regions = regions_create(sched->given.model);
    if (!regions)
        return OUT_OF_MEMORY(err);
    /* Only one slab of a streamed image is at hand, so only its tiles can be worked on together. */
    const bool streams = sched->given.options->host_memory != 0;
    const int last_axis = streams ? stream_axis(p->grid.box.extent) - 1 : CLF_Z;
    while (tiles_up_to_axis(&p->grid, last_axis) < count && halve_tiles(p, last_axis, regions))
        continue;
    free(regions);
    return CLF_OK;
}
