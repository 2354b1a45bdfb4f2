/* The kernels before and after the network of `denoise`. One exposes and encodes the colour and the
 * guides into the network's first tensor, and the other decodes its last tensor. Each work-item
 * takes a run of whole pixels, because a pixel's channels are needed together. */
#include "transfer.cl"

/* Clamps the values, and turns NaN into `least`. */
CLF_INLINE float3 within(float3 values, float least, float most)
{
    values = values > least ? values : least;
    return values < most ? values : most;
}

/* Scales signed values, clamps them to -1 to 1, and maps that range onto 0 to 1. The values of an
 * integer type arrive as 0 to 1, which stands for -1 to 1. NaN counts as 0. */
CLF_INLINE float3 from_signed(float3 values, int type, float scale)
{
    values = scale * (type < CLF_F16 ? 2 * values - 1 : values);
    return within(isnan(values) ? 0 : values, -1, 1) / 2 + 0.5f;
}

/* Returns the scale, which is a channel of `exposure`, or else `fixed` if `channel` is negative. */
CLF_INLINE float find_scale(clf_image exposure, int channel, float fixed)
{
    return channel < 0 ? fixed : clf_load(exposure, channel);
}

CLF_INLINE void put_three(float *to, float3 values)
{
    to[0] = values.x;
    to[1] = values.y;
    to[2] = values.z;
}

/* Returns the position of the first pixel of this work-item's run. */
CLF_INLINE int2 own_run(clf_image image)
{
    return image.origin.xy + (own_pixel(image) - image.origin.xy) * (int2)(RUN, 1);
}

/* Fills the network's first tensor. Pixels outside the colour's box become 0: they are either
 * padding, or of no effect on this tile's result. */
CLF_INLINE void encode_inputs(SOURCE_PARAMETERS, clf_image exposure, int exposure_channel,
                              float scale, int transfer, int is_hdr, int is_signed,
                              clf_image tensor)
{
    /* The rows are taken from the bottom up, because the exposure has just read the last ones, and
     * so they are still in the cache. */
    int2 start = own_run(tensor);
    start.y = 2 * tensor.origin.y + tensor.extent.y - 1 - start.y;
    if (!holds(tensor, start))
        return;
    source sources[3];
    GATHER_SOURCES(sources);
    scale = find_scale(exposure, exposure_channel, scale);
    run_values colors = 0;
    float3 albedos[RUN], normals[RUN];
    CLF_NO_UNROLL
    for (int i = 0; i < RUN; i++) {
        albedos[i] = normals[i] = 0;
        if (!holds(color, start + (int2)(i, 0)))
            continue;
        float3 read[3];
        read_sources(sources, start + (int2)(i, 0), read);
        set_pixel(&colors, i,
                  is_signed ? from_signed(read[0], color.type, scale)
                            : within(scale * read[0], 0, is_hdr ? FLT_MAX : 1));
        albedos[i] = within(read[1], 0, 1);
        normals[i] = from_signed(read[2], normal.type, 1);
    }
    colors = encode(colors, transfer);
    CLF_NO_UNROLL
    for (int i = 0; i < RUN && holds(tensor, start + (int2)(i, 0)); i++) {
        float values[PLANE] = {0};
        put_three(values, get_pixel(&colors, i));
        put_three(values + 3, albedos[i]);
        put_three(values + 6, normals[i]);
        store_plane(tensor, start + (int2)(i, 0), 0, values);
    }
}

/* Copies a sample without converting it, so that even a NaN keeps its bits. */
CLF_INLINE void copy_bits(clf_image in, long from, clf_image out, long to)
{
    switch (clf_sample_bytes(in.type)) {
    case 1: out.data[to] = in.data[from]; break;
    case 2: ((global ushort *)out.data)[to] = ((global ushort *)in.data)[from]; break;
    default: ((global uint *)out.data)[to] = ((global uint *)in.data)[from];
    }
}

/* Turns a decoded pixel into the `count` samples of an output of `type`. */
CLF_INLINE float3 to_samples(float3 c, int count, float scale, int is_hdr, int is_signed, int type)
{
    if (count == 1)
        c = (c.x + c.y + c.z) * (1 / 3.0f);
    c = within(is_signed ? 2 * c - 1 : c, -1, is_hdr ? FLT_MAX : 1);
    c *= scale != 0 ? clamp(1 / scale, -FLT_MAX, FLT_MAX) : 0;
    if (type < CLF_F16)
        return (is_signed ? c / 2 + 0.5f : c) * type_span(type) + type_least(type);
    const float largest = type == CLF_F16 ? LARGEST_HALF : FLT_MAX;
    return within(c, -largest, largest);
}

/* Writes `c` to `count` channels of the pixel at `at`, from channel `first` on. If the host defines
 * COPIES_REST as 1, all other channels are copied from the input. */
CLF_INLINE void write_pixel(clf_image in, int first, int count, float3 c, clf_image out, int2 at)
{
    const int begin = COPIES_REST ? 0 : first, end = COPIES_REST ? out.channels : first + count;
    for (int channel = begin; channel < end; channel++) {
        const int i = channel - first;
        const int3 sample =
            (int3)((at - out.origin.xy) * (int2)(out.channels, 1) + (int2)(channel, 0), 0);
        if (i >= 0 && i < count)
            clf_store_at(out, sample, i == 0 ? c.x : i == 1 ? c.y : c.z);
        else if (clf_is_fused(out))
            clf_store_at(out, sample, clf_load(in, pixel_index(in, at) + channel));
        else
            copy_bits(in, pixel_index(in, at) + channel, out, pixel_index(out, at) + channel);
    }
}

/* Decodes the network's last tensor into the output. */
CLF_INLINE void decode_output(clf_image in, int first, int count, clf_image exposure,
                              int exposure_channel, float scale, int transfer, int is_hdr,
                              int is_signed, clf_image tensor, clf_image out)
{
    const int2 start = own_run(out);
    if (!holds(out, start))
        return;
    scale = find_scale(exposure, exposure_channel, scale);
    const int length = min(RUN, out.origin.x + out.extent.x - start.x);
    run_values colors = 0;
    CLF_UNROLL
    for (int i = 0; i < RUN; i++) {
        const long result = tensor_index(tensor, start + (int2)(min(i, length - 1), 0), 0);
        const float3 c = (float3)(clf_load(tensor, result), clf_load(tensor, result + 1),
                                  clf_load(tensor, result + 2));
        set_pixel(&colors, i, within(c, 0, FLT_MAX));
    }
    colors = decode(colors, transfer);
    CLF_NO_UNROLL
    for (int i = 0; i < RUN && i < length; i++) {
        const float3 c =
            to_samples(get_pixel(&colors, i), count, scale, is_hdr, is_signed, out.type);
        write_pixel(in, first, count, c, out, start + (int2)(i, 0));
    }
}
