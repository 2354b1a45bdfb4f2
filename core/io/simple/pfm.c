/* PFM, which holds floats in one or three channels, with the bottom row first. The header ends
 * with a scale, which is negative in a little-endian file. The reader's state is a
 * sequence, in which a picture's encoding says whether it is big-endian. */
#include "io/simple/simple.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Samples of other types are converted to floats this many at a time. */
enum { BATCH = 1024 };

static bool recognises(const char head[SIGNATURE_BYTES])
{
    return head[0] == 'P' && (head[1] == 'F' || head[1] == 'f');
}

static clf_status read_scale(clf_reader *reader, bool warns, double *scale, clf_error *err)
{
    char token[TOKEN_BYTES];
    const char *end;
    CLF_TRY(read_token(reader, token, err));
    *scale = os_parse_double(token, &end);
    if (*end || *scale == 0 || !isfinite(*scale))
        return BAD_FILE(err, "the scale must be a number other than 0, not '%s'", token);
    /* Programs disagree on whether to multiply or divide the samples by the scale. */
    if (warns && fabs(*scale) != 1)
        reader_warn(reader, "only the sign of the scale %s is used; samples are as stored", token);
    return CLF_OK;
}

/* Reads the header of a picture into the reader's shape, and fills in the rest of the picture. */
static clf_status read_header(clf_reader *reader, bool warns, stored_picture *found, clf_error *err)
{
    char magic[TOKEN_BYTES];
    double scale;
    CLF_TRY(read_header_start(reader, found->start, magic, err));
    CLF_TRY(read_scale(reader, warns, &scale, err));
    clf_image *shape = &reader->shape;
    shape->type = CLF_F32;
    shape->channels = magic[1] == 'F' ? 3 : 1;
    const double bytes =
        (double)(shape->width * shape->channels) * (double)shape->height * sizeof(float);
    CLF_TRY(find_raster(reader, bytes, err));
    note_header(reader, found);
    found->raster = reader->data_offset;
    found->end = found->raster + (int64_t)bytes;
    found->encoding = scale > 0;
    found->metadata_hash = hash_bytes(&(double){fabs(scale)}, sizeof scale);
    return CLF_OK;
}

static clf_status measure(clf_reader *reader, stored_picture *found, clf_error *err)
{
    return read_header(reader, false, found, err);
}

static clf_status open_pfm(clf_reader *reader, clf_error *err)
{
    picture_sequence *all = reader->state = calloc(1, sizeof *all);
    if (!all)
        return OUT_OF_MEMORY(err);
    CLF_TRY(open_sequence(reader, &(sequence_rules){measure, .is_raster = true}, all, err));
    stored_picture first = *all->frames;
    return read_header(reader, true, &first, err);
}

static clf_status read_pfm(clf_reader *reader, int64_t frame, void *samples, clf_error *err)
{
    const stored_picture *own = ((const picture_sequence *)reader->state)->frames + frame;
    CLF_TRY(reader_seek(reader, own->raster, err));
    const bool is_big_endian = own->encoding;
    const size_t row = (size_t)(reader->shape.width * reader->shape.channels);
    for (size_t y = (size_t)reader->shape.height; y-- > 0;) {
        float *line = (float *)samples + y * row;
        CLF_TRY(reader_read_bytes(reader, line, row * sizeof *line, err));
        if (is_big_endian != HOST_IS_BIG_ENDIAN)
            swap_bytes(line, row, sizeof *line);
    }
    return CLF_OK;
}

static clf_status check(const clf_writer *writer, clf_error *err)
{
    if (writer->shape.channels != 1 && writer->shape.channels != 3)
        return BAD_IMAGE(err,
                         "PFM holds 1 or 3 channels, not %" PRId64 "; use 'channels pick=' or .npy",
                         writer->shape.channels);
    return writer_check_pictures(writer, err);
}

/* Writes samples of another type as floats. Only 32-bit integers can be rounded by that. */
static void write_as_floats(FILE *file, clf_type type, const char *samples, size_t count)
{
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t batch = count - done < BATCH ? count - done : BATCH;
        double values[BATCH];
        float floats[BATCH];
        clf_samples_to_double(type, samples + done * clf_type_size(type), values, batch);
        clf_samples_from_double(CLF_F32, values, floats, batch);
        fwrite(floats, sizeof *floats, batch, file);
    }
}

static clf_status write_pfm(clf_writer *writer, const void *samples, clf_error *err)
{
    (void)err;
    const clf_image *shape = &writer->shape;
    fprintf(writer->output.file, "P%c\n%" PRId64 " %" PRId64 "\n%s\n",
            shape->channels == 3 ? 'F' : 'f', shape->width, shape->height,
            HOST_IS_BIG_ENDIAN ? "1.0" : "-1.0");
    const size_t row = (size_t)(shape->width * shape->channels);
    for (int64_t y = shape->height; y-- > 0;) {
        const char *line = (const char *)samples + y * shape->y_stride;
        if (shape->type == CLF_F32)
            fwrite(line, sizeof(float), row, writer->output.file);
        else
            write_as_floats(writer->output.file, shape->type, line, row);
    }
    return CLF_OK;
}

const file_format pfm_format = {
    .name = "PFM",
    .extensions = {"pfm"},
    .has_images = true,
    .recognises = recognises,
    .open = open_pfm,
    .read = read_pfm,
    .close_reader = close_sequence,
    .check = check,
    .name_losses = writer_drops_digits,
    .write = write_pfm,
};
