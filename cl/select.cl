/* The kernel that copies some channels of one image into another. Only the core launches it.
 *
 * Each work-item copies one sample, so that neighbours in a work-group touch neighbouring memory.
 */

/* `pairs` has CLF_PAIRS pairs of a channel of `in` and the channel of `out` that it goes to. The
 * bits are copied as they are, so that even a NaN keeps them. */
CLF_INLINE void clf_select_channels(clf_image in, clf_image out, CLF_READ_ONLY int *pairs)
{
    const int x = (uint)get_global_id(0) / CLF_PAIRS, pair = (uint)get_global_id(0) % CLF_PAIRS;
    const int y = get_global_id(1), z = get_global_id(2);
    if (x >= out.extent.x)
        return;
    const long from = clf_index(in, x * in.channels + pairs[2 * pair], y, z);
    const long to = clf_index(out, x * out.channels + pairs[2 * pair + 1], y, z);
    clf_copy_sample(out, to, in, from);
}
