/* The plugin that runs networks from ONNX files. */
#include "onnx.h"

#include "package/stages.h"

CLF_PLUGIN(&onnx_filter, &onnx_network_filter, &onnx_info_filter, &onnx_statistic_filter,
           &onnx_softmax_filter);
