/* Image files, in libclfilter-io. Errors, ownership and threads are as in clfilter.h; a reader or
 * writer is for one thread at a time.
 *
 * A file holds one or more frames: images of one shape, along a further axis such as time. A file
 * is read by its content, and written in the format that its extension names. A folder of numbered
 * slices reads as one volume. The path "-" reads standard input, and one such as "-.png" writes
 * standard output when it is committed.
 */
#ifndef CLFILTER_IO_H
#define CLFILTER_IO_H

#include "clfilter.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The metadata entry that names the unit of an image's spacing, such as "mm" or "um". */
#define CLF_SPACING_UNIT "spacing_unit"

#define CLF_BEST_QUALITY 100

typedef struct clf_reader clf_reader;
typedef struct clf_writer clf_writer;

/* Wherever these are taken, NULL means the defaults. */
typedef struct clf_file_options {
    size_t size;
    /* The axes of an array file, slowest first, from the letters t, z, y, x and c. */
    const char *axes;
    /* Hears when reading changes values, as when doubles become floats. */
    void (*warn)(void *user, const char *message);
    void *user;
    /* Reads the file as bare samples, x fastest: "WIDTHxHEIGHT[xDEPTH],TYPE", then any of ",le"
     * (the default), ",be", ",channels=N", ",frames=N" and ",offset=BYTES". */
    const char *raw;
    /* Of a JPEG that is written, from 1 to CLF_BEST_QUALITY. 0 means 90. */
    int quality;
} clf_file_options;

typedef struct clf_file_info {
    size_t size;
    const char *format;
    int64_t frames;
    const clf_image *shape; /* of each frame, without samples */
    bool streams;           /* a part of a frame can be read without holding all of it */
} clf_file_info;

/* Reads a file of one frame into a new image, for clf_image_free. */
CLF_EXPORT clf_status clf_image_read(const char *path, const clf_file_options *options,
                                     clf_image *image, clf_error *err);
CLF_EXPORT clf_status clf_image_write(const char *path, const clf_file_options *options,
                                      const clf_image *image, clf_error *err);

/* Reads the header alone, except that a camera raw file is unpacked to learn its black level. */
CLF_EXPORT clf_status clf_reader_create(const char *path, const clf_file_options *options,
                                        clf_reader **reader, clf_error *err);
CLF_EXPORT const clf_file_info *clf_reader_info(const clf_reader *reader);
/* Reads a frame into packed host memory of the file's shape, as from clf_image_allocate. */
CLF_EXPORT clf_status clf_reader_read(clf_reader *reader, int64_t frame, const clf_image *image,
                                      clf_error *err);
/* Reads whole slices of a frame, or whole rows if it has one slice, as a clf_region_callback must.
 * Ascending boxes are quickest. */
CLF_EXPORT clf_status clf_reader_read_box(clf_reader *reader, int64_t frame, const clf_box *box,
                                          void *samples, clf_error *err);
CLF_EXPORT void clf_reader_destroy(clf_reader **reader);

/* Checks that the format can hold `frames` images like `shape` and that the file can be made.
 * Nothing is stored before the first frame, and `path` changes only on a commit. */
CLF_EXPORT clf_status clf_writer_create(const char *path, const clf_file_options *options,
                                        const clf_image *shape, int64_t frames, clf_writer **writer,
                                        clf_error *err);
/* Adds the next frame, from host memory with any strides. */
CLF_EXPORT clf_status clf_writer_write(clf_writer *writer, const clf_image *image, clf_error *err);
/* Adds the next whole slices of a frame, or rows if it has one slice, from packed samples. A format
 * that cannot stream collects the frame in memory. */
CLF_EXPORT clf_status clf_writer_write_box(clf_writer *writer, const clf_box *box,
                                           const void *samples, clf_error *err);
/* Puts the file in place, once every frame is written. The last frame has completed it, so a full
 * disk shows there: write all your files before you commit the first. */
CLF_EXPORT clf_status clf_writer_commit(clf_writer *writer, clf_error *err);
/* Removes the unfinished file at once, for a process that is about to end. Another thread may be
 * writing meanwhile; a commit then fails. */
CLF_EXPORT void clf_writer_abandon(clf_writer *writer);
/* Discards what was not committed. */
CLF_EXPORT void clf_writer_destroy(clf_writer **writer);

#ifdef __cplusplus
}
#endif

#endif
