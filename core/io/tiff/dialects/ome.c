/* Reads the layout from OME-TIFF's description, which is XML. Each Image element is a series. Its
 * Pixels element gives the dimensions and the spacing, and TiffData elements assign pages to
 * planes.
 *
 * The pages may lie in other files, which a TiffData names by a UUID and a file name. Each file of
 * such a set has the whole description, or else names the file that has it.
 */
#include "io/tiff/dialects/internal.h"

const char *const ome_size_names[] = {"PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"};
const char *const ome_unit_names[] = {"PhysicalSizeXUnit", "PhysicalSizeYUnit",
                                      "PhysicalSizeZUnit"};

/* A description in a file of its own may be this long. */
enum { MAX_COMPANION_BYTES = 1 << 30 };

typedef struct ome_listing {
    tiff_source *source;
    const char *own_uuid; /* This identifies the open file, or is NULL if nothing does. */
    int64_t last_own_page;
} ome_listing;

static bool recognises(const tiff_source *source)
{
    return strstr(source->description, "OME>") && !starts_with(source->description, "ImageJ=");
}

bool ome_may_have_uuid(const char *description, const char *uuid)
{
    /* Only the root element has an attribute of this name. Searching for it spares the parsing of
     * the same long description for each file of a set. */
    const char *own = strstr(description, " UUID=\"");
    return !own || starts_with(own + strlen(" UUID=\""), uuid);
}

static clf_status parse(tiff_source *source, const char *xml, clf_error *err)
{
    clf_error cause;
    const clf_status status = xml_parse(xml, &source->file->memory, &source->xml, &cause);
    return status ? CLF_FAIL(err, status, "its OME description %s", cause.message) : CLF_OK;
}

/* Parses the description that another file holds: a TIFF, or a companion that is all XML. */
static clf_status parse_other_file(tiff_source *source, const input_store *input, clf_error *err)
{
    tiff_file other = {.input = input};
    tag xml = {.directory = {.file = input->file}, .count = input->bytes, .value_bytes = 1};
    const int first_byte = fgetc(input->file);
    if (first_byte == 'I' || first_byte == 'M') {
        clf_status status = tiff_open(&other, input, err);
        if (!status && !TIFFReadDirectory(other.handle))
            status = tiff_failure(&other, err);
        const int64_t first = status ? 0 : (int64_t)TIFFCurrentDirOffset(other.handle);
        xml = find_tag(tag_directory_at(input->file, first), TAG_DESCRIPTION);
    }
    const char *loaded = xml.count <= MAX_COMPANION_BYTES ? tiff_load_tag(&other, xml) : NULL;
    const clf_status status = parse(source, loaded ? loaded : "", err);
    tiff_close(&other);
    return status;
}

static clf_status follow_binary_only(tiff_source *source, const xml_node *link, clf_error *err)
{
    const char *name = xml_attribute(link, "MetadataFile", "");
    input_store input = {0};
    clf_error cause;
    clf_status status = open_file_of_set(source->reader, name, &input, &cause);
    if (!status)
        status = parse_other_file(source, &input, &cause);
    input_store_close(&input);
    if (status)
        return CLF_FAIL(err, status,
                        "its OME description is in another file, %s: %s. To read this file alone, "
                        "name its axes with --axes",
                        name, cause.message);
    return CLF_OK;
}

/* Old and minimal descriptions have Pixels directly under the root. */
static const xml_node *first_image(const xml_node *root)
{
    return xml_child(root, "Pixels") ? root : xml_child(root, "Image");
}

/* Finds out by which UUID the description names the open file. The file's own UUID decides, since
 * files get renamed. Failing that, its name does. A set of one file can only be this one. */
static const char *find_own_uuid(const tiff_source *source, const char *stated)
{
    const char *by_name = NULL, *only = NULL;
    bool has_several = false;
    for (const xml_node *image = first_image(source->xml); image; image = xml_next(image)) {
        for (const xml_node *data = xml_child(xml_child(image, "Pixels"), "TiffData"); data;
             data = xml_next(data)) {
            const xml_node *uuid = xml_child(data, "UUID");
            if (!uuid)
                continue;
            if (stated && strcmp(uuid->text, stated) == 0)
                return stated;
            if (same_name(xml_attribute(uuid, "FileName", ""), os_base_name(source->reader->path)))
                by_name = uuid->text;
            has_several |= only && strcmp(only, uuid->text) != 0;
            only = uuid->text;
        }
    }
    return by_name ? by_name : has_several ? NULL : only;
}

/* Returns the name of the other file that holds a TiffData's pages, or NULL if this one does. */
static const char *other_file_of(const ome_listing *listing, const xml_node *data)
{
    const xml_node *uuid = xml_child(data, "UUID");
    const bool is_own = !uuid || (listing->own_uuid && strcmp(uuid->text, listing->own_uuid) == 0);
    return is_own ? NULL : xml_attribute(uuid, "FileName", "");
}

