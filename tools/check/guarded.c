/* Runs a plan on images whose rows are surrounded by poison. A kernel that reads there gets NaN,
 * and a kernel that writes there is found out afterwards. The margins have an odd size, so they
 * also leave the rows unaligned. */
#include "check.h"

#include <stdlib.h>
#include <string.h>

enum { MARGIN_SAMPLES = 37, MARGIN_ROWS = 3 };

/* An image with margins. `memory` holds all `bytes` of it on the host, and the device buffer has
 * the same layout. */
typedef struct guarded {
    clf_image on_host, on_device;
    unsigned char *memory;
    size_t bytes;
} guarded;

/* Makes the guarded form of `image`. Without `with_samples`, the image itself is poison too. */
static clf_status upload_with_margins(clf_context *ctx, const clf_image *image, bool with_samples,
                                      guarded *g, clf_error *err)
{
    clf_image layout = *image;
    const int64_t margin = MARGIN_SAMPLES * (int64_t)clf_type_size(image->type);
    layout.y_stride += margin;
    layout.z_stride = (image->height + MARGIN_ROWS) * layout.y_stride;
    const size_t offset = (size_t)(MARGIN_ROWS * layout.y_stride + margin);
    g->bytes = offset + (size_t)(image->depth * layout.z_stride);
    g->memory = malloc(g->bytes);
    if (!g->memory)
        return OUT_OF_MEMORY(err);
    memset(g->memory, POISON_BYTE, g->bytes);
    g->on_host = g->on_device = layout;
    g->on_host.data = g->memory + offset;
    g->on_device.data = NULL;
    g->on_device.buffer_offset = offset;
    if (with_samples)
        CLF_TRY(clf_image_copy(image, &g->on_host, err));
    CLF_TRY(clf_buffer_create(ctx, g->bytes, &g->on_device.buffer, err));
    return clf_buffer_write(g->on_device.buffer, 0, g->memory, g->bytes, err);
}

/* Copies the result to `output`, and checks that the margins still hold only poison. */
static clf_status download_and_check(guarded *g, const clf_image *output, clf_error *err)
{
    CLF_TRY(clf_buffer_read(g->on_device.buffer, 0, g->memory, g->bytes, err));
    CLF_TRY(clf_image_copy(&g->on_host, output, err));
    for (int64_t z = 0; z < output->depth; z++)
        for (int64_t y = 0; y < output->height; y++)
            memset((char *)g->on_host.data + z * g->on_host.z_stride + y * g->on_host.y_stride,
                   POISON_BYTE, (size_t)output->y_stride);
    for (size_t i = 0; i < g->bytes; i++)
        if (g->memory[i] != POISON_BYTE)
            return MISMATCH(err, "a kernel writes outside its output");
    return CLF_OK;
}

clf_status run_guarded(clf_context *ctx, clf_plan *plan, const clf_image *const *inputs,
                       size_t input_count, const clf_image *output, clf_error *err)
{
    guarded all[3] = {0}, *result = &all[input_count];
    const clf_image *on_device[] = {&all[0].on_device, &all[1].on_device, &all[2].on_device};
    clf_status status = upload_with_margins(ctx, output, false, result, err);
    for (size_t i = 0; !status && i < input_count; i++)
        status = upload_with_margins(ctx, inputs[i], true, &all[i], err);
    if (!status)
        status = clf_plan_run(plan, on_device, input_count, &on_device[input_count], 1, NULL, err);
    if (!status)
        status = download_and_check(result, output, err);
    for (size_t i = 0; i < CLF_COUNT(all); i++) {
        clf_buffer_destroy(&all[i].on_device.buffer);
        free(all[i].memory);
    }
    return status;
}
