/* Refuses packages, in a build that lacks the libraries for them. */
#include "source.h"

const void *decode_description(const clf_stage *stage, const char *path)
{
    clf_fail(stage, CLF_ERROR_FILE,
             "%s: this build reads no bioimage.io packages; give the .onnx file itself, or install "
             "libyaml and libzip and rebuild with -Dbioimageio=enabled",
             path);
    return NULL;
}

const void *decode_zip(const clf_stage *stage, const char *path)
{
    return decode_description(stage, path);
}

bool find_description(const clf_stage *stage, const char *folder, char path[OS_PATH_BYTES])
{
    *path = '\0';
    return decode_description(stage, folder) != NULL;
}
