/* An ONNX file, decoded and checked. Every name in it has become the number of a value, and every
 * tensor an array of numbers. What the nodes mean is left to ../import. */
#ifndef ONNX_MODEL_H
#define ONNX_MODEL_H

#include <clfilter/plugin.h>
#include <onnx.pb-c.h>

enum { MAX_RANK = 10, MAX_NODES = 1 << 16, NO_VALUE = -1 };

/* These are ONNX's numbers for the types of elements. */
typedef enum element_type {
    ONNX_FLOAT = 1,
    ONNX_UINT8,
    ONNX_INT8,
    ONNX_UINT16,
    ONNX_INT16,
    ONNX_INT32,
    ONNX_INT64,
    ONNX_BOOL = 9,
    ONNX_FLOAT16,
    ONNX_DOUBLE,
    ONNX_UINT32,
    ONNX_UINT64,
    ONNX_BFLOAT16 = 16,
} element_type;

/* Returns whether elements of this type are floating-point numbers. */
static inline bool is_real_type(int type)
{
    return type == ONNX_FLOAT || type == ONNX_FLOAT16 || type == ONNX_DOUBLE ||
           type == ONNX_BFLOAT16;
}

/* A tensor of the file. One of the two arrays holds its elements, with the last dimension fastest.
 */
typedef struct stored_tensor {
    int type, rank;
    int64_t shape[MAX_RANK];
    const float *floats;
    const double *doubles;
} stored_tensor;

typedef struct model_node {
    const Onnx__Node *proto; /* Its op_type and domain are never NULL. */
    const char *name;        /* Messages use this, and it is never empty. */
    const int *inputs;       /* These are values, or NO_VALUE where an input is left out. */
    int input_count;
    int first_output, output_count; /* Its outputs are consecutive values. */
    const stored_tensor *tensor;    /* This is its attribute "value", or NULL. */
} model_node;

/* One of the graph's inputs or outputs. */
typedef struct model_port {
    const char *name;
    int value, type;
    int rank;                /* This is -1 if the file does not say. */
    int64_t shape[MAX_RANK]; /* A free size is 0. */
} model_port;

/* A context shares this struct among all its stages. After changing it or its parts, change
 * DECODED_FORMAT in model.c too. */
typedef struct onnx_model {
    const char *path;
    int64_t opset;
    size_t bytes; /* The decoded model takes so much memory. */
    /* The initializers are the first values, and then come the inputs and the nodes' outputs. */
    const stored_tensor *initializers;
    const model_port *inputs, *outputs;
    const model_node *nodes; /* Each uses only earlier values. */
    int initializer_count, input_count, output_count, node_count, value_count;
} onnx_model;

/* Returns the model at `path`, or NULL after failing the stage. The context decodes a file only
 * once, and the model stays valid as long as the stage. Call this in `configure`. */
const onnx_model *model_load(clf_stage *stage, const char *path);

#endif
