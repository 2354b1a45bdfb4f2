/* Checks what a format can hold, and passes it the frames in order, whole or by slabs. */
#include "format.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ABANDONED(err) CLF_FAIL(err, CLF_ERROR_CANCELLED, "the file was abandoned")

enum { ICC_HEADER_BYTES = 128, ICC_SPACE_OFFSET = 16 };

clf_status writer_check_flat(const clf_writer *writer, clf_error *err)
{
    if (writer->shape.depth > 1 || writer->frames > 1)
        return UNFIT(err, "%s holds one 2D picture, not a %s; write .tif, .nii or .npy instead",
                     writer->format->name, writer->frames > 1 ? "series" : "volume");
    return CLF_OK;
}

clf_status writer_check_unsigned(const clf_writer *writer, clf_error *err)
{
    const clf_type type = writer->shape.type;
    if (type == CLF_U8 || type == CLF_U16)
        return writer_check_flat(writer, err);
    return UNFIT(err,
                 "%s holds u8 and u16 samples, not %s. End the pipeline with convert, as in "
                 "'convert type=%s'%s, or write .exr, .pfm or .npy",
                 writer->format->name, clf_type_name(type),
                 type == CLF_I16 ? "u16 offset=32768" : "u8 scale=255",
                 type == CLF_I16 ? "" : ", or with tonemap for HDR data");
}

clf_status writer_check_not_cmyk(const clf_writer *writer, clf_error *err)
{
    if (is_cmyk(&writer->shape))
        return UNFIT(err, "%s cannot hold CMYK; write .tif, .jpg or .npy instead",
                     writer->format->name);
    return CLF_OK;
}

const void *writer_profile(const clf_writer *writer, int colours, size_t *bytes)
{
    const char *profile = clf_metadata_get(writer->shape.metadata, CLF_ICC_PROFILE, bytes);
    const char *space = colours == 1 ? "GRAY" : colours == 3 ? "RGB " : "CMYK";
    const bool suits = *bytes >= ICC_HEADER_BYTES && writer->shape.channels <= colours + 1 &&
                       memcmp(profile + ICC_SPACE_OFFSET, space, strlen(space)) == 0;
    return suits ? profile : NULL;
}

static clf_status prepare(clf_writer *writer, const clf_image *shape, clf_error *err)
{
    writer->format = format_named_by(writer->path, &writer->extension);
    if (writer->format == &camera_format)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "camera raw files are only read; write .tif instead");
    if (!writer->format)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "to say its format, end the name in .exr, .png, .jpg, .pgm, .ppm, .pnm, "
                        ".pfm, .npy, .tif, .nii, .nii.gz or .raw");
    CLF_TRY(format_check_built(writer->format, err));
    CLF_TRY(clf_image_describe(shape, &writer->shape, err));
    if (writer->frames < 1)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a file has at least one frame");
    if (writer->quality < 0 || writer->quality > CLF_BEST_QUALITY)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the quality is from 1 to %d, not %d",
                        CLF_BEST_QUALITY, writer->quality);
    CLF_TRY(writer->format->check(writer, err));
    return names_pipe(writer->path) ? CLF_OK : draft_check_target(writer, err);
}

clf_status clf_writer_create(const char *path, const clf_file_options *options,
                             const clf_image *shape, int64_t frames, clf_writer **writer,
                             clf_error *err)
{
    clf_writer *made = *writer = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(err);
    made->path = strdup(path);
    made->frames = frames;
    made->descriptor = -1;
    made->quality = copy_options(options).quality;
    pthread_mutex_init(&made->draft_lock, NULL);
    const clf_status status = made->path ? prepare(made, shape, err) : OUT_OF_MEMORY(err);
    if (status)
        clf_writer_destroy(writer);
    return name_the_file(status, path, err);
}

static clf_status begin(clf_writer *writer, clf_error *err)
{
    pthread_mutex_lock(&writer->draft_lock);
    const clf_status status = writer->is_abandoned ? ABANDONED(err)
                              : writer->target     ? draft_open(writer, err)
                                                   : spool_create(&writer->file, err);
    pthread_mutex_unlock(&writer->draft_lock);
    return status || !writer->format->begin ? status : writer->format->begin(writer, err);
}

static void close_format(clf_writer *writer)
{
    if (writer->state && writer->format->close_writer)
        writer->format->close_writer(writer);
    free(writer->state);
    writer->state = NULL;
}

/* With the last frame and not at the commit, so that a host knows that all its files are whole
 * before it replaces the first. */
