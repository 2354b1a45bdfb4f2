/* The Fourier transform of 64 complex values, in registers. Every index becomes a constant. */

#define SIDE   64
#define LEVELS 6

/* cos(2 pi i / SIDE) */
constant float cosines[SIDE / 4 + 1] = {1,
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
    float real[SIDE], imaginary[SIDE];
} line;

CLF_INLINE int reversed_bits(int i)
{
    return (i & 1) << 5 | (i & 2) << 3 | (i & 4) << 1 | (i & 8) >> 1 | (i & 16) >> 3 |
           (i & 32) >> 5;
}

/* (a, b) becomes (a + wb, a - wb), with w = exp(-2 pi i turn / SIDE). */
CLF_INLINE void butterfly(line *l, int a, int b, int turn)
{
    const float2 first = (float2)(l->real[a], l->imaginary[a]);
    float2 second = (float2)(l->real[b], l->imaginary[b]), sum, difference;
    if (turn >= SIDE / 4)
        second = (float2)(second.y, -second.x);
    turn %= SIDE / 4;
    if (turn == 0) {
        sum = first + second;
        difference = first - second;
    } else {
        sum = cosines[SIDE / 4 - turn] * (float2)(second.y, -second.x) +
              (cosines[turn] * second + first);
        difference = 2 * first - sum;
    }
    l->real[a] = sum.x;
    l->imaginary[a] = sum.y;
    l->real[b] = difference.x;
    l->imaginary[b] = difference.y;
}

/* Leaves frequency i at reversed_bits(i). */
CLF_INLINE void transform(line *l)
{
    CLF_UNROLL
    for (int level = 0; level < LEVELS; level++) {
        CLF_UNROLL
        for (int i = 0; i < SIDE / 2; i++) {
            const int distance = SIDE / 2 >> level, block = i / distance;
            const int a = i + block * distance;
            butterfly(l, a, a + distance, reversed_bits(2 * block));
        }
    }
}
