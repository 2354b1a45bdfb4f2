/* The interface that each file format implements, and the helpers that the formats share.
 *
 * A file holds one or more frames, which are images of one shape. To add a format, fill in a
 * file_format and list it in io/formats.c. A format's messages do not name the file, because the
 * reader or writer puts the path before each of them.
 */
#ifndef CLF_IO_FORMAT_H
#define CLF_IO_FORMAT_H

#include <clfilter/io.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "io/metadata/exif.h"
#include "io/metadata/metadata.h"
#include "io/store/store.h"

/* Fails because an image's shape or type does not suit the file. */
#define BAD_IMAGE(err, ...) CLF_FAIL(err, CLF_ERROR_IMAGE, __VA_ARGS__)

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* A format is recognised by this many bytes from the start of the file. */
enum { SIGNATURE_BYTES = 16 };

/* Deflate never shrinks data by more than this factor, which bounds what a small file can hold. */
enum { BEST_DEFLATE_RATIO = 1032 };

enum { MAX_EXTENSIONS = 24 };

/* A slab is the part of a frame that is read or written at once: `count` whole slices from `first`
 * on, or whole rows if the frame has only one slice. The slab axis is thus z, or else y. */
typedef struct slab {
    int64_t frame, first, count;
} slab;

/* ---- What a format provides --------------------------------------------------------------- */

/* This is a metadata entry, with the phrase that names it when an output drops it. */
typedef struct metadata_entry {
    const char *key, *phrase;
} metadata_entry;

/* A format with ALPHA_AS_GIVEN stores the samples as they are, whichever kind of alpha they have.
 */
typedef enum alpha_kind { ALPHA_AS_GIVEN, ALPHA_STRAIGHT, ALPHA_PREMULTIPLIED } alpha_kind;

/* A format has either `read` or `read_slab`, and either `write` or `write_slab`. All samples are
 * packed, with the channels of a pixel together. */
typedef struct file_format {
    const char *name;

    /* Extensions are in lower case and have no leading dot. Messages suggest those of the first
     * list, and the second list holds the other spellings that are accepted. */
    const char *extensions[MAX_EXTENSIONS + 1], *other_extensions[MAX_EXTENSIONS + 1];

    bool is_read_only;
    bool has_images; /* A file may hold several images, so `open` heeds the `select` option. */

    /* This is the kind of alpha that the format's specification demands. The writer converts an
     * image of the other kind, and updates CLF_ALPHA in its shape, before it calls the format. */
    alpha_kind alpha;

    /* These are the entries that only this format's reader sets, and whose loss matters to a user.
     * The list is optional, and ends with a zeroed item. */
    const metadata_entry *own_entries;

    /* If this build lacks the format, this names the library to install, and `recognises` is the
     * only function that is set. */
    const char *missing_library;

    /* Returns whether a file that starts with `head` has this format. A shorter file is padded with
     * zeros. A format that has no signature leaves this NULL. */
    bool (*recognises)(const char head[SIGNATURE_BYTES]);

    /* Reads the header, and fills in the reader's `shape`, `info.frames` and `info.streams`. */
    clf_status (*open)(clf_reader *reader, clf_error *err);

    /* Reads a whole frame. The file is positioned at the reader's `data_offset`. */
    clf_status (*read)(clf_reader *reader, int64_t frame, void *samples, clf_error *err);

    /* Reads a slab, which is always a whole frame unless `open` has set `info.streams`. */
    clf_status (*read_slab)(clf_reader *reader, slab part, void *samples, clf_error *err);

    /* Releases what the reader's `state` points to, if there is a state. It is optional. */
    void (*close_reader)(clf_reader *reader);

    /* Checks that the format can store the writer's shape and frames. No file exists yet. */
    clf_status (*check)(const clf_writer *writer, clf_error *err);

    /* Returns whether the file will carry the metadata entry `key`, which the writer's image has.
     * It is called after `check`. If it is NULL, the format carries no metadata. */
    bool (*carries)(const clf_writer *writer, const char *key);

    /* Calls writer_drops for the losses that `carries` cannot express, such as a part of an entry.
     * It is called after `check`, and is optional. */
    clf_status (*name_losses)(clf_writer *writer, clf_error *err);

    /* Starts the file before the first samples, and may set `streams`. It is optional. */
    clf_status (*begin)(clf_writer *writer, clf_error *err);

    /* Writes the next frame. The writer checks the file's error flag afterwards, so neither this
     * function nor `write_slab` has to check the results of stdio. */
    clf_status (*write)(clf_writer *writer, const void *samples, clf_error *err);

    /* Writes the next slab, which is always a whole frame unless `begin` has set `streams`. */
    clf_status (*write_slab)(clf_writer *writer, slab part, const void *samples, clf_error *err);

    /* Completes the file after the last samples. It is optional. */
    clf_status (*finish)(clf_writer *writer, clf_error *err);

    /* Releases what the writer's `state` points to, if there is a state. It is optional. */
    void (*close_writer)(clf_writer *writer);
} file_format;

