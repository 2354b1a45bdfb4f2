/* Small filters that exercise the ways in which a stage can depend on more than a window: two
 * reductions, a stage on the host, an input that only tiles need, and a box reach. */
#include <clfilter/plugin.h>

#include <math.h>
#include <string.h>

enum { BINS = 256, BLOCK = 4 };

static const int64_t no_halo[CLF_AXES];
static const bool all_axes[CLF_AXES] = {true, true, true};

static void launch(clf_builder *builder, const char *function, const clf_operand *operands)
{
    clf_launch(builder,
               &(clf_kernel){.source = "sums.cl", .function = function, .operands = operands});
}

static void position_of(const clf_array *array, int64_t sample, int64_t at[CLF_AXES])
{
    int64_t pixel = sample / array->channels;
    for (int axis = 0; axis < CLF_AXES; pixel /= array->extent[axis++])
        at[axis] = pixel % array->extent[axis];
}

static double *pixel_at(const clf_array *array, const int64_t at[CLF_AXES])
{
    const int64_t row = at[CLF_Z] * array->extent[CLF_Y] + at[CLF_Y];
    return array->samples + (row * array->extent[CLF_X] + at[CLF_X]) * array->channels;
}

/* ---- brightest: a projection -------------------------------------------------------------- */

static void keep_larger(const void *state, void *total, const void *part, size_t count)
{
    const int64_t *channels = state;
    for (size_t i = 0; i < count * (size_t)*channels; i++)
        ((float *)total)[i] = fmaxf(((float *)total)[i], ((const float *)part)[i]);
}

static void configure_brightest(clf_stage *stage)
{
    bool along[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        along[axis] = strchr(clf_param_value(stage, "along")->text, "xyz"[axis]) != NULL;
        if (along[axis])
            stage->out[0]->extent[axis] = 1;
    }
    stage->out[0]->type = CLF_F32;
    stage->state = &stage->out[0]->channels;
    clf_set_reduction(stage, along, keep_larger);
}

static void record_brightest(clf_builder *builder)
{
    launch(builder, "brightest",
           CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0])));
}

static void brightest_reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = -INFINITY;
    for (int64_t i = 0, at[CLF_AXES]; i < clf_array_count(in); i++) {
        position_of(in, i, at);
        for (int axis = 0; axis < CLF_AXES; axis++)
            at[axis] %= out->extent[axis];
        double *largest = pixel_at(out, at) + i % in->channels;
        *largest = fmax(*largest, in->samples[i]);
    }
}

static const clf_filter brightest = {
    .name = "brightest",
    .summary = "Keeps the largest sample along some axes",
    .params = (const clf_param[]){{"along", CLF_PARAM_TEXT, "the axes, such as xz"}, {0}},
    .configure = configure_brightest,
    .record = record_brightest,
    .reference = brightest_reference};

/* ---- tally: a histogram, which counts a sample twice if tiles overlap --------------------- */

static void add_counts(const void *state, void *total, const void *part, size_t count)
{
    (void)state;
    for (size_t i = 0; i < count; i++)
        ((float *)total)[i] += ((const float *)part)[i];
}

static void configure_tally(clf_stage *stage)
{
    clf_shape *out = stage->out[0];
    out->type = CLF_F32;
    out->channels = out->extent[CLF_Y] = out->extent[CLF_Z] = 1;
    out->extent[CLF_X] = BINS;
    out->rank = 2;
    stage->alignment[CLF_Y] = 3;
    if (stage->in[1]->type)
        clf_set_window(stage, 1, no_halo, (clf_border){0});
    clf_set_reduction(stage, all_axes, add_counts);
}

static void record_tally(clf_builder *builder)
{
    const clf_view *in = builder->in[0], *mask = builder->in[1];
    if (in->box.origin[CLF_Y] % 3)
        clf_fail(builder->stage, CLF_ERROR_PLUGIN, "its box lacks its alignment");
    launch(builder, "tally",
           CLF_OPERANDS(CLF_VIEW(*in), CLF_VIEW(*(mask ? mask : in)), CLF_INT(mask != NULL),
                        CLF_VIEW(*builder->out[0])));
}

static void tally_reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    for (int64_t i = 0; i < clf_array_count(in); i++)
        out->samples[(int)in->samples[i]] += !stage->in[1]->type || in[1].samples[i] != 0;
}

