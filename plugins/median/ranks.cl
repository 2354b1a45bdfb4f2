/* The median of large windows, at a cost that grows only slowly with the radius.
 *
 * A work-group sorts all the input samples of one channel of a tile, once. In that sorted order a
 * window is a string of bits, one for each sample that it holds. The string is the AND of three
 * masks, for the window's x, y and z, and the median is its middle set bit.
 *
 * A work-item walks down a column. It remembers the word in which it last found the middle bit, and
 * the number of set bits before that word. A step then costs only two faces of the window and a
 * search of a few words. On a CPU a work-group is one work-item, which takes LANES columns at a
 * time.
 */
#include "key_source.cl"
#include "sort.cl"

#define SPAN_X (TILE_X + SIDE_X - 1)
#define SPAN_Y (TILE_Y + SIDE_Y - 1)
#define SPAN_Z (TILE_Z + SIDE_Z - 1)
#define PLACES (SPAN_X * SPAN_Y * SPAN_Z)
#define WORDS  (ITEMS / WORD_BITS)
/* Each axis has a mask for each position of a window, and one more that takes the toggles past the
 * last position. The masks for x come first, and those for y and z start at these numbers. */
#define MASKS_Y (TILE_X + 1)
#define MASKS_Z (MASKS_Y + TILE_Y + 1)
#define MASKS   (MASKS_Z + TILE_Z + 1)

/* Standard vectors are too short for LANES columns, so without Clang's a walk takes only one. */
#if !CLF_CLANG_BUILTINS
#undef LANES
#define LANES 1
#endif

#if WORD_BITS == 64
typedef ulong word;
#else
typedef uint word;
#endif

#if LANES == 1
typedef int lanes;
#define LOAD_LANES(at) (*(at))
#define IS_BELOW(a, b) ((a) < (b))
#else
typedef short lanes __attribute__((ext_vector_type(LANES), may_alias, aligned(2)));
#define LOAD_LANES(at) (*(global const lanes *)(at))
#define IS_BELOW(a, b) (-((a) < (b)))
#endif

typedef union {
    lanes all;
#if LANES == 1
    int lane[1];
#else
    short lane[LANES];
#endif
} lane_array;

/* The scratch memory of one work-group. record_ranks.c computes its size. A place is a sample's
 * index in the tile's input, and `word_of_place` gives the word of the masks that has its bit. */
typedef struct {
    item items[2][ITEMS];
    word masks[WORDS * MASKS];
    short word_of_place[ITEMS];
} workspace;

/* Returns the address of word `index` of a mask. A CPU keeps all the masks of one word together,
 * and a GPU keeps the words of one mask together. */
CLF_INLINE global word *mask_at(global workspace *space, int index, int mask)
{
    return space->masks + (GROUP == 1 ? index * MASKS + mask : mask * WORDS + index);
}

/* Makes an item of each input sample of the tile, and pads them to ITEMS. */
CLF_INLINE void gather_items(source from, int3 first, int channel, global item *items)
{
    const int own = get_local_id(0), across = min(GROUP, 32), channels = from.image.channels;
    const int start = first.x * channels + channel, begin = start + from.shift.x;
    const bool is_inside =
        begin >= 0 && begin + (SPAN_X - 1) * channels < clf_row_samples(from.image);
    for (int line = own / across; line < SPAN_Y * SPAN_Z; line += GROUP / across) {
        global const key *row = source_row(from, first.y + line % SPAN_Y, first.z + line / SPAN_Y);
        global item *to = items + line * SPAN_X;
        if (row && is_inside)
            for (int x = own % across; x < SPAN_X; x += across)
                to[x] = make_item(to_key(from.image.type, row[begin + x * channels]),
                                  line * SPAN_X + x);
        else
            for (int x = own % across; x < SPAN_X; x += across)
                to[x] = make_item(source_key(from, row, source_column(from, start + x * channels)),
                                  line * SPAN_X + x);
    }
    for (int place = PLACES + own; place < ITEMS; place += GROUP)
        items[place] = make_item(0, place);
}

#if CLF_CLANG_BUILTINS && defined(__AVX2__) && LANES > 1

