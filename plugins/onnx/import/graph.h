/* Imports a whole graph for one size of its input. */
#ifndef ONNX_GRAPH_H
#define ONNX_GRAPH_H

#include "frames.h"

/* The filter takes so many of a model's inputs, and gives so many of its outputs. */
enum { MAX_MODEL_INPUTS = 3, MAX_MODEL_OUTPUTS = 4 };

/* What one of a model's inputs is given: an image, or else numbers. */
typedef struct given_input {
    int64_t extent[CLF_AXES], channels; /* There are no channels if there is no image. */
    const double *numbers;
    size_t number_count;
} given_input;

typedef struct graph_request {
    const onnx_model *model;
    /* This has a letter for each dimension of the first input: b for the batch, c, z, y or x. */
    const char *layout;
    given_input inputs[MAX_MODEL_INPUTS];
    /* Each image of the first one's size is mirrored out to this size. */
    int64_t padded[CLF_AXES];
    /* Where a tensor has just one position along an axis, its frame cannot show that axis. If this
     * is not NULL, it is an import for a larger size, whose frames are followed. */
    const struct imported_graph *large;
} graph_request;

typedef struct imported_graph {
    network *net; /* Its status and its message say whether the import worked. */
    int output_count, outputs[MAX_MODEL_OUTPUTS];
    frame output_frames[MAX_MODEL_OUTPUTS];
    const value *values;
    bool is_bound_to_size;
    /* These tensors mirror the images out, or are NO_TENSOR. Each follows its own input. */
    int paddings[MAX_MODEL_INPUTS];
} imported_graph;

/* Returns the role of a layout's letter. */
int role_of_letter(char letter);

/* Returns how many of x, y and z a layout has. */
int axis_count_of(const char *layout);

/* Adds the graph's operations to an empty network. */
imported_graph import_graph(network *net, const graph_request *request);

/* Changes an imported graph to the sizes of another request. That serves a model that names fixed
 * sizes, because its constants may hold only for those. Returns false after a failure. */
bool resize_graph(imported_graph *graph, const graph_request *request);

#endif
