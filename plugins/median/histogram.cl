/* The 8-bit median on a CPU, at one cost for any radius (after Perreault and Hébert 2007).
 *
 * A work-item takes one channel of a band of a strip. It keeps a histogram for each column of the
 * window's height and depth, and slides their sum along the row. The histograms are cumulative, so
 * the median is the number of bins that hold at most half the window, and nothing branches.
 */
#include "keys.cl"

#define SIDE_Z (2 * RADIUS_Z + 1)
#define MIDDLE ((2 * RADIUS_X + 1) * (2 * RADIUS_Y + 1) * SIDE_Z / 2)

typedef uchar column __attribute__((ext_vector_type(256), aligned(64)));
typedef ushort window __attribute__((ext_vector_type(256)));

#ifdef __SPIR__ /* which converts standard vectors only */
CLF_INLINE window widen(column counts)
{
    const union {
        column all;
        uchar16 parts[16];
    } narrow = {counts};
    union {
        window all;
        ushort16 parts[16];
    } wide;
    CLF_UNROLL
    for (int i = 0; i < 16; i++)
        wide.parts[i] = convert_ushort16(narrow.parts[i]);
    return wide.all;
}
#else
#define widen(counts) __builtin_convertvector(counts, window)
#endif
#define FOLD(vector) ((vector).lo + (vector).hi)

/* -1 in each bin that counts the sample. */
#define BINS_OF(sample, levels) __builtin_astype((levels) >= (column)(sample), column)

CLF_INLINE uchar sum_of(ushort16 counts)
{
    const ushort8 eight = FOLD(counts);
    const ushort4 four = FOLD(eight);
    const ushort2 two = FOLD(four);
    return FOLD(two);
}

/* Copies one channel of row `y` in each slice of the window. */
CLF_INLINE void stage_rows(source from, int3 first, int channel, int count, local uchar *rows)
{
    const int channels = from.image.channels, start = first.x * channels + channel;
    const int begin = clamp(-(first.x + from.shift.x / channels), 0, count);
    const int end = clamp(from.image.extent.x - (first.x + from.shift.x / channels), begin, count);
    for (int z = 0; z < SIDE_Z; z++, rows += COLUMNS) {
        global const key *row = source_row(from, first.y, first.z + z);
        for (int x = begin; row && x < end; x++)
            rows[x] = row[start + from.shift.x + x * channels];
        CLF_NO_UNROLL
        for (int x = row && !begin ? end : 0; x < count; x = row && x + 1 == begin ? end : x + 1)
            rows[x] = source_key(from, row, source_column(from, start + x * channels));
    }
}

CLF_INLINE void median_histograms(clf_image in, clf_image out, int mode, int outside, int band,
                                  local column *columns, local uchar *entering,
                                  local uchar *leaving)
{
    const source from = open_source(in, out, mode, outside);
    const int channel = clf_group_id(0) % out.channels;
    const int3 first =
        (int3)(clf_group_id(0) / out.channels * STRIP, clf_group_id(1) * band, clf_group_id(2));
    const int count = min(STRIP, out.extent.x - first.x) + 2 * RADIUS_X;
    column levels;
    CLF_UNROLL
    for (int level = 0; level < 256; level++)
        levels[level] = level;

    for (int x = 0; x < count; x++)
        columns[x] = 0;
    for (int y = 0; y <= 2 * RADIUS_Y; y++) {
        stage_rows(from, first + (int3)(0, y, 0), channel, count, entering);
        for (int x = 0; x < count; x++)
            for (int z = 0; z < SIDE_Z; z++)
                columns[x] -= BINS_OF(entering[z * COLUMNS + x], levels);
    }
    for (int y = 0; y < min(band, out.extent.y - first.y); y++) {
        stage_rows(from, first + (int3)(0, y, 0), channel, count, leaving);
        stage_rows(from, first + (int3)(0, y + 2 * RADIUS_Y + 1, 0), channel, count, entering);
        const int3 written = (int3)(first.x * out.channels + channel, first.y + y, first.z);
        window counts = 0;
        for (int x = 0; x < 2 * RADIUS_X; x++)
            counts += widen(columns[x]);
        CLF_NO_UNROLL
        for (int x = 0; x < count; x++) {
            column passed = columns[x];
            if (x + 2 * RADIUS_X < count) {
                counts += widen(columns[x + 2 * RADIUS_X]);
                const window is_low = __builtin_astype(counts <= (window)MIDDLE, window);
                store_key(out, written + (int3)(x * out.channels, 0, 0),
                          -sum_of(FOLD(FOLD(FOLD(FOLD(is_low))))));
                counts -= widen(passed);
            }
            /* The window has left this column, so it can move down for the next row. */
            for (int z = 0; z < SIDE_Z; z++)
                passed += BINS_OF(leaving[z * COLUMNS + x], levels) -
                          BINS_OF(entering[z * COLUMNS + x], levels);
            columns[x] = passed;
        }
    }
}
