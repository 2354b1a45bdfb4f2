/* Runs a denoiser on the host's images, wherever they lie, and reports its progress. */
#include "engine.h"

#include <math.h>

/* This gives the core's two callbacks the meaning of the host's one. */
typedef struct monitor {
    const execution *execution;
    double reported;
    bool is_cancelled;
} monitor;

/* The core's fraction starts again after a fallback, but the host's must never fall. */
static void report_progress(void *user, double fraction)
{
    monitor *m = user;
    m->reported = fmax(m->reported, fraction);
    if (!m->is_cancelled)
        m->is_cancelled = !m->execution->progress(m->execution->user, m->reported);
}

static bool is_cancelled(void *user)
{
    return ((const monitor *)user)->is_cancelled;
}

int64_t bytes_per_pixel(const clf_image *image)
{
    return image->channels * (int64_t)clf_type_size(image->type);
}

size_t spanned_bytes(const clf_image *image)
{
    if (image->width == 0 || image->height == 0)
        return 0;
    return (size_t)((image->height - 1) * image->y_stride + (image->width - 1) * image->x_stride +
                    bytes_per_pixel(image));
}

/* Kernels work directly on images that are aligned and have no gaps between their pixels. */
static bool suits_kernels(const clf_image *image, size_t offset)
{
    const int64_t sample = (int64_t)clf_type_size(image->type);
    return image->x_stride == bytes_per_pixel(image) && (int64_t)offset % sample == 0 &&
           image->y_stride % sample == 0 && image->y_stride / sample <= INT32_MAX;
}

/* If an image is on the device, this points it at its buffer, or else fills its shadow and sets
 * `*uses_shadow`. An output's shadow is filled too, because the bytes between its pixels go back to
 * the device with it. */
static clf_status locate_image(clf_image *image, bool *uses_shadow, clf_error *err)
{
    size_t offset;
    clf_buffer *buffer = find_device_buffer(image->data, &offset);
    *uses_shadow = buffer && !suits_kernels(image, offset);
    if (*uses_shadow)
        return clf_buffer_read(buffer, offset, image->data, spanned_bytes(image), err);
    if (buffer) {
        image->data = NULL;
        image->buffer = buffer;
        image->buffer_offset = offset;
    }
    return CLF_OK;
}

static clf_status denoise(const execution *e, const clf_run_options *options, clf_error *err)
{
    clf_image images[ROLES];
    bool uses_shadow[ROLES];
    for (int role = 0; role < ROLES; role++) {
        images[role] = e->images[role];
        CLF_TRY(locate_image(&images[role], &uses_shadow[role], err));
    }
    CLF_TRY(denoiser_run(e->denoiser, images, options, err));
    const clf_image *output = &images[OUTPUT];
    return uses_shadow[OUTPUT]
               ? memory_write(output->data, output->data, spanned_bytes(output), err)
               : CLF_OK;
}

clf_status execution_run(const execution *e, clf_error *err)
{
    monitor watching = {e};
    const clf_arg scale = {.name = "scale", .numbers = &e->scale};
    const clf_run_options options = {.size = sizeof options,
                                     .progress = e->progress ? report_progress : NULL,
                                     .cancelled = e->progress ? is_cancelled : NULL,
                                     .user = &watching,
                                     .numbers = &scale,
                                     .number_count = e->has_scale};
    const bool is_empty = spanned_bytes(&e->images[OUTPUT]) == 0;
    if (e->progress)
        report_progress(&watching, is_empty ? 1 : 0);
    if (is_empty)
        return CLF_OK;
    if (watching.is_cancelled)
        return CLF_FAIL(err, CLF_ERROR_CANCELLED, "the run was cancelled");
    return denoise(e, &options, err);
}
