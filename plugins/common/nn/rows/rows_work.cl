/* How the kernels that are bound by memory share out a tensor, and load and store its vectors.
 *
 * A work-item takes one vector of channels for a run of pixels. On a CPU the run is a whole row. On
 * a GPU it is a short column, so that neighbouring work-items touch neighbouring memory.
 */
#include "rows_shared.h"
#include "tensor.cl"

#if CLF_CPU
#define LANES CPU_LANES
typedef float16 values;
#define from_lanes(lanes)       vload16(0, lanes)
#define to_lanes(vector, lanes) vstore16(vector, 0, lanes)
#define LANE_NUMBERS            ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#else
#define LANES                   GPU_LANES
typedef float8 values;
#define from_lanes(lanes)       vload8(0, lanes)
#define to_lanes(vector, lanes) vstore8(vector, 0, lanes)
#define LANE_NUMBERS            ((int8)(0, 1, 2, 3, 4, 5, 6, 7))
#endif

/* This is the distance from one pixel of a run to the next. */
#define RUN_STEP (CLF_CPU ? (int3)(1, 0, 0) : (int3)(0, 1, 0))

/* Halves are finite below this magnitude. */
#define HALF_LIMIT 65520.0f

/* Returns the length of this work-item's run, and gives its first pixel and channel. `planes` is
 * the number of planes that the channels of `out` fill, whatever its layout. */
CLF_INLINE int own_run(clf_image out, int planes, int3 *first, int *channel)
{
    if (CLF_CPU) {
        *first = out.origin + (int3)(0, clf_group_id(0), clf_group_id(2));
        *channel = clf_group_id(1) * PLANE;
        return out.extent.x;
    }
    const uint parts = out.channels > LANES ? PLANE / LANES : 1;
    const uint item = get_global_id(0), layer = get_global_id(2);
    const int3 at = (int3)(item / parts, (int)get_global_id(1) * GPU_ITEM_ROWS, layer / planes);
    *first = out.origin + at;
    *channel = (layer - at.z * planes) * PLANE + item % parts * LANES;
    return at.x < out.extent.x ? min(GPU_ITEM_ROWS, out.extent.y - at.y) : 0;
}

/* Returns the index of a sample, in a tensor of either layout. An interleaved one has 1 plane. */
CLF_INLINE long sample_index(clf_image tensor, int planes, int3 at, uint channel)
{
    const bool has_planes = tensor.channels == PLANE;
    at -= tensor.origin;
    return clf_index(tensor, at.x * tensor.channels + (has_planes ? channel % PLANE : channel),
                     at.y, at.z * planes + (has_planes ? channel / PLANE : 0));
}

/* Loads the vector at an index of a planar tensor. */
CLF_INLINE values load_values(clf_image tensor, long index)
{
    if (tensor.type == CLF_F32)
        return *(global const values *)((global const float *)tensor.data + index);
    uint4 halves[LANES / 8];
    float lanes[LANES];
    CLF_UNROLL
    for (int i = 0; i < LANES / 8; i++)
        halves[i] = ((global const uint4 *)((global const ushort *)tensor.data + index))[i];
    CLF_UNROLL
    for (int i = 0; i < LANES; i++)
        lanes[i] = vload_half(i, (const half *)halves);
    return from_lanes(lanes);
}

/* Stores a vector at an index of a planar tensor. If `checks` is true, it sets the flag `overflow`
 * if a value is no finite half. */
CLF_INLINE void store_values(clf_image tensor, long index, values vector, bool checks,
                             global int *overflow)
{
    if (tensor.type == CLF_F32) {
        *(global values *)((global float *)tensor.data + index) = vector;
        return;
    }
    uint4 halves[LANES / 8];
    float lanes[LANES];
    bool fits = true;
    to_lanes(vector, lanes);
    CLF_UNROLL
    for (int i = 0; i < LANES; i++) {
        vstore_half_rte(lanes[i], i, (half *)halves);
        fits &= fabs(lanes[i]) < HALF_LIMIT;
    }
    CLF_UNROLL
    for (int i = 0; i < LANES / 8; i++)
        ((global uint4 *)((global ushort *)tensor.data + index))[i] = halves[i];
    if (checks && !fits)
        *overflow = 1;
}
