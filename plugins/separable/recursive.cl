/* Complex one-pole filters on blocks of 32 rows; see recursive.c. With CLF_LANES above 1 the same
 * code filters a vector of columns on a CPU. */
#include <columns.cl>

#define POLES 2
#define BLOCK 32

enum { DOWNWARD, UPWARD };

typedef struct {
    float2 step, gain;
    float2 block_step, last_block_step;
    float2 near_state, far_state, near_sample, far_sample, border_value;
} pole;

typedef struct {
    clf_lanes real, imaginary;
} state;

CLF_INLINE state real_state(clf_lanes value)
{
    const state made = {value, 0.0f};
    return made;
}

/* factor * s + sum */
CLF_INLINE state multiply_add(float2 factor, state s, state sum)
{
    const state result = {factor.x * s.real + (sum.real - factor.y * s.imaginary),
                          factor.x * s.imaginary + (sum.imaginary + factor.y * s.real)};
    return result;
}

CLF_INLINE state advance(state s, float2 step, clf_lanes sample)
{
    const state result = {step.x * s.real + (sample - step.y * s.imaginary),
                          step.x * s.imaginary + step.y * s.real};
    return result;
}

/* An image of states has four rows for each block and pole. */
CLF_INLINE long state_index(clf_image states, int sample, int block, int z, int k, int direction)
{
    return clf_index(states, sample, ((block * POLES + k) * 2 + direction) * 2, z);
}

CLF_INLINE state load_state(clf_image states, long index)
{
    const state loaded = {clf_load_vector(states, index),
                          clf_load_vector(states, index + states.row_pitch)};
    return loaded;
}

CLF_INLINE void store_state(clf_image states, long index, state s)
{
    clf_store_vector(states, index, s.real);
    clf_store_vector(states, index + states.row_pitch, s.imaginary);
}

/* A GPU must unroll to keep a block in registers. A CPU has it in cache, and compiles sooner. */
#if CLF_LANES == 1
#define ALONG_BLOCK CLF_UNROLL
#else
#define ALONG_BLOCK CLF_NO_UNROLL
#endif

/* Reads a block, and returns how many of its rows lie in the line. The others are not meant. */
CLF_INLINE int read_block(clf_column column, int first, clf_lanes *values)
{
    const clf_image image = column.image;
    ALONG_BLOCK
    for (int i = 0; i < BLOCK; i++)
        values[i] = clf_load_lanes(
            image, column.top + min(first + i, image.extent.y - 1) * image.row_pitch, column.lanes);
    return image.extent.y - first;
}
