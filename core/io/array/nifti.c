/* NIfTI-1 and NIfTI-2 in a single file, gzipped or not.
 *
 * The reader stores the whole header, with its extensions, in the image's metadata. The writer
 * starts from that header and changes only what the samples need. The version, the byte order
 * and the two transforms from voxels to space, the qform and the sform, are thus preserved. */
#include "io/array/nifti.h"
#include "base/space.h"

#include <math.h>
#include <stdlib.h>

#define HEADER_KEY "nifti_header"

/* These empty entries say what the stored header has, so that other formats can name its loss. */
#define EXTENSIONS_KEY "nifti_has_extensions"
#define STEP_KEY       "nifti_has_step"
#define DETAILS_KEY    "nifti_has_details"

enum {
    EXTENDER_BYTES = 4, /* These bytes follow the header, and say whether extensions come next. */
    MAX_HEADER_BYTES = 1 << 28,
    GZIP_BUFFER_BYTES = 1 << 18,
};

/* These two datatypes hold the u8 channels of a pixel together. */
enum { RGB = 128, RGBA = 2304 };

/* These intents say what the channels are, such as the components of a vector or a matrix. */
enum { FIRST_CHANNEL_INTENT = 1004, LAST_CHANNEL_INTENT = 1010, RGB_INTENT = 2003, RGBA_INTENT };

/* DIM_INFO has two bits for each of the scanner's directions. They name its dimension, from 1. */
enum { FREQUENCY_DIRECTION, PHASE_DIRECTION, SLICE_DIRECTION, DIRECTIONS };
enum { DIRECTION_BITS = 2, DIRECTION_MASK = 3 };

/* These magic strings mark a single file of version 1 and of version 2. */
static const struct {
    int offset;
    char chars[9];
    size_t bytes;
} magics[] = {{344, "n+1", 4}, {4, "n+2\0\r\n\x1a\n", 8}};

/* This table gives the element type of each datatype code. */
static const struct {
    int code;
    char kind;
    int bytes;
} datatypes[] = {{2, 'u', 1},    {4, 'i', 2},    {8, 'i', 4},   {16, 'f', 4},
                 {64, 'f', 8},   {256, 'i', 1},  {512, 'u', 2}, {768, 'u', 4},
                 {1024, 'i', 8}, {1280, 'u', 8}, {RGB, 'u', 1}, {RGBA, 'u', 1}};

static bool is_gzip(const char *head)
{
    return memcmp(head, "\x1f\x8b", 2) == 0;
}

static bool recognises(const char head[SIGNATURE_BYTES])
{
    return is_gzip(head) || identify_header(head, &(header){0});
}

/* Opens a gzip stream from the start of an open file, or returns NULL and sets errno. */
static gzFile open_gzip(FILE *file, const char *mode)
{
    const int descriptor = os_copy_descriptor(file);
    if (descriptor < 0)
        return NULL;
    gzFile opened = gzdopen(descriptor, mode);
    if (opened)
        gzbuffer(opened, GZIP_BUFFER_BYTES);
    else
        os_close_descriptor(descriptor);
    return opened;
}

static int channels_in_datatype(const header *h)
{
    return get_field(h, DATATYPE, 0) == RGB ? 3 : get_field(h, DATATYPE, 0) == RGBA ? 4 : 1;
}

/* Lays out the array from NIfTI's first five dimensions. With a colour datatype, the channels of
 * a pixel lie together and the fifth dimension is not used. */
static clf_status lay_out(const header *h, const int64_t *extent, array_layout *layout,
                          clf_error *err)
{
    const int64_t colours[] = {channels_in_datatype(h), extent[0], extent[1], extent[2], extent[3]};
    return colours[0] > 1 ? layout_from_dimensions(colours, AXIS_COUNT, "cxyzt", true, layout, err)
                          : layout_from_dimensions(extent, AXIS_COUNT, "xyztc", true, layout, err);
}

