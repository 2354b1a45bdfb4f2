/* Joins the runs that touch into trees, and then points each run at its root.
 *
 * A run's parent is an earlier run of the same component, or the run itself if it is a root. All
 * work-items change the trees at once. Only a root gets a parent from another tree, by an atomic
 * exchange, and any other run only ever gets one of its ancestors. So no link is lost, and a parent
 * that is out of date still leads to the root.
 *
 * No walk up a tree takes more than `max_steps`. One that gives up sets the flag of the core's
 * loop, and finds shorter paths in the next round. That keeps work-groups short whatever the image
 * is, and within the 65535 turns after which llvmpipe silently ends a kernel's loops.
 */
#include "words.cl"

/* This is 1 if no other work-item touches the same trees. Walks then need no atomics and no limit.
 */
#ifndef IS_ALONE
#define IS_ALONE 0
#endif

/* OpenCL C 1.2 has no atomic load or store, so an operation that does both must stand in for them.
 * That is slow, and not needed where the hardware is known to move a word in one piece. On NVIDIA a
 * plain load may also come from the nearest cache, which spares the root of a large component. */
CLF_INLINE uint parent_of(global uint *parents, uint run)
{
#if IS_ALONE || CLF_NVIDIA
    return parents[run];
#elif CLF_CLANG_BUILTINS
    return ((volatile global uint *)parents)[run];
#else
    return atomic_or(&parents[run], 0);
#endif
}

CLF_INLINE void set_parent(global uint *parents, uint run, uint parent)
{
#if IS_ALONE
    parents[run] = parent;
#elif CLF_NVIDIA || CLF_CLANG_BUILTINS
    ((volatile global uint *)parents)[run] = parent;
#else
    atomic_xchg(&parents[run], parent);
#endif
}

/* Joins the trees of two runs, and returns false if it gave up. It always climbs from the run with
 * the later parent, and so stops where the two paths meet. It halves the paths on its way. */
CLF_INLINE bool join(global uint *parents, uint a, uint b, int max_steps)
{
    uint above_a = parent_of(parents, a), above_b = parent_of(parents, b);
    for (int step = 0; above_a != above_b; step++) {
        if (step == max_steps && !IS_ALONE)
            return false;
        const uint run = above_a > above_b ? a : b, parent = max(above_a, above_b);
        b = above_a > above_b ? b : a;
        above_b = min(above_a, above_b);
        if (parent == run && IS_ALONE) {
            parents[run] = above_b;
            return true;
        }
        if (parent == run) {
            a = atomic_cmpxchg(&parents[run], run, above_b);
            if (a == run)
                return true;
        } else {
            a = parent_of(parents, parent);
            if (a != parent)
                set_parent(parents, run, a);
        }
        above_a = parent_of(parents, a);
    }
    return true;
}

/* A stretch is a word of a row, with what its joins need of the word on its left. */
typedef struct {
    uint bits, first_run;
    uint left;     /* Each bit tells of the pixel on the left of that in `bits`. */
    uint left_run; /* This is the run of the pixel on the left of the word, if that has one. */
} stretch;

/* A row that does not exist is background. */
CLF_INLINE void load_stretch(stretch *row, global uint2 *words, uint index, bool has_left,
                             bool exists)
{
    uint2 word = 0, before = 0;
    if (exists)
        word = words[index];
    if (exists && has_left)
        before = words[index - 1];
    row->bits = word.x;
    row->first_run = word.y;
    row->left = word.x << 1 | before.x >> (WORD_BITS - 1);
    row->left_run = runs_end(before) - 1;
}

/* Returns the run that holds a pixel, or else the pixel on its left. `through` has the bits up to
 * that pixel's. */
CLF_INLINE uint run_near(const stretch *row, uint through)
{
    const uint runs = popcount(run_starts(row->bits) & through);
    return runs ? row->first_run + runs - 1 : row->left_run;
}

/* Joins the runs of two neighbouring rows, and returns false if it gave up on any. Each pair that
 * touches is found once, at the pixel where the later of the two starts. `implied` marks pixels
 * where the rows are known to be joined by way of other rows. */
