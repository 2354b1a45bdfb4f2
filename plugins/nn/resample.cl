/* The kernels of `maxpool` and `upsample`. They do next to no arithmetic, so each work-item takes
 * one output sample. */

/* Every site that is read lies inside the image, so any border will do. */
#define NO_BORDER ((clf_border){CLF_NEAREST, 0})

CLF_INLINE void maxpool(clf_image in, clf_image out)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    float largest = -INFINITY;
    CLF_UNROLL
    for (int i = 0; i < 4; i++) {
        const float value =
            clf_read(in, (int4)(2 * site.xy + (int2)(i % 2, i / 2), site.zw), NO_BORDER);
        largest = value > largest || value != value ? value : largest;
    }
    clf_write(out, site, largest);
}

CLF_INLINE void upsample(clf_image in, clf_image out)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site, clf_read(in, (int4)(site.xy / 2, site.zw), NO_BORDER));
}
