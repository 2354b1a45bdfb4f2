/* Helpers that move values between the lanes of a CPU's vectors. CLF_LANES must be above 1. */
#include <lanes.cl>

typedef CLF_WIDE(uint) uint_lanes;

#if CLF_LANES == 16
#define LANE_NUMBERS ((clf_int_lanes)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#elif CLF_LANES == 8
#define LANE_NUMBERS ((clf_int_lanes)(0, 1, 2, 3, 4, 5, 6, 7))
#else
#define LANE_NUMBERS ((clf_int_lanes)(0, 1, 2, 3))
#endif

/* Returns the vector whose lane i is the lane index[i] of `values`, modulo CLF_LANES. */
CLF_INLINE clf_lanes permute(clf_lanes values, clf_int_lanes index)
{
#if CLF_CLANG_BUILTINS
    return __builtin_shufflevector(values, index);
#else
    return shuffle(values, CLF_WIDE(as_uint)(index));
#endif
}
