/* The two kernels of the automatic exposure. In survey_bins each work-group sums the luminance of
 * one bin, and counts its repairs. In `expose` a single work-group then reduces all the bins of a
 * layer, which are few, to one pixel. Each layer has BIN_CHANNELS channels in both results. */
#include "source.cl"

#define GROUP ((int)CLF_GROUP_SIZE(0))

/* A work-item of `expose` loads this many bins at a time, so that the loads overlap. */
#define BATCH 8

/* Sums a value over the work-group, whose size must be a power of two. Only work-item 0 gets the
 * total. */
CLF_INLINE float4 group_total(float4 own, local float4 *shared)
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
                            local float4 *shared)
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
    const float4 total = group_total((float4)(luminance, repairs, 0, 0), shared);
    if (get_local_id(0) == 0) {
        const long index = pixel_index(bins, bin) + layer * BIN_CHANNELS;
        const bool overflows = !REPAIRS && total.x > FLT_MAX / (size.x * size.y) * OVERFLOW_MARGIN;
        clf_store(bins, index, overflows ? INFINITY : fmin(total.x, FLT_MAX));
        clf_store(bins, index + 1, total.y);
    }
}

/* Writes the scale to a layer's first channel, and the number of repairs to its second. */
CLF_INLINE void expose(clf_image bins, clf_image out, local float4 *shared)
{
    const int item = get_local_id(0), count = bins.extent.x * bins.extent.y;
    const int channel = clf_group_id(0) * BIN_CHANNELS;
    /* x sums the logarithms, y counts the bins that are not dark, and z counts the repairs. */
    float4 sums = 0;
    for (int first = item; first < count; first += BATCH * GROUP) {
        CLF_UNROLL
        for (int i = 0; i < BATCH; i++) {
            const uint bin = min(first + i * GROUP, count - 1);
            const long index = clf_index(bins, bin % bins.extent.x * bins.channels + channel,
                                         bin / bins.extent.x, 0);
            const float luminance = clf_load(bins, index), is_lit = luminance > DARK_LUMINANCE;
            const float4 own =
                (float4)(log2(is_lit > 0 ? luminance : 1), is_lit, clf_load(bins, index + 1), 0);
            sums += first + i * GROUP < count ? own : 0;
        }
    }
    sums = group_total(sums, shared);
    if (item == 0) {
        clf_store(out, channel, sums.y > 0 ? MIDDLE_GREY / exp2(sums.x / sums.y) : 1);
        clf_store(out, channel + 1, sums.z);
    }
}
