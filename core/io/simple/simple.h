/* The formats of 2D pictures that every build has: PNG, PNM and PFM. */
#ifndef CLF_IO_SIMPLE_H
#define CLF_IO_SIMPLE_H

#include "io/format/format.h"

extern const file_format pfm_format, png_format, pnm_format;

/* ---- The text in PNM and PFM files (text_header.c) ---------------------------------------- */

/* The text consists of tokens, which are separated by blanks, or by comments that go from a '#' to
 * the end of the line. A token has fewer characters than this. */
enum { TOKEN_BYTES = 48 };

/* Skips blanks and comments, and returns the next character or EOF. */
int read_visible_character(FILE *file);

/* Reads the next token, and the one blank or comment that ends it. Each unprintable byte becomes a
 * question mark, so that a message can quote the token. */
clf_status read_token(clf_reader *reader, char token[TOKEN_BYTES], clf_error *err);

/* Reads a token that must be an integer from `min` to `max`. `what` names it in the message. */
clf_status read_integer(clf_reader *reader, const char *what, int64_t min, int64_t max,
                        int64_t *value, clf_error *err);

/* Reads the two-character magic token at the byte `start`, and then the width and height into the
 * reader's shape. */
clf_status read_header_start(clf_reader *reader, int64_t start, char magic[TOKEN_BYTES],
                             clf_error *err);

/* Sets `data_offset` to the binary samples that follow the header's last token, and checks that the
 * file holds their `bytes`. */
clf_status find_raster(clf_reader *reader, double bytes, clf_error *err);

/* Gives a picture the extents and type of the header that was read last. */
void note_header(const clf_reader *reader, stored_picture *found);

#endif
