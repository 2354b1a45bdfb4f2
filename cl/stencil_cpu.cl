/* Stencils on a CPU; see stencil.cl.
 *
 * Each work-group is one work-item, which stages the rows of its tile just ahead of the arithmetic.
 * The stencil is scalar code. It is called in a loop over the lanes of one vector, and once its own
 * loops are unrolled the compiler turns that loop into vector operations, and its branches into
 * selections.
 */
#include <rows.cl>
#include <stencil.cl>

/* Unlike CLF_VECTORISE, this does not promise that the turns are independent. They are not if the
 * stencil has an array that stays in memory, because all turns then use the same one. */
#if CLF_CLANG_BUILTINS
#define CLF_TRY_TO_VECTORISE(lanes)                                                                \
    CLF_PRAGMA(clang loop unroll(disable) vectorize_width(lanes) interleave(disable))
#else
#define CLF_TRY_TO_VECTORISE(lanes)
#endif

/* Computes and stores one vector in each of CLF_ROWS rows, x samples and y rows from `first`. */
CLF_INLINE void clf_stencil_vectors(local const float *tile, CLF_READ_ONLY float *words,
                                    clf_image out, int3 first, int x, int y, int *stray_line)
{
    float results[CLF_ROWS][CLF_LANES] __attribute__((aligned(sizeof(clf_lanes))));
    CLF_TRY_TO_VECTORISE(CLF_LANES)
    for (int lane = 0; lane < CLF_LANES; lane++) {
        float column[CLF_ROWS];
        CLF_UNROLL
        for (int i = 0; i < CLF_ROWS; i++)
            column[i] = clf_result_from_tile(tile, words, out, first, x + lane, y + i, stray_line);
        CLF_UNROLL
        for (int i = 0; i < CLF_ROWS; i++)
            results[i][lane] = column[i];
    }

    const int3 corner = first + (int3)(x, y, 0);
    const int lanes = clf_row_samples(out) - corner.x, rows = out.extent.y - corner.y;
    if (lanes >= CLF_LANES && rows >= CLF_ROWS) {
        CLF_UNROLL
        for (int i = 0; i < CLF_ROWS; i++)
            clf_store_lanes_at(out, corner + (int3)(0, i, 0), CLF_LANES,
                               CLF_VLOAD(float, private, results[i]));
        return;
    }
    CLF_NO_UNROLL
    for (int i = 0; i < min(rows, CLF_ROWS); i++)
        clf_store_lanes_at(out, corner + (int3)(0, i, 0), lanes,
                           CLF_VLOAD(float, private, results[i]));
}

CLF_INLINE void clf_stencil_strips(clf_image in, clf_image out, clf_border border,
                                   CLF_READ_ONLY float *words, global int *reported,
                                   local float *tile)
{
    const int3 first =
        (int3)(clf_group_id(0) * CLF_WIDTH, clf_group_id(1) * CLF_HEIGHT, clf_group_id(2));
    const int3 corner = clf_tile_corner(in, out, first);
    /* Whole vectors are staged, so that the stencil never sees memory that was not filled. */
    const int width = min(CLF_WIDTH, (clf_row_samples(out) - first.x + CLF_LANES - 1) & -CLF_LANES);
    const int height = min(CLF_HEIGHT, out.extent.y - first.y);

    int staged = 0, stray_line = 0;
    for (int y = 0; y < height; y += CLF_ROWS) {
        for (; staged < y + CLF_ROWS + 2 * CLF_RADIUS_Y; staged++) {
            CLF_NO_UNROLL
            for (int z = 0; z < CLF_PLANES; z++)
                clf_stage_row(in, border, corner.x, corner.y + staged, corner.z + z,
                              width + CLF_HALO, tile + z * CLF_PLANE + staged * CLF_PITCH);
        }
        const long upcoming = clf_index(in, corner.x, corner.y + staged, corner.z + CLF_PLANES - 1);
        const long written = clf_index(out, first.x, first.y + y + CLF_ROWS, first.z);
        CLF_NO_UNROLL
        for (int x = 0; x < width; x += CLF_LANES) {
            CLF_UNROLL
            for (int i = 0; i < CLF_ROWS; i++) {
                clf_prefetch(in, upcoming + i * in.row_pitch + x);
                clf_prefetch(out, written + i * out.row_pitch + x);
            }
            clf_stencil_vectors(tile, words, out, first, x, y, &stray_line);
        }
    }
    clf_report_stray(reported, stray_line);
}
