/* What the files of the camera filters, `demosaic` and `develop`, share. */
#ifndef DEMOSAIC_H
#define DEMOSAIC_H

#include "shared.h"

#include <clfilter/colour.h>
#include <clfilter/plugin.h>
#include <math.h>

enum { RED, GREEN, BLUE, COLOURS };

/* These follow the order of the choices of `method`. MHC is that of Malvar, He and Cutler. */
typedef enum method { MHC, BILINEAR, MENON } method;

/* The state of a `demosaic` stage. */
typedef struct mosaic {
    method method;
    int red_x, red_y; /* The position of red in the top-left 2x2 pixels. */
    double white;     /* Results saturate at this level. */
} mosaic;

/* Returns the largest sample of an integer type, or infinity for a float type. */
static inline double largest_sample(clf_type type)
{
    return type == CLF_U8    ? UINT8_MAX
           : type == CLF_U16 ? UINT16_MAX
           : type == CLF_I16 ? INT16_MAX
                             : INFINITY;
}

/* ---- correct.c ---------------------------------------------------------------------------- */

/* This internal filter applies the maps of <clfilter/colour.h>. */
extern const clf_filter correct_filter;

/* ---- maps.c ------------------------------------------------------------------------------- */

/* These are the levels that maps refer to, in the units of the samples. */
typedef struct levels {
    double black[COLOURS], white;
} levels;

/* Copies a metadata entry of the input, and returns whether it is there as `count` doubles. */
bool read_entry(const clf_stage *stage, const char *entry, double *numbers, size_t count);

/* Feeds the stage through the maps in one of its input's metadata entries, if it has any. `red`
 * is the index of red among a mosaic's top-left 2x2 pixels. */
void apply_maps(clf_stage *stage, const char *entry, const levels *known, int red);

/* ---- develop.c ---------------------------------------------------------------------------- */

extern const clf_filter develop_filter;

/* ---- record.c ----------------------------------------------------------------------------- */

/* Returns whether the device has enough local memory for the GPU variant. */
bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Launches gpu.cl or menon.cl. */
void record_gpu(clf_builder *builder);

/* Returns whether the device is a CPU with enough local memory for the CPU variant. */
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Launches cpu.cl or menon.cl. */
void record_cpu(clf_builder *builder);

/* ---- reference.c -------------------------------------------------------------------------- */

/* Computes `demosaic` in plain C. */
void demosaic_reference(const clf_stage *stage, const clf_array *in, const clf_array *out);

#endif