typedef ushort coordinates __attribute__((ext_vector_type(32)));
typedef char truths __attribute__((ext_vector_type(32)));

/* Fills one word of each mask of an axis. `along` holds the coordinates of the word's samples, and
 * AVX2 compares all of them at once. */
CLF_INLINE void mark_windows(global workspace *space, int index, int first_mask, int positions,
                             int side, const ushort *along)
{
    coordinates halves[2];
    __builtin_memcpy(halves, along, sizeof halves);
    global uint *masks = (global uint *)mask_at(space, index, first_mask);
    for (int position = 0; position < positions; position++) {
        CLF_UNROLL
        for (int i = 0; i < 2; i++) {
            masks[2 * position + i] = __builtin_ia32_pmovmskb256(
                __builtin_convertvector(halves[i] <= (coordinates)(side - 1), truths));
            halves[i] -= (coordinates)1;
        }
    }
}

#else

/* Fills one word of each mask of an axis. `along` holds the coordinates of the word's samples. A
 * sample's bit is toggled at the first window that holds it and after the last, and a running XOR
 * then spreads it over the windows between. */
CLF_INLINE void mark_windows(global workspace *space, int index, int first_mask, int positions,
                             int side, const ushort *along)
{
    for (int position = 0; position <= positions; position++)
        *mask_at(space, index, first_mask + position) = 0;
    CLF_UNROLL
    for (int i = 0; i < WORD_BITS; i++) {
        const word bit = (word)1 << i;
        *mask_at(space, index, first_mask + clamp(along[i] - (side - 1), 0, positions)) ^= bit;
        *mask_at(space, index, first_mask + min(along[i] + 1, positions)) ^= bit;
    }
    word present = 0;
    for (int position = 0; position < positions; position++) {
        present ^= *mask_at(space, index, first_mask + position);
        *mask_at(space, index, first_mask + position) = present;
    }
}

#endif

/* Fills the masks and `word_of_place`. The items that pad the tile have places past its last row or
 * slice, so they lie in no window. */
CLF_INLINE void make_masks(global workspace *space, global const item *sorted)
{
    for (int rank = get_local_id(0); rank < ITEMS; rank += GROUP)
        space->word_of_place[place_of(sorted[rank])] = rank / WORD_BITS;
    for (int index = get_local_id(0); index < WORDS; index += GROUP) {
        ushort xs[WORD_BITS], ys[WORD_BITS], zs[WORD_BITS];
        for (int i = 0; i < WORD_BITS; i++) {
            const uint place = place_of(sorted[index * WORD_BITS + i]), line = place / SPAN_X;
            xs[i] = place % SPAN_X;
            ys[i] = SPAN_Z > 1 ? line % SPAN_Y : line;
            zs[i] = line / SPAN_Y;
        }
        mark_windows(space, index, 0, TILE_X, SIDE_X, xs);
        mark_windows(space, index, MASKS_Y, TILE_Y, SIDE_Y, ys);
        if (SPAN_Z > 1)
            mark_windows(space, index, MASKS_Z, TILE_Z, SIDE_Z, zs);
    }
}

/* Returns word `index` of the bit string of the window at `at`. */
CLF_INLINE word window_bits(global workspace *space, int index, int3 at)
{
    const word bits = *mask_at(space, index, at.x) & *mask_at(space, index, MASKS_Y + at.y);
    return SPAN_Z > 1 ? bits & *mask_at(space, index, MASKS_Z + at.z) : bits;
}

/* Returns the position of the set bit that has `before` other set bits below it. */
CLF_INLINE int find_set_bit(word bits, int before)
{
#if CLF_CLANG_BUILTINS && defined(__BMI2__) && WORD_BITS == 64
    return __builtin_ctzl(__builtin_ia32_pdep_di(1ul << before, bits));
#else
    int position = 0;
    CLF_UNROLL
    for (int width = WORD_BITS / 2; width > 0; width /= 2) {
        const int low = popcount(bits >> position & (((word)1 << width) - 1));
        position += low <= before ? width : 0;
        before -= low <= before ? low : 0;
    }
    return position;
#endif
}

