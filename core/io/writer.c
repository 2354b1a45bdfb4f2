/* The public writer. It checks that the format can hold the image, passes the frames to the
 * format in order, whole or in slabs, and commits the finished file. */
#include "io/io.h"

#include <inttypes.h>
#include <stdlib.h>

/* Makes every check that needs no samples, so that a mistake shows before any work is done. */
static clf_status check_request(clf_writer *writer, const clf_image *shape, clf_error *err)
{
    CLF_TRY(choose_writer_format(writer, err));
    CLF_TRY(clf_image_describe(shape, &writer->shape, err));
    if (writer->frames < 1)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a file has at least one frame");
    if (writer->quality < 0 || writer->quality > CLF_BEST_QUALITY)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the quality is from 1 to %d, not %d",
                        CLF_BEST_QUALITY, writer->quality);
    CLF_TRY(exif_refresh(&writer->shape, err));
    CLF_TRY(xmp_refresh(&writer->shape, err));
    CLF_TRY(writer_plan_alpha(writer, err));
    CLF_TRY(writer->format->check(writer, err));
    CLF_TRY(list_losses(writer, err));
    return output_store_set_target(&writer->output, writer->path, err);
}

clf_status clf_writer_create(const char *path, const clf_file_options *options,
                             const clf_image *shape, int64_t frames, clf_writer **writer,
                             clf_error *err)
{
    clf_writer *made = *writer = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(err);
    made->path = arena_string(&made->memory, path, strlen(path));
    made->frames = frames;
    const clf_file_options given = resolve_file_options(options);
    made->quality = given.quality;
    made->sink = (warnings){given.warn, given.user};
    if (given.compress)
        made->compress = arena_string(&made->memory, given.compress, strlen(given.compress));
    output_store_init(&made->output);
    const bool has_copies = made->path && (made->compress || !given.compress);
    const clf_status status = has_copies ? check_request(made, shape, err) : OUT_OF_MEMORY(err);
    made->sink = (warnings){0};
    if (status) {
        clf_writer_destroy(writer);
        error_within(err, status, path);
    }
    return status;
}

const char *clf_writer_dropped(const clf_writer *writer, size_t index)
{
    return index < writer->dropped.count ? writer->dropped.at[index] : NULL;
}

static clf_status begin(clf_writer *writer, clf_error *err)
{
    CLF_TRY(output_store_open(&writer->output, err));
    return writer->format->begin ? writer->format->begin(writer, err) : CLF_OK;
}

static void close_format(clf_writer *writer)
{
    if (writer->state && writer->format->close_writer)
        writer->format->close_writer(writer);
    free(writer->state);
    writer->state = NULL;
}

/* Finishes and closes the file. This happens with the last frame and not at the commit, so that
 * a host knows that all its files are whole before it replaces the first target. */
static clf_status complete(clf_writer *writer, clf_error *err)
{
    if (writer->format->finish)
        CLF_TRY(writer->format->finish(writer, err));
    close_format(writer);
    /* A host may keep thousands of complete writers until it commits them. */
    clf_metadata_destroy(&writer->shape.metadata);
    free(writer->frame_buffer);
    writer->frame_buffer = NULL;
    CLF_TRY(output_store_close(&writer->output, err));
    writer->can_commit = true;
    return CLF_OK;
}

/* Has the format write a slab. An error of the stream, such as a full disk, is the better
 * explanation, so it takes the place of the format's own. */
static clf_status pass_to_format(clf_writer *writer, slab part, const void *samples, clf_error *err)
{
    const clf_status status = writer->format->write_slab
                                  ? writer->format->write_slab(writer, part, samples, err)
                                  : writer->format->write(writer, samples, err);
    if (ferror(writer->output.file) || fflush(writer->output.file))
        return SYSTEM_ERROR(err);
    return status;
}

/* Writes a slab, or collects it until its frame is whole if the format takes only whole frames. A
 * frame whose alpha is converted is collected too, since all of it shows what opaque is. */
static clf_status write_or_collect(clf_writer *writer, slab part, const void *samples,
                                   clf_error *err)
{
    const clf_image *shape = &writer->shape;
    if (!writer->output.file)
        CLF_TRY(begin(writer, err));
    if (!writer->converts_alpha && (writer->streams || part.count == slab_axis_extent(shape)))
        return pass_to_format(writer, part, samples, err);
    if (!writer->frame_buffer)
        writer->frame_buffer = malloc(clf_image_bytes(shape));
    if (!writer->frame_buffer)
        return OUT_OF_MEMORY(err);
    const size_t stride = slab_axis_stride(shape);
    writer_copy_samples(writer, samples, writer->frame_buffer + (size_t)part.first * stride,
                        (size_t)part.count * stride / clf_type_size(shape->type));
    if (part.first + part.count < slab_axis_extent(shape))
        return CLF_OK;
    if (writer->converts_alpha)
        writer_convert_alpha(writer, writer->frame_buffer);
    return pass_to_format(writer, whole_frame_slab(shape, part.frame), writer->frame_buffer, err);
}

