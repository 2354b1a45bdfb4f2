/* Images, samples and borders. The core includes this header in every kernel.
 *
 * There are two ways to address a sample. A site is a position in the whole image, which is the
 * simple way to write a filter: see the end of this file. An index counts samples from the corner
 * of the box that the kernel was given, which is faster.
 *
 * An image's type and channel count are constants once these functions are inlined, so a switch on
 * them costs nothing. The core defines these macros:
 *
 *   CLF_CPU            1 if the device is a CPU, and otherwise 0
 *   CLF_NVIDIA         an NVIDIA GPU's compute capability, such as 90, and otherwise 0
 *   CLF_MESA           1 on Mesa's Rusticl from version 25 on, and otherwise 0
 *   CLF_FUSED          1 if pointwise stages are fused into this kernel's stores
 *   CLF_READ_ONLY      the qualifier for data from clf_constants: `CLF_READ_ONLY float *weights`
 *   CLF_GROUP_SIZE(d)  get_local_size(d) as a compile-time constant
 */

#include <layout.h>
#include <samples.h>

/* Kernels combine the constants that a launch defines with && and ||, of which Clang would warn. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wconstant-logical-operand"
#endif

#ifndef CLF_MESA
#define CLF_MESA 0
#endif

/* This is 1 if Clang's builtins and vector extensions may be used. Clang is also the front end of
 * most drivers for GPUs, whose back ends may end the process on meeting one. So it must be known to
 * compile for a CPU. Intel's CPU runtime hides its target, and is known by its extension. */
#if CLF_CPU && defined(__clang__) &&                                                               \
    (defined(__x86_64__) || defined(__i386__) || defined(__aarch64__) || defined(__arm__) ||       \
     defined(__powerpc64__) || defined(__riscv) || defined(cl_intel_vec_len_hint))
#define CLF_CLANG_BUILTINS 1
#else
#define CLF_CLANG_BUILTINS 0
#endif

/* Declare every function with this, so that an image's type and channel count reach it as
 * constants. */
#define CLF_INLINE static inline __attribute__((always_inline))

/* Put one of these macros before a loop. CLF_UNROLL unrolls it fully, and CLF_NO_UNROLL keeps it a
 * loop. CLF_VECTORISE(lanes) asks for a loop over independent lanes to become one vector operation.
 *
 * Clang gets its own pragmas, because it takes a bare "unroll" to allow partial unrolling, which it
 * does before inlining has made the count a constant. That leaves arrays in memory and makes the
 * code many times larger.
 */
#if defined(__clang__) && !CLF_NVIDIA
#define CLF_UNROLL    _Pragma("clang loop unroll(full)")
#define CLF_NO_UNROLL _Pragma("clang loop unroll(disable) vectorize(disable)")
/* The width is forced because narrower vectors would stall the load that joins them. */
#define CLF_PRAGMA(text) _Pragma(#text)
#define CLF_VECTORISE(lanes)                                                                       \
    CLF_PRAGMA(clang loop unroll(disable) vectorize(assume_safety) vectorize_width(lanes)          \
                   interleave(disable))
#else
#define CLF_UNROLL    _Pragma("unroll")
#define CLF_NO_UNROLL _Pragma("unroll 1")
#define CLF_VECTORISE(lanes)
#endif

/* Starts a fully unrolled loop of `i` from 0 up to `count`, which must be a constant expression.
 * Use it for a loop that indexes an array and has a long body.
 *
 * Mesa ignores the pragmas. It unrolls a loop of at most 32 turns, if the whole has no more than
 * about 800 instructions, or if a 64-bit counter indexes an array with one element for each turn.
 * This macro gives it such an array, which disappears afterwards. `i` is thus a long on Mesa. */
