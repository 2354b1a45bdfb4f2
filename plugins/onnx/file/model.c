/* Reads an ONNX file with protobuf-c, and joins its nodes by their names. */
#include "decoder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DECODED_FORMAT "clfilter.onnx.1"

/* The parser may take this much more than twice the file's size. */
#define PARSER_ALLOWANCE ((size_t)256 << 20)

enum { MAX_VALUES = 4 * MAX_NODES, OLDEST_OPSET = 6 };

/* ---- Names -------------------------------------------------------------------------------- */

typedef struct named_value {
    const char *name;
    int value;
} named_value;

/* The first `sorted` entries are in the order of their names. */
typedef struct name_list {
    named_value *at;
    int count, sorted;
} name_list;

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const named_value *)a)->name, ((const named_value *)b)->name);
}

static int add_name(name_list *names, const char *name)
{
    names->at[names->count] = (named_value){name ? name : "", names->count};
    return names->count++;
}

static void sort_names(name_list *names)
{
    qsort(names->at, (size_t)(names->sorted = names->count), sizeof *names->at, compare_names);
}

static int find_value(const name_list *names, const char *name)
{
    const named_value *found = name && *name
                                   ? bsearch(&(named_value){name}, names->at, (size_t)names->sorted,
                                             sizeof *names->at, compare_names)
                                   : NULL;
    return found ? found->value : NO_VALUE;
}

/* ---- The graph ---------------------------------------------------------------------------- */

static model_port decode_port(decoder *d, const Onnx__ValueInfo *info, int value)
{
    model_port port = {shown_name(d, info->name), value, ONNX_FLOAT, -1};
    const Onnx__TensorType *type = info->type ? info->type->tensor_type : NULL;
    if (type && type->elem_type)
        port.type = type->elem_type;
    if (type && type->shape && type->shape->n_dim <= MAX_RANK)
        port.rank = (int)type->shape->n_dim;
    for (int i = 0; i < port.rank; i++)
        port.shape[i] = clf_min(clf_max(type->shape->dim[i]->dim_value, 0), CLF_MAX_EXTENT);
    return port;
}

/* Older files list their weights among the inputs too. */
static void decode_inputs(decoder *d, const Onnx__Graph *graph, name_list *names, onnx_model *model)
{
    stored_tensor *tensors = decoder_allocate(d, graph->n_initializer, sizeof *tensors);
    model_port *inputs = decoder_allocate(d, graph->n_input, sizeof *inputs);
    for (size_t i = 0; !d->has_failed && i < graph->n_initializer; i++)
        decode_tensor(d, graph->initializer[i],
                      &tensors[add_name(names, graph->initializer[i]->name)]);
    model->initializers = tensors;
    model->initializer_count = names->count;
    sort_names(names);
    for (size_t i = 0; !d->has_failed && i < graph->n_input; i++)
        if (find_value(names, graph->input[i]->name) == NO_VALUE)
            inputs[model->input_count++] =
                decode_port(d, graph->input[i], add_name(names, graph->input[i]->name));
    model->inputs = inputs;
}

static void start_node(decoder *d, Onnx__Node *proto, name_list *names, model_node *node)
{
    proto->op_type = (char *)shown_name(d, proto->op_type);
    proto->domain = (char *)shown_name(d, proto->domain);
    const char *name = proto->name && *proto->name            ? proto->name
                       : proto->n_output && *proto->output[0] ? proto->output[0]
                                                              : "unnamed";
    *node = (model_node){proto, shown_name(d, name), .input_count = (int)proto->n_input,
                         .first_output = names->count, .output_count = (int)proto->n_output};
    for (size_t i = 0; i < proto->n_output; i++)
        add_name(names, proto->output[i]);
    for (size_t i = 0; i < proto->n_attribute; i++) {
        const Onnx__Tensor *stored = proto->attribute[i]->t;
        stored_tensor *tensor = stored ? decoder_allocate(d, 1, sizeof *tensor) : NULL;
        if (tensor && decode_tensor(d, stored, tensor))
            node->tensor = tensor;
    }
}

static void connect_node(decoder *d, const name_list *names, model_node *node)
{
    int *inputs = decoder_allocate(d, node->proto->n_input, sizeof *inputs);
    for (int i = 0; inputs && i < node->input_count; i++) {
        const char *name = node->proto->input[i];
        inputs[i] = find_value(names, name);
        if (*name && (inputs[i] == NO_VALUE || inputs[i] >= node->first_output))
            decoder_fail(d, "the node '%s' reads '%s', which no earlier node makes", node->name,
                         shown_name(d, name));
    }
    node->inputs = inputs;
}

static void decode_nodes(decoder *d, const Onnx__Graph *graph, name_list *names, onnx_model *model)
{
    model_node *nodes = decoder_allocate(d, graph->n_node, sizeof *nodes);
    for (size_t i = 0; !d->has_failed && i < graph->n_node; i++)
        start_node(d, graph->node[i], names, &nodes[i]);
    sort_names(names);
    for (int i = 1; i < names->count; i++)
        if (*names->at[i].name && compare_names(&names->at[i - 1], &names->at[i]) == 0)
            decoder_fail(d, "two values have the name '%s'", shown_name(d, names->at[i].name));
    for (size_t i = 0; !d->has_failed && i < graph->n_node; i++)
        connect_node(d, names, &nodes[i]);
    model->nodes = nodes;
    model->node_count = (int)graph->n_node;
    model->value_count = names->count;
}

