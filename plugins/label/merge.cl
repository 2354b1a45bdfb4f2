/* Joins the runs that touch, and then points each run at its root. */
#include "contacts.cl"
#include "trees.cl"

/* Joins the runs of two rows at their contacts, and returns false if it gave up on any. */
CLF_INLINE bool join_contacts(global uint *parents, const stretch *a, const stretch *b,
                              uint contacts, int max_steps)
{
    bool is_done = true;
    for (; contacts; contacts &= contacts - 1) {
        const uint through = contacts ^ (contacts - 1);
        is_done &= join(parents, run_near(a, through), run_near(b, through), max_steps);
    }
    return is_done;
}

/* Joins the runs of one word to those of the rows that come before it. "Up" is towards a lower y,
 * and "back" towards a lower z. A contact needs no join where other rows lie between the two and
 * are foreground, because the joins with those rows make the connection. */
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
    uint contacts = find_contacts(&own, &up, by_edges);
    if (batch->has_links)
        contacts &= ~first_contacts(&own, contacts);
    is_done &= join_contacts(parents, &own, &up, contacts, max_steps);
    if (site.z == 0)
        return is_done;
    load_stretch(&back, words, index - slice, has_left, true);
    load_stretch(&back_up, words, index - slice - row, has_left, has_up);
    contacts = find_contacts(&own, &back, by_edges) & ~(up.bits & back_up.bits);
    is_done &= join_contacts(parents, &own, &back, contacts, max_steps);
    if (!by_edges)
        return is_done;
    const bool has_down = site.y + 1 < batch->layout.block[1];
    load_stretch(&back_down, words, index - slice + row, has_left, has_down);
    const uint down = has_down ? words[index + row].x : 0;
    contacts = find_contacts(&own, &back_up, by_corners) & ~(up.bits | back.bits);
    is_done &= join_contacts(parents, &own, &back_up, contacts, max_steps);
    contacts = find_contacts(&own, &back_down, by_corners) & ~(down | back.bits);
    is_done &= join_contacts(parents, &own, &back_down, contacts, max_steps);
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

/* Points each run at its root, and counts the roots of each chunk. A work-item takes a run. */
CLF_INLINE void flatten_trees(batch_pointer batch, global uint *run_counts, global uint *parents,
                              global uint *root_counts, int max_steps, global int *needs_round,
                              local uint *sums)
{
    chunk own;
    find_chunk(batch, &own);
    const uint end = own.first_run + run_counts[own.index];
    uint roots = 0, all_roots = 0;
    bool is_done = true;
    for (uint run = own.first_run + ITEM; run < end; run += ITEMS) {
        uint root;
        is_done &= climb(parents, run, max_steps, &root);
        roots += root == run;
    }
    if (!is_done)
        atomic_xchg(needs_round, 1);
    sum_before(roots, &all_roots, sums);
    if (ITEM == 0)
        root_counts[own.index] = all_roots;
}
