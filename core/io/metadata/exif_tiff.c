/* Lays out the tags that libexif finds in a block as directories of a TIFF file. libexif itself
 * writes only whole blocks, and libtiff only the tags that it knows. */
#include "io/metadata/internal.h"

#include <stdlib.h>

enum { SHORT_BYTES = 2, LONG_BYTES = 4, LONG8_BYTES = 8 };

static size_t offset_bytes(const exif_directories *out)
{
    return out->is_bigtiff ? LONG8_BYTES : LONG_BYTES;
}

static int64_t end_of(const exif_directories *out)
{
    return out->offset + (int64_t)out->bytes.length;
}

static void append_number(const exif_directories *out, text *to, uint64_t number, size_t bytes)
{
    uint8_t stored[LONG8_BYTES];
    unsigned_to_bytes(number, stored, bytes, out->is_big_endian);
    text_append(to, (const char *)stored, bytes);
}

/* Appends an entry to `table`. Values that do not fit in it go to the file's bytes. */
static void append_entry(exif_directories *out, text *table, const ExifEntry *entry)
{
    const size_t wide = offset_bytes(out);
    append_number(out, table, entry->tag, SHORT_BYTES);
    append_number(out, table, entry->format, SHORT_BYTES);
    append_number(out, table, entry->components, wide);
    if (entry->size <= wide) {
        text_append(table, (const char *)entry->data, entry->size);
        append_number(out, table, 0, wide - entry->size);
        return;
    }
    append_number(out, table, (uint64_t)end_of(out), wide);
    text_append(&out->bytes, (const char *)entry->data, entry->size);
    append_number(out, &out->bytes, 0, entry->size % 2);
}

static void append_link(const exif_directories *out, text *table, uint16_t id, int64_t offset)
{
    append_number(out, table, id, SHORT_BYTES);
    append_number(out, table, out->is_bigtiff ? TAG_TYPE_LONG8 : TAG_TYPE_LONG, SHORT_BYTES);
    append_number(out, table, 1, offset_bytes(out));
    append_number(out, table, (uint64_t)offset, offset_bytes(out));
}

static int compare_tags(const void *a, const void *b)
{
    return (int)(*(ExifEntry *const *)a)->tag - (int)(*(ExifEntry *const *)b)->tag;
}

/* Appends a directory after its values, and returns its offset, or 0 if it would be empty. It links
 * to the interoperability directory if that has an offset. */
static int64_t append_directory(exif_directories *out, ExifContent *tags, int64_t interoperability)
{
    if (tags->count == 0)
        return 0;
    qsort((void *)tags->entries, tags->count, sizeof(ExifEntry *), compare_tags);
    text table = {0};
    unsigned i = 0;
    for (; i < tags->count && tags->entries[i]->tag < EXIF_TAG_INTEROPERABILITY_IFD_POINTER; i++)
        append_entry(out, &table, tags->entries[i]);
    if (interoperability)
        append_link(out, &table, TAG_INTEROPERABILITY_DIRECTORY, interoperability);
    for (; i < tags->count; i++)
        append_entry(out, &table, tags->entries[i]);
    append_number(out, &table, 0, offset_bytes(out));

    const int64_t offset = end_of(out);
    append_number(out, &out->bytes, tags->count + (interoperability != 0),
                  out->is_bigtiff ? LONG8_BYTES : SHORT_BYTES);
    out->bytes.failed |= table.failed;
    text_append(&out->bytes, table.chars, table.length);
    free(table.chars);
    return offset;
}

/* Changes an entry's byte order. exif_data_set_byte_order would pass over floats and doubles. */
static void reverse_values(ExifEntry *entry, void *unused)
{
    (void)unused;
    const bool is_ratio =
        entry->format == EXIF_FORMAT_RATIONAL || entry->format == EXIF_FORMAT_SRATIONAL;
    const size_t size = is_ratio ? LONG_BYTES : exif_format_get_size(entry->format);
    for (size_t at = 0; size > 1 && at + size <= entry->size; at += size)
        unsigned_to_bytes(unsigned_from_bytes(entry->data + at, size, true), entry->data + at, size,
                          false);
}

/* Returns whether libexif passed over a tag of a directory, as it does with a damaged one. */
static bool misses_tags(ExifContent *loaded, tag_directory stored)
{
    const int64_t count = count_tags(stored);
    for (int64_t i = 0; i < count; i++) {
        const tag found = tag_at(stored, i);
        if (found.count > 0 && found.id != TAG_INTEROPERABILITY_DIRECTORY &&
            !exif_content_get_entry(loaded, found.id))
            return true;
    }
    return false;
}

/* Returns whether the first directory says more about the picture than a TIFF output gets. */
static bool has_other_descriptions(const clf_image *shape)
{
    const tag_directory first = exif_of(shape);
    const int64_t count = count_tags(first);
    for (int64_t i = 0; i < count; i++) {
        const tag found = tag_at(first, i);
        /* TIFF's own tags, which say how the samples are stored, have the lowest numbers. */
        const bool is_about_storage = found.id <= EXIF_TAG_REFERENCE_BLACK_WHITE ||
                                      found.id == TAG_EXIF_DIRECTORY ||
                                      found.id == TAG_GPS_DIRECTORY;
        if (is_exif_text_tag(found.id) ? tag_value(found, 0) && !exif_text(shape, found.id)
                                       : !is_about_storage)
            return true;
    }
    return false;
}

clf_status exif_lay_out(const clf_image *shape, exif_directories *out, clf_error *err)
{
    const tag_directory first = exif_of(shape);
    if (!first.offset)
        return CLF_OK;
    ExifData *tags = load_exif(shape);
    if (!tags)
        return OUT_OF_MEMORY(err);
    ExifContent *exif = tags->ifd[EXIF_IFD_EXIF], *gps = tags->ifd[EXIF_IFD_GPS];
    if (misses_tags(exif, linked_directory(first, TAG_EXIF_DIRECTORY)) ||
        misses_tags(gps, linked_directory(first, TAG_GPS_DIRECTORY)) ||
        has_other_descriptions(shape))
        out->lost |= EXIF_LOST_TAGS;
    ExifEntry *note = exif_content_get_entry(exif, EXIF_TAG_MAKER_NOTE);
    if (note && !is_movable_maker_note(note->data, note->size)) {
        exif_content_remove_entry(exif, note);
        out->lost |= EXIF_LOST_MAKER_NOTE;
    }
    for (int i = 0; first.is_big_endian != out->is_big_endian && i < EXIF_IFD_COUNT; i++)
        exif_content_foreach_entry(tags->ifd[i], reverse_values, NULL);
    const int64_t interoperability = append_directory(out, tags->ifd[EXIF_IFD_INTEROPERABILITY], 0);
    out->exif_offset = append_directory(out, exif, interoperability);
    out->gps_offset = append_directory(out, gps, 0);
    exif_data_unref(tags);
    return out->bytes.failed ? OUT_OF_MEMORY(err) : CLF_OK;
}
