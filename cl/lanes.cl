/* Loads and stores of vectors of neighbouring samples, for kernels that use a CPU's SIMD units.
 *
 * A launch sets the width by defining CLF_LANES, usually as the device's `lanes` trait: 4, 8 or 16.
 * Without that define a vector is one plain float, so the same code can serve a GPU.
 */

#ifndef CLF_LANES
#define CLF_LANES 1
#endif

/* CLF_WIDE appends the width to the name of a type or function, so that float becomes float16. */
#if CLF_LANES == 16
#define CLF_WIDE(name) name##16
#elif CLF_LANES == 8
#define CLF_WIDE(name) name##8
#elif CLF_LANES == 4
#define CLF_WIDE(name) name##4
#else
#define CLF_WIDE(name) name
#endif

/* A vector of CLF_LANES floats. */
typedef CLF_WIDE(float) clf_lanes;

/* A vector whose lanes can also be reached by an index. Mesa keeps a union in memory, so code for
 * one lane should do without it. */
typedef union {
    clf_lanes all;
    float lane[CLF_LANES];
} clf_lane_array;

/* Applies any fused stages to the first `count` lanes of a vector, and returns the result. Lane 0
 * is the sample at `at`. See fusion.cl. */
CLF_INLINE clf_lanes clf_finish_lanes(clf_image image, int3 at, int count, clf_lanes value)
{
#if CLF_LANES == 1
    return clf_finish(image, at, value);
#else
    if (!clf_is_fused(image))
        return value;
    clf_lane_array part = {value};
    CLF_VECTORISE(CLF_LANES)
    for (int i = 0; i < (count < CLF_LANES ? count : CLF_LANES); i++)
        part.lane[i] = clf_finish(image, (int3)(at.x + i, at.y, at.z), part.lane[i]);
    return part.all;
#endif
}

#if CLF_LANES == 1

/* With one lane, the vector load and store below are the plain ones. */
#define clf_load_vector                         clf_load
#define clf_store_vector                        clf_store
#define CLF_VLOAD(type, space, pointer)         (*(const space type *)(pointer))
#define CLF_VSTORE(type, space, pointer, value) (*(space type *)(pointer) = (value))

#else

typedef CLF_WIDE(int) clf_int_lanes;

/* CLF_VLOAD and CLF_VSTORE move a vector at any alignment in the address space `space`, and
 * CLF_CONVERT converts each lane to `type`. Clang gets its own versions, because PoCL builds vloadn
 * and convert_typen from pieces that its optimiser does not always join again. */
#if CLF_CLANG_BUILTINS
#define CLF_UNALIGNED(type, space, pointer)                                                        \
    (((space struct __attribute__((packed, may_alias)) { CLF_WIDE(type) v; } *)(pointer))->v)
#define CLF_VLOAD(type, space, pointer)         CLF_UNALIGNED(type, space, pointer)
#define CLF_VSTORE(type, space, pointer, value) (CLF_UNALIGNED(type, space, pointer) = (value))
#define CLF_CONVERT(type, value)                __builtin_convertvector(value, CLF_WIDE(type))
#else
#define CLF_VLOAD(type, space, pointer)         CLF_WIDE(vload)(0, pointer)
#define CLF_VSTORE(type, space, pointer, value) CLF_WIDE(vstore)(value, 0, pointer)
#define CLF_CONVERT(type, value)                CLF_WIDE(convert_##type)(value)
#endif

/* These two macros move a vector to or from an image whose samples are known to be of `type`. */
#define CLF_LOAD_AS(type, image, index)                                                            \
    CLF_CONVERT(float, CLF_VLOAD(type, global, (global type *)(image).data + (index)))
#define CLF_STORE_AS(type, image, index, value)                                                    \
    CLF_VSTORE(type, global, (global type *)(image).data + (index), CLF_CONVERT(type, value))

/* Loads a vector of halves from any address. The bits go through a private copy, because PoCL's
 * vload_halfn and vstore_halfn assume the alignment of a whole vector. */
CLF_INLINE clf_lanes clf_load_halves(global ushort *from)
{
    const CLF_WIDE(ushort) bits = CLF_VLOAD(ushort, global, from);
    return CLF_WIDE(vload_half)(0, (const half *)&bits);
}

/* Stores a vector as halves at any address, rounding to nearest even. */
CLF_INLINE void clf_store_halves(global ushort *to, clf_lanes value)
{
    CLF_WIDE(ushort) bits;
    CLF_WIDE(vstore_half)(value, 0, (half *)&bits);
    CLF_VSTORE(ushort, global, to, bits);
}

