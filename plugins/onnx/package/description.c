/* Reads the tensors and the weights of a description, in format 0.4 or 0.5. */
#include "description.h"

#include <math.h>
#include <string.h>

enum { MAX_DESCRIBED_OUTPUTS = 1024, FORMAT_LIST_BYTES = 256 };

/* ---- Axes --------------------------------------------------------------------------------- */

typedef struct described_axis {
    char type; /* This is the first letter of batch, channel, index, space or time. */
    size_rule size;
} described_axis;

static int64_t size_of(document *doc, const yaml_node_t *node)
{
    const double size = number_of(doc, node, 0);
    if (size >= 0 && size <= CLF_MAX_EXTENT && size == floor(size))
        return (int64_t)size;
    document_fail(doc, node, "a size must be a whole number from 0 to 2^29");
    return 0;
}

/* Format 0.4 has a letter for each axis, and lists of sizes beside those. */
static int read_old_axes(document *doc, const yaml_node_t *node, bool is_input, package_tensor *t,
                         described_axis *axes)
{
    const char *letters = text_of(doc, value_at(doc, node, "axes"), "");
    if (strlen(letters) > MAX_RANK || letters[strspn(letters, "bitczyx")]) {
        document_fail(doc, node, "axes must be letters out of bitczyx");
        return 0;
    }
    const yaml_node_t *shape = is_input ? value_at(doc, node, "shape") : NULL;
    const yaml_node_t *mins = is_mapping(shape) ? value_at(doc, shape, "min") : shape;
    const yaml_node_t *steps = is_mapping(shape) ? value_at(doc, shape, "step") : NULL;
    for (int i = 0; letters[i]; i++) {
        t->axis_names[i].text[0] = letters[i];
        axes[i] = (described_axis){
            (char)(letters[i] >= 'x' ? 's' : letters[i]),
            {size_of(doc, item_at(doc, mins, i)), size_of(doc, item_at(doc, steps, i))}};
    }
    return (int)strlen(letters);
}

static int read_axes(document *doc, const yaml_node_t *node, package_tensor *t,
                     described_axis *axes)
{
    static const char *const types[] = {"batch", "channel", "index", "space", "time"};
    const yaml_node_t *list = value_at(doc, node, "axes");
    const int count = list_length(doc, list, MAX_RANK, "axes");
    for (int i = 0; i < count; i++) {
        const yaml_node_t *axis = item_at(doc, list, i), *size = value_at(doc, axis, "size");
        const char *type = text_of(doc, value_at(doc, axis, "type"), "");
        for (size_t k = 0; k < CLF_COUNT(types); k++)
            if (strcmp(type, types[k]) == 0)
                axes[i].type = *type;
        if (!axes[i].type)
            document_fail(doc, axis, "an axis has the unknown type '%s'", make_safe(type).text);
        t->axis_names[i] =
            make_safe(text_of(doc, value_at(doc, axis, "id"), axes[i].type == 's' ? "x" : type));
        /* A size that follows another axis has neither of these keys, and so counts as free. */
        axes[i].size = is_mapping(size) ? (size_rule){size_of(doc, value_at(doc, size, "min")),
                                                      size_of(doc, value_at(doc, size, "step"))}
                                        : (size_rule){size_of(doc, size), 0};
    }
    return count;
}

/* Returns the letter that an axis has beyond doubt, or "". */
static const char *own_letter(const described_axis *axis, const char *name)
{
    if (axis->type == 's')
        return strlen(name) == 1 && strchr("xyz", *name) ? name : "";
    return axis->type == 'b' ? "b" : axis->type == 'c' ? "c" : "";
}

/* Returns the letters that another axis may take if they are free, the likeliest first. */
static const char *spare_letters(const described_axis *axis)
{
    const bool is_single = axis->size.min == 1 && !axis->size.step;
    switch (axis->type) {
    case 's': return "xyz";
    case 't': return is_single ? "bcz" : "z";
    case 'i': return is_single ? "bcz" : "c";
    default: return "";
    }
}

static void give_letter(package_tensor *t, int index, const char *letters)
{
    for (; *letters && t->layout[index] == UNREAD_AXIS; letters++)
        if (!strchr(t->layout, *letters))
            t->layout[index] = *letters;
}

