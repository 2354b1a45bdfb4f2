/* Finds weight files, and turns their tensors into layers. */
#include "weights.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IN_DATA_FOLDER "/clfilter/weights"

static bool look_in(const char *folder, size_t length, const char *below, const char *model,
                    weight_file *file)
{
    const char *dot = strrchr(model, '.');
    return length &&
           snprintf(file->path, sizeof file->path, "%.*s%s/%s%s", (int)length, folder, below, model,
                    dot && strcmp(dot, ".tza") == 0 ? "" : ".tza") < (int)sizeof file->path &&
           access(file->path, F_OK) == 0;
}

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value ? value : "";
}

/* $CLFILTER_WEIGHTS, and then the data folders of the XDG Base Directory Specification. */
static bool find_installed(const char *model, weight_file *file)
{
    const char *own = variable("CLFILTER_WEIGHTS"), *user = variable("XDG_DATA_HOME");
    const char *home = variable("HOME"), *system = variable("XDG_DATA_DIRS");
    if (look_in(own, strlen(own), "", model, file) ||
        (*user ? look_in(user, strlen(user), IN_DATA_FOLDER, model, file)
               : look_in(home, strlen(home), "/.local/share" IN_DATA_FOLDER, model, file)))
        return true;
    for (const char *at = *system ? system : "/usr/local/share:/usr/share"; *at; at += *at == ':') {
        const size_t length = strcspn(at, ":");
        if (look_in(at, length, IN_DATA_FOLDER, model, file))
            return true;
        at += length;
    }
    return false;
}

bool weights_open_model(const clf_stage *stage, const char *model, weight_file *file)
{
    if (find_installed(model, file))
        return tza_read(stage, file);
    clf_fail(
        stage, CLF_ERROR_FILE,
        "the weights %s.tza are not installed. Set CLFILTER_WEIGHTS to a folder that has them, "
        "or run: clfilter-weights install",
        model);
    return false;
}

bool weights_open(const clf_stage *stage, const char *name, weight_file *file)
{
    file->is_random = strcmp(name, "random") == 0;
    const bool is_path = file->is_random || strchr(name, '/') || access(name, F_OK) == 0;
    if (is_path) {
        snprintf(file->path, sizeof file->path, "%s", name);
    } else if (!find_installed(name, file)) {
        clf_fail(stage, CLF_ERROR_FILE,
                 "'%s' is neither a file nor an installed model. To install the models, run: "
                 "clfilter-weights install",
                 name);
        return false;
    }
    return file->is_random || tza_read(stage, file);
}

static double rounded_to_half(const clf_stage *stage, double value)
{
    uint16_t half;
    stage->core->from_double(CLF_F16, &value, &half, 1);
    stage->core->to_double(CLF_F16, &half, &value, 1);
    return value;
}

/* Uniform, and small enough that a signal does not grow from layer to layer. */
static void generate(const clf_stage *stage, layer *l, float *values, int64_t count)
{
    const double reach = sqrt(3.0 / (double)((l->coarse + l->direct) * TAPS));
    uint32_t state = 1;
    for (const char *letter = l->name; *letter; letter++)
        state = state * 31 + (unsigned char)*letter;
    for (int64_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        const double unit = state * 0x1p-32;
        values[i] =
            (float)rounded_to_half(stage, i < l->outputs ? unit / 2 : (2 * unit - 1) * reach);
    }
}

static void decode(const clf_stage *stage, const tensor_entry *tensor, float *values, int64_t count)
{
    const size_t size = clf_type_size(tensor->type);
    for (int64_t i = 0; i < count; i++) {
        uint32_t word = 0;
        memcpy(&word, tensor->data + (size_t)i * size, size);
        word = le32toh(word);
        const uint16_t half = (uint16_t)word;
        double value;
        stage->core->to_double(tensor->type, size == 2 ? (const void *)&half : &word, &value, 1);
        values[i] = (float)value;
    }
}

static bool check_shapes(const clf_stage *stage, const weight_file *file, const layer *l,
                         const tensor_entry *weights, const tensor_entry *bias)
{
    if (!weights || !bias)
        clf_fail(stage, CLF_ERROR_FILE, "%s has no tensor %s.%s", file->path, l->name,
                 weights ? "bias" : "weight");
    else if (weights->rank != 4 || weights->dimensions[2] != 3 || weights->dimensions[3] != 3 ||
             bias->rank != 1 || bias->dimensions[0] != weights->dimensions[0])
        clf_fail(stage, CLF_ERROR_FILE, "%s: %s needs 3x3 weights, and a bias for each output",
                 file->path, l->name);
    else if (weights->dimensions[1] != l->coarse + l->direct)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "%s: %s takes %" PRId64 " channels, but would get %" PRId64, file->path, l->name,
                 weights->dimensions[1], l->coarse + l->direct);
    else
        return true;
    return false;
}

bool weights_load(const clf_stage *stage, const weight_file *file, layer *l)
{
    const tensor_entry *weights = tza_find(file, l->name, ".weight");
    const tensor_entry *bias = tza_find(file, l->name, ".bias");
    if (!file->is_random && !check_shapes(stage, file, l, weights, bias))
        return false;
    const bool is_stored = weights && bias;
    l->outputs = is_stored ? bias->dimensions[0] : l->outputs;
    const int64_t count = l->outputs * (1 + (l->coarse + l->direct) * TAPS);
    float *values = clf_allocate(stage, (size_t)count, sizeof *values);
    if (!values)
        return false;
    l->bias = values;
    l->weights = values + l->outputs;
    l->fits_half = !is_stored || weights->type == CLF_F16;
    if (is_stored) {
        decode(stage, bias, values, l->outputs);
        decode(stage, weights, values + l->outputs, count - l->outputs);
    } else {
        generate(stage, l, values, count);
    }
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(values[i])) {
            clf_fail(stage, CLF_ERROR_FILE, "%s: %s holds NaN or infinity", file->path, l->name);
            return false;
        }
    }
    return true;
}
