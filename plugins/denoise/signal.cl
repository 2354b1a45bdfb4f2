/* The kernels before and after the network of `denoise`. One exposes and encodes the colour and the
 * guides into the network's first tensor, and the other decodes its last tensor. Each work-item
 * takes one pixel, because a pixel's channels are needed together. */
#include "source.cl"
#include "srgb.h"

/* Applies a transfer function to linear light. Powers are taken through exp and log, which is many
 * times faster on a CPU than pow. */
CLF_INLINE float3 encode(float3 y, int transfer)
{
    if (transfer == SRGB)
        return y <= CLF_SRGB_LINEAR_LIMIT
                   ? CLF_SRGB_SLOPE * y
                   : CLF_SRGB_GAIN * exp(log(y) * (1 / CLF_SRGB_GAMMA)) - CLF_SRGB_OFFSET;
    if (transfer == LOGARITHMIC)
        return log(1 + y) * (1 / LOGARITHMIC_RANGE);
    if (transfer == LINEAR)
        return y;
    const int3 is_bright = y > PU_MIDDLE_LIMIT;
    const float3 logarithm = log(is_bright ? y + PU_LOG_SHIFT : y);
    const float3 dim = y <= PU_DARK_LIMIT
                           ? PU_SLOPE * y
                           : PU_POWER_GAIN * exp(PU_EXPONENT * logarithm) - PU_POWER_OFFSET;
    return (is_bright ? PU_LOG_GAIN * logarithm + PU_LOG_OFFSET : dim) * (1 / PERCEPTUAL_RANGE);
}

/* Applies the inverse of a transfer function. */
CLF_INLINE float3 decode(float3 x, int transfer)
{
    if (transfer == SRGB)
        return x <= CLF_SRGB_ENCODED_LIMIT
                   ? x * (1 / CLF_SRGB_SLOPE)
                   : exp(CLF_SRGB_GAMMA * log((x + CLF_SRGB_OFFSET) * (1 / CLF_SRGB_GAIN)));
    if (transfer == LOGARITHMIC)
        return exp(LOGARITHMIC_RANGE * x) - 1;
    if (transfer == LINEAR)
        return x;
    x *= PERCEPTUAL_RANGE;
    const int3 is_bright = x > PU_ENCODED_MIDDLE_LIMIT;
    const float3 power =
        exp(is_bright ? (x - PU_LOG_OFFSET) * (1 / PU_LOG_GAIN)
                      : log((x + PU_POWER_OFFSET) * (1 / PU_POWER_GAIN)) * (1 / PU_EXPONENT));
    return is_bright                    ? power - PU_LOG_SHIFT
           : x <= PU_ENCODED_DARK_LIMIT ? x * (1 / PU_SLOPE)
                                        : power;
}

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

/* Fills the network's first tensor. Pixels outside the colour's box become 0: they are either
 * padding, or of no effect on this tile's result. */
CLF_INLINE void encode_inputs(SOURCE_PARAMETERS, clf_image exposure, int exposure_channel,
                              float scale, int transfer, int is_hdr, int is_signed,
                              clf_image tensor)
{
    /* The rows are taken from the bottom up, because the exposure has just read the last ones, and
     * so they are still in the cache. */
    int2 at = own_pixel(tensor);
    at.y = 2 * tensor.origin.y + tensor.extent.y - 1 - at.y;
    if (!holds(tensor, at))
        return;
    float3 c = 0, a = 0, n = 0;
    if (holds(color, at)) {
        source sources[3];
        GATHER_SOURCES(sources);
        float3 read[3];
        scale = find_scale(exposure, exposure_channel, scale);
        read_sources(sources, at, read);
        c = is_signed ? from_signed(read[0], color.type, scale)
                      : encode(within(scale * read[0], 0, is_hdr ? FLT_MAX : 1), transfer);
        a = within(read[1], 0, 1);
        n = from_signed(read[2], normal.type, 1);
    }
    float values[PLANE] = {0};
    put_three(values, c);
    put_three(values + 3, a);
    put_three(values + 6, n);
    store_plane(tensor, at, 0, values);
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

/* Writes the network's result to `count` channels of the output, from channel `first` on. If the
 * host defines COPIES_REST as 1, all other channels are copied from the input. */
CLF_INLINE void decode_output(clf_image in, int first, int count, clf_image exposure,
                              int exposure_channel, float scale, int transfer, int is_hdr,
                              int is_signed, clf_image tensor, clf_image out)
{
    const int2 at = own_pixel(out);
    if (!holds(out, at))
        return;
    const long result = tensor_index(tensor, at, 0), to = pixel_index(out, at);
    float3 c = (float3)(clf_load(tensor, result), clf_load(tensor, result + 1),
                        clf_load(tensor, result + 2));
    c = decode(within(c, 0, FLT_MAX), transfer);
    if (count == 1)
        c = (c.x + c.y + c.z) * (1 / 3.0f);
    c = within(is_signed ? 2 * c - 1 : c, -1, is_hdr ? FLT_MAX : 1);
    scale = find_scale(exposure, exposure_channel, scale);
    c *= scale != 0 ? clamp(1 / scale, -FLT_MAX, FLT_MAX) : 0;
    const float largest = out.type == CLF_F16 ? LARGEST_HALF : FLT_MAX;
    if (out.type < CLF_F16)
        c = (is_signed ? c / 2 + 0.5f : c) * type_span(out.type) + type_least(out.type);
    else
        c = within(c, -largest, largest);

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
            copy_bits(in, pixel_index(in, at) + channel, out, to + channel);
    }
}
