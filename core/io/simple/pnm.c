/* The PNM family: PBM, PGM and PPM, each with samples as text (plain) or in binary (raw).
 * Samples are not rescaled, and the header's maximum value is carried in the image's metadata.
 * The reader's state is a sequence, in which a picture's encoding is from 0 for P1 to 5 for P6. */
#include "io/simple/simple.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAXVAL_KEY "pnm.maxval"

/* The magic tokens P1 to P3 mark plain files of these kinds, and P4 to P6 raw ones. */
enum { BITMAP, GREY, COLOUR, KINDS };

/* 16-bit samples are made big-endian this many at a time. */
enum { BATCH = 4096 };

static bool recognises(const char head[SIGNATURE_BYTES])
{
    if (memcmp(head, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        head += strlen(BYTE_ORDER_MARK);
    return head[0] == 'P' && head[1] >= '1' && head[1] <= '6';
}

/* Returns where the text of a plain picture ends, which is at the next magic token if there is one.
 */
static int64_t find_end_of_text(FILE *file)
{
    int c;
    do
        c = read_visible_character(file);
    while (c != 'P' && c != EOF);
    return os_tell(file) - (c == 'P');
}

/* A header's only metadata is its maximum value, so that serves as the picture's hash. */
static int64_t maxval_of(const stored_picture *own)
{
    return (int64_t)own->metadata_hash;
}

static clf_status measure(clf_reader *reader, stored_picture *found, clf_error *err)
{
    char magic[TOKEN_BYTES];
    CLF_TRY(read_header_start(reader, found->start, magic, err));
    found->encoding = magic[1] - '1';
    const int kind = found->encoding % KINDS;
    int64_t maxval = UINT8_MAX;
    if (kind != BITMAP)
        CLF_TRY(read_integer(reader, "the maximum value", 1, UINT16_MAX, &maxval, err));
    found->metadata_hash = (uint64_t)maxval;
    clf_image *shape = &reader->shape;
    shape->channels = kind == COLOUR ? 3 : 1;
    shape->type = maxval > UINT8_MAX ? CLF_U16 : CLF_U8;
    note_header(reader, found);

    int64_t row_bytes = shape->width * shape->channels;
    if (found->encoding < KINDS) {
        found->raster = reader->data_offset = os_tell(reader->input.file);
        CLF_TRY(reader_expect_bytes(reader, (double)row_bytes * (double)shape->height, err));
        found->end = find_end_of_text(reader->input.file);
        return CLF_OK;
    }
    row_bytes =
        kind == BITMAP ? (row_bytes + 7) / 8 : row_bytes * (int64_t)clf_type_size(shape->type);
    CLF_TRY(find_raster(reader, (double)row_bytes * (double)shape->height, err));
    found->raster = reader->data_offset;
    found->end = found->raster + row_bytes * shape->height;
    return CLF_OK;
}

static clf_status open_pnm(clf_reader *reader, clf_error *err)
{
    picture_sequence *all = reader->state = calloc(1, sizeof *all);
    if (!all)
        return OUT_OF_MEMORY(err);
    CLF_TRY(open_sequence(reader, &(sequence_rules){measure, .is_raster = true}, all, err));
    const int64_t maxval = maxval_of(all->frames);
    if (maxval == UINT8_MAX || maxval == UINT16_MAX)
        return CLF_OK;
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, maxval);
    return clf_metadata_set(&reader->shape.metadata, MAXVAL_KEY, number, strlen(number), err);
}

/* Reads a PBM as samples of 0 and 255. In the file, 1 means black. A raw row starts at the top
 * bit of a new byte. */
static clf_status read_bitmap(clf_reader *reader, bool is_plain, uint8_t *samples, clf_error *err)
{
    for (int64_t y = 0; y < reader->shape.height; y++) {
        int byte = 0;
        for (int64_t x = 0; x < reader->shape.width; x++) {
            if (is_plain || x % 8 == 0)
                byte = is_plain ? read_visible_character(reader->input.file)
                                : os_read_byte(reader->input.file);
            if (byte == EOF)
                return BAD_FILE(err, "the file is cut short");
            if (is_plain && byte != '0' && byte != '1')
                return BAD_FILE(err, "a bitmap's samples must be 0 or 1");
            const bool is_black = is_plain ? byte == '1' : (byte >> (7 - x % 8)) & 1;
            *samples++ = is_black ? 0 : UINT8_MAX;
        }
    }
    return CLF_OK;
}

static clf_status read_pnm(clf_reader *reader, int64_t frame, void *samples, clf_error *err)
{
    const stored_picture *own = ((const picture_sequence *)reader->state)->frames + frame;
    CLF_TRY(reader_seek(reader, own->raster, err));
    const bool is_plain = own->encoding < KINDS;
    const size_t size = clf_type_size(reader->shape.type);
    const size_t count = clf_image_bytes(&reader->shape) / size;
    if (own->encoding % KINDS == BITMAP)
        return read_bitmap(reader, is_plain, samples, err);
    if (!is_plain) {
        CLF_TRY(reader_read_bytes(reader, samples, count * size, err));
        if (!HOST_IS_BIG_ENDIAN)
            swap_bytes(samples, count, size);
        return CLF_OK;
    }
    for (size_t i = 0; i < count; i++) {
        int64_t value;
        CLF_TRY(read_integer(reader, "a sample", 0, maxval_of(own), &value, err));
        clf_samples_from_double(reader->shape.type, &(double){(double)value},
                                (char *)samples + i * size, 1);
    }
    return CLF_OK;
}

static clf_status check(const clf_writer *writer, clf_error *err)
{
    const int64_t channels = writer->shape.channels;
    const bool takes_grey = strcmp(writer->extension, "ppm") != 0;
    const bool takes_colour = strcmp(writer->extension, "pgm") != 0;
    if ((channels == 1 && takes_grey) || (channels == 3 && takes_colour))
        return writer_check_unsigned_2d(writer, err);
    return BAD_IMAGE(err,
                     "PGM holds 1 channel and PPM 3, but the image has %" PRId64
                     "; choose the other, or use 'channels pick='",
                     channels);
}

static int64_t type_maximum(const clf_image *shape)
{
    return shape->type == CLF_U16 ? UINT16_MAX : UINT8_MAX;
}

/* Returns the maximum that the image's file stated, if that implies the same sample size. Otherwise
 * it returns the maximum of the type. */
static int64_t stated_maxval(const clf_image *shape)
{
    const int64_t full = type_maximum(shape);
    const char *stated = clf_metadata_get(shape->metadata, MAXVAL_KEY, NULL);
    const int64_t maxval = stated ? strtoll(stated, NULL, 10) : full;
    return maxval >= full || maxval <= (shape->type == CLF_U16 ? UINT8_MAX : 0) ? full : maxval;
}

static bool carries(const clf_writer *writer, const char *key)
{
    return strcmp(key, MAXVAL_KEY) == 0 &&
           stated_maxval(&writer->shape) != type_maximum(&writer->shape);
}

/* Returns the stated maximum if no sample exceeds it, and otherwise the maximum of the type. */
static int64_t choose_maxval(const clf_image *shape, const void *samples, size_t count)
{
    const bool is_wide = shape->type == CLF_U16;
    const int64_t full = type_maximum(shape), maxval = stated_maxval(shape);
    if (maxval == full)
        return full;
    for (size_t i = 0; i < count; i++)
        if ((is_wide ? ((const uint16_t *)samples)[i] : ((const uint8_t *)samples)[i]) > maxval)
            return full;
    return maxval;
}

static void write_big_endian(FILE *file, const uint16_t *samples, size_t count)
{
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t batch = count - done < BATCH ? count - done : BATCH;
        uint16_t copy[BATCH];
        memcpy(copy, samples + done, batch * sizeof *copy);
        if (!HOST_IS_BIG_ENDIAN)
            swap_bytes(copy, batch, sizeof *copy);
        fwrite(copy, sizeof *copy, batch, file);
    }
}

static clf_status write_pnm(clf_writer *writer, const void *samples, clf_error *err)
{
    (void)err;
    const clf_image *shape = &writer->shape;
    const size_t count = clf_image_bytes(shape) / clf_type_size(shape->type);
    fprintf(writer->output.file, "P%d\n%" PRId64 " %" PRId64 "\n%" PRId64 "\n",
            shape->channels == 1 ? 5 : 6, shape->width, shape->height,
            choose_maxval(shape, samples, count));
    if (shape->type == CLF_U8)
        fwrite(samples, 1, count, writer->output.file);
    else
        write_big_endian(writer->output.file, samples, count);
    return CLF_OK;
}

const file_format pnm_format = {
    .name = "PNM",
    .extensions = {"pgm", "ppm", "pnm"},
    .has_images = true,
    .own_entries = (const metadata_entry[]){{MAXVAL_KEY, "the PNM maximum value"}, {0}},
    .recognises = recognises,
    .open = open_pnm,
    .read = read_pnm,
    .close_reader = close_sequence,
    .check = check,
    .carries = carries,
    .write = write_pnm,
};