static void decode_outputs(decoder *d, const Onnx__Graph *graph, const name_list *names,
                           onnx_model *model)
{
    model_port *outputs = decoder_allocate(d, graph->n_output, sizeof *outputs);
    for (size_t i = 0; !d->has_failed && i < graph->n_output; i++) {
        outputs[i] = decode_port(d, graph->output[i], find_value(names, graph->output[i]->name));
        if (outputs[i].value == NO_VALUE)
            decoder_fail(d, "no node makes its output '%s'", outputs[i].name);
    }
    model->outputs = outputs;
    model->output_count = (int)graph->n_output;
}

static void decode_graph(decoder *d, const Onnx__Graph *graph, onnx_model *model)
{
    size_t values = graph->n_initializer + graph->n_input;
    for (size_t i = 0; i < graph->n_node; i++)
        values += graph->node[i]->n_output;
    if (graph->n_node > MAX_NODES || values > MAX_VALUES)
        decoder_fail(d, "it has more than %d nodes or %d values", MAX_NODES, MAX_VALUES);
    name_list names = {decoder_allocate(d, values + 1, sizeof *names.at)};
    if (!names.at)
        return;
    decode_inputs(d, graph, &names, model);
    decode_nodes(d, graph, &names, model);
    decode_outputs(d, graph, &names, model);
    if (!model->input_count || !model->output_count)
        decoder_fail(d, "it needs an input and an output");
}

/* ---- The file ----------------------------------------------------------------------------- */

static void *allocate_for_parser(void *d, size_t size)
{
    return decoder_allocate(d, 1, size);
}

static void free_nothing(void *d, void *memory)
{
    (void)d;
    (void)memory;
}

static int64_t opset_of(const Onnx__Model *proto)
{
    for (size_t i = 0; i < proto->n_opset_import; i++) {
        const char *domain = proto->opset_import[i]->domain;
        if (!domain || !*domain || strcmp(domain, "ai.onnx") == 0)
            return proto->opset_import[i]->version;
    }
    return 0;
}

/* Names what a file is that protobuf-c cannot parse. */
static const char *describe_stranger(const char *data, size_t bytes)
{
    static const char git_lfs[] = "version https://git-lfs";
    if (bytes >= sizeof git_lfs && memcmp(data, git_lfs, sizeof git_lfs - 1) == 0)
        return "it is only a pointer of Git LFS; fetch the model with 'git lfs pull'";
    if (bytes >= 2 && (memcmp(data, "PK", 2) == 0 || memcmp(data, "\x80\x02", 2) == 0))
        return "it is no ONNX file, but perhaps one of PyTorch or Keras; export it to ONNX";
    return "it is no ONNX file, or it is damaged or cut short";
}

static const onnx_model *decode_bytes(decoder *d, const void *data, size_t bytes)
{
    d->limit = 2 * bytes + PARSER_ALLOWANCE;
    ProtobufCAllocator allocator = {allocate_for_parser, free_nothing, d};
    const Onnx__Model *proto = onnx__model__unpack(&allocator, bytes, data);
    d->limit = MAX_MODEL_BYTES;
    if (!proto || !proto->graph)
        decoder_fail(d, "%s", describe_stranger(data, bytes));
    else if (!opset_of(proto))
        decoder_fail(d, "it names no opset of ONNX, so it may be cut short");
    else if (opset_of(proto) < OLDEST_OPSET)
        decoder_fail(d, "it needs an opset of ONNX from %d on", OLDEST_OPSET);
    onnx_model *model = decoder_allocate(d, 1, sizeof *model);
    if (!proto || !proto->graph || !model)
        return NULL;
    model->path = decoder_copy(d, d->path);
    model->opset = opset_of(proto);
    decode_graph(d, proto->graph, model);
    model->bytes = d->allocated;
    model->data_files = d->data_files;
    model->data_version = d->data_version;
    return d->has_failed ? NULL : model;
}

const onnx_model *model_decode(const clf_stage *stage, const char *path, const void *data,
                               size_t bytes, const model_archive *archive)
{
    return decode_bytes(&(decoder){stage, path, .archive = archive}, data, bytes);
}

static const void *decode_file(const clf_stage *stage, const char *path)
{
    decoder d = {stage, path};
    /* The file is described before it is opened, because opening a named pipe would block. */
    os_file_info info;
    const bool exists = os_describe_path(path, &info);
    if (exists && (!info.is_regular || !info.bytes || info.bytes > MAX_FILE_BYTES)) {
        decoder_fail(&d, "a model must be a regular file of 1 byte to 2 GiB");
        return NULL;
    }
    FILE *file = exists ? os_open(path, "rb") : NULL;
    void *data = file ? malloc((size_t)info.bytes) : NULL;
    const bool is_read = data && fread(data, 1, (size_t)info.bytes, file) == info.bytes;
    if (!is_read)
        decoder_fail(&d, "%s", file && feof(file) ? "it was cut short" : strerror(errno));
    if (file)
        fclose(file);
    const onnx_model *model = is_read ? decode_bytes(&d, data, (size_t)info.bytes) : NULL;
    free(data);
    return model;
}

/* The build makes these from example.txt. */
extern const unsigned char example_model[];
extern const unsigned example_model_bytes;

const onnx_model *model_load(clf_stage *stage, const char *path)
{
    if (strcmp(path, "example") == 0 && !os_exists(path))
        return model_decode(stage, path, example_model, example_model_bytes, NULL);
    const onnx_model *model = clf_load_file(stage, path, DECODED_FORMAT, decode_file);
    const uint64_t version = model ? data_version(model->data_files) : 0;
    if (!model || version == model->data_version)
        return model;
    /* The context watches only the model's own file, and new weights often leave that as it is. So
     * the model with the new weights is kept under another format's name. */
    char format[sizeof DECODED_FORMAT + 2 * sizeof version + 1];
    snprintf(format, sizeof format, DECODED_FORMAT ".%llx", (unsigned long long)version);
    return clf_load_file(stage, path, format, decode_file);
}
