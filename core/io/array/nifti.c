/* NIfTI-1 and NIfTI-2 in a single file, gzipped or not.
 *
 * The reader stores the whole header, with its extensions, in the image's metadata. The writer
 * starts from that header and changes only what the samples need. The version, the byte order
 * and the two transforms from voxels to space, the qform and the sform, are thus preserved. */
#include "io/array/internal.h"

#include <math.h>
#include <stdlib.h>

#define HEADER_KEY "nifti_header"

enum {
    HEADER_BYTES_1 = 348,
    HEADER_BYTES_2 = 540,
    EXTENDER_BYTES = 4, /* These bytes follow the header, and say whether extensions come next. */
    MAX_HEADER_BYTES = 1 << 28,
    GZIP_BUFFER_BYTES = 1 << 18,
};

/* NIfTI's dimensions are x, y, z, time, channels, and two more that must have the extent 1 here. */
enum { CHANNEL_DIMENSION = 4, DIMENSIONS = 7 };

/* These two datatypes hold the u8 channels of a pixel together. */
enum { RGB = 128, RGBA = 2304 };

/* The sform is a 3x4 matrix, stored by rows, whose last column is the offset. */
enum { SFORM_COLUMNS = 4, SFORM_OFFSET_COLUMN = 3 };

/* This code says that a transform leads to a space that is aligned with some other image. */
enum { ALIGNED_SPACE = 2 };

/* These bits of the units field hold the unit of length, and the others that of time. */
enum { SPACE_UNIT_BITS = 7 };

/* These are the fields of the header that we use. Some of them are arrays. */
typedef enum field {
    HEADER_SIZE,
    DIM,
    DATATYPE,
    BITPIX,
    PIXDIM,
    VOX_OFFSET,
    SLOPE,
    INTERCEPT,
    UNITS,
    QFORM_CODE,
    SFORM_CODE,
    QUATERNION,
    QOFFSET,
    SROW,
} field;

/* This table gives the place and number type of each field, in NIfTI-1 and in NIfTI-2. */
static const struct {
    int offset;
    char kind;
    int bytes;
} places[][2] = {
    [HEADER_SIZE] = {{0, 'i', 4}, {0, 'i', 4}},    [DIM] = {{40, 'i', 2}, {16, 'i', 8}},
    [DATATYPE] = {{70, 'i', 2}, {12, 'i', 2}},     [BITPIX] = {{72, 'i', 2}, {14, 'i', 2}},
    [PIXDIM] = {{76, 'f', 4}, {104, 'f', 8}},      [VOX_OFFSET] = {{108, 'f', 4}, {168, 'i', 8}},
    [SLOPE] = {{112, 'f', 4}, {176, 'f', 8}},      [INTERCEPT] = {{116, 'f', 4}, {184, 'f', 8}},
    [UNITS] = {{123, 'i', 1}, {500, 'i', 4}},      [QFORM_CODE] = {{252, 'i', 2}, {344, 'i', 4}},
    [SFORM_CODE] = {{254, 'i', 2}, {348, 'i', 4}}, [QUATERNION] = {{256, 'f', 4}, {352, 'f', 8}},
    [QOFFSET] = {{268, 'f', 4}, {376, 'f', 8}},    [SROW] = {{280, 'f', 4}, {400, 'f', 8}},
};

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

/* This table gives NIfTI's code for each unit of length. A unit that NIfTI lacks is converted to
 * the code's own unit by `factor`. */
static const struct {
    const char *name;
    int code;
    double factor;
} units[] = {{"m", 1, 1},     {"mm", 2, 1},  {"um", 3, 1},
             {"nm", 3, 1e-3}, {"cm", 2, 10}, {"inch", 2, 25.4}};

/* A header is held as the bytes of the file, and accessed through get_field and set_field. */
typedef struct header {
    char bytes[HEADER_BYTES_2];
    bool is_version_2, is_swapped;
} header;

typedef union number {
    int8_t i1;
    int16_t i2;
    int32_t i4;
    int64_t i8;
    float f4;
    double f8;
} number;

static double get_field(const header *h, field name, int index)
{
    const size_t bytes = (size_t)places[name][h->is_version_2].bytes;
    number n;
    memcpy(&n, h->bytes + places[name][h->is_version_2].offset + (size_t)index * bytes, bytes);
    if (h->is_swapped)
        swap_bytes(&n, 1, bytes);
    if (places[name][h->is_version_2].kind == 'f')
        return bytes == 4 ? n.f4 : n.f8;
    return bytes == 1 ? n.i1 : bytes == 2 ? n.i2 : bytes == 4 ? n.i4 : (double)n.i8;
}

