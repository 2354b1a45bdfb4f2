/* Launches resampling and depthwise conv layers, and sizes the launches of this folder. */
#include "rows.h"

#include "common/groups.h"

#include <stdlib.h>

enum { GROUP_WIDTH = 64, GROUP_ITEMS = 256 };

clf_kernel rows_launch(const operation_call *call, const char *source_name, const char *function)
{
    const int64_t *extent = call->box.extent, planes = planes_of(call->op->channels);
    clf_kernel kernel = {.source = source_name,
                         .function = function,
                         .label = call->op->name,
                         .groups = {extent[CLF_Y], planes, extent[CLF_Z]},
                         .operations = (double)(clf_volume(extent) * planes * PLANE),
                         .stores = CLF_STORES_BITS};
    if (call->builder->traits->is_cpu)
        return kernel;
    const int64_t parts = call->out.channels > GPU_LANES ? PLANE / GPU_LANES : 1;
    const int items = group_size_up_to(call->builder, GROUP_ITEMS);
    kernel.group_size[0] = (int)clf_min(items, GROUP_WIDTH);
    kernel.group_size[1] = items / kernel.group_size[0];
    kernel.groups[0] = clf_div_up(extent[CLF_X] * parts, kernel.group_size[0]);
    kernel.groups[1] = clf_div_up(extent[CLF_Y], GPU_ITEM_ROWS * kernel.group_size[1]);
    kernel.groups[2] = extent[CLF_Z] * planes;
    return kernel;
}

/* Writes the taps of every position along one axis, and returns where the next axis's belong. */
static weighted_tap *fill_taps(const clf_stage *stage, const axis_taps *taps, weighted_tap *to)
{
    double *weights = calloc((size_t)taps->count, sizeof *weights);
    if (!weights)
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
    for (int64_t position = 0; weights && position < taps->to; position++) {
        weigh_taps(taps, position, weights);
        for (int64_t i = 0, place = first_tap(taps, position); i < taps->count;
             i++, place += taps->spacing)
            *to++ = (weighted_tap){(int)clf_border_index(CLF_NEAREST, place, taps->from),
                                   (float)weights[i]};
    }
    free(weights);
    return to;
}

/* Returns how many taps an axis has for an image of any size, or 0 if they span the image. A
 * resampling that spans an axis does nothing else. */
static int64_t fixed_taps(const axis_taps *taps)
{
    return taps->axis->method == RESAMPLE_WHOLE ? 0 : taps->count;
}

void record_resampling(const operation_call *call)
{
    const resampling *how = &call->op->resampling;
    const operation *from = tensor_of(call->net, call->op->sources[0].tensor);
    axis_taps taps[CLF_AXES];
    int64_t starts[CLF_AXES + 1] = {0};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        taps[axis] = taps_along(&how->axes[axis], from->extent[axis]);
        starts[axis + 1] = starts[axis] + taps[axis].to * taps[axis].count;
    }
    clf_memory table;
    weighted_tap *to = clf_table(call->builder, (int64_t)(intptr_t)how,
                                 (size_t)starts[CLF_AXES] * sizeof *to, &table);
    for (int axis = 0; to && axis < CLF_AXES; axis++)
        to = fill_taps(call->builder->stage, &taps[axis], to);

    clf_kernel kernel = rows_launch(call, "rows_resample.cl", "resample_tensor");
    kernel.operands = CLF_OPERANDS(
        CLF_VIEW(call->sources[0]), CLF_VIEW(call->out), CLF_INT(planes_of(from->channels)),
        CLF_MEMORY(table), CLF_INT(starts[CLF_Y]), CLF_INT(starts[CLF_Z]),
        CLF_INT(clf_max(taps[CLF_X].count, clf_max(taps[CLF_Y].count, taps[CLF_Z].count))),
        CLF_MEMORY(call->overflow));
    kernel.defines =
        CLF_DEFINES({"FIXED_X", fixed_taps(&taps[CLF_X])}, {"FIXED_Y", fixed_taps(&taps[CLF_Y])},
                    {"FIXED_Z", fixed_taps(&taps[CLF_Z])}, {"TAKES_MAXIMUM", how->takes_maximum},
                    {"CHECKS", call->checks});
    kernel.operations *= (double)(taps[CLF_X].count * taps[CLF_Y].count * taps[CLF_Z].count);
    clf_launch(call->builder, &kernel);
}

void record_depthwise(const operation_call *call)
{
    const conv_layer *layer = &call->op->conv;
    const int64_t taps = tap_count(layer), count = planes_of(layer->output_count) * taps * PLANE;
    const clf_memory form = form_constants(call);
    clf_memory table;
    float *weights = clf_table(call->builder, 0, (size_t)count * sizeof *weights, &table);
    for (int64_t i = 0; weights && i < count; i++)
        weights[i] =
            conv_weight(layer, i / PLANE / taps * PLANE + i % PLANE, DIRECT, 0, i / PLANE % taps);

    clf_kernel kernel = rows_launch(call, "rows_depthwise.cl", "depthwise_layer");
    kernel.operands = CLF_OPERANDS(CONV_OPERANDS(call), CLF_MEMORY(form), CLF_MEMORY(table),
                                   CLF_MEMORY(call->overflow));
    kernel.defines = CLF_DEFINES(AXIS_DEFINES("SIZE", layer->windows, size),
                                 AXIS_DEFINES("STRIDE", layer->windows, stride),
                                 AXIS_DEFINES("DILATION", layer->windows, dilation),
                                 {"RESIDUAL", layer->residual}, {"CHECKS", call->checks});
    launch_conv(call, kernel);
}
