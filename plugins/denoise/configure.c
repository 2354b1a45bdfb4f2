/* The `configure` of `denoise`, which turns the chosen layers into jobs, loads their networks, and
 * adds the stages that come before them. */
#include "denoise.h"

#include <stdio.h>
#include <string.h>

/* These follow the order of the choices of `quality`. */
enum { FAST, BALANCED, HIGH };

/* A scale that is written in the pipeline must lie in this range. */
#define LEAST_SCALE   1e-30
#define LARGEST_SCALE 1e30

/* What each mode implies. `model` is the start of the name of its weights, and `has_large` says
 * that large weights exist for it without guides. */
static const struct {
    const char *model;
    transfer_function transfer;
    bool is_hdr, is_signed, has_large;
} modes[] = {
    [HDR] = {"rt_hdr", PERCEPTUAL, .is_hdr = true},
    [LDR] = {"rt_ldr", SRGB},
    [ENCODED] = {"rt_ldr", LINEAR},
    [ALBEDO_ALONE] = {"rt_alb", SRGB, .has_large = true},
    [NORMAL_ALONE] = {"rt_nrm", LINEAR, .is_signed = true, .has_large = true},
    [LIGHTMAP] = {"rtlightmap_hdr", LOGARITHMIC, .is_hdr = true},
    [DIRECTIONAL] = {"rtlightmap_dir", LINEAR, .is_signed = true},
};

/* The jobs share these networks, which are indexed by mode and by the number of guides. */
typedef struct network_set {
    const network *at[CLF_COUNT(modes)][SOURCES];
} network_set;

static bool is_on(const clf_stage *stage, const char *param)
{
    return clf_number(stage, param) != 0;
}

static mode mode_of(const clf_stage *stage)
{
    const clf_value *given = clf_param_value(stage, "mode");
    return given->given                            ? (mode)given->number
           : clf_type_is_float(stage->in[0]->type) ? HDR
                                                   : ENCODED;
}

static void check_arguments(const clf_stage *stage, mode m)
{
    const clf_value *scale = clf_param_value(stage, "scale");
    refuse_volumes(stage);
    /* A number that changes from run to run may be any, as it may in Open Image Denoise. */
    if (scale->given && !clf_param_node(stage, "scale") &&
        (scale->number < LEAST_SCALE || scale->number > LARGEST_SCALE))
        clf_fail(stage, CLF_ERROR_USAGE, "scale must be from %g to %g", LEAST_SCALE, LARGEST_SCALE);
    if (stage->in[KEY_FRAME_PORT]->type && (scale->given || stage->in[EXPOSURE_PORT]->type))
        clf_fail(stage, CLF_ERROR_USAGE, "give only one of exposure_from, exposure and scale");
    if (stage->in[KEY_FRAME_PORT]->type && !modes[m].is_hdr)
        clf_fail(stage, CLF_ERROR_USAGE,
                 "exposure_from is for the modes hdr and lightmap; the others have no automatic "
                 "exposure");
    if (is_on(stage, "sum_to_beauty") && (m != HDR || !clf_type_is_float(stage->in[COLOR]->type)))
        clf_fail(stage, CLF_ERROR_USAGE, "sum_to_beauty=true is for float images with mode=hdr");
}

/* ---- Jobs --------------------------------------------------------------------------------- */

/* Opens the weights that the user gave, or else the installed ones that suit the mode, the number
 * of guides and the quality. */
static bool open_weights(clf_stage *stage, mode m, int guides, weight_file *file)
{
    const clf_value *given = clf_param_value(stage, "weights");
    if (given->given)
        return weights_open(stage, given->text, file);
    const int quality = (int)clf_number(stage, "quality");
    const bool is_clean = guides == 2 && (is_on(stage, "clean_aux") || is_on(stage, "prefilter"));
    const bool has_large = modes[m].has_large || (is_clean && m == HDR);
    char model[64];
    snprintf(model, sizeof model, "%s%s%s", modes[m].model,
             is_clean      ? "_calb_cnrm"
             : guides == 2 ? "_alb_nrm"
             : guides      ? "_alb"
                           : "",
             quality == HIGH && has_large         ? "_large"
             : quality == FAST && takes_guides(m) ? "_small"
                                                  : "");
    return weights_open_installed(stage, model, file);
}

