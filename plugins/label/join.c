/* Joins the blocks' components across their faces, on the host, and gives them their numbers.
 *
 * A *piece* is a component of one block that touches a face. Only pieces take memory here, and the
 * other components are just counted. Until the pieces have numbers, each entry of a face in the
 * output holds the index of its piece. Index 0 is no piece, and stands for the background.
 */
#include "label.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LISTED_COUNTS = 16 };

typedef struct piece {
    uint32_t label; /* within its block */
    uint32_t parent;
    uint32_t number; /* Only a root has one, once the scan has met its set. */
} piece;

/* A block's pieces follow each other in the order of their labels. The scan has passed `labels` of
 * its components, and the pieces before `next`. */
typedef struct block_scan {
    uint32_t next, end, labels;
} block_scan;

/* This is the state of joining one channel. */
typedef struct joiner {
    const clf_stage *stage;
    const block_grid *grid;
    const uint32_t *in; /* Both tables start at the channel's first sample. */
    uint32_t *out;
    piece *pieces;
    size_t piece_count, piece_capacity;
    block_scan *scans;   /* by block */
    int64_t *offsets;    /* By entry, this is how far it lies in a table from a summary's first. */
    uint32_t *by_label;  /* These are the pieces of one block. */
    uint32_t *planes[2]; /* These are the pieces of the pixels on each side of one cut. */
} joiner;

static bool fail(const joiner *j, clf_status status, const char *message)
{
    clf_fail(j->stage, status, "%s", message);
    return false;
}

static uint32_t root_of(piece *pieces, uint32_t index)
{
    while (pieces[index].parent != index)
        index = pieces[index].parent = pieces[pieces[index].parent].parent;
    return index;
}

/* ---- Finding the pieces ------------------------------------------------------------------- */

static bool add_piece(joiner *j, uint32_t label)
{
    if (j->piece_count == UINT32_MAX)
        return fail(j, CLF_ERROR_IMAGE, "over 2^32 components touch the cuts; crop the image");
    if (j->piece_count == j->piece_capacity) {
        const size_t capacity = 2 * j->piece_capacity + 1;
        piece *grown = realloc(j->pieces, capacity * sizeof *grown);
        if (!grown)
            return fail(j, CLF_ERROR_MEMORY, "out of host memory");
        j->pieces = grown;
        j->piece_capacity = capacity;
    }
    j->pieces[j->piece_count] = (piece){.label = label, .parent = (uint32_t)j->piece_count};
    j->by_label[label] = (uint32_t)j->piece_count++;
    return true;
}

static bool find_pieces(joiner *j, int64_t block)
{
    const block_layout *layout = &j->grid->layout;
    const int64_t rows = layout->face_start[CLF_X], entries = volume_of(layout->summary);
    const uint32_t *in = j->in + table_index(j->grid, block, 0);
    uint32_t *out = j->out + table_index(j->grid, block, 0);
    int64_t labels = 0, highest = 0;
    for (int64_t i = 0; i < rows; i++)
        labels += in[j->offsets[i]];
    for (int64_t i = rows; i < entries; i++)
        highest = clf_max(highest, in[j->offsets[i]] >> PAIR_BITS);
    if (labels > volume_of(layout->block) || highest > labels)
        return fail(j, CLF_ERROR_IMAGE, "its input is not a result of label_faces");

    memset(j->by_label, 0, (size_t)(highest + 1) * sizeof *j->by_label);
    for (int64_t i = rows; i < entries; i++)
        j->by_label[in[j->offsets[i]] >> PAIR_BITS] = true;
    j->by_label[0] = 0;
    const uint32_t first = (uint32_t)j->piece_count;
    for (uint32_t label = 1; label <= highest; label++)
        if (j->by_label[label] && !add_piece(j, label))
            return false;
    j->scans[block] = (block_scan){.next = first, .end = (uint32_t)j->piece_count};
    for (int64_t i = 0; i < entries; i++)
        out[j->offsets[i]] = i < rows ? 0 : j->by_label[in[j->offsets[i]] >> PAIR_BITS];
    return true;
}

/* ---- Joining them ------------------------------------------------------------------------- */

/* A plane has a rim of background, so that each of its pixels has all its neighbours. */
static int64_t plane_pitch(const block_grid *grid, int axis)
{
    return grid->extent[PAIRED_AXIS(axis)] + 2;
}

static int64_t plane_size(const block_grid *grid, int axis)
{
    return plane_pitch(grid, axis) * (grid->extent[ROW_AXIS(axis)] + 2);
}

