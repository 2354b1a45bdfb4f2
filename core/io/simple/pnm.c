/* The PNM family: PBM, PGM and PPM, each with samples as text (plain) or in binary (raw).
 * Samples are not rescaled, and the header's maximum value is carried in the image's metadata. */
#include "io/simple/simple.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAXVAL_KEY "pnm.maxval"

/* The magic tokens P1 to P3 mark plain files of these kinds, and P4 to P6 raw ones. */
enum { BITMAP, GREY, COLOUR, KINDS };

/* 16-bit samples are made big-endian this many at a time. */
enum { BATCH = 4096 };

typedef struct pnm_header {
    bool is_plain, is_bitmap;
    int64_t maxval;
} pnm_header;

static bool recognises(const char head[SIGNATURE_BYTES])
{
    if (memcmp(head, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        head += strlen(BYTE_ORDER_MARK);
    return head[0] == 'P' && head[1] >= '1' && head[1] <= '6';
}

static clf_status open_pnm(clf_reader *reader, clf_error *err)
{
    pnm_header *header = reader->state = calloc(1, sizeof *header);
    if (!header)
        return OUT_OF_MEMORY(err);
    char magic[TOKEN_BYTES];
    CLF_TRY(read_header_start(reader, magic, err));
    const int variety = magic[1] - '1', kind = variety % KINDS;
    *header =
        (pnm_header){.is_plain = variety < KINDS, .is_bitmap = kind == BITMAP, .maxval = UINT8_MAX};
    if (!header->is_bitmap)
        CLF_TRY(read_integer(reader, "the maximum value", 1, UINT16_MAX, &header->maxval, err));

    clf_image *shape = &reader->shape;
    shape->channels = kind == COLOUR ? 3 : 1;
    shape->type = header->maxval > UINT8_MAX ? CLF_U16 : CLF_U8;
    char maxval[24];
    snprintf(maxval, sizeof maxval, "%" PRId64, header->maxval);
    CLF_TRY(clf_metadata_set(&shape->metadata, MAXVAL_KEY, maxval, strlen(maxval), err));

    int64_t row_bytes = shape->width * shape->channels;
    if (header->is_plain) {
        reader->data_offset = os_tell(reader->input.file);
        return reader_expect_bytes(reader, (double)row_bytes * (double)shape->height, err);
    }
    row_bytes =
        header->is_bitmap ? (row_bytes + 7) / 8 : row_bytes * (int64_t)clf_type_size(shape->type);
    return find_raster(reader, (double)row_bytes * (double)shape->height, err);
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
    (void)frame;
    const pnm_header *header = reader->state;
    const size_t size = clf_type_size(reader->shape.type);
    const size_t count = clf_image_bytes(&reader->shape) / size;
    if (header->is_bitmap)
        return read_bitmap(reader, header->is_plain, samples, err);
    if (!header->is_plain) {
        CLF_TRY(reader_read_bytes(reader, samples, count * size, err));
        if (!HOST_IS_BIG_ENDIAN)
            swap_bytes(samples, count, size);
        return CLF_OK;
    }
    for (size_t i = 0; i < count; i++) {
        int64_t value;
        CLF_TRY(read_integer(reader, "a sample", 0, header->maxval, &value, err));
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

/* Returns the maximum that the image's file stated, if that implies the same sample size and no
 * sample exceeds it. Otherwise it returns the maximum of the type. */
static int64_t choose_maxval(const clf_image *shape, const void *samples, size_t count)
{
    const bool is_wide = shape->type == CLF_U16;
    const int64_t full = is_wide ? UINT16_MAX : UINT8_MAX;
    const char *stated = clf_metadata_get(shape->metadata, MAXVAL_KEY, NULL);
    const int64_t maxval = stated ? strtoll(stated, NULL, 10) : full;
    if (maxval >= full || maxval <= (is_wide ? UINT8_MAX : 0))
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
    .recognises = recognises,
    .open = open_pnm,
    .read = read_pnm,
    .check = check,
    .write = write_pnm,
};
