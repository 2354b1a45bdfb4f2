/* The kernels that copy samples on a GPU. A work-group takes WIDTH by HEIGHT of the output. Each
 * work-item loads many samples before it stores any, to keep the memory busy. */
#include "pick.cl"

#define GROUP_WIDTH  ((int)CLF_GROUP_SIZE(0))
#define GROUP_HEIGHT ((int)CLF_GROUP_SIZE(1))

/* Returns the offset for a sample of the output's row. One past the end repeats the last. */
CLF_INLINE long sample_offset(const pick_axis *axis, int sample, int samples)
{
    const uint inside = min(sample, samples - 1);
    return offset_at(axis, inside / CHANNELS) + inside % CHANNELS;
}

/* This kernel copies directly. WIDTH counts samples, of which a work-item takes COLUMNS. */
#define COLUMNS (4 / SAMPLE_BYTES)

CLF_INLINE void pick_rows(PICK_PARAMETERS)
{
    OPEN_AXES;
    const int left = clf_group_id(0) * WIDTH + get_local_id(0), top = clf_group_id(1) * HEIGHT;
    const int z = clf_group_id(2), samples = clf_row_samples(out);
    const long slice = offset_at(&z_axis, z);
    long columns[COLUMNS], rows[HEIGHT], signs = 0;
    CLF_UNROLLED_FOR (i, COLUMNS)
        signs |= columns[i] = sample_offset(&x_axis, left + (int)i * GROUP_WIDTH, samples);
    CLF_UNROLLED_FOR (y, HEIGHT)
        signs |= rows[y] = slice + offset_at(&y_axis, min(top + (int)y, out.extent.y - 1));

    const bool is_whole =
        left + (COLUMNS - 1) * GROUP_WIDTH < samples && top + HEIGHT <= out.extent.y;
    if (is_whole && signs >= 0) {
        sample_bits bits[HEIGHT * COLUMNS];
        CLF_UNROLLED_FOR (i, HEIGHT * COLUMNS)
            bits[i] = (bits_of(in) + rows[i / COLUMNS])[columns[i % COLUMNS]];
        CLF_UNROLLED_FOR (i, HEIGHT * COLUMNS)
            store_bits(out,
                       (int3)(left + (int)i % COLUMNS * GROUP_WIDTH, top + (int)i / COLUMNS, z),
                       bits[i]);
        return;
    }
    for (int x = left; x < min(left + WIDTH, samples); x += GROUP_WIDTH) {
        const long column = slice + sample_offset(&x_axis, x, samples);
        for (int y = top; y < min(top + HEIGHT, out.extent.y); y++)
            store_bits(out, (int3)(x, y, z), pick(in, column + offset_at(&y_axis, y), value));
    }
}

/* This kernel turns rows into columns, through a square of pixels in local memory, so that it both
 * reads and writes along rows. The square's rows are the input's. */
#define TILE_SAMPLES (WIDTH * CHANNELS)
#define TILE_PITCH   (TILE_SAMPLES + 4 / SAMPLE_BYTES)
#define TILE_COLUMNS (TILE_SAMPLES / GROUP_WIDTH)
#define TILE_ROWS    (WIDTH / GROUP_HEIGHT)

CLF_INLINE void pick_tile(PICK_PARAMETERS, local sample_bits *tile)
{
    OPEN_AXES;
    const int left = clf_group_id(0) * WIDTH, top = clf_group_id(1) * WIDTH, z = clf_group_id(2);
    const int across = get_local_id(0), down = get_local_id(1);
    const long slice = offset_at(&z_axis, z);
    long columns[TILE_COLUMNS];
    CLF_UNROLLED_FOR (i, TILE_COLUMNS)
        columns[i] = slice + sample_offset(&y_axis, top * CHANNELS + across + (int)i * GROUP_WIDTH,
                                           out.extent.y * CHANNELS);
    CLF_UNROLL
    for (int k = 0; k < TILE_ROWS; k++) {
        const int x = down + k * GROUP_HEIGHT;
        const long row = offset_at(&x_axis, min(left + x, out.extent.x - 1));
        CLF_UNROLLED_FOR (i, TILE_COLUMNS)
            tile[x * TILE_PITCH + across + i * GROUP_WIDTH] = pick(in, row + columns[i], value);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    CLF_UNROLL
    for (int k = 0; k < TILE_ROWS; k++) {
        const int y = down + k * GROUP_HEIGHT;
        CLF_UNROLL
        for (int i = 0; i < TILE_COLUMNS; i++) {
            const uint sample = across + i * GROUP_WIDTH;
            const int3 at = (int3)(left * CHANNELS + (int)sample, top + y, z);
            if (at.x < clf_row_samples(out) && at.y < out.extent.y)
                store_bits(out, at,
                           tile[sample / CHANNELS * TILE_PITCH + y * CHANNELS + sample % CHANNELS]);
        }
    }
}
