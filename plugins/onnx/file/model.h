/* An ONNX file, decoded and checked. Every name in it has become the number of a value, and every
 * tensor an array of numbers. What the nodes mean is left to ../import. */
#ifndef ONNX_MODEL_H
#define ONNX_MODEL_H

#include <clfilter/plugin.h>
#include <onnx.pb-c.h>

#define MAX_FILE_BYTES (((size_t)2 << 30) - 1) /* This is the limit of protocol buffers. */
/* A decoded model may take this much memory with its external data. */
#define MAX_MODEL_BYTES (UINT64_C(8) << 30 > SIZE_MAX ? SIZE_MAX : (size_t)(UINT64_C(8) << 30))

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

/* A list of the files that hold a model's external data. */
typedef struct data_file {
    const char *path;
    const struct data_file *next;
} data_file;

/* A context shares this struct among all its stages. After changing it or its parts, change
 * DECODED_FORMAT in model.c and ../package/package.c too. */
typedef struct onnx_model {
    const char *path;
    int64_t opset;
    size_t bytes; /* The decoded model takes so much memory. */
    /* The initializers are the first values, and then come the inputs and the nodes' outputs. */
    const stored_tensor *initializers;
    const model_port *inputs, *outputs;
    const model_node *nodes; /* Each uses only earlier values. */
    int initializer_count, input_count, output_count, node_count, value_count;
    const data_file *data_files;
    uint64_t data_version; /* This tells whether those files have changed since. */
} onnx_model;

/* Returns the model at `path`, or NULL after failing the stage. The context decodes a file only
 * once, and the model stays valid as long as the stage. Call this in `configure`. */
const onnx_model *model_load(clf_stage *stage, const char *path);

/* An archive, which holds a model's external data in place of a folder. */
typedef struct model_archive {
    /* Returns an entry, which lasts until the next call, or NULL after failing the stage. */
    const void *(*read)(void *context, const char *location, size_t *bytes);
    void *context;
} model_archive;

/* Decodes a model from the bytes of an archive's entry, which messages call `path`. Returns NULL
 * after failing the stage. */
const onnx_model *model_decode(const clf_stage *stage, const char *path, const void *data,
                               size_t bytes, const model_archive *archive);

#endif