/* ---- Reading ------------------------------------------------------------------------------ */

static clf_status read_header(clf_reader *reader, header *h, clf_error *err)
{
    char head[sizeof(int32_t)];
    CLF_TRY(reader_read_bytes(reader, head, sizeof head, err));
    stored_array *array = reader->state;
    if (is_gzip(head) && !(array->compressed = open_gzip(reader->input.file, "rb")))
        return SYSTEM_ERROR(err);
    CLF_TRY(array_read_bytes(reader, 0, head, sizeof head, err));
    if (!identify_header(head, h))
        return BAD_FILE(err, "it is gzipped, but not NIfTI; unpack it first");
    CLF_TRY(array_read_bytes(reader, 0, h->bytes, header_bytes(h), err));
    if (strncmp(h->bytes + magics[h->is_version_2].offset, magics[h->is_version_2].chars, 4) != 0)
        return BAD_FILE(err, "it is the header of a .hdr and .img pair; save it as one .nii file");

    /* Some programs leave the offset at 0 when nothing follows the header. */
    const double stated = get_field(h, VOX_OFFSET, 0);
    const double earliest = (double)header_bytes(h) + EXTENDER_BYTES;
    const bool is_in_range = stated >= earliest && stated <= MAX_HEADER_BYTES;
    if (stated != 0 && !is_in_range)
        return BAD_FILE(err, "the header puts the data at byte %g, where it cannot be", stated);
    reader->data_offset = (int64_t)fmax(stated, earliest);
    return CLF_OK;
}

/* Stores everything before the samples, which is the header and its extensions, as metadata. */
static clf_status store_header(clf_reader *reader, clf_error *err)
{
    const size_t bytes = (size_t)reader->data_offset;
    char *all = malloc(bytes);
    clf_status status = all ? array_read_bytes(reader, 0, all, bytes, err) : OUT_OF_MEMORY(err);
    if (!status)
        status = clf_metadata_set(&reader->shape.metadata, HEADER_KEY, all, bytes, err);
    free(all);
    return status;
}

static clf_status read_encoding(const header *h, encoding *stored, clf_error *err)
{
    for (size_t i = 0; i < CLF_COUNT(datatypes); i++)
        if (datatypes[i].code == get_field(h, DATATYPE, 0))
            stored->element = element_of(datatypes[i].kind, datatypes[i].bytes);
    if (!stored->element)
        return BAD_FILE(err,
                        "its datatype is %g; complex, 1-bit and 128-bit samples cannot be read",
                        get_field(h, DATATYPE, 0));
    stored->is_swapped = h->is_swapped;
    const double slope = get_field(h, SLOPE, 0), stated = get_field(h, INTERCEPT, 0);
    stored->intercept = isfinite(stated) ? stated : 0;
    const bool changes_values = slope != 1 || stored->intercept != 0;
    /* NIfTI does not scale its colour datatypes. */
    if (isfinite(slope) && changes_values && channels_in_datatype(h) == 1)
        stored->slope = slope;
    return CLF_OK;
}

static clf_status read_layout(const header *h, array_layout *layout, clf_error *err)
{
    const double count = get_field(h, DIM, 0);
    if (count < 1 || count > DIMENSIONS)
        return BAD_FILE(err, "the header has %g dimensions, not 1 to 7", count);
    /* A datatype with channels of its own leaves no use for the dimension of channels. */
    const int last_usable = channels_in_datatype(h) > 1 ? CHANNEL_DIMENSION - 1 : CHANNEL_DIMENSION;
    int64_t extent[DIMENSIONS];
    for (int i = 0; i < DIMENSIONS; i++) {
        const double length = i < count ? get_field(h, DIM, i + 1) : 1;
        if (length < 1 || length > (double)CLF_MAX_SAMPLES)
            return BAD_FILE(err, "dimension %d has the length %g", i + 1, length);
        if (length > 1 && i > last_usable)
            return BAD_FILE(err, "dimension %d is in use, beyond space, time and channels", i + 1);
        extent[i] = (int64_t)length;
    }
    return lay_out(h, extent, layout, err);
}

