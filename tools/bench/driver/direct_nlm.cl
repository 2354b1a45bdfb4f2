/* The benchmark's direct baseline for non-local means. Each work-item takes one voxel, keeps its
 * 3x3x3 patch in registers, and compares it with every patch in the search window. Borders wrap. */

#define PATCH_VOXELS 27
#define PATCH_MIDDLE 13

#define NEXT_TO_MIDDLE 0.60653066f /* This is the weight in a Gaussian of sigma 1. */

/* Gives the offsets of the three positions around `middle` on one axis. No position may lie more
 * than `length` outside the image. */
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
    for (int i = 0; i < PATCH_VOXELS; i++)
        patch[i] = clf_load(in, x[i % 3] + y[i / 3 % 3] + z[i / 9]);
}

/* Returns the weight of position 0, 1 or 2 on one axis of a patch. */
CLF_INLINE float tap(int i)
{
    return (i == 1 ? 1 : NEXT_TO_MIDDLE) / (1 + 2 * NEXT_TO_MIDDLE);
}

CLF_INLINE void direct_nlm(clf_image in, clf_image out, int search, float h)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    float own[PATCH_VOXELS], other[PATCH_VOXELS], sum = 0, weights = 0;
    load_patch(in, site.xyz, own);
    for (int dz = -search; dz <= search; dz++) {
        for (int dy = -search; dy <= search; dy++) {
            for (int dx = -search; dx <= search; dx++) {
                load_patch(in, site.xyz + (int3)(dx, dy, dz), other);
                float distance = 0;
                CLF_UNROLL
                for (int i = 0; i < PATCH_VOXELS; i++)
                    distance += tap(i % 3) * tap(i / 3 % 3) * tap(i / 9) * (own[i] - other[i]) *
                                (own[i] - other[i]);
                const float weight = exp(distance * (-1 / (h * h)));
                sum += weight * other[PATCH_MIDDLE];
                weights += weight;
            }
        }
    }
    clf_write(out, site, sum / weights);
}
