/* How the dimensions of an array file map to frames of an image. */
#ifndef CLF_AXES_H
#define CLF_AXES_H

#include "format.h"

/* The metadata entry that names an array's axes, slowest first. */
#define AXES_KEY "axes"

/* In the order in which frames of packed images have them. */
#define AXIS_LETTERS "tzyxc"
enum { AXIS_T, AXIS_Z, AXIS_Y, AXIS_X, AXIS_C, AXIS_COUNT };

typedef struct array_layout {
    char axes[AXIS_COUNT + 1];
    int64_t extent[AXIS_COUNT]; /* by AXIS_*; 1 for an axis that the array lacks */
    int64_t stride[AXIS_COUNT]; /* in elements */
    bool is_packed;             /* its frames follow one another as packed images */
} array_layout;

/* Without `axes`, they follow from the number of dimensions and the last extent. */
clf_status layout_from_dimensions(const int64_t *dimensions, size_t count, const char *axes,
                                  bool first_is_fastest, array_layout *layout, clf_error *err);

/* With the axes in the image's metadata, plus any that it needs beyond those. */
array_layout layout_from_image(const clf_image *shape, int64_t frames);

int axis_of(char letter);

#endif