/* Returns whether the header says anything that has no counterpart in other formats. */
static bool has_details(const header *h)
{
    static const header_field details[] = {DESCRIPTION, INTENT_CODE, CAL_MIN,
                                           CAL_MAX,     SLICE_CODE,  TIME_OFFSET};
    for (size_t i = 0; i < CLF_COUNT(details); i++)
        if (get_field(h, details[i], 0) != 0)
            return true;
    return false;
}

static clf_status read_metadata(clf_reader *reader, const header *h, clf_error *err)
{
    clf_metadata **metadata = &reader->shape.metadata;
    const char *stored = clf_metadata_get(*metadata, HEADER_KEY, NULL);
    if (stored[header_bytes(h)] && reader->data_offset > (int64_t)header_bytes(h) + EXTENDER_BYTES)
        CLF_TRY(clf_metadata_set(metadata, EXTENSIONS_KEY, "", 0, err));
    if (has_details(h))
        CLF_TRY(clf_metadata_set(metadata, DETAILS_KEY, "", 0, err));
    const double seconds = reader->info.frames > 1 ? nifti_frame_interval(h) : 0;
    const double step = get_field(h, PIXDIM, TIME_DIMENSION + 1);
    if (seconds > 0)
        CLF_TRY(clf_metadata_set(metadata, CLF_FRAME_INTERVAL, &seconds, sizeof seconds, err));
    else if (reader->info.frames > 1 && step > 0 && step != 1)
        CLF_TRY(clf_metadata_set(metadata, STEP_KEY, "", 0, err));
    return nifti_read_space(h, &reader->shape, err);
}

static clf_status open_nifti(clf_reader *reader, clf_error *err)
{
    stored_array *array = reader->state = calloc(1, sizeof *array);
    if (!array)
        return OUT_OF_MEMORY(err);
    header h = {0};
    CLF_TRY(read_header(reader, &h, err));
    CLF_TRY(read_encoding(&h, &array->stored, err));
    CLF_TRY(read_layout(&h, &array->layout, err));
    CLF_TRY(array_open(reader, err));
    CLF_TRY(store_header(reader, err));
    reader->info.format = h.is_version_2 ? "NIfTI-2" : "NIfTI-1";
    clf_image *shape = &reader->shape;
    shape->rank = shape->depth > 1 ? 3 : 2;
    return read_metadata(reader, &h, err);
}

/* ---- Writing ------------------------------------------------------------------------------ */

/* Makes a header for an image that has none to preserve. */
static header new_header(const clf_image *shape, bool is_version_2)
{
    header h = {.is_version_2 = is_version_2};
    set_field(&h, HEADER_SIZE, 0, (double)header_bytes(&h));
    memcpy(h.bytes + magics[is_version_2].offset, magics[is_version_2].chars,
           magics[is_version_2].bytes);
    set_field(&h, DIM, 0, shape->rank);
    if (!is_cmyk(shape))
        set_field(&h, DATATYPE, 0, shape->channels == 3 ? RGB : shape->channels == 4 ? RGBA : 0);
    nifti_start_space(&h);
    return h;
}

/* Updates the datatype, scaling and dimensions. If the datatype takes the channels, they are
 * removed from `extent`. */
