/* Adds a package's steps as stages. Nearly each step is a formula for `expr`. Its statistics come
 * from `stats` or `rescale_levels`, as images of one pixel, so they are those of the whole image
 * however that is cut into tiles. */
#include "stages.h"

#include <math.h>
#include <string.h>

/* A formula has room for two lists of numbers, with a comparison for each number. */
enum { NUMBER_BYTES = 32, FORMULA_BYTES = 2 * MAX_LISTED_CHANNELS * 2 * NUMBER_BYTES };

/* One step, and the image that it works on. */
typedef struct step_call {
    clf_stage *stage;
    const package *pack;
    const package_tensor *tensor;
    const processing *step;
    clf_node image;
} step_call;

/* ---- Formulas ----------------------------------------------------------------------------- */

/* Appends a number with all the digits of a float, and returns the new end. Whatever the locale
 * has for a decimal point becomes ".". */
static char *write_number(char *end, float number)
{
    if (isinf(number))
        return end + sprintf(end, "(%sinf)", number < 0 ? "-" : "");
    char digits[NUMBER_BYTES];
    snprintf(digits, sizeof digits, "%.8e", number);
    const size_t whole = strspn(digits, "-0123456789");
    const char *fraction = digits + whole + strcspn(digits + whole, "0123456789");
    return end + sprintf(end, "(%.*s.%s)", (int)whole, digits, fraction);
}

/* Appends a term that has each channel's number. Halving the range keeps its nesting shallow. */
static char *write_choice(char *end, const float *numbers, int first, int count)
{
    if (count == 1)
        return write_number(end, numbers[first]);
    const int half = count / 2;
    end = write_choice(end + sprintf(end, "(channel<%d?", first + half), numbers, first, half);
    end = write_choice(end + sprintf(end, ":"), numbers, first + half, count - half);
    return end + sprintf(end, ")");
}

/* Adds a formula of the image and of the statistics `b` and `c`, which may be 0. In `pattern`, $0
 * and $1 stand for the two `numbers`. */
static clf_node add_expression(const step_call *call, const char *pattern,
                               const channel_numbers *numbers, clf_node b, clf_node c)
{
    const int64_t channels = shape_of(call->stage, call->image).channels;
    char text[FORMULA_BYTES], *end = text;
    for (; *pattern; pattern++) {
        if (*pattern != '$') {
            *end++ = *pattern;
            continue;
        }
        const channel_numbers *own = &numbers[*++pattern - '0'];
        if (own->count > 1 && own->count != channels)
            clf_fail(call->stage, CLF_ERROR_IMAGE,
                     "%s: %s has %d numbers, but '%s' has %lld channels", call->pack->path,
                     call->step->name.text, own->count, call->tensor->name.text,
                     (long long)channels);
        end = write_choice(end, own->at, 0, own->count);
    }
    *end = '\0';
    clf_arg args[4] = {{"f", text}, {"type", "f32"}};
    size_t count = 2;
    if (b)
        args[count++] = (clf_arg){"b", .image = b};
    if (c)
        args[count++] = (clf_arg){"c", .image = c};
    return clf_add_stage(call->stage, "expr", call->image, args, count);
}

/* ---- Statistics --------------------------------------------------------------------------- */

static bool is_per_channel(const processing *step)
{
    return !strchr(step->spanned, 'c');
}

