/* Works out how an output's channels and samples relate to those of the TIFF that it came from, so
 * that metadata about a channel or a plane can follow it. */
#include "io/tiff/dialects/dialects.h"

#include "base/space.h"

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
    affine to_source;
    find_source_pixels(output->shape, &to_source);
    const double corner = to_source.at[axis][OFFSET_COLUMN];
    return fabs(corner) < CLF_MAX_EXTENT ? llround(corner) : -1;
}

/* Returns whether the output's positions along an axis are the input's, but for a whole shift. */
static bool is_only_shifted(const tiff_output *output, int axis)
{
    affine to_source;
    if (!find_source_pixels(output->shape, &to_source))
        return true;
    const double *row = to_source.at[axis];
    bool is_shifted = row[OFFSET_COLUMN] == round(row[OFFSET_COLUMN]);
    for (int column = 0; column < CLF_AXES; column++)
        is_shifted &= row[column] == (column == axis);
    return is_shifted;
}

bool output_has_source_planes(const tiff_output *output)
{
    const int64_t first = output_corner(output, CLF_Z);
    return output->style.frames == output->as_read.frames && first >= 0 &&
           is_only_shifted(output, CLF_Z) &&
           first + output->shape->depth <= output->as_read.extent[CLF_Z];
}

bool output_has_same_extents(const tiff_output *output)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (!is_only_shifted(output, axis) || output_corner(output, axis) != 0)
            return false;
    return output->style.frames == output->as_read.frames &&
           memcmp(output->style.extent, output->as_read.extent, sizeof output->style.extent) == 0;
}

bool output_position(const tiff_output *output, double position[CLF_AXES])
{
    affine to_source;
    find_source_pixels(output->shape, &to_source);
    if (!affine_is_invertible(&to_source))
        return false;
    const affine to_output = affine_inverse(&to_source);
    const double x = position[CLF_X], y = position[CLF_Y], z = position[CLF_Z];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const double *row = to_output.at[axis];
        position[axis] = row[CLF_X] * x + row[CLF_Y] * y + row[CLF_Z] * z + row[OFFSET_COLUMN];
    }
    return true;
}
