/* The descriptors of `resize` and `bin`, their reach, and their C reference. */
#include "resize.h"

#include <inttypes.h>
#include <math.h>

static clf_box reach(const void *context, const clf_box *out)
{
    const resizing *resize = context;
    clf_box in;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const resize_line *line = &resize->lines[axis];
        const int64_t last = out->origin[axis] + out->extent[axis] - 1;
        in.origin[axis] = window_start(line, out->origin[axis]);
        in.extent[axis] = window_start(line, last) + line->taps - in.origin[axis];
    }
    return in;
}

static int64_t picked_position(const clf_stage *stage, int axis, int64_t at)
{
    const resizing *resize = stage->state;
    return window_start(&resize->lines[axis], at);
}

/* Declares all that follows from the lines. */
static void finish_configuring(clf_stage *stage, resizing *resize)
{
    affine to_input = IDENTITY_MAP;
    bool mixes = false;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const resize_line *line = &resize->lines[axis];
        to_input.at[axis][axis] = line->step;
        to_input.at[axis][OFFSET_COLUMN] = (line->step - 1) / 2;
        mixes |= line_changes(line) && line->method != NEAREST;
    }
    clf_set_box_reach(stage, 0, reach, resize);
    move_metadata(stage, &to_input);
    if (mixes)
        prepare_to_mix(stage);
    else
        resize->picks = (picking){{CLF_X, CLF_Y, CLF_Z}, picked_position};
}

/* Returns the output's extent along an axis, or 0 after failing the stage. */
static double wanted_extent(const clf_stage *stage, int axis)
{
    const clf_shape *in = stage->in[0];
    const double length = (double)in->extent[axis];
    const double size = clf_param_value(stage, "size")->axes[axis];
    const double scale = clf_param_value(stage, "scale")->axes[axis];
    const double spacing = clf_param_value(stage, "spacing")->axes[axis];
    if (size > 0)
        return size;
    if (scale > 0)
        return fmax(nearbyint(length * scale), 1);
    if (spacing == 0)
        return length;
    if (in->spacing[axis] != 0)
        return fmax(nearbyint(length * fabs(in->spacing[axis]) / spacing), 1);
    clf_fail(stage, CLF_ERROR_IMAGE,
             "the image has no spacing along %c; give it one with --spacing, give spacing 0 for "
             "that axis, or use scale or size",
             axis_letter(axis));
    return 0;
}

static void configure_resize(clf_stage *stage)
{
    const int given = clf_param_value(stage, "scale")->given +
                      clf_param_value(stage, "size")->given +
                      clf_param_value(stage, "spacing")->given;
    if (given != 1) {
        clf_fail(stage, CLF_ERROR_USAGE, "give exactly one of scale, size and spacing");
        return;
    }
    double extent[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++)
        if ((extent[axis] = wanted_extent(stage, axis)) == 0)
            return;
    resizing *resize = stage->state = clf_allocate(stage, 1, sizeof *resize);
    if (!resize || !set_extents(stage, extent))
        return;
    for (int axis = 0; axis < CLF_AXES; axis++)
        resize->lines[axis] =
            line_of_resize(stage, (resize_method)clf_number(stage, "method"),
                           stage->in[0]->extent[axis], stage->out[0]->extent[axis]);
    finish_configuring(stage, resize);
}

static void configure_bin(clf_stage *stage)
{
    resizing *resize = stage->state = clf_allocate(stage, 1, sizeof *resize);
    if (!resize)
        return;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t length = stage->in[0]->extent[axis];
        const int64_t factor = clf_max((int64_t)clf_param_value(stage, "factor")->axes[axis], 1);
        if (factor > length) {
            clf_fail(stage, CLF_ERROR_IMAGE,
                     "a block of %" PRId64 " does not fit the image's %" PRId64
                     " along %c; give a factor for each axis, as in 2,2,1",
                     factor, length, axis_letter(axis));
            return;
        }
        resize->lines[axis] = line_of_blocks(length, factor);
        stage->out[0]->extent[axis] = resize->lines[axis].to;
    }
    finish_configuring(stage, resize);
}

/* ---- The C reference ---------------------------------------------------------------------- */