/* Returns the CLF_LANES samples from `index` on as floats. All of them must lie inside the row. */
CLF_INLINE clf_lanes clf_load_vector(clf_image image, long index)
{
    switch (image.stored_type) {
    case CLF_U8: return CLF_LOAD_AS(uchar, image, index);
    case CLF_U16: return CLF_LOAD_AS(ushort, image, index);
    case CLF_I16: return CLF_LOAD_AS(short, image, index);
    case CLF_F16: return clf_load_halves((global ushort *)image.data + index);
    case CLF_U32: return CLF_LOAD_AS(uint, image, index);
    case CLF_I32: return CLF_LOAD_AS(int, image, index);
    default: return CLF_LOAD_AS(float, image, index);
    }
}

/* Rounds and saturates each lane as clf_round does. Only the low 16 bits of each result are
 * meaningful. */
CLF_INLINE clf_int_lanes clf_round_lanes(clf_lanes value, float low, float high)
{
    if (low < 0)
        value = value == value ? value : 0.0f;
    value = value > low ? value : low;
    return CLF_WIDE(as_int)((value < high ? value : high) + CLF_ROUNDER);
}

/* Rounds and saturates each lane as clf_round_int32 does. */
CLF_INLINE CLF_WIDE(uint) clf_round_int32_lanes(int type, clf_lanes value)
{
    const float least = type == CLF_U32 ? 0 : -0x1p31f, beyond = least + 0x1p32f;
    const clf_lanes whole = rint(value == value ? value : 0.0f);
    const clf_lanes inside = whole > least && whole < beyond ? whole : least;
    const CLF_WIDE(uint) bits =
        type == CLF_U32 ? CLF_CONVERT(uint, inside) : CLF_WIDE(as_uint)(CLF_CONVERT(int, inside));
    /* The bits of the largest value are the complement of those of the least. */
    return whole >= beyond ? ~bits : bits;
}

/* Stores CLF_LANES samples from `index` on, as clf_store does. All of them must lie inside the
 * row. */
CLF_INLINE void clf_store_vector(clf_image image, long index, clf_lanes value)
{
    if (clf_is_fused(image))
        value = clf_finish_lanes(image, clf_position(image, index), CLF_LANES, value);
    switch (image.stored_type) {
    case CLF_U8: CLF_STORE_AS(uchar, image, index, clf_round_lanes(value, 0, UCHAR_MAX)); break;
    case CLF_U16: CLF_STORE_AS(ushort, image, index, clf_round_lanes(value, 0, USHRT_MAX)); break;
    case CLF_I16:
        CLF_STORE_AS(short, image, index, clf_round_lanes(value, SHRT_MIN, SHRT_MAX));
        break;
    case CLF_F16: clf_store_halves((global ushort *)image.data + index, value); break;
    case CLF_U32:
    case CLF_I32:
        CLF_STORE_AS(uint, image, index, clf_round_int32_lanes(image.stored_type, value));
        break;
    default: CLF_STORE_AS(float, image, index, value);
    }
}

#endif

/* ---- Partial vectors, for the end of a row -------------------------------------------------- */

/* Loads a vector from `index` on, but reads at most `count` samples. The other lanes become 0. */
CLF_INLINE clf_lanes clf_load_lanes(clf_image image, long index, int count)
{
    if (CLF_LANES == 1 || count >= CLF_LANES)
        return clf_load_vector(image, index);
    clf_lane_array part = {0.0f};
    CLF_NO_UNROLL
    for (int i = 0; i < count; i++)
        part.lane[i] = clf_load(image, index + i);
    return part.all;
}

/* Stores a vector from `index` on, but writes at most `count` samples. */
CLF_INLINE void clf_store_lanes(clf_image image, long index, int count, clf_lanes value)
{
    if (CLF_LANES == 1 || count >= CLF_LANES) {
        clf_store_vector(image, index, value);
        return;
    }
    const clf_lane_array part = {value};
    CLF_NO_UNROLL
    for (int i = 0; i < count; i++)
        clf_store(image, index + i, part.lane[i]);
}

/* Stores as clf_store_lanes does, at the position (sample of the row, y, z) in the box. This is
 * quicker if a fused stage uses the position. */
CLF_INLINE void clf_store_lanes_at(clf_image image, int3 at, int count, clf_lanes value)
{
    const long index = clf_index(image, at.x, at.y, at.z);
    if (CLF_LANES == 1 || count >= CLF_LANES) {
        clf_store_vector(clf_finished(image), index, clf_finish_lanes(image, at, CLF_LANES, value));
        return;
    }
    const clf_lane_array part = {value};
    CLF_NO_UNROLL
    for (int i = 0; i < count; i++)
        clf_store_at(image, (int3)(at.x + i, at.y, at.z), part.lane[i]);
}