/* Returns NULL after failing the stage. */
static const network *load_network(clf_stage *stage, mode m, int guides)
{
    weight_file file = {0};
    if (!open_weights(stage, m, guides, &file))
        return NULL;
    const network *net = load_unet_on_tensors(stage, &file, COMPONENTS * (1 + guides));
    if (!net || tensor_of(net, net->output)->channels == COMPONENTS)
        return net;
    clf_fail(stage, CLF_ERROR_FILE, "%s: its last layer must give 3 channels", file.path);
    return NULL;
}

/* Returns the job for a chosen layer. It has no network after a failure. */
static job make_job(clf_stage *stage, mode m, const choice *c, network_set *networks)
{
    job made = {.transfer = modes[m].transfer, .is_hdr = modes[m].is_hdr, .exposure_channel = -1};
    for (int role = 0; role < SOURCES; role++) {
        const clf_layer *layer = &c->layers[role];
        made.sources[role] =
            (source){stage->in[role]->type ? role : COLOR, layer->first, layer->count,
                     role == COLOR ? modes[m].is_signed : role == NORMAL};
    }
    const int guides = (c->layers[ALBEDO].count > 0) + (c->layers[NORMAL].count > 0);
    /* The two modes from 0 to 1 have the same weights, and a user's weights serve all modes. */
    const mode owner = clf_param_value(stage, "weights")->given ? HDR : m == ENCODED ? LDR : m;
    if (!networks->at[owner][guides])
        networks->at[owner][guides] = load_network(stage, m, guides);
    made.net = networks->at[owner][guides];
    return made;
}

/* Alpha is denoised as a grey picture from 0 to 1, with the guides of its layer. */
static void add_alpha_jobs(clf_stage *stage, choice_list chosen, network_set *networks, denoiser *d)
{
    for (size_t i = 0; i < chosen.count; i++) {
        const clf_layer *color = &chosen.at[i].layers[COLOR];
        if (!color->has_alpha)
            continue;
        job *added = &d->jobs[d->job_count++];
        *added = make_job(stage, LDR, &chosen.at[i], networks);
        added->sources[COLOR] = (source){COLOR, color->first + color->count, 1};
        added->is_alpha = true;
    }
    if (d->job_count == chosen.count)
        clf_fail(stage, CLF_ERROR_IMAGE, "alpha=true is given, but no layer to denoise has alpha");
}

/* Returns false after failing the stage. */
static bool make_jobs(clf_stage *stage, mode m, choice_list chosen, denoiser *d)
{
    network_set networks = {0};
    d->jobs = clf_allocate(stage, 2 * chosen.count, sizeof *d->jobs);
    if (!d->jobs)
        return false;
    for (; d->job_count < chosen.count; d->job_count++)
        d->jobs[d->job_count] = make_job(stage, m, &chosen.at[d->job_count], &networks);
    if (is_on(stage, "alpha"))
        add_alpha_jobs(stage, chosen, &networks, d);
    for (size_t i = 0; i < d->job_count; i++)
        if (!d->jobs[i].net)
            return false;
    return true;
}

/* ---- The stages that come before ---------------------------------------------------------- */

/* Replaces the key frame by its exposure. */
static void expose_key_frame(clf_stage *stage, choice_list chosen)
{
    job *jobs = clf_allocate(stage, chosen.count, sizeof *jobs);
    if (!jobs)
        return;
    narrow_key_frame(stage, chosen, jobs);
    clf_connect(stage, KEY_FRAME_PORT, add_key_exposure(stage, jobs, chosen.count));
}

/* Tells each job where its scale comes from. Returns whether it has added a survey of the images,
 * which it does only if something needs one. */
static bool connect_exposure(clf_stage *stage, mode m, choice_list chosen, denoiser *d)
{
    const bool is_exposed = modes[m].is_hdr && !clf_param_value(stage, "scale")->given;
    const bool has_key_frame = stage->in[KEY_FRAME_PORT]->type;
    const bool is_given = stage->in[EXPOSURE_PORT]->type;
    d->exposure_port = !is_exposed ? COLOR : has_key_frame ? KEY_FRAME_PORT : EXPOSURE_PORT;
    for (size_t i = 0; is_exposed && i < chosen.count; i++)
        d->jobs[i].exposure_channel = is_given ? 0 : (int)i * BIN_CHANNELS;
    if (has_key_frame)
        expose_key_frame(stage, chosen);

    bool needs_survey = (is_exposed && !has_key_frame) || d->term_count > 0;
    for (int port = 0; port < SOURCES; port++)
        needs_survey |= d->repairs && clf_type_is_float(stage->in[port]->type);
    if (needs_survey && !is_given)
        clf_connect(stage, EXPOSURE_PORT, add_exposure(stage, d));
    /* The sums are checked even so, and the key frame's port is then free to keep that stage. */
    if (is_given && d->term_count)
        clf_connect(stage, KEY_FRAME_PORT, add_exposure(stage, d));
    return needs_survey && !is_given;
}