static void make_layout(package_tensor *t, const described_axis *axes, int count)
{
    for (int i = 0; i < count; i++)
        t->layout[i] = UNREAD_AXIS;
    for (int i = 0; i < count; i++)
        give_letter(t, i, own_letter(&axes[i], t->axis_names[i].text));
    for (int i = count; i-- > 0;) {
        give_letter(t, i, spare_letters(&axes[i]));
        if (t->layout[i] >= 'x')
            t->sizes[t->layout[i] - 'x'] = axes[i].size;
    }
}

static void check_image_layout(document *doc, const yaml_node_t *node, const package_tensor *t)
{
    const char *unread = strchr(t->layout, UNREAD_AXIS);
    if (unread)
        document_fail(doc, node,
                      "the axis '%s' of the input '%s' has no place in an image, which has only x, "
                      "y, z and channels",
                      t->axis_names[unread - t->layout].text, t->name.text);
    if (!strchr(t->layout, 'x') || !strchr(t->layout, 'y'))
        document_fail(doc, node, "the input '%s' is no image, because it lacks two axes in space",
                      t->name.text);
}

/* ---- Tensors ------------------------------------------------------------------------------ */

/* The package's modes have NumPy's names, and border= has SciPy's. */
static void read_padding(document *doc, const yaml_node_t *pad, package_tensor *t)
{
    static const char *const modes[][2] = {{"constant", "constant"},
                                           {"edge", "nearest"},
                                           {"reflect", "mirror"},
                                           {"symmetric", "reflect"}};
    const char *mode = text_of(doc, is_mapping(pad) ? value_at(doc, pad, "mode") : pad, "constant");
    for (size_t i = 0; i < CLF_COUNT(modes); i++)
        if (strcmp(mode, modes[i][0]) == 0)
            t->border = modes[i][1];
    if (!t->border)
        document_fail(doc, pad, "pad has the unknown mode '%s'", make_safe(mode).text);
    t->border_value = is_mapping(pad) ? number_of(doc, value_at(doc, pad, "value"), 0) : 0;
}

static void read_tensor(const step_reader *r, const yaml_node_t *node, bool is_input)
{
    document *doc = r->doc;
    package_tensor *t = r->tensor;
    described_axis axes[MAX_RANK] = {0};
    const int count =
        r->is_old ? read_old_axes(doc, node, is_input, t, axes) : read_axes(doc, node, t, axes);
    make_layout(t, axes, count);
    if (t == r->pack->inputs)
        check_image_layout(doc, node, t);
    if (value_at(doc, node, "output_of"))
        document_fail(doc, node,
                      "the input '%s' is the output of another model; run the .onnx files "
                      "themselves, one after the other",
                      t->name.text);
    if (value_at(doc, node, "pad"))
        read_padding(doc, value_at(doc, node, "pad"), t);
    read_steps(r, value_at(doc, node, is_input ? "preprocessing" : "postprocessing"));
    if (is_input)
        return;
    /* The data may be described for each channel, but all then have the same type. */
    const yaml_node_t *data = value_at(doc, node, "data");
    add_final_cast(r, r->is_old
                          ? value_at(doc, node, "data_type")
                          : value_at(doc, is_list(data) ? item_at(doc, data, 0) : data, "type"));
}

static void read_tensors(document *doc, const yaml_node_t *root, bool is_old, package *pack)
{
    const yaml_node_t *inputs = value_at(doc, root, "inputs");
    const yaml_node_t *outputs = value_at(doc, root, "outputs");
    const char *name_key = is_old ? "name" : "id";
    pack->input_count = list_length(doc, inputs, MAX_MODEL_INPUTS, "inputs");
    pack->output_count = (int)clf_min(list_length(doc, outputs, MAX_DESCRIBED_OUTPUTS, "outputs"),
                                      MAX_MODEL_OUTPUTS);
    if (!pack->input_count || !pack->output_count)
        document_fail(doc, NULL, "it needs inputs and outputs");
    for (int i = 0; i < pack->input_count; i++)
        pack->inputs[i].name =
            make_safe(text_of(doc, value_at(doc, item_at(doc, inputs, i), name_key), "input"));
    for (int i = 0; i < pack->input_count; i++)
        read_tensor(&(step_reader){doc, pack, &pack->inputs[i], is_old}, item_at(doc, inputs, i),
                    true);
    for (int i = 0; i < pack->output_count; i++) {
        const yaml_node_t *node = item_at(doc, outputs, i);
        pack->outputs[i].name = make_safe(text_of(doc, value_at(doc, node, name_key), "output"));
        read_tensor(&(step_reader){doc, pack, &pack->outputs[i], is_old}, node, false);
    }
}

