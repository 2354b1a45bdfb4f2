/* Answers questions about a pass and its tiles. Nothing here changes the pass. */
#include "internal.h"

tile_grid single_tile(const clf_box *box)
{
    return (tile_grid){*box, {box->extent[CLF_X], box->extent[CLF_Y], box->extent[CLF_Z]}};
}

int64_t tiles_along(const tile_grid *grid, int axis)
{
    return clf_div_up(grid->box.extent[axis], grid->tile[axis]);
}

int64_t tile_total(const tile_grid *grid)
{
    return tiles_along(grid, CLF_X) * tiles_along(grid, CLF_Y) * tiles_along(grid, CLF_Z);
}

tile_index tile_at(const tile_grid *grid, int64_t number)
{
    const int64_t across = tiles_along(grid, CLF_X), down = tiles_along(grid, CLF_Y);
    return (tile_index){{number % across, number / across % down, number / across / down}};
}

double pass_work(const pass *p)
{
    return p->tile_work * (double)clf_volume(p->grid.box.extent) / (double)clf_volume(p->grid.tile);
}

pass_image *pass_find(const pass *p, const node *image)
{
    for (size_t i = 0; i < p->images.count; i++)
        if (p->images.at[i].node == image)
            return &p->images.at[i];
    return NULL;
}

/* Returns the box of a target that one tile covers. In a single pass for outputs of different
 * sizes, the grid is as large as the largest, so the box is also cut to the target. */
static clf_box target_box(const tile_grid *grid, tile_index tile, const node *target)
{
    clf_box box;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t begin = tile.along[axis] * grid->tile[axis];
        const int64_t length = clf_min(grid->box.extent[axis], target->shape.extent[axis]);
        box.origin[axis] = grid->box.origin[axis] + begin;
        box.extent[axis] = clf_min(grid->tile[axis], length - begin);
    }
    return box;
}

void regions_for_tile(const pass *p, const tile_grid *grid, tile_index tile, clf_box *regions)
{
    for (size_t i = 0; i < p->images.count; i++) {
        const pass_image *image = &p->images.at[i];
        const node *own = image->node;
        if (image->is_target && p->reduces) {
            const clf_box part = target_box(grid, tile, reduction_of(own)->domain);
            regions_set_part(own, &part, regions);
        } else {
            regions[own->index] = image->is_target ? target_box(grid, tile, own) : (clf_box){0};
        }
    }
    for (size_t i = p->tasks.count; i-- > 0;)
        regions_propagate(&p->tasks.at[i]->ports, regions);
}

bool pass_mixes_axes(const pass *p)
{
    for (size_t i = 0; i < p->tasks.count; i++)
        for (int port = 0; port < p->tasks.at[i]->ports.input_count; port++)
            if (reach_mixes_axes(&p->tasks.at[i]->ports.reach[port]))
                return true;
    return false;
}

bool pass_reads_input(const pass *p, const node *input)
{
    const pass_image *image = pass_find(p, input);
    return image && !was_materialised_earlier(p, image);
}

bool pass_writes_output(const pass *p, const node *output)
{
    const pass_image *image = pass_find(p, output);
    return image && image->is_target && !materialises(p);
}

bool pass_uses_host_image(const model *m, const pass *p, size_t index)
{
    const node *image = host_image_node(m, index);
    return index < m->input_count ? pass_reads_input(p, image) : pass_writes_output(p, image);
}
