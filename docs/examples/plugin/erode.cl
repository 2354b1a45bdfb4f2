CLF_INLINE void erode(clf_image in, clf_image out, clf_border border, int radius)
{
    int4 site; /* x, y, z and channel */
    if (!clf_work_site(out, &site))
        return;
    float least = INFINITY;
    for (int y = -radius; y <= radius; y++)
        for (int x = -radius; x <= radius; x++)
            least = fmin(least, clf_read(in, site + (int4)(x, y, 0, 0), border));
    clf_write(out, site, least);
}
