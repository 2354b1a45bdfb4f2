/* Reads a folder of pictures as one image. Each file gets a reader of its own for as long as it is
 * being read, so it may have any format, and only one file is open at a time. */
#include "base/space.h"
#include "io/slices/internal.h"

#include <math.h>
#include <stdlib.h>

#define FIRST_PAGE  "page:0"
#define SECOND_PAGE "page:1"

/* Two lengths that differ by less than this share are the same, but for their files' rounding. */
#define LENGTH_ROUNDING 1e-3

typedef struct folder_reader {
    slice_list files;
    folder_axes axes;
    clf_file_options options; /* Each file is opened with these. */
    clf_image file_shape;     /* All files have this shape. It has no metadata. */
    bool has_warned_of_spacing;

    /* The files of an OME set each open as the whole set, which is then read through this. */
    clf_reader *set;
    bool reads_first_pages; /* The files are of such a set, but each is read by itself. */
} folder_reader;

static clf_status open_with(const clf_reader *reader, int64_t index,
                            const clf_file_options *options, clf_reader **file, clf_error *err)
{
    const folder_reader *folder = reader->state;
    text path = {0};
    *file = NULL;
    text_format(&path, "%s/%s", reader->path, folder->files.at[index].name);
    const clf_status status =
        path.failed ? OUT_OF_MEMORY(err) : reader->services->create(path.chars, options, file, err);
    free(path.chars);
    return status;
}

/* Opens a file with the folder's options. Only the first file is heard, and only if `is_heard` is
 * set, because the others would repeat its warnings. */
static clf_status open_file(const clf_reader *reader, int64_t index, bool is_heard,
                            clf_reader **file, clf_error *err)
{
    clf_file_options options = ((folder_reader *)reader->state)->options;
    if (index > 0 || !is_heard)
        options.warn = NULL;
    return open_with(reader, index, &options, file, err);
}

/* ---- Files of an OME set ------------------------------------------------------------------ */

static bool has_page(const clf_reader *reader, int64_t index, const char *page)
{
    clf_reader *file;
    const clf_file_options options = {.size = sizeof options, .select = page};
    const bool is_there = open_with(reader, index, &options, &file, NULL) == CLF_OK;
    reader->services->destroy(&file);
    return is_there;
}

/* Looks out for a first file that opens as a set of files, or not at all because the rest of its
 * set is missing. If the folder is just that set, the set's own description says which plane is
 * which. Otherwise, or if the caller names the axes, each file's page is read by itself. */
static clf_status find_set(clf_reader *reader, clf_error *err)
{
    folder_reader *folder = reader->state;
    const char *axes = reader->options.axes, *name = folder->files.at[0].name;
    if (folder->options.select)
        return CLF_OK;
    clf_reader *first;
    const bool opens = open_file(reader, 0, false, &first, NULL) == CLF_OK;
    const int64_t set_files = opens ? first->set_files : 0;
    reader->services->destroy(&first);
    if (!axes && set_files > 1 && set_files == (int64_t)folder->files.count)
        return open_file(reader, 0, true, &folder->set, err);
    const bool is_in_set = opens ? set_files > 1 : axes || contains_name(name, ".ome.tif");
    if (!is_in_set || !has_page(reader, 0, FIRST_PAGE))
        return CLF_OK;
    if (has_page(reader, 0, SECOND_PAGE))
        return opens ? BAD_FILE(err,
                                "%s has several pages, and is part of an OME set; name that file "
                                "and not the folder to read the set",
                                name)
                     : CLF_OK;
    if (!axes)
        reader_warn(reader, "its files are not one whole OME set, so each is read as a slice; if "
                            "they are something else, say so with --axes");
    folder->reads_first_pages = true;
    folder->options.select = FIRST_PAGE;
    return CLF_OK;
}

/* ---- Opening ------------------------------------------------------------------------------ */

