/* The automatic exposure, in two steps of one group each: a bin's luminance, then their mean. */
#include "source.cl"

#define GROUP ((int)CLF_GROUP_SIZE(0))

/* Only work-item 0 gets the total. */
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

CLF_INLINE int2 bin_corner(int2 bin, int2 size)
{
    return convert_int2(convert_long2(bin) * convert_long2(size) / convert_long2((size + 15) / 16));
}

CLF_INLINE void survey_bins(clf_image color, int color_first, int color_count, clf_image albedo,
                            int albedo_first, int albedo_count, clf_image normal, int normal_first,
                            int normal_count, int width, int height, clf_image bins, local float4 *shared)
{
    const int2 bin = bins.origin.xy + (int2)(clf_group_id(0), clf_group_id(1));
    const int2 corner = bin_corner(bin, (int2)(width, height));
    const int2 size = bin_corner(bin + 1, (int2)(width, height)) - corner;
    const float3 weights = (float3)(0.212671f, 0.715160f, 0.072169f) / (size.x * size.y);
    float luminance = 0;
    int repairs = 0;
    for (int i = get_local_id(0); i < 16 * size.y; i += GROUP) {
        const int2 at = corner + (int2)(i % 16, i / 16);
        if (i % 16 >= size.x)
            continue;
        float3 c = read_source((source){color, color_first, color_count}, at, &repairs);
        read_source((source){albedo, albedo_first, albedo_count}, at, &repairs);
        read_source((source){normal, normal_first, normal_count}, at, &repairs);
        c = weights * (c > 0 ? c : 0);
        luminance += c.x + c.y + c.z;
    }
    const float4 total = group_total((float4)(luminance, repairs, 0, 0), shared);
    if (get_local_id(0) == 0) {
        clf_store(bins, pixel_index(bins, bin), fmin(total.x, FLT_MAX));
        clf_store(bins, pixel_index(bins, bin) + 1, total.y);
    }
}

CLF_INLINE void expose(clf_image bins, clf_image out, local float4 *shared)
{
    const int columns = min(GROUP, 32), item = get_local_id(0);
    float4 sums = 0; /* of logarithms, of bins with light, and of repairs */
    for (int y = item / columns; y < bins.extent.y; y += GROUP / columns) {
        for (int x = item % columns; x < bins.extent.x; x += columns) {
            const long index = pixel_index(bins, (int2)(x, y));
            const float luminance = clf_load(bins, index), is_lit = luminance > 1e-8f;
            sums += (float4)(log2(is_lit > 0 ? luminance : 1), is_lit, clf_load(bins, index + 1), 0);
        }
    }
    sums = group_total(sums, shared);
    if (item == 0) {
        clf_store(out, 0, sums.y > 0 ? 0.18f / exp2(sums.x / sums.y) : 1);
        clf_store(out, 1, sums.z);
    }
}
