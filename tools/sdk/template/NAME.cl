/* This runs once for each output sample. It reads and writes floats, whatever the image's type. */
CLF_INLINE void stencil(clf_image in, clf_image out, clf_border border, int radius)
{
    int4 site; /* the sample's x, y, z and channel */
    if (!clf_work_site(out, &site))
        return;
    float result = 0;
    for (int y = -radius; y <= radius; y++)
        for (int x = -radius; x <= radius; x++)
            result += clf_read(in, site + (int4)(x, y, 0, 0), border);
    clf_write(out, site, result / ((2 * radius + 1) * (2 * radius + 1)));
}
