/* The images of a thread's last job, for its next. Clearing fresh pages for each file would take a
 * tenth of a batch's time. */
#include "run.h"

static _Thread_local clf_image spares[2 * MAX_FILES];

clf_status spare_allocate(const clf_image *shape, clf_image *image, clf_error *err)
{
    for (clf_image *spare = spares; spare < spares + CLF_COUNT(spares); spare++) {
        if (!spare->data || clf_image_bytes(spare) != clf_image_bytes(shape))
            continue;
        CLF_TRY(clf_image_describe(shape, image, err));
        image->data = spare->data;
        spare->data = NULL;
        clf_image_free(spare);
        return CLF_OK;
    }
    return clf_image_allocate(shape, image, err);
}

void spare_keep(clf_image *image)
{
    for (clf_image *spare = spares; image->data && spare < spares + CLF_COUNT(spares); spare++) {
        if (!spare->data) {
            *spare = *image;
            *image = (clf_image){0};
        }
    }
    clf_image_free(image);
}

void spares_free(void)
{
    for (size_t i = 0; i < CLF_COUNT(spares); i++)
        clf_image_free(&spares[i]);
}