/* Resamples an array along one axis. Returns false after failing the stage. */
static bool resample(const clf_stage *stage, int axis, const clf_array *in, const clf_array *out)
{
    const resize_line *line = &((const resizing *)stage->state)->lines[axis];
    float *weights = clf_allocate(stage, (size_t)(line->to * line->taps), sizeof *weights);
    if (!weights)
        return false;
    for (int64_t at = 0; at < line->to; at++)
        window_weights(line, at, weights + at * line->taps, 1);
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        clf_site site = clf_array_site(out, i);
        const float *own = weights + site.at[axis] * line->taps;
        site.at[axis] = window_start(line, site.at[axis]);
        double sum = 0;
        for (int64_t tap = 0; tap < line->taps; tap++, site.at[axis]++) {
            const bool is_unused = own[tap] == 0 && signbit(own[tap]);
            sum += is_unused ? 0 : own[tap] * clf_array_read(in, site, (clf_border){0});
        }
        out->samples[i] = sum / line->divisor;
    }
    return true;
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    clf_array source = *in;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        clf_array target = source;
        target.extent[axis] = out->extent[axis];
        target.samples = axis == CLF_Z ? out->samples
                                       : clf_allocate(stage, (size_t)clf_array_count(&target),
                                                      sizeof *target.samples);
        if (!target.samples || !resample(stage, axis, &source, &target))
            return;
        source = target;
    }
}

/* ---- Descriptors -------------------------------------------------------------------------- */

const clf_filter resize_filter = {
    .name = "resize",
    .summary = "Changes the number of samples along each axis",
    .notes =
        "Give one of `scale`, `size` and `spacing`; a 0 in it leaves that axis alone. The result "
        "is that of Pillow's `resize` on floats, rounded once: the image's outer edges stay where "
        "they are, and all methods but `nearest` smooth as they shrink. The extents are rounded to "
        "whole numbers, so the new spacing can differ a little from the one asked for. `cubic` and "
        "`lanczos` overshoot, where integers saturate. NaN and infinity spread over the window. "
        "The spacing, the origin and a picture's resolution follow the samples.",
    .params =
        (const clf_param[]){
            {.name = "scale",
             .type = CLF_PARAM_FLOAT_AXES,
             .help = "the factor by which each extent grows",
             .optional = true,
             .max = (double)CLF_MAX_EXTENT},
            {.name = "size",
             .type = CLF_PARAM_INT_AXES,
             .help = "the result's extents",
             .optional = true,
             .max = (double)CLF_MAX_EXTENT},
            {.name = "spacing",
             .type = CLF_PARAM_FLOAT_AXES,
             .help = "the result's spacing, in the image's unit; one number gives isotropic voxels",
             .optional = true,
             .max = 1e30},
            {.name = "method",
             .type = CLF_PARAM_CHOICE,
             .help = "the curve that weighs the samples",
             .fallback = "linear",
             .choices = "linear|nearest|cubic|lanczos"},
            {0},
        },
    .inputs = any_input,
    .configure = configure_resize,
    .variants = VARIANTS(record_resize),
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "scale=0.37"},
            {.args = "scale=1.37 method=cubic"},
            {.args = "size=7,5 method=lanczos"},
            {.args = "scale=0.6,1.5 method=nearest"},
            {.args = "scale=0.5,0.5,2.5", .rank = 3},
            {0},
        },
};

const clf_filter bin_filter = {
    .name = "bin",
    .summary = "Takes the mean of each block of samples",
    .notes = "Samples beyond the last whole block are dropped. The type stays, so the mean of "
             "integers is rounded, to even at a tie. NaN and infinity affect only their own block. "
             "The spacing and the origin follow the samples.",
    .params =
        (const clf_param[]){
            {.name = "factor",
             .type = CLF_PARAM_INT_AXES,
             .help = "the extents of a block; 0 or 1 leaves an axis alone",
             .max = (double)CLF_MAX_EXTENT},
            {0},
        },
    .inputs = any_input,
    .configure = configure_bin,
    .variants = VARIANTS(record_resize),
    .reference = reference,
    .examples =
        (const clf_example[]){{.args = "factor=2"}, {.args = "factor=3,1,2", .rank = 3}, {0}},
};
