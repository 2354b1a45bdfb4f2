/* The last launch of the recursive Gaussian. It filters each block in both directions, starting
 * from the states that enter it. column_pass.cl describes a work-item's block of outputs. */
#include "column_pass.cl"
#include "recursive.cl"

/* Runs all the poles through a block in one direction, and adds their response to the sums. The
 * downward direction must come first, because it initialises the sums. */
CLF_INLINE void add_direction(clf_lanes *sums, const clf_lanes *values, int rows, int direction,
                              state *states, CLF_READ_ONLY pole *poles)
{
    ALONG_BLOCK (step) {
        const int i = direction == DOWNWARD ? step : BLOCK - 1 - step;
        if (i >= rows)
            continue;
        /* Both directions take in the sample itself, which must count only once. */
        if (direction == DOWNWARD)
            sums[i] = -(poles[0].gain.x + poles[1].gain.x) * values[i];
        CLF_UNROLL
        for (int k = 0; k < POLES; k++) {
            advance(&states[k], poles[k].step, values[i]);
            sums[i] += poles[k].gain.x * states[k].real - poles[k].gain.y * states[k].imaginary;
        }
    }
}

CLF_INLINE void recursive_down_columns(clf_image in, clf_image out, clf_border border, int lead,
                                       local float *tile, clf_image entering,
                                       CLF_READ_ONLY pole *poles)
{
    const column_work work = find_work(in, out, border, lead);
    clf_lanes sums[BLOCK] = {0.0f};
    if (work.has_work) {
        clf_lanes values[BLOCK];
        const int rows = read_block(work.column, work.first_in, values);
        CLF_UNROLLED_FOR (direction, STATE_DIRECTIONS) {
            state states[POLES];
            CLF_UNROLL
            for (int k = 0; k < POLES; k++)
                load_state(entering,
                           state_index(entering, work.sample_in, work.first_in / BLOCK, work.z_in,
                                       k, direction),
                           &states[k]);
            add_direction(sums, values, rows, direction, states, poles);
        }
    }
    store_block(work, sums, tile);
}
