/* Cuts a model down to one phase, so that a host such as Dask can share its output out by boxes.
 *
 * Some images must exist whole before any box can be computed, as a noise level must. Each such
 * image is the result of a phase, and the graph's output is the result of the last phase. A later
 * phase takes the earlier results as further inputs. A box then needs only its own window of the
 * large images.
 */
#include "internal.h"

/* For a host that merges no partial results, a reduction along all axes is one box that needs its
 * whole input. The work before it can be shared out only if it is a phase of its own. */
static bool reads_whole(const model_builder *b, const wiring *reader, int port)
{
    const reduction *sum = reader->reduces;
    const bool is_one_box = sum && !b->options->wants_parts && sum->along[CLF_X] &&
                            sum->along[CLF_Y] && sum->along[CLF_Z];
    return reader->reach[port].access != CLF_ACCESS_WINDOW || (is_one_box && port == 0);
}

/* An image ends a phase if a stage reads it, and either reads it whole, or it is only made whole
 * or by a reduction. */
static bool ends_a_phase(const model_builder *b, const node *image)
{
    const bool is_made_whole = !image->producer->ports.is_tileable || reduction_of(image);
    for (size_t i = 0; i < b->stages.count; i++) {
        const wiring *reader = &b->stages.at[i]->ports;
        for (int port = 0; port < reader->input_count; port++)
            if (reader->in[port] == image && (is_made_whole || reads_whole(b, reader, port)))
                return true;
    }
    return false;
}

/* Adds an input like `image`, and has all stages that read `image` read that input instead. */
static clf_status replace_by_input(model_builder *b, const node *image, clf_error *err)
{
    model *m = b->model;
    node *input;
    CLF_TRY(add_node(b, image->shape, image->metadata, &input, err));
    input->input = m->input_count;
    m->input_names[m->input_count] = image->producer->filter->about.name;
    m->inputs[m->input_count++] = input;
    for (size_t i = 0; i < b->stages.count; i++) {
        wiring *reader = &b->stages.at[i]->ports;
        for (int port = 0; port < reader->input_count; port++)
            if (reader->in[port] == image)
                reader->in[port] = input;
    }
    return CLF_OK;
}

clf_status select_phase(model_builder *b, clf_error *err)
{
    model *m = b->model;
    if (m->output_count != 1)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a graph must have one output to run in phases");
    const node *results[MAX_GRAPH_PORTS + 1];
    size_t count = 0;
    for (size_t i = 0; i < b->stages.count; i++) {
        const wiring *ports = &b->stages.at[i]->ports;
        for (int port = 0; port < ports->output_count; port++) {
            if (!ends_a_phase(b, ports->out[port]))
                continue;
            if (m->input_count + count == MAX_GRAPH_PORTS)
                return CLF_FAIL(err, CLF_ERROR_USAGE, "a phase has at most %d inputs",
                                MAX_GRAPH_PORTS);
            results[count++] = ports->out[port];
        }
    }
    results[count++] = m->outputs[0];
    m->phase_count = count;

    const size_t earlier_count = (size_t)b->options->phase - 1;
    if (earlier_count >= count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the phase must be from 1 to %zu", count);
    for (size_t i = 0; i < earlier_count; i++)
        CLF_TRY(replace_by_input(b, results[i], err));
    m->outputs[0] = results[earlier_count];
    m->gives_parts = b->options->wants_parts && reduction_of(m->outputs[0]);
    return CLF_OK;
}
