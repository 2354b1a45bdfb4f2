/* `tonemap_linear`, the internal filter that gives `tonemap` linear sRGB with straight alpha. It is
 * a filter of its own because it mixes channels, which `tonemap` must not if it is to be fused into
 * any kernel. */
#include "pixel.h"

#include <math.h>

enum { COLOURS = 3, MATRIX_NUMBERS = COLOURS * COLOURS };

/* The state of a stage is its matrix. The number after that is 1 if the matrix applies. */
static void configure(clf_stage *stage)
{
    const clf_value *matrix = clf_param_value(stage, "matrix");
    if (matrix->given && (matrix->count != MATRIX_NUMBERS || stage->in[0]->channels < COLOURS))
        clf_fail(stage, CLF_ERROR_USAGE, "matrix takes nine numbers, and an image in colour");
    float *numbers = clf_allocate(stage, MATRIX_NUMBERS + 1, sizeof *numbers);
    if (numbers && matrix->count == MATRIX_NUMBERS) {
        for (int i = 0; i < MATRIX_NUMBERS; i++)
            numbers[i] = (float)matrix->list[i];
        numbers[MATRIX_NUMBERS] = 1;
    }
    stage->numbers = numbers;
    stage->number_count = MATRIX_NUMBERS + 1;
    stage->out[0]->type = CLF_F32;
}

static double finite_light(double light)
{
    return isnan(light) ? 0 : fmin(fmax(light, -1e30), 1e30);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const clf_value *matrix = clf_param_value(stage, "matrix");
    const int64_t channels = out->channels, colours = channels < COLOURS ? 1 : COLOURS;
    const bool divides = channels > colours && clf_number(stage, "premultiplied") != 0;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const int64_t channel = i % channels;
        const double *pixel = &in->samples[i - channel], alpha = pixel[channels - 1];
        double light = pixel[channel];
        if (channel < colours && matrix->given) {
            light = 0;
            for (int k = 0; k < COLOURS; k++)
                light += matrix->list[channel * COLOURS + k] * finite_light(pixel[k]);
        }
        const bool is_partial = divides && channel < colours && alpha > 0 && alpha < 1;
        out->samples[i] = is_partial ? light / alpha : light;
    }
}

const clf_filter tonemap_linear_filter = {
    .name = "tonemap_linear",
    .summary = "Turns linear light into linear sRGB with straight alpha",
    .notes = "Colours are divided only by an alpha between 0 and 1. Before the matrix, NaN becomes "
             "0 and infinity 1e30, so that neither spoils the pixel's other colours.",
    .params =
        (const clf_param[]){
            {.name = "matrix",
             .type = CLF_PARAM_FLOAT_LIST,
             .help = "3x3 by rows, to linear sRGB",
             .optional = true},
            {.name = "premultiplied",
             .type = CLF_PARAM_BOOL,
             .help = "the colours are multiplied by the last of 2 or 4 channels",
             .fallback = "false"},
            {0},
        },
    .inputs = (const clf_port[]){{.name = "in", .help = "linear light", .max_channels = 4}, {0}},
    .configure = configure,
    .pointwise = "tonemap_linear.cl",
    .mixes_channels = true,
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "premultiplied=true matrix=1.7,-0.6,-0.1,-0.1,1.1,0,0,-0.1,1.1",
             .channels = 4},
            {.args = "premultiplied=true", .channels = 2},
            {0},
        },
    .flags = CLF_FILTER_INTERNAL,
};
