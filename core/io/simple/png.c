/* PNG's entry in the list of formats. A file's frames are either those of one animation, or still
 * pictures that follow each other. */
#include "io/simple/internal.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct png_reader {
    picture_sequence all; /* This must come first, for close_sequence. */
    animation *movie;     /* This is NULL unless the selected picture is animated. */
} png_reader;

static bool recognises(const char head[SIGNATURE_BYTES])
{
    /* Only the letters are compared, so that libpng can explain a signature that was damaged by
     * a transfer in text mode. */
    return memcmp(head + 1, "PNG", 3) == 0;
}

static clf_status open_png(clf_reader *reader, clf_error *err)
{
    png_reader *png = reader->state = calloc(1, sizeof *png);
    if (!png)
        return OUT_OF_MEMORY(err);
    CLF_TRY(open_sequence(reader, &(sequence_rules){measure_png}, &png->all, err));
    CLF_TRY(check_png_header(reader, err));
    clf_image *shape = &reader->shape;
    /* Without names, filters would not know that the two channels are grey and alpha. */
    if (shape->channels == 2)
        CLF_TRY(clf_metadata_set(&shape->metadata, CLF_CHANNEL_NAMES, "Y\0A", sizeof "Y\0A", err));
    if (ends_with_alpha(shape))
        CLF_TRY(mark_alpha(shape, ALPHA_STRAIGHT, err));
    const int64_t frames = png->all.frames->animated_frames;
    CLF_TRY(read_png_metadata(reader, frames > 0, err));
    return frames ? open_animation(reader, frames, &png->movie, err) : CLF_OK;
}

static clf_status read_png(clf_reader *reader, int64_t frame, void *samples, clf_error *err)
{
    const png_reader *png = reader->state;
    if (png->movie)
        return read_animation(reader, png->movie, frame, samples, err);
    CLF_TRY(reader_seek(reader, png->all.frames[frame].start, err));
    /* The faults of the first header were reported when the file was opened. */
    return decode_png(reader, NULL, frame > 0, &reader->shape, samples, err);
}

static void close_png(clf_reader *reader)
{
    destroy_animation(((png_reader *)reader->state)->movie);
    close_sequence(reader);
}

static clf_status check(const clf_writer *writer, clf_error *err)
{
    if (writer->shape.channels > 4)
        return BAD_IMAGE(err,
                         "PNG holds 1 to 4 channels, not %" PRId64 "; use 'channels pick=' or .npy",
                         writer->shape.channels);
    CLF_TRY(writer_check_not_cmyk(writer, err));
    return writer_check_unsigned_2d(writer, err);
}

static clf_status write_png(clf_writer *writer, const void *samples, clf_error *err)
{
    text chunks = {0};
    append_png_metadata(&chunks, &writer->shape);
    const clf_status status =
        chunks.failed ? OUT_OF_MEMORY(err) : encode_png(writer, &chunks, samples, err);
    free(chunks.chars);
    return status;
}

const file_format png_format = {
    .name = "PNG",
    .extensions = {"png"},
    .has_images = true,
    .alpha = ALPHA_STRAIGHT,
    .own_entries = png_entries,
    .recognises = recognises,
    .open = open_png,
    .read = read_png,
    .close_reader = close_png,
    .check = check,
    .carries = png_carries,
    .write = write_png,
};
