/* libclfilter-io, which reads and writes image files. Its public interface is <clfilter/io.h>.
 *
 * Each folder here uses only those that are listed before it:
 *
 *     store      opens files, folders and pipes, and replaces an output atomically
 *     metadata   handles the colour, orientation, EXIF and tags that several formats share
 *     format     defines what a format implements, and holds the helpers for that
 *     array      maps axes and number types to images, and has NPY, NIfTI and raw
 *     simple     has PNG, PNM and PFM
 *     jpeg, exr, camera, tiff   each have one format, which is built on an optional library
 *                tiff/pages decodes and encodes pages, and tiff/dialects knows what they mean
 *     slices     reads a folder of pictures as a volume
 *
 * On top, formats.c chooses a file's format, and reader.c and writer.c implement the public calls.
 */
#ifndef CLF_IO_IO_H
#define CLF_IO_IO_H

#include "io/format/format.h"

/* Returns the extension that `path` ends in, as its format spells it, or NULL if none is known. */
const char *known_extension(const char *path);

/* Sets `reader->format` from the content of the reader's open input, and leaves the file at its
 * start. Fails if the format is unknown or missing from this build. */
clf_status choose_reader_format(clf_reader *reader, clf_error *err);

/* Sets `writer->format` and `writer->extension` from the writer's path. Fails if the format is
 * unknown, read-only or missing from this build. */
clf_status choose_writer_format(clf_writer *writer, clf_error *err);

/* Lists the metadata, from a reader of any format, that the writer's file will not carry. */
clf_status list_losses(clf_writer *writer, clf_error *err);

/* Copies a caller's options, which may be NULL or come from another release's header. */
static inline clf_file_options resolve_file_options(const clf_file_options *given)
{
    clf_file_options options;
    copy_versioned(&options, sizeof options, given, SIZE_THROUGH(clf_file_options, quality));
    options.size = sizeof options;
    return options;
}

#endif
