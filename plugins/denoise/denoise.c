/* The descriptor of `denoise`. */
#include "denoise.h"

#define LAYER_PARAM(role, what)                                                                    \
    {                                                                                              \
        .name = (role), .type = CLF_PARAM_TEXT, .help = (what), .optional = true                   \
    }

CONV_VARIANTS(variants, record_denoise, may_use_half);

static const clf_filter denoise_filter = {
    .name = "denoise",
    .summary = "Denoises a render as Intel Open Image Denoise does",
    .notes =
        "Layers that you do not name are found by their usual names. Channels that are not "
        "denoised pass through. NaN and infinite samples first become the mean of their finite "
        "neighbours, and their number is reported.",
    .params =
        (const clf_param[]){
            LAYER_PARAM("color", "the layers to denoise, split by commas; * and ? are wildcards"),
            LAYER_PARAM("albedo", "the albedo: a layer, @image, or none"),
            LAYER_PARAM("normal", "the normal: a layer, @image, or none"),
            {.name = "mode",
             .type = CLF_PARAM_CHOICE,
             .help = "what the image holds; without it, hdr for floats and srgb for integers",
             .optional = true,
             .choices = MODES},
            {.name = "quality",
             .type = CLF_PARAM_CHOICE,
             .help = "trades speed for quality, by choosing the network",
             .fallback = "high",
             .choices = "fast|balanced|high"},
            {.name = "clean_aux",
             .type = CLF_PARAM_BOOL,
             .help = "the albedo and the normal are free of noise",
             .fallback = "false"},
            {.name = "prefilter",
             .type = CLF_PARAM_BOOL,
             .help = "denoise the albedo and the normal first",
             .fallback = "false"},
            PRECISION_PARAM,
            {.name = "scale",
             .type = CLF_PARAM_FLOAT,
             .help = "multiplies the input and divides the output; without it, HDR is exposed "
                     "automatically",
             .optional = true,
             .flags = CLF_PARAM_VARIES},
            {.name = "weights",
             .type = CLF_PARAM_TEXT,
             .help = "a TZA file, an installed model, or random, in place of the usual model",
             .optional = true,
             .flags = CLF_PARAM_TAKES_DATA},
            REPAIR_PARAM,
            {.name = "alpha",
             .type = CLF_PARAM_BOOL,
             .help = "denoise the layers' alpha too",
             .fallback = "false"},
            {.name = "sum_to_beauty",
             .type = CLF_PARAM_BOOL,
             .help = "rescale the light passes so that they add up to the denoised beauty",
             .fallback = "false"},
            {0},
        },
    .inputs =
        (const clf_port[]){
            {.name = "in", .help = "the noisy image"},
            {.name = "albedo", .help = "the albedo, from 0 to 1", .optional = true},
            {.name = "normal", .help = "the normal, from -1 to 1", .optional = true},
            {.name = "exposure",
             .help = "an image whose first sample replaces the automatic exposure",
             .optional = true},
            {.name = "exposure_from",
             .help = "a frame whose automatic exposure is used instead, to hold it for a sequence",
             .optional = true},
            {0},
        },
    .configure = configure_denoise,
    .variants = variants,
    .tunables = conv_tunables,
    .reference = reference_denoise,
    .examples =
        (const clf_example[]){
            {.args = "weights=random mode=hdr albedo=@side normal=@side",
             .channels = 4,
             .long_tail = true},
            {.args = "weights=random", .long_tail = true},
            {.args = "weights=random mode=normal", .long_tail = true},
            {.args = "weights=random mode=ldr scale=0.5 repair=false", .long_tail = true},
            {.args = "weights=random mode=lightmap", .long_tail = true},
            {.args = "weights=random mode=ldr alpha=true", .channels = 4, .long_tail = true},
            {0},
        },
};

CLF_PLUGIN(&denoise_filter, &bins_filter, &totals_filter, &exposure_filter);
