/* Each work-item takes one sample. The bits of a u32 are its value, and no float rounds them. */

#define UNREACHED UINT_MAX

/* Returns the index of a site, or of the nearest one inside the image. */
CLF_INLINE long index_of(clf_image image, int4 site)
{
    const int3 at = clamp(site.xyz - image.origin, (int3)0, image.extent - 1);
    return clf_index(image, at.x * image.channels + site.w, at.y, at.z);
}

CLF_INLINE void start(clf_image in, clf_image out)
{
    int4 site;
    if (clf_work_site(out, &site))
        clf_store_bits(out, index_of(out, site),
                       clf_load(in, index_of(in, site)) == 0 ? 0 : UNREACHED);
}

CLF_INLINE void spread(clf_image from, clf_image to, global int *changed)
{
    int4 site;
    if (!clf_work_site(to, &site))
        return;
    const uint before = clf_load_bits(from, index_of(from, site));
    uint distance = before;
    for (int axis = 0; axis < 3; axis++) {
        const int4 step = (int4)(axis == 0, axis == 1, axis == 2, 0);
        const uint nearest = min(clf_load_bits(from, index_of(from, site - step)),
                                 clf_load_bits(from, index_of(from, site + step)));
        distance = min(distance, add_sat(nearest, 1u));
    }
    clf_store_bits(to, index_of(to, site), distance);
    if (distance != before)
        atomic_xchg(changed, 1);
}
