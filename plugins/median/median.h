/* What the files of `median` share: a stage's state, and the functions of its variants. */
#ifndef MEDIAN_H
#define MEDIAN_H

#include "common/keys.h"
#include "network.h"
#include "shared.h"

/* The state of a stage of `median` or `select_rank`. The kernels call the sample that they select
 * the median, whatever its rank. */
typedef struct median {
    /* A window starts `radius` samples before its result. A side is 2 * radius + 1, or one less. */
    int64_t radius[CLF_AXES], side[CLF_AXES];
    int64_t rank; /* So many of the window's samples precede the result in ascending order. */
    network_set networks;
} median;

/* The defines that describe a stage's window to the kernels that run no network. */
// clang-format off
#define WINDOW_DEFINES(stage, m)                                                                   \
    KEY_DEFINES(stage, (m)->radius), AXIS_DEFINES("SIDE", (m)->side), {"RANK", (m)->rank}
// clang-format on

/* ---- record_network.c: selection networks, for small windows ------------------------------ */

/* Returns whether a network fits a GPU's work-group, and is no slower than bit planes. */
bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);
/* Launches gpu.cl. */
void record_gpu(clf_builder *builder);

/* Returns whether the device is a CPU on which a network beats the other methods. */
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);
/* Launches cpu.cl. */
void record_cpu(clf_builder *builder);

/* ---- record_planes.c: bit planes, for medium windows on a GPU ----------------------------- */

/* Estimates the GPU instructions for one output. The cost is infinite if the window is too large.
 */
double planes_cost(const clf_stage *stage, const clf_traits *traits);
/* Returns whether the window is small enough for planes.cl. */
bool planes_can_run(const clf_stage *stage, const clf_traits *traits);
/* Launches planes.cl. */
void record_planes(clf_builder *builder);

/* ---- record_histogram.c: histograms, for 8-bit samples on a CPU --------------------------- */

/* Returns whether the device and the type suit histogram.cl, and its counts cannot overflow. */
bool histogram_can_run(const clf_stage *stage, const clf_traits *traits);
/* Launches histogram.cl. */
void record_histogram(clf_builder *builder);

/* ---- record_ranks.c: sorted tiles, for all other windows ---------------------------------- */

/* Returns whether the device is a CPU, and the 16-bit counts in its vectors cannot overflow. */
bool cpu_ranks_can_run(const clf_stage *stage, const clf_traits *traits);
/* Launches ranks.cl with one work-item in each work-group, which works on vectors. */
void record_cpu_ranks(clf_builder *builder);
/* Launches ranks.cl with many work-items in each work-group. Any device can run this. */
void record_gpu_ranks(clf_builder *builder);

#endif
