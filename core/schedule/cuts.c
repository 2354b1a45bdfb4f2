/* Chooses which images to materialise beyond those that must be, which is called cutting there.
 *
 * A cut saves work in two cases. An image that several passes need is computed once, and not by
 * each of them. And the halos of a long chain no longer add up, so that tiles waste less. But a cut
 * takes memory and transfers. So each layout in question is planned in full, and the one with the
 * least work wins.
 *
 * Cuts lie between tasks, where an image is stored anyway, so they never change a result.
 */
#include "internal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* These are in the unit of a pass's `tile_work`, which is about one arithmetic operation. */
#define WORK_TO_TRANSFER_A_BYTE 8
#define WORK_TO_START_A_TASK    1e5

/* The work is only an estimate, so a layout must have at most this share of it to replace another.
 */
#define CLEAR_GAIN 0.9

/* A box reach counts as this much halo when a chain is divided. */
enum { HALO_OF_BOX_REACH = 8 };

/* A layout is a choice of cuts, with what it costs. */
typedef struct layout {
    image_home *homes; /* by node */
    bool takes_turns;
    double work;         /* infinite if it does not fit */
    uint64_t host_bytes; /* at the most */
} layout;

typedef struct search {
    schedule *sched;
    layout best, trial;
    bool has_best_passes;  /* The schedule's passes are those of `best`. */
    image_home first_home; /* A cut is tried with each home from this one to ON_HOST. */
    uint64_t host_allowance;
    uint64_t least_memory;  /* Some layout would fit a budget of this size. */
    bool lacks_host_memory; /* Some layout was dropped for that. */
    clf_error *err;
} search;

static size_t node_count(const search *s)
{
    return s->sched->given.model->nodes.count;
}

static double work_with_transfers(const pass *p)
{
    double each = WORK_TO_START_A_TASK * (double)p->tasks.count;
    for (const pass_image *image = p->images.at; image < p->images.at + p->images.count; image++)
        if ((image->is_source || image->is_target) && image->home != ON_DEVICE &&
            !image->is_uploaded_once)
            each +=
                WORK_TO_TRANSFER_A_BYTE * (double)box_bytes(image->largest, &image->node->shape);
    return pass_work(p) + each * (double)tile_total(&p->grid);
}

static bool exceeds(search *s, uint64_t host_bytes, uint64_t host_allowance)
{
    s->lacks_host_memory |= host_bytes > host_allowance;
    return host_bytes > host_allowance;
}

/* Gives the schedule a layout's passes and tiles, and finds its costs. A layout that exceeds the
 * device's budget is no failure. Nor is one that exceeds `host_allowance`, but it fits no better.
 */
static clf_status lay_out(search *s, layout *wanted, uint64_t host_allowance, clf_error *err)
{
    schedule *sched = s->sched;
    s->has_best_passes = wanted == &s->best;
    wanted->work = INFINITY;
    remove_passes(sched);
    for (size_t i = 0; i < node_count(s); i++)
        sched->materialised[i].home = wanted->homes[i];
    sched->takes_turns = wanted->takes_turns;
    CLF_TRY(add_tileable_passes(sched, err));
    /* This spares the planning of tiles where the images alone are too large. */
    for (size_t i = 0; i < sched->passes.count; i++)
        if (exceeds(s, materialised_bytes(sched, &sched->passes.at[i], ON_HOST), host_allowance))
            return CLF_OK;

    CLF_TRY(fit_smallest_tiles(sched, err));
    const uint64_t smallest = sched->memory;
    if (smallest <= sched->given.budget)
        CLF_TRY(grow_tiles(sched, err));
    host_need need;
    CLF_TRY(largest_host_need(sched, &need, err));
    wanted->host_bytes = host_bytes(need);
    if (exceeds(s, wanted->host_bytes, host_allowance))
        return CLF_OK;
    s->least_memory = smallest < s->least_memory ? smallest : s->least_memory;
    if (smallest > sched->given.budget)
        return CLF_OK;
    wanted->work = 0;
    for (size_t i = 0; i < sched->passes.count; i++)
        wanted->work += work_with_transfers(&sched->passes.at[i]);
    return CLF_OK;
}

static clf_status restore_best(search *s)
{
    return s->has_best_passes ? CLF_OK : lay_out(s, &s->best, UINT64_MAX, s->err);
}

/* Starts a trial with the cuts in `homes`, which is by node. */
static void begin_trial(search *s, const image_home *homes)
{
    memcpy(s->trial.homes, homes, node_count(s) * sizeof *homes);
    s->trial.takes_turns = true;
}

