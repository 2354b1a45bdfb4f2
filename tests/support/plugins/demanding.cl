/* Kernels for demanding.c. Those that take no image run as one work-item. */

CLF_INLINE void set(global int *cell, int value)
{
    *cell = value;
}

CLF_INLINE void sum_of(global int *to, global const int *a, global const int *b)
{
    *to = *a + *b;
}

CLF_INLINE void accumulate(global int *sum, global const int *cell, global const int *round)
{
    *sum = *cell + (*round ? *sum : 0);
}

CLF_INLINE void add_cell(clf_image in, global const int *cell, clf_image out)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site, clf_read(in, site, (clf_border){0}) + *cell);
}

CLF_INLINE void look_for_large(clf_image in, float limit, global int *flag)
{
    int4 site;
    if (clf_work_site(in, &site) && clf_read(in, site, (clf_border){0}) > limit)
        *flag = 1;
}

/* A sample beyond the limit gives a wrong result, which must never reach the user. */
CLF_INLINE void double_up_to(clf_image in, float limit, clf_image out)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    const float value = clf_read(in, site, (clf_border){0});
    clf_write(out, site, value > limit ? -1 : 2 * value);
}

CLF_INLINE void copy(clf_image in, clf_image out)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site, clf_read(in, site, (clf_border){0}));
}

/* The nearest border leads to the corners of the view, which are the slice's only if it is whole.
 */
CLF_INLINE void subtract_corners(clf_image in, clf_image room, clf_image out)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    const clf_border nearest = {CLF_NEAREST};
    const int4 far = (int4)(1 << 20, 1 << 20, 0, 0);
    const float corners = clf_read(in, site - far, nearest) + clf_read(in, site + far, nearest);
    clf_write(out, site, clf_read(in, site, nearest) - corners);
}
