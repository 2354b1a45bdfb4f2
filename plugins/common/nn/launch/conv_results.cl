/* What the float kernels of a conv layer do with their sums; conv_layer.h lists the stages. The
 * file that includes this one first defines `results`, the type of a vector of neighbouring
 * channels. */
#include "tensor.cl"

/* Every kernel of a conv layer starts with these parameters. */
#define CONV_PARAMETERS                                                                            \
    clf_image side, clf_image direct, clf_image residual, clf_image out,                           \
        global const float *biases, CLF_READ_ONLY conv_form *form

#define AXES_OF(array) ((int3)((array)[0], (array)[1], (array)[2]))

/* A launch may define this if it has no pixel shuffle, which saves a few divisions. */
#ifndef NEVER_SHUFFLES
#define NEVER_SHUFFLES 0
#endif
#define SHUFFLE_OF(form) (NEVER_SHUFFLES ? (int3)1 : AXES_OF((form)->shuffle))

/* The launch defines this function, from the conv layer's curve. */
CLF_INLINE results curve(results x);

CLF_INLINE results biases_at(global const float *biases, int channel)
{
    return *(global const results *)(biases + channel);
}

CLF_INLINE results slopes_at(global const float *biases, CLF_READ_ONLY conv_form *form, int channel)
{
    return biases_at(biases, form->planes * PLANE + channel);
}

/* Finishes sums that have their bias. `added` is the residual, if there is one. */
CLF_INLINE results activate(results sums, results added, results slopes)
{
    if (RESIDUAL == RESIDUAL_FIRST)
        sums += added;
    /* The sum with 0 makes a ReLU give 0, and not -0. */
    sums = curve(sums < 0.0f ? sums * slopes + 0.0f : sums);
    return RESIDUAL == RESIDUAL_LAST ? sums + added : sums;
}

/* The next two functions give the box that a launch computes. Its positions are those after any
 * pooling, but before any pixel shuffle. */

CLF_INLINE int3 computed_origin(clf_image out, CLF_READ_ONLY conv_form *form)
{
    return out.origin / SHUFFLE_OF(form);
}

CLF_INLINE int3 computed_extent(clf_image out, CLF_READ_ONLY conv_form *form)
{
    return out.extent / (SHUFFLE_OF(form) * (int3)(1, 1, form->out_planes));
}

/* Returns a conv layer's input as its 3x3 kernels see it. They take the padding to be one pixel, so
 * any other amount moves the input. */
CLF_INLINE clf_image moved_for_padding(clf_image input, CLF_READ_ONLY conv_form *form)
{
    input.origin.xy += AXES_OF(form->before).xy - 1;
    return input;
}

/* Where one vector of a computed pixel goes, and the distances to the neighbouring pixels' places.
 */
typedef struct {
    global float *to;
    global const float *residual;
    long row, residual_row, column;
} target;

/* Returns the target of the computed pixel `at`, for the vector that starts with `channel`. */
CLF_INLINE target find_target(clf_image out, clf_image residual, CLF_READ_ONLY conv_form *form,
                              int3 at, int channel)
{
    const int planes = form->out_planes;
    const int3 shuffle = SHUFFLE_OF(form);
    int plane = channel / PLANE;
    at *= shuffle;
    if (!NEVER_SHUFFLES && plane >= planes) {
        const int pixel = plane / planes, row = pixel / shuffle.x;
        at += (int3)(pixel % shuffle.x, row % shuffle.y, row / shuffle.y);
        plane %= planes;
    }
    out = slice_of(out, planes, at.z);
    residual = slice_of(residual, planes, at.z);
    return (target){
        (global float *)out.data + tensor_index(out, at.xy, plane) + channel % PLANE,
        (global float *)residual.data + tensor_index(residual, at.xy, plane) + channel % PLANE,
        out.row_pitch * shuffle.y, residual.row_pitch * shuffle.y, out.channels * shuffle.x};
}

/* Finishes and stores the sums of the computed pixel that lies x and y from a target's. */
CLF_INLINE void store_result(const target *t, int x, int y, results sums, results slopes)
{
    const results added =
        RESIDUAL == NO_RESIDUAL
            ? 0.0f
            : *(global const results *)(t->residual + y * t->residual_row + x * t->column);
    *(global results *)(t->to + y * t->row + x * t->column) = activate(sums, added, slopes);
}