/* ---- Weights ------------------------------------------------------------------------------ */

static void fail_without_onnx(document *doc, const yaml_node_t *weights)
{
    char formats[FORMAT_LIST_BYTES] = "";
    const char *key;
    for (int i = 0; strlen(formats) + 1 < sizeof formats && (key = key_at(doc, weights, i)); i++)
        if (value_at(doc, weights, key))
            snprintf(formats + strlen(formats), sizeof formats - strlen(formats), "%s%s",
                     *formats ? ", " : ", only ", make_safe(key).text);
    document_fail(doc, NULL,
                  "it has no ONNX weights%s; export the model to ONNX, and give that file",
                  formats);
}

/* Cuts a URL down to the name of its file. Zenodo's URLs have "/content" after that name. */
static void keep_file_name(char *url)
{
    url[strcspn(url, "?#")] = '\0';
    char *slash = strrchr(url, '/');
    if (slash && strcmp(slash, "/content") == 0) {
        *slash = '\0';
        slash = strrchr(url, '/');
    }
    if (slash)
        memmove(url, slash + 1, strlen(slash));
}

static void read_weights(document *doc, const yaml_node_t *root, package *pack)
{
    const yaml_node_t *weights = value_at(doc, root, "weights");
    const yaml_node_t *onnx = value_at(doc, weights, "onnx");
    if (!onnx)
        fail_without_onnx(doc, weights);
    const char *source = text_of(doc, value_at(doc, onnx, "source"), "");
    if (!*source || strlen(source) >= sizeof pack->weights) {
        document_fail(doc, onnx, "the ONNX weights need the name of a file as their source");
        return;
    }
    memcpy(pack->weights, source, strlen(source) + 1);
    pack->has_remote_weights = strstr(source, "://") != NULL;
    if (pack->has_remote_weights)
        keep_file_name(pack->weights);
    if (!leads_inward(pack->weights))
        document_fail(doc, onnx, "its weights, %s, are outside the package",
                      make_safe(source).text);
}

/* ---- The whole ---------------------------------------------------------------------------- */

static bool is_of_format(const char *version, const char *format)
{
    const size_t length = strlen(format);
    return strncmp(version, format, length) == 0 && (!version[length] || version[length] == '.');
}

static void read_root(document *doc, const yaml_node_t *root, package *pack)
{
    if (!is_mapping(root) || !value_at(doc, root, "format_version"))
        document_fail(doc, NULL,
                      "it is no bioimage.io description, because it has no format_version");
    const char *version = text_of(doc, value_at(doc, root, "format_version"), "");
    const char *type = text_of(doc, value_at(doc, root, "type"), "model");
    pack->format_version = make_safe(version);
    pack->name = make_safe(text_of(doc, value_at(doc, root, "name"), ""));
    if (strcmp(type, "model") != 0)
        document_fail(doc, NULL, "it describes a %s, and no model", make_safe(type).text);
    if (!is_of_format(version, "0.4") && !is_of_format(version, "0.5"))
        document_fail(
            doc, NULL,
            "it has the format %s, and only 0.4 and 0.5 are read; give the .onnx file itself",
            pack->format_version.text);
    read_weights(doc, root, pack);
    const yaml_node_t *run_mode = value_at(doc, root, "run_mode");
    if (run_mode)
        document_fail(doc, run_mode,
                      "it needs the run mode '%s' of another program; to run just the network, "
                      "give its file %s itself",
                      make_safe(text_of(doc, value_at(doc, run_mode, "name"), "")).text,
                      make_safe(pack->weights).text);
    read_tensors(doc, root, is_of_format(version, "0.4"), pack);
}

package *read_description(const clf_stage *stage, const char *path, const char *text, size_t bytes)
{
    package *pack = clf_allocate(stage, 1, sizeof *pack);
    char *own_path = clf_allocate(stage, strlen(path) + 1, 1);
    if (!pack || !own_path)
        return NULL;
    pack->path = memcpy(own_path, path, strlen(path) + 1);
    document doc = {stage, path};
    read_root(&doc, document_parse(&doc, text, bytes), pack);
    document_free(&doc);
    return doc.has_failed ? NULL : pack;
}