static void cut_after(search *s, const task *t, image_home home)
{
    for (int port = 0; port < t->ports.output_count; port++)
        if (s->trial.homes[t->ports.out[port]->index] == NO_HOME)
            s->trial.homes[t->ports.out[port]->index] = home;
}

/* Makes the trial the best layout if it is clearly better. One that fails is merely no better. */
static void judge_trial(search *s)
{
    if (lay_out(s, &s->trial, s->host_allowance, NULL) ||
        !(s->trial.work < CLEAR_GAIN * s->best.work))
        return;
    const layout beaten = s->best;
    s->best = s->trial;
    s->trial = beaten;
    s->has_best_passes = true;
}

static bool reads_result(const task *reader, const task *t)
{
    for (int port = 0; port < reader->ports.input_count; port++)
        for (int own = 0; own < t->ports.output_count; own++)
            if (reader->ports.in[port] == t->ports.out[own])
                return true;
    return false;
}

/* ---- Images that several passes compute --------------------------------------------------- */

static size_t passes_with(const schedule *sched, const task *t)
{
    size_t count = 0;
    for (const pass *p = sched->passes.at; p < sched->passes.at + sched->passes.count; p++)
        for (size_t i = 0; i < p->tasks.count; i++)
            count += p->tasks.at[i] == t;
    return count;
}

/* Returns whether several passes compute a task, and go separate ways after it. */
static bool ends_shared_work(const schedule *sched, const task *t)
{
    const size_t count = passes_with(sched, t);
    if (count < 2 || is_selection(t->stage))
        return false;
    for (size_t i = 0; i < sched->tasks.count; i++)
        if (reads_result(sched->tasks.at[i], t) && passes_with(sched, sched->tasks.at[i]) < count)
            return true;
    return false;
}

/* `start` is scratch memory for the homes of all nodes. */
static clf_status keep_shared_work(search *s, image_home *start)
{
    const schedule *sched = s->sched;
    for (size_t i = 0; i < sched->tasks.count && isfinite(s->best.work); i++) {
        CLF_TRY(restore_best(s));
        if (!ends_shared_work(sched, sched->tasks.at[i]))
            continue;
        memcpy(start, s->best.homes, node_count(s) * sizeof *start);
        for (image_home home = s->first_home; home <= ON_HOST; home++) {
            begin_trial(s, start);
            cut_after(s, sched->tasks.at[i], home);
            judge_trial(s);
        }
    }
    return CLF_OK;
}

/* ---- Long chains -------------------------------------------------------------------------- */

/* Returns by how much a task widens the regions before it, along all axes together. */
static double halo_of(const task *t)
{
    double widest = 0;
    for (int port = 0; port < t->ports.input_count; port++) {
        const clf_reach *reach = &t->ports.reach[port];
        if (!t->ports.in[port] || reach->access != CLF_ACCESS_WINDOW)
            continue;
        double sum = reach->box_reach ? HALO_OF_BOX_REACH : 0;
        for (int axis = 0; axis < CLF_AXES; axis++)
            sum += (double)clf_min(reach->halo[axis] + t->ports.alignment[axis] / 2,
                                   t->ports.in[port]->shape.extent[axis] - 1);
        widest = fmax(widest, sum);
    }
    return widest;
}

/* Cuts after each task before number `first` whose result that one or a later one reads. */
static void cut_before(search *s, size_t first, image_home home)
{
    task *const *tasks = s->sched->tasks.at;
    for (size_t i = 0; i < first; i++)
        for (size_t later = first; later < s->sched->tasks.count; later++)
            if (!is_selection(tasks[i]->stage) && reads_result(tasks[later], tasks[i]))
                cut_after(s, tasks[i], home);
}

/* Divides the tasks into `parts` of about equal halo, or cuts before each halo if that is 0. */
static void divide_chain(search *s, size_t parts, image_home home)
{
    const schedule *sched = s->sched;
    double total = 0, passed = 0;
    for (size_t i = 0; i < sched->tasks.count; i++)
        total += halo_of(sched->tasks.at[i]);
    for (size_t i = 0, last_part = 0; i < sched->tasks.count; i++) {
        const double halo = halo_of(sched->tasks.at[i]);
        if (halo == 0)
            continue;
        const size_t part = parts ? (size_t)((passed + halo / 2) / total * (double)parts) : i;
        if (part != last_part)
            cut_before(s, i, home);
        last_part = part;
        passed += halo;
    }
}

