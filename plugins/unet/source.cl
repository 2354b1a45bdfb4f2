/* The colour, the albedo or the normal: one to three channels of an image. */
#include "tensor.cl"

typedef struct {
    clf_image image;
    int first, count;
} source;

/* An integer type's range stands for 0 to 1. */
CLF_INLINE float type_span(int type)
{
    return type == CLF_U8 ? UCHAR_MAX : type >= CLF_F16 ? 1 : USHRT_MAX;
}

CLF_INLINE float type_least(int type)
{
    return type == CLF_I16 ? SHRT_MIN : 0;
}

CLF_INLINE long pixel_index(clf_image image, int2 at)
{
    at -= image.origin.xy;
    return clf_index(image, at.x * image.channels, at.y, 0);
}

CLF_INLINE bool is_sound(float value)
{
    return fabs(value) <= FLT_MAX;
}

CLF_INLINE float mean_of_sound_neighbours(clf_image image, int2 centre, int channel)
{
    float sum = 0, count = 0;
    CLF_NO_UNROLL
    for (int i = 0; i < 9; i++) {
        const int2 at = centre + (int2)(i % 3 - 1, i / 3 - 1);
        const float value = holds(image, at) ? clf_load(image, pixel_index(image, at) + channel) : NAN;
        sum += is_sound(value) ? value / 8 : 0;
        count += is_sound(value);
    }
    return count > 0 ? sum / count * 8 : 0;
}

/* Three values, the last channel standing in for missing ones. Counts its repairs in `*repairs`. */
CLF_INLINE float3 read_source(source s, int2 at, int *repairs)
{
    if (s.count == 0)
        return 0;
    float values[3];
    CLF_UNROLL
    for (int i = 0; i < 3; i++)
        values[i] = clf_load(s.image, pixel_index(s.image, at) + s.first + min(i, s.count - 1));
    CLF_UNROLL
    for (int i = 0; i < 3; i++) {
        if (s.image.type < CLF_F16) {
            values[i] = (values[i] - type_least(s.image.type)) / type_span(s.image.type);
        } else if (!is_sound(values[i])) {
            values[i] = mean_of_sound_neighbours(s.image, at, s.first + min(i, s.count - 1));
            *repairs += i < s.count;
        }
    }
    return (float3)(values[0], values[1], values[2]);
}
