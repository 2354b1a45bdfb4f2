/* The sizes on which the kernels of `demosaic` and the C code that launches them must agree. This
 * header is valid both as C and as OpenCL C. */
#ifndef DEMOSAIC_SHARED_H
#define DEMOSAIC_SHARED_H

/* A result depends on the samples within this distance. The bilinear method needs less, but runs in
 * the kernels of Malvar, He and Cutler's method. */
#define MHC_HALO   2
#define MENON_HALO 8

/* cpu.cl keeps the rows under one window in a ring. */
#define RING_ROWS (2 * MHC_HALO + 1)

/* The planes that menon.cl keeps in local memory. */
enum {
    GREEN_PLANE,
    CHROMA_PLANE,
    BY_ROW_PLANE,
    BY_COLUMN_PLANE,
    PREFERS_ROW_PLANE,
    DIFFERENCE_PLANE,
    MENON_PLANES,
};

/* A work-group of correct.cl takes this many pixels of a row. */
#define CORRECTED_PIXELS 1024

/* correct.cl gets a table of floats. It starts with the levels, and each map's values follow its
 * fields. */
enum { TABLE_BLACK, TABLE_WHITE = TABLE_BLACK + 3, TABLE_MAPS };
enum { AXIS_FIRST, AXIS_END, AXIS_PITCH, AXIS_POINTS, AXIS_ORIGIN, AXIS_DENSITY, AXIS_FIELDS };
enum {
    MAP_MULTIPLIES,
    MAP_REPEATS,
    MAP_CHANNEL,
    MAP_X,
    MAP_Y = MAP_X + AXIS_FIELDS,
    MAP_FIELDS = MAP_Y + AXIS_FIELDS,
};

#endif
