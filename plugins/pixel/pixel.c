/* Filters that look at one pixel at a time. */
#include "pixel.h"

clf_kernel pixel_grid(const clf_builder *builder)
{
    const int64_t *extent = builder->out[0]->box.extent;
    const int64_t group = clf_min(256, (int64_t)builder->traits->max_group_size);
    return (clf_kernel){.groups = {clf_div_up(extent[CLF_X], group), extent[CLF_Y], extent[CLF_Z]},
                        .group_size = {(int)group}};
}

CLF_PLUGIN(&convert_filter, &normalize_filter, &channels_filter, &crop_filter, &tonemap_filter);
