/* A conv layer in which each channel has one window of weights to itself. The table has a plane of
 * weights for each plane of channels and each tap. */
#include "rows_work.cl"

typedef values results;
#include "conv_results.cl"

CLF_INLINE values sum_window(clf_image in, CLF_READ_ONLY conv_form *form,
                             global const float *weights, int3 at, int channel, values sums)
{
    const int3 first = at * AXES_OF(form->stride) - AXES_OF(form->before);
    const int3 dilation = AXES_OF(form->dilation);
    for (int z = 0; z < SIZE_Z; z++) {
        for (int y = 0; y < SIZE_Y; y++, weights += SIZE_X * PLANE) {
            const int3 start = first + (int3)(0, y, z) * dilation;
            if (!holds_slice(in, form->planes, start.z) || !holds(in, (int2)(in.origin.x, start.y)))
                continue;
            const long row = sample_index(in, form->planes, start, channel);
            for (int x = 0; x < SIZE_X; x++)
                if ((uint)(start.x + x * dilation.x - in.origin.x) < (uint)in.extent.x)
                    sums += *(global const values *)(weights + x * PLANE) *
                            load_values(in, row + x * dilation.x * PLANE);
        }
    }
    return sums;
}

CLF_INLINE void depthwise_layer(CONV_PARAMETERS, global const float *weights, global int *overflow)
{
    const int planes = form->planes;
    int3 at;
    int channel;
    int left = own_run(out, planes, &at, &channel);
    weights += channel / PLANE * (SIZE_X * SIZE_Y * SIZE_Z * PLANE) + channel % PLANE;
    CLF_NO_UNROLL
    for (; left > 0; left--, at += RUN_STEP) {
        const values sums =
            sum_window(direct, form, weights, at, channel, biases_at(biases, channel));
        const values added =
            RESIDUAL == NO_RESIDUAL
                ? 0.0f
                : load_values(residual, sample_index(residual, planes, at, channel));
        store_values(out, sample_index(out, planes, at, channel),
                     activate(sums, added, slopes_at(biases, form, channel)), CHECKS, overflow);
    }
}
