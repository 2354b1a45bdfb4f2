/* OME-TIFF's description, which is XML. We read and write that of a single image in a single
 * file: its dimensions, the page of each plane, its spacing and frame interval, and its channel
 * names. */
#include "io/tiff/internal.h"

#include <expat.h>
#include <inttypes.h>
#include <stdlib.h>

static const char *const size_names[] = {"PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"};
static const char *const unit_names[] = {"PhysicalSizeXUnit", "PhysicalSizeYUnit",
                                         "PhysicalSizeZUnit"};

/* These limits keep the time and memory for parsing in proportion to the description's size. A
 * placement is one assignment of a page to a plane. */
enum { MAX_DEPTH = 256, MAX_PLACEMENTS = 4 * MAX_PAGES };

typedef struct ome_parser {
    const page_format *page;
    int64_t pages;
    tiff_stack *stack;
    int images;
    const char *problem; /* This completes the sentence "its OME description ...". */
    text names;          /* Each channel name is followed by a zero byte. */
    int64_t name_count, placements;
    XML_Parser xml;
    int depth;
} ome_parser;

/* Returns an attribute's value, or `fallback`. Expat lists names and values in turn. */
static const char *attribute(const char **attributes, const char *name, const char *fallback)
{
    for (; *attributes; attributes += 2)
        if (strcmp(*attributes, name) == 0)
            return attributes[1];
    return fallback;
}

/* Returns an attribute's count. One that is negative or too large becomes MAX_PAGES + 1, so that
 * the product of three cannot overflow. */
static int64_t count_in(const char **attributes, const char *name, int64_t fallback)
{
    const char *value = attribute(attributes, name, NULL);
    const long long count = value ? strtoll(value, NULL, 10) : fallback;
    return count < 0 || count > MAX_PAGES ? MAX_PAGES + 1 : count;
}

/* Returns an attribute's number, or 0 if it is missing. */
static double real_in(const char **attributes, const char *name)
{
    const char *end;
    return os_parse_double(attribute(attributes, name, ""), &end);
}

/* Returns the seconds in one of OME's units of time, or 0 if the unit is unknown. */
static double seconds_in(const char *unit)
{
    if (strcmp(unit, "ms") == 0)
        return 1e-3;
    if (strcmp(unit, "min") == 0)
        return 60;
    return strcmp(unit, "s") == 0 ? 1 : 0;
}

/* Reads the Pixels element, which gives the dimensions, the spacing and the frame interval. */
static void read_pixels(ome_parser *parser, const char **attributes)
{
    tiff_stack *stack = parser->stack;
    const char *order = attribute(attributes, "DimensionOrder", "");
    if (strlen(order) != strlen("XYZCT") || strncmp(order, "XY", 2) != 0 ||
        !strchr(order + 2, 'Z') || !strchr(order + 2, 'C') || !strchr(order + 2, 'T')) {
        parser->problem = "has no valid DimensionOrder";
        return;
    }
    memcpy(stack->style.ome_order, order, sizeof stack->style.ome_order);
    /* The order lists the fastest axis first, and the stack takes the slowest first. */
    for (const char *letter = order + strlen(order) - 1; letter >= order + strlen("XY"); letter--) {
        char name[sizeof "SizeZ"];
        snprintf(name, sizeof name, "Size%c", *letter);
        const int64_t size = count_in(attributes, name, 1);
        stack_add(stack, axis_of(*letter), *letter == 'C' ? size / parser->page->samples : size);
    }
    /* OME's own unit takes the place of the one in the resolution tags. */
    if (attribute(attributes, size_names[CLF_X], NULL))
        *stack->unit = '\0';
    for (int axis = 0; axis < CLF_AXES; axis++)
        stack_set_spacing(stack, axis, real_in(attributes, size_names[axis]),
                          attribute(attributes, unit_names[axis], "um"));
    const char *time_unit = attribute(attributes, "TimeIncrementUnit", "s");
    stack->style.frame_seconds = real_in(attributes, "TimeIncrement") * seconds_in(time_unit);

    const int64_t planes = stack_plane_count(stack);
    /* stack_describe deals with a file that has too few pages. */
    if (planes > parser->pages)
        return;
    stack->page_of = malloc((size_t)planes * sizeof *stack->page_of);
    for (int64_t i = 0; stack->page_of && i < planes; i++)
        stack->page_of[i] = i;
    if (!stack->page_of)
        parser->problem = "does not fit in memory";
}

