/* The kernel that counts samples into the tables of a histogram.
 *
 * A work-group takes a stretch of `length` pixels, one population and one table, and counts in
 * local memory. If the table's BINS do not fit there, several groups read the same stretch, and
 * each keeps a slice of SLICE bins. If there is room to spare, each bin has COPIES counters in
 * different banks, so that equal samples do not wait for each other.
 *
 * Each stretch gives a part of the counts, and add_parts adds those up. The only part of a small
 * view goes straight to the result.
 */
#include <divide.cl>

#include "counts.cl"
#include "samples.cl"

/* NumPy rounds both the product and the sum that give the edge of a bin. */
#pragma OPENCL FP_CONTRACT OFF

#define SLICES (BINS / SLICE)
/* The population's least and largest samples are needed unless the positions are keys. */
#define HAS_RANGE (SCALE != SCALE_KEYS)

typedef struct {
    local uint *counters;
    uint first, shift, adds, low_key; /* `first` is the first position of the slice. */
    float low, high, step, factor;
} visitor;

CLF_INLINE uint position_of(const visitor *v, key bits)
{
    const float value = float_of(bits), distance = value - v->low;
    if (SCALE == SCALE_FIXED)
        return (uint)fmin(distance * v->step * v->factor, 0x1.fffffep31f);
    if (SCALE == SCALE_EDGES) {
        /* The sample lies in one of the two bins that touch the nearest edge. */
        const float nearest = distance * v->factor + CLF_ROUNDER;
        const float edge = (nearest - CLF_ROUNDER) * v->step + v->low;
        const uint bin = as_uint(nearest) - as_uint(CLF_ROUNDER) - (value < edge);
        return bin < EDGE_BINS ? bin : EDGE_BINS - 1;
    }
    return key_of(bits) - (HAS_RANGE ? v->low_key : 0);
}

/* Returns a sample's bin in the slice, or at least SLICE if it is not counted there. */
CLF_INLINE uint bin_of(const visitor *v, key bits)
{
    const uint distance = position_of(v, bits) - (SLICES > 1 || HAS_TABLES ? v->first : 0);
    const bool is_left_out = HAS_RANGE ? !is_finite(bits) : is_nan(bits);
    return is_left_out ? SLICE : distance >> (HAS_TABLES ? v->shift : FIRST_SHIFT);
}

/* Returns where a bin's counters start. Without copies a GPU shuffles the bins, because the samples
 * of a smooth image step evenly from one work-item to the next, and could all meet in one bank. */
CLF_INLINE uint place_of(uint bin)
{
    return COPIES == 1 && GROUP > 1 ? bin ^ bin >> BANK_BITS : bin * COPIES;
}

CLF_INLINE uint weight_of(const visitor *v, key bits)
{
    if (!WEIGHS || v->adds == ADD_ONE)
        return 1;
    return position_of(v, bits) >> 8 * (v->adds - ADD_LOW_BYTE) & 0xff;
}

CLF_INLINE void visit(visitor *v, int channel, key bits)
{
    const uint bin = bin_of(v, bits);
    if (bin < SLICE)
        atomic_add(v->counters + place_of(bin), weight_of(v, bits));
}

/* A CPU finds the bins of a chunk of samples with vectors, and then counts them one by one. */
CLF_INLINE void visit_alone(visitor *v, global const sample *run, int pixels)
{
    local uint *bins = v->counters + SLICE * COPIES;
    for (; pixels > 0; pixels -= CHUNK, run += CHUNK * STEP) {
        const int count = min(pixels, CHUNK);
        CLF_VECTORISE(16)
        for (long i = 0; i < count; i++)
            bins[i] = bin_of(v, run[i * STEP]);
#pragma unroll 4
        for (long i = 0; i < count; i++)
            if (bins[i] < SLICE)
                v->counters[place_of(bins[i]) + i % COPIES] += weight_of(v, run[i * STEP]);
    }
}

#include "sweep.cl"

CLF_INLINE void take_range(visitor *v, clf_image range, int population)
{
    uint low = MAX_KEY, high = 0;
    /* A population of all channels spans all of their ranges. */
    for (int i = population; i < range.channels / 2; i += STEP) {
        low = min(low, clf_load_bits(range, 2 * i + WORD_LOW));
        high = max(high, clf_load_bits(range, 2 * i + WORD_HIGH));
    }
    v->low_key = low;
    v->low = float_of(bits_of(low));
    const float span = float_of(bits_of(high)) - v->low;
    if (SCALE == SCALE_EDGES) {
        v->step = span * (1.0f / EDGE_BINS);
        v->factor = span > 0 ? EDGE_BINS / span : 0;
    } else {
        /* The power of two may be too large for one float. */
        const int power = FIXED_POWER(clf_exponent_field(span));
        v->step = as_float((127 + power / 2) << 23);
        v->factor = as_float((127 + power - power / 2) << 23);
    }
}

/* The result has a row for each table of each population. `parts` is the result itself, or has a
 * slice along z for each stretch, with one word for each bin. */
CLF_INLINE void count_stretch(clf_image in, clf_image range, clf_image tables, clf_image parts,
                              int length, local uint *counters)
{
    const int item = get_local_id(0), part = clf_group_id(1);
    const int slice = clf_group_id(0) % SLICES, row = clf_group_id(0) / SLICES;
    const int table_count = parts.extent.y / STEP, population = row / table_count;
    visitor v;
    v.counters = counters + item % COPIES;
    v.first = 0;
    v.shift = FIRST_SHIFT;
    v.adds = row % table_count;
    if (HAS_TABLES) {
        const long table = clf_index(tables, row * tables.channels, 0, 0);
        v.first = clf_load_bits(tables, table + TABLE_FIRST);
        v.shift = clf_load_bits(tables, table + TABLE_SHIFT) % 32;
        v.adds = clf_load_bits(tables, table + TABLE_ADDS) == ADD_NOTHING ? ADD_NOTHING : ADD_ONE;
    }
    /* Positions wrap round, so a slice that starts beyond 2^32 would repeat an earlier one. */
    const bool counts = v.adds != ADD_NOTHING && (ulong)(slice * SLICE) << v.shift <= UINT_MAX;
    v.first += (uint)(slice * SLICE) << v.shift;
    if (HAS_RANGE)
        take_range(&v, range, population);

    for (int i = item; i < SLICE * COPIES; i += GROUP)
        counters[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (counts)
        sweep_stretch(&v, in, population, (long)part * length, length);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = item; bin < SLICE; bin += GROUP) {
        uint count = 0;
        for (int i = 0; i < COPIES; i++)
            count += counters[place_of(bin) + (i + item) % COPIES];
        if (parts.channels == COUNT_WORDS)
            store_count(parts, slice * SLICE + bin, row, count);
        else
            clf_store_bits(parts, clf_index(parts, slice * SLICE + bin, row, part), count);
    }
}
