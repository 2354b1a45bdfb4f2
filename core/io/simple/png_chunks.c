/* Walks along the chunks of a PNG, and reads and writes single ones. */
#include "io/simple/internal.h"

#include <stdlib.h>
#include <zlib.h>

enum { WIDE_BITS = 16, ACTL_BYTES = 8 };

chunk before_first_chunk(int64_t start)
{
    return (chunk){.end = start + PNG_SIGNATURE_BYTES};
}

bool is_chunk(const chunk *at, const char *name)
{
    return strcmp(at->name, name) == 0;
}

uint32_t chunk_number(const uint8_t *data, size_t offset)
{
    return (uint32_t)unsigned_from_bytes(data + offset, CHUNK_NUMBER_BYTES, true);
}

static bool read_at(const clf_reader *reader, int64_t offset, void *to, size_t bytes)
{
    return os_seek(reader->input.file, offset, SEEK_SET) &&
           fread(to, 1, bytes, reader->input.file) == bytes;
}

bool next_chunk(const clf_reader *reader, chunk *at)
{
    uint8_t head[CHUNK_HEAD_BYTES];
    if (is_chunk(at, "IEND") || !read_at(reader, at->end, head, sizeof head))
        return false;
    chunk next = {.data = at->end + CHUNK_HEAD_BYTES, .bytes = chunk_number(head, 0)};
    next.end = next.data + (int64_t)next.bytes + CHUNK_NUMBER_BYTES;
    for (size_t i = 0; i < CHUNK_NAME_BYTES; i++) {
        const char letter = next.name[i] = (char)head[CHUNK_NUMBER_BYTES + i];
        if (!(letter >= 'A' && letter <= 'Z') && !(letter >= 'a' && letter <= 'z'))
            return false;
    }
    if (next.end > reader->input.bytes)
        return false;
    *at = next;
    return true;
}

static uint32_t checksum(const char *name, const void *data, size_t bytes)
{
    const uLong of_name = crc32(0, (const Bytef *)name, CHUNK_NAME_BYTES);
    return (uint32_t)(bytes ? crc32(of_name, data, (uInt)bytes) : of_name);
}

clf_status read_chunk(clf_reader *reader, const chunk *at, uint8_t **data, clf_error *err)
{
    *data = NULL;
    CLF_TRY(reader_seek(reader, at->data, err));
    uint8_t *stored = malloc(at->bytes + CHUNK_NUMBER_BYTES);
    if (!stored)
        return OUT_OF_MEMORY(err);
    const clf_status status =
        reader_read_bytes(reader, stored, at->bytes + CHUNK_NUMBER_BYTES, err);
    if (status || chunk_number(stored, at->bytes) != checksum(at->name, stored, at->bytes)) {
        free(stored);
        return status;
    }
    stored[at->bytes] = 0;
    *data = stored;
    return CLF_OK;
}

static void append_number(text *out, uint64_t number)
{
    uint8_t bytes[CHUNK_NUMBER_BYTES];
    unsigned_to_bytes(number, bytes, sizeof bytes, true);
    text_append(out, (const char *)bytes, sizeof bytes);
}

void append_chunk(text *out, const char *name, const void *data, size_t bytes)
{
    append_number(out, bytes);
    text_append(out, name, CHUNK_NAME_BYTES);
    if (bytes)
        text_append(out, data, bytes);
    append_number(out, checksum(name, data, bytes));
}

static void note_shape(const uint8_t header[IHDR_BYTES], stored_picture *found)
{
    found->encoding = header[IHDR_COLOUR];
    found->width = chunk_number(header, IHDR_WIDTH);
    found->height = chunk_number(header, IHDR_HEIGHT);
    found->channels =
        (found->encoding & HAS_COLOUR ? 3 : 1) + (found->encoding & HAS_ALPHA ? 1 : 0);
    found->type = header[IHDR_BITS] == WIDE_BITS ? CLF_U16 : CLF_U8;
}

clf_status measure_png(clf_reader *reader, stored_picture *found, clf_error *err)
{
    bool has_samples = false;
    chunk at = before_first_chunk(found->start);
    while (next_chunk(reader, &at)) {
        uint8_t data[IHDR_BYTES];
        const bool is_optional = at.name[0] >= 'a';
        if (is_chunk(&at, "IHDR") && read_at(reader, at.data, data, IHDR_BYTES)) {
            note_shape(data, found);
        } else if (is_chunk(&at, "tRNS")) {
            found->channels += !has_samples && found->channels % 2 == 1;
        } else if (is_chunk(&at, "acTL") && !has_samples) {
            if (at.bytes != ACTL_BYTES || !read_at(reader, at.data, data, ACTL_BYTES))
                return BAD_FILE(err, "its animation is damaged");
            found->animated_frames = chunk_number(data, 0);
        } else if (is_optional && !is_chunk(&at, "tIME") &&
                   read_at(reader, at.end - CHUNK_NUMBER_BYTES, data, CHUNK_NUMBER_BYTES)) {
            found->metadata_hash += hash_bytes(data, CHUNK_NUMBER_BYTES);
        }
        has_samples |= is_chunk(&at, "IDAT");
    }
    found->is_broken = !is_chunk(&at, "IEND") || !found->type;
    found->end = at.end;
    return CLF_OK;
}
