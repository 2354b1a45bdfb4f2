/* The sizes and the data on which the kernels of this plugin and the C code that launches them must
 * agree. This header is valid both as C and as OpenCL C. */
#ifndef MORPHOLOGY_SHARED_H
#define MORPHOLOGY_SHARED_H

/* A footprint that is not a box reaches a kernel as a list of patches. A patch is a part of one
 * slice of the footprint, small enough for the samples under it to fit a tile in local memory.
 *
 * The kernel stages those samples, which are the table of level 0. In the table of level n, each
 * entry is the least of 2^n pixels along the row, and one pass in place makes it from the table of
 * the level before. Any chord is then covered by a few lookups, usually two.
 *
 * A patch is a run of ints. The fields below come first. Each level then has a count, and so many
 * offsets into the table, at which to look. */
enum {
    PATCH_X, /* These three give the patch's corner, as an offset from the output's pixel. */
    PATCH_Y,
    PATCH_Z,
    /* If this is 1, the slice at -z has the same patch. The table then starts with the lesser of
     * the samples under both, so the two share all further work. */
    PATCH_HAS_TWIN,
    PATCH_WIDTH,
    PATCH_HEIGHT,
    PATCH_LEVELS,
    PATCH_FIELDS
};

/* A work-item of cpu_chords.cl applies each lookup to this many vectors. */
#define CHORD_VECTORS 4

/* A tile of gpu_chords.cl has this many columns of outputs, and a work-item takes this many rows of
 * one column. */
#define CHORD_COLUMNS 64
#define CHORD_OUTPUTS 8

/* A work-item of gpu_box.cl computes this many results down a column, and then this many along a
 * row. The second number is odd, so that neighbours use different banks of local memory. */
#define BOX_ROWS 16
#define BOX_SPAN 17

/* A work-group of gpu_small.cl takes this many of those tiles. */
#define SMALL_TILES 4

#endif