/* Returns the image whose statistics a step takes, after checking that they span all of it. */
static clf_node measured_image(const step_call *call, int reference)
{
    clf_stage *stage = call->stage;
    const processing *step = call->step;
    if (reference != OWN_SAMPLES && !stage->in[reference]->type) {
        clf_fail(stage, CLF_ERROR_USAGE, "%s: %s measures the input '%s', so give input%d an image",
                 call->pack->path, step->name.text, call->pack->inputs[reference].name.text,
                 reference + 1);
        return 0;
    }
    const clf_node image = reference == OWN_SAMPLES ? call->image : stage->in[reference]->node;
    const clf_shape shape = shape_of(stage, image);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const char letter = "xyz"[axis];
        if (shape.extent[axis] == 1 || strchr(step->spanned, letter))
            continue;
        if (strchr(call->tensor->layout, letter))
            clf_fail(stage, CLF_ERROR_IMAGE,
                     "%s: %s wants statistics for each position along %c, but they can only be of "
                     "the whole image or of each channel; give the file %s itself",
                     call->pack->path, step->name.text, letter,
                     make_safe(call->pack->weights).text);
    }
    if (shape.extent[CLF_Z] > 1 && !strchr(call->tensor->layout, 'z') && !step->spans_batch)
        clf_warn(stage,
                 "%s measures the whole volume, though the model takes 2D images; to measure each "
                 "slice by itself, read the slices as frames, as with --axes tyx",
                 step->name.text);
    return image;
}

/* Picks one statistic from a table, and adds `eps` to it. */
static clf_node add_statistic(const step_call *call, clf_node table, statistic which, double eps)
{
    const clf_arg args[] = {{"which", .numbers = &(double){which}},
                            {"per_channel", is_per_channel(call->step) ? "true" : "false"},
                            {"eps", .numbers = &eps}};
    return clf_add_stage(call->stage, onnx_statistic_filter.name, table, args, CLF_COUNT(args));
}

/* Adds a formula in which b is an image's mean, and c is its deviation plus eps. */
static clf_node add_with_moments(const step_call *call, const char *pattern, int reference)
{
    const clf_arg remainders = {"remainders", "true"};
    const clf_node table =
        clf_add_stage(call->stage, "stats", measured_image(call, reference), &remainders, 1);
    const clf_node mean = add_statistic(call, table, MEAN, 0);
    return add_expression(call, pattern, NULL, mean,
                          add_statistic(call, table, DEVIATION, call->step->eps));
}

static clf_node add_levels(const step_call *call, clf_node image, double low, double high)
{
    const clf_arg args[] = {{"low", .numbers = &low},
                            {"high", .numbers = &high},
                            {"plain", "true"},
                            {"per_channel", is_per_channel(call->step) ? "true" : "false"}};
    return clf_add_stage(call->stage, "rescale_levels", image, args, CLF_COUNT(args));
}

/* ---- Steps -------------------------------------------------------------------------------- */

static clf_node add_scale_range(const step_call *call)
{
    const processing *step = call->step;
    const clf_node levels = add_levels(call, measured_image(call, step->reference),
                                       step->percentiles[0], step->percentiles[1]);
    const clf_node low = add_statistic(call, levels, LOW_LEVEL, 0);
    return add_expression(call, "(a-b)/c", NULL, low, add_statistic(call, levels, SPAN, step->eps));
}

/* Returns the percentile that falls exactly on the sample which NumPy's "inverted_cdf" picks. */
static double on_a_sample(double percentile, double count)
{
    const double rank = fmax(ceil(count * (percentile / 100)) - 1, 0);
    return count > 1 ? fmin(100 * rank / (count - 1), 100) : 0;
}

static clf_node add_clip(const step_call *call)
{
    static const char *const patterns[2][2] = {{"clamp(a,$0,$1)", "clamp(a,$0,c)"},
                                               {"clamp(a,b,$1)", "clamp(a,b,c)"}};
    const processing *step = call->step;
    const bool has_low = !isnan(step->percentiles[0]), has_high = !isnan(step->percentiles[1]);
    clf_node low = 0, high = 0;
    if (has_low || has_high) {
        const clf_shape shape = shape_of(call->stage, measured_image(call, OWN_SAMPLES));
        const double count =
            (double)clf_volume(shape.extent) * (is_per_channel(step) ? 1 : (double)shape.channels);
        double ends[] = {has_low ? step->percentiles[0] : 0, has_high ? step->percentiles[1] : 100};
        /* bioimageio.core interpolates only the percentiles that span the batch. */
        for (int end = 0; !step->spans_batch && end < 2; end++)
            ends[end] = on_a_sample(ends[end], count);
        const clf_node levels = add_levels(call, call->image, ends[0], ends[1]);
        low = has_low ? add_statistic(call, levels, LOW_LEVEL, 0) : 0;
        high = has_high ? add_statistic(call, levels, HIGH_LEVEL, 0) : 0;
    }
    return add_expression(call, patterns[has_low][has_high], step->numbers, low, high);
}

