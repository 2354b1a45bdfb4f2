/* Maps the dimensions of an array to the frames, slices, rows, columns and channels of an image. */
#include "io/array/array.h"

#include <inttypes.h>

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

static void find_whether_packed(array_layout *layout)
{
    layout->is_packed = true;
    int64_t stride = 1;
    for (int axis = AXIS_C; axis >= AXIS_T; axis--) {
        layout->is_packed &= layout->extent[axis] == 1 || layout->stride[axis] == stride;
        stride *= layout->extent[axis];
    }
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
    find_whether_packed(layout);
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

/* Fails unless an array that has an axis for each letter has the extents that `split` gives. */
static clf_status check_split_extents(const page_split *split, const int64_t *dimensions,
                                      clf_error *err)
{
    for (int i = 0; i < split->count; i++)
        if (split->dimensions[i].extent != dimensions[i])
            return CLF_FAIL(
                err, CLF_ERROR_USAGE,
                "the array has a dimension for each axis, and the extent of %c is %" PRId64,
                AXIS_LETTERS[split->dimensions[i].axis], dimensions[i]);
    return CLF_OK;
}

clf_status layout_from_split(const int64_t *dimensions, size_t count, const char *axes,
                             bool first_is_fastest, array_layout *layout, clf_error *err)
{
    /* This checks the array's size, so that no product below can overflow. */
    CLF_TRY(layout_from_dimensions(dimensions, count, &"tzcyx"[AXIS_COUNT - count], false, layout,
                                   err));
    char letters[AXIS_COUNT + 2];
    const size_t length = (size_t)clf_min((int64_t)strcspn(axes, ","), AXIS_COUNT + 1);
    snprintf(letters, sizeof letters, "%.*s", (int)length, axes);
    const size_t in_page =
        length && axis_of(letters[length - 1]) == AXIS_C ? strlen("yxc") : strlen("yx");
    if (count <= in_page || (count > in_page + 1 && count != length))
        return CLF_FAIL(
            err, CLF_ERROR_USAGE,
            "the array has %zu dimensions, but the axes '%s' need one to split and %zu more", count,
            axes, in_page);
    int64_t pages = 1, extents[AXIS_COUNT + 1];
    for (size_t i = 0; i < count - in_page; i++)
        pages *= dimensions[i];
    page_split split;
    CLF_TRY(split_pages(axes, pages, &split, err));
    if (count == length) {
        CLF_TRY(check_split_extents(&split, dimensions, err));
        return layout_from_dimensions(dimensions, count, letters, first_is_fastest, layout, err);
    }
    for (size_t i = 0; i < length; i++)
        extents[i] =
            i < length - in_page ? split.dimensions[i].extent : dimensions[i + count - length];
    CLF_TRY(layout_from_dimensions(extents, length, letters, first_is_fastest, layout, err));
    /* Even in Fortran's order, the last of the new axes is the fastest among them. */
    int64_t stride = 1;
    for (int i = split.count; first_is_fastest && i-- > 0; stride *= split.dimensions[i].extent)
        layout->stride[split.dimensions[i].axis] = stride;
    find_whether_packed(layout);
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
