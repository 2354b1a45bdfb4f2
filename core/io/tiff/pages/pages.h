/* The pages of a TIFF, whatever they mean: listing, checking and decoding them, and encoding the
 * strips and directories of new ones. Only a build with libtiff includes this.
 *
 * A TIFF is a list of directories of tags, and each directory describes a page. A page's samples
 * lie in blocks, which are strips or tiles. A planar page has a plane for each channel, and any
 * other page is a single plane.
 */
#ifndef CLF_IO_TIFF_PAGES_H
#define CLF_IO_TIFF_PAGES_H

#include "io/array/array.h"

#include <tiffio.h>

enum { MAX_PAGES = 1 << 20 };

enum { TAG_LSM_HEADER = 34412 };

/* All pages of one image must agree in these tags. */
typedef struct page_format {
    uint32_t width, height;
    uint16_t samples, bits, sample_format, photometric;
    bool is_planar;
} page_format;

typedef struct tiff_page {
    uint64_t offset; /* The page's directory lies here. */
    page_format format;
    bool is_preview;    /* It is marked as a thumbnail, a mask or a coarse level of a pyramid. */
    const char *damage; /* This says why its samples cannot be read, or is NULL. */
} tiff_page;

/* ---- An open file (file.c) ---------------------------------------------------------------- */

typedef struct tiff_file {
    const input_store *input;
    TIFF *handle;
    char message[256]; /* This holds libtiff's first error, or its first warning of lost data. */
    bool has_lost_data;
    /* Zeiss's LSM files break two of TIFF's rules, for which file.c and page.c make up. */
    bool is_lsm, is_reading_directory;
    LIST(tiff_page) pages;
    int64_t blocks_end; /* The last block of any listed page ends here. */
    arena memory;
} tiff_file;

/* Opens libtiff on an input, and reads no more than the header. `file` must be zeroed, and stay at
 * one address until tiff_close. */
clf_status tiff_open(tiff_file *file, const input_store *input, clf_error *err);

/* Fills in `file->pages`. A page whose samples are damaged is listed, and is refused only later if
 * it is wanted. */
clf_status tiff_list_pages(tiff_file *file, clf_error *err);

/* Makes the page whose directory lies at `offset` the current one, on which libtiff and the page_
 * functions then work. */
clf_status tiff_select_page(tiff_file *file, uint64_t offset, clf_error *err);

/* Explains why a call to libtiff failed. A disk error in errno takes precedence over libtiff's
 * message, so clear errno before such calls. */
clf_status tiff_failure(const tiff_file *file, clf_error *err);

/* Returns the directory of a listed page, for the tags that libtiff does not know. */
tag_directory tiff_directory(const tiff_file *file, int64_t page);

/* Copies bytes from anywhere in the file. Returns false if the file does not have them all. */
bool tiff_read_at(const tiff_file *file, int64_t offset, void *to, size_t bytes);

/* Returns a copy of a tag's numbers in the host's byte order, with a zero byte after them, which
 * lasts until tiff_close. Returns NULL if the tag is missing, or the file does not hold it all. */
void *tiff_load_tag(tiff_file *file, tag found);

/* Closes the handle, if it was opened, and leaves `file` zeroed. */
void tiff_close(tiff_file *file);

/* ---- Decoding the current page (page.c) --------------------------------------------------- */

/* A decoder says how one plane becomes `channels` channels of `type`. */
typedef struct page_decoder {
    page_format page;
    encoding stored;
    bool has_palette;
    bool inverts; /* The file stores white as 0. */
    /* If this is set, it holds the measured value for each bit pattern of an 8-bit or 16-bit
     * element, and `type` is f32 or i16. */
    const float *calibration;
    clf_type type;
    int channels;
} page_decoder;

/* This is the size of each of a page's strips or tiles. */
typedef struct page_block {
    uint32_t width, height;
    uint64_t row_bytes;
} page_block;

/* Returns the page's format. If the page is YCbCr in JPEG, this also has libtiff decode it to RGB.
 */
page_format page_format_of(const tiff_file *file);

/* Returns whether two pages could belong to one image. */
bool is_same_format(const page_format *a, const page_format *b);

/* Returns the type of a page's elements, or NULL if they cannot be read. */
const element_type *page_element(const page_format *page);

/* Returns the value of a 16-bit tag of the page, or `fallback` if the page lacks it. */
uint16_t page_short_tag(const tiff_file *file, uint32_t id, uint16_t fallback);

/* Returns the size of the page's blocks. */
page_block page_block_of(const tiff_file *file);

