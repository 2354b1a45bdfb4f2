/* The memory of the host's buffers: on the device, pinned, or in plain pages. */
#include "engine.h"

#include "os/os.h"

#include <stdlib.h>
#include <string.h>

/* Pinning is slow, and it speeds up only transfers of at least about this size. */
enum { LEAST_PINNED_BYTES = 1 << 18, PINNED_ROW_BYTES = 1 << 12 };

struct memory_block {
    size_t bytes;
    clf_image pinned; /* A block has either this, or `pages`. */
    void *pages;
    clf_buffer *on_device; /* If there is one, `pages` is its shadow. */
    memory_block *next_on_device;
};

/* This lists the blocks that are on the device. */
static memory_block *first_on_device;
static os_mutex list_lock = OS_MUTEX_INITIALIZER;

static bool pin(memory_block *block)
{
    const clf_image rows = {.type = CLF_U8,
                            .width = PINNED_ROW_BYTES,
                            .height = (int64_t)(block->bytes - 1) / PINNED_ROW_BYTES + 1};
    return clf_pinned_allocate(the_engine()->context, &rows, &block->pinned, NULL) == CLF_OK;
}

static clf_status place_on_device(memory_block *block, clf_error *err)
{
    clf_context *context = the_engine()->context;
    if (block->bytes > the_engine()->device->largest_allocation)
        return CLF_FAIL(err, CLF_ERROR_MEMORY, "the device cannot allocate %zu bytes at once",
                        block->bytes);
    if (clf_buffer_create(context, block->bytes, &block->on_device, NULL) != CLF_OK) {
        drop_cached_plans();
        CLF_TRY(clf_buffer_create(context, block->bytes, &block->on_device, err));
    }
    os_mutex_lock(&list_lock);
    block->next_on_device = first_on_device;
    first_on_device = block;
    os_mutex_unlock(&list_lock);
    return CLF_OK;
}

static clf_status find_room(memory_block *block, bool is_for_device, clf_error *err)
{
    const bool has_own_memory = !the_engine()->device->shares_host_memory;
    if (has_own_memory && !is_for_device && block->bytes >= LEAST_PINNED_BYTES && pin(block))
        return CLF_OK;
    block->pages = os_allocate_pages(block->bytes);
    if (!block->pages) {
        drop_cached_plans();
        block->pages = os_allocate_pages(block->bytes);
    }
    if (!block->pages)
        return OUT_OF_MEMORY(err);
    return has_own_memory && is_for_device ? place_on_device(block, err) : CLF_OK;
}

clf_status memory_block_allocate(size_t bytes, bool is_for_device, memory_block **block,
                                 clf_error *err)
{
    /* No machine has this much memory, and the plans need not be dropped to find that out. */
    const bool is_absurd = bytes > (uint64_t)CLF_MAX_SAMPLES;
    *block = is_absurd ? NULL : calloc(1, sizeof **block);
    if (!*block)
        return OUT_OF_MEMORY(err);
    (*block)->bytes = bytes;
    const clf_status status = find_room(*block, is_for_device, err);
    if (status) {
        memory_block_free(*block);
        *block = NULL;
    }
    return status;
}

void memory_block_free(memory_block *block)
{
    if (block->on_device) {
        os_mutex_lock(&list_lock);
        memory_block **link = &first_on_device;
        while (*link != block)
            link = &(*link)->next_on_device;
        *link = block->next_on_device;
        os_mutex_unlock(&list_lock);
    }
    clf_buffer_destroy(&block->on_device);
    clf_pinned_free(the_engine()->context, &block->pinned);
    os_free_pages(block->pages);
    free(block);
}

char *memory_block_address(const memory_block *block)
{
    return block->pages ? block->pages : block->pinned.data;
}

clf_buffer *find_device_buffer(const void *address, size_t *offset)
{
    clf_buffer *found = NULL;
    os_mutex_lock(&list_lock);
    for (const memory_block *block = first_on_device; block && !found;
         block = block->next_on_device) {
        *offset = (uintptr_t)address - (uintptr_t)block->pages;
        if (*offset < block->bytes)
            found = block->on_device;
    }
    os_mutex_unlock(&list_lock);
    return found;
}

clf_status memory_read(const void *address, void *to, size_t bytes, clf_error *err)
{
    size_t offset;
    const clf_buffer *buffer = find_device_buffer(address, &offset);
    if (buffer)
        return clf_buffer_read(buffer, offset, to, bytes, err);
    memmove(to, address, bytes);
    return CLF_OK;
}

clf_status memory_write(void *address, const void *from, size_t bytes, clf_error *err)
{
    size_t offset;
    clf_buffer *buffer = find_device_buffer(address, &offset);
    if (buffer)
        return clf_buffer_write(buffer, offset, from, bytes, err);
    memmove(address, from, bytes);
    return CLF_OK;
}
