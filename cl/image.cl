/* Images, samples and borders. Every kernel gets this header.
 *
 * An image's type and channel count are constants once these functions are inlined, so a switch on
 * them costs nothing. The core defines these macros:
 *
 *   CLF_CPU            whether the device is a CPU
 *   CLF_NVIDIA         its compute capability, such as 90, or 0
 *   CLF_FUSED          whether pointwise stages are fused into this kernel's stores
 *   CLF_READ_ONLY      qualifies what clf_constants made: `CLF_READ_ONLY float *weights`
 *   CLF_GROUP_SIZE(d)  get_local_size, as a constant
 */

#define CLF_INLINE static inline __attribute__((always_inline))

/* Clang takes a bare "unroll" to allow partial unrolling, which it does before inlining has made
 * the count a constant. That leaves arrays in memory and makes the code many times larger. */
#if defined(__clang__) && !CLF_NVIDIA
#define CLF_UNROLL    _Pragma("clang loop unroll(full)")
#define CLF_NO_UNROLL _Pragma("clang loop unroll(disable) vectorize(disable)")
/* For a loop over lanes. Narrower vectors would stall the load that joins them. */
#define CLF_PRAGMA(text) _Pragma(#text)
#define CLF_VECTORISE(lanes)                                                                       \
    CLF_PRAGMA(clang loop unroll(disable) vectorize(assume_safety) vectorize_width(lanes)          \
                   interleave(disable))
#else
#define CLF_UNROLL    _Pragma("unroll")
#define CLF_NO_UNROLL _Pragma("unroll 1")
#define CLF_VECTORISE(lanes)
#endif

/* As in types.h and plugin.h. */
enum { CLF_U8 = 1, CLF_U16, CLF_I16, CLF_F16, CLF_F32 };
enum { CLF_MIRROR, CLF_REFLECT, CLF_NEAREST, CLF_WRAP, CLF_CONSTANT };

typedef struct {
    int mode;
    float value;
} clf_border;

struct clf_steps;

/* A box of an image, with interleaved channels. Pitches count samples. */
typedef struct {
    global uchar *data;
    int type, channels;
    int3 origin; /* in the whole image */
    int3 extent;
    long row_pitch, slice_pitch;
    /* For fusion.cl: */
    int stored_type;
    bool is_fused, is_swapped;
    const struct clf_steps *steps;
} clf_image;

/* How the core passes an image to the entry point that it writes. */
typedef struct {
    long offset, slice_pitch;
    int row_pitch, origin[3], extent[3], padding;
} clf_layout;

CLF_INLINE int clf_sample_bytes(int type)
{
    return type == CLF_U8 ? 1 : type == CLF_F32 ? 4 : 2;
}

CLF_INLINE clf_image clf_open(global uchar *data, int type, int channels, clf_layout layout)
{
    const clf_image image = {data + layout.offset * clf_sample_bytes(type),
                             type,
                             channels,
                             (int3)(layout.origin[0], layout.origin[1], layout.origin[2]),
                             (int3)(layout.extent[0], layout.extent[1], layout.extent[2]),
                             layout.row_pitch,
                             layout.slice_pitch,
                             type};
    return image;
}

/* The core cuts long launches into parts, so OpenCL's own indices are replaced by ones that count
 * in the whole launch. PoCL compiles a kernel again for its first offset other than 0, so on a CPU
 * every launch starts one group late. */
CLF_INLINE int clf_group_id(int dimension)
{
    return (int)get_group_id(dimension) - (CLF_CPU && dimension == 2) +
           (int)((uint)get_global_offset(dimension) / CLF_GROUP_SIZE(dimension));
}

CLF_INLINE size_t clf_global_id(int dimension)
{
    return get_global_id(dimension) - (CLF_CPU && dimension == 2) * CLF_GROUP_SIZE(dimension);
}

#undef get_group_id
#undef get_global_id
#undef get_num_groups
#undef get_global_size
#define get_group_id(dimension)    ((size_t)clf_group_id(dimension))
#define get_global_id(dimension)   clf_global_id(dimension)
#define get_num_groups(dimension)  launches_may_be_cut_so_pass_their_size_as_an_operand
#define get_global_size(dimension) launches_may_be_cut_so_pass_their_size_as_an_operand

/* ---- Samples by index ----------------------------------------------------------------------- */

CLF_INLINE int clf_row_samples(clf_image image)
{
    return image.extent.x * image.channels;
}

/* The index of a sample of a row, counted from the corner of the box. */
CLF_INLINE long clf_index(clf_image image, int sample, int y, int z)
{
    return z * image.slice_pitch + y * image.row_pitch + sample;
}

CLF_INLINE float clf_load(clf_image image, long index)
{
    switch (image.stored_type) {
    case CLF_U8: return image.data[index];
    case CLF_U16: return ((global ushort *)image.data)[index];
    case CLF_I16: return ((global short *)image.data)[index];
    case CLF_F16: return vload_half(0, (global half *)image.data + index);
    default: return ((global float *)image.data)[index];
    }
}

