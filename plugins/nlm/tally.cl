/* What all the kernels of non-local means share: units, weights, and tallies. A tally holds the
 * running sums of one sample.
 *
 * The search runs on a padded float copy of the input, in units of the largest power of two that is
 * not above h. That scaling rounds nothing, and keeps every square in range. The sums are of
 * differences from the sample itself, so a flat image stays flat, and a large offset costs no
 * precision.
 */
#include "shared.h"

#include <exp2.cl>

/* Contraction is off because a sample must round alike wherever it falls in a block, or else tiles
 * would show. */
#pragma OPENCL FP_CONTRACT OFF

#include "quick_fma.cl"

/* NaN, infinity and values beyond LARGEST are copied as NOT_FINITE, which is so far from any number
 * that its weight is 0. The distance between a patch that holds it and one that does not is above
 * TOO_FAR. */
#define LARGEST    0x1p40f
#define NOT_FINITE 0x1p56f
#define TOO_FAR    0x1p96f

CLF_INLINE float sigma_of(clf_image noise, CLF_READ_ONLY float *sigmas, int channel)
{
    return HAS_NOISE ? clf_load(noise, channel) : sigmas[channel];
}

typedef struct {
    float unit; /* Samples are multiplied by this. */
    float rate; /* A weight is 2^(rate * distance), with the distance in those units. */
} scale;

/* Returns the scale for a noise level. If h comes out as 0, the unit is 0, and the image is then
 * left as it is. */
CLF_INLINE scale scale_for(CLF_READ_ONLY settings *s, float sigma)
{
    const float h = s->h > 0 ? s->h : s->h_per_sigma * sigma;
    const float limited = clamp(h, 0x1p-120f, 0x1p120f);
    /* Negating the exponent field, whose bias is 127, gives the reciprocal power of two. */
    const float unit = as_float((254 - (as_int(limited) >> 23)) << 23), scaled = limited * unit;
    const scale found = {h > 0 ? unit : 0, s->rate / (scaled * scaled)};
    return found;
}

/* Returns whether a position in the whole image lies inside both the cylinder and the mask, as far
 * as the stage has them. */
CLF_INLINE bool is_inside(CLF_READ_ONLY settings *s, clf_image mask, int3 at, int channel)
{
    const long x = 2 * at.x + 1 - s->width, y = 2 * at.y + 1 - s->height;
    const long diameter = min(s->width, s->height);
    if (CYLINDER && x * x + y * y > diameter * diameter)
        return false;
    if (!HAS_MASK)
        return true;
    at -= mask.origin;
    const int sample = at.x * mask.channels + channel % mask.channels;
    return fabs(clf_load(mask, clf_index(mask, sample, at.y, mask.extent.z > 1 ? at.z : 0))) > 0;
}

/* Returns the address of a position in one plane of a scratch image. Such an image has one channel,
 * and holds its `planes` planes one after another along z. */
CLF_INLINE global float *plane_at(clf_image scratch, int plane, int planes, int3 at)
{
    return (global float *)scratch.data +
           clf_index(scratch, at.x, at.y, plane * (scratch.extent.z / planes) + at.z);
}

/* Returns the weight of a neighbour from the distance between the two patches. */
CLF_INLINE clf_lanes weight_of(clf_lanes distance, float rate)
{
#if CLF_LANES == 1
    return clf_exp2(distance * rate);
#else
    const float limit = -127 / rate; /* From this distance on the weight is 0. */
    distance = distance < limit ? distance : limit;
    const clf_lanes rounded = fma(distance, (clf_lanes)rate, (clf_lanes)CLF_EXP2_ROUNDER);
    return clf_exp2_of_parts(rounded, fma(distance, (clf_lanes)rate, CLF_EXP2_ROUNDER - rounded));
#endif
}

/* Returns the weighted sum along one axis of a patch, whose middle tap is 1. The values lie
 * `stride` apart. */
CLF_INLINE clf_lanes blur(const clf_lanes *line, int stride, int radius, const float *taps)
{
    clf_lanes sum = line[radius * stride];
    CLF_UNROLL
    for (int i = 1; i <= radius; i++)
        sum =
            fma(line[(radius - i) * stride] + line[(radius + i) * stride], (clf_lanes)taps[i], sum);
    return sum;
}

