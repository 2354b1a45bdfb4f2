/* Makes a schedule, and shares the memory budget between its passes. */
#include "internal.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* With several tiles for each device, a fast device can take more of them than a slow one. */
enum { TILES_PER_DEVICE = 4 };

/* However little work a pass has, it gets an equal share of the memory divided by this. */
enum { LIGHT_PASS_DIVISOR = 6 };

static void add_up_passes(schedule *sched)
{
    sched->memory = sched->tile_count = 0;
    for (size_t i = 0; i < sched->passes.count; i++) {
        sched->memory += sched->passes.at[i].memory;
        sched->tile_count += (uint64_t)tile_total(&sched->passes.at[i].grid);
    }
}

/* Gives every pass its smallest tiles, and fails if even those do not fit. `untiled` is what a
 * single pass of one tile would need, which is sometimes less. */
static clf_status fit_smallest_tiles(schedule *sched, uint64_t untiled, clf_error *err)
{
    const clf_device_info *info = &sched->given.facts->info;
    for (size_t i = 0; i < sched->passes.count; i++) {
        pass *p = &sched->passes.at[i];
        CLF_TRY(fit_tiles(sched, p, 0, err));
        if (p->largest_buffer > info->largest_allocation)
            return CLF_FAIL(err, CLF_ERROR_MEMORY,
                            "this pipeline needs a buffer of %" PRIu64
                            " bytes, but the largest that %s allows is %" PRIu64,
                            p->largest_buffer, info->name, info->largest_allocation);
    }
    add_up_passes(sched);
    if (sched->memory > sched->given.budget)
        return CLF_FAIL(err, CLF_ERROR_MEMORY,
                        "this pipeline needs at least %" PRIu64
                        " bytes of device memory, but the budget is %" PRIu64,
                        sched->memory < untiled ? sched->memory : untiled, sched->given.budget);
    return CLF_OK;
}

static double work_in_smallest_tiles(const pass *p)
{
    return p->tile_work * (double)tile_total(&p->grid);
}

/* Returns the share of the memory that a pass may take, out of what is left for it and the later
 * passes, which all still have their smallest tiles. Large tiles save most where the work is most.
 * So a light pass, such as one for a statistic, gets less than an equal share. */
static double share_of_pass(const schedule *sched, size_t index)
{
    double work = 0;
    for (size_t i = index; i < sched->passes.count; i++)
        work += work_in_smallest_tiles(&sched->passes.at[i]);
    const double equal = 1 / (double)(sched->passes.count - index);
    return fmin(
        fmax(work_in_smallest_tiles(&sched->passes.at[index]) / work, equal / LIGHT_PASS_DIVISOR),
        equal);
}

/* Lets each pass grow its smallest tiles by its share of the memory that is left. What one pass
 * does not use goes to the later ones. */
static clf_status share_remaining_memory(schedule *sched, clf_error *err)
{
    const clf_plan_options *options = sched->given.options;
    uint64_t left = sched->given.budget - sched->memory;
    /* The point of streaming is to use little of the host's memory, which such a device shares. */
    if (options->host_memory && !options->memory && sched->given.facts->info.shares_host_memory)
        left = left < options->host_memory / 2 ? left : options->host_memory / 2;
    for (size_t i = 0; i < sched->passes.count; i++) {
        pass *p = &sched->passes.at[i];
        const uint64_t smallest = p->memory;
        CLF_TRY(fit_tiles(sched, p, smallest + (uint64_t)((double)left * share_of_pass(sched, i)),
                          err));
        left = left + smallest - p->memory;
    }
    return CLF_OK;
}

static clf_status choose_passes(schedule *sched, bool must_be_tileable, clf_error *err)
{
    const schedule_inputs *given = &sched->given;
    uint64_t untiled = UINT64_MAX;
    if (!given->options->tile && !must_be_tileable) {
        CLF_TRY(add_single_pass(sched, err));
        pass *whole = &sched->passes.at[0];
        CLF_TRY(plan_buffers(given->model, whole, err));
        if (whole->largest_buffer <= given->facts->info.largest_allocation)
            untiled = whole->memory;
        const uint64_t host_budget = given->options->host_memory;
        const bool fits_host = !host_budget || slab_bytes(given->model, whole) <= host_budget;
        if (untiled <= given->budget && fits_host)
            return CLF_OK;
        remove_passes(sched);
    }
    CLF_TRY(add_tileable_passes(sched, err));
    CLF_TRY(fit_smallest_tiles(sched, untiled, err));
    return share_remaining_memory(sched, err);
}

