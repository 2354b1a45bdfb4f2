/* Two internal filters, with which Python's clfilter.ndimage gives the results of SciPy's passes
 * along one axis after another. */
#include "separable.h"

#include <math.h>

/* ---- correlate_lines ---------------------------------------------------------------------- */

static bool are_equal(const double *weights, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (weights[i] != weights[0])
            return false;
    return true;
}

static void configure_correlate_lines(clf_stage *stage)
{
    static const char *const axis_names[] = {"x", "y", "z"};
    line_filter lines[CLF_AXES] = {identity_line, identity_line, identity_line};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const clf_value *given = clf_param_value(stage, axis_names[axis]);
        if (!given->given)
            continue;
        const int64_t count = (int64_t)given->count;
        const int64_t origin = (int64_t)clf_param_value(stage, "origin")->axes[axis];
        const int64_t before = count / 2 + origin;
        if (before < 0 || before >= count) {
            clf_fail(stage, CLF_ERROR_USAGE, "the origin lies outside the weights of %s",
                     axis_names[axis]);
            return;
        }
        /* The GPU's kernel for boxes takes only centred windows. */
        lines[axis] = (line_filter){.defined = {given->list, count, before},
                                    .is_box = origin == 0 && are_equal(given->list, given->count),
                                    .keeps_border = true};
    }
    stage->out[0]->type = CLF_F32;
    configure_lines(stage, lines);
}

const clf_filter correlate_lines_filter = {
    .name = "correlate_lines",
    .summary = "Correlates along z, y and x in turn, as scipy.ndimage.correlate1d does",
    .notes = "The result is f32. Each pass sees the same constant beyond the edge. NaN and "
             "infinity spread over the whole window.",
    .params =
        (const clf_param[]){
            LINE_PARAM("x"),
            LINE_PARAM("y"),
            LINE_PARAM("z"),
            {.name = "origin",
             .type = CLF_PARAM_INT_AXES,
             .help = "how far the weight of a result's own place lies past the middle one",
             .fallback = "0",
             .min = -MAX_RADIUS,
             .max = MAX_RADIUS},
            CLF_BORDER_PARAMS,
            {0},
        },
    .configure = configure_correlate_lines,
    .variants = line_variants,
    .tunables = line_tunables,
    .reference = reference_lines,
    .examples = (const clf_example[]){{.args = "x=1,2,3,4 y=0.5,0.5 origin=-2,0"}, {0}},
    .flags = CLF_FILTER_INTERNAL,
};

/* ---- truncate_sum ------------------------------------------------------------------------- */

static void configure_truncate_sum(clf_stage *stage)
{
    const clf_value *lowered = clf_param_value(stage, "lowered");
    float *words = clf_allocate(stage, LEVEL_WORDS, sizeof *words);
    if (lowered->count > LEVEL_WORDS)
        clf_fail(stage, CLF_ERROR_USAGE, "lowered takes at most %d numbers", LEVEL_WORDS);
    for (size_t i = 0; words && i < LEVEL_WORDS && i < lowered->count; i++)
        words[i] = (float)lowered->list[i];
    stage->numbers = words;
    stage->number_count = words ? LEVEL_WORDS : 0;
    stage->out[0]->type = CLF_F32;
}

/* Returns the bit of `lowered` that tells of a level, as truncate_sum.cl describes. */
static int bit_of_level(double level)
{
    int exponent = 0;
    const double steps = frexp(level, &exponent) * 2 * SHORT_LEVELS;
    if (steps == floor(steps))
        return (int)steps - SHORT_LEVELS;
    return SHORT_LEVELS + (level + 1 == ldexp(1, exponent) && exponent <= 24 ? exponent : 0);
}

static void reference_truncate_sum(const clf_stage *stage, const clf_array *in,
                                   const clf_array *out)
{
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const float sum = (float)in[0].samples[i];
        const float centre = (float)in[1].samples[in[1].channels > 1 ? i : i / out->channels];
        const float mean = sum / (float)clf_number(stage, "divisor"), level = fabsf(centre);
        const bool is_exact = fabsf(sum) < clf_number(stage, "exact_below");
        const float slack = is_exact ? 0 : (float)clf_number(stage, "slack") * level;
        out->samples[i] = truncf(mean);
        if (level < 1 || !isfinite(level) || !(fabsf(mean - centre) <= slack))
            continue;
        const int bit = bit_of_level(level), word = (int)stage->numbers[bit / LEVEL_WORD_BITS];
        const bool is_lowered = level == truncf(level) && word >> bit % LEVEL_WORD_BITS & 1;
        out->samples[i] = copysignf(truncf(level) - (float)is_lowered, centre);
    }
}

const clf_filter truncate_sum_filter = {
    .name = "truncate_sum",
    .summary = "Drops the fraction of a weighted mean, as a mean in doubles would lose it",
    .notes = "The result is f32. NaN and infinity stay as they are.",
    .params =
        (const clf_param[]){
            {.name = "divisor",
             .type = CLF_PARAM_FLOAT,
             .help = "what the sum is divided by",
             .fallback = "1"},
            {.name = "slack",
             .type = CLF_PARAM_FLOAT,
             .help = "the relative error that rounding can give the mean of a flat window",
             .fallback = "0"},
            {.name = "exact_below",
             .type = CLF_PARAM_FLOAT,
             .help = "smaller sums than this have no such error",
             .fallback = "0"},
            {.name = "lowered",
             .type = CLF_PARAM_INT_LIST,
             .help = "words of 16 bits, which mark the levels whose flat windows lose 1",
             .fallback = "0",
             .max = UINT16_MAX},
            {0},
        },
    .inputs =
        (const clf_port[]){
            {.name = "in", .help = "the weighted sums"},
            {.name = "centre", .help = "the image that was summed"},
            {0},
        },
    .configure = configure_truncate_sum,
    .pointwise = "truncate_sum.cl",
    .reference = reference_truncate_sum,
    .examples =
        (const clf_example[]){
            {.args = "centre=@side slack=0.5 lowered=1,22,333,4444,55555,6,77,888,1"},
            {0},
        },
    .flags = CLF_FILTER_INTERNAL,
};
