CLF_INLINE void paint(clf_image in, clf_image out)
{
    const clf_border wrap = {CLF_WRAP, 0};
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site,
                  clf_read(in, site, wrap) + clf_read(in, site + (int4)(-1, 0, 0, 1), wrap));
}
