/* Works out what --axes says about a folder. Its first letters order the files, and the rest name
 * the dimensions within a file: "tzyx" suits a folder of volumes as well as one of slices. */
#include "io/slices/internal.h"

#include <stdlib.h>

static bool names_axis(const char *letters, size_t length, int axis)
{
    for (size_t i = 0; i < length; i++)
        if (axis_of(letters[i]) == axis)
            return true;
    return false;
}

static size_t index_of_y(const char *letters, size_t length)
{
    size_t at = 0;
    while (at < length && axis_of(letters[at]) != AXIS_Y)
        at++;
    return at;
}

/* An array takes as many of the last letters as it has dimensions. Axes that it would use up, and
 * that name slices or frames, can only be meant for the folder. */
static size_t count_outer_for_array(const char *axes, size_t length, const clf_reader *sample)
{
    const size_t own = strlen(clf_metadata_get(sample->shape.metadata, AXES_KEY, NULL));
    const bool is_for_folder = names_axis(axes, length, AXIS_Z) || names_axis(axes, length, AXIS_T);
    return own < length ? length - own : is_for_folder ? index_of_y(axes, length) : 0;
}

/* Any other file takes a letter before the y for its channels and one for its stack, if it has
 * those. A "c" with an extent is always the folder's. */
static size_t count_outer(const char *axes, size_t length, const clf_reader *sample)
{
    size_t outer = index_of_y(axes, length);
    bool has_stack = sample->shape.depth > 1;
    bool has_channels = sample->shape.channels > 1 && !contains_name(axes + outer, "c");
    for (; outer > 0; outer--) {
        const int axis = axis_of(axes[outer - 1]);
        if (axis == AXIS_C && has_channels)
            has_channels = false;
        else if (axis != AXIS_T && has_stack)
            has_stack = false;
        else
            break;
    }
    return outer;
}

static clf_status split_files(const char *axes, size_t outer, int64_t count, page_split *order,
                              clf_error *err)
{
    text wanted = {0};
    text_format(&wanted, "%.*syx%s", outer ? (int)outer : 1, outer ? axes : "z",
                axes + strcspn(axes, ","));
    const clf_status status =
        wanted.failed ? OUT_OF_MEMORY(err) : split_pages(wanted.chars, count, order, err);
    free(wanted.chars);
    return status;
}

clf_status share_axes(clf_reader *reader, const clf_reader *sample, int64_t count,
                      folder_axes *shared, clf_error *err)
{
    const folder_axes slices = {.order = {{{AXIS_Z, count}}, 1}};
    const char *axes = reader->options.axes;
    *shared = slices;
    if (!axes)
        return CLF_OK;
    const size_t length = strcspn(axes, ",");
    const bool is_array = sample->format == &npy_format;
    const size_t outer =
        is_array ? count_outer_for_array(axes, length, sample) : count_outer(axes, length, sample);
    clf_error cause;
    const clf_status status = split_files(axes, outer, count, &shared->order, &cause);
    /* Release 1.0 read slices whenever the axes had a z, and so these still do. */
    if (status == CLF_ERROR_USAGE && !axes[length] && names_axis(axes, length, AXIS_Z)) {
        reader_warn(reader, "each file is read as a slice; %s", cause.message);
        *shared = slices;
        return CLF_OK;
    }
    if (status)
        return CLF_FAIL(err, status, "%s", cause.message);
    const bool needs_axes =
        is_array
            ? strlen(clf_metadata_get(sample->shape.metadata, AXES_KEY, NULL)) == length - outer
            : sample->shape.depth > 1 && outer < index_of_y(axes, length) &&
                  !names_axis(axes + outer, length - outer, AXIS_Z);
    if (needs_axes &&
        !(shared->file_axes = arena_string(&reader->memory, axes + outer, length - outer)))
        return OUT_OF_MEMORY(err);
    return CLF_OK;
}

int64_t files_along(const page_split *order, int axis)
{
    for (int i = 0; i < order->count; i++)
        if (order->dimensions[i].axis == axis)
            return order->dimensions[i].extent;
    return 1;
}

int64_t file_index(const page_split *order, int64_t frame, int64_t slice, int64_t channel)
{
    int64_t index = 0;
    for (int i = 0; i < order->count; i++) {
        const dimension *d = &order->dimensions[i];
        index = index * d->extent + (d->axis == AXIS_T   ? frame
                                     : d->axis == AXIS_Z ? slice
                                                         : channel);
    }
    return index;
}
