/* Non-local means the plain way, as the mark to beat: a work-item for each voxel, with its own
 * 3x3x3 patch in registers, and wrapped borders. */

#define NEXT_TO_MIDDLE 0.60653066f /* a Gaussian of sigma 1 */

/* The three positions around `middle`, times `pitch`. They lie less than `length` outside. */
CLF_INLINE void wrap_around(int middle, int length, int pitch, int *at)
{
    CLF_UNROLL
    for (int i = 0; i < 3; i++) {
        const int position = middle + i - 1;
        at[i] = (position + (position < 0 ? length : position >= length ? -length : 0)) * pitch;
    }
}

CLF_INLINE void load_patch(clf_image in, int3 middle, float *patch)
{
    int x[3], y[3], z[3];
    wrap_around(middle.x, in.extent.x, 1, x);
    wrap_around(middle.y, in.extent.y, in.row_pitch, y);
    wrap_around(middle.z, in.extent.z, in.slice_pitch, z);
    CLF_UNROLL
    for (int i = 0; i < 27; i++)
        patch[i] = clf_load(in, x[i % 3] + y[i / 3 % 3] + z[i / 9]);
}

CLF_INLINE float tap(int i)
{
    return (i == 1 ? 1 : NEXT_TO_MIDDLE) / (1 + 2 * NEXT_TO_MIDDLE);
}

CLF_INLINE void direct_nlm(clf_image in, clf_image out, int search, float h)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    float own[27], other[27], sum = 0, weights = 0;
    load_patch(in, site.xyz, own);
    for (int dz = -search; dz <= search; dz++) {
        for (int dy = -search; dy <= search; dy++) {
            for (int dx = -search; dx <= search; dx++) {
                load_patch(in, site.xyz + (int3)(dx, dy, dz), other);
                float distance = 0;
                CLF_UNROLL
                for (int i = 0; i < 27; i++)
                    distance += tap(i % 3) * tap(i / 3 % 3) * tap(i / 9) * (own[i] - other[i]) *
                                (own[i] - other[i]);
                const float weight = exp(distance * (-1 / (h * h)));
                sum += weight * other[13];
                weights += weight;
            }
        }
    }
    clf_write(out, site, sum / weights);
}
