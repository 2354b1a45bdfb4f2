/* Moves two or more samples in one access, which gpu.cl needs in order to keep up with a GPU's
 * memory.
 *
 * Pairs travel as integers, because compilers would split the load of a vector whose two samples
 * are used separately.
 */
#include "bayer.cl"

/* Two samples as they lie in little-endian memory. Only f32 needs `y`. */
typedef uint2 pair;

CLF_INLINE global uchar *address_of(clf_image image, long index)
{
    return image.data + index * clf_sample_bytes(image.type);
}

/* Returns the address of a sample ORed with the bytes of a row. Its low bits give the alignment
 * that the sample shares with all those below it. */
CLF_INLINE uint address_bits(clf_image image, long index)
{
    return (uint)(size_t)address_of(image, index) |
           (uint)image.row_pitch * clf_sample_bytes(image.type);
}

CLF_INLINE pair load_aligned_pair(int type, global const uchar *at)
{
    switch (clf_sample_bytes(type)) {
    case 1: return (pair)(*(global const ushort *)at, 0);
    case 2: return (pair)(*(global const uint *)at, 0);
    default: return *(global const uint2 *)at;
    }
}

/* Loads the samples `first` and `second` of a row as a pair, at any alignment. */
CLF_INLINE pair load_any_pair(int type, global const uchar *row, uint first, uint second)
{
    global const ushort *shorts = (global const ushort *)row;
    global const uint *words = (global const uint *)row;
    switch (clf_sample_bytes(type)) {
    case 1: return (pair)(row[first] | (uint)row[second] << 8, 0);
    case 2: return (pair)(shorts[first] | (uint)shorts[second] << 16, 0);
    default: return (pair)(words[first], words[second]);
    }
}

CLF_INLINE float2 unpack(int type, pair samples)
{
    const uint bits = samples.x;
    const ushort low = bits, high = bits >> 16;
    switch (type) {
    case CLF_U8: return (float2)(bits & 0xff, bits >> 8);
    case CLF_U16: return (float2)(bits & 0xffff, bits >> 16);
    case CLF_I16: return (float2)((short)bits, (int)bits >> 16);
    case CLF_F16:
        return (float2)(vload_half(0, (const half *)&low), vload_half(0, (const half *)&high));
    default: return as_float2(samples);
    }
}

/* Rounds and saturates as clf_round does, into the low 16 bits, except that NaN becomes `low`. It
 * avoids a conversion to an integer, which a GPU does far more slowly than an addition. */
CLF_INLINE uint round_between(float value, float low, float high)
{
    return as_uint(fmin(fmax(value, low), high) + CLF_ROUNDER);
}

/* Saturates two samples at `white`, and writes them as pair `index` of a row in local memory, in
 * the form that an image of `type` has. */
CLF_INLINE void put_pair(int type, local uchar *row, int index, float first, float second,
                         float white)
{
    const float low = type == CLF_I16 ? SHRT_MIN : 0;
    const uint a = round_between(first, low, white), b = round_between(second, low, white);
    const float2 floats = (float2)(at_most(first, white), at_most(second, white));
    switch (type) {
    case CLF_U8: ((local ushort *)row)[index] = a | b << 8; break;
    case CLF_F16: vstore_half2_rte(floats, index, (local half *)row); break;
    case CLF_F32: ((local float2 *)row)[index] = floats; break;
    default: ((local uint *)row)[index] = as_uint((ushort2)((ushort)a, (ushort)b));
    }
}

/* Copies 1, 2, 4 or 16 aligned bytes. */
CLF_INLINE void copy_piece(global uchar *to, local const uchar *from, int bytes)
{
    switch (bytes) {
    case 1: *to = *from; break;
    case 2: *(global ushort *)to = *(local const ushort *)from; break;
    case 4: *(global uint *)to = *(local const uint *)from; break;
    default: *(global uint4 *)to = *(local const uint4 *)from;
    }
}
