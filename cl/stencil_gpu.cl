/* Stencils on a GPU; see stencil.cl.
 *
 * A work-group loads a tile, and each work-item then computes one column of results. It computes
 * CLF_ROWS of them before it stores any, so the compiler can keep the samples that they share in
 * registers.
 */
#include <stencil.cl>
#include <tile.cl>

CLF_INLINE void clf_stencil_tiles(clf_image in, clf_image out, clf_border border,
                                  CLF_READ_ONLY float *words, global int *reported,
                                  local float *tile)
{
    const int item = get_local_id(0);
    const int3 first =
        (int3)(clf_group_id(0) * CLF_WIDTH, clf_group_id(1) * CLF_HEIGHT, clf_group_id(2));
    const int3 corner = clf_tile_corner(in, out, first);
    CLF_NO_UNROLL
    for (int z = 0; z < CLF_PLANES; z++)
        clf_load_tile(in, border, corner + (int3)(0, 0, z), CLF_HALO, CLF_TILE_ROWS,
                      tile + z * CLF_PLANE);
    barrier(CLK_LOCAL_MEM_FENCE);

    int stray_line = 0;
    CLF_NO_UNROLL
    for (int y = 0; y < CLF_HEIGHT; y += CLF_ROWS) {
        float results[CLF_ROWS];
        CLF_UNROLLED_FOR (i, CLF_ROWS)
            results[i] = clf_result_from_tile(tile, words, out, first, item, y + i, &stray_line);
        clf_write_column(out, first.x + item, first.y + y, first.z, CLF_ROWS, results);
    }
    clf_report_stray(reported, stray_line);
}
