/* What the code that launches one operation's kernels is given, and helpers that all of it uses. */
#ifndef NN_CALLS_H
#define NN_CALLS_H

#include "../graph/network.h"

/* One operation on one tile. */
typedef struct operation_call {
    clf_builder *builder;
    const network *net;
    const operation *op;
    /* A source that is absent has some other tensor's view here, which is not read. */
    clf_view sources[MAX_SOURCES], out;
    bool is_planar[MAX_SOURCES], has_planar_out;
    clf_box box; /* This is the box of `out`, with its z extent in slices. */
    /* If `checks` is set, a kernel sets this flag when a half that it stores is not finite. */
    clf_memory overflow;
    bool checks;
    /* Where several kernels could do the work, they are chosen as if the result had this size. */
    int64_t typical_extent[CLF_AXES];
} operation_call;

/* OpenCL C that is being written. It starts zeroed, and has room for the longest formula. */
typedef struct source_text {
    char chars[8192];
    size_t length;
} source_text;

CLF_PRINTF(2, 3) void append_text(source_text *text, const char *format, ...);

/* Writes OpenCL C for a float, with all its bits. */
void append_number(source_text *text, float number);

/* Writes the statement for step i of a formula, which must be a number or use earlier results. The
 * result of step i is the variable vi, of the vector type `type`. */
void append_step(source_text *text, const char *type, formula f, int i);

/* Writes the function `curve`, which applies a conv layer's curve to a vector of type `results`. */
void write_curve(source_text *text, const conv_layer *layer);

/* Makes the table of a conv layer's biases and then its slopes, each filled up to whole planes. */
clf_memory bias_table(const operation_call *call);

/* Makes the constants that hold a conv layer's conv_form. */
clf_memory form_constants(const operation_call *call);

/* Returns the number of positions along an axis that a conv layer sums up, for a result of this
 * extent. That is before any pooling or pixel shuffle. */
static inline int64_t summed_extent(const conv_layer *layer, const int64_t *extent, int axis)
{
    return extent[axis] / layer->shuffle[axis] * (layer->pools && axis != CLF_Z ? 2 : 1);
}

/* Returns the number of positions along an axis that the call of a conv layer sums up. */
static inline int64_t computed_extent(const operation_call *call, int axis)
{
    return summed_extent(&call->op->conv, call->box.extent, axis);
}

/* Returns whether a conv layer's tensors may have more than one slice. Negative padding crops, so
 * it too can make one slice of several. */
static inline bool has_depth(const operation_call *call)
{
    const window taps = call->op->conv.windows[CLF_Z];
    return call->op->extent[CLF_Z] > 1 || taps.size > 1 || taps.stride > 1 || taps.before != 0;
}

/* Launches a conv layer's kernel, with the name, the curve and the cost filled in. */
void launch_conv(const operation_call *call, clf_kernel kernel);

/* Defines the macros NAME_X, NAME_Y and NAME_Z, as one field of a conv layer's windows. */
// clang-format off
#define AXIS_DEFINES(name, windows, field)                                                         \
    {name "_X", (windows)[CLF_X].field}, {name "_Y", (windows)[CLF_Y].field},                      \
    {name "_Z", (windows)[CLF_Z].field}
// clang-format on

/* The operands that every kernel of a conv layer starts with. The float kernels go on with the
 * constants of form_constants. */
#define CONV_OPERANDS(call)                                                                        \
    CLF_VIEW((call)->sources[SIDE]), CLF_VIEW((call)->sources[DIRECT]),                            \
        CLF_VIEW((call)->sources[RESIDUAL_SOURCE]), CLF_VIEW((call)->out),                         \
        CLF_MEMORY(bias_table(call))

#endif
