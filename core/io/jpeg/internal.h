/* What the JPEG reader and writer share. Only a build with libjpeg-turbo includes this. */
#ifndef CLF_IO_JPEG_INTERNAL_H
#define CLF_IO_JPEG_INTERNAL_H

#include "io/jpeg/jpeg.h"

#include <jpeglib.h>
#include <setjmp.h>

/* This must come after jpeglib.h, because its codes depend on what that header defines. */
#include <jerror.h>

/* libjpeg's handlers find this struct through the codec's `err`, so `manager` must come first. */
typedef struct jpeg_errors {
    struct jpeg_error_mgr manager;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    clf_status status;
    clf_error *err;
} jpeg_errors;

/* Returns an error manager for a codec. On an error, or a warning that samples are damaged, it sets
 * `err` and `errors->status`, and jumps to `errors->escape`, which the caller sets with setjmp. */
struct jpeg_error_mgr *catch_jpeg_errors(jpeg_errors *errors, clf_error *err);

/* Converts between our CMYK, where 0 means no ink, and Adobe's, where 0 means full ink. The two
 * pointers may be equal. */
static inline void invert_inks(const JSAMPLE *from, JSAMPLE *to, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = (JSAMPLE)(MAXJSAMPLE - from[i]);
}

/* Reads the header, as the format's `open`. */
clf_status open_jpeg(clf_reader *reader, clf_error *err);

/* Decodes the picture and turns it upright. If `samples` is NULL, it reads only the header. */
clf_status read_jpeg(clf_reader *reader, int64_t frame, void *samples, clf_error *err);

/* Checks that a JPEG can hold the writer's image, and says how to convert one that it cannot. */
clf_status check_jpeg(const clf_writer *writer, clf_error *err);

/* Encodes the picture at the writer's quality. */
clf_status write_jpeg(clf_writer *writer, const void *samples, clf_error *err);

#endif
