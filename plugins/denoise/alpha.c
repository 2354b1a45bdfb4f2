/* Keeps denoised alpha exact where it had no noise.
 *
 * A network gives about 0.998 for a solid surface and 0.002 for the sky, which would show in a
 * composite. So a sample is put back if all those within FLAT_ALPHA_RADIUS are equal to it. */
#include "denoise.h"

#include <math.h>

void record_flat_alpha(clf_builder *builder, int64_t channel)
{
    const clf_view *out = builder->out[0];
    clf_kernel kernel = pixel_launch(builder, "alpha.cl", "keep_flat_alpha", &out->box);
    kernel.operands = CLF_OPERANDS(CLF_VIEW(*builder->in[COLOR]), CLF_INT(channel), CLF_VIEW(*out));
    kernel.defines = CLF_DEFINES({"REPAIRS", false});
    kernel.stores = CLF_STORES_BITS;
    clf_launch(builder, &kernel);
}

void reference_flat_alpha(int64_t channel, const clf_array *in, const clf_array *out)
{
    const int side = 2 * FLAT_ALPHA_RADIUS + 1;
    const clf_border nearest = {CLF_NEAREST};
    for (int64_t pixel = 0; pixel < clf_volume(in->extent); pixel++) {
        const int64_t left = pixel % in->extent[CLF_X] - FLAT_ALPHA_RADIUS;
        const int64_t top = pixel / in->extent[CLF_X] - FLAT_ALPHA_RADIUS;
        const double own = in->samples[pixel * in->channels + channel];
        bool is_flat = isfinite(own);
        for (int i = 0; i < side * side; i++)
            is_flat &=
                own ==
                clf_array_read(in, (clf_site){{left + i % side, top + i / side}, channel}, nearest);
        if (is_flat)
            out->samples[pixel * out->channels + channel] = own;
    }
}
