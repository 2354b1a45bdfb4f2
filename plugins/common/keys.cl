/* Samples as keys, for filters that compare samples and compute nothing from them.
 *
 * A key is an unsigned integer of KEY_BITS, which the launch defines. Keys have the order of their
 * samples, with every NaN above infinity. Each bit pattern has a key of its own, so a filter that
 * selects a key returns one of its input's samples, bit for bit.
 */

#if KEY_BITS == 8
typedef uchar key;
#elif KEY_BITS == 16
typedef ushort key;
#else
typedef uint key;
#endif

#define SIGN ((key)1 << (KEY_BITS - 1))
/* The number of NaNs that have the sign bit set. Their keys would lie below that of minus infinity,
 * so this number is subtracted from every key, which wraps them round to the top. */
#define NEGATIVE_NANS (KEY_BITS == 16 ? 0x3ff : 0x7fffff)

#define IS_SIGNED_INTEGER(type) ((type) == CLF_I16 || (type) == CLF_I32)

/* Defines to_T, which turns the bits of a sample of `type` into a key, and from_T, which turns a
 * key back. T is `key` or a vector of keys. */
#define KEY_CONVERSIONS(T)                                                                         \
    CLF_INLINE T to_##T(int type, T bits)                                                          \
    {                                                                                              \
        if (!clf_type_is_float(type))                                                              \
            return IS_SIGNED_INTEGER(type) ? bits ^ (T)SIGN : bits;                                \
        return (bits ^ (-(bits >> (T)(KEY_BITS - 1)) | (T)SIGN)) - (T)NEGATIVE_NANS;               \
    }                                                                                              \
    CLF_INLINE T from_##T(int type, T value)                                                       \
    {                                                                                              \
        if (!clf_type_is_float(type))                                                              \
            return IS_SIGNED_INTEGER(type) ? value ^ (T)SIGN : value;                              \
        value += (T)NEGATIVE_NANS;                                                                 \
        return value ^ (((value >> (T)(KEY_BITS - 1)) - (T)1) | (T)SIGN);                          \
    }

KEY_CONVERSIONS(key)

/* Returns the address of a sample, as bits that have not been turned into a key. */
CLF_INLINE global key *bits_at(clf_image image, int sample, int y, int z)
{
    return (global key *)image.data + clf_index(image, sample, y, z);
}

/* Stores the sample that has these bits at (sample of the row, y, z). Without fused stages its bits
 * are stored as they are. */
CLF_INLINE void store_bits(clf_image out, int3 at, key bits)
{
    if (clf_is_fused(out))
        clf_store_at(out, at, clf_bits_to_float(out.type, bits));
    else
        *bits_at(out, at.x, at.y, at.z) = bits;
}

/* Stores the sample of a key, as store_bits does. */
CLF_INLINE void store_key(clf_image out, int3 at, key value)
{
    store_bits(out, at, from_key(out.type, value));
}
