/* What the files of `denoise` share. The filter does what Intel Open Image Denoise does around its
 * network: it exposes and encodes the inputs, runs the network, and decodes the result. One stage
 * does that for any number of an image's layers, one after another. */
#ifndef DENOISE_H
#define DENOISE_H

#include "common/nn/launch/tensor.h"
#include "common/nn/oidn/unet.h"
#include "common/nn/record.h"
#include "shared.h"

/* The input ports. The first three are also the roles of the sources, in the order in which the
 * network takes them. The albedo and the normal are called the guides. The key frame is the image
 * of `exposure_from`, which `configure` replaces by its exposure. */
enum { COLOR, ALBEDO, NORMAL, SOURCES, EXPOSURE_PORT = SOURCES, KEY_FRAME_PORT };

/* The network takes this many channels of each source, and gives this many. */
enum { COMPONENTS = 3 };

/* These follow the order of the choices of `mode`. */
#define MODES "hdr|ldr|srgb|albedo|normal|lightmap|directional"
typedef enum mode { HDR, LDR, ENCODED, ALBEDO_ALONE, NORMAL_ALONE, LIGHTMAP, DIRECTIONAL } mode;

static inline bool takes_guides(mode m)
{
    return m == HDR || m == LDR || m == ENCODED;
}

/* The channels of an input that play one role. A guide that is absent has a count of 0. */
typedef struct source {
    int port;
    int64_t first, count;
    bool is_signed; /* An integer type's range stands for -1 to 1, and not for 0 to 1. */
} source;

/* A job is one run of a network, which denoises one layer or one alpha channel. */
typedef struct job {
    const network *net;
    source sources[SOURCES];
    transfer_function transfer;
    bool is_hdr, is_alpha;
    int exposure_channel; /* The scale is this channel of the exposure, unless this is negative. */
} job;

/* A term is a light pass's part in the sum that gives a beauty. The fields are the first channels
 * of three layers: the beauty, the pass, and the colour pass that multiplies it, or -1. */
typedef struct term {
    int64_t beauty, pass, tint;
} term;

/* The state of a `denoise` stage. A job writes the same channels of the output as it reads of the
 * first input. */
typedef struct denoiser {
    job *jobs; /* Those for alpha come last. */
    size_t job_count;
    term *terms; /* Those of one beauty follow each other. There are none without sum_to_beauty. */
    size_t term_count;
    int exposure_port; /* This is COLOR if no job needs an exposure. */
    bool repairs;
    bool copies_rest; /* The only job also copies the channels that it does not denoise. */
} denoiser;

/* ---- source.c ----------------------------------------------------------------------------- */

/* The parameter that wants_repair reads. It has no default in the descriptor, because a tuning file
 * names each case by its true parameters, and those of release 1.0 must still be found. */
// clang-format off
#define REPAIR_PARAM                                                                               \
    {.name = "repair", .type = CLF_PARAM_BOOL, .optional = true,                                   \
     .help = "false leaves out the repair of NaN and infinity, and clamps them as OIDN does"}
// clang-format on

/* Returns whether NaN and infinity are to be replaced by the mean of their finite neighbours. */
bool wants_repair(const clf_stage *stage);

/* Returns the scale of a job that has no exposure, as it is in this run. */
double fixed_scale(const clf_stage *stage, const job *j);

/* The name of each role, which is also that of its parameter. */
extern const char *const source_names[SOURCES];

/* The operands through which source.cl gets a source. */
#define SOURCE_OPERANDS(builder, s)                                                                \
    CLF_VIEW(*(builder)->in[(s).port]), CLF_INT((s).first), CLF_INT((s).count)

/* Finds the units of a sample type: a sample is `offset + gain * value`, where the value is what a
 * float image would hold. */
void find_units(clf_type type, bool is_signed, double *offset, double *gain);

/* Returns one component of a source's pixel, in the units of a float image. If the stage wants
 * repair, NaN and infinity are replaced by the mean of their finite neighbours. */
double source_value(const clf_stage *stage, const clf_array *in, source s, int64_t x, int64_t y,
                    int component);

/* ---- names.c ------------------------------------------------------------------------------ */

enum { NAME_BYTES = sizeof((clf_layer *)0)->name };

/* With this as `beside`, clf_input_layer looks at all layers, and does not fail the stage. */
extern const clf_layer anywhere;

/* Returns whether a pattern with `*` and `?` matches a layer's whole name or its last dotted parts.
 * A wildcard stands for a dot only if `crosses_dots` is true. */
bool name_matches(const char *name, const char *pattern, bool crosses_dots);

/* Returns the length of a layer's name without that of a view at its end, such as ".left". */
size_t length_without_view(const char *name);

/* Returns whether any of the patterns in a list that is split by `|` matches the name of a pass,
 * which may be followed by that of a view. */
bool is_pass_called(const char *name, const char *patterns);

/* Finds the first of the `passes`, which are split by `|`, that belongs to the same view layer and
 * view as `color`. */
bool find_any(const clf_stage *stage, int port, const char *passes, const clf_layer *color,
              clf_layer *found);