static clf_status complete(clf_writer *writer, clf_error *err)
{
    if (writer->format->finish)
        CLF_TRY(writer->format->finish(writer, err));
    close_format(writer);
    if (writer->target)
        CLF_TRY(draft_close(writer, err));
    writer->is_ready = true;
    return CLF_OK;
}

static clf_status store(clf_writer *writer, slab part, const void *samples, clf_error *err)
{
    const clf_status status = writer->format->write_slab
                                  ? writer->format->write_slab(writer, part, samples, err)
                                  : writer->format->write(writer, samples, err);
    if (ferror(writer->file) || fflush(writer->file))
        return BAD_FILE(err, "%s", strerror(errno));
    return status;
}

static clf_status store_or_hold(clf_writer *writer, slab part, const void *samples, clf_error *err)
{
    const clf_image *shape = &writer->shape;
    if (!writer->file)
        CLF_TRY(begin(writer, err));
    if (writer->streams || part.count == layer_count(shape))
        return store(writer, part, samples, err);
    if (!writer->held && !(writer->held = malloc(clf_image_bytes(shape))))
        return OUT_OF_MEMORY(err);
    memcpy(writer->held + (size_t)part.first * layer_bytes(shape), samples,
           (size_t)part.count * layer_bytes(shape));
    if (part.first + part.count < layer_count(shape))
        return CLF_OK;
    return store(writer, (slab){part.frame, 0, layer_count(shape)}, writer->held, err);
}

static clf_status write_slab(clf_writer *writer, slab part, const void *samples, clf_error *err)
{
    if (writer->has_failed)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "an earlier write failed");
    if (writer->frames_written == writer->frames)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "every frame has been written");
    if (part.first != writer->layers_written)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the parts of a frame must come in order");
    clf_status status = store_or_hold(writer, part, samples, err);
    writer->layers_written = (part.first + part.count) % layer_count(&writer->shape);
    writer->frames_written += !status && writer->layers_written == 0;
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
    return name_the_file(status, writer->path, err);
}

static clf_status write_frame(clf_writer *writer, const clf_image *image, clf_error *err)
{
    const slab whole = {writer->frames_written, 0, layer_count(&writer->shape)};
    bool is_packed;
    if (!matches_shape(image, &writer->shape, &is_packed))
        return UNFIT(err, "a frame must be in host memory, with the file's shape and type");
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
    return name_the_file(write_frame(writer, image, err), writer->path, err);
}

static clf_status commit(clf_writer *writer, clf_error *err)
{
    if (writer->has_failed)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "an earlier write failed");
    if (writer->frames_written != writer->frames)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "%" PRId64 " of %" PRId64 " frames are ready to commit",
                        writer->frames_written, writer->frames);
    if (!writer->is_ready)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a file is committed only once");
    writer->is_ready = false;
    /* A pipe has no draft to guard, and may block for ever. */
    if (!writer->target)
        return fseeko(writer->file, 0, SEEK_SET) ? BAD_FILE(err, "%s", strerror(errno))
                                                 : spool_copy(writer->file, stdout, err);
    pthread_mutex_lock(&writer->draft_lock);
    const clf_status status = writer->is_abandoned ? ABANDONED(err) : draft_publish(writer, err);
    pthread_mutex_unlock(&writer->draft_lock);
    return status;
}

clf_status clf_writer_commit(clf_writer *writer, clf_error *err)
{
    return name_the_file(commit(writer, err), writer->path, err);
}

void clf_writer_abandon(clf_writer *writer)
{
    pthread_mutex_lock(&writer->draft_lock);
    writer->is_abandoned = true;
    draft_remove(writer);
    pthread_mutex_unlock(&writer->draft_lock);
}

void clf_writer_destroy(clf_writer **handle)
{
    clf_writer *writer = handle ? *handle : NULL;
    if (!writer)
        return;
    close_format(writer);
    if (writer->file)
        fclose(writer->file);
    if (writer->descriptor >= 0)
        close(writer->descriptor);
    clf_writer_abandon(writer);
    pthread_mutex_destroy(&writer->draft_lock);
    free(writer->held);
    clf_image_free(&writer->shape);
    free(writer->folder);
    free(writer->target);
    free(writer->path);
    free(writer);
    *handle = NULL;
}

clf_status clf_image_write(const char *path, const clf_file_options *options,
                           const clf_image *image, clf_error *err)
{
    clf_writer *writer;
    CLF_TRY(clf_writer_create(path, options, image, 1, &writer, err));
    clf_status status = clf_writer_write(writer, image, err);
    if (!status)
        status = clf_writer_commit(writer, err);
    clf_writer_destroy(&writer);
    return status;
}
