/* Helpers that several filters of this plugin share. */
#include "pixel.h"

enum { PIXEL_GROUP = 256 };

const clf_port input_of_any_type[] = {{"in", "the image to filter", .types = CLF_ALL_TYPES}, {0}};

clf_kernel pixel_grid(const clf_builder *builder)
{
    const int64_t *extent = builder->out[0]->box.extent;
    const int64_t group = clf_min(PIXEL_GROUP, (int64_t)builder->traits->max_group_size);
    return (clf_kernel){.groups = {clf_div_up(extent[CLF_X], group), extent[CLF_Y], extent[CLF_Z]},
                        .group_size = {(int)group}};
}
