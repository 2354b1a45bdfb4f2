/* A neural network, as a list of operations on tensors. A tensor is an image or a volume with any
 * number of channels.
 *
 * Operation i makes tensor i, and reads only earlier tensors. A front end adds the operations one
 * by one, and then calls network_fuse. regions.h works out what a tile needs of each tensor, and
 * ../record.h turns the operations into launches. Nothing in this folder knows of a device.
 *
 * All positions are those in the whole tensor, so a tile computes just what the whole image would.
 * A network for pictures leaves z alone, and so treats each slice of a volume by itself.
 */
#ifndef NN_NETWORK_H
#define NN_NETWORK_H

#include "conv_layer.h"

enum {
    MAX_OPERATIONS = 8192,
    MAX_SOURCES = 8,
    MAX_CHANNELS = 1 << 16,
    NO_TENSOR = -1,
    /* A conv layer's sources are its two inputs, and then this one. */
    RESIDUAL_SOURCE = CONV_INPUTS,
    MESSAGE_BYTES = 512,
};

typedef enum operation_kind {
    OP_INPUT,
    OP_POINTWISE, /* a formula; this also moves samples, as in padding or a pixel shuffle */
    OP_CONV,
    OP_RESAMPLE,
    OP_MOMENTS,
} operation_kind;

/* Where in a block of a source one sample comes from. */
typedef struct pick {
    int32_t at[CLF_AXES], channel;
} pick;

/* How a pointwise operation reads one tensor. Other operations use only `tensor`.
 *
 * The tensor is first rearranged in blocks, and then padded or cropped. */
typedef struct tensor_source {
    int tensor;
    /* Each block of `down` pixels becomes one of `up` pixels. Along an axis where `down` is 0, the
     * tensor has one position, which serves all of the result. */
    int64_t up[CLF_AXES], down[CLF_AXES];
    /* There is a pick for each pixel of the new block, with x fastest, and each of its `channels`.
     * If this is NULL, a block repeats the old block's first pixel. */
    const pick *picks;
    int64_t channels;

    int64_t before[CLF_AXES], after[CLF_AXES]; /* Negative amounts crop. */
    bool is_padded;                            /* The amounts may be positive. */
    clf_border border;

    /* The result's channel c reads the channel c + first_channel, or 0 if there is none such. */
    int64_t first_channel;
    bool spreads; /* All of the result's channels read `first_channel`. */
} tensor_source;

typedef enum channel_reduction {
    KEEP_CHANNELS,
    SUM_OF_CHANNELS,
    MAX_OF_CHANNELS
} channel_reduction;

typedef struct pointwise {
    formula formula;
    int64_t channels;            /* The formula computes so many. */
    channel_reduction reduction; /* This may then make one channel of them. */
} pointwise;

/* The statistics of each channel over all of x and y, and perhaps of z. The result has the means in
 * its first planes, and 1 / sqrt(variance + epsilon) in as many further ones. */
typedef struct moments {
    bool spans_depth;
    int64_t group_size; /* So many neighbouring channels count together, and get equal results. */
    float epsilon;
} moments;

typedef struct operation {
    operation_kind kind;
    const char *name; /* Messages and profiles use this. */
    tensor_source sources[MAX_SOURCES];
    int source_count;
    union {
        int port; /* An input has the image of this port of the stage. */
        pointwise pointwise;
        conv_layer conv;
        resampling resampling;
        moments moments;
    };

    /* These describe the tensor that the operation makes. */
    int64_t channels, extent[CLF_AXES];
    /* One of its pixels spans so many of the first input's. It is 0 if the two are unrelated. */
    double step[CLF_AXES];
} operation;

typedef struct network {
    operation **operations;
    int count, capacity;
    int output; /* The front end sets this to the tensor that is the result. */
    /* The result is for further kernels of the filter's own. Otherwise it is an image, and then the
     * operation that makes it must be pointwise, as must all that read an input. */
    bool gives_tensor;
    const struct network *unfused; /* network_fuse sets this, for the C reference. */

    /* The remaining fields serve only while the network is being built. */
    const clf_stage *stage; /* This owns all the memory. */
    size_t budget;          /* So many more bytes may be allocated. */
    const char *label;      /* New operations get this name. */
    /* A failure does not fail the stage, because a front end may try again with another size. */
    clf_status status;
    char message[MESSAGE_BYTES];
} network;

