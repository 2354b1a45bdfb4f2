/* The kernels of `sum_to_beauty`; sums.c explains the method. In rescale_passes each work-item
 * takes one pixel, and in survey_sums one bin of the exposure. `terms` has TERM_FIELDS numbers for
 * each term, and the terms of one beauty follow each other. */
#include "source.cl"

#define FIELD(term, field) terms[(term)*TERM_FIELDS + (field)]

CLF_INLINE float3 load_layer(clf_image image, int2 at, int first)
{
    const long index = pixel_index(image, at) + first;
    return (float3)(clf_load(image, index), clf_load(image, index + 1), clf_load(image, index + 2));
}

CLF_INLINE float3 finite_or_zero(float3 values)
{
    return fabs(values) <= FLT_MAX ? values : 0;
}

/* Returns the number of the first term after `begin` that has another beauty. */
CLF_INLINE int end_of_beauty(CLF_READ_ONLY int *terms, int begin, int count)
{
    int end = begin + 1;
    while (end < count && FIELD(end, TERM_BEAUTY) == FIELD(begin, TERM_BEAUTY))
        end++;
    return end;
}

/* Returns what the noisy terms lack of the noisy beauty, or 0 where any of them is not finite. */
CLF_INLINE float3 rest_of(clf_image in, int2 at, CLF_READ_ONLY int *terms, int begin, int end)
{
    float3 rest = load_layer(in, at, FIELD(begin, TERM_BEAUTY));
    for (int i = begin; i < end; i++) {
        const float3 pass = load_layer(in, at, FIELD(i, TERM_PASS));
        rest -= FIELD(i, TERM_TINT) < 0 ? pass : pass * load_layer(in, at, FIELD(i, TERM_TINT));
    }
    return finite_or_zero(rest);
}

/* A colour pass is read from the output if it has been denoised too. */
CLF_INLINE float3 final_tint(clf_image in, clf_image out, int2 at, int first)
{
    if (first < 0)
        return 1;
    return finite_or_zero(first < out.channels ? load_layer(out, at, first)
                                               : load_layer(in, at, first));
}

CLF_INLINE void rescale_terms(clf_image in, clf_image out, int2 at, CLF_READ_ONLY int *terms,
                              int begin, int end)
{
    float3 wanted =
        load_layer(out, at, FIELD(begin, TERM_BEAUTY)) - rest_of(in, at, terms, begin, end);
    float3 sum = 0, scalable = 0;
    for (int i = begin; i < end; i++) {
        const float3 tint = final_tint(in, out, at, FIELD(i, TERM_TINT));
        const float3 light = tint * load_layer(out, at, FIELD(i, TERM_PASS));
        sum += tint >= DARKEST_TINT ? light : 0;
        wanted -= tint >= DARKEST_TINT ? 0 : light;
        scalable += tint >= DARKEST_TINT ? (float3)1 : 0;
    }
    const float largest = out.type == CLF_F16 ? LARGEST_HALF : FLT_MAX;
    for (int i = begin; i < end; i++) {
        const float3 tint = final_tint(in, out, at, FIELD(i, TERM_TINT));
        float3 pass = load_layer(out, at, FIELD(i, TERM_PASS));
        /* Passes that are all black have no proportions, and get equal shares. */
        const float3 share = sum > DARKEST_SUM ? pass / sum : 1 / (scalable * tint);
        pass = tint >= DARKEST_TINT ? fmin(fmax(wanted, 0) * share, largest) : pass;
        const long index = pixel_index(out, at) + FIELD(i, TERM_PASS);
        clf_store(out, index, pass.x);
        clf_store(out, index + 1, pass.y);
        clf_store(out, index + 2, pass.z);
    }
}

/* Both kernels have the same parameters. `width` and `height` are those of the whole image. */
CLF_INLINE void rescale_passes(clf_image in, int width, int height, CLF_READ_ONLY int *terms,
                               int count, clf_image out)
{
    const int2 at = own_pixel(out);
    if (!holds(out, at))
        return;
    for (int begin = 0, end; begin < count; begin = end) {
        end = end_of_beauty(terms, begin, count);
        rescale_terms(in, out, at, terms, begin, end);
    }
}

/* Returns 1 in x if some beauty has less light in this pixel than its terms, and 1 in y if some
 * beauty has more. */
CLF_INLINE float2 survey_pixel(clf_image in, int2 at, CLF_READ_ONLY int *terms, int count)
{
    bool has_excess = false, has_rest = false;
    for (int begin = 0, end; begin < count; begin = end) {
        end = end_of_beauty(terms, begin, count);
        const float3 rests = rest_of(in, at, terms, begin, end);
        const float3 beauty = fabs(load_layer(in, at, FIELD(begin, TERM_BEAUTY)));
        const float rest = rests.x + rests.y + rests.z;
        const float allowed = SUM_TOLERANCE * (beauty.x + beauty.y + beauty.z) + SUM_FLOOR;
        has_excess |= -rest > allowed;
        has_rest |= rest > allowed;
    }
    return (float2)(has_excess, has_rest);
}

CLF_INLINE void survey_sums(clf_image in, int width, int height, CLF_READ_ONLY int *terms,
                            int count, clf_image bins)
{
    const int2 bin = own_pixel(bins);
    if (!holds(bins, bin))
        return;
    const long2 size = (long2)(width, height), all_bins = (size + (BIN_SIDE - 1)) / BIN_SIDE;
    const int2 begin = convert_int2(convert_long2(bin) * size / all_bins);
    const int2 end = convert_int2(convert_long2(bin + 1) * size / all_bins);
    float2 counts = 0;
    for (int y = begin.y; y < end.y; y++)
        for (int x = begin.x; x < end.x; x++)
            counts += survey_pixel(in, (int2)(x, y), terms, count);
    const long index = pixel_index(bins, bin) + bins.channels - SUM_CHANNELS;
    for (int i = 0; i < SUM_CHANNELS; i++)
        clf_store(bins, index + i, i == EXCESS_COUNT ? counts.x : i == REST_COUNT ? counts.y : 0);
}
