/* The checks that the fuzz targets apply to an image file of any format. */
#include "fuzz.h"

#include <math.h>

/* Only about this many frames of a file are read, since more would take long and find nothing. */
enum { MOST_FRAMES = 16 };

static void check_warning(void *user, const char *message)
{
    (void)user;
    REQUIRE(*message);
}

/* Reads the last slice, or a picture's last row, by itself and compares it with `whole`. */
static void check_last_slice(clf_reader *reader, int64_t frame, const clf_image *whole)
{
    const int axis = whole->depth > 1 ? CLF_Z : CLF_Y;
    clf_box box = {.extent = {whole->width, whole->height, whole->depth}};
    const size_t bytes = clf_image_bytes(whole) / (size_t)box.extent[axis];
    box.origin[axis] = box.extent[axis] - 1;
    box.extent[axis] = 1;
    void *slice = malloc(bytes);
    clf_error err;
    REQUIRE(slice);
    REQUIRE_OK(clf_reader_read_box(reader, frame, &box, slice, &err), &err);
    REQUIRE(memcmp(slice, (char *)whole->data + (size_t)box.origin[axis] * bytes, bytes) == 0);
    free(slice);
}

static void check_copy(const clf_image *image, const char *name)
{
    char path[PATH_MAX];
    scratch_path(path, name);
    clf_error err = {0};
    if (!succeeded(clf_image_write(path, NULL, image, &err), &err))
        return;
    /* An NPY file does not name its axes. */
    const clf_file_options options = {
        sizeof options, .flags = clf_type_is_int32(image->type) ? CLF_FILE_KEEPS_INT32 : 0,
        .axes = strstr(name, ".npy") ? clf_metadata_get(image->metadata, "axes", NULL) : NULL};
    clf_image copy;
    REQUIRE_OK(clf_image_read(path, &options, &copy, &err), &err);
    REQUIRE(copy.type == image->type && copy.width == image->width &&
            copy.height == image->height && copy.depth == image->depth &&
            copy.channels == image->channels);
    REQUIRE(memcmp(copy.data, image->data, clf_image_bytes(image)) == 0);
    clf_image_free(&copy);
}

static void check_frames(clf_reader *reader, const char *copy_name)
{
    const clf_file_info *info = clf_reader_info(reader);
    REQUIRE(info->frames > 0 && clf_image_bytes(info->shape) > 0);
    for (int axis = 0; axis < CLF_AXES; axis++)
        REQUIRE(isfinite(info->shape->spacing[axis]) && info->shape->spacing[axis] >= 0);
    clf_image image;
    clf_error err = {0};
    REQUIRE_OK(clf_image_allocate(info->shape, &image, &err), &err);
    for (int64_t frame = 0; frame < info->frames; frame += 1 + info->frames / MOST_FRAMES) {
        if (!succeeded(clf_reader_read(reader, frame, &image, &err), &err))
            break;
        check_last_slice(reader, frame, &image);
        if (frame == 0)
            check_copy(&image, copy_name);
    }
    clf_image_free(&image);
}

void check_image_file(const void *data, size_t size, const char *axes, const char *copy_name)
{
    char path[PATH_MAX];
    scratch_path(path, "input");
    write_file(path, data, size);
    /* The input's length chooses between the two ways to read 32-bit integers. */
    const clf_file_options options = {sizeof options, .axes = axes, .warn = check_warning,
                                      .flags = size % 2 ? 0 : CLF_FILE_KEEPS_INT32};
    clf_reader *reader;
    clf_error err = {0};
    if (succeeded(clf_reader_create(path, &options, &reader, &err), &err))
        check_frames(reader, copy_name);
    clf_reader_destroy(&reader);
}
