/* The way into the network and out of it, with a work-item for each pixel. */
#include "source.cl"

/* As in denoise.h. */
enum { LINEAR, SRGB, PERCEPTUAL, LOGARITHMIC };

/* The encoded value of 65504, which becomes 1. */
#define PERCEPTUAL_RANGE  3.13511904f
#define LOGARITHMIC_RANGE 11.0898818f

/* Powers are taken through exp and log, which is many times faster on a CPU. */
CLF_INLINE float3 encode(float3 y, int transfer)
{
    if (transfer == SRGB)
        return y <= 0.0031308f ? 12.92f * y : 1.055f * exp(log(y) * (1 / 2.4f)) - 0.055f;
    if (transfer == LOGARITHMIC)
        return log(1 + y) * (1 / LOGARITHMIC_RANGE);
    if (transfer == LINEAR)
        return y;
    const int3 is_bright = y > 0.0322087631f;
    const float3 logarithm = log(is_bright ? y + 0.00626026094f : y);
    const float3 dim = y <= 1.57945760e-6f
                           ? 1412.83765f * y
                           : 1.64593172f * exp(0.431384981f * logarithm) - 0.00294139609f;
    return (is_bright ? 0.192653254f * logarithm + 0.998620152f : dim) * (1 / PERCEPTUAL_RANGE);
}

CLF_INLINE float3 decode(float3 x, int transfer)
{
    if (transfer == SRGB)
        return x <= 0.04045f ? x * (1 / 12.92f) : exp(2.4f * log((x + 0.055f) * (1 / 1.055f)));
    if (transfer == LOGARITHMIC)
        return exp(LOGARITHMIC_RANGE * x) - 1;
    if (transfer == LINEAR)
        return x;
    x *= PERCEPTUAL_RANGE;
    const int3 is_bright = x > 0.370974749f;
    const float3 power =
        exp(is_bright ? (x - 0.998620152f) * (1 / 0.192653254f)
                      : log((x + 0.00294139609f) * (1 / 1.64593172f)) * (1 / 0.431384981f));
    return is_bright ? power - 0.00626026094f : x <= 0.00223151711f ? x * (1 / 1412.83765f) : power;
}

CLF_INLINE float3 within(float3 values, float least, float most)
{
    values = values > least ? values : least;
    return values < most ? values : most;
}

/* From -1 to 1, or from an integer type's range, to 0 to 1. */
CLF_INLINE float3 from_signed(float3 values, int type, float scale)
{
    return within(scale * (type < CLF_F16 ? 2 * values - 1 : values), -1, 1) / 2 + 0.5f;
}

/* The padding, and all that no output of this tile depends on, becomes 0. */
CLF_INLINE void encode_inputs(SOURCE_PARAMETERS, clf_image exposure, float scale, int transfer,
                              int is_hdr, int is_signed, clf_image tensor)
{
    const int2 at = own_pixel(tensor);
    if (!holds(tensor, at))
        return;
    float3 c = 0, a = 0, n = 0;
    if (holds(color, at)) {
        const source sources[3] = SOURCES;
        float3 read[3];
        scale = scale != 0 ? scale : clf_load(exposure, 0);
        read_sources(sources, at, read);
        c = is_signed ? from_signed(read[0], color.type, scale)
                      : encode(within(scale * read[0], 0, is_hdr ? FLT_MAX : 1), transfer);
        a = within(read[1], 0, 1);
        n = from_signed(read[2], normal.type, 1);
    }
    const float values[PLANE] = {c.x, c.y, c.z, a.x, a.y, a.z, n.x, n.y, n.z};
    store_plane(tensor, at, 0, values);
}

CLF_INLINE void copy_bits(clf_image in, long from, clf_image out, long to)
{
    switch (clf_sample_bytes(in.type)) {
    case 1: out.data[to] = in.data[from]; break;
    case 2: ((global ushort *)out.data)[to] = ((global ushort *)in.data)[from]; break;
    default: ((global uint *)out.data)[to] = ((global uint *)in.data)[from];
    }
}

CLF_INLINE void decode_output(clf_image in, int first, int count, clf_image exposure, float scale,
                              int transfer, int is_hdr, int is_signed, clf_image tensor,
                              clf_image out)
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
    scale = scale != 0 ? scale : clf_load(exposure, 0);
    c *= scale != 0 ? 1 / scale : 0;
    if (out.type < CLF_F16)
        c = (is_signed ? c / 2 + 0.5f : c) * type_span(out.type) + type_least(out.type);
    else
        c = within(c, -FLT_MAX, out.type == CLF_F16 ? 65504 : FLT_MAX);

    for (int channel = 0; channel < out.channels; channel++) {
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
