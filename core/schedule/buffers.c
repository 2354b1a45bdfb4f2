/* Plans the device buffers of a pass for its present tiles, and adds up the memory that they take.
 * Nothing is allocated here, so tile_size.c can try one tile size after another.
 *
 * It goes in three steps:
 *
 *   1. Find each image's largest region, and each task's largest piece. A piece is the output box
 *      and the input boxes that a task works on at one time.
 *   2. Give each image a buffer, which it hands on once its last reader has run.
 *   3. Call each task's `record` for its largest piece, to learn what scratch memory and constants
 *      it will ask for. That also tells how much work a tile is, for the progress.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* A pass that transposes or warps is sized from about this many of its tiles at most. */
enum { MOST_SAMPLED_TILES = 1024 };

/* Widens `largest` along one axis to cover a piece. */
static void widen_axis(const task *t, const piece *boxes, int axis, piece *largest)
{
    for (int port = 0; port < t->ports.input_count; port++) {
        if (boxes->in[port].extent[axis] <= largest->in[port].extent[axis])
            continue;
        largest->in[port].extent[axis] = boxes->in[port].extent[axis];
        largest->in[port].origin[axis] = boxes->in[port].origin[axis];
        /* A plugin may work out its halo from where the output lies within the first input. So
         * the output's origin is taken from the same tile as that input's. */
        if (port == 0)
            largest->out.origin[axis] = boxes->out.origin[axis];
    }
    largest->out.extent[axis] = clf_max(largest->out.extent[axis], boxes->out.extent[axis]);
}

/* Widens `largest`, a task's largest piece so far, to cover the current tile. The result is put
 * together from several tiles, so it bounds all real pieces without being one. */
static void widen_piece(const task *t, const clf_box *regions, piece *largest)
{
    const node *output = t->ports.out[0];
    clf_box parts[MAX_PARTS];
    const int count = region_split(output, &regions[output->index], parts);
    for (int i = 0; i < count; i++) {
        const piece boxes = piece_for(&t->ports, regions, &parts[i]);
        for (int axis = 0; axis < CLF_AXES; axis++)
            widen_axis(t, &boxes, axis, largest);
    }
}

static void widen_for_tile(pass *p, tile_index tile, clf_box *regions, piece *largest_pieces)
{
    regions_for_tile(p, &p->grid, tile, regions);
    for (size_t i = 0; i < p->images.count; i++) {
        pass_image *image = &p->images.at[i];
        for (int axis = 0; axis < CLF_AXES; axis++)
            image->largest[axis] =
                clf_max(image->largest[axis], regions[image->node->index].extent[axis]);
    }
    for (size_t i = 0; i < p->tasks.count; i++)
        widen_piece(p->tasks.at[i], regions, &largest_pieces[i]);
}

/* Looks at tiles that are spread evenly over the grid, or at all if they are few. If another tile
 * needs more, as a warp's rounding may make it, the run lets the buffers grow. */
static void widen_for_sample(pass *p, clf_box *regions, piece *largest_pieces)
{
    int64_t counts[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++)
        counts[axis] = tiles_along(&p->grid, axis);
    for (int64_t most = MOST_SAMPLED_TILES; clf_volume(counts) > MOST_SAMPLED_TILES;
         most -= most / 4)
        for (int axis = 0; axis < CLF_AXES; axis++)
            counts[axis] = clf_min(counts[axis], most);
    for (int64_t i = 0; i < clf_volume(counts); i++) {
        tile_index tile;
        int64_t rest = i;
        for (int axis = 0; axis < CLF_AXES; rest /= counts[axis++])
            tile.along[axis] = rest % counts[axis] * (tiles_along(&p->grid, axis) - 1) /
                               clf_max(counts[axis] - 1, 1);
        widen_for_tile(p, tile, regions, largest_pieces);
    }
}

/* Where the axes are independent, it is enough to look at one line of tiles along each. Only a
 * task that transposes or warps can make a region depend on several axes of the tile. */
static void find_largest_boxes(pass *p, clf_box *regions, piece *largest_pieces)
{
    for (size_t i = 0; i < p->images.count; i++)
        memset(p->images.at[i].largest, 0, sizeof p->images.at[i].largest);
    for (int axis = 0; axis < CLF_AXES; axis++)
        for (tile_index tile = {0}; tile.along[axis] < tiles_along(&p->grid, axis);
             tile.along[axis]++)
            widen_for_tile(p, tile, regions, largest_pieces);
    if (pass_mixes_axes(p))
        widen_for_sample(p, regions, largest_pieces);
}

