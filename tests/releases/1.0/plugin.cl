CLF_INLINE void smear(clf_image in, clf_image out, clf_border border, CLF_READ_ONLY float *weights)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    float sum = 0;
    CLF_UNROLL
    for (int tap = 0; tap < TAPS; tap++)
        sum += weights[tap] * clf_read(in, site + (int4)(tap - 1, 0, 0, 0), border);
    clf_write(out, site, sum);
}

CLF_INLINE void copy(clf_image in, clf_image out)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site, clf_read(in, site, (clf_border){CLF_NEAREST, 0}));
}
