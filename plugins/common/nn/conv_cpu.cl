/* A conv layer on a CPU, by Winograd's F(4x4, 3x3), which takes 36 products for a block of 16
 * pixels in place of 144.
 *
 * Each work-group is one work-item, which takes BATCH blocks at a time. It transforms their inputs
 * into its scratch memory, which has a slot for each of the 36 positions of the transform and one
 * more. It multiplies each slot by that position's weights into the slot before it, which is free
 * by then, and finally transforms the products back. A vector holds one plane of channels.
 *
 * The multiplications stay within the cache, so meanwhile the next batch's inputs are prefetched,
 * and the places of this batch's outputs.
 *
 * Upsampled inputs repeat in pairs, which makes one row and one column of their transform 0. Those
 * 11 positions leave out the coarse planes.
 */
#include "tensor.cl"

#define SIDE      WINOGRAD_SIDE
#define POSITIONS WINOGRAD_POSITIONS
/* A block's inputs span this many pixels of a coarse tensor. */
#define COARSE_SIDE (SIDE / 2 + 1)

/* The channels of one plane of one pixel. */
typedef float16 channels;

/* Applies the input transform in place to six values that lie `step` apart. */
CLF_INLINE void transform_line(channels *d, int step)
{
    const channels a = d[4 * step] - 4 * d[2 * step], b = d[3 * step] - 4 * d[step];
    const channels c = d[4 * step] - d[2 * step], e = d[3 * step] - d[step];
    d[0] = 4 * (d[0] - d[2 * step]) + c;
    d[5 * step] = (d[5 * step] - d[3 * step]) - 4 * e;
    d[step] = a + b;
    d[2 * step] = a - b;
    d[3 * step] = c + 2 * e;
    d[4 * step] = c - 2 * e;
}

/* Applies the output transform to six values that lie `step` apart. The four results replace the
 * first four. */
CLF_INLINE void restore_line(channels *m, int step)
{
    const channels a = m[step] + m[2 * step], b = m[step] - m[2 * step];
    const channels c = m[3 * step] + m[4 * step], d = m[3 * step] - m[4 * step];
    m[0] = m[0] + a + c;
    m[step] = b + 2 * d;
    m[2 * step] = a + 4 * c;
    m[3 * step] = b + 8 * d + m[5 * step];
}

CLF_INLINE global channels *pixel_at(clf_image tensor, int2 at, int plane)
{
    return (global channels *)((global float *)tensor.data + tensor_index(tensor, at, plane));
}

/* Transforms the 6x6 inputs of the block at `corner` in one plane, and writes one vector to each
 * slot. `halving` is 1 for a coarse tensor, and otherwise 0. */
CLF_INLINE void transform_block(clf_image tensor, int plane, int2 corner, int halving,
                                global channels *to, int slot_size)
{
    const int2 first = (corner - 1) >> halving;
    global const channels *from = pixel_at(tensor, first, plane);
    const long pitch = tensor.row_pitch / PLANE;
    channels d[POSITIONS];
    if (holds(tensor, first) && holds(tensor, (corner + WINOGRAD_BLOCK) >> halving)) {
        CLF_UNROLL
        for (int i = 0; i < POSITIONS; i++)
            d[i] =
                from[((i / SIDE + halving) >> halving) * pitch + ((i % SIDE + halving) >> halving)];
    } else {
        /* A block at the tensor's edge goes through memory, so that this rare case adds little
         * code. */
        CLF_NO_UNROLL
        for (int i = 0; i < POSITIONS; i++) {
            const int2 at = (corner - 1 + (int2)(i % SIDE, i / SIDE)) >> halving;
            to[i * slot_size] = holds(tensor, at) ? *pixel_at(tensor, at, plane) : 0.0f;
        }
        CLF_UNROLL
        for (int i = 0; i < POSITIONS; i++)
            d[i] = to[i * slot_size];
    }
    CLF_UNROLL
    for (int i = 0; i < SIDE; i++)
        transform_line(d + i, SIDE);
    CLF_UNROLL
    for (int y = 0; y < SIDE; y++) {
        transform_line(d + y * SIDE, 1);
        CLF_UNROLL
        for (int x = 0; x < SIDE; x++)
            if (!halving || (x != WINOGRAD_ZERO_LINE && y != WINOGRAD_ZERO_LINE))
                to[(y * SIDE + x) * slot_size] = d[y * SIDE + x];
    }
}

