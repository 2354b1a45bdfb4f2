/* A pointwise operation. formulas.c writes the body of `formula`, which reads its sources with the
 * functions here. Their arguments that say how to read are constants, so only one way is compiled.
 *
 * The table holds a source_form for each of the SOURCES, then the values that differ by channel,
 * and then the picks. Only the first USED_LANES lanes of a vector reach the result. */
#include "rows_work.cl"

#define SOURCE_PARAMETERS                                                                          \
    clf_image t0, clf_image t1, clf_image t2, clf_image t3, clf_image t4, clf_image t5,            \
        clf_image t6, clf_image t7, global const source_form *table, int channels
#define FORMULA_FUNCTION CLF_INLINE values formula(SOURCE_PARAMETERS, int3 at, int channel)
#define FORMULA_AT(at, channel)                                                                    \
    formula(t0, t1, t2, t3, t4, t5, t6, t7, table, channels, at, channel)

FORMULA_FUNCTION;

CLF_INLINE values read_per_channel(global const source_form *table, int index, int channels,
                                   int channel)
{
    global const float *first = (global const float *)(table + SOURCES);
    return *(global const values *)(first + index * planes_of(channels) * PLANE + channel);
}

/* Reads the channels from `channel` on one by one. `picks` is used only if `has_picks` is true. */
CLF_INLINE values read_lanes(clf_image tensor, global const source_form *form, int3 at, int channel,
                             int step, bool has_picks, global const int4 *picks)
{
    float lanes[LANES];
    CLF_UNROLLED_FOR (i, LANES) {
        const int own = channel + (int)i * step;
        lanes[i] = 0;
        if (i < USED_LANES && (uint)own < (uint)form->channels) {
            const int4 pick = has_picks ? picks[own] : (int4)(0, 0, 0, own);
            lanes[i] = clf_load(tensor, sample_index(tensor, form->planes, at + pick.xyz, pick.w));
        }
    }
    return from_lanes(lanes);
}

/* Reads a vector of an interleaved tensor whose channels all fit in its first. */
CLF_INLINE values read_short_vector(clf_image tensor, int3 at, int channel)
{
    const long first = sample_index(tensor, 1, at, 0);
    float lanes[LANES];
    CLF_UNROLL
    for (int i = 0; i < LANES; i++)
        lanes[i] = i < tensor.channels ? clf_load(tensor, first + i) : 0;
    return channel ? 0.0f : from_lanes(lanes);
}

/* Reads the `count` channels of an interleaved tensor, and puts each in its lane, if it has one.
 * The view of a narrow conv layer may have further channels, which need not be 0. */
CLF_INLINE values read_pixel(clf_image tensor, int count, int3 at, int channel)
{
    values vector = 0.0f;
    CLF_UNROLL
    for (int i = 0; i < FEW_CHANNELS; i++)
        if (i < tensor.channels)
            vector = LANE_NUMBERS + channel == i ? clf_load(tensor, sample_index(tensor, 1, at, i))
                                                 : vector;
    return LANE_NUMBERS + channel < count ? vector : 0.0f;
}

CLF_INLINE values read_source(clf_image tensor, bool is_planar, global const source_form *table,
                              int index, int reading, bool spreads, int3 up, int3 down,
                              clf_border border, int3 at, int channel)
{
    global const source_form *form = table + index;
    at -= (int3)(form->before[0], form->before[1], form->before[2]);
    if (border.mode != NO_BORDER) {
        at = (int3)(clf_border_index(border.mode, at.x, form->extent[0]),
                    clf_border_index(border.mode, at.y, form->extent[1]),
                    clf_border_index(border.mode, at.z, form->extent[2]));
        if (border.mode == CLF_CONSTANT && (at.x | at.y | at.z) < 0)
            return border.value;
    }
    const int3 block = (int3)((uint)at.x / up.x, (uint)at.y / up.y, (uint)at.z / up.z);
    const int3 within = at - block * up;
    at = block * down;
    channel = form->first_channel + (spreads ? 0 : channel);

    if (reading == READS_ONE)
        return (uint)channel < (uint)form->channels
                   ? clf_load(tensor, sample_index(tensor, form->planes, at, channel))
                   : 0.0f;
    const bool is_vector =
        reading == READS_VECTORS || (reading == READS_SHIFTED && channel % LANES == 0);
    if (is_planar && reading == READS_VECTORS)
        return load_values(tensor, sample_index(tensor, form->planes, at, channel));
    if (is_planar && is_vector) {
        if ((uint)channel >= (uint)form->channels)
            return 0.0f;
        const values all = load_values(tensor, sample_index(tensor, form->planes, at, channel));
        return LANE_NUMBERS + channel < form->channels ? all : 0.0f;
    }
    if (!is_planar && reading == READS_VECTORS && tensor.channels <= LANES)
        return read_short_vector(tensor, at, channel);
    if (!is_planar && reading != READS_PICKS && tensor.channels <= FEW_CHANNELS)
        return read_pixel(tensor, form->channels, at, channel);
    global const int4 *picks = (global const int4 *)table + form->picks +
                               ((within.z * up.y + within.y) * up.x + within.x) * form->channels;
    return read_lanes(tensor, form, at, channel, !spreads, reading == READS_PICKS, picks);
}

CLF_INLINE values combine(values a, values b)
{
    return TAKES_MAXIMUM ? fmax(a, b) : a + b;
}

/* Returns the sum or the maximum of all channels at a pixel, in every lane. */
CLF_INLINE values reduce_channels(SOURCE_PARAMETERS, int3 at)
{
    const values nothing = TAKES_MAXIMUM ? -INFINITY : 0.0f;
    values all = nothing;
    for (int channel = 0; channel < channels; channel += LANES)
        all = combine(all, LANE_NUMBERS + channel < channels ? FORMULA_AT(at, channel) : nothing);
#if LANES == 16
    all = combine(all, (values)(all.hi, all.lo));
#endif
    const float4 low = all.s0123, high = all.s4567;
    if (TAKES_MAXIMUM)
        return fmax(fmax(fmax(low.x, high.x), fmax(low.y, high.y)),
                    fmax(fmax(low.z, high.z), fmax(low.w, high.w)));
    const float4 four = low + high;
    return (four.x + four.y) + (four.z + four.w);
}

CLF_INLINE void store_interleaved(clf_image out, int3 at, int channel, values vector)
{
    float lanes[LANES];
    to_lanes(vector, lanes);
    at -= out.origin;
    CLF_UNROLLED_FOR (i, LANES)
        if (i < out.channels && channel + i < out.channels)
            clf_store_at(out, (int3)(at.x * out.channels + channel + (int)i, at.yz), lanes[i]);
}

CLF_INLINE void apply_formula(SOURCE_PARAMETERS, clf_image out, global int *overflow)
{
    const int results = REDUCES ? 1 : IS_PLANAR ? channels : out.channels;
    const int planes = planes_of(results);
    int3 at;
    int channel;
    CLF_NO_UNROLL
    for (int left = own_run(out, planes, &at, &channel); left > 0; left--, at += RUN_STEP) {
        const values vector =
            REDUCES ? reduce_channels(t0, t1, t2, t3, t4, t5, t6, t7, table, channels, at)
                    : FORMULA_AT(at, channel);
        if (IS_PLANAR)
            store_values(out, sample_index(out, planes, at, channel),
                         LANE_NUMBERS + channel < results ? vector : 0.0f, CHECKS, overflow);
        else
            store_interleaved(out, at, channel, vector);
    }
}
