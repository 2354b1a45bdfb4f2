/* Reads the steps before and after a model, and refuses those that cannot be done. */
#include "description.h"

#include <math.h>
#include <string.h>

#define DEFAULT_EPS 1e-6

/* An unknown argument is refused, because it would probably change the result. */
static const struct {
    const char *name, *arguments[8];
} known_steps[] = {
    [BINARIZE] = {"binarize", {"threshold", "axis"}},
    [CLIP] = {"clip", {"min", "max", "min_percentile", "max_percentile", "axes"}},
    [ENSURE_DTYPE] = {"ensure_dtype", {"dtype"}},
    [FIXED_ZERO_MEAN_UNIT_VARIANCE] = {"fixed_zero_mean_unit_variance",
                                       {"mean", "std", "axis", "eps"}},
    [SCALE_LINEAR] = {"scale_linear", {"gain", "offset", "axis", "axes"}},
    [SCALE_MEAN_VARIANCE] = {"scale_mean_variance", {"reference_tensor", "axes", "eps", "mode"}},
    [SCALE_RANGE] = {"scale_range",
                     {"min_percentile", "max_percentile", "reference_tensor", "axes", "eps",
                      "mode"}},
    [SIGMOID] = {"sigmoid"},
    [SOFTMAX] = {"softmax", {"axis"}},
    [ZERO_MEAN_UNIT_VARIANCE] = {"zero_mean_unit_variance", {"axes", "eps", "mode", "mean", "std"}},
};

static const sample_type sample_types[] = {
    {"float32"},
    {"float64"},
    {"bool", .is_bool = true},
    {"uint8", 0, UINT8_MAX},
    {"int8", INT8_MIN, INT8_MAX},
    {"uint16", 0, UINT16_MAX},
    {"int16", INT16_MIN, INT16_MAX},
    {"uint32", 0, UINT32_MAX},
    {"int32", INT32_MIN, INT32_MAX},
    {"uint64", 0, 0x1p64},
    {"int64", -0x1p63, 0x1p63},
};

/* ---- Axes --------------------------------------------------------------------------------- */

/* Returns the letter in the layout of the axis that a step names. Every tensor counts as having a
 * batch and channels, because descriptions often name those where there is just one. */
static char letter_of(const step_reader *r, const yaml_node_t *at, const char *name)
{
    const package_tensor *t = r->tensor;
    for (int i = 0; t->layout[i]; i++)
        if (strcmp(t->axis_names[i].text, make_safe(name).text) == 0)
            return t->layout[i];
    if (strcmp(name, "batch") == 0 || strcmp(name, "b") == 0)
        return 'b';
    if (strcmp(name, "channel") == 0 || strcmp(name, "c") == 0)
        return 'c';
    document_fail(r->doc, at, "'%s' has no axis '%s'", t->name.text, make_safe(name).text);
    return UNREAD_AXIS;
}

/* Without `axes`, a step spans all. Format 0.4 writes them as one word, and the batch as `mode`. */
static void read_spanned_axes(const step_reader *r, const yaml_node_t *arguments, processing *step)
{
    const yaml_node_t *axes = value_at(r->doc, arguments, "axes");
    const char *word = is_list(axes) ? NULL : text_of(r->doc, axes, "");
    const int64_t count =
        word ? (int64_t)strlen(word) : list_length(r->doc, axes, MAX_RANK, "axes");
    if (count > MAX_RANK)
        document_fail(r->doc, axes, "there are more than %d axes", MAX_RANK);
    if (!axes)
        memcpy(step->spanned, "bczyx", sizeof "bczyx");
    for (int i = 0; !r->doc->has_failed && i < count; i++)
        step->spanned[i] = letter_of(r, axes,
                                     word ? (char[]){word[i], '\0'}
                                          : text_of(r->doc, item_at(r->doc, axes, i), ""));
    const yaml_node_t *mode = value_at(r->doc, arguments, "mode");
    const char *name = text_of(r->doc, mode, "");
    step->spans_batch =
        mode ? strcmp(name, "per_dataset") == 0 : strchr(step->spanned, 'b') != NULL;
    if (mode && !step->spans_batch && strcmp(name, "per_sample") != 0)
        document_fail(r->doc, mode, "%s cannot have the mode '%s'", step->name.text,
                      make_safe(name).text);
}