/* Gives the series the format of its first page in this file, or else the one that Pixels states.
 */
static void find_format(const ome_listing *listing, const xml_node *pixels, tiff_series *series)
{
    const tiff_file *file = listing->source->file;
    const xml_node *data = xml_child(pixels, "TiffData");
    if (!data)
        return;
    while (data && other_file_of(listing, data))
        data = xml_next(data);
    series->is_elsewhere = !data;
    if (data && xml_count(data, "IFD", 0) < (int64_t)file->pages.count)
        series->format = file->pages.at[xml_count(data, "IFD", 0)].format;
    if (data)
        return;
    const char *type = xml_attribute(pixels, "Type", "");
    const element_type *element = element_named(same_name(type, "float") ? "f32" : type);
    const int64_t samples = xml_count(xml_child(pixels, "Channel"), "SamplesPerPixel", 1);
    series->format.width = (uint32_t)xml_count(pixels, "SizeX", 0);
    series->format.height = (uint32_t)xml_count(pixels, "SizeY", 0);
    series->format.samples = (uint16_t)clf_min(clf_max(samples, 1), UINT16_MAX);
    if (element) {
        series->format.bits = (uint16_t)(8 * element->bytes);
        series->format.sample_format = element->kind == 'f'   ? SAMPLEFORMAT_IEEEFP
                                       : element->kind == 'i' ? SAMPLEFORMAT_INT
                                                              : SAMPLEFORMAT_UINT;
    }
}

static clf_status read_pixels(const xml_node *pixels, tiff_series *series, clf_error *err)
{
    tiff_stack *stack = &series->stack;
    const char *order = xml_attribute(pixels, "DimensionOrder", "");
    if (strlen(order) != strlen("XYZCT") || !starts_with(order, "XY") || !strchr(order + 2, 'Z') ||
        !strchr(order + 2, 'C') || !strchr(order + 2, 'T'))
        return BAD_FILE(err, "its OME description has no valid DimensionOrder");
    /* The order lists the fastest axis first, and the stack takes the slowest first. */
    for (const char *letter = order + strlen(order) - 1; letter >= order + strlen("XY"); letter--) {
        int64_t size = xml_count(pixels, (char[]){'S', 'i', 'z', 'e', *letter, '\0'}, 1);
        /* SizeC counts each sample of a pixel. */
        if (*letter == 'C')
            size /= clf_max(series->format.samples, 1);
        stack_add(stack, axis_of(*letter), clf_max(size, 1));
    }
    for (int axis = 0; axis < CLF_AXES; axis++)
        stack_set_spacing(stack, axis, xml_real(pixels, ome_size_names[axis], 0),
                          xml_attribute(pixels, ome_unit_names[axis], "um"));
    stack->frame_seconds = xml_real(pixels, "TimeIncrement", 0) *
                           seconds_in(xml_attribute(pixels, "TimeIncrementUnit", "s"));
    if (stack_plane_count(stack) > MAX_PAGES)
        return BAD_FILE(err, "its description is past the limit of 2^20 pages");
    return CLF_OK;
}

static clf_status add_tiff_data(ome_listing *listing, const xml_node *data, clf_error *err)
{
    tiff_source *source = listing->source;
    const tiff_series *series = &source->series.at[source->series.count - 1];
    const tiff_stack *stack = &series->stack;
    int64_t at[AXIS_COUNT] = {[AXIS_T] = xml_count(data, "FirstT", 0),
                              [AXIS_Z] = xml_count(data, "FirstZ", 0),
                              [AXIS_C] = xml_count(data, "FirstC", 0)};
    /* Some writers count samples here too. */
    if (at[AXIS_C] >= stack_extent(stack, AXIS_C))
        at[AXIS_C] /= clf_max(series->format.samples, 1);
    if (at[AXIS_T] >= stack_extent(stack, AXIS_T) || at[AXIS_Z] >= stack_extent(stack, AXIS_Z) ||
        at[AXIS_C] >= stack_extent(stack, AXIS_C))
        return BAD_FILE(err, "its OME description names a plane that the image lacks");
    page_run run = {.series = source->series.count - 1,
                    .first_plane = stack_index(stack, at),
                    .first_page = xml_count(data, "IFD", 0),
                    .file = other_file_of(listing, data)};
    run.uuid = run.file ? xml_child(data, "UUID")->text : NULL;
    /* NumPlanes is the older name of PlaneCount. */
    const int64_t fallback = xml_attribute(data, "IFD", NULL) ? 1 : ALL_PAGES;
    run.count = xml_count(data, "PlaneCount", xml_count(data, "NumPlanes", fallback));
    /* Among several elements, a count of 0 marks a missing plane. Alone, it stands for all. */
    if (run.count == 0 && data == xml_child(xml_child(series->xml, "Pixels"), "TiffData") &&
        !xml_next(data))
        run.count = ALL_PAGES;
    const int64_t room = stack_plane_count(stack) - run.first_plane;
    if (run.count != ALL_PAGES)
        run.count = clf_min(run.count, room);
    if (!run.file)
        listing->last_own_page =
            clf_max(listing->last_own_page, run.first_page + clf_min(run.count, room) - 1);
    return source_add_run(source, run, err);
}

