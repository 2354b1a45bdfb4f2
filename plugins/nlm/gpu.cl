/* The search of non-local means on a GPU. For each offset, the squared differences are blurred
 * along each axis in turn, which gives every patch distance in a few operations.
 *
 * A work-item keeps a block of ROWS by SLICES samples in registers, together with the rim that
 * their patches add. The work-group lies along x, and its outer PATCH_X work-items on each side
 * only supply their neighbours. BATCH consecutive offsets along y share their loads, so the caches
 * are enough, and no input is staged in local memory.
 */
#include "tally.cl"

#define WIDTH      ((int)CLF_GROUP_SIZE(0))
#define RIM_ROWS   (ROWS + 2 * PATCH_Y)
#define RIM_SLICES (SLICES + 2 * PATCH_Z)
#define BLOCK      (ROWS * SLICES)

CLF_INLINE void load_row(global const float *at, long slice_pitch, float *row)
{
    CLF_UNROLL
    for (int z = 0; z < RIM_SLICES; z++)
        row[z] = at[z * slice_pitch];
}

/* Blurs each value along x, which is across work-items: by warp shuffles on NVIDIA, and elsewhere
 * through local memory. The results of the outer work-items are meaningless, and are never used. */
CLF_INLINE void blur_across_items(float *values, const float *taps, local float *shared)
{
#if !CLF_NVIDIA
    shared += get_local_id(0) + PATCH_X;
    barrier(CLK_LOCAL_MEM_FENCE);
    CLF_UNROLLED_FOR (i, BLOCK)
        shared[i * WIDTH] = values[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    CLF_UNROLLED_FOR (i, BLOCK) {
        float line[2 * PATCH_X + 1];
        line[PATCH_X] = values[i];
        CLF_UNROLL
        for (int x = 1; x <= PATCH_X; x++) {
#if CLF_NVIDIA
            __asm__ volatile(
                "shfl.sync.up.b32 %0, %2, %3, 0, -1; shfl.sync.down.b32 %1, %2, %3, 31, -1;"
                : "=&f"(line[PATCH_X - x]), "=f"(line[PATCH_X + x])
                : "f"(values[i]), "r"(x));
#else
            line[PATCH_X - x] = shared[i * WIDTH - x];
            line[PATCH_X + x] = shared[i * WIDTH + x];
#endif
        }
        values[i] = blur(line, 1, PATCH_X, taps);
    }
}

/* Adds the neighbours at one offset to the block's tallies. `own` and `other` are indexed by row,
 * and then by slice. `is_self` says that the offset is 0. */
CLF_INLINE void compare(const float *own, const float *other, const float *taps, float rate,
                        bool is_self, tally *tallies, local float *shared)
{
    float columns[RIM_ROWS * SLICES], distances[BLOCK];
    CLF_UNROLLED_FOR (y, RIM_ROWS) {
        float squares[RIM_SLICES];
        CLF_UNROLL
        for (int z = 0; z < RIM_SLICES; z++) {
            const float difference = other[y * RIM_SLICES + z] - own[y * RIM_SLICES + z];
            squares[z] = difference * difference;
        }
        CLF_UNROLL
        for (int z = 0; z < SLICES; z++)
            columns[y * SLICES + z] = blur(squares + z, 1, PATCH_Z, taps);
    }
    CLF_UNROLLED_FOR (i, BLOCK)
        distances[i] = blur(columns + i, SLICES, PATCH_Y, taps);
    if (PATCH_X)
        blur_across_items(distances, taps, shared);
    CLF_UNROLLED_FOR (i, BLOCK) {
        const int middle = (i / SLICES + PATCH_Y) * RIM_SLICES + i % SLICES + PATCH_Z;
        add_neighbour(&tallies[i], CENTER_MAX && is_self ? INFINITY : distances[i],
                      excess(own[middle], other[middle]), rate);
    }
}

/* Returns whether any result of the work-group lies inside the mask. Every work-item gets the same
 * answer. */
CLF_INLINE bool is_wanted(CLF_READ_ONLY settings *s, clf_image mask, clf_image out, int3 first,
                          int channel, bool has_results, local int *any_inside)
{
    if (!(CYLINDER | HAS_MASK))
        return true;
    if (get_local_id(0) == 0)
        *any_inside = false;
    barrier(CLK_LOCAL_MEM_FENCE);
    bool inside = false;
    for (int i = 0; i < BLOCK; i++) {
        const int3 at = min(first + (int3)(0, i / SLICES, i % SLICES), out.extent - 1);
        inside |= has_results && is_inside(s, mask, at + out.origin, channel);
    }
    if (inside)
        atomic_or(any_inside, true);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *any_inside;
}

/* Adds all the offsets whose z is from `first_dz` up to `end_dz` to the totals. */
CLF_INLINE void search_gpu(clf_image padded, clf_image totals, clf_image out, int first_dz,
                           int end_dz, clf_image mask, clf_image noise, CLF_READ_ONLY settings *s,
                           CLF_READ_ONLY float *sigmas, local float *shared, local int *flag)
{
    const int item = get_local_id(0), channel = clf_group_id(2) % CHANNELS;
    const int3 first = (int3)(clf_group_id(0) * (WIDTH - 2 * PATCH_X) + item - PATCH_X,
                              clf_group_id(1) * ROWS, clf_group_id(2) / CHANNELS * SLICES);
    const bool has_results = item >= PATCH_X && item < WIDTH - PATCH_X && first.x < out.extent.x;
    if (!is_wanted(s, mask, out, first, channel, has_results, flag))
        return;

    const float rate = scale_for(s, sigma_of(noise, sigmas, channel)).rate;
    float taps[MAX_PATCH + 1];
    CLF_UNROLL
    for (int i = 0; i <= MAX_PATCH; i++)
        taps[i] = s->taps[i];
    global const float *corner =
        plane_at(padded, channel, CHANNELS, first - padded.origin - (int3)(0, PATCH_Y, PATCH_Z));
    float own[RIM_ROWS * RIM_SLICES];
    CLF_UNROLLED_FOR (y, RIM_ROWS)
        load_row(corner + y * padded.row_pitch, padded.slice_pitch, own + y * RIM_SLICES);
    tally tallies[BLOCK];
    CLF_UNROLLED_FOR (i, BLOCK) {
        tallies[i].sum = 0;
        tallies[i].nearest = TOO_FAR;
        /* `finish` adds the sample's own weight. The loop below counts it too, and subtracting it
         * here is cheaper than skipping it there. */
        tallies[i].weight = !CENTER_MAX && first_dz <= 0 && end_dz > 0 ? -1.0f : 0.0f;
    }

    CLF_NO_UNROLL
    for (int dz = first_dz; dz < end_dz; dz++) {
        CLF_NO_UNROLL
        for (int dx = -SEARCH_X; dx <= SEARCH_X; dx++) {
            CLF_NO_UNROLL
            for (int dy = -SEARCH_Y; dy <= SEARCH_Y; dy += BATCH) {
                global const float *top = corner + clf_index(padded, dx, dy, dz);
                float other[(RIM_ROWS + BATCH - 1) * RIM_SLICES];
                CLF_UNROLLED_FOR (y, RIM_ROWS + BATCH - 1)
                    load_row(top + y * padded.row_pitch, padded.slice_pitch,
                             other + y * RIM_SLICES);
                CLF_UNROLLED_FOR (i, BATCH)
                    if (i <= 2 * SEARCH_Y % BATCH || dy + i <= SEARCH_Y)
                        compare(own, other + i * RIM_SLICES, taps, rate, (dx | (dy + i) | dz) == 0,
                                tallies, shared);
            }
        }
    }

    CLF_UNROLLED_FOR (i, BLOCK)
        if (has_results)
            add_to_total(totals,
                         total_at(totals, channel, 0, first + (int3)(0, i / SLICES, i % SLICES)),
                         tallies[i], first_dz == -SEARCH_Z, rate);
}
