/* The kernels of `maxpool` and `upsample`. They do next to no arithmetic, so each work-item takes
 * one output sample. */

CLF_INLINE void maxpool(clf_image in, clf_image out)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    float largest = -INFINITY;
    long largest_integer = LONG_MIN;
    CLF_UNROLL
    for (int i = 0; i < 4; i++) {
        const long from = clf_site_index(in, (int4)(2 * site.xy + (int2)(i % 2, i / 2), site.zw));
        const float value = clf_load(in, from);
        largest = value > largest || value != value ? value : largest;
        largest_integer = max(largest_integer, clf_load_integer(in, from));
    }
    /* The type is a constant, so the compiler drops the maximum that is not stored. */
    if (in.type == CLF_U32 || in.type == CLF_I32)
        clf_store_integer(out, clf_site_index(out, site), largest_integer);
    else
        clf_write(out, site, largest);
}

CLF_INLINE void upsample(clf_image in, clf_image out)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_copy_sample(out, clf_site_index(out, site), in,
                        clf_site_index(in, (int4)(site.xy / 2, site.zw)));
}
