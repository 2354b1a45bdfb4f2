/* Moves the regions of a tile between the device and the host's memory. */
#include "internal.h"

binding packed_binding(const node *image, const clf_box *box, void *samples)
{
    clf_shape shape = image->shape;
    binding bound = {.node = image};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        shape.extent[axis] = box->extent[axis];
        bound.corner[axis] = box->origin[axis];
    }
    bound.image = shape_image(&shape);
    bound.image.data = samples;
    return bound;
}

clf_box box_in_binding(clf_box box, const binding *host)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        box.origin[axis] -= host->corner[axis];
    return box;
}

static bool is_packed(const placement *place, int64_t channels)
{
    const placement packed = packed_placement(NULL, &place->box, channels);
    return place->row_pitch == packed.row_pitch &&
           (place->slice_pitch == packed.slice_pitch || place->box.extent[CLF_Z] == 1);
}

/* A transfer takes only packed device memory. A part of a resident image has gaps between its rows,
 * and so moves one row at a time. */
static clf_status transfer_rows(const run *r, const transfer_item *whole, direction way)
{
    const clf_box *box = &whole->place.box;
    const int64_t channels = listed_channels(whole->image, whole->channels);
    for (int64_t i = 0; i < box->extent[CLF_Y] * box->extent[CLF_Z]; i++) {
        const clf_box row = {{box->origin[CLF_X], box->origin[CLF_Y] + i % box->extent[CLF_Y],
                              box->origin[CLF_Z] + i / box->extent[CLF_Y]},
                             {box->extent[CLF_X], 1, 1}};
        const transfer_item part = {whole->image, whole->channels,
                                    placement_part(&whole->place, &row, channels)};
        CLF_TRY(way == INTO_TILE ? transfer_upload(&r->dev->transfers, &part, 1, r->err)
                                 : transfer_download(&r->dev->transfers, &part, r->err));
    }
    return CLF_OK;
}

clf_status transfer(run *r, placement place, const binding *host, channel_list channels,
                    direction way)
{
    place.box = box_in_binding(place.box, host);
    const transfer_item item = {&host->image, channels, place};
    r->dev->counts.uploads += way == INTO_TILE;
    r->dev->counts.downloads += way == OUT_OF_TILE;
    if (!is_packed(&place, listed_channels(&host->image, channels)))
        return transfer_rows(r, &item, way);
    if (way == OUT_OF_TILE)
        return transfer_download(&r->dev->transfers, &item, r->err);
    r->uploads[r->upload_count++] = item;
    return CLF_OK;
}

clf_status start_uploads(run *r)
{
    const size_t count = r->upload_count;
    r->upload_count = 0;
    return transfer_upload(&r->dev->transfers, r->uploads, count, r->err);
}

clf_status profile_transfer(run *r, const char *what, double start)
{
    const clf_run_options *options = &r->request->options;
    if (!options->profile)
        return CLF_OK;
    CLF_TRY(start_uploads(r));
    CLF_TRY(device_finish(r->dev, r->err));
    options->profile(options->user, "transfer", what, os_seconds() - start);
    return CLF_OK;
}
