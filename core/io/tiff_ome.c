/* The XML of an OME-TIFF that holds one image: its axes, spacing and channel names. */
#include "tiff_format.h"

#include <expat.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const size_names[] = {"PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"};
static const char *const unit_names[] = {"PhysicalSizeXUnit", "PhysicalSizeYUnit",
                                         "PhysicalSizeZUnit"};

/* These keep the time and memory of a description in proportion to its size. */
enum { MOST_DEPTH = 256, MOST_PLACEMENTS = 4 * MAX_PAGES };

typedef struct ome_parser {
    const page_format *page;
    int64_t pages;
    tiff_stack *stack;
    int images;
    const char *problem;
    FILE *names;
    int64_t name_count, placements;
    XML_Parser xml;
    int depth;
} ome_parser;

static const char *attribute(const char **attributes, const char *name, const char *fallback)
{
    for (; *attributes; attributes += 2)
        if (strcmp(*attributes, name) == 0)
            return attributes[1];
    return fallback;
}

static int64_t count_in(const char **attributes, const char *name, int64_t fallback)
{
    const char *text = attribute(attributes, name, NULL);
    const long long count = text ? strtoll(text, NULL, 10) : fallback;
    return count < 0 || count > MAX_PAGES ? MAX_PAGES + 1 : count;
}

static void take_pixels(ome_parser *p, const char **attributes)
{
    tiff_stack *stack = p->stack;
    const char *order = attribute(attributes, "DimensionOrder", "");
    if (strlen(order) != strlen("XYZCT") || strncmp(order, "XY", 2) != 0 ||
        !strchr(order + 2, 'Z') || !strchr(order + 2, 'C') || !strchr(order + 2, 'T')) {
        p->problem = "has no valid DimensionOrder";
        return;
    }
    memcpy(stack->style.ome_order, order, sizeof stack->style.ome_order);
    for (const char *letter = order + 4; letter >= order + 2; letter--) {
        const int64_t size = count_in(attributes, (char[]){'S', 'i', 'z', 'e', *letter, 0}, 1);
        stack_add(stack, axis_of(*letter), *letter == 'C' ? size / p->page->samples : size);
    }
    if (attribute(attributes, size_names[CLF_X], NULL))
        *stack->unit = '\0';
    for (int axis = 0; axis < CLF_AXES; axis++)
        stack_set_spacing(stack, axis,
                          parse_real(attribute(attributes, size_names[axis], ""), NULL),
                          attribute(attributes, unit_names[axis], "um"));
    const char *time_unit = attribute(attributes, "TimeIncrementUnit", "s");
    stack->style.frame_seconds = parse_real(attribute(attributes, "TimeIncrement", ""), NULL) *
                                 (!strcmp(time_unit, "ms")    ? 1e-3
                                  : !strcmp(time_unit, "min") ? 60
                                                              : !strcmp(time_unit, "s"));

    const int64_t planes = stack_extent(stack, AXIS_COUNT);
    if (planes > p->pages)
        return;
    stack->page_of = malloc((size_t)planes * sizeof *stack->page_of);
    for (int64_t i = 0; stack->page_of && i < planes; i++)
        stack->page_of[i] = i;
    if (!stack->page_of)
        p->problem = "does not fit in memory";
}

static void take_tiff_data(ome_parser *p, const char **attributes)
{
    const int64_t at[AXIS_COUNT] = {[AXIS_T] = count_in(attributes, "FirstT", 0),
                                    [AXIS_Z] = count_in(attributes, "FirstZ", 0),
                                    [AXIS_C] = count_in(attributes, "FirstC", 0)};
    const int64_t first = stack_position(p->stack, at), page = count_in(attributes, "IFD", 0);
    const int64_t count =
        count_in(attributes, "PlaneCount", attribute(attributes, "IFD", NULL) ? 1 : p->pages);
    const int64_t planes = stack_extent(p->stack, AXIS_COUNT);
    if (at[AXIS_T] >= stack_extent(p->stack, AXIS_T) ||
        at[AXIS_Z] >= stack_extent(p->stack, AXIS_Z) ||
        at[AXIS_C] >= stack_extent(p->stack, AXIS_C) * p->page->samples)
        p->problem = "names a plane that the image lacks";
    for (int64_t i = 0; !p->problem && i < count && first + i < planes; i++) {
        p->stack->page_of[first + i] = page + i;
        if (page + i >= p->pages)
            p->problem = "names a page that the file lacks";
        if (++p->placements > MOST_PLACEMENTS)
            p->problem = "names its planes over and over";
    }
}