/* Adds one stage that denoises all the guides of one role, and takes its result in their place. */
static void prefilter(clf_stage *stage, int role, choice_list chosen, bool has_survey)
{
    const char *layers = NULL;
    for (size_t i = 0; i < chosen.count; i++) {
        const clf_layer *guide = &chosen.at[i].layers[role];
        /* If there are several guides, narrow_ports has left the port with nothing else. */
        if (guide->count)
            layers = !layers || strcmp(layers, guide->name) == 0 ? guide->name : "*";
    }
    if (!layers)
        return;
    clf_arg args[6] = {
        {.name = "mode", .text = source_names[role]},
        {.name = "quality", .text = clf_param_value(stage, "quality")->text},
        {.name = "precision", .text = clf_param_value(stage, "precision")->text},
    };
    size_t count = 3;
    if (*layers)
        args[count++] = (clf_arg){.name = "color", .text = layers};
    if (!wants_repair(stage))
        args[count++] = (clf_arg){.name = "repair", .text = "false"};
    /* The survey has counted the guides' repairs. A stage that is given an exposure makes no survey
     * of its own, and in these modes it does not use that exposure either. */
    if (has_survey)
        args[count++] = (clf_arg){.name = "exposure", .image = stage->in[EXPOSURE_PORT]->node};
    clf_connect(stage, role, clf_add_stage(stage, "denoise", stage->in[role]->node, args, count));
}

/* ---- The stage ---------------------------------------------------------------------------- */

static void set_halo(clf_stage *stage, const denoiser *d)
{
    int64_t halo = 0;
    /* Repairing a sample reads its neighbours, which adds one pixel to the network's halo. */
    for (size_t i = 0; i < d->job_count; i++)
        halo = clf_max(halo, unet_halo(d->jobs[i].net) + d->repairs);
    for (int port = 0; port < SOURCES; port++)
        clf_set_window(stage, port, (int64_t[]){halo, halo, 0}, (clf_border){0});
}

/* Later stages, such as `tonemap`, take a denoised layer for the picture. That is the input's own
 * picture if it was chosen, or else the first beauty, or else the first layer. */
static void set_main_layer(clf_stage *stage, choice_list chosen)
{
    clf_layer picture;
    clf_input_layer(stage, COLOR, NULL, NULL, &picture);
    const clf_layer *best = &chosen.at[0].layers[COLOR];
    for (size_t i = 1; i < chosen.count; i++) {
        const clf_layer *layer = &chosen.at[i].layers[COLOR];
        const bool is_first_beauty =
            is_beauty(layer->name) && !is_beauty(best->name) && best->first != picture.first;
        if (layer->first == picture.first || is_first_beauty)
            best = layer;
    }
    if (*best->name)
        clf_output_metadata(stage, 0, CLF_MAIN_LAYER, best->name, strlen(best->name));
}

void configure_denoise(clf_stage *stage)
{
    denoiser *d = stage->state = clf_allocate(stage, 1, sizeof *d);
    const mode m = mode_of(stage);
    check_arguments(stage, m);
    const choice_list chosen = choose_layers(stage, m);
    if (!d || !chosen.count || !make_jobs(stage, m, chosen, d))
        return;
    note_layers(stage, m, chosen);
    set_main_layer(stage, chosen);
    d->repairs = wants_repair(stage);
    if (is_on(stage, "sum_to_beauty"))
        find_terms(stage, chosen, d);

    narrow_ports(stage, d);
    const bool has_survey = connect_exposure(stage, m, chosen, d);
    for (int role = ALBEDO; role < SOURCES && is_on(stage, "prefilter"); role++)
        prefilter(stage, role, chosen, has_survey);
    set_halo(stage, d);
}