/* `start` is scratch memory for the homes of all nodes. */
static void cut_long_chains(search *s, image_home *start)
{
    size_t windows = 0;
    for (size_t i = 0; i < s->sched->tasks.count; i++)
        windows += halo_of(s->sched->tasks.at[i]) > 0;
    memcpy(start, s->best.homes, node_count(s) * sizeof *start);
    /* One part cuts nothing, but lets the passes take turns. */
    for (size_t parts = 1; parts < 2 * windows + 2; parts += (parts + 1) / 2) {
        const bool is_last = parts > 1 && parts >= windows;
        for (image_home home = parts > 1 ? s->first_home : ON_HOST; home <= ON_HOST; home++) {
            begin_trial(s, start);
            divide_chain(s, is_last ? 0 : parts, home);
            judge_trial(s);
        }
        if (is_last)
            return;
    }
}

/* ---- The search --------------------------------------------------------------------------- */

/* Sets the schedule's `halo_factor`, by planning each pass in one tile and then as it was. */
static clf_status measure_halos(schedule *sched, clf_error *err)
{
    double tiled = 0, untiled = 0;
    for (pass *p = sched->passes.at; p < sched->passes.at + sched->passes.count; p++) {
        const tile_grid grid = p->grid;
        tiled += pass_work(p);
        if (tile_total(&grid) == 1) {
            untiled += p->tile_work;
            continue;
        }
        p->grid = single_tile(&grid.box);
        CLF_TRY(plan_buffers(sched->given.model, p, err));
        untiled += p->tile_work;
        p->grid = grid;
        CLF_TRY(plan_buffers(sched->given.model, p, err));
    }
    sched->halo_factor = tiled / untiled;
    return CLF_OK;
}

/* A cut may take what the options allow, or what the passes need anyway if that is more. */
static uint64_t host_allowance(const schedule *sched, uint64_t needed_anyway)
{
    const uint64_t limit = sched->given.options->host_memory;
    if (!limit)
        return sched->given.spare_host_memory + needed_anyway;
    return limit > needed_anyway ? limit : needed_anyway;
}

static clf_status find_cuts(search *s, image_home *start)
{
    schedule *sched = s->sched;
    s->host_allowance = host_allowance(sched, s->best.host_bytes);
    CLF_TRY(keep_shared_work(s, start));
    if (isfinite(s->best.work)) {
        CLF_TRY(restore_best(s));
        CLF_TRY(measure_halos(sched, s->err));
        if (sched->halo_factor <= MOST_HALO_FACTOR)
            return CLF_OK;
    }
    cut_long_chains(s, start);
    if (!isfinite(s->best.work))
        return CLF_OK;
    CLF_TRY(restore_best(s));
    return measure_halos(sched, s->err);
}

static clf_status choose(search *s, image_home *start)
{
    const schedule_inputs *given = &s->sched->given;
    clf_error cause;
    const clf_status status = lay_out(s, &s->best, UINT64_MAX, &cause);
    const char *advice = advice_for_misfit(s->sched);
    /* A buffer that is too large for the device may be avoided by a cut, too. */
    const bool may_cut =
        !given->options->tile && !given->box && (!status || status == CLF_ERROR_MEMORY);
    if (may_cut)
        CLF_TRY(find_cuts(s, start));
    if (isfinite(s->best.work))
        return CLF_OK;
    if (status)
        return add_memory_advice(s->err, CLF_FAIL(s->err, status, "%s", cause.message), advice);
    fail_for_budget(s->sched, s->least_memory, &cause);
    const bool has_other_way = s->lacks_host_memory && given->options->host_memory;
    clf_error_set(s->err, cause.status, "%s%s", cause.message,
                  has_other_way ? "; with more --host-memory it could be cut into passes" : "");
    return add_memory_advice(s->err, cause.status, advice);
}

clf_status choose_tiled_passes(schedule *sched, uint64_t untiled, bool is_shared, clf_error *err)
{
    const size_t count = sched->given.model->nodes.count;
    image_home *homes = calloc(3 * count, sizeof *homes);
    if (!homes)
        return OUT_OF_MEMORY(err);
    /* Only one device would work on an image that is kept there. And where the device's memory is
     * the host's, the host's budget must account for the image. */
    const bool avoids_device = is_shared || takes_tiles_from_host_budget(sched);
    search s = {.sched = sched,
                .best = {.homes = homes},
                .trial = {.homes = homes + count},
                .first_home = avoids_device ? ON_HOST : ON_DEVICE,
                .least_memory = untiled,
                .err = err};
    const clf_status status = choose(&s, homes + 2 * count);
    free(homes);
    return status;
}