/* ---- What a format is given --------------------------------------------------------------- */

/* A format that is made of other image files reads them through these functions. They come as
 * pointers so that no format depends on the list of formats, which depends on all of them. */
typedef struct reader_services {
    /* Returns the extension that `name` ends in, or NULL if no format has that extension. */
    const char *(*known_extension)(const char *name);

    /* These are clf_reader_create, clf_reader_read and clf_reader_destroy. */
    clf_status (*create)(const char *path, const clf_file_options *options, clf_reader **reader,
                         clf_error *err);
    clf_status (*read)(clf_reader *reader, int64_t frame, const clf_image *image, clf_error *err);
    void (*destroy)(clf_reader **reader);
} reader_services;

struct clf_reader {
    /* The reader sets these before it calls the format. */
    const file_format *format;
    const reader_services *services;
    const char *path;         /* This is the path as the caller gave it. */
    clf_file_options options; /* Its strings are valid only during `open`. */
    input_store input;
    arena memory; /* What a format allocates here lasts as long as the reader. */

    /* The format sets these. */
    clf_image shape; /* It describes a packed frame, and starts as 1x1 with one channel. */
    clf_file_info info;
    int64_t data_offset; /* The samples start at this byte of the file. */
    void *state;         /* The reader passes this to free() after `close_reader`. */
    bool has_warned_of_rounding;
    int64_t set_files; /* The samples lie in this many files. It may stay 0 for just the one. */
    LIST(clf_file_image) images; /* This stays empty if the file has just one image. */

    /* If the format does not stream, reader.c cuts slabs from this copy of a whole frame. */
    clf_image cached_image;
    int64_t cached_frame;
};

/* Returns whether the host takes 32-bit integers as u32 and i32, and not as f32. */
static inline bool reader_keeps_int32(const clf_reader *reader)
{
    return reader->options.flags & CLF_FILE_KEEPS_INT32;
}

struct clf_writer {
    /* The writer sets these before it calls the format. */
    const file_format *format;
    const char *path;      /* This is the path as the caller gave it. */
    const char *extension; /* This is the one of the format's extensions that the path ends in. */
    int quality;
    const char *compress; /* This is the caller's method of compression, or NULL. */
    warnings sink;        /* It has a callback only while the writer is being created. */
    clf_image shape;      /* It describes a packed frame, with all its extents and strides set. */
    int64_t frames;
    output_store output;

    /* The format sets these. */
    void *state; /* The writer passes this to free() after `close_writer`. */
    bool streams;

    /* Only writer.c uses these. */
    arena memory;
    LIST(const char *) dropped; /* These phrases name what the file leaves out. */
    clf_type given_type;        /* The caller's samples have this type, which `shape` may widen. */
    int64_t frames_written;
    int64_t next_first; /* The next slab must start at this slice or row. */
    char *frame_buffer; /* Slabs are collected here unless they pass straight to the format. */
    bool converts_alpha, has_failed, can_commit;
};

/* ---- Helpers for reading (reading.c) ------------------------------------------------------ */

/* Passes a warning to the caller's callback, with the file's path before it. */
CLF_PRINTF(2, 3) void reader_warn(const clf_reader *reader, const char *format, ...);

/* Adds an image to those that the reader lists, with its index as its `select`. */
clf_status reader_list_image(clf_reader *reader, clf_file_image image, clf_error *err);

/* Refuses a `select` option that asks a file of one image for any other. */
clf_status reader_check_single_image(const clf_reader *reader, clf_error *err);

