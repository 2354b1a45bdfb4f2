/* The operators that slide a window over an image: convolutions and pooling. A product with a
 * matrix is a convolution with one tap. */
#include "nodes.h"

/* These limit a window along one axis. A convolution's taps are unrolled in its kernels. */
enum { MAX_CONV_TAPS = 64, MAX_POOL_TAPS = 1024, MAX_STRIDE = 1024, MAX_PADDING = 1 << 16 };

/* A mean over a whole tensor is a global pool if the window is longer than this. A shorter one is
 * an ordinary pool that has met a small tensor. */
enum { LONGEST_LOCAL_POOL = 4 };

enum { PADS_GIVEN, SAME_UPPER, SAME_LOWER, VALID };

/* An image in the layout that these operators have: batch, channels, and then space. */
typedef struct sliding {
    frame f;
    int tensor, count; /* There are `count` dimensions of space. */
    window windows[CLF_AXES];
    int auto_pad;
} sliding;

/* Returns the window of the dimension of space number `i`. */
static window *window_at(sliding *s, int i)
{
    return &s->windows[s->f.roles[2 + i]];
}

/* Returns entry `i` of a list that must have `count` entries in a range, unless it is left out. */
static int64_t listed(importer *imp, const char *name, int count, int i, int64_t least,
                      int64_t most)
{
    const integers list = integers_of(imp, name, ONLY_AN_ATTRIBUTE);
    if (list.count == count && list.at[i] >= least && list.at[i] <= most)
        return list.at[i];
    if (list.count)
        network_fail(imp->net, CLF_ERROR_FILE, "its %s must be %d numbers from %d to %d", name,
                     count, (int)least, (int)most);
    return least;
}

/* Reads the first input and the windows, whose sizes are those of `weights` if there are any. */
static bool start_sliding(importer *imp, const value *weights, sliding *s)
{
    const value v = input_at(imp, 0);
    const int rank = v.shape.rank;
    if (rank < 3 || rank > 2 + CLF_AXES || (weights && weights->shape.rank != rank))
        network_fail(imp->net, CLF_ERROR_FILE,
                     "it needs 1 to 3 dimensions of space, as its weights");
    *s = (sliding){frame_of(imp, &v, dimensions_from(2, rank), 1u << 1), .count = rank - 2,
                   .windows = {SINGLE_TAP, SINGLE_TAP, SINGLE_TAP}};
    s->tensor = tensor_in(imp, &v, &s->f);
    s->auto_pad = choice_attribute(
        imp, "auto_pad", (const char *[]){"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", NULL});
    for (int i = 0; !imp->net->status && i < s->count; i++) {
        window *w = window_at(s, i);
        *w = (window){weights ? weights->shape.at[2 + i]
                              : listed(imp, "kernel_shape", s->count, i, 1, MAX_POOL_TAPS),
                      listed(imp, "strides", s->count, i, 1, MAX_STRIDE),
                      listed(imp, "dilations", s->count, i, 1, MAX_STRIDE)};
        if (weights && (w->size < 1 || w->size > MAX_CONV_TAPS))
            network_fail(imp->net, CLF_ERROR_FILE, "its kernel must be 1 to %d long",
                         MAX_CONV_TAPS);
        if (s->auto_pad == PADS_GIVEN) {
            w->before = listed(imp, "pads", 2 * s->count, i, 0, MAX_PADDING);
            w->after = listed(imp, "pads", 2 * s->count, s->count + i, 0, MAX_PADDING);
        }
    }
    return !imp->net->status;
}

/* Puts half of a padding at each end. An odd one has its larger half at the end if `ends_heavy`. */
static void share_padding(window *w, int64_t total, bool ends_heavy)
{
    w->before = ends_heavy ? total / 2 : total - total / 2;
    w->after = total - w->before;
}

/* Pads so that each stride of the input, even a last partial one, gives a position. */
static void pad_to_same(sliding *s)
{
    for (int i = 0; (s->auto_pad == SAME_UPPER || s->auto_pad == SAME_LOWER) && i < s->count; i++) {
        window *w = window_at(s, i);
        const int64_t length = s->f.shape.at[2 + i];
        const int64_t needed = clf_round_up(length, w->stride) - w->stride + window_length(*w);
        share_padding(w, clf_max(needed - length, 0), s->auto_pad == SAME_UPPER);
    }
}

