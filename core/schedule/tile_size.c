/* Chooses the size of a pass's tiles, by halving them until they fit.
 *
 * Each tile computes its halo again, so smaller tiles waste more work. The tiles are therefore
 * always halved along the axis where that wastes least.
 */
#include "internal.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Tiles get no shorter than this, unless the pass shrinks a much larger region into each, or
     * its alignment keeps LARGE_BLOCK pixels together, such as a whole slice. */
    SMALLEST_TILE = 8,
    MUCH_LARGER = 8,
    LARGE_BLOCK = 64 * 64,
    /* Short rows are slow to copy and to filter, as if each had this many more samples of halo. */
    ROW_PENALTY = 64,
    /* The thinnest slabs are judged by this many. A picture has one for each row, and looking at
     * them all would take most of the time of planning. */
    SAMPLED_LAYERS = 64,
};

/* A slab is mostly halo once it is less than this many times as large as the thinnest. Halving the
 * tiles would then save less than a fifth of it. */
#define MOSTLY_HALO (5.0 / 3)
/* Halving a tile of SMALLEST_TILE must leave at most this share of its samples. */
#define WORTHWHILE_SHARE (2.0 / 3)

/* ---- Alignment ---------------------------------------------------------------------------- */

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* One step along an axis of a pass's grid is `samples` / `steps` along an axis of an image. Both
 * are 0 if there is no such ratio. */
typedef struct scale {
    int axis;
    int64_t samples, steps;
} scale;

static scale scale_of_input(scale out, const clf_reach *reach)
{
    if (!out.steps || reach->access != CLF_ACCESS_WINDOW || reach->box_reach)
        return (scale){0};
    int axis = 0;
    while (output_axis_of(reach, axis) != out.axis)
        axis++;
    const int64_t samples = out.samples * reach->step[axis],
                  steps = out.steps * reach->divisor[axis];
    const int64_t common = clf_max(common_divisor(samples, steps), 1);
    const bool is_sane = clf_max(samples, steps) / common <= CLF_MAX_EXTENT;
    return is_sane ? (scale){axis, samples / common, steps / common} : (scale){0};
}

/* A stage whose region lacks its alignment computes a wider one, which is right but wasteful. So
 * the tiles follow the largest alignment, as it appears after any scaling. Only a reduction must
 * have its own, or tiles would overlap. `scales` is scratch memory, by node. */
static int64_t alignment_along(const pass *p, int axis, scale *scales)
{
    for (size_t i = 0; i < p->images.count; i++)
        scales[p->images.at[i].node->index] =
            p->images.at[i].is_target ? (scale){axis, 1, 1} : (scale){0};
    const int64_t length = p->grid.box.extent[axis];
    int64_t wanted = 1, required = 1;
    for (size_t i = p->tasks.count; i-- > 0;) {
        const wiring *ports = &p->tasks.at[i]->ports;
        scale out = {0};
        for (int port = 0; !out.steps && port < ports->output_count; port++)
            out = scales[ports->out[port]->index];
        const int64_t own = ports->alignment[out.axis];
        if (out.steps && own > 1)
            wanted =
                clf_max(wanted, own * out.steps / common_divisor(own * out.steps, out.samples));
        if (p->reduces && ports->reduces && own > 1 && required < length)
            required *= own / common_divisor(required, own);
        for (int port = 0; port < ports->input_count; port++)
            if (ports->in[port] && !scales[ports->in[port]->index].steps)
                scales[ports->in[port]->index] = scale_of_input(out, &ports->reach[port]);
    }
    return clf_round_up(wanted, required);
}

clf_status find_alignment(const model *m, pass *p, clf_error *err)
{
    scale *scales = calloc(m->nodes.count, sizeof *scales);
    if (!scales)
        return OUT_OF_MEMORY(err);
    for (int axis = 0; axis < CLF_AXES; axis++)
        p->alignment[axis] = alignment_along(p, axis, scales);
    free(scales);
    return CLF_OK;
}

/* ---- Halving ------------------------------------------------------------------------------ */