#if CLF_MESA
#define CLF_UNROLLED_FOR(i, count)                                                                 \
    for (long i = 0, i##_turns[count] = {0}; i < (count); i##_turns[i]++, i++)
#else
#define CLF_UNROLLED_FOR(i, count)                                                                 \
    CLF_UNROLL                                                                                     \
    for (int i = 0; i < (count); i++)
#endif

/* The parameters and further inputs of the fused stages. The core generates the definition. */
struct clf_steps;

/* A box of an image, with interleaved channels. Pitches count samples. Under tiling the box is only
 * a part of the whole image.
 *
 * The fields leave no padding, because Mesa keeps a struct in memory if it has to copy padding. */
typedef struct {
    global uchar *data;
    int type, channels;
    int3 origin; /* The position of the box's corner in the whole image. */
    int3 extent;
    long row_pitch, slice_pitch;
    /* The remaining fields serve fusion.cl. `stored_type` is the type of the samples in memory,
     * which differs from `type` if a fused stage changes it. */
    int stored_type;
    short is_fused, is_swapped;
    const struct clf_steps *steps;
} clf_image;

/* Returns the size in bytes of one sample of `type`. */
CLF_INLINE int clf_sample_bytes(int type)
{
    return type == CLF_U8 ? 1 : type >= CLF_F32 ? 4 : 2;
}

/* Returns whether samples of `type` are floating-point numbers. */
CLF_INLINE bool clf_type_is_float(int type)
{
    return type == CLF_F16 || type == CLF_F32;
}

/* Makes an image from a kernel's raw arguments. Only the entry point that the core generates calls
 * this. */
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

/* Returns the index of this work-group in the whole launch.
 *
 * The core cuts long launches into parts, and OpenCL's own get_group_id would count from 0 in each
 * part. PoCL compiles a kernel a second time when it first meets a global offset other than 0, so
 * on a CPU every launch starts one group late along z, and this function takes that group off.
 */
CLF_INLINE int clf_group_id(int dimension)
{
    return (int)get_group_id(dimension) - (CLF_CPU && dimension == 2) +
           (int)((uint)get_global_offset(dimension) / CLF_GROUP_SIZE(dimension));
}

/* Returns the index of this work-item in the whole launch. */
CLF_INLINE size_t clf_global_id(int dimension)
{
    return get_global_id(dimension) - (CLF_CPU && dimension == 2) * CLF_GROUP_SIZE(dimension);
}

/* OpenCL's own index functions are redirected to the two above. The two that give a launch's size
 * would give that of a part, so using them is made a compile error that says what to do instead. */
#undef get_group_id
#undef get_global_id
#undef get_num_groups
#undef get_global_size
#define get_group_id(dimension)    ((size_t)clf_group_id(dimension))
#define get_global_id(dimension)   clf_global_id(dimension)
#define get_num_groups(dimension)  launches_may_be_cut_so_pass_their_size_as_an_operand
#define get_global_size(dimension) launches_may_be_cut_so_pass_their_size_as_an_operand

/* ---- Samples by index ----------------------------------------------------------------------- */

/* Returns the number of samples in one row of the box, counting every channel. */
CLF_INLINE int clf_row_samples(clf_image image)
{
    return image.extent.x * image.channels;
}

/* Returns the index of a sample for clf_load and clf_store. `sample` is x * channels + channel, and
 * all three coordinates count from the corner of the box. */
CLF_INLINE long clf_index(clf_image image, int sample, int y, int z)
{
    return z * image.slice_pitch + y * image.row_pitch + sample;
}

/* Returns the sample at `index` as a float, with no scaling. The index must lie inside the box. A
 * 32-bit integer beyond 2^24 is rounded; see "Exact samples" below for how to avoid that. */
CLF_INLINE float clf_load(clf_image image, long index)
{
    switch (image.stored_type) {
    case CLF_U8: return image.data[index];
    case CLF_U16: return ((global ushort *)image.data)[index];
    case CLF_I16: return ((global short *)image.data)[index];
    case CLF_F16: return vload_half(0, (global half *)image.data + index);
    case CLF_U32: return ((global uint *)image.data)[index];
    case CLF_I32: return ((global int *)image.data)[index];
    default: return ((global float *)image.data)[index];
    }
}

/* Asks a CPU to fetch a sample's cache line, and does nothing on other devices. The index may lie
 * outside the box. OpenCL's own prefetch has no effect on PoCL. */
CLF_INLINE void clf_prefetch(clf_image image, long index)
{
#if CLF_CLANG_BUILTINS
    __builtin_prefetch(
        (const void *)(size_t)(image.data + index * clf_sample_bytes(image.stored_type)), 0, 2);
#endif
}

/* Adding this to a float whose magnitude is below 2^22 rounds it to nearest even, and leaves the
 * whole number in the low bits. On a CPU that is far quicker than convert_*_sat_rte. */
#define CLF_ROUNDER 0x1.8p23f

/* Rounds to nearest even and saturates; NaN becomes 0. `low` and `high` must be the limits of
 * uchar, ushort or short. */
CLF_INLINE int clf_round(float value, int low, int high)
{
    if (!CLF_CPU)
        return low                 ? convert_short_sat_rte(value)
               : high == UCHAR_MAX ? convert_uchar_sat_rte(value)
                                   : convert_ushort_sat_rte(value);
    value = value > low ? value : value == value ? low : 0;
    return as_int((value < high ? value : high) + CLF_ROUNDER) - as_int(CLF_ROUNDER);
}

/* Rounds to nearest even, and saturates to `type`, which is CLF_U32 or CLF_I32. NaN becomes 0. It
 * returns the sample's bits. The limits are tested here because drivers differ on them in
 * convert_*_sat, and because a CPU's compiler can vectorise this form. */
CLF_INLINE uint clf_round_int32(int type, float value)
{
    const float whole = rint(value);
    if (type == CLF_U32)
        return whole >= 0x1p32f ? UINT_MAX : whole > 0 ? (uint)whole : 0;
    return whole >= 0x1p31f ? INT_MAX : whole > -0x1p31f ? (int)whole : whole < 0 ? INT_MIN : 0;
}

#include <fusion.cl>

/* Applies any fused stages to a value, and stores it at `index`, which must lie inside the box. It
 * rounds to nearest even. Integer types saturate, and store NaN as 0. */
CLF_INLINE void clf_store(clf_image image, long index, float value)
{
    if (clf_is_fused(image))
        value = clf_finish(image, clf_position(image, index), value);
    switch (image.stored_type) {
    case CLF_U8: image.data[index] = clf_round(value, 0, UCHAR_MAX); break;
    case CLF_U16: ((global ushort *)image.data)[index] = clf_round(value, 0, USHRT_MAX); break;
    case CLF_I16: ((global short *)image.data)[index] = clf_round(value, SHRT_MIN, SHRT_MAX); break;
    case CLF_F16: vstore_half_rte(value, 0, (global half *)image.data + index); break;
    case CLF_U32:
    case CLF_I32:
        ((global uint *)image.data)[index] = clf_round_int32(image.stored_type, value);
        break;
    default: ((global float *)image.data)[index] = value;
    }
}

/* Stores a value as clf_store does, at the position (sample of the row, y, z) in the box. This is
 * quicker than clf_store if a fused stage uses the position. */
CLF_INLINE void clf_store_at(clf_image image, int3 at, float value)
{
    clf_store(clf_finished(image), clf_index(image, at.x, at.y, at.z),
              clf_finish(image, at, value));
}

/* Returns a view of the same samples with y and z exchanged, so that a kernel that filters columns
 * can filter along z. */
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

/* ---- Exact samples -------------------------------------------------------------------------- */

/* These functions never go through a float, and so keep every 32-bit integer. The stores still
 * apply fused stages, so a kernel that uses them may declare CLF_STORES_SAMPLES. */

/* Returns the bits of the sample at `index`, padded with zeros. */
CLF_INLINE uint clf_load_bits(clf_image image, long index)
{
    switch (clf_sample_bytes(image.stored_type)) {
    case 1: return image.data[index];
    case 2: return ((global ushort *)image.data)[index];
    default: return ((global uint *)image.data)[index];
    }
}

/* Returns the value of the sample of `type` that has these bits, as clf_load would. */
CLF_INLINE float clf_bits_to_float(int type, uint bits)
{
    const ushort low = bits;
    switch (type) {
    case CLF_I16: return (short)low;
    case CLF_F16: return vload_half(0, (const half *)&low);
    case CLF_F32: return as_float(bits);
    case CLF_I32: return as_int(bits);
    default: return bits;
    }
}

/* Stores at `index` the sample of the image's type that has these bits. */
CLF_INLINE void clf_store_bits(clf_image image, long index, uint bits)
{
    if (clf_is_fused(image))
        clf_store(image, index, clf_bits_to_float(image.type, bits));
    else if (clf_sample_bytes(image.type) == 1)
        image.data[index] = bits;
    else if (clf_sample_bytes(image.type) == 2)
        ((global ushort *)image.data)[index] = bits;
    else
        ((global uint *)image.data)[index] = bits;
}

/* Copies a sample between two images of the same type. */
CLF_INLINE void clf_copy_sample(clf_image out, long to, clf_image in, long from)
{
    if (clf_is_fused(out))
        clf_store(out, to, clf_load(in, from));
    else
        clf_store_bits(out, to, clf_load_bits(in, from));
}

/* Returns the sample at `index` of an image that has an integer type. */
CLF_INLINE long clf_load_integer(clf_image image, long index)
{
    const uint bits = clf_load_bits(image, index);
    return image.type == CLF_I16 ? (short)bits : image.type == CLF_I32 ? (int)bits : (long)bits;
}

/* Stores a whole number at `index` of an image that has an integer type. It saturates. */
CLF_INLINE void clf_store_integer(clf_image image, long index, long value)
{
    const long least = image.type == CLF_I16 ? SHRT_MIN : image.type == CLF_I32 ? INT_MIN : 0;
    const long most = least + (1L << 8 * clf_sample_bytes(image.type)) - 1;
    clf_store_bits(image, index, value < least ? least : value > most ? most : value);
}

/* ---- Borders -------------------------------------------------------------------------------- */

/* Returns `value` modulo `period`, from 0 to period - 1 even for a negative value. */
CLF_INLINE int clf_modulo(int value, int period)
{
    const int remainder = value % period;
    return remainder < 0 ? remainder + period : remainder;
}

/* Returns the period with which a border mode repeats a line of `length` samples, or 0 if the mode
 * does not repeat it. */
CLF_INLINE int clf_border_period(int mode, int length)
{
    return mode == CLF_MIRROR    ? max(2 * length - 2, 1)
           : mode == CLF_REFLECT ? 2 * length
           : mode == CLF_WRAP    ? length
                                 : 0;
}

/* Applies a border rule to a position along a line of `length` samples. Returns the position inside
 * the line that holds the value, or -1 if the value is that of a constant border. */
CLF_INLINE int clf_border_index(int mode, int position, int length)
{
    if ((uint)position < (uint)length)
        return position;
    const int period = clf_border_period(mode, length);
    if (period == 0)
        return mode == CLF_CONSTANT ? -1 : position < 0 ? 0 : length - 1;
    const int wrapped = clf_modulo(position, period);
    return wrapped < length ? wrapped : period - wrapped - (mode == CLF_REFLECT);
}

/* Applies a border rule to a sample of a row, which keeps its channel. Returns the sample inside
 * the row that holds the value, or -1 if the value is that of a constant border. */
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

/* Finds the output site of this work-item, in a launch that leaves its `groups` to the core.
 * Returns false if the work-item lies past the end of the row, and must do nothing. */
CLF_INLINE bool clf_work_site(clf_image out, int4 *site)
{
    const int sample = get_global_id(0);
    *site = (int4)(out.origin, 0) + (int4)(sample / out.channels, (int)get_global_id(1),
                                           (int)get_global_id(2), sample % out.channels);
    return sample < clf_row_samples(out);
}

/* Returns the index of a site that lies inside the image's box, for the exact loads and stores. */
CLF_INLINE long clf_site_index(clf_image image, int4 site)
{
    const int3 at = site.xyz - image.origin;
    return clf_index(image, at.x * image.channels + site.w, at.y, at.z);
}

/* Returns the sample at a site. A site beyond the edge of the image follows the border rule. */
CLF_INLINE float clf_read(clf_image image, int4 site, clf_border border)
{
    const int x = clf_border_index(border.mode, site.x - image.origin.x, image.extent.x);
    const int y = clf_border_index(border.mode, site.y - image.origin.y, image.extent.y);
    const int z = clf_border_index(border.mode, site.z - image.origin.z, image.extent.z);
    if ((x | y | z) < 0)
        return border.value;
    return clf_load(image, clf_index(image, x * image.channels + site.w, y, z));
}

/* Stores a value at a site inside the image's box, as clf_store does. */
CLF_INLINE void clf_write(clf_image image, int4 site, float value)
{
    const int3 at = site.xyz - image.origin;
    clf_store_at(image, (int3)(at.x * image.channels + site.w, at.yz), value);
}
