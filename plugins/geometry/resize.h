/* The state of a stage of `resize` or `bin`, and the windows of its weighted sums. */
#ifndef GEOMETRY_RESIZE_H
#define GEOMETRY_RESIZE_H

#include "geometry.h"

/* The first four follow the order of the choices of `method`. */
typedef enum resize_method { LINEAR, NEAREST, CUBIC, LANCZOS, BLOCK_MEAN } resize_method;

/* This describes the resampling along one axis. Each output has a window of `taps` neighbouring
 * inputs, all inside the image. A later output's window never starts earlier. */
typedef struct resize_line {
    resize_method method;
    int64_t from, to; /* These are the extents of the input and the output. */
    double step;      /* One output spans so many inputs. */
    int64_t taps;
    double divisor;   /* The weighted sum must still be divided by this. */
    int32_t *nearest; /* With NEAREST, this holds the input's position for each output. */
} resize_line;

typedef struct resizing {
    picking picks; /* This must stay the first field. It is in use if it has a `position`. */
    resize_line lines[CLF_AXES];
} resizing;

/* ---- weights.c ---------------------------------------------------------------------------- */

resize_line line_of_resize(const clf_stage *stage, resize_method method, int64_t from, int64_t to);
resize_line line_of_blocks(int64_t from, int64_t factor);

static inline bool line_changes(const resize_line *line)
{
    return line->from != line->to;
}

/* Returns the input's position of the first tap for the output's position `at`. */
int64_t window_start(const resize_line *line, int64_t at);

/* Gives the `taps` weights for the output's position `at`, `stride` floats apart. */
void window_weights(const resize_line *line, int64_t at, float *weights, int64_t stride);

/* ---- record_resize.c ---------------------------------------------------------------------- */

void record_resize(clf_builder *builder);

#endif
