#ifndef BILATERAL_H
#define BILATERAL_H

#include <clfilter/plugin.h>

typedef struct window {
    int64_t radius[CLF_AXES];
    double sigma[CLF_AXES];
} window;

/* The exact filter is one pass. The separable one has a pass for each axis with a radius. */
typedef struct bilateral {
    window passes[CLF_AXES];
    int pass_count;
    double range;
} bilateral;

bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);
void record_gpu(clf_builder *builder);
void record_cpu(clf_builder *builder);
void record_naive(clf_builder *builder);

#endif
