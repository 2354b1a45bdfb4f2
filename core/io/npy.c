/* NumPy's NPY, versions 1 to 3: any real number type, byte order and axis order. */
#include "axes.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = 6, MAX_HEADER_BYTES = 1 << 16, HEADER_ALIGNMENT = 64 };

typedef struct element_type {
    const char *code;
    clf_type type;
    bool is_native; /* stored just as `type` is */
} element_type;

static const element_type element_types[] = {
    {"u1", CLF_U8, true},   {"u2", CLF_U16, true},  {"i2", CLF_I16, true},  {"f2", CLF_F16, true},
    {"f4", CLF_F32, true},  {"b1", CLF_U8, true},   {"i1", CLF_I16, false}, {"u4", CLF_F32, false},
    {"i4", CLF_F32, false}, {"u8", CLF_F32, false}, {"i8", CLF_F32, false}, {"f8", CLF_F32, false},
};

typedef struct npy_array {
    const element_type *element;
    size_t element_bytes;
    bool is_swapped;
    array_layout layout;
} npy_array;

static bool recognises(const char head[SIGNATURE_BYTES])
{
    return memcmp(head, MAGIC, MAGIC_BYTES) == 0;
}

/* The text after `key:` in the header's Python dictionary, or "". */
static const char *find_value(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\" :") : "";
}

static clf_status parse_element_type(const char *header, npy_array *array, clf_error *err)
{
    const char *code = find_value(header, "descr");
    const int length = (int)strcspn(code, "'\"");
    for (size_t i = 0; length == 3 && i < CLF_COUNT(element_types); i++) {
        if (strchr("<>|=", code[0]) && memcmp(code + 1, element_types[i].code, 2) == 0) {
            array->element = &element_types[i];
            array->element_bytes = (size_t)(code[2] - '0');
            array->is_swapped = code[0] == (HOST_IS_BIG_ENDIAN ? '<' : '>');
            return CLF_OK;
        }
    }
    if (code[0] == '[')
        return BAD_FILE(err, "the array has a structured type; save one of its fields");
    return BAD_FILE(err,
                    "the array's type is '%.*s'; only integers, booleans and floats of up to "
                    "64 bits can be read",
                    length < 20 ? length : 20, code);
}

static clf_status parse_shape(const char *header, int64_t *dimensions, size_t *count,
                              clf_error *err)
{
    const char *at = find_value(header, "shape");
    if (*at++ != '(')
        return BAD_FILE(err, "the header has no shape");
    double elements = 1;
    for (*count = 0; *(at += strspn(at, " ,L")) != ')'; ++*count) {
        if (*count == AXIS_COUNT)
            return BAD_FILE(err, "the array has more than %d dimensions", AXIS_COUNT);
        char *end;
        dimensions[*count] = strtoll(at, &end, 10);
        if (end == at || dimensions[*count] < 0)
            return BAD_FILE(err, "the header's shape is damaged");
        elements *= (double)dimensions[*count];
        at = end;
    }
    if (*count == 0 || elements == 0)
        return BAD_FILE(err, "the array is %s, not an image", *count ? "empty" : "a single number");
    if (elements > (double)CLF_MAX_SAMPLES)
        return BAD_FILE(err, "the array is past the limit of 2^48 samples");
    return CLF_OK;
}

static clf_status read_header(clf_reader *reader, char *header, clf_error *err)
{
    uint8_t start[MAGIC_BYTES + 2], length[4] = {0};
    CLF_TRY(reader_bytes(reader, start, sizeof start, err));
    const int version = start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return BAD_FILE(err, "NPY version %d is not known", version);
    CLF_TRY(reader_bytes(reader, length, version == 1 ? 2 : 4, err));
    if (length[2] || length[3])
        return BAD_FILE(err, "the header is longer than %d bytes", MAX_HEADER_BYTES - 1);
    CLF_TRY(reader_bytes(reader, header, length[0] + ((size_t)length[1] << 8), err));
    reader->data_offset = ftello(reader->file);
    return CLF_OK;
}

static clf_status open_npy(clf_reader *reader, clf_error *err)
{
    npy_array *array = reader->state = calloc(1, sizeof *array + MAX_HEADER_BYTES);
    if (!array)
        return OUT_OF_MEMORY(err);
    char *header = (char *)(array + 1);
    int64_t dimensions[AXIS_COUNT];
    size_t count;
    CLF_TRY(read_header(reader, header, err));
    CLF_TRY(parse_element_type(header, array, err));
    CLF_TRY(parse_shape(header, dimensions, &count, err));
    array_layout *layout = &array->layout;
    CLF_TRY(layout_from_dimensions(dimensions, count, reader->options.axes,
                                   *find_value(header, "fortran_order") == 'T', layout, err));

    clf_image *shape = &reader->shape;
    shape->type = array->element->type;
    shape->width = layout->extent[AXIS_X];
    shape->height = layout->extent[AXIS_Y];
    shape->depth = layout->extent[AXIS_Z];
    shape->channels = layout->extent[AXIS_C];
    shape->rank = strchr(layout->axes, 'z') ? 3 : strchr(layout->axes, 'y') ? 2 : 1;
    reader->info.frames = layout->extent[AXIS_T];
    CLF_TRY(clf_metadata_set(&shape->metadata, AXES_KEY, layout->axes, count, err));
    double bytes = (double)array->element_bytes;
    for (size_t i = 0; i < count; i++)
        bytes *= (double)dimensions[i];
    return reader_expect(reader, bytes, err);
}

