/* The kernel of `normalize`. Each work-item takes one pixel, because it needs the sum of all the
 * channels. */

CLF_INLINE void normalize_channels(clf_image in, clf_image out)
{
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= out.extent.x)
        return;
    const long from = clf_index(in, x * in.channels, y, z);
    const long to = clf_index(out, x * out.channels, y, z);
    float sum = 0;
    for (int channel = 0; channel < in.channels; channel++)
        sum += clf_load(in, from + channel);
    for (int channel = 0; channel < in.channels; channel++)
        clf_store(out, to + channel, sum == 0 ? 0 : clf_load(in, from + channel) / sum);
}
