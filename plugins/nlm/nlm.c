/* The descriptor of `nlm3d`, and its `configure`, which settles the parameters, the mask and the
 * source of the noise level. */
#include "nlm.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum { AUTOMATIC_SEARCH = 2, MAX_SEARCH = 100 };

/* Sets the Gaussian weights of a patch, and their sum. A sigma of 0 makes them uniform. */
static void weigh_patch(nlm *n, double sigma)
{
    for (int i = 1; i <= MAX_PATCH; i++)
        n->taps[i] = sigma > 0 ? fmax(exp(-i * i / (2 * sigma * sigma)), FLT_MIN) : 1;
    n->taps[0] = n->patch_weight = 1;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        double line = 1;
        for (int64_t i = 1; i <= n->patch[axis]; i++)
            line += 2 * n->taps[i];
        n->patch_weight *= line;
    }
}

/* Returns the ratio of h to the noise level. The formula is a fit to the best PSNR on a brain MRI
 * with 3% and 9% noise. More neighbours, or a larger patch that tells them apart more surely, call
 * for a smaller h. */
static double h_per_sigma(const nlm *n)
{
    double offsets = 1;
    for (int axis = 0; axis < CLF_AXES; axis++)
        offsets *= (double)(2 * n->search[axis] + 1);
    if (n->center_max)
        return 2.66 * pow(offsets, -0.07) * pow(n->patch_weight, -0.2);
    /* With a ratio much below 1, a sample's own weight would outweigh all the others. */
    return fmax(0.95, 2.6 * pow(offsets, -0.063) * pow(n->patch_weight, -0.145));
}

/* Returns whether the image is a volume and the user gave none of the settings. The automatic
 * settings then apply, because they do better on a volume than the defaults do with any h. */
static bool wants_automatic_settings(const clf_stage *stage)
{
    static const char *const names[] = {"h", "search", "patch", "patch_sigma", "center"};
    for (size_t i = 0; i < CLF_COUNT(names); i++)
        if (!clf_param_value(stage, names[i])->is_default)
            return false;
    return stage->in[IMAGE]->extent[CLF_Z] > 1;
}

static void take_settings(const clf_stage *stage, nlm *n)
{
    const bool is_automatic = wants_automatic_settings(stage);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        n->search[axis] =
            is_automatic ? AUTOMATIC_SEARCH : (int64_t)clf_param_value(stage, "search")->axes[axis];
        n->patch[axis] = (int64_t)clf_param_value(stage, "patch")->axes[axis];
    }
    n->center_max = clf_number(stage, "center") != 0;
    weigh_patch(n, is_automatic ? 0 : clf_number(stage, "patch_sigma"));
    n->h_per_sigma = h_per_sigma(n);
    if (is_automatic)
        clf_note(stage, "automatic settings: search=%d patch_sigma=0", AUTOMATIC_SEARCH);
}

/* Takes the noise level from the NOISE port or from `sigma`. If neither gives it and it is needed,
 * this adds the stages that estimate it. */
static void take_noise_level(clf_stage *stage, nlm *n)
{
    const clf_value *sigma = clf_param_value(stage, "sigma");
    const clf_shape *noise = stage->in[NOISE];
    const int64_t channels = stage->in[IMAGE]->channels;
    if (noise->type) {
        if (sigma->given)
            clf_fail(stage, CLF_ERROR_USAGE, "give either sigma or noise, not both");
        if (clf_volume(noise->extent) != 1 || noise->channels != channels)
            clf_fail(stage, CLF_ERROR_IMAGE, "noise must be one pixel, with the image's channels");
        return;
    }
    if (!sigma->given && (n->h == 0 || n->rician)) {
        const clf_node blocks =
            clf_add_stage(stage, blocks_filter.name, stage->in[IMAGE]->node, NULL, 0);
        clf_connect(stage, NOISE, clf_add_stage(stage, noise_filter.name, blocks, NULL, 0));
        return;
    }
    if (sigma->count > 1 && (int64_t)sigma->count != channels) {
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "sigma has %zu numbers; give one, or one for each of the %" PRId64 " channels",
                 sigma->count, channels);
        return;
    }
    n->sigmas = clf_allocate(stage, (size_t)channels, sizeof *n->sigmas);
    for (int64_t i = 0; n->sigmas && sigma->given && i < channels; i++)
        n->sigmas[i] = sigma->list[sigma->count > 1 ? i : 0];
}

/* Checks the mask's shape and declares its reach. A mask of one slice serves every slice of the
 * image. */