static void set_samples(header *h, const clf_image *shape, const element_type *element,
                        int64_t extent[DIMENSIONS])
{
    const bool is_colour =
        shape->type == CLF_U8 && shape->channels > 1 && channels_in_datatype(h) == shape->channels;
    /* The search goes backwards so that plain u8 wins over RGB and RGBA, which have its element. */
    for (size_t i = CLF_COUNT(datatypes); !is_colour && i-- > 0;)
        if (element_of(datatypes[i].kind, datatypes[i].bytes) == element)
            set_field(h, DATATYPE, 0, datatypes[i].code);
    set_field(h, BITPIX, 0, 8 * element->bytes * channels_in_datatype(h));
    set_field(h, SLOPE, 0, 1);
    set_field(h, INTERCEPT, 0, 0);
    extent[CHANNEL_DIMENSION] /= channels_in_datatype(h);
    const bool was_series =
        get_field(h, DIM, 0) == TIME_DIMENSION + 1 && get_field(h, DIM, TIME_DIMENSION + 1) > 1;
    /* One frame out of a series is a plain volume. The loop adds the dimension again if need be. */
    if (was_series)
        set_field(h, DIM, 0, TIME_DIMENSION);
    for (int i = 0; i < DIMENSIONS; i++) {
        set_field(h, DIM, i + 1, (double)extent[i]);
        if (extent[i] > 1 && get_field(h, DIM, 0) <= i)
            set_field(h, DIM, 0, i + 1);
    }
}

static bool needs_version_2(const clf_writer *writer)
{
    const clf_image *shape = &writer->shape;
    const int64_t longest_side = clf_max(clf_max(shape->width, shape->height), shape->depth);
    return clf_max(longest_side, clf_max(writer->frames, shape->channels)) > INT16_MAX;
}

/* Finds the header that the image was read with. Returns false if there is none, or if it is of
 * version 1, whose extents have 16 bits, and the image is too large for that. */
static bool find_original(const clf_writer *writer, header *h)
{
    size_t length = 0;
    const char *original = clf_metadata_get(writer->shape.metadata, HEADER_KEY, &length);
    *h = (header){0};
    if (length <= HEADER_BYTES_1 || !identify_header(original, h) || length <= header_bytes(h))
        return false;
    memcpy(h->bytes, original, header_bytes(h));
    return h->is_version_2 || !needs_version_2(writer);
}

static double stated_extent(const header *h, int index)
{
    return index < get_field(h, DIM, 0) ? get_field(h, DIM, index + 1) : 1;
}

/* Returns whether no channel is one that was read, as with a network's scores. */
static bool has_only_new_channels(const clf_image *shape)
{
    size_t bytes;
    const int64_t *sources = clf_metadata_get(shape->metadata, CLF_SOURCE_CHANNELS, &bytes);
    bool is_new = bytes == (size_t)shape->channels * sizeof *sources;
    for (int64_t i = 0; is_new && i < shape->channels; i++)
        is_new = sources[i] < 0;
    return is_new;
}

/* An intent that describes the channels no longer holds once some are picked or added, and none
 * holds for new channels. */
static bool has_stale_intent(const header *original, const clf_image *shape)
{
    const double code = get_field(original, INTENT_CODE, 0);
    const bool is_about_channels = (code >= FIRST_CHANNEL_INTENT && code <= LAST_CHANNEL_INTENT) ||
                                   code == RGB_INTENT || code == RGBA_INTENT;
    const double channels =
        stated_extent(original, CHANNEL_DIMENSION) * channels_in_datatype(original);
    return (is_about_channels && channels != (double)shape->channels) ||
           (code != 0 && has_only_new_channels(shape));
}

/* The display range is in scaled values, so it outlives the slope. But if the image's type cannot
 * hold one of its ends and the file's could, then the samples have been brought to another scale.
 */
static bool has_stale_display_range(const header *original, const clf_image *shape)
{
    if (has_only_new_channels(shape))
        return get_field(original, CAL_MIN, 0) != 0 || get_field(original, CAL_MAX, 0) != 0;
    encoding stored = {.keeps_int32 = true};
    if (read_encoding(original, &stored, NULL) || decoded_type(&stored) == shape->type ||
        clf_type_is_float(shape->type))
        return false;
    return get_field(original, CAL_MIN, 0) < clf_type_min(shape->type) ||
           get_field(original, CAL_MAX, 0) > clf_type_max(shape->type);
}

