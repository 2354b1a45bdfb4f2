/* Makes an executor's schedules, and runs them until a try works or nothing is left to give up. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* An image with fewer samples is done before a second device has started. */
enum { LEAST_SHARED_SAMPLES = 1 << 20 };

/* A plan with no budget for the host may keep images in the host's memory divided by this. */
enum { HOST_MEMORY_DIVISOR = 4 };

static clf_status replica_init(executor *e, replica *rep, clf_error *err)
{
    const model *m = e->settings->model;
    rep->choices = arena_allocate(&e->memory, m->stages.count, sizeof *rep->choices);
    rep->paces = arena_allocate(&e->memory, m->stages.count, sizeof *rep->paces);
    rep->fallbacks = arena_allocate(&e->memory, m->stages.count, sizeof *rep->fallbacks);
    if (!rep->choices || !rep->paces || !rep->fallbacks)
        return OUT_OF_MEMORY(err);
    for (size_t i = 0; i < m->stages.count; i++)
        CLF_TRY(choice_init(&rep->choices[i], m->stages.at[i], &e->settings->tuning, &rep->notes,
                            &e->memory, err));
    return CLF_OK;
}

clf_status executor_init(executor *e, const plan_settings *settings, size_t replica_count,
                         warnings notes, clf_error *err)
{
    e->settings = settings;
    e->stats = (clf_plan_stats){.size = sizeof e->stats,
                                .phases = settings->model->phase_count,
                                .broadcasts = settings->model->broadcasts};
    e->replicas = arena_allocate(&e->memory, replica_count, sizeof *e->replicas);
    if (!e->replicas)
        return OUT_OF_MEMORY(err);
    e->replica_count = replica_count;
    e->replicas[0].notes = notes;
    for (size_t i = 0; i < replica_count; i++)
        CLF_TRY(replica_init(e, &e->replicas[i], err));
    return CLF_OK;
}

void executor_free(executor *e)
{
    for (replica *rep = e->replicas; rep && rep < e->replicas + e->replica_count; rep++) {
        schedule_destroy(&rep->schedule);
        for (size_t i = 0; rep->paces && i < e->settings->model->stages.count; i++)
            free(rep->paces[i].launches.at);
    }
    for (size_t i = 0; e->slot_buffers && i < e->slot_count * host_image_count(e->settings->model);
         i++)
        device_release(&e->slot_buffers[i].block);
    arena_free(&e->memory);
}

void executor_attach(executor *e, device *first)
{
    for (size_t i = 0; i < e->replica_count; i++) {
        e->replicas[i].dev = &first[i];
        for (size_t k = 0; k < e->settings->model->stages.count; k++)
            e->replicas[i].choices[k].facts = first[i].facts;
    }
}

/* ---- Scheduling --------------------------------------------------------------------------- */

static uint64_t memory_budget(const executor *e, const replica *rep)
{
    const uint64_t asked = e->settings->options.memory, all = rep->dev->facts->info.memory;
    if (rep->reduced_budget)
        return rep->reduced_budget;
    return (asked && asked < all ? asked : all / 4 * 3) - e->slot_memory;
}

/* Once memory has run out, it may have been the host's. */
static uint64_t spare_host_memory(const replica *rep)
{
    const uint64_t share = rep->reduced_budget ? 0 : os_memory_size() / HOST_MEMORY_DIVISOR;
    return share ? share : CLF_HOST_MEMORY;
}

static clf_status schedule_replica(executor *e, replica *rep, bool must_be_tileable, clf_error *err)
{
    const schedule_inputs given = {.model = e->settings->model,
                                   .facts = rep->dev->facts,
                                   .options = &e->settings->options,
                                   .choices = rep->choices,
                                   .budget = memory_budget(e, rep),
                                   .spare_host_memory = spare_host_memory(rep),
                                   .box = e->settings->options.phase ? &e->box : NULL,
                                   .has_host_images = !e->is_for_buffers};
    schedule_destroy(&rep->schedule);
    rep->is_checked = false;
    if (rep != e->replicas)
        return schedule_create_like(&given, e->replicas[0].schedule, &rep->schedule, err);
    return schedule_create(&given, must_be_tileable, &rep->schedule, err);
}

static bool has_many_samples(const node *image)
{
    return clf_volume(image->shape.extent) * image->shape.channels >= LEAST_SHARED_SAMPLES;
}

