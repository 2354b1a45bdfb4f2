/* Reads the sources of `denoise`, which are the colour, the albedo and the normal. Each is one to
 * three channels of an image. The host defines REPAIRS as 1 or 0; see read_sources. */
#include "shared.h"
#include "tensor.cl"

/* The exact versions take dozens of instructions, and on these GPUs the native ones are within a
 * millionth. */
#if CLF_MESA || CLF_NVIDIA
#define exp  native_exp
#define exp2 native_exp2
#define log  native_log
#define log2 native_log2
#endif

typedef struct {
    clf_image image;
    int first, count;
    long padding; /* As in clf_image, the fields leave no padding of the compiler's. */
} source;

/* A kernel takes the three sources as these parameters, and GATHER_SOURCES puts them in an array. A
 * source that is absent has a count of 0. */
#define SOURCE_PARAMETERS                                                                          \
    clf_image color, int color_first, int color_count, clf_image albedo, int albedo_first,         \
        int albedo_count, clf_image normal, int normal_first, int normal_count
#define GATHER_SOURCES(array)                                                                      \
    array[0] = (source){color, color_first, color_count};                                          \
    array[1] = (source){albedo, albedo_first, albedo_count};                                       \
    array[2] = (source)                                                                            \
    {                                                                                              \
        normal, normal_first, normal_count                                                         \
    }

/* An integer type's range stands for 0 to 1. This returns the width of that range, and type_least
 * returns its start. */
CLF_INLINE float type_span(int type)
{
    return type == CLF_U8 ? UCHAR_MAX : type >= CLF_F16 ? 1 : USHRT_MAX;
}

CLF_INLINE float type_least(int type)
{
    return type == CLF_I16 ? SHRT_MIN : 0;
}

/* Returns the index of the first channel of the pixel at a position in the whole image. */
CLF_INLINE long pixel_index(clf_image image, int2 at)
{
    at -= image.origin.xy;
    return clf_index(image, at.x * image.channels, at.y, 0);
}

CLF_INLINE bool is_finite(float value)
{
    return fabs(value) <= FLT_MAX;
}

/* Returns the mean of the finite samples among the 3x3 around `centre`, or 0 if there are none. The
 * terms are divided by 8 before they are summed, so that the sum cannot overflow. */
CLF_INLINE float mean_of_finite_neighbours(clf_image image, int2 centre, int channel)
{
    float sum = 0, count = 0;
    CLF_NO_UNROLL
    for (int i = 0; i < 9; i++) {
        const int2 at = centre + (int2)(i % 3 - 1, i / 3 - 1);
        const float value =
            holds(image, at) ? clf_load(image, pixel_index(image, at) + channel) : NAN;
        sum += is_finite(value) ? value / 8 : 0;
        count += is_finite(value);
    }
    return count > 0 ? sum / count * 8 : 0;
}

/* Returns the channel that holds a component. A source's last channel stands in for any that it
 * lacks. */
CLF_INLINE int channel_of(source s, int component)
{
    return s.first + clamp(s.count - 1, 0, component);
}

/* Replaces the components of a pixel that are not finite, and returns how many of the source's own
 * samples those were. This is rare, so the loop stays a loop, which saves registers. */
CLF_INLINE int repair(source s, int2 at, float3 *pixel)
{
    int repairs = 0;
    CLF_NO_UNROLL
    for (int i = 0; i < 3; i++) {
        if (is_finite(i == 0 ? (*pixel).x : i == 1 ? (*pixel).y : (*pixel).z))
            continue;
        const float mean = mean_of_finite_neighbours(s.image, at, channel_of(s, i));
        *pixel = (int3)(0, 1, 2) == (int3)i ? (float3)mean : *pixel;
        repairs += i < s.count;
    }
    return repairs;
}

/* Reads three components of each of the three sources, in the units of a float image. With REPAIRS,
 * NaN and infinity are replaced by the mean of their finite neighbours, and otherwise they are left
 * to the caller. Returns how many samples were repaired. */
CLF_INLINE int read_sources(const source *sources, int2 at, float3 *read)
{
    /* All the loads are started before any value is tested, so that they overlap. */
    float values[9];
    bool are_finite = true;
    CLF_UNROLLED_FOR (i, 9) {
        const clf_image image = sources[i / 3].image;
        values[i] = clf_load(image, pixel_index(image, at) + channel_of(sources[i / 3], i % 3));
        if (image.type < CLF_F16)
            values[i] = (values[i] - type_least(image.type)) / type_span(image.type);
        are_finite &= is_finite(values[i]);
    }
    CLF_UNROLL
    for (int i = 0; i < 3; i++)
        read[i] = (float3)(values[3 * i], values[3 * i + 1], values[3 * i + 2]);
    if (are_finite || !REPAIRS)
        return 0;
    return repair(sources[0], at, &read[0]) + repair(sources[1], at, &read[1]) +
           repair(sources[2], at, &read[2]);
}
