/* Erosion by a box, down the columns and then along the rows in one pass, on a GPU.
 *
 * A work-group takes GROUP words, including the halo, of BOX_ROWS rows. First each work-item slides
 * the window down one column of words, straight from global memory. It transposes the results into
 * a tile in local memory, where a word holds LANES rows of one sample. A window can then start at
 * any sample without splitting a word. Next each work-item slides the window along BOX_SPAN pixels
 * in one channel of the tile. Finally the tile is stored so that the stores are coalesced.
 *
 * ACROSS and DOWN are the window's sides if they are short, and otherwise 0, so that one program
 * serves all long windows. With ALONG_Z, y and z are exchanged.
 */
#include "gpu_words.cl"
#include "shared.h"

#define TILE_ROWS (BOX_ROWS / LANES)
/* This padding puts the spans of neighbouring work-items into different banks. */
#define PITCH ((GROUP + 2) * LANES)
/* A work-item holds this many bundles at most. */
#define HELD (BOX_SPAN + BOX_ROWS - 1)
/* The middle of a long window is read this many words at a time. */
#define BATCH 8

/* A line is what a window slides along: a column of words in the image, or a span in the tile. */
typedef struct {
    local const uint *span;
    global const key *slice;
    int4 columns; /* These are each lane's place in a row, or -1 for a constant border. */
    long row_pitch;
    int top, height;
    int type, channels, mode, outside, flip;
    int is_aligned; /* Each word lies inside its row, and one load can fetch it. */
    int has_room;   /* The row goes on for a word on both sides of this one. */
    int padding;
} line;

CLF_INLINE int column_of(const line *l, int lane)
{
    return lane == 0   ? l->columns.x
           : lane == 1 ? l->columns.y
           : lane == 2 ? l->columns.z
                       : l->columns.w;
}

/* Returns whether whole words can be moved from `sample` on, in every row. */
CLF_INLINE bool has_aligned_words(clf_image image, int sample, int z)
{
    return (size_t)bits_at(image, sample, 0, z) % sizeof(uint) == 0 && image.row_pitch % LANES == 0;
}

/* Returns the word at any address, from the two aligned ones that hold it. */
CLF_INLINE uint load_unaligned(global const key *at)
{
    const uint skipped = (size_t)at % sizeof(uint);
    global const uint *words = (global const uint *)((global const uchar *)at - skipped);
    return upsample(words[1], words[0]) >> 8 * skipped;
}

/* Reads words of samples one sample at a time, and applies the border rule. It has no branch or
 * division for each row, so that the loads still overlap. */
CLF_INLINE void read_samples(const line *l, int first, int count, uint *words)
{
    const int period = clf_border_period(l->mode, l->height);
    /* A mirrored position is `fold` less the position. The other modes get a `fold` that is too
     * large to matter. */
    const int fold = l->mode <= CLF_REFLECT ? period - (l->mode == CLF_REFLECT) : 3 << 29;
    const int restart = period ? period : INT_MAX;
    int wrapped = period && (uint)first >= (uint)period ? clf_modulo(first, period) : first;
    CLF_UNROLLED_FOR (i, HELD) {
        if (i < count) {
            const int y = clamp(min(wrapped, fold - wrapped), 0, l->height - 1);
            global const key *row = l->slice + y * l->row_pitch;
            words[i] = 0;
            CLF_UNROLL
            for (int lane = 0; lane < LANES; lane++)
                words[i] |= (uint)row[max(column_of(l, lane), 0)] << lane * KEY_BITS;
            wrapped = wrapped + 1 == restart ? 0 : wrapped + 1;
        }
    }
    if (l->mode != CLF_CONSTANT)
        return;
    uint real_lanes = 0;
    CLF_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        real_lanes |= column_of(l, lane) < 0 ? 0 : (uint)LAST_RANK << lane * KEY_BITS;
    CLF_UNROLL
    for (int i = 0; i < count; i++)
        words[i] = bitselect(in_all_lanes(l->outside), words[i],
                             (uint)(first + i) < (uint)l->height ? real_lanes : 0);
}

