/* Turns a picture upright by its EXIF orientation. Only the strides change, and no sample is
 * moved. */
#include "io/metadata/metadata.h"

/* These steps, taken in this order, turn a picture upright. */
typedef struct turn {
    bool reverses_x, reverses_y, transposes;
} turn;

static turn turn_for(int orientation)
{
    static const turn turns[] = {
        [MIRROR_X] = {.reverses_x = true},
        [HALF_TURN] = {.reverses_x = true, .reverses_y = true},
        [MIRROR_Y] = {.reverses_y = true},
        [TRANSPOSE] = {.transposes = true},
        [TURN_CLOCKWISE] = {.reverses_y = true, .transposes = true},
        [TRANSVERSE] = {.reverses_x = true, .reverses_y = true, .transposes = true},
        [TURN_ANTICLOCKWISE] = {.reverses_x = true, .transposes = true},
    };
    const bool is_known = orientation >= UPRIGHT && orientation <= TURN_ANTICLOCKWISE;
    return turns[is_known ? orientation : UPRIGHT];
}

void set_upright_size(clf_image *shape, int64_t width, int64_t height, int orientation)
{
    const bool transposes = turn_for(orientation).transposes;
    shape->width = transposes ? height : width;
    shape->height = transposes ? width : height;
}

/* Makes a view start at the far end of one axis and step backwards along it. */
static void reverse(clf_image *image, int64_t extent, int64_t *stride)
{
    image->data = (char *)image->data + (extent - 1) * *stride;
    *stride = -*stride;
}

clf_image upright_view(clf_image stored, int orientation)
{
    const turn needed = turn_for(orientation);
    if (needed.reverses_x)
        reverse(&stored, stored.width, &stored.x_stride);
    if (needed.reverses_y)
        reverse(&stored, stored.height, &stored.y_stride);
    clf_image view = stored;
    set_upright_size(&view, stored.width, stored.height, orientation);
    if (needed.transposes) {
        view.x_stride = stored.y_stride;
        view.y_stride = stored.x_stride;
    }
    return view;
}

clf_image stored_view(clf_image upright, int orientation)
{
    /* The two quarter turns undo each other, and the rest undo themselves. */
    const int inverse = orientation == TURN_CLOCKWISE       ? TURN_ANTICLOCKWISE
                        : orientation == TURN_ANTICLOCKWISE ? TURN_CLOCKWISE
                                                            : orientation;
    return upright_view(upright, inverse);
}
