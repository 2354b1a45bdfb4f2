/* Keeps what an OME description says about the image that is being read: its channel names, and in
 * OME_KEY the elements that an OME output can take over. The rest is named as left behind. */
#include "io/tiff/dialects/internal.h"

#include <stdlib.h>

/* These children of an Image hold for any output. Those of the first list refer to an Instrument.
 */
#define INSTRUMENT_LINKS "InstrumentRef|ObjectiveSettings"
#define IMAGE_PARTS      "AcquisitionDate|Description|ImagingEnvironment|StageLabel"

/* These children of a Channel refer to an Instrument. */
#define CHANNEL_LINKS "LightSourceSettings|DetectorSettings|FilterSetRef|LightPath"

/* These elements would refer to others that are not kept, or describe how the input was stored. */
#define NEVER_KEPT "AnnotationRef|MicrobeamManipulationRef|HashSHA1"

static clf_status take_channel_names(clf_reader *reader, const xml_node *pixels, clf_error *err)
{
    text names = {0};
    int64_t count = 0;
    bool has_any = false;
    for (const xml_node *channel = xml_child(pixels, "Channel"); channel;
         channel = xml_next(channel), count++) {
        const char *name = xml_attribute(channel, "Name", "");
        text_append(&names, name, strlen(name) + 1);
        has_any |= *name != '\0';
    }
    clf_status status = names.failed ? OUT_OF_MEMORY(err) : CLF_OK;
    if (!status && has_any && count == reader->shape.channels)
        status = clf_metadata_set(&reader->shape.metadata, CLF_CHANNEL_NAMES, names.chars,
                                  names.length, err);
    free(names.chars);
    return status;
}

static void put_children(text *out, const xml_node *parent, const char *names, const char *left_out)
{
    for (const xml_node *child = parent->child; child; child = child->sibling)
        if (is_listed(child->name, names))
            xml_put_element(out, child, left_out);
}

/* Returns whether a node has an attribute that is not in the list. */
static bool says_more_than(const xml_node *node, const char *known)
{
    for (size_t i = 0; node->attributes[i]; i += 2)
        if (!is_listed(node->attributes[i], known))
            return true;
    return false;
}

/* Returns whether an image's description holds more than the reader's shape does. */
static bool is_worth_keeping(const xml_node *image, const xml_node *pixels, const clf_image *shape)
{
    bool is_worth = false;
    /* A name that several samples share, as those of an RGB page do, is no name of a channel. */
    const bool has_names = clf_metadata_get(shape->metadata, CLF_CHANNEL_NAMES, NULL) != NULL;
    for (const xml_node *channel = xml_child(pixels, "Channel"); channel && !has_names;
         channel = xml_next(channel))
        is_worth |= *xml_attribute(channel, "Name", "") != '\0';
    for (const xml_node *child = image->child; child; child = child->sibling)
        is_worth |= is_listed(child->name, INSTRUMENT_LINKS "|" IMAGE_PARTS);
    for (const xml_node *child = pixels->child; child; child = child->sibling)
        is_worth |= is_listed(child->name, "Channel|Plane") &&
                    says_more_than(child, "ID|Name|SamplesPerPixel|TheZ|TheC|TheT");
    /* tifffile names an image "Image0" if its caller does not. */
    const char *name = xml_attribute(image, "Name", "");
    return is_worth || (*name && !starts_with(name, "Image"));
}

static clf_status leave_rest_behind(const tiff_source *source, bool keeps_instruments,
                                    clf_error *err)
{
    static const struct {
        const char *elements, *phrase;
    } parts[] = {
        {"StructuredAnnotations", "OME's annotations"},
        {"ROI", "OME's regions of interest"},
        {"Plate|Screen", "OME's plate layout"},
        {"Project|Dataset|Folder|Experiment|Experimenter|ExperimenterGroup|Rights",
         "OME's notes on the experiment"},
    };
    for (size_t i = 0; i < CLF_COUNT(parts); i++) {
        const xml_node *part = source->xml->child;
        while (part &&
               !(is_listed(part->name, parts[i].elements) && (part->child || *part->attributes)))
            part = part->sibling;
        if (part)
            CLF_TRY(reader_leaves_behind(source->reader, parts[i].phrase, err));
    }
    if (!keeps_instruments && xml_child(source->xml, "Instrument"))
        return reader_leaves_behind(source->reader, "OME's description of the microscope", err);
    return CLF_OK;
}

static bool has_same_extent(const chosen_image *image, int axis)
{
    return stack_extent(image->stack, axis) == stack_extent(&image->series->stack, axis);
}

clf_status ome_take_metadata(const tiff_source *source, const chosen_image *image, clf_error *err)
{
    clf_reader *reader = source->reader;
    const xml_node *element = image->series->xml, *pixels = xml_child(element, "Pixels");
    /* Older schemas describe instruments with other elements. */
    const bool keeps_instruments = strcmp(xml_attribute(source->xml, "xmlns", ""), OME_SCHEMA) == 0;
    /* The caller's axes, or the choice of one page, can set the description's indices aside. */
    const bool keeps_channels =
        reader->shape.channels ==
        stack_extent(&image->series->stack, AXIS_C) * image->decoder->page.samples;
    const bool keeps_planes =
        keeps_channels && has_same_extent(image, AXIS_Z) && has_same_extent(image, AXIS_T);
    CLF_TRY(take_channel_names(reader, pixels, err));
    CLF_TRY(leave_rest_behind(source, keeps_instruments, err));
    if (!is_worth_keeping(element, pixels, &reader->shape))
        return CLF_OK;
    if (!keeps_channels)
        CLF_TRY(reader_leaves_behind(reader, "OME's channels and wavelengths", err));
    if (!keeps_planes && xml_child(pixels, "Plane"))
        CLF_TRY(reader_leaves_behind(reader, "OME's positions and times of the planes", err));

    const char *left_out =
        keeps_instruments ? NEVER_KEPT : NEVER_KEPT "|" INSTRUMENT_LINKS "|" CHANNEL_LINKS;
    text kept = {0};
    text_format(&kept, "<OME>");
    put_children(&kept, source->xml, keeps_instruments ? "Instrument" : "", left_out);
    text_format(&kept, "<Image");
    xml_put_attribute(&kept, "Name", xml_attribute(element, "Name", ""));
    text_format(&kept, ">");
    put_children(&kept, element, INSTRUMENT_LINKS "|" IMAGE_PARTS, left_out);
    text_format(&kept, "<Pixels>");
    put_children(&kept, pixels, keeps_channels ? "Channel" : "", left_out);
    put_children(&kept, pixels, keeps_planes ? "Plane" : "", left_out);
    text_format(&kept, "</Pixels></Image></OME>");
    const clf_status status = kept.failed ? OUT_OF_MEMORY(err)
                                          : clf_metadata_set(&reader->shape.metadata, OME_KEY,
                                                             kept.chars, kept.length, err);
    free(kept.chars);
    return status;
}