/* Returns the header's axis along one of the scanner's directions, or -1 if it names none. */
static int scanner_axis(const header *h, int direction)
{
    const unsigned info = (uint8_t)(int)get_field(h, DIM_INFO, 0);
    return (int)(info >> (DIRECTION_BITS * direction) & DIRECTION_MASK) - 1;
}

/* Returns the image's axis that alone runs along the input's axis `source`, or -1 if none does. */
static int axis_along(const affine *to_source, int source)
{
    int found = -1, count = 0;
    for (int axis = 0; source >= 0 && axis < CLF_AXES; axis++) {
        if (to_source->at[source][axis] != 0) {
            found = axis;
            count++;
        }
    }
    return count == 1 ? found : -1;
}

/* The order in which the scanner took its slices no longer holds once some are cut away, or once
 * they are reversed, shifted or resampled. */
static bool has_stale_slice_order(const header *original, const clf_image *shape)
{
    const int source = scanner_axis(original, SLICE_DIRECTION);
    if (source < 0 || get_field(original, SLICE_CODE, 0) == 0)
        return false;
    affine to_source;
    find_source_pixels(shape, &to_source);
    const int axis = axis_along(&to_source, source);
    const int64_t extent[] = {shape->width, shape->height, shape->depth};
    return axis < 0 || to_source.at[source][axis] != 1 ||
           to_source.at[source][OFFSET_COLUMN] != 0 ||
           stated_extent(original, source) != (double)extent[axis];
}

/* Returns DIM_INFO for the image's own axes. It leaves out a direction that none of them follows.
 */
static int moved_directions(const header *original, const clf_image *shape)
{
    affine to_source;
    if (!find_source_pixels(shape, &to_source))
        return (int)get_field(original, DIM_INFO, 0);
    int info = 0;
    for (int direction = 0; direction < DIRECTIONS; direction++)
        info |= (axis_along(&to_source, scanner_axis(original, direction)) + 1)
                << (DIRECTION_BITS * direction);
    return info;
}

static bool has_lost_direction(const header *original, const clf_image *shape)
{
    header moved = *original;
    set_field(&moved, DIM_INFO, 0, moved_directions(original, shape));
    for (int direction = 0; direction < DIRECTIONS; direction++)
        if (scanner_axis(original, direction) >= 0 && scanner_axis(&moved, direction) < 0)
            return true;
    return false;
}

static bool has_lost_qform(const header *original, const clf_image *shape)
{
    header moved = *original;
    nifti_write_space(&moved, shape);
    return get_field(&moved, QFORM_CODE, 0) != get_field(original, QFORM_CODE, 0);
}

/* These are the fields of an original header that may no longer describe the image. */
static const struct {
    bool (*is_stale)(const header *original, const clf_image *shape);
    const char *phrase;
    header_field fields[3]; /* Unused ones are HEADER_SIZE, which is 0. */
} perishables[] = {
    {has_stale_intent, "the NIfTI intent", {INTENT_CODE, INTENT_NAME}},
    {has_stale_display_range, "the display range", {CAL_MIN, CAL_MAX}},
    {has_stale_slice_order, "the slice timing", {SLICE_CODE, SLICE_START, SLICE_END}},
    /* These two are cleared as their fields are moved. */
    {has_lost_direction, "the scanner's encoding directions"},
    {has_lost_qform, "the qform (only the sform can hold skewed axes)"},
};

static void clear_stale_fields(header *h, const clf_image *shape)
{
    for (size_t i = 0; i < CLF_COUNT(perishables); i++) {
        const bool is_stale = perishables[i].is_stale(h, shape);
        for (size_t k = 0; is_stale && k < CLF_COUNT(perishables[i].fields); k++)
            if (perishables[i].fields[k])
                set_field(h, perishables[i].fields[k], 0, 0);
    }
}

