/* Maps the dimensions of an array to the frames, slices, rows, columns and channels of an image. */
#include "io/array/array.h"

/* These are indexed by the number of dimensions. */
static const char *const default_axes[] = {NULL, "x", "yx", "zyx", "zyxc"};

/* By default, a last dimension of at most this extent is taken for the channels of a picture. */
enum { MAX_INFERRED_CHANNELS = 4 };

int axis_of(char letter)
{
    const int lower_case = letter | ('a' - 'A');
    const char *found = strchr(AXIS_LETTERS, lower_case);
    return found ? (int)(found - AXIS_LETTERS) : NO_AXIS;
}

/* Returns whether the letters name x, and any of the other axes at most once each. */
static bool are_valid(const char *axes)
{
    bool seen[AXIS_COUNT] = {false};
    for (; *axes; axes++) {
        const int axis = axis_of(*axes);
        if (axis == NO_AXIS || seen[axis])
            return false;
        seen[axis] = true;
    }
    return seen[AXIS_X];
}

/* Fills in the strides and `is_packed` from the axes and extents. */
static void find_strides(array_layout *layout, bool first_is_fastest)
{
    const size_t count = strlen(layout->axes);
    int64_t stride = 1;
    for (size_t i = 0; i < count; i++) {
        const int axis = axis_of(layout->axes[first_is_fastest ? i : count - 1 - i]);
        layout->stride[axis] = stride;
        stride *= layout->extent[axis];
    }
    layout->is_packed = true;
    stride = 1;
    for (int axis = AXIS_C; axis >= AXIS_T; axis--) {
        layout->is_packed &= layout->extent[axis] == 1 || layout->stride[axis] == stride;
        stride *= layout->extent[axis];
    }
}

clf_status layout_from_dimensions(const int64_t *dimensions, size_t count, const char *axes,
                                  bool first_is_fastest, array_layout *layout, clf_error *err)
{
    double elements = 1;
    for (size_t i = 0; i < count; i++)
        elements *= (double)dimensions[i];
    if (elements == 0)
        return BAD_FILE(err, "the array is empty, not an image");
    if (elements > (double)CLF_MAX_SAMPLES)
        return BAD_FILE(err, "the array is past the limit of 2^48 samples");
    if (!axes && count < CLF_COUNT(default_axes))
        axes = count == 3 && dimensions[2] <= MAX_INFERRED_CHANNELS ? "yxc" : default_axes[count];
    if (!axes)
        return BAD_FILE(err, "the array has %zu dimensions; name its axes, as in --axes tzyxc",
                        count);
    if (!are_valid(axes))
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "the axes '%s' must be x and any of t, z, y and c, each at most once",
                        axes);
    if (strlen(axes) != count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the array has %zu dimensions, but the axes are '%s'",
                        count, axes);
    *layout = (array_layout){.extent = {1, 1, 1, 1, 1}};
    for (size_t i = 0; i < count; i++) {
        layout->axes[i] = AXIS_LETTERS[axis_of(axes[i])];
        layout->extent[axis_of(axes[i])] = dimensions[i];
    }
    find_strides(layout, first_is_fastest);
    return CLF_OK;
}

array_layout layout_from_image(const clf_image *shape, int64_t frames)
{
    array_layout layout = {
        .extent = {frames, shape->depth, shape->height, shape->width, shape->channels}};
    const char *stated = clf_metadata_get(shape->metadata, AXES_KEY, NULL);
    if (!stated || !are_valid(stated))
        stated = default_axes[shape->rank];
    /* The stated axes stay together. Missing ones of t, z and y go before them, and c after. */
    char *next = layout.axes;
    for (int axis = AXIS_T; axis < AXIS_COUNT; axis++) {
        const char letter[] = {AXIS_LETTERS[axis], '\0'};
        if (axis == AXIS_X) {
            memcpy(next, stated, strlen(stated) + 1);
            next += strlen(stated);
        } else if (layout.extent[axis] > 1 && !contains_name(stated, letter)) {
            *next++ = letter[0];
        }
    }
    find_strides(&layout, false);
    return layout;
}
