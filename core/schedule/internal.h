/* The steps of making a schedule, from the first to the last. */
#ifndef CLF_SCHEDULE_INTERNAL_H
#define CLF_SCHEDULE_INTERNAL_H

#include "schedule.h"

/* ---- fusion.c ----------------------------------------------------------------------------- */

/* Makes the schedule's tasks from the model's stages, in place of any that it has. With
 * `for_one_tile` they go without the inputs that only tiles need. */
clf_status make_tasks(schedule *sched, bool for_one_tile, clf_error *err);

/* Returns whether some stage has an input that only tiles need. */
bool has_inputs_for_tiles(const model *m);

/* ---- passes.c. Each new pass has one tile, and no buffers yet. ---------------------------- */

/* Adds one pass that makes all outputs at once. */
clf_status add_single_pass(schedule *sched, clf_error *err);

/* Adds passes for the images that have a home or must have one, and then for the outputs. */
clf_status add_tileable_passes(schedule *sched, clf_error *err);

/* Removes all passes, and frees their device memory. */
void remove_passes(schedule *sched);

/* Returns the bytes of the images in one home that exist during a pass, with its own targets. */
uint64_t materialised_bytes(const schedule *sched, const pass *p, image_home home);

/* ---- host_channels.c ---------------------------------------------------------------------- */

/* Sets `stays_on_host` for the images of a pass that has all its tasks. */
void find_images_that_stay_on_host(pass *p);

/* ---- slabs.c ------------------------------------------------------------------------------ */

/* This is the host memory that a pass takes if all its inputs and outputs are streamed. */
typedef struct host_need {
    uint64_t slabs;        /* that take turns, and shrink with the tiles */
    uint64_t single_slabs; /* of inputs that are read as one slab */
    uint64_t kept;         /* for the materialised images that exist meanwhile */
} host_need;

static inline uint64_t host_bytes(host_need need)
{
    return need.slabs + need.single_slabs + need.kept;
}

#define ALL_LAYERS INT64_MAX

/* Returns the need of one of the schedule's passes. It is only an estimate if the pass has more
 * than `most_layers`, which must be at least 2. `regions` is scratch memory. */
host_need host_need_of(const schedule *sched, const pass *p, int64_t most_layers, clf_box *regions);

/* Gives the need of the pass that needs most. Slabs count only if the options limit them. */
clf_status largest_host_need(const schedule *sched, host_need *largest, clf_error *err);

/* ---- tile_size.c -------------------------------------------------------------------------- */

/* Sets the alignment of a pass that has all its tasks. */
clf_status find_alignment(const model *m, pass *p, clf_error *err);

/* Returns whether a pass can be cut into several tiles. */
bool is_tileable(const schedule *sched, const pass *p);

/* Gives a pass the largest tiles that fit `budget`, or else the smallest that it can have, and
 * plans its buffers for them. */
clf_status fit_tiles(const schedule *sched, pass *p, uint64_t budget, clf_error *err);

/* Makes the tiles smaller, until about `count` of them can be worked on at the same time. The
 * buffers must be planned again afterwards. */
clf_status cut_tiles(const schedule *sched, pass *p, int64_t count, clf_error *err);

/* ---- buffers.c ---------------------------------------------------------------------------- */

/* Plans a pass's buffers for its present tiles, and adds up its memory and its work. */
clf_status plan_buffers(const model *m, pass *p, clf_error *err);

/* Works as plan_buffers does, for a pass whose buffers may be allocated. They only ever grow. */
clf_status update_buffer_plan(const model *m, pass *p, clf_error *err);

/* Returns whether any task of the pass has a wrapped border. */
bool pass_wraps(const pass *p);

/* ---- budget.c ----------------------------------------------------------------------------- */

/* Sets the schedule's `memory` and `tile_count` from its passes. */
void add_up_passes(schedule *sched);

/* Gives all passes their smallest tiles, and adds them up. Fails if a buffer is then too large for
 * the device. */
clf_status fit_smallest_tiles(schedule *sched, clf_error *err);

/* Fails with the message that the budget is less than the bytes `needed`. */
clf_status fail_for_budget(const schedule *sched, uint64_t needed, clf_error *err);

/* Returns the memory advice for a schedule whose smallest tiles do not fit, or NULL. It comes from
 * a pass that is too large by itself, or from any pass if only their sum is. */
const char *advice_for_misfit(const schedule *sched);

/* Returns whether the host's budget also bounds the tiles. The point of streaming is to use little
 * of the host's memory, so it does for a device that shares that and has no budget of its own. */
bool takes_tiles_from_host_budget(const schedule *sched);

/* Lets the smallest tiles, which must fit the budget, grow as far as it allows. */
clf_status grow_tiles(schedule *sched, clf_error *err);

/* ---- cuts.c ------------------------------------------------------------------------------- */

/* If halos multiply the work by more than this, chains are cut, or else the user is warned. */
#define MOST_HALO_FACTOR 2.0

/* Gives a schedule with no passes the tiled ones that do least work within the budgets. It fails if
 * none fit. `untiled` is what a single pass of one tile would need, for that message.
 * `is_shared` says that several devices will share the tiles. */
clf_status choose_tiled_passes(schedule *sched, uint64_t untiled, bool is_shared, clf_error *err);

#endif
