/* A conv layer with any window on any GPU, in float, by plain sums.
 *
 * A work-item keeps the sums of a column of ROWS pixels, for one float4 in each of PLANES planes of
 * outputs. QUADS neighbouring work-items share a pixel, which are fewer than four if the conv layer
 * is narrow. So each load touches few lines of the cache, and local memory is not needed.
 */
typedef float4 results;
#include "conv_results.cl"

/* Adds four channels of one tap. The first pixel meets `first`, at the address `from`, and the next
 * ones lie `stride` rows apart. */
CLF_INLINE void add_quad(float4 sums[ROWS][PLANES], const clf_image *tensor, int2 first, int stride,
                         global const float *from, global const float4 *weights, int plane_size)
{
    float4 samples[ROWS];
    CLF_UNROLLED_FOR (y, ROWS)
        samples[y] = holds(*tensor, first + (int2)(0, (int)y * stride))
                         ? *(global const float4 *)(from + y * stride * tensor->row_pitch)
                         : 0.0f;
    CLF_UNROLLED_FOR (plane, PLANES) {
        global const float4 *own = weights + plane * plane_size;
        const float4 a = own[0], b = own[QUADS], c = own[2 * QUADS], d = own[3 * QUADS];
        CLF_UNROLLED_FOR (y, ROWS)
            sums[y][plane] = sums[y][plane] + a * samples[y].x + b * samples[y].y +
                             c * samples[y].z + d * samples[y].w;
    }
}

/* Adds the side or the direct input to the sums, and returns the next input's weights. One loop
 * goes through all taps, because Intel's compiler keeps a copy of the sums for each loop around
 * them. */
CLF_INLINE global const float4 *add_input(float4 sums[ROWS][PLANES], clf_image tensor, int input,
                                          CLF_READ_ONLY conv_form *form, int3 at,
                                          global const float4 *weights, int plane_size)
{
    const int channels = form->channels[input], planes = planes_of(channels);
    const int3 size = AXES_OF(form->size);
    const int3 corner = at * AXES_OF(form->stride) - AXES_OF(form->before);
    int x = 0, y = 0, z = 0;
    CLF_NO_UNROLL
    for (int left = size.x * size.y * size.z; left > 0; left--) {
        const int3 first = corner + (int3)(x, y, z) * AXES_OF(form->dilation);
        /* A slice beyond the tensor has no rows. */
        clf_image slice = slice_of(tensor, planes, first.z);
        slice.extent.y = holds_slice(tensor, planes, first.z) ? slice.extent.y : 0;
        global const float *from =
            (global const float *)slice.data + tensor_index(slice, first.xy, 0);
        CLF_NO_UNROLL
        for (uint channel = 0; channel < channels; channel += 4) {
            add_quad(sums, &slice, first.xy, form->stride[1], from, weights, plane_size);
            from += channel % PLANE == PLANE - 4 ? slice.slice_pitch - (PLANE - 4) : 4;
            weights += 4 * QUADS;
        }
        x = x + 1 < size.x ? x + 1 : 0;
        y = x ? y : y + 1 < size.y ? y + 1 : 0;
        z += !x && !y;
    }
    return weights;
}

/* Each plane of outputs has `plane_size` entries of `weights`: QUADS for each input, tap and
 * channel, with the channels rounded up to a multiple of 4. */
CLF_INLINE void direct_layer_on_gpu(CONV_PARAMETERS, global const float4 *weights, int plane_size)
{
    const uint shares = form->planes / PLANES, group = clf_group_id(0);
    const uint item = group / shares * CLF_GROUP_SIZE(0) + (uint)get_local_id(0);
    const int first_plane = group % shares * PLANES, quad = item % QUADS;
    const int3 inside = (int3)(item / QUADS, clf_group_id(1) * ROWS, clf_group_id(2));
    const int3 at = computed_origin(out, form) + inside, room = computed_extent(out, form) - inside;
    if (room.x <= 0)
        return;
    const int channel = first_plane * PLANE + 4 * quad;
    float4 sums[ROWS][PLANES];
    CLF_UNROLLED_FOR (i, ROWS * PLANES)
        sums[i / PLANES][i % PLANES] = biases_at(biases, channel + i % PLANES * PLANE);
    weights += (long)first_plane * plane_size + quad;
    if (HAS_SIDE)
        weights = add_input(sums, side, SIDE, form, at, weights, plane_size);
    add_input(sums, direct, DIRECT, form, at, weights, plane_size);

    CLF_UNROLLED_FOR (plane, PLANES) {
        const target to = find_target(out, residual, form, at, channel + plane * PLANE);
        const float4 slopes = slopes_at(biases, form, channel + plane * PLANE);
        CLF_UNROLLED_FOR (y, ROWS) {
            if (y < room.y) {
                store_result(&to, 0, y, sums[y][plane], slopes);
                /* A narrow conv layer fills up its plane. */
                for (int rest = 4 * QUADS; rest < out.channels; rest += 4 * QUADS)
                    *(global float4 *)(to.to + y * to.row + rest) = 0.0f;
            }
        }
    }
}
