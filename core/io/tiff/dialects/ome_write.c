/* Writes OME's description of one image in one file. Whatever OME_KEY says about the input's
 * channels and planes follows them into the output. */
#include "io/tiff/dialects/internal.h"

#include "base/space.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* This is the tree of OME_KEY. Any of its nodes may be NULL. */
typedef struct kept_description {
    arena memory;
    const xml_node *root, *image, *pixels;
} kept_description;

/* The caller frees `kept->memory`. Returns false if out of memory. */
static bool parse_kept(const tiff_output *output, kept_description *kept)
{
    const char *xml = clf_metadata_get(output->shape->metadata, OME_KEY, NULL);
    *kept = (kept_description){0};
    if (xml && xml_parse(xml, &kept->memory, &kept->root, NULL))
        return false;
    kept->image = xml_child(kept->root, "Image");
    kept->pixels = xml_child(kept->image, "Pixels");
    return true;
}

/* A Channel element describes a page, which may have several samples. Returns the index of the
 * input's element for one of the output's, or -1. */
static int64_t source_element(const tiff_output *output, int64_t element)
{
    const int64_t channel = output_source_channel(output, element * output->style.samples);
    return channel < 0 ? -1 : channel / clf_max(output->as_read.input_samples, 1);
}

/* Returns how far the image's lower edge along the input's x or y lies from the input's own, in the
 * spacing's unit. Returns NaN if the image is turned or sheared so that it has no such edge. */
static double shift_along(const clf_image *shape, int source)
{
    affine to_source;
    if (!find_source_pixels(shape, &to_source))
        return shape->origin[source];
    const double *row = to_source.at[source];
    if ((row[CLF_X] != 0) == (row[CLF_Y] != 0) || row[CLF_Z] != 0)
        return NAN;
    const int axis = row[CLF_X] != 0 ? CLF_X : CLF_Y;
    const double last = (double)(axis == CLF_X ? shape->width : shape->height) - 1;
    const double lowest = row[OFFSET_COLUMN] + fmin(0, row[axis] * last);
    return lowest * shape->spacing[axis] / fabs(row[axis]);
}

clf_status ome_name_losses(clf_writer *writer, const tiff_output *output, clf_error *err)
{
    const char *xml = clf_metadata_get(output->shape->metadata, OME_KEY, NULL);
    const bool has_channels = output_has_source_channels(output);
    if (xml && !has_channels && strstr(xml, "<Channel"))
        CLF_TRY(writer_drops(writer, "OME's channels and wavelengths", err));
    if (xml && !(has_channels && output_has_source_planes(output)) && strstr(xml, "<Plane"))
        CLF_TRY(writer_drops(writer, "OME's positions and times of the planes", err));
    else if (xml && (strstr(xml, "PositionX") || strstr(xml, "PositionY")) &&
             isnan(shift_along(output->shape, CLF_X) + shift_along(output->shape, CLF_Y)))
        CLF_TRY(writer_drops(writer, "OME's positions of the planes along turned axes", err));
    return CLF_OK;
}

static void put_real(text *out, const char *name, double value)
{
    text_format(out, " %s=\"", name);
    append_real(out, value);
    text_format(out, "\"");
}

static void put_children(text *out, const xml_node *parent, const char *left_out)
{
    for (const xml_node *child = parent ? parent->child : NULL; child; child = child->sibling)
        xml_put_element(out, child, left_out);
}

static void start_pixels(text *out, const tiff_output *output)
{
    const clf_image *shape = output->shape;
    const tiff_stack *stack = &output->stack;
    text_format(out,
                "<Pixels ID=\"Pixels:0\" DimensionOrder=\"%s\" Type=\"%s\" SizeX=\"%" PRId64
                "\" SizeY=\"%" PRId64 "\" SizeZ=\"%" PRId64 "\" SizeC=\"%" PRId64
                "\" SizeT=\"%" PRId64 "\"",
                output->style.ome_order,
                shape->type == CLF_F32 ? "float" : element_for(shape->type)->name, shape->width,
                shape->height, shape->depth, shape->channels, output->style.frames);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        if (stack->spacing[axis] > 0) {
            put_real(out, ome_size_names[axis], stack->spacing[axis]);
            xml_put_attribute(out, ome_unit_names[axis],
                              unit_in_ome(stack->unit) ? unit_in_ome(stack->unit) : "pixel");
        }
    }
    if (stack->frame_seconds > 0)
        put_real(out, "TimeIncrement", stack->frame_seconds);
    text_format(out, ">");
}

