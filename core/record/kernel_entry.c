/* Writes the program for a launch: some macros, the plugin's source, and a `kernel` entry point
 * that calls the plugin's function.
 *
 * Because the core writes the entry point, sample types and channel counts reach the function as
 * constants inside plain `clf_image` arguments, and a wrong operand is a compile error. Operand N
 * becomes the parameter aN, which for an image is followed by layoutN. run/launch.c sets the
 * arguments in the same order.
 */
#include "internal.h"

#include <inttypes.h>
#include <string.h>

/* OpenCL C needs an extension for variables of type half, so those samples are declared as ushort.
 */
static const char *storage_type(clf_type type)
{
    static const char *const names[] = {"void",   "uchar", "ushort", "short",
                                        "ushort", "float", "uint",   "int"};
    return names[type];
}

/* Returns the type of a resource's samples in memory. For the output, that is the type of the last
 * fused step, which need not be the type that the plugin writes. */
static clf_type stored_type(const task *t, const resource *used)
{
    return used->kind == RESOURCE_OUTPUT ? t->ports.out[used->index]->shape.type : used->view.type;
}

static const char *address_space(const resource *used)
{
    if (used->kind == RESOURCE_CONSTANTS)
        return "CLF_READ_ONLY";
    return used->kind == RESOURCE_INPUT || used->kind == RESOURCE_TABLE ? "global const" : "global";
}

/* Declares operand `i` as a parameter of the entry point. */
static void write_parameter(text *out, const task *t, const launch *l, int i)
{
    static const char *const scalars[] = {[CLF_OPERAND_INT] = "int",
                                          [CLF_OPERAND_FLOAT] = "float",
                                          [CLF_OPERAND_BORDER] = "clf_border"};
    const resource *used = resource_of(&t->recorded, l->operands[i]);
    if (!used)
        text_format(out, "%s a%d", scalars[l->operands[i].kind], i);
    else if (is_passed_by_value(used, l))
        text_format(out, "const constants%d a%d", i, i);
    else
        text_format(out, "%s %s *restrict a%d", address_space(used),
                    storage_type(stored_type(t, used)), i);
    if (l->operands[i].kind == CLF_OPERAND_VIEW)
        text_format(out, ", clf_layout layout%d", i);
}

/* Writes the expression that hands operand `i` to the plugin's function. */
static void write_argument(text *out, const task *t, const launch *l, int i)
{
    const clf_operand_kind kind = l->operands[i].kind;
    const resource *used = resource_of(&t->recorded, l->operands[i]);
    if (used && kind == CLF_OPERAND_VIEW) {
        const bool is_fused = l->is_fused && used->kind == RESOURCE_OUTPUT;
        text_format(out, "%sclf_open((global uchar *)a%d, %d, %" PRId64 ", layout%d)",
                    is_fused ? "clf_fuse(" : "", i, stored_type(t, used), used->view.channels, i);
        if (is_fused)
            text_format(out, ", %d, &steps)", used->view.type);
    } else if (is_passed_by_value(used, l)) {
        text_format(out, "(const void *)a%d.words", i);
    } else {
        text_format(out, "%sa%d", kind == CLF_OPERAND_LOCAL ? "(local void *)" : "", i);
    }
}

static void write_signature(text *out, const task *t, const clf_kernel *kernel, const launch *l)
{
    for (int i = 0; l->operands[i].kind; i++) {
        const resource *used = resource_of(&t->recorded, l->operands[i]);
        if (is_passed_by_value(used, l))
            text_format(
                out,
                "typedef struct { float words[%zu] __attribute__((aligned(8))); } constants%d;\n",
                used->bytes / sizeof(float), i);
    }
    text_format(out, "kernel __attribute__((reqd_work_group_size(%d, %d, %d))) void run_%s(",
                kernel->group_size[0], kernel->group_size[1], kernel->group_size[2],
                kernel->function);
    const char *separator = "";
    for (int i = 0; l->operands[i].kind; i++) {
        if (l->operands[i].kind == CLF_OPERAND_LOCAL)
            continue;
        text_format(out, "%s", separator);
        write_parameter(out, t, l, i);
        separator = ", ";
    }
    text_format(out, ")\n");
}

static void write_body(text *out, const task *t, const clf_kernel *kernel, const launch *l)
{
    text_format(out, "{\n");
    /* Local memory is declared here and not passed in, so that the compiler knows its size. */
    for (int i = 0; i < l->own_operand_count; i++)
        if (l->operands[i].kind == CLF_OPERAND_LOCAL)
            text_format(out, "    local float a%d[%" PRId64 "] __attribute__((aligned(128)));\n", i,
                        clf_max(1, clf_div_up((int64_t)l->operands[i].number, sizeof(float))));
    /* The operands after the plugin's own fill the struct that the fused steps read. */
    for (int i = l->own_operand_count; l->operands[i].kind; i++) {
        text_format(out, i == l->own_operand_count ? "    struct clf_steps steps = {" : ", ");
        write_argument(out, t, l, i);
        text_format(out, l->operands[i + 1].kind ? "" : "};\n");
    }
    text_format(out, "    %s(", kernel->function);
    for (int i = 0; i < l->own_operand_count; i++) {
        text_format(out, "%s", i ? ", " : "");
        write_argument(out, t, l, i);
    }
    text_format(out, ");\n}\n");
}

/* Macros that start with CLF_ configure the headers, and so go before them. The plugin's other
 * macros go after the headers and the steps, whose names they might otherwise replace. */
static void write_defines(text *out, const clf_define *define, bool for_headers)
{
    for (; define && define->name; define++)
        if ((strncmp(define->name, "CLF_", 4) == 0) == for_headers)
            text_format(out, "#define %s (%" PRId64 ")\n", define->name, define->value);
}

void write_entry(text *out, const task *t, const clf_kernel *kernel, const launch *l)
{
    static const char *const qualifiers[] = {[IN_ARGUMENTS] = "const",
                                             [IN_CONSTANT_MEMORY] = "constant",
                                             [IN_GLOBAL_MEMORY] = "global const"};
    text_format(out, "#define CLF_READ_ONLY %s\n", qualifiers[l->space]);
    text_format(out, "#define CLF_GROUP_SIZE(d) ((d) == 0 ? %du : (d) == 1 ? %du : %du)\n",
                kernel->group_size[0], kernel->group_size[1], kernel->group_size[2]);
    const clf_traits *traits = choice_traits(t->choice);
    text_format(out, "#define CLF_CPU %d\n#define CLF_NVIDIA %d\n#define CLF_FUSED %d\n",
                traits->is_cpu, traits->nvidia_capability, l->is_fused);
    write_defines(out, kernel->defines, true);
    text_format(out, "#include <image.cl>\n");
    if (l->is_fused)
        write_steps(out, t);
    write_defines(out, kernel->defines, false);
    text_format(out, has_core_kernel(t->stage->filter) ? "#include <%s>\n" : "#include \"%s\"\n",
                kernel->source);
    if (kernel->generated)
        text_format(out, "#line 1 \"generated\"\n%s\n", kernel->generated);
    write_signature(out, t, kernel, l);
    write_body(out, t, kernel, l);
}
