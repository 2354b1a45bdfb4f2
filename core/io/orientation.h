/* How a camera stored its picture, numbered from 1 to 8 as in EXIF. Any other number is upright. */
#ifndef CLF_ORIENTATION_H
#define CLF_ORIENTATION_H

#include <clfilter/clfilter.h>

enum { UPRIGHT = 1 };

/* Gives `shape` the upright extents of a picture that is stored as `width` by `height`. */
void set_upright_size(clf_image *shape, int64_t width, int64_t height, int orientation);
/* The same samples, with the strides that show them upright. `stored` has its x and y strides. */
clf_image upright_view(clf_image stored, int orientation);
/* The way back. */
clf_image stored_view(clf_image upright, int orientation);

#endif
