/* `denoise`: what Open Image Denoise does around its network. */
#ifndef DENOISE_H
#define DENOISE_H

#include "network.h"

/* The input ports. The first three are also the order of the network's channels. */
enum { COLOR, ALBEDO, NORMAL, SOURCES, EXPOSURE_PORT = SOURCES };

/* Some channels of an input. An absent guide has none. */
typedef struct source {
    int port;
    int64_t first, count;
    bool is_signed; /* an integer type's range stands for -1 to 1, not 0 to 1 */
} source;

/* As in signal.cl. */
typedef enum transfer { LINEAR, SRGB, PERCEPTUAL, LOGARITHMIC } transfer;

typedef struct denoiser {
    network net;
    source sources[SOURCES];
    transfer transfer;
    bool is_hdr;
    double scale; /* 0 for the automatic exposure */
} denoiser;

extern const clf_filter denoise_filter, bins_filter, exposure_filter;

/* signal.c: the way into the network and out of it */
void record_denoise(clf_builder *builder);
void reference_denoise(const clf_stage *stage, const clf_array *in, const clf_array *out);

/* A source's operands for source.cl. */
#define SOURCE_OPERANDS(builder, s)                                                                \
    CLF_VIEW(*(builder)->in[(s).port]), CLF_INT((s).first), CLF_INT((s).count)
/* One of a source's three values, repaired and in the units of a float image. */
double source_value(const clf_stage *stage, const clf_array *in, source s, int64_t x, int64_t y,
                    int component);

/* exposure.c: adds the stages that survey the sources. Their first channel is the scale. */
clf_node add_exposure(clf_stage *stage, const source *sources);

#endif
