/* Writes the OpenCL C around a plugin's function: its macros, and a `kernel` that calls it.
 *
 * Because the core writes the entry point, sample types and channel counts reach the function as
 * constants inside plain `clf_image` arguments, and a wrong operand is a compile error.
 */
#include "plan.h"

#include <inttypes.h>

enum { POINTWISE_GPU_GROUP = 128, POINTWISE_GPU_STEPS = 8, POINTWISE_CPU_SAMPLES = 1 << 15 };

static const char *storage_type(clf_type type)
{
    static const char *const names[] = {"void", "uchar", "ushort", "short", "ushort", "float"};
    return names[type];
}

static const resource *resource_of(const stage *s, clf_operand operand)
{
    const bool has_one = operand.kind == CLF_OPERAND_VIEW || operand.kind == CLF_OPERAND_MEMORY;
    return has_one ? &s->recorded.resources.at[operand.id - 1] : NULL;
}

static bool is_passed_by_value(const resource *used, constant_space space)
{
    return used && used->kind == RESOURCE_CONSTANTS && space == IN_ARGUMENTS;
}

static void write_parameter(text *out, const resource *used, clf_operand operand, int i,
                            constant_space space)
{
    static const char *const scalars[] = {[CLF_OPERAND_INT] = "int",
                                          [CLF_OPERAND_FLOAT] = "float",
                                          [CLF_OPERAND_BORDER] = "clf_border"};
    if (!used)
        text_format(out, "%s a%d", scalars[operand.kind], i);
    else if (is_passed_by_value(used, space))
        text_format(out, "const constants%d a%d", i, i);
    else
        text_format(out, "%s %s *restrict a%d",
                    used->kind == RESOURCE_CONSTANTS                               ? "CLF_READ_ONLY"
                    : used->kind == RESOURCE_INPUT || used->kind == RESOURCE_TABLE ? "global const"
                                                                                   : "global",
                    storage_type(used->view.type), i);
    if (operand.kind == CLF_OPERAND_VIEW)
        text_format(out, ", clf_layout layout%d", i);
}

static void write_argument(text *out, const resource *used, clf_operand operand, int i,
                           constant_space space)
{
    if (used && operand.kind == CLF_OPERAND_VIEW)
        text_format(out, "clf_open((global uchar *)a%d, %d, %" PRId64 ", layout%d)", i,
                    used->view.type, used->view.channels, i);
    else if (is_passed_by_value(used, space))
        text_format(out, "(const void *)a%d.words", i);
    else
        text_format(out, "%sa%d", operand.kind == CLF_OPERAND_LOCAL ? "(local void *)" : "", i);
}

static void write_kernel(text *out, const stage *s, const clf_kernel *kernel, constant_space space)
{
    const clf_operand *operands = kernel->operands;
    for (int i = 0; operands[i].kind; i++) {
        const resource *used = resource_of(s, operands[i]);
        if (is_passed_by_value(used, space))
            text_format(
                out,
                "typedef struct { float words[%zu] __attribute__((aligned(8))); } constants%d;\n",
                used->bytes / sizeof(float), i);
    }
    text_format(out, "kernel __attribute__((reqd_work_group_size(%d, %d, %d))) void run_%s(",
                kernel->group_size[0], kernel->group_size[1], kernel->group_size[2],
                kernel->function);
    const char *separator = "";
    for (int i = 0; operands[i].kind; i++) {
        if (operands[i].kind == CLF_OPERAND_LOCAL)
            continue;
        text_format(out, "%s", separator);
        write_parameter(out, resource_of(s, operands[i]), operands[i], i, space);
        separator = ", ";
    }
    text_format(out, ")\n{\n");
    /* Declared here rather than passed in: the size is then known to the compiler. */
    for (int i = 0; operands[i].kind; i++)
        if (operands[i].kind == CLF_OPERAND_LOCAL)
            text_format(out, "    local float a%d[%" PRId64 "] __attribute__((aligned(128)));\n", i,
                        clf_max(1, clf_div_up((int64_t)operands[i].number, sizeof(float))));
    text_format(out, "    %s(", kernel->function);
    for (int i = 0; operands[i].kind; i++) {
        text_format(out, "%s", i ? ", " : "");
        write_argument(out, resource_of(s, operands[i]), operands[i], i, space);
    }
    text_format(out, ");\n}\n");
}

