/* Reading and writing image files. Link with libclfilter-io. Errors are reported as in
 * clfilter.h, and the message of a failure starts with the file's path.
 *
 * A file holds one or more frames, which are images of one shape along a further axis such as
 * time. An input's format is recognised by its content, and an output's by the extension of its
 * path. A folder of numbered slices is read as one volume. The path "-" reads standard input,
 * and a path such as "-.png" writes that format to standard output when the writer is committed.
 * On Windows, paths are UTF-8 whatever the code page is.
 *
 * Use clf_image_read and clf_image_write for a single image that fits in memory. Use a reader or
 * a writer for a file of several frames, or to stream an image in parts. */
#ifndef CLFILTER_IO_H
#define CLFILTER_IO_H

#include "clfilter.h"

#ifdef __cplusplus
extern "C" {
#endif

/* This metadata entry holds the seconds from one frame to the next, as a double. */
#define CLF_FRAME_INTERVAL "frame_interval"

/* This is the highest `quality` in clf_file_options. */
#define CLF_BEST_QUALITY 100

/* A reader is an open input, and a writer is an output that is being written. Each may be used by
 * one thread at a time, except where a function says otherwise. Different readers and writers may
 * be used on different threads at once. */
typedef struct clf_reader clf_reader;
typedef struct clf_writer clf_writer;

typedef enum clf_file_flag {
    /* A reader gives 32-bit integers as u32 or i32. Without this flag it rounds them to f32, and
     * warns if that changes a value. A writer takes these types with no flag. */
    CLF_FILE_KEEPS_INT32 = 1,
} clf_file_flag;

/* Any function that takes these options also takes NULL, for the defaults. The struct and its
 * strings are needed only during that call. */
typedef struct clf_file_options {
    size_t size;
    /* This names the axes of an NPY array, a TIFF stack or a folder that is read, slowest first,
     * with the letters t, z, y, x and c. Extents after them, as in "tcyx,c=2", split a run of pages
     * into several axes. */
    const char *axes;
    /* A reader calls this with each warning, for example when it rounds doubles to floats. The call
     * comes on the thread that is using the reader, and the message is valid only during it. `user`
     * is passed along, and must stay valid for as long as the reader exists. A writer calls it
     * only while it is being created, and clf_image_write also to name any metadata that is lost.
     */
    void (*warn)(void *user, const char *message);
    void *user;
    /* If this is set, the file is read as bare samples, with x as the fastest axis. The layout is
     * "WIDTHxHEIGHT[xDEPTH],TYPE", followed by any of ",le" (the default), ",be", ",channels=N",
     * ",frames=N" and ",offset=BYTES". */
    const char *raw;
    /* A JPEG is written at this quality, from 1 to CLF_BEST_QUALITY. 0 means 90. */
    int quality;
    /* Set `size` to use the fields from here on. */
    /* This chooses the image to read from a file that has several. It is the `select` of one of the
     * images that clf_reader_image lists. For a TIFF it may also be an image's name, or "page:N"
     * for a single page, counted from 0. */
    const char *select;
    /* A TIFF or EXR is written with this method of compression, such as "deflate". Other formats
     * ignore it. */
    const char *compress;
    uint64_t flags; /* These are bits from clf_file_flag. */
} clf_file_options;

/* This describes what a reader's file holds. */
typedef struct clf_file_info {
    size_t size;
    const char *format; /* This is the format's name, such as "PNG" or "NIfTI-1". */
    int64_t frames;
    const clf_image *shape; /* It has each frame's type, extents and metadata, but no samples. */
    bool streams; /* A part of a frame can be read without holding the whole frame in memory. */
} clf_file_info;

/* This describes one image of a file that has several, such as a position on a microscope's stage.
 */
typedef struct clf_file_image {
    size_t size;
    const char *select; /* This is the value in clf_file_options that reads the image. */
    const char *name;   /* This is the image's name in the file, or "" if it has none. */
    int64_t width, height, depth, channels, frames;
    clf_type type;    /* This is 0 if the image's samples cannot be read. */
    bool is_selected; /* The reader that lists the image is reading it. */
} clf_file_image;

/* ---- Whole images ---------------------------------------------------------------------------- */

/* Reads a file of one frame into a new image. It fails if the file has several frames. The
 * caller frees the image with clf_image_free; after a failure the image is empty. Any thread may
 * call this. */
CLF_EXPORT clf_status clf_image_read(const char *path, const clf_file_options *options,
                                     clf_image *image, clf_error *err);

/* Writes an image, which is in host memory with any strides, as a file of one frame. A file at
 * `path` is replaced only once the new one is complete. The image remains the caller's and is
 * not changed. Any thread may call this. */
CLF_EXPORT clf_status clf_image_write(const char *path, const clf_file_options *options,
                                      const clf_image *image, clf_error *err);

/* ---- Readers --------------------------------------------------------------------------------- */

/* Opens a file or folder and reads its header. Samples are read later, with three exceptions:
 * standard input is copied to a temporary file, a camera raw file is unpacked to learn its black
 * level, and an EXR's integer channels are scanned.
 *
 * The caller destroys the reader with clf_reader_destroy; after a failure `*reader` is NULL. Any
 * thread may call this. */
CLF_EXPORT clf_status clf_reader_create(const char *path, const clf_file_options *options,
                                        clf_reader **reader, clf_error *err);

/* Returns what the reader's file holds. The result belongs to the reader, and stays valid and
 * unchanged until the reader is destroyed, so any thread may call this and read it. */
CLF_EXPORT const clf_file_info *clf_reader_info(const clf_reader *reader);

/* Returns one of the images among which `select` chooses, counted from 0, or NULL past the last.
 * A file of a single image lists none. A file of several may refuse to open unless one is selected,
 * so select "0" to list them. The result belongs to the reader and never changes, so any thread may
 * call this. */
CLF_EXPORT const clf_file_image *clf_reader_image(const clf_reader *reader, size_t index);

/* Reads one frame, counted from 0, into the caller's image. The image must be packed host memory
 * with the file's shape and type, as clf_image_allocate makes it. Only its samples are changed.
 * No other thread may be reading from this reader. */
CLF_EXPORT clf_status clf_reader_read(clf_reader *reader, int64_t frame, const clf_image *image,
                                      clf_error *err);

/* Reads a part of a frame into the caller's memory as packed samples, which is what a
 * clf_region_callback has to deliver. The box must cover whole slices, or whole rows if the
 * frame has only one slice. Boxes in ascending order are the quickest. If the file does not
 * stream, the reader holds a copy of the frame. No other thread may be reading from this reader. */
CLF_EXPORT clf_status clf_reader_read_box(clf_reader *reader, int64_t frame, const clf_box *box,
                                          void *samples, clf_error *err);

/* Closes the file, frees the reader and sets `*reader` to NULL. It does nothing if that is NULL
 * already. No other thread may be using the reader. */
CLF_EXPORT void clf_reader_destroy(clf_reader **reader);

/* ---- Writers --------------------------------------------------------------------------------- */

/* Creates a writer for `frames` images like `shape`, whose samples are not needed. It checks
 * that the format can hold them and that the file can be made, so call it before any long
 * computation. Nothing is stored before the first write, and `path` changes only on a commit.
 *
 * The writer copies the shape and its metadata. The caller destroys the writer with
 * clf_writer_destroy; after a failure `*writer` is NULL. Any thread may call this. */
CLF_EXPORT clf_status clf_writer_create(const char *path, const clf_file_options *options,
                                        const clf_image *shape, int64_t frames, clf_writer **writer,
                                        clf_error *err);

/* Names one thing that the writer's file leaves out, counted from 0, or returns NULL past the last.
 * It is a phrase for a warning, such as "the ICC profile". The list covers what the format cannot
 * carry, and what the image's own reader had to leave behind. The phrase belongs to the writer and
 * never changes, so any thread may call this. */
CLF_EXPORT const char *clf_writer_dropped(const clf_writer *writer, size_t index);

/* Writes the next frame from an image in host memory, which has the writer's shape and type and
 * any strides. The caller may reuse the image as soon as this returns. No other thread may be
 * writing to this writer. */
CLF_EXPORT clf_status clf_writer_write(clf_writer *writer, const clf_image *image, clf_error *err);

/* Writes the next part of a frame from packed samples, which the caller may reuse as soon as
 * this returns. The box must cover whole slices, or whole rows if the frame has only one slice,
 * and start where the previous box ended. If the format does not stream, the writer collects the
 * frame in memory. No other thread may be writing to this writer. */
CLF_EXPORT clf_status clf_writer_write_box(clf_writer *writer, const clf_box *box,
                                           const void *samples, clf_error *err);

/* Puts the file in its place, once every frame has been written. The write of the last frame has
 * already completed the file, so a full disk shows there. To replace several files together,
 * write all of them before you commit the first. The writer must still be destroyed afterwards.
 * Windows cannot replace an open file, so destroy any reader of the same path first. No other
 * thread may be writing to the writer. */
CLF_EXPORT clf_status clf_writer_commit(clf_writer *writer, clf_error *err);

/* Removes the unfinished file at once, for a process that is about to end. A later commit to the
 * file fails. Any thread may call this, even while another one writes or commits, but it takes a
 * lock and so must not be called inside a signal handler. It does not free the writer. */
CLF_EXPORT void clf_writer_abandon(clf_writer *writer);

/* Frees the writer, discards its file unless that was committed, and sets `*writer` to NULL. It
 * does nothing if that is NULL already. No other thread may be using the writer. */
CLF_EXPORT void clf_writer_destroy(clf_writer **writer);

#ifdef __cplusplus
}
#endif

#endif
