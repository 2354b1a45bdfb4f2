/* Samples as keys: unsigned integers of KEY_BITS in the same order, with every NaN on top.
 * Each sample has a key of its own, so a median is one of the input's samples, bit for bit. */

#if KEY_BITS == 8
typedef uchar key;
#elif KEY_BITS == 16
typedef ushort key;
#else
typedef uint key;
#endif

#define SIGN ((key)1 << (KEY_BITS - 1))
/* These would lie below minus infinity; subtracting their number wraps them round to the top. */
#define NEGATIVE_NANS (KEY_BITS == 16 ? 0x3ff : 0x7fffff)

/* Defines to_NAME and from_NAME for a key or a vector of keys. */
#define KEY_CONVERSIONS(T)                                                                         \
    CLF_INLINE T to_##T(int type, T bits)                                                          \
    {                                                                                              \
        if (type < CLF_F16)                                                                        \
            return type == CLF_I16 ? bits ^ (T)SIGN : bits;                                        \
        return (bits ^ (-(bits >> (T)(KEY_BITS - 1)) | (T)SIGN)) - (T)NEGATIVE_NANS;               \
    }                                                                                              \
    CLF_INLINE T from_##T(int type, T value)                                                       \
    {                                                                                              \
        if (type < CLF_F16)                                                                        \
            return type == CLF_I16 ? value ^ (T)SIGN : value;                                      \
        value += (T)NEGATIVE_NANS;                                                                 \
        return value ^ (((value >> (T)(KEY_BITS - 1)) - (T)1) | (T)SIGN);                          \
    }

KEY_CONVERSIONS(key)

CLF_INLINE global key *bits_at(clf_image image, int sample, int y, int z)
{
    return (global key *)image.data + clf_index(image, sample, y, z);
}

CLF_INLINE float value_of(int type, key bits)
{
    const ushort as_half = bits;
    switch (type) {
    case CLF_I16: return (short)bits;
    case CLF_F16: return vload_half(0, (const half *)&as_half);
    case CLF_F32: return as_float((uint)bits);
    default: return bits;
    }
}

/* `at` is (sample of the row, y, z). */
CLF_INLINE void store_key(clf_image out, int3 at, key value)
{
    if (clf_is_fused(out))
        clf_store_at(out, at, value_of(out.type, from_key(out.type, value)));
    else
        *bits_at(out, at.x, at.y, at.z) = from_key(out.type, value);
}

/* The input with its border. Positions count from the corner of the output's first window. */
typedef struct {
    clf_image image;
    int mode;
    key outside; /* the bits of a constant border */
    int3 shift;  /* x in samples */
} source;

CLF_INLINE source open_source(clf_image in, clf_image out, int mode, int outside)
{
    const int3 shift = out.origin - in.origin - (int3)(RADIUS_X, RADIUS_Y, RADIUS_Z);
    const source opened = {in, mode, outside, shift * (int3)(in.channels, 1, 1)};
    return opened;
}

/* The index at which a row of the input starts, or -1 if it is all constant border. */
CLF_INLINE long source_index(source from, int y, int z)
{
    y = clf_border_index(from.mode, y + from.shift.y, from.image.extent.y);
    z = clf_border_index(from.mode, z + from.shift.z, from.image.extent.z);
    return (y | z) < 0 ? -1 : clf_index(from.image, 0, y, z);
}

/* The same as a pointer, or 0. */
CLF_INLINE global const key *source_row(source from, int y, int z)
{
    const long index = source_index(from, y, z);
    return index < 0 ? 0 : (global const key *)from.image.data + index;
}

/* Where in a row a sample lies, or -1 for a constant border. */
CLF_INLINE int source_column(source from, int sample)
{
    return clf_border_sample(from.image, from.mode, sample + from.shift.x);
}

/* For a row by its index. It loads even what it will not use: without branches, loads overlap. */
CLF_INLINE key load_key(source from, long row, int column)
{
    const key bits = ((global const key *)from.image.data)[max(row, 0L) + max(column, 0)];
    return to_key(from.image.type, row < 0 || column < 0 ? from.outside : bits);
}

CLF_INLINE key source_key(source from, global const key *row, int column)
{
    return to_key(from.image.type, row && column >= 0 ? row[column] : from.outside);
}
