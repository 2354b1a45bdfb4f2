/* The core's copy between two images of any strides; core/device/strided_copy.c launches it.
 *
 * The four axes are sorted, so that the target's samples lie closest together along the first. Each
 * work-item copies a run of samples along that axis. A GPU's runs are single samples, which makes
 * neighbouring work-items write neighbouring bytes, and a CPU's are long.
 */

/* Copies this work-item's run. All positions and strides count samples. */
#define COPY_RUN(type)                                                                             \
    for (long i = 0; i < count; i++)                                                               \
    ((global type *)to)[target + i * to_strides.x] =                                               \
        ((global const type *)from)[source + i * from_strides.x]

kernel void copy_strided(global const uchar *from, long from_offset, long4 from_strides,
                         global uchar *to, long to_offset, long4 to_strides, long4 extents, int run,
                         int sample_bytes)
{
    const ulong runs = (extents.x + run - 1) / run, item = get_global_id(0);
    const ulong row = item / runs, slice = row / extents.y, volume = slice / extents.z;
    if (volume >= extents.w)
        return;
    const long4 position = (long4)((item - row * runs) * run, row - slice * extents.y,
                                   slice - volume * extents.z, volume);
    const long4 from_steps = position * from_strides, to_steps = position * to_strides;
    const long source = from_offset + from_steps.x + from_steps.y + from_steps.z + from_steps.w;
    const long target = to_offset + to_steps.x + to_steps.y + to_steps.z + to_steps.w;
    const long count = min((long)run, extents.x - position.x);
    if (sample_bytes == 1)
        COPY_RUN(uchar);
    else if (sample_bytes == 2)
        COPY_RUN(ushort);
    else
        COPY_RUN(uint);
}
