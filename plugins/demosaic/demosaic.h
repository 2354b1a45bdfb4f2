#ifndef DEMOSAIC_H
#define DEMOSAIC_H

#include <clfilter/plugin.h>

enum { RED, GREEN, BLUE, COLOURS };

/* In the order of the parameter's choices. */
typedef enum method { MHC, BILINEAR, MENON } method;

/* How far the methods look. */
enum { BILINEAR_HALO = 1, MHC_HALO = 2, MENON_HALO = 8 };

/* The state of a `demosaic` stage. */
typedef struct mosaic {
    method method;
    int red_x, red_y; /* in the top-left 2x2 */
    double white;     /* no result is larger */
} mosaic;

extern const clf_filter develop_filter;

/* The largest sample of an integer type, or infinity. */
double largest_sample(clf_type type);

bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);
void record_gpu(clf_builder *builder);
void record_cpu(clf_builder *builder);
void demosaic_reference(const clf_stage *stage, const clf_array *in, const clf_array *out);

#endif
