/* Makes tensors, and sizes the launches that go through their pixels. */
#include "tensor.h"

#include "../graph/conv_layer.h"

enum { CPU_PIXEL_GROUP = 64, GPU_PIXEL_GROUP = 256 };

void refuse_volumes(const clf_stage *stage)
{
    if (stage->in[0]->extent[CLF_Z] > 1)
        clf_fail(stage, CLF_ERROR_IMAGE, "it takes 2D images, and this is a volume");
}

clf_view make_tensor(clf_builder *builder, clf_type type, int64_t channels, clf_box box)
{
    box.extent[CLF_Z] *= planes_of(channels);
    return clf_scratch_view(builder, type, PLANE, box);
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