/* Checks a shape that a file states against the limits of any image. */
clf_status check_stated_extents(const clf_image *shape, clf_error *err);

/* Checks the reader's shape and frames against the limits. Every file gets this check after `open`,
 * but a format must call it earlier if `open` itself allocates memory for samples. */
clf_status reader_check_limits(const clf_reader *reader, clf_error *err);

/* Checks that the file has at least `bytes` after `data_offset`, and then checks the limits. The
 * count is a double so that the product of a damaged header's extents cannot overflow. */
clf_status reader_expect_bytes(const clf_reader *reader, double bytes, clf_error *err);

/* Warns if `head`, the bytes that follow the image, start another file of the reader's format. That
 * happens when files are sent down a pipe one after another. */
void reader_notice_next_file(const clf_reader *reader, const char head[SIGNATURE_BYTES]);

/* Does the same for the bytes at `end` in the file, and leaves the file's position anywhere. */
void reader_notice_next_file_at(const clf_reader *reader, int64_t end);

/* Moves to a byte of the file. */
clf_status reader_seek(clf_reader *reader, int64_t offset, clf_error *err);

/* Reads exactly `bytes` from the current position, or fails. */
clf_status reader_read_bytes(clf_reader *reader, void *to, size_t bytes, clf_error *err);

/* ---- Helpers for a format's `check` (checks.c) -------------------------------------------- */

/* Passes a warning to the caller's callback, with the file's path before it. */
CLF_PRINTF(2, 3) void writer_warn(const clf_writer *writer, const char *format, ...);

/* Refuses a volume or a series, for a format that holds one 2D picture. */
clf_status writer_check_2d(const clf_writer *writer, clf_error *err);

/* Works as writer_check_2d does, but lets a series through to a pipe, as one picture after another.
 */
clf_status writer_check_pictures(const clf_writer *writer, clf_error *err);

/* Works as writer_check_pictures does, and also refuses all samples but u8 and u16. */
clf_status writer_check_unsigned_2d(const clf_writer *writer, clf_error *err);

/* Refuses CMYK, for a format that would take the fourth ink for alpha. */
clf_status writer_check_not_cmyk(const clf_writer *writer, clf_error *err);

/* ---- Metadata that is left behind (losses.c) ---------------------------------------------- */

/* An image's spacing is no metadata entry, but `carries` is asked about it by this name. */
#define SPACING_KEY "spacing"

/* Returns whether the spacing along any axis is known. */
bool has_any_spacing(const clf_image *shape);

/* Records that the file has something that no output will get, such as "the Zeiss scan settings".
 * The phrase travels with the image, and each writer lists it among what it drops. */
clf_status reader_leaves_behind(clf_reader *reader, const char *phrase, clf_error *err);

/* Lists the loss that 32-bit integers suffer in a file that stores them as floats. It serves as a
 * format's `name_losses`. */
clf_status writer_drops_digits(clf_writer *writer, clf_error *err);

/* Adds a phrase to what the writer's file leaves out, unless it is listed already. */
clf_status writer_drops(clf_writer *writer, const char *phrase, clf_error *err);

/* Lists all the metadata of the writer's image that its file will not carry. The image may have
 * come from any of the `count` formats. */
clf_status writer_list_losses(clf_writer *writer, const file_format *const *formats, size_t count,
                              clf_error *err);

/* ---- A photograph's metadata (photo.c) ---------------------------------------------------- */

/* Sets EXIF_KEY from the directory of a picture in a TIFF-structured file, and notes what is left
 * behind. `orientation` says how the samples lie as the reader delivers them, so it is UPRIGHT if
 * the reader turns them. Without `takes_description`, TAG_DESCRIPTION is passed over. */
clf_status reader_take_exif_tags(clf_reader *reader, tag_directory first, int orientation,
                                 bool takes_description, clf_error *err);

/* Adds to EXIF_KEY the values that it lacks. This may follow reader_take_exif_tags. */
clf_status reader_add_exif_values(clf_reader *reader, const exif_values *values, clf_error *err);

/* Sets IPTC_KEY from a run of Photoshop's resources, and notes what is left behind. */
clf_status reader_take_resources(clf_reader *reader, const void *resources, size_t bytes,
                                 clf_error *err);

