/* A conv layer with any window on any GPU, in float, by plain sums.
 *
 * A work-item keeps the sums of one plane of outputs for a column of ROWS pixels. It needs only
 * QUADS float4s of a plane if the conv layer is narrow. Neighbouring work-items read neighbouring
 * pixels and the same weights, so both come straight from the cache.
 */
typedef float4 results;
#include "conv_results.cl"

/* Adds one tap of an input, where the first pixel meets `first` and the next lie `stride` apart. */
CLF_INLINE void add_tap(float4 sums[ROWS][QUADS], clf_image slice, int channels, int2 first,
                        int stride, global const float4 *weights)
{
    global const float *pixel = (global const float *)slice.data + tensor_index(slice, first, 0);
    CLF_NO_UNROLL
    for (uint channel = 0; channel < channels; channel += 4, weights += 4 * QUADS) {
        global const float *from = pixel + channel / PLANE * slice.slice_pitch + channel % PLANE;
        float4 samples[ROWS];
        CLF_UNROLLED_FOR (y, ROWS)
            samples[y] = holds(slice, first + (int2)(0, (int)y * stride))
                             ? *(global const float4 *)(from + y * stride * slice.row_pitch)
                             : 0.0f;
        CLF_UNROLLED_FOR (quad, QUADS) {
            const float4 a = weights[quad], b = weights[QUADS + quad];
            const float4 c = weights[2 * QUADS + quad], d = weights[3 * QUADS + quad];
            CLF_UNROLL
            for (int y = 0; y < ROWS; y++)
                sums[y][quad] = sums[y][quad] + a * samples[y].x + b * samples[y].y +
                                c * samples[y].z + d * samples[y].w;
        }
    }
}

/* Adds the side or the direct input to the sums, and returns the next input's weights. */
CLF_INLINE global const float4 *add_input(float4 sums[ROWS][QUADS], clf_image tensor, int input,
                                          global const conv_form *form, int3 at,
                                          global const float4 *weights)
{
    const int channels = form->channels[input], planes = planes_of(channels);
    const int tap_size = (channels + 3) / 4 * 4 * QUADS;
    const int3 size = AXES_OF(form->size), dilation = AXES_OF(form->dilation);
    const int3 first = at * AXES_OF(form->stride) - AXES_OF(form->before);
    for (int z = 0; z < size.z; z++, weights += size.y * size.x * tap_size) {
        const int slice = first.z + z * dilation.z;
        if (!holds_slice(tensor, planes, slice))
            continue;
        CLF_NO_UNROLL
        for (int y = 0; y < size.y; y++) {
            CLF_NO_UNROLL
            for (int x = 0; x < size.x; x++)
                add_tap(sums, slice_of(tensor, planes, slice), channels,
                        first.xy + (int2)(x, y) * dilation.xy, form->stride[1],
                        weights + (y * size.x + x) * tap_size);
        }
    }
    return weights;
}

/* Each plane of outputs has `plane_size` entries of `weights`: QUADS for each input, tap and
 * channel, with the channels rounded up to a multiple of 4. */
CLF_INLINE void direct_layer_on_gpu(CONV_PARAMETERS, global const float4 *weights, int plane_size)
{
    const int plane = clf_group_id(0) % form->planes;
    const int3 inside = (int3)(clf_group_id(0) / form->planes * DIRECT_WIDTH + (int)get_local_id(0),
                               (int)get_global_id(1) * ROWS, clf_group_id(2));
    const int3 at = computed_origin(out, form) + inside, room = computed_extent(out, form) - inside;
    if (room.x <= 0 || room.y <= 0)
        return;
    float4 sums[ROWS][QUADS];
    CLF_UNROLLED_FOR (i, ROWS * QUADS)
        sums[i / QUADS][i % QUADS] = biases_at(form, plane * PLANE + 4 * (i % QUADS));
    weights += (long)plane * plane_size;
    if (HAS_SIDE)
        weights = add_input(sums, side, SIDE, form, at, weights);
    add_input(sums, direct, DIRECT, form, at, weights);

    target to = find_target(out, residual, form, at, plane * PLANE);
    CLF_UNROLLED_FOR (quad, PLANE / 4) {
        if (4 * quad < out.channels) {
            const float4 slopes = slopes_at(form, plane * PLANE + 4 * quad);
            CLF_UNROLL
            for (int y = 0; y < ROWS; y++)
                if (y < room.y)
                    store_result(&to, 0, y, quad < QUADS ? sums[y][quad % QUADS] : 0.0f, slopes);
        }
        to.to += 4;
        to.residual += 4;
    }
}
