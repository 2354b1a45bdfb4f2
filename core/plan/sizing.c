/* Finds how much memory a pass needs for a tile size, and the tile size for a budget. */
#include "plan.h"

#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_TILE = 8,
    /* Short rows are slow to copy and to filter, as if each had this much more halo. */
    ROW_PENALTY = 64,
    /* Slabs are not thinned for a smaller saving, since they are then mostly halo. */
    LEAST_PERCENT_SAVED = 20,
};

size_t box_bytes(const int64_t extent[CLF_AXES], const clf_shape *shape)
{
    return (size_t)(clf_volume(extent) * shape->channels) * clf_type_size(shape->type);
}

/* Widens `probe`, a stage's largest piece, along one axis to cover the current tile. */
static void widen_probe(const stage *s, int axis, piece *probe)
{
    clf_box parts[MAX_PIECES];
    const int count = region_parts(s->out[0], parts);
    for (int i = 0; i < count; i++) {
        const piece boxes = stage_piece(s, &parts[i]);
        for (int port = 0; port < s->input_count; port++) {
            if (boxes.in[port].extent[axis] <= probe->in[port].extent[axis])
                continue;
            probe->in[port].extent[axis] = boxes.in[port].extent[axis];
            probe->in[port].origin[axis] = boxes.in[port].origin[axis];
            if (port == 0)
                probe->out.origin[axis] = boxes.out.origin[axis];
        }
        probe->out.extent[axis] = clf_max(probe->out.extent[axis], boxes.out.extent[axis]);
    }
}

/* One row of tiles along each axis is enough, since the axes are independent. */
static void survey_tiles(pass *p, piece *probes)
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        int64_t index[CLF_AXES] = {0};
        for (; index[axis] < tile_count(p, axis); index[axis]++) {
            regions_for_tile(p, index);
            for (size_t i = 0; i < p->nodes.count; i++) {
                pass_node *member = &p->nodes.at[i];
                member->largest[axis] = clf_max(index[axis] ? member->largest[axis] : 0,
                                                member->node->region.extent[axis]);
            }
            for (size_t i = 0; i < p->stages.count; i++)
                widen_probe(p->stages.at[i], axis, &probes[i]);
        }
    }
}

static bool wraps(const pass *p)
{
    bool found = false;
    for (size_t i = 0; i < p->stages.count; i++)
        for (int port = 0; port < p->stages.at[i]->input_count; port++)
            found |= p->stages.at[i]->reach[port].wraps;
    return found;
}

/* A kept image is used in place, unless a wrap can make its region stick out past an edge. */
static bool needs_buffer(const pass *p, const pass_node *member)
{
    return !member->node->kept || (wraps(p) && !(p->keeps && member->is_target));
}

/* The smallest free buffer that is large enough, else the largest free one, else one past all. */
static size_t best_buffer(const pass *p, const bool *busy, size_t bytes)
{
    size_t best = p->buffers.count;
    for (size_t i = 0; i < p->buffers.count; i++) {
        if (busy[i])
            continue;
        const size_t size = p->buffers.at[i].planned_bytes;
        const size_t best_size = best < p->buffers.count ? p->buffers.at[best].planned_bytes : 0;
        if (best == p->buffers.count ||
            (best_size < bytes ? size > best_size : size >= bytes && size < best_size))
            best = i;
    }
    return best;
}

static clf_status take_buffer(pass *p, pass_node *member, bool *busy, clf_error *err)
{
    /* That of an earlier box may be on the device already. */
    const int earlier = member->buffer;
    member->buffer = -1;
    if (!needs_buffer(p, member))
        return CLF_OK;
    const size_t bytes = box_bytes(member->largest, &member->node->shape);
    const size_t best =
        earlier >= 0 && !busy[earlier] ? (size_t)earlier : best_buffer(p, busy, bytes);
    if (best == p->buffers.count && !LIST_PUSH(p->buffers, (pass_buffer){0}))
        return OUT_OF_MEMORY(err);
    if (p->buffers.at[best].planned_bytes < bytes)
        p->buffers.at[best].planned_bytes = bytes;
    busy[best] = true;
    member->buffer = (int)best;
    return CLF_OK;
}

