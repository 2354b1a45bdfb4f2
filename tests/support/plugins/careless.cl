/* The kernels of careless.c. Each work-item computes one sample. */
#include "careless.h"

#define NEAREST     ((clf_border){CLF_NEAREST, 0})
#define NEXT_COLUMN ((int4)(1, 0, 0, 0))

CLF_INLINE void stretch(clf_image in, clf_image out, int fault)
{
    int4 site;
    if (!clf_work_site(out, &site) || (fault == UNWRITTEN && site.x == 3))
        return;
    /* fmax passes over a NaN, so that poison alone would not show a reach that is too small. */
    float largest = 0;
    for (int i = 0; i < 3; i++)
        largest = fmax(largest, clf_read(in, (int4)(2 * site.x + i, site.yzw), NEAREST));
    if (fault == OVERREAD)
        largest += 0 * clf_load(in, clf_row_samples(in));
    clf_write(fault == FUSION ? clf_finished(out) : out, site, largest);
}

CLF_INLINE void pair(clf_image in, clf_image b, clf_image c, clf_image with_b, clf_image with_c,
                     int fault)
{
    int4 site;
    if (!clf_work_site(with_b, &site))
        return;
    const int4 next = (int4)(site.xyz, 0) + NEXT_COLUMN;
    const float own = clf_read(in, site, NEAREST);
    clf_write(with_b, site, own + clf_read(b, next, NEAREST));
    clf_write(with_c, site, own + clf_read(c, next, NEAREST) + (fault == SECOND_OUTPUT));
}

CLF_INLINE void relay(clf_image in, clf_image out, int fault)
{
    const int sample = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (sample >= clf_row_samples(out))
        return;
    const long from = clf_index(in, sample, y, z), to = clf_index(out, sample, y, z);
    if (fault == THROUGH_FLOAT)
        clf_store(out, to, clf_load(in, from));
    else
        clf_copy_sample(out, to, in, from);
}

CLF_INLINE void total(clf_image in, clf_image out, int fault)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    float sum = 0;
    for (int y = 0; y < in.extent.y; y++) {
        float row = 0;
        for (int x = 0; x < in.extent.x; x++)
            row += clf_load(in, clf_index(in, x * in.channels + site.w, y, site.z - in.origin.z));
        sum += row;
    }
    clf_write(out, site, sum);
}
