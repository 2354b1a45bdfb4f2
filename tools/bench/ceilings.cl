#include <lanes.cl>

#define CHAINS 12
#define ROUNDS 1024

CLF_INLINE void copy_vectors(clf_image in, clf_image out, int vectors)
{
    const int first = get_global_id(0) * STEPS;
    for (int i = first; i < min(first + STEPS, vectors); i++) {
        const clf_lanes value = ((global clf_lanes *)in.data)[i];
#if CLF_CPU && defined(__clang__)
        __builtin_nontemporal_store(value, (global clf_lanes *)out.data + i);
#else
        ((global clf_lanes *)out.data)[i] = value;
#endif
    }
}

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
    for (int round = 0; round < ROUNDS; round += 32) {
        CLF_UNROLL
        for (int k = 0; k < 32 * CHAINS; k++)
            chains[k % CHAINS] = chains[k % CHAINS] * factor + 1.0f;
    }
    CLF_UNROLL
    for (int k = 0; k < CHAINS; k++)
        sum += chains[k];
    ((global clf_lanes *)out.data)[i] = sum;
}
