/* Turns a fused network into launches, for one tile. */
#ifndef NN_RECORD_H
#define NN_RECORD_H

#include "variants.h"

typedef struct network_call {
    clf_builder *builder;
    const conv_method *method;
    const network *net;
    const clf_view *const *in; /* These are indexed by port, and hold what input_region gives. */
    /* If the id of this flag is not 0, the kernels set it when a half overflows. */
    clf_memory overflow;
    /* The same kernels serve images of every size, so that a new size compiles nothing. Otherwise a
     * small image gets kernels of its own, which are a little faster for it. */
    bool ignores_size;
} network_call;

/* Records a network whose result is an image, which may be the stage's output. */
void record_network(const network_call *call, const clf_view *out);

/* Records a network that `gives_tensor`, and returns the tensor, which holds at least `box`. The
 * input must be a planar tensor of the method's type. With few channels the result may be a single
 * plane that is narrower than PLANE, which saves memory traffic. */
clf_view record_network_to_tensor(const network_call *call, const clf_box *box);

#endif
