/* Stencils whose windows do not fit in local memory; see stencil.cl. Each work-item computes one
 * sample, and reads the image itself. */
#include <stencil.cl>

CLF_INLINE void clf_stencil_direct(clf_image in, clf_image out, clf_border border,
                                   CLF_READ_ONLY float *words, global int *reported,
                                   local float *no_tile)
{
    int4 site;
    if (!clf_work_site(out, &site))
        return;
    clf_window window;
    window.site = site;
    window.image = &in;
    window.border = border;
    const int3 where = (int3)((int)get_global_id(0), site.yz - out.origin.yz);
    int stray_line = 0;
    clf_store_at(out, where, clf_stencil_result(&window, words, out, where, &stray_line));
    clf_report_stray(reported, stray_line);
}