static bool is_worth_sharing(const schedule *alone)
{
    const model *m = alone->given.model;
    bool is_large = alone->tile_count > 1;
    for (size_t i = 0; i < m->output_count; i++)
        is_large |= has_many_samples(m->outputs[i]);
    for (size_t i = 0; i < m->stages.count; i++) {
        const reduction *sum = m->stages.at[i]->ports.reduces;
        is_large |= sum && has_many_samples(sum->domain);
    }
    return is_large;
}

static clf_status schedule_for_sharing(executor *e, clf_error *err)
{
    schedule *schedules[MAX_DEVICES];
    for (size_t i = 0; i < e->replica_count; i++) {
        CLF_TRY(schedule_replica(e, &e->replicas[i], true, err));
        schedules[i] = e->replicas[i].schedule;
    }
    return schedules_share_tiles(schedules, e->replica_count, err);
}

static void publish_schedule(executor *e)
{
    e->stats.memory = e->replicas[0].schedule->memory;
    e->stats.tiles = e->replicas[0].schedule->tile_count;
}

/* Returns whether it has made a schedule with bands. A failure needs no message here, because the
 * ordinary schedule will meet it again. */
static bool schedule_in_bands(executor *e)
{
    replica *rep = &e->replicas[0];
    clf_error unheard;
    if (schedule_replica(e, rep, true, &unheard) ||
        schedule_cut_into_bands(rep->schedule, &unheard))
        return false;
    return rep->schedule->has_bands;
}

/* After a fallback, other kernels may not fit beside the buffers of frames in flight. */
static clf_status schedule_first_replica(executor *e, clf_error *err)
{
    if (e->is_for_bands && schedule_in_bands(e))
        return CLF_OK;
    e->has_no_use_for_bands |= e->is_for_bands;
    e->is_for_bands = false;
    const uint64_t slot_memory = e->slot_memory;
    clf_status status = schedule_replica(e, &e->replicas[0], false, err);
    if (status != CLF_ERROR_MEMORY || !slot_memory)
        return status;
    e->slot_memory = 0;
    status = schedule_replica(e, &e->replicas[0], false, err);
    e->slot_memory = status ? slot_memory : 0;
    e->has_lost_slot_buffers = !status;
    return status;
}

clf_status executor_schedule(executor *e, clf_error *err)
{
    e->is_scheduled = false;
    for (size_t i = 0; i < e->replica_count; i++)
        schedule_destroy(&e->replicas[i].schedule);
    CLF_TRY(schedule_first_replica(e, err));
    e->shares_tiles = e->replica_count > 1 && is_worth_sharing(e->replicas[0].schedule);
    if (e->shares_tiles)
        CLF_TRY(schedule_for_sharing(e, err));
    publish_schedule(e);
    e->has_warned = e->has_warned || warn_of_costs(e->replicas[0].schedule, &e->settings->sink);
    e->is_scheduled = true;
    return CLF_OK;
}

void executor_set_box(executor *e, const clf_box *box)
{
    if (memcmp(box, &e->box, sizeof *box) == 0)
        return;
    e->box = *box;
    e->replicas[0].is_checked = false; /* A box of another size may need other programs. */
    e->is_scheduled = e->is_scheduled && schedule_follow_box(e->replicas[0].schedule);
    if (e->is_scheduled)
        publish_schedule(e);
}

/* ---- Running ------------------------------------------------------------------------------ */

bool uses_buffers(const model *m, const run_request *request)
{
    for (size_t i = 0; i < host_image_count(m); i++)
        if (request->images[i].buffer)
            return true;
    return false;
}

/* Does the self-check of a replica's tasks. It comes before the run, so that no wrong result
 * reaches the host. A failure is described in `outcome` as a run's would be. */
static clf_status check_replica(const executor *e, replica *rep, run_outcome *outcome,
                                clf_error *err)
{
    if (rep->is_checked || !needs_check(e->settings->check.mode, rep->dev->facts))
        return CLF_OK;
    const schedule *sched = rep->schedule;
    for (const pass *p = sched->passes.at; p < sched->passes.at + sched->passes.count; p++) {
        for (size_t i = 0; i < p->tasks.count; i++) {
            rep->dev->counts.builds = 0;
            const clf_status status =
                verify_task(p->tasks.at[i], rep->dev, &e->settings->check, err);
            outcome->counts.builds += rep->dev->counts.builds;
            if (status == CLF_ERROR_PLUGIN || status == CLF_ERROR_DEVICE)
                outcome->failed_task = p->tasks.at[i];
            CLF_TRY(status);
        }
    }
    rep->is_checked = true;
    return CLF_OK;
}

