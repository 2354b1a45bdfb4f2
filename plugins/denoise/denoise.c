/* The descriptor of `denoise`, and its `configure`, which chooses the image layers to read and the
 * weights to use. */
#include "denoise.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The two enums follow the order of the choices of `mode` and `quality`. */
#define MODES "hdr|ldr|srgb|albedo|normal|lightmap|directional"
enum { HDR, LDR, ENCODED, ALBEDO_ALONE, NORMAL_ALONE, LIGHTMAP, DIRECTIONAL };
enum { FAST, BALANCED, HIGH };

/* What each mode implies. `model` is the start of the name of its weights, and `has_large` says
 * that large weights exist for it without guides. */
static const struct mode {
    const char *model;
    transfer_function transfer;
    bool is_hdr, is_signed, takes_guides, has_large;
} modes[] = {
    [HDR] = {"rt_hdr", PERCEPTUAL, .is_hdr = true, .takes_guides = true},
    [LDR] = {"rt_ldr", SRGB, .takes_guides = true},
    [ENCODED] = {"rt_ldr", LINEAR, .takes_guides = true},
    [ALBEDO_ALONE] = {"rt_alb", SRGB, .has_large = true},
    [NORMAL_ALONE] = {"rt_nrm", LINEAR, .is_signed = true, .has_large = true},
    [LIGHTMAP] = {"rtlightmap_hdr", LOGARITHMIC, .is_hdr = true},
    [DIRECTIONAL] = {"rtlightmap_dir", LINEAR, .is_signed = true},
};

/* The port and the image layer that were chosen for a source. The layer of an absent guide has a
 * count of 0. */
typedef struct choice {
    int port;
    clf_layer layer;
} choice;

static int mode_of(const clf_stage *stage)
{
    const clf_value *given = clf_param_value(stage, "mode");
    return given->given                            ? (int)given->number
           : clf_type_is_float(stage->in[0]->type) ? HDR
                                                   : ENCODED;
}

/* Chooses the layer of a port's image that has a usual name for the role, or else the image's main
 * picture. */
static choice choose_in_port(const clf_stage *stage, int port, int role)
{
    choice c = {.port = port};
    if (role == COLOR || !find_usual_layer(stage, port, role, &c.layer))
        clf_input_layer(stage, port, NULL, NULL, &c.layer);
    return c;
}

static choice choose_color(const clf_stage *stage, int mode)
{
    const clf_value *named = clf_param_value(stage, "color");
    choice c = choose_in_port(stage, COLOR,
                              mode == ALBEDO_ALONE   ? ALBEDO
                              : mode == NORMAL_ALONE ? NORMAL
                                                     : COLOR);
    if (named->given)
        clf_input_layer(stage, COLOR, named->text, NULL, &c.layer);
    else if (modes[mode].takes_guides && !clf_param_value(stage, "albedo")->given &&
             !stage->in[ALBEDO]->type)
        prefer_view_layer(stage, &c.layer);
    return c;
}

/* Returns whether a guide's parameter is "none", in any case. */
static bool is_none(const char *text)
{
    static const char lower[] = "none", upper[] = "NONE";
    for (size_t i = 0; i < sizeof lower; i++)
        if (text[i] != lower[i] && text[i] != upper[i])
            return false;
    return true;
}

/* Chooses a guide: the image at its own port, or else the layer that its parameter names, or else,
 * if `may_search` is true, a layer beside the colour that has a usual name. */
static choice choose_guide(const clf_stage *stage, int role, const choice *color, bool may_search)
{
    const clf_value *named = clf_param_value(stage, source_names[role]);
    const clf_shape *in = stage->in[COLOR], *own = stage->in[role];
    if (own->type && memcmp(own->extent, in->extent, sizeof in->extent) != 0)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "the %s is %" PRId64 "x%" PRId64 ", but the image is %" PRId64 "x%" PRId64,
                 source_names[role], own->extent[CLF_X], own->extent[CLF_Y], in->extent[CLF_X],
                 in->extent[CLF_Y]);
    if (own->type)
        return choose_in_port(stage, role, role);
    choice c = {.port = COLOR};
    bool found = false;
    if (named->given)
        found = !is_none(named->text) && clf_input_layer(stage, COLOR, named->text, NULL, &c.layer);
    else if (may_search)
        found = find_guide(stage, role, &color->layer, &c.layer);
    return found ? c : (choice){0};
}

