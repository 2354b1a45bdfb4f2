/* What the kernels that filter down columns share: which outputs a work-item takes, and how it
 * stores them.
 *
 * A work-item computes a block of BLOCK outputs down one column. A work-group is COLUMNS columns
 * wide and BLOCKS blocks tall, so that the rows which its blocks have in common come from the
 * cache. On a CPU, a work-item takes a vector of columns and is alone in its work-group.
 *
 * With TRANSPOSING the result has x and y exchanged, so that a second such pass filters the rows. A
 * GPU work-group then takes BLOCK pixels in GROUP_CHANNELS channels, and transposes them in local
 * memory, so that its stores are still coalesced.
 */
#include "shared.h"

#include <columns.cl>

/* Whether work-items exchange their results through local memory. */
#define EXCHANGES (TRANSPOSING && CLF_LANES == 1)

/* One work-item's block, in an image whose filtered axis is y. As in clf_image, the fields leave no
 * padding. */
typedef struct {
    clf_image out;
    clf_column column;
    int sample, z;       /* The column's place in the result, before any transposing. */
    int sample_in, z_in; /* The column's place in the input. */
    int block;
    int first_out, first_in; /* The block's first row in the result and in the input. */
    int has_work;
} column_work;

CLF_INLINE int channel_groups(clf_image image)
{
    return (image.channels + GROUP_CHANNELS - 1) / GROUP_CHANNELS;
}

/* Returns this work-item's block. Block 0 starts `lead` rows before the output does. */
CLF_INLINE column_work find_work(clf_image in, clf_image out, clf_border border, int lead)
{
    if (ALONG_Z) {
        in = clf_swap_yz(in);
        out = clf_swap_yz(out);
    }
    const int3 shift = (TRANSPOSING ? out.origin.yxz : out.origin) - in.origin;
    const int3 extent = TRANSPOSING ? out.extent.yxz : out.extent;
    const int column = get_local_id(0) % COLUMNS, group = clf_group_id(0);
    column_work work = {.out = out, .z = clf_group_id(2)};
    work.sample = (group * COLUMNS + column) * CLF_LANES;
    if (EXCHANGES) {
        const int channel = group % channel_groups(in) * GROUP_CHANNELS + column % GROUP_CHANNELS;
        work.sample = (group / channel_groups(in) * BLOCK + column / GROUP_CHANNELS) * in.channels +
                      min(channel, in.channels - 1);
    }
    work.block = clf_group_id(1) * BLOCKS + get_local_id(0) / COLUMNS;
    work.first_out = work.block * BLOCK - lead;
    work.first_in = work.first_out + shift.y;
    work.has_work = work.sample < extent.x * in.channels && work.first_out < extent.y;
    work.sample_in = work.has_work ? work.sample + shift.x * in.channels : 0;
    work.z_in = work.z + shift.z;
    work.column = clf_column_at(in, border, work.sample_in, work.z_in);
    return work;
}

#if EXCHANGES

#define GROUP (COLUMNS * BLOCKS)
#define PITCH (GROUP + GROUP_CHANNELS)

/* Each work-item writes its block to a row of the tile, and then stores a column of the tile. Row i
 * of the tile is a span of the result's row for the work-group's pixel i. */
CLF_INLINE void store_transposed(column_work work, const float *values, local float *tile)
{
    const int item = get_local_id(0), column = item % COLUMNS, group = clf_group_id(0);
    local float *own = tile + column / GROUP_CHANNELS * PITCH + column % GROUP_CHANNELS +
                       item / COLUMNS * BLOCK * GROUP_CHANNELS;
    CLF_UNROLL
    for (int i = 0; i < BLOCK; i++)
        own[i * GROUP_CHANNELS] = values[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    float turned[BLOCK];
    CLF_UNROLL
    for (int pixel = 0; pixel < BLOCK; pixel++)
        turned[pixel] = tile[pixel * PITCH + item];
    const clf_image out = work.out;
    const int x = work.first_out - item / COLUMNS * BLOCK + item / GROUP_CHANNELS;
    const int channel = group % channel_groups(out) * GROUP_CHANNELS + item % GROUP_CHANNELS;
    if (x >= 0 && channel < out.channels)
        clf_write_column(out, x * out.channels + channel, group / channel_groups(out) * BLOCK,
                         work.z, BLOCK, turned);
}

#elif TRANSPOSING

CLF_INLINE void store_transposed(column_work work, const clf_lanes *values, local float *tile)
{
    const clf_image out = work.out;
    const float *samples = (const float *)values;
    const int begin = max(0, -work.first_out), end = min(BLOCK, out.extent.x - work.first_out);
    for (int lane = 0; lane < min(CLF_LANES, out.extent.y * out.channels - work.sample); lane++) {
        const int sample = work.sample + lane;
        const int3 at = (int3)(work.first_out * out.channels + sample % out.channels,
                               sample / out.channels, work.z);
        for (int i = begin; i < end; i++)
            clf_store_at(out, at + (int3)(i * out.channels, 0, 0), samples[i * CLF_LANES + lane]);
    }
}

#endif

/* Stores a block's results. Every work-item of the work-group must call this, even one without
 * work, because it may hold a barrier. */
CLF_INLINE void store_block(column_work work, const clf_lanes *values, local float *tile)
{
#if TRANSPOSING
    store_transposed(work, values, tile);
#else
    clf_write_column(work.out, work.sample, work.first_out, work.z, BLOCK, values);
#endif
}