/* Computes `planes` planes of outputs at one position for HELD blocks, whose sums fill the
 * registers. `planes` is a constant of at most HELD_PLANES, and they share each load of an input.
 */
CLF_INLINE void multiply(global const channels *inputs, int input_count,
                         global const channels *weights, int planes, global channels *outputs)
{
    channels sums[HELD * HELD_PLANES] = {0.0f};
    for (int left = input_count; left > 0; left -= PLANE, inputs += BATCH) {
        global const float *values = (global const float *)inputs;
        CLF_NO_UNROLL
        for (int channel = min(left, PLANE); channel > 0; channel--, values++, weights++) {
            CLF_UNROLL
            for (int i = 0; i < HELD * HELD_PLANES; i++) {
                const int block = i / HELD_PLANES, plane = i % HELD_PLANES;
                if (plane < planes)
                    sums[i] += weights[plane * input_count] * values[block * PLANE];
            }
        }
    }
    CLF_UNROLL
    for (int i = 0; i < HELD * HELD_PLANES; i++) {
        const int block = i / HELD_PLANES, plane = i % HELD_PLANES;
        if (plane < planes)
            outputs[plane * BATCH + block] = sums[i];
    }
}

/* Computes all planes of outputs at one position for a whole batch. */
CLF_INLINE void multiply_batch(global const channels *inputs, int input_count,
                               global const channels *weights, int planes, global channels *outputs)
{
    for (int plane = 0; plane < planes; plane += HELD_PLANES) {
        global const channels *own = weights + plane * input_count;
        CLF_NO_UNROLL
        for (int block = 0; block < BATCH; block += HELD) {
            global channels *to = outputs + plane * BATCH + block;
            if (HELD_PLANES == 1 || plane + HELD_PLANES <= planes)
                multiply(inputs + block, input_count, own, HELD_PLANES, to);
            else
                multiply(inputs + block, input_count, own, 1, to);
        }
    }
}

/* Prefetches one position's share of the `rows` rows of a batch whose blocks lie side by side from
 * `corner` on. `halving` is 1 for a tensor of half the resolution, and otherwise 0. */
CLF_INLINE void prefetch_share(clf_image tensor, int planes, int2 corner, int rows, int halving,
                               int position)
{
    const int length = (BATCH * WINOGRAD_BLOCK + SIDE - 1) / SIDE, row = position / SIDE;
    const int2 at = (corner + (int2)(position % SIDE * length, row << halving)) >> halving;
    for (int plane = 0; row < rows && plane < planes; plane++)
        for (int x = 0; x < length >> halving; x++)
            clf_prefetch(tensor, tensor_index(tensor, at, plane) + x * PLANE);
}

CLF_INLINE channels larger(channels a, channels b)
{
    return a < b ? b : a;
}

/* Transforms one plane of a block back, adds the bias, pools if asked to, and stores the pixels
 * that lie inside the tensor. Results are raised to `least`, which is 0 for a ReLU. */