static void take_mask(clf_stage *stage)
{
    const clf_shape *in = stage->in[IMAGE], *mask = stage->in[MASK];
    const int64_t *own = mask->extent, *wanted = in->extent;
    if (own[CLF_X] != wanted[CLF_X] || own[CLF_Y] != wanted[CLF_Y] ||
        (own[CLF_Z] != wanted[CLF_Z] && own[CLF_Z] != 1))
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "the mask is %" PRId64 "x%" PRId64 "x%" PRId64 ", but the image is %" PRId64
                 "x%" PRId64 "x%" PRId64,
                 own[CLF_X], own[CLF_Y], own[CLF_Z], wanted[CLF_X], wanted[CLF_Y], wanted[CLF_Z]);
    if (mask->channels != 1 && mask->channels != in->channels)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "the mask has %" PRId64 " channels; it must have one, or as many as the image",
                 mask->channels);
    stage->reach[MASK]->access = CLF_ACCESS_WINDOW;
    stage->reach[MASK]->divisor[CLF_Z] = own[CLF_Z] == 1 ? wanted[CLF_Z] : 1;
}

static void configure(clf_stage *stage)
{
    nlm *n = stage->state = clf_allocate(stage, 1, sizeof *n);
    if (!n)
        return;
    const clf_value *h = clf_param_value(stage, "h");
    if (h->given && !((float)h->number > 0))
        clf_fail(stage, CLF_ERROR_USAGE, "h must be above 0");
    n->h = h->number;
    n->rician = clf_number(stage, "rician") != 0;
    n->cylinder = clf_number(stage, "cylinder") != 0;
    take_settings(stage, n);
    int64_t halo[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++)
        halo[axis] = n->search[axis] + n->patch[axis];
    clf_set_window(stage, IMAGE, halo, clf_stage_border(stage));
    if (stage->in[MASK]->type)
        take_mask(stage);
    take_noise_level(stage, n);
}

static const clf_param params[] = {
    {"h", CLF_PARAM_FLOAT, "the strength, in sample units; without it, it follows from sigma",
     .optional = true, .max = FLT_MAX},
    {"sigma", CLF_PARAM_FLOAT_LIST,
     "the noise level, or one for each channel; without it, it is estimated", .optional = true,
     .max = FLT_MAX},
    {"search", CLF_PARAM_INT_AXES, "the radius within which similar patches are sought", "5",
     .max = MAX_SEARCH},
    {"patch", CLF_PARAM_INT_AXES, "the radius of a patch", "1", .max = MAX_PATCH},
    {"patch_sigma", CLF_PARAM_FLOAT,
     "the sigma of a patch's Gaussian weights; 0 for uniform weights", "1", .max = FLT_MAX},
    {"center", CLF_PARAM_CHOICE, "a sample's own weight: 1, or the largest of the others", "one",
     .choices = "one|max"},
    {"rician", CLF_PARAM_BOOL, "remove the bias that noise gives a magnitude image, as in MRI",
     "false"},
    {"cylinder", CLF_PARAM_BOOL, "give 0 outside the inscribed cylinder along z, as in CT",
     "false"},
    CLF_BORDER_PARAMS,
    {0},
};

static const clf_filter nlm_filter = {
    .name = "nlm3d",
    .summary = "Denoises a volume or a picture with non-local means",
    .notes =
        "Each sample becomes a mean of those near it, weighted by how alike the patches around "
        "them are. On a volume, if none of h, search, patch, patch_sigma and center is given, the "
        "automatic settings search=2 patch_sigma=0 are used. NaN and infinity stay where they are, "
        "and no patch that holds one counts as similar to a patch of numbers.",
    .params = params,
    .inputs =
        (const clf_port[]){
            {.name = "in", .help = "the noisy image"},
            {.name = "mask",
             .help = "the result is 0 where this is 0; a single slice serves a whole volume",
             .optional = true},
            {.name = "noise", .help = "each channel's sigma, as one pixel", .optional = true},
            {0},
        },
    .configure = configure,
    .variants = (const clf_variant[]){{"cpu", record_cpu, .for_cpu = true, .can_run = cpu_can_run},
                                      {"gpu", record_gpu, .for_gpu = true, .can_run = gpu_can_run},
                                      {0}},
    .tunables =
        (const clf_tunable[]){
            {"block_rows", "the rows that a work-item takes at once", {2, 4, 6, 8, 16}},
            {"block_slices", "the slices that a work-item takes at once", {1, 2, 3, 4}},
            {"run", "the offsets that share their loads on a GPU", {2, 3, 4, 6, 11}},
            {0},
        },
    .reference = reference_nlm,
    .examples =
        (const clf_example[]){
            {.args = "search=2,1,2", .rank = 3},
            {.args = "search=1,2,1 patch=2,0,1 center=max cylinder=true", .rank = 3, .channels = 2},
            {.args = "search=3 patch=1,3 patch_sigma=0 mask=@side", .channels = 3},
            {.args = "search=1,4 h=20000 sigma=0.001 rician=true", .channels = 1},
            {.args = "search=0,1,1 patch=1,1,0", .rank = 3, .channels = 1},
            {0},
        },
};

CLF_PLUGIN(&nlm_filter, &blocks_filter, &noise_filter);
