/* A conv layer in which each channel has one window of weights to itself. The table has a plane of
 * weights for each plane of channels and each tap.
 *
 * A work-item sums up HELD pixels of its run at a time. They share each weight, and their additions
 * need not wait for one another.
 */
#include "rows_work.cl"

typedef values results;
#include "conv_results.cl"

#define HELD   (CLF_CPU ? 8 : GPU_ITEM_ROWS)
#define STRIDE ((int2)(STRIDE_X, STRIDE_Y))

/* Adds one slice of taps. The first pixel's first tap is at `first`. Unless `checks` is true, all
 * taps must lie inside the tensor. */
CLF_INLINE void add_slice(values sums[HELD], clf_image slice, int2 first, int2 dilation,
                          int channel, global const float *weights, bool checks)
{
    const long corner = tensor_index(slice, first, channel / PLANE) + channel % PLANE;
    CLF_NO_UNROLL
    for (int y = 0; y < SIZE_Y; y++) {
        for (int x = 0; x < SIZE_X; x++) {
            const values weight = *(global const values *)(weights + (y * SIZE_X + x) * PLANE);
            CLF_UNROLL
            for (int i = 0; i < HELD; i++) {
                const int2 step = (int2)(x, y) * dilation + i * RUN_STEP.xy * STRIDE;
                if (!checks || holds(slice, first + step))
                    sums[i] += weight * load_values(slice, corner + step.y * slice.row_pitch +
                                                               step.x * PLANE);
            }
        }
    }
}

CLF_INLINE void sum_windows(values sums[HELD], clf_image in, CLF_READ_ONLY conv_form *form,
                            global const float *weights, int3 at, int channel)
{
    const int3 first = at * (int3)(STRIDE, form->stride[2]) - AXES_OF(form->before);
    const int3 dilation = AXES_OF(form->dilation);
    const int2 last =
        first.xy + (int2)(SIZE_X - 1, SIZE_Y - 1) * dilation.xy + (HELD - 1) * RUN_STEP.xy * STRIDE;
    CLF_NO_UNROLL
    for (int z = 0; z < SIZE_Z; z++, weights += SIZE_X * SIZE_Y * PLANE) {
        if (!holds_slice(in, form->planes, first.z + z * dilation.z))
            continue;
        const clf_image slice = slice_of(in, form->planes, first.z + z * dilation.z);
        if (holds(in, first.xy) && holds(in, last))
            add_slice(sums, slice, first.xy, dilation.xy, channel, weights, false);
        else
            add_slice(sums, slice, first.xy, dilation.xy, channel, weights, true);
    }
}

CLF_INLINE void depthwise_layer(CONV_PARAMETERS, global const float *weights, global int *overflow)
{
    const int planes = form->planes;
    int3 at;
    int channel;
    int left = own_run(out, planes, &at, &channel);
    weights += channel / PLANE * (SIZE_X * SIZE_Y * SIZE_Z * PLANE) + channel % PLANE;
    CLF_NO_UNROLL
    for (; left > 0; left -= HELD, at += HELD * RUN_STEP) {
        values sums[HELD];
        CLF_UNROLL
        for (int i = 0; i < HELD; i++)
            sums[i] = biases_at(biases, channel);
        sum_windows(sums, direct, form, weights, at, channel);
        CLF_UNROLLED_FOR (i, HELD) {
            const int3 own = at + (int)i * RUN_STEP;
            if (i < left) {
                const values added =
                    RESIDUAL == NO_RESIDUAL
                        ? 0.0f
                        : load_values(residual, sample_index(residual, planes, own, channel));
                store_values(out, sample_index(out, planes, own, channel),
                             activate(sums[i], added, slopes_at(biases, form, channel)), CHECKS,
                             overflow);
            }
        }
    }
}
