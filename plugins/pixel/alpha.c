/* `premultiply` and `unpremultiply`, which convert between straight and premultiplied alpha.
 *
 * They have a kernel of their own, because the core's pointwise functions see at most 16 channels
 * of a pixel, and a renderer's image often has more.
 */
#include "pixel.h"

#include <math.h>
#include <string.h>

/* This is a stage's state. A `count` of 0 makes the stage copy its input. */
typedef struct conversion {
    int64_t first, count; /* These are the colour channels. Alpha is the next one. */
    double opaque;
    bool divides;
} conversion;

/* Returns whether the input has 2 or 4 channels, and nothing says that the last is not alpha. */
static bool ends_with_alpha(const clf_stage *stage)
{
    if (stage->in[0]->channels != 2 && stage->in[0]->channels != 4)
        return false;
    size_t bytes = 0;
    const char *names = clf_input_metadata(stage, 0, CLF_CHANNEL_NAMES, &bytes);
    if (bytes == 0)
        return true;
    const char *ending = names + bytes - 1;
    while (ending > names && ending[-1] != '\0' && ending[-1] != '.')
        ending--;
    return clf_channel_letter(ending) == 'A';
}

/* Finds the colours of the input's main picture, and returns whether alpha follows them. */
static bool find_colours(const clf_stage *stage, clf_layer *colours)
{
    *colours = (clf_layer){.count = stage->in[0]->channels - 1, .has_alpha = true};
    const bool is_cmyk = stage->in[0]->channels == 4 && clf_input_metadata(stage, 0, "inks", NULL);
    return !is_cmyk && (ends_with_alpha(stage) ||
                        (clf_input_layer(stage, 0, NULL, NULL, colours) && colours->has_alpha));
}

/* Nobody scales colours to the range of 32-bit integers, so those count as the floats that they
 * become in most filters. */
static bool has_open_range(clf_type type)
{
    return clf_type_is_float(type) || clf_type_is_int32(type);
}

static double usual_opaque(clf_type type)
{
    return has_open_range(type) ? 1 : clf_type_max(type);
}

/* Returns the alpha of an opaque pixel of the input if an earlier stage has noted it, or else 0. */
static double noted_opaque(const clf_stage *stage)
{
    size_t bytes = 0;
    const double *noted = clf_input_metadata(stage, 0, OPAQUE_ALPHA_KEY, &bytes);
    if (bytes != 2 * sizeof *noted || !(noted[0] > 0))
        return 0;
    const clf_type type = stage->in[0]->type;
    const bool was_int32 = noted[1] == CLF_U32 || noted[1] == CLF_I32;
    return noted[1] == type || (was_int32 && type == CLF_F32) ? noted[0] : 0;
}

static double input_opaque(const clf_stage *stage)
{
    return noted_opaque(stage) > 0 ? noted_opaque(stage) : usual_opaque(stage->in[0]->type);
}

static void note_opaque(clf_stage *stage, double opaque)
{
    const clf_type type = stage->out[0]->type;
    const double stored = clf_type_is_float(type) ? opaque : fmin(rint(opaque), clf_type_max(type));
    const double entry[] = {stored, type};
    clf_output_metadata(stage, 0, OPAQUE_ALPHA_KEY, stored > 0 ? entry : NULL, sizeof entry);
}

void scale_opaque_alpha(clf_stage *stage)
{
    clf_layer colours;
    if (!find_colours(stage, &colours))
        return;
    /* Floats that come with no word about their alpha may have any range. */
    const bool is_known = !has_open_range(stage->in[0]->type) || noted_opaque(stage) > 0 ||
                          clf_input_metadata(stage, 0, CLF_ALPHA, NULL);
    /* The parameters are read only if they matter, because they then cannot vary between runs. */
    note_opaque(stage, is_known ? input_opaque(stage) * clf_number(stage, "scale") +
                                      clf_number(stage, "offset")
                                : 0);
}

