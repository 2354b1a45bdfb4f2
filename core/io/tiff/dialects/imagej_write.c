/* Writes ImageJ's description, and those of an ImageJ input's display settings that still hold. The
 * top of imagej_display.c describes the entries and the tags. */
#include "io/tiff/dialects/internal.h"

#include <math.h>
#include <stdlib.h>

typedef struct item {
    const char *bytes;
    uint32_t size;
} item;

typedef LIST(item) item_list;

/* Lists the items of an entry. The caller frees the list, which is cut short if memory runs out. */
static item_list items_of(const tiff_output *output, const char *key)
{
    size_t bytes;
    const char *entry = clf_metadata_get(output->shape->metadata, key, &bytes);
    item_list items = {0};
    item next = {0};
    for (size_t at = 0; bytes - at >= sizeof next.size; at += sizeof next.size + next.size) {
        memcpy(&next.size, entry + at, sizeof next.size);
        next.bytes = entry + at + sizeof next.size;
        if (next.size > bytes - at - sizeof next.size || !LIST_PUSH(items, next))
            break;
    }
    return items;
}

static item item_at(const item_list *items, int64_t index)
{
    return (size_t)index < items->count ? items->at[index] : (item){""};
}

bool imagej_carries(const tiff_output *output, const char *key)
{
    const tiff_style *style = &output->style, *as_read = &output->as_read;
    if (!clf_metadata_get(output->shape->metadata, key, NULL))
        return false;
    /* A change of type usually comes with a change of scale, which the image does not record.
     * But any filter that computes turns 32-bit integers into floats. */
    const bool has_same_scale = style->type == as_read->type ||
                                (style->type == CLF_F32 && clf_type_is_int32(as_read->type));
    const bool has_its_channels = style->samples == 1 && output_has_source_channels(output);
    if (strcmp(key, IMAGEJ_LUTS_KEY) == 0)
        return has_its_channels;
    if (strcmp(key, IMAGEJ_RANGES_KEY) == 0)
        return has_its_channels && has_same_scale;
    if (strcmp(key, IMAGEJ_RANGE_KEY) == 0 || strcmp(key, IMAGEJ_VALUE_UNIT_KEY) == 0)
        return has_same_scale;
    if (strcmp(key, IMAGEJ_LABELS_KEY) == 0)
        return output_has_source_planes(output) && output_has_source_channels(output);
    if (strcmp(key, IMAGEJ_ROI_KEY) == 0 || strcmp(key, IMAGEJ_OVERLAY_KEY) == 0)
        return output_has_same_extents(output);
    return starts_with(key, "imagej_");
}

bool imagej_carries_any(const tiff_output *output)
{
    bool carries =
        imagej_carries(output, IMAGEJ_RANGE_KEY) || imagej_carries(output, IMAGEJ_SETTINGS_KEY) ||
        imagej_carries(output, IMAGEJ_ORIGIN_KEY) || imagej_carries(output, IMAGEJ_VALUE_UNIT_KEY);
    for (const imagej_item_kind *kind = imagej_item_kinds; kind->key; kind++)
        carries = carries || imagej_carries(output, kind->key);
    return carries;
}

/* Copies the item that an entry has for one of the output's channels. Returns false if it has none
 * of that size. */
static bool copy_channel_item(const tiff_output *output, const item_list *items, int64_t channel,
                              void *to, size_t size)
{
    const item found = item_at(items, output_source_channel(output, channel));
    if (found.size == size)
        memcpy(to, found.bytes, size);
    return found.size == size;
}

/* ImageJ shows a single channel by the ColorMap and the description's range, and looks at the items
 * only for a composite. This fetches the item of an output that is one channel of a composite. */
static bool copy_only_item(const tiff_output *output, const char *key, void *to, size_t size)
{
    if (output->shape->channels > 1 || output->as_read.channels == 1 ||
        !imagej_carries(output, key))
        return false;
    const item_list items = items_of(output, key);
    const bool is_found = copy_channel_item(output, &items, 0, to, size);
    free(items.at);
    return is_found;
}

bool imagej_colour_map(const tiff_output *output, uint16_t map[LUT_VALUES])
{
    uint8_t table[LUT_VALUES];
    if (!copy_only_item(output, IMAGEJ_LUTS_KEY, table, sizeof table))
        return false;
    for (size_t i = 0; i < LUT_VALUES; i++)
        map[i] = (uint16_t)(table[i] * (UINT16_MAX / UINT8_MAX));
    return true;
}

static double as_imagej_holds(const tiff_output *output, double measurement)
{
    return measurement + (output->shape->type == CLF_I16 ? IMAGEJ_SIGNED_OFFSET : 0);
}