/* Asks for a sample's cache line on a CPU. OpenCL's own prefetch does nothing on PoCL. */
CLF_INLINE void clf_prefetch(clf_image image, long index)
{
#if defined(__clang__) && CLF_CPU
    __builtin_prefetch(
        (const void *)(size_t)(image.data + index * clf_sample_bytes(image.stored_type)), 0, 2);
#endif
}

/* Adding this to a float below 2^22 leaves it, rounded to nearest even, in the low bits. On a CPU
 * that is far quicker than convert_*_sat_rte. */
#define CLF_ROUNDER 0x1.8p23f

CLF_INLINE int clf_round(float value, int low, int high)
{
    if (!CLF_CPU)
        return low                 ? convert_short_sat_rte(value)
               : high == UCHAR_MAX ? convert_uchar_sat_rte(value)
                                   : convert_ushort_sat_rte(value);
    value = value > low ? value : value == value ? low : 0;
    return as_int((value < high ? value : high) + CLF_ROUNDER) - as_int(CLF_ROUNDER);
}

#include <fusion.cl>

/* Rounds to nearest even. Integers saturate, and NaN becomes 0. */
CLF_INLINE void clf_store(clf_image image, long index, float value)
{
    if (clf_is_fused(image))
        value = clf_finish(image, clf_position(image, index), value);
    switch (image.stored_type) {
    case CLF_U8: image.data[index] = clf_round(value, 0, UCHAR_MAX); break;
    case CLF_U16: ((global ushort *)image.data)[index] = clf_round(value, 0, USHRT_MAX); break;
    case CLF_I16: ((global short *)image.data)[index] = clf_round(value, SHRT_MIN, SHRT_MAX); break;
    case CLF_F16: vstore_half_rte(value, 0, (global half *)image.data + index); break;
    default: ((global float *)image.data)[index] = value;
    }
}

/* The same for (sample of the row, y, z), which is quicker for fused stages that need to know. */
CLF_INLINE void clf_store_at(clf_image image, int3 at, float value)
{
    clf_store(clf_finished(image), clf_index(image, at.x, at.y, at.z),
              clf_finish(image, at, value));
}

/* The same samples with y and z exchanged, so that a kernel for columns can filter along z. */
CLF_INLINE clf_image clf_swap_yz(clf_image image)
{
    clf_image swapped = image;
    swapped.origin = image.origin.xzy;
    swapped.extent = image.extent.xzy;
    swapped.row_pitch = image.slice_pitch;
    swapped.slice_pitch = image.row_pitch;
    swapped.is_swapped = !image.is_swapped;
    return swapped;
}

/* ---- Borders -------------------------------------------------------------------------------- */

/* Never negative. */
CLF_INLINE int clf_modulo(int value, int period)
{
    const int remainder = value % period;
    return remainder < 0 ? remainder + period : remainder;
}

/* The distance at which a border mode repeats a line, or 0 if it does not. */
CLF_INLINE int clf_border_period(int mode, int length)
{
    return mode == CLF_MIRROR    ? max(2 * length - 2, 1)
           : mode == CLF_REFLECT ? 2 * length
           : mode == CLF_WRAP    ? length
                                 : 0;
}

/* Where in a line the sample for `position` lies, or -1 for a constant border's value. */
CLF_INLINE int clf_border_index(int mode, int position, int length)
{
    if ((uint)position < (uint)length)
        return position;
    const int period = clf_border_period(mode, length);
    if (period == 0)
        return mode == CLF_CONSTANT ? -1 : position < 0 ? 0 : length - 1;
    const int phase = clf_modulo(position, period);
    return phase < length ? phase : period - phase - (mode == CLF_REFLECT);
}

/* The same for a sample of a row, which keeps its channel. */
CLF_INLINE int clf_border_sample(clf_image image, int mode, int sample)
{
    if ((uint)sample < (uint)clf_row_samples(image))
        return sample;
    const int channel = clf_modulo(sample, image.channels);
    const int x = clf_border_index(mode, (sample - channel) / image.channels, image.extent.x);
    return x < 0 ? -1 : x * image.channels + channel;
}

/* ---- Samples by site: the simple way to write a filter -------------------------------------- */

/* A site is (x, y, z, channel) in the whole image, whichever tile is being computed. */

/* This work-item's site in a launch with the default grid. False if it has nothing to do. */
CLF_INLINE bool clf_work_site(clf_image out, int4 *site)
{
    const int sample = get_global_id(0);
    *site = (int4)(out.origin, 0) + (int4)(sample / out.channels, (int)get_global_id(1),
                                           (int)get_global_id(2), sample % out.channels);
    return sample < clf_row_samples(out);
}

CLF_INLINE float clf_read(clf_image image, int4 site, clf_border border)
{
    const int x = clf_border_index(border.mode, site.x - image.origin.x, image.extent.x);
    const int y = clf_border_index(border.mode, site.y - image.origin.y, image.extent.y);
    const int z = clf_border_index(border.mode, site.z - image.origin.z, image.extent.z);
    if ((x | y | z) < 0)
        return border.value;
    return clf_load(image, clf_index(image, x * image.channels + site.w, y, z));
}

CLF_INLINE void clf_write(clf_image image, int4 site, float value)
{
    const int3 at = site.xyz - image.origin;
    clf_store_at(image, (int3)(at.x * image.channels + site.w, at.yz), value);
}
