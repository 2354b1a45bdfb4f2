/* The kernel of `reorient`. It only copies, so each work-item takes one output sample. */

/* Each of `along_x`, `along_y` and `along_z` names the output's axis, from 1, that an axis of the
 * input runs along. A negative one runs against it. `position` counts from the corner of the
 * output's box, whose `extent` the input's box has too. */
CLF_INLINE int source_position(int3 position, int3 extent, int along)
{
    const int3 counted = along < 0 ? extent - 1 - position : position;
    return abs(along) == 1 ? counted.x : abs(along) == 2 ? counted.y : counted.z;
}

CLF_INLINE void reorient(clf_image in, clf_image out, int along_x, int along_y, int along_z)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    const int3 at = site.xyz - out.origin;
    const int x = source_position(at, out.extent, along_x);
    const int y = source_position(at, out.extent, along_y);
    const int z = source_position(at, out.extent, along_z);
    clf_write(out, site, clf_load(in, clf_index(in, x * in.channels + site.w, y, z)));
}