bool is_tileable(const schedule *sched, const pass *p)
{
    /* A pass that brings an input to the device only copies it, and tiles would save no memory. */
    if (p->home == ON_DEVICE && p->tasks.count == 0)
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

/* This measures the regions of one tile, in pixels. */
typedef struct tile_load {
    double pixels, largest;
    double cost; /* This adds ROW_PENALTY to each row. */
} tile_load;

/* Measures a tile in the middle of a grid, which has a halo on all sides. */
static tile_load load_of(const pass *p, const tile_grid *grid, clf_box *regions)
{
    tile_index middle;
    for (int axis = 0; axis < CLF_AXES; axis++)
        middle.along[axis] = (tiles_along(grid, axis) - 1) / 2;
    regions_for_tile(p, grid, middle, regions);
    tile_load load = {0};
    for (size_t i = 0; i < p->images.count; i++) {
        const int64_t *extent = regions[p->images.at[i].node->index].extent;
        const double pixels = (double)clf_volume(extent);
        load.pixels += pixels;
        load.largest = fmax(load.largest, pixels);
        load.cost += pixels + (double)(ROW_PENALTY * extent[CLF_Y] * extent[CLF_Z]);
    }
    return load;
}

static tile_grid halved(const pass *p, int axis, int64_t least)
{
    tile_grid grid = p->grid;
    const int64_t half = clf_max(clf_div_up(grid.tile[axis], 2), least);
    grid.tile[axis] = clf_min(clf_round_up(half, p->alignment[axis]), grid.tile[axis]);
    return grid;
}

static bool has_large_blocks(const pass *p)
{
    int64_t block[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++)
        block[axis] = clf_min(p->alignment[axis], p->grid.tile[axis]);
    return clf_volume(block) >= LARGE_BLOCK;
}

/* Halves the tiles along the best of the axes from x to `last_axis`. Returns false if they can get
 * no smaller. `regions` is scratch memory. */
static bool halve_tiles(pass *p, int last_axis, clf_box *regions)
{
    const tile_load now = load_of(p, &p->grid, regions);
    const bool shrinks = now.largest >= MUCH_LARGER * (double)clf_volume(p->grid.tile);
    const bool may_be_thin = shrinks || has_large_blocks(p);
    tile_grid best = p->grid;
    double least_waste = INFINITY;
    for (int axis = last_axis; axis >= CLF_X; axis--) {
        const bool is_short = p->grid.tile[axis] <= SMALLEST_TILE;
        const tile_grid trial = halved(p, axis, is_short && may_be_thin ? 1 : SMALLEST_TILE);
        if (trial.tile[axis] == p->grid.tile[axis])
            continue;
        const tile_load load = load_of(p, &trial, regions);
        /* A cut that is less than a half also gains less, and so is judged for each halving. */
        const double cut = (double)p->grid.tile[axis] / (double)trial.tile[axis];
        const double waste = (load.cost * cut / now.cost - 1) / log2(cut);
        if (waste < least_waste && (!is_short || load.pixels <= WORTHWHILE_SHARE * now.pixels)) {
            best = trial;
            least_waste = waste;
        }
    }
    p->grid = best;
    return least_waste < INFINITY;
}

/* Halves the tiles along the axis that streams, until the pass fits the host's budget or its slabs
 * are mostly halo. */
static void thin_slabs(const schedule *sched, pass *p, clf_box *regions)
{
    const int axis = stream_axis(p->grid.box.extent);
    const int64_t thickest = p->grid.tile[axis];
    p->grid.tile[axis] = clf_min(p->alignment[axis], thickest);
    const host_need least = host_need_of(sched, p, SAMPLED_LAYERS, regions);
    p->grid.tile[axis] = thickest;
    /* If what no tiling can shrink exceeds the budget, the slabs still get a part of that. */
    const uint64_t budget = sched->given.options->host_memory;
    const uint64_t fixed = least.kept + least.single_slabs;
    const double enough = fmax((double)(fixed < budget ? budget - fixed : budget / 2),
                               MOSTLY_HALO * (double)least.slabs);
    while ((double)host_bytes(host_need_of(sched, p, ALL_LAYERS, regions)) >
           (double)fixed + enough) {
        const tile_grid thinner = halved(p, axis, 1);
        if (thinner.tile[axis] == p->grid.tile[axis])
            break;
        p->grid = thinner;
    }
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
        p->grid.tile[axis] = clf_min(clf_round_up(forced, p->alignment[axis]), p->grid.tile[axis]);
    clf_box *regions = regions_create(sched->given.model);
    if (!regions)
        return OUT_OF_MEMORY(err);
    if (options->host_memory)
        thin_slabs(sched, p, regions);
    const clf_status status = halve_until_it_fits(sched, p, budget, regions, err);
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
