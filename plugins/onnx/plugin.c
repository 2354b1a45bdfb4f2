/* The plugin that runs networks from ONNX files. */
#include "onnx.h"

CLF_PLUGIN(&onnx_filter, &onnx_network_filter);
