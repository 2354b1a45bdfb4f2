/* The public reader. It opens an input, has its format read the header, and passes each request
 * for samples on to the format. */
#include "io/io.h"

#include <inttypes.h>
#include <stdlib.h>

static const reader_services services = {known_extension, clf_reader_create, clf_reader_read,
                                         clf_reader_destroy};

static clf_status open_input(clf_reader *reader, clf_error *err)
{
    CLF_TRY(input_store_open(&reader->input, reader->path, err));
    CLF_TRY(choose_reader_format(reader, err));
    reader->info.format = reader->format->name;
    if (!reader->format->has_images)
        CLF_TRY(reader_check_single_image(reader, err));
    CLF_TRY(reader->format->open(reader, err));
    return reader_check_limits(reader, err);
}

clf_status clf_reader_create(const char *path, const clf_file_options *options, clf_reader **reader,
                             clf_error *err)
{
    clf_reader *made = *reader = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(err);
    made->options = resolve_file_options(options);
    made->services = &services;
    made->path = arena_string(&made->memory, path, strlen(path));
    made->shape = (clf_image){
        .size = sizeof made->shape, .width = 1, .height = 1, .depth = 1, .channels = 1, .rank = 2};
    made->info = (clf_file_info){.size = sizeof made->info, .frames = 1, .shape = &made->shape};
    const clf_status status = made->path ? open_input(made, err) : OUT_OF_MEMORY(err);
    /* The caller may free these strings once this call returns. */
    made->options.axes = made->options.raw = made->options.select = made->options.compress = NULL;
    if (status) {
        clf_reader_destroy(reader);
        error_within(err, status, path);
    }
    return status;
}

const clf_file_info *clf_reader_info(const clf_reader *reader)
{
    return &reader->info;
}

const clf_file_image *clf_reader_image(const clf_reader *reader, size_t index)
{
    return index < reader->images.count ? &reader->images.at[index] : NULL;
}

static clf_status read_slab(clf_reader *reader, slab part, void *samples, clf_error *err)
{
    if (part.frame < 0 || part.frame >= reader->info.frames)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "there is no frame %" PRId64, part.frame);
    if (reader->format->read_slab)
        return reader->format->read_slab(reader, part, samples, err);
    CLF_TRY(reader_seek(reader, reader->data_offset, err));
    return reader->format->read(reader, part.frame, samples, err);
}

clf_status clf_reader_read(clf_reader *reader, int64_t frame, const clf_image *image,
                           clf_error *err)
{
    bool is_packed;
    const clf_status status =
        matches_frame(image, &reader->shape, &is_packed) && is_packed
            ? read_slab(reader, whole_frame_slab(&reader->shape, frame), image->data, err)
            : BAD_IMAGE(err,
                        "a frame is read into packed host memory of the file's shape and type");
    return error_within(err, status, reader->path);
}

/* Makes `cached_image` hold the given frame. After a failure it holds none. */
static clf_status cache_frame(clf_reader *reader, int64_t frame, clf_error *err)
{
    clf_image *cached = &reader->cached_image;
    if (cached->data && reader->cached_frame == frame)
        return CLF_OK;
    clf_image_free(cached);
    CLF_TRY(clf_image_allocate(&reader->shape, cached, err));
    reader->cached_frame = frame;
    const clf_status status =
        read_slab(reader, whole_frame_slab(&reader->shape, frame), cached->data, err);
    if (status)
        clf_image_free(cached);
    return status;
}

static clf_status read_box(clf_reader *reader, int64_t frame, const clf_box *box, void *samples,
                           clf_error *err)
{
    slab part;
    CLF_TRY(slab_of_box(&reader->shape, frame, box, &part, err));
    if (reader->info.streams || part.count == slab_axis_extent(&reader->shape))
        return read_slab(reader, part, samples, err);
    CLF_TRY(cache_frame(reader, frame, err));
    const size_t stride = slab_axis_stride(&reader->shape);
    memcpy(samples, (char *)reader->cached_image.data + (size_t)part.first * stride,
           (size_t)part.count * stride);
    return CLF_OK;
}

clf_status clf_reader_read_box(clf_reader *reader, int64_t frame, const clf_box *box, void *samples,
                               clf_error *err)
{
    return error_within(err, read_box(reader, frame, box, samples, err), reader->path);
}

void clf_reader_destroy(clf_reader **handle)
{
    clf_reader *reader = handle ? *handle : NULL;
    if (!reader)
        return;
    if (reader->state && reader->format->close_reader)
        reader->format->close_reader(reader);
    input_store_close(&reader->input);
    clf_metadata_destroy(&reader->shape.metadata);
    clf_image_free(&reader->cached_image);
    free(reader->state);
    free(reader->images.at);
    arena_free(&reader->memory);
    free(reader);
    *handle = NULL;
}

clf_status clf_image_read(const char *path, const clf_file_options *options, clf_image *image,
                          clf_error *err)
{
    clf_reader *reader;
    *image = (clf_image){0};
    CLF_TRY(clf_reader_create(path, options, &reader, err));
    clf_status status = reader->info.frames == 1
                            ? clf_image_allocate(&reader->shape, image, err)
                            : BAD_IMAGE(err, "%s: it has %" PRId64 " frames; use clf_reader_read",
                                        path, reader->info.frames);
    if (!status)
        status = clf_reader_read(reader, 0, image, err);
    if (status)
        clf_image_free(image);
    clf_reader_destroy(&reader);
    return status;
}