/* ---- The description ---------------------------------------------------------------------- */

static void put_real(text *out, const char *key, double value)
{
    if (!isfinite(value))
        return;
    text_format(out, "%s=", key);
    append_real(out, value);
    text_format(out, "\n");
}

/* ImageJ reads the lines as Latin-1, so a character of two bytes in UTF-8 is written as its number.
 */
static void put_line(text *out, const char *key, const char *value)
{
    enum { LEAD = 0xc0, LEAD_MASK = 0xe0, FOLLOWER_BITS = 6 };
    text_format(out, "%s=", key);
    for (const uint8_t *at = (const uint8_t *)value; *at && *at != '\r' && *at != '\n'; at++) {
        if ((*at & LEAD_MASK) == LEAD && at[1]) {
            text_format(out, "\\u%04X",
                        (at[0] - LEAD) << FOLLOWER_BITS | at[1] % (1 << FOLLOWER_BITS));
            at++;
        } else {
            text_append(out, (const char *)at, 1);
        }
    }
    text_format(out, "\n");
}

/* Copies an entry of `bytes` bytes, if the output carries it. */
static bool copy_entry(const tiff_output *output, const char *key, void *to, size_t bytes)
{
    size_t stored;
    const void *entry = clf_metadata_get(output->shape->metadata, key, &stored);
    if (stored != bytes || !imagej_carries(output, key))
        return false;
    memcpy(to, entry, bytes);
    return true;
}

static void put_layout(text *out, const tiff_output *output)
{
    static const char *const keys[] = {
        [AXIS_T] = "frames", [AXIS_Z] = "slices", [AXIS_C] = "channels"};
    const tiff_stack *stack = &output->stack;
    /* ImageJ fails on contiguous pages of 16-bit colour. If no version is stated it reads each page
     * by its directory, and takes the colours for channels. */
    const bool has_deep_colour = output->style.samples == 3 && output->style.type == CLF_U16;
    put_line(out, "ImageJ", has_deep_colour ? "" : "1.11a");
    put_real(out, "images", (double)stack_plane_count(stack));
    if (has_deep_colour)
        put_real(out, "channels", output->style.samples);
    for (int i = stack->count; i-- > 0;)
        put_real(out, keys[stack->dimensions[i].axis], (double)stack->dimensions[i].extent);
    const char *settings = clf_metadata_get(output->shape->metadata, IMAGEJ_SETTINGS_KEY, NULL);
    if (stack->count > 1 || stack_extent(stack, AXIS_C) > 1) {
        put_line(out, "hyperstack", "true");
        if (!settings || !starts_with(settings, "mode="))
            put_line(out, "mode", "grayscale");
    }
    text_format(out, "%s", settings ? settings : "");
}

static void put_spacing(text *out, const tiff_output *output)
{
    static const char *const origin_keys[] = {"xorigin", "yorigin", "zorigin"};
    const tiff_stack *stack = &output->stack;
    if (*stack->unit)
        put_line(out, "unit", stack->unit);
    /* ImageJ would take a missing slice spacing for 1 of the unit. */
    if (stack->spacing[CLF_Z] > 0)
        put_real(out, "spacing", stack->spacing[CLF_Z]);
    else if (*stack->unit && output->shape->depth > 1)
        put_line(out, "zunit", "pixel");
    if (stack->frame_seconds > 0)
        put_real(out, "finterval", stack->frame_seconds);
    double origin[CLF_AXES] = {0};
    if (!copy_entry(output, IMAGEJ_ORIGIN_KEY, origin, sizeof origin))
        return;
    /* ImageJ counts x and y from the first pixel's corner. */
    const double centre[CLF_AXES] = {0.5, 0.5, 0};
    for (int axis = 0; axis < CLF_AXES; axis++)
        origin[axis] -= centre[axis];
    const bool is_placed = output_position(output, origin);
    for (int axis = 0; is_placed && axis < CLF_AXES; axis++)
        put_real(out, origin_keys[axis], origin[axis] + centre[axis]);
}

static void add_description(const tiff_output *output, new_directory *directory)
{
    text out = {0};
    put_layout(&out, output);
    put_spacing(&out, output);
    double range[2] = {0};
    if (copy_only_item(output, IMAGEJ_RANGES_KEY, range, sizeof range) ||
        copy_entry(output, IMAGEJ_RANGE_KEY, range, sizeof range)) {
        put_real(&out, "min", as_imagej_holds(output, range[0]));
        put_real(&out, "max", as_imagej_holds(output, range[1]));
    }
    if (imagej_carries(output, IMAGEJ_VALUE_UNIT_KEY))
        put_line(&out, "vunit",
                 clf_metadata_get(output->shape->metadata, IMAGEJ_VALUE_UNIT_KEY, NULL));
    directory->values.failed |= out.failed;
    if (!out.failed)
        directory_add_text(directory, TAG_DESCRIPTION, out.chars);
    free(out.chars);
}

