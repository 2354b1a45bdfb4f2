/* The kernels of the filters in showcase.c, whose summaries say what they compute. */
#define EDGE ((clf_border){CLF_NEAREST, 0})

CLF_INLINE void peak(clf_image in, clf_image out)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    float largest = -INFINITY;
    for (int y = 0; y < in.extent.y; y++)
        for (int x = 0; x < in.extent.x; x++)
            largest = fmax(largest, clf_read(in, (int4)(x, y, 0, site.w), EDGE));
    clf_write(out, site, largest);
}

CLF_INLINE void level(clf_image in, clf_image peaks, clf_image out)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site, clf_read(in, site, EDGE) / clf_load(peaks, site.w));
}

CLF_INLINE void halve(clf_image in, clf_image out)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site, clf_read(in, site * (int4)(2, 2, 1, 1) + (int4)(1, 1, 0, 0), EDGE));
}

/* This kernel is right only if every tile starts on a multiple of four. */
CLF_INLINE void blocks(clf_image in, clf_image out)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    const int2 corner = out.origin.xy + (site.xy - out.origin.xy) / 4 * 4;
    clf_write(out, site, clf_read(in, (int4)(corner, site.zw), EDGE));
}

CLF_INLINE void butterfly(clf_image a, clf_image b, clf_image sum, clf_image difference)
{
    int4 site;
    if (!clf_work_site(sum, &site))
        return;
    clf_write(sum, site, clf_read(a, site, EDGE) + clf_read(b, site, EDGE));
    clf_write(difference, site, clf_read(a, site, EDGE) - clf_read(b, site, EDGE));
}
