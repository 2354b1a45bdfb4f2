/* Works out how an output's channels and samples relate to those of the TIFF that it came from, so
 * that metadata about a channel or a plane can follow it. */
#include "io/tiff/dialects/dialects.h"

#include <math.h>

int64_t output_source_channel(const tiff_output *output, int64_t channel)
{
    const clf_image *shape = output->shape;
    size_t bytes;
    const int64_t *picked = clf_metadata_get(shape->metadata, CLF_SOURCE_CHANNELS, &bytes);
    if (bytes != (size_t)shape->channels * sizeof *picked)
        return shape->channels == output->as_read.channels ? channel : -1;
    return picked[channel] >= 0 && picked[channel] < output->as_read.channels ? picked[channel]
                                                                              : -1;
}

bool output_has_source_channels(const tiff_output *output)
{
    for (int64_t c = 0; c < output->shape->channels; c++)
        if (output_source_channel(output, c) < 0)
            return false;
    return true;
}

bool output_has_same_channels(const tiff_output *output)
{
    for (int64_t c = 0; c < output->shape->channels; c++)
        if (output_source_channel(output, c) != c)
            return false;
    return output->shape->channels == output->as_read.channels;
}

int64_t output_corner(const tiff_output *output, int axis)
{
    const clf_image *shape = output->shape;
    const double corner =
        shape->origin[axis] / (shape->spacing[axis] > 0 ? shape->spacing[axis] : 1);
    return fabs(corner) < CLF_MAX_EXTENT ? llround(corner) : -1;
}

bool output_has_source_planes(const tiff_output *output)
{
    const int64_t first = output_corner(output, CLF_Z);
    return output->style.frames == output->as_read.frames && first >= 0 &&
           first + output->shape->depth <= output->as_read.extent[CLF_Z];
}

bool output_has_same_extents(const tiff_output *output)
{
    return output->style.frames == output->as_read.frames &&
           memcmp(output->style.extent, output->as_read.extent, sizeof output->style.extent) == 0;
}
