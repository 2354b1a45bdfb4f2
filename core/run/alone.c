/* Runs one task by itself on whole images, with no schedule, for the self-check. */
#include "internal.h"

#include <stdlib.h>

typedef struct lone_run {
    run run;
    pass pass;          /* Only its scratch buffers are used. */
    allocation *blocks; /* by node */
} lone_run;

/* Gives a node a buffer of its own, and gives room for its packed samples on the host. */
static clf_status place(lone_run *lone, const node *image, void **packed)
{
    run *r = &lone->run;
    allocation *block = &lone->blocks[image->index];
    const clf_box whole = r->regions[image->index] = whole_box(&image->shape);
    CLF_TRY(device_reserve(r->dev, block, box_bytes(whole.extent, &image->shape), r->err));
    r->images[image->index].in_tile =
        packed_placement(block->memory, &whole, image->shape.channels);
    *packed = arena_allocate(&r->memory, block->bytes, 1);
    return *packed ? CLF_OK : OUT_OF_MEMORY(r->err);
}

static clf_status carry_out(lone_run *lone, task *t, const clf_array *arrays, arena *memory,
                            clf_array *results)
{
    run *r = &lone->run;
    void *packed[MAX_PORTS] = {NULL};
    for (int port = 0; port < t->ports.input_count; port++) {
        const node *input = t->ports.in[port];
        if (!input)
            continue;
        CLF_TRY(place(lone, input, &packed[port]));
        const clf_array *array = &arrays[input->index];
        const allocation *block = &lone->blocks[input->index];
        clf_samples_from_double(input->shape.type, array->samples, packed[port],
                                (size_t)clf_array_count(array));
        CLF_TRY(device_write(r->dev, block->memory, 0, packed[port], block->bytes, r->err));
    }
    for (int port = 0; port < t->ports.output_count; port++) {
        CLF_TRY(place(lone, t->ports.out[port], &packed[port]));
        CLF_TRY(device_poison(r->dev, &lone->blocks[t->ports.out[port]->index], r->err));
    }
    CLF_TRY(run_task(r, &lone->pass, t));
    for (int port = 0; port < t->ports.output_count; port++) {
        const node *output = t->ports.out[port];
        const allocation *block = &lone->blocks[output->index];
        CLF_TRY(device_read(r->dev, block->memory, 0, packed[port], block->bytes, r->err));
        CLF_TRY(array_create(&output->shape, memory, &results[port], r->err));
        clf_samples_to_double(output->shape.type, packed[port], results[port].samples,
                              (size_t)clf_array_count(&results[port]));
    }
    return CLF_OK;
}

clf_status run_task_alone(device *dev, task *t, const clf_array *arrays, arena *memory,
                          clf_array results[MAX_PORTS], clf_error *err)
{
    const model *m = t->stage->model;
    const clf_plan_options options = {0};
    const run_request request = {.numbers = initial_numbers(m)};
    schedule empty = {.given = {.model = m, .options = &options}};
    const run_device on = {dev, &empty, arena_allocate(memory, m->stages.count, sizeof *on.paces)};
    lone_run lone = {.blocks = arena_allocate(memory, m->nodes.count, sizeof *lone.blocks)};
    if (!on.paces || !lone.blocks)
        return OUT_OF_MEMORY(err);
    clf_status status = run_init(&lone.run, &on, &request, NULL, err);
    if (!status)
        status = carry_out(&lone, t, arrays, memory, results);
    if (lone.run.give_up_cause)
        status = CLF_FAIL(err, CLF_ERROR_PLUGIN, "%s", lone.run.give_up_cause);
    for (size_t i = 0; i < m->nodes.count; i++)
        device_release(&lone.blocks[i]);
    for (size_t i = 0; i < MAX_SCRATCH; i++)
        device_release(&lone.pass.scratch[i].block);
    free(on.paces[t->stage->index].launches.at);
    run_free(&lone.run);
    return status;
}
