/* The two kernels of the automatic exposure. In survey_bins each work-group sums the luminance of
 * one bin, and counts its repairs. In `expose` a single work-group then reduces a layer's bins,
 * which are few, to one pixel. Each layer has BIN_CHANNELS channels in both results. */
#include "source.cl"
#include "totals.h"

#define GROUP ((int)CLF_GROUP_SIZE(0))

/* A work-item of `expose` loads this many bins at a time, so that the loads overlap. */
#define BATCH 8

/* Sums a value over the work-group, whose size must be a power of two. Only work-item 0 gets the
 * total. */
CLF_INLINE float2 group_total(float2 own, local float2 *shared)
{
    const int item = get_local_id(0);
    CLF_UNROLL
    for (int upper = GROUP / 2; upper > 0; upper /= 2) {
        if (item >= upper && item < 2 * upper)
            shared[item] = own;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < upper)
            own += shared[item + upper];
    }
    return own;
}

/* Returns the first pixel of a bin in an image of `size` pixels. */
CLF_INLINE int2 bin_corner(int2 bin, int2 size)
{
    /* This is bin * size / bins, computed without leaving 32 bits. The shortfall, by which whole
     * bins would overhang the image, is below BIN_SIDE. */
    const uint2 bins = as_uint2(size + (BIN_SIDE - 1)) / BIN_SIDE,
                shortfall = BIN_SIDE * bins - as_uint2(size);
    return BIN_SIDE * bin - as_int2((as_uint2(bin) * shortfall + bins - 1) / bins);
}

/* `width` and `height` are those of the whole image. */
CLF_INLINE void survey_bins(SOURCE_PARAMETERS, int width, int height, int layer, clf_image bins,
                            local float2 *shared)
{
    const int2 bin = bins.origin.xy + (int2)(clf_group_id(0), clf_group_id(1));
    const int2 corner = bin_corner(bin, (int2)(width, height));
    const int2 size = bin_corner(bin + 1, (int2)(width, height)) - corner;
    const float3 weights = (float3)(LUMINANCE_WEIGHTS) / (size.x * size.y);
    source sources[3];
    GATHER_SOURCES(sources);
    float luminance = 0;
    int repairs = 0;
    for (int i = get_local_id(0); i < BIN_SIDE * size.y; i += GROUP) {
        const int2 at = corner + (int2)(i % BIN_SIDE, i / BIN_SIDE);
        if (i % BIN_SIDE >= size.x)
            continue;
        float3 read[3];
        repairs += read_sources(sources, at, read);
        const float3 c = weights * (read[0] > 0 ? min(read[0], FLT_MAX) : 0);
        luminance += c.x + c.y + c.z;
    }
    const float2 total = group_total((float2)(luminance, repairs), shared);
    if (get_local_id(0) == 0) {
        const long index = pixel_index(bins, bin) + layer * BIN_CHANNELS;
        const bool overflows = !REPAIRS && total.x > FLT_MAX / (size.x * size.y) * OVERFLOW_MARGIN;
        clf_store(bins, index, overflows ? INFINITY : fmin(total.x, FLT_MAX));
        clf_store(bins, index + 1, total.y);
    }
}

/* Returns the logarithm of a normal, positive float, with LOG_BITS after the point. The exponent is
 * taken apart, because a large logarithm would leave a float too few bits for those. */
CLF_INLINE int fixed_log2(float value)
{
    const int exponent = (as_int(value) >> 23) - 127;
    const float significand = as_float((as_int(value) & 0x7fffff) | as_int(1.0f));
    return exponent * (1 << LOG_BITS) + (int)rint(log2(significand) * (1 << LOG_BITS));
}

/* Writes the scale to a layer's first channel, the number of repairs to its second, and the totals
 * from which the core's merging gets the scale of several tiles. */
CLF_INLINE void expose(clf_image bins, clf_image out, local totals *shared)
{
    const int item = get_local_id(0), count = bins.extent.x * bins.extent.y;
    const int layer = clf_group_id(0), channel = layer * BIN_CHANNELS;
    totals sum = {0, 0, 0};
    for (int first = item; first < count; first += BATCH * GROUP) {
        CLF_UNROLL
        for (int i = 0; i < BATCH; i++) {
            const uint bin = min(first + i * GROUP, count - 1);
            const long index = clf_index(bins, bin % bins.extent.x * bins.channels + channel,
                                         bin / bins.extent.x, 0);
            const float luminance = clf_load(bins, index), repairs = clf_load(bins, index + 1);
            const bool is_new = first + i * GROUP < count;
            const int lit = is_new && luminance > DARK_LUMINANCE ? (isinf(luminance) ? -1 : 1) : 0;
            add_totals(&sum, fixed_log2(lit > 0 ? luminance : 1), lit, is_new ? repairs : 0);
        }
    }
    CLF_UNROLL
    for (int upper = GROUP / 2; upper > 0; upper /= 2) {
        local totals *own = shared + item;
        if (item >= upper && item < 2 * upper) {
            own->logarithms = sum.logarithms;
            own->lit = sum.lit;
            own->repairs = sum.repairs;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < upper)
            add_totals(&sum, own[upper].logarithms, own[upper].lit, own[upper].repairs);
    }
    if (item != 0)
        return;
    clf_store(out, channel, scale_of(&sum));
    clf_store(out, channel + 1, sum.repairs);
    const int first = bins.channels + layer * TOTAL_CHANNELS;
    CLF_UNROLL
    for (int i = 0; i < TOTAL_TERMS; i++) {
        clf_store(out, first + i, term_of(sum.logarithms, i) * (1.0f / (1 << LOG_BITS)));
        clf_store(out, first + TOTAL_TERMS + i, term_of(sum.lit, i));
    }
}
