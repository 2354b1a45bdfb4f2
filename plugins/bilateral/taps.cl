/* The bilateral sums of ROWS outputs that lie one above another, from a tile in local memory.
 *
 * A tile has a plane for each channel, so that neighbouring lanes and work-items read neighbouring
 * floats. The sums are of differences from the centre, so an offset in the data costs no precision.
 */
#include <exp2.cl>

#define PITCH (WIDTH + 2 * RADIUS_X)
#define LINES (HEIGHT + 2 * RADIUS_Y)
#define PLANE (PITCH * LINES)

/* Unrolled, a column of taps loads each sample once for all the rows. */
#if (2 * RADIUS_Y + 1) * CHANNELS <= 48
#define UNROLL_COLUMN CLF_UNROLL
#else
#define UNROLL_COLUMN CLF_NO_UNROLL
#endif
#if CHANNELS <= 64
#define UNROLL_CHANNELS CLF_UNROLL
#else
#define UNROLL_CHANNELS CLF_NO_UNROLL
#endif

/* The log2 of a weight is x dx^2 + y dy^2 + z dz^2, less the square of each scaled difference. */
typedef struct {
    float x, y, z, difference_scale;
} falloff;

typedef struct {
    clf_lanes centre[CHANNELS], pull[CHANNELS], weight;
} sums;

#if CLF_LANES == 1
#define LOAD_STAGED(at) (*(at))
#else
#define LOAD_STAGED(at) CLF_VLOAD(float, local, at)
#endif

/* `corner` is the first tap of the first row, here in the slice that holds the centres. */
CLF_INLINE void begin_sums(sums *rows, local const float *corner)
{
    CLF_UNROLL
    for (int row = 0; row < ROWS; row++) {
        rows[row].weight = 0;
        UNROLL_CHANNELS
        for (int c = 0; c < CHANNELS; c++) {
            rows[row].centre[c] =
                LOAD_STAGED(corner + c * PLANE + (row + RADIUS_Y) * PITCH + RADIUS_X);
            rows[row].pull[c] = 0;
        }
    }
}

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
        to->pull[c] += weight * (LOAD_STAGED(tap + c * PLANE) - to->centre[c]);
}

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
    return of->centre[channel] + of->pull[channel] / of->weight;
}
