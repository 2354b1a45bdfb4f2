#ifndef CLF_TUNE_H
#define CLF_TUNE_H

#include "common/cli.h"

#include <clfilter/plugin.h>

/* A pipeline and an image to find the best kernels for. */
typedef struct tuning_task {
    clf_context *ctx;
    const char *pipeline;
    const clf_example *example; /* that it comes from; NULL for a user's own */
    clf_image image;            /* without samples, for noise */
    bool saves;
} tuning_task;

typedef struct tuning_outcome {
    bool had_choices;
    double untuned_seconds, seconds;
    char choices[1024]; /* "" if nothing beat the defaults */
    int tried;
} tuning_outcome;

/* search.c. It tells of each candidate that it throws out. */
clf_status tune(const tuning_task *task, tuning_outcome *outcome, clf_error *err);

#endif
