/* The list of dialects, and the choice of one. */
#include "io/tiff/dialects/dialects.h"

const tiff_dialect *dialect_of(const tiff_source *source)
{
    /* A file may have the marks of several. Micro-Manager's files have OME's, for example, and a
     * converter may leave a maker's tags in a file whose description it has written anew. */
    static const tiff_dialect *const dialects[] = {
        &tifffile_dialect, &lsm_dialect,    &ome_dialect,      &micro_manager_dialect,
        &ndtiff_dialect,   &imagej_dialect, &fluoview_dialect, &metamorph_dialect,
        &sis_dialect,      &slide_dialect,  &eer_dialect,      &scanimage_dialect,
        &nih_dialect,      &md_gel_dialect,
    };
    for (size_t i = 0; i < CLF_COUNT(dialects); i++)
        if (dialects[i]->recognises(source))
            return dialects[i];
    return &plain_dialect;
}
