/* Raw files, which hold bare samples and no header. The caller describes an input's layout in a
 * string such as "512x512x300,u16,be". An output is packed and little-endian. */
#include "io/array/internal.h"

#include <inttypes.h>
#include <stdlib.h>

#define SEPARATORS ", "

enum { WORD_BYTES = 48 };

typedef struct raw_layout {
    int64_t extent[AXIS_COUNT], offset;
    int rank;
    encoding stored;
} raw_layout;

/* Reads the digits at `*rest` and moves past them. Returns false if there are none. */
static bool parse_count(const char **rest, int64_t *count)
{
    const size_t digits = strspn(*rest, "0123456789");
    *count = strtoll(*rest, NULL, 10);
    *rest += digits;
    return digits > 0;
}

/* Parses a word such as "512x512x300", which has one to three extents. */
static bool parse_extents(const char *word, raw_layout *raw)
{
    for (int axis = AXIS_X; axis >= AXIS_Z && parse_count(&word, &raw->extent[axis]); axis--) {
        raw->rank = AXIS_X + 1 - axis;
        if (*word != 'x' && *word != 'X')
            return !*word;
        word++;
    }
    return false;
}

/* Parses a word such as "frames=3", if it starts with `name`. */
static bool parse_setting(const char *word, const char *name, int64_t *count)
{
    char start[WORD_BYTES];
    snprintf(start, sizeof start, "%.*s", (int)strlen(name), word);
    if (!same_name(start, name))
        return false;
    word += strlen(name);
    return parse_count(&word, count) && !*word;
}

/* Applies one word of the layout. Returns false if the word is unknown, or gives the type or the
 * extents a second time. */
static bool parse_word(const char *word, raw_layout *raw)
{
    const bool is_big = same_name(word, "be") || same_name(word, "big");
    if (is_big || same_name(word, "le") || same_name(word, "little")) {
        raw->stored.is_swapped = is_big != HOST_IS_BIG_ENDIAN;
        return true;
    }
    if (!raw->stored.element && (raw->stored.element = element_named(word)))
        return true;
    return (!raw->rank && parse_extents(word, raw)) ||
           parse_setting(word, "channels=", &raw->extent[AXIS_C]) ||
           parse_setting(word, "frames=", &raw->extent[AXIS_T]) ||
           parse_setting(word, "offset=", &raw->offset);
}

static clf_status parse_layout(const char *rest, raw_layout *raw, clf_error *err)
{
    *raw = (raw_layout){.extent = {1, 1, 1, 1, 1}, .stored.is_swapped = HOST_IS_BIG_ENDIAN};
    for (rest += strspn(rest, SEPARATORS); *rest; rest += strspn(rest, SEPARATORS)) {
        char word[WORD_BYTES];
        const size_t length = strcspn(rest, SEPARATORS);
        snprintf(word, sizeof word, "%.*s", (int)length, rest);
        rest += length;
        if (length >= sizeof word || !parse_word(word, raw))
            return CLF_FAIL(err, CLF_ERROR_USAGE,
                            "'%s' has no place in a raw layout, which is WIDTHxHEIGHT[xDEPTH], a "
                            "type such as u16 or f32, and any of le, be, channels=N, frames=N and "
                            "offset=BYTES",
                            word);
    }
    if (!raw->rank || !raw->stored.element)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "a raw file has no header, so give its extents and type, as in "
                        "--raw 512x512x300,u16,le");
    return CLF_OK;
}

/* Lays out the samples with their depth split by axes such as "tcyx,c=2". */
static clf_status split_depth(clf_reader *reader, const raw_layout *raw, array_layout *layout,
                              clf_error *err)
{
    const char *axes = reader->options.axes;
    const bool has_channels = contains_name(axes, "xc");
    if (raw->extent[AXIS_T] > 1)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "give the frames with either --axes or --raw, not both");
    if (raw->extent[AXIS_C] > 1 && !has_channels)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "the layout has channels, so the axes must end in yxc");
    CLF_TRY(layout_from_split(&raw->extent[AXIS_Z], strlen(has_channels ? "zyxc" : "zyx"), axes,
                              false, layout, err));
    return clf_metadata_set(&reader->shape.metadata, AXES_KEY, layout->axes, strlen(layout->axes),
                            err);
}

/* Axes without extents need not suit the file, because release 1.0 passed over them. */
static clf_status lay_out(clf_reader *reader, const raw_layout *raw, array_layout *layout,
                          clf_error *err)
{
    const char *axes = reader->options.axes;
    if (axes && strchr(axes, ','))
        return split_depth(reader, raw, layout, err);
    if (axes && raw->extent[AXIS_Z] > 1 && !contains_name(axes, "zyx")) {
        clf_error cause;
        if (!split_depth(reader, raw, layout, &cause))
            return CLF_OK;
        reader_warn(reader, "--axes is passed over: %s", cause.message);
    }
    return layout_from_dimensions(raw->extent, AXIS_COUNT, AXIS_LETTERS, false, layout, err);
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
    /* Only the file's length can reveal a mistake in the layout, so it must match exactly. */
    if (bytes + (double)raw.offset != (double)reader->input.bytes)
        return BAD_FILE(err, "the raw layout needs %.0f bytes, but the file has %" PRId64,
                        bytes + (double)raw.offset, reader->input.bytes);
    array->stored = raw.stored;
    reader->data_offset = raw.offset;
    CLF_TRY(lay_out(reader, &raw, &array->layout, err));
    CLF_TRY(array_open(reader, err));
    reader->shape.rank = reader->shape.depth > 1 ? 3 : raw.rank > 1 ? 2 : 1;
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

const file_format raw_format = {
    .name = "raw",
    .extensions = {"raw"},
    .open = open_raw,
    .begin = begin,
    ARRAY_FUNCTIONS,
};