/* Reads a TiffData element, which assigns consecutive pages to consecutive planes. */
static void read_tiff_data(ome_parser *parser, const char **attributes)
{
    const int64_t at[AXIS_COUNT] = {[AXIS_T] = count_in(attributes, "FirstT", 0),
                                    [AXIS_Z] = count_in(attributes, "FirstZ", 0),
                                    [AXIS_C] = count_in(attributes, "FirstC", 0)};
    const int64_t first = stack_position(parser->stack, at), page = count_in(attributes, "IFD", 0);
    const int64_t count =
        count_in(attributes, "PlaneCount", attribute(attributes, "IFD", NULL) ? 1 : parser->pages);
    const int64_t planes = stack_plane_count(parser->stack);
    if (at[AXIS_T] >= stack_extent(parser->stack, AXIS_T) ||
        at[AXIS_Z] >= stack_extent(parser->stack, AXIS_Z) ||
        at[AXIS_C] >= stack_extent(parser->stack, AXIS_C) * parser->page->samples)
        parser->problem = "names a plane that the image lacks";
    for (int64_t i = 0; !parser->problem && i < count && first + i < planes; i++) {
        parser->stack->page_of[first + i] = page + i;
        if (page + i >= parser->pages)
            parser->problem = "names a page that the file lacks";
        if (++parser->placements > MAX_PLACEMENTS)
            parser->problem = "names its planes over and over";
    }
}

static void XMLCALL enter_element(void *user, const char *name, const char **attributes)
{
    ome_parser *parser = user;
    const char *namespace_end = strchr(name, ':');
    if (namespace_end)
        name = namespace_end + 1;
    if (++parser->depth > MAX_DEPTH) {
        parser->problem = "nests past the limit of 256";
    } else if (strcmp(name, "Pixels") == 0 && parser->images++) {
        parser->problem = "lists several images; save the one that you want by itself";
    } else if (strcmp(name, "Pixels") == 0) {
        read_pixels(parser, attributes);
    } else if (strcmp(name, "TiffData") == 0 && parser->stack->page_of) {
        read_tiff_data(parser, attributes);
    } else if (strcmp(name, "Channel") == 0 && *attribute(attributes, "Name", "")) {
        const char *channel = attribute(attributes, "Name", "");
        text_append(&parser->names, channel, strlen(channel) + 1);
        parser->name_count++;
    }
    if (parser->problem)
        XML_StopParser(parser->xml, false);
}

static void XMLCALL leave_element(void *user, const char *name)
{
    (void)name;
    ((ome_parser *)user)->depth--;
}

/* Refuses a DOCTYPE with declarations. OME has no use for them, and their entities can expand a
 * few lines into gigabytes. */
static void XMLCALL check_doctype(void *user, const char *name, const char *system_id,
                                  const char *public_id, int has_declarations)
{
    (void)name, (void)system_id, (void)public_id;
    ome_parser *parser = user;
    if (has_declarations) {
        parser->problem = "has a DOCTYPE with declarations";
        XML_StopParser(parser->xml, false);
    }
}