CLF_INLINE bool join_rows(global uint *parents, const stretch *a, const stretch *b,
                          bool with_diagonals, uint implied, int max_steps)
{
    const uint near_a = with_diagonals ? a->bits | a->left : a->bits;
    const uint near_b = with_diagonals ? b->bits | b->left : b->bits;
    uint contacts = ((a->bits & ~a->left & near_b) | (b->bits & ~b->left & near_a)) & ~implied;
    bool is_done = true;
    for (; contacts; contacts &= contacts - 1) {
        const uint through = contacts ^ (contacts - 1);
        is_done &= join(parents, run_near(a, through), run_near(b, through), max_steps);
    }
    return is_done;
}

/* Joins the runs of one word to those of the rows that come before it. "Up" is towards a lower y,
 * and "back" towards a lower z. */
CLF_INLINE bool join_word(batch_pointer batch, global uint2 *words, global uint *parents,
                          uint index, int3 site, int max_steps)
{
    const bool has_left = site.x > 0, has_up = site.y > 0;
    stretch own, up, back, back_up, back_down;
    load_stretch(&own, words, index, has_left, true);
    if (!(own.bits | own.left))
        return true;
    bool is_done = true;
    if ((own.bits & own.left & 1) && own.left_run != own.first_run)
        is_done = join(parents, own.left_run, own.first_run, max_steps);

    const uint row = batch->row_words, slice = row * batch->layout.block[1];
    const bool by_edges = batch->connectivity >= 2, by_corners = batch->connectivity >= 3;
    load_stretch(&up, words, index - row, has_left, has_up);
    is_done &= join_rows(parents, &own, &up, by_edges, 0, max_steps);
    if (site.z == 0)
        return is_done;
    load_stretch(&back, words, index - slice, has_left, true);
    load_stretch(&back_up, words, index - slice - row, has_left, has_up);
    is_done &= join_rows(parents, &own, &back, by_edges, up.bits & back_up.bits, max_steps);
    if (!by_edges)
        return is_done;
    const bool has_down = site.y + 1 < batch->layout.block[1];
    load_stretch(&back_down, words, index - slice + row, has_left, has_down);
    const uint down = has_down ? words[index + row].x : 0;
    is_done &= join_rows(parents, &own, &back_up, by_corners, up.bits | back.bits, max_steps);
    is_done &= join_rows(parents, &own, &back_down, by_corners, down | back.bits, max_steps);
    return is_done;
}

/* Joins a chunk's words from `begin` up to `end`. A work-item takes a word. */
CLF_INLINE bool join_words(batch_pointer batch, global uint2 *words, global uint *parents,
                           int begin, int end, int max_steps)
{
    chunk own;
    find_chunk(batch, &own);
    begin += own.first_word + ITEM;
    end = own.first_word + min(end, own.word_count);
    bool is_done = true;
    int3 site = word_site(batch, begin);
    for (int word = begin; word < end; word += ITEMS) {
        is_done &= join_word(batch, words, parents, own.part_start + word, site, max_steps);
        site = next_site(batch, site, word + ITEMS);
    }
    return is_done;
}

CLF_INLINE void merge_runs(batch_pointer batch, global uint2 *words, global uint *parents,
                           int max_steps, global int *needs_round)
{
    if (!join_words(batch, words, parents, 0, batch->outer_words, max_steps))
        atomic_xchg(needs_round, 1);
}

/* Points each run at its root, counts the roots of each chunk, and clears the numbers. A
 * work-item takes a run, and stores each step of its walk, which shortens the walks of others. */
CLF_INLINE void flatten_trees(batch_pointer batch, global uint *run_counts, global uint *parents,
                              global uint *numbers, global uint *root_counts, int max_steps,
                              global int *needs_round, local uint *sums)
{
    chunk own;
    find_chunk(batch, &own);
    const uint end = own.first_run + run_counts[own.index];
    uint roots = 0, all_roots = 0;
    bool is_done = true;
    for (uint run = own.first_run + ITEM; run < end; run += ITEMS) {
        /* Most parents already point at their roots, so the first step needs no test. */
        uint parent = parent_of(parents, parent_of(parents, run));
        set_parent(parents, run, parent);
        numbers[run] = 0;
        roots += parent == run;
        uint above = parent_of(parents, parent);
        for (int step = 0; above != parent && step < max_steps; step++) {
            parent = above;
            set_parent(parents, run, parent);
            above = parent_of(parents, parent);
        }
        is_done &= above == parent;
    }
    if (!is_done)
        atomic_xchg(needs_round, 1);
    sum_before(roots, &all_roots, sums);
    if (ITEM == 0)
        root_counts[own.index] = all_roots;
}
