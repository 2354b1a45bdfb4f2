/* Gives each run a first parent, for a GPU: the first run that it touches in the row above.
 *
 * That needs no atomics, and makes most of the joins. A tall shape becomes a long chain, which all
 * its runs then shorten together. A join would have to walk up such a chain alone. */
#include "contacts.cl"
#include "trees.cl"

/* A work-item takes a word, and then a run. `links` holds the parents of the chunk's runs. */
CLF_INLINE void link_rows(batch_pointer batch, global uint2 *words, global uint *run_counts,
                          global uint *parents, int max_steps, local uint *links)
{
    chunk own;
    find_chunk(batch, &own);
    const uint runs = run_counts[own.index];
    for (uint i = ITEM; i < runs; i += ITEMS)
        links[i] = own.first_run + i;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int word = own.first_word + ITEM; word < own.first_word + own.word_count; word += ITEMS) {
        const int3 site = word_site(batch, word);
        const uint index = own.part_start + word;
        stretch row, up;
        load_stretch(&row, words, index, site.x > 0, true);
        load_stretch(&up, words, index - batch->row_words, site.x > 0, site.y > 0);
        uint contacts = first_contacts(&row, find_contacts(&row, &up, batch->connectivity >= 2));
        for (; contacts; contacts &= contacts - 1) {
            const uint through = contacts ^ (contacts - 1);
            links[run_near(&row, through) - own.first_run] = run_near(&up, through);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    /* Each run follows its chain to the end, or until that leaves the chunk. */
    for (uint i = ITEM; i < runs; i += ITEMS) {
        uint run = own.first_run + i, parent = links[i];
        while (parent != run && parent >= own.first_run) {
            run = parent;
            parent = links[run - own.first_run];
        }
        set_parent(parents, own.first_run + i, parent);
    }
    /* A chain that is not finished here merely costs the joins more steps. */
    for (uint i = ITEM, root; i < runs; i += ITEMS)
        climb(parents, own.first_run + i, max_steps, &root);
}
