/* The way into the network and out of it: the launches of signal.cl, and the same in plain C. */
#include "denoise.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PERCEPTUAL_RANGE 3.13511904
#define LARGEST_HALF     65504.0

#define MODE_OPERANDS(builder, d)                                                                  \
    CLF_VIEW(*(builder)->in[EXPOSURE_PORT]), CLF_FLOAT((d)->scale), CLF_INT((d)->transfer),        \
        CLF_INT((d)->is_hdr), CLF_INT((d)->sources[COLOR].is_signed)

void record_denoise(clf_builder *builder)
{
    const denoiser *d = builder->stage->state;
    const source *s = d->sources;
    clf_view tensors[MAX_LAYERS + 1];
    network_tensors(builder, &d->net, tensors);

    clf_kernel kernel = pixel_launch(builder, "signal.cl", "encode_inputs", &tensors[0].box);
    kernel.operands = CLF_OPERANDS(
        SOURCE_OPERANDS(builder, s[COLOR]), SOURCE_OPERANDS(builder, s[ALBEDO]),
        SOURCE_OPERANDS(builder, s[NORMAL]), MODE_OPERANDS(builder, d), CLF_VIEW(tensors[0]));
    clf_launch(builder, &kernel);
    network_record(builder, &d->net, tensors);
    kernel = pixel_launch(builder, "signal.cl", "decode_output", &builder->out[0]->box);
    kernel.operands = CLF_OPERANDS(SOURCE_OPERANDS(builder, s[COLOR]), MODE_OPERANDS(builder, d),
                                   CLF_VIEW(tensors[d->net.count]), CLF_VIEW(*builder->out[0]));
    kernel.stores = CLF_STORES_SAMPLES;
    clf_launch(builder, &kernel);
}

static double within(double value, double least, double most)
{
    return fmin(fmax(value, least), most);
}

/* A sample is `offset + gain` times its value in a float image. */
static void find_units(clf_type type, bool is_signed, double *offset, double *gain)
{
    const double span = type == CLF_U8 ? UINT8_MAX : UINT16_MAX;
    *gain = clf_type_is_float(type) ? 1 : is_signed ? span / 2 : span;
    *offset = clf_type_is_float(type) ? 0 : (type == CLF_I16 ? INT16_MIN : 0) + span - *gain;
}

double source_value(const clf_stage *stage, const clf_array *in, source s, int64_t x, int64_t y,
                    int component)
{
    const clf_border missing = {CLF_CONSTANT, NAN};
    const int64_t channel = s.first + clf_min(component, s.count - 1);
    double offset, gain, sum = 0, count = 0;
    find_units(stage->in[s.port]->type, s.is_signed, &offset, &gain);
    const double own = clf_array_read(&in[s.port], (clf_site){{x, y}, channel}, missing);
    if (isfinite(own))
        return (own - offset) / gain;
    for (int i = 0; i < 9; i++) {
        const double value = clf_array_read(
            &in[s.port], (clf_site){{x + i % 3 - 1, y + i / 3 - 1}, channel}, missing);
        sum += isfinite(value) ? value : 0;
        count += isfinite(value) != 0;
    }
    return count > 0 ? sum / count : 0;
}

static double encode(double y, transfer curve)
{
    switch (curve) {
    case SRGB: return y <= 0.0031308 ? 12.92 * y : 1.055 * pow(y, 1 / 2.4) - 0.055;
    case LOGARITHMIC: return log1p(y) / log1p(LARGEST_HALF);
    case PERCEPTUAL:
        return (y <= 1.57945760e-6  ? 1412.83765 * y
                : y <= 0.0322087631 ? 1.64593172 * pow(y, 0.431384981) - 0.00294139609
                                    : 0.192653254 * log(y + 0.00626026094) + 0.998620152) /
               PERCEPTUAL_RANGE;
    default: return y;
    }
}

static double decode(double x, transfer curve)
{
    switch (curve) {
    case SRGB: return x <= 0.04045 ? x / 12.92 : pow((x + 0.055) / 1.055, 2.4);
    case LOGARITHMIC: return expm1(x * log1p(LARGEST_HALF));
    case PERCEPTUAL:
        x *= PERCEPTUAL_RANGE;
        return x <= 0.00223151711 ? x / 1412.83765
               : x <= 0.370974749 ? pow((x + 0.00294139609) / 1.64593172, 1 / 0.431384981)
                                  : exp((x - 0.998620152) / 0.192653254) - 0.00626026094;
    default: return x;
    }
}

static void encode_inputs(const clf_stage *stage, const clf_array *in, double scale,
                          const clf_array *encoded)
{
    const denoiser *d = stage->state;
    for (int64_t i = 0; i < clf_array_count(encoded); i++) {
        const clf_site site = clf_array_site(encoded, i);
        const bool is_color = site.channel < 3;
        const source s = d->sources[site.channel / 3];
        double value =
            source_value(stage, in, s, site.at[CLF_X], site.at[CLF_Y], (int)(site.channel % 3));
        value = within(is_color ? scale * value : value, s.is_signed ? -1 : 0,
                       is_color && d->is_hdr ? FLT_MAX : 1);
        encoded->samples[i] = s.is_signed ? value / 2 + 0.5
                              : is_color  ? encode(value, d->transfer)
                                          : value;
    }
}

static void decode_output(const clf_stage *stage, const clf_array *result, double scale,
                          const clf_array *out)
{
    const denoiser *d = stage->state;
    const source s = d->sources[COLOR];
    const clf_type type = stage->in[COLOR]->type;
    double offset, gain;
    find_units(type, s.is_signed, &offset, &gain);
    for (int64_t pixel = 0; pixel < clf_volume(out->extent); pixel++) {
        double values[3];
        for (int i = 0; i < 3; i++)
            values[i] = decode(result->samples[pixel * 3 + i], d->transfer);
        for (int i = 0; i < clf_min(s.count, 3); i++) {
            double value = s.count == 1 ? (values[0] + values[1] + values[2]) / 3 : values[i];
            value = fmin(s.is_signed ? 2 * value - 1 : value, d->is_hdr ? FLT_MAX : 1) / scale;
            out->samples[pixel * out->channels + s.first + i] =
                fmin(offset + gain * value, type == CLF_F16 ? LARGEST_HALF : FLT_MAX);
        }
    }
}

void reference_denoise(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const denoiser *d = stage->state;
    const double scale = d->scale != 0 ? d->scale : in[EXPOSURE_PORT].samples[0];
    clf_array encoded = *in, result = *in;
    encoded.channels = d->net.layers[0].direct;
    result.channels = 3;
    encoded.samples =
        calloc((size_t)(clf_array_count(&encoded) + clf_array_count(&result)), sizeof(double));
    if (!encoded.samples) {
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
        return;
    }
    result.samples = encoded.samples + clf_array_count(&encoded);
    encode_inputs(stage, in, scale, &encoded);
    network_reference(stage, &d->net, &encoded, &result);
    memcpy(out->samples, in->samples, (size_t)clf_array_count(out) * sizeof(double));
    decode_output(stage, &result, scale, out);
    free(encoded.samples);
}