/* `count` is how many of the replicas the request allows. */
static clf_status try_run(executor *e, size_t count, const run_request *request,
                          run_history *history, run_outcome *outcome, clf_error *err)
{
    if (!e->shares_tiles || e->stats.tiles == 1)
        count = 1;
    *outcome = (run_outcome){.can_start_over = true};
    for (size_t i = 0; i < count; i++)
        CLF_TRY(check_replica(e, &e->replicas[i], outcome, err));
    const uint64_t early_builds = outcome->counts.builds;
    run_device devices[MAX_DEVICES];
    for (size_t i = 0; i < count; i++)
        devices[i] =
            (run_device){e->replicas[i].dev, e->replicas[i].schedule, e->replicas[i].paces};
    const clf_status status = run_on_devices(devices, count, request, history, outcome, err);
    e->stats.launches = outcome->counts.launches;
    e->stats.uploads = outcome->counts.uploads;
    e->stats.downloads = outcome->counts.downloads;
    e->stats.allocations = outcome->counts.allocations;
    e->stats.builds = early_builds + outcome->counts.builds;
    e->stats.longest_launch = outcome->counts.longest_launch;
    return status;
}

static bool has_selections(const model *m)
{
    for (size_t i = 0; i < m->stages.count; i++)
        if (is_selection(m->stages.at[i]))
            return true;
    return false;
}

/* Other ways of sharing out or cutting up the work come before bands. */
static bool wants_bands(const executor *e, const run_request *request)
{
    const clf_plan_options *options = &e->settings->options;
    const bool is_plain = e->replica_count == 1 && options->frames_in_flight <= 1 &&
                          !options->phase && !options->tile && !options->host_memory;
    return is_plain && !e->has_no_use_for_bands &&
           suits_bands(e->replicas[0].dev, e->settings->model, request);
}

/* Makes new schedules after a failed try, whose message is in `err`, and returns whether it could.
 * If not, the try's failure remains the one to report. But kernels that have given up were not at
 * fault, so the user must also hear why the others cannot take over. */
static bool schedule_again(executor *e, const run_outcome *outcome, clf_error *err)
{
    clf_error refusal;
    if (executor_schedule(e, &refusal) == CLF_OK)
        return true;
    if (outcome->give_up_cause)
        clf_error_set(err, err->status, "%s; with other kernels, %s", err->message,
                      refusal.message);
    return false;
}

static clf_status run_with_fallbacks(executor *e, const run_request *request, clf_error *err)
{
    /* The host cannot select channels from a buffer or into one, so that takes another schedule. */
    const model *m = e->settings->model;
    if (has_selections(m) && e->is_for_buffers != uses_buffers(m, request)) {
        e->is_for_buffers = !e->is_for_buffers;
        e->is_scheduled = false;
    }
    if (e->is_for_bands != wants_bands(e, request)) {
        e->is_for_bands = !e->is_for_bands;
        e->is_scheduled = false;
    }
    if (!e->is_scheduled)
        CLF_TRY(executor_schedule(e, err));
    /* A profile's times would be those of no one device if the work were shared. */
    const bool must_run_alone = request->options.profile || uses_buffers(m, request);
    const size_t count = must_run_alone ? 1 : e->replica_count;

    run_history history = {0};
    run_outcome outcome;
    clf_status status = try_run(e, count, request, &history, &outcome, err);
    bool has_fallen_back = false;
    while (status && outcome.can_start_over && fall_back(e, count, status, &outcome, err)) {
        has_fallen_back = true;
        if (!schedule_again(e, &outcome, err))
            break;
        status = try_run(e, count, request, &history, &outcome, err);
    }
    run_history_free(&history);
    if (has_fallen_back) {
        end_fallback(e, count, status == CLF_OK);
        e->is_scheduled = status == CLF_OK;
    }
    return add_memory_advice(err, status, outcome.memory_advice);
}

clf_status executor_run(executor *e, const run_request *request, clf_error *err)
{
    /* Even a run on one device takes all locks, because a fallback replaces every schedule. All
     * executors lock in the order of the context's devices, so they cannot deadlock. */
    for (size_t i = 0; i < e->replica_count; i++)
        os_mutex_lock(&e->replicas[i].dev->lock);
    e->replicas[0].notes = request->notes;
    const clf_status status = run_with_fallbacks(e, request, err);
    for (size_t i = 0; i < e->replica_count; i++)
        os_mutex_unlock(&e->replicas[i].dev->lock);
    return status;
}