/* Fills `planes[side]` from that face of all blocks that are at `layer` along an axis. */
static void unpack_faces(const joiner *j, int axis, int64_t layer, int side)
{
    const block_grid *grid = j->grid;
    const int u = PAIRED_AXIS(axis), v = ROW_AXIS(axis);
    const int64_t pitch = plane_pitch(grid, axis);
    const int64_t steps[] = {1, grid->blocks[CLF_X], grid->blocks[CLF_X] * grid->blocks[CLF_Y]};
    for (int64_t i = 0; i < grid->blocks[u] * grid->blocks[v]; i++) {
        const int64_t block =
            layer * steps[axis] + i % grid->blocks[u] * steps[u] + i / grid->blocks[u] * steps[v];
        const int64_t start = table_index(grid, block, 0);
        const clf_box box = block_box(grid, block);
        for (int64_t row = 0; row < box.extent[v]; row++) {
            const int64_t *offsets = j->offsets + face_entry(&grid->layout, axis, side, 0, row);
            uint32_t *to = j->planes[side] + (box.origin[v] + row + 1) * pitch + box.origin[u] + 1;
            for (int64_t along = 0; along < box.extent[u]; along++) {
                const int64_t index = start + offsets[along / 2];
                to[along] = j->in[index] >> along % 2 & 1 ? j->out[index] : 0;
            }
        }
    }
}

/* Joins the pieces of one plane to those that lie `shift` further on in the other. */
static void join_planes(const joiner *j, int axis, int64_t shift)
{
    const int64_t rim = plane_pitch(j->grid, axis) + 1, end = plane_size(j->grid, axis) - rim;
    uint32_t last_a = 0, last_b = 0;
    for (int64_t i = rim; i < end; i++) {
        const uint32_t a = j->planes[0][i], b = j->planes[1][i + shift];
        if (!a || !b || (a == last_a && b == last_b))
            continue;
        last_a = a;
        last_b = b;
        const uint32_t root_a = root_of(j->pieces, a), root_b = root_of(j->pieces, b);
        j->pieces[clf_max(root_a, root_b)].parent = (uint32_t)clf_min(root_a, root_b);
    }
}

/* A cut runs through the whole image, so this also joins blocks that share just an edge. */
static void join_across_cuts(const joiner *j, int axis)
{
    const int connectivity = (int)clf_number(j->stage, "connectivity");
    for (int side = 0; j->grid->blocks[axis] > 1 && side < 2; side++)
        memset(j->planes[side], 0, (size_t)plane_size(j->grid, axis) * sizeof(uint32_t));
    for (int64_t layer = 1; layer < j->grid->blocks[axis]; layer++) {
        unpack_faces(j, axis, layer, 0);
        unpack_faces(j, axis, layer - 1, 1);
        for (int down = -1; down <= 1; down++)
            for (int along = -1; along <= 1; along++)
                if (1 + abs(down) + abs(along) <= connectivity)
                    join_planes(j, axis, down * plane_pitch(j->grid, axis) + along);
    }
}

/* ---- Numbering them ----------------------------------------------------------------------- */

/* Passes the `labels` components that start in a block's next row. `count` components of the image
 * start before that row, and this returns how many start before the next. */
static int64_t scan_row(const joiner *j, block_scan *scan, uint32_t labels, int64_t count)
{
    const uint32_t last = scan->labels + labels;
    for (; scan->next < scan->end && j->pieces[scan->next].label <= last; scan->next++) {
        const uint32_t label = j->pieces[scan->next].label;
        count += label - 1 - scan->labels; /* These lie inside the block. */
        scan->labels = label;
        piece *root = &j->pieces[root_of(j->pieces, scan->next)];
        if (!root->number)
            root->number = (uint32_t)++count;
    }
    count += last - scan->labels;
    scan->labels = last;
    return count;
}

/* Goes through the rows of all blocks in the image's scan order, and returns the count. */
static int64_t scan_rows(const joiner *j)
{
    const block_grid *grid = j->grid;
    const int *side = grid->layout.block;
    const int64_t summary_pitch = grid->layout.summary[CLF_X] * grid->channels;
    int64_t count = 0;
    for (int64_t row = 0; row < grid->extent[CLF_Y] * grid->extent[CLF_Z]; row++) {
        const int64_t y = row % grid->extent[CLF_Y], z = row / grid->extent[CLF_Y];
        const int64_t first =
            (z / side[CLF_Z] * grid->blocks[CLF_Y] + y / side[CLF_Y]) * grid->blocks[CLF_X];
        int64_t index = table_index(grid, first, z % side[CLF_Z] * side[CLF_Y] + y % side[CLF_Y]);
        for (int64_t i = 0; i < grid->blocks[CLF_X]; i++, index += summary_pitch) {
            j->out[index] = (uint32_t)count;
            count = scan_row(j, &j->scans[first + i], j->in[index], count);
        }
    }
    return count;
}