static void put_channels(text *out, const tiff_output *output, const kept_description *kept)
{
    size_t bytes = 0, used = 0;
    const char *names = clf_metadata_get(output->shape->metadata, CLF_CHANNEL_NAMES, &bytes);
    for (int64_t i = 0; i < stack_extent(&output->stack, AXIS_C); i++) {
        const int64_t index = source_element(output, i);
        const xml_node *channel = index < 0 ? NULL : xml_child(kept->pixels, "Channel");
        for (int64_t k = 0; channel && k < index; k++)
            channel = xml_next(channel);
        text_format(out, "<Channel ID=\"Channel:0:%" PRId64 "\" SamplesPerPixel=\"%d\"", i,
                    output->style.samples);
        const char *name = xml_attribute(channel, "Name", "");
        if (output->style.samples == 1 && used < bytes) {
            name = names + used;
            used += strlen(name) + 1;
        }
        if (*name)
            xml_put_attribute(out, "Name", name);
        xml_put_attributes(out, channel, "ID|SamplesPerPixel|Name");
        text_format(out, ">");
        put_children(out, channel, "");
        text_format(out, "</Channel>");
    }
}

/* Appends a plane's position along x or y, moved with the samples if both units are known. */
static void put_position(text *out, const tiff_output *output, const xml_node *plane, int axis)
{
    static const char *const names[] = {"PositionX", "PositionY"};
    static const char *const unit_names[] = {"PositionXUnit", "PositionYUnit"};
    const char *position = xml_attribute(plane, names[axis], NULL);
    const double metres = metres_in(xml_attribute(plane, unit_names[axis], ""));
    const double shift = shift_along(output->shape, axis) * metres_in(output->stack.unit);
    if (isnan(shift))
        return;
    if (position && metres > 0 && shift != 0)
        put_real(out, names[axis], xml_real(plane, names[axis], 0) + shift / metres);
    else if (position)
        xml_put_attribute(out, names[axis], position);
}

/* Appends a Plane element for each of the output's channels that comes from the plane. */
static void put_plane(text *out, const tiff_output *output, const xml_node *plane)
{
    const int64_t z = xml_count(plane, "TheZ", 0) - output_corner(output, CLF_Z);
    const int64_t source = xml_count(plane, "TheC", 0);
    const bool is_within = z >= 0 && z < output->shape->depth;
    for (int64_t c = 0; is_within && c < stack_extent(&output->stack, AXIS_C); c++) {
        if (source_element(output, c) != source)
            continue;
        text_format(out, "<Plane TheZ=\"%" PRId64 "\" TheC=\"%" PRId64 "\"", z, c);
        put_position(out, output, plane, CLF_X);
        put_position(out, output, plane, CLF_Y);
        xml_put_attributes(out, plane, "TheZ|TheC|PositionX|PositionY");
        text_format(out, "/>");
    }
}

void ome_write(const tiff_output *output, new_directory *directory)
{
    kept_description kept;
    text out = {.failed = !parse_kept(output, &kept)};
    text_format(&out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
                      "<OME xmlns=\"" OME_SCHEMA "\" Creator=\"clfilter\">");
    put_children(&out, kept.root, "Image");
    text_format(&out, "<Image ID=\"Image:0\"");
    if (*xml_attribute(kept.image, "Name", ""))
        xml_put_attributes(&out, kept.image, "");
    text_format(&out, ">");
    put_children(&out, kept.image, "Pixels");
    start_pixels(&out, output);
    put_channels(&out, output, &kept);
    text_format(&out, "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/>",
                stack_plane_count(&output->stack));
    const bool keeps_planes = output_has_source_planes(output);
    for (const xml_node *plane = xml_child(kept.pixels, "Plane"); keeps_planes && plane;
         plane = xml_next(plane))
        put_plane(&out, output, plane);
    text_format(&out, "</Pixels></Image></OME>");
    directory->values.failed |= out.failed;
    if (!out.failed)
        directory_add_text(directory, TAG_DESCRIPTION, out.chars);
    free(out.chars);
    arena_free(&kept.memory);
}
