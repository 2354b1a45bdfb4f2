/* Launches the two kernels of rows_moments.cl, which take the statistics of a whole tensor. */
#include "rows.h"

#include "common/groups.h"

enum { GROUP_ITEMS = 128 };

void record_moments(const operation_call *call)
{
    clf_builder *builder = call->builder;
    const moments *how = &call->op->moments;
    const operation *from = tensor_of(call->net, call->op->sources[0].tensor);
    const int64_t planes = planes_of(from->channels);
    const int64_t pixels = from->extent[CLF_X] * from->extent[CLF_Y];
    const int64_t segments = clf_div_up(pixels, SEGMENT_PIXELS);
    const int64_t slices_each = how->spans_depth ? from->extent[CLF_Z] : 1;
    const int64_t slices = call->box.extent[CLF_Z] * slices_each;
    const clf_memory parts =
        clf_scratch(builder, (size_t)(planes * PLANE * slices * segments) * 2 * sizeof(float));

    const bool is_cpu = builder->traits->is_cpu;
    const int items = is_cpu ? 1 : group_size_up_to(builder, GROUP_ITEMS);
    const int lanes = is_cpu ? CPU_LANES : GPU_LANES;
    clf_launch(builder,
               &(clf_kernel){
                   .source = "rows_moments.cl",
                   .function = "measure_segments",
                   .label = call->op->name,
                   .operands = CLF_OPERANDS(CLF_VIEW(call->sources[0]), CLF_INT(planes),
                                            CLF_INT(call->box.origin[CLF_Z]), CLF_INT(slices),
                                            CLF_INT(segments), CLF_MEMORY(parts),
                                            CLF_LOCAL(2 * items * lanes * (int)sizeof(float))),
                   .groups = {segments, planes, slices},
                   .group_size = {items},
                   .operations = (double)(pixels * slices * planes * PLANE),
               });
    clf_launch(builder,
               &(clf_kernel){
                   .source = "rows_moments.cl",
                   .function = "merge_segments",
                   .label = call->op->name,
                   .operands = CLF_OPERANDS(
                       CLF_MEMORY(parts), CLF_INT(from->channels), CLF_INT(how->group_size),
                       CLF_INT(slices), CLF_INT(slices_each), CLF_INT(segments),
                       CLF_INT(pixels - (segments - 1) * SEGMENT_PIXELS), CLF_FLOAT(how->epsilon),
                       CLF_VIEW(call->out), CLF_LOCAL(items * (int)sizeof(float))),
                   .groups = {from->channels / how->group_size, call->box.extent[CLF_Z]},
                   .group_size = {items},
                   .operations = (double)(segments * slices * from->channels),
               });
}
