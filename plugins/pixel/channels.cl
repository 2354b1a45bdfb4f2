/* The kernel of `channels`. Each work-item takes one pixel, so that it finds the pixel's place only
 * once for all the channels. */

CLF_INLINE void pick_channels(clf_image in, clf_image out, CLF_READ_ONLY int *picks)
{
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= out.extent.x)
        return;
    const long from = clf_index(in, x * in.channels, y, z);
    const long to = clf_index(out, x * out.channels, y, z);
    for (int channel = 0; channel < out.channels; channel++)
        clf_copy_sample(out, to + channel, in, from + picks[channel]);
}
