/* The timings of --profile and --repeat. */
#ifndef CLF_RUN_MEASURE_H
#define CLF_RUN_MEASURE_H

#include "command.h"

/* Runs the plan again on these host images, and prints its times on standard error. The plan
 * must have run once already, so that kernel builds stay out of the times. */
clf_status measure(clf_context *ctx, const command *cmd, clf_plan *plan, const clf_image *inputs,
                   const clf_image *outputs, clf_error *err);

#endif
