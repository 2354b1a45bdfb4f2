/* Connected components, numbered in the order in which a scan of the image meets them.
 *
 * The kernels pack each row into *words* of one bit for each pixel, and then work on *runs*, which
 * are stretches of foreground along x. They join the runs that touch by union-find. The root of
 * each set is its first run, so counting the roots in order gives the numbers.
 *
 * An image that is tiled is cut into fixed *blocks*, and takes three stages:
 *
 *   label_faces   labels each block by itself, and gives its *summary*: the labels on its faces,
 *                 and how many components start in each of its rows
 *   label_join    joins the components across the faces, on the host. It gives summaries too, with
 *                 the final numbers on the faces, and the last number that is used before each row
 *   label_numbers labels each block again, and takes the numbers from that table
 *
 * For an image in one piece, the core leaves the first two out, and label_numbers labels it whole.
 *
 * A *part* is one channel of one block, and a *chunk* is the words of it that a work-group handles.
 */
#ifndef LABEL_H
#define LABEL_H

#include "shared.h"

#include <clfilter/plugin.h>

enum { IMAGE, TABLE }; /* the input ports of label_numbers */

/* This is the state of all three stages. */
typedef struct block_grid {
    int64_t extent[CLF_AXES], channels; /* of the image that is labelled */
    int64_t blocks[CLF_AXES];
    block_layout layout;
} block_grid;

/* ---- blocks.c ----------------------------------------------------------------------------- */

/* Cuts an image into blocks. The cut depends on nothing but these arguments. */
block_grid choose_blocks(const int64_t extent[CLF_AXES], int64_t channels);

/* Returns the pixels of a block, or the entries of a summary, given those extents. */
static inline int64_t volume_of(const int extent[CLF_AXES])
{
    return (int64_t)extent[CLF_X] * extent[CLF_Y] * extent[CLF_Z];
}

/* Returns the part of the image that a block covers. Blocks are counted with x fastest. */
clf_box block_box(const block_grid *grid, int64_t block);

/* Returns where a table holds an entry of a block's summary for channel 0, counted in samples. */
int64_t table_index(const block_grid *grid, int64_t block, int64_t entry);

/* Returns the entry for a pixel on a block's low face (`side` 0) or high face (1) along an axis.
 * The pixel is at `along` on the face's PAIRED_AXIS, and at `row` on its ROW_AXIS. */
static inline int64_t face_entry(const block_layout *layout, int axis, int side, int64_t along,
                                 int64_t row)
{
    const int64_t pairs = clf_div_up(layout->block[PAIRED_AXIS(axis)], 2);
    return layout->face_start[axis] + (int64_t)side * layout->face_entries[axis] + row * pairs +
           along / 2;
}

/* ---- record.c ----------------------------------------------------------------------------- */

/* The variants of label_numbers and label_faces come in this order. */
enum { CPU_VARIANT, GPU_VARIANT };

/* Returns whether the kernels can number all the runs of the image at once. */
bool fits_one_batch(const block_grid *grid);

void record_numbers(clf_builder *builder);
void record_faces(clf_builder *builder);

/* ---- join.c ------------------------------------------------------------------------------- */

/* This is the `on_host` of label_join. */
void join_blocks(const clf_stage *stage, const void *const *in, void *const *out);

/* Tells the user how many components there are. `counts` has a uint32_t for each channel. */
void note_counts(const clf_stage *stage, const void *counts);

/* ---- reference.c -------------------------------------------------------------------------- */

void label_reference(const clf_stage *stage, const clf_array *in, const clf_array *out);
void faces_reference(const clf_stage *stage, const clf_array *in, const clf_array *out);

#endif
