/* The small helpers that this plugin's filters share. */
#include "geometry.h"

const clf_port any_input[] = {{.name = "in", .help = "the image to filter", .types = CLF_ALL_TYPES},
                              {0}};

bool has_vectors(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->lanes > 1;
}

int64_t span_key(const clf_view *view, int axis)
{
    return view->box.origin[axis] * 2 * CLF_MAX_EXTENT + view->box.extent[axis];
}
