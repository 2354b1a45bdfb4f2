/* Writes one output of a job, to one file or to numbered ones.
 *
 * A numbered file gets its writer only when its turn comes. Like any other file, it takes its place
 * when the job commits all of its writers together. */
#include "output.h"

#include "numbered.h"
#include "os/os.h"

#include <clfilter/arrays.h>

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* This metadata entry names the axes of an array, as --axes does. */
#define AXES_ENTRY "axes"

static int64_t files_per_frame(const output *out)
{
    return out->splits_slices ? out->shape->depth : 1;
}

/* Returns the path of a numbered file, for free(), or NULL if out of memory. */
static char *path_of_file(const output *out, int64_t file)
{
    const int64_t frame_and_slice[MAX_FIELDS] = {file / files_per_frame(out),
                                                 file % files_per_frame(out)};
    return numbered_path(out->pattern, out->job_name,
                         count_number_fields(out->pattern) == 1 ? (int64_t[MAX_FIELDS]){file}
                                                                : frame_and_slice);
}

/* ---- Opening ------------------------------------------------------------------------------ */

/* Takes the axes that the numbers stand for out of an array's, so that a slice is a 2D array. */
static clf_status drop_numbered_axes(output *out, clf_error *err)
{
    const char *axes = clf_metadata_get(out->shape->metadata, AXES_ENTRY, NULL);
    if (!axes && !out->splits_slices)
        return CLF_OK;
    char kept[sizeof "tzyxc"] = "";
    size_t count = 0;
    for (const char *at = axes ? axes : "yx"; *at && count + 1 < sizeof kept; at++) {
        const int letter = tolower((unsigned char)*at);
        if (letter != 't' && !(letter == 'z' && out->splits_slices))
            kept[count++] = *at;
    }
    return clf_metadata_set(&out->file_shape.metadata, AXES_ENTRY, kept, count, err);
}

static clf_status describe_file(output *out, clf_error *err)
{
    clf_image *file = &out->file_shape;
    CLF_TRY(clf_image_describe(out->shape, file, err));
    if (!out->pattern)
        return CLF_OK;
    out->splits_slices =
        file->depth > 1 && (out->frames == 1 || count_number_fields(out->pattern) == MAX_FIELDS);
    if (out->splits_slices) {
        file->depth = 1;
        /* A slice with a known thickness stays a volume, so that its file states the thickness. */
        file->rank = file->spacing[CLF_Z] > 0 ? 3 : 2;
    }
    out->path = out->first_path = path_of_file(out, 0);
    return out->path ? drop_numbered_axes(out, err) : OUT_OF_MEMORY(err);
}

/* A writer's warnings go to this while it is created. */
typedef struct listener {
    const output *out;
    loss_list heard;
} listener;

/* Keeps a warning without the path at its start, so that a batch can tell that it is the same. */
static void hear_warning(void *user, const char *message)
{
    listener *l = user;
    const size_t length = strlen(l->out->path);
    const bool has_path = strncmp(message, l->out->path, length) == 0;
    losses_add_warning(&l->heard, l->out->index,
                       has_path ? message + length + strspn(message + length, ": ") : message);
}

/* Tries to create the first writer for so many channels. Its warnings count only if it succeeds. */
static clf_status create_first(output *out, int64_t channels, loss_list *losses, clf_error *err)
{
    listener l = {out};
    losses_init(&l.heard);
    clf_file_options options = out->options;
    options.warn = hear_warning;
    options.user = &l;
    out->file_shape.channels = out->written.count = channels;
    const clf_status status = clf_writer_create(out->path, &options, &out->file_shape,
                                                out->pattern ? 1 : out->frames, out->first, err);
    if (!status)
        losses_move(&l.heard, losses);
    losses_free(&l.heard);
    return status;
}

/* If the format cannot hold all of an image's named channels, the file gets only the layer with the
 * picture, with its alpha if possible. */
static clf_status choose_channels(output *out, loss_list *losses, clf_error *err)
{
    clf_status status = create_first(out, out->shape->channels, losses, err);
    if (status != CLF_ERROR_IMAGE ||
        !clf_metadata_get(out->shape->metadata, CLF_CHANNEL_NAMES, NULL))
        return status;
    clf_layer picture;
    clf_image_layer(out->shape, NULL, NULL, &picture);
    out->written.first = picture.first;
    for (int alpha = picture.has_alpha; status == CLF_ERROR_IMAGE && alpha >= 0; alpha--)
        status = create_first(out, picture.count + alpha, losses, err);
    return status;
}

