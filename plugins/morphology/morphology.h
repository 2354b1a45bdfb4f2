/* What the files of this plugin share.
 *
 * `erode` and `dilate` take the least or the greatest sample under a footprint, and the other four
 * filters are chains of those two. A box is filtered one axis after another, at a cost that hardly
 * grows with its size. Any other footprint is cut into chords, at a cost that grows with their
 * number and not with their length.
 */
#ifndef MORPHOLOGY_H
#define MORPHOLOGY_H

#include "shared.h"

#include <clfilter/plugin.h>

enum { FOOTPRINT_PORT = 1 };

/* A chord is a run of pixels along x. It starts at this offset from the output's pixel. */
typedef struct chord {
    int32_t start[CLF_AXES], length;
} chord;

/* A footprint is the set of offsets from an output's pixel to the input pixels that decide it. */
typedef struct footprint {
    clf_box bounds;
    bool is_box;   /* The footprint fills its bounds. Its chords may then be left out. */
    bool is_ball;  /* The slices at z and -z are thus the same. */
    chord *chords; /* These are ordered by z, then y, then x. */
    size_t chord_count;
} footprint;

/* This is the state of a stage. */
typedef struct morphology {
    bool dilates;
    bool has_image; /* The footprint is an image, whose samples `configure` cannot see. */
    /* This is what `configure` knows of an erosion's footprint: the bounds, and unless it is a box
     * or an image, the number of chords. make_footprint lists them. */
    footprint shape;
} morphology;

/* ---- footprint.c -------------------------------------------------------------------------- */

/* Reads the stage's parameters into `m`. Returns false after failing the stage. */
bool configure_footprint(const clf_stage *stage, morphology *m);

/* Makes the footprint of an erosion or a dilation. `image` holds the samples at FOOTPRINT_PORT, if
 * that is connected. Returns false after failing the stage. The caller frees the chords. */
bool make_footprint(const clf_stage *stage, const double *image, bool dilates, footprint *made);

/* Lists the chords of a box. Returns false after failing the stage. The caller frees the chords. */
bool make_box_footprint(const clf_stage *stage, clf_box bounds, footprint *made);

/* Returns the number of pixels in a footprint. */
int64_t count_pixels(const footprint *shape);

/* Returns the line through a box along one axis. Three such lines in turn act as the box does. */
clf_box line_of(clf_box bounds, int axis);

/* ---- reference.c -------------------------------------------------------------------------- */

/* Erodes or dilates `image` in place, in plain C. `in` are the stage's inputs. */
void reference_step(const clf_stage *stage, const clf_array *in, bool dilates,
                    const clf_array *image);

/* ---- passes.c ----------------------------------------------------------------------------- */

/* A pass is one launch. */
typedef struct pass {
    clf_builder *builder;
    clf_view source, target;
} pass;

/* A pass with a box filters along x, and down either y or z. The window has `across` by `down`
 * pixels, and starts `left` and `above` of the output's. */
typedef struct box_window {
    int64_t across, down, left, above;
    bool along_z;
} box_window;

/* These are the kernels of one variant. */
typedef struct kernel_set {
    /* Returns whether `record_box` can take this window. It must not depend on the tile. */
    bool (*fits_box)(clf_builder *builder, const box_window *window);
    void (*record_box)(const pass *p, const box_window *window);
    void (*record_chords)(const pass *p, const footprint *shape);
    /* These two are optional. They read each pixel of a small footprint by itself. */
    bool (*fits_direct)(const clf_builder *builder, const footprint *shape);
    void (*record_direct)(const pass *p, const footprint *shape);
} kernel_set;

/* Records all the passes of an erosion or a dilation. */
void record_passes(clf_builder *builder, const kernel_set *kernels);

/* Returns the operand `flip` of ranks.cl, which turns a kernel's erosion into a dilation. */
clf_operand flip_bits(const clf_stage *stage);

/* Every kernel starts with these operands: `in`, `out`, `mode`, `outside` and `flip`. */
#define PASS_OPERANDS(p)                                                                           \
    CLF_VIEW((p)->source), CLF_VIEW((p)->target),                                                  \
        CLF_INT(clf_stage_border((p)->builder->stage).mode), border_bits((p)->builder->stage),     \
        flip_bits((p)->builder->stage)

/* ---- patches.c ---------------------------------------------------------------------------- */

/* This describes the table in which a kernel looks chords up. shared.h explains patches. */
typedef struct table_layout {
    int64_t patch_width, patch_height; /* No patch may be larger. */
    int64_t step, pitch;               /* These are the offsets to the next pixel and row. */
    int64_t level_cost;                /* Making a level takes as long as so many lookups. */
} table_layout;

typedef struct patch_list {
    clf_memory memory;
    int64_t count;
    int64_t cost; /* This estimates the work for one output, in lookups. */
} patch_list;

/* Cuts a footprint into patches, and puts them in constants. */
patch_list record_patches(clf_builder *builder, const footprint *shape, const table_layout *table);

/* Returns a rough count of the operations that a pass with these patches takes. */
double chord_operations(const pass *p, const patch_list *patches);

/* Returns the length of each part, if `length` is cut evenly into parts of at most `most`. */
int64_t even_part(int64_t length, int64_t most);

/* ---- record_gpu.c and record_cpu.c: the two variants -------------------------------------- */

/* Returns whether the device has the work-group size and local memory for the GPU kernels. */
bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Records the GPU variant. */
void record_gpu(clf_builder *builder);

/* Returns whether the device is a CPU with enough local memory for the CPU kernels. */
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Records the CPU variant. */
void record_cpu(clf_builder *builder);

#endif
