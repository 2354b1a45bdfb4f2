/* The operators, and how they read their node. Each takes the node that is being imported, and
 * returns its first output. */
#ifndef ONNX_NODES_H
#define ONNX_NODES_H

#include "frames.h"

/* ---- Inputs and attributes (nodes.c) ------------------------------------------------------ */

enum { MAX_LISTED = 64, ONLY_AN_ATTRIBUTE = -1 };

typedef struct integers {
    bool is_given;
    int count;
    int64_t at[MAX_LISTED];
} integers;

/* Returns whether the node has this input. An empty tensor counts as none, as tf2onnx means it. */
bool has_input(const importer *imp, int index);

/* These two fail if the node lacks the input. */
value input_at(importer *imp, int index);
value constant_input(importer *imp, int index);

const Onnx__Attribute *find_attribute(const importer *imp, const char *name);
int64_t integer_attribute(const importer *imp, const char *name, int64_t fallback);
float float_attribute(const importer *imp, const char *name, float fallback);

/* Returns how much of the start of a word from the file a message may show. */
int printable_length(const char *text);

/* Returns the index of a text attribute among `choices`, which end with NULL. The first of them is
 * the default. */
int choice_attribute(importer *imp, const char *name, const char *const *choices);

/* Returns a list that is an attribute in older opsets and an input in newer ones. */
integers integers_of(importer *imp, const char *attribute, int input);

/* Returns the dimension that `axis` names, which may count from the end. */
int dimension_at(importer *imp, int64_t axis, int rank);

/* Returns the dimensions that a list names. */
dimension_set dimensions_in(importer *imp, const integers *axes, int rank);

/* Returns a list as a shape, without checking its sizes. */
dimensions as_shape(importer *imp, const integers *list);

/* ---- Shapes (shapes.c) -------------------------------------------------------------------- */

value import_constant(importer *imp);
value import_constant_of_shape(importer *imp);
value import_depth_to_space(importer *imp);
value import_dropout(importer *imp);
value import_expand(importer *imp);
value import_flatten(importer *imp);
value import_identity(importer *imp);
value import_reshape(importer *imp);
value import_shape(importer *imp);
value import_space_to_depth(importer *imp);
value import_squeeze(importer *imp);
value import_tile(importer *imp);
value import_transpose(importer *imp);
value import_unsqueeze(importer *imp);

/* ---- Taking parts and putting them together (parts.c) ------------------------------------- */

value import_concat(importer *imp);
value import_gather(importer *imp);
value import_pad(importer *imp);
value import_slice(importer *imp);
value import_split(importer *imp);

/* ---- Arithmetic (arithmetic.c) ------------------------------------------------------------ */

/* Applies a step to each element of one value, or of two that broadcast. */
value apply_to(importer *imp, step_kind kind, value a);
value combine(importer *imp, step_kind kind, value a, value b);
value combine_with(importer *imp, step_kind kind, value a, double number);

/* Imports an operator that is just one step, over all the node's inputs. */
value import_step(importer *imp, step_kind kind);

value import_cast(importer *imp);
value import_cast_like(importer *imp);
value import_clip(importer *imp);
value import_elu(importer *imp);
value import_equal(importer *imp);
value import_gelu(importer *imp);
value import_hard_sigmoid(importer *imp);
value import_hard_swish(importer *imp);
value import_leaky_relu(importer *imp);
value import_mish(importer *imp);
value import_mod(importer *imp);
value import_prelu(importer *imp);
value import_reciprocal(importer *imp);
value import_relu(importer *imp);
value import_selu(importer *imp);
value import_softplus(importer *imp);
value import_where(importer *imp);

/* ---- Reductions and normalisation (statistics.c) ------------------------------------------ */

/* Only a constant has a product. */
typedef enum reduction_kind { REDUCE_SUM, REDUCE_MEAN, REDUCE_MAX, REDUCE_PRODUCT } reduction_kind;

/* Reduces a value along some dimensions, which keep the size 1. */
value reduce(importer *imp, reduction_kind kind, value v, dimension_set along);

value import_batch_normalization(importer *imp);
value import_global_average_pool(importer *imp);
value import_global_max_pool(importer *imp);
value import_group_normalization(importer *imp);
value import_instance_normalization(importer *imp);
value import_layer_normalization(importer *imp);
value import_log_softmax(importer *imp);
value import_reduce_l2(importer *imp);
value import_reduce_max(importer *imp);
value import_reduce_mean(importer *imp);
value import_reduce_prod(importer *imp);
value import_reduce_sum(importer *imp);
value import_softmax(importer *imp);

/* ---- Convolution and pooling (windows.c) -------------------------------------------------- */

value import_average_pool(importer *imp);
value import_conv(importer *imp);
value import_conv_transpose(importer *imp);
value import_gemm(importer *imp);
value import_matmul(importer *imp);
value import_max_pool(importer *imp);

/* ---- Resizing (resize.c) ------------------------------------------------------------------ */

value import_resize(importer *imp);

#endif
