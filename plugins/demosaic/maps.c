/* Finds a camera's maps in an image's metadata, and adds the stage that applies them. */
#include "demosaic.h"

#include <string.h>

/* An entry of maps starts with the width and height of the frame that they describe. */
enum { FRAME_NUMBERS = 2 };

bool read_entry(const clf_stage *stage, const char *entry, double *numbers, size_t count)
{
    size_t bytes;
    const double *known = clf_input_metadata(stage, 0, entry, &bytes);
    bool is_valid = known && bytes == count * sizeof *known;
    for (size_t i = 0; is_valid && i < count; i++)
        is_valid = isfinite(known[i]);
    if (is_valid)
        memcpy(numbers, known, bytes);
    return is_valid;
}

/* Finds where the input lies in the camera's frame, from the origin that any crop has moved.
 * Returns false if it cannot be a part of that frame. */
static bool find_corner(const clf_shape *in, const double *frame, double corner[FRAME_NUMBERS])
{
    bool is_inside = true;
    for (int axis = CLF_X; axis <= CLF_Y; axis++) {
        corner[axis] = round(in->origin[axis] / (in->spacing[axis] != 0 ? in->spacing[axis] : 1));
        is_inside &= corner[axis] >= 0 && corner[axis] + (double)in->extent[axis] <= frame[axis];
    }
    return is_inside;
}

void apply_maps(clf_stage *stage, const char *entry, const levels *known, int red)
{
    size_t bytes;
    const double *numbers = clf_input_metadata(stage, 0, entry, &bytes);
    if (!numbers || bytes / sizeof *numbers <= FRAME_NUMBERS)
        return;
    double corner[FRAME_NUMBERS];
    if (!find_corner(stage->in[0], numbers, corner)) {
        clf_warn(stage,
                 "the image no longer lies in the camera's frame, so the file's gain maps and "
                 "black pattern are skipped; resize it later, or give correct=false");
        return;
    }
    const clf_arg args[] = {
        {.name = "maps",
         .numbers = numbers + FRAME_NUMBERS,
         .count = bytes / sizeof *numbers - FRAME_NUMBERS},
        {.name = "black", .numbers = known->black, .count = COLOURS},
        {.name = "white", .numbers = &known->white},
        {.name = "corner", .numbers = corner, .count = FRAME_NUMBERS},
        {.name = "red", .numbers = &(double){red}},
    };
    clf_connect(
        stage, 0,
        clf_add_stage(stage, correct_filter.name, stage->in[0]->node, args, CLF_COUNT(args)));
}
