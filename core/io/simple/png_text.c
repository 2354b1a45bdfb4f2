/* PNG's text chunks, in some of which XMP, IPTC and older files' EXIF travel.
 *
 * A chunk starts with a keyword and a zero byte. In tEXt the text follows at once, and in zTXt it
 * is deflated and follows a byte for the method. iTXt has a flag for deflation, the method, and two
 * strings for the language before its text.
 *
 * ImageMagick and ExifTool store a binary block as a "raw profile". That text has a line with the
 * block's name, a line with its size, and then lines of hexadecimal digits.
 */
#include "io/simple/internal.h"

#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

#define XMP_KEYWORD     "XML:com.adobe.xmp"
#define PROFILE_KEYWORD "Raw profile type "

enum { INFLATE_STEP = 16 << 10, PROFILE_LINE_BYTES = 36, HEX_BITS = 4, HEX_MASK = 0xf };

static const char hex_digits[] = "0123456789abcdef";

/* Appends deflated text to `out`. Returns false if it is damaged, or longer than `most`. */
static bool inflate_text(const uint8_t *deflated, size_t bytes, size_t most, text *out)
{
    z_stream stream = {.next_in = deflated, .avail_in = (uInt)bytes};
    int result = inflateInit(&stream);
    while (result == Z_OK && out->length <= most && !out->failed) {
        uint8_t step[INFLATE_STEP];
        stream.next_out = step;
        stream.avail_out = sizeof step;
        result = inflate(&stream, Z_NO_FLUSH);
        text_append(out, (const char *)step, sizeof step - stream.avail_out);
    }
    inflateEnd(&stream);
    out->failed |= result == Z_MEM_ERROR;
    return result == Z_STREAM_END && out->length <= most;
}

/* Appends a chunk's text to `out`. Returns false if it is damaged, or longer than `most`. */
static bool unpack_text(const chunk *at, const uint8_t *data, size_t most, text *out)
{
    size_t start = strlen((const char *)data) + 1;
    bool is_deflated = is_chunk(at, "zTXt");
    start += is_deflated;
    if (is_chunk(at, "iTXt") && start < at->bytes) {
        is_deflated = data[start];
        start += 2;
        for (int string = 0; string < 2 && start <= at->bytes; string++)
            start += strlen((const char *)data + start) + 1;
    }
    if (start > at->bytes)
        return false;
    if (is_deflated)
        return inflate_text(data + start, at->bytes - start, most, out);
    text_append(out, (const char *)data + start, at->bytes - start);
    return out->length <= most;
}

static int hex_value(char digit)
{
    const char *found = digit ? strchr(hex_digits, digit | ('a' - 'A')) : NULL;
    return found && !is_blank(digit) ? (int)(found - hex_digits) : -1;
}

/* Replaces the text of a raw profile with the block that it spells. Returns false if it is none. */
static bool decode_profile(text *profile)
{
    const char *size_line = profile->length ? strchr(profile->chars + 1, '\n') : NULL;
    if (!size_line)
        return false;
    char *at;
    const long long bytes = strtoll(size_line, &at, 10);
    if (bytes < 1 || bytes > (long long)profile->length / 2)
        return false;
    for (long long i = 0; i < bytes; i++, at += 2) {
        while (is_blank(*at))
            at++;
        const int high = hex_value(at[0]), low = high < 0 ? -1 : hex_value(at[1]);
        if (low < 0)
            return false;
        profile->chars[i] = (char)(high << HEX_BITS | low);
    }
    profile->length = (size_t)bytes;
    return true;
}

static bool starts_with(const void *block, size_t bytes, const char *prefix, size_t prefix_bytes)
{
    return bytes >= prefix_bytes && memcmp(block, prefix, prefix_bytes) == 0;
}

clf_status take_png_exif(clf_reader *reader, const void *block, size_t bytes, clf_error *err)
{
    const size_t skip =
        starts_with(block, bytes, EXIF_PREFIX, sizeof EXIF_PREFIX) ? sizeof EXIF_PREFIX : 0;
    return clf_metadata_set(&reader->shape.metadata, EXIF_KEY, (const char *)block + skip,
                            bytes - skip, err);
}

/* Takes the block of a raw profile of the given kind. The chunks that the standard has for EXIF and
 * XMP win over a profile, whichever comes first. */
