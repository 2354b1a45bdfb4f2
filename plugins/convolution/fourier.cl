/* The Fourier transform of 64 complex values by one work-item. The loops are unrolled, so that
 * every index becomes a constant and the values stay in registers. */
#include "shared.h"

/* The table and reversed_bits below are written for FFT_SIDE = 2^LEVELS. */
#define LEVELS 6

/* Element i is cos(2 pi i / FFT_SIDE). */
constant float cosines[FFT_SIDE / 4 + 1] = {1,
                                            0.995184727f,
                                            0.980785280f,
                                            0.956940336f,
                                            0.923879533f,
                                            0.881921264f,
                                            0.831469612f,
                                            0.773010453f,
                                            0.707106781f,
                                            0.634393284f,
                                            0.555570233f,
                                            0.471396737f,
                                            0.382683432f,
                                            0.290284677f,
                                            0.195090322f,
                                            0.098017140f,
                                            0};

typedef struct {
    float real[FFT_SIDE], imaginary[FFT_SIDE];
} line;

CLF_INLINE int reversed_bits(int i)
{
    return (i & 1) << 5 | (i & 2) << 3 | (i & 4) << 1 | (i & 8) >> 1 | (i & 16) >> 3 |
           (i & 32) >> 5;
}

/* Replaces the values (a, b) by (a + wb, a - wb), where w = exp(-2 pi i turn / FFT_SIDE). */
CLF_INLINE void butterfly(line *l, int a, int b, int turn)
{
    const float2 first = (float2)(l->real[a], l->imaginary[a]);
    float2 second = (float2)(l->real[b], l->imaginary[b]), sum, difference;
    if (turn >= FFT_SIDE / 4)
        second = (float2)(second.y, -second.x);
    turn %= FFT_SIDE / 4;
    if (turn == 0) {
        sum = first + second;
        difference = first - second;
    } else {
        sum = cosines[FFT_SIDE / 4 - turn] * (float2)(second.y, -second.x) +
              (cosines[turn] * second + first);
        difference = 2 * first - sum;
    }
    l->real[a] = sum.x;
    l->imaginary[a] = sum.y;
    l->real[b] = difference.x;
    l->imaginary[b] = difference.y;
}

/* Transforms a line in place, and leaves frequency i at the index reversed_bits(i). */
CLF_INLINE void transform(line *l)
{
    CLF_UNROLL
    for (int level = 0; level < LEVELS; level++) {
        CLF_UNROLL
        for (int i = 0; i < FFT_SIDE / 2; i++) {
            const int distance = FFT_SIDE / 2 >> level, block = i / distance;
            const int a = i + block * distance;
            butterfly(l, a, a + distance, reversed_bits(2 * block));
        }
    }
}
