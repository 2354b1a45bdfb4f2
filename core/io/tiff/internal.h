/* What the parts of the TIFF reader and writer share. Only a build with libtiff includes this.
 *
 * A TIFF is a list of directories. A page is a directory that holds a picture at full resolution,
 * and all pages must have one size and type. A page's samples lie in blocks, which are strips or
 * tiles. A planar page has a plane for each channel, and any other page is a single plane. The
 * stack says which frame, slice and channel each plane is. It comes from the first page's
 * description, for which each dialect of TIFF has a file here.
 */
#ifndef CLF_IO_TIFF_INTERNAL_H
#define CLF_IO_TIFF_INTERNAL_H

#include "io/array/array.h"
#include "io/tiff/tiff.h"

#include <tiffio.h>

enum { MAX_DIMENSIONS = 8, UNIT_BYTES = 32, MAX_PAGES = 1 << 20 };

/* ---- libtiff's handle (file.c) ------------------------------------------------------------ */

typedef struct tiff_file {
    TIFF *handle;
    char message[256]; /* This holds libtiff's first error, or its first warning of lost data. */
    bool has_lost_data;
    uint64_t *pages; /* These are the offsets of the pages' directories. */
    int64_t page_count;
} tiff_file;

/* Opens libtiff on a stream, with libtiff's `mode`. `file` must be zeroed, and stay at one address
 * until tiff_close. */
clf_status tiff_open(tiff_file *file, FILE *stream, const char *mode, clf_error *err);

/* Explains why a call to libtiff failed. A disk error in errno takes precedence over libtiff's
 * message, so clear errno before such calls. */
clf_status tiff_failure(const tiff_file *file, clf_error *err);

/* Makes a page the current one, on which libtiff and the page_ functions then work. */
clf_status tiff_select_page(const tiff_file *file, int64_t page, clf_error *err);

/* Closes the handle, if it was opened, and frees the list of pages. */
void tiff_close(tiff_file *file);

/* ---- Decoding the current page (page.c) --------------------------------------------------- */

/* All pages of a stack must agree in these tags. */
typedef struct page_format {
    uint32_t width, height;
    uint16_t samples, bits, sample_format, photometric;
    bool is_planar;
} page_format;

