/* The search for the fastest kernels of one pipeline on one image. main.c chooses what to tune,
 * and search.c does it. */
#ifndef CLF_TUNE_TUNE_H
#define CLF_TUNE_TUNE_H

#include "common/cli.h"

#include <clfilter/plugin.h>

/* A pipeline and an image to find the best kernels for. */
typedef struct tuning_request {
    clf_context *ctx;
    const char *pipeline;
    const clf_example *example; /* the example that the pipeline comes from; NULL for a user's */
    clf_image image;            /* If this has no samples, noise of its shape is used. */
    bool saves;                 /* The best choices go into the tuning file. */
} tuning_request;

typedef struct tuning_outcome {
    bool had_choices; /* If this is false, there was nothing to tune, and nothing was timed. */
    double untuned_seconds, seconds;
    char choices[1024]; /* as for --tuning; "" if nothing beat the defaults */
    int tried;          /* the number of candidates */
} tuning_outcome;

/* Tries the variants and tunables of each filter in the pipeline, and reports the best. It
 * prints a line for each candidate that fails or gives a wrong answer. */
clf_status tune(const tuning_request *request, tuning_outcome *outcome, clf_error *err);

#endif
