/* The mean and the variance of each channel of a planar tensor.
 *
 * The first kernel has a work-group for each segment of each plane, and gives its mean and its sum
 * of squared deviations. The second merges those, with a work-group for each group of channels.
 * Deviations are taken from a value that is close at hand, and never from 0, so a large mean costs
 * no precision. */
#include "rows_work.cl"

#define ITEMS ((int)CLF_GROUP_SIZE(0))
#define PARTS (PLANE / LANES)

/* `parts` is indexed by channel, slice and segment. */
CLF_INLINE void measure_segments(clf_image in, int planes, int first_slice, int slices,
                                 int segments, global float2 *parts, local values *shared)
{
    const int item = get_local_id(0), segment = clf_group_id(0), slice = clf_group_id(2);
    const int channel = clf_group_id(1) * PLANE + item % PARTS * LANES;
    const long first = (long)segment * SEGMENT_PIXELS;
    const int count = min((long)in.extent.x * in.extent.y - first, (long)SEGMENT_PIXELS);
    const long start =
        sample_index(in, planes, (int3)(in.origin.xy, first_slice + slice), channel) +
        first * PLANE;

    const values pivot = load_values(in, start);
    values sum = 0.0f, squares = 0.0f;
#pragma unroll 4
    for (int pixel = item / PARTS; pixel < count; pixel += ITEMS / PARTS) {
        const values deviation = load_values(in, start + pixel * PLANE) - pivot;
        sum += deviation;
        squares += deviation * deviation;
    }
    for (int half_count = ITEMS / 2; half_count >= PARTS; half_count /= 2) {
        shared[item] = sum;
        shared[ITEMS + item] = squares;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < half_count) {
            sum += shared[item + half_count];
            squares += shared[ITEMS + item + half_count];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (item >= PARTS)
        return;
    float means[LANES], spreads[LANES];
    to_lanes(pivot + sum / (float)count, means);
    to_lanes(squares - sum * sum / (float)count, spreads);
    CLF_UNROLL
    for (int i = 0; i < LANES; i++)
        parts[((long)(channel + i) * slices + slice) * segments + segment] =
            (float2)(means[i], spreads[i]);
}

/* Returns the sum of a value over the work-group, to each of its work-items. */
CLF_INLINE float sum_of_group(float value, local float *shared)
{
    const int item = get_local_id(0);
    shared[item] = value;
    for (int half_count = ITEMS / 2; half_count > 0; half_count /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < half_count)
            shared[item] += shared[item + half_count];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    value = shared[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

/* Each slice of the result covers `slices_each` of the tensor. A slice's last segment has
 * `last_pixels`. */
CLF_INLINE void merge_segments(global const float2 *parts, int channels, int group_size, int slices,
                               int slices_each, int segments, int last_pixels, float epsilon,
                               clf_image out, local float *shared)
{
    const int first = clf_group_id(0) * group_size, slice = clf_group_id(1);
    const int each = slices_each * segments;
    const long channel_pitch = (long)slices * segments;
    const float count =
        ((float)(segments - 1) * SEGMENT_PIXELS + last_pixels) * slices_each * group_size;
    parts += first * channel_pitch + (long)slice * each;

    /* The first round finds the mean, and the second the deviations from it. */
    float mean = parts->x, variance = 0;
    for (int round = 0; round < 2; round++) {
        float total = 0;
        for (int channel = 0; channel < group_size; channel++) {
            float own = 0;
            for (int i = get_local_id(0); i < each; i += ITEMS) {
                const float2 part = parts[channel * channel_pitch + i];
                const float pixels = i % segments == segments - 1 ? last_pixels : SEGMENT_PIXELS;
                const float deviation = part.x - mean;
                own += round ? part.y + pixels * deviation * deviation : pixels * deviation;
            }
            total += own;
        }
        total = sum_of_group(total, shared) / count;
        mean += round ? 0 : total;
        variance = total;
    }

    /* The last group also fills up the plane. */
    const int padded = planes_of(channels) * PLANE;
    const int end = first + group_size < channels ? first + group_size : padded;
    const int3 at = out.origin + (int3)(0, 0, slice);
    for (int channel = first + get_local_id(0); channel < end; channel += ITEMS) {
        clf_store(out, sample_index(out, 2 * padded / PLANE, at, channel), mean);
        clf_store(out, sample_index(out, 2 * padded / PLANE, at, padded + channel),
                  1 / sqrt((variance < 0 ? 0 : variance) + epsilon));
    }
}
