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

static clf_status run_pass(run *r, pass *p)
{
    for (int64_t number = 0; number < tile_total(&p->grid); number++) {
        const tile_index tile = tile_at(&p->grid, number);
        r->progress.tile_end += work_of_tile(p, tile);
        CLF_TRY(slabs_open(r, p, tile));
        CLF_TRY(run_tile(r, p, tile));
        CLF_TRY(slabs_close(r, p, tile));
    }
    return CLF_OK;
}

static clf_status run_passes(run *r, const run_device *devices, size_t count)
{
    schedule *sched = r->schedule;
    CLF_TRY(bindings_open(r));
    CLF_TRY(find_resident_images(r));
    for (size_t i = 0; i < sched->passes.count; i++)
        r->progress.total += pass_work(&sched->passes.at[i]);
    for (size_t i = 0; i < sched->passes.count; i++) {
        if (r->shares_tiles && !sched->passes.at[i].materialises)
            return share_passes(r, devices, count, i);
        CLF_TRY(run_pass(r, &sched->passes.at[i]));
    }
    return bindings_deliver_stand_ins(r);
}

/* Delivering cannot be undone for a streamed output, whose callback takes each part only once, nor
 * for an output that overwrites an input. */
static bool can_start_over(const run *r)
{
    for (size_t i = 0; r->has_delivered && i < host_image_count(r->model); i++) {
        const binding *bound = &r->bindings[i];
        if (bound->is_output ? r->request->images[i].region != NULL : bound->is_overwritten)
            return false;
    }
    return true;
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
                          run_outcome *outcome, clf_error *err)
{
    for (size_t i = 0; i < count; i++)
        devices[i].dev->counts = (device_counts){0};
    binding bindings[2 * MAX_GRAPH_PORTS];
    bindings_init(devices[0].schedule->given.model, request, bindings);

    run r;
    clf_status status = run_init(&r, &devices[0], request, bindings, err);
    r.shares_tiles = count > 1;
    if (!status)
        status = bindings_close(&r, run_passes(&r, devices, count));
    *outcome = (run_outcome){.failed_task = r.failed_task, .can_start_over = can_start_over(&r)};
    for (size_t i = 0; i < count; i++)
        add_counts(&outcome->counts, &devices[i].dev->counts);
    run_free(&r);
    return status;
}
