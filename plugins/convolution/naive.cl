/* The plainest convolution: one work-item for each sample, and a border check for each tap. It
 * needs no local memory, so any device can run it. The benchmark uses it as the baseline for the
 * other kernels. */

CLF_INLINE void convolve_naive(clf_image in, clf_image out, clf_border border,
                               CLF_READ_ONLY float *weights, int width, int height, int depth,
                               int left, int above, int in_front)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    const int4 corner = site - (int4)(left, above, in_front, 0);
    float sum = 0;
    for (int z = 0; z < depth; z++) {
        for (int y = 0; y < height; y++) {
            for (int x = 0; x < width; x++) {
                const float weight = *weights++;
                if (weight != 0)
                    sum += weight * clf_read(in, corner + (int4)(x, y, z, 0), border);
            }
        }
    }
    clf_write(out, site, sum);
}
