/* Writes the OpenCL C and the tables that several kinds of kernel take. */
#include "calls.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void append_text(source_text *text, const char *format, ...)
{
    const size_t room = sizeof text->chars - text->length;
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(text->chars + text->length, room, format, args);
    va_end(args);
    text->length += (size_t)clf_min(length, (int64_t)room - 1);
}

/* The bits are written as an integer, because printf's floats depend on the locale. */
void append_number(source_text *text, float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    append_text(text, "as_float(%#" PRIx32 "u)", bits);
}

void append_step(source_text *text, const char *type, formula f, int i)
{
    const formula_step *s = &f.steps[i];
    if (s->kind == STEP_NUMBER) {
        append_text(text, "    const %s v%d = ", type, i);
        append_number(text, s->number);
        append_text(text, ";\n");
        return;
    }
    append_text(text, "    %s v%d; { const %s a = v%d, b = v%d; v%d = %s; }\n", type, i, type, s->a,
                step_arity(s->kind) > 1 ? s->b : s->a, i, step_source(s->kind));
}

void write_curve(source_text *text, const conv_layer *layer)
{
    const formula f = layer->curve;
    append_text(text, "CLF_INLINE results curve(results x)\n{\n");
    for (int i = 0; i < f.count; i++) {
        if (f.steps[i].kind == STEP_LOAD)
            append_text(text, "    const results v%d = x;\n", i);
        else
            append_step(text, "results", f, i);
    }
    if (f.count)
        append_text(text, "    x = v%d;\n", f.count - 1);
    append_text(text, "    return x;\n}\n");
}

clf_memory bias_table(const operation_call *call)
{
    const conv_layer *layer = &call->op->conv;
    const int64_t outputs = clf_round_up(layer->output_count, PLANE);
    clf_memory table;
    float *biases = clf_table(call->builder, (int64_t)(intptr_t)layer,
                              2 * (size_t)outputs * sizeof *biases, &table);
    for (int64_t i = 0; biases && i < layer->output_count; i++) {
        biases[i] = layer->outputs[i].bias;
        biases[outputs + i] = layer->outputs[i].slope;
    }
    return table;
}

clf_memory form_constants(const operation_call *call)
{
    const conv_layer *layer = &call->op->conv;
    clf_memory constants;
    /* A CPU has no faster place for constants than a table, which several runs of a network share.
     */
    conv_form *form =
        call->builder->traits->is_cpu
            ? clf_table(call->builder, (int64_t)(intptr_t)layer, sizeof *form, &constants)
            : clf_constants(call->builder, sizeof *form, &constants);
    if (!form)
        return constants;
    *form = (conv_form){
        .channels = {(int)layer->inputs[SIDE].channels, (int)layer->inputs[DIRECT].channels},
        .is_coarse = layer->is_coarse,
        .halves_depth = layer->halves_depth,
        .planes = (int)planes_of(layer->output_count),
        .out_planes = (int)planes_of(call->op->channels),
        .pools = layer->pools};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        form->size[axis] = (int)layer->windows[axis].size;
        form->stride[axis] = (int)layer->windows[axis].stride;
        form->dilation[axis] = (int)layer->windows[axis].dilation;
        form->before[axis] = (int)layer->windows[axis].before;
        form->shuffle[axis] = (int)layer->shuffle[axis];
    }
    return constants;
}

void launch_conv(const operation_call *call, clf_kernel kernel)
{
    const conv_layer *layer = &call->op->conv;
    source_text curve = {0};
    write_curve(&curve, layer);
    kernel.generated = curve.chars;
    kernel.label = call->op->name;
    kernel.stores = CLF_STORES_BITS;
    kernel.operations = 2 * (double)(layer->output_count * layer->row_inputs * tap_count(layer));
    for (int axis = 0; axis < CLF_AXES; axis++)
        kernel.operations *= (double)computed_extent(call, axis);
    clf_launch(call->builder, &kernel);
}
