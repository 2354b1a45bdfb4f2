/* Computes one tile of a pass: brings in the sources, runs the tasks, and delivers the outputs.
 *
 * An image's region is used where it lies if it is resident. Otherwise it gets one of the pass's
 * buffers for the length of the tile. An image that stays on the host has no region on the device,
 * and the selections that touch it are made here, as part of the transfers.
 */
#include "internal.h"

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
    /* The plan may have looked at only some of the tiles. */
    const size_t bytes = box_bytes(region->extent, &image->node->shape);
    if (buffer->planned_bytes < bytes)
        buffer->planned_bytes = bytes;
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

/* Moves a region between its place in the tile and the image that it comes from or goes to, unless
 * the two are the same bytes. */
static clf_status move_region(run *r, const node *image, const binding *outside, direction way)
{
    const placement *resident = &outside->resident, *in_tile = &r->images[image->index].in_tile;
    if (resident->memory == in_tile->memory &&
        placement_part(resident, &in_tile->box, image->shape.channels).offset == in_tile->offset)
        return CLF_OK;
    const double start = os_seconds();
    CLF_TRY(resident->memory ? copy_on_device(r, image, resident, way)
                             : transfer(r, *in_tile, outside, ALL_CHANNELS, way));
    const char *what = resident->memory ? "copy" : way == INTO_TILE ? "upload" : "download";
    return profile_transfer(r, what, start);
}

/* A source comes from an earlier pass, or else it is one of the host's inputs. */
static clf_status bring_in(run *r, pass *p, const pass_image *source)
{
    const node *image = source->node;
    image_state *state = &r->images[image->index];
    if (source->is_uploaded_once && state->filled_for == p)
        return CLF_OK;
    state->filled_for = p;
    CLF_TRY(place_region(r, p, source));
    if (!was_materialised_earlier(p, source))
        return move_region(r, image, &r->bindings[image->input], INTO_TILE);
    if (source->home == ON_HOST)
        return move_region(r, image, &r->store->images[image->index].bound, INTO_TILE);
    const binding materialised = {.resident = state->resident};
    return move_region(r, image, &materialised, INTO_TILE);
}

/* Makes a selection from one of the host's inputs, by uploading just its channels. */
static clf_status upload_selection(run *r, pass *p, const stage *s)
{
    const node *result = s->ports.out[0];
    CLF_TRY(place_region(r, p, pass_find(p, result)));
    const double start = os_seconds();
    const channel_list channels = {selection_of(s)->sources, result->shape.channels};
    CLF_TRY(transfer(r, r->images[result->index].in_tile, &r->bindings[s->ports.in[0]->input],
                     channels, INTO_TILE));
    return profile_transfer(r, "upload", start);
}

/* Makes a selection in one of the host's outputs. Each source's channels are downloaded, or copied
 * if the source has stayed on the host. */
static clf_status deliver_selection(run *r, const pass *p, const stage *s, const binding *output)
{
    const clf_box *box = &r->regions[output->node->index];
    r->has_delivered = true;
    for (int port = 0; port < s->ports.input_count; port++) {
        const node *source = s->ports.in[port];
        const channel_list targets = {selection_of(s)->targets[port], source->shape.channels};
        const bool is_on_host = pass_find(p, source)->stays_on_host;
        const double start = os_seconds();
        if (is_on_host) {
            const binding *input = &r->bindings[source->input];
            const clf_box from = box_in_binding(*box, input), to = box_in_binding(*box, output);
            image_copy_channels(&r->dev->host_threads, &input->image, &from, &output->image, &to,
                                targets.at);
        } else {
            const clf_box located = region_locate(source, &r->regions[source->index], box);
            placement part =
                placement_part(&r->images[source->index].in_tile, &located, targets.count);
            part.box = *box;
            CLF_TRY(transfer(r, part, output, targets, OUT_OF_TILE));
        }
        CLF_TRY(profile_transfer(r, is_on_host ? "host copy" : "download", start));
    }
    return CLF_OK;
}

static clf_status select_on_host(run *r, pass *p, const stage *s)
{
    if (!pass_find(p, s->ports.out[0])->stays_on_host)
        return upload_selection(r, p, s);
    CLF_TRY(start_uploads(r));
    for (size_t i = r->model->input_count; i < host_image_count(r->model); i++)
        if (r->bindings[i].node == s->ports.out[0])
            CLF_TRY(deliver_selection(r, p, s, &r->bindings[i]));
    return CLF_OK;
}

static clf_status deliver_outputs(run *r, const pass *p)
{
    r->has_delivered = true;
    for (size_t i = r->model->input_count; i < host_image_count(r->model); i++)
        if (pass_writes_output(p, r->bindings[i].node) &&
            !pass_find(p, r->bindings[i].node)->stays_on_host)
            CLF_TRY(move_region(r, r->bindings[i].node, &r->bindings[i], OUT_OF_TILE));
    return CLF_OK;
}

static clf_status keep_on_host(run *r, const pass *p, tile_index tile)
{
    for (const pass_image *image = p->images.at; image < p->images.at + p->images.count; image++) {
        const node *target = image->node;
        if (!image->is_target || image->stays_on_host)
            continue;
        CLF_TRY(p->reduces
                    ? store_merge(r, p, tile, target)
                    : move_region(r, target, &r->store->images[target->index].bound, OUT_OF_TILE));
    }
    return CLF_OK;
}

static clf_status compute(run *r, pass *p, task *t)
{
    if (is_selection(t->stage) && is_done_by_host(p, t))
        return select_on_host(r, p, t->stage);
    CLF_TRY(start_uploads(r));
    for (int port = 0; port < t->ports.output_count; port++) {
        const pass_image *output = pass_find(p, t->ports.out[port]);
        if (!output->stays_on_host)
            CLF_TRY(place_region(r, p, output));
    }
    return t->stage->filter->about.on_host ? run_host_stage(r, t->stage) : run_task(r, p, t);
}

clf_status run_tile(run *r, pass *p, tile_index tile)
{
    regions_for_tile(p, &p->grid, tile, r->regions);
    for (size_t i = 0; i < p->images.count; i++)
        if (p->images.at[i].is_source && !p->images.at[i].stays_on_host)
            CLF_TRY(bring_in(r, p, &p->images.at[i]));
    for (size_t i = 0; i < p->tasks.count; i++)
        CLF_TRY(compute(r, p, p->tasks.at[i]));
    CLF_TRY(start_uploads(r));
    if (p->home != ON_DEVICE)
        CLF_TRY(materialises(p) ? keep_on_host(r, p, tile) : deliver_outputs(r, p));
    /* Without a wait, a run of many tiles would pile up commands in the driver. */
    if (r->schedule->tile_count > 1 && !r->request->is_enqueued)
        CLF_TRY(device_finish(r->dev, r->err));
    if (can_be_shared(p))
        r->dev->tiles_done++;
    /* The progress cannot pass the end of the tile, so this takes it exactly there. */
    return progress_advance(r, r->progress.total);
}