/* The C type in which a pointwise function gets a parameter, or NULL if it does not get it. */
static const char *field_type(const clf_param *param)
{
    return param->type == CLF_PARAM_FLOAT    ? "float"
           : param->type <= CLF_PARAM_CHOICE ? "int"
                                             : NULL;
}

/* Hands the filter's value function to cl/pointwise.cl. */
static void write_pointwise(text *out, const filter *owner)
{
    const char *name = owner->about.name;
    text_format(out, "typedef struct {\n");
    for (int i = 0; i < owner->param_count; i++) {
        const clf_param *param = &owner->about.params[i];
        if (field_type(param))
            text_format(out, "    %s %s;\n", field_type(param), param->name);
    }
    text_format(out, "    int clf_channel, clf_channels;\n} %s_params, clf_params;\n", name);
    text_format(out, "#include \"%s\"\n", owner->about.pointwise);
    text_format(out, "#define clf_value %s\n#include <pointwise.cl>\n", name);
}

void write_entry(text *out, const stage *s, const clf_kernel *kernel, constant_space space)
{
    static const char *const qualifiers[] = {[IN_ARGUMENTS] = "const",
                                             [IN_CONSTANT_MEMORY] = "constant",
                                             [IN_GLOBAL_MEMORY] = "global const"};
    text_format(out, "#define CLF_READ_ONLY %s\n", qualifiers[space]);
    text_format(out, "#define CLF_GROUP_SIZE(d) ((d) == 0 ? %du : (d) == 1 ? %du : %du)\n",
                kernel->group_size[0], kernel->group_size[1], kernel->group_size[2]);
    const clf_traits *traits = &s->plan->facts->traits;
    text_format(out, "#define CLF_CPU %d\n#define CLF_NVIDIA %d\n", traits->is_cpu,
                traits->nvidia_capability);
    for (const clf_define *define = kernel->defines; define && define->name; define++)
        text_format(out, "#define %s (%" PRId64 ")\n", define->name, define->value);
    text_format(out, "#include <image.cl>\n");
    if (s->variant)
        text_format(out, "#include \"%s\"\n", kernel->source);
    else
        write_pointwise(out, s->filter);
    if (kernel->generated)
        text_format(out, "#line 1 \"generated\"\n%s\n", kernel->generated);
    write_kernel(out, s, kernel, space);
}

static clf_memory pack_params(clf_builder *builder, const stage *s)
{
    clf_memory memory;
    union {
        float real;
        int32_t integer;
    } *field =
        clf_constants(builder, ((size_t)s->filter->param_count + 2) * sizeof *field, &memory);
    for (int i = 0; field && i < s->filter->param_count; i++) {
        const clf_param *param = &s->filter->about.params[i];
        if (param->type == CLF_PARAM_FLOAT)
            field++->real = (float)s->values[i].number;
        else if (field_type(param))
            field++->integer = (int32_t)s->values[i].number;
    }
    return memory;
}

void record_pointwise(clf_builder *builder, const stage *s)
{
    const clf_traits *traits = builder->traits;
    const clf_view *out = builder->out[0];
    const int64_t row = clf_row_samples(out);
    const int group =
        traits->is_cpu ? 1 : (int)clf_min(POINTWISE_GPU_GROUP, (int64_t)traits->max_group_size);
    const int steps = traits->is_cpu ? POINTWISE_CPU_SAMPLES / traits->lanes : POINTWISE_GPU_STEPS;
    const int64_t rows = traits->is_cpu ? clf_div_up(POINTWISE_CPU_SAMPLES, row) : 1;

    const clf_memory params = pack_params(builder, s);
    clf_launch(builder,
               &(clf_kernel){
                   .source = "pointwise.cl",
                   .function = "pointwise",
                   .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*out),
                                            CLF_INT(rows), CLF_MEMORY(params)),
                   .defines = CLF_DEFINES({"CLF_LANES", traits->lanes}, {"CLF_STEPS", steps}),
                   .groups = {clf_div_up(row, (int64_t)group * steps * traits->lanes),
                              clf_div_up(out->box.extent[CLF_Y], rows), out->box.extent[CLF_Z]},
                   .group_size = {group},
               });
}
