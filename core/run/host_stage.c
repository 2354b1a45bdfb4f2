/* Computes the stages whose filters run on the host.
 *
 * In tiled work, all images of such a stage are kept on the host, and it works on them where they
 * lie. In a single tile they are on the device, and go to the host and back just for this stage.
 */
#include "internal.h"

#include <stdlib.h>

clf_status report_from_host(run *r, const stage *s, const void *samples)
{
    if (!s->filter->about.report || !r->request->notes.callback)
        return CLF_OK;
    const clf_shape *shape = &s->ports.out[0]->shape;
    const size_t count = (size_t)(clf_volume(shape->extent) * shape->channels);
    double *values = malloc(count * sizeof *values);
    if (!values)
        return OUT_OF_MEMORY(r->err);
    clf_samples_to_double(shape->type, samples, values, count);
    plugin_call pc;
    plugin_call_begin(&pc, s, r->request->notes);
    pc.numbers = &r->request->numbers;
    s->filter->about.report(&pc.api, values);
    free(values);
    return plugin_call_end(&pc, r->err);
}

static bool is_kept_on_host(const run *r, const node *image)
{
    return r->schedule->materialised[image->index].home == ON_HOST;
}

/* Gives the host's memory for a whole image, which is new unless the image is kept there. */
static clf_status find_room(const run *r, const node *image, arena *memory, void **samples)
{
    *samples = is_kept_on_host(r, image)
                   ? r->store->images[image->index].bound.image.data
                   : arena_allocate(memory, box_bytes(image->shape.extent, &image->shape), 1);
    return *samples ? CLF_OK : OUT_OF_MEMORY(r->err);
}

static clf_status move_whole(run *r, const node *image, void *samples, direction way)
{
    if (is_kept_on_host(r, image))
        return CLF_OK;
    const double start = os_seconds();
    const clf_box whole = whole_box(&image->shape);
    const binding copy = packed_binding(image, &whole, samples);
    CLF_TRY(transfer(r, r->images[image->index].in_tile, &copy, ALL_CHANNELS, way));
    CLF_TRY(start_uploads(r));
    return profile_transfer(r, way == INTO_TILE ? "upload" : "download", start);
}

static clf_status call_filter(run *r, const stage *s, void *const *in, void *const *out)
{
    const double start = os_seconds();
    plugin_call pc;
    plugin_call_begin(&pc, s, r->request->notes);
    pc.numbers = &r->request->numbers;
    s->filter->about.on_host(&pc.api, (const void *const *)in, out);
    CLF_TRY(plugin_call_end(&pc, r->err));
    const clf_run_options *options = &r->request->options;
    if (options->profile)
        options->profile(options->user, s->filter->about.name, "on the host", os_seconds() - start);
    return CLF_OK;
}

static clf_status run_with_memory(run *r, const stage *s, arena *memory)
{
    const wiring *ports = &s->ports;
    void *in[MAX_PORTS] = {NULL}, *out[MAX_PORTS] = {NULL};
    for (int port = 0; port < ports->input_count; port++) {
        if (!ports->in[port])
            continue;
        CLF_TRY(find_room(r, ports->in[port], memory, &in[port]));
        CLF_TRY(move_whole(r, ports->in[port], in[port], OUT_OF_TILE));
    }
    for (int port = 0; port < ports->output_count; port++)
        CLF_TRY(find_room(r, ports->out[port], memory, &out[port]));
    CLF_TRY(call_filter(r, s, in, out));
    for (int port = 0; port < ports->output_count; port++)
        CLF_TRY(move_whole(r, ports->out[port], out[port], INTO_TILE));
    return report_from_host(r, s, out[0]);
}

clf_status run_host_stage(run *r, const stage *s)
{
    arena memory = {0};
    const clf_status status = run_with_memory(r, s, &memory);
    arena_free(&memory);
    return status;
}
