/* The kernel of `slant`. Sites count in the whole image, so it need not know about tiles. The
 * input's view holds every sample that the tile reads, so a site outside it is outside the image.
 */
CLF_INLINE void slant(clf_image in, clf_image out, int step)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    const clf_border zero = {CLF_CONSTANT, 0};
    clf_write(out, site, clf_read(in, site - (int4)(step * site.y, 0, 0, 0), zero));
}