/* Reads `count` bundles of a line, from the position `first` on. */
CLF_INLINE void read_line(const line *l, bool is_in_tile, int first, int count, bundle *ranks)
{
    if (is_in_tile) {
        CLF_UNROLL
        for (int i = 0; i < count; i++)
            ranks[i] = to_bundle(l->span[(first + i) * l->channels]);
        return;
    }
    uint words[HELD];
    first += l->top;
    const bool has_rows = first >= 0 && first + count <= l->height;
    global const key *start = l->slice + first * l->row_pitch + l->columns.x;
    if (has_rows && l->is_aligned) {
        CLF_UNROLL
        for (int i = 0; i < count; i++)
            words[i] = *(global const uint *)(start + i * l->row_pitch);
    } else if (has_rows && l->has_room && LANES > 1) {
        CLF_UNROLLED_FOR (i, HELD)
            if (i < count)
                words[i] = load_unaligned(start + (int)i * l->row_pitch);
    } else {
        read_samples(l, first, count, words);
    }
    CLF_UNROLLED_FOR (i, HELD)
        if (i < count)
            ranks[i] = to_bundle(rank_word(l->type, l->flip, words[i]));
}

/* Makes windows of `covered` positions up to twice as long, but no longer than `length`. */
CLF_INLINE void widen(bundle *least, int count, int covered, int length)
{
    const int step = length < 2 * covered ? length - covered : covered;
    CLF_UNROLL
    for (int i = 0; i < HELD; i++)
        if (step > 0 && i < count + length - covered - step)
            least[i] = lesser(least[i], least[i + step]);
}

/* Gives the least ranks in `count` successive windows of at most BOX_ROWS positions. */
CLF_INLINE void slide_short(const line *l, bool is_in_tile, int count, int length, bundle *least)
{
    read_line(l, is_in_tile, 0, count + length - 1, least);
    widen(least, count, 1, length);
    widen(least, count, 2, length);
    widen(least, count, 4, length);
    widen(least, count, 8, length);
}

/* Does the same for windows of at least `count` positions. They all share their middle, to which
 * each adds a suffix of what comes before and a prefix of what comes after. */
CLF_INLINE void slide_long(const line *l, bool is_in_tile, int count, int length, bundle *least)
{
    read_line(l, is_in_tile, 0, count, least);
    CLF_UNROLL
    for (int i = count - 2; i >= 0; i--)
        least[i] = lesser(least[i], least[i + 1]);
    bundle rest = least[count - 1], more[HELD];
    CLF_NO_UNROLL
    for (int first = count; first < length; first += BATCH) {
        read_line(l, is_in_tile, first, BATCH, more);
        CLF_UNROLL
        for (int i = 0; i < BATCH; i++)
            if (first + i < length)
                rest = lesser(rest, more[i]);
    }
    read_line(l, is_in_tile, length, count - 1, more);
    least[0] = lesser(least[0], rest);
    CLF_UNROLL
    for (int i = 1; i < count; i++) {
        rest = lesser(rest, more[i - 1]);
        least[i] = lesser(least[i], rest);
    }
}

/* A square is LANES words. Transposing it exchanges the index of a word with that of a lane. */
#if LANES == 4
typedef uint4 square;
#define SQUARE(word, i) (square)(word(i), word(i + 1), word(i + 2), word(i + 3))
#define WORD_OF(s, i)   ((i) == 0 ? (s).x : (i) == 1 ? (s).y : (i) == 2 ? (s).z : (s).w)
#elif LANES == 2
typedef uint2 square;
#define SQUARE(word, i) (square)(word(i), word(i + 1))
#define WORD_OF(s, i)   ((i) == 0 ? (s).x : (s).y)
#else
typedef uint square;
#define SQUARE(word, i) word(i)
#define WORD_OF(s, i)   (s)
#endif

CLF_INLINE square transposed(square s)
{
#if LANES == 4
    s = (square)(pick_bytes(s.x, s.y, 0x5140), pick_bytes(s.x, s.y, 0x7362),
                 pick_bytes(s.z, s.w, 0x5140), pick_bytes(s.z, s.w, 0x7362));
    return (square)(pick_bytes(s.x, s.z, 0x5410), pick_bytes(s.x, s.z, 0x7632),
                    pick_bytes(s.y, s.w, 0x5410), pick_bytes(s.y, s.w, 0x7632));
#elif LANES == 2
    return (square)(pick_bytes(s.x, s.y, 0x5410), pick_bytes(s.x, s.y, 0x7632));
#else
    return s;
#endif
}