static clf_status build(schedule *sched, bool must_be_tileable, clf_error *err)
{
    const model *m = sched->given.model;
    /* A model may have no stages, and calloc need not give memory for none. */
    sched->task_by_stage = calloc(m->stages.count + 1, sizeof *sched->task_by_stage);
    sched->materialised = calloc(m->nodes.count, sizeof *sched->materialised);
    if (!sched->task_by_stage || !sched->materialised)
        return OUT_OF_MEMORY(err);
    for (size_t i = 0; i < m->stages.count; i++)
        CLF_TRY(choose_variant(&sched->given.choices[i], err));
    CLF_TRY(make_tasks(sched, err));
    CLF_TRY(choose_passes(sched, must_be_tileable, err));
    add_up_passes(sched);
    return CLF_OK;
}

clf_status schedule_create(const schedule_inputs *given, bool must_be_tileable, schedule **made,
                           clf_error *err)
{
    *made = calloc(1, sizeof **made);
    if (!*made)
        return OUT_OF_MEMORY(err);
    (*made)->given = *given;
    const clf_status status = build(*made, must_be_tileable, err);
    if (status)
        schedule_destroy(made);
    return status;
}

void schedule_destroy(schedule **handle)
{
    schedule *sched = *handle;
    if (!sched)
        return;
    const model *m = sched->given.model;
    remove_passes(sched);
    for (size_t i = 0; sched->task_by_stage && i < m->stages.count; i++)
        task_free(&sched->task_by_stage[i]);
    for (size_t i = 0; sched->materialised && i < m->nodes.count; i++)
        device_release(&sched->materialised[i].storage);
    for (size_t i = 0; i < m->output_count; i++)
        device_release(&sched->stand_ins[i]);
    free(sched->passes.at);
    free(sched->materialised);
    free(sched->tasks.at);
    free(sched->task_by_stage);
    free(sched);
    *handle = NULL;
}

bool schedule_follow_box(schedule *sched)
{
    const schedule_inputs *given = &sched->given;
    if (sched->passes.count != 1 || sched->tile_count != 1 || given->options->tile)
        return false;
    pass *p = &sched->passes.at[0];
    p->grid = single_tile(given->box);
    /* A failure needs no message here, because making a new schedule will meet it again. */
    if (update_buffer_plan(given->model, p, NULL))
        return false;
    add_up_passes(sched);
    return p->memory <= given->budget && p->largest_buffer <= given->facts->info.largest_allocation;
}

/* Along each axis, all devices take the smallest tile that any of them has. */
static clf_status agree_on_tiles(schedule *const *schedules, size_t count, size_t pass_index,
                                 clf_error *err)
{
    pass *first = &schedules[0]->passes.at[pass_index];
    for (size_t i = 1; i < count; i++)
        for (int axis = 0; axis < CLF_AXES; axis++)
            first->grid.tile[axis] = clf_min(first->grid.tile[axis],
                                             schedules[i]->passes.at[pass_index].grid.tile[axis]);
    if (!schedules[0]->given.options->tile)
        CLF_TRY(cut_tiles(schedules[0], first, TILES_PER_DEVICE * (int64_t)count, err));
    const tile_grid agreed = first->grid;
    for (size_t i = 0; i < count; i++) {
        pass *p = &schedules[i]->passes.at[pass_index];
        p->grid = agreed;
        CLF_TRY(plan_buffers(schedules[i]->given.model, p, err));
    }
    return CLF_OK;
}

clf_status schedules_share_tiles(schedule *const *schedules, size_t count, clf_error *err)
{
    /* Which images are materialised depends only on the model, so all have the same passes. */
    for (size_t i = 0; i < schedules[0]->passes.count; i++)
        if (!schedules[0]->passes.at[i].materialises)
            CLF_TRY(agree_on_tiles(schedules, count, i, err));
    for (size_t i = 0; i < count; i++)
        add_up_passes(schedules[i]);
    return CLF_OK;
}