/* Checks that a slab is the next one, writes it, and completes the file after the last. */
static clf_status write_slab(clf_writer *writer, slab part, const void *samples, clf_error *err)
{
    if (writer->has_failed)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "an earlier write failed");
    if (writer->frames_written == writer->frames)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "every frame has been written");
    if (part.first != writer->next_first)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the parts of a frame must come in order");
    clf_status status = write_or_collect(writer, part, samples, err);
    writer->next_first = (part.first + part.count) % slab_axis_extent(&writer->shape);
    const bool ends_frame = writer->next_first == 0;
    if (!status && ends_frame)
        writer->frames_written++;
    if (writer->frames_written == writer->frames)
        status = complete(writer, err);
    writer->has_failed = status != CLF_OK;
    return status;
}

clf_status clf_writer_write_box(clf_writer *writer, const clf_box *box, const void *samples,
                                clf_error *err)
{
    slab part;
    clf_status status = slab_of_box(&writer->shape, writer->frames_written, box, &part, err);
    if (!status)
        status = write_slab(writer, part, samples, err);
    return error_within(err, status, writer->path);
}

static clf_status write_frame(clf_writer *writer, const clf_image *image, clf_error *err)
{
    const slab whole = whole_frame_slab(&writer->shape, writer->frames_written);
    clf_image expected = writer->shape;
    expected.type = writer->given_type;
    bool is_packed;
    if (!matches_frame(image, &expected, &is_packed))
        return BAD_IMAGE(err, "a frame must be in host memory, with the file's shape and type");
    if (is_packed)
        return write_slab(writer, whole, image->data, err);
    clf_image packed;
    CLF_TRY(clf_image_allocate(image, &packed, err));
    clf_status status = clf_image_copy(image, &packed, err);
    if (!status)
        status = write_slab(writer, whole, packed.data, err);
    clf_image_free(&packed);
    return status;
}

clf_status clf_writer_write(clf_writer *writer, const clf_image *image, clf_error *err)
{
    return error_within(err, write_frame(writer, image, err), writer->path);
}

static clf_status commit(clf_writer *writer, clf_error *err)
{
    if (writer->has_failed)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "an earlier write failed");
    if (writer->frames_written != writer->frames)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "%" PRId64 " of %" PRId64 " frames are ready to commit",
                        writer->frames_written, writer->frames);
    if (!writer->can_commit)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a file is committed only once");
    writer->can_commit = false;
    return output_store_commit(&writer->output, err);
}

clf_status clf_writer_commit(clf_writer *writer, clf_error *err)
{
    return error_within(err, commit(writer, err), writer->path);
}

void clf_writer_abandon(clf_writer *writer)
{
    output_store_abandon(&writer->output);
}

void clf_writer_destroy(clf_writer **handle)
{
    clf_writer *writer = handle ? *handle : NULL;
    if (!writer)
        return;
    close_format(writer);
    output_store_destroy(&writer->output);
    free(writer->frame_buffer);
    free((void *)writer->dropped.at);
    clf_image_free(&writer->shape);
    arena_free(&writer->memory);
    free(writer);
    *handle = NULL;
}

static void warn_of_losses(const clf_writer *writer, const clf_file_options *options)
{
    clf_error list;
    for (size_t i = 0; i < writer->dropped.count; i++)
        clf_error_set(&list, CLF_OK, "%s%s%s", i ? list.message : "", i ? ", " : "",
                      writer->dropped.at[i]);
    const clf_file_options given = resolve_file_options(options);
    if (writer->dropped.count > 0)
        warn(&(warnings){given.warn, given.user}, "%s leaves out %s", writer->path, list.message);
}

clf_status clf_image_write(const char *path, const clf_file_options *options,
                           const clf_image *image, clf_error *err)
{
    clf_writer *writer;
    CLF_TRY(clf_writer_create(path, options, image, 1, &writer, err));
    clf_status status = clf_writer_write(writer, image, err);
    if (!status)
        status = clf_writer_commit(writer, err);
    if (!status)
        warn_of_losses(writer, options);
    clf_writer_destroy(&writer);
    return status;
}
