/* One pass of `brightest`. Each work-item takes one sample, and looks along one axis. */
CLF_INLINE void largest_along(clf_image in, clf_image out, int axis, int radius, clf_border border)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    const int4 step = (int4)(axis == 0, axis == 1, 0, 0);
    float largest = -INFINITY;
    for (int i = -radius; i <= radius; i++)
        largest = fmax(largest, clf_read(in, site + i * step, border));
    clf_write(out, site, largest);
}