static clf_status take_profile(clf_reader *reader, const char *kind, const text *block,
                               clf_error *err)
{
    if (same_name(kind, "iptc") || same_name(kind, "8bim"))
        return reader_take_resources(reader, block->chars, block->length, err);
    const size_t skip = starts_with(block->chars, block->length, XMP_PREFIX, sizeof XMP_PREFIX)
                            ? sizeof XMP_PREFIX
                            : 0;
    const bool is_xmp = skip || same_name(kind, "xmp");
    if (clf_metadata_get(reader->shape.metadata, is_xmp ? XMP_KEY : EXIF_KEY, NULL))
        return CLF_OK;
    return is_xmp ? clf_metadata_set(&reader->shape.metadata, XMP_KEY, block->chars + skip,
                                     block->length - skip, err)
                  : take_png_exif(reader, block->chars, block->length, err);
}

/* Returns the kind of raw profile that a keyword names, or NULL unless it is one that we read. */
static const char *profile_kind(const char *keyword)
{
    static const char *const kinds[] = {"exif", "APP1", "xmp", "iptc", "8bim"};
    if (strncmp(keyword, PROFILE_KEYWORD, strlen(PROFILE_KEYWORD)) != 0)
        return NULL;
    for (size_t i = 0; i < CLF_COUNT(kinds); i++)
        if (same_name(keyword + strlen(PROFILE_KEYWORD), kinds[i]))
            return kinds[i];
    return NULL;
}

clf_status take_text_chunk(clf_reader *reader, const chunk *at, const uint8_t *data,
                           png_texts *texts, clf_error *err)
{
    const char *keyword = (const char *)data, *kind = profile_kind(keyword);
    if (!kind && strcmp(keyword, XMP_KEYWORD) != 0) {
        append_chunk(&texts->others, at->name, data, at->bytes);
        return CLF_OK;
    }
    text content = {0};
    const size_t room = MAX_PNG_METADATA_BYTES - texts->unpacked_bytes;
    bool is_whole = room > 0 && unpack_text(at, data, room, &content) && !content.failed;
    texts->unpacked_bytes += content.length < room ? content.length : room;
    is_whole = is_whole && (!kind || decode_profile(&content));
    texts->is_incomplete |= !is_whole;
    clf_status status = content.failed ? OUT_OF_MEMORY(err) : CLF_OK;
    if (is_whole)
        status = kind ? take_profile(reader, kind, &content, err)
                      : clf_metadata_set(&reader->shape.metadata, XMP_KEY, content.chars,
                                         content.length, err);
    free(content.chars);
    return status;
}

/* Appends a chunk whose data was built as a text, and frees that. */
static void append_built(text *chunks, const char *name, text *data)
{
    chunks->failed |= data->failed;
    append_chunk(chunks, name, data->chars, data->length);
    free(data->chars);
}

static void append_xmp(text *chunks, const char *packet, size_t bytes)
{
    /* The four zero bytes after the keyword's own say that the text is plain, in no language. */
    static const char head[] = XMP_KEYWORD "\0\0\0\0";
    text data = {0};
    text_append(&data, head, sizeof head);
    text_append(&data, packet, bytes);
    append_built(chunks, "iTXt", &data);
}

static void append_iptc(text *chunks, const clf_image *shape)
{
    text resource = {0}, data = {0};
    append_iptc_resource(&resource, shape);
    text_append(&data, PROFILE_KEYWORD "iptc", sizeof PROFILE_KEYWORD "iptc");
    text_format(&data, "\niptc\n%8zu", resource.length);
    for (size_t i = 0; i < resource.length; i++) {
        const uint8_t byte = (uint8_t)resource.chars[i];
        if (i % PROFILE_LINE_BYTES == 0)
            text_append(&data, "\n", 1);
        text_append(&data, (char[]){hex_digits[byte >> HEX_BITS], hex_digits[byte & HEX_MASK]}, 2);
    }
    text_append(&data, "\n", 1);
    data.failed |= resource.failed;
    free(resource.chars);
    append_built(chunks, "tEXt", &data);
}

void append_text_chunks(text *chunks, const clf_image *shape)
{
    size_t bytes;
    const char *packet = clf_metadata_get(shape->metadata, XMP_KEY, &bytes);
    /* Some TIFFs end the packet with a zero byte, which PNG's text may not have. */
    while (bytes > 0 && packet[bytes - 1] == '\0')
        bytes--;
    if (packet)
        append_xmp(chunks, packet, bytes);
    if (clf_metadata_get(shape->metadata, IPTC_KEY, NULL))
        append_iptc(chunks, shape);
    const char *others = clf_metadata_get(shape->metadata, PNG_TEXT_KEY, &bytes);
    if (others)
        text_append(chunks, others, bytes);
}
