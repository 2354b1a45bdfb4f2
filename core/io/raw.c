/* Bare samples, laid out as the user says. They are written little-endian. */
#include "array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define EXAMPLE "as in --raw 512x512x300,u16,le"

typedef struct raw_layout {
    int64_t extent[AXIS_COUNT], offset;
    int rank;
    encoding stored;
} raw_layout;

/* Moves `*text` past the digits. */
static bool take_count(const char **text, int64_t *count)
{
    const size_t digits = strspn(*text, "0123456789");
    *count = strtoll(*text, NULL, 10);
    *text += digits;
    return digits > 0;
}

static bool take_extents(const char *word, raw_layout *raw)
{
    for (int axis = AXIS_X; axis >= AXIS_Z && take_count(&word, &raw->extent[axis]); axis--) {
        raw->rank = AXIS_X + 1 - axis;
        if (*word != 'x' && *word != 'X')
            return !*word;
        word++;
    }
    return false;
}

static bool take_setting(const char *word, const char *name, int64_t *count)
{
    if (strncasecmp(word, name, strlen(name)) != 0)
        return false;
    word += strlen(name);
    return take_count(&word, count) && !*word;
}

static bool take_word(const char *word, raw_layout *raw)
{
    const bool is_big = !strcasecmp(word, "be") || !strcasecmp(word, "big");
    if (is_big || !strcasecmp(word, "le") || !strcasecmp(word, "little")) {
        raw->stored.is_swapped = is_big != HOST_IS_BIG_ENDIAN;
        return true;
    }
    if (!raw->stored.element && (raw->stored.element = element_named(word)))
        return true;
    return (!raw->rank && take_extents(word, raw)) ||
           take_setting(word, "channels=", &raw->extent[AXIS_C]) ||
           take_setting(word, "frames=", &raw->extent[AXIS_T]) ||
           take_setting(word, "offset=", &raw->offset);
}

static clf_status parse_layout(const char *text, raw_layout *raw, clf_error *err)
{
    *raw = (raw_layout){.extent = {1, 1, 1, 1, 1}, .stored.is_swapped = HOST_IS_BIG_ENDIAN};
    for (size_t length; *(text += strspn(text, ", ")); text += length) {
        char word[WORD_BYTES];
        length = strcspn(text, ", ");
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        if (length >= sizeof word || !take_word(word, raw))
            return CLF_FAIL(err, CLF_ERROR_USAGE,
                            "'%s' has no place in a raw layout, which is WIDTHxHEIGHT[xDEPTH], a "
                            "type such as u16 or f32, and any of le, be, channels=N, frames=N and "
                            "offset=BYTES",
                            word);
    }
    if (!raw->rank || !raw->stored.element)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "a raw file has no header, so give its extents and type, " EXAMPLE);
    return CLF_OK;
}

static clf_status open_raw(clf_reader *reader, clf_error *err)
{
    stored_array *array = reader->state = calloc(1, sizeof *array);
    if (!array)
        return OUT_OF_MEMORY(err);
    raw_layout raw;
    CLF_TRY(parse_layout(reader->options.raw ? reader->options.raw : "", &raw, err));
    double bytes = raw.stored.element->bytes;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        bytes *= (double)raw.extent[axis];
    /* The length is all that can show a mistake in the layout. */
    if (bytes + (double)raw.offset != (double)reader->file_bytes)
        return BAD_FILE(err, "the raw layout needs %.0f bytes, but the file has %" PRId64,
                        bytes + (double)raw.offset, reader->file_bytes);
    array->stored = raw.stored;
    reader->data_offset = raw.offset;
    CLF_TRY(
        layout_from_dimensions(raw.extent, AXIS_COUNT, AXIS_LETTERS, false, &array->layout, err));
    CLF_TRY(array_open(reader, err));
    reader->shape.rank = raw.extent[AXIS_Z] > 1 ? 3 : raw.rank > 1 ? 2 : 1;
    return CLF_OK;
}

static clf_status begin(clf_writer *writer, clf_error *err)
{
    const clf_image *shape = &writer->shape;
    const int64_t extent[] = {writer->frames, shape->depth, shape->height, shape->width,
                              shape->channels};
    stored_array array = {{element_for(shape->type), .is_swapped = HOST_IS_BIG_ENDIAN}};
    CLF_TRY(layout_from_dimensions(extent, AXIS_COUNT, AXIS_LETTERS, false, &array.layout, err));
    return array_begin(writer, array, err);
}

const file_format raw_format = {"raw", {"raw"}, .open = open_raw, ARRAY_FUNCTIONS, .begin = begin};
