/* A radix sort of ITEMS items in global memory, by one group of any size.
 *
 * In each pass a work-item counts the digits of its own chunk, and then moves that chunk's items.
 * Between passes the chunks lie interleaved, so that the group reads them together.
 */
#define DIGITS (1 << DIGIT_BITS)
#define PASSES (KEY_BITS / DIGIT_BITS)
#define CHUNK  (ITEMS / GROUP)
/* Items are moved in batches, so that no load waits for the store before it. */
#define BATCH 4

/* A key above its place in the tile. */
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

/* Counters are ordered by digit, then by work-item. The gaps keep a GPU's banks apart. */
CLF_INLINE local uint *counter(local uint *counters, uint index)
{
    return counters + index + (GROUP > 1 ? index / 32 : 0);
}

CLF_INLINE local uint *counter_of(local uint *counters, item next, int pass)
{
    const uint digit = (uint)(next >> (PLACE_BITS + pass * DIGIT_BITS)) % DIGITS;
    return counter(counters, digit * GROUP + get_local_id(0));
}

/* Replaces each counter by the sum of those before it. */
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

/* Returns whichever of the two arrays ends up with the sorted items. */
CLF_INLINE global item *sort_items(global item *items, global item *spare, local uint *counters,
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
        for (int first = 0; first < CHUNK; first += BATCH) {
            item batch[BATCH];
            uint ranks[BATCH];
            CLF_UNROLL
            for (int i = 0; i < BATCH; i++)
                batch[i] = items[(first + i) * GROUP + own];
            CLF_UNROLL
            for (int i = 0; i < BATCH; i++)
                ranks[i] = (*counter_of(counters, batch[i], pass))++;
            CLF_UNROLL
            for (int i = 0; i < BATCH; i++)
                spare[is_interleaved ? ranks[i] % CHUNK * GROUP + ranks[i] / CHUNK : ranks[i]] =
                    batch[i];
        }
        wait_for_group();
        global item *emptied = items;
        items = spare;
        spare = emptied;
    }
    return items;
}
