/* `denoise` in plain C. The encoding and the decoding here are what signal.cl computes on a
 * device. */
#include "denoise.h"

#include "common/srgb.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Clamps a value, and counts NaN as 0. */
static double within(double value, double least, double most)
{
    return fmin(fmax(isnan(value) ? 0 : value, least), most);
}

/* Applies a transfer function to linear light. */
static double encode(double y, transfer_function curve)
{
    switch (curve) {
    case SRGB:
        return y <= CLF_SRGB_LINEAR_LIMIT
                   ? CLF_SRGB_SLOPE * y
                   : CLF_SRGB_GAIN * pow(y, 1.0 / CLF_SRGB_GAMMA) - CLF_SRGB_OFFSET;
    case LOGARITHMIC: return log1p(y) / LOGARITHMIC_RANGE;
    case PERCEPTUAL:
        return (y <= PU_DARK_LIMIT     ? PU_SLOPE * y
                : y <= PU_MIDDLE_LIMIT ? PU_POWER_GAIN * pow(y, PU_EXPONENT) - PU_POWER_OFFSET
                                       : PU_LOG_GAIN * log(y + PU_LOG_SHIFT) + PU_LOG_OFFSET) /
               PERCEPTUAL_RANGE;
    default: return y;
    }
}

/* Applies the inverse of a transfer function. */
static double decode(double x, transfer_function curve)
{
    switch (curve) {
    case SRGB:
        return x <= CLF_SRGB_ENCODED_LIMIT
                   ? x / CLF_SRGB_SLOPE
                   : pow((x + CLF_SRGB_OFFSET) / CLF_SRGB_GAIN, CLF_SRGB_GAMMA);
    case LOGARITHMIC: return expm1(x * LOGARITHMIC_RANGE);
    case PERCEPTUAL:
        x *= PERCEPTUAL_RANGE;
        return x <= PU_ENCODED_DARK_LIMIT ? x / PU_SLOPE
               : x <= PU_ENCODED_MIDDLE_LIMIT
                   ? pow((x + PU_POWER_OFFSET) / PU_POWER_GAIN, 1.0 / PU_EXPONENT)
                   : exp((x - PU_LOG_OFFSET) / PU_LOG_GAIN) - PU_LOG_SHIFT;
    default: return x;
    }
}

/* Fills the network's input with the components of the colour and of the guides. */
static void encode_inputs(const clf_stage *stage, const job *j, const clf_array *in, double scale,
                          const clf_array *encoded)
{
    for (int64_t i = 0; i < clf_array_count(encoded); i++) {
        const clf_site site = clf_array_site(encoded, i);
        if (site.at[CLF_X] >= in->extent[CLF_X] || site.at[CLF_Y] >= in->extent[CLF_Y])
            continue;
        const bool is_color = site.channel < COMPONENTS;
        const source s = j->sources[site.channel / COMPONENTS];
        double value = source_value(stage, in, s, site.at[CLF_X], site.at[CLF_Y],
                                    (int)(site.channel % COMPONENTS));
        value = within(is_color ? scale * value : value, s.is_signed ? -1 : 0,
                       is_color && j->is_hdr ? FLT_MAX : 1);
        encoded->samples[i] = s.is_signed ? value / 2 + 0.5
                              : is_color  ? encode(value, j->transfer)
                                          : value;
    }
}

/* Writes the network's result to the colour's channels of `out`, in the units of the image. */
static void decode_output(const clf_stage *stage, const job *j, const clf_array *result,
                          double scale, const clf_array *out)
{
    const source s = j->sources[COLOR];
    const clf_type type = stage->in[COLOR]->type;
    const double largest = type == CLF_F16 ? LARGEST_HALF : FLT_MAX;
    const double inverse = scale != 0 ? within(1 / scale, -FLT_MAX, FLT_MAX) : 0;
    double offset, gain;
    find_units(type, s.is_signed, &offset, &gain);
    for (int64_t pixel = 0; pixel < clf_volume(out->extent); pixel++) {
        const int64_t width = out->extent[CLF_X];
        const int64_t padded = pixel / width * result->extent[CLF_X] + pixel % width;
        double values[COMPONENTS];
        for (int i = 0; i < COMPONENTS; i++)
            values[i] = decode(result->samples[padded * COMPONENTS + i], j->transfer);
        for (int i = 0; i < clf_min(s.count, COMPONENTS); i++) {
            double value = s.count == 1 ? (values[0] + values[1] + values[2]) / 3 : values[i];
            value = fmin(s.is_signed ? 2 * value - 1 : value, j->is_hdr ? FLT_MAX : 1) * inverse;
            out->samples[pixel * out->channels + s.first + i] =
                within(offset + gain * value, -largest, largest);
        }
    }
}

static void reference_job(const clf_stage *stage, const job *j, const clf_array *in,
                          const clf_array *out)
{
    const denoiser *d = stage->state;
    const double scale = j->exposure_channel < 0
                             ? fixed_scale(stage, j)
                             : in[d->exposure_port].samples[j->exposure_channel];
    /* The network's tensors are padded with zeros beyond the image. */
    clf_array encoded = {.channels = tensor_of(j->net, 0)->channels};
    memcpy(encoded.extent, tensor_of(j->net, 0)->extent, sizeof encoded.extent);
    clf_array result = encoded;
    result.channels = COMPONENTS;
    encoded.samples =
        calloc((size_t)(clf_array_count(&encoded) + clf_array_count(&result)), sizeof(double));
    if (!encoded.samples) {
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
        return;
    }
    result.samples = encoded.samples + clf_array_count(&encoded);
    encode_inputs(stage, j, in, scale, &encoded);
    network_reference(stage, j->net, &encoded, &result);
    decode_output(stage, j, &result, scale, out);
    free(encoded.samples);
}

void reference_denoise(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const denoiser *d = stage->state;
    if (d->copies_rest)
        memcpy(out->samples, in->samples, (size_t)clf_array_count(out) * sizeof(double));
    for (const job *j = d->jobs; j < d->jobs + d->job_count; j++) {
        reference_job(stage, j, in, out);
        if (j->is_alpha)
            reference_flat_alpha(j->sources[COLOR].first, in, out);
    }
    reference_sums(stage, in, out);
}
