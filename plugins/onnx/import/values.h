/* The values of an ONNX graph while it is being imported.
 *
 * A value is a constant, which the host works out, or an image, which a tensor of the network
 * holds. Sizes are constants, because a graph is imported for one size of its input.
 *
 * Either kind is a view: it says where each element lies, as a list of factors. So Reshape,
 * Transpose, Expand and their kin only edit that list, and add no operation. Whatever chain of them
 * an exporter has used for a pixel shuffle, an upsampling or a change of layout, the list then says
 * the same, and frames.h turns it into at most one operation.
 */
#ifndef ONNX_VALUES_H
#define ONNX_VALUES_H

#include "../file/model.h"
#include "common/nn/graph/network.h"

/* A factor runs along x, y or z of a tensor, or along one of these. A constant's elements count as
 * channels. */
enum { CHANNELS = CLF_AXES, REPEATS, MAX_FACTORS = 2 * MAX_RANK };

/* Counting through a value's elements, with its last dimension fastest, is like counting with one
 * digit for each factor. A digit that goes up by one moves by `stride` along the factor's axis. */
typedef struct factor {
    int axis;
    int64_t size, stride;
} factor;

typedef struct dimensions {
    int rank;
    int64_t at[MAX_RANK];
} dimensions;

typedef struct value {
    int type; /* This is an element_type. */
    dimensions shape;
    factor factors[MAX_FACTORS]; /* None has the size 1. */
    int factor_count;
    int tensor; /* This is NO_TENSOR for a constant, whose elements are in one of the arrays. */
    const float *floats;
    const double *doubles;
    /* If this is true, `roles` has the role that each dimension plays for a large image. The
     * factors of a tiny one do not show that, since an axis may have shrunk to one position. */
    bool has_roles;
    int roles[MAX_RANK];
} value;

/* A value's factors by dimension. Those of dimension d are from first[d] up to first[d + 1]. */
typedef struct factors_by_dimension {
    factor at[MAX_FACTORS + MAX_RANK];
    int first[MAX_RANK + 1];
} factors_by_dimension;

/* After a failure, which they record in the network, the functions of this folder return values
 * that are safe to use but mean nothing. */

/* Records that the graph is faulty or cannot be taken, and returns such a value. */
#define REFUSE(net, ...) (network_fail(net, CLF_ERROR_FILE, __VA_ARGS__), no_value())

value no_value(void);

static inline bool is_image(const value *v)
{
    return v->tensor != NO_TENSOR;
}

/* Returns the product of the dimensions from `first` up to `end`. */
int64_t product_of(const dimensions *shape, int first, int end);

static inline int64_t element_count(const value *v)
{
    return product_of(&v->shape, 0, v->shape.rank);
}

/* Returns whether a shape is valid and small enough for its products not to overflow, or fails. */
bool check_shape(network *net, const dimensions *shape);

/* Returns the shape that two broadcast to, as in NumPy. */
dimensions broadcast_shape(network *net, dimensions a, dimensions b);

/* Appends a factor to a list, and merges it with the last if it continues that. */
void append_factor(factor *factors, int *count, factor next);

/* Sorts a value's factors into its dimensions. Returns false if a factor straddles two of them in a
 * way that no split can mend. */
bool split_factors(const value *v, factors_by_dimension *split);

/* Adds the steps that element `index` of a list of factors takes along each axis to `position`. */
void locate(const factor *factors, int count, int64_t index, int64_t position[REPEATS + 1]);

/* ---- Views (views.c) ---------------------------------------------------------------------- */

value reshaped(network *net, value v, dimensions shape);

/* Dimension i of the result is dimension order[i] of `v`. */
value transposed(network *net, value v, const int *order);

/* Moves the dimension `from` to the place `to`. */
value with_dimension_moved(network *net, value v, int from, int to);

/* Broadcasts a value to a shape that broadcast_shape gave. */
value expanded(network *net, value v, dimensions shape);

/* Repeats a value so many times along each dimension. */
value tiled(network *net, value v, const int64_t *repeats);

/* ---- Constants (values.c) ----------------------------------------------------------------- */

value stored_constant(const stored_tensor *tensor);

/* Returns a new constant, and gives its elements to fill in, which are NULL after a failure. */
value new_constant(network *net, int type, dimensions shape, double **elements);

value scalar_constant(network *net, int type, double number);

/* Returns the number at an offset in a constant's array, or 0 if it has no array. */
double stored_element(const value *v, int64_t offset);

/* Returns element `index` of a constant, or 0 if it has none. */
double constant_at(const value *v, int64_t index);

/* Returns an element as an integer. It saturates at 2^62, which is beyond any size. */
int64_t integer_at(const value *v, int64_t index);

/* Returns whether a constant has just one number, however often it repeats that. */
bool is_uniform(const value *v);

/* Returns a constant's elements in order, which last as long as the stage. An image fails. */
const float *floats_of(network *net, const value *v);

/* Returns a constant whose elements lie in order in memory. */
value packed(network *net, const value *v);

#endif
