/* Reads an input image, together with its border, as the keys of keys.cl.
 *
 * The launch defines the window's RADIUS_X, RADIUS_Y and RADIUS_Z; keys.h has macros for that.
 * Positions count from the corner of the first output's window, so the window of the output at p
 * starts at the position p.
 */
#include "keys.cl"

/* An input with its border rule. */
typedef struct {
    clf_image image;
    int mode;
    key outside; /* The bits of a constant border's value. */
    int3 shift;  /* Adding this to a position gives that in the image's box. x counts samples. */
} source;

/* Makes a source from the operands that KEY_OPERANDS gives. */
CLF_INLINE source open_source(clf_image in, clf_image out, int mode, int outside)
{
    const int3 shift = out.origin - in.origin - (int3)(RADIUS_X, RADIUS_Y, RADIUS_Z);
    const source opened = {in, mode, outside, shift * (int3)(in.channels, 1, 1)};
    return opened;
}

/* Returns the index at which a row of the input starts, or -1 if the row lies in a constant
 * border. */
CLF_INLINE long source_index(source from, int y, int z)
{
    y = clf_border_index(from.mode, y + from.shift.y, from.image.extent.y);
    z = clf_border_index(from.mode, z + from.shift.z, from.image.extent.z);
    return (y | z) < 0 ? -1 : clf_index(from.image, 0, y, z);
}

/* Returns the address of a row of the input, or a null pointer if the row lies in a constant
 * border. */
CLF_INLINE global const key *source_row(source from, int y, int z)
{
    const long index = source_index(from, y, z);
    return index < 0 ? 0 : (global const key *)from.image.data + index;
}

/* Returns the place in an input row that holds a sample, or -1 if the sample lies in a constant
 * border. */
CLF_INLINE int source_column(source from, int sample)
{
    return clf_border_sample(from.image, from.mode, sample + from.shift.x);
}

/* Returns the key at a row from source_index and a column from source_column. It loads a sample
 * even for a constant border, because loads without branches can overlap, as a GPU needs. */
CLF_INLINE key load_key(source from, long row, int column)
{
    const key bits = ((global const key *)from.image.data)[max(row, 0L) + max(column, 0)];
    return to_key(from.image.type, row < 0 || column < 0 ? from.outside : bits);
}

/* Returns the key at a row from source_row and a column from source_column. */
CLF_INLINE key source_key(source from, global const key *row, int column)
{
    return to_key(from.image.type, row && column >= 0 ? row[column] : from.outside);
}
