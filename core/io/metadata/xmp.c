/* Corrects single properties of an image's XMP packet. All other bytes stay as they are, which an
 * XML library that parsed and rewrote the packet could not promise.
 *
 * RDF lets a property be an attribute, as in tiff:Orientation="6", or an element, as in
 * <tiff:Orientation>6</tiff:Orientation>.
 */
#include "io/metadata/metadata.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

enum { MAX_NAME_BYTES = 96, MAX_PREFIX_BYTES = 48 };

typedef struct xmp_namespace {
    const char *uri, *usual_prefix;
} xmp_namespace;

static const xmp_namespace basic = {"http://ns.adobe.com/xap/1.0/", "xmp"},
                           tiff = {"http://ns.adobe.com/tiff/1.0/", "tiff"},
                           exif = {"http://ns.adobe.com/exif/1.0/", "exif"},
                           note = {"http://ns.adobe.com/xmp/note/", "xmpNote"},
                           gain_map = {"http://ns.adobe.com/hdr-gain-map/1.0/", "hdrgm"},
                           camera = {"http://ns.google.com/photos/1.0/camera/", "GCamera"},
                           container = {"http://ns.google.com/photos/1.0/container/", "Container"};

/* A property's text goes from `start` to `end`, and its value from `value` to `value_end`. */
typedef struct property {
    const char *start, *value, *value_end, *end;
} property;

/* Finds the quoted value of an attribute whose name ends at `rest`. */
static bool find_attribute_value(const char *rest, property *found)
{
    rest += strspn(rest, BLANKS);
    if (*rest != '=')
        return false;
    rest += 1 + strspn(rest + 1, BLANKS);
    if (*rest != '"' && *rest != '\'')
        return false;
    found->value = rest + 1;
    found->value_end = strchr(found->value, *rest);
    found->end = found->value_end ? found->value_end + 1 : NULL;
    return found->end != NULL;
}

/* Gives a property's name with the prefix that the packet declares for its namespace. */
static void qualify(const char *xml, xmp_namespace space, const char *name,
                    char qualified[MAX_NAME_BYTES])
{
    snprintf(qualified, MAX_NAME_BYTES, "%s:%s", space.usual_prefix, name);
    for (const char *at = xml; (at = strstr(at, "xmlns:"));) {
        const char *prefix = at + strlen("xmlns:");
        const size_t length = strcspn(prefix, BLANKS "=");
        at = prefix + length;
        property uri;
        if (length < MAX_PREFIX_BYTES && find_attribute_value(at, &uri) &&
            (size_t)(uri.value_end - uri.value) == strlen(space.uri) &&
            memcmp(uri.value, space.uri, strlen(space.uri)) == 0) {
            snprintf(qualified, MAX_NAME_BYTES, "%.*s:%s", (int)length, prefix, name);
            return;
        }
    }
}

/* Finds the content and the end of an element whose name ends at `rest`. An empty element has no
 * value. */
static bool find_element_value(const char *rest, const char *name, property *found)
{
    const char *bracket = strchr(rest, '>');
    if (bracket && bracket[-1] != '/') {
        char end_tag[MAX_NAME_BYTES + 2];
        snprintf(end_tag, sizeof end_tag, "</%s", name);
        found->value = bracket + 1;
        found->value_end = strstr(bracket, end_tag);
        bracket = found->value_end ? strchr(found->value_end, '>') : NULL;
    }
    found->end = bracket ? bracket + 1 : NULL;
    return found->end != NULL;
}

/* Finds the next property with a qualified name, which starts after the first byte of `from`. */
static bool find_property(const char *from, const char *name, property *found)
{
    for (const char *at = from; *at && (at = strstr(at + 1, name));) {
        const char *rest = at + strlen(name);
        *found = (property){.start = at - 1};
        if (at[-1] == '<' && (*rest == '>' || *rest == '/' || is_blank(*rest)))
            return find_element_value(rest, name, found);
        if (is_blank(at[-1]) && find_attribute_value(rest, found))
            return true;
    }
    return false;
}

/* Gives a property a new value wherever it occurs, or removes it if `value` is NULL. */
static clf_status edit(clf_image *shape, xmp_namespace space, const char *name, const char *value,
                       clf_error *err)
{
    size_t bytes;
    const char *xml = clf_metadata_get(shape->metadata, XMP_KEY, &bytes);
    if (!xml)
        return CLF_OK;
    char qualified[MAX_NAME_BYTES];
    qualify(xml, space, name, qualified);
    text edited = {0};
    const char *rest = xml;
    for (property found; find_property(rest, qualified, &found);) {
        const bool replaces = value && found.value;
        text_append(&edited, rest, (size_t)((replaces ? found.value : found.start) - rest));
        if (replaces)
            text_append(&edited, value, strlen(value));
        rest = replaces ? found.value_end : found.end;
    }
    if (rest == xml)
        return CLF_OK;
    text_append(&edited, rest, bytes - (size_t)(rest - xml));
    const clf_status status = edited.failed ? OUT_OF_MEMORY(err)
                                            : clf_metadata_set(&shape->metadata, XMP_KEY,
                                                               edited.chars, edited.length, err);
    free(edited.chars);
    return status;
}

clf_status xmp_mark_upright(clf_image *shape, clf_error *err)
{
    return edit(shape, tiff, "Orientation", "1", err);
}

bool xmp_lists_attachments(const char *xml)
{
    return strstr(xml, container.uri) || strstr(xml, "http://ns.google.com/photos/dd/1.0/");
}

clf_status xmp_refresh(clf_image *shape, clf_error *err)
{
    char width[24], height[24];
    snprintf(width, sizeof width, "%" PRId64, shape->width);
    snprintf(height, sizeof height, "%" PRId64, shape->height);
    /* The properties that are removed show the old picture, or point at other parts of its file. */
    const struct {
        xmp_namespace space;
        const char *name, *value;
    } edits[] = {
        {tiff, "ImageWidth", width},      {tiff, "ImageLength", height},
        {exif, "PixelXDimension", width}, {exif, "PixelYDimension", height},
        {basic, "Thumbnails", NULL},      {note, "HasExtendedXMP", NULL},
        {container, "Directory", NULL},   {gain_map, "Version", NULL},
        {camera, "MotionPhoto", NULL},    {camera, "MicroVideo", NULL},
    };
    for (size_t i = 0; i < CLF_COUNT(edits); i++)
        CLF_TRY(edit(shape, edits[i].space, edits[i].name, edits[i].value, err));
    return CLF_OK;
}
