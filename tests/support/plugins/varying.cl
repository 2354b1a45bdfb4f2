CLF_INLINE void lift(clf_image in, clf_image out, global const float *table, float by)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site, clf_read(in, site, (clf_border){CLF_NEAREST, 0}) + *table * by);
}
