/* Makes a schedule: in one tile if that fits, and otherwise in tiled passes. */
#include "internal.h"

#include <stdlib.h>

/* With several tiles for each device, a fast device can take more of them than a slow one. */
enum { TILES_PER_DEVICE = 4 };

/* Adds the pass of one tile, and takes it back unless it fits both budgets. `*needed` gets its
 * device memory, unless some buffer is too large for the device. */
static clf_status try_single_pass(schedule *sched, uint64_t *needed, clf_error *err)
{
    const schedule_inputs *given = &sched->given;
    CLF_TRY(add_single_pass(sched, err));
    pass *whole = &sched->passes.at[0];
    CLF_TRY(plan_buffers(given->model, whole, err));
    if (whole->largest_buffer <= given->facts->info.largest_allocation)
        *needed = whole->memory;
    host_need need;
    CLF_TRY(largest_host_need(sched, &need, err));
    if (*needed > given->budget || host_bytes(need) > given->options->host_memory)
        remove_passes(sched);
    return CLF_OK;
}

static clf_status choose_passes(schedule *sched, bool must_be_tileable, clf_error *err)
{
    const schedule_inputs *given = &sched->given;
    const bool tries_one_tile = !given->options->tile && !must_be_tileable;
    /* A box is a tile too, of which other processes compute the neighbours. */
    const bool leaves_out_inputs =
        tries_one_tile && !given->box && has_inputs_for_tiles(given->model);
    CLF_TRY(make_tasks(sched, leaves_out_inputs, err));
    uint64_t untiled = UINT64_MAX;
    if (tries_one_tile)
        CLF_TRY(try_single_pass(sched, &untiled, err));
    if (sched->passes.count)
        return CLF_OK;
    if (leaves_out_inputs)
        CLF_TRY(make_tasks(sched, false, err));
    return choose_tiled_passes(sched, untiled, must_be_tileable, err);
}

static clf_status copy_passes(schedule *sched, const schedule *other, clf_error *err)
{
    for (size_t i = 0; i < sched->given.model->nodes.count; i++)
        sched->materialised[i].home = other->materialised[i].home;
    sched->takes_turns = other->takes_turns;
    CLF_TRY(make_tasks(sched, false, err));
    CLF_TRY(add_tileable_passes(sched, err));
    clf_status status = fit_smallest_tiles(sched, err);
    if (!status && sched->memory > sched->given.budget)
        status = fail_for_budget(sched, sched->memory, err);
    return status ? add_memory_advice(err, status, advice_for_misfit(sched))
                  : grow_tiles(sched, err);
}

/* `other` is the schedule whose passes to copy, or NULL. */
static clf_status build(schedule *sched, bool must_be_tileable, const schedule *other,
                        clf_error *err)
{
    const model *m = sched->given.model;
    /* A model may have no stages, and calloc need not give memory for none. */
    sched->task_by_stage = calloc(m->stages.count + 1, sizeof *sched->task_by_stage);
    sched->materialised = calloc(m->nodes.count, sizeof *sched->materialised);
    if (!sched->task_by_stage || !sched->materialised)
        return OUT_OF_MEMORY(err);
    for (size_t i = 0; i < m->stages.count; i++)
        if (!m->stages.at[i]->filter->about.on_host)
            CLF_TRY(choose_variant(&sched->given.choices[i], err));
    CLF_TRY(other ? copy_passes(sched, other, err) : choose_passes(sched, must_be_tileable, err));
    add_up_passes(sched);
    return CLF_OK;
}

static clf_status create(const schedule_inputs *given, bool must_be_tileable, const schedule *other,
                         schedule **made, clf_error *err)
{
    *made = calloc(1, sizeof **made);
    if (!*made)
        return OUT_OF_MEMORY(err);
    (*made)->given = *given;
    const clf_status status = build(*made, must_be_tileable, other, err);
    if (status)
        schedule_destroy(made);
    return status;
}

clf_status schedule_create(const schedule_inputs *given, bool must_be_tileable, schedule **made,
                           clf_error *err)
{
    return create(given, must_be_tileable, NULL, made, err);
}

clf_status schedule_create_like(const schedule_inputs *given, const schedule *other,
                                schedule **made, clf_error *err)
{
    return create(given, true, other, made, err);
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
    for (size_t i = 0; i < host_image_count(m); i++)
        for (int k = 0; k < BAND_BUFFERS; k++)
            device_release(&sched->band_rings[i].buffers[k]);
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
    for (size_t i = 0; i < schedules[0]->passes.count; i++)
        if (can_be_shared(&schedules[0]->passes.at[i]))
            CLF_TRY(agree_on_tiles(schedules, count, i, err));
    for (size_t i = 0; i < count; i++)
        add_up_passes(schedules[i]);
    return CLF_OK;
}
