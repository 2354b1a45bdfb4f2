/* What the two kernels that run a selection network share. Each then defines, for network.c's code:
 *
 *   keys, staged               the types of the network's values, and of the tile's elements
 *   SAMPLE(corner, x, y, z)    the keys at a position in the block's first window
 *   LOWER(a, b), HIGHER(a, b)  the minimum and maximum of each lane
 *   OTHER(n, a, b, lower)      the maximum in the nth pair whose minimum is known
 *   NETWORK_PARAMETERS         `corner`, `medians`, and whatever those macros need
 */
#include "keys.cl"

#define STAGED_SLICES (BLOCK_Z + 2 * RADIUS_Z)

/* PoCL compiles a long network twice as fast if it stays out of the loops around it. */
#if CLF_CPU && OPERATIONS > 1500
#define NETWORK_FUNCTION static __attribute__((noinline, min_vector_width(512)))
#else
#define NETWORK_FUNCTION CLF_INLINE
#endif