static void release_if_done(const pass *p, const node *image, size_t stages_done, bool *busy)
{
    const pass_node *member = image ? pass_find(p, image) : NULL;
    if (!member || member->is_target || member->buffer < 0)
        return;
    for (size_t i = stages_done; i < p->stages.count; i++)
        for (int port = 0; port < p->stages.at[i]->input_count; port++)
            if (p->stages.at[i]->in[port] == image)
                return;
    busy[member->buffer] = false;
}

static clf_status assign_buffers(pass *p, bool *busy, clf_error *err)
{
    for (size_t i = 0; i < p->nodes.count; i++)
        if (p->nodes.at[i].is_source)
            CLF_TRY(take_buffer(p, &p->nodes.at[i], busy, err));
    for (size_t i = 0; i < p->stages.count; i++) {
        const stage *s = p->stages.at[i];
        for (int port = 0; port < s->filter->output_count; port++)
            CLF_TRY(take_buffer(p, pass_find(p, s->out[port]), busy, err));
        for (int port = 0; port < MAX_PORTS; port++) {
            release_if_done(p, s->in[port], i + 1, busy);
            release_if_done(p, s->out[port], i + 1, busy);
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

static clf_status add_up_memory(pass *p, const piece *probes, clf_error *err)
{
    p->memory = p->largest_buffer = 0;
    p->work = 0;
    for (const pass_node *member = p->nodes.at; member < p->nodes.at + p->nodes.count; member++)
        p->work += (double)box_bytes(member->largest, &member->node->shape);
    for (size_t i = 0; i < p->stages.count; i++) {
        const recording *recorded = &p->stages.at[i]->recorded;
        CLF_TRY(stage_record(p->stages.at[i], &probes[i], err));
        for (size_t k = 0; k < MAX_SCRATCH; k++)
            if (p->scratch[k].planned_bytes < recorded->scratch_bytes[k])
                p->scratch[k].planned_bytes = recorded->scratch_bytes[k];
        for (size_t k = 0; k < recorded->launches.count; k++)
            p->work += recorded->launches.at[k].work;
        for (size_t k = 0; k < recorded->constants_used; k++)
            count_memory(p, recorded->constants.at[k].wanted.count);
    }
    for (size_t i = 0; i < MAX_SCRATCH; i++)
        count_memory(p, p->scratch[i].planned_bytes);
    for (size_t i = 0; i < p->buffers.count; i++)
        count_memory(p, p->buffers.at[i].planned_bytes);
    for (size_t i = 0; p->keeps && i < p->nodes.count; i++) {
        const clf_shape *shape = &p->nodes.at[i].node->shape;
        if (p->nodes.at[i].is_target)
            count_memory(p, box_bytes(shape->extent, shape));
    }
    return CLF_OK;
}

clf_status pass_grow(pass *p, clf_error *err)
{
    piece *probes = calloc(p->stages.count + 1, sizeof *probes);
    bool *busy = calloc(p->nodes.count + 1, sizeof *busy);
    clf_status status = probes && busy ? CLF_OK : OUT_OF_MEMORY(err);
    if (!status) {
        survey_tiles(p, probes);
        status = assign_buffers(p, busy, err);
    }
    if (!status)
        status = add_up_memory(p, probes, err);
    free(busy);
    free(probes);
    return status;
}

clf_status pass_measure(pass *p, clf_error *err)
{
    p->buffers.count = 0;
    for (size_t i = 0; i < p->nodes.count; i++)
        p->nodes.at[i].buffer = -1;
    memset(p->scratch, 0, sizeof p->scratch);
    return pass_grow(p, err);
}

static int64_t tile_alignment(const pass *p, int axis)
{
    int64_t alignment = 1;
    for (size_t i = 0; i < p->stages.count; i++)
        alignment = clf_max(alignment, p->stages.at[i]->api.alignment[axis]);
    return alignment;
}

/* The halo that a tile in the middle would have along an axis, as a share of the tile. */
static double halo_share(pass *p, int axis, int64_t tile)
{
    const int64_t previous = p->tile[axis];
    p->tile[axis] = tile;
    int64_t index[CLF_AXES] = {0};
    index[axis] = tile_count(p, axis) / 2;
    regions_for_tile(p, index);
    p->tile[axis] = previous;
    int64_t widest = 0;
    for (size_t i = 0; i < p->nodes.count; i++)
        widest = clf_max(widest, p->nodes.at[i].node->region.extent[axis]);
    return (double)(widest + (axis == CLF_X ? ROW_PENALTY : 0)) / (double)tile;
}

/* Halves the tiles along the axis where that wastes the least work. */
static bool halve_tiles(pass *p, int last_axis)
{
    int best_axis = -1;
    int64_t best_tile = 0;
    double least_waste = 0;
    for (int axis = last_axis; axis >= CLF_X; axis--) {
        const int64_t tile = clf_round_up(clf_max(clf_div_up(p->tile[axis], 2), SMALLEST_TILE),
                                          tile_alignment(p, axis));
        if (tile >= p->tile[axis])
            continue;
        const double waste = halo_share(p, axis, tile);
        if (best_axis < 0 || waste < least_waste) {
            best_axis = axis;
            best_tile = tile;
            least_waste = waste;
        }
    }
    if (best_axis >= 0)
        p->tile[best_axis] = best_tile;
    return best_axis >= 0;
}

/* Halves the tiles along the axis that streams, until the slabs fit or would be mostly halo. */
static clf_status thin_slabs(const clf_plan *plan, pass *p, clf_error *err)
{
    const int axis = p->extent[CLF_Z] > 1 ? CLF_Z : CLF_Y;
    CLF_TRY(pass_measure(p, err));
    for (uint64_t bytes; (bytes = slabs_bytes(plan, p)) > plan->options.host_memory;) {
        const int64_t before = p->tile[axis];
        p->tile[axis] = clf_round_up(clf_div_up(before, 2), tile_alignment(p, axis));
        CLF_TRY(pass_measure(p, err));
        /* The first cuts save little: they bring a second slab, and then its second halo. */
        const bool saves = before > p->extent[axis] / 4 ||
                           slabs_bytes(plan, p) <= bytes - bytes / 100 * LEAST_PERCENT_SAVED;
        if (p->tile[axis] >= before || !saves) {
            p->tile[axis] = before;
            break;
        }
    }
    return CLF_OK;
}

static bool is_tileable(const clf_plan *plan, const pass *p)
{
    /* A wrapped part of a box can reach round a crop, to samples that the box does without. */
    bool tileable = (p->stages.count > 0 || !p->keeps) && !(plan->options.phase && wraps(p));
    for (size_t i = 0; i < p->stages.count; i++)
        tileable &= p->stages.at[i]->tileable;
    return tileable;
}

/* Where images stream, only the tiles of one slab can be worked on together. */
void pass_cut(const clf_plan *plan, pass *p, int64_t count)
{
    const int last_axis = !plan->options.host_memory ? CLF_Z : p->extent[CLF_Z] > 1 ? CLF_Y : CLF_X;
    for (;;) {
        int64_t together = 1;
        for (int axis = 0; axis <= last_axis; axis++)
            together *= tile_count(p, axis);
        if (together >= count || !is_tileable(plan, p) || !halve_tiles(p, last_axis))
            return;
    }
}

clf_status pass_fit(const clf_plan *plan, pass *p, uint64_t budget, clf_error *err)
{
    const bool tileable = is_tileable(plan, p);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t forced = tileable ? clf_min(plan->options.tile, CLF_MAX_EXTENT) : 0;
        const int64_t tile = clf_round_up(forced, tile_alignment(p, axis));
        p->tile[axis] = tile ? clf_min(tile, p->extent[axis]) : p->extent[axis];
    }
    if (tileable && plan->options.host_memory)
        CLF_TRY(thin_slabs(plan, p, err));
    for (;;) {
        /* No budget can be met, so only the last and smallest size need be measured. */
        if (budget == 0 && tileable && halve_tiles(p, CLF_Z))
            continue;
        CLF_TRY(pass_measure(p, err));
        const bool fits =
            p->memory <= budget && p->largest_buffer <= plan->facts->info.largest_allocation;
        if (fits || !tileable || !halve_tiles(p, CLF_Z))
            return CLF_OK;
    }
}
