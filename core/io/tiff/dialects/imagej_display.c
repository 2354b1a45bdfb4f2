/* Reads what ImageJ keeps beside the samples into the image's metadata.
 *
 * A private tag holds a header and then items, and another tag holds the size of each. The header
 * is IMAGEJ_MAGIC, and then the letters and the count of each kind of item.
 *
 * The entry for a kind holds its items in the host's byte order, each after its size as a uint32_t.
 * There is a label for each plane, with the channel as the fastest axis and the frame as the
 * slowest. There is a lookup table and a range for each channel. A range is two doubles, which are
 * measurements like the samples. The remaining entries come from the description: one range for the
 * whole image, the origin as three doubles that count pixels, and lines of text.
 */
#include "io/tiff/dialects/internal.h"

#include <math.h>
#include <stdlib.h>

const imagej_item_kind imagej_item_kinds[] = {
    {"info", IMAGEJ_INFO_KEY, sizeof(uint16_t)},
    {"labl", IMAGEJ_LABELS_KEY, sizeof(uint16_t)},
    {"rang", IMAGEJ_RANGES_KEY, sizeof(double)},
    {"luts", IMAGEJ_LUTS_KEY, 1},
    {"roi ", IMAGEJ_ROI_KEY, 1},
    {"over", IMAGEJ_OVERLAY_KEY, 1},
    {"prop", IMAGEJ_PROPERTIES_KEY, sizeof(uint16_t)},
    {0},
};

typedef struct item {
    uint8_t *bytes;
    uint32_t size;
} item;

static void append_item(text *entry, const void *bytes, uint32_t size)
{
    text_append(entry, (const char *)&size, sizeof size);
    text_append(entry, size ? bytes : "", size);
}

static void calibrate_range(const tiff_source *source, const chosen_image *image, double range[2])
{
    const double a = imagej_measurement(source->description, &image->decoder->page, range[0]);
    const double b = imagej_measurement(source->description, &image->decoder->page, range[1]);
    range[0] = fmin(a, b);
    range[1] = fmax(a, b);
}

/* Returns whether the image has all the planes that the description counts. */
static bool is_whole(const chosen_image *image)
{
    return image->series &&
           stack_plane_count(&image->series->stack) == stack_plane_count(image->stack);
}

static void append_labels(text *entry, const tiff_stack *stack, const item *items, size_t count)
{
    int64_t at[AXIS_COUNT] = {0};
    for (at[AXIS_T] = 0; at[AXIS_T] < stack_extent(stack, AXIS_T); at[AXIS_T]++) {
        for (at[AXIS_Z] = 0; at[AXIS_Z] < stack_extent(stack, AXIS_Z); at[AXIS_Z]++) {
            for (at[AXIS_C] = 0; at[AXIS_C] < stack_extent(stack, AXIS_C); at[AXIS_C]++) {
                const size_t index = (size_t)stack_index(stack, at);
                const item label = index < count ? items[index] : (item){0};
                append_item(entry, label.bytes, label.size);
            }
        }
    }
}

/* Makes the entry for the items of one kind. It stays empty if they do not suit the image. */
static void make_entry(const tiff_source *source, const chosen_image *image, const char *key,
                       const item *items, size_t count, text *entry)
{
    const size_t channels = (size_t)source->reader->shape.channels;
    const bool has_its_channels =
        image->series && stack_extent(&image->series->stack, AXIS_C) == (int64_t)channels;
    if (strcmp(key, IMAGEJ_LABELS_KEY) == 0) {
        if (is_whole(image))
            append_labels(entry, image->stack, items, count);
    } else if (strcmp(key, IMAGEJ_RANGES_KEY) == 0) {
        double range[2];
        for (size_t c = 0;
             has_its_channels && items->size / sizeof range >= channels && c < channels; c++) {
            memcpy(range, items->bytes + c * sizeof range, sizeof range);
            calibrate_range(source, image, range);
            append_item(entry, range, sizeof range);
        }
    } else if (strcmp(key, IMAGEJ_LUTS_KEY) == 0) {
        for (size_t c = 0; has_its_channels && count >= channels && c < channels; c++)
            append_item(entry, items[c].bytes, items[c].size);
    } else {
        for (size_t i = 0; i < count; i++)
            append_item(entry, items[i].bytes, items[i].size);
    }
}

static clf_status set_entry(clf_reader *reader, const char *key, text *entry, clf_error *err)
{
    const clf_status status = entry->failed ? OUT_OF_MEMORY(err)
                                            : clf_metadata_set(&reader->shape.metadata, key,
                                                               entry->chars, entry->length, err);
    free(entry->chars);
    return status;
}

static clf_status leave_items_behind(const tiff_source *source, clf_error *err)
{
    return reader_leaves_behind(source->reader, "some of ImageJ's display settings", err);
}

static clf_status take_kind(const tiff_source *source, const chosen_image *image, uint64_t letters,
                            const item *items, size_t count, clf_error *err)
{
    const imagej_item_kind *kind = imagej_item_kinds;
    while (kind->key &&
           unsigned_from_bytes((const uint8_t *)kind->letters, sizeof(uint32_t), true) != letters)
        kind++;
    if (!kind->key || clf_metadata_get(source->reader->shape.metadata, kind->key, NULL))
        return leave_items_behind(source, err);
    for (size_t i = 0; i < count && source->tags.is_big_endian != HOST_IS_BIG_ENDIAN; i++)
        for (size_t at = 0; at + kind->number_bytes <= items[i].size; at += kind->number_bytes)
            unsigned_to_bytes(unsigned_from_bytes(items[i].bytes + at, kind->number_bytes, true),
                              items[i].bytes + at, kind->number_bytes, false);
    text entry = {0};
    make_entry(source, image, kind->key, items, count, &entry);
    return entry.chars || entry.failed ? set_entry(source->reader, kind->key, &entry, err)
                                       : leave_items_behind(source, err);
}

