/* The kernel of `concat`. It only copies, so each work-item takes one output sample. */

CLF_INLINE void concat(clf_image in, clf_image with, clf_image out)
{
    const clf_border no_border = {CLF_NEAREST, 0};
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site,
                  site.w < in.channels
                      ? clf_read(in, site, no_border)
                      : clf_read(with, site - (int4)(0, 0, 0, in.channels), no_border));
}
