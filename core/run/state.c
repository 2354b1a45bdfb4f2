/* Sets up and frees the state of a run on one device. */
#include "internal.h"

#include <stdlib.h>

clf_status run_init(run *r, const run_device *on, const run_request *request, binding *bindings,
                    clf_error *err)
{
    const schedule_inputs *given = &on->schedule->given;
    *r = (run){.model = given->model,
               .plan_options = given->options,
               .dev = on->dev,
               .schedule = on->schedule,
               .paces = on->paces,
               .request = request,
               .bindings = bindings,
               .err = err};
    const size_t count = r->model->nodes.count;
    r->images = arena_allocate(&r->memory, count, sizeof *r->images);
    r->regions = arena_allocate(&r->memory, count, sizeof *r->regions);
    r->slab_regions = arena_allocate(&r->memory, count, sizeof *r->slab_regions);
    r->uploads = arena_allocate(&r->memory, count, sizeof *r->uploads);
    return r->images && r->regions && r->slab_regions && r->uploads ? CLF_OK : OUT_OF_MEMORY(err);
}

void run_free(run *r)
{
    free(r->part.at);
    arena_free(&r->memory);
}

/* An image that is kept on the host goes to and from a buffer of the pass's, which is packed. */
bool can_hold_node(const run *r, const binding *bound)
{
    return !is_copy_of_input(bound) &&
           r->schedule->materialised[bound->node->index].home != ON_HOST;
}

void find_resident_images(run *r)
{
    for (size_t i = 0; i < host_image_count(r->model); i++) {
        const binding *bound = &r->bindings[i];
        placement *resident = &r->images[bound->node->index].resident;
        if (can_hold_node(r, bound) && !resident->memory)
            *resident = bound->resident;
    }
}
