/* Pooling and resizing of a planar tensor. The table has TAPS_X taps for each column of the whole
 * result, then TAPS_Y for each row, and then TAPS_Z for each slice. */
#include "rows_work.cl"

/* Only the count along a whole axis depends on the image, and so is no constant. */
#define TAPS_X (FIXED_X ? FIXED_X : most_taps)
#define TAPS_Y (FIXED_Y ? FIXED_Y : most_taps)
#define TAPS_Z (FIXED_Z ? FIXED_Z : most_taps)

CLF_INLINE values add_tap(values total, values tap, float weight)
{
    if (TAKES_MAXIMUM)
        return weight != 0 ? (total < tap ? tap : total) : total;
    return total + weight * tap;
}

CLF_INLINE void resample_tensor(clf_image in, clf_image out, int planes,
                                global const weighted_tap *table, int rows_start, int slices_start,
                                int most_taps, global int *overflow)
{
    int3 at;
    int channel;
    CLF_NO_UNROLL
    for (int left = own_run(out, planes, &at, &channel); left > 0; left--, at += RUN_STEP) {
        global const weighted_tap *columns = table + at.x * TAPS_X;
        global const weighted_tap *rows = table + rows_start + at.y * TAPS_Y;
        global const weighted_tap *slices = table + slices_start + at.z * TAPS_Z;
        values total = TAKES_MAXIMUM ? -INFINITY : 0.0f;
        for (int z = 0; z < TAPS_Z; z++) {
            for (int y = 0; y < TAPS_Y; y++) {
                const int3 start = (int3)(0, rows[y].position, slices[z].position);
                const long row = sample_index(in, planes, start, channel);
                const float weight = rows[y].weight * slices[z].weight;
                for (int x = 0; x < TAPS_X; x++)
                    total = add_tap(total, load_values(in, row + columns[x].position * PLANE),
                                    weight * columns[x].weight);
            }
        }
        store_values(out, sample_index(out, planes, at, channel), total, CHECKS, overflow);
    }
}
