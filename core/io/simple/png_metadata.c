/* Turns a PNG's optional chunks into metadata entries, and back. The chunks that say how to display
 * the samples are never applied, and reach a PNG output unchanged. */
#include "io/simple/internal.h"

#include <math.h>
#include <stdlib.h>

#define KEY_PREFIX     "png."
#define COLOUR_CHUNKS  "PNG's colour chunks"
#define BACKGROUND_KEY KEY_PREFIX "bKGD"

enum { PHYS_X = 0, PHYS_Y = 4, PHYS_UNIT = 8, PHYS_BYTES = 9, PHYS_METRE = 1 };
enum { CENTIMETRES_IN_METRE = 100, BACKGROUND_SAMPLE_BYTES = 2, MAX_NAMED_CHUNKS = 6 };

/* The first COPIED_CHUNKS entries each hold the data of the chunk that their key names. The
 * background's entry holds its chunk's data, and then a byte with the clf_type that it is for. */
enum { COPIED_CHUNKS = 6 };
const metadata_entry png_entries[] = {
    {KEY_PREFIX "gAMA", COLOUR_CHUNKS},
    {KEY_PREFIX "cHRM", COLOUR_CHUNKS},
    {KEY_PREFIX "sRGB", COLOUR_CHUNKS},
    {KEY_PREFIX "cICP", COLOUR_CHUNKS},
    {KEY_PREFIX "mDCV", COLOUR_CHUNKS},
    {KEY_PREFIX "cLLI", COLOUR_CHUNKS},
    {BACKGROUND_KEY, "PNG's background colour"},
    {PNG_TEXT_KEY, "PNG's text chunks"},
    {0},
};

static const char *chunk_of_entry(size_t index)
{
    return png_entries[index].key + strlen(KEY_PREFIX);
}

/* ---- Reading ------------------------------------------------------------------------------ */

typedef struct metadata_walk {
    clf_reader *reader;
    png_texts texts;
    size_t stored_bytes;
    bool is_animated;
    bool has_plain_samples; /* They have 8 or 16 bits, and are no indices into a palette. */
    char unknown[MAX_NAMED_CHUNKS * sizeof "name, "]; /* These chunks are left behind. */
} metadata_walk;

static bool is_among(const chunk *at, const char *names)
{
    return strstr(names, at->name) != NULL;
}

static const char *copied_key(const chunk *at)
{
    for (size_t i = 0; i < COPIED_CHUNKS; i++)
        if (is_chunk(at, chunk_of_entry(i)))
            return png_entries[i].key;
    return NULL;
}

static clf_status take_resolution(clf_image *shape, const uint8_t *data, clf_error *err)
{
    const double x = chunk_number(data, PHYS_X), y = chunk_number(data, PHYS_Y);
    if (data[PHYS_UNIT] != PHYS_METRE)
        return set_resolution(shape, (pixel_density){x, y, NO_UNIT}, err);
    /* Most files mean a whole number of dots per inch, such as 300 for 11811 per metre. */
    const double inch = CENTIMETRES_IN_INCH / CENTIMETRES_IN_METRE;
    const pixel_density dots = {round(x * inch), round(y * inch), PER_INCH};
    if (round(dots.x / inch) == x && round(dots.y / inch) == y)
        return set_resolution(shape, dots, err);
    return set_resolution(
        shape, (pixel_density){x / CENTIMETRES_IN_METRE, y / CENTIMETRES_IN_METRE, PER_CENTIMETRE},
        err);
}

static clf_status take_data(metadata_walk *walk, const chunk *at, uint8_t *data, clf_error *err)
{
    clf_image *shape = &walk->reader->shape;
    if (copied_key(at))
        return clf_metadata_set(&shape->metadata, copied_key(at), data, at->bytes, err);
    if (is_chunk(at, "IHDR")) {
        walk->has_plain_samples =
            at->bytes == IHDR_BYTES && data[IHDR_BITS] >= 8 && !(data[IHDR_COLOUR] & HAS_PALETTE);
        return CLF_OK;
    }
    if (is_chunk(at, "bKGD")) {
        data[at->bytes] = (uint8_t)shape->type;
        return clf_metadata_set(&shape->metadata, BACKGROUND_KEY, data, at->bytes + 1, err);
    }
    if (is_chunk(at, "pHYs"))
        return at->bytes == PHYS_BYTES ? take_resolution(shape, data, err) : CLF_OK;
    if (is_chunk(at, "eXIf"))
        return take_png_exif(walk->reader, data, at->bytes, err);
    return take_text_chunk(walk->reader, at, data, &walk->texts, err);
}

static void note_unknown(metadata_walk *walk, const chunk *at)
{
    const size_t length = strlen(walk->unknown);
    if (!is_among(at, walk->unknown) && length + sizeof ", name" <= sizeof walk->unknown)
        snprintf(walk->unknown + length, sizeof walk->unknown - length, "%s%s", length ? "/" : "",
                 at->name);
}