/* Filters the column of words whose first window starts at `at`, into the tile at `to`. */
CLF_INLINE void filter_down(clf_image in, int mode, int outside, int flip, int3 at, int down,
                            local uint *to)
{
    const bool is_inside = at.x >= 0 && at.x + LANES <= clf_row_samples(in);
    line l;
    l.slice = bits_at(in, 0, 0, at.z);
    l.columns = at.x + (int4)(0, 1, 2, 3);
    if (!is_inside)
        l.columns =
            (int4)(clf_border_sample(in, mode, at.x), clf_border_sample(in, mode, at.x + 1),
                   clf_border_sample(in, mode, at.x + 2), clf_border_sample(in, mode, at.x + 3));
    l.row_pitch = in.row_pitch;
    l.top = at.y;
    l.height = in.extent.y;
    l.type = in.type;
    l.mode = mode;
    l.outside = outside;
    l.flip = flip;
    l.has_room = at.x >= LANES && at.x + 2 * LANES <= clf_row_samples(in);
    l.is_aligned = is_inside && has_aligned_words(in, at.x, at.z);

    bundle least[HELD];
    if (DOWN)
        slide_short(&l, false, BOX_ROWS, DOWN, least);
    else
        slide_long(&l, false, BOX_ROWS, down, least);
#define RESULT(i) from_bundle(least[i])
    CLF_UNROLLED_FOR (y, TILE_ROWS)
        *(local square *)(to + y * PITCH) = transposed(SQUARE(RESULT, y * LANES));
}

/* Filters the tile in place along its rows. Its first window starts `lead` samples in. */
CLF_INLINE void filter_across(local uint *tile, int channels, int lead, int width, int across)
{
    const uint item = get_local_id(0), part = item / TILE_ROWS;
    const int x = part / channels * BOX_SPAN * channels + part % channels;
    local uint *span = tile + item % TILE_ROWS * PITCH + x;
    line l;
    l.span = span + lead;
    l.channels = channels;
    bundle least[HELD];
    if (x < width && ACROSS)
        slide_short(&l, true, BOX_SPAN, ACROSS, least);
    else if (x < width)
        slide_long(&l, true, BOX_SPAN, across, least);
    barrier(CLK_LOCAL_MEM_FENCE);
    CLF_UNROLLED_FOR (i, BOX_SPAN)
        if (x + (int)i * channels < width)
            span[i * channels] = from_bundle(least[i]);
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Stores the tile, in whole words if they are aligned and nothing is fused. */
CLF_INLINE void store_tile(clf_image out, key flip, int3 first, int width, local const uint *tile)
{
    const int item = get_local_id(0);
    if (!clf_is_fused(out) && width % LANES == 0 && first.y + BOX_ROWS <= out.extent.y &&
        has_aligned_words(out, first.x, first.z)) {
        if (item * LANES >= width)
            return;
        global key *to = bits_at(out, first.x + item * LANES, first.y, first.z);
        CLF_UNROLLED_FOR (y, TILE_ROWS) {
            const square rows = transposed(((local const square *)(tile + y * PITCH))[item]);
            CLF_UNROLL
            for (int i = 0; i < LANES; i++)
                *(global uint *)(to + (y * LANES + i) * out.row_pitch) =
                    unrank_word(out.type, flip, WORD_OF(rows, i));
        }
        return;
    }
    CLF_NO_UNROLL
    for (int x = item; x < width; x += GROUP) {
        uint words[TILE_ROWS];
        CLF_UNROLL
        for (int y = 0; y < TILE_ROWS; y++)
            words[y] = tile[y * PITCH + x];
        store_column(out, flip, first + (int3)(x, 0, 0), (int2)(LANES, 1), TILE_ROWS, words);
    }
}

/* Computes the tile whose first result is at `first` in the output's box. */
CLF_INLINE void filter_tile(clf_image in, clf_image out, int mode, int outside, int flip,
                            int across, int down, int left, int above, int3 first, int tile_width,
                            local uint *tile)
{
    const int3 corner = first + output_corner(in, out) - (int3)(left * in.channels, above, 0);
    const int width = min(tile_width, clf_row_samples(out) - first.x);
    /* The tile starts a few samples early, if that puts its words on aligned addresses. */
    const int lead =
        ACROSS == 1 ? 0 : (size_t)bits_at(in, corner.x, 0, corner.z) / sizeof(key) % LANES;
    const int x = get_local_id(0) * LANES;
    if (x < lead + width + (across - 1) * in.channels)
        filter_down(in, mode, outside, flip, corner + (int3)(x - lead, 0, 0), down, tile + x);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ACROSS != 1)
        filter_across(tile, in.channels, lead, width, across);
    store_tile(out, flip, first, width, tile);
}

CLF_INLINE void box_tiles(clf_image in, clf_image out, int mode, int outside, int flip, int across,
                          int down, int left, int above, int tile_width, local uint *tile)
{
    if (ALONG_Z) {
        in = clf_swap_yz(in);
        out = clf_swap_yz(out);
    }
    const int3 first =
        (int3)(clf_group_id(0) * tile_width, clf_group_id(1) * BOX_ROWS, clf_group_id(2));
    filter_tile(in, out, mode, outside, flip, across, down, left, above, first, tile_width, tile);
}
