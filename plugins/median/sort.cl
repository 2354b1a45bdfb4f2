/* A radix sort of ITEMS items in global memory, by one work-group of any size. ranks.cl uses it.
 *
 * Each work-item owns a chunk of the items. For each digit of the keys, from the lowest up, it
 * counts the digit's values in its chunk, and then moves the chunk's items to their new places.
 * Until the last digit the chunks lie interleaved, so that the work-group's loads are coalesced.
 */
#include "shared.h"

#define DIGITS (1 << DIGIT_BITS)
#define PASSES (KEY_BITS / DIGIT_BITS)
#define CHUNK  (ITEMS / GROUP)

/* An item has a key in its upper half, and the sample's place in the tile in its lower half. */
#if ITEM_BITS == 32
typedef uint item;
#else
typedef ulong item;
#endif
#define PLACE_BITS (ITEM_BITS / 2)

CLF_INLINE item make_item(key value, uint place)
{
    return (item)value << PLACE_BITS | place;
}

CLF_INLINE uint place_of(item made)
{
    return made & (((item)1 << PLACE_BITS) - 1);
}

CLF_INLINE void wait_for_group(void)
{
#if GROUP > 1
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}

/* Returns the address of a counter. Counters are ordered by digit, and then by work-item. */
CLF_INLINE local uint *counter(local uint *counters, uint index)
{
    return counters + index + (GROUP > 1 ? index / COUNTERS_BETWEEN_GAPS : 0);
}

/* Returns this work-item's counter for the digit that an item has in this pass. */
CLF_INLINE local uint *counter_of(local uint *counters, item next, int pass)
{
    const uint digit = (uint)(next >> (PLACE_BITS + pass * DIGIT_BITS)) % DIGITS;
    return counter(counters, digit * GROUP + get_local_id(0));
}

/* Replaces each counter by the sum of all those before it. The whole work-group must call this. */
CLF_INLINE void accumulate(local uint *counters, local uint *totals)
{
    const int own = get_local_id(0);
    uint share = 0;
    for (int i = 0; GROUP > 1 && i < DIGITS; i++)
        share += *counter(counters, own * DIGITS + i);
    uint sum = share;
    for (int distance = 1; distance < GROUP; distance *= 2) {
        totals[own] = sum;
        wait_for_group();
        sum += own >= distance ? totals[own - distance] : 0;
        wait_for_group();
    }
    sum -= share;
    for (int i = 0; i < DIGITS; i++) {
        const uint count = *counter(counters, own * DIGITS + i);
        *counter(counters, own * DIGITS + i) = sum;
        sum += count;
    }
}

/* Sorts the items, moving them back and forth between the two arrays. Returns the array that ends
 * up with the result. */
CLF_INLINE global item *sort_items(global item *items, global item *other, local uint *counters,
                                   local uint *totals)
{
    const int own = get_local_id(0);
    CLF_NO_UNROLL
    for (int pass = 0; pass < PASSES; pass++) {
        for (int digit = 0; digit < DIGITS; digit++)
            *counter(counters, digit * GROUP + own) = 0;
        for (int i = 0; i < CHUNK; i++)
            ++*counter_of(counters, items[i * GROUP + own], pass);
        wait_for_group();
        accumulate(counters, totals);
        wait_for_group();
        const bool is_interleaved = GROUP > 1 && pass < PASSES - 1;
        for (int first = 0; first < CHUNK; first += SORT_BATCH) {
            item batch[SORT_BATCH];
            uint ranks[SORT_BATCH];
            CLF_UNROLL
            for (int i = 0; i < SORT_BATCH; i++)
                batch[i] = items[(first + i) * GROUP + own];
            CLF_UNROLL
            for (int i = 0; i < SORT_BATCH; i++)
                ranks[i] = (*counter_of(counters, batch[i], pass))++;
            CLF_UNROLL
            for (int i = 0; i < SORT_BATCH; i++)
                other[is_interleaved ? ranks[i] % CHUNK * GROUP + ranks[i] / CHUNK : ranks[i]] =
                    batch[i];
        }
        wait_for_group();
        global item *emptied = items;
        items = other;
        other = emptied;
    }
    return items;
}
