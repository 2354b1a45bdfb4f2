/* Fills a tile in a GPU's local memory, with all the work-items of a group. */
#include <columns.cl>

/* A work-item holds at most this many rows of a column in registers. */
#define CLF_MAX_COLUMN_ROWS (CLF_MESA ? 32 : 64)

/* Loads a column of `count` samples from (sample, y, z) downwards, in parts that fit registers. */
CLF_INLINE void clf_copy_column(clf_image in, clf_border border, int3 top, int count, int pitch,
                                local float *to)
{
    enum { PART_ROWS = 8 };
    const clf_column column = clf_column_at(in, border, top.x, top.z);
    CLF_NO_UNROLL
    for (int y = 0; y < count; y += PART_ROWS) {
        float part[PART_ROWS];
        clf_read_column(column, top.y + y, PART_ROWS, part);
        CLF_UNROLL
        for (int i = 0; i < PART_ROWS; i++)
            if (y + i < count)
                to[(y + i) * pitch] = part[i];
    }
}

/* Copies `rows` rows of one slice to `tile` as floats, with the border applied. Each row has a
 * sample for each work-item, and `halo` more. `corner` is the tile's first sample, as (sample of
 * the row, y, z) in the image's box. `halo` and `rows` must be compile-time constants. The caller
 * needs a barrier before it reads the tile. */
CLF_INLINE void clf_load_tile(clf_image in, clf_border border, int3 corner, int halo, int rows,
                              local float *tile)
{
    const int item = get_local_id(0), group = CLF_GROUP_SIZE(0), pitch = group + halo;
    if (halo > group || rows > CLF_MAX_COLUMN_ROWS) {
        CLF_NO_UNROLL
        for (int x = item; x < pitch; x += group)
            clf_copy_column(in, border, corner + (int3)(x, 0, 0), rows, pitch, tile + x);
        return;
    }
    /* Each column of the halo is cut into as many parts as there are work-items to load them. */
    const int columns = halo > 0 ? halo : 1, parts = group / columns;
    const int part_rows = (rows + parts - 1) / parts;
    const int halo_x = group + item % columns, halo_y = item / columns * part_rows;
    const bool loads_halo = halo > 0 && halo_y < rows;

    /* All the loads are started before the first store has to wait for one. */
    float own[CLF_MAX_COLUMN_ROWS], part[CLF_MAX_COLUMN_ROWS];
    clf_read_column(clf_column_at(in, border, corner.x + item, corner.z), corner.y, rows, own);
    if (loads_halo)
        clf_read_column(clf_column_at(in, border, corner.x + halo_x, corner.z), corner.y + halo_y,
                        part_rows, part);
    CLF_UNROLL
    for (int y = 0; y < rows; y++)
        tile[y * pitch + item] = own[y];
    CLF_UNROLL
    for (int y = 0; y < part_rows; y++)
        if (loads_halo && halo_y + y < rows)
            tile[(halo_y + y) * pitch + halo_x] = part[y];
}