static clf_status parse(ome_parser *parser, const char *xml, clf_error *err)
{
    XML_SetUserData(parser->xml, parser);
    XML_SetElementHandler(parser->xml, enter_element, leave_element);
    XML_SetStartDoctypeDeclHandler(parser->xml, check_doctype);
    const int length = (int)clf_min((int64_t)strlen(xml), INT32_MAX);
    const bool is_parsed = XML_Parse(parser->xml, xml, length, true) != XML_STATUS_ERROR;
    if (parser->problem)
        return BAD_FILE(err, "its OME description %s", parser->problem);
    if (!is_parsed)
        return BAD_FILE(err, "its OME description is damaged: %s",
                        XML_ErrorString(XML_GetErrorCode(parser->xml)));
    if (parser->images == 0)
        return BAD_FILE(err, "its OME description is in another file; name its axes with --axes");
    return parser->names.failed ? OUT_OF_MEMORY(err) : CLF_OK;
}

clf_status ome_read(clf_reader *reader, const char *xml, const page_format *page, int64_t pages,
                    tiff_stack *stack, clf_error *err)
{
    ome_parser parser = {page, pages, stack, .xml = XML_ParserCreate(NULL)};
    clf_status status = parser.xml ? parse(&parser, xml, err) : OUT_OF_MEMORY(err);
    XML_ParserFree(parser.xml);
    const bool names_each_channel =
        !status && page->samples == 1 && parser.name_count == stack_extent(stack, AXIS_C);
    if (names_each_channel)
        status = clf_metadata_set(&reader->shape.metadata, CLF_CHANNEL_NAMES, parser.names.chars,
                                  parser.names.length, err);
    free(parser.names.chars);
    return status;
}

/* Appends an attribute. XML's own characters are escaped, and control characters become blanks. */
static void put_text(text *out, const char *name, const char *value)
{
    text_format(out, " %s=\"", name);
    for (; *value; value++) {
        if (strchr("<>&\"", *value))
            text_format(out, "&#%d;", *value);
        else
            text_append(out, (unsigned char)*value < ' ' ? " " : value, 1);
    }
    text_format(out, "\"");
}

static void put_real(text *out, const char *name, double value)
{
    text_format(out, " %s=\"", name);
    append_real(out, value);
    text_format(out, "\"");
}

void ome_write(text *out, const tiff_stack *stack, const clf_image *shape)
{
    text_format(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
        "<OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\" Creator=\"clfilter\">"
        "<Image ID=\"Image:0\"><Pixels ID=\"Pixels:0\" DimensionOrder=\"%s\" Type=\"%s\" "
        "SizeX=\"%" PRId64 "\" SizeY=\"%" PRId64 "\" SizeZ=\"%" PRId64 "\" SizeC=\"%" PRId64
        "\" SizeT=\"%" PRId64 "\"",
        stack->style.ome_order, shape->type == CLF_F32 ? "float" : element_for(shape->type)->name,
        shape->width, shape->height, shape->depth, shape->channels, stack_extent(stack, AXIS_T));
    for (int axis = 0; axis < CLF_AXES; axis++) {
        if (stack->spacing[axis] > 0) {
            put_real(out, size_names[axis], stack->spacing[axis]);
            put_text(out, unit_names[axis],
                     unit_in_ome(stack->unit) ? unit_in_ome(stack->unit) : "pixel");
        }
    }
    if (stack->style.frame_seconds > 0)
        put_real(out, "TimeIncrement", stack->style.frame_seconds);
    text_format(out, ">");
    size_t bytes = 0;
    const char *name = clf_metadata_get(shape->metadata, CLF_CHANNEL_NAMES, &bytes);
    for (int64_t i = 0, used = 0; i < stack_extent(stack, AXIS_C); i++) {
        text_format(out, "<Channel ID=\"Channel:0:%" PRId64 "\" SamplesPerPixel=\"%d\"", i,
                    stack->style.samples);
        if (stack->style.samples == 1 && (size_t)used < bytes) {
            put_text(out, "Name", name + used);
            used += (int64_t)strlen(name + used) + 1;
        }
        text_format(out, "/>");
    }
    text_format(out, "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/></Pixels></Image></OME>",
                stack_plane_count(stack));
}
