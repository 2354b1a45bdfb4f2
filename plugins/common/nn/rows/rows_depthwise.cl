/* A conv layer in which each channel has one window of weights to itself. The table has a plane of
 * weights for each plane of channels and each tap.
 *
 * A work-item sums up HELD pixels of its run at a time. They share each weight, and their additions
 * need not wait for one another.
 */
#include "rows_work.cl"

typedef values results;
#include "conv_results.cl"

#define HELD     (CLF_CPU ? 8 : GPU_ITEM_ROWS)
#define SIZE     ((int2)(SIZE_X, SIZE_Y))
#define STRIDE   ((int2)(STRIDE_X, STRIDE_Y))
#define DILATION ((int2)(DILATION_X, DILATION_Y))

/* Adds one slice of taps. The first pixel's first tap is at `first`. Unless `checks` is true, all
 * taps must lie inside the tensor. */
CLF_INLINE void add_slice(values sums[HELD], clf_image slice, int2 first, int channel,
                          global const float *weights, bool checks)
{
    long corner = tensor_index(slice, first, channel / PLANE) + channel % PLANE;
    const int2 along = RUN_STEP.xy, across = along.yx;
    CLF_NO_UNROLL
    for (int line = 0; line < (CLF_CPU ? SIZE_Y : SIZE_X); line++) {
        /* The taps along the run are unrolled, so that pixels which meet the same sample load it
         * once. */
        CLF_UNROLL
        for (int tap = 0; tap < (CLF_CPU ? SIZE_X : SIZE_Y); tap++) {
            const int2 own = line * across + tap * along;
            const values weight =
                *(global const values *)(weights + (own.y * SIZE_X + own.x) * PLANE);
            CLF_UNROLL
            for (int i = 0; i < HELD; i++) {
                const int2 step = (tap * DILATION + i * STRIDE) * along;
                if (!checks || holds(slice, first + step))
                    sums[i] += weight * load_values(slice, corner + step.y * slice.row_pitch +
                                                               step.x * PLANE);
            }
        }
        first += across * DILATION;
        corner += across.y * DILATION_Y * slice.row_pitch + across.x * DILATION_X * PLANE;
    }
}

CLF_INLINE void sum_windows(values sums[HELD], clf_image in, CLF_READ_ONLY conv_form *form,
                            global const float *weights, int3 at, int channel)
{
    const int3 first = at * (int3)(STRIDE, STRIDE_Z) - AXES_OF(form->before);
    const int2 last = first.xy + (SIZE - 1) * DILATION + (HELD - 1) * RUN_STEP.xy * STRIDE;
    CLF_NO_UNROLL
    for (int z = 0; z < SIZE_Z; z++, weights += SIZE_X * SIZE_Y * PLANE) {
        if (!holds_slice(in, form->planes, first.z + z * DILATION_Z))
            continue;
        const clf_image slice = slice_of(in, form->planes, first.z + z * DILATION_Z);
        if (holds(in, first.xy) && holds(in, last))
            add_slice(sums, slice, first.xy, channel, weights, false);
        else
            add_slice(sums, slice, first.xy, channel, weights, true);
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