/* Returns false if the value changes. */
static bool convert_element(const npy_array *array, const char *stored, void *sample)
{
    union {
        int8_t i1;
        uint32_t u4;
        int32_t i4;
        uint64_t u8;
        int64_t i8;
        double f8;
    } element;
    void *bytes = array->element->is_native ? sample : &element;
    memcpy(bytes, stored, array->element_bytes);
    if (array->is_swapped)
        swap_bytes(bytes, 1, array->element_bytes);
    if (array->element->is_native)
        return true;
    if (array->element_bytes == 1) {
        *(int16_t *)sample = (int16_t)element.i1;
        return true;
    }
    const char kind = array->element->code[0];
    const bool is_wide = array->element_bytes == 8;
    const long double value = kind == 'f'   ? (long double)element.f8
                              : kind == 'u' ? (long double)(is_wide ? element.u8 : element.u4)
                                            : (long double)(is_wide ? element.i8 : element.i4);
    *(float *)sample = (float)value;
    return *(float *)sample == value || isnan(value);
}

static void convert_frame(const clf_reader *reader, const char *frame, char *samples)
{
    const npy_array *array = reader->state;
    const int64_t *extent = array->layout.extent, *stride = array->layout.stride;
    const int64_t size = (int64_t)array->element_bytes;
    int64_t changed = 0;
    for (int64_t row = 0; row < extent[AXIS_Z] * extent[AXIS_Y]; row++) {
        const int64_t start =
            row / extent[AXIS_Y] * stride[AXIS_Z] + row % extent[AXIS_Y] * stride[AXIS_Y];
        for (int64_t x = 0; x < extent[AXIS_X]; x++) {
            for (int64_t c = 0; c < extent[AXIS_C]; c++) {
                const int64_t index = start + x * stride[AXIS_X] + c * stride[AXIS_C];
                changed += !convert_element(array, frame + index * size, samples);
                samples += clf_type_size(array->element->type);
            }
        }
    }
    const char kind = array->element->code[0];
    if (changed)
        reader_warn(reader, "%" PRId64 " %s%zu values were rounded to f32", changed,
                    kind == 'f'   ? "float"
                    : kind == 'u' ? "uint"
                                  : "int",
                    8 * array->element_bytes);
}

static clf_status read_npy(clf_reader *reader, int64_t frame, void *samples, clf_error *err)
{
    const npy_array *array = reader->state;
    const int64_t offset =
        reader->data_offset + frame * array->layout.stride[AXIS_T] * (int64_t)array->element_bytes;
    if (array->layout.is_packed && array->element->is_native && !array->is_swapped)
        return fseeko(reader->file, offset, SEEK_SET)
                   ? BAD_FILE(err, "%s", strerror(errno))
                   : reader_bytes(reader, samples, clf_image_bytes(&reader->shape), err);
    const size_t bytes = (size_t)reader->file_bytes;
    char *mapped = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fileno(reader->file), 0);
    if (mapped == MAP_FAILED)
        return BAD_FILE(err, "%s", strerror(errno));
    convert_frame(reader, mapped + offset, samples);
    munmap(mapped, bytes);
    return CLF_OK;
}

static void write_header(FILE *file, clf_type type, const array_layout *layout)
{
    const element_type *element = element_types;
    while (element->type != type)
        element++;
    char header[256];
    int length =
        snprintf(header, sizeof header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                 type == CLF_U8       ? '|'
                 : HOST_IS_BIG_ENDIAN ? '>'
                                      : '<',
                 element->code);
    for (const char *letter = layout->axes; *letter; letter++)
        length += snprintf(header + length, sizeof header - (size_t)length, "%" PRId64 ", ",
                           layout->extent[axis_of(*letter)]);
    const int before = MAGIC_BYTES + 4, ending = (int)strlen(")}\n");
    const int padding = HEADER_ALIGNMENT - (before + length + ending) % HEADER_ALIGNMENT;
    const int total = length + ending + padding;
    fprintf(file, MAGIC "%c%c%c%c%s)}%*s\n", 1, 0, total & UINT8_MAX, total >> 8, header, padding,
            "");
}

static clf_status check(const clf_writer *writer, clf_error *err)
{
    const double bytes = (double)writer->frames * (double)clf_image_bytes(&writer->shape);
    if (bytes / (double)clf_type_size(writer->shape.type) > (double)CLF_MAX_SAMPLES)
        return UNFIT(err, "the array is past the limit of 2^48 samples");
    return CLF_OK;
}

static clf_status write_npy(clf_writer *writer, const void *samples, clf_error *err)
{
    const array_layout layout = layout_from_image(&writer->shape, writer->frames);
    const size_t frame_bytes = clf_image_bytes(&writer->shape);
    if (writer->frames_written == 0)
        write_header(writer->file, writer->shape.type, &layout);
    if (layout.is_packed) {
        fwrite(samples, 1, frame_bytes, writer->file);
        return CLF_OK;
    }
    /* In any other order the array is put together in memory. */
    if (!writer->state)
        writer->state = calloc((size_t)writer->frames, frame_bytes);
    if (!writer->state)
        return OUT_OF_MEMORY(err);
    const int64_t size = (int64_t)clf_type_size(writer->shape.type);
    clf_image from = writer->shape, to = writer->shape;
    from.data = (void *)samples;
    to.data = (char *)writer->state + writer->frames_written * layout.stride[AXIS_T] * size;
    to.channel_stride = layout.stride[AXIS_C] * size;
    to.x_stride = layout.stride[AXIS_X] * size;
    to.y_stride = layout.stride[AXIS_Y] * size;
    to.z_stride = layout.stride[AXIS_Z] * size;
    CLF_TRY(clf_image_copy(&from, &to, err));
    if (writer->frames_written + 1 == writer->frames)
        fwrite(writer->state, frame_bytes, (size_t)writer->frames, writer->file);
    return CLF_OK;
}

const file_format npy_format = {"NPY", {"npy"}, recognises, open_npy, read_npy, check, write_npy};