bool pass_wraps(const pass *p)
{
    for (size_t i = 0; i < p->tasks.count; i++)
        for (int port = 0; port < p->tasks.at[i]->ports.input_count; port++)
            if (p->tasks.at[i]->ports.reach[port].wraps)
                return true;
    return false;
}

/* An image that is kept on the device is used in its own storage. But a wrapped border can make its
 * region stick out past an edge, and that region must then be put together in a buffer. */
static bool needs_buffer(const pass *p, const pass_image *image)
{
    if (image->stays_on_host)
        return false;
    return image->home != ON_DEVICE || (was_materialised_earlier(p, image) && pass_wraps(p));
}

/* Returns the smallest free buffer that is large enough, or else the largest free one, which will
 * grow. If none is free it returns the number of buffers. */
static size_t best_buffer(const pass *p, const bool *is_busy, size_t bytes)
{
    const size_t none = p->buffers.count;
    size_t best = none, best_bytes = 0;
    for (size_t i = 0; i < p->buffers.count; i++) {
        const size_t own_bytes = p->buffers.at[i].planned_bytes;
        const bool best_is_too_small = best_bytes < bytes;
        const bool is_tighter_fit = own_bytes >= bytes && own_bytes < best_bytes;
        const bool is_better = best_is_too_small ? own_bytes > best_bytes : is_tighter_fit;
        if (!is_busy[i] && (best == none || is_better)) {
            best = i;
            best_bytes = own_bytes;
        }
    }
    return best;
}

static clf_status take_buffer(pass *p, pass_image *image, bool *is_busy, clf_error *err)
{
    const int previous = image->buffer;
    image->buffer = -1;
    if (!needs_buffer(p, image))
        return CLF_OK;
    /* A pass is planned again when the host asks for another box of the output; see
     * schedule_follow_box. Its buffers are then allocated already, so an image keeps its own. */
    const size_t bytes = box_bytes(image->largest, &image->node->shape);
    const size_t chosen =
        previous >= 0 && !is_busy[previous] ? (size_t)previous : best_buffer(p, is_busy, bytes);
    if (chosen == p->buffers.count && !LIST_PUSH(p->buffers, (pass_buffer){0}))
        return OUT_OF_MEMORY(err);
    if (p->buffers.at[chosen].planned_bytes < bytes)
        p->buffers.at[chosen].planned_bytes = bytes;
    is_busy[chosen] = true;
    image->buffer = (int)chosen;
    return CLF_OK;
}

/* Frees the buffer of a node, which may be NULL, unless it is needed after `tasks_done` tasks. */
static void release_if_done(const pass *p, const node *used, size_t tasks_done, bool *is_busy)
{
    const pass_image *image = used ? pass_find(p, used) : NULL;
    if (!image || image->is_target || image->is_uploaded_once || image->buffer < 0)
        return;
    for (size_t i = tasks_done; i < p->tasks.count; i++)
        for (int port = 0; port < p->tasks.at[i]->ports.input_count; port++)
            if (p->tasks.at[i]->ports.in[port] == used)
                return;
    is_busy[image->buffer] = false;
}

/* Goes through the pass as a run will, and lets a new image take a buffer whose image is done. */
static clf_status assign_buffers(pass *p, bool *is_busy, clf_error *err)
{
    for (size_t i = 0; i < p->images.count; i++)
        if (p->images.at[i].is_source)
            CLF_TRY(take_buffer(p, &p->images.at[i], is_busy, err));
    for (size_t i = 0; i < p->tasks.count; i++) {
        const wiring *ports = &p->tasks.at[i]->ports;
        for (int port = 0; port < ports->output_count; port++)
            CLF_TRY(take_buffer(p, pass_find(p, ports->out[port]), is_busy, err));
        for (int port = 0; port < MAX_PORTS; port++) {
            release_if_done(p, ports->in[port], i + 1, is_busy);
            release_if_done(p, ports->out[port], i + 1, is_busy);
        }
    }
    return CLF_OK;
}

