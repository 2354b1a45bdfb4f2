/* A conv layer with so few outputs that one vector holds them for every column of taps.
 *
 * A work-item takes one row. It first sums up, for each pixel of the input, all columns of taps at
 * once, each in lanes of its own. An output then adds the lanes of each column from the pixel that
 * this column meets. So 3x3 taps take a third of the products, in vectors that are nearly full.
 */
#include "direct_cpu.cl"

#define LANE_NUMBERS ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))

/* `weights` has a vector for each input, slice and row of taps, and channel. */
CLF_INLINE void narrow_layer_on_cpu(CONV_PARAMETERS, global const channels *weights, int outputs)
{
    const int size = form->size[0], dilation = form->dilation[0];
    const channels bias = biases_at(biases, 0), slopes = slopes_at(biases, form, 0);
    int3 at = out.origin + (int3)(0, clf_group_id(0), clf_group_id(1));
    for (int left = out.extent.x; left > 0; left -= NARROW_RUN, at.x += NARROW_RUN) {
        const int count = min(left, NARROW_RUN);
        channels columns[NARROW_RUN + NARROW_REACH + HELD];
        for (int x = 0; x <= count + (size - 1) * dilation; x += HELD)
            sum_pixels(side, direct, form, (int3)(1, AXES_OF(form->size).yz), at + (int3)(x, 0, 0),
                       weights, 0, 1, columns + x);

        const target to = find_target(out, residual, form, at, 0);
        for (int x = 0; x < count; x++) {
            channels sums = bias;
            CLF_NO_UNROLL
            for (int tap = 0; tap < size; tap++)
                sums += vload16(0, (const float *)(columns + x + tap * dilation) + tap * outputs);
            store_result(&to, x, 0, LANE_NUMBERS < outputs ? sums : 0.0f, slopes);
        }
    }
}
