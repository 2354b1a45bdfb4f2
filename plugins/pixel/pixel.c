/* Helpers that several filters of this plugin share. */
#include "pixel.h"

#include <clfilter/colour.h>

enum { PIXEL_GROUP = 256 };

const clf_port input_of_any_type[] = {{"in", "the image to filter", .types = CLF_ALL_TYPES}, {0}};

clf_kernel pixel_grid(const clf_builder *builder)
{
    const int64_t *extent = builder->out[0]->box.extent;
    const int64_t group = clf_min(PIXEL_GROUP, (int64_t)builder->traits->max_group_size);
    return (clf_kernel){.groups = {clf_div_up(extent[CLF_X], group), extent[CLF_Y], extent[CLF_Z]},
                        .group_size = {(int)group}};
}

void forget_camera(clf_stage *stage)
{
    static const char *const entries[] = {
        CLF_BLACK_LEVEL,   CLF_WHITE_LEVEL,  CLF_WHITE_BALANCE,
        CLF_CAMERA_MATRIX, CLF_SIGNAL_RANGE, CLF_BASELINE_EXPOSURE,
        CLF_DEFAULT_CROP,  CLF_MOSAIC_MAPS,  CLF_COLOUR_MAPS};
    for (size_t i = 0; i < CLF_COUNT(entries); i++)
        clf_output_metadata(stage, 0, entries[i], NULL, 0);
}
