/* The samples of the image that is being measured, as bits, keys and values.
 *
 * The launch defines BYTES, IS_FLOAT and IS_SIGNED from the image's type. Kernels here handle a
 * sample's bits, because a float would round 32-bit integers, and would be slower for narrow ones.
 */
#include "shared.h"

#if BYTES == 1
typedef uchar sample;
typedef uchar4 sample_pack;
#elif BYTES == 2
typedef ushort sample;
typedef ushort4 sample_pack;
#else
typedef uint sample;
typedef uint4 sample_pack;
#endif

/* A CPU's vectors hold more keys if those are narrow, while a GPU has only 32-bit registers. */
#if CLF_CPU
typedef sample key;
#else
typedef uint key;
#endif

#define MAX_KEY  (UINT_MAX >> (32 - 8 * BYTES))
#define SIGN_BIT (1u << (8 * BYTES - 1))
/* The key of an integer, or of a positive float, is its bits plus this. */
#define KEY_OFFSET    (IS_SIGNED || IS_FLOAT ? SIGN_BIT : 0)
#define INFINITY_BITS (BYTES == 2 ? 0x7c00 : 0x7f800000)

CLF_INLINE global const sample *sample_address(clf_image image, int at, int y, int z)
{
    return (global const sample *)image.data + clf_index(image, at, y, z);
}

CLF_INLINE bool is_nan(key bits)
{
    return IS_FLOAT && (bits & (SIGN_BIT - 1)) > INFINITY_BITS;
}

CLF_INLINE bool is_finite(key bits)
{
    return !IS_FLOAT || (bits & (SIGN_BIT - 1)) < INFINITY_BITS;
}

CLF_INLINE key key_of(key bits)
{
    return bits ^ (IS_FLOAT && bits & SIGN_BIT ? MAX_KEY : KEY_OFFSET);
}

CLF_INLINE key bits_of(key sorted)
{
    return sorted ^ (IS_FLOAT && !(sorted & SIGN_BIT) ? MAX_KEY : KEY_OFFSET);
}

/* Returns the value of an integer sample. */
CLF_INLINE long integer_of(key bits)
{
    return (long)key_of(bits) - KEY_OFFSET;
}

/* Returns a sample's value as a float. Unlike vload_half, this form lets a CPU's compiler vectorise
 * the loop around it. */
CLF_INLINE float float_of(key bits)
{
    if (!IS_FLOAT)
        return IS_SIGNED ? (float)as_int((uint)key_of(bits) - KEY_OFFSET) : (float)bits;
    if (BYTES == 4)
        return as_float((uint)bits);
    const int size = bits & 0x7fff, rebias = (127 - 15) << 23;
    const int normal = (size << 13) + (size < 0x7c00 ? rebias : 2 * rebias);
    return as_float((size < 0x400 ? as_int(size * 0x1p-24f) : normal) | (bits & 0x8000) << 16);
}

CLF_INLINE bool is_aligned(global const void *address, int bytes)
{
    return (size_t)address % bytes == 0;
}

/* Loads PACK samples, of which only the first `count` need exist. If `is_whole` is set, all exist
 * and are aligned as a pack. */
CLF_INLINE sample_pack load_pack(global const sample *from, bool is_whole, int count)
{
    if (is_whole)
        return *(global const sample_pack *)from;
    return (sample_pack)(from[0], from[min(1, count - 1)], from[min(2, count - 1)],
                         from[min(3, count - 1)]);
}

CLF_INLINE key lane_of(sample_pack pack, int lane)
{
    return lane == 0 ? pack.x : lane == 1 ? pack.y : lane == 2 ? pack.z : pack.w;
}
