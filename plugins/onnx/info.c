/* `onnx_info`, which describes a model while it is planned, and needs neither samples nor a device.
 * Its output has two entries of metadata:
 *
 *   model_text   is for people.
 *   model_facts  is a tree for programs, with a line for each node: a mark, a key, a tab and a
 * value. The marks are { and [ to open a mapping or a list, ) to close it, s for text, i for a
 * whole number, r for a ratio such as 1/2, b for 0 or 1, and - for no value.
 */
#include "onnx.h"

#include "common/nn/graph/regions.h"
#include "package/stages.h"

#include <math.h>
#include <string.h>

enum { PAGE_BYTES = 1 << 16, SCALE_DENOMINATOR = 720720 };

typedef struct page {
    char text[PAGE_BYTES];
    size_t length;
} page;

typedef struct report {
    const onnx_model *model;
    const package *pack;
    given_input inputs[MAX_MODEL_INPUTS];
    survey known;
    int axis_count;
    int64_t halo[CLF_AXES];
    bool is_local;
    page text, facts;
} report;

CLF_PRINTF(2, 3) static void put(page *p, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(p->text + p->length, PAGE_BYTES - p->length, format, args);
    va_end(args);
    p->length += strlen(p->text + p->length);
}

/* ---- Measuring ---------------------------------------------------------------------------- */

/* Returns whether a further input is an image like the first, with perhaps other channels. */
static bool is_image_port(const model_port *port, const model_port *first)
{
    int differences = 0;
    for (int d = 0; d < port->rank; d++)
        differences += port->shape[d] != first->shape[d];
    return port->rank == first->rank && port->rank >= 2 && differences <= 1;
}

/* Without a layout, the channels are the smaller of the sizes at their two usual places. */
static int64_t channels_of(const model_port *port, const char *layout)
{
    if (strlen(layout) == (size_t)port->rank)
        return strchr(layout, 'c') ? clf_max(port->shape[strchr(layout, 'c') - layout], 1) : 1;
    const int64_t early = port->shape[port->rank > 3], late = port->shape[port->rank - 1];
    return port->rank < 3 ? 1 : early && late ? clf_min(early, late) : clf_max(early + late, 1);
}

static void invent_inputs(report *r, const char *layout)
{
    static const double number = 1;
    const model_port *ports = r->model->inputs;
    for (int i = 1; i < r->model->input_count && i < MAX_MODEL_INPUTS; i++)
        r->inputs[i] = is_image_port(&ports[i], ports)
                           ? (given_input){.channels = channels_of(&ports[i], layout)}
                           : (given_input){.numbers = &number, .number_count = 1};
    if (r->pack)
        take_fixed_sizes(r->pack, r->inputs);
}

/* Widens the halo to that of one output. Fusing uses up a network, so each output has its own. */
static bool measure_output(clf_stage *stage, report *r, int output)
{
    survey own;
    if (!survey_model(stage, r->model, r->known.layout, r->inputs, &own))
        return false;
    network *net = own.sample.net;
    const tensor_source result = plain_source(net, own.sample.outputs[output]);
    net->output = add_move(net, result.channels, result);
    const network *fused = network_fuse(net);
    if (!fused) {
        clf_fail(stage, net->status, "%s: %s", r->model->path, net->message);
        return false;
    }
    for (int axis = 0; axis < r->axis_count; axis++)
        if (spans_axis(fused, axis))
            r->is_local = false;
        else
            r->halo[axis] = clf_max(r->halo[axis], network_halo(fused, axis, 1));
    return true;
}

static int64_t weights_in(const stored_tensor *tensor)
{
    int64_t count = tensor && is_real_type(tensor->type);
    for (int d = 0; count && d < tensor->rank; d++)
        count *= tensor->shape[d];
    return count;
}

static int64_t count_weights(const onnx_model *model)
{
    int64_t count = 0;
    for (int i = 0; i < model->initializer_count; i++)
        count += weights_in(&model->initializers[i]);
    for (int i = 0; i < model->node_count; i++)
        count += weights_in(model->nodes[i].tensor);
    return count;
}

/* ---- Writing ------------------------------------------------------------------------------ */

static const char *type_name(int type)
{
    static const char *const names[] = {
        [ONNX_FLOAT] = "float32",    [ONNX_UINT8] = "uint8",   [ONNX_INT8] = "int8",
        [ONNX_UINT16] = "uint16",    [ONNX_INT16] = "int16",   [ONNX_INT32] = "int32",
        [ONNX_INT64] = "int64",      [ONNX_BOOL] = "bool",     [ONNX_FLOAT16] = "float16",
        [ONNX_DOUBLE] = "float64",   [ONNX_UINT32] = "uint32", [ONNX_UINT64] = "uint64",
        [ONNX_BFLOAT16] = "bfloat16"};
    return type >= 0 && (size_t)type < CLF_COUNT(names) && names[type] ? names[type] : "other";
}