/* ---- Building (network.c) ----------------------------------------------------------------- */

/* After a failure these functions do nothing and return tensor 0, so a front end needs to check
 * `status` only now and then. The first operation must be an input. */

/* Returns an empty network that may take `budget` bytes, or NULL after failing the stage. */
network *network_create(const clf_stage *stage, size_t budget);

/* Records a failure, unless there has been one. */
CLF_PRINTF(3, 4) void network_fail(network *net, clf_status status, const char *format, ...);

/* Takes from the budget what `count` items would need, so that the budget also limits work that
 * allocates nothing. Returns false after a failure. */
bool network_spend(network *net, int64_t count, size_t size);

/* Returns zeroed memory, or NULL after a failure. */
void *network_allocate(network *net, int64_t count, size_t size);

/* Returns a copy of `count` items, or NULL after a failure. */
void *network_copy(network *net, const void *items, int64_t count, size_t size);

/* Returns the operation that makes a tensor, which also describes that tensor. */
static inline operation *tensor_of(const network *net, int tensor)
{
    return net->operations[tensor];
}

/* Returns a source that reads a tensor as it is. */
tensor_source plain_source(const network *net, int tensor);

/* Returns whether a source reads each position where it lies, with no padding or cropping. */
bool keeps_positions(const tensor_source *s);

/* Returns whether a source gives an operation of so many channels just the tensor as it is. */
bool is_plain(const network *net, const tensor_source *s, int64_t channels);

/* Returns whether an operation only copies what its one source reads. */
bool is_move(const operation *op);

/* Returns whether a tensor is an input, or only copies samples of one. */
bool is_input_or_copy(const network *net, int tensor);

/* Returns whether an operation is the concatenation of channels that add_join makes. */
bool is_join(const operation *op);

/* Adds a copy of an operation and returns its tensor, whose extents follow from the sources. The
 * operation's own extents count only along axes where all its sources have one position for all. */
int add_operation(network *net, const operation *op);

int add_input(network *net, int port, int64_t channels, const int64_t extent[CLF_AXES]);

/* Adds a pointwise operation with a copy of the formula. */
int add_formula(network *net, int64_t channels, formula f, const tensor_source *sources,
                int source_count);

/* Adds an operation that only copies what a source reads. */
int add_move(network *net, int64_t channels, tensor_source from);

/* Adds one step, whose first argument is a tensor and whose second, if it has one, is `number`. */
int add_step(network *net, step_kind kind, int tensor, float number);

/* Adds the concatenation of two tensors' channels. */
int add_join(network *net, int first, int second);

int add_resampling(network *net, int tensor, const resampling *how);

/* Works out all extents again, after those of the inputs or the amounts of a padding have changed.
 * Returns false after a failure. */
bool network_resize(network *net);

/* ---- Convolutions (convolutions.c) -------------------------------------------------------- */

typedef struct convolution {
    window windows[CLF_AXES];
    int64_t outputs, groups;
    const float *weights; /* These must last as long as the stage. */
    const float *bias;    /* This may be NULL. */
} convolution;

/* Adds a convolution, whose weights are indexed by output, input within the group, z, y and x. */
int add_convolution(network *net, int tensor, const convolution *c);

/* Adds a transposed convolution, whose weights are indexed by input, output within the group, z, y
 * and x. Here the windows' padding is cut off the result, and may be negative. */
int add_transposed_convolution(network *net, int tensor, const convolution *c);

/* ---- Fusion (fuse.c) ---------------------------------------------------------------------- */

/* Returns a network with the same result and fewer operations, or NULL after a failure. Each of its
 * operations is needed, and the last is its output. */
const network *network_fuse(network *net);

/* ---- The C reference (reference.c) -------------------------------------------------------- */

/* Returns about how many steps network_reference takes for a fused network. */
double reference_work(const network *net);

/* Computes a fused network in plain C, from the operations that it was fused from. `in` is indexed
 * by port. */
void network_reference(const clf_stage *stage, const network *net, const clf_array *in,
                       const clf_array *out);

#endif