static bool keeps_samples(const processing *step)
{
    return step->kind == ENSURE_DTYPE && !step->type.is_bool && step->type.max == 0;
}

/* The samples stay floats, with the values that the type would hold. */
static clf_node add_cast(const step_call *call)
{
    const sample_type *type = &call->step->type;
    const channel_numbers range[] = {{1, {(float)type->min}}, {1, {(float)type->max}}};
    return keeps_samples(call->step)
               ? call->image
               : add_expression(call, type->is_bool ? "a!=0" : "clamp(trunc(a),$0,$1)", range, 0,
                                0);
}

static clf_node add_fixed_normalisation(const step_call *call)
{
    channel_numbers numbers[] = {call->step->numbers[0], call->step->numbers[1]};
    for (int i = 0; i < numbers[1].count; i++)
        numbers[1].at[i] = (float)(numbers[1].at[i] + call->step->eps);
    return add_expression(call, "(a-$0)/$1", numbers, 0, 0);
}

static clf_node add_processing(step_call call)
{
    const processing *step = call.step;
    switch (step->kind) {
    case BINARIZE: return add_expression(&call, "a>$0", step->numbers, 0, 0);
    case CLIP: return add_clip(&call);
    case ENSURE_DTYPE: return add_cast(&call);
    case FIXED_ZERO_MEAN_UNIT_VARIANCE: return add_fixed_normalisation(&call);
    case SCALE_LINEAR: return add_expression(&call, "a*$0+$1", step->numbers, 0, 0);
    case SCALE_MEAN_VARIANCE:
        call.image = add_with_moments(&call, "(a-b)/c", OWN_SAMPLES);
        return add_with_moments(&call, "a*c+b", step->reference);
    case SCALE_RANGE: return add_scale_range(&call);
    case SIGMOID: return add_expression(&call, "1/(1+exp(-a))", NULL, 0, 0);
    case SOFTMAX: return clf_add_stage(call.stage, onnx_softmax_filter.name, call.image, NULL, 0);
    case ZERO_MEAN_UNIT_VARIANCE: return add_with_moments(&call, "(a-b)/c", OWN_SAMPLES);
    }
    return 0;
}

static clf_node add_steps(clf_stage *stage, const package *pack, const package_tensor *t,
                          clf_node image)
{
    for (int i = 0; image && i < t->step_count; i++)
        image = add_processing((step_call){stage, pack, t, &t->steps[i], image});
    return image;
}

void add_steps_before(clf_stage *stage, const package *pack, clf_node images[MAX_MODEL_INPUTS])
{
    for (int i = 0; i < pack->input_count; i++) {
        const package_tensor *t = &pack->inputs[i];
        if (images[i] && strcmp(t->layout, pack->inputs[0].layout) != 0)
            clf_fail(
                stage, CLF_ERROR_FILE,
                "%s: the input '%s' has the axes %s, but an image must have those of the first, %s",
                pack->path, t->name.text, t->layout, pack->inputs[0].layout);
        for (int k = 0; !images[i] && k < t->step_count; k++)
            if (!keeps_samples(&t->steps[k]))
                clf_fail(stage, CLF_ERROR_USAGE,
                         "%s: the input '%s' has the step %s, so give input%d an image", pack->path,
                         t->name.text, t->steps[k].name.text, i + 1);
        images[i] = add_steps(stage, pack, t, images[i]);
    }
}

clf_node add_steps_after(clf_stage *stage, const package *pack, int output, clf_node image)
{
    return add_steps(stage, pack, &pack->outputs[output], image);
}