static void count_memory(pass *p, size_t bytes)
{
    p->memory += bytes;
    if (bytes > p->largest_buffer)
        p->largest_buffer = bytes;
}

/* Where a plugin states no operations, the work is guessed from the output's size. A reduction's
 * work grows with its input instead. */
static double work_of_launch(const task *t, const launch *l)
{
    if (!t->ports.reduces || l->operations > 0)
        return l->work;
    const piece *boxes = &t->recorded.boxes;
    return l->work * (double)clf_volume(boxes->in[0].extent) /
           (double)clf_volume(boxes->out.extent);
}

/* Returns whether a tile goes through all of an image's region. It need not for a table that it
 * looks things up in, nor for a partial result. */
static bool is_swept(const pass *p, const pass_image *image)
{
    return image->is_target ? !p->reduces : image->home != ON_DEVICE && !image->is_uploaded_once;
}

/* Adds a task's needs to the pass. Its constants are its own, but all tasks share the scratch. */
static void count_recording(pass *p, const task *t)
{
    const recording *recorded = &t->recorded;
    for (size_t i = 0; i < MAX_SCRATCH; i++)
        if (p->scratch[i].planned_bytes < recorded->scratch_bytes[i])
            p->scratch[i].planned_bytes = recorded->scratch_bytes[i];
    for (size_t i = 0; i < recorded->launches.count; i++) {
        const loop *around = loop_around(recorded, (int)i);
        const double rounds = around && around->is_counted ? (double)around->max_rounds : 1;
        p->tile_work += rounds * work_of_launch(t, &recorded->launches.at[i]);
    }
    for (size_t i = 0; i < recorded->constants_used; i++) {
        const size_t bytes = recorded->constants.at[i].wanted.count;
        count_memory(p, bytes);
        p->constant_memory += bytes;
    }
}

static clf_status record_and_add_up(pass *p, const piece *largest_pieces, clf_error *err)
{
    p->memory = p->constant_memory = p->largest_buffer = 0;
    p->tile_work = 0;
    for (size_t i = 0; i < p->images.count; i++) {
        const pass_image *image = &p->images.at[i];
        const clf_shape *shape = &image->node->shape;
        /* Moving a byte counts as one operation, so a pass with no tasks has some work too. */
        if (is_swept(p, image))
            p->tile_work += (double)box_bytes(image->largest, shape);
        if (p->home == ON_DEVICE && image->is_target)
            count_memory(p, box_bytes(shape->extent, shape));
    }
    for (size_t i = 0; i < p->tasks.count; i++) {
        if (is_done_by_host(p, p->tasks.at[i]))
            continue;
        /* This is no run, so there are no samples for a plugin that reads some on the host. */
        CLF_TRY(task_record(p->tasks.at[i], &largest_pieces[i], NULL, err));
        count_recording(p, p->tasks.at[i]);
    }
    for (size_t i = 0; i < MAX_SCRATCH; i++)
        count_memory(p, p->scratch[i].planned_bytes);
    for (size_t i = 0; i < p->buffers.count; i++)
        count_memory(p, p->buffers.at[i].planned_bytes);
    return CLF_OK;
}

clf_status update_buffer_plan(const model *m, pass *p, clf_error *err)
{
    clf_box *regions = regions_create(m);
    piece *largest_pieces = calloc(p->tasks.count + 1, sizeof *largest_pieces);
    /* There are never more buffers than images. */
    bool *is_busy = calloc(p->images.count + 1, sizeof *is_busy);
    clf_status status = regions && largest_pieces && is_busy ? CLF_OK : OUT_OF_MEMORY(err);
    if (!status) {
        find_largest_boxes(p, regions, largest_pieces);
        status = assign_buffers(p, is_busy, err);
    }
    if (!status)
        status = record_and_add_up(p, largest_pieces, err);
    free(is_busy);
    free(largest_pieces);
    free(regions);
    return status;
}

/* This forgets the earlier plan first, so that buffers can also shrink. */
clf_status plan_buffers(const model *m, pass *p, clf_error *err)
{
    p->buffers.count = 0;
    for (size_t i = 0; i < p->images.count; i++)
        p->images.at[i].buffer = -1;
    memset(p->scratch, 0, sizeof p->scratch);
    return update_buffer_plan(m, p, err);
}
