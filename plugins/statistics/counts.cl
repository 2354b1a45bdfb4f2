/* Stores the 64-bit counts of a histogram, and adds up their parts. */
#include "shared.h"

CLF_INLINE void store_count(clf_image out, int bin, int row, ulong count)
{
    const long index = clf_index(out, bin * COUNT_WORDS, row, 0);
    clf_store_bits(out, index, (uint)count);
    clf_store_bits(out, index + 1, (uint)(count >> 32));
}

/* A work-group takes `width` bins. If it has more work-items than that, they form layers, which
 * take the parts in turn and meet in local memory. */
CLF_INLINE void add_parts(clf_image parts, clf_image out, int width, local ulong *shared)
{
    const int item = get_local_id(0), row = clf_group_id(1), layers = max(GROUP / width, 1);
    const int first = clf_group_id(0) * width + item % width;
    for (int bin = first; bin < first + (GROUP > 1 ? 1 : width); bin++) {
        ulong count = 0;
#pragma unroll 8
        for (int part = item / width; part < parts.extent.z; part += layers)
            count += clf_load_bits(parts, clf_index(parts, bin, row, part));
        if (GROUP > 1) {
            shared[item] = count;
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = 1; item < width && i < layers; i++)
                count += shared[i * width + item];
        }
        if (item < width)
            store_count(out, bin, row, count);
    }
}