/* Fills in a zeroed decoder, or says why the page cannot be decoded. If the page holds
 * measurements, a palette or min-is-white only affects their display, and is not applied. */
clf_status page_prepare(const tiff_file *file, bool holds_measurements, page_decoder *decoder,
                        clf_error *err);

/* Returns the decoded size of a band: the strip, or row of tiles, that is needed to get one row. */
uint64_t page_band_bytes(const tiff_file *file);

/* Decodes rows of one plane into `to`, which gives their number and may have any `x_stride`. */
clf_status page_read(clf_reader *reader, const tiff_file *file, const page_decoder *decoder,
                     uint16_t plane, int64_t first_row, const clf_image *to, clf_error *err);

/* Works as page_read does, for uncompressed rows that start at `offset` and have no directory. */
clf_status page_read_bare(clf_reader *reader, const tiff_file *file, const page_decoder *decoder,
                          uint16_t plane, int64_t offset, const clf_image *to, clf_error *err);

/* ---- Checks against the file's length (blocks.c) ------------------------------------------ */

/* Refuses a file that has more than MAX_PAGES directories, or a loop of them. It walks the list
 * without libtiff, which would take seconds, and memory for each directory, to get that far. */
clf_status tiff_check_directory_count(const input_store *input, clf_error *err);

/* Checks that each block of the current page lies within the file, and is large enough to hold its
 * samples. It updates `blocks_end`. Messages take the current page to be the next one after
 * `file->pages`. */
clf_status page_check_blocks(tiff_file *file, clf_error *err);

/* Returns whether the samples of `count` pages like the listed `page`, which must be the current
 * one, can lie one after another from that page's first strip on. They cannot if the file ends
 * before them, or if a directory or the values of a tag lie there. */
bool page_starts_bare_run(const tiff_file *file, int64_t page, int64_t count);

/* Returns where the last block, directory or tag of the listed pages ends. */
int64_t tiff_content_end(const tiff_file *file);

/* ---- Compressing strips (compress.c) ------------------------------------------------------ */

/* Finds libtiff's number for a method such as "deflate". NULL means no compression. */
clf_status find_compression(const char *method, uint16_t *compression, clf_error *err);

typedef struct strip_job {
    clf_image rows; /* These are the strip's samples, with any strides. */
    text encoded;   /* compress_strips fills this in, and the caller frees it. */
} strip_job;

/* Compresses the strips on all processors. `predictor` is TIFF's number for it. */
clf_status compress_strips(strip_job *jobs, size_t count, uint16_t compression, uint16_t predictor,
                           clf_error *err);

/* ---- Writing a directory (directory.c) ---------------------------------------------------- */

enum { TAG_TYPE_BYTE = 1, TAG_TYPE_ASCII = 2, TAG_TYPE_UNDEFINED = 7 };

/* This many bytes are kept for the header, which is enough for a BigTIFF's. */
enum { TIFF_HEADER_BYTES = 16 };

typedef struct new_tag {
    uint16_t id, type;
    size_t count, start, bytes; /* The values lie in the directory's `values`. */
} new_tag;

/* A new directory collects tags in any order, in the host's byte order. It starts zeroed. Once
 * memory has run out `values.failed` is set, so the caller checks only directory_lay_out. */
typedef struct new_directory {
    bool is_bigtiff;
    LIST(new_tag) tags;
    text values;
} new_directory;

/* Adds a tag with a copy of `count` values. */
void directory_add(new_directory *directory, uint16_t id, uint16_t type, size_t count,
                   const void *values);

/* Each of these adds a tag of one common kind. */
void directory_add_short(new_directory *directory, uint16_t id, uint16_t value, size_t repeats);
void directory_add_long(new_directory *directory, uint16_t id, uint32_t value);
void directory_add_text(new_directory *directory, uint16_t id, const char *value);
void directory_add_ratio(new_directory *directory, uint16_t id, double value);
void directory_add_offsets(new_directory *directory, uint16_t id, size_t count,
                           const uint64_t *values);

/* Replaces `out` with the directory's bytes for an even `offset` in the file, and empties the
 * directory. Unless it is the last, it links to a directory right after those bytes. */
clf_status directory_lay_out(new_directory *directory, uint64_t offset, bool is_last, text *out,
                             clf_error *err);

void directory_free(new_directory *directory);

/* Makes the header of a file whose first directory lies at `offset`. */
void make_tiff_header(bool is_bigtiff, uint64_t offset, uint8_t header[TIFF_HEADER_BYTES]);

#endif