static void set_field(header *h, field name, int index, double value)
{
    const size_t bytes = (size_t)places[name][h->is_version_2].bytes;
    const bool is_real = places[name][h->is_version_2].kind == 'f';
    number n = is_real && bytes == 4 ? (number){.f4 = (float)value}
               : is_real             ? (number){.f8 = value}
               : bytes == 1          ? (number){.i1 = (int8_t)value}
               : bytes == 2          ? (number){.i2 = (int16_t)value}
               : bytes == 4          ? (number){.i4 = (int32_t)value}
                                     : (number){.i8 = (int64_t)value};
    if (h->is_swapped)
        swap_bytes(&n, 1, bytes);
    memcpy(h->bytes + places[name][h->is_version_2].offset + (size_t)index * bytes, &n, bytes);
}

static size_t header_bytes(const header *h)
{
    return h->is_version_2 ? HEADER_BYTES_2 : HEADER_BYTES_1;
}

/* Finds the version and byte order from a header's first field, which is its own size. Returns
 * false if `start` is no NIfTI header. */
static bool identify(const void *start, header *h)
{
    memcpy(h->bytes, start, sizeof(int32_t));
    for (int version = 1; version <= 2; version++) {
        for (int swapped = 0; swapped <= 1; swapped++) {
            h->is_version_2 = version == 2;
            h->is_swapped = swapped;
            if (get_field(h, HEADER_SIZE, 0) == (double)header_bytes(h))
                return true;
        }
    }
    return false;
}

static bool is_gzip(const char *head)
{
    return memcmp(head, "\x1f\x8b", 2) == 0;
}

static bool recognises(const char head[SIGNATURE_BYTES])
{
    return is_gzip(head) || identify(head, &(header){0});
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
    if (!identify(head, h))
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

/* Returns the voxel size along an axis, or 0 if it is unknown. */
static double spacing_in(const header *h, int axis)
{
    const double stated = fabs(get_field(h, PIXDIM, axis + 1));
    return isfinite(stated) ? stated : 0;
}

/* Returns the name of the header's unit of length, or NULL if it states none that is known. */
static const char *unit_in(const header *h)
{
    const int code = (int)get_field(h, UNITS, 0) & SPACE_UNIT_BITS;
    for (size_t i = 0; i < CLF_COUNT(units); i++)
        if (units[i].code == code && units[i].factor == 1)
            return units[i].name;
    return NULL;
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
    for (int axis = 0; axis < CLF_AXES; axis++)
        shape->spacing[axis] = spacing_in(&h, axis);
    const char *unit = unit_in(&h);
    return unit ? clf_metadata_set(&shape->metadata, CLF_SPACING_UNIT, unit, strlen(unit), err)
                : CLF_OK;
}

/* ---- Writing ------------------------------------------------------------------------------ */

/* Makes a header for an image that has none to preserve. Its sform starts as the identity. */
static header new_header(const clf_image *shape, bool is_version_2)
{
    header h = {.is_version_2 = is_version_2};
    set_field(&h, HEADER_SIZE, 0, (double)header_bytes(&h));
    memcpy(h.bytes + magics[is_version_2].offset, magics[is_version_2].chars,
           magics[is_version_2].bytes);
    for (int i = 0; i <= DIMENSIONS; i++)
        set_field(&h, PIXDIM, i, 1);
    set_field(&h, DIM, 0, shape->rank);
    if (!is_cmyk(shape))
        set_field(&h, DATATYPE, 0, shape->channels == 3 ? RGB : shape->channels == 4 ? RGBA : 0);
    set_field(&h, SFORM_CODE, 0, ALIGNED_SPACE);
    for (int axis = 0; axis < CLF_AXES; axis++)
        set_field(&h, SROW, axis * SFORM_COLUMNS + axis, 1);
    return h;
}

/* Moves the qform's offset by a vector that is given along the voxel axes. */
static void move_qform(header *h, const double along[CLF_AXES])
{
    /* The header stores a unit quaternion without its real part. A negative first entry of
     * PIXDIM mirrors the z axis. */
    const double q[] = {get_field(h, QUATERNION, 0), get_field(h, QUATERNION, 1),
                        get_field(h, QUATERNION, 2)};
    const double v[] = {along[0], along[1], get_field(h, PIXDIM, 0) < 0 ? -along[2] : along[2]};
    const double squares = q[0] * q[0] + q[1] * q[1] + q[2] * q[2];
    /* Near a half turn, the real part would be nothing but the rounding error of the others. */
    const double real = 1 - squares < 1e-7 ? 0 : sqrt(1 - squares);
    const double dot = q[0] * v[0] + q[1] * v[1] + q[2] * v[2];
    for (int i = 0; i < CLF_AXES; i++) {
        const double cross = q[(i + 1) % 3] * v[(i + 2) % 3] - q[(i + 2) % 3] * v[(i + 1) % 3];
        const double turned = (real * real - squares) * v[i] + 2 * (dot * q[i] + real * cross);
        set_field(h, QOFFSET, i, get_field(h, QOFFSET, i) + turned);
    }
}

/* Updates the unit, spacing and both transforms after a crop or a change of spacing. The image's
 * origin counts from the first voxel of the file that was read. */
static void set_geometry(header *h, const clf_image *shape)
{
    const char *unit = clf_metadata_get(shape->metadata, CLF_SPACING_UNIT, NULL);
    double factor = 1, moved[CLF_AXES];
    for (size_t i = 0; unit && i < CLF_COUNT(units); i++) {
        if (strcmp(unit, units[i].name) == 0) {
            factor = units[i].factor;
            set_field(h, UNITS, 0,
                      ((int)get_field(h, UNITS, 0) & ~SPACE_UNIT_BITS) | units[i].code);
        }
    }
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const double old_spacing = spacing_in(h, axis) > 0 ? spacing_in(h, axis) : 1;
        const double new_spacing =
            shape->spacing[axis] > 0 ? shape->spacing[axis] * factor : old_spacing;
        moved[axis] = shape->origin[axis] * (shape->spacing[axis] > 0 ? factor : 1);
        for (int row = 0; row < CLF_AXES; row++) {
            const int step_at = row * SFORM_COLUMNS + axis;
            const int offset_at = row * SFORM_COLUMNS + SFORM_OFFSET_COLUMN;
            const double step = get_field(h, SROW, step_at);
            set_field(h, SROW, offset_at,
                      get_field(h, SROW, offset_at) + step * moved[axis] / old_spacing);
            set_field(h, SROW, step_at, step * (new_spacing / old_spacing));
        }
        if (new_spacing != old_spacing)
            set_field(h, PIXDIM, axis + 1, new_spacing);
    }
    move_qform(h, moved);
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
    for (int i = 0; i < DIMENSIONS; i++) {
        set_field(h, DIM, i + 1, (double)extent[i]);
        if (extent[i] > 1 && get_field(h, DIM, 0) <= i)
            set_field(h, DIM, 0, i + 1);
    }
}

