/* Writes the summaries of blocks, and takes the final numbers from the joined ones. shared.h gives
 * the layout of a summary. A work-group takes GROUP_ENTRIES of one, and a work-item one entry. */
#include "words.cl"

CLF_INLINE int entry_count(batch_pointer batch)
{
    return batch->layout.summary[0] * batch->layout.summary[1] * batch->layout.summary[2];
}

CLF_INLINE int row_count(batch_pointer batch)
{
    return batch->layout.face_start[0];
}

/* Returns the part of this work-group, and gives the range of its entries. */
CLF_INLINE uint find_entries(batch_pointer batch, int *begin, int *end)
{
    const uint groups = (entry_count(batch) + GROUP_ENTRIES - 1) / GROUP_ENTRIES;
    *begin = (uint)get_group_id(0) % groups * GROUP_ENTRIES;
    *end = min(*begin + GROUP_ENTRIES, entry_count(batch));
    return (uint)get_group_id(0) / groups;
}

/* Returns the index in a table of an entry of a part's summary. */
CLF_INLINE long entry_index(batch_pointer batch, clf_image table, uint part, int entry)
{
    const int3 box =
        (int3)(batch->layout.summary[0], batch->layout.summary[1], batch->layout.summary[2]);
    const int line = entry / box.x;
    const int3 at =
        block_of_part(batch, part) * box + (int3)(entry % box.x, line % box.y, line / box.y);
    return clf_index(table, at.x * table.channels + part % table.channels, at.y, at.z);
}

/* Returns whether a pixel of a block is foreground, and then gives its run. */
CLF_INLINE bool find_run(batch_pointer batch, global uint2 *part_words, int3 at, uint *run)
{
    const int rows = batch->layout.block[1], bit = at.x % WORD_BITS;
    if (at.y >= rows || at.x >= batch->layout.block[0])
        return false;
    const uint2 word = part_words[(at.z * rows + at.y) * batch->row_words + at.x / WORD_BITS];
    if (word.x >> bit & 1)
        *run = run_at(word, bit);
    return word.x >> bit & 1;
}

/* Returns a bit for each foreground pixel of the pair that an entry of a face stands for. If there
 * is any, it gives the run of one. */
CLF_INLINE uint find_pair(batch_pointer batch, global uint2 *part_words, int entry, uint *run)
{
    const int axis =
        (entry >= batch->layout.face_start[1]) + (entry >= batch->layout.face_start[2]);
    const int entries = batch->layout.face_entries[axis];
    const int in_faces = entry - batch->layout.face_start[axis];
    if (in_faces >= 2 * entries)
        return 0; /* The entry only fills up the summary's box. */
    const bool is_high = in_faces >= entries;
    const int pair = is_high ? in_faces - entries : in_faces;
    const int pairs = (batch->layout.block[PAIRED_AXIS(axis)] + 1) / 2;
    const int depth = is_high ? batch->layout.block[axis] - 1 : 0;
    const int along = pair % pairs * 2, row = pair / pairs;
    const int3 at = axis == 0   ? (int3)(depth, along, row)
                    : axis == 1 ? (int3)(along, depth, row)
                                : (int3)(along, row, depth);
    const uint has_first = find_run(batch, part_words, at, run);
    const uint has_second = find_run(batch, part_words, at + (int3)(axis != 0, axis == 0, 0), run);
    return has_first | has_second << 1;
}

/* Returns how many components have their first pixel in a row. */
CLF_INLINE uint count_roots(batch_pointer batch, global uint2 *row, global uint *parents)
{
    uint roots = 0, run = 0;
    for (int i = 0; i < batch->row_words; i++)
        for (run = max(run, row[i].y); run < runs_end(row[i]); run++)
            roots += parents[run] == run;
    return roots;
}

CLF_INLINE void write_summaries(batch_pointer batch, global uint2 *words, global uint *parents,
                                global uint *numbers, clf_image table)
{
    int begin, end;
    const uint part = find_entries(batch, &begin, &end);
    words += part * batch->part_words;
    for (int entry = begin + ITEM; entry < end; entry += ITEMS) {
        uint value, run = 0;
        if (entry < row_count(batch)) {
            value = count_roots(batch, words + entry * batch->row_words, parents);
        } else {
            value = find_pair(batch, words, entry, &run);
            value |= value ? numbers[parents[run]] << PAIR_BITS : 0;
        }
        clf_store_bits(table, entry_index(batch, table, part, entry), value);
    }
}

/* Marks all components as having no number yet. Here a work-group takes a chunk. */
CLF_INLINE void clear_numbers(batch_pointer batch, global uint *run_counts, global uint *numbers)
{
    chunk own;
    find_chunk(batch, &own);
    const uint end = own.first_run + run_counts[own.index];
    for (uint run = own.first_run + ITEM; run < end; run += ITEMS)
        numbers[run] = 0;
}

/* Gives each component that touches a face its final number. All its entries hold the same one. */
CLF_INLINE void number_from_faces(batch_pointer batch, global uint2 *words, global uint *parents,
                                  global uint *numbers, clf_image table)
{
    int begin, end;
    const uint part = find_entries(batch, &begin, &end);
    words += part * batch->part_words;
    for (int entry = max(begin, row_count(batch)) + ITEM; entry < end; entry += ITEMS) {
        uint run = 0;
        if (find_pair(batch, words, entry, &run))
            atomic_xchg(&numbers[parents[run]],
                        clf_load_bits(table, entry_index(batch, table, part, entry)));
    }
}

/* Numbers the components that lie inside a block, which still have the number 0. Along a row, each
 * gets the number after the highest so far. A component that touches a face either is the next in
 * that order, or began earlier in another block and has a lower number. */
CLF_INLINE void number_along_rows(batch_pointer batch, global uint2 *words, global uint *parents,
                                  global uint *numbers, clf_image table)
{
    int begin, end;
    const uint part = find_entries(batch, &begin, &end);
    for (int entry = begin + ITEM; entry < min(end, row_count(batch)); entry += ITEMS) {
        global uint2 *row = words + part * batch->part_words + entry * batch->row_words;
        uint highest = clf_load_bits(table, entry_index(batch, table, part, entry)), run = 0;
        for (int i = 0; i < batch->row_words; i++) {
            for (run = max(run, row[i].y); run < runs_end(row[i]); run++) {
                if (parents[run] != run)
                    continue;
                if (numbers[run] == 0)
                    numbers[run] = highest + 1;
                highest = max(highest, numbers[run]);
            }
        }
    }
}