/* Format 0.5 names the axis along which a step's numbers differ, and 0.4 names all the others. */
static bool runs_along_channels(const step_reader *r, const yaml_node_t *arguments)
{
    const yaml_node_t *axis = value_at(r->doc, arguments, "axis");
    if (axis)
        return letter_of(r, axis, text_of(r->doc, axis, "")) == 'c';
    const char *others = r->is_old ? text_of(r->doc, value_at(r->doc, arguments, "axes"), "") : "";
    for (int i = 0; *others && r->tensor->layout[i]; i++) {
        const bool is_named = strchr(others, r->tensor->axis_names[i].text[0]) != NULL;
        if (r->tensor->layout[i] != 'b' && is_named == (r->tensor->layout[i] == 'c'))
            return false;
    }
    return true;
}

/* ---- Arguments ---------------------------------------------------------------------------- */

/* Reads a number or a list of them. With a `fallback` of NaN, the argument is required. */
static channel_numbers read_numbers(const step_reader *r, const yaml_node_t *arguments,
                                    const char *key, double fallback)
{
    const yaml_node_t *node = value_at(r->doc, arguments, key);
    channel_numbers numbers = {
        is_list(node) ? list_length(r->doc, node, MAX_LISTED_CHANNELS, "numbers") : 1};
    bool is_complete = numbers.count > 0;
    for (int i = 0; i < numbers.count; i++) {
        numbers.at[i] = (float)(is_list(node) ? number_of(r->doc, item_at(r->doc, node, i), NAN)
                                              : number_of(r->doc, node, fallback));
        is_complete &= !isnan(numbers.at[i]);
    }
    if (!is_complete)
        document_fail(r->doc, arguments, "a step of '%s' lacks its %s", r->tensor->name.text, key);
    if (numbers.count > 1 && !runs_along_channels(r, arguments))
        document_fail(r->doc, node, "%s may differ only from channel to channel", key);
    return numbers;
}

static void read_percentiles(const step_reader *r, const yaml_node_t *arguments, processing *step,
                             double low, double high)
{
    low = step->percentiles[0] =
        number_of(r->doc, value_at(r->doc, arguments, "min_percentile"), low);
    high = step->percentiles[1] =
        number_of(r->doc, value_at(r->doc, arguments, "max_percentile"), high);
    if (low < 0 || low >= 100 || high <= 0 || high > 100 || low >= high)
        document_fail(r->doc, arguments, "the percentiles must rise, from 0 to 100");
}

static void read_clip(const step_reader *r, const yaml_node_t *arguments, processing *step)
{
    static const char *const ends[] = {"min", "max"};
    read_percentiles(r, arguments, step, NAN, NAN);
    for (int end = 0; end < 2; end++) {
        const yaml_node_t *given = value_at(r->doc, arguments, ends[end]);
        if (given && !isnan(step->percentiles[end]))
            document_fail(r->doc, given, "clip takes %s or its percentile, not both", ends[end]);
        step->numbers[end] = read_numbers(r, arguments, ends[end], end ? INFINITY : -INFINITY);
    }
    read_spanned_axes(r, arguments, step);
}

static void read_reference(const step_reader *r, const yaml_node_t *arguments, processing *step)
{
    const yaml_node_t *node = value_at(r->doc, arguments, "reference_tensor");
    const safe_name name = make_safe(text_of(r->doc, node, ""));
    for (int i = 0; node && i < r->pack->input_count; i++)
        if (strcmp(name.text, r->pack->inputs[i].name.text) == 0)
            step->reference = i;
    const bool may_be_own =
        step->kind == SCALE_RANGE && (!node || strcmp(name.text, r->tensor->name.text) == 0);
    if (step->reference == OWN_SAMPLES && !may_be_own)
        document_fail(r->doc, arguments, "the reference_tensor of %s must be an input, not '%s'",
                      step->name.text, name.text);
}

static sample_type read_type(document *doc, const yaml_node_t *node, const char *fallback)
{
    const char *name = text_of(doc, node, fallback);
    for (size_t i = 0; i < CLF_COUNT(sample_types); i++)
        if (strcmp(name, sample_types[i].name) == 0)
            return sample_types[i];
    document_fail(doc, node, "the type '%s' is unknown", make_safe(name).text);
    return sample_types[0];
}

