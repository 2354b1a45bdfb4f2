/* Turns the command's pipeline text into a graph. */
#ifndef CLF_RUN_PIPELINE_H
#define CLF_RUN_PIPELINE_H

#include "command.h"

/* Builds the graph, with an input for each -i and an output for each -o. A mistake in the text
 * is shown with marks under it. The caller destroys the graph, even after a failure. */
clf_status pipeline_build(clf_context *ctx, const command *cmd, clf_graph **graph, clf_error *err);

#endif
