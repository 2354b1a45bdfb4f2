/* Runs a schedule from start to end: binds the host's images, and goes through the passes. */
#include "internal.h"

#include <math.h>

/* Tiles at the far edges are smaller than the others, and so are less work. */
static double work_of_tile(const pass *p, tile_index tile)
{
    double work = p->tile_work;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const double tiles = (double)p->grid.box.extent[axis] / (double)p->grid.tile[axis];
        work *= fmin(1, tiles - (double)tile.along[axis]);
    }
    return work;
}

static clf_status run_tiles(run *r, pass *p, span tiles)
{
    for (int64_t number = tiles.begin; number < tiles.end; number++) {
        const tile_index tile = tile_at(&p->grid, number);
        r->progress.tile_end += work_of_tile(p, tile);
        CLF_TRY(run_tile(r, p, tile));
    }
    return CLF_OK;
}

/* Only one layer's slabs are at hand at a time. With no slabs, all tiles count as one layer. */
static clf_status run_layers(run *r, team *others, size_t index)
{
    pass *p = &r->schedule->passes.at[index];
    const int64_t layers = has_slabs(r, p) || r->schedule->has_bands ? layer_count(p) : 1;
    const int64_t tiles_each = tile_total(&p->grid) / layers;
    for (int64_t layer = 0; layer < layers; layer++) {
        const span tiles = {layer * tiles_each, (layer + 1) * tiles_each};
        CLF_TRY(slabs_open(r, p, layer));
        CLF_TRY(bands_open(r, p, layer));
        CLF_TRY(others && can_be_shared(p) ? team_run_tiles(r, others, index, tiles)
                                           : run_tiles(r, p, tiles));
        CLF_TRY(bands_close(r, p, layer));
        CLF_TRY(slabs_close(r, p, layer));
    }
    return CLF_OK;
}

/* `others` is NULL for a run on one device. */
static clf_status run_pass(run *r, team *others, size_t index)
{
    CLF_TRY(slabs_begin_pass(r, &r->schedule->passes.at[index]));
    CLF_TRY(store_begin_pass(r, index));
    CLF_TRY(storage_begin_pass(r, index));
    CLF_TRY(run_layers(r, others, index));
    if (others)
        CLF_TRY(team_end_pass(r, others, index));
    storage_end_pass(r, index);
    return store_end_pass(r, index);
}

static clf_status run_passes(run *r, const run_device *devices, size_t count)
{
    const schedule *sched = r->schedule;
    CLF_TRY(bindings_open(r));
    find_resident_images(r);
    for (size_t i = 0; i < sched->passes.count; i++)
        r->progress.total += pass_work(&sched->passes.at[i]);
    team *others = NULL;
    clf_status status = count > 1 ? team_create(r, devices + 1, count - 1, &others) : CLF_OK;
    for (size_t i = 0; !status && i < sched->passes.count; i++) {
        status = run_pass(r, others, i);
        r->memory_advice = status ? advice_of_pass(&sched->passes.at[i]) : NULL;
    }
    team_destroy(others, status != CLF_OK);
    return status ? status : bindings_deliver_stand_ins(r);
}

/* Another try needs the inputs as they were. It must also know what a streamed output has got,
 * which it does not after a region callback has failed. */
static bool can_start_over(const run *r)
{
    for (size_t i = 0; r->has_delivered && i < r->model->input_count; i++)
        if (r->bindings[i].is_overwritten)
            return false;
    return !r->has_broken_stream;
}

static void add_counts(device_counts *sum, const device_counts *counts)
{
    sum->launches += counts->launches;
    sum->uploads += counts->uploads;
    sum->downloads += counts->downloads;
    sum->allocations += counts->allocations;
    sum->builds += counts->builds;
    sum->longest_launch = fmax(sum->longest_launch, counts->longest_launch);
}

clf_status run_on_devices(const run_device *devices, size_t count, const run_request *request,
                          run_history *history, run_outcome *outcome, clf_error *err)
{
    for (size_t i = 0; i < count; i++)
        devices[i].dev->counts = (device_counts){0};
    binding bindings[2 * MAX_GRAPH_PORTS];
    bindings_init(devices[0].schedule->given.model, request, bindings);

    run r;
    clf_status status = run_init(&r, &devices[0], request, bindings, err);
    r.shares_tiles = count > 1;
    r.history = history;
    host_store store;
    if (!status)
        status = store_init(&r, &store);
    if (!status)
        status = bindings_close(&r, run_passes(&r, devices, count));
    *outcome = (run_outcome){.failed_task = r.failed_task,
                             .give_up_cause = r.give_up_cause,
                             .memory_advice = r.memory_advice,
                             .can_start_over = can_start_over(&r)};
    for (size_t i = 0; i < count; i++)
        add_counts(&outcome->counts, &devices[i].dev->counts);
    store_free(&r);
    run_free(&r);
    return status;
}
