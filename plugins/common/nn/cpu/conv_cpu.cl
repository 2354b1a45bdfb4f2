/* A conv layer on a CPU, by Winograd's F(4x4, 3x3), which takes 36 products for a block
 * of 16 pixels in place of 144.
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
 *
 * With several slices of taps, consecutive blocks lie one behind another along z. Each transformed
 * block then serves DEPTH_TAPS blocks of outputs, and a batch needs only DEPTH_TAPS - 1 more.
 *
 * A larger window is cut into PARTS_ACROSS by PARTS_ACROSS parts of 3x3 taps, each of which meets a
 * shifted copy of the inputs. So 5x5 taps take 9 products for a pixel in place of 25.
 */

/* The channels of one plane of one pixel. */
typedef float16 channels;
typedef channels results;
#include "conv_results.cl"

#define SPAN      WINOGRAD_SIDE
#define POSITIONS WINOGRAD_POSITIONS
/* A block's inputs span this many pixels of a coarse tensor. */
#define COARSE_SPAN (SPAN / 2 + 1)
/* A slot holds so many transformed blocks of each plane of inputs. */
#define BATCH_INPUTS (BATCH + DEPTH_TAPS - 1)
#define PARTS        (PARTS_ACROSS * PARTS_ACROSS)
/* Each input channel has so many weights at one position. */
#define STACKED_TAPS (PARTS * DEPTH_TAPS)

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
                from[((i / SPAN + halving) >> halving) * pitch + ((i % SPAN + halving) >> halving)];
    } else {
        /* A block at the tensor's edge goes through memory, so that this rare case adds little
         * code. */
        CLF_NO_UNROLL
        for (int i = 0; i < POSITIONS; i++) {
            const int2 at = (corner - 1 + (int2)(i % SPAN, i / SPAN)) >> halving;
            to[i * slot_size] = holds(tensor, at) ? *pixel_at(tensor, at, plane) : 0.0f;
        }
        CLF_UNROLL
        for (int i = 0; i < POSITIONS; i++)
            d[i] = to[i * slot_size];
    }
    CLF_UNROLL
    for (int i = 0; i < SPAN; i++)
        transform_line(d + i, SPAN);
    CLF_UNROLL
    for (int y = 0; y < SPAN; y++) {
        transform_line(d + y * SPAN, 1);
        CLF_UNROLL
        for (int x = 0; x < SPAN; x++)
            if (!halving || (x != WINOGRAD_ZERO_LINE && y != WINOGRAD_ZERO_LINE))
                to[(y * SPAN + x) * slot_size] = d[y * SPAN + x];
    }
}

/* Computes `planes` planes of outputs at one position for HELD blocks, whose sums fill the
 * registers. `planes` is a constant of at most HELD_PLANES, and they share each load of an input.
 */
