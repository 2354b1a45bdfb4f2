/* TIFF. A file is a stack of like pages, and its first description may say what the pages mean. */
#ifndef CLF_TIFF_FORMAT_H
#define CLF_TIFF_FORMAT_H

#include "axes.h"
#include "element.h"

#include <tiffio.h>

#define STYLE_KEY "tiff_style"

enum { MAX_DIMENSIONS = 8, UNIT_BYTES = 32, MAX_PAGES = 1 << 20 };

/* What a TIFF output takes over from a TIFF input, as metadata. */
typedef struct tiff_style {
    int64_t channels; /* that `samples`, `photometric` and `extra` were meant for */
    uint16_t samples, photometric, extra, orientation;
    char ome_order[sizeof "XYZCT"]; /* "" unless it was OME */
    double frame_seconds;
} tiff_style;

/* ---- tiff_page.c -------------------------------------------------------------------------- */

typedef struct tiff_file {
    TIFF *handle;
    char complaint[256]; /* libtiff's first error, or warning of lost data */
    bool has_lost_data;
    uint64_t *pages; /* where each directory is */
    int64_t page_count;
} tiff_file;

clf_status tiff_open(tiff_file *file, FILE *stream, const char *mode, clf_error *err);
clf_status tiff_failure(const tiff_file *file, clf_error *err);
clf_status tiff_turn_to(const tiff_file *file, int64_t page, clf_error *err);
void tiff_close(tiff_file *file);

/* What all the pages of a stack have in common. */
typedef struct page_format {
    uint32_t width, height;
    uint16_t samples, bits, sample_format, photometric;
    bool is_planar;
} page_format;

/* How one plane of a page, which is all of it unless it is planar, becomes samples. */
typedef struct page_decoder {
    page_format page;
    encoding stored;
    bool has_palette, inverts;
    clf_type type;
    int channels;
} page_decoder;

/* A strip or a tile. */
typedef struct page_block {
    uint32_t width, height;
    uint64_t row_bytes;
} page_block;

page_format page_format_of(const tiff_file *file);
page_block page_block_of(const tiff_file *file);
clf_status page_prepare(const tiff_file *file, bool keeps_indices, page_decoder *decoder,
                        clf_error *err);
/* The bytes of the strips or tiles that hold any one row. */
uint64_t page_band_bytes(const tiff_file *file);
/* Decodes rows of the current page into `to`, which has their extents and any `x_stride`. */
clf_status page_read(clf_reader *reader, const tiff_file *file, const page_decoder *decoder,
                     uint16_t plane, int64_t first_row, const clf_image *to, clf_error *err);

/* ---- tiff_blocks.c ------------------------------------------------------------------------ */

clf_status tiff_count_directories(const clf_reader *reader, clf_error *err);
/* Of the current page, which is the last that was listed. */
clf_status page_check_blocks(const clf_reader *reader, const tiff_file *file, clf_error *err);

/* ---- tiff_axes.c, tiff_ome.c -------------------------------------------------------------- */

typedef struct dimension {
    int axis; /* AXIS_T, AXIS_Z or AXIS_C; -1 if it is not known */
    int64_t extent;
} dimension;

typedef struct tiff_stack {
    dimension dimensions[MAX_DIMENSIONS]; /* of the planes, slowest first */
    int count;
    int64_t *page_of;   /* by position in that order; NULL if it is the file's */
    bool is_contiguous; /* the pages follow the first one's samples, with no directories */
    double spacing[CLF_AXES];
    char unit[UNIT_BYTES];
    tiff_style style;
} tiff_stack;

/* Works out the stack from the first page's description, and the user's axes. */
clf_status stack_describe(clf_reader *reader, const tiff_file *file, const page_format *page,
                          tiff_stack *stack, clf_error *err);
void stack_add(tiff_stack *stack, int axis, int64_t extent);
/* AXIS_COUNT gives the number of planes. */
int64_t stack_extent(const tiff_stack *stack, int axis);
/* `at` is by AXIS_*. */
int64_t stack_position(const tiff_stack *stack, const int64_t at[AXIS_COUNT]);
/* The first axis with a spacing sets the unit, and later ones are converted to it. */
void stack_set_spacing(tiff_stack *stack, int axis, double spacing, const char *unit);
/* NULL for a unit that OME lacks. */
const char *unit_in_ome(const char *unit);
bool is_imagej(const char *description);
void imagej_write(FILE *out, const tiff_stack *stack);

clf_status ome_read(clf_reader *reader, const char *xml, const page_format *page, int64_t pages,
                    tiff_stack *stack, clf_error *err);
void ome_write(FILE *out, const tiff_stack *stack, const clf_image *shape);

/* ---- tiff_read.c, tiff_write.c ------------------------------------------------------------ */

clf_status tiff_open_reader(clf_reader *reader, clf_error *err);
clf_status tiff_read(clf_reader *reader, slab part, void *samples, clf_error *err);
void tiff_close_reader(clf_reader *reader);
clf_status tiff_check(const clf_writer *writer, clf_error *err);
clf_status tiff_begin(clf_writer *writer, clf_error *err);
clf_status tiff_write(clf_writer *writer, slab part, const void *samples, clf_error *err);
clf_status tiff_finish(clf_writer *writer, clf_error *err);
void tiff_close_writer(clf_writer *writer);

#endif