/* ---- The items ---------------------------------------------------------------------------- */

/* These are the parts of the two tags. `sizes` holds a uint32_t for each item. */
typedef struct item_writer {
    text header, sizes, data;
} item_writer;

static void put_field(text *out, size_t value)
{
    text_append(out, (const char *)&(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

static void put_item(item_writer *out, item next)
{
    put_field(&out->sizes, next.size);
    text_append(&out->data, next.bytes, next.size);
}

static void put_labels(item_writer *out, const tiff_output *output, const item_list *labels)
{
    const tiff_style *as_read = &output->as_read;
    const int64_t planes = stack_extent(&output->stack, AXIS_C);
    const int64_t planes_as_read = as_read->channels / as_read->input_samples;
    for (int64_t t = 0; t < output->style.frames; t++) {
        for (int64_t z = 0; z < output->shape->depth; z++) {
            const int64_t slice = t * as_read->extent[CLF_Z] + output_corner(output, CLF_Z) + z;
            for (int64_t plane = 0; plane < planes; plane++) {
                const int64_t c = output_source_channel(output, plane * output->style.samples);
                put_item(out, item_at(labels, slice * planes_as_read + c / as_read->input_samples));
            }
        }
    }
}

/* The ranges of all channels make one item. */
static void put_ranges(item_writer *out, const tiff_output *output, const item_list *ranges)
{
    double range[2] = {0};
    put_field(&out->sizes, (size_t)output->shape->channels * sizeof range);
    for (int64_t c = 0; c < output->shape->channels; c++) {
        copy_channel_item(output, ranges, c, range, sizeof range);
        const double held[] = {as_imagej_holds(output, range[0]),
                               as_imagej_holds(output, range[1])};
        text_append(&out->data, (const char *)held, sizeof held);
    }
}

static void put_kind(item_writer *out, const tiff_output *output, const imagej_item_kind *kind)
{
    const size_t earlier = out->sizes.length;
    const item_list items = items_of(output, kind->key);
    if (strcmp(kind->key, IMAGEJ_LABELS_KEY) == 0) {
        put_labels(out, output, &items);
    } else if (strcmp(kind->key, IMAGEJ_RANGES_KEY) == 0) {
        put_ranges(out, output, &items);
    } else if (strcmp(kind->key, IMAGEJ_LUTS_KEY) == 0) {
        for (int64_t c = 0; c < output->shape->channels; c++)
            put_item(out, item_at(&items, output_source_channel(output, c)));
    } else {
        for (size_t i = 0; i < items.count; i++)
            put_item(out, items.at[i]);
    }
    free(items.at);
    put_field(&out->header,
              unsigned_from_bytes((const uint8_t *)kind->letters, sizeof(uint32_t), true));
    put_field(&out->header, (out->sizes.length - earlier) / sizeof(uint32_t));
}

static void add_items(const tiff_output *output, new_directory *directory)
{
    item_writer out = {0};
    put_field(&out.header, IMAGEJ_MAGIC);
    /* This stands in for the header's size, which is not known yet. */
    put_field(&out.sizes, 0);
    for (const imagej_item_kind *kind = imagej_item_kinds; kind->key; kind++)
        if (imagej_carries(output, kind->key))
            put_kind(&out, output, kind);
    const uint32_t header_bytes = (uint32_t)out.header.length;
    if (out.data.chars)
        text_append(&out.header, out.data.chars, out.data.length);
    directory->values.failed |= out.header.failed || out.sizes.failed || out.data.failed;
    if (out.data.chars && !directory->values.failed) {
        memcpy(out.sizes.chars, &header_bytes, sizeof header_bytes);
        directory_add(directory, TAG_IMAGEJ_BYTE_COUNTS, TAG_TYPE_LONG,
                      out.sizes.length / sizeof(uint32_t), out.sizes.chars);
        directory_add(directory, TAG_IMAGEJ_DATA, TAG_TYPE_BYTE, out.header.length,
                      out.header.chars);
    }
    free(out.header.chars);
    free(out.sizes.chars);
    free(out.data.chars);
}

void imagej_write(const tiff_output *output, new_directory *directory)
{
    add_description(output, directory);
    add_items(output, directory);
}