/* Writes the header and its extensions. */
static clf_status begin(clf_writer *writer, clf_error *err)
{
    const clf_image *shape = &writer->shape;
    int64_t extent[DIMENSIONS] = {
        shape->width, shape->height, shape->depth, writer->frames, shape->channels, 1, 1};
    header h;
    size_t length;
    const char *extensions = (char[EXTENDER_BYTES]){0};
    if (find_original(writer, &h)) {
        extensions =
            (const char *)clf_metadata_get(shape->metadata, HEADER_KEY, &length) + header_bytes(&h);
        clear_stale_fields(&h, shape);
        set_field(&h, DIM_INFO, 0, moved_directions(&h, shape));
    } else {
        h = new_header(shape, needs_version_2(writer));
        length = header_bytes(&h) + EXTENDER_BYTES;
    }
    stored_array array = {
        {element_for(shape->type == CLF_F16 ? CLF_F32 : shape->type), h.is_swapped}};
    set_field(&h, VOX_OFFSET, 0, (double)length);
    set_samples(&h, shape, array.stored.element, extent);
    nifti_write_space(&h, shape);
    size_t bytes;
    const double *seconds = clf_metadata_get(shape->metadata, CLF_FRAME_INTERVAL, &bytes);
    if (bytes == sizeof *seconds && writer->frames > 1)
        nifti_set_frame_interval(&h, *seconds);
    CLF_TRY(lay_out(&h, extent, &array.layout, err));

    if (strcmp(writer->extension, "nii") == 0) {
        fwrite(h.bytes, 1, header_bytes(&h), writer->output.file);
        fwrite(extensions, 1, length - header_bytes(&h), writer->output.file);
        return array_begin(writer, array, err);
    }
    /* The mode chooses run-length encoding. Measured data repeats only in its flat background,
     * and searching for other repeats is slow. */
    if (!(array.compressed = open_gzip(writer->output.file, "wb1R")))
        return SYSTEM_ERROR(err);
    gzfwrite(h.bytes, 1, header_bytes(&h), array.compressed);
    gzfwrite(extensions, 1, length - header_bytes(&h), array.compressed);
    return array_begin(writer, array, err);
}

static bool carries(const clf_writer *writer, const char *key)
{
    if (strcmp(key, EXTENSIONS_KEY) == 0 || strcmp(key, DETAILS_KEY) == 0 ||
        strcmp(key, STEP_KEY) == 0)
        return find_original(writer, &(header){0});
    return strcmp(key, SPACING_KEY) == 0 || strcmp(key, CLF_WORLD_TRANSFORM) == 0 ||
           strcmp(key, CLF_FRAME_INTERVAL) == 0;
}

static clf_status name_losses(clf_writer *writer, clf_error *err)
{
    header h;
    const bool has_original = find_original(writer, &h);
    for (size_t i = 0; has_original && i < CLF_COUNT(perishables); i++)
        if (perishables[i].is_stale(&h, &writer->shape))
            CLF_TRY(writer_drops(writer, perishables[i].phrase, err));
    const char *unit = clf_metadata_get(writer->shape.metadata, CLF_SPACING_UNIT, NULL);
    return unit && *unit && metres_in(unit) == 0 ? writer_drops(writer, "the spacing's unit", err)
                                                 : CLF_OK;
}

static const metadata_entry own_entries[] = {
    {CLF_WORLD_TRANSFORM, "the orientation and position"},
    {EXTENSIONS_KEY, "the NIfTI extensions"},
    {STEP_KEY, "the step between frames (which has no unit of time)"},
    {DETAILS_KEY, "NIfTI's further fields (such as the description, intent or display range)"},
    {0},
};

const file_format nifti_format = {
    .name = "NIfTI",
    .extensions = {"nii", "nii.gz"},
    .own_entries = own_entries,
    .recognises = recognises,
    .open = open_nifti,
    .carries = carries,
    .name_losses = name_losses,
    .begin = begin,
    ARRAY_FUNCTIONS,
};
