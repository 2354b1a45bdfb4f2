/* A conv layer on any GPU, in float.
 *
 * A work-item keeps PIXELS pixels, 8 or 4, of 8 output channels in registers. The pixels are a
 * block 2 wide. With a coarse input they are every other pixel of a column instead, because those
 * have the same parity and so the same weights. A set of 64 work-items covers a tile of 32 by 2 *
 * PIXELS pixels. A work-group has SHARING such sets for different output channels, which share one
 * copy of the tile's inputs in local memory.
 */
#include "tensor.cl"

/* A work-item's pixels lie in COLUMNS columns, and in rows that are STRIDE apart. */
#define COLUMNS (HAS_COARSE ? 1 : 2)
#define STRIDE  (HAS_COARSE ? 2 : 1)

#define TILE_HEIGHT (GPU_SET_ITEMS * PIXELS / TILE_WIDTH)

/* Local memory holds CHUNK channels of the tile with its halo, each of TILE_SIZE floats. */
#define PITCH     (TILE_WIDTH + 2)
#define TILE_SIZE (PITCH * (TILE_HEIGHT + 2))

/* Copies CHUNK channels of `size` pixels from `corner` on to local memory, with a halo of one
 * pixel. The whole work-group must call it. */
CLF_INLINE void load_tile(clf_image tensor, int channel, int2 corner, int2 size, local float *tile)
{
    size += 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int pixel = get_local_id(0); pixel < size.x * size.y; pixel += GPU_SET_ITEMS * SHARING) {
        const int2 inside = (int2)(pixel % size.x, pixel / size.x), at = corner - 1 + inside;
        global const float4 *from =
            (global const float4 *)((global const float *)tensor.data +
                                    tensor_index(tensor, at, channel / PLANE) + channel % PLANE);
        CLF_UNROLL
        for (int i = 0; i < CHUNK; i += 4) {
            const float4 values = holds(tensor, at) ? from[i / 4] : 0.0f;
            local float *to = tile + i * TILE_SIZE + inside.y * PITCH + inside.x;
            to[0] = values.x;
            to[TILE_SIZE] = values.y;
            to[2 * TILE_SIZE] = values.z;
            to[3 * TILE_SIZE] = values.w;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Adds `taps` by `taps` weights on each channel of a tensor to the sums. `first` is the position of
 * this work-item's first pixel in the tile. */
CLF_INLINE void add_tensor(float8 *sums, clf_image tensor, int channels, int2 corner, int2 size,
                           int2 first, int stride, int taps, global const float8 *weights,
                           local float *tile)
{
    for (int channel = 0; channel < channels; channel += CHUNK) {
        load_tile(tensor, channel, corner, size, tile);
        local const float *values = tile + first.y * PITCH + first.x;
        CLF_NO_UNROLL
        for (int left = min(CHUNK, channels - channel); left > 0; left--) {
            CLF_UNROLL
            for (int tap = 0; tap < taps * taps; tap++) {
                const float8 weight = *weights++;
                CLF_UNROLL
                for (int i = 0; i < PIXELS; i++)
                    sums[i] += weight * values[(i / COLUMNS * stride + tap / taps) * PITCH +
                                               i % COLUMNS + tap % taps];
            }
            values += TILE_SIZE;
        }
    }
}

/* Stores one pixel of a set's 8 channels, which are half a plane, if it lies inside the tensor. */
CLF_INLINE void store_outputs(clf_image out, int2 at, int set, float8 values, bool rectifies)
{
    if (holds(out, at) && set / 2 < out.extent.z)
        ((global float8 *)((global float *)out.data + tensor_index(out, at, set / 2)))[set % 2] =
            rectifies ? fmax(values, 0.0f) : values;
}

/* Each set has `set_size` entries of `weights`: first its biases, then the folded weights of the
 * coarse input for each parity, and then the weights of the direct input. */
CLF_INLINE void layer_on_gpu(clf_image coarse, clf_image direct, clf_image out,
                             global const float8 *weights, int set_size, int coarse_channels,
                             int direct_channels, int rectifies, int pools, local float *tile)
{
    const int item = get_local_id(0) % GPU_SET_ITEMS,
              set = clf_group_id(0) * SHARING + get_local_id(0) / GPU_SET_ITEMS;
    const int2 size = (int2)(TILE_WIDTH, TILE_HEIGHT);
    const int2 corner = (out.origin.xy << pools) + (int2)(clf_group_id(1), clf_group_id(2)) * size;
    const int2 first =
        HAS_COARSE ? (int2)(item % 32, item / 32) : (int2)(item % 16 * 2, item / 16 * (PIXELS / 2));

    weights += set * set_size;
    float8 sums[PIXELS];
    CLF_UNROLL
    for (int i = 0; i < PIXELS; i++)
        sums[i] = weights[0];
    weights++;
    if (HAS_COARSE) {
        const int parity = first.x % 2 + first.y * 2;
        add_tensor(sums, coarse, coarse_channels, corner / 2, size / 2, (first + 1) / 2, 1, 2,
                   weights + parity * coarse_channels * FOLDED_TAPS, tile);
        weights += coarse_channels * (PARITIES * FOLDED_TAPS);
    }
    add_tensor(sums, direct, direct_channels, corner, size, first, STRIDE, 3, weights, tile);

    if (!HAS_COARSE && pools) {
        CLF_UNROLL
        for (int i = 0; i < PIXELS; i += 4)
            store_outputs(out, (corner + first) / 2 + (int2)(0, i / 4), set,
                          fmax(fmax(sums[i], sums[i + 1]), fmax(sums[i + 2], sums[i + 3])),
                          rectifies);
        return;
    }
    CLF_UNROLL
    for (int i = 0; i < PIXELS; i++)
        store_outputs(out, corner + first + (int2)(i % COLUMNS, i / COLUMNS * STRIDE), set, sums[i],
                      rectifies);
}
