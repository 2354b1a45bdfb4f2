/* Describes a model of the filter `onnx`, for --info. The filter's plugin does the reading. */
#ifndef CLF_RUN_MODEL_H
#define CLF_RUN_MODEL_H

#include "describe.h"

/* Returns whether a path has the ending of an ONNX file or of a bioimage.io package. */
bool has_model_ending(const char *path);

/* Returns whether a path has such an ending, or is a folder with a package's description. */
bool looks_like_model(const char *path);

clf_status describe_model(clf_context *ctx, const char *path, const printer *print, clf_error *err);

#endif
