/* The list of the supported operators. */
#include "operators.h"

#include "nodes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An operator has a function of its own, or else is one step of a formula. */
typedef struct known_operator {
    const char *name;
    value (*import)(importer *imp);
    step_kind step;
    /* These are the attributes that it may have, between spaces. Any other is refused, because it
     * may change what the node means. */
    const char *attributes;
} known_operator;

#define WINDOW_ATTRIBUTES "auto_pad dilations kernel_shape pads strides "
#define REDUCE_ATTRIBUTES "axes keepdims noop_with_empty_axes"

/* The names are in the order of strcmp. */
static const known_operator operators[] = {
    {"Abs", .step = STEP_ABS},
    {"Add", .step = STEP_ADD, .attributes = "broadcast"},
    {"AveragePool", import_average_pool,
     .attributes = WINDOW_ATTRIBUTES "ceil_mode count_include_pad"},
    {"BatchNormalization", import_batch_normalization,
     .attributes = "epsilon is_test momentum spatial training_mode"},
    {"Cast", import_cast, .attributes = "round_mode saturate to"},
    {"CastLike", import_cast_like, .attributes = "round_mode saturate"},
    {"Ceil", .step = STEP_CEIL},
    {"Clip", import_clip, .attributes = "max min"},
    {"Concat", import_concat, .attributes = "axis"},
    {"Constant", import_constant,
     .attributes = "value value_float value_floats value_int value_ints"},
    {"ConstantOfShape", import_constant_of_shape, .attributes = "value"},
    {"Conv", import_conv, .attributes = WINDOW_ATTRIBUTES "group"},
    {"ConvTranspose", import_conv_transpose,
     .attributes = WINDOW_ATTRIBUTES "group output_padding output_shape"},
    {"DepthToSpace", import_depth_to_space, .attributes = "blocksize mode"},
    {"Div", .step = STEP_DIVIDE, .attributes = "broadcast"},
    {"Dropout", import_dropout, .attributes = "is_test ratio seed"},
    {"Elu", import_elu, .attributes = "alpha"},
    {"Equal", import_equal, .attributes = "broadcast"},
    {"Erf", .step = STEP_ERF},
    {"Exp", .step = STEP_EXP},
    {"Expand", import_expand},
    {"Flatten", import_flatten, .attributes = "axis"},
    {"Floor", .step = STEP_FLOOR},
    {"Gather", import_gather, .attributes = "axis"},
    {"Gelu", import_gelu, .attributes = "approximate"},
    {"Gemm", import_gemm, .attributes = "alpha beta broadcast transA transB"},
    {"GlobalAveragePool", import_global_average_pool},
    {"GlobalMaxPool", import_global_max_pool},
    {"GroupNormalization", import_group_normalization,
     .attributes = "epsilon num_groups stash_type"},
    {"HardSigmoid", import_hard_sigmoid, .attributes = "alpha beta"},
    {"HardSwish", import_hard_swish},
    {"Identity", import_identity},
    {"InstanceNormalization", import_instance_normalization, .attributes = "epsilon"},
    {"LayerNormalization", import_layer_normalization, .attributes = "axis epsilon stash_type"},
    {"LeakyRelu", import_leaky_relu, .attributes = "alpha"},
    {"Log", .step = STEP_LOG},
    {"LogSoftmax", import_log_softmax, .attributes = "axis"},
    {"MatMul", import_matmul},
    {"Max", .step = STEP_MAX},
    {"MaxPool", import_max_pool, .attributes = WINDOW_ATTRIBUTES "ceil_mode storage_order"},
    {"Min", .step = STEP_MIN},
    {"Mish", import_mish},
    {"Mod", import_mod, .attributes = "fmod"},
    {"Mul", .step = STEP_MULTIPLY, .attributes = "broadcast"},
    {"Neg", .step = STEP_NEGATE},
    {"PRelu", import_prelu},
    {"Pad", import_pad, .attributes = "mode pads value"},
    {"Pow", .step = STEP_POWER, .attributes = "broadcast"},
    {"Reciprocal", import_reciprocal},
    {"ReduceL2", import_reduce_l2, .attributes = REDUCE_ATTRIBUTES},
    {"ReduceMax", import_reduce_max, .attributes = REDUCE_ATTRIBUTES},
    {"ReduceMean", import_reduce_mean, .attributes = REDUCE_ATTRIBUTES},
    {"ReduceProd", import_reduce_prod, .attributes = REDUCE_ATTRIBUTES},
    {"ReduceSum", import_reduce_sum, .attributes = REDUCE_ATTRIBUTES},
    {"Relu", import_relu},
    {"Reshape", import_reshape, .attributes = "allowzero"},
    {"Resize", import_resize,
     .attributes = "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
                   "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"},
    {"Selu", import_selu, .attributes = "alpha gamma"},
    {"Shape", import_shape, .attributes = "end start"},
    {"Sigmoid", .step = STEP_SIGMOID},
    {"Slice", import_slice, .attributes = "axes ends starts"},
    {"Softmax", import_softmax, .attributes = "axis"},
    {"Softplus", import_softplus},
    {"SpaceToDepth", import_space_to_depth, .attributes = "blocksize mode"},
    {"Split", import_split, .attributes = "axis num_outputs split"},
    {"Sqrt", .step = STEP_SQRT},
    {"Squeeze", import_squeeze, .attributes = "axes"},
    {"Sub", .step = STEP_SUBTRACT, .attributes = "broadcast"},
    {"Sum", .step = STEP_ADD},
    {"Tanh", .step = STEP_TANH},
    {"Tile", import_tile},
    {"Transpose", import_transpose, .attributes = "perm"},
    {"Unsqueeze", import_unsqueeze, .attributes = "axes"},
    {"Upsample", import_resize, .attributes = "mode scales"},
    {"Where", import_where},
};

