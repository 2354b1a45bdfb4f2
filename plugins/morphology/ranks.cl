/* Samples as ranks, with which one kernel serves both erosion and dilation.
 *
 * A rank is a key of keys.cl that has been changed so that the wanted sample has the least one. For
 * a dilation, the operand `flip` has the bits that reverse the order of the samples: the sign of a
 * float, or all bits of an integer. NaN has the least ranks either way, so it spreads.
 */
#include "keys.cl"

/* No sample has a greater rank, so a search for the least can start from this. */
#define LAST_RANK ((key) ~(key)0)

/* The keys of NaNs are the greatest, so adding their number wraps them round to the bottom. */
#define NAN_SHIFT(type) (clf_type_is_float(type) ? 2 * NEGATIVE_NANS : 0)

/* Defines rank_T, which turns the bits of a sample of `type` into a rank, and unrank_T, which turns
 * a rank back. T is `key`, or a vector of keys that has KEY_CONVERSIONS. */
#define RANK_CONVERSIONS(T)                                                                        \
    CLF_INLINE T rank_##T(int type, key flip, T bits)                                              \
    {                                                                                              \
        return to_##T(type, bits ^ (T)flip) + (T)(key)NAN_SHIFT(type);                             \
    }                                                                                              \
    CLF_INLINE T unrank_##T(int type, key flip, T rank)                                            \
    {                                                                                              \
        return from_##T(type, rank - (T)(key)NAN_SHIFT(type)) ^ (T)flip;                           \
    }

RANK_CONVERSIONS(key)

/* Returns the position in the input's box of the pixel at the corner of the output's box. x counts
 * samples. */
CLF_INLINE int3 output_corner(clf_image in, clf_image out)
{
    return (out.origin - in.origin) * (int3)(in.channels, 1, 1);
}
