/* Kernels for looper.c. All but `finish` run as one work-item. */

CLF_INLINE void set(global int *cell, int value)
{
    *cell = value;
}

/* Counts a round, and asks for another until there have been `rounds`. */
CLF_INLINE void count(global int *counter, int rounds, global int *flag)
{
    if (++*counter < rounds)
        *flag = 1;
}

CLF_INLINE void add(global int *to, global int *from)
{
    *to += *from;
}

CLF_INLINE void finish(clf_image in, global int *sum, clf_image out)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_write(out, site, clf_read(in, site, (clf_border){0}) + *sum);
}
