/* NumPy's NPY, versions 1 to 3: any real number type, byte order and axis order. */
#include "array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = 6, MAX_HEADER_BYTES = 1 << 16, HEADER_ALIGNMENT = 64 };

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

static clf_status parse_encoding(const char *header, encoding *stored, clf_error *err)
{
    const char *code = find_value(header, "descr");
    const int length = (int)strcspn(code, "'\"");
    if (length == 3 && strchr("<>|=", code[0])) {
        stored->element = element_of(code[1], code[2] - '0');
        stored->is_swapped = code[0] == (HOST_IS_BIG_ENDIAN ? '<' : '>');
        if (stored->element)
            return CLF_OK;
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
    for (*count = 0; *(at += strspn(at, " ,L")) != ')'; ++*count) {
        if (*count == AXIS_COUNT)
            return BAD_FILE(err, "the array has more than %d dimensions", AXIS_COUNT);
        char *end;
        dimensions[*count] = strtoll(at, &end, 10);
        if (end == at || dimensions[*count] < 0)
            return BAD_FILE(err, "the header's shape is damaged");
        at = end;
    }
    return *count ? CLF_OK : BAD_FILE(err, "the array is a single number, not an image");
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
    stored_array *array = reader->state = calloc(1, sizeof *array + MAX_HEADER_BYTES);
    if (!array)
        return OUT_OF_MEMORY(err);
    char *header = (char *)(array + 1);
    int64_t dimensions[AXIS_COUNT];
    size_t count;
    CLF_TRY(read_header(reader, header, err));
    CLF_TRY(parse_encoding(header, &array->stored, err));
    CLF_TRY(parse_shape(header, dimensions, &count, err));
    CLF_TRY(layout_from_dimensions(dimensions, count, reader->options.axes,
                                   *find_value(header, "fortran_order") == 'T', &array->layout,
                                   err));
    CLF_TRY(clf_metadata_set(&reader->shape.metadata, AXES_KEY, array->layout.axes, count, err));
    return array_open(reader, err);
}

static void write_header(FILE *file, clf_type type, const array_layout *layout)
{
    const element_type *element = element_for(type);
    char header[256];
    int length =
        snprintf(header, sizeof header, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                 type == CLF_U8       ? '|'
                 : HOST_IS_BIG_ENDIAN ? '>'
                                      : '<',
                 element->kind, element->bytes);
    for (const char *letter = layout->axes; *letter; letter++)
        length += snprintf(header + length, sizeof header - (size_t)length, "%" PRId64 ", ",
                           layout->extent[axis_of(*letter)]);
    const int before = MAGIC_BYTES + 4, ending = (int)strlen(")}\n");
    const int padding = HEADER_ALIGNMENT - (before + length + ending) % HEADER_ALIGNMENT;
    const int total = length + ending + padding;
    fprintf(file, MAGIC "%c%c%c%c%s)}%*s\n", 1, 0, total & UINT8_MAX, total >> 8, header, padding,
            "");
}

static clf_status begin(clf_writer *writer, clf_error *err)
{
    const stored_array array = {{element_for(writer->shape.type)},
                                layout_from_image(&writer->shape, writer->frames)};
    write_header(writer->file, writer->shape.type, &array.layout);
    return array_begin(writer, array, err);
}

const file_format npy_format = {"NPY",    {"npy"},         recognises,
                                open_npy, ARRAY_FUNCTIONS, .begin = begin};
