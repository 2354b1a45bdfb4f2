/* The kernel of `concat`. It only copies, so each work-item takes one output sample. */

CLF_INLINE void concat(clf_image in, clf_image with, clf_image out)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    const long to = clf_site_index(out, site);
    if (site.w < in.channels)
        clf_copy_sample(out, to, in, clf_site_index(in, site));
    else
        clf_copy_sample(out, to, with, clf_site_index(with, site - (int4)(0, 0, 0, in.channels)));
}
