/* Shares the tiles of one run between devices.
 *
 * Each device has a plan of its own, and they agree on the tiles. The first, the leader, makes the
 * kept images and hands them round, so that all work from the same statistics. Then each takes the
 * next tile whenever it is free. Streamed images have one slab at a time, so their tiles are taken
 * in rounds.
 */
#include "run.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A smaller image is done before a second device has started. */
enum { LEAST_SHARED_SAMPLES = 1 << 20, TILES_A_DEVICE = 4 };

static bool is_worth_sharing(const clf_plan *plan)
{
    bool is_large = plan->stats.tiles > 1;
    for (size_t i = 0; i < plan->output_count; i++) {
        const clf_shape *shape = &plan->outputs[i]->shape;
        is_large |= clf_volume(shape->extent) * shape->channels >= LEAST_SHARED_SAMPLES;
    }
    return is_large;
}

static clf_status agree_on_tiles(clf_plan *plan, size_t index, clf_error *err)
{
    pass *leading = &plan->passes.at[index];
    for (size_t i = 1; i < plan->team_size; i++)
        for (int axis = 0; axis < CLF_AXES; axis++)
            leading->tile[axis] =
                clf_min(leading->tile[axis], plan->team[i]->passes.at[index].tile[axis]);
    if (!plan->options.tile)
        pass_cut(plan, leading, TILES_A_DEVICE * (int64_t)plan->team_size);
    for (size_t i = plan->team_size; i-- > 0;) {
        pass *p = &plan->team[i]->passes.at[index];
        memmove(p->tile, leading->tile, sizeof p->tile);
        CLF_TRY(pass_measure(p, err));
    }
    return CLF_OK;
}

clf_status team_fit(clf_plan *plan, clf_error *err)
{
    plan->shares_tiles = is_worth_sharing(plan);
    for (size_t i = 0; plan->shares_tiles && i < plan->team_size; i++)
        CLF_TRY(plan_fit(plan->team[i], true, err));
    for (size_t i = 0; plan->shares_tiles && i < plan->passes.count; i++)
        if (!plan->passes.at[i].keeps)
            CLF_TRY(agree_on_tiles(plan, i, err));
    for (size_t i = 0; i < plan->team_size; i++)
        plan_summarise(plan->team[i]);
    return CLF_OK;
}

/* Some tiles of a pass, which the members take in turn. */
typedef struct round {
    size_t pass;
    int64_t end;
    _Atomic int64_t next;
    atomic_bool has_failed;
    double work_before, work_a_tile;
} tile_round;

typedef struct member {
    run run;
    tile_round *round;
    pthread_t thread;
    bool has_thread;
    clf_error outcome;
} member;

static bool has_failed(void *user)
{
    return ((member *)user)->round->has_failed;
}

static clf_status take_tiles(run *r, tile_round *round)
{
    pass *p = &r->plan->passes.at[round->pass];
    clf_status status = CLF_OK;
    for (int64_t tile; !status && !round->has_failed && (tile = round->next++) < round->end;) {
        r->work_done = fmax(r->work_done, round->work_before + (double)tile * round->work_a_tile);
        r->work_by_tile_end = round->work_before + (double)(tile + 1) * round->work_a_tile;
        status = tile_compute(r, p, tile_at(p, tile).index);
    }
    /* Those that stop after this only echo the failure. */
    return status && atomic_exchange(&round->has_failed, true) ? CLF_OK : status;
}

static void *help(void *argument)
{
    member *m = argument;
    m->outcome.status = take_tiles(&m->run, m->round);
    return NULL;
}

static clf_status run_round(run *r, member *helpers, tile_round *round)
{
    const size_t count = (size_t)clf_min((int64_t)r->plan->team_size, round->end - round->next) - 1;
    for (member *m = helpers; m < helpers + count; m++) {
        m->round = round;
        m->has_thread = pthread_create(&m->thread, NULL, help, m) == 0;
    }
    clf_status status = take_tiles(r, round);
    for (member *m = helpers; m < helpers + count; m++) {
        if (m->has_thread)
            pthread_join(m->thread, NULL);
        r->has_delivered |= m->run.has_delivered;
        if (!status && m->has_thread && m->outcome.status) {
            r->culprit = m->run.culprit;
            status = CLF_FAIL(r->err, m->outcome.status, "on %s: %s", m->run.plan->facts->info.name,
                              m->outcome.message);
        }
    }
    return status;
}

static clf_status share_pass(run *r, member *helpers, size_t index)
{
    const pass *p = &r->plan->passes.at[index];
    const int64_t total = tile_total(p), tiles_a_round = tiles_a_slab(r, p);
    const double work_before = r->work_by_tile_end;
    for (int64_t first = 0; first < total; first += tiles_a_round) {
        tile_round round = {.pass = index,
                            .next = first,
                            .end = first + tiles_a_round,
                            .work_before = work_before,
                            .work_a_tile = pass_work(p) / (double)total};
        CLF_TRY(slabs_open(r, p, tile_at(p, first).index));
        CLF_TRY(run_round(r, helpers, &round));
        CLF_TRY(slabs_close(r, p, tile_at(p, round.end - 1).index));
    }
    r->work_by_tile_end = work_before + pass_work(p);
    return CLF_OK;
}

static bool is_read_for_outputs(const clf_plan *plan, const node *image)
{
    for (const pass *p = plan->passes.at; p < plan->passes.at + plan->passes.count; p++)
        if (!p->keeps && pass_find(p, image))
            return true;
    return false;
}

/* The plans were configured alike, so their nodes have the same numbers. */
static clf_status hand_round(const run *r, size_t number)
{
    const node *image = r->plan->nodes.at[number];
    if (!image->kept || !is_read_for_outputs(r->plan, image))
        return CLF_OK;
    const size_t bytes = box_bytes(image->shape.extent, &image->shape);
    void *samples = malloc(bytes);
    clf_status status = samples ? device_read(r->dev, image->home.memory, 0, samples, bytes, r->err)
                                : OUT_OF_MEMORY(r->err);
    for (size_t i = 1; !status && i < r->plan->team_size; i++) {
        const clf_plan *other = r->plan->team[i];
        status = device_write(other->device, other->nodes.at[number]->home.memory, 0, samples,
                              bytes, r->err);
    }
    free(samples);
    return status;
}

static clf_status run_with_helpers(run *r, member *helpers, size_t first_pass)
{
    const clf_plan *plan = r->plan;
    for (size_t i = 1; i < plan->team_size; i++) {
        member *m = &helpers[i - 1];
        m->run =
            (run){.plan = plan->team[i],
                  .dev = plan->team[i]->device,
                  .options = {.cancelled = r->options.cancelled ? has_failed : NULL, .user = m},
                  .inputs = r->inputs,
                  .outputs = r->outputs,
                  .err = r->err};
        CLF_TRY(find_homes(&m->run));
        m->run.err = &m->outcome;
    }
    for (size_t i = 0; i < plan->nodes.count; i++)
        CLF_TRY(hand_round(r, i));
    for (size_t i = first_pass; i < plan->passes.count; i++)
        CLF_TRY(share_pass(r, helpers, i));
    return CLF_OK;
}

clf_status team_run(run *r, size_t first_pass)
{
    member *helpers = calloc(r->plan->team_size, sizeof *helpers);
    if (!helpers)
        return OUT_OF_MEMORY(r->err);
    const clf_status status = run_with_helpers(r, helpers, first_pass);
    for (size_t i = 1; status && i < r->plan->team_size; i++)
        device_finish(r->plan->team[i]->device, NULL);
    free(helpers);
    return status;
}
