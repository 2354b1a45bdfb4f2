/* The GPU's kernel for a linear warp within slices.
 *
 * A turned row of the output crosses many rows of the input, so reading it directly would touch a
 * cache line for every few samples. A work-group therefore copies the box under its block to local
 * memory, in whole words, and blends from there. Blocks at an edge go the general way.
 */
#include "warp.cl"

#define PIXEL_BYTES (CHANNELS * SAMPLE_BYTES)

/* The box keeps this many pixels away from the ends of the view's rows, so its words lie inside. */
#define MARGIN ((3 + PIXEL_BYTES - 1) / PIXEL_BYTES)

/* A work-item has this many loads in flight. */
#define BATCH 6

CLF_INLINE float tile_sample(clf_image in, local const uchar *at)
{
    if (in.type == CLF_F16)
        return vload_half(0, (local const half *)at);
    return clf_bits_to_float(in.type, *(local const sample_bits *)at);
}

/* Copies `rows` rows of `bytes` bytes each. In both places a row starts equally far into a word,
 * because the two pitches differ by whole words. */
CLF_INLINE void fill_tile(global const uchar *from, long from_pitch, local uchar *to, int to_pitch,
                          int bytes, int rows)
{
    for (int row = get_local_id(1); row < rows; row += BATCH * GROUP_HEIGHT) {
        /* Rows that are GROUP_HEIGHT apart start alike, because that is a multiple of 4. */
        const int skew = (int)(size_t)(from + row * from_pitch) & 3;
        for (int at = 4 * get_local_id(0) - skew; at < bytes; at += 4 * GROUP_WIDTH) {
            global const uchar *source = from + row * from_pitch + at;
            local uchar *target = to + row * to_pitch + at;
            uint words[BATCH];
            CLF_UNROLLED_FOR (i, BATCH)
                words[i] = row + i * GROUP_HEIGHT < rows
                               ? *(global const uint *)(source + i * GROUP_HEIGHT * from_pitch)
                               : 0;
            CLF_UNROLLED_FOR (i, BATCH)
                if (row + i * GROUP_HEIGHT < rows)
                    *(local uint *)(target + (int)i * GROUP_HEIGHT * to_pitch) = words[i];
        }
    }
}

/* Computes the pixel `at` of the output's box. `position` counts from the tile's corner. */
CLF_INLINE void blend_from_tile(clf_image in, clf_image out, local const uchar *tile, int pitch,
                                int3 at, long2 position)
{
    local const uchar *top = tile + WHOLE(position.y) * pitch + WHOLE(position.x) * PIXEL_BYTES;
    const float x_share = share_of(position.x), y_share = share_of(position.y);
    for (int channel = 0; channel < CHANNELS; channel++, top += SAMPLE_BYTES) {
        const float a = tile_sample(in, top), b = tile_sample(in, top + PIXEL_BYTES);
        const float c = tile_sample(in, top + pitch);
        const float d = tile_sample(in, top + pitch + PIXEL_BYTES);
        const float upper = BLEND(in, a, b, x_share), lower = BLEND(in, c, d, x_share);
        clf_store_at(out, (int3)(at.x * CHANNELS + channel, at.yz),
                     BLEND(in, upper, lower, y_share));
    }
}

CLF_INLINE void fill_block(clf_image out, float value)
{
    const int3 start = block_start(out);
    const int2 end = block_end(out);
    for (int y = start.y + get_local_id(1); y < end.y; y += GROUP_HEIGHT)
        for (int x = start.x * CHANNELS + get_local_id(0); x < end.x * CHANNELS; x += GROUP_WIDTH)
            clf_store_at(out, (int3)(x, y, start.z), value);
}

CLF_INLINE void warp_tile(clf_image in, clf_image out, NUMBERS, int mode, float value,
                          local uchar *memory, int pitch_words)
{
    const int3 start = block_start(out);
    const int2 size = block_end(out) - start.xy;
    const long2 right = step_along(numbers, 0).xy, down = step_along(numbers, 1).xy;
    const long2 first = position_of(numbers, out.origin + start, WARP_GRID).xy;
    const long2 across = (long)(size.x - 1) * right, along = (long)(size.y - 1) * down;
    const int2 low = convert_int2((first + min(across, (long2)0) + min(along, (long2)0)) >> 32);
    const int2 high = convert_int2((first + max(across, (long2)0) + max(along, (long2)0)) >> 32);
    const int2 corner = low - in.origin.xy, box = high - low + 2;
    const bool is_inside = corner.x >= MARGIN && corner.x + box.x + MARGIN <= in.extent.x &&
                           corner.y >= 0 && corner.y + box.y <= in.extent.y;

    global const uchar *from =
        in.data + SAMPLE_BYTES * clf_index(in, corner.x * CHANNELS, corner.y, start.z);
    const long from_pitch = in.row_pitch * SAMPLE_BYTES;
    const int pitch = 4 * pitch_words + ((int)from_pitch & 3);
    local uchar *tile = memory + ((int)(size_t)from & 3);
    if (is_inside)
        fill_tile(from, from_pitch, tile, pitch, box.x * PIXEL_BYTES, box.y);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!is_inside) {
        if (is_beyond(numbers, mode, 0, low.x, high.x) ||
            is_beyond(numbers, mode, 1, low.y, high.y))
            fill_block(out, value);
        else
            warp_linear(in, out, numbers, mode, value);
        return;
    }

    const int x = get_local_id(0), y = get_local_id(1);
    long2 row = first - (convert_long2(low) << 32) + (long)x * right + (long)y * down;
    if (size.x == WIDTH && size.y == HEIGHT) {
        CLF_UNROLL
        for (int k = 0; k < HEIGHT; k += GROUP_HEIGHT, row += (long)GROUP_HEIGHT * down) {
            CLF_UNROLL
            for (int i = 0; i < WIDTH; i += GROUP_WIDTH)
                blend_from_tile(in, out, tile, pitch, start + (int3)(x + i, y + k, 0),
                                row + (long)i * right);
        }
        return;
    }
    CLF_NO_UNROLL
    for (int k = 0; y + k < size.y; k += GROUP_HEIGHT, row += (long)GROUP_HEIGHT * down)
        for (int i = 0; x + i < size.x; i += GROUP_WIDTH)
            blend_from_tile(in, out, tile, pitch, start + (int3)(x + i, y + k, 0),
                            row + (long)i * right);
}
