/* What cpu.cl and gpu.cl share. Both run a selection network, which is the function select_medians
 * that network.c generates. That function is written in these terms, which each kernel defines:
 *
 *   keys, staged               the types of the network's values, and of the tile's elements
 *   SAMPLE(corner, x, y, z)    the keys at a position in the block's first window
 *   LOWER(a, b), HIGHER(a, b)  the minimum and the maximum of each lane
 *   OTHER(n, a, b, lower)      the maximum of the nth pair whose minimum, `lower`, is known too
 *   NETWORK_PARAMETERS         `corner`, `medians`, and whatever those macros need
 */
#include "key_source.cl"
#include "shared.h"

#define STAGED_SLICES (BLOCK_Z + 2 * RADIUS_Z)

/* PoCL compiles a long network twice as fast if it is not inlined into the loops around it. */
#if CLF_CLANG_BUILTINS && OPERATIONS > 1500
#define NETWORK_FUNCTION static __attribute__((noinline, min_vector_width(512)))
#else
#define NETWORK_FUNCTION CLF_INLINE
#endif
