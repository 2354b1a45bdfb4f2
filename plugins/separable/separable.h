/* `separable`, `box` and `gaussian` all come down to one line filter for each axis. */
#ifndef SEPARABLE_H
#define SEPARABLE_H

#include <clfilter/plugin.h>

enum {
    /* Outputs of one work-item in a column pass; BLOCK in column_pass.cl. */
    COLUMN_BLOCK = 32,
};

/* out[i] = sum of weights[t] * in[i + t - before] */
typedef struct taps {
    const double *weights;
    int64_t count, before;
} taps;

typedef struct line_filter {
    taps defined;           /* as the filter defines it, for the reference */
    taps applied;           /* the same, folded to about the length of the image if it was longer */
    bool is_box;            /* the applied weights are all alike */
    double recursive_sigma; /* if not 0, a recursion stands in for the taps */
} line_filter;

/* line.c */
/* Sets up a stage from the taps of its axes. */
void configure_lines(clf_stage *stage, const line_filter lines[CLF_AXES]);
void reference_lines(const clf_stage *stage, const clf_array *in, const clf_array *out);
extern const line_filter identity_line;
bool is_identity(const line_filter *line);
double sum_of(taps line);

/* A stage's passes, while they are being recorded. */
typedef struct chain {
    clf_builder *builder;
    const line_filter *lines;
    clf_view source;   /* the result so far */
    clf_border border; /* with the value that the passes so far would make of a constant one */
} chain;

/* chain.c */
chain chain_begin(clf_builder *builder);
/* Where a pass that filters the axes from `first` to `last` writes; z comes first, x last. */
clf_view chain_target(const chain *c, int first, int last);
void chain_advance(chain *c, clf_view target, int first, int last);
/* A line's applied weights, as floats. */
clf_memory chain_weights(const chain *c, const line_filter *line);

/* columns.c: passes that filter down the columns of `source` */
typedef enum orientation {
    ALONG_Y,
    ALONG_Z,
    ALONG_Y_TRANSPOSING, /* exchanges x and y in the result, so that two of these filter both */
} orientation;

typedef struct column_pass {
    const line_filter *line;
    orientation way;
    clf_view target;
    bool vectorised; /* for a CPU; only the recursion has such a form */
} column_pass;

/* Filters z, or y alone, or y and then x. */
void record_columns_z(chain *c, bool vectorised);
void record_columns_xy(chain *c, bool vectorised);
/* Launches a function of `source` that ends in column_pass.cl's store. Block 0 starts `phase` rows
 * before the target does. `operands` follow the common ones, and `defines` too. */
void launch_column_pass(const chain *c, const column_pass *pass, int64_t phase, clf_kernel kernel);
/* The source's extents with the filtered axis as y. */
clf_box oriented_box(const clf_view *view, orientation way);

/* recursive.c */
enum { RECURSIVE_HALO_SIGMAS = 10 };
void record_recursive(const chain *c, const column_pass *pass);

/* record_gpu.c, record_cpu.c */
bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);
void record_gpu(clf_builder *builder);
void record_cpu(clf_builder *builder);

#endif
