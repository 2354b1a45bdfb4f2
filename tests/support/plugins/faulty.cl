/* The mean of a sample and its neighbours two columns away, with a choice of mistakes. */

/* These values follow the order of the choices of the parameter `fault` in faulty.c. */
enum { NONE, HALO, WRAP, RESULT, UNWRITTEN, OVERREAD, OVERRUN, VARIANT, SYNTAX, ROUNDING, ORIGIN };

CLF_INLINE void faulty(clf_image in, clf_image out, clf_border border, int fault)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    const int4 step = (int4)(2, 0, 0, 0);
    const bool is_last = site.x == out.origin.x + out.extent.x - 1;
    float sum = clf_read(in, site - step, border) + clf_read(in, site, border) +
                clf_read(in, site + step, border);
    /* These two leave the whole image's result right, and change that of most tiles. */
    if (fault == ROUNDING && out.origin.x > 0)
        sum *= 1 + FLT_EPSILON;
    if (fault == ORIGIN && out.origin.x > 0)
        sum /= 2;
    if (fault == OVERREAD)
        sum += 0 * clf_load(in, clf_row_samples(in));
    if (fault == OVERRUN && is_last)
        clf_write(out, site + (int4)(1, 0, 0, 0), 0);
    if (fault != UNWRITTEN || site.x != 32)
        clf_write(out, site, sum / (fault == RESULT ? 3.001f : 3));
}
