/* Three kernels that each do one thing as fast as the device can: copy, read, and multiply-add.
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

/* No sample is negative, but the compiler cannot know that, and so must keep the loads. */
CLF_INLINE void read_vectors(clf_image in, clf_image out, int vectors)
{
    const int first = get_group_id(0) * CLF_GROUP_SIZE(0) * VECTORS_PER_ITEM + get_local_id(0);
    clf_lanes sum = 0.0f;
    for (int k = 0; k < VECTORS_PER_ITEM; k++)
        sum += ((global clf_lanes *)in.data)[min(first + k * (int)CLF_GROUP_SIZE(0), vectors - 1)];
    if (first == 0 || any(sum < 0.0f))
        clf_store(out, 0, clf_load(in, 0));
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
