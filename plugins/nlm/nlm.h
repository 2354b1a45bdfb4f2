/* What the files of `nlm3d`, non-local means, share. */
#ifndef NLM_H
#define NLM_H

#include "shared.h"

#include <clfilter/plugin.h>

/* The input ports. */
enum { IMAGE, MASK, NOISE };

/* The state of an `nlm3d` stage. */
typedef struct nlm {
    int64_t search[CLF_AXES], patch[CLF_AXES]; /* These are radii. */
    double taps[MAX_PATCH + 1]; /* A patch's weights along an axis, outwards from the middle's 1. */
    double patch_weight;        /* The sum of the weights of a whole patch. */
    double h, h_per_sigma;      /* If `h` is 0, it is `h_per_sigma` times the noise level. */
    double *sigmas; /* Each channel's noise level, or NULL if the NOISE port gives them. */
    bool center_max, rician, cylinder;
} nlm;

/* ---- record.c ----------------------------------------------------------------------------- */

/* Returns whether the device's local memory holds at least one row of a tile of cpu.cl. */
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Records the padding, the search of cpu.cl, and the final division. */
void record_cpu(clf_builder *builder);

/* Returns whether the device allows the work-groups of gpu.cl. */
bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Records the padding, the search of gpu.cl, and the final division. */
void record_gpu(clf_builder *builder);

/* ---- reference.c -------------------------------------------------------------------------- */

/* Computes `nlm3d` in plain C. */
void reference_nlm(const clf_stage *stage, const clf_array *in, const clf_array *out);

/* ---- noise.c ------------------------------------------------------------------------------ */

/* The two internal filters of the noise estimate. */
extern const clf_filter blocks_filter, noise_filter;

#endif
