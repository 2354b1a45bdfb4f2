/* What the files of `bilateral` share: a stage's state, and the functions of its variants. */
#ifndef BILATERAL_H
#define BILATERAL_H

#include <clfilter/plugin.h>

/* The neighbours that one pass averages, and the sigma of their spatial weights. */
typedef struct window {
    int64_t radius[CLF_AXES];
    double sigma[CLF_AXES];
} window;

/* The state of a stage. The exact filter has one pass, and the separable one has a pass for each
 * axis with a radius. */
typedef struct bilateral {
    window passes[CLF_AXES];
    int pass_count;
    double range;
} bilateral;

/* Returns whether the channels fit a GPU's registers, and each pass's smallest tile its local
 * memory. */
bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Launches gpu.cl for each pass. */
void record_gpu(clf_builder *builder);

/* Returns whether the device is a CPU whose local memory holds a tile for each pass. */
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Launches cpu.cl for each pass. */
void record_cpu(clf_builder *builder);

/* Launches naive.cl, which needs no tile, for each pass. */
void record_naive(clf_builder *builder);

#endif
