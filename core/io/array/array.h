/* N-dimensional arrays in files: how their axes and number types become those of an image, and the
 * formats that are just a header and an array.
 *
 * An element is a number as the file stores it. A sample is that number as the image holds it.
 */
#ifndef CLF_IO_ARRAY_H
#define CLF_IO_ARRAY_H

#include "io/format/format.h"

extern const file_format nifti_format, npy_format, raw_format;

/* ---- Axes (axes.c) ------------------------------------------------------------------------ */

/* This metadata entry names the axes of the array that an image came from, slowest first. */
#define AXES_KEY "axes"

/* The axes are numbered in the order in which a series of packed frames has them, slowest first. */
#define AXIS_LETTERS "tzyxc"
enum { NO_AXIS = -1, AXIS_T, AXIS_Z, AXIS_Y, AXIS_X, AXIS_C, AXIS_COUNT };

/* Both arrays are indexed by AXIS_*. */
typedef struct array_layout {
    char axes[AXIS_COUNT + 1];  /* These are the letters of the array's own dimensions. */
    int64_t extent[AXIS_COUNT]; /* An axis that the array lacks has the extent 1. */
    int64_t stride[AXIS_COUNT]; /* Strides count elements. */
    bool is_packed;             /* The frames follow one another as packed images. */
} array_layout;

/* Returns the AXIS_* that a letter of either case names, or NO_AXIS. */
int axis_of(char letter);

/* Lays out an array of `count` dimensions, which `axes` names with a letter each. If `axes` is
 * NULL, they are inferred from the number of dimensions and the last extent. */
clf_status layout_from_dimensions(const int64_t *dimensions, size_t count, const char *axes,
                                  bool first_is_fastest, array_layout *layout, clf_error *err);

/* Works as layout_from_dimensions does, for axes with extents such as "tcyx,c=2". Those split the
 * array's first dimension, as split_pages does. */
clf_status layout_from_split(const int64_t *dimensions, size_t count, const char *axes,
                             bool first_is_fastest, array_layout *layout, clf_error *err);

/* Lays out an array for writing an image. The array gets the axes that the image's metadata names,
 * and any further ones along which the image extends. */
array_layout layout_from_image(const clf_image *shape, int64_t frames);

/* ---- Splitting a run of pages (split.c) --------------------------------------------------- */

/* A dimension orders the pages of a TIFF, or the files of a folder. */
typedef struct dimension {
    int axis; /* It is AXIS_T, AXIS_Z or AXIS_C, or NO_AXIS if the file does not say. */
    int64_t extent;
} dimension;

/* This says which frame, slice and channel each page of a run is. */
typedef struct page_split {
    dimension dimensions[3]; /* The slowest comes first. */
    int count;
    bool has_channels_in_pages; /* The axes end in "yxc", and not in "yx". */
} page_split;

/* Splits `pages` by axes such as "tcyx,c=2". One of the axes before the y may go without an extent,
 * and takes what the others leave. A failure is a usage error that shows what to write instead. */
clf_status split_pages(const char *axes, int64_t pages, page_split *split, clf_error *err);

/* ---- Elements (element.c) ----------------------------------------------------------------- */

typedef struct element_type {
    char kind; /* This is NumPy's letter: b, u, i or f. */
    int bytes;
    const char *name;
    clf_type type; /* The element is read as a sample of this type; see decoded_type. */
} element_type;

/* Returns the element type of this kind and size, or NULL if there is none. */
const element_type *element_of(int kind, int bytes);

/* Returns the element type that has a name such as "uint16" or "u16", or NULL if there is none. */
const element_type *element_named(const char *name);

/* Returns the element type that stores a sample type unchanged. */
const element_type *element_for(clf_type type);

/* An encoding says how a file stores its samples. */
typedef struct encoding {
    const element_type *element;
    bool is_swapped;         /* The byte order is not the host's. */
    double slope, intercept; /* A slope of 0 means that the elements are not scaled. */
    bool keeps_int32;        /* Without this, 32-bit integers become f32. */
} encoding;

/* Returns the type of the samples that the elements become. */
clf_type decoded_type(const encoding *stored);

/* Returns whether the elements differ from their samples in byte order at most. */
bool decodes_in_place(const encoding *stored);

/* Converts `count` elements to samples, and may overwrite the elements. The two pointers may be
 * equal if decodes_in_place holds. The first time that a value is rounded, the reader warns. */
void decode_elements(clf_reader *reader, const encoding *stored, void *elements, size_t count,
                     void *samples);

#endif
