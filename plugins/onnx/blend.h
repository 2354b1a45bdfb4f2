/* Runs a network on overlapping windows of an image, and blends the results with Gaussian weights.
 * The windows and the weights are those of MONAI's sliding_window_inference. They depend only on
 * the whole image, so tiles change nothing. */
#ifndef ONNX_BLEND_H
#define ONNX_BLEND_H

#include "common/nn/record.h"
#include "import/graph.h"

/* The windows along one axis. */
typedef struct window_row {
    int64_t extent, size;         /* These are the lengths of the image and of a window. */
    int64_t out_extent, out_size; /* These are those of their results. */
    int64_t interval, count;
} window_row;

typedef struct blending {
    window_row axes[CLF_AXES];
} blending;

/* Lays out the windows that the stage's parameters ask for, and gives each image among `inputs` a
 * window's size. Returns NULL after failing the stage. */
blending *plan_windows(const clf_stage *stage, int axis_count, given_input *inputs);

/* Completes the layout, now that the network for one window is known. Returns false if that
 * network's result does not cover the window. */
bool place_results(blending *b, const network *net);

/* Returns the box of the input that holds all windows whose results meet `out`. */
clf_box blended_region(const blending *b, const clf_box *out);

/* Returns the distance between tiles at which the fewest windows are computed twice. */
int64_t blended_alignment(const blending *b, int axis);

void record_blended(const blending *b, network_call call);

void blended_reference(const clf_stage *stage, const blending *b, const network *net,
                       const clf_array *in, const clf_array *out);

#endif
