/* What the files of the PNG format share. libpng decodes and encodes one picture's samples and ICC
 * profile. It knows nothing of animations, so the other chunks are found here. */
#ifndef CLF_IO_SIMPLE_INTERNAL_H
#define CLF_IO_SIMPLE_INTERNAL_H

#include "io/simple/simple.h"

/* ---- Chunks (png_chunks.c) ---------------------------------------------------------------- */

#define PNG_SIGNATURE "\x89PNG\r\n\x1a\n"

/* A chunk is its data's length, its name, the data, and a checksum. Its numbers are big-endian. */
enum { PNG_SIGNATURE_BYTES = 8, CHUNK_NAME_BYTES = 4, CHUNK_NUMBER_BYTES = 4 };
enum { CHUNK_HEAD_BYTES = 8, CHUNK_EXTRA_BYTES = 12 };

/* These are offsets in the data of the chunk IHDR. */
enum { IHDR_WIDTH = 0, IHDR_HEIGHT = 4, IHDR_BITS = 8, IHDR_COLOUR = 9, IHDR_BYTES = 13 };
/* These are the bits of its colour type. */
enum { HAS_PALETTE = 1, HAS_COLOUR = 2, HAS_ALPHA = 4 };

typedef struct chunk {
    char name[CHUNK_NAME_BYTES + 1];
    int64_t data, end; /* These are the offsets of its data and of the next chunk. */
    size_t bytes;
} chunk;

/* Returns the value with which next_chunk starts, for a picture at the given offset. */
chunk before_first_chunk(int64_t start);

/* Moves on to the next chunk. Returns false after IEND, or if no whole chunk follows. */
bool next_chunk(const clf_reader *reader, chunk *at);

bool is_chunk(const chunk *at, const char *name);

/* Reads a chunk's data into memory that the caller frees, with a zero byte after it. `*data` is
 * NULL if the checksum is wrong. */
clf_status read_chunk(clf_reader *reader, const chunk *at, uint8_t **data, clf_error *err);

/* Returns the number at an offset in a chunk's data. */
uint32_t chunk_number(const uint8_t *data, size_t offset);

/* Appends a whole chunk, as a file has it. */
void append_chunk(text *out, const char *name, const void *data, size_t bytes);

/* Finds the end and the shape of a picture, as the `measure` of a sequence. */
clf_status measure_png(clf_reader *reader, stored_picture *found, clf_error *err);

/* ---- libpng (png_codec.c) ----------------------------------------------------------------- */

/* Has libpng check the header at the reader's `data_offset`, and takes the ICC profile from it. */
clf_status check_png_header(clf_reader *reader, clf_error *err);

/* Decodes a picture of the given shape from `content`, or if that is NULL, from the position of the
 * reader's file. With `warns_of_header`, faults before the samples are reported too. */
clf_status decode_png(clf_reader *reader, const text *content, bool warns_of_header,
                      const clf_image *shape, void *samples, clf_error *err);

/* Returns whether the image has an ICC profile that suits it, and that libpng will write. */
bool png_takes_profile(const clf_image *shape);

/* Writes a picture, with the given whole chunks before its samples. */
clf_status encode_png(clf_writer *writer, const text *chunks, const void *samples, clf_error *err);

/* ---- Metadata (png_metadata.c) ------------------------------------------------------------ */

extern const metadata_entry png_entries[];

/* Takes the metadata of the picture at the reader's `data_offset`, and notes what is left behind.
 */
clf_status read_png_metadata(clf_reader *reader, bool is_animated, clf_error *err);

/* This is the format's `carries`. */
bool png_carries(const clf_writer *writer, const char *key);

/* Appends the chunks that carry the image's metadata, except for its ICC profile. */
void append_png_metadata(text *chunks, const clf_image *shape);

/* ---- Text chunks (png_text.c) ------------------------------------------------------------- */

/* This entry holds the text chunks that are none of the shared entries, as a file has them. */
#define PNG_TEXT_KEY "png.text"

/* A picture's metadata may take this much memory, both as it is stored and once it is unpacked. */
enum { MAX_PNG_METADATA_BYTES = 32 << 20 };

typedef struct png_texts {
    text others; /* This becomes PNG_TEXT_KEY. The caller frees its characters. */
    size_t unpacked_bytes;
    bool is_incomplete; /* A chunk was damaged, or too large. */
} png_texts;

/* Takes a tEXt, zTXt or iTXt chunk, whose data has a zero byte after it. EXIF, XMP and IPTC become
 * their entries, and any other text is added to `texts`. */
clf_status take_text_chunk(clf_reader *reader, const chunk *at, const uint8_t *data,
                           png_texts *texts, clf_error *err);

/* Sets EXIF_KEY from a block that may start with EXIF_PREFIX. */
clf_status take_png_exif(clf_reader *reader, const void *block, size_t bytes, clf_error *err);

/* Appends the chunks for the image's XMP, IPTC and other text. */
void append_text_chunks(text *chunks, const clf_image *shape);

/* ---- Animations (apng.c) ------------------------------------------------------------------ */

typedef struct animation animation;

/* Lists the frames of the animated picture at the reader's `data_offset`, and sets `info.frames`
 * and the frame interval. The caller destroys `*made`, even after a failure. */
clf_status open_animation(clf_reader *reader, int64_t frames, animation **made, clf_error *err);

/* Gives a frame as a viewer shows it. Frames in ascending order are the quickest. */
clf_status read_animation(clf_reader *reader, animation *movie, int64_t frame, void *samples,
                          clf_error *err);

/* Frees an animation, which may be NULL. */
void destroy_animation(animation *movie);

#endif
