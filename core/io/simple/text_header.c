/* Reads the text in PNM and PFM files: their headers, and the samples of plain PNM. */
#include "io/simple/simple.h"

#include <inttypes.h>
#include <stdlib.h>

static void skip_comment(FILE *file)
{
    int c;
    do
        c = os_read_byte(file);
    while (c != '\n' && c != '\r' && c != EOF);
}

int read_visible_character(FILE *file)
{
    for (;;) {
        const int c = os_read_byte(file);
        if (c == '#')
            skip_comment(file);
        else if (!is_blank((char)c))
            return c;
    }
}

clf_status read_token(clf_reader *reader, char token[TOKEN_BYTES], clf_error *err)
{
    size_t length = 0;
    int c = read_visible_character(reader->input.file);
    for (; c != EOF && c != '#' && !is_blank((char)c) && length < TOKEN_BYTES - 1; length++) {
        token[length] = (char)(c > ' ' && c <= '~' ? c : '?');
        c = os_read_byte(reader->input.file);
    }
    token[length] = '\0';
    if (c == '#')
        skip_comment(reader->input.file);
    else if (c != EOF && !is_blank((char)c))
        return BAD_FILE(err, "'%s...' is too long for a number", token);
    return length ? CLF_OK : BAD_FILE(err, "the file is cut short");
}

clf_status read_integer(clf_reader *reader, const char *what, int64_t min, int64_t max,
                        int64_t *value, clf_error *err)
{
    char token[TOKEN_BYTES], *end;
    CLF_TRY(read_token(reader, token, err));
    *value = strtoll(token, &end, 10);
    if (*end || *value < min || *value > max)
        return BAD_FILE(err, "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                        what, min, max, token);
    return CLF_OK;
}

clf_status read_header_start(clf_reader *reader, int64_t start, char magic[TOKEN_BYTES],
                             clf_error *err)
{
    CLF_TRY(reader_seek(reader, start, err));
    CLF_TRY(read_token(reader, magic, err));
    /* An editor may have put a byte-order mark before a plain file, and that was read as "???". */
    const char *visible = magic + strspn(magic, "?");
    memmove(magic, visible, strlen(visible) + 1);
    if (strlen(magic) != 2)
        return BAD_FILE(err, "'%s' is not a known kind of %s file", magic, reader->format->name);
    CLF_TRY(read_integer(reader, "the width", 1, CLF_MAX_EXTENT, &reader->shape.width, err));
    return read_integer(reader, "the height", 1, CLF_MAX_EXTENT, &reader->shape.height, err);
}

clf_status find_raster(clf_reader *reader, double bytes, clf_error *err)
{
    reader->data_offset = os_tell(reader->input.file);
    /* One blank ends the header, so the LF of a CRLF could also be a first sample of 10. It is
     * taken as part of the header if the file has a byte to spare. */
    char ending[2] = {0};
    if (bytes < (double)(reader->input.bytes - reader->data_offset) &&
        os_seek(reader->input.file, -1, SEEK_CUR) && fread(ending, 2, 1, reader->input.file) == 1 &&
        memcmp(ending, "\r\n", 2) == 0)
        reader->data_offset++;
    return reader_expect_bytes(reader, bytes, err);
}

void note_header(const clf_reader *reader, stored_picture *found)
{
    found->width = reader->shape.width;
    found->height = reader->shape.height;
    found->channels = reader->shape.channels;
    found->type = reader->shape.type;
}