static void write_numbers(const joiner *j, int64_t block)
{
    const block_layout *layout = &j->grid->layout;
    uint32_t *out = j->out + table_index(j->grid, block, 0);
    for (int64_t i = layout->face_start[CLF_X]; i < volume_of(layout->summary); i++)
        out[j->offsets[i]] = j->pieces[root_of(j->pieces, out[j->offsets[i]])].number;
}

static bool join_channel(joiner *j, uint32_t *count)
{
    const int64_t blocks = clf_volume(j->grid->blocks);
    j->piece_count = 0;
    bool has_pieces = add_piece(j, 0);
    for (int64_t block = 0; has_pieces && block < blocks; block++)
        has_pieces = find_pieces(j, block);
    if (!has_pieces)
        return false;
    for (int axis = 0; axis < CLF_AXES; axis++)
        join_across_cuts(j, axis);
    const int64_t found = scan_rows(j);
    if (found > UINT32_MAX)
        return fail(j, CLF_ERROR_IMAGE,
                    "the image has more components than u32 can number; remove the smallest with "
                    "`open`, or crop the image");
    for (int64_t block = 0; block < blocks; block++)
        write_numbers(j, block);
    *count = (uint32_t)found;
    return true;
}

void join_blocks(const clf_stage *stage, const void *const *in, void *const *out)
{
    const block_grid *grid = stage->state;
    const int64_t entries = volume_of(grid->layout.summary);
    int64_t plane = 1;
    for (int axis = 0; axis < CLF_AXES; axis++)
        plane = clf_max(plane, grid->blocks[axis] > 1 ? plane_size(grid, axis) : 0);
    joiner j = {
        .stage = stage,
        .grid = grid,
        .scans = calloc((size_t)clf_volume(grid->blocks), sizeof *j.scans),
        .offsets = calloc((size_t)entries, sizeof *j.offsets),
        .by_label = calloc((size_t)volume_of(grid->layout.block) + 1, sizeof *j.by_label),
        .planes = {calloc((size_t)plane, sizeof(uint32_t)),
                   calloc((size_t)plane, sizeof(uint32_t))},
    };
    uint32_t *counts = calloc((size_t)grid->channels, sizeof *counts);
    bool is_fine = j.scans && j.offsets && j.by_label && j.planes[0] && j.planes[1] && counts;
    if (!is_fine)
        fail(&j, CLF_ERROR_MEMORY, "out of host memory");
    for (int64_t i = 0; is_fine && i < entries; i++)
        j.offsets[i] = table_index(grid, 0, i);
    for (int64_t channel = 0; is_fine && channel < grid->channels; channel++) {
        j.in = (const uint32_t *)in[0] + channel;
        j.out = (uint32_t *)out[0] + channel;
        is_fine = join_channel(&j, &counts[channel]);
    }
    if (is_fine)
        note_counts(stage, counts);
    free(counts);
    free(j.planes[0]);
    free(j.planes[1]);
    free(j.by_label);
    free(j.offsets);
    free(j.scans);
    free(j.pieces);
}

void note_counts(const clf_stage *stage, const void *counts)
{
    const uint32_t *count = counts;
    const int64_t channels = ((const block_grid *)stage->state)->channels;
    if (channels == 1) {
        clf_note(stage, "found %" PRIu32 " component%s", *count, *count == 1 ? "" : "s");
        return;
    }
    for (int64_t first = 0; first < channels; first += MAX_LISTED_COUNTS) {
        const int64_t last = clf_min(first + MAX_LISTED_COUNTS, channels) - 1;
        char list[MAX_LISTED_COUNTS * sizeof ", 4294967295"];
        size_t used = 0;
        for (int64_t i = first; i <= last; i++)
            used += (size_t)snprintf(list + used, sizeof list - used, "%s%" PRIu32,
                                     i > first ? ", " : "", count[i]);
        clf_note(stage, "found %s components in channels %" PRId64 " to %" PRId64, list, first,
                 last);
    }
}