static clf_status check_file(const clf_reader *reader, int64_t index, const clf_reader *file,
                             clf_error *err)
{
    const folder_reader *folder = reader->state;
    const char *name = folder->files.at[index].name;
    const clf_image *own = &file->shape, *first = &folder->file_shape;
    const bool has_own_slices = own->depth > 1 && files_along(&folder->axes.order, AXIS_Z) > 1;
    if (file->info.frames > 1 || has_own_slices)
        return BAD_FILE(err, "%s holds more than one slice%s", name,
                        file->info.frames > 1 ? "" : "; if each file is a frame, add --axes tzyx");
    if (own->width != first->width || own->height != first->height || own->depth != first->depth ||
        own->channels != first->channels || own->type != first->type)
        return BAD_FILE(err, "%s differs from %s in its size, channels or type", name,
                        folder->files.at[0].name);
    return CLF_OK;
}

static void check_spacing(clf_reader *reader, int64_t index, const clf_image *own)
{
    folder_reader *folder = reader->state;
    const double factor =
        length_factor(clf_metadata_get(own->metadata, CLF_SPACING_UNIT, NULL),
                      clf_metadata_get(reader->shape.metadata, CLF_SPACING_UNIT, NULL));
    for (int axis = CLF_X; axis <= CLF_Y && !folder->has_warned_of_spacing; axis++) {
        const double first = folder->file_shape.spacing[axis];
        folder->has_warned_of_spacing =
            own->spacing[axis] > 0 && first > 0 &&
            fabs(own->spacing[axis] * factor / first - 1) > LENGTH_ROUNDING;
        if (folder->has_warned_of_spacing)
            reader_warn(
                reader,
                "%s has another spacing than %s, whose spacing is used; --spacing overrides it",
                folder->files.at[index].name, folder->files.at[0].name);
    }
}

/* Files of 32-bit integers may lie among files of floats, or of the other sign. All are then read
 * as f32, as they are for a host that does not keep such integers. */
static void fall_back_to_floats(clf_reader *reader, clf_image *own)
{
    folder_reader *folder = reader->state;
    const clf_type first = folder->file_shape.type;
    if (own->type == first || clf_type_size(own->type) != sizeof(float) ||
        clf_type_size(first) != sizeof(float))
        return;
    folder->options.flags &= ~(uint64_t)CLF_FILE_KEEPS_INT32;
    own->type = folder->file_shape.type = reader->shape.type = CLF_F32;
}

/* Checks the header of a file, so that an odd one is named before any work is done. */
static clf_status inspect_file(clf_reader *reader, int64_t index, clf_error *err)
{
    folder_reader *folder = reader->state;
    if (folder->reads_first_pages && has_page(reader, index, SECOND_PAGE))
        return BAD_FILE(err, "%s holds more than one slice", folder->files.at[index].name);
    clf_reader *file;
    CLF_TRY(open_file(reader, index, true, &file, err));
    if (index == 0) {
        /* The file's metadata moves to the folder. */
        reader->shape = file->shape;
        file->shape.metadata = NULL;
        folder->file_shape = file->shape;
    }
    fall_back_to_floats(reader, &file->shape);
    const clf_status status = check_file(reader, index, file, err);
    if (index > 0)
        check_spacing(reader, index, &file->shape);
    reader->services->destroy(&file);
    return status;
}

/* Finds where a file lies in the world, which is taken to have the same unit for all files. */
static bool find_file_grid(const clf_reader *reader, int64_t index, grid *found)
{
    clf_reader *file;
    if (open_file(reader, index, false, &file, NULL))
        return false;
    clf_shape shape = {0};
    memcpy(shape.spacing, file->shape.spacing, sizeof shape.spacing);
    const bool is_placed = grid_of(&shape, file->shape.metadata, found);
    found->unit = NULL;
    reader->services->destroy(&file);
    return is_placed;
}

/* If the slices each have a place in the world, the step between those places is the z axis,
 * whatever thickness and direction the first slice states. */
