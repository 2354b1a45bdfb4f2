/* Runs a plan: for each tile of each pass, brings in the sources, executes the stages and delivers
 * the targets. An image that has a home on the device is used where it lies. */
#include "run.h"

#include <math.h>

static bool region_is_at_home(const node *image)
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const span region = span_of(&image->region, axis), home = span_of(&image->home.box, axis);
        if (region.begin < home.begin || region.end > home.end)
            return false;
    }
    return image->home.memory != NULL;
}

/* Decides where the node's region lies during this tile. */
static clf_status place_node(const run *r, pass *p, const pass_node *member)
{
    node *image = member->node;
    if (region_is_at_home(image)) {
        image->place = placement_part(&image->home, &image->region, image->shape.channels);
        return CLF_OK;
    }
    pass_buffer *buffer = &p->buffers.at[member->buffer];
    CLF_TRY(device_reserve(r->dev, &buffer->block, buffer->planned_bytes, r->err));
    image->place = packed_placement(buffer->block.memory, &image->region, image->shape.channels);
    return r->plan->options.poison ? device_poison(r->dev, &buffer->block, r->err) : CLF_OK;
}

static clf_status copy_region(const run *r, const node *image, const placement *home, bool inward)
{
    const int64_t channels = image->shape.channels;
    clf_box parts[MAX_PIECES];
    const int count = region_parts(image, parts);
    for (int i = 0; i < count; i++) {
        const clf_box located = region_locate(image, &parts[i]);
        const placement here = placement_part(&image->place, &located, channels);
        const placement there = placement_part(home, &parts[i], channels);
        CLF_TRY(device_copy(r->dev, inward ? &there : &here, inward ? &here : &there,
                            image->shape.type, channels, r->err));
    }
    return CLF_OK;
}

/* A transfer needs packed memory, which a part of a home is not. */
static clf_status download_by_rows(const run *r, const placement *place, const clf_image *host)
{
    const clf_box *box = &place->box;
    for (int64_t i = 0; i < box->extent[CLF_Y] * box->extent[CLF_Z]; i++) {
        const clf_box row = {{box->origin[CLF_X], box->origin[CLF_Y] + i % box->extent[CLF_Y],
                              box->origin[CLF_Z] + i / box->extent[CLF_Y]},
                             {box->extent[CLF_X], 1, 1}};
        const placement part = placement_part(place, &row, host->channels);
        CLF_TRY(conveyor_download(&r->dev->belt, &part, host, r->err));
    }
    return CLF_OK;
}

static clf_status transfer(const run *r, placement place, const binding *host, bool inward)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        place.box.origin[axis] -= host->corner[axis];
    const placement packed = packed_placement(NULL, &place.box, host->image.channels);
    ++*(inward ? &r->dev->counts.uploads : &r->dev->counts.downloads);
    if (inward)
        return conveyor_upload(&r->dev->belt, &host->image, &place, r->err);
    if (place.row_pitch == packed.row_pitch &&
        (place.slice_pitch == packed.slice_pitch || place.box.extent[CLF_Z] == 1))
        return conveyor_download(&r->dev->belt, &place, &host->image, r->err);
    return download_by_rows(r, &place, &host->image);
}

/* Moves the node's region between its place and a whole image, unless it is already there. */
static clf_status exchange(const run *r, const node *image, const binding *whole, bool inward)
{
    if (whole->home.memory == image->place.memory)
        return CLF_OK;
    const double start = os_seconds();
    CLF_TRY(whole->home.memory ? copy_region(r, image, &whole->home, inward)
                               : transfer(r, image->place, whole, inward));
    if (!r->options.profile)
        return CLF_OK;
    CLF_TRY(device_finish(r->dev, r->err));
    const char *what = whole->home.memory ? "copy" : inward ? "upload" : "download";
    r->options.profile(r->options.user, "transfer", what, os_seconds() - start);
    return CLF_OK;
}

