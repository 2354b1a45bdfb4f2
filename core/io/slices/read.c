/* Reads a folder of pictures as a volume. Each slice gets a reader of its own for as long as it is
 * being read, so a slice may have any format, and only one file is open at a time. */
#include "io/array/array.h"
#include "io/slices/slices.h"

#include <stdlib.h>

typedef struct folder_reader {
    slice_list slices;
    clf_file_options options; /* Each slice is opened with these. */
} folder_reader;

static clf_status open_slice(const clf_reader *reader, int64_t index, clf_reader **slice,
                             clf_error *err)
{
    const folder_reader *folder = reader->state;
    clf_file_options options = folder->options;
    /* The other slices would only repeat the warnings of the first. */
    if (index > 0)
        options.warn = NULL;
    text path = {0};
    text_format(&path, "%s/%s", reader->path, folder->slices.at[index].name);
    const clf_status status = path.failed
                                  ? OUT_OF_MEMORY(err)
                                  : reader->services->create(path.chars, &options, slice, err);
    free(path.chars);
    return status;
}

/* Gives the volume the shape of its first slice, and moves the slice's metadata to the volume. */
static void adopt_shape(clf_reader *reader, clf_reader *first)
{
    const folder_reader *folder = reader->state;
    reader->shape = first->shape;
    reader->shape.depth = (int64_t)folder->slices.count;
    reader->shape.rank = reader->shape.depth > 1 ? 3 : 2;
    first->shape.metadata = NULL;
}

static clf_status check_slice(const clf_reader *reader, int64_t index, const clf_reader *slice,
                              clf_error *err)
{
    const folder_reader *folder = reader->state;
    const char *name = folder->slices.at[index].name;
    const clf_image *own = &slice->shape, *first = &reader->shape;
    if (own->depth > 1 || slice->info.frames > 1)
        return BAD_FILE(err, "%s holds more than one slice", name);
    if (own->width != first->width || own->height != first->height ||
        own->channels != first->channels || own->type != first->type)
        return BAD_FILE(err, "%s differs from %s in its size, channels or type", name,
                        folder->slices.at[0].name);
    return CLF_OK;
}

/* Opens a slice and checks it against the volume. Unless `samples` is NULL, it also reads it. */
static clf_status visit_slice(clf_reader *reader, int64_t index, void *samples, clf_error *err)
{
    clf_reader *slice;
    CLF_TRY(open_slice(reader, index, &slice, err));
    const bool has_shape = reader->shape.type != 0;
    if (!has_shape)
        adopt_shape(reader, slice);
    clf_status status = check_slice(reader, index, slice, err);
    clf_image image = slice->shape;
    image.data = samples;
    if (!status && samples)
        status = reader->services->read(slice, 0, &image, err);
    reader->services->destroy(&slice);
    return status;
}

/* Points `*option` at a copy of its string, if it has one, that lasts as long as the reader. */
static clf_status copy_option(clf_reader *reader, const char **option, clf_error *err)
{
    if (!*option)
        return CLF_OK;
    *option = arena_string(&reader->memory, *option, strlen(*option));
    return *option ? CLF_OK : OUT_OF_MEMORY(err);
}

/* Checks the header of every slice, so that an odd one is named before any work is done. */
static clf_status open_folder(clf_reader *reader, clf_error *err)
{
    folder_reader *folder = reader->state = calloc(1, sizeof *folder);
    if (!folder)
        return OUT_OF_MEMORY(err);
    folder->options = reader->options;
    /* Axes that include z describe the volume, and say nothing about a slice. */
    if (folder->options.axes && contains_name(folder->options.axes, "z"))
        folder->options.axes = NULL;
    CLF_TRY(copy_option(reader, &folder->options.axes, err));
    CLF_TRY(copy_option(reader, &folder->options.raw, err));
    CLF_TRY(list_slices(reader, &folder->slices, err));
    for (int64_t i = 0; i < (int64_t)folder->slices.count; i++)
        CLF_TRY(visit_slice(reader, i, NULL, err));
    reader->info.streams = reader->shape.depth > 1;
    /* The axes that the first slice may have recorded are not those of the volume. */
    return clf_metadata_set(&reader->shape.metadata, AXES_KEY, NULL, 0, err);
}

static clf_status read_slices(clf_reader *reader, slab part, void *samples, clf_error *err)
{
    /* With only one slice the slab counts rows, and it covers the whole slice. */
    if (reader->shape.depth == 1)
        return visit_slice(reader, 0, samples, err);
    const size_t slice_bytes = slab_axis_stride(&reader->shape);
    for (int64_t i = 0; i < part.count; i++)
        CLF_TRY(
            visit_slice(reader, part.first + i, (char *)samples + (size_t)i * slice_bytes, err));
    return CLF_OK;
}

static void close_folder(clf_reader *reader)
{
    folder_reader *folder = reader->state;
    free(folder->slices.at);
}

const file_format slice_folder_format = {
    .name = "folder of slices",
    .open = open_folder,
    .read_slab = read_slices,
    .close_reader = close_folder,
};
