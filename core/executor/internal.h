/* What the files of this folder share. */
#ifndef CLF_EXECUTOR_INTERNAL_H
#define CLF_EXECUTOR_INTERNAL_H

#include "executor.h"

/* Returns whether any image of the request is in a clf_buffer, which only the context's first
 * device can reach (executor.c). */
bool uses_buffers(const model *m, const run_request *request);

/* ---- fallback.c. The first `count` replicas are those that the run may use. --------------- */

/* Gives up one more thing after a run has failed with `status` and `cause`, so that new schedules
 * may work. Returns false if nothing that could help is left. */
bool fall_back(executor *e, size_t count, clf_status status, const run_outcome *outcome,
               const clf_error *cause);

/* Ends a series of tries. If the last has worked, what was given up stays so, and the user is
 * warned. Otherwise it is all taken back. */
void end_fallback(executor *e, size_t count, bool has_worked);

#endif