static clf_status place_slices(clf_reader *reader, clf_error *err)
{
    const page_split *order = &((folder_reader *)reader->state)->axes.order;
    const int64_t last = files_along(order, AXIS_Z) - 1;
    grid from, to;
    if (last == 0 || !clf_metadata_get(reader->shape.metadata, CLF_WORLD_TRANSFORM, NULL) ||
        !find_file_grid(reader, 0, &from) ||
        !find_file_grid(reader, file_index(order, 0, last, 0), &to))
        return CLF_OK;
    affine stacked = from.to_world;
    double change = 0;
    for (int row = 0; row < CLF_AXES; row++) {
        stacked.at[row][CLF_Z] =
            (to.to_world.at[row][OFFSET_COLUMN] - stacked.at[row][OFFSET_COLUMN]) / (double)last;
        change = hypot(change, stacked.at[row][CLF_Z] - from.to_world.at[row][CLF_Z]);
    }
    const double step = affine_column_length(&stacked, CLF_Z);
    if (!affine_is_invertible(&stacked) || change <= LENGTH_ROUNDING * step)
        return CLF_OK;
    clf_shape shape = {0};
    reader->shape.spacing[CLF_Z] = step;
    memcpy(shape.spacing, reader->shape.spacing, sizeof shape.spacing);
    return set_grid(&shape, &stacked, &reader->shape.metadata, err);
}

/* Names the channels of several files, if each file names its own. */
static clf_status join_channel_names(clf_reader *reader, clf_error *err)
{
    const folder_reader *folder = reader->state;
    text joined = {0};
    bool are_named = true;
    clf_status status = CLF_OK;
    for (int64_t c = 0; !status && are_named && c < files_along(&folder->axes.order, AXIS_C); c++) {
        clf_reader *file;
        status = open_file(reader, file_index(&folder->axes.order, 0, 0, c), false, &file, err);
        size_t bytes = 0;
        const char *names =
            status ? NULL : clf_metadata_get(file->shape.metadata, CLF_CHANNEL_NAMES, &bytes);
        are_named = names != NULL;
        if (are_named)
            text_append(&joined, names, bytes);
        reader->services->destroy(&file);
    }
    if (!status)
        status = joined.failed
                     ? OUT_OF_MEMORY(err)
                     : clf_metadata_set(&reader->shape.metadata, CLF_CHANNEL_NAMES,
                                        are_named ? joined.chars : NULL, joined.length, err);
    free(joined.chars);
    return status;
}

/* Grows the reader's shape from that of one file to that of them all. */
static clf_status stack_files(clf_reader *reader, clf_error *err)
{
    const page_split *order = &((folder_reader *)reader->state)->axes.order;
    clf_image *shape = &reader->shape;
    shape->depth *= files_along(order, AXIS_Z);
    shape->channels *= files_along(order, AXIS_C);
    shape->rank = shape->depth > 1 ? 3 : 2;
    reader->info.frames = files_along(order, AXIS_T);
    reader->info.streams = files_along(order, AXIS_Z) > 1;
    if (files_along(order, AXIS_C) > 1) {
        CLF_TRY(join_channel_names(reader, err));
        CLF_TRY(clf_metadata_set(&shape->metadata, CLF_ALPHA, NULL, 0, err));
    }
    CLF_TRY(place_slices(reader, err));
    /* An NPY copy gets the axes that the caller named, and not those of the first file. */
    const bool keeps_axes =
        reader->options.axes && (reader->info.frames > 1 || files_along(order, AXIS_C) > 1);
    const char *axes = keeps_axes ? reader->options.axes : NULL;
    return clf_metadata_set(&shape->metadata, AXES_KEY, axes, axes ? strcspn(axes, ",") : 0, err);
}

/* Points `*option` at a copy of its string, if it has one, that lasts as long as the reader. */
static clf_status copy_option(clf_reader *reader, const char **option, clf_error *err)
{
    if (!*option)
        return CLF_OK;
    *option = arena_string(&reader->memory, *option, strlen(*option));
    return *option ? CLF_OK : OUT_OF_MEMORY(err);
}

static clf_status choose_axes(clf_reader *reader, clf_error *err)
{
    folder_reader *folder = reader->state;
    clf_reader *sample = NULL;
    if (reader->options.axes)
        CLF_TRY(open_file(reader, 0, false, &sample, err));
    const clf_status status =
        share_axes(reader, sample, (int64_t)folder->files.count, &folder->axes, err);
    reader->services->destroy(&sample);
    folder->options.axes = folder->axes.file_axes;
    return status;
}

