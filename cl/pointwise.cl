/* The kernel of every pointwise filter. The core defines clf_params and clf_value for the filter.
 *
 * A work-item takes CLF_STEPS vectors of `rows` rows. A GPU work-item loads all its
 * samples before it stores any, to keep many loads in flight; a CPU work-item simply walks along.
 */
#include <lanes.cl>

#define CLF_BATCH (CLF_CPU ? 1 : CLF_STEPS)
#define CLF_STEP  ((int)CLF_GROUP_SIZE(0) * CLF_LANES)

CLF_INLINE void clf_map_batch(clf_image in, long from, clf_image out, long to, int at, int count,
                              clf_params params)
{
    clf_lane_array values[CLF_BATCH];
    CLF_UNROLL
    for (int i = 0; i < CLF_BATCH; i++)
        if (i * CLF_STEP < count)
            values[i].all = clf_load_lanes(in, from + i * CLF_STEP, count - i * CLF_STEP);
    CLF_UNROLL
    for (int i = 0; i < CLF_BATCH; i++) {
        if (i * CLF_STEP >= count)
            continue;
        CLF_UNROLL
        for (int k = 0; k < CLF_LANES; k++) {
            params.clf_channels = in.channels;
            params.clf_channel = (uint)(at + i * CLF_STEP + k) % in.channels;
            values[i].lane[k] = clf_value(values[i].lane[k], params);
        }
        clf_store_lanes(out, to + i * CLF_STEP, count - i * CLF_STEP, values[i].all);
    }
}

CLF_INLINE void pointwise(clf_image in, clf_image out, int rows, CLF_READ_ONLY clf_params *given)
{
    const clf_params params = *given;
    const int begin = clf_group_id(0) * CLF_STEP * CLF_STEPS + get_local_id(0) * CLF_LANES;
    const int end = min(clf_row_samples(out), begin + CLF_STEP * CLF_STEPS);
    const int top = clf_group_id(1) * rows, z = clf_group_id(2);
    for (int y = top; y < min(top + rows, out.extent.y); y++)
        for (int at = begin; at < end; at += CLF_BATCH * CLF_STEP)
            clf_map_batch(in, clf_index(in, at, y, z), out, clf_index(out, at, y, z), at, end - at,
                          params);
}
