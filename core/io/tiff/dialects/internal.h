/* What the files of one dialect share. */
#ifndef CLF_IO_TIFF_DIALECTS_INTERNAL_H
#define CLF_IO_TIFF_DIALECTS_INTERNAL_H

#include "io/tiff/dialects/dialects.h"

/* ---- ImageJ ------------------------------------------------------------------------------- */

/* ImageJ holds a signed 16-bit sample as an unsigned one that is larger by this. */
enum { IMAGEJ_SIGNED_OFFSET = 32768 };

/* The data in TAG_IMAGEJ_DATA starts with this number, which spells "IJIJ". */
enum { IMAGEJ_MAGIC = 0x494a494a };

/* This is a kind of item in TAG_IMAGEJ_DATA, with the metadata entry that holds such items. */
typedef struct imagej_item_kind {
    const char *letters, *key;
    size_t number_bytes; /* The item is made of numbers of this size, in the file's byte order. */
} imagej_item_kind;

/* The list ends with a zeroed kind. */
extern const imagej_item_kind imagej_item_kinds[];

typedef struct imagej_value {
    char chars[UNIT_BYTES];
} imagej_value;

/* Gives a series the stack that SCIFIO's lists describe. Returns false if there are none. */
bool scifio_arrange(const char *description, tiff_series *series);

/* Returns the value of `key`, or `fallback` if the description lacks it. A long one is cut off. */
imagej_value imagej_get(const char *description, const char *key, const char *fallback);

/* Returns the number that `key` has, or `fallback` if the description lacks it. */
double imagej_real(const char *description, const char *key, double fallback);

/* Returns the measurement that a value means, as ImageJ holds it for a page of this format. */
double imagej_measurement(const char *description, const page_format *page, double held);

clf_status imagej_calibrate(const tiff_source *source, page_decoder *decoder, clf_error *err);

clf_status imagej_take_display(const tiff_source *source, const chosen_image *image,
                               clf_error *err);

/* ---- OME ---------------------------------------------------------------------------------- */

#define OME_SCHEMA "http://www.openmicroscopy.org/Schemas/OME/2016-06"

/* These are the attributes of Pixels that hold the spacing along x, y and z, and its units. */
extern const char *const ome_size_names[CLF_AXES], *const ome_unit_names[CLF_AXES];

clf_status ome_take_metadata(const tiff_source *source, const chosen_image *image, clf_error *err);

#endif
