/* Computes a model with the filters' plain C references: on the host, whole, in double precision.
 */
#include "run.h"

/* Samples are converted this many at a time. */
enum { CHUNK = 1024 };

typedef struct reference_run {
    const model *model;
    const clf_image *outputs;
    const run_numbers *numbers;
    warnings notes;
    arena memory;
    clf_array *arrays; /* by node */
    clf_error *err;
} reference_run;

clf_status array_create(const clf_shape *shape, arena *memory, clf_array *array, clf_error *err)
{
    const int64_t *extent = shape->extent;
    *array = (clf_array){.extent = {extent[CLF_X], extent[CLF_Y], extent[CLF_Z]},
                         .channels = shape->channels};
    array->samples = arena_allocate(memory, (size_t)clf_array_count(array), sizeof(double));
    return array->samples ? CLF_OK : OUT_OF_MEMORY(err);
}

/* Moves samples of `type` from an image to the array, or from the array to an image. With neither
 * image they go from the array back into it, which rounds them to that type. */
static void convert(const clf_array *array, clf_type type, const clf_image *from,
                    const clf_image *to)
{
    const clf_box box = {.extent = {array->extent[0], array->extent[1], array->extent[2]}};
    float packed[CHUNK];
    for (int64_t first = 0; first < clf_array_count(array); first += CHUNK) {
        const int64_t count = clf_min(CHUNK, clf_array_count(array) - first);
        if (from)
            image_gather(from, &box, first, count, packed);
        else
            clf_samples_from_double(type, array->samples + first, packed, (size_t)count);
        if (to)
            image_scatter(to, &box, first, count, packed);
        else
            clf_samples_to_double(type, packed, array->samples + first, (size_t)count);
    }
}

/* Copies a node to each of the host's outputs that it is. */
static void deliver(const reference_run *r, const node *image)
{
    for (size_t i = 0; i < r->model->output_count; i++)
        if (r->model->outputs[i] == image)
            convert(&r->arrays[image->index], r->outputs[i].type, NULL, &r->outputs[i]);
}

void array_round(const clf_array *array, clf_type type)
{
    convert(array, type, NULL, NULL);
}

/* Replaces an array by one of the extents of `output`, so that a pointwise filter's reference need
 * not know of broadcasting. */
static clf_status broadcast_array(clf_array *array, const node *output, arena *memory,
                                  clf_error *err)
{
    const clf_array small = *array;
    clf_shape shape = output->shape;
    shape.channels = small.channels;
    CLF_TRY(array_create(&shape, memory, array, err));
    for (int64_t i = 0; i < clf_array_count(array); i++)
        array->samples[i] =
            clf_array_read(&small, clf_array_site(array, i), (clf_border){.mode = CLF_NEAREST});
    return CLF_OK;
}

/* A stage that is computed on the host is its own reference, but takes samples of its own types. */
static clf_status use_on_host(const stage *s, const run_numbers *numbers, const clf_array *in,
                              const clf_array *out, arena *memory, warnings notes, clf_error *err)
{
    void *packed_in[MAX_PORTS] = {NULL}, *packed_out[MAX_PORTS] = {NULL};
    for (int port = 0; port < MAX_PORTS; port++) {
        const node *input = s->ports.in[port], *output = s->ports.out[port];
        if (input)
            packed_in[port] = arena_allocate(memory, box_bytes(in[port].extent, &input->shape), 1);
        if (output)
            packed_out[port] =
                arena_allocate(memory, box_bytes(out[port].extent, &output->shape), 1);
        if ((input && !packed_in[port]) || (output && !packed_out[port]))
            return OUT_OF_MEMORY(err);
        if (input)
            clf_samples_from_double(input->shape.type, in[port].samples, packed_in[port],
                                    (size_t)clf_array_count(&in[port]));
    }
    plugin_call pc;
    plugin_call_begin(&pc, s, notes);
    pc.numbers = numbers;
    s->filter->about.on_host(&pc.api, (const void *const *)packed_in, packed_out);
    for (int port = 0; port < s->ports.output_count; port++)
        clf_samples_to_double(s->ports.out[port]->shape.type, packed_out[port], out[port].samples,
                              (size_t)clf_array_count(&out[port]));
    return plugin_call_end(&pc, err);
}

clf_status reference_stage(const stage *s, const run_numbers *numbers, clf_array *arrays,
                           arena *memory, warnings notes, clf_error *err)
{
    const wiring *ports = &s->ports;
    if (!s->filter->about.reference && !s->filter->about.on_host)
        return CLF_FAIL(err, CLF_ERROR_PLUGIN, "%s: it has no C reference", s->filter->about.name);
    clf_array in[MAX_PORTS] = {0}, out[MAX_PORTS] = {0};
    for (int port = 0; port < ports->input_count; port++) {
        if (!ports->in[port])
            continue;
        in[port] = arrays[ports->in[port]->index];
        if (s->filter->about.pointwise && is_broadcast(ports->in[port], ports->out[0]))
            CLF_TRY(broadcast_array(&in[port], ports->out[0], memory, err));
    }
    for (int port = 0; port < ports->output_count; port++) {
        CLF_TRY(array_create(&ports->out[port]->shape, memory, &out[port], err));
        arrays[ports->out[port]->index] = out[port];
    }
    if (!s->filter->about.reference)
        return use_on_host(s, numbers, in, out, memory, notes, err);
    plugin_call pc;
    plugin_call_begin(&pc, s, notes);
    pc.numbers = numbers;
    s->filter->about.reference(&pc.api, in, out);
    return plugin_call_end(&pc, err);
}

/* A filter gets its inputs rounded, as it would on a device. The host may want the exact values, so
 * nothing is rounded earlier, and a selection, which only moves samples, passes them on exactly. */
static clf_status run_stage(reference_run *r, const stage *s)
{
    const wiring *ports = &s->ports;
    for (int port = 0; port < ports->input_count && !is_selection(s); port++)
        if (ports->in[port] && ports->in[port]->producer)
            array_round(&r->arrays[ports->in[port]->index], ports->in[port]->shape.type);
    CLF_TRY(reference_stage(s, r->numbers, r->arrays, &r->memory, r->notes, r->err));
    for (int port = 0; port < ports->output_count; port++)
        deliver(r, ports->out[port]);
    return CLF_OK;
}

static clf_status run_stages(reference_run *r, const clf_image *inputs)
{
    const model *m = r->model;
    r->arrays = arena_allocate(&r->memory, m->nodes.count, sizeof *r->arrays);
    if (!r->arrays)
        return OUT_OF_MEMORY(r->err);
    for (size_t i = 0; i < m->input_count; i++) {
        clf_array *array = &r->arrays[m->inputs[i]->index];
        CLF_TRY(array_create(&m->inputs[i]->shape, &r->memory, array, r->err));
        convert(array, inputs[i].type, &inputs[i], NULL);
    }
    /* An output may overlap an input, so nothing is delivered before all inputs have been read. */
    for (size_t i = 0; i < m->input_count; i++)
        deliver(r, m->inputs[i]);
    for (size_t i = 0; i < m->stages.count; i++)
        CLF_TRY(run_stage(r, m->stages.at[i]));
    return CLF_OK;
}

clf_status run_reference(const model *m, const run_request *request, clf_error *err)
{
    reference_run r = {.model = m,
                       .outputs = request->images + m->input_count,
                       .numbers = &request->numbers,
                       .notes = request->notes,
                       .err = err};
    const clf_status status = run_stages(&r, request->images);
    arena_free(&r.memory);
    return status;
}