static void choose_sources(const clf_stage *stage, int mode, choice *chosen)
{
    chosen[COLOR] = choose_color(stage, mode);
    chosen[ALBEDO] = choose_guide(stage, ALBEDO, chosen, modes[mode].takes_guides);
    const bool has_albedo = chosen[ALBEDO].layer.count;
    chosen[NORMAL] = choose_guide(stage, NORMAL, chosen, has_albedo);
    if (!modes[mode].takes_guides && (has_albedo || chosen[NORMAL].layer.count))
        clf_fail(stage, CLF_ERROR_USAGE, "mode=%s takes neither albedo nor normal",
                 clf_param_value(stage, "mode")->text);
    if (!has_albedo && chosen[NORMAL].layer.count)
        clf_fail(stage, CLF_ERROR_USAGE, "a normal needs an albedo too");
    if (clf_number(stage, "prefilter") != 0 && !has_albedo)
        clf_fail(stage, CLF_ERROR_USAGE,
                 "prefilter=true cleans the albedo and the normal, but there are none");
}

/* Tells the user which layers were chosen, unless the images left no choice. */
static void note_sources(const clf_stage *stage, const choice *chosen)
{
    char told[SOURCES * (sizeof chosen->layer.name + 32)] = "";
    bool has_layers = stage->in[COLOR]->channels > chosen->layer.count + chosen->layer.has_alpha;
    for (int role = 0; role < SOURCES; role++) {
        const clf_layer *l = &chosen[role].layer;
        char *end = told + strlen(told);
        const size_t room = sizeof told - strlen(told);
        const char *comma = role ? ", " : "", *name = source_names[role];
        has_layers |= *l->name != '\0';
        if (*l->name)
            snprintf(end, room, "%s%s='%s'", comma, name, l->name);
        else if (l->count)
            snprintf(end, room, "%s%s from %s", comma, name,
                     role ? "its own image" : "the plain channels");
        else
            snprintf(end, room, "%s%s=none", comma, name);
    }
    if (has_layers)
        clf_note(stage, "%s", told);
}

/* Opens the weights that the user gave, or else the installed ones that suit the mode, the number
 * of guides and the quality. */
static bool open_weights(clf_stage *stage, int mode, int guides, weight_file *file)
{
    const clf_value *given = clf_param_value(stage, "weights");
    if (given->given)
        return weights_open(stage, given->text, file);
    const int quality = (int)clf_number(stage, "quality");
    const bool has_clean_guides =
        clf_number(stage, "clean_aux") != 0 || clf_number(stage, "prefilter") != 0;
    const bool is_clean = guides == 2 && has_clean_guides;
    const bool has_large = modes[mode].has_large || (is_clean && mode == HDR);
    char model[64];
    snprintf(model, sizeof model, "%s%s%s", modes[mode].model,
             is_clean      ? "_calb_cnrm"
             : guides == 2 ? "_alb_nrm"
             : guides      ? "_alb"
                           : "",
             quality == HIGH && has_large                  ? "_large"
             : quality == FAST && modes[mode].takes_guides ? "_small"
                                                           : "");
    return weights_open_installed(stage, model, file);
}

