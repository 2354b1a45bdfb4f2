/* Reads a package's files. A build without libyaml and libzip has no_source.c for source.c. */
#ifndef ONNX_SOURCE_H
#define ONNX_SOURCE_H

#include "package.h"

/* Gives the path of the description in a package's folder. Returns false after failing. */
bool find_description(const clf_stage *stage, const char *folder, char path[OS_PATH_BYTES]);

/* These are decoders for clf_load_file that return a package. The second decodes its model too. */
const void *decode_description(const clf_stage *stage, const char *path);
const void *decode_zip(const clf_stage *stage, const char *path);

/* Fails the stage because a package's weights are not there. */
static inline void fail_without_weights(const clf_stage *stage, const package *pack)
{
    clf_fail(stage, CLF_ERROR_FILE, "%s: its weights, %s, are not in the package%s", pack->path,
             make_safe(pack->weights).text,
             pack->has_remote_weights ? "; nothing is downloaded, so fetch that file from its URL "
                                        "and put it beside the description"
                                      : "");
}

#endif