/* Writes a list of sizes, with `separator` between them in the text. If `has_free` is set, 0 stands
 * for a free size. */
static void put_sizes(report *r, const char *key, const int64_t *sizes, int count,
                      const char *separator, bool has_free)
{
    put(&r->facts, "[%s\t\n", key);
    for (int i = 0; i < count; i++) {
        put(&r->text, "%s", i ? separator : "");
        if (has_free && !sizes[i]) {
            put(&r->text, "?");
            put(&r->facts, "-\t\n");
        } else {
            put(&r->text, "%lld", (long long)sizes[i]);
            put(&r->facts, "i\t%lld\n", (long long)sizes[i]);
        }
    }
    put(&r->facts, ")\t\n");
}

/* Ends the line and the mapping of an input or an output, with its steps in a package. */
static void finish_port(report *r, const package_tensor *tensor, const char *when)
{
    put(&r->text, "\n");
    if (tensor) {
        put(&r->facts, "[steps\t\n");
        for (int i = 0; i < tensor->step_count; i++) {
            put(&r->text, "%s%s%s", i ? ", " : when, tensor->steps[i].name.text,
                i + 1 == tensor->step_count ? "\n" : "");
            put(&r->facts, "s\t%s\n", tensor->steps[i].name.text);
        }
        put(&r->facts, ")\t\n");
    }
    put(&r->facts, ")\t\n");
}

static void put_input(report *r, int index)
{
    const model_port *port = &r->model->inputs[index];
    put(&r->text, "  input %d: %s, %s", index + 1, port->name, type_name(port->type));
    put(&r->facts, "{\t\nsname\t%s\nstype\t%s\n", port->name, type_name(port->type));
    put(&r->text, "%s", port->rank > 0 ? ", " : port->rank ? ", any shape" : "");
    if (port->rank >= 0)
        put_sizes(r, "shape", port->shape, port->rank, "x", true);
    else
        put(&r->facts, "-shape\t\n");
    if (index == 0 || r->inputs[index].channels) {
        put(&r->text, ", layout %s", r->known.layout);
        put(&r->facts, "slayout\t%s\n", r->known.layout);
    } else {
        put(&r->facts, "-layout\t\n");
    }
    if (index > 0)
        put(&r->text, "; give it as input%d=%s", index + 1,
            r->inputs[index].channels ? "@IMAGE" : "NUMBER");
    finish_port(r, r->pack ? &r->pack->inputs[index] : NULL, "    before: ");
}

static void put_output(report *r, int index)
{
    const char *name = r->model->outputs[index].name;
    const operation *result = tensor_of(r->known.sample.net, r->known.sample.outputs[index]);
    put(&r->text, "  output %d: %s, %lld channel%s, scale ", index + 1, name,
        (long long)result->channels, result->channels == 1 ? "" : "s");
    put(&r->facts, "{\t\nsname\t%s\nichannels\t%lld\n[scale\t\n", name,
        (long long)result->channels);
    for (int axis = 0; axis < r->axis_count; axis++) {
        const double step = result->step[axis];
        put(&r->text, "%s", axis ? "," : "");
        if (step > 0) {
            put(&r->text, "%g", 1 / step);
            put(&r->facts, "r\t%d/%.0f\n", SCALE_DENOMINATOR, fmax(step * SCALE_DENOMINATOR, 1));
        } else {
            put(&r->text, "none");
            put(&r->facts, "-\t\n");
        }
    }
    put(&r->facts, ")\t\n");
    finish_port(r, r->pack ? &r->pack->outputs[index] : NULL, "    after: ");
}

typedef struct window_text {
    char text[CLF_AXES * sizeof "-9223372036854775808"];
} window_text;

/* Returns a value for window=. It has the sizes that the model names, and else usual ones. */
static window_text suggest_window(const report *r)
{
    static const int64_t usual[][CLF_AXES] = {{256, 256}, {128, 128, 64}};
    window_text size = {""};
    for (int axis = 0; axis < r->axis_count; axis++) {
        const int64_t declared = r->known.declared[axis];
        const size_t used = strlen(size.text);
        snprintf(size.text + used, sizeof size.text - used, "%s%lld", axis ? "," : "",
                 (long long)(declared ? declared : usual[r->axis_count == 3][axis]));
    }
    return size;
}

