/* The median of 8-bit samples on a CPU, at the same cost for any radius, after Perreault and Hébert
 * (2007).
 *
 * Each work-group is one work-item, which takes one channel of a band of rows in a strip of
 * columns. It keeps a histogram for each column, over the window's height and depth, and slides the
 * sum of those histograms along the row. The histograms are cumulative, so the median is the number
 * of bins that hold at most half the window, and finding it takes no branch.
 */
#include "key_source.cl"
#include "shared.h"

#if !CLF_CLANG_BUILTINS
#error "this variant needs Clang's long vectors"
#endif

/* The histograms of one column and of a whole window. */
typedef uchar column __attribute__((ext_vector_type(BINS), aligned(64)));
typedef ushort window __attribute__((ext_vector_type(BINS)));

#ifdef __SPIR__ /* SPIR can convert only standard vectors. */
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

/* Adds the two halves of a vector. */
#define FOLD(vector) ((vector).lo + (vector).hi)

/* Gives -1 in each bin of a cumulative histogram that counts the sample, and 0 in the others. */
#define BINS_OF(sample, levels) __builtin_astype((levels) >= (column)(sample), column)

CLF_INLINE uchar sum_of(ushort16 counts)
{
    const ushort8 eight = FOLD(counts);
    const ushort4 four = FOLD(eight);
    const ushort2 two = FOLD(four);
    return FOLD(two);
}

/* Copies one channel of the row `first.y` in each slice of the window to local memory, with its
 * border. */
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
    const int count = min(STRIP, out.extent.x - first.x) + SIDE_X - 1;
    column levels;
    CLF_UNROLL
    for (int level = 0; level < BINS; level++)
        levels[level] = level;

    for (int x = 0; x < count; x++)
        columns[x] = 0;
    for (int y = 0; y < SIDE_Y; y++) {
        stage_rows(from, first + (int3)(0, y, 0), channel, count, entering);
        for (int x = 0; x < count; x++)
            for (int z = 0; z < SIDE_Z; z++)
                columns[x] -= BINS_OF(entering[z * COLUMNS + x], levels);
    }
    for (int y = 0; y < min(band, out.extent.y - first.y); y++) {
        stage_rows(from, first + (int3)(0, y, 0), channel, count, leaving);
        stage_rows(from, first + (int3)(0, y + SIDE_Y, 0), channel, count, entering);
        const int3 written = (int3)(first.x * out.channels + channel, first.y + y, first.z);
        window counts = 0;
        for (int x = 0; x < SIDE_X - 1; x++)
            counts += widen(columns[x]);
        CLF_NO_UNROLL
        for (int x = 0; x < count; x++) {
            column passed = columns[x];
            if (x + SIDE_X <= count) {
                counts += widen(columns[x + SIDE_X - 1]);
                const window is_low = __builtin_astype(counts <= (window)RANK, window);
                store_key(out, written + (int3)(x * out.channels, 0, 0),
                          -sum_of(FOLD(FOLD(FOLD(FOLD(is_low))))));
                counts -= widen(passed);
            }
            /* The window has left this column, so its histogram can move down a row. */
            for (int z = 0; z < SIDE_Z; z++)
                passed += BINS_OF(leaving[z * COLUMNS + x], levels) -
                          BINS_OF(entering[z * COLUMNS + x], levels);
            columns[x] = passed;
        }
    }
}
