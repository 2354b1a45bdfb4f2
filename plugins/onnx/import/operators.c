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
} known_operator;

/* The names are in the order of strcmp. */
static const known_operator operators[] = {
    {"Abs", .step = STEP_ABS},
    {"Add", .step = STEP_ADD},
    {"AveragePool", import_average_pool},
    {"BatchNormalization", import_batch_normalization},
    {"Cast", import_cast},
    {"Ceil", .step = STEP_CEIL},
    {"Clip", import_clip},
    {"Concat", import_concat},
    {"Constant", import_constant},
    {"ConstantOfShape", import_constant_of_shape},
    {"Conv", import_conv},
    {"ConvTranspose", import_conv_transpose},
    {"DepthToSpace", import_depth_to_space},
    {"Div", .step = STEP_DIVIDE},
    {"Dropout", import_dropout},
    {"Elu", import_elu},
    {"Equal", import_equal},
    {"Erf", .step = STEP_ERF},
    {"Exp", .step = STEP_EXP},
    {"Expand", import_expand},
    {"Flatten", import_flatten},
    {"Floor", .step = STEP_FLOOR},
    {"Gather", import_gather},
    {"Gelu", import_gelu},
    {"Gemm", import_gemm},
    {"GlobalAveragePool", import_global_average_pool},
    {"GroupNormalization", import_group_normalization},
    {"Identity", import_identity},
    {"InstanceNormalization", import_instance_normalization},
    {"LayerNormalization", import_layer_normalization},
    {"LeakyRelu", import_leaky_relu},
    {"MatMul", import_matmul},
    {"Max", .step = STEP_MAX},
    {"MaxPool", import_max_pool},
    {"Min", .step = STEP_MIN},
    {"Mod", import_mod},
    {"Mul", .step = STEP_MULTIPLY},
    {"Neg", .step = STEP_NEGATE},
    {"PRelu", import_prelu},
    {"Pad", import_pad},
    {"Pow", .step = STEP_POWER},
    {"Reciprocal", import_reciprocal},
    {"ReduceMean", import_reduce_mean},
    {"ReduceSum", import_reduce_sum},
    {"Relu", import_relu},
    {"Reshape", import_reshape},
    {"Resize", import_resize},
    {"Shape", import_shape},
    {"Sigmoid", .step = STEP_SIGMOID},
    {"Slice", import_slice},
    {"Softmax", import_softmax},
    {"SpaceToDepth", import_space_to_depth},
    {"Split", import_split},
    {"Sqrt", .step = STEP_SQRT},
    {"Squeeze", import_squeeze},
    {"Sub", .step = STEP_SUBTRACT},
    {"Tanh", .step = STEP_TANH},
    {"Tile", import_tile},
    {"Transpose", import_transpose},
    {"Unsqueeze", import_unsqueeze},
    {"Upsample", import_resize},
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

/* A node's further outputs, such as the indices of a MaxPool, have no value unless it sets them. */
static bool has_all_inputs(const importer *imp)
{
    for (int i = 0; i < imp->node->input_count; i++)
        if (imp->node->inputs[i] != NO_VALUE && !imp->values[imp->node->inputs[i]].type)
            return false;
    return true;
}

void import_nodes(importer *imp)
{
    const onnx_model *model = imp->model;
    for (int i = 0; !imp->net->status && i < model->node_count; i++) {
        const model_node *node = imp->node = &model->nodes[i];
        const known_operator *known = find_operator(node);
        imp->net->label = node->name;
        if (!has_all_inputs(imp))
            network_fail(imp->net, CLF_ERROR_FILE, "it reads a further output of an earlier node");
        else if (node->output_count)
            imp->values[node->first_output] =
                known->import ? known->import(imp) : import_step(imp, known->step);
    }
}