static clf_status open_folder(clf_reader *reader, clf_error *err)
{
    folder_reader *folder = reader->state = calloc(1, sizeof *folder);
    if (!folder)
        return OUT_OF_MEMORY(err);
    folder->options = reader->options;
    folder->options.axes = folder->options.compress = NULL;
    CLF_TRY(copy_option(reader, &folder->options.raw, err));
    CLF_TRY(copy_option(reader, &folder->options.select, err));
    CLF_TRY(list_slices(reader, &folder->files, err));
    CLF_TRY(find_set(reader, err));
    if (folder->set) {
        reader->info.frames = folder->set->info.frames;
        reader->info.streams = folder->set->info.streams;
        return clf_image_describe(&folder->set->shape, &reader->shape, err);
    }
    CLF_TRY(choose_axes(reader, err));
    CLF_TRY(check_numbers(reader, &folder->files, &folder->axes.order, err));
    for (int64_t i = 0; i < (int64_t)folder->files.count; i++)
        CLF_TRY(inspect_file(reader, i, err));
    return stack_files(reader, err);
}

/* ---- Reading ------------------------------------------------------------------------------ */

static clf_status read_file(clf_reader *reader, int64_t index, void *samples, clf_error *err)
{
    clf_reader *file;
    CLF_TRY(open_file(reader, index, false, &file, err));
    /* The header's warnings came when the folder was opened, but the samples may bring more. */
    file->options.warn = reader->options.warn;
    file->has_warned_of_rounding = reader->has_warned_of_rounding;
    clf_status status = check_file(reader, index, file, err);
    clf_image image = file->shape;
    image.data = samples;
    if (!status)
        status = reader->services->read(file, 0, &image, err);
    reader->has_warned_of_rounding = file->has_warned_of_rounding;
    reader->services->destroy(&file);
    return status;
}

/* Reads the files of all channels at one frame and slice, by way of `scratch`, which holds one. */
static clf_status read_channels(clf_reader *reader, int64_t frame, int64_t slice, void *scratch,
                                char *samples, clf_error *err)
{
    const folder_reader *folder = reader->state;
    const clf_image *shape = &folder->file_shape;
    const size_t pixel_bytes = (size_t)shape->channels * clf_type_size(shape->type);
    const size_t pixels = clf_image_bytes(shape) / pixel_bytes;
    const size_t count = (size_t)files_along(&folder->axes.order, AXIS_C);
    for (size_t c = 0; c < count; c++) {
        const int64_t index = file_index(&folder->axes.order, frame, slice, (int64_t)c);
        CLF_TRY(read_file(reader, index, scratch ? scratch : samples, err));
        for (size_t i = 0; scratch && i < pixels; i++)
            memcpy(samples + (i * count + c) * pixel_bytes, (char *)scratch + i * pixel_bytes,
                   pixel_bytes);
    }
    return CLF_OK;
}

static clf_status read_slices(clf_reader *reader, slab part, void *samples, clf_error *err)
{
    const folder_reader *folder = reader->state;
    if (folder->set)
        return folder->set->format->read_slab(folder->set, part, samples, err);
    /* Unless the files are slices, the slab is a whole frame, and one file for each channel. */
    if (!reader->info.streams)
        part = (slab){part.frame, 0, 1};
    const int64_t channel_files = files_along(&folder->axes.order, AXIS_C);
    const size_t file_bytes = clf_image_bytes(&folder->file_shape);
    void *scratch = channel_files > 1 ? malloc(file_bytes) : NULL;
    clf_status status = channel_files > 1 && !scratch ? OUT_OF_MEMORY(err) : CLF_OK;
    for (int64_t i = 0; !status && i < part.count; i++)
        status = read_channels(reader, part.frame, part.first + i, scratch,
                               (char *)samples + (size_t)(i * channel_files) * file_bytes, err);
    free(scratch);
    return status;
}

static void close_folder(clf_reader *reader)
{
    folder_reader *folder = reader->state;
    reader->services->destroy(&folder->set);
    free(folder->files.at);
}

const file_format slice_folder_format = {
    .name = "folder of slices",
    .has_images = true, /* Each of its files may have several. */
    .open = open_folder,
    .read_slab = read_slices,
    .close_reader = close_folder,
};
