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

#endif