static clf_status visit_chunk(metadata_walk *walk, const chunk *at, clf_error *err)
{
    /* The first of these are read elsewhere, and the last three would be stale in a new file. */
    if (is_among(at, "PLTE IDAT IEND tRNS iCCP acTL tIME hIST iDOT") ||
        (walk->is_animated && is_among(at, "fcTL fdAT")))
        return CLF_OK;
    if (!copied_key(at) && !is_among(at, "IHDR pHYs eXIf tEXt zTXt iTXt") &&
        !(is_chunk(at, "bKGD") && walk->has_plain_samples)) {
        note_unknown(walk, at);
        return CLF_OK;
    }
    if (at->bytes + CHUNK_EXTRA_BYTES > MAX_PNG_METADATA_BYTES - walk->stored_bytes) {
        walk->texts.is_incomplete = true;
        return CLF_OK;
    }
    walk->stored_bytes += at->bytes + CHUNK_EXTRA_BYTES;
    uint8_t *data;
    CLF_TRY(read_chunk(walk->reader, at, &data, err));
    /* libpng warns of a wrong checksum when it passes the chunk. */
    const clf_status status = data ? take_data(walk, at, data, err) : CLF_OK;
    free(data);
    return status;
}

static clf_status visit_chunks(metadata_walk *walk, clf_error *err)
{
    clf_reader *reader = walk->reader;
    clf_image *shape = &reader->shape;
    for (chunk at = before_first_chunk(reader->data_offset); next_chunk(reader, &at);)
        CLF_TRY(visit_chunk(walk, &at, err));
    const text *others = &walk->texts.others;
    if (others->failed)
        return OUT_OF_MEMORY(err);
    CLF_TRY(clf_metadata_set(&shape->metadata, PNG_TEXT_KEY, others->chars, others->length, err));
    if (!clf_metadata_get(shape->metadata, RESOLUTION_KEY, NULL))
        CLF_TRY(set_resolution(shape, exif_resolution(exif_of(shape)), err));
    if (walk->texts.is_incomplete)
        CLF_TRY(reader_leaves_behind(reader, "PNG metadata that is damaged or too large", err));
    char phrase[sizeof walk->unknown + sizeof "PNG's chunks "];
    snprintf(phrase, sizeof phrase, "PNG's chunk%s %s", strchr(walk->unknown, '/') ? "s" : "",
             walk->unknown);
    return *walk->unknown ? reader_leaves_behind(reader, phrase, err) : CLF_OK;
}

clf_status read_png_metadata(clf_reader *reader, bool is_animated, clf_error *err)
{
    metadata_walk walk = {reader, .is_animated = is_animated};
    const clf_status status = visit_chunks(&walk, err);
    free(walk.texts.others.chars);
    return status;
}

/* ---- Writing ------------------------------------------------------------------------------ */

/* Makes the data of the chunk pHYs. Returns false if the image has no resolution that fits. */
static bool make_resolution(const clf_image *shape, uint8_t data[PHYS_BYTES])
{
    pixel_density own;
    if (!picture_resolution(shape, &own))
        return false;
    own = resolution_in(own, PER_CENTIMETRE);
    own.x *= own.unit == NO_UNIT ? 1 : CENTIMETRES_IN_METRE;
    own.y *= own.unit == NO_UNIT ? 1 : CENTIMETRES_IN_METRE;
    if (!round_resolution(&own, INT32_MAX))
        return false;
    unsigned_to_bytes((uint64_t)own.x, data + PHYS_X, CHUNK_NUMBER_BYTES, true);
    unsigned_to_bytes((uint64_t)own.y, data + PHYS_Y, CHUNK_NUMBER_BYTES, true);
    data[PHYS_UNIT] = own.unit == NO_UNIT ? 0 : PHYS_METRE;
    return true;
}

/* Returns the data of the chunk bKGD, or NULL unless it suits the image's type and colours. */
static const uint8_t *background_of(const clf_image *shape, size_t *bytes)
{
    size_t stored;
    const uint8_t *data = clf_metadata_get(shape->metadata, BACKGROUND_KEY, &stored);
    *bytes = (size_t)(shape->channels < 3 ? 1 : 3) * BACKGROUND_SAMPLE_BYTES;
    return stored == *bytes + 1 && data[*bytes] == shape->type ? data : NULL;
}

bool png_carries(const clf_writer *writer, const char *key)
{
    const clf_image *shape = &writer->shape;
    if (strcmp(key, RESOLUTION_KEY) == 0 || strcmp(key, SPACING_KEY) == 0)
        return make_resolution(shape, (uint8_t[PHYS_BYTES]){0}) && resolution_carries(shape, key);
    if (strcmp(key, CLF_ICC_PROFILE) == 0)
        return png_takes_profile(shape);
    if (strcmp(key, BACKGROUND_KEY) == 0)
        return background_of(shape, &(size_t){0});
    return strncmp(key, KEY_PREFIX, strlen(KEY_PREFIX)) == 0 || strcmp(key, EXIF_KEY) == 0 ||
           strcmp(key, XMP_KEY) == 0 || strcmp(key, IPTC_KEY) == 0;
}

static void append_entry(text *chunks, const char *name, const clf_image *shape, const char *key)
{
    size_t bytes;
    const void *data = clf_metadata_get(shape->metadata, key, &bytes);
    if (data)
        append_chunk(chunks, name, data, bytes);
}

void append_png_metadata(text *chunks, const clf_image *shape)
{
    for (size_t i = 0; i < COPIED_CHUNKS; i++)
        append_entry(chunks, chunk_of_entry(i), shape, png_entries[i].key);
    size_t bytes;
    const uint8_t *background = background_of(shape, &bytes);
    if (background)
        append_chunk(chunks, "bKGD", background, bytes);
    uint8_t density[PHYS_BYTES];
    if (make_resolution(shape, density))
        append_chunk(chunks, "pHYs", density, sizeof density);
    append_entry(chunks, "eXIf", shape, EXIF_KEY);
    append_text_chunks(chunks, shape);
}
