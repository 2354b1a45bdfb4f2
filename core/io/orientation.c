#include "orientation.h"

/* What turns a picture upright, in this order. */
typedef struct turn {
    bool reverses_x, reverses_y, transposes;
} turn;

static turn turn_for(int orientation)
{
    static const turn turns[] = {
        [2] = {.reverses_x = true},
        [3] = {.reverses_x = true, .reverses_y = true},
        [4] = {.reverses_y = true},
        [5] = {.transposes = true},
        [6] = {.reverses_y = true, .transposes = true},
        [7] = {.reverses_x = true, .reverses_y = true, .transposes = true},
        [8] = {.reverses_x = true, .transposes = true},
    };
    return turns[(size_t)orientation < CLF_COUNT(turns) ? orientation : UPRIGHT];
}

void set_upright_size(clf_image *shape, int64_t width, int64_t height, int orientation)
{
    const bool transposes = turn_for(orientation).transposes;
    shape->width = transposes ? height : width;
    shape->height = transposes ? width : height;
}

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
    return upright_view(upright, orientation == 6 ? 8 : orientation == 8 ? 6 : orientation);
}
