/* Two kernels that each do one thing as fast as the device can: copying, and multiply-adds.
 * baselines.c defines VECTORS_PER_ITEM, CHAINS and ROUNDS. */
#include <lanes.cl>

#define UNROLLED_ROUNDS 32

/* A CPU stores past its cache, so that it need not first read the lines that it overwrites. */
CLF_INLINE void copy_vectors(clf_image in, clf_image out, int vectors)
{
    const int first = get_global_id(0) * VECTORS_PER_ITEM;
    for (int i = first; i < min(first + VECTORS_PER_ITEM, vectors); i++) {
        const clf_lanes value = ((global clf_lanes *)in.data)[i];
#if CLF_CLANG_BUILTINS
        __builtin_nontemporal_store(value, (global clf_lanes *)out.data + i);
#else
        ((global clf_lanes *)out.data)[i] = value;
#endif
    }
}

/* The chains do not depend on each other, which hides the latency of each multiply-add. */
CLF_INLINE void multiply_add(clf_image in, clf_image out, int vectors)
{
    const int i = get_global_id(0);
    if (i >= vectors)
        return;
    const clf_lanes factor = ((global clf_lanes *)in.data)[i];
    clf_lanes chains[CHAINS], sum = 0.0f;
    CLF_UNROLL
    for (int k = 0; k < CHAINS; k++)
        chains[k] = (float)k;
    for (int round = 0; round < ROUNDS; round += UNROLLED_ROUNDS) {
        CLF_UNROLL
        for (int k = 0; k < UNROLLED_ROUNDS * CHAINS; k++)
            chains[k % CHAINS] = chains[k % CHAINS] * factor + 1.0f;
    }
    CLF_UNROLL
    for (int k = 0; k < CHAINS; k++)
        sum += chains[k];
    ((global clf_lanes *)out.data)[i] = sum;
}
