/* Moves samples as bits, which keeps 32-bit integers and the payloads of NaNs exact. The launch
 * defines SAMPLE_BYTES. */

#if SAMPLE_BYTES == 1
#define BITS(lanes) uchar##lanes
#elif SAMPLE_BYTES == 2
#define BITS(lanes) ushort##lanes
#else
#define BITS(lanes) uint##lanes
#endif

typedef BITS() sample_bits;

CLF_INLINE global sample_bits *bits_of(clf_image image)
{
    return (global sample_bits *)image.data;
}

/* This offset stands for a constant border. Any sum of offsets that includes it is negative. */
#define OUTSIDE (-(1L << 60))

/* Returns the sample at `index`, or `value` if that is negative. The load has no condition, because
 * a CPU is very slow at a masked load from a wild address. */
CLF_INLINE sample_bits pick(clf_image in, long index, sample_bits value)
{
    const sample_bits bits = bits_of(in)[max(index, 0L)];
    return index < 0 ? value : bits;
}

/* Stores a sample at the position (sample of the row, y, z) in the box. It becomes a float only if
 * a stage is fused in. */
CLF_INLINE void store_bits(clf_image image, int3 at, sample_bits bits)
{
    if (clf_is_fused(image))
        clf_store_at(image, at, clf_bits_to_float(image.type, bits));
    else
        bits_of(image)[clf_index(image, 0, at.y, at.z) + at.x] = bits;
}