/* ---- Convolutions ------------------------------------------------------------------------- */

/* Returns the weights with their dimensions of space in the order z, y, x. */
static const float *weights_in_order(importer *imp, const sliding *s, value weights)
{
    int order[MAX_RANK] = {0, 1}, count = 2;
    for (int axis = CLF_Z; axis >= CLF_X; axis--)
        if (dimension_with(&s->f, axis) >= 2)
            order[count++] = dimension_with(&s->f, axis);
    weights = transposed(imp->net, weights, order);
    return floats_of(imp->net, &weights);
}

/* Adds a convolution of either kind, whose windows are complete. */
static value convolve(importer *imp, sliding *s, const value *weights, bool is_transposed)
{
    const int64_t groups = integer_attribute(imp, "group", 1), channels = s->f.shape.at[1];
    const int64_t first = weights->shape.at[0], second = weights->shape.at[1];
    if (groups < 1 || groups > first || first % groups || first > MAX_CHANNELS || second < 1 ||
        second > MAX_CHANNELS)
        return REFUSE(imp->net, "its weights do not fit its groups, or have too many channels");
    if (extent_of(&s->f, CHANNELS) != channels)
        return REFUSE(imp->net, "it gets a batch of several images");
    const int64_t inputs = is_transposed ? first : second * groups;
    if (inputs != channels)
        network_fail(imp->net, CLF_ERROR_IMAGE, "it takes %lld channels, but would get %lld",
                     (long long)inputs, (long long)channels);
    convolution c = {{s->windows[CLF_X], s->windows[CLF_Y], s->windows[CLF_Z]},
                     s->f.shape.at[1] = is_transposed ? second * groups : first,
                     groups,
                     weights_in_order(imp, s, *weights)};
    if (has_input(imp, 2)) {
        const value bias = reshaped(imp->net, input_at(imp, 2), (dimensions){1, {c.outputs}});
        c.bias = floats_of(imp->net, &bias);
    }
    if (imp->net->status)
        return no_value();
    return image_of(imp,
                    is_transposed ? add_transposed_convolution(imp->net, s->tensor, &c)
                                  : add_convolution(imp->net, s->tensor, &c),
                    s->f);
}

value import_conv(importer *imp)
{
    const value weights = input_at(imp, 1);
    sliding s;
    if (!start_sliding(imp, &weights, &s))
        return no_value();
    pad_to_same(&s);
    return convolve(imp, &s, &weights, false);
}

value import_conv_transpose(importer *imp)
{
    const value weights = input_at(imp, 1);
    sliding s;
    if (!start_sliding(imp, &weights, &s))
        return no_value();
    const integers shape = integers_of(imp, "output_shape", ONLY_AN_ATTRIBUTE);
    const bool has_shape = shape.count >= s.count;
    for (int i = 0; i < s.count; i++) {
        window *w = window_at(&s, i);
        const int64_t extra = listed(imp, "output_padding", s.count, i, 0, MAX_STRIDE);
        const int64_t length = s.f.shape.at[2 + i];
        const int64_t wanted = has_shape ? shape.at[shape.count - s.count + i] : length * w->stride;
        const int64_t excess = (length - 1) * w->stride + window_length(*w) + extra - wanted;
        if (has_shape && (excess > MAX_PADDING || excess < -MAX_PADDING))
            return REFUSE(imp->net, "its output_shape does not fit its input");
        if (has_shape || s.auto_pad == SAME_UPPER || s.auto_pad == SAME_LOWER) {
            share_padding(w, clf_max(excess, 0), s.auto_pad == SAME_UPPER);
            w->after += has_shape ? clf_min(excess, 0) : 0;
        }
        w->after -= extra;
    }
    return convolve(imp, &s, &weights, true);
}

