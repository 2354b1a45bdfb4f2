/* The steps of making a schedule, from the first to the last. */
#ifndef CLF_SCHEDULE_INTERNAL_H
#define CLF_SCHEDULE_INTERNAL_H

#include "schedule.h"

/* ---- fusion.c ----------------------------------------------------------------------------- */

/* Makes the schedule's tasks from the model's stages. */
clf_status make_tasks(schedule *sched, clf_error *err);

/* ---- passes.c. Each new pass has one tile, and no buffers yet. ---------------------------- */

/* Adds one pass that makes all outputs at once. */
clf_status add_single_pass(schedule *sched, clf_error *err);

/* Adds a pass for each image that must be materialised, and then passes for the outputs. */
clf_status add_tileable_passes(schedule *sched, clf_error *err);

/* Removes all passes, and frees their device memory. */
void remove_passes(schedule *sched);

/* ---- host_channels.c ---------------------------------------------------------------------- */

/* Sets `stays_on_host` for the images of a pass that has all its tasks. */
void find_images_that_stay_on_host(pass *p);

/* ---- tile_size.c -------------------------------------------------------------------------- */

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

/* Returns the host memory that the pass would need if all its inputs and outputs were streamed. */
uint64_t slab_bytes(const model *m, const pass *p);

/* Returns whether any task of the pass has a wrapped border. */
bool pass_wraps(const pass *p);

#endif