/* ---- guides.c ----------------------------------------------------------------------------- */

/* Returns whether a layer has a usual name for the albedo or the normal. */
bool has_guides_name(const clf_layer *layer);

/* Finds any layer of a port's image that has a usual name for a guide. */
bool find_usual_layer(const clf_stage *stage, int port, int role, clf_layer *found);

/* Finds the layer of the first input that is the guide for one of its other layers. It warns of a
 * doubtful choice unless `*has_warned` is true, and then sets that. */
bool find_guide(const clf_stage *stage, int role, const clf_layer *color, clf_layer *found,
                bool *has_warned);

/* Replaces Blender's composite, which has no guides, by the picture of a view layer that has. */
void prefer_view_layer(const clf_stage *stage, clf_layer *color);

/* ---- passes.c ----------------------------------------------------------------------------- */

/* Returns whether a layer has a usual name for a finished picture, which is called a beauty. */
bool is_beauty(const char *name);

/* Returns whether Blender's compositor has made a layer from the view layers. It has no guides. */
bool is_composite(const clf_layer *layer);

/* Returns whether a layer of the first input holds light, as far as its names tell, and not the
 * surfaces' colour, a vector or other data. */
bool holds_light(const clf_stage *stage, const clf_layer *layer);

/* Returns whether a layer is one of those that a renderer adds up to its beauty. */
bool is_part_of_beauty(const clf_stage *stage, const clf_layer *layer);

/* Finds the beauty that a light pass is a part of. */
bool find_beauty(const clf_stage *stage, const clf_layer *pass, clf_layer *beauty);

/* Finds the colour pass by which Blender multiplies a light pass before it adds it to the beauty.
 * It fails the stage if there should be one and the image lacks it. */
bool find_tint(const clf_stage *stage, const clf_layer *pass, clf_layer *tint);

/* ---- choose.c ----------------------------------------------------------------------------- */

/* A choice is a layer to denoise, with its guides. The layer of an absent guide has a count of 0.
 * A guide is a layer of the image at its own port if that is connected, and else of the first. */
typedef struct choice {
    clf_layer layers[SOURCES];
} choice;

typedef struct choice_list {
    choice *at; /* in the order of the image's channels */
    size_t count;
} choice_list;

/* Chooses the layers that the stage's arguments ask for. The list may be empty after a failure. */
choice_list choose_layers(const clf_stage *stage, mode m);

/* Tells the user which layers were chosen. */
void note_layers(const clf_stage *stage, mode m, choice_list chosen);

/* ---- configure.c -------------------------------------------------------------------------- */

void configure_denoise(clf_stage *stage);

/* ---- narrow.c ----------------------------------------------------------------------------- */

/* Leaves each of the ports with just the channels that the jobs and terms use, and has all other
 * channels pass through. The jobs and terms then count the channels that are left. */
void narrow_ports(clf_stage *stage, denoiser *d);

/* Leaves the key frame with just the layers of the chosen names. `jobs` gets their colours. */
void narrow_key_frame(clf_stage *stage, choice_list chosen, job *jobs);

/* ---- exposure.c --------------------------------------------------------------------------- */

/* These are the internal filters of the automatic exposure. The last two are in totals.c. */
extern const clf_filter bins_filter, totals_filter, exposure_filter;

/* Adds the stages that find the exposure of each job's colour, count the repairs and check the
 * terms. Returns their result, which is one pixel that starts with BIN_CHANNELS channels for each
 * job. The first of those is the job's scale. */
clf_node add_exposure(clf_stage *stage, const denoiser *d);

/* Works as add_exposure does, for jobs whose colours are channels of the key frame. */
clf_node add_key_exposure(clf_stage *stage, job *jobs, size_t count);

/* ---- sums.c ------------------------------------------------------------------------------- */

/* Finds the terms for sum_to_beauty among the chosen layers. */
void find_terms(const clf_stage *stage, choice_list chosen, denoiser *d);

/* Rescales the denoised passes in the output. */
void record_sums(clf_builder *builder, const denoiser *d);
void reference_sums(const clf_stage *stage, const clf_array *in, const clf_array *out);

/* Counts the pixels of each bin in which the noisy passes give more light than their beauty, and
 * those in which they give less. The counts go to the last SUM_CHANNELS channels. */
void record_sum_survey(clf_builder *builder, const denoiser *d);
void survey_sums(const denoiser *d, const double *pixel, double *counts);

/* ---- alpha.c ------------------------------------------------------------------------------ */

/* Puts back the samples of a denoised alpha channel around which the input is flat. */
void record_flat_alpha(clf_builder *builder, int64_t channel);
void reference_flat_alpha(int64_t channel, const clf_array *in, const clf_array *out);

/* ---- record.c ----------------------------------------------------------------------------- */

/* Records the encoding, the network and the decoding of each job. */
void record_denoise(clf_builder *builder, const conv_method *method);

/* ---- reference.c -------------------------------------------------------------------------- */

/* Computes `denoise` in plain C. */
void reference_denoise(const clf_stage *stage, const clf_array *in, const clf_array *out);

#endif