/* A decoder says how one plane becomes `channels` channels of `type`. */
typedef struct page_decoder {
    page_format page;
    encoding stored;
    bool has_palette;
    bool inverts; /* The file stores white as 0. */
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

/* Returns the size of the page's blocks. */
page_block page_block_of(const tiff_file *file);

/* Fills in a zeroed decoder, or says why the page cannot be decoded. With `ignores_palette`, the
 * indices of a palette are read as the samples. */
clf_status page_prepare(const tiff_file *file, bool ignores_palette, page_decoder *decoder,
                        clf_error *err);

/* Returns the decoded size of a band: the strip, or row of tiles, that is needed to get one row. */
uint64_t page_band_bytes(const tiff_file *file);

/* Decodes rows of one plane into `to`, which gives their number and may have any `x_stride`. */
clf_status page_read(clf_reader *reader, const tiff_file *file, const page_decoder *decoder,
                     uint16_t plane, int64_t first_row, const clf_image *to, clf_error *err);

/* ---- Checks against the file's length (blocks.c) ------------------------------------------ */

/* Refuses a file that has more than MAX_PAGES directories, or a loop of them. It walks the list
 * without libtiff, which would take seconds, and memory for each directory, to get that far. */
clf_status tiff_check_directory_count(const clf_reader *reader, clf_error *err);

/* Checks that each block of the current page lies within the file, and is large enough to hold its
 * samples. Messages take the current page to be the last one in `file->pages`. */
clf_status page_check_blocks(const clf_reader *reader, const tiff_file *file, clf_error *err);

/* ---- The stack (stack.c, units.c) --------------------------------------------------------- */

/* This metadata entry holds a tiff_style. */
#define STYLE_KEY "tiff_style"

/* The style is what a TIFF output takes over from a TIFF input. */
typedef struct tiff_style {
    int64_t channels; /* The next three tags apply only to an image with this many channels. */
    uint16_t samples, photometric, extra;
    uint16_t orientation;
    char ome_order[sizeof "XYZCT"]; /* This is OME's DimensionOrder, or "" in other dialects. */
    double frame_seconds;
} tiff_style;

typedef struct tiff_stack {
    dimension dimensions[MAX_DIMENSIONS]; /* The planes are ordered by these, slowest first. */
    int count;
    int64_t *page_of;   /* This maps that order to the file's pages, or is NULL if they agree. */
    bool is_contiguous; /* The other pages have no directories, and follow the first's samples. */
    double spacing[CLF_AXES];
    char unit[UNIT_BYTES];
    tiff_style style;
} tiff_stack;

/* Adds a dimension as the fastest one, unless its extent is 1. */
void stack_add(tiff_stack *stack, int axis, int64_t extent);

/* Returns the extent along an axis, which is the product of all dimensions that have that axis. */
int64_t stack_extent(const tiff_stack *stack, int axis);

/* Returns the number of planes, which is the product of all dimensions. */
int64_t stack_plane_count(const tiff_stack *stack);

/* Returns the position, in the stack's order, of the plane at the coordinates `at`, which are
 * indexed by AXIS_*. Every dimension must have an axis. */
int64_t stack_position(const tiff_stack *stack, const int64_t at[AXIS_COUNT]);

/* Returns the axis that a letter names among the stack's dimensions, or NO_AXIS. tifffile's S, for
 * the samples of a pixel, means channels. The axes x and y lie within a plane, so they give
 * NO_AXIS.
 */
int stack_axis_of(char letter);

/* Sets the spacing along CLF_X, CLF_Y or CLF_Z, unless it is 0 or not finite. The first spacing
 * with a unit sets the stack's unit, and later ones are converted to that. */
void stack_set_spacing(tiff_stack *stack, int axis, double spacing, const char *unit);

/* Returns OME's name for a unit of length, or NULL if the unit is unknown. */
const char *unit_in_ome(const char *unit);

/* Appends a number to a description, with a decimal point whatever the host program's locale. */
void append_real(text *out, double value);

/* ---- The dialects (imagej.c, ome.c, tifffile.c), and the choice of one (description.c) ---- */

/* Returns whether a description is ImageJ's. */
bool is_imagej(const char *description);

/* Sets the stack's spacing from the resolution tags, and from the units and slice spacing in an
 * ImageJ description. For a file of any other dialect, pass "" as the description. */
void imagej_read_spacing(const tiff_file *file, const char *description, tiff_stack *stack);

/* Fills in the stack's dimensions and frame interval from an ImageJ description. */
clf_status imagej_read(const char *description, const page_format *page, int64_t pages,
                       tiff_stack *stack, clf_error *err);

/* Appends the ImageJ description of a stack to `out`. */
void imagej_write(text *out, const tiff_stack *stack);

/* Fills in the stack from OME's XML, and stores the channel names in the reader's metadata. The
 * caller frees `stack->page_of`, even after a failure. */
clf_status ome_read(clf_reader *reader, const char *xml, const page_format *page, int64_t pages,
                    tiff_stack *stack, clf_error *err);

/* Appends the OME description of a stack to `out`. */
void ome_write(text *out, const tiff_stack *stack, const clf_image *shape);

/* Fills in the stack's dimensions from tifffile's description. Returns false, and may leave some
 * dimensions behind, if the description is not tifffile's or does not account for all pages. */
bool tifffile_read(const char *description, const page_format *page, int64_t pages,
                   tiff_stack *stack);

/* Fills in a zeroed stack from the current page's description and the caller's `axes` option. On
 * success every dimension has an axis. The caller frees `stack->page_of`, even after a failure. */
clf_status stack_describe(clf_reader *reader, const tiff_file *file, const page_format *page,
                          tiff_stack *stack, clf_error *err);

/* ---- The functions of the file_format (read.c, write.c) ----------------------------------- */

/* Lists and checks the pages, and works out what they mean. */
clf_status tiff_open_reader(clf_reader *reader, clf_error *err);

/* Reads a slab from the planes that hold it. */
clf_status tiff_read(clf_reader *reader, slab part, void *samples, clf_error *err);

/* Closes the reader's handle, and frees its stack. */
void tiff_close_reader(clf_reader *reader);

/* Checks the number of pages, and that an OME-TIFF can hold the sample type. */
clf_status tiff_check(const clf_writer *writer, clf_error *err);

/* Chooses the dialect and starts the file. For a stack, this writes all the directories. */
clf_status tiff_begin(clf_writer *writer, clf_error *err);

/* Writes a slab: rows of a single picture, or else whole pages. */
clf_status tiff_write(clf_writer *writer, slab part, const void *samples, clf_error *err);

/* Has libtiff write out whatever it still holds. */
clf_status tiff_finish(clf_writer *writer, clf_error *err);

/* Closes the writer's handle, and frees its buffer. */
void tiff_close_writer(clf_writer *writer);

#endif
