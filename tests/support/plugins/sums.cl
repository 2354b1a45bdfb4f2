/* The kernels of the filters in sums.c, whose summaries say what they compute. */
#define EDGE ((clf_border){CLF_NEAREST, 0})

/* Returns the largest sample of a view along the axes that `is_along` marks with -1. */
CLF_INLINE float largest_along(clf_image in, int4 site, int3 is_along)
{
    const int3 first = select(site.xyz, in.origin.xyz, is_along);
    const int3 count = select((int3)(1), in.extent.xyz, is_along);
    float largest = -INFINITY;
    for (int z = 0; z < count.z; z++)
        for (int y = 0; y < count.y; y++)
            for (int x = 0; x < count.x; x++)
                largest =
                    fmax(largest, clf_read(in, (int4)(first + (int3)(x, y, z), site.w), EDGE));
    return largest;
}

CLF_INLINE void brightest(clf_image in, clf_image out)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site, largest_along(in, site, out.extent.xyz == 1));
}

CLF_INLINE void tally(clf_image in, clf_image mask, int has_mask, clf_image out)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    float count = 0;
    for (int z = 0; z < in.extent.z; z++)
        for (int y = 0; y < in.extent.y; y++)
            for (int x = 0; x < in.extent.x; x++) {
                const int4 at = (int4)(in.origin.xyz + (int3)(x, y, z), 0);
                count += clf_read(in, at, EDGE) == site.x &&
                         (!has_mask || clf_read(mask, at, EDGE) != 0);
            }
    clf_write(out, site, count);
}

/* `rows` has the largest sample of each row, or else is the input, which must then be whole. */
CLF_INLINE void headroom(clf_image in, clf_image rows, clf_image out)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site,
                  largest_along(rows, site, (int3)(-1, 0, 0)) - clf_read(in, site, EDGE));
}

CLF_INLINE void shear(clf_image in, int block, clf_image out)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site, clf_read(in, site + site.x / block * (int4)(0, 1, 1, 0), EDGE));
}
