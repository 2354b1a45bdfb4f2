/* Lays out the header and directories of a new TIFF, in the host's byte order.
 *
 * libtiff does not write them, because it puts each strip at the end of the file as it arrives.
 * ImageJ needs the strips in the order of their pages, which is not always the order of arrival.
 *
 * A directory is a count, the entries in the order of their ids, and a link to the next directory.
 * An entry holds an id, a type, a count, and then the values if they fit, or else their offset.
 */
#include "io/tiff/pages/pages.h"

#include <math.h>
#include <stdlib.h>

/* Returns the size of an offset, which is also that of an entry's count and of its values. */
static size_t offset_bytes(bool is_bigtiff)
{
    return is_bigtiff ? sizeof(uint64_t) : sizeof(uint32_t);
}

static void put_number(text *out, uint64_t number, size_t bytes)
{
    uint8_t stored[sizeof number];
    unsigned_to_bytes(number, stored, bytes, HOST_IS_BIG_ENDIAN);
    text_append(out, (const char *)stored, bytes);
}

/* Adds a tag whose values the caller appends to `directory->values` next. */
static void start_tag(new_directory *directory, uint16_t id, uint16_t type, size_t count)
{
    const new_tag added = {id, type, count, directory->values.length,
                           count * (size_t)TIFFDataWidth((TIFFDataType)type)};
    directory->values.failed |= !LIST_PUSH(directory->tags, added);
}

void directory_add(new_directory *directory, uint16_t id, uint16_t type, size_t count,
                   const void *values)
{
    start_tag(directory, id, type, count);
    text_append(&directory->values, values, count * (size_t)TIFFDataWidth((TIFFDataType)type));
}

void directory_add_short(new_directory *directory, uint16_t id, uint16_t value, size_t repeats)
{
    start_tag(directory, id, TAG_TYPE_SHORT, repeats);
    for (size_t i = 0; i < repeats; i++)
        put_number(&directory->values, value, sizeof value);
}

void directory_add_long(new_directory *directory, uint16_t id, uint32_t value)
{
    directory_add(directory, id, TAG_TYPE_LONG, 1, &value);
}

void directory_add_text(new_directory *directory, uint16_t id, const char *value)
{
    directory_add(directory, id, TAG_TYPE_ASCII, strlen(value) + 1, value);
}

/* Finds a fraction by expanding a positive number as a continued fraction, until that is as exact
 * as a double or outgrows 32 bits. */
void directory_add_ratio(new_directory *directory, uint16_t id, double value)
{
    const double enough = 1e-14;
    value = fmin(fmax(value, 1.0 / INT32_MAX), UINT32_MAX);
    double top = floor(value), bottom = 1, earlier_top = 1, earlier_bottom = 0;
    for (double rest = value - top; rest > 0 && fabs(top / bottom - value) > enough * value;) {
        const double term = floor(1 / rest);
        const double next_top = term * top + earlier_top;
        const double next_bottom = term * bottom + earlier_bottom;
        if (next_top > UINT32_MAX || next_bottom > UINT32_MAX)
            break;
        rest = 1 / rest - term;
        earlier_top = top, earlier_bottom = bottom;
        top = next_top, bottom = next_bottom;
    }
    directory_add(directory, id, TAG_TYPE_RATIONAL, 1,
                  (uint32_t[]){(uint32_t)top, (uint32_t)bottom});
}

void directory_add_offsets(new_directory *directory, uint16_t id, size_t count,
                           const uint64_t *values)
{
    start_tag(directory, id, directory->is_bigtiff ? TAG_TYPE_LONG8 : TAG_TYPE_LONG, count);
    for (size_t i = 0; i < count; i++)
        put_number(&directory->values, values[i], offset_bytes(directory->is_bigtiff));
}

static int compare_ids(const void *a, const void *b)
{
    return ((const new_tag *)a)->id - ((const new_tag *)b)->id;
}

/* Appends a tag's values, and then zeros up to `bytes`. */
static void put_values(text *out, const new_directory *directory, const new_tag *entry,
                       size_t bytes)
{
    text_append(out, directory->values.chars + entry->start, entry->bytes);
    put_number(out, 0, bytes - entry->bytes);
}

/* Values must start at even offsets. */
static size_t padded_bytes(const new_tag *entry)
{
    return entry->bytes + entry->bytes % 2;
}

clf_status directory_lay_out(new_directory *directory, uint64_t offset, bool is_last, text *out,
                             clf_error *err)
{
    if (directory->values.failed)
        return OUT_OF_MEMORY(err);
    const size_t count = directory->tags.count, wide = offset_bytes(directory->is_bigtiff);
    const new_tag *tags = directory->tags.at;
    qsort(directory->tags.at, count, sizeof *tags, compare_ids);
    out->length = 0;
    put_number(out, count, directory->is_bigtiff ? sizeof(uint64_t) : sizeof(uint16_t));
    uint64_t end = offset + out->length + count * 2 * (sizeof(uint16_t) + wide) + wide;
    for (size_t i = 0; i < count; i++) {
        put_number(out, tags[i].id, sizeof tags[i].id);
        put_number(out, tags[i].type, sizeof tags[i].type);
        put_number(out, tags[i].count, wide);
        if (tags[i].bytes <= wide) {
            put_values(out, directory, &tags[i], wide);
        } else {
            put_number(out, end, wide);
            end += padded_bytes(&tags[i]);
        }
    }
    put_number(out, is_last ? 0 : end, wide);
    for (size_t i = 0; i < count; i++)
        if (tags[i].bytes > wide)
            put_values(out, directory, &tags[i], padded_bytes(&tags[i]));
    directory->tags.count = directory->values.length = 0;
    return out->failed ? OUT_OF_MEMORY(err) : CLF_OK;
}

void directory_free(new_directory *directory)
{
    free(directory->tags.at);
    free(directory->values.chars);
}

/* The header is the byte order, the version, for a BigTIFF the size of an offset and a zero, and
 * then the offset. */
void make_tiff_header(bool is_bigtiff, uint64_t offset, uint8_t header[TIFF_HEADER_BYTES])
{
    const size_t wide = offset_bytes(is_bigtiff);
    const uint16_t start[] = {HOST_IS_BIG_ENDIAN ? TIFF_BIGENDIAN : TIFF_LITTLEENDIAN,
                              is_bigtiff ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, (uint16_t)wide};
    memset(header, 0, TIFF_HEADER_BYTES);
    memcpy(header, start, sizeof start);
    unsigned_to_bytes(offset, header + wide, wide, HOST_IS_BIG_ENDIAN);
}
