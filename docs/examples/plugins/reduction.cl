/* Each work-item takes one sample of the result, and walks down its column of the input's box. */

CLF_INLINE void count_above(clf_image in, clf_image out, float level)
{
    const int sample = get_global_id(0), z = get_global_id(2);
    if (sample >= clf_row_samples(out))
        return;
    int count = 0;
    for (int y = 0; y < in.extent.y; y++)
        count += clf_load(in, clf_index(in, sample, y, z)) > level;
    clf_store_integer(out, clf_index(out, sample, 0, z), count);
}