static clf_status note_losses(const output *out, loss_list *losses, clf_error *err)
{
    if (out->written.count < out->shape->channels) {
        clf_error phrase;
        clf_error_set(&phrase, CLF_OK,
                      "the channels beyond the picture's %" PRId64 " (it cannot hold all %" PRId64
                      " channels)",
                      out->written.count, out->shape->channels);
        CLF_TRY(losses_add(losses, out->index, phrase.message, err));
    }
    const char *phrase;
    for (size_t i = 0; (phrase = clf_writer_dropped(*out->first, i)); i++)
        CLF_TRY(losses_add(losses, out->index, phrase, err));
    if (out->pattern && out->frames > 1 &&
        clf_metadata_get(out->shape->metadata, CLF_FRAME_INTERVAL, NULL))
        CLF_TRY(losses_add(losses, out->index, "the frame interval", err));
    return CLF_OK;
}

/* Files from an earlier, longer run would be taken for part of this one if the folder is read. */
static clf_status warn_of_leftovers(const output *out, loss_list *losses, clf_error *err)
{
    const int64_t next_slice[MAX_FIELDS] = {0, files_per_frame(out)};
    char *after_last = path_of_file(out, out->frames * files_per_frame(out));
    char *after_frame = numbered_path(out->pattern, out->job_name, next_slice);
    const bool has_memory = after_last && after_frame;
    if (has_memory && (os_exists(after_last) ||
                       (count_number_fields(out->pattern) == MAX_FIELDS && os_exists(after_frame))))
        losses_add_warning(losses, out->index,
                           "files with higher numbers were there before, and are left as they are");
    free(after_last);
    free(after_frame);
    return has_memory ? CLF_OK : OUT_OF_MEMORY(err);
}

clf_status output_open(output *out, loss_list *losses, clf_error *err)
{
    CLF_TRY(describe_file(out, err));
    const clf_status status = choose_channels(out, losses, err);
    if (status == CLF_ERROR_IMAGE && out->pattern && out->file_shape.depth > 1)
        return CLF_FAIL(err, status,
                        "%s\nEach numbered file of a series is a whole frame; for "
                        "its slices, give two numbers, as in t%%03d_z%%03d.png",
                        err->message);
    CLF_TRY(status);
    CLF_TRY(note_losses(out, losses, err));
    return out->pattern ? warn_of_leftovers(out, losses, err) : CLF_OK;
}

/* ---- Writing ------------------------------------------------------------------------------ */

/* Makes `current` the writer for the next frame, or for the next slice if those are split. */
static clf_status begin_file(output *out, clf_error *err)
{
    const int64_t file = out->files_begun++;
    out->current = *out->first;
    if (!out->pattern || file == 0)
        return CLF_OK;
    clf_image shape = out->file_shape;
    const double step = shape.spacing[CLF_Z] != 0 ? shape.spacing[CLF_Z] : 1;
    shape.origin[CLF_Z] += (double)(file % files_per_frame(out)) * step;
    char *path = path_of_file(out, file);
    const clf_status status =
        path ? clf_writer_create(path, &out->options, &shape, 1, &out->current, err)
             : OUT_OF_MEMORY(err);
    free(path);
    return status ? status : add_writer(out->writers, out->current, err);
}

clf_status output_write(output *out, const clf_image *frame, clf_error *err)
{
    clf_image part = *frame;
    part.channels = out->written.count;
    part.depth = out->file_shape.depth;
    for (int64_t i = 0; i < files_per_frame(out); i++) {
        part.data =
            (char *)frame->data + out->written.first * frame->channel_stride + i * frame->z_stride;
        CLF_TRY(begin_file(out, err));
        CLF_TRY(clf_writer_write(out->current, &part, err));
    }
    return CLF_OK;
}

clf_status output_write_box(void *user, const clf_box *box, void *samples, clf_error *err)
{
    output *out = user;
    if (!out->splits_slices) {
        if (box->origin[CLF_Y] == 0 && box->origin[CLF_Z] == 0)
            CLF_TRY(begin_file(out, err));
        return clf_writer_write_box(out->current, box, samples, err);
    }
    const clf_box slice = {.extent = {box->extent[CLF_X], box->extent[CLF_Y], 1}};
    const size_t slice_bytes = clf_image_bytes(&out->file_shape);
    for (int64_t i = 0; i < box->extent[CLF_Z]; i++) {
        CLF_TRY(begin_file(out, err));
        CLF_TRY(clf_writer_write_box(out->current, &slice,
                                     (char *)samples + (size_t)i * slice_bytes, err));
    }
    return CLF_OK;
}

void output_free(output *out)
{
    clf_image_free(&out->file_shape);
    free(out->first_path);
}
