/* Opens a source of weights, and checks that its tensors suit the conv layers that use them. */
#include "weights.h"

#include "installed.h"

#include <inttypes.h>
#include <string.h>

static bool load_archive(clf_stage *stage, weight_file *file)
{
    file->archive = tza_load(stage, file->path);
    return file->archive != NULL;
}

bool weights_open_installed(clf_stage *stage, const char *name, weight_file *file)
{
    if (find_installed_weights(name, file->path))
        return load_archive(stage, file);
    clf_fail(
        stage, CLF_ERROR_FILE,
        "the weights %s.tza are not installed. Set CLFILTER_WEIGHTS to a folder that has them, "
        "or run: clfilter-weights install",
        name);
    return false;
}

bool weights_open(clf_stage *stage, const char *name, weight_file *file)
{
    snprintf(file->path, sizeof file->path, "%s", name);
    file->archive = NULL;
    if (clf_param_node(stage, WEIGHTS_PARAM)) {
        file->archive = tza_load_data(stage, WEIGHTS_PARAM);
        return file->archive != NULL;
    }
    if (strcmp(name, "random") == 0)
        return true;
    const bool is_path = os_base_name(name) != name || os_exists(name);
    if (is_path || find_installed_weights(name, file->path))
        return load_archive(stage, file);
    clf_fail(stage, CLF_ERROR_FILE,
             "'%s' is neither a file nor an installed model. To install the models, run: "
             "clfilter-weights install",
             name);
    return false;
}

bool weights_have_layer(const weight_file *file, const char *name)
{
    return file->archive && tza_find(file->archive, name, ".weight");
}

/* Fails the stage unless both tensors exist, have the right shapes, and are finite. */
static bool check_tensors(const clf_stage *stage, const weight_file *file,
                          const layer_weights *layer, const tza_tensor *weights,
                          const tza_tensor *bias)
{
    const int64_t inputs = layer->inputs;
    if (!weights || !bias)
        clf_fail(stage, CLF_ERROR_FILE, "%s has no tensor %s.%s", file->path, layer->name,
                 weights ? "bias" : "weight");
    else if (weights->rank != 4 || weights->dimensions[TZA_ROWS] != 3 ||
             weights->dimensions[TZA_COLUMNS] != 3 || bias->rank != 1 ||
             bias->dimensions[TZA_OUTPUTS] != weights->dimensions[TZA_OUTPUTS])
        clf_fail(stage, CLF_ERROR_FILE, "%s: %s needs 3x3 weights, and a bias for each output",
                 file->path, layer->name);
    else if (weights->dimensions[TZA_INPUTS] != inputs)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "%s: %s takes %" PRId64 " channels, but would get %" PRId64, file->path,
                 layer->name, weights->dimensions[TZA_INPUTS], inputs);
    else if (!weights->is_finite || !bias->is_finite)
        clf_fail(stage, CLF_ERROR_FILE, "%s: %s holds NaN or infinity", file->path, layer->name);
    else
        return true;
    return false;
}

bool weights_load(const clf_stage *stage, const weight_file *file, layer_weights *layer)
{
    if (!file->archive)
        return generate_random_weights(stage, layer);
    const tza_tensor *weights = tza_find(file->archive, layer->name, ".weight");
    const tza_tensor *bias = tza_find(file->archive, layer->name, ".bias");
    if (!check_tensors(stage, file, layer, weights, bias))
        return false;
    layer->outputs = bias->dimensions[TZA_OUTPUTS];
    layer->weights = weights->values;
    layer->bias = bias->values;
    layer->fits_half = weights->type == CLF_F16;
    return true;
}
