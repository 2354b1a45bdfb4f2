/* Arenas, growing lists, and copies of structs that grow from release to release. */
#include "base.h"

#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

void *arena_allocate(arena *pool, size_t count, size_t size)
{
    if (size && count > (SIZE_MAX / 2) / size)
        return NULL;
    struct arena_block *block = calloc(1, sizeof *block + count * size);
    if (!block)
        return NULL;
    block->next = pool->blocks;
    pool->blocks = block;
    pool->bytes += count * size;
    return block->data;
}

char *arena_string(arena *pool, const char *string, size_t length)
{
    char *copy = arena_allocate(pool, length + 1, 1);
    return copy ? memcpy(copy, string, length) : NULL;
}

void arena_free(arena *pool)
{
    while (pool->blocks) {
        struct arena_block *block = pool->blocks;
        pool->blocks = block->next;
        free(block);
    }
    pool->bytes = 0;
}

bool list_reserve(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted <= *capacity)
        return true;
    if (wanted > SIZE_MAX / 2 / item_size)
        return false;
    /* The list's pointer may be of any type, so it is copied and not cast. */
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = realloc(items, 2 * wanted * item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = 2 * wanted;
    return true;
}

void copy_versioned(void *to, size_t to_size, const void *from, size_t first_release_size)
{
    memset(to, 0, to_size);
    if (!from)
        return;
    const size_t stated = *(const size_t *)from;
    const size_t from_size = stated ? stated : first_release_size;
    memcpy(to, from, from_size < to_size ? from_size : to_size);
}
