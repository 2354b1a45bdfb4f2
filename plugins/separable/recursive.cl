/* What the kernels of the recursive Gaussian share: complex one-pole filters on blocks of BLOCK
 * rows. recursive.c explains the method. A GPU work-item filters one column, and a CPU work-item a
 * vector of CLF_LANES columns. */
#include "shared.h"

#include <columns.cl>

enum { DOWNWARD, UPWARD };

/* The complex state of one pole. The loops change states through pointers, because Mesa miscompiles
 * the copy of a struct in an unrolled loop. */
typedef struct {
    clf_lanes real, imaginary;
} state;

/* Takes one more sample into a state. */
CLF_INLINE void advance(state *s, float2 step, clf_lanes sample)
{
    const clf_lanes real = s->real, imaginary = s->imaginary;
    s->real = step.x * real + (sample - step.y * imaginary);
    s->imaginary = step.x * imaginary + step.y * real;
}

/* Returns the index of the real part of pole k's state in an image of states. The imaginary part is
 * in the next row. */
CLF_INLINE long state_index(clf_image states, int sample, int block, int z, int k, int direction)
{
    return clf_index(states, sample,
                     ((block * POLES + k) * STATE_DIRECTIONS + direction) * STATE_PARTS, z);
}

CLF_INLINE void load_state(clf_image states, long index, state *s)
{
    s->real = clf_load_vector(states, index);
    s->imaginary = clf_load_vector(states, index + states.row_pitch);
}

CLF_INLINE void store_state(clf_image states, long index, const state *s)
{
    clf_store_vector(states, index, s->real);
    clf_store_vector(states, index + states.row_pitch, s->imaginary);
}

/* A GPU must unroll the loops over a block to keep it in registers. A CPU has the block in its
 * cache, and compiles sooner without unrolling. */
#if CLF_LANES == 1
#define ALONG_BLOCK(i) CLF_UNROLLED_FOR (i, BLOCK)
#else
#define ALONG_BLOCK(i)                                                                             \
    CLF_NO_UNROLL                                                                                  \
    for (int i = 0; i < BLOCK; i++)
#endif

/* Reads a block, and returns the number of rows from its start to the end of the line. Values past
 * that end are not meaningful. */
CLF_INLINE int read_block(clf_column column, int first, clf_lanes *values)
{
    const clf_image image = column.image;
    ALONG_BLOCK (i)
        values[i] = clf_load_lanes(
            image, column.top + min(first + (int)i, image.extent.y - 1) * image.row_pitch,
            column.lanes);
    return image.extent.y - first;
}