static void read_arguments(const step_reader *r, const yaml_node_t *arguments, processing *step)
{
    step->eps = number_of(r->doc, value_at(r->doc, arguments, "eps"), DEFAULT_EPS);
    if (step->eps < 0 || step->eps > 1)
        document_fail(r->doc, arguments, "eps must be from 0 to 1");
    switch (step->kind) {
    case BINARIZE: step->numbers[0] = read_numbers(r, arguments, "threshold", NAN); break;
    case CLIP: read_clip(r, arguments, step); break;
    case ENSURE_DTYPE:
        step->type = read_type(r->doc, value_at(r->doc, arguments, "dtype"), "");
        break;
    case FIXED_ZERO_MEAN_UNIT_VARIANCE:
        step->numbers[0] = read_numbers(r, arguments, "mean", NAN);
        step->numbers[1] = read_numbers(r, arguments, "std", NAN);
        break;
    case SCALE_LINEAR:
        step->numbers[0] = read_numbers(r, arguments, "gain", 1);
        step->numbers[1] = read_numbers(r, arguments, "offset", 0);
        break;
    case SCALE_RANGE:
    case SCALE_MEAN_VARIANCE:
        read_percentiles(r, arguments, step, 0, 100);
        read_reference(r, arguments, step);
        read_spanned_axes(r, arguments, step);
        break;
    case ZERO_MEAN_UNIT_VARIANCE: read_spanned_axes(r, arguments, step); break;
    case SOFTMAX:
        if (!runs_along_channels(r, arguments))
            document_fail(r->doc, arguments, "softmax can run only along the channels");
        break;
    case SIGMOID: break;
    }
}

/* ---- Steps -------------------------------------------------------------------------------- */

static void check_argument_names(document *doc, const yaml_node_t *arguments,
                                 const processing *step)
{
    const char *key;
    for (int i = 0; (key = key_at(doc, arguments, i)); i++) {
        const char *const *known = known_steps[step->kind].arguments;
        while (*known && strcmp(*known, key) != 0)
            known++;
        if (!*known && strcmp(key, "<<") != 0)
            document_fail(doc, arguments, "%s has the unknown argument '%s'", step->name.text,
                          make_safe(key).text);
    }
}

static void read_step(const step_reader *r, const yaml_node_t *node, processing *step)
{
    document *doc = r->doc;
    const char *name = text_of(doc, value_at(doc, node, r->is_old ? "name" : "id"), "");
    size_t kind = 0;
    while (kind < CLF_COUNT(known_steps) && strcmp(name, known_steps[kind].name) != 0)
        kind++;
    if (kind == CLF_COUNT(known_steps)) {
        document_fail(doc, node,
                      "the step '%s' of '%s' cannot be done here; to run just the network, give "
                      "its file %s itself",
                      make_safe(name).text, r->tensor->name.text, make_safe(r->pack->weights).text);
        return;
    }
    *step = (processing){(processing_kind)kind, make_safe(name), .reference = OWN_SAMPLES};
    const yaml_node_t *arguments = value_at(doc, node, "kwargs");
    check_argument_names(doc, arguments, step);
    /* In format 0.4, the fixed numbers are a mode of this step, and are its default. */
    if (step->kind == ZERO_MEAN_UNIT_VARIANCE) {
        const char *mode = text_of(doc, value_at(doc, arguments, "mode"), r->is_old ? "fixed" : "");
        if (strcmp(mode, "fixed") == 0)
            step->kind = FIXED_ZERO_MEAN_UNIT_VARIANCE;
        else if (value_at(doc, arguments, "mean") || value_at(doc, arguments, "std"))
            document_fail(doc, arguments, "%s takes mean and std only with the mode 'fixed'", name);
    }
    read_arguments(r, arguments, step);
}

void read_steps(const step_reader *r, const yaml_node_t *list)
{
    r->tensor->step_count = list_length(r->doc, list, MAX_PACKAGE_STEPS, "steps");
    for (int i = 0; i < r->tensor->step_count; i++)
        read_step(r, item_at(r->doc, list, i), &r->tensor->steps[i]);
}

void add_final_cast(const step_reader *r, const yaml_node_t *name)
{
    package_tensor *t = r->tensor;
    const sample_type type = read_type(r->doc, name, "float32");
    const processing_kind last = t->step_count ? t->steps[t->step_count - 1].kind : SIGMOID;
    if ((type.is_bool || type.max > 0) && last != ENSURE_DTYPE && last != BINARIZE)
        t->steps[t->step_count++] =
            (processing){ENSURE_DTYPE, make_safe(known_steps[ENSURE_DTYPE].name), .type = type};
}