/* Moves `index` to the word that holds the median, and returns the median's rank in the tile.
 * `before` is the number of set bits before word `index`, and is kept up to date. */
CLF_INLINE int find_middle(global workspace *space, int3 at, int *index, int *before)
{
    word bits = window_bits(space, *index, at);
    while (*before > RANK) {
        bits = window_bits(space, --*index, at);
        *before -= popcount(bits);
    }
    while (*before + (int)popcount(bits) <= RANK) {
        *before += popcount(bits);
        bits = window_bits(space, ++*index, at);
    }
    return *index * WORD_BITS + find_set_bit(bits, RANK - *before);
}

/* Returns, for each lane, how the number of set bits before word `indices` changes when the window
 * steps down to row `at.y`. */
CLF_INLINE lanes gain_of_step(global workspace *space, int3 at, lanes indices)
{
    lanes gain = 0;
    for (int z = at.z; z < at.z + SIDE_Z; z++) {
        global const short *leaving =
            space->word_of_place + (z * SPAN_Y + at.y - 1) * SPAN_X + at.x;
        global const short *entering = leaving + SIDE_Y * SPAN_X;
        for (int x = 0; x < SIDE_X; x++)
            gain += IS_BELOW(LOAD_LANES(entering + x), indices) -
                    IS_BELOW(LOAD_LANES(leaving + x), indices);
    }
    return gain;
}

/* Finds and stores all the medians of a tile. Each walk goes down BAND rows of LANES columns. */
CLF_INLINE void walk_columns(global workspace *space, global const item *sorted, clf_image out,
                             int3 first, int channel)
{
    const int3 left = out.extent - first;
    for (int walk = get_local_id(0); walk < TILE_X / LANES * (TILE_Y / BAND) * TILE_Z;
         walk += GROUP) {
        const int x = walk % (TILE_X / LANES) * LANES, band = walk / (TILE_X / LANES);
        const int top = band % (TILE_Y / BAND) * BAND, z = band / (TILE_Y / BAND);
        lane_array indices = {0}, gains = {0};
        int before[LANES] = {0};
        for (int y = top; y < min(top + BAND, left.y) && x < left.x && z < left.z; y++) {
            if (y > top)
                gains.all = gain_of_step(space, (int3)(x, y, z), indices.all);
            const int3 written =
                (int3)((first.x + x) * out.channels + channel, first.y + y, first.z + z);
            CLF_NO_UNROLL
            for (int i = 0; i < min(LANES, left.x - x); i++) {
                int index = indices.lane[i], count = before[i] + gains.lane[i];
                const int rank = find_middle(space, (int3)(x + i, y, z), &index, &count);
                indices.lane[i] = index;
                before[i] = count;
                store_key(out, written + (int3)(i * out.channels, 0, 0),
                          sorted[rank] >> PLACE_BITS);
            }
        }
    }
}

/* A job is one channel of one tile. In each launch, each of the `groups` work-groups takes `turns`
 * jobs. */
CLF_INLINE void median_ranks(clf_image in, clf_image out, int mode, int outside, int launch,
                             int groups, int turns, global void *scratch, local uint *counters,
                             local uint *totals)
{
    const source from = open_source(in, out, mode, outside);
    global workspace *space = (global workspace *)scratch + clf_group_id(0);
    const int3 size = (int3)(TILE_X, TILE_Y, TILE_Z), tiles = (out.extent + size - 1) / size;
    const long job_count = (long)tiles.x * tiles.y * tiles.z * out.channels;
    const long begin = (long)launch * groups * turns;
    for (long job = begin + clf_group_id(0); job < min(begin + groups * turns, job_count);
         job += groups) {
        const long tile = job / out.channels;
        const int channel = job % out.channels;
        const int3 first = size * (int3)((int)(tile % tiles.x), (int)(tile / tiles.x % tiles.y),
                                         (int)(tile / tiles.x / tiles.y));
        gather_items(from, first, channel, space->items[0]);
        wait_for_group();
        global const item *sorted = sort_items(space->items[0], space->items[1], counters, totals);
        make_masks(space, sorted);
        wait_for_group();
        walk_columns(space, sorted, out, first, channel);
        wait_for_group();
    }
}
