/* NIfTI-1 and -2 in one file, gzipped or not. The header travels as metadata, with its extensions,
 * and the writer changes only what the samples need: so version, byte order, qform and sform stay.
 */
#include "array.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEADER_KEY "nifti_header"

enum {
    SIZE_1 = 348,
    SIZE_2 = 540,
    EXTENDER_BYTES = 4, /* follow the header, and say whether extensions do */
    MAX_HEADER_BYTES = 1 << 28,
    DIMENSIONS = 7,
    RGB = 128,
    RGBA = 2304,
    ALIGNED_SPACE = 2,
    SPACE_UNIT_BITS = 7,
    GZIP_BUFFER_BYTES = 1 << 18,
};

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

/* By field and version. */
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

static const struct {
    int offset;
    char text[9];
    size_t bytes;
} magics[] = {{344, "n+1", 4}, {4, "n+2\0\r\n\x1a\n", 8}};

static const struct {
    int code;
    char kind;
    int bytes;
} datatypes[] = {{2, 'u', 1},    {4, 'i', 2},    {8, 'i', 4},   {16, 'f', 4},
                 {64, 'f', 8},   {256, 'i', 1},  {512, 'u', 2}, {768, 'u', 4},
                 {1024, 'i', 8}, {1280, 'u', 8}, {RGB, 'u', 1}, {RGBA, 'u', 1}};

/* The first three are NIfTI's own, in the order of their codes. */
static const struct {
    const char *name;
    int code;
    double factor;
} units[] = {{"m", 1, 1},     {"mm", 2, 1},  {"um", 3, 1},
             {"nm", 3, 1e-3}, {"cm", 2, 10}, {"inch", 2, 25.4}};

