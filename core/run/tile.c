/* Computes one tile of a pass: brings in the sources, runs the tasks, and delivers the outputs.
 *
 * An image's region is used where it lies if it is resident. Otherwise it gets one of the pass's
 * buffers for the length of the tile.
 */
#include "internal.h"

typedef enum direction { INTO_TILE, OUT_OF_TILE } direction;

static bool holds(const placement *place, const clf_box *region)
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const span wanted = span_of(region, axis), held = span_of(&place->box, axis);
        if (wanted.begin < held.begin || wanted.end > held.end)
            return false;
    }
    return place->memory != NULL;
}

/* Decides where an image's region lies during this tile. */
static clf_status place_region(const run *r, pass *p, const pass_image *image)
{
    image_state *state = &r->images[image->node->index];
    const clf_box *region = &r->regions[image->node->index];
    const int64_t channels = image->node->shape.channels;
    if (holds(&state->resident, region)) {
        state->in_tile = placement_part(&state->resident, region, channels);
        return CLF_OK;
    }
    pass_buffer *buffer = &p->buffers.at[image->buffer];
    CLF_TRY(device_reserve(r->dev, &buffer->block, buffer->planned_bytes, r->err));
    state->in_tile = packed_placement(buffer->block.memory, region, channels);
    return r->plan_options->poison ? device_poison(r->dev, &buffer->block, r->err) : CLF_OK;
}

/* Copies a region between its place in the tile and a resident image, one part at a time. */
static clf_status copy_on_device(const run *r, const node *image, const placement *resident,
                                 direction way)
{
    const clf_box *region = &r->regions[image->index];
    const int64_t channels = image->shape.channels;
    clf_box parts[MAX_PARTS];
    const int count = region_split(image, region, parts);
    for (int i = 0; i < count; i++) {
        const clf_box located = region_locate(image, region, &parts[i]);
        const placement inside =
            placement_part(&r->images[image->index].in_tile, &located, channels);
        const placement outside = placement_part(resident, &parts[i], channels);
        CLF_TRY(device_copy(r->dev, way == INTO_TILE ? &outside : &inside,
                            way == INTO_TILE ? &inside : &outside, image->shape.type, channels,
                            r->err));
    }
    return CLF_OK;
}

/* A transfer takes only packed device memory. A part of a resident image has gaps between its rows,
 * and so is downloaded one row at a time. */
static clf_status download(const run *r, const placement *place, const clf_image *host)
{
    const clf_box *box = &place->box;
    const placement packed = packed_placement(NULL, box, host->channels);
    if (place->row_pitch == packed.row_pitch &&
        (place->slice_pitch == packed.slice_pitch || box->extent[CLF_Z] == 1))
        return transfer_download(&r->dev->transfers, place, host, r->err);
    for (int64_t i = 0; i < box->extent[CLF_Y] * box->extent[CLF_Z]; i++) {
        const clf_box row = {{box->origin[CLF_X], box->origin[CLF_Y] + i % box->extent[CLF_Y],
                              box->origin[CLF_Z] + i / box->extent[CLF_Y]},
                             {box->extent[CLF_X], 1, 1}};
        const placement part = placement_part(place, &row, host->channels);
        CLF_TRY(transfer_download(&r->dev->transfers, &part, host, r->err));
    }
    return CLF_OK;
}

/* Moves a region between its place in the tile and the host's memory. */
static clf_status transfer(const run *r, const node *image, const binding *host, direction way)
{
    /* The host's image may be a slab or a box, and a transfer counts positions from its corner. */
    placement place = r->images[image->index].in_tile;
    for (int axis = 0; axis < CLF_AXES; axis++)
        place.box.origin[axis] -= host->corner[axis];
    if (way == INTO_TILE) {
        r->dev->counts.uploads++;
        return transfer_upload(&r->dev->transfers, &host->image, &place, r->err);
    }
    r->dev->counts.downloads++;
    return download(r, &place, &host->image);
}

/* Moves a region between its place in the tile and the image that it comes from or goes to, unless
 * the two are the same memory. */
static clf_status move_region(const run *r, const node *image, const binding *outside,
                              direction way)
{
    const placement *resident = &outside->resident;
    if (resident->memory == r->images[image->index].in_tile.memory)
        return CLF_OK;
    const double start = os_seconds();
    CLF_TRY(resident->memory ? copy_on_device(r, image, resident, way)
                             : transfer(r, image, outside, way));
    const clf_run_options *options = &r->request->options;
    if (!options->profile)
        return CLF_OK;
    CLF_TRY(device_finish(r->dev, r->err));
    const char *what = resident->memory ? "copy" : way == INTO_TILE ? "upload" : "download";
    options->profile(options->user, "transfer", what, os_seconds() - start);
    return CLF_OK;
}

/* A source comes from an earlier pass, or else it is one of the host's inputs. */
static clf_status bring_in(const run *r, pass *p, const pass_image *source)
{
    const node *image = source->node;
    CLF_TRY(place_region(r, p, source));
    if (!was_materialised_earlier(p, source))
        return move_region(r, image, &r->bindings[image->input], INTO_TILE);
    const binding materialised = {.resident = r->images[image->index].resident};
    return move_region(r, image, &materialised, INTO_TILE);
}

static clf_status deliver_outputs(run *r, const pass *p)
{
    r->has_delivered = true;
    for (size_t i = r->model->input_count; i < host_image_count(r->model); i++)
        if (pass_writes_output(p, r->bindings[i].node))
            CLF_TRY(move_region(r, r->bindings[i].node, &r->bindings[i], OUT_OF_TILE));
    return CLF_OK;
}

clf_status run_tile(run *r, pass *p, tile_index tile)
{
    regions_for_tile(p, &p->grid, tile, r->regions);
    for (size_t i = 0; i < p->images.count; i++)
        if (p->images.at[i].is_source)
            CLF_TRY(bring_in(r, p, &p->images.at[i]));
    for (size_t i = 0; i < p->tasks.count; i++) {
        task *t = p->tasks.at[i];
        for (int port = 0; port < t->ports.output_count; port++)
            CLF_TRY(place_region(r, p, pass_find(p, t->ports.out[port])));
        CLF_TRY(run_task(r, p, t));
    }
    if (!p->materialises)
        CLF_TRY(deliver_outputs(r, p));
    /* Without a wait, a run of many tiles would pile up commands in the driver. */
    if (r->schedule->tile_count > 1 && !r->request->is_enqueued)
        CLF_TRY(device_finish(r->dev, r->err));
    if (!p->materialises)
        r->dev->tiles_done++;
    /* The progress cannot pass the end of the tile, so this takes it exactly there. */
    return progress_advance(r, r->progress.total);
}
