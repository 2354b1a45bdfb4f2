/* The option --spacing, which overrides the spacing that an input's file states. */
#ifndef CLF_RUN_SPACING_H
#define CLF_RUN_SPACING_H

#include "common/cli.h"

/* Reads a value such as "4,4,10um", and gives that spacing to `images[0]`. Any further images
 * follow it, as with clf_image_set_spacing. With a `count` of 0, this only checks the value. */
clf_status apply_spacing(const char *value, clf_image *const *images, size_t count, clf_error *err);

#endif
