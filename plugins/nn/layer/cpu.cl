/* A layer on a CPU, by Winograd's F(4x4, 3x3): 36 products for 16 pixels, in place of 144.
 *
 * A work-item takes a batch of 4x4 tiles at a time. It transforms their inputs into 36 slots of its
 * scratch, multiplies each slot by that position's weights into the slot before, and transforms
 * back. A vector is one plane of channels.
 *
 * Upsampled inputs repeat in pairs, which makes row and column 2 of their transform 0. Those 11
 * positions leave the coarse planes out.
 */
#include "tensor.cl"

#define SIDE      6
#define POSITIONS (SIDE * SIDE)
#define SILENT    2

typedef float16 channels;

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

/* Leaves four results at the start of the line. */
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

/* `halving` is 1 for a coarse tensor. */
CLF_INLINE void transform_tile(clf_image tensor, int plane, int2 corner, int halving,
                               global channels *to, int slot_size)
{
    const int2 first = (corner - 1) >> halving;
    global const channels *from = pixel_at(tensor, first, plane);
    const long pitch = tensor.row_pitch / PLANE;
    channels d[POSITIONS];
    if (holds(tensor, first) && holds(tensor, (corner + 4) >> halving)) {
        CLF_UNROLL
        for (int i = 0; i < POSITIONS; i++)
            d[i] =
                from[((i / SIDE + halving) >> halving) * pitch + ((i % SIDE + halving) >> halving)];
    } else {
        /* Through memory, so that this rare case adds little code. */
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
            if (!halving || (x != SILENT && y != SILENT))
                to[(y * SIDE + x) * slot_size] = d[y * SIDE + x];
    }
}

/* One plane of outputs for HELD tiles, whose sums fill the registers. */
CLF_INLINE void multiply(global const channels *inputs, int input_count,
                         global const channels *weights, global channels *outputs)
{
    channels sums[HELD] = {0.0f};
    for (int left = input_count; left > 0; left -= PLANE, inputs += BATCH) {
        global const float *values = (global const float *)inputs;
        CLF_NO_UNROLL
        for (int channel = min(left, PLANE); channel > 0; channel--, values++) {
            const channels weight = *weights++;
            CLF_UNROLL
            for (int i = 0; i < HELD; i++)
                sums[i] += weight * values[i * PLANE];
        }
    }
    CLF_UNROLL
    for (int i = 0; i < HELD; i++)
        outputs[i] = sums[i];
}

CLF_INLINE channels larger(channels a, channels b)
{
    return a < b ? b : a;
}

CLF_INLINE void restore_tile(global const channels *from, int slot_size, channels bias, float least,
                             int pools, clf_image out, int plane, int2 corner)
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
    for (int x = 0; x < 4; x++)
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

/* `weights` has the biases, and then for each position and plane of outputs a vector per input. */
CLF_INLINE void layer_on_cpu(clf_image coarse, clf_image direct, clf_image out,
                             global const channels *weights, int coarse_planes, int direct_channels,
                             int rectifies, int pools, int batches_each, int slot_size,
                             global channels *scratch)
{
    const int2 tiles = ((out.extent.xy << pools) + 3) / 4;
    const long tile_count = (long)tiles.x * tiles.y, share = (long)batches_each * BATCH;
    global channels *slots = scratch + (long)clf_group_id(0) * (POSITIONS + 1) * slot_size;

    const long end = min(tile_count, (clf_group_id(0) + 1) * share);
    for (long first = clf_group_id(0) * share; first < end; first += BATCH) {
        /* A short batch repeats its last tile. */
        int2 corners[BATCH];
        CLF_NO_UNROLL
        for (int i = 0; i < BATCH; i++) {
            const long tile = min(first + i, end - 1);
            corners[i] =
                (out.origin.xy << pools) + 4 * (int2)((int)(tile % tiles.x), (int)(tile / tiles.x));
        }
        for (int i = 0; i < coarse_planes * BATCH; i++)
            transform_tile(coarse, i / BATCH, corners[i % BATCH], 1, slots + slot_size + i,
                           slot_size);
        for (int i = 0; i < direct.extent.z * BATCH; i++)
            transform_tile(direct, i / BATCH, corners[i % BATCH], 0,
                           slots + slot_size + coarse_planes * BATCH + i, slot_size);

        global const channels *next = weights + out.extent.z;
        for (int position = 0; position < POSITIONS; position++) {
            const int skipped =
                position % SIDE == SILENT || position / SIDE == SILENT ? coarse_planes : 0;
            const int inputs = (coarse_planes - skipped) * PLANE + direct_channels;
            global channels *slot = slots + position * slot_size;
            for (int plane = 0; plane < out.extent.z; plane++, next += inputs) {
                CLF_NO_UNROLL
                for (int tile = 0; tile < BATCH; tile += HELD)
                    multiply(slot + slot_size + skipped * BATCH + tile, inputs, next,
                             slot + plane * BATCH + tile);
            }
        }
        for (int i = 0; i < out.extent.z * BATCH; i++)
            restore_tile(slots + i, slot_size, weights[i / BATCH], rectifies ? 0 : -INFINITY, pools,
                         out, i / BATCH, corners[i % BATCH]);
    }
}
