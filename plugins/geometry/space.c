/* Works out an output's shape and type, and the positions that a border rule leads to. */
#include "geometry.h"

#include <math.h>
#include <string.h>

bool set_extents(clf_stage *stage, const double extent[CLF_AXES])
{
    clf_shape *out = stage->out[0];
    const double row = extent[CLF_X] * (double)out->channels;
    if (!(fmax(row, fmax(extent[CLF_Y], extent[CLF_Z])) <= (double)CLF_MAX_EXTENT &&
          row * extent[CLF_Y] * extent[CLF_Z] <= (double)CLF_MAX_SAMPLES)) {
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "a result of %.10gx%.10gx%.10g is past the limit of 2^29 samples along an axis, "
                 "or of 2^48 in all",
                 extent[CLF_X], extent[CLF_Y], extent[CLF_Z]);
        return false;
    }
    for (int axis = 0; axis < CLF_AXES; axis++) {
        out->extent[axis] = (int64_t)extent[axis];
        if (out->extent[axis] > 1 && out->rank <= axis)
            out->rank = axis + 1;
    }
    return true;
}

void hold_positions(clf_box *box, int axis, int64_t first, int64_t last, int mode, int64_t length)
{
    const int64_t period = clf_border_period(mode, length);
    const int rule = period ? mode : CLF_NEAREST;
    const int64_t a = clf_border_index(rule, first, length);
    const int64_t b = clf_border_index(rule, last, length);
    /* Between its ends, a span can only reach further if it meets a copy of an edge's sample. */
    const bool meets_start = period && clf_modulo(-first, period) <= last - first;
    const bool meets_end = period && clf_modulo(length - 1 - first, period) <= last - first;
    box->origin[axis] = meets_start ? 0 : clf_min(a, b);
    box->extent[axis] = (meets_end ? length - 1 : clf_max(a, b)) + 1 - box->origin[axis];
}

void prepare_to_mix(clf_stage *stage)
{
    if (clf_type_is_int32(stage->in[0]->type))
        stage->out[0]->type = CLF_F32;
    const char *alpha = clf_input_metadata(stage, 0, CLF_ALPHA, NULL);
    const int64_t channels = stage->in[0]->channels;
    if ((channels == 2 || channels == 4) && alpha && strcmp(alpha, "straight") == 0)
        clf_warn(stage, "the colours of any transparent pixels bleed into their neighbours; for a "
                        "cut-out, put 'premultiply !' before it");
    forget_mosaic(stage);
}

void forget_mosaic(clf_stage *stage)
{
    /* A crop gives any grey image a pattern, but only a camera's frame has a black level too. */
    if (drop_entry(stage, CLF_BAYER_PATTERN) && clf_input_metadata(stage, 0, CLF_BLACK_LEVEL, NULL))
        clf_warn(stage, "it mixes the colours of a Bayer mosaic; put 'demosaic !' before it");
}