static void report_tally(const clf_stage *stage, const double *samples)
{
    double count = 0;
    for (int i = 0; i < BINS; i++)
        count += samples[i];
    clf_note(stage, "counted %.0f", count);
}

static const clf_filter tally = {
    .name = "tally",
    .summary = "Counts each value, where the mask is not 0",
    .inputs =
        (const clf_port[]){{"in", .types = CLF_TYPE_BIT(CLF_U8)}, {"mask", .optional = true}, {0}},
    .configure = configure_tally,
    .record = record_tally,
    .reference = tally_reference,
    .report = report_tally};

/* ---- running: a stage on the host --------------------------------------------------------- */

static void run_on_host(const clf_stage *stage, const void *const *in, void *const *out)
{
    float sum = 0;
    for (int64_t i = 0; i < clf_volume(stage->in[0]->extent) * stage->in[0]->channels; i++)
        ((float *)out[0])[i] = sum += ((const float *)in[0])[i];
}

static void report_running(const clf_stage *stage, const double *samples)
{
    clf_note(stage, "starts with %g", samples[0]);
}

static const clf_filter running = {
    .name = "running",
    .summary = "Adds all earlier samples to each",
    .inputs = (const clf_port[]){{"in", .types = CLF_TYPE_BIT(CLF_F32)}, {0}},
    .on_host = run_on_host,
    .report = report_running};

/* ---- headroom: an input that only tiles need ---------------------------------------------- */

static void configure_headroom(clf_stage *stage)
{
    const clf_arg along = {.name = "along", .text = "x"};
    clf_set_window(stage, 0, no_halo, (clf_border){0});
    clf_connect(stage, 1, clf_add_stage(stage, "brightest", stage->in[0]->node, &along, 1));
    stage->reach[1]->only_for_tiles = true;
    stage->out[0]->type = CLF_F32;
}

static void record_headroom(clf_builder *builder)
{
    const clf_view *in = builder->in[0], *peaks = builder->in[1];
    launch(
        builder, "headroom",
        CLF_OPERANDS(CLF_VIEW(*in), CLF_VIEW(*(peaks ? peaks : in)), CLF_VIEW(*builder->out[0])));
}

static void headroom_reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t i = 0, at[CLF_AXES]; i < clf_array_count(in); i++) {
        position_of(in, i, at);
        at[CLF_X] = 0;
        out->samples[i] = pixel_at(&in[1], at)[i % in->channels] - in->samples[i];
    }
}

static const clf_filter headroom = {
    .name = "headroom",
    .summary = "Subtracts each sample from the largest of its row",
    .inputs = (const clf_port[]){{"in"}, {"peaks", .optional = true}, {0}},
    .configure = configure_headroom,
    .record = record_headroom,
    .reference = headroom_reference};

/* ---- shear: a box reach ------------------------------------------------------------------- */

/* Each BLOCK columns lie one further along y, and along z, than those before them. */
static clf_box sheared_box(const void *context, const clf_box *out)
{
    (void)context;
    const int64_t first = out->origin[CLF_X] / BLOCK;
    const int64_t last = (out->origin[CLF_X] + out->extent[CLF_X] - 1) / BLOCK;
    clf_box in = *out;
    for (int axis = CLF_Y; axis <= CLF_Z; axis++) {
        in.origin[axis] += first;
        in.extent[axis] += last - first;
    }
    return in;
}

static void configure_shear(clf_stage *stage)
{
    clf_set_box_reach(stage, 0, sheared_box, NULL);
}

static void record_shear(clf_builder *builder)
{
    launch(builder, "shear",
           CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_INT(BLOCK), CLF_VIEW(*builder->out[0])));
}

static void shear_reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t i = 0, at[CLF_AXES]; i < clf_array_count(out); i++) {
        position_of(out, i, at);
        for (int axis = CLF_Y; axis <= CLF_Z; axis++)
            at[axis] = clf_min(at[axis] + at[CLF_X] / BLOCK, in->extent[axis] - 1);
        out->samples[i] = pixel_at(in, at)[i % in->channels];
    }
}

static const clf_filter shear = {.name = "shear",
                                 .summary = "Shifts columns along y and z, the more the later",
                                 .configure = configure_shear,
                                 .record = record_shear,
                                 .reference = shear_reference};

CLF_PLUGIN(&brightest, &tally, &running, &headroom, &shear);
