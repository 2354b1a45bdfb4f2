/* Reads the words of PNM and PFM files. */
#include "format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_blank(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static int end_of_comment(FILE *file)
{
    int c;
    do
        c = getc_unlocked(file);
    while (c != '\n' && c != '\r' && c != EOF);
    return c;
}

int next_mark(FILE *file)
{
    for (;;) {
        const int c = getc_unlocked(file);
        if (c == '#')
            end_of_comment(file);
        else if (!is_blank(c))
            return c;
    }
}

/* Takes the one blank, or the comment, that ends the word. */
clf_status read_word(clf_reader *reader, char word[WORD_BYTES], clf_error *err)
{
    size_t length = 0;
    int c = next_mark(reader->file);
    for (; c != EOF && c != '#' && !is_blank(c) && length < WORD_BYTES - 1; length++) {
        word[length] = (char)(c > ' ' && c <= '~' ? c : '?');
        c = getc_unlocked(reader->file);
    }
    word[length] = '\0';
    if (c == '#')
        end_of_comment(reader->file);
    else if (c != EOF && !is_blank(c))
        return BAD_FILE(err, "'%s...' is too long for a number", word);
    return length ? CLF_OK : BAD_FILE(err, "the file is cut short");
}

clf_status read_count(clf_reader *reader, const char *what, int64_t min, int64_t max,
                      int64_t *count, clf_error *err)
{
    char word[WORD_BYTES], *end;
    CLF_TRY(read_word(reader, word, err));
    *count = strtoll(word, &end, 10);
    if (*end || *count < min || *count > max)
        return BAD_FILE(err, "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                        what, min, max, word);
    return CLF_OK;
}

clf_status read_header_start(clf_reader *reader, char magic[WORD_BYTES], clf_error *err)
{
    CLF_TRY(read_word(reader, magic, err));
    /* An editor may have put a byte-order mark before a plain file. */
    const char *start = magic + strspn(magic, "?");
    memmove(magic, start, strlen(start) + 1);
    if (strlen(magic) != 2)
        return BAD_FILE(err, "'%s' is not a known kind of %s file", magic, reader->format->name);
    CLF_TRY(read_count(reader, "the width", 1, CLF_MAX_EXTENT, &reader->shape.width, err));
    return read_count(reader, "the height", 1, CLF_MAX_EXTENT, &reader->shape.height, err);
}

clf_status find_raster(clf_reader *reader, double bytes, clf_error *err)
{
    reader->data_offset = ftello(reader->file);
    /* One blank ends the header. A CRLF is told from a first sample of 10 by the file's size. */
    char ending[2] = {0};
    if (bytes < (double)(reader->file_bytes - reader->data_offset) &&
        fseeko(reader->file, -1, SEEK_CUR) == 0 && fread(ending, 2, 1, reader->file) == 1 &&
        memcmp(ending, "\r\n", 2) == 0)
        reader->data_offset++;
    CLF_TRY(reader_expect(reader, bytes, err));
    const int64_t extra = reader->file_bytes - reader->data_offset - (int64_t)bytes;
    if (extra > 2)
        reader_warn(reader, "ignored %" PRId64 " bytes after the first picture", extra);
    return CLF_OK;
}
