/* Records the kernels that copy samples through a table of positions for each axis. */
#include "geometry.h"
#include "shared.h"

#include <stdlib.h>

enum {
    /* A CPU's work-item takes a box of this size. It is square if rows become columns. */
    CPU_STRIP = 16384,
    CPU_ROWS = 16,
    CPU_SQUARE = 64,
    /* A GPU's work-item takes this many rows, and as many samples in each as make up 4 bytes. */
    GPU_ROWS = 8,
    GPU_GROUP = 256,
    WARP_WIDTH = 32,
    /* Wider pixels are read well enough one by one, even down a column. */
    MAX_TRANSPOSED_PIXEL_BYTES = 16,
};

clf_operand bits_operand(const clf_stage *stage, double value)
{
    const clf_type type = stage->out[0]->type;
    union {
        uint8_t one;
        uint16_t two;
        int32_t four;
    } bits = {.four = 0};
    stage->core->from_double(type, &value, &bits, 1);
    const size_t bytes = clf_type_size(type);
    return CLF_INT(bytes == 1 ? bits.one : bytes == 2 ? bits.two : bits.four);
}

static clf_operand table_along(clf_builder *builder, int axis)
{
    const picking *picks = builder->stage->state;
    const clf_box *box = &builder->out[0]->box;
    const int64_t count = box->extent[axis];
    clf_memory memory;
    pick_entry *table =
        clf_table(builder, span_key(builder->out[0], axis), (size_t)count * sizeof *table, &memory);
    for (int64_t i = count; table && i-- > 0;) {
        table[i].position = (int)picks->position(builder->stage, axis, box->origin[axis] + i);
        table[i].run = 1;
        if (i + 1 == count || table[i].position < 0 || table[i + 1].position < 0)
            continue;
        const int step = table[i + 1].position - table[i].position;
        if (abs(step) == 1)
            table[i].run = table[i + 1].run * step > 0 ? table[i + 1].run + step : 2 * step;
    }
    return CLF_MEMORY(memory);
}

/* This is how a kernel cuts up the output. A work-group takes `width` by `height` of it. */
typedef struct pick_split {
    const char *source, *function;
    int64_t row, width, height; /* `row` and `width` count pixels or samples, as the kernel does. */
    int group[2];
    int64_t local_bytes;
} pick_split;

static pick_split choose_split(const clf_builder *builder, bool transposes)
{
    const clf_view *out = builder->out[0];
    const int64_t columns = out->box.extent[CLF_X], bytes = (int64_t)clf_type_size(out->type);
    if (builder->variant == CPU_VARIANT && transposes)
        return (pick_split){"pick_cpu.cl", "pick_square", columns, CPU_SQUARE, CPU_SQUARE};
    if (builder->variant == CPU_VARIANT)
        return (pick_split){"pick_cpu.cl", "pick_strip", columns, CPU_STRIP, CPU_ROWS};

    const int group = group_size_up_to(builder, GPU_GROUP);
    const int64_t pixel_bytes = bytes * out->channels;
    const int64_t side = pixel_bytes <= 4 ? 2 * WARP_WIDTH : WARP_WIDTH;
    /* One more word in each row spreads a column over the banks of local memory. */
    const int64_t local_bytes = side * (side * pixel_bytes + 4);
    if (transposes && pixel_bytes <= MAX_TRANSPOSED_PIXEL_BYTES && group >= WARP_WIDTH &&
        local_bytes <= clf_gpu_local_bytes(builder->traits))
        return (pick_split){"pick_gpu.cl", "pick_tile", columns,
                            side,          side,        {WARP_WIDTH, group / WARP_WIDTH},
                            local_bytes};
    return (pick_split){"pick_gpu.cl",       "pick_rows", clf_row_samples(out),
                        group * (4 / bytes), GPU_ROWS,    {group, 1}};
}

void record_pick(clf_builder *builder)
{
    const clf_stage *stage = builder->stage;
    const picking *picks = stage->state;
    const clf_view *in = builder->in[0], *out = builder->out[0];
    const pick_split split = choose_split(builder, picks->source[CLF_X] != CLF_X);
    /* The kernels see y and z exchanged if that makes their y run along the input's rows. */
    const bool swaps = picks->source[CLF_Z] == CLF_X;
    const int down = swaps ? CLF_Z : CLF_Y, deep = swaps ? CLF_Y : CLF_Z;
    const clf_operand x_table = table_along(builder, CLF_X), y_table = table_along(builder, down);
    const clf_operand z_table = table_along(builder, deep);
    const int64_t *whole = stage->in[0]->extent;
    clf_launch(
        builder,
        &(clf_kernel){
            .source = split.source,
            .function = split.function,
            /* A kernel without local memory finds the end of its operands in that place. */
            .operands = CLF_OPERANDS(
                CLF_VIEW(*in), CLF_VIEW(*out), x_table, y_table, z_table, CLF_INT(whole[CLF_X]),
                CLF_INT(whole[CLF_Y]), CLF_INT(whole[CLF_Z]), bits_operand(stage, picks->value),
                split.local_bytes ? CLF_LOCAL(split.local_bytes) : (clf_operand){0}),
            .defines = CLF_DEFINES(
                {"SAMPLE_BYTES", (int64_t)clf_type_size(out->type)}, {"CHANNELS", out->channels},
                {"SWAPS", swaps}, {"X_SOURCE", picks->source[CLF_X]},
                {"Y_SOURCE", picks->source[down]}, {"Z_SOURCE", picks->source[deep]},
                {"WIDTH", split.width}, {"HEIGHT", split.height}),
            .groups = {clf_div_up(split.row, split.width),
                       clf_div_up(out->box.extent[down], split.height), out->box.extent[deep]},
            .group_size = {split.group[0], split.group[1]},
            .stores = CLF_STORES_SAMPLES});
}

void reference_pick(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const picking *picks = stage->state;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const clf_site site = clf_array_site(out, i);
        clf_site from = site;
        bool is_outside = false;
        for (int axis = 0; axis < CLF_AXES; axis++) {
            from.at[picks->source[axis]] = picks->position(stage, axis, site.at[axis]);
            is_outside |= from.at[picks->source[axis]] < 0;
        }
        out->samples[i] = is_outside ? picks->value : clf_array_read(in, from, (clf_border){0});
    }
}
