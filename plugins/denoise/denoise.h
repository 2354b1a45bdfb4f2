/* What the files of `denoise` share. The filter does what Intel Open Image Denoise does around its
 * network: it exposes and encodes the inputs, runs the network, and decodes the result. */
#ifndef DENOISE_H
#define DENOISE_H

#include "common/nn/network.h"
#include "shared.h"

/* The input ports. The first three are also the roles of the sources, in the order in which the
 * network takes them. The albedo and the normal are called the guides. */
enum { COLOR, ALBEDO, NORMAL, SOURCES, EXPOSURE_PORT = SOURCES };

/* The network takes this many channels of each source, and gives this many. */
enum { COMPONENTS = 3 };

/* The channels of an input that play one role. A guide that is absent has a count of 0. */
typedef struct source {
    int port;
    int64_t first, count;
    bool is_signed; /* An integer type's range stands for -1 to 1, and not for 0 to 1. */
} source;

/* The state of a `denoise` stage. */
typedef struct denoiser {
    network net;
    source sources[SOURCES];
    transfer_function transfer;
    bool is_hdr;
    bool repairs;
    bool is_exposed; /* The scale comes from the exposure port, and not from `scale`. */
    double scale;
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

/* The name of each role, which is also that of its parameter. */
extern const char *const source_names[SOURCES];

/* The operands through which source.cl gets a source. */
#define SOURCE_OPERANDS(builder, s)                                                                \
    CLF_VIEW(*(builder)->in[(s).port]), CLF_INT((s).first), CLF_INT((s).count)

/* Finds the units of a sample type: a sample is `offset + gain * value`, where the value is what a
 * float image would hold. */
void find_units(clf_type type, bool is_signed, double *offset, double *gain);

/* Returns one component of a source's pixel, in the units of a float image. If the stage has
 * `repair` on, NaN and infinity are replaced by the mean of their finite neighbours. */
double source_value(const clf_stage *stage, const clf_array *in, source s, int64_t x, int64_t y,
                    int component);

/* ---- guides.c ----------------------------------------------------------------------------- */

/* Finds any layer of a port's image that has a usual name for a guide. */
bool find_usual_layer(const clf_stage *stage, int port, int role, clf_layer *found);

/* Finds the layer of the first input that is the guide for one of its other layers. */
bool find_guide(const clf_stage *stage, int role, const clf_layer *color, clf_layer *found);

/* Replaces Blender's composite, which has no guides, by the picture of a view layer that has. */
void prefer_view_layer(const clf_stage *stage, clf_layer *color);

/* ---- exposure.c --------------------------------------------------------------------------- */

/* The two internal filters of the automatic exposure. */
extern const clf_filter bins_filter, exposure_filter;

/* Adds the stages that find the exposure of the sources and count their repairs. Returns their
 * result, which is one pixel whose first channel is the scale. */
clf_node add_exposure(clf_stage *stage, const source *sources, bool repairs);

/* ---- record.c ----------------------------------------------------------------------------- */

/* Records the encoding, the network and the decoding. */
void record_denoise(clf_builder *builder, const conv_method *method);

/* ---- reference.c -------------------------------------------------------------------------- */

/* Computes `denoise` in plain C. */
void reference_denoise(const clf_stage *stage, const clf_array *in, const clf_array *out);

#endif
