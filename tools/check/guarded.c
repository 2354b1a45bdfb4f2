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
    unsigned char fill; /* The margins hold this byte. */
} guarded;

/* Makes the guarded form of `image`. Without `with_samples`, the image is filled as its margins
 * are. */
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
    memset(g->memory, g->fill, g->bytes);
    g->on_host = g->on_device = layout;
    g->on_host.data = g->memory + offset;
    g->on_device.data = NULL;
    g->on_device.buffer_offset = offset;
    if (with_samples)
        CLF_TRY(clf_image_copy(image, &g->on_host, err));
    CLF_TRY(clf_buffer_create(ctx, g->bytes, &g->on_device.buffer, err));
    return clf_buffer_write(g->on_device.buffer, 0, g->memory, g->bytes, err);
}

/* Copies the result to `output`, and checks that the margins are unchanged. */
static clf_status download_and_check(guarded *g, const clf_image *output, clf_error *err)
{
    CLF_TRY(clf_buffer_read(g->on_device.buffer, 0, g->memory, g->bytes, err));
    CLF_TRY(clf_image_copy(&g->on_host, output, err));
    for (int64_t z = 0; z < output->depth; z++)
        for (int64_t y = 0; y < output->height; y++)
            memset((char *)g->on_host.data + z * g->on_host.z_stride + y * g->on_host.y_stride,
                   g->fill, (size_t)output->y_stride);
    for (size_t i = 0; i < g->bytes; i++)
        if (g->memory[i] != g->fill)
            return MISMATCH(err, "a kernel writes outside its output");
    return CLF_OK;
}

clf_status run_guarded(clf_context *ctx, clf_plan *plan, const case_inputs *inputs,
                       const clf_image *outputs, size_t output_count, int fill, clf_error *err)
{
    guarded all[MAX_TRIAL_INPUTS + MAX_OUTPUTS] = {0};
    const clf_image *on_device[CLF_COUNT(all)] = {0};
    const size_t first_output = inputs->count, count = first_output + output_count;
    clf_status status = CLF_OK;
    for (size_t i = 0; !status && i < count; i++) {
        const bool is_input = i < first_output;
        all[i].fill = (unsigned char)fill;
        on_device[i] = &all[i].on_device;
        status = upload_with_margins(ctx, is_input ? inputs->at[i] : &outputs[i - first_output],
                                     is_input, &all[i], err);
    }
    if (!status)
        status = clf_plan_run(plan, on_device, inputs->count, &on_device[first_output],
                              output_count, NULL, err);
    for (size_t i = 0; !status && i < output_count; i++)
        status = download_and_check(&all[first_output + i], &outputs[i], err);
    for (size_t i = 0; i < count; i++) {
        clf_buffer_destroy(&all[i].on_device.buffer);
        free(all[i].memory);
    }
    return status;
}
