/* The kernel that crops and converts 32-bit integers. Each work-item takes one sample. */

/* `terms` holds the scale and the offset, which exact.c keeps too small for an overflow. With
 * IS_SCALED at 0 they are 1 and 0. */
CLF_INLINE void map_integers(clf_image in, clf_image out, CLF_READ_ONLY long *terms)
{
    const int sample = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (sample >= clf_row_samples(out))
        return;
    const long from = clf_index(in, sample, y, z), to = clf_index(out, sample, y, z);
    if (IS_SCALED)
        clf_store_integer(out, to, clf_load_integer(in, from) * terms[0] + terms[1]);
    else if (in.type == out.type)
        clf_copy_sample(out, to, in, from);
    else
        clf_store_integer(out, to, clf_load_integer(in, from));
}
