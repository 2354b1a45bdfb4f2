/* Passes the images of a thread's last job on to its next job. Without this, the system's
 * clearing of fresh pages takes a tenth of a batch's time. Each thread has its own pool. */
#ifndef CLF_RUN_IMAGE_POOL_H
#define CLF_RUN_IMAGE_POOL_H

#include <clfilter/clfilter.h>

/* Works as clf_image_allocate does, but reuses pooled memory of the same size if there is any. */
clf_status image_pool_allocate(const clf_image *shape, clf_image *image, clf_error *err);

/* Moves an image into the pool, or frees it if the pool is full. The image is zeroed. */
void image_pool_release(clf_image *image);

/* Frees the images in the pool. A thread must call this before it ends. */
void image_pool_clear(void);

#endif
