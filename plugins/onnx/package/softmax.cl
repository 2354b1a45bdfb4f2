/* The softmax of each pixel's channels. A work-item takes one pixel, and subtracts its largest
 * sample so that no power overflows. */

CLF_INLINE void softmax(clf_image in, clf_image out)
{
    const int x = get_global_id(0), y = clf_group_id(1), z = clf_group_id(2);
    if (x >= out.extent.x)
        return;
    const int first = x * in.channels, end = first + in.channels;
    float largest = -INFINITY, sum = 0;
    for (int i = first; i < end; i++)
        largest = fmax(largest, clf_load(in, clf_index(in, i, y, z)));
    for (int i = first; i < end; i++)
        sum += exp(clf_load(in, clf_index(in, i, y, z)) - largest);
    for (int i = first; i < end; i++)
        clf_store_at(out, (int3)(i, y, z),
                     exp(clf_load(in, clf_index(in, i, y, z)) - largest) / sum);
}
