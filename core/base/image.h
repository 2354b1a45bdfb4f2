/* Host images inside the core. */
#ifndef CLF_IMAGE_H
#define CLF_IMAGE_H

#include "base.h"

/* Checks a caller's image and copies it with every default filled in. The functions below take
 * only such copies. */
clf_status image_resolve(const clf_image *image, clf_image *resolved, clf_error *err);

/* Checks a shape against the limits. */
clf_status shape_check(const clf_shape *shape, clf_error *err);
clf_shape image_shape(const clf_image *image);
clf_image shape_image(const clf_shape *shape);
bool same_extents(const clf_shape *a, const clf_shape *b);

/* Such as "768x512, 3 channels, u8". */
typedef struct shape_label {
    char chars[128];
} shape_label;
shape_label describe_shape(const clf_shape *shape);

/* Whether each row is one run of samples, with the channels of a pixel together. */
bool image_is_interleaved(const clf_image *image);

/* The bytes that the samples are spread over, counted from the first pixel. */
void image_span(const clf_image *image, int64_t *begin, int64_t *end);

/* Copy `count` samples between an image and packed memory. They start at sample `first` of `box`,
 * which continues on the far side wherever it reaches past the image. */
void image_gather(const clf_image *image, const clf_box *box, int64_t first, int64_t count,
                  void *packed);
void image_scatter(const clf_image *image, const clf_box *box, int64_t first, int64_t count,
                   const void *packed);

clf_box whole_box(const clf_shape *shape);

/* The name of the first channel, with the others after it, or NULL if they have none. */
const char *channel_names(const clf_image *image);
/* Says that no layer is called `name`, and lists those that there are. */
void error_no_layer(const clf_image *image, const char *name, clf_error *err);

clf_status metadata_copy(const clf_metadata *from, clf_metadata **to, clf_error *err);

#endif