typedef struct header {
    char bytes[SIZE_2];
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

static double get(const header *h, field name, int index)
{
    const size_t bytes = (size_t)places[name][h->is_version_2].bytes;
    number n;
    memcpy(&n, h->bytes + places[name][h->is_version_2].offset + (size_t)index * bytes, bytes);
    swap_bytes(&n, h->is_swapped, bytes);
    if (places[name][h->is_version_2].kind == 'f')
        return bytes == 4 ? n.f4 : n.f8;
    return bytes == 1 ? n.i1 : bytes == 2 ? n.i2 : bytes == 4 ? n.i4 : (double)n.i8;
}

static void set(header *h, field name, int index, double value)
{
    const size_t bytes = (size_t)places[name][h->is_version_2].bytes;
    const bool is_real = places[name][h->is_version_2].kind == 'f';
    number n = is_real && bytes == 4 ? (number){.f4 = (float)value}
               : is_real             ? (number){.f8 = value}
               : bytes == 1          ? (number){.i1 = (int8_t)value}
               : bytes == 2          ? (number){.i2 = (int16_t)value}
               : bytes == 4          ? (number){.i4 = (int32_t)value}
                                     : (number){.i8 = (int64_t)value};
    swap_bytes(&n, h->is_swapped, bytes);
    memcpy(h->bytes + places[name][h->is_version_2].offset + (size_t)index * bytes, &n, bytes);
}

static size_t size_of(const header *h)
{
    return h->is_version_2 ? SIZE_2 : SIZE_1;
}

/* A header starts with its own size, which shows the version and the byte order. */
static bool identify(const void *start, header *h)
{
    memcpy(h->bytes, start, sizeof(int32_t));
    for (int i = 0; i < 4; i++) {
        h->is_version_2 = i / 2;
        h->is_swapped = i % 2;
        if (get(h, HEADER_SIZE, 0) == (double)size_of(h))
            return true;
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

static gzFile open_gzip(FILE *file, const char *mode)
{
    const int copy = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
    gzFile opened = copy >= 0 && lseek(copy, 0, SEEK_SET) == 0 ? gzdopen(copy, mode) : NULL;
    if (opened)
        gzbuffer(opened, GZIP_BUFFER_BYTES);
    else if (copy >= 0)
        close(copy);
    return opened;
}

static int channels_in_datatype(const header *h)
{
    return get(h, DATATYPE, 0) == RGB ? 3 : get(h, DATATYPE, 0) == RGBA ? 4 : 1;
}

/* `extent` is x, y, z, t and the fifth dimension. A colour's channels lie together instead. */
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
    CLF_TRY(reader_bytes(reader, head, sizeof head, err));
    stored_array *array = reader->state;
    if (is_gzip(head) && !(array->compressed = open_gzip(reader->file, "rb")))
        return BAD_FILE(err, "%s", strerror(errno));
    CLF_TRY(array_bytes(reader, 0, head, sizeof head, err));
    if (!identify(head, h))
        return BAD_FILE(err, "it is gzipped, but not NIfTI; unpack it first");
    CLF_TRY(array_bytes(reader, 0, h->bytes, size_of(h), err));
    if (strncmp(h->bytes + magics[h->is_version_2].offset, magics[h->is_version_2].text, 4) != 0)
        return BAD_FILE(err, "it is the header of a .hdr and .img pair; save it as one .nii file");

    /* Some programs leave the offset at 0 when nothing follows the header. */
    const double stated = get(h, VOX_OFFSET, 0), least = (double)size_of(h) + EXTENDER_BYTES;
    if (stated != 0 && !(stated >= least && stated <= MAX_HEADER_BYTES))
        return BAD_FILE(err, "the header puts the data at byte %g, where it cannot be", stated);
    reader->data_offset = (int64_t)fmax(stated, least);
    return CLF_OK;
}

/* With its extensions. */
static clf_status keep_header(clf_reader *reader, clf_error *err)
{
    const size_t bytes = (size_t)reader->data_offset;
    char *all = malloc(bytes);
    clf_status status = all ? array_bytes(reader, 0, all, bytes, err) : OUT_OF_MEMORY(err);
    if (!status)
        status = clf_metadata_set(&reader->shape.metadata, HEADER_KEY, all, bytes, err);
    free(all);
    return status;
}

static clf_status read_encoding(const header *h, encoding *stored, clf_error *err)
{
    for (size_t i = 0; i < CLF_COUNT(datatypes); i++)
        if (datatypes[i].code == get(h, DATATYPE, 0))
            stored->element = element_of(datatypes[i].kind, datatypes[i].bytes);
    if (!stored->element)
        return BAD_FILE(err,
                        "its datatype is %g; complex, 1-bit and 128-bit samples cannot be read",
                        get(h, DATATYPE, 0));
    stored->is_swapped = h->is_swapped;
    const double slope = get(h, SLOPE, 0), stated = get(h, INTERCEPT, 0);
    stored->intercept = isfinite(stated) ? stated : 0;
    if (isfinite(slope) && (slope != 1 || stored->intercept != 0) && channels_in_datatype(h) == 1)
        stored->slope = slope;
    return CLF_OK;
}

static clf_status read_layout(const header *h, array_layout *layout, clf_error *err)
{
    const double count = get(h, DIM, 0);
    if (count < 1 || count > DIMENSIONS)
        return BAD_FILE(err, "the header has %g dimensions, not 1 to 7", count);
    int64_t extent[DIMENSIONS];
    for (int i = 0; i < DIMENSIONS; i++) {
        const double length = i < count ? get(h, DIM, i + 1) : 1;
        if (length < 1 || length > (double)CLF_MAX_SAMPLES)
            return BAD_FILE(err, "dimension %d has the length %g", i + 1, length);
        if (length > 1 && i >= AXIS_COUNT - (channels_in_datatype(h) > 1))
            return BAD_FILE(err, "dimension %d is in use, beyond space, time and channels", i + 1);
        extent[i] = (int64_t)length;
    }
    return lay_out(h, extent, layout, err);
}

static double spacing_in(const header *h, int axis)
{
    const double stated = fabs(get(h, PIXDIM, axis + 1));
    return isfinite(stated) ? stated : 0;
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
    CLF_TRY(keep_header(reader, err));
    reader->info.format = h.is_version_2 ? "NIfTI-2" : "NIfTI-1";
    clf_image *shape = &reader->shape;
    shape->rank = shape->depth > 1 ? 3 : 2;
    for (int axis = 0; axis < CLF_AXES; axis++)
        shape->spacing[axis] = spacing_in(&h, axis);
    const int unit = ((int)get(&h, UNITS, 0) & SPACE_UNIT_BITS) - 1;
    if (unit < 0 || units[unit % 3].code != unit + 1)
        return CLF_OK;
    return clf_metadata_set(&shape->metadata, CLF_SPACING_UNIT, units[unit].name,
                            strlen(units[unit].name), err);
}

/* ---- Writing ------------------------------------------------------------------------------ */

static header new_header(const clf_image *shape, bool is_version_2)
{
    header h = {.is_version_2 = is_version_2};
    set(&h, HEADER_SIZE, 0, (double)size_of(&h));
    memcpy(h.bytes + magics[is_version_2].offset, magics[is_version_2].text,
           magics[is_version_2].bytes);
    for (int i = 0; i <= DIMENSIONS; i++)
        set(&h, PIXDIM, i, 1);
    set(&h, DIM, 0, shape->rank);
    if (!is_cmyk(shape))
        set(&h, DATATYPE, 0, shape->channels == 3 ? RGB : shape->channels == 4 ? RGBA : 0);
    set(&h, SFORM_CODE, 0, ALIGNED_SPACE);
    for (int axis = 0; axis < CLF_AXES; axis++)
        set(&h, SROW, 5 * axis, 1);
    return h;
}

/* Moves the qform's offset by a vector along the voxel axes. */
static void move_qform(header *h, const double along[CLF_AXES])
{
    const double q[] = {get(h, QUATERNION, 0), get(h, QUATERNION, 1), get(h, QUATERNION, 2)};
    const double v[] = {along[0], along[1], get(h, PIXDIM, 0) < 0 ? -along[2] : along[2]};
    const double squares = q[0] * q[0] + q[1] * q[1] + q[2] * q[2];
    const double real = 1 - squares < 1e-7 ? 0 : sqrt(1 - squares);
    const double dot = q[0] * v[0] + q[1] * v[1] + q[2] * v[2];
    for (int i = 0; i < CLF_AXES; i++) {
        const double cross = q[(i + 1) % 3] * v[(i + 2) % 3] - q[(i + 2) % 3] * v[(i + 1) % 3];
        const double turned = (real * real - squares) * v[i] + 2 * (dot * q[i] + real * cross);
        set(h, QOFFSET, i, get(h, QOFFSET, i) + turned);
    }
}

/* Follows a crop or a change of spacing. The origin counts from the first voxel that was read. */
static void set_geometry(header *h, const clf_image *shape)
{
    const char *unit = clf_metadata_get(shape->metadata, CLF_SPACING_UNIT, NULL);
    double factor = 1, moved[CLF_AXES];
    for (size_t i = 0; unit && i < CLF_COUNT(units); i++) {
        if (strcmp(unit, units[i].name) == 0) {
            factor = units[i].factor;
            set(h, UNITS, 0, ((int)get(h, UNITS, 0) & ~SPACE_UNIT_BITS) | units[i].code);
        }
    }
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const double was = spacing_in(h, axis) > 0 ? spacing_in(h, axis) : 1;
        const double is = shape->spacing[axis] > 0 ? shape->spacing[axis] * factor : was;
        moved[axis] = shape->origin[axis] * (shape->spacing[axis] > 0 ? factor : 1);
        for (int row = 0; row < 12; row += 4) {
            const double step = get(h, SROW, row + axis);
            set(h, SROW, row + 3, get(h, SROW, row + 3) + step * moved[axis] / was);
            set(h, SROW, row + axis, step * (is / was));
        }
        if (is != was)
            set(h, PIXDIM, axis + 1, is);
    }
    move_qform(h, moved);
}

static void set_samples(header *h, const clf_image *shape, const element_type *element,
                        int64_t extent[DIMENSIONS])
{
    const bool is_colour =
        shape->type == CLF_U8 && shape->channels > 1 && channels_in_datatype(h) == shape->channels;
    for (size_t i = CLF_COUNT(datatypes); !is_colour && i-- > 0;)
        if (element_of(datatypes[i].kind, datatypes[i].bytes) == element)
            set(h, DATATYPE, 0, datatypes[i].code);
    set(h, BITPIX, 0, 8 * element->bytes * channels_in_datatype(h));
    set(h, SLOPE, 0, 1);
    set(h, INTERCEPT, 0, 0);
    extent[4] /= channels_in_datatype(h);
    for (int i = 0; i < DIMENSIONS; i++) {
        set(h, DIM, i + 1, (double)extent[i]);
        if (extent[i] > 1 && get(h, DIM, 0) <= i)
            set(h, DIM, 0, i + 1);
    }
}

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
    const char *kept = clf_metadata_get(shape->metadata, HEADER_KEY, &length);
    const char *extensions = (char[EXTENDER_BYTES]){0};
    if (kept && length > SIZE_1 && identify(kept, &h) && length > size_of(&h) &&
        h.is_version_2 >= needs_version_2) {
        memcpy(h.bytes, kept, size_of(&h));
        extensions = kept + size_of(&h);
    } else {
        h = new_header(shape, needs_version_2);
        length = size_of(&h) + EXTENDER_BYTES;
    }
    stored_array array = {
        {element_for(shape->type == CLF_F16 ? CLF_F32 : shape->type), h.is_swapped}};
    set(&h, VOX_OFFSET, 0, (double)length);
    set_samples(&h, shape, array.stored.element, extent);
    set_geometry(&h, shape);
    CLF_TRY(lay_out(&h, extent, &array.layout, err));

    if (strcmp(writer->extension, "nii") == 0) {
        fwrite(h.bytes, 1, size_of(&h), writer->file);
        fwrite(extensions, 1, length - size_of(&h), writer->file);
        return array_begin(writer, array, err);
    }
    /* Measured data has no repeats but runs of background, and looking for others is slow. */
    if (!(array.compressed = open_gzip(writer->file, "wb1R")))
        return BAD_FILE(err, "%s", strerror(errno));
    gzfwrite(h.bytes, 1, size_of(&h), array.compressed);
    gzfwrite(extensions, 1, length - size_of(&h), array.compressed);
    return array_begin(writer, array, err);
}

const file_format nifti_format = {"NIfTI",    {"nii", "nii.gz"}, recognises,
                                  open_nifti, ARRAY_FUNCTIONS,   .begin = begin};
