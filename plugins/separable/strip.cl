/* The part of the image that a work-item of the CPU kernels takes: a band of rows in a strip of
 * samples. The strip is narrow enough for the rows under the window to stay in the cache. With
 * ALONG_Z, y and z are exchanged. */
#include <rows.cl>

typedef struct {
    clf_image in, out;
    int3 first;  /* The first output, as (sample of the row, y, z). */
    int3 corner; /* The corner of its window in the input. */
    int width, height;
    int pitch; /* The distance between rows in local memory. */
} strip_work;

CLF_INLINE strip_work find_strip(clf_image in, clf_image out, int left, int above, int strip,
                                 int band)
{
    strip_work work = {ALONG_Z ? clf_swap_yz(in) : in, ALONG_Z ? clf_swap_yz(out) : out};
    work.first = (int3)(clf_group_id(0) * strip, clf_group_id(1) * band, clf_group_id(2));
    const int3 shift = work.out.origin - work.in.origin - (int3)(left, above, 0);
    work.corner = work.first + shift * (int3)(in.channels, 1, 1);
    work.width = min(strip, clf_row_samples(out) - work.first.x);
    work.height = min(band, work.out.extent.y - work.first.y);
    /* An odd number of vectors spreads a column of rows over the sets of the cache. */
    work.pitch = (strip / CLF_LANES | 1) * CLF_LANES;
    return work;
}