static clf_status bring_in(const run *r, pass *p, const pass_node *member)
{
    const node *image = member->node;
    CLF_TRY(place_node(r, p, member));
    const bool was_kept_earlier = image->kept && !(p->keeps && member->is_target);
    const binding kept = {.home = image->home};
    return exchange(r, image, was_kept_earlier ? &kept : &r->inputs[image->input], true);
}

/* Edge tiles are smaller. */
static double tile_work(const pass *p, const int64_t index[CLF_AXES])
{
    double work = p->work;
    for (int axis = 0; axis < CLF_AXES; axis++)
        work *= fmin(1, (double)p->extent[axis] / (double)p->tile[axis] - (double)index[axis]);
    return work;
}

clf_status tile_compute(run *r, pass *p, const int64_t index[CLF_AXES])
{
    regions_for_tile(p, index);
    for (size_t i = 0; i < p->nodes.count; i++)
        if (p->nodes.at[i].is_source)
            CLF_TRY(bring_in(r, p, &p->nodes.at[i]));
    for (size_t i = 0; i < p->stages.count; i++) {
        stage *s = p->stages.at[i];
        for (int port = 0; port < s->filter->output_count; port++)
            CLF_TRY(place_node(r, p, pass_find(p, s->out[port])));
        CLF_TRY(execute_stage(r, p, s));
        CLF_TRY(execute_report(r, s));
    }
    r->has_delivered |= !p->keeps;
    for (size_t i = 0; !p->keeps && i < r->plan->output_count; i++) {
        const pass_node *member = pass_find(p, r->plan->outputs[i]);
        if (member && member->is_target)
            CLF_TRY(exchange(r, member->node, &r->outputs[i], false));
    }
    /* Without a wait, a run of many tiles would pile up commands in the driver. */
    if (r->plan->stats.tiles > 1 && !r->is_queued)
        CLF_TRY(device_finish(r->dev, r->err));
    r->dev->tiles_done += !p->keeps;
    return progress_advance(r, r->work);
}

clf_status find_homes(const run *r)
{
    const clf_plan *plan = r->plan;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        node *image = plan->nodes.at[i];
        image->values_fresh = false;
        image->home = image->producer ? (placement){0} : r->inputs[image->input].home;
    }
    for (size_t i = plan->output_count; i-- > 0;)
        if (plan->outputs[i]->producer && r->outputs[i].home.memory)
            plan->outputs[i]->home = r->outputs[i].home;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        node *image = plan->nodes.at[i];
        if (!image->kept || image->home.memory)
            continue;
        const clf_box box = whole_box(&image->shape);
        CLF_TRY(
            device_reserve(r->dev, &image->storage, box_bytes(box.extent, &image->shape), r->err));
        image->home = packed_placement(image->storage.memory, &box, image->shape.channels);
    }
    return CLF_OK;
}

double pass_work(const pass *p)
{
    return p->work * (double)clf_volume(p->extent) / (double)clf_volume(p->tile);
}

clf_status run_passes(run *r)
{
    const clf_plan *plan = r->plan;
    CLF_TRY(bindings_place(r));
    CLF_TRY(find_homes(r));
    for (size_t i = 0; i < plan->passes.count; i++)
        r->work += pass_work(&plan->passes.at[i]);
    for (size_t i = 0; i < plan->passes.count; i++) {
        pass *p = &plan->passes.at[i];
        if (r->is_shared && !p->keeps)
            return team_run(r, i);
        for (int64_t number = 0; number < tile_total(p); number++) {
            const tile_place tile = tile_at(p, number);
            r->work_by_tile_end += tile_work(p, tile.index);
            CLF_TRY(slabs_open(r, p, tile.index));
            CLF_TRY(tile_compute(r, p, tile.index));
            CLF_TRY(slabs_close(r, p, tile.index));
        }
    }
    return CLF_OK;
}