static void XMLCALL take_element(void *user, const char *name, const char **attributes)
{
    ome_parser *p = user;
    name = strchr(name, ':') ? strchr(name, ':') + 1 : name;
    if (++p->depth > MOST_DEPTH) {
        p->problem = "nests past the limit of 256";
    } else if (strcmp(name, "Pixels") == 0 && p->images++) {
        p->problem = "lists several images; save the one that you want by itself";
    } else if (strcmp(name, "Pixels") == 0) {
        take_pixels(p, attributes);
    } else if (strcmp(name, "TiffData") == 0 && p->stack->page_of) {
        take_tiff_data(p, attributes);
    } else if (strcmp(name, "Channel") == 0 && *attribute(attributes, "Name", "")) {
        fprintf(p->names, "%s%c", attribute(attributes, "Name", ""), 0);
        p->name_count++;
    }
    if (p->problem)
        XML_StopParser(p->xml, false);
}

static void XMLCALL leave_element(void *user, const char *name)
{
    (void)name;
    ((ome_parser *)user)->depth--;
}

/* OME has no use for declarations, and their entities can make gigabytes of a few lines. */
static void XMLCALL take_doctype(void *user, const char *name, const char *system_id,
                                 const char *public_id, int has_declarations)
{
    (void)name, (void)system_id, (void)public_id;
    ome_parser *p = user;
    if (has_declarations) {
        p->problem = "has a DOCTYPE with declarations";
        XML_StopParser(p->xml, false);
    }
}

clf_status ome_read(clf_reader *reader, const char *xml, const page_format *page, int64_t pages,
                    tiff_stack *stack, clf_error *err)
{
    char *names = NULL;
    size_t name_bytes;
    ome_parser p = {page, pages, stack, .names = open_memstream(&names, &name_bytes)};
    XML_Parser parser = p.xml = XML_ParserCreate(NULL);
    clf_status status = parser && p.names ? CLF_OK : OUT_OF_MEMORY(err);
    if (!status) {
        XML_SetUserData(parser, &p);
        XML_SetElementHandler(parser, take_element, leave_element);
        XML_SetStartDoctypeDeclHandler(parser, take_doctype);
        if (!XML_Parse(parser, xml, (int)strnlen(xml, INT32_MAX), true) && !p.problem)
            status = BAD_FILE(err, "its OME description is damaged: %s",
                              XML_ErrorString(XML_GetErrorCode(parser)));
        else if (p.problem || !p.images)
            status =
                BAD_FILE(err, "its OME description %s",
                         p.problem ? p.problem : "is in another file; name its axes with --axes");
    }
    XML_ParserFree(parser);
    if (p.names && fclose(p.names) == 0 && !status && page->samples == 1 &&
        p.name_count == stack_extent(stack, AXIS_C))
        status =
            clf_metadata_set(&reader->shape.metadata, CLF_CHANNEL_NAMES, names, name_bytes, err);
    free(names);
    return status;
}

static void put_text(FILE *out, const char *name, const char *text)
{
    fprintf(out, " %s=\"", name);
    for (; *text; text++)
        fprintf(out, strchr("<>&\"", *text) ? "&#%d;" : "%c",
                (unsigned char)*text < ' ' ? ' ' : *text);
    fputc('"', out);
}

static void put_real(FILE *out, const char *name, double value)
{
    fprintf(out, " %s=\"", name);
    print_real(out, value);
    fputc('"', out);
}

void ome_write(FILE *out, const tiff_stack *stack, const clf_image *shape)
{
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
            "<OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\" Creator=\"clfilter\">"
            "<Image ID=\"Image:0\"><Pixels ID=\"Pixels:0\" DimensionOrder=\"%s\" Type=\"%s\" "
            "SizeX=\"%" PRId64 "\" SizeY=\"%" PRId64 "\" SizeZ=\"%" PRId64 "\" SizeC=\"%" PRId64
            "\" SizeT=\"%" PRId64 "\"",
            stack->style.ome_order,
            shape->type == CLF_F32 ? "float" : element_for(shape->type)->name, shape->width,
            shape->height, shape->depth, shape->channels, stack_extent(stack, AXIS_T));
    for (int axis = 0; axis < CLF_AXES; axis++) {
        if (stack->spacing[axis] > 0) {
            put_real(out, size_names[axis], stack->spacing[axis]);
            put_text(out, unit_names[axis],
                     unit_in_ome(stack->unit) ? unit_in_ome(stack->unit) : "pixel");
        }
    }
    if (stack->style.frame_seconds > 0)
        put_real(out, "TimeIncrement", stack->style.frame_seconds);
    fputc('>', out);
    size_t bytes = 0;
    const char *name = clf_metadata_get(shape->metadata, CLF_CHANNEL_NAMES, &bytes);
    for (int64_t i = 0, used = 0; i < stack_extent(stack, AXIS_C); i++) {
        fprintf(out, "<Channel ID=\"Channel:0:%" PRId64 "\" SamplesPerPixel=\"%d\"", i,
                stack->style.samples);
        if (stack->style.samples == 1 && (size_t)used < bytes) {
            put_text(out, "Name", name + used);
            used += (int64_t)strlen(name + used) + 1;
        }
        fputs("/>", out);
    }
    fprintf(out, "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/></Pixels></Image></OME>",
            stack_extent(stack, AXIS_COUNT));
}
