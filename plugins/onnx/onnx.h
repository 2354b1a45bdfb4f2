/* The plugin for ONNX models.
 *
 *   file/      decodes a model's file
 *   package/   reads a bioimage.io package, and adds the stages for its steps
 *   import/    turns its graph into the operations of common/nn, for one size of its input
 *   fit.c      finds the layout and the size at which a model runs on an image
 *   blend.c    runs a network on overlapping windows
 *   stage.c    is the filter that runs a network
 *   filter.c   is `onnx`, which adds such stages for a model's outputs
 *   info.c     describes a model, for clfilter-run --info
 */
#ifndef ONNX_H
#define ONNX_H

#include "fit.h"
#include "package/package.h"

/* The filters have these parameters beside MODEL_PARAMS and PRECISION_PARAM. */
// clang-format off
#define WINDOW_PARAMS                                                                              \
    {.name = "window", .type = CLF_PARAM_INT_AXES, .optional = true, .max = CLF_MAX_EXTENT,        \
     .help = "run the model on windows of this size, and blend them; 0 is a whole axis"},          \
    {.name = "overlap", .type = CLF_PARAM_FLOAT, .fallback = "0.5", .max = 0.95,                   \
     .help = "the share of a window that the next one covers too"}
// clang-format on

extern const clf_filter onnx_filter, onnx_network_filter, onnx_info_filter;

#endif
