/* Makes the joins that stay within a chunk, for a CPU, where an atomic exchange costs more than the
 * rest of a join. It runs before all other joins, so no tree leaves its chunk yet, and the chunk's
 * one work-item has its trees to itself. */
#define IS_ALONE 1
#include "merge.cl"

CLF_INLINE void merge_inside(batch_pointer batch, global uint2 *words, global uint *parents)
{
    join_words(batch, words, parents, batch->outer_words, batch->chunk_words, 0);
}
