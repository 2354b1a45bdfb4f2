/* Makes tensors, and launches the copies of tensor.cl between them and images. */
#include "tensor.h"

enum { CPU_PIXEL_GROUP = 64, GPU_PIXEL_GROUP = 256 };

void refuse_volumes(const clf_stage *stage)
{
    if (stage->in[0]->extent[CLF_Z] > 1)
        clf_fail(stage, CLF_ERROR_IMAGE, "it takes 2D images, and this is a volume");
}

clf_view make_tensor(clf_builder *builder, const conv_method *method, int64_t channels, clf_box box)
{
    box.extent[CLF_Z] = planes_of(channels);
    return clf_scratch_view(builder, method->tensor_type, PLANE, box);
}

clf_view make_last_tensor(clf_builder *builder, const conv_method *method, int64_t channels,
                          clf_box box)
{
    if (channels > method->narrow_plane)
        return make_tensor(builder, method, channels, box);
    box.extent[CLF_Z] = 1;
    return clf_scratch_view(builder, method->tensor_type, method->narrow_plane, box);
}

clf_kernel pixel_launch(const clf_builder *builder, const char *source, const char *function,
                        const clf_box *box)
{
    const int64_t group = clf_min(builder->traits->is_cpu ? CPU_PIXEL_GROUP : GPU_PIXEL_GROUP,
                                  (int64_t)builder->traits->max_group_size);
    return (clf_kernel){
        .source = source,
        .function = function,
        .groups = {clf_div_up(box->extent[CLF_X], group), box->extent[CLF_Y], box->extent[CLF_Z]},
        .group_size = {(int)group}};
}

void record_pack(clf_builder *builder, const clf_view *image, const clf_view *tensor)
{
    clf_kernel kernel = pixel_launch(builder, "tensor.cl", "pack", &tensor->box);
    kernel.operands = CLF_OPERANDS(CLF_VIEW(*image), CLF_VIEW(*tensor));
    kernel.stores = CLF_STORES_BITS;
    clf_launch(builder, &kernel);
}

void record_unpack(clf_builder *builder, const clf_view *tensor, const clf_view *image)
{
    clf_launch(builder, &(clf_kernel){.source = "tensor.cl",
                                      .function = "unpack",
                                      .operands = CLF_OPERANDS(CLF_VIEW(*tensor), CLF_VIEW(*image)),
                                      .stores = CLF_STORES_SAMPLES});
}
