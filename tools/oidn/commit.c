/* Commits a filter: checks that its images and flags make sense together, and translates them into
 * a recipe for the engine. */
#include "oidn.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define REFUSE(c, ...) FAIL(c, OIDN_ERROR_INVALID_OPERATION, __VA_ARGS__)

/* A host that cuts its own tiles must overlap them by this many pixels, for each network. */
enum { BASE_OVERLAP = 96, LARGE_OVERLAP = 112 };

static bool has_image(const oidn_filter *filter, int role)
{
    return filter->images[role].layout.channels > 0;
}

/* Returns the role of the image that is denoised, which is OUTPUT if there is no input. */
static int main_role(const oidn_filter *filter)
{
    int role = MAIN;
    while (role < OUTPUT && !has_image(filter, role))
        role++;
    return role;
}

static bool check_images(call *c, const oidn_filter *filter)
{
    if (main_role(filter) == OUTPUT)
        return REFUSE(c, "the filter has no input image");
    if (!has_image(filter, OUTPUT))
        return REFUSE(c, "the filter has no output image");
    const clf_image *output = &filter->images[OUTPUT].layout;
    for (int role = 0; role < ROLES; role++) {
        const clf_image *image = &filter->images[role].layout;
        if (image->channels > 3)
            return REFUSE(c, "an image cannot have 4 channels; give 3, with a wider pixel stride");
        if (image->channels && (image->width != output->width || image->height != output->height))
            return REFUSE(
                c, "an input is %" PRId64 "x%" PRId64 ", but the output is %" PRId64 "x%" PRId64,
                image->width, image->height, output->width, output->height);
    }
    return filter->images[main_role(filter)].layout.channels == output->channels ||
           REFUSE(c, "the output must have as many channels as the image that is denoised");
}

static bool check_combination(call *c, const oidn_filter *filter)
{
    const int role = main_role(filter);
    if (filter->is_hdr && filter->is_srgb)
        return REFUSE(c, "hdr and srgb cannot both be on");
    if (role == MAIN && has_image(filter, NORMAL) && !has_image(filter, ALBEDO))
        return REFUSE(c, "a normal can guide the colour only together with an albedo");
    if (role == ALBEDO && has_image(filter, NORMAL))
        return REFUSE(c, "without a colour, the albedo and the normal each need their own filter");
    if (role != MAIN && filter->is_hdr)
        return REFUSE(c, "hdr must be off to denoise an albedo or a normal");
    if (role == NORMAL && filter->is_srgb)
        return REFUSE(c, "srgb must be off to denoise a normal");
    return true;
}

static const char *choose_mode(const oidn_filter *filter)
{
    if (filter->is_lightmap)
        return filter->is_directional ? "directional" : "lightmap";
    if (filter->is_srgb)
        return "srgb";
    switch (main_role(filter)) {
    case ALBEDO: return "albedo";
    case NORMAL: return "normal";
    default: return filter->is_hdr ? "hdr" : "ldr";
    }
}

/* `denoise` has no mode for an albedo that is already encoded. That is its mode "srgb" with the
 * albedo's weights. */
static const char *choose_model(const oidn_filter *filter)
{
    if (main_role(filter) != ALBEDO || !filter->is_srgb)
        return NULL;
    return filter->quality == OIDN_QUALITY_HIGH ? "rt_alb_large" : "rt_alb";
}

/* Only HDR is exposed automatically. Other modes always take a scale, so that setting one needs no
 * new plan. */
static double choose_scale(const oidn_filter *filter)
{
    const bool is_hdr = filter->is_lightmap ? !filter->is_directional : filter->is_hdr;
    return isnan(filter->scale) && !is_hdr ? 1 : filter->scale;
}

static recipe make_recipe(const oidn_filter *filter, const clf_image images[ROLES])
{
    static const char *const qualities[] = {[OIDN_QUALITY_FAST] = "fast",
                                            [OIDN_QUALITY_BALANCED] = "balanced",
                                            [OIDN_QUALITY_HIGH] = "high"};
    /* An empty image is planned as one pixel, so that its weights are checked as any others are. */
    const bool is_empty = spanned_bytes(&images[OUTPUT]) == 0;
    recipe r = {
        .mode = choose_mode(filter),
        .quality = qualities[filter->quality],
        .model = choose_model(filter),
        .has_clean_guides = filter->has_clean_guides && images[NORMAL].channels,
        .has_scale = !isnan(choose_scale(filter)),
        .width = is_empty ? 1 : images[OUTPUT].width,
        .height = is_empty ? 1 : images[OUTPUT].height,
        .memory = filter->most_megabytes < 0 ? UINT64_MAX : (uint64_t)filter->most_megabytes << 20,
        .weights = filter->weights,
        .weight_bytes = filter->weight_bytes,
    };
    for (int role = 0; role < ROLES; role++)
        r.formats[role] = (pixel_format){images[role].type, (int)images[role].channels};
    return r;
}

/* Weights are of the large network if they name this tensor. The names follow the values, so the
 * search runs backwards. */
static bool names_large_layer(const char *weights, size_t bytes)
{
    static const char name[] = "enc_conv1b.weight";
    for (size_t end = bytes, length = sizeof name - 1; end >= length; end--)
        if (weights[end - length] == name[0] && memcmp(weights + end - length, name, length) == 0)
            return true;
    return false;
}

static bool uses_large_network(const oidn_filter *filter, const recipe *r)
{
    if (r->weights)
        return names_large_layer(r->weights, r->weight_bytes);
    return filter->quality == OIDN_QUALITY_HIGH &&
           (main_role(filter) != MAIN || (filter->is_hdr && r->has_clean_guides));
}

void commit_filter(call *c, oidn_filter *filter)
{
    if (!check_images(c, filter) || !check_combination(c, filter))
        return;
    execution next = {.progress = filter->execution.progress, .user = filter->execution.user};
    const int denoised = main_role(filter);
    for (int role = 0; role < ROLES; role++)
        next.images[role == denoised ? MAIN : role] = filter->images[role].layout;
    const recipe r = make_recipe(filter, next.images);
    next.has_scale = r.has_scale;
    next.scale = fmin(fmax(choose_scale(filter), -FLT_MAX), FLT_MAX);
    if (!check_status(c, denoiser_acquire(&r, &next.denoiser, &c->err)))
        return;

    if (next.denoiser != filter->execution.denoiser) {
        /* Queued executions rely on the filter to hold their denoiser. */
        if (filter->execution.denoiser)
            job_queue_wait(filter->device->queue);
        filter->overlap = uses_large_network(filter, &r) ? LARGE_OVERLAP : BASE_OVERLAP;
    }
    denoiser_release(filter->execution.denoiser);
    filter->execution = next;
    filter->is_committed = true;
}
