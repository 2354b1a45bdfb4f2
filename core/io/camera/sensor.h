/* What a raw file says about its sensor beyond plain levels: black patterns, gain maps, and a DNG's
 * other steps. None of this needs LibRaw, so that it can be fuzzed in any build. */
#ifndef CLF_IO_CAMERA_SENSOR_H
#define CLF_IO_CAMERA_SENSOR_H

#include "io/metadata/metadata.h"

#include <clfilter/colour.h>

#include <string.h>

enum { RED, GREEN, BLUE, COLOURS };

/* A mosaic has the axes CLF_X and CLF_Y. */
enum { MOSAIC_AXES = 2 };

/* The sites lie as the file stores them, and their positions count from the corner of the active
 * area, as a DNG's do. The image is the visible part of that area, turned upright. */
typedef struct sensor_layout {
    int64_t active[MOSAIC_AXES];                       /* the extents of the active area */
    int64_t corner[MOSAIC_AXES], visible[MOSAIC_AXES]; /* of the visible part */
    int orientation;
    int colours[2][2]; /* RED, GREEN or BLUE, by the parity of y and x */
} sensor_layout;

/* This is the value of CLF_MOSAIC_MAPS or CLF_COLOUR_MAPS while it is being made. */
typedef struct map_list {
    LIST(double) numbers;
    int maps;
} map_list;

/* The black level of a site is the sum of a repeating pattern, which starts at the corner of the
 * active area, and of a delta for its column and one for its row. */
typedef struct black_levels {
    int64_t period[MOSAIC_AXES];
    const double *pattern;             /* by rows */
    const double *deltas[MOSAIC_AXES]; /* for each active column and row, or NULL */
} black_levels;

/* The caller sets `layout` and `white`, and zeroes the rest. If memory runs out, the functions
 * below go on without what needed it, and sensor_store then fails. */
typedef struct sensor {
    sensor_layout layout;
    double white;

    double black[COLOURS]; /* Each is the mean over that colour's sites. */
    double range;          /* This signal stands for 1. It is 0 if each colour has its own. */
    double exposure;       /* in stops */
    bool has_crop;
    clf_map_axis crop[MOSAIC_AXES]; /* Only `first` and `end` count. */
    map_list mosaic_maps, colour_maps;
    text skipped; /* This names the steps that are not applied. */

    arena memory;
    bool lacks_memory;
} sensor;

/* ---- sensor.c ----------------------------------------------------------------------------- */

/* Returns zeroed memory that lasts as long as the sensor, or NULL. */
void *sensor_allocate(sensor *s, int64_t count, size_t size);

/* Records that the file asks for a step, such as "WarpRectilinear", that no filter applies. */
void sensor_skips(sensor *s, const char *step);

/* Returns an axis that has a value for each position from 0 up to `points`, and changes every
 * active site. */
clf_map_axis whole_axis(const sensor *s, int axis, int64_t points);

/* Adds a map whose positions are those of the active area. Its values lie `stride` apart, by rows.
 * Returns false if its numbers are absurd, or if the list would pass its limits. */
bool sensor_add_map(sensor *s, map_list *list, clf_map map, const double *values, int64_t stride);

/* Sets the entries for the levels, maps, crop and exposure. */
clf_status sensor_store(sensor *s, clf_metadata **metadata, clf_error *err);

void sensor_free(sensor *s);

/* ---- black.c ------------------------------------------------------------------------------ */

/* Sets each colour's mean black level, and adds maps for how the sites differ from it. Call it
 * before adding any other map. Returns the highest level of any site. */
double sensor_set_black(sensor *s, const black_levels *levels);

/* ---- opcodes.c ---------------------------------------------------------------------------- */

/* A DNG has a list of opcodes for the samples as stored, one for the linear mosaic, and one for the
 * interpolated colours. */
typedef enum opcode_list { STORED_OPCODES, MOSAIC_OPCODES, COLOUR_OPCODES } opcode_list;

/* Adds a map for each opcode that is one, and names the required opcodes that are not. */
void read_opcodes(sensor *s, opcode_list which, const uint8_t *bytes, size_t count);

/* ---- dng.c -------------------------------------------------------------------------------- */

/* Sets the layout's active area. Its `corner` must count from the stored samples' corner, and
 * afterwards counts from that of the active area. */
void dng_place_active_area(sensor_layout *layout, tag_directory mosaic);

/* Reads a DNG's black levels, opcodes, crop and exposure. `usual_black` serves if its tags give no
 * black level. */
void dng_describe(sensor *s, tag_directory mosaic, const black_levels *usual_black);

#endif
