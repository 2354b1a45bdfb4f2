/* Makes an EXIF block with libexif, from a file's directories or from plain values. libexif reads
 * only blocks, so the tags of a TIFF or camera raw file are handed to it one by one. */
#include "io/metadata/internal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRY_BYTES = 12, MAX_TAGS_IN_DIRECTORY = 1000 };
/* The copied tags leave this much of a block for its header, links and added values. */
enum { RESERVED_BYTES = 4096, MAX_ADDED_TEXT_BYTES = 256 };
/* A larger maker note holds a raw file's preview, and would crowd out the other tags. */
enum { MAX_MAKER_NOTE_BYTES = 48 << 10, MAKER_NOTE_HEAD_BYTES = 16 };
enum { TAG_RATING = 18246, TAG_RATING_PERCENT = 18249 };

typedef struct builder {
    ExifData *tags;
    ExifMem *memory;
    int64_t bytes; /* The entries that were added take up this much of the block. */
    unsigned lost;
    bool is_out_of_memory;
} builder;

ExifData *load_exif(const clf_image *shape)
{
    size_t bytes;
    const char *block = clf_metadata_get(shape->metadata, EXIF_KEY, &bytes);
    text prefixed = {0};
    text_append(&prefixed, EXIF_PREFIX, sizeof EXIF_PREFIX);
    if (block)
        text_append(&prefixed, block, bytes < MAX_EXIF_BYTES ? bytes : MAX_EXIF_BYTES);
    ExifData *tags = prefixed.failed ? NULL : exif_data_new();
    if (tags) {
        /* By default, libexif drops the tags that it does not know, and invents missing ones. */
        exif_data_unset_option(tags, EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS);
        exif_data_unset_option(tags, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
        exif_data_set_option(tags, EXIF_DATA_OPTION_DONT_CHANGE_MAKER_NOTE);
        exif_data_load_data(tags, (const unsigned char *)prefixed.chars, (unsigned)prefixed.length);
    }
    free(prefixed.chars);
    return tags;
}

bool is_movable_maker_note(const void *note, size_t bytes)
{
    /* These notes state their own byte order, and count their offsets from their own start. */
    static const struct {
        const char *start;
        size_t bytes;
    } kinds[] = {{"Nikon\0\2", 7}, {"Apple iOS", 9}, {"FUJIFILM", 8},
                 {"OLYMPUS\0", 8}, {"OM SYSTEM", 9}, {"PENTAX \0", 8}};
    for (size_t i = 0; i < CLF_COUNT(kinds); i++)
        if (bytes >= kinds[i].bytes && memcmp(note, kinds[i].start, kinds[i].bytes) == 0)
            return true;
    return false;
}

static builder start(const clf_image *shape)
{
    builder made = {.tags = load_exif(shape), .memory = exif_mem_new_default()};
    made.is_out_of_memory = !made.tags || !made.memory;
    return made;
}

/* Stores the block in the image's metadata if `is_wanted`, and frees the builder. */
static clf_status finish(builder *made, bool is_wanted, clf_image *shape, clf_error *err)
{
    unsigned char *saved = NULL;
    unsigned bytes = 0;
    clf_status status = made->is_out_of_memory ? OUT_OF_MEMORY(err) : CLF_OK;
    if (!status && is_wanted) {
        exif_data_save_data(made->tags, &saved, &bytes);
        status = bytes ? clf_metadata_set(&shape->metadata, EXIF_KEY, saved + sizeof EXIF_PREFIX,
                                          bytes - sizeof EXIF_PREFIX, err)
                       : OUT_OF_MEMORY(err);
    }
    exif_mem_free(made->memory, saved);
    exif_mem_unref(made->memory);
    exif_data_unref(made->tags);
    return status;
}

/* Adds an entry whose values are zero, and returns it. Returns NULL if the directory has the tag
 * already, or if out of memory. */
static ExifEntry *add_entry(builder *made, ExifIfd directory, unsigned id, ExifFormat format,
                            size_t count)
{
    if (made->is_out_of_memory || exif_content_get_entry(made->tags->ifd[directory], id))
        return NULL;
    ExifEntry *entry = exif_entry_new_mem(made->memory);
    if (entry) {
        entry->tag = id;
        entry->format = format;
        entry->components = (unsigned long)count;
        entry->size = (unsigned)count * exif_format_get_size(format);
        entry->data = exif_mem_alloc(made->memory, entry->size);
        if (entry->data)
            exif_content_add_entry(made->tags->ifd[directory], entry);
        made->bytes += ENTRY_BYTES + entry->size + entry->size % 2;
        exif_entry_unref(entry);
    }
    entry = exif_content_get_entry(made->tags->ifd[directory], id);
    made->is_out_of_memory = !entry;
    return entry;
}

/* ---- Plain values ------------------------------------------------------------------------- */

static void add_text(builder *made, ExifIfd directory, unsigned id, const char *chars)
{
    const size_t length = chars ? strlen(chars) : 0;
    if (length >= MAX_ADDED_TEXT_BYTES) {
        made->lost |= EXIF_LOST_TAGS;
        return;
    }
    ExifEntry *entry =
        length ? add_entry(made, directory, id, EXIF_FORMAT_ASCII, length + 1) : NULL;
    if (entry)
        memcpy(entry->data, chars, length);
}

static void add_short(builder *made, ExifIfd directory, unsigned id, double value)
{
    ExifEntry *entry = value >= 1 ? add_entry(made, directory, id, EXIF_FORMAT_SHORT, 1) : NULL;
    if (entry)
        exif_set_short(entry->data, exif_data_get_byte_order(made->tags),
                       (ExifShort)lround(fmin(value, UINT16_MAX)));
}

/* Adds a fraction. A value such as 0.004 becomes 1/250, which is how a viewer should show it. */
static void add_ratio(builder *made, unsigned id, double value)
{
    const double most = 1e5, steps = 1e4, tolerance = 1e-5;
    if (!(value > 1 / most && value < most))
        return;
    const bool is_reciprocal = fabs(round(1 / value) * value - 1) < tolerance;
    const double denominator = is_reciprocal ? round(1 / value) : value < 1 ? steps * most : steps;
    ExifEntry *entry = add_entry(made, EXIF_IFD_EXIF, id, EXIF_FORMAT_RATIONAL, 1);
    if (entry)
        exif_set_rational(
            entry->data, exif_data_get_byte_order(made->tags),
            (ExifRational){(ExifLong)round(value * denominator), (ExifLong)denominator});
}

clf_status exif_add_values(clf_image *shape, const exif_values *values, unsigned *lost,
                           clf_error *err)
{
    builder made = start(shape);
    add_text(&made, EXIF_IFD_0, EXIF_TAG_MAKE, values->make);
    add_text(&made, EXIF_IFD_0, EXIF_TAG_MODEL, values->model);
    add_text(&made, EXIF_IFD_0, EXIF_TAG_ARTIST, values->artist);
    add_text(&made, EXIF_IFD_EXIF, EXIF_TAG_LENS_MODEL, values->lens);
    add_text(&made, EXIF_IFD_EXIF, EXIF_TAG_DATE_TIME_ORIGINAL, values->date);
    add_short(&made, EXIF_IFD_EXIF, EXIF_TAG_ISO_SPEED_RATINGS, values->iso);
    add_ratio(&made, EXIF_TAG_EXPOSURE_TIME, values->exposure_seconds);
    add_ratio(&made, EXIF_TAG_FNUMBER, values->f_number);
    add_ratio(&made, EXIF_TAG_FOCAL_LENGTH, values->focal_length_mm);
    if (made.bytes > 0 || values->orientation > UPRIGHT)
        add_short(&made, EXIF_IFD_0, EXIF_TAG_ORIENTATION, values->orientation);
    *lost |= made.lost;
    return finish(&made, made.bytes > 0, shape, err);
}

/* ---- A file's directories ----------------------------------------------------------------- */

static bool can_keep_maker_note(tag note)
{
    char head[MAKER_NOTE_HEAD_BYTES];
    return note.count <= MAX_MAKER_NOTE_BYTES && read_tag_bytes(note, head, sizeof head) &&
           is_movable_maker_note(head, sizeof head);
}

static void copy_tag(builder *made, ExifIfd directory, tag found)
{
    const int64_t bytes = found.count * found.value_bytes;
    /* libexif writes the links between directories itself. */
    const bool is_link = found.id == TAG_EXIF_DIRECTORY || found.id == TAG_GPS_DIRECTORY ||
                         found.id == TAG_INTEROPERABILITY_DIRECTORY;
    if (bytes == 0 || is_link)
        return;
    const bool is_maker_note = found.id == TAG_MAKER_NOTE;
    const ExifFormat format = found.type == TAG_TYPE_UTF8 ? EXIF_FORMAT_ASCII : found.type;
    if (format < EXIF_FORMAT_BYTE || format > EXIF_FORMAT_DOUBLE ||
        made->bytes + bytes > MAX_EXIF_BYTES - RESERVED_BYTES ||
        (is_maker_note && !can_keep_maker_note(found))) {
        made->lost |= is_maker_note ? EXIF_LOST_MAKER_NOTE : EXIF_LOST_TAGS;
        return;
    }
    ExifEntry *entry = add_entry(made, directory, found.id, format, (size_t)found.count);
    if (entry && !read_tag_bytes(found, entry->data, entry->size)) {
        exif_content_remove_entry(made->tags->ifd[directory], entry);
        made->lost |= EXIF_LOST_TAGS;
    }
}

static void copy_directory(builder *made, ExifIfd directory, tag_directory from)
{
    const int64_t count = count_tags(from);
    if (count > MAX_TAGS_IN_DIRECTORY)
        made->lost |= EXIF_LOST_TAGS;
    else
        for (int64_t i = 0; i < count; i++)
            copy_tag(made, directory, tag_at(from, i));
}

/* Returns whether a tag of the first directory describes the picture, and not how it is stored. */
static bool is_descriptive(uint16_t id)
{
    return is_exif_text_tag(id) || id == TAG_RATING || id == TAG_RATING_PERCENT ||
           (id >= EXIF_TAG_XP_TITLE && id <= EXIF_TAG_XP_SUBJECT);
}

/* Returns whether this is a setting of the camera. TIFF/EP, on which DNG is based, has these in
 * the first directory, but EXIF has them in its own. */
static bool is_camera_setting(uint16_t id)
{
    return id == EXIF_TAG_EXPOSURE_TIME || id == EXIF_TAG_FNUMBER ||
           id == EXIF_TAG_EXPOSURE_PROGRAM || id == EXIF_TAG_ISO_SPEED_RATINGS ||
           id == EXIF_TAG_DATE_TIME_ORIGINAL ||
           (id >= EXIF_TAG_SHUTTER_SPEED_VALUE && id <= EXIF_TAG_FOCAL_LENGTH);
}

clf_status exif_from_directory(clf_image *shape, tag_directory first, int orientation,
                               bool takes_description, unsigned *lost, clf_error *err)
{
    builder made = start(&(clf_image){0});
    exif_data_set_byte_order(made.tags, first.is_big_endian ? EXIF_BYTE_ORDER_MOTOROLA
                                                            : EXIF_BYTE_ORDER_INTEL);
    const tag_directory exif = linked_directory(first, TAG_EXIF_DIRECTORY);
    copy_directory(&made, EXIF_IFD_GPS, linked_directory(first, TAG_GPS_DIRECTORY));
    copy_directory(&made, EXIF_IFD_EXIF, exif);
    copy_directory(&made, EXIF_IFD_INTEROPERABILITY,
                   linked_directory(exif, TAG_INTEROPERABILITY_DIRECTORY));
    const int64_t count = count_tags(first);
    for (int64_t i = 0; i < count && i < MAX_TAGS_IN_DIRECTORY; i++) {
        const tag found = tag_at(first, i);
        const bool is_empty = is_exif_text_tag(found.id) && tag_value(found, 0) == 0;
        if (is_empty || found.id == TAG_SOFTWARE ||
            (found.id == TAG_DESCRIPTION && !takes_description))
            continue;
        if (is_descriptive(found.id) || is_camera_setting(found.id))
            copy_tag(&made, is_descriptive(found.id) ? EXIF_IFD_0 : EXIF_IFD_EXIF, found);
    }
    /* Almost every file names its software, so that alone is no reason for a block. */
    const bool is_wanted = made.bytes > 0 || orientation > UPRIGHT;
    if (is_wanted) {
        copy_tag(&made, EXIF_IFD_0, find_tag(first, TAG_SOFTWARE));
        add_short(&made, EXIF_IFD_0, EXIF_TAG_ORIENTATION, orientation);
    }
    *lost |= made.lost;
    return finish(&made, is_wanted, shape, err);
}
