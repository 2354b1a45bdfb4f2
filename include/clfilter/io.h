/* Image files, in libclfilter-io. Errors, ownership and threads are as in clfilter.h; a reader or
 * writer is for one thread at a time.
 *
 * A file holds one or more frames: images of one shape, along a further axis such as time. A file
 * is read by its content, and written in the format that its extension names.
 */
#ifndef CLFILTER_IO_H
#define CLFILTER_IO_H

#include "clfilter.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct clf_reader clf_reader;
typedef struct clf_writer clf_writer;

typedef struct clf_file_options {
    size_t size;
    /* The axes of an array file, slowest first, from the letters t, z, y, x and c. */
    const char *axes;
    /* Hears when reading changes values, as when doubles become floats. */
    void (*warn)(void *user, const char *message);
    void *user;
} clf_file_options;

typedef struct clf_file_info {
    size_t size;
    const char *format;
    int64_t frames;
    const clf_image *shape; /* of each frame, without samples */
} clf_file_info;

/* Reads a file of one frame into a new image, for clf_image_free. */
CLF_EXPORT clf_status clf_image_read(const char *path, const clf_file_options *options,
                                     clf_image *image, clf_error *err);
CLF_EXPORT clf_status clf_image_write(const char *path, const clf_image *image, clf_error *err);

/* Reads the header alone. */
CLF_EXPORT clf_status clf_reader_create(const char *path, const clf_file_options *options,
                                        clf_reader **reader, clf_error *err);
CLF_EXPORT const clf_file_info *clf_reader_info(const clf_reader *reader);
/* Reads a frame into packed host memory of the file's shape, as from clf_image_allocate. */
CLF_EXPORT clf_status clf_reader_read(clf_reader *reader, int64_t frame, const clf_image *image,
                                      clf_error *err);
CLF_EXPORT void clf_reader_destroy(clf_reader **reader);

/* Checks that the format can hold `frames` images like `shape` and that the file can be made.
 * Nothing appears on disk before the first frame, and `path` changes only on a commit. */
CLF_EXPORT clf_status clf_writer_create(const char *path, const clf_image *shape, int64_t frames,
                                        clf_writer **writer, clf_error *err);
/* Adds the next frame, from host memory with any strides. */
CLF_EXPORT clf_status clf_writer_write(clf_writer *writer, const clf_image *image, clf_error *err);
/* Puts the file in place, whole, once every frame is written. */
CLF_EXPORT clf_status clf_writer_commit(clf_writer *writer, clf_error *err);
/* Discards what was not committed. */
CLF_EXPORT void clf_writer_destroy(clf_writer **writer);

#ifdef __cplusplus
}
#endif

#endif
