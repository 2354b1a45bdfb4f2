/* Launches a pointwise operation. Its formula becomes OpenCL C, while all that depends on sizes and
 * channel counts goes into a table. So many operations, on images of any size, share a program. */
#include "rows.h"

#include <string.h>

/* Where the parts of the table lie, in units of 4 bytes. It starts with a form for each source. */
typedef struct table_layout {
    int64_t per_channel; /* Each step that differs by channel has whole planes of values here. */
    int64_t picks[MAX_SOURCES + 1]; /* The last of these is the table's end. */
} table_layout;

static int64_t pick_count(const tensor_source *s)
{
    return s->picks ? clf_volume(s->up) * s->channels : 0;
}

static table_layout lay_out(const operation *op)
{
    table_layout layout = {op->source_count * (int64_t)(sizeof(source_form) / 4)};
    layout.picks[0] = layout.per_channel + count_steps(op->pointwise.formula, STEP_PER_CHANNEL) *
                                               clf_round_up(op->pointwise.channels, PLANE);
    for (int i = 0; i < MAX_SOURCES; i++)
        layout.picks[i + 1] =
            layout.picks[i] +
            (i < op->source_count ? pick_count(&op->sources[i]) : 0) * (int64_t)(sizeof(pick) / 4);
    return layout;
}

static source_form form_of(const operation_call *call, int index, const table_layout *layout)
{
    const tensor_source *s = &call->op->sources[index];
    const operation *from = tensor_of(call->net, s->tensor);
    source_form form = {.planes = call->is_planar[index] ? (int)planes_of(from->channels) : 1,
                        .first_channel = (int)s->first_channel,
                        .channels = (int)s->channels,
                        .picks = (int)(layout->picks[index] / 4)};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        form.before[axis] = (int)s->before[axis];
        form.extent[axis] = (int)(from->extent[axis] / clf_max(s->down[axis], 1) * s->up[axis]);
    }
    return form;
}

static clf_memory make_table(const operation_call *call)
{
    const operation *op = call->op;
    const table_layout layout = lay_out(op);
    clf_memory table;
    float *words = clf_table(call->builder, (int64_t)(intptr_t)op,
                             (size_t)layout.picks[MAX_SOURCES] * sizeof *words, &table);
    if (!words)
        return table;
    for (int i = 0; i < op->source_count; i++) {
        ((source_form *)words)[i] = form_of(call, i, &layout);
        if (op->sources[i].picks)
            memcpy(words + layout.picks[i], op->sources[i].picks,
                   (size_t)pick_count(&op->sources[i]) * sizeof(pick));
    }
    const formula f = op->pointwise.formula;
    float *values = words + layout.per_channel;
    for (const formula_step *s = f.steps; s < f.steps + f.count; s++) {
        if (s->kind != STEP_PER_CHANNEL)
            continue;
        memcpy(values, s->values, (size_t)op->pointwise.channels * sizeof *values);
        values += clf_round_up(op->pointwise.channels, PLANE);
    }
    return table;
}

static const char *reading_of(const tensor_source *s, int64_t channels)
{
    if (s->picks || s->spreads)
        return s->picks ? "READS_PICKS" : "READS_ONE";
    const bool covers = s->first_channel >= 0 && s->first_channel + channels <= s->channels;
    return covers && s->first_channel % PLANE == 0 ? "READS_VECTORS" : "READS_SHIFTED";
}

static void append_load(source_text *text, const operation_call *call, int index)
{
    const tensor_source *s = &call->op->sources[index];
    append_text(text, "read_source(t%d, %d, table, %d, %s, %d, ", index, call->is_planar[index],
                index, reading_of(s, call->op->pointwise.channels), s->spreads);
    append_text(text, "(int3)(%d, %d, %d), (int3)(%d, %d, %d), (clf_border){%d, ",
                (int)s->up[CLF_X], (int)s->up[CLF_Y], (int)s->up[CLF_Z], (int)s->down[CLF_X],
                (int)s->down[CLF_Y], (int)s->down[CLF_Z],
                s->is_padded ? s->border.mode : NO_BORDER);
    append_number(text, s->border.value);
    append_text(text, "}, at, channel);\n");
}

static void write_formula(source_text *text, const operation_call *call)
{
    const formula f = call->op->pointwise.formula;
    append_text(text, "FORMULA_FUNCTION\n{\n");
    for (int i = 0, per_channel = 0; i < f.count; i++) {
        const formula_step *s = &f.steps[i];
        if (s->kind == STEP_LOAD || s->kind == STEP_PER_CHANNEL)
            append_text(text, "    const values v%d = ", i);
        if (s->kind == STEP_LOAD)
            append_load(text, call, s->a);
        else if (s->kind == STEP_PER_CHANNEL)
            append_text(text, "read_per_channel(table, %d, channels, channel);\n", per_channel++);
        else
            append_step(text, "values", f, i);
    }
    append_text(text, "    return v%d;\n}\n", f.count - 1);
}

void record_formula(const operation_call *call)
{
    const pointwise *own = &call->op->pointwise;
    const clf_view *from = call->sources;
    const clf_memory table = make_table(call);
    source_text text = {0};
    write_formula(&text, call);
    const bool keeps_channels = own->reduction == KEEP_CHANNELS;

    clf_kernel kernel = rows_launch(call, "rows_formula.cl", "apply_formula");
    kernel.operands = CLF_OPERANDS(
        CLF_VIEW(from[0]), CLF_VIEW(from[1]), CLF_VIEW(from[2]), CLF_VIEW(from[3]),
        CLF_VIEW(from[4]), CLF_VIEW(from[5]), CLF_VIEW(from[6]), CLF_VIEW(from[7]),
        CLF_MEMORY(table), CLF_INT(own->channels), CLF_VIEW(call->out), CLF_MEMORY(call->overflow));
    kernel.defines =
        CLF_DEFINES({"SOURCES", call->op->source_count}, {"IS_PLANAR", call->has_planar_out},
                    {"USED_LANES", keeps_channels ? clf_min(call->out.channels, PLANE) : PLANE},
                    {"REDUCES", !keeps_channels},
                    {"TAKES_MAXIMUM", own->reduction == MAX_OF_CHANNELS}, {"CHECKS", call->checks});
    kernel.generated = text.chars;
    kernel.stores = call->has_planar_out ? CLF_STORES_BITS : CLF_STORES_SAMPLES;
    clf_launch(call->builder, &kernel);
}