/* Cuts the data into the header and the items. Returns NULL if the sizes do not suit it. */
static item *cut_items(const tiff_source *source, tag data_tag, tag size_tag)
{
    uint8_t *data = tiff_load_tag(source->file, data_tag);
    const uint32_t *sizes =
        size_tag.type == TAG_TYPE_LONG ? tiff_load_tag(source->file, size_tag) : NULL;
    item *items = data && sizes && data_tag.value_bytes == 1
                      ? arena_allocate(&source->file->memory, (size_t)size_tag.count, sizeof *items)
                      : NULL;
    for (int64_t i = 0, used = 0; items && i < size_tag.count; used += sizes[i++]) {
        if (sizes[i] > data_tag.count - used)
            return NULL;
        items[i] = (item){data + used, sizes[i]};
    }
    return items;
}

static clf_status take_items(const tiff_source *source, const chosen_image *image, clf_error *err)
{
    enum { FIELD = sizeof(uint32_t), MAX_HEADER_BYTES = 804 };
    const tag data = find_tag(source->tags, TAG_IMAGEJ_DATA);
    const tag sizes = find_tag(source->tags, TAG_IMAGEJ_BYTE_COUNTS);
    if (data.count == 0)
        return CLF_OK;
    const item *header = cut_items(source, data, sizes);
    const bool is_big_endian = source->tags.is_big_endian;
    if (!header || header->size < FIELD || header->size > MAX_HEADER_BYTES ||
        unsigned_from_bytes(header->bytes, FIELD, is_big_endian) != IMAGEJ_MAGIC)
        return leave_items_behind(source, err);
    for (size_t at = FIELD, next = 1; at + FIELD + FIELD <= header->size; at += FIELD + FIELD) {
        const uint64_t letters = unsigned_from_bytes(header->bytes + at, FIELD, is_big_endian);
        const size_t count = unsigned_from_bytes(header->bytes + at + FIELD, FIELD, is_big_endian);
        if (count > (size_t)sizes.count - next)
            return leave_items_behind(source, err);
        if (count > 0)
            CLF_TRY(take_kind(source, image, letters, header + next, count, err));
        next += count;
    }
    return CLF_OK;
}

/* Keeps those lines of the description that hold for any output, unless they are the default. */
static clf_status take_settings(const tiff_source *source, clf_error *err)
{
    static const struct {
        const char *key, *fallback;
    } settings[] = {{"mode", "grayscale"}, {"loop", "false"}, {"fps", "0"}, {"inverty", "false"}};
    text lines = {0};
    for (size_t i = 0; i < CLF_COUNT(settings); i++) {
        const imagej_value value =
            imagej_get(source->description, settings[i].key, settings[i].fallback);
        if (!same_name(value.chars, settings[i].fallback))
            text_format(&lines, "%s=%s\n", settings[i].key, value.chars);
    }
    return set_entry(source->reader, IMAGEJ_SETTINGS_KEY, &lines, err);
}

/* Returns whether the description has a key that ImageJ does not write, as a script may add. */
static bool has_foreign_key(const char *description)
{
    static const char known[] =
        "ImageJ|SCIFIO|images|channels|slices|frames|hyperstack|order|mode|loop|fps|8bitcolor|"
        "cf|c0|c1|c2|c3|c4|zeroclip|vunit|min|max|unit|yunit|zunit|spacing|finterval|tunit|"
        "xorigin|yorigin|zorigin|inverty|axes|lengths|scales|units|bitsPerPixel";
    for (const char *line = description; *line; line += strcspn(line, "\r\n")) {
        line += strspn(line, "\r\n \t");
        char key[UNIT_BYTES] = "";
        memcpy(key, line, (size_t)clf_min((int64_t)strcspn(line, "= \t\r\n"), sizeof key - 1));
        if (*key && !is_listed(key, known))
            return true;
    }
    return false;
}

clf_status imagej_take_display(const tiff_source *source, const chosen_image *image, clf_error *err)
{
    const char *description = source->description;
    clf_metadata **metadata = &source->reader->shape.metadata;
    double range[] = {imagej_real(description, "min", 0), imagej_real(description, "max", 0)};
    if (range[0] != 0 || range[1] != 0) {
        calibrate_range(source, image, range);
        CLF_TRY(clf_metadata_set(metadata, IMAGEJ_RANGE_KEY, range, sizeof range, err));
    }
    const double origin[] = {imagej_real(description, "xorigin", 0),
                             imagej_real(description, "yorigin", 0),
                             imagej_real(description, "zorigin", 0)};
    if (origin[CLF_X] != 0 || origin[CLF_Y] != 0 || origin[CLF_Z] != 0)
        CLF_TRY(clf_metadata_set(metadata, IMAGEJ_ORIGIN_KEY, origin, sizeof origin, err));
    const imagej_value unit = imagej_get(description, "vunit", "");
    if (*unit.chars && strcmp(unit.chars, "Gray Value") != 0)
        CLF_TRY(
            clf_metadata_set(metadata, IMAGEJ_VALUE_UNIT_KEY, unit.chars, strlen(unit.chars), err));
    if (imagej_real(description, "finterval", 0) != 0 &&
        seconds_in(imagej_get(description, "tunit", "sec").chars) == 0)
        CLF_TRY(reader_leaves_behind(source->reader, "a frame interval in an unknown unit", err));
    if (has_foreign_key(description))
        CLF_TRY(
            reader_leaves_behind(source->reader, "the added keys of ImageJ's description", err));
    CLF_TRY(take_settings(source, err));
    return take_items(source, image, err);
}
