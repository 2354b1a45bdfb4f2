#ifndef NLM_H
#define NLM_H

#include <clfilter/plugin.h>

enum { IMAGE, MASK, NOISE };
enum { MAX_PATCH = 3, MAX_SEARCH = 100 };

typedef struct nlm {
    int64_t search[CLF_AXES], patch[CLF_AXES];
    double taps[MAX_PATCH + 1]; /* the patch's weights along an axis, outwards from 1 */
    double patch_weight;        /* their products, summed over the patch */
    double h;                   /* 0 if it follows from the noise level... */
    double h_per_sigma;         /* ...in this ratio */
    double *sigmas;             /* by channel, unless they come from the NOISE port */
    bool center_max, rician, cylinder;
} nlm;

/* record.c */
void record_cpu(clf_builder *builder);
void record_gpu(clf_builder *builder);
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);
bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* reference.c */
void reference_nlm(const clf_stage *stage, const clf_array *in, const clf_array *out);

/* noise.c */
extern const clf_filter blocks_filter, noise_filter;

#endif
