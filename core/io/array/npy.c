/* NumPy's NPY files, versions 1 to 3, with any real number type, byte order and axis order.
 *
 * A file starts with a magic string, two bytes of version and the header's length. The header is
 * a Python dictionary such as {'descr': '<u2', 'fortran_order': False, 'shape': (9, 11)}. */
#include "io/array/internal.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = 6, MAX_HEADER_BYTES = 1 << 16, HEADER_ALIGNMENT = 64 };
enum { VERSION_BYTES = 2, LENGTH_BYTES_1 = 2, LENGTH_BYTES_2 = 4 };
enum { MAX_QUOTED_CHARACTERS = 20 };

static bool recognises(const char head[SIGNATURE_BYTES])
{
    return memcmp(head, MAGIC, MAGIC_BYTES) == 0;
}

/* Returns where the value of `key` starts in the header, past any opening quote. Returns "" if
 * the key is missing. */
static const char *find_value(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\" :") : "";
}

/* Parses a type such as "<u2", which gives the byte order, the kind and the size in bytes. */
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
                    (int)clf_min(length, MAX_QUOTED_CHARACTERS), code);
}

static clf_status parse_shape(const char *header, int64_t *dimensions, size_t *count,
                              clf_error *err)
{
    const char *at = find_value(header, "shape");
    if (*at++ != '(')
        return BAD_FILE(err, "the header has no shape");
    for (*count = 0;; ++*count) {
        /* Python 2 wrote an L after a long integer. */
        at += strspn(at, " ,L");
        if (*at == ')')
            break;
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

/* Reads the dictionary into `header`, which has MAX_HEADER_BYTES of zeros. */
static clf_status read_header(clf_reader *reader, char *header, clf_error *err)
{
    uint8_t start[MAGIC_BYTES + VERSION_BYTES], length_field[LENGTH_BYTES_2] = {0};
    CLF_TRY(reader_read_bytes(reader, start, sizeof start, err));
    const int version = start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return BAD_FILE(err, "NPY version %d is not known", version);
    CLF_TRY(reader_read_bytes(reader, length_field, version == 1 ? LENGTH_BYTES_1 : LENGTH_BYTES_2,
                              err));
    const size_t length = (size_t)unsigned_from_bytes(length_field, sizeof length_field, false);
    if (length >= MAX_HEADER_BYTES)
        return BAD_FILE(err, "the header is longer than %d bytes", MAX_HEADER_BYTES - 1);
    CLF_TRY(reader_read_bytes(reader, header, length, err));
    reader->data_offset = os_tell(reader->input.file);
    return CLF_OK;
}

static clf_status open_npy(clf_reader *reader, clf_error *err)
{
    stored_array *array = reader->state = calloc(1, sizeof *array);
    char *header = arena_allocate(&reader->memory, MAX_HEADER_BYTES, 1);
    if (!array || !header)
        return OUT_OF_MEMORY(err);
    int64_t dimensions[AXIS_COUNT];
    size_t count;
    CLF_TRY(read_header(reader, header, err));
    CLF_TRY(parse_encoding(header, &array->stored, err));
    CLF_TRY(parse_shape(header, dimensions, &count, err));
    const bool is_fortran_order = *find_value(header, "fortran_order") == 'T';
    const char *axes = reader->options.axes;
    CLF_TRY(axes && strchr(axes, ',')
                ? layout_from_split(dimensions, count, axes, is_fortran_order, &array->layout, err)
                : layout_from_dimensions(dimensions, count, axes, is_fortran_order, &array->layout,
                                         err));
    axes = array->layout.axes;
    CLF_TRY(clf_metadata_set(&reader->shape.metadata, AXES_KEY, axes, strlen(axes), err));
    return array_open(reader, err);
}

/* Writes a header of version 1, padded with blanks so that the elements are aligned. */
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
    const int before = MAGIC_BYTES + VERSION_BYTES + LENGTH_BYTES_1;
    const int ending = (int)strlen(")}\n");
    const int padding = HEADER_ALIGNMENT - (before + length + ending) % HEADER_ALIGNMENT;
    const int total = length + ending + padding;
    const uint8_t version[VERSION_BYTES] = {1, 0};
    const uint8_t length_field[LENGTH_BYTES_1] = {(uint8_t)total, (uint8_t)(total >> 8)};
    fputs(MAGIC, file);
    fwrite(version, 1, sizeof version, file);
    fwrite(length_field, 1, sizeof length_field, file);
    fprintf(file, "%s)}%*s\n", header, padding, "");
}

static clf_status begin(clf_writer *writer, clf_error *err)
{
    const stored_array array = {{element_for(writer->shape.type)},
                                layout_from_image(&writer->shape, writer->frames)};
    write_header(writer->output.file, writer->shape.type, &array.layout);
    return array_begin(writer, array, err);
}

const file_format npy_format = {
    .name = "NPY",
    .extensions = {"npy"},
    .recognises = recognises,
    .open = open_npy,
    .begin = begin,
    ARRAY_FUNCTIONS,
};