/* Returns whether a file that stores picture_resolution carries `key`, which is RESOLUTION_KEY or
 * SPACING_KEY. */
bool resolution_carries(const clf_image *shape, const char *key);

/* Names the parts of the EXIF data that exif_lay_out and exif_text do not pass on to a TIFF. */
clf_status writer_drops_from_exif_in_tiff(clf_writer *writer, clf_error *err);

/* ---- Alpha (alpha.c) ---------------------------------------------------------------------- */

/* Sets CLF_ALPHA to ALPHA_STRAIGHT or ALPHA_PREMULTIPLIED. */
clf_status mark_alpha(clf_image *shape, alpha_kind kind, clf_error *err);

/* Returns whether the image has 2 or 4 channels, and nothing says that the last is not alpha. */
bool ends_with_alpha(const clf_image *shape);

/* Sets `converts_alpha` if the image has another kind of alpha than the format demands, and then
 * marks the writer's shape as it will be after the conversion. Integers that are to be multiplied
 * become floats, so that the products are not rounded. */
clf_status writer_plan_alpha(clf_writer *writer, clf_error *err);

/* Copies `count` of the caller's samples as the type of the writer's shape. */
void writer_copy_samples(const clf_writer *writer, const void *from, void *to, size_t count);

/* Converts a whole frame to the format's kind of alpha, in place. */
void writer_convert_alpha(const clf_writer *writer, void *frame);

/* ---- Pictures that follow each other in a file (sequence.c) ------------------------------- */

typedef struct stored_picture {
    int64_t start, end; /* These are offsets in the file. */
    int64_t raster;     /* The samples start here, if the format has them uncompressed. */
    int encoding;       /* The format notes here what it needs to decode the picture. */
    int64_t width, height, channels;
    clf_type type;
    bool is_broken;          /* Its end was not found, so its decoder will refuse it. */
    bool has_attachments;    /* It extends over pictures that are no frames, such as previews. */
    int64_t animated_frames; /* This is 0 unless the picture is an animation. */
    uint64_t metadata_hash;  /* This is equal for pictures that have the same metadata. */
} stored_picture;

typedef struct sequence_rules {
    /* Fills in the picture that begins at its `start`, without decoding it. It may use the reader's
     * extents and `data_offset` meanwhile. */
    clf_status (*measure)(clf_reader *reader, stored_picture *found, clf_error *err);
    /* The samples are not compressed, so spare bytes after them suggest a wrong header. */
    bool is_raster;
} sequence_rules;

typedef struct picture_sequence {
    LIST(stored_picture) pictures;
    const stored_picture *frames; /* These are the pictures of the selected image. */
} picture_sequence;

/* Finds all pictures of the reader's file, and heeds the `select` option. It sets the shape,
 * `info.frames`, and `data_offset`, which is the first frame's start. The format adds the metadata.
 */
clf_status open_sequence(clf_reader *reader, const sequence_rules *rules, picture_sequence *all,
                         clf_error *err);

/* This is the `close_reader` of a format whose state starts with a sequence. */
void close_sequence(clf_reader *reader);

/* ---- Frames and slabs (slab.c) ------------------------------------------------------------ */

/* Returns the number of slices in a frame, or of rows if the frame has only one slice. */
int64_t slab_axis_extent(const clf_image *shape);

/* Returns the bytes in one slice of a packed frame, or in one row if it has only one slice. */
size_t slab_axis_stride(const clf_image *shape);

/* Returns the slab that covers all of a frame. */
slab whole_frame_slab(const clf_image *shape, int64_t frame);

/* Converts a box of a frame to a slab, or fails if the box is not one. */
clf_status slab_of_box(const clf_image *shape, int64_t frame, const clf_box *box, slab *part,
                       clf_error *err);

/* Returns whether a caller's image is in host memory, with the type and extents of `shape`. If so,
 * `is_packed` tells whether its strides are those of a packed frame. */
bool matches_frame(const clf_image *image, const clf_image *shape, bool *is_packed);

/* ---- Byte order (byte_order.c) ------------------------------------------------------------ */

/* Reverses the bytes of each of `count` numbers in place. `size` is 1, 2, 4 or 8. */
void swap_bytes(void *numbers, size_t count, size_t size);

#ifdef __cplusplus
}
#endif

#endif
