/* The names that the text and JSON descriptions have in common. */
#include "describe.h"

#include <math.h>

const char *const camera_entries[] = {CLF_BLACK_LEVEL,
                                      CLF_WHITE_LEVEL,
                                      CLF_WHITE_BALANCE,
                                      CLF_CAMERA_MATRIX,
                                      CLF_BASELINE_EXPOSURE,
                                      CLF_DEFAULT_CROP,
                                      NULL};

const char *param_type_name(clf_param_type type)
{
    static const char *const names[] = {
        [CLF_PARAM_FLOAT] = "number",
        [CLF_PARAM_INT] = "integer",
        [CLF_PARAM_BOOL] = "true or false",
        [CLF_PARAM_CHOICE] = "choice",
        [CLF_PARAM_TEXT] = "text",
        [CLF_PARAM_FLOAT_AXES] = "number per axis",
        [CLF_PARAM_INT_AXES] = "integer per axis",
        [CLF_PARAM_FLOAT_LIST] = "list of numbers",
        [CLF_PARAM_INT_LIST] = "list of integers",
        [CLF_PARAM_MATRIX] = "matrix",
        [CLF_PARAM_FORMULA] = "formula",
    };
    return names[type];
}

double frame_interval_of(const clf_file_info *info)
{
    size_t bytes;
    const double *seconds = clf_metadata_get(info->shape->metadata, CLF_FRAME_INTERVAL, &bytes);
    return bytes == sizeof *seconds && isfinite(*seconds) ? *seconds : 0;
}