static void put_tiling(report *r)
{
    put(&r->text, "  grid: ");
    put_sizes(r, "grid", r->known.grid, r->axis_count, ",", false);
    put(&r->text, "\n  halo: ");
    put(&r->facts, "btiles_exactly\t%d\n", r->is_local);
    if (r->is_local) {
        put_sizes(r, "halo", r->halo, r->axis_count, ",", false);
        put(&r->text, "\n  tiles exactly: yes\n");
        return;
    }
    const char *cause =
        "the network takes statistics of the whole image, so it runs whole if that fits";
    const window_text size = suggest_window(r);
    const char *advice = "to blend windows of its training size, add for example window=";
    put(&r->text, "the whole image\n  tiles exactly: no; %s;\n    %s%s overlap=0.5\n", cause,
        advice, size.text);
    put(&r->facts, "-halo\t\nstiling_advice\t%s; %s%s overlap=0.5\n", cause, advice, size.text);
}

static void put_size_rule(report *r)
{
    const int64_t *declared = r->known.declared;
    const bool names_size = declared[CLF_X] || declared[CLF_Y] || declared[CLF_Z];
    const bool is_bound = names_size && r->known.sample.is_bound_to_size;
    put(&r->facts, "bruns_at_other_sizes\t%d\n", !is_bound);
    if (is_bound)
        put(&r->text,
            "  other sizes: no; to blend windows of the size that it names, add window=%s\n",
            suggest_window(r).text);
    else
        put(&r->text, "  other sizes: yes%s\n", names_size ? ", although it names a size" : "");
}

static void put_arithmetic(report *r)
{
    const network *net = r->known.sample.net;
    const double each = network_operations(net) / (double)clf_volume(tensor_of(net, 0)->extent);
    const long long weights = count_weights(r->model);
    put(&r->text, "  arithmetic: %.0f operations for each input %s, %lld weights\n", each,
        r->axis_count == 3 ? "voxel" : "pixel", weights);
    put(&r->facts, "ioperations_per_pixel\t%.0f\niweights\t%lld\n", each, weights);
}

static void put_report(report *r)
{
    const package *pack = r->pack;
    put(&r->facts, "sformat\t%s\niopset\t%lld\nidimensions\t%d\n", pack ? "bioimage.io" : "ONNX",
        (long long)r->model->opset, r->axis_count);
    if (pack) {
        put(&r->text, "bioimage.io %s, '%s', ", pack->format_version.text, pack->name.text);
        put(&r->facts, "sformat_version\t%s\nsname\t%s\n", pack->format_version.text,
            pack->name.text);
    }
    put(&r->text, "ONNX, opset %lld, %dD\n", (long long)r->model->opset, r->axis_count);
    put(&r->facts, "[inputs\t\n");
    for (int i = 0; i < r->model->input_count; i++)
        put_input(r, i);
    put(&r->facts, ")\t\n[outputs\t\n");
    for (int i = 0; i < r->known.sample.output_count; i++)
        put_output(r, i);
    put(&r->facts, ")\t\n");
    if (r->model->output_count > MAX_MODEL_OUTPUTS)
        put(&r->text, "  further outputs, which the filter does not give: %d\n",
            r->model->output_count - MAX_MODEL_OUTPUTS);
    put_tiling(r);
    put_size_rule(r);
    put_arithmetic(r);
}

/* ---- The filter --------------------------------------------------------------------------- */

static void configure(clf_stage *stage)
{
    report *r = clf_allocate(stage, 1, sizeof *r);
    if (!r || !(r->model = load_any_model(stage, &r->pack)))
        return;
    const char *layout = chosen_layout(stage, r->pack);
    invent_inputs(r, layout);
    if (!survey_model(stage, r->model, layout, r->inputs, &r->known))
        return;
    r->axis_count = axis_count_of(r->known.layout);
    r->is_local = true;
    for (int i = 0; i < r->known.sample.output_count; i++)
        if (!measure_output(stage, r, i))
            return;
    put_report(r);
    clf_output_metadata(stage, 0, "model_text", r->text.text, r->text.length);
    clf_output_metadata(stage, 0, "model_facts", r->facts.text, r->facts.length);
}

static void copy_on_host(const clf_stage *stage, const void *const *in, void *const *out)
{
    const clf_shape *image = stage->in[0];
    memcpy(out[0], in[0],
           (size_t)(clf_volume(image->extent) * image->channels) * clf_type_size(image->type));
}

const clf_filter onnx_info_filter = {
    .name = "onnx_info",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Copies an image, and describes a model in its metadata",
    .params = (const clf_param[]){MODEL_PARAMS, {0}},
    .configure = configure,
    .on_host = copy_on_host,
    .examples = (const clf_example[]){{.args = "model=example", .channels = 3}, {0}},
};
