/* Turns a package's steps and size rules into stages. Call these functions in `configure`. */
#ifndef ONNX_STAGES_H
#define ONNX_STAGES_H

#include "../fit.h"
#include "package.h"

extern const clf_filter onnx_statistic_filter, onnx_softmax_filter;

/* These follow the order of the choices of `onnx_statistic`. */
typedef enum statistic { MEAN, DEVIATION, LOW_LEVEL, HIGH_LEVEL, SPAN } statistic;

/* Returns the shape of an added stage's result. A plugin sees only the shapes at its ports, so the
 * node is connected to one for a moment. */
static inline clf_shape shape_of(clf_stage *stage, clf_node node)
{
    const clf_node own = stage->in[0]->node;
    clf_connect(stage, 0, node);
    const clf_shape shape = *stage->in[0];
    clf_connect(stage, 0, own);
    return shape;
}

/* ---- steps.c ------------------------------------------------------------------------------ */

/* Replaces the nodes of the stage's input images by the results of their steps. */
void add_steps_before(clf_stage *stage, const package *pack, clf_node images[MAX_MODEL_INPUTS]);

/* Returns the result of an output's steps. */
clf_node add_steps_after(clf_stage *stage, const package *pack, int output, clf_node image);

/* ---- sizes.c ------------------------------------------------------------------------------ */

/* Gives the images the sizes that the package fixes, for survey_model to fall back on. */
void take_fixed_sizes(const package *pack, given_input inputs[MAX_MODEL_INPUTS]);

/* Pads the images at their far ends, to the least size that the package allows. */
void pad_to_size_rules(clf_stage *stage, const package *pack, const survey *known,
                       clf_node images[MAX_MODEL_INPUTS]);

/* Returns an output without the part that stems from that padding. */
clf_node crop_padding(clf_stage *stage, const package *pack, const survey *known, int output,
                      clf_node image);

#endif