/* Returns by how much a neighbour exceeds a sample. With RICIAN it compares their squares. */
CLF_INLINE clf_lanes excess(clf_lanes own, clf_lanes other)
{
    return RICIAN ? (other - own) * (other + own) : other - own;
}

/* The weighted sum of a sample's excesses, and the sum of the weights. With CENTER_MAX there is
 * also the distance of the nearest patch, and weights are relative to that patch's, so that they
 * cannot all underflow. The launch defines TALLY_FIELDS, the number of fields in use. */
typedef struct {
    clf_lanes sum, weight, nearest;
} tally;

CLF_INLINE tally empty_tally(void)
{
    const tally empty = {0.0f, 0.0f, TOO_FAR};
    return empty;
}

/* Adds the fields of another tally to a tally. It works in place, because Mesa miscompiles the
 * copies of a struct in an unrolled loop. */
CLF_INLINE void merge(tally *t, clf_lanes sum, clf_lanes weight, clf_lanes nearest, float rate)
{
    if (!CENTER_MAX) {
        t->sum += sum;
        t->weight += weight;
        return;
    }
    const clf_lanes share = weight_of(fabs(t->nearest - nearest), rate);
    const clf_lanes of_own = nearest < t->nearest ? share : 1.0f;
    const clf_lanes of_other = nearest < t->nearest ? 1.0f : share;
    t->sum = fma(t->sum, of_own, sum * of_other);
    t->weight = fma(t->weight, of_own, weight * of_other);
    t->nearest = nearest < t->nearest ? nearest : t->nearest;
}

/* Returns the tally of the neighbours of two tallies together. */
CLF_INLINE tally merged(tally a, tally b, float rate)
{
    merge(&a, b.sum, b.weight, b.nearest, rate);
    return a;
}

CLF_INLINE void add_neighbour(tally *t, clf_lanes distance, clf_lanes excess, float rate)
{
    if (CENTER_MAX) {
        merge(t, excess, 1.0f, distance, rate);
        return;
    }
    const clf_lanes weight = weight_of(distance, rate);
    t->sum = fma(weight, excess, t->sum);
    t->weight += weight;
}

#if CLF_LANES == 1
#define LOAD(space, at)         (*(at))
#define STORE(space, at, value) (*(at) = (value))
#else
#define LOAD(space, at)         CLF_VLOAD(float, space, at)
#define STORE(space, at, value) CLF_VSTORE(float, space, at, value)
#endif

/* Defines a load and a store of tallies in an address space. In memory, a tally's fields lie
 * `apart` floats from each other. */
#define DEFINE_TALLY_ACCESS(space)                                                                 \
    CLF_INLINE tally load_##space##_tally(space const float *at, long apart)                       \
    {                                                                                              \
        const tally t = {LOAD(space, at), LOAD(space, at + apart),                                 \
                         CENTER_MAX ? LOAD(space, at + 2 * apart) : 0.0f};                         \
        return t;                                                                                  \
    }                                                                                              \
    CLF_INLINE void store_##space##_tally(space float *at, long apart, tally t)                    \
    {                                                                                              \
        STORE(space, at, t.sum);                                                                   \
        STORE(space, at + apart, t.weight);                                                        \
        if (CENTER_MAX)                                                                            \
            STORE(space, at + 2 * apart, t.nearest);                                               \
    }
DEFINE_TALLY_ACCESS(global)
DEFINE_TALLY_ACCESS(local)

/* Returns the address of a sample's total, which is its tally over all launches so far. The totals
 * have a plane for each side of each channel, and a row for each field. */
CLF_INLINE global float *total_at(clf_image totals, int channel, int side, int3 at)
{
    at.y *= TALLY_FIELDS;
    return plane_at(totals, channel * SIDES + side, CHANNELS * SIDES, at);
}

CLF_INLINE void add_to_total(clf_image totals, global float *total, tally t, bool is_first,
                             float rate)
{
    if (!is_first)
        t = merged(load_global_tally(total, totals.row_pitch), t, rate);
    store_global_tally(total, totals.row_pitch, t);
}