static int compare_name(const void *name, const void *known)
{
    return strcmp(name, ((const known_operator *)known)->name);
}

static const known_operator *find_operator(const model_node *node)
{
    const char *domain = node->proto->domain;
    if (*domain && strcmp(domain, "ai.onnx") != 0)
        return NULL;
    return bsearch(node->proto->op_type, operators, CLF_COUNT(operators), sizeof *operators,
                   compare_name);
}

static bool same_operator(const model_node *a, const model_node *b)
{
    return strcmp(a->proto->op_type, b->proto->op_type) == 0 &&
           strcmp(a->proto->domain, b->proto->domain) == 0;
}

bool check_operators(const clf_stage *stage, const onnx_model *model)
{
    /* An error's message has room for about so much, beside the path. */
    enum { LIST_BYTES = 3072, MOST_NAMED = 64 };
    const model_node *named[MOST_NAMED];
    int counts[MOST_NAMED] = {0}, count = 0;
    for (const model_node *node = model->nodes; node < model->nodes + model->node_count; node++) {
        if (find_operator(node))
            continue;
        int i = 0;
        while (i < count && !same_operator(named[i], node))
            i++;
        if (i == count && count < MOST_NAMED)
            named[count++] = node;
        if (i < count)
            counts[i]++;
    }
    char list[LIST_BYTES] = "";
    for (int i = 0; i < count; i++) {
        const char *domain = named[i]->proto->domain;
        char others[sizeof " and 65536 more"] = "";
        if (counts[i] > 1)
            snprintf(others, sizeof others, " and %u more", (unsigned)(counts[i] - 1) % MAX_NODES);
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s%s%s (node '%s'%s)",
                 i ? ", " : "", domain, *domain ? "." : "", named[i]->proto->op_type,
                 named[i]->name, others);
    }
    if (count)
        clf_fail(stage, CLF_ERROR_FILE, "%s uses operators that are not supported: %s", model->path,
                 list);
    return count == 0;
}

static bool has_word(const char *words, const char *word)
{
    for (size_t length; words && *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == strlen(word) && memcmp(words, word, length) == 0)
            return true;
    }
    return false;
}

static void check_attributes(importer *imp, const known_operator *known)
{
    const Onnx__Node *proto = imp->node->proto;
    for (size_t i = 0; i < proto->n_attribute; i++) {
        const char *name = proto->attribute[i]->name ? proto->attribute[i]->name : "";
        if (!has_word(known->attributes, name))
            network_fail(imp->net, CLF_ERROR_FILE,
                         "its attribute '%.*s' is not supported; export the model with an opset "
                         "from 11 to 23",
                         printable_length(name), name);
    }
}

/* A node's further outputs, such as the indices of a MaxPool, have no value unless it sets them. */
static void check_inputs(importer *imp)
{
    for (int i = 0; i < imp->node->input_count; i++)
        if (imp->node->inputs[i] != NO_VALUE && !imp->values[imp->node->inputs[i]].type)
            network_fail(imp->net, CLF_ERROR_FILE,
                         "it reads a further output of an earlier node, such as a pooling's "
                         "indices, and only the first is supported");
}

void import_nodes(importer *imp)
{
    const onnx_model *model = imp->model;
    for (int i = 0; !imp->net->status && i < model->node_count; i++) {
        const model_node *node = imp->node = &model->nodes[i];
        const known_operator *known = find_operator(node);
        imp->net->label = node->name;
        check_attributes(imp, known);
        check_inputs(imp);
        if (!imp->net->status && node->output_count)
            imp->values[node->first_output] =
                known->import ? known->import(imp) : import_step(imp, known->step);
        for (int output = 0; output < node->output_count; output++)
            settle_roles(imp, node->first_output + output);
    }
}