static void configure(clf_stage *stage, bool divides)
{
    stage->reach[0]->access = CLF_ACCESS_WINDOW;
    conversion *own = stage->state = clf_allocate(stage, 1, sizeof *own);
    if (!own)
        return;
    clf_layer colours;
    if (!find_colours(stage, &colours)) {
        clf_note(stage, "the image has no alpha channel, so it stays as it is");
        return;
    }
    const char *wanted = divides ? "straight" : "premultiplied";
    const char *given = clf_input_metadata(stage, 0, CLF_ALPHA, NULL);
    if (given && strcmp(given, wanted) == 0 && clf_number(stage, "force") == 0) {
        clf_note(stage,
                 "the image's alpha is %s already, so it stays as it is; force=true converts "
                 "it anyway",
                 wanted);
        return;
    }
    const clf_value *opaque = clf_param_value(stage, "opaque");
    *own = (conversion){colours.first, colours.count,
                        opaque->given ? opaque->number : input_opaque(stage), divides};
    clf_output_metadata(stage, 0, CLF_ALPHA, wanted, strlen(wanted) + 1);
    /* Straight alpha mostly comes from a file of integers, which `expr` may have made floats. */
    const bool is_guess = !opaque->given && noted_opaque(stage) == 0 && given &&
                          strcmp(given, "straight") == 0 && clf_type_is_float(stage->in[0]->type);
    if (is_guess)
        clf_note(stage,
                 "an alpha of 1 counts as opaque; if it is not, give opaque=, as in opaque=255");
    note_opaque(stage, own->opaque);
}

static void configure_premultiply(clf_stage *stage)
{
    configure(stage, false);
}

static void configure_unpremultiply(clf_stage *stage)
{
    configure(stage, true);
}

static void record(clf_builder *builder)
{
    const conversion *own = builder->stage->state;
    clf_kernel kernel = pixel_grid(builder);
    kernel.source = "alpha.cl";
    kernel.function = "convert_alpha";
    kernel.defines = CLF_DEFINES({"FIRST_COLOUR", own->first}, {"COLOURS", own->count},
                                 {"DIVIDES", own->divides});
    kernel.operands =
        CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]), CLF_FLOAT(own->opaque));
    kernel.stores = CLF_STORES_SAMPLES;
    clf_launch(builder, &kernel);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const conversion *own = stage->state;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const int64_t colour = i % out->channels - own->first;
        const double value = out->samples[i] = in->samples[i];
        if (colour < 0 || colour >= own->count)
            continue;
        const double alpha = in->samples[i - colour + own->count];
        if (!own->divides)
            out->samples[i] = value * alpha / own->opaque;
        else if (alpha > 0)
            out->samples[i] = value * own->opaque / alpha;
    }
}

static const clf_param params[] = {
    {.name = "opaque",
     .type = CLF_PARAM_FLOAT,
     .help = "an opaque pixel's alpha; without it, 1 for floats and the largest value for "
             "integers, as scaled by any earlier convert",
     .optional = true,
     .min = 1e-30,
     .max = 1e30},
    {.name = "force",
     .type = CLF_PARAM_BOOL,
     .help = "converts even an image whose file says that there is no need",
     .fallback = "false"},
    {0},
};

static const clf_example examples[] = {
    {.args = "", .channels = 4},
    {.args = "opaque=100", .channels = 2},
    {0},
};

#define ALPHA_NOTES                                                                                \
    "Alpha is the last of 2 or 4 channels, or in an image with layers that of the main picture. "  \
    "Other channels stay as they are, and so does an image that has no alpha. "

const clf_filter premultiply_filter = {
    .name = "premultiply",
    .summary = "Multiplies the colours by alpha, so that hidden colours cannot bleed into a blur",
    .notes = ALPHA_NOTES "Integers are rounded, so convert to f32 first to keep the colours of "
                         "faint pixels. NaN spreads from alpha to the colours.",
    .params = params,
    .configure = configure_premultiply,
    .record = record,
    .reference = reference,
    .examples = examples,
};

const clf_filter unpremultiply_filter = {
    .name = "unpremultiply",
    .summary = "Divides the colours by alpha, which undoes premultiply",
    .notes = ALPHA_NOTES "A pixel whose alpha is 0, negative or NaN keeps its colours.",
    .params = params,
    .configure = configure_unpremultiply,
    .record = record,
    .reference = reference,
    .examples = examples,
};