/* Returns the annotation's element that packs a further axis into an image's Z, C or T, or NULL. */
static const xml_node *find_modulo(const xml_node *root, const xml_node *image, const char *name)
{
    for (const xml_node *note =
             xml_child(xml_child(root, "StructuredAnnotations"), "XMLAnnotation");
         note; note = xml_next(note)) {
        const xml_node *along = xml_child(xml_child(xml_child(note, "Value"), "Modulo"), name);
        for (const xml_node *link = along ? xml_child(image, "AnnotationRef") : NULL; link;
             link = xml_next(link))
            if (strcmp(xml_attribute(link, "ID", ""), xml_attribute(note, "ID", "")) == 0)
                return along;
    }
    return NULL;
}

static clf_status add_image(ome_listing *listing, const xml_node *image, clf_error *err)
{
    tiff_source *source = listing->source;
    const xml_node *pixels = xml_child(image, "Pixels"), *data = xml_child(pixels, "TiffData");
    tiff_series *series;
    CLF_TRY(source_add_series(source, source->first_page, &series, err));
    series->xml = image;
    series->name = xml_attribute(image, "Name", "");
    find_format(listing, pixels, series);
    CLF_TRY(read_pixels(pixels, series, err));
    /* Without any TiffData, the pages come in the order of the planes. */
    if (!data) {
        listing->last_own_page = stack_plane_count(&series->stack) - 1;
        return source_add_run(source, (page_run){source->series.count - 1, .count = ALL_PAGES},
                              err);
    }
    for (; data; data = xml_next(data))
        CLF_TRY(add_tiff_data(listing, data, err));
    return CLF_OK;
}

static clf_status list(tiff_source *source, clf_error *err)
{
    CLF_TRY(parse(source, source->description, err));
    const char *stated_uuid = xml_attribute(source->xml, "UUID", NULL);
    const xml_node *link = xml_child(source->xml, "BinaryOnly");
    if (link)
        CLF_TRY(follow_binary_only(source, link, err));
    ome_listing listing = {source, find_own_uuid(source, stated_uuid)};
    const xml_node *first = first_image(source->xml);
    for (const xml_node *image = first; image; image = xml_next(image)) {
        const xml_node *pixels = xml_child(image, "Pixels");
        /* Among several images, one without TiffData is only mentioned, and has no samples. */
        if (xml_child(pixels, "TiffData") || (pixels && image == first && !xml_next(first)))
            CLF_TRY(add_image(&listing, image, err));
    }
    if (source->series.count == 0)
        return BAD_FILE(err, "its OME description lists no image; name its axes with --axes");
    for (size_t page = (size_t)listing.last_own_page + 1; page < source->file->pages.count; page++)
        source->has_unlisted_pages |= !source->file->pages.at[page].is_preview;
    return CLF_OK;
}

/* OME packs a further axis, such as angles or lifetimes, into Z, C or T. Channels and frames are
 * filtered one by one, so only in Z would it mix unrelated planes. */
static const char *find_problem(const tiff_source *source, const tiff_series *series)
{
    if (stack_extent(&series->stack, AXIS_Z) > 1 &&
        find_modulo(source->xml, series->xml, "ModuloAlongZ"))
        return "slices also run along a further axis, such as angles or phases (ModuloAlongZ)";
    return NULL;
}

static clf_status take_metadata(const tiff_source *source, const chosen_image *image,
                                clf_error *err)
{
    if (!image->series)
        return reader_leaves_behind(source->reader, "the OME description", err);
    const xml_node *element = image->series->xml, *pixels = xml_child(element, "Pixels");
    const page_format *page = &image->decoder->page;
    if (xml_count(pixels, "SizeX", page->width) != page->width ||
        xml_count(pixels, "SizeY", page->height) != page->height)
        reader_warn(source->reader, "its OME description states another size than its pages have, "
                                    "so its spacing and positions may be out of date");
    if (!source->reader->options.axes && find_modulo(source->xml, element, "ModuloAlongT"))
        reader_warn(source->reader, "its frames also run along a further axis, such as lifetimes "
                                    "(ModuloAlongT); --axes can name the axes anew");
    if (!source->reader->options.axes && find_modulo(source->xml, element, "ModuloAlongC"))
        reader_warn(source->reader, "its channels also run along a further axis, such as "
                                    "wavelengths (ModuloAlongC); --axes can name the axes anew");
    return ome_take_metadata(source, image, err);
}

const tiff_dialect ome_dialect = {.recognises = recognises,
                                  .list = list,
                                  .find_problem = find_problem,
                                  .take_metadata = take_metadata,
                                  .holds_measurements = true,
                                  .owns_description = true,
                                  .needs_each_axis_named = true};
