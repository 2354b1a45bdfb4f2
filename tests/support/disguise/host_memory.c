/* Treats the host's memory as other drivers do.
 *
 *   DISGUISE_COPIES_HOST_MEMORY=1   CL_MEM_USE_HOST_PTR makes a copy, which a map writes back
 *   DISGUISE_REFUSES_HOST_MEMORY=1  CL_MEM_USE_HOST_PTR fails unless the host promises not to write
 *                                   through the buffer, as it does for read-only pages on Intel
 *   DISGUISE_REFUSES_HOST_MEMORY=2  CL_MEM_USE_HOST_PTR always fails
 *   DISGUISE_STRICT_UNMAP=1         an unmap fails if its map did not block, as on Mesa 22
 *   DISGUISE_REFUSES_PINNED_READS=1 a read into a mapped CL_MEM_ALLOC_HOST_PTR buffer fails
 */
#include "disguise.h"

#include <pthread.h>

enum { MAX_RANGES = 1024 };

/* A range is host memory that belongs to a buffer. An unused one has no `memory`. */
typedef struct range {
    cl_mem memory;
    char *host;
    size_t bytes;
} range;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static range copied[MAX_RANGES], pinned[MAX_RANGES], still_mapping[MAX_RANGES];

/* Puts `replacement` in the place of the buffer's entry, or of an unused one if `memory` is NULL.
 * It changes nothing if `replacement` is NULL. Returns the old entry, or an unused one. */
static range exchange(range *ranges, cl_mem memory, const range *replacement)
{
    range old = {0};
    pthread_mutex_lock(&lock);
    for (range *entry = ranges; entry < ranges + MAX_RANGES; entry++) {
        if (entry->memory != memory)
            continue;
        old = *entry;
        *entry = replacement ? *replacement : old;
        break;
    }
    pthread_mutex_unlock(&lock);
    return old;
}

static void CL_CALLBACK forget_copy(cl_mem memory, void *unused)
{
    (void)unused;
    exchange(copied, memory, &(range){0});
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code)
{
    REAL(clCreateBuffer);
    const bool uses_host = flags & CL_MEM_USE_HOST_PTR;
    const bool host_only_reads = flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
    if (uses_host && number("DISGUISE_REFUSES_HOST_MEMORY") > host_only_reads) {
        *code = CL_OUT_OF_HOST_MEMORY;
        return NULL;
    }
    bytes_lent += uses_host ? size : 0;
    if (!uses_host || !number("DISGUISE_COPIES_HOST_MEMORY"))
        return real(context, flags, size, host, code);
    flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
    cl_mem memory = real(context, flags, size, host, code);
    if (memory) {
        exchange(copied, NULL, &(range){memory, host, size});
        clSetMemObjectDestructorCallback(memory, forget_copy, NULL);
    }
    return memory;
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, cl_map_flags flags,
                         size_t offset, size_t size, cl_uint wait_count, const cl_event *wait_list,
                         cl_event *event, cl_int *code)
{
    REAL(clEnqueueMapBuffer);
    if (!blocks && number("DISGUISE_STRICT_UNMAP"))
        exchange(still_mapping, NULL, &(range){memory});
    char *original = exchange(copied, memory, NULL).host;
    if (original) {
        *code = clEnqueueReadBuffer(queue, memory, blocks, offset, size, original + offset,
                                    wait_count, wait_list, event);
        return *code ? NULL : original + offset;
    }
    void *host =
        real(queue, memory, blocks, flags, offset, size, wait_count, wait_list, event, code);
    cl_mem_flags kind = 0;
    clGetMemObjectInfo(memory, CL_MEM_FLAGS, sizeof kind, &kind, NULL);
    if (host && (kind & CL_MEM_ALLOC_HOST_PTR) && number("DISGUISE_REFUSES_PINNED_READS"))
        exchange(pinned, NULL, &(range){memory, host, size});
    return host;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *host,
                               cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    REAL(clEnqueueUnmapMemObject);
    if (exchange(still_mapping, memory, &(range){0}).memory)
        return CL_INVALID_VALUE;
    exchange(pinned, memory, &(range){0});
    /* The library maps the host's memory only to read it, so nothing goes back into the copy. */
    if (exchange(copied, memory, NULL).memory)
        return clEnqueueMarkerWithWaitList(queue, wait_count, wait_list, event);
    return real(queue, memory, host, wait_count, wait_list, event);
}

static bool refuses_to_read_into(const char *host)
{
    if (!number("DISGUISE_REFUSES_PINNED_READS"))
        return false;
    bool is_pinned = false;
    pthread_mutex_lock(&lock);
    for (const range *entry = pinned; entry < pinned + MAX_RANGES; entry++)
        is_pinned |= (uintptr_t)host - (uintptr_t)entry->host < entry->bytes;
    pthread_mutex_unlock(&lock);
    return is_pinned;
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset,
                           size_t size, void *host, cl_uint wait_count, const cl_event *wait_list,
                           cl_event *event)
{
    REAL(clEnqueueReadBuffer);
    if (refuses_to_read_into(host))
        return CL_OUT_OF_RESOURCES;
    bytes_downloaded += size;
    return real(queue, memory, blocks, offset, size, host, wait_count, wait_list, event);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem memory, cl_bool blocks,
                               const size_t *from, const size_t *to, const size_t *region,
                               size_t from_row, size_t from_slice, size_t to_row, size_t to_slice,
                               void *host, cl_uint wait_count, const cl_event *wait_list,
                               cl_event *event)
{
    REAL(clEnqueueReadBufferRect);
    if (refuses_to_read_into(host))
        return CL_OUT_OF_RESOURCES;
    return real(queue, memory, blocks, from, to, region, from_row, from_slice, to_row, to_slice,
                host, wait_count, wait_list, event);
}
