/* Moving two or more samples in one access, which a GPU needs to keep up with its memory. */

/* The bits that are set in the address of some row, when the first one starts at `index`. */
CLF_INLINE uint address_bits(clf_image image, long index)
{
    const int bytes = clf_sample_bytes(image.type);
    return (uint)(size_t)(image.data + index * bytes) | (uint)image.row_pitch * bytes;
}

/* The pair must be aligned. */
CLF_INLINE float2 load_pair(clf_image image, long index)
{
    global const uchar *at = image.data + index * clf_sample_bytes(image.type);
    switch (image.type) {
    case CLF_U8: return convert_float2(*(global const uchar2 *)at);
    case CLF_U16: return convert_float2(*(global const ushort2 *)at);
    case CLF_I16: return convert_float2(*(global const short2 *)at);
    case CLF_F16: return vload_half2(0, (global const half *)at);
    default: return *(global const float2 *)at;
    }
}

/* As clf_round in the low 16 bits, for a value that is not NaN. A GPU converts at an eighth of the
 * rate at which it adds, and the loads use up much of that. */
CLF_INLINE uint round_between(float value, float low, float high)
{
    return as_uint(fmin(fmax(value, low), high) + CLF_ROUNDER);
}

/* Puts two samples, saturated at `white`, into local memory as an image of `type` holds them. */
CLF_INLINE void put_pair(int type, local uchar *samples, int pair, float first, float second,
                         float white)
{
    const float low = type == CLF_I16 ? SHRT_MIN : 0;
    const uint a = round_between(first, low, white), b = round_between(second, low, white);
    const float2 floats = (float2)(at_most(first, white), at_most(second, white));
    switch (type) {
    case CLF_U8: ((local uchar2 *)samples)[pair] = (uchar2)((uchar)a, (uchar)b); break;
    case CLF_F16: vstore_half2_rte(floats, pair, (local half *)samples); break;
    case CLF_F32: ((local float2 *)samples)[pair] = floats; break;
    default: ((local ushort2 *)samples)[pair] = (ushort2)((ushort)a, (ushort)b);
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
