/* Cuts an image into blocks, and lays out their summaries.
 *
 * A block is the smallest tile, so small blocks need little device memory. But the summaries of all
 * blocks stay in host memory, and large blocks have less surface. The sizes here let both grow more
 * slowly than the image does.
 */
#include "label.h"

#include <math.h>

enum {
    /* A block's samples are the image's divided by SMALL_IMAGE_BLOCKS, up to USUAL_SAMPLES, which
     * take about 1 MiB on the device. Only the blocks of very large images have more. */
    SMALL_IMAGE_BLOCKS = 64,
    LEAST_SAMPLES = 1 << 9,
    USUAL_SAMPLES = 1 << 16,
    MOST_SAMPLES = 1 << 24,
    /* One work-item walks along a whole row of a block. */
    MOST_WIDTH = 4096,
    LEAST_THICKNESS = 4,
    /* The core cuts no tile shorter than this, and must be able to cut a table between any two
     * summaries. */
    SUMMARY_SIDE = 8,
};

static int64_t wanted_pixels(const block_grid *grid)
{
    const double samples = (double)clf_volume(grid->extent) * (double)grid->channels;
    const double usual = fmax(LEAST_SAMPLES, fmin(samples / SMALL_IMAGE_BLOCKS, USUAL_SAMPLES));
    const double wanted = fmin(fmax(usual, cbrt(samples * samples) / 2), MOST_SAMPLES);
    return llround(wanted) / grid->channels;
}

static void choose_extents(block_grid *grid)
{
    const int64_t *extent = grid->extent;
    int *block = grid->layout.block;
    block[CLF_X] = WORD_BITS;
    block[CLF_Y] = extent[CLF_Y] > 1 ? LEAST_THICKNESS : 1;
    block[CLF_Z] = extent[CLF_Z] > 1 ? LEAST_THICKNESS : 1;
    /* A streamed slab is as thick as a block, and thinner blocks have more faces. The two together
     * take least memory if the thickness is about the square root of the image's. */
    const int streamed = extent[CLF_Z] > 1 ? CLF_Z : CLF_Y;
    while (4 * (int64_t)block[streamed] * block[streamed] <= extent[streamed])
        block[streamed] *= 2;
    for (const int64_t wanted = wanted_pixels(grid); 2 * volume_of(block) <= wanted;) {
        const bool x_can_grow = block[CLF_X] < clf_min(extent[CLF_X], MOST_WIDTH);
        const bool y_can_grow = streamed == CLF_Z && block[CLF_Y] < extent[CLF_Y];
        if (!x_can_grow && !y_can_grow)
            break;
        /* A cut along x costs twice as much as one along y, because it also adds rows. */
        const bool prefers_x = block[CLF_X] <= 2 * block[CLF_Y];
        block[x_can_grow && (prefers_x || !y_can_grow) ? CLF_X : CLF_Y] *= 2;
    }
    for (int axis = 0; axis < CLF_AXES; axis++) {
        block[axis] = (int)clf_min(block[axis], extent[axis]);
        grid->blocks[axis] = clf_div_up(extent[axis], block[axis]);
    }
}

static void lay_out_summary(block_grid *grid)
{
    block_layout *layout = &grid->layout;
    int entries = layout->block[CLF_Y] * layout->block[CLF_Z];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int pairs = (int)clf_div_up(layout->block[PAIRED_AXIS(axis)], 2);
        layout->face_start[axis] = entries;
        layout->face_entries[axis] =
            grid->blocks[axis] > 1 ? pairs * layout->block[ROW_AXIS(axis)] : 0;
        entries += 2 * layout->face_entries[axis];
        layout->summary[axis] = grid->extent[axis] > 1 ? SUMMARY_SIDE : 1;
    }
    const int rows = layout->summary[CLF_Y] * layout->summary[CLF_Z];
    layout->summary[CLF_X] = (int)clf_max(clf_div_up(entries, rows), SUMMARY_SIDE);
}

block_grid choose_blocks(const int64_t extent[CLF_AXES], int64_t channels)
{
    block_grid grid = {.extent = {extent[CLF_X], extent[CLF_Y], extent[CLF_Z]},
                       .channels = channels};
    choose_extents(&grid);
    lay_out_summary(&grid);
    return grid;
}

clf_box block_box(const block_grid *grid, int64_t block)
{
    clf_box box;
    for (int axis = 0; axis < CLF_AXES; block /= grid->blocks[axis++]) {
        box.origin[axis] = block % grid->blocks[axis] * grid->layout.block[axis];
        box.extent[axis] = clf_min(grid->layout.block[axis], grid->extent[axis] - box.origin[axis]);
    }
    return box;
}

int64_t table_index(const block_grid *grid, int64_t block, int64_t entry)
{
    int64_t index = 0, pitch = grid->channels;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t side = grid->layout.summary[axis], blocks = grid->blocks[axis];
        index += (block % blocks * side + entry % side) * pitch;
        pitch *= blocks * side;
        block /= blocks;
        entry /= side;
    }
    return index;
}
