/* What the JPEG reader and writer share. Only a build with libjpeg-turbo includes this. */
#ifndef CLF_IO_JPEG_INTERNAL_H
#define CLF_IO_JPEG_INTERNAL_H

#include "io/jpeg/jpeg.h"

#include <jpeglib.h>
#include <setjmp.h>

/* This must come after jpeglib.h, because its codes depend on what that header defines. */
#include <jerror.h>

/* ---- Errors (errors.c) -------------------------------------------------------------------- */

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

/* ---- Segments (markers.c) ----------------------------------------------------------------- */

/* The index of a file of several pictures comes after these bytes, with the string's zero. */
#define MPF_PREFIX "MPF"

/* XMP shares its marker with EXIF, and MPF shares the ICC profile's. */
enum { EXIF_MARKER = JPEG_APP0 + 1, ICC_MARKER = JPEG_APP0 + 2 };
enum { LAST_APPLICATION_MARKER = JPEG_APP0 + 15, START_OF_SCAN = 0xda, MAX_SEGMENT_BYTES = 65533 };

typedef struct segment {
    int code;
    int64_t end; /* The search for the next marker starts at this offset. */
    size_t bytes;
    uint8_t data[]; /* A zero byte follows the data. */
} segment;

/* Returns room for any segment, for a walk from the offset `start` on. The caller frees it. It is
 * NULL if out of memory. */
segment *create_segment(int64_t start);

/* Reads the next segment. Returns false after the picture's end, or if no whole segment follows. */
bool next_segment(const clf_reader *reader, segment *at);

/* Returns whether a segment has a code, and starts with a string literal and its zero byte. */
#define IS_SEGMENT(at, code, prefix) is_segment(at, code, prefix, sizeof(prefix))
bool is_segment(const segment *at, int code, const char *prefix, size_t prefix_bytes);

/* Returns whether a segment is an application's or a comment. */
bool is_metadata_segment(const segment *at);

/* Finds the end and the upright shape of a picture, as the `measure` of a sequence. Its encoding is
 * the orientation that EXIF states, or 0. */
clf_status measure_jpeg(clf_reader *reader, stored_picture *found, clf_error *err);

/* ---- Metadata (metadata.c) ---------------------------------------------------------------- */

/* Takes a picture's metadata, except for its ICC profile, and notes what is left behind. */
clf_status read_jpeg_metadata(clf_reader *reader, const stored_picture *own, clf_error *err);

/* This is the format's `carries`. */
bool jpeg_carries(const clf_writer *writer, const char *key);

/* Passes the image's resolution to an encoder that has not started yet. */
void set_jpeg_density(j_compress_ptr codec, const clf_image *shape);

/* Writes the segments that carry the image's metadata. `scratch` is an empty text, which the caller
 * frees because libjpeg's errors jump out of this function. */
void write_jpeg_metadata(j_compress_ptr codec, const clf_image *shape, text *scratch);

/* ---- Samples (read.c and write.c) --------------------------------------------------------- */

/* Returns how many of an image's channels a JPEG gets, which are all but alpha. */
static inline int64_t jpeg_components(const clf_image *shape)
{
    return shape->channels - ends_with_alpha(shape);
}

/* Converts between our CMYK, where 0 means no ink, and Adobe's, where 0 means full ink. The two
 * pointers may be equal. */
static inline void invert_inks(const JSAMPLE *from, JSAMPLE *to, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = (JSAMPLE)(MAXJSAMPLE - from[i]);
}

/* Finds the pictures and reads the first one's header, as the format's `open`. */
clf_status open_jpeg(clf_reader *reader, clf_error *err);

/* Decodes a picture and turns it upright. If `samples` is NULL, it reads only the header. */
clf_status read_jpeg(clf_reader *reader, int64_t frame, void *samples, clf_error *err);

/* Checks that a JPEG can hold the writer's image, and says how to convert one that it cannot. */
clf_status check_jpeg(const clf_writer *writer, clf_error *err);

/* Names the alpha channel if the image has one, as the format's `name_losses`. */
clf_status name_jpeg_losses(clf_writer *writer, clf_error *err);

/* Encodes the picture at the writer's quality. */
clf_status write_jpeg(clf_writer *writer, const void *samples, clf_error *err);

#endif