/* Writes the header and its extensions. NIfTI-1 has 16-bit extents, so a larger image gets a
 * header of version 2. */
static clf_status begin(clf_writer *writer, clf_error *err)
{
    const clf_image *shape = &writer->shape;
    int64_t extent[DIMENSIONS] = {
        shape->width, shape->height, shape->depth, writer->frames, shape->channels, 1, 1};
    bool needs_version_2 = false;
    for (int i = 0; i < DIMENSIONS; i++)
        needs_version_2 |= extent[i] > INT16_MAX;

    header h = {0};
    size_t length = 0;
    const char *original = clf_metadata_get(shape->metadata, HEADER_KEY, &length);
    const char *extensions = (char[EXTENDER_BYTES]){0};
    const bool has_original =
        original && length > HEADER_BYTES_1 && identify(original, &h) && length > header_bytes(&h);
    if (has_original && (h.is_version_2 || !needs_version_2)) {
        memcpy(h.bytes, original, header_bytes(&h));
        extensions = original + header_bytes(&h);
    } else {
        h = new_header(shape, needs_version_2);
        length = header_bytes(&h) + EXTENDER_BYTES;
    }
    stored_array array = {
        {element_for(shape->type == CLF_F16 ? CLF_F32 : shape->type), h.is_swapped}};
    set_field(&h, VOX_OFFSET, 0, (double)length);
    set_samples(&h, shape, array.stored.element, extent);
    set_geometry(&h, shape);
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
    (void)writer;
    return strcmp(key, SPACING_KEY) == 0 || strcmp(key, HEADER_KEY) == 0;
}

static const metadata_entry own_entries[] = {
    {HEADER_KEY, "the NIfTI header with the orientation and position"},
    {0},
};

const file_format nifti_format = {
    .name = "NIfTI",
    .extensions = {"nii", "nii.gz"},
    .own_entries = own_entries,
    .recognises = recognises,
    .open = open_nifti,
    .carries = carries,
    .begin = begin,
    ARRAY_FUNCTIONS,
};