/* Multiplies the last dimension of an image by a constant matrix. */
static value multiply(importer *imp, value v, value matrix)
{
    const int last = v.shape.rank - 1;
    if (last < 0 || matrix.shape.rank != 2 || matrix.shape.at[0] != v.shape.at[last])
        return REFUSE(imp->net,
                      "it must multiply the image by one constant matrix of a size that fits");
    if (!require_image(imp, &v))
        return no_value();
    dimensions shape = v.shape;
    shape.at[last] = matrix.shape.at[1];
    /* Exporters flatten the pixels into the rows of one matrix. */
    int origins[MAX_RANK];
    dimensions untangled = untangled_shape(imp, &v, origins);
    if (imp->net->status)
        return no_value();
    while (untangled.rank > 1 && origins[untangled.rank - 2] == last)
        untangled.rank--;
    const int own = untangled.rank - 1;
    untangled.at[own] = v.shape.at[last];
    v = reshaped(imp->net, v, untangled);

    frame f = frame_of(imp, &v, 0, 1u << own);
    if (extent_of(&f, CHANNELS) != untangled.at[own])
        return REFUSE(imp->net, "it gets a batch of several images");
    const int tensor = tensor_in(imp, &v, &f);
    f.shape.at[own] = shape.at[last];
    matrix = transposed(imp->net, matrix, (int[]){1, 0});
    const convolution c = {
        {SINGLE_TAP, SINGLE_TAP, SINGLE_TAP}, shape.at[last], 1, floats_of(imp->net, &matrix)};
    return reshaped(imp->net, image_of(imp, add_convolution(imp->net, tensor, &c), f), shape);
}

value import_matmul(importer *imp)
{
    return multiply(imp, input_at(imp, 0), input_at(imp, 1));
}

value import_gemm(importer *imp)
{
    value operands[] = {input_at(imp, 0), input_at(imp, 1)};
    for (int i = 0; i < 2; i++) {
        const int rank = operands[i].shape.rank;
        if (rank > 1 && integer_attribute(imp, i ? "transB" : "transA", 0))
            operands[i] = with_dimension_moved(imp->net, operands[i], rank - 1, rank - 2);
    }
    const value product = combine_with(imp, STEP_MULTIPLY, multiply(imp, operands[0], operands[1]),
                                       float_attribute(imp, "alpha", 1));
    if (!has_input(imp, 2) || float_attribute(imp, "beta", 1) == 0)
        return product;
    return combine(
        imp, STEP_ADD, product,
        combine_with(imp, STEP_MULTIPLY, input_at(imp, 2), float_attribute(imp, "beta", 1)));
}

/* ---- Pooling ------------------------------------------------------------------------------ */

static bool is_global(sliding *s)
{
    bool is_long = false;
    for (int i = 0; i < s->count; i++) {
        const window w = *window_at(s, i);
        if (w.size != s->f.shape.at[2 + i] || w.dilation > 1 || w.before || w.after)
            return false;
        is_long |= w.size > LONGEST_LOCAL_POOL;
    }
    return is_long;
}

static value pool(importer *imp, bool takes_maximum)
{
    sliding s;
    if (!start_sliding(imp, NULL, &s))
        return no_value();
    /* ONNX Runtime and the specification give these results of different sizes. */
    for (int i = 0; (s.auto_pad == SAME_UPPER || s.auto_pad == SAME_LOWER) && i < s.count; i++)
        if (window_at(&s, i)->dilation > 1)
            return REFUSE(imp->net, "a pooling with dilations needs pads in place of auto_pad");
    pad_to_same(&s);
    if (is_global(&s))
        return reduce(imp, takes_maximum ? REDUCE_MAX : REDUCE_MEAN, input_at(imp, 0),
                      dimensions_from(2, 2 + s.count));
    resampling how = {.takes_maximum = takes_maximum};
    for (int axis = 0; axis < CLF_AXES; axis++)
        how.axes[axis] = (resample_axis){
            RESAMPLE_WINDOW, s.windows[axis],
            .keeps_partial_window =
                s.auto_pad == PADS_GIVEN && integer_attribute(imp, "ceil_mode", 0),
            .counts_padding = !takes_maximum && integer_attribute(imp, "count_include_pad", 0)};
    return image_of(imp, add_resampling(imp->net, s.tensor, &how), s.f);
}

value import_max_pool(importer *imp)
{
    return pool(imp, true);
}

value import_average_pool(importer *imp)
{
    return pool(imp, false);
}
