/* The first two launches of the recursive Gaussian, which find the state that enters each block.
 * The first works on all blocks in parallel. The second is serial along each line, but takes only
 * one step for each block. */
#include "recursive.cl"

/* Writes the states that a block leaves at its two ends if it starts from 0. There is a work-item
 * for each block of each column. */
CLF_INLINE void recursive_block_states(clf_image in, clf_image added, CLF_READ_ONLY pole *poles)
{
    if (ALONG_Z)
        in = clf_swap_yz(in);
    const int sample = get_global_id(0) * CLF_LANES, block = get_global_id(1), z = get_global_id(2);
    if (sample >= clf_row_samples(in))
        return;
    clf_lanes values[BLOCK];
    const int rows =
        read_block(clf_column_at(in, (clf_border){0}, sample, z), block * BLOCK, values);
    state down[POLES] = {{0.0f}}, up[POLES] = {{0.0f}};
    ALONG_BLOCK (i) {
        CLF_UNROLL
        for (int k = 0; k < POLES; k++) {
            if (i < rows)
                advance(&down[k], poles[k].step, values[i]);
            if (BLOCK - 1 - i < rows)
                advance(&up[k], poles[k].step, values[BLOCK - 1 - i]);
        }
    }
    CLF_UNROLL
    for (int k = 0; k < POLES; k++) {
        store_state(added, state_index(added, sample, block, z, k, DOWNWARD), &down[k]);
        store_state(added, state_index(added, sample, block, z, k, UPWARD), &up[k]);
    }
}

/* Adds the product of two complex numbers to a state. */
CLF_INLINE void add_product(state *sum, float2 factor, clf_lanes real, clf_lanes imaginary)
{
    sum->real = factor.x * real + (sum->real - factor.y * imaginary);
    sum->imaginary = factor.x * imaginary + (sum->imaginary + factor.y * real);
}

/* Carries a state in each direction through all the blocks of a line. If `notes` is true, it stores
 * the state that enters each block. `line` is (sample of the row, pole, z). */
CLF_INLINE void carry(state *both, clf_image added, clf_image entering, bool notes, pole p,
                      int3 line, int blocks)
{
    _Pragma("unroll 4") for (int i = 0; i < blocks; i++)
    {
        CLF_UNROLL
        for (int direction = DOWNWARD; direction <= UPWARD; direction++) {
            const int block = direction == DOWNWARD ? i : blocks - 1 - i;
            const long index = state_index(added, line.x, block, line.z, line.y, direction);
            if (notes)
                store_state(entering, index, &both[direction]);
            state own;
            load_state(added, index, &own);
            add_product(&own, block == blocks - 1 ? p.last_block_step : p.block_step,
                        both[direction].real, both[direction].imaginary);
            both[direction].real = own.real;
            both[direction].imaginary = own.imaginary;
        }
    }
}

/* Returns the state that enters one end of a line. The struct `pole` in shared.h explains the
 * terms. */
CLF_INLINE state from_border(pole p, state near, state far, clf_lanes near_sample,
                             clf_lanes far_sample, float value)
{
    state sum = {0.0f, 0.0f};
    add_product(&sum, p.border_value, value, 0.0f);
    add_product(&sum, p.near_sample, near_sample, 0.0f);
    add_product(&sum, p.far_sample, far_sample, 0.0f);
    add_product(&sum, p.far_state, far.real, far.imaginary);
    add_product(&sum, p.near_state, near.real, near.imaginary);
    return sum;
}

/* Writes the state that enters each block. There is a work-item for each column and pole. It goes
 * along the line twice: once from 0, to find the states that enter from the borders, and once from
 * those. */
CLF_INLINE void recursive_carry_states(clf_image in, clf_image added, clf_image entering,
                                       CLF_READ_ONLY pole *poles, float border_value)
{
    if (ALONG_Z)
        in = clf_swap_yz(in);
    const int3 line = (int3)(get_global_id(0) * CLF_LANES, get_global_id(1), get_global_id(2));
    const int lanes = clf_row_samples(in) - line.x, blocks = (in.extent.y + BLOCK - 1) / BLOCK;
    if (lanes <= 0)
        return;
    const pole p = poles[line.y];
    state left[2] = {{0.0f}};
    carry(left, added, entering, false, p, line, blocks);

    const clf_lanes top = clf_load_lanes(in, clf_index(in, line.x, 0, line.z), lanes);
    const clf_lanes bottom =
        clf_load_lanes(in, clf_index(in, line.x, in.extent.y - 1, line.z), lanes);
    state both[2];
    both[DOWNWARD] = from_border(p, left[UPWARD], left[DOWNWARD], top, bottom, border_value);
    both[UPWARD] = from_border(p, left[DOWNWARD], left[UPWARD], bottom, top, border_value);
    carry(both, added, entering, true, p, line, blocks);
}