CLF_INLINE void multiply(global const channels *inputs, int input_count,
                         global const channels *weights, int planes, global channels *outputs)
{
    channels sums[HELD * HELD_PLANES] = {0.0f};
    CLF_NO_UNROLL
    for (uint tap = 0; tap < STACKED_TAPS; tap++) {
        global const channels *next =
            inputs + tap / DEPTH_TAPS * planes_of(input_count) * BATCH_INPUTS + tap % DEPTH_TAPS;
        for (int left = input_count; left > 0; left -= PLANE, next += BATCH_INPUTS) {
            global const float *values = (global const float *)next;
            CLF_NO_UNROLL
            for (int channel = min(left, PLANE); channel > 0; channel--, values++, weights++) {
                CLF_UNROLL
                for (int i = 0; i < HELD * HELD_PLANES; i++) {
                    const int block = i / HELD_PLANES, plane = i % HELD_PLANES;
                    if (plane < planes)
                        sums[i] +=
                            weights[plane * STACKED_TAPS * input_count] * values[block * PLANE];
                }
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

/* Computes all planes of outputs at one position for the first `count` blocks of a batch. */
CLF_INLINE void multiply_batch(global const channels *inputs, int input_count,
                               global const channels *weights, int planes, int count,
                               global channels *outputs)
{
    for (int plane = 0; plane < planes; plane += HELD_PLANES) {
        global const channels *own = weights + plane * STACKED_TAPS * input_count;
        CLF_NO_UNROLL
        for (int block = 0; block < count; block += HELD) {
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
CLF_INLINE void prefetch_share(clf_image tensor, int planes, int3 corner, int rows, int halving,
                               int position)
{
    const int length = (BATCH * WINOGRAD_BLOCK + SPAN - 1) / SPAN, row = position / SPAN;
    const int2 at = (corner.xy + (int2)(position % SPAN * length, row << halving)) >> halving;
    tensor = slice_of(tensor, planes, corner.z);
    for (int plane = 0; row < rows && plane < planes; plane++)
        for (int x = 0; x < length >> halving; x++)
            clf_prefetch(tensor, tensor_index(tensor, at, plane) + x * PLANE);
}

/* Prefetches one position's share of `count` blocks that lie anywhere: the square of `width` pixels
 * that starts `offset` from the corner of each, in all planes. */
CLF_INLINE void prefetch_blocks(clf_image tensor, int planes, const int3 *corners, int count,
                                int3 offset, int width, int3 halving, int position)
{
    /* A share is one block's pixels, and not one pixel of each block, because slices often lie a
     * power of two apart, and would then compete for one set of the cache. */
    for (int block = position; block < count; block += POSITIONS) {
        const int3 at = (corners[block] + offset) >> halving;
        const clf_image slice = slice_of(tensor, planes, at.z);
        for (int plane = 0; plane < planes; plane++)
            for (int y = 0; y < width; y++)
                for (int x = 0; x < width; x++)
                    clf_prefetch(slice, tensor_index(slice, at.xy + (int2)(x, y), plane));
    }
}

CLF_INLINE channels larger(channels a, channels b)
{
    return a < b ? b : a;
}

/* Transforms one plane of a block back, pools it if asked to, and finishes and stores its pixels as
 * far as there is `room`. */
CLF_INLINE void restore_block(global const channels *from, int slot_size, channels bias,
                              channels slopes, int pools, const target *to, int2 room)
{
    channels m[POSITIONS];
    CLF_UNROLL
    for (int y = 0; y < SPAN; y++) {
        CLF_UNROLL
        for (int x = 0; x < SPAN; x++)
            m[y * SPAN + x] = from[(y * SPAN + x) * slot_size];
        restore_line(m + y * SPAN, 1);
    }
    CLF_UNROLL
    for (int x = 0; x < WINOGRAD_BLOCK; x++)
        restore_line(m + x, SPAN);

    if (pools) {
        CLF_UNROLL
        for (int i = 0; i < 4; i++) {
            const channels *four = m + i / 2 * 2 * SPAN + i % 2 * 2;
            const channels most =
                larger(larger(four[0], four[1]), larger(four[SPAN], four[SPAN + 1]));
            if (i % 2 < room.x && i / 2 < room.y)
                store_result(to, i % 2, i / 2, most + bias, slopes);
        }
        return;
    }
    CLF_UNROLL
    for (int i = 0; i < 16; i++)
        if (i % 4 < room.x && i / 4 < room.y)
            store_result(to, i % 4, i / 4, m[i / 4 * SPAN + i % 4] + bias, slopes);
}

/* Gives the corners of `count` blocks from number `first` on, in a grid that starts at `origin`. */
CLF_INLINE void find_corners(int3 origin, int3 blocks, long first, int count, int3 *corners)
{
    /* In this order of the axes, x is the fastest. */
    const int3 counts = DEPTH_TAPS > 1 ? blocks.zxy : blocks;
    const long row = first / counts.x;
    int3 at = (int3)((int)(first % counts.x), (int)(row % counts.y), (int)(row / counts.y));
    CLF_NO_UNROLL
    for (int i = 0; i < count; i++) {
        corners[i] =
            origin + (DEPTH_TAPS > 1 ? at.yzx : at) * (int3)(WINOGRAD_BLOCK, WINOGRAD_BLOCK, 1);
        if (++at.x == counts.x)
            at = at.y + 1 < counts.y ? (int3)(0, at.y + 1, at.z) : (int3)(0, 0, at.z + 1);
    }
}

/* Transforms the blocks of one input that a batch needs. The first tap of a block's outputs lies
 * `before` slices before them. */
CLF_INLINE void transform_input(clf_image tensor, int planes, int halving, int halves_depth,
                                const int3 *corners, int before, global channels *to, int slot_size)
{
    for (int i = 0; i < planes * BATCH_INPUTS; i++) {
        const int3 corner = corners[i % BATCH_INPUTS];
        const int z = (corner.z - before) >> halves_depth;
        clf_image slice = slice_of(tensor, planes, z);
        slice.extent.x = holds_slice(tensor, planes, z) ? slice.extent.x : 0;
        transform_block(slice, i / BATCH_INPUTS, corner.xy, halving, to + i, slot_size);
    }
}

/* Transforms all that a batch needs: for each part of the window, the planes of both inputs. */
CLF_INLINE void transform_batch(clf_image side, clf_image direct, CLF_READ_ONLY conv_form *form,
                                const int3 *corners, global channels *to, int slot_size)
{
    if (form->is_coarse)
        transform_input(side, planes_of(form->channels[SIDE]), 1, form->halves_depth, corners,
                        form->before[2], to, slot_size);
    CLF_NO_UNROLL
    for (int i = 0; i < PARTS * CONV_INPUTS; i++) {
        const int input = i % CONV_INPUTS, part = i / CONV_INPUTS;
        const int planes = planes_of(form->channels[input]);
        clf_image tensor = input == SIDE ? side : direct;
        tensor.origin.xy -= 3 * (int2)(part % PARTS_ACROSS, part / PARTS_ACROSS);
        if (input == DIRECT || !form->is_coarse)
            transform_input(tensor, planes, 0, 0, corners, form->before[2], to, slot_size);
        to += planes * BATCH_INPUTS;
    }
}

/* Prefetches one position's share of the next batch's inputs and of this batch's outputs. */
CLF_INLINE void prefetch_batch(CONV_PARAMETERS, const int3 *corners, int position)
{
    const int side_planes = planes_of(form->channels[SIDE]), is_coarse = form->is_coarse;
    const int direct_planes = planes_of(form->channels[DIRECT]), pools = form->pools;
    const int side_span = is_coarse ? COARSE_SPAN : SPAN;
    const int out_planes = form->planes == form->out_planes ? form->planes : 0;
    if (DEPTH_TAPS > 1) {
        const int3 *next = corners + BATCH_INPUTS, offset = (int3)(-1, -1, -form->before[2]);
        prefetch_blocks(side, side_planes, next, BATCH, offset, side_span,
                        (int3)(is_coarse, is_coarse, form->halves_depth), position);
        prefetch_blocks(direct, direct_planes, next, BATCH, offset, SPAN, 0, position);
        prefetch_blocks(out, out_planes, corners, BATCH, 0, WINOGRAD_BLOCK >> pools,
                        (int3)(pools, pools, 0), POSITIONS - 1 - position);
        return;
    }
    /* The next batch's inputs that this one has not read start here. */
    const int3 upcoming = corners[BATCH - 1] + (int3)(WINOGRAD_BLOCK + 1, -1, 0);
    prefetch_share(side, side_planes, upcoming, side_span, is_coarse, position);
    prefetch_share(direct, direct_planes, upcoming, SPAN, 0, position);
    prefetch_share(out, out_planes, corners[0], WINOGRAD_BLOCK >> pools, pools, position);
}

/* `weights` has a vector for each position, plane of outputs, part, slice of taps and input
 * channel, in that order. Each work-item takes `batches_each` consecutive batches. */
CLF_INLINE void layer_on_cpu(CONV_PARAMETERS, global const channels *weights, int batches_each,
                             int slot_size, global channels *scratch)
{
    side = moved_for_padding(side, form);
    direct = moved_for_padding(direct, form);
    const int side_planes = planes_of(form->channels[SIDE]), planes = form->planes;
    const int3 pooling = (int3)(form->pools, form->pools, 0);
    const int3 origin = computed_origin(out, form), extent = computed_extent(out, form);
    /* Each column of blocks along z ends with some that only serve as inputs. */
    const int3 blocks = (int3)(((extent << pooling).xy + (WINOGRAD_BLOCK - 1)) / WINOGRAD_BLOCK,
                               extent.z + DEPTH_TAPS - 1);
    const long share = (long)batches_each * BATCH;
    const long end = min((long)blocks.x * blocks.y * blocks.z, (clf_group_id(0) + 1) * share);
    global channels *slots = scratch + (long)clf_group_id(0) * (POSITIONS + 1) * slot_size;

    for (long first = clf_group_id(0) * share; first < end; first += BATCH) {
        /* The corners after those of this batch's inputs are for prefetching. */
        int3 corners[BATCH_INPUTS + BATCH];
        find_corners(origin << pooling, blocks, first, BATCH_INPUTS + BATCH * (DEPTH_TAPS > 1),
                     corners);
        transform_batch(side, direct, form, corners, slots + slot_size, slot_size);

        const int count = min(end - first, (long)BATCH);
        global const channels *next = weights;
        for (int position = 0; position < POSITIONS; position++) {
            const bool is_zero =
                position % SPAN == WINOGRAD_ZERO_LINE || position / SPAN == WINOGRAD_ZERO_LINE;
            const int skipped = form->is_coarse && is_zero ? side_planes : 0;
            const int inputs = (side_planes - skipped) * PLANE + form->channels[DIRECT];
            global channels *slot = slots + position * slot_size;
            prefetch_batch(side, direct, residual, out, biases, form, corners, position);
            multiply_batch(slot + slot_size + skipped * BATCH_INPUTS, inputs, next, planes, count,
                           slot);
            next += planes * STACKED_TAPS * inputs;
        }
        for (int i = 0; i < planes * BATCH; i++) {
            const int3 at = corners[i % BATCH] >> pooling, room = origin + extent - at;
            const int channel = i / BATCH * PLANE;
            if (i % BATCH >= count || room.z <= 0)
                continue;
            const target to = find_target(out, residual, form, at, channel);
            restore_block(slots + i, slot_size, biases_at(biases, channel),
                          slopes_at(biases, form, channel), form->pools, &to, room.xy);
        }
    }
}
