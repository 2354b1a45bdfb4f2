/* The kernels of the filters in stranger.c. They index samples without the usual helpers. */

CLF_INLINE long own_index(clf_image image)
{
    return clf_index(image, get_global_id(0), get_global_id(1), get_global_id(2));
}

CLF_INLINE bool has_work(clf_image out)
{
    return get_global_id(0) < clf_row_samples(out);
}

CLF_INLINE void twice_by_index(clf_image in, clf_image out, int unused)
{
    if (has_work(out))
        clf_store(out, own_index(out), 2 * clf_load(in, own_index(in)));
}

CLF_INLINE void add_to_output(clf_image in, clf_image out, int unused)
{
    if (has_work(out))
        clf_store(out, own_index(out), clf_load(out, own_index(out)) + clf_load(in, own_index(in)));
}

/* This kernel is right on its own, but it reads back its output, which fusion would have changed.
 */
CLF_INLINE void twice_by_reading(clf_image in, clf_image out, int unused)
{
    if (!has_work(out))
        return;
    clf_store(out, own_index(out), clf_load(in, own_index(in)));
    clf_store(out, own_index(out), 2 * clf_load(out, own_index(out)));
}

CLF_INLINE void twice_slowly(clf_image in, clf_image out, int effort)
{
    if (!has_work(out))
        return;
    volatile float value = clf_load(in, own_index(in));
    for (int i = 0; i < effort; i++)
        value = value + 0;
    clf_store(out, own_index(out), effort > 1 ? 2 * value : value);
}
