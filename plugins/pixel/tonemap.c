/* `tonemap`, the pointwise filter that compresses or clips highlights and encodes linear light as
 * sRGB. */
#include "pixel.h"
#include "primaries.h"
#include "tonemap_numbers.h"

#include "common/placement.h"
#include "common/srgb.h"

#include <clfilter/colour.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* These follow the order of the choices of `curve` and `primaries`. */
enum { SOFT, CLIP };
enum { OWN_PRIMARIES, SRGB_PRIMARIES };

/* Finds the matrix to linear sRGB, and returns whether the image needs one. */
static bool find_matrix(const clf_stage *stage, colour_matrix *matrix)
{
    size_t bytes;
    const double *chromaticities = clf_input_metadata(stage, 0, CLF_CHROMATICITIES, &bytes);
    if (!chromaticities || clf_number(stage, "primaries") == SRGB_PRIMARIES)
        return false;
    if (bytes == CHROMATICITY_NUMBERS * sizeof(double) && matrix_to_srgb(chromaticities, matrix))
        return true;
    clf_warn(stage, "the image's chromaticities make no sense, so it takes primaries=srgb");
    return false;
}

static bool is_premultiplied(const clf_stage *stage)
{
    const char *alpha = clf_input_metadata(stage, 0, CLF_ALPHA, NULL);
    return alpha && strcmp(alpha, "premultiplied") == 0;
}

/* Returns the picture as linear sRGB with straight alpha, which is what the curve applies to. An
 * image that is like that already gets no further stage. */
static clf_node make_linear_srgb(clf_stage *stage, clf_node picture, int64_t channels)
{
    colour_matrix matrix;
    const bool converts = channels >= 3 && find_matrix(stage, &matrix);
    /* Without their alpha, premultiplied colours are the picture over black. Divided ones would
     * make smoke and soft edges solid. */
    const bool has_alpha = channels % 2 == 0;
    const bool divides = has_alpha && is_premultiplied(stage) &&
                         !clf_input_metadata(stage, 0, ALPHA_IS_DROPPED_KEY, NULL);
    clf_output_metadata(stage, 0, CLF_CHROMATICITIES, NULL, 0);
    if (divides || !has_alpha)
        clf_output_metadata(stage, 0, CLF_ALPHA, divides ? "straight" : NULL, sizeof "straight");
    if (!converts && !divides)
        return picture;
    const clf_arg args[] = {
        {.name = "premultiplied", .text = divides ? "true" : "false"},
        {.name = "matrix",
         .numbers = (const double *)&matrix,
         .count = sizeof matrix / sizeof(double)},
    };
    return clf_add_stage(stage, tonemap_linear_filter.name, picture, args, converts ? 2 : 1);
}

static double largest_result(const clf_stage *stage)
{
    return stage->out[0]->type == CLF_U8 ? UINT8_MAX : UINT16_MAX;
}

static void set_numbers(clf_stage *stage)
{
    float *numbers = clf_allocate(stage, TONEMAP_NUMBERS, sizeof *numbers);
    if (!numbers)
        return;
    const bool clips = clf_number(stage, "curve") == CLIP;
    numbers[TONEMAP_GAIN] = (float)exp2(clf_number(stage, "exposure"));
    numbers[TONEMAP_KNEE] = clips ? 1 : 0.5f;
    numbers[TONEMAP_SOFTNESS] = clips ? 0 : 0.25f;
    numbers[TONEMAP_SCALE] = (float)(largest_result(stage) / UINT8_MAX);
    stage->numbers = numbers;
    stage->number_count = TONEMAP_NUMBERS;
}

static void configure(clf_stage *stage)
{
    clf_layer layer;
    clf_input_layer(stage, 0, NULL, NULL, &layer);
    const int64_t channels = stage->in[0]->channels, shown = layer.count + layer.has_alpha;
    if (channels > shown && !clf_input_metadata(stage, 0, CLF_CHANNEL_NAMES, NULL))
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "it takes 1 to 4 channels, not %" PRId64 "; use 'channels pick='", channels);
    /* An image with several layers is first reduced to its main picture. */
    clf_node picture = stage->in[0]->node;
    if (channels > shown)
        picture =
            clf_add_stage(stage, "channels", picture, &(clf_arg){.name = "layer", .text = ""}, 1);
    clf_connect(stage, 0, make_linear_srgb(stage, picture, shown));
    forget_camera(stage);
    clf_output_metadata(stage, 0, OPAQUE_ALPHA_KEY, NULL, 0);
    stage->out[0]->type = (clf_type)(CLF_U8 + (int)clf_number(stage, "type"));
    stage->out[0]->channels = shown;
    set_numbers(stage);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const double gain = exp2(clf_number(stage, "exposure"));
    const bool clips = clf_number(stage, "curve") == CLIP;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const bool is_alpha = out->channels % 2 == 0 && (i + 1) % out->channels == 0;
        const double light = gain * in->samples[i], soft = light > 0.5 ? 1 - 0.25 / light : light;
        const double shown = !clips ? soft : light > 1 ? 1 : light;
        const double encoded =
            shown > CLF_SRGB_LINEAR_LIMIT
                ? CLF_SRGB_GAIN * pow(shown, 1.0 / CLF_SRGB_GAMMA) - CLF_SRGB_OFFSET
                : CLF_SRGB_SLOPE * shown;
        out->samples[i] = largest_result(stage) * (is_alpha ? in->samples[i] : encoded);
    }
}

const clf_filter tonemap_filter = {
    .name = "tonemap",
    .summary = "Turns linear light into sRGB for viewing",
    .notes =
        "The soft curve keeps light up to 0.5, and above that gives 1 - 0.25 / light. The last "
        "of 2 or 4 channels is alpha, and is only scaled; premultiplied colours are first "
        "divided by it. An image with several layers gives its main picture. NaN becomes 0, "
        "and infinity the largest value.",
    .params =
        (const clf_param[]){
            {.name = "exposure",
             .type = CLF_PARAM_FLOAT,
             .help = "in stops: 1 doubles the light",
             .fallback = "0",
             .min = -100,
             .max = 100},
            {.name = "curve",
             .type = CLF_PARAM_CHOICE,
             .help = "soft compresses highlights, for renders; clip makes 1 white, for photographs",
             .fallback = "soft",
             .choices = "soft|clip"},
            {.name = "type",
             .type = CLF_PARAM_CHOICE,
             .help = "the result's type, whose whole range is used",
             .fallback = "u8",
             .choices = "u8|u16"},
            {.name = "primaries",
             .type = CLF_PARAM_CHOICE,
             .help = "auto converts from the primaries that an EXR states, and srgb ignores them",
             .fallback = "auto",
             .choices = "auto|srgb"},
            {0},
        },
    .inputs = (const clf_port[]){{.name = "in",
                                  .help = "linear light",
                                  .types = CLF_TYPE_BIT(CLF_F16) | CLF_TYPE_BIT(CLF_F32)},
                                 {0}},
    .configure = configure,
    .pointwise = "tonemap.cl",
    .reference = reference,
    .examples =
        (const clf_example[]){{.args = "exposure=1.5"}, {.args = "curve=clip type=u16"}, {0}},
};
