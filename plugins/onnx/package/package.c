/* Loads what `model=` names, which is an ONNX file or a package around one. */
#include "source.h"

#include <string.h>

#define DECODED_FORMAT "clfilter.bioimageio.1"

/* `ending` is in lower case, and the path may be in any. */
static bool ends_with(const char *path, const char *ending)
{
    if (strlen(path) < strlen(ending))
        return false;
    for (path += strlen(path) - strlen(ending); *path; path++, ending++)
        if ((*path >= 'A' && *path <= 'Z' ? *path - 'A' + 'a' : *path) != *ending)
            return false;
    return true;
}

/* The weights of a package in a folder are a file of their own, whose changes the context sees. */
static const onnx_model *load_weights(clf_stage *stage, const package *pack)
{
    if (pack->zipped_model)
        return pack->zipped_model;
    char path[OS_PATH_BYTES];
    const whereabouts found = find_beside(pack->path, pack->weights, path);
    if (found == IS_MISSING)
        fail_without_weights(stage, pack);
    if (found == LIES_OUTSIDE)
        clf_fail(stage, CLF_ERROR_FILE, "%s: its weights, %s, are outside the package", pack->path,
                 make_safe(pack->weights).text);
    return found == LIES_INSIDE ? model_load(stage, path) : NULL;
}

const onnx_model *load_any_model(clf_stage *stage, const package **pack)
{
    const char *path = clf_param_value(stage, "model")->text;
    char description[OS_PATH_BYTES];
    os_file_info info;
    const package *found = NULL;
    if (pack)
        *pack = NULL;
    if (os_describe_path(path, &info) && info.is_folder) {
        if (find_description(stage, path, description))
            found = clf_load_file(stage, description, DECODED_FORMAT, decode_description);
    } else if (ends_with(path, ".yaml") || ends_with(path, ".yml")) {
        found = clf_load_file(stage, path, DECODED_FORMAT, decode_description);
    } else if (ends_with(path, ".zip")) {
        found = clf_load_file(stage, path, DECODED_FORMAT, decode_zip);
    } else {
        return model_load(stage, path);
    }
    const onnx_model *model = found ? load_weights(stage, found) : NULL;
    if (!model)
        return NULL;
    if (found->input_count != model->input_count || found->output_count > model->output_count) {
        clf_fail(stage, CLF_ERROR_FILE,
                 "%s: it describes %d inputs and %d outputs, but its model has %d and %d", path,
                 found->input_count, found->output_count, model->input_count, model->output_count);
        return NULL;
    }
    const int rank = model->inputs[0].rank;
    if (rank >= 0 && (size_t)rank != strlen(found->inputs[0].layout)) {
        clf_fail(stage, CLF_ERROR_FILE, "%s: its input has the axes %s, but its model's has %d",
                 path, found->inputs[0].layout, rank);
        return NULL;
    }
    if (pack)
        *pack = found;
    return model;
}

const char *chosen_layout(const clf_stage *stage, const package *pack)
{
    const char *given = clf_param_value(stage, "layout")->text;
    return *given || !pack ? given : pack->inputs[0].layout;
}
