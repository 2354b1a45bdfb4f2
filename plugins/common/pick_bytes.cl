/* Moves bytes within and between words, for GPU kernels that pack several keys into a word. */

/* Picks four of the eight bytes of two words. Each hexadecimal digit of `picks` is the number of
 * one byte. */
CLF_INLINE uint pick_bytes(uint low, uint high, uint picks)
{
    uint picked = 0;
#if CLF_NVIDIA
    __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(picks));
#else
    CLF_UNROLL
    for (int i = 0; i < 4; i++) {
        const uint pick = picks >> 4 * i & 7;
        picked |= ((pick < 4 ? low : high) >> pick % 4 * 8 & 0xff) << 8 * i;
    }
#endif
    return picked;
}
