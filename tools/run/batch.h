/* A batch runs one job for each file that matches a pattern. */
#ifndef CLF_RUN_BATCH_H
#define CLF_RUN_BATCH_H

#include "job.h"

/* Runs the command's batch on several threads, and prints a summary. A job that fails is
 * reported, and the others go on; the batch then fails at its end. */
clf_status run_batch(session *shared, clf_error *err);

#endif