CLF_INLINE void restore_block(global const channels *from, int slot_size, channels bias,
                              float least, int pools, clf_image out, int plane, int2 corner)
{
    channels m[POSITIONS];
    CLF_UNROLL
    for (int y = 0; y < SIDE; y++) {
        CLF_UNROLL
        for (int x = 0; x < SIDE; x++)
            m[y * SIDE + x] = from[(y * SIDE + x) * slot_size];
        restore_line(m + y * SIDE, 1);
    }
    CLF_UNROLL
    for (int x = 0; x < WINOGRAD_BLOCK; x++)
        restore_line(m + x, SIDE);

    corner >>= pools;
    global channels *to = pixel_at(out, corner, plane);
    const int2 room = out.origin.xy + out.extent.xy - corner;
    const long pitch = out.row_pitch / PLANE;
    if (pools) {
        CLF_UNROLL
        for (int i = 0; i < 4; i++) {
            const channels *four = m + i / 2 * 2 * SIDE + i % 2 * 2;
            const channels most =
                larger(larger(four[0], four[1]), larger(four[SIDE], four[SIDE + 1]));
            if (i % 2 < room.x && i / 2 < room.y)
                to[i / 2 * pitch + i % 2] = larger(most + bias, least);
        }
        return;
    }
    CLF_UNROLL
    for (int i = 0; i < 16; i++)
        if (i % 4 < room.x && i / 4 < room.y)
            to[i / 4 * pitch + i % 4] = larger(m[i / 4 * SIDE + i % 4] + bias, least);
}

/* `weights` starts with the biases. It then has a vector for each position, plane of outputs and
 * input channel, in that order. Each work-item takes `batches_each` consecutive batches. */
CLF_INLINE void layer_on_cpu(clf_image coarse, clf_image direct, clf_image out,
                             global const channels *weights, int coarse_planes, int direct_channels,
                             int rectifies, int pools, int batches_each, int slot_size,
                             global channels *scratch)
{
    const int2 blocks = ((out.extent.xy << pools) + (WINOGRAD_BLOCK - 1)) / WINOGRAD_BLOCK;
    const long block_count = (long)blocks.x * blocks.y, share = (long)batches_each * BATCH;
    global channels *slots = scratch + (long)clf_group_id(0) * (POSITIONS + 1) * slot_size;

    const long end = min(block_count, (clf_group_id(0) + 1) * share);
    for (long first = clf_group_id(0) * share; first < end; first += BATCH) {
        /* A short batch is filled up by repeating its last block. */
        int2 corners[BATCH];
        CLF_NO_UNROLL
        for (int i = 0; i < BATCH; i++) {
            const long block = min(first + i, end - 1);
            corners[i] = (out.origin.xy << pools) +
                         WINOGRAD_BLOCK * (int2)((int)(block % blocks.x), (int)(block / blocks.x));
        }
        for (int i = 0; i < coarse_planes * BATCH; i++)
            transform_block(coarse, i / BATCH, corners[i % BATCH], 1, slots + slot_size + i,
                            slot_size);
        for (int i = 0; i < direct.extent.z * BATCH; i++)
            transform_block(direct, i / BATCH, corners[i % BATCH], 0,
                            slots + slot_size + coarse_planes * BATCH + i, slot_size);

        /* The next batch's inputs that this one has not read start here. */
        const int2 upcoming = corners[BATCH - 1] + (int2)(WINOGRAD_BLOCK + 1, -1);
        global const channels *next = weights + out.extent.z;
        for (int position = 0; position < POSITIONS; position++) {
            const int skipped =
                position % SIDE == WINOGRAD_ZERO_LINE || position / SIDE == WINOGRAD_ZERO_LINE
                    ? coarse_planes
                    : 0;
            const int inputs = (coarse_planes - skipped) * PLANE + direct_channels;
            global channels *slot = slots + position * slot_size;
            prefetch_share(coarse, coarse_planes, upcoming, COARSE_SIDE, 1, position);
            prefetch_share(direct, direct.extent.z, upcoming, SIDE, 0, position);
            prefetch_share(out, out.extent.z, corners[0], WINOGRAD_BLOCK >> pools, pools, position);
            multiply_batch(slot + slot_size + skipped * BATCH, inputs, next, out.extent.z, slot);
            next += out.extent.z * inputs;
        }
        for (int i = 0; i < out.extent.z * BATCH; i++)
            restore_block(slots + i, slot_size, weights[i / BATCH], rectifies ? 0 : -INFINITY,
                          pools, out, i / BATCH, corners[i % BATCH]);
    }
}
