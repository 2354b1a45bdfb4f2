/* What the kernels that copy samples share.
 *
 * Each axis of the output has a table of positions along one axis of the input, which X_SOURCE,
 * Y_SOURCE and Z_SOURCE name. A sample's index in the input is the sum of an offset for each axis.
 * If SWAPS is set, the output's y and z are exchanged throughout.
 */
#include "sample_bits.cl"
#include "shared.h"

/* This is all that a kernel needs to turn a table's entries into offsets. */
typedef struct {
    global const pick_entry *table;
    long pitch;
    int origin, length;
} pick_axis;

CLF_INLINE int component(int3 vector, int axis)
{
    return axis == 0 ? vector.x : axis == 1 ? vector.y : vector.z;
}

/* `whole` holds the extents of the whole input. */
CLF_INLINE pick_axis open_axis(clf_image in, global const pick_entry *table, int source, int3 whole)
{
    const int length = component(whole, source), origin = component(in.origin, source);
    pick_axis axis;
    axis.table = table;
    axis.pitch = source == 0 ? CHANNELS : source == 1 ? in.row_pitch : in.slice_pitch;
    axis.origin = clf_border_index(CLF_WRAP, origin, length);
    axis.length = length;
    return axis;
}

/* Returns the offset for a position in the output's box. With a wrapped border, the input's view
 * may run past the image's end, and go on with its start. */
CLF_INLINE long offset_at(const pick_axis *axis, int at)
{
    const int position = axis->table[at].position, inside = position - axis->origin;
    return position < 0 ? OUTSIDE : (inside < 0 ? inside + axis->length : inside) * axis->pitch;
}

/* All kernels have these parameters, and start with OPEN_AXES. */
#define PICK_PARAMETERS                                                                            \
    clf_image in, clf_image given_out, global const void *x_table, global const void *y_table,     \
        global const void *z_table, int width, int height, int depth, int value

#define OPEN_AXES                                                                                  \
    const clf_image out = SWAPS ? clf_swap_yz(given_out) : given_out;                              \
    const pick_axis x_axis = open_axis(in, x_table, X_SOURCE, (int3)(width, height, depth));       \
    const pick_axis y_axis = open_axis(in, y_table, Y_SOURCE, (int3)(width, height, depth));       \
    const pick_axis z_axis = open_axis(in, z_table, Z_SOURCE, (int3)(width, height, depth))
