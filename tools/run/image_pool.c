/* Keeps a thread's images between its jobs, so that their memory is used again. */
#include "image_pool.h"

#include "command.h"

/* The pool has room for one job's inputs and outputs. An entry without `data` is free. */
static _Thread_local clf_image pool[2 * MAX_FILES];

clf_status image_pool_allocate(const clf_image *shape, clf_image *image, clf_error *err)
{
    for (clf_image *entry = pool; entry < pool + CLF_COUNT(pool); entry++) {
        if (!entry->data || clf_image_bytes(entry) != clf_image_bytes(shape))
            continue;
        CLF_TRY(clf_image_describe(shape, image, err));
        image->data = entry->data;
        entry->data = NULL;
        clf_image_free(entry);
        return CLF_OK;
    }
    return clf_image_allocate(shape, image, err);
}

void image_pool_release(clf_image *image)
{
    for (clf_image *entry = pool; image->data && entry < pool + CLF_COUNT(pool); entry++) {
        if (!entry->data) {
            *entry = *image;
            *image = (clf_image){0};
        }
    }
    clf_image_free(image);
}

void image_pool_clear(void)
{
    for (size_t i = 0; i < CLF_COUNT(pool); i++)
        clf_image_free(&pool[i]);
}
