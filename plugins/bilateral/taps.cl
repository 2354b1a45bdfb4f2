/* The inner loops that the tiled kernels share. They make the bilateral sums of ROWS outputs that
 * lie one above another, from a tile in local memory.
 *
 * A tile has a plane for each channel, so that neighbouring lanes and work-items read neighbouring
 * floats. The sums are of differences from the centre, so a large offset in the data costs no
 * precision.
 */
#include "shared.h"

#include <exp2.cl>

#define PITCH (WIDTH + 2 * RADIUS_X)
#define LINES (HEIGHT + 2 * RADIUS_Y)
#define PLANE (PITCH * LINES)

/* If a column of taps is unrolled, each sample is loaded once for all the rows. A long column would
 * make too much code. */
#if (2 * RADIUS_Y + 1) * CHANNELS <= 48
#define UNROLL_COLUMN CLF_UNROLL
#else
#define UNROLL_COLUMN CLF_NO_UNROLL
#endif
#if CHANNELS <= MAX_UNROLLED_CHANNELS
#define UNROLL_CHANNELS CLF_UNROLL
#else
#define UNROLL_CHANNELS CLF_NO_UNROLL
#endif

/* The running sums of one output: of the weighted differences from its centre, and of the
 * weights. */
typedef struct {
    clf_lanes centre[CHANNELS], differences[CHANNELS], weight;
} sums;

#if CLF_LANES == 1
#define LOAD_STAGED(at) (*(at))
#else
#define LOAD_STAGED(at) CLF_VLOAD(float, local, at)
#endif

/* Clears the sums and loads their centres. `corner` is the first tap of the first row, in the slice
 * that holds the centres. */
CLF_INLINE void begin_sums(sums *rows, local const float *corner)
{
    CLF_UNROLL
    for (int row = 0; row < ROWS; row++) {
        rows[row].weight = 0;
        UNROLL_CHANNELS
        for (int c = 0; c < CHANNELS; c++) {
            rows[row].centre[c] =
                LOAD_STAGED(corner + c * PLANE + (row + RADIUS_Y) * PITCH + RADIUS_X);
            rows[row].differences[c] = 0;
        }
    }
}

/* Adds one neighbour to the sums. `exponent` is the base-2 logarithm of its spatial weight. */
CLF_INLINE void add_tap(sums *to, local const float *tap, clf_lanes exponent, float scale)
{
    UNROLL_CHANNELS
    for (int c = 0; c < CHANNELS; c++) {
        const clf_lanes scaled = (LOAD_STAGED(tap + c * PLANE) - to->centre[c]) * scale;
        exponent -= scaled * scaled;
    }
    const clf_lanes weight = clf_exp2(exponent);
    to->weight += weight;
    UNROLL_CHANNELS
    for (int c = 0; c < CHANNELS; c++)
        to->differences[c] += weight * (LOAD_STAGED(tap + c * PLANE) - to->centre[c]);
}

/* Adds the taps of the slice that lies `dz` from the centres. `corner` is the first row's first tap
 * in that slice. */
CLF_INLINE void add_slice(sums *rows, local const float *corner, falloff rate, int dz)
{
    CLF_NO_UNROLL
    for (int x = 0; x <= 2 * RADIUS_X; x++) {
        const float across = rate.x * ((x - RADIUS_X) * (x - RADIUS_X)) + rate.z * (dz * dz);
        UNROLL_COLUMN
        for (int y = 0; y <= 2 * RADIUS_Y; y++) {
            const float spatial = across + rate.y * ((y - RADIUS_Y) * (y - RADIUS_Y));
            CLF_UNROLL
            for (int row = 0; row < ROWS; row++)
                add_tap(&rows[row], corner + (y + row) * PITCH + x, spatial, rate.difference_scale);
        }
    }
}

CLF_INLINE clf_lanes result_of(const sums *of, int channel)
{
    return of->centre[channel] + of->differences[channel] / of->weight;
}
