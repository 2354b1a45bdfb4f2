/* Sets up and frees the state of a run on one device. */
#include "internal.h"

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
    arena_free(&r->memory);
}

clf_status find_resident_images(run *r)
{
    const model *m = r->model;
    for (size_t i = 0; i < host_image_count(m); i++) {
        const binding *bound = &r->bindings[i];
        placement *resident = &r->images[bound->node->index].resident;
        if (!is_copy_of_input(bound) && !resident->memory)
            *resident = bound->resident;
    }
    for (size_t i = 0; i < m->nodes.count; i++) {
        materialised_image *whole = &r->schedule->materialised[i];
        if (!whole->is_materialised || r->images[i].resident.memory)
            continue;
        const clf_shape *shape = &m->nodes.at[i]->shape;
        const clf_box box = whole_box(shape);
        CLF_TRY(device_reserve(r->dev, &whole->storage, box_bytes(box.extent, shape), r->err));
        r->images[i].resident = packed_placement(whole->storage.memory, &box, shape->channels);
    }
    return CLF_OK;
}
