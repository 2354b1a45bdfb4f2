/* A conv layer with any window on a CPU, by plain sums.
 *
 * A work-item takes one row, HELD pixels at a time, and keeps HELD_PLANES planes of their sums in
 * registers. A vector holds one plane of outputs, and is multiplied by one sample of an input.
 */

/* The channels of one plane of one pixel. */
typedef float16 channels;
typedef channels results;
#include "conv_results.cl"

/* Adds `count` channels of HELD pixels, which lie `pitch` floats apart, to `planes` planes of sums.
 * This is a macro because the pixels may lie in global or in private memory. */
#define ADD_CHANNELS(sums, pixels, pitch, count, weights, plane_size, planes)                      \
    CLF_NO_UNROLL                                                                                  \
    for (int channel = 0; channel < (count); channel++) {                                          \
        CLF_UNROLL                                                                                 \
        for (int i = 0; i < HELD * HELD_PLANES; i++)                                               \
            if (i % HELD_PLANES < (planes))                                                        \
                (sums)[i] += (weights)[i % HELD_PLANES * (plane_size) + channel] *                 \
                             (pixels)[i / HELD_PLANES * (pitch) + channel];                        \
    }

/* Adds one tap of an input of `count` channels. `first` is what the first pixel meets there. */
CLF_INLINE void add_tap(channels *sums, clf_image slice, int count, int2 first,
                        global const channels *weights, long plane_size, int planes)
{
    global const float *pixels = (global const float *)slice.data + tensor_index(slice, first, 0);
    const int x = first.x - slice.origin.x;
    const bool is_inside = x >= 0 && x + (HELD - 1) * STRIDE < slice.extent.x;
    if (x >= slice.extent.x || x + (HELD - 1) * STRIDE < 0)
        return;
    for (; count > 0; count -= PLANE, pixels += slice.slice_pitch, weights += PLANE) {
        if (is_inside) {
            ADD_CHANNELS(sums, pixels, STRIDE * PLANE, min(count, PLANE), weights, plane_size,
                         planes)
            continue;
        }
        channels padded[HELD];
        CLF_NO_UNROLL
        for (int i = 0; i < HELD; i++)
            padded[i] = (uint)(x + i * STRIDE) < (uint)slice.extent.x
                            ? ((global const channels *)pixels)[i * STRIDE]
                            : 0.0f;
        ADD_CHANNELS(sums, (const float *)padded, PLANE, min(count, PLANE), weights, plane_size,
                     planes)
    }
}

/* Computes `planes` planes for the HELD pixels from `at` on, with a window of this size. `planes`
 * is a constant of at most HELD_PLANES. */
CLF_INLINE void sum_pixels(clf_image side, clf_image direct, CLF_READ_ONLY conv_form *form,
                           int3 size, int3 at, global const channels *weights, long plane_size,
                           int planes, channels *finished)
{
    const int3 dilation = AXES_OF(form->dilation);
    const int3 first = at * AXES_OF(form->stride) - AXES_OF(form->before);
    channels sums[HELD * HELD_PLANES] = {0.0f};
    CLF_NO_UNROLL
    for (int input = form->channels[SIDE] ? SIDE : DIRECT; input < CONV_INPUTS; input++) {
        const clf_image tensor = input == SIDE ? side : direct;
        const int count = form->channels[input];
        for (int z = 0; z < size.z; z++) {
            for (int y = 0; y < size.y; y++, weights += size.x * count) {
                const int3 start = first + (int3)(0, y, z) * dilation;
                if (!holds_slice(tensor, planes_of(count), start.z) ||
                    !holds(tensor, (int2)(tensor.origin.x, start.y)))
                    continue;
                const clf_image slice = slice_of(tensor, planes_of(count), start.z);
                for (int x = 0; x < size.x; x++)
                    add_tap(sums, slice, count, (int2)(start.x + x * dilation.x, start.y),
                            weights + x * count, plane_size, planes);
            }
        }
    }
    CLF_UNROLL
    for (int i = 0; i < HELD * HELD_PLANES; i++)
        if (i % HELD_PLANES < planes)
            finished[i] = sums[i];
}

/* Each plane of outputs has `plane_size` vectors of `weights`, by input, tap and channel. */
CLF_INLINE void direct_layer_on_cpu(CONV_PARAMETERS, global const channels *weights, int plane_size)
{
    int3 at = computed_origin(out, form) + (int3)(0, clf_group_id(0), clf_group_id(1));
    for (int left = computed_extent(out, form).x; left > 0; left -= HELD, at.x += HELD) {
        for (int plane = 0; plane < form->planes; plane += HELD_PLANES) {
            global const channels *own = weights + (long)plane * plane_size;
            const int planes = min(form->planes - plane, HELD_PLANES);
            channels sums[HELD * HELD_PLANES];
            if (HELD_PLANES == 1 || planes == HELD_PLANES)
                sum_pixels(side, direct, form, AXES_OF(form->size), at, own, plane_size,
                           HELD_PLANES, sums);
            else
                sum_pixels(side, direct, form, AXES_OF(form->size), at, own, plane_size, 1, sums);

            for (int i = 0; i < planes; i++) {
                const int channel = (plane + i) * PLANE;
                const target to = find_target(out, residual, form, at, channel);
                const channels bias = biases_at(biases, channel),
                               slopes = slopes_at(biases, form, channel);
                CLF_NO_UNROLL
                for (int x = 0; x < min(left, HELD); x++)
                    store_result(&to, x, 0, sums[x * HELD_PLANES + i] + bias, slopes);
            }
        }
    }
}