/* Adds a stage that denoises a guide on its own, and takes that stage's result as the guide. */
static void prefilter(clf_stage *stage, int role, choice *guide)
{
    clf_arg args[5] = {
        {.name = "mode", .text = source_names[role]},
        {.name = "quality", .text = clf_param_value(stage, "quality")->text},
        {.name = "precision", .text = clf_param_value(stage, "precision")->text},
    };
    size_t count = 3;
    if (*guide->layer.name)
        args[count++] = (clf_arg){.name = "color", .text = guide->layer.name};
    if (!wants_repair(stage))
        args[count++] = (clf_arg){.name = "repair", .text = "false"};
    clf_connect(stage, role,
                clf_add_stage(stage, "denoise", stage->in[guide->port]->node, args, count));
    guide->port = role;
}

static void configure(clf_stage *stage)
{
    denoiser *d = stage->state = clf_allocate(stage, 1, sizeof *d);
    const int mode = mode_of(stage);
    choice chosen[SOURCES];
    refuse_volumes(stage);
    choose_sources(stage, mode, chosen);
    const int guides = (chosen[ALBEDO].layer.count > 0) + (chosen[NORMAL].layer.count > 0);
    weight_file file = {0};
    if (!d || !open_weights(stage, mode, guides, &file) ||
        !network_load(stage, &file, COMPONENTS * (1 + guides), &d->net))
        return;
    if (d->net.layers[d->net.count - 1].outputs != COMPONENTS)
        clf_fail(stage, CLF_ERROR_FILE, "%s: its last layer must give 3 channels", file.path);
    if (modes[mode].takes_guides || !clf_param_value(stage, "color")->given)
        note_sources(stage, chosen);
    if (*chosen->layer.name)
        clf_output_metadata(stage, 0, CLF_MAIN_LAYER, chosen->layer.name,
                            strlen(chosen->layer.name));

    d->repairs = wants_repair(stage);
    bool counts_repairs = false;
    for (int role = 0; role < SOURCES; role++) {
        choice *c = &chosen[role];
        if (role != COLOR && c->layer.count && clf_number(stage, "prefilter") != 0)
            prefilter(stage, role, c);
        d->sources[role] = (source){c->port, c->layer.first, c->layer.count,
                                    role == COLOR ? modes[mode].is_signed : role == NORMAL};
        counts_repairs |= d->repairs && clf_type_is_float(stage->in[c->port]->type);
        /* Repairing a sample reads its neighbours, which adds one pixel to the network's halo. */
        const int64_t halo = d->net.halo + d->repairs;
        clf_set_window(stage, role, (int64_t[]){halo, halo, 0}, (clf_border){0});
    }
    const clf_value *scale = clf_param_value(stage, "scale");
    d->transfer = modes[mode].transfer;
    d->is_hdr = modes[mode].is_hdr;
    d->is_exposed = d->is_hdr && !scale->given;
    d->scale = scale->given ? scale->number : 1;
    if (!stage->in[EXPOSURE_PORT]->type && (d->is_exposed || counts_repairs))
        clf_connect(stage, EXPOSURE_PORT, add_exposure(stage, d->sources, d->repairs));
}

#define LAYER_PARAM(role, what)                                                                    \
    {                                                                                              \
        .name = (role), .type = CLF_PARAM_TEXT, .help = (what), .optional = true                   \
    }

CONV_VARIANTS(variants, record_denoise, may_use_half);

static const clf_filter denoise_filter = {
    .name = "denoise",
    .summary = "Denoises a render as Intel Open Image Denoise does",
    .notes =
        "Layers that you do not name are found by their usual names. Alpha and all other channels "
        "pass through. NaN and infinite samples first become the mean of their finite "
        "neighbours, and their number is reported.",
    .params =
        (const clf_param[]){
            LAYER_PARAM("color", "the layer to denoise"),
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
             .min = 1e-30,
             .max = 1e30},
            {.name = "weights",
             .type = CLF_PARAM_TEXT,
             .help = "a TZA file, an installed model, or random, in place of the usual model",
             .optional = true},
            REPAIR_PARAM,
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
            {0},
        },
    .configure = configure,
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
            {0},
        },
};

CLF_PLUGIN(&denoise_filter, &bins_filter, &exposure_filter);
