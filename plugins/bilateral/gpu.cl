/* The bilateral filter on a GPU, where the unit that computes exponentials limits the speed.
 *
 * A work-group takes a tile of WIDTH by HEIGHT outputs. It stages their inputs one slice at a time,
 * so that a deep window needs no more local memory than a flat one. The middle slice comes first,
 * because it holds the centres. A work-item keeps the sums of ROWS rows in registers.
 */
#include "taps.cl"

#define GROUP (WIDTH * HEIGHT / ROWS)

CLF_INLINE void stage_slice(clf_image in, clf_border border, int3 corner, local float *tile)
{
    const bool is_inside = all(corner >= 0) && all(corner + (int3)(PITCH, LINES, 1) <= in.extent);
    const int own = get_local_id(1) * WIDTH + get_local_id(0);
    const long start = clf_index(in, corner.x * CHANNELS, corner.y, corner.z);
    for (uint i = own; i < PLANE * CHANNELS; i += GROUP) {
        const int line = i / (PITCH * CHANNELS), sample = i % (PITCH * CHANNELS);
        const int x = sample / CHANNELS, c = sample % CHANNELS;
        tile[c * PLANE + line * PITCH + x] =
            is_inside ? clf_load(in, start + clf_index(in, sample, line, 0))
                      : clf_read(in, (int4)(in.origin + corner + (int3)(x, line, 0), c), border);
    }
}

CLF_INLINE void bilateral_tiles(clf_image in, clf_image out, clf_border border,
                                CLF_READ_ONLY falloff *rate, local float *tile)
{
    const int3 first = (int3)(clf_group_id(0) * WIDTH, clf_group_id(1) * HEIGHT, clf_group_id(2));
    const int3 corner = first + out.origin - in.origin - (int3)(RADIUS_X, RADIUS_Y, 0);
    const int3 own = (int3)((int)get_local_id(0), (int)get_local_id(1) * ROWS, 0), at = first + own;
    /* The sums must be initialised here. If they are undefined before the loop, NVIDIA's compiler
     * overwrites the centres. */
    sums rows[ROWS] = {0};
    CLF_NO_UNROLL
    for (int i = 0; i <= 2 * RADIUS_Z; i++) {
        const int dz = i <= RADIUS_Z ? i : RADIUS_Z - i;
        barrier(CLK_LOCAL_MEM_FENCE);
        stage_slice(in, border, corner + (int3)(0, 0, dz), tile);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (dz == 0)
            begin_sums(rows, tile + own.y * PITCH + own.x);
        add_slice(rows, tile + own.y * PITCH + own.x, *rate, dz);
    }
    CLF_UNROLL
    for (int row = 0; row < ROWS; row++) {
        CLF_UNROLL
        for (int c = 0; c < CHANNELS; c++)
            if (at.x < out.extent.x && at.y + row < out.extent.y)
                clf_store_at(out, (int3)(at.x * CHANNELS + c, at.y + row, at.z),
                             result_of(&rows[row], c));
    }
}
