/* Makes the device run out of memory.
 *
 *   DISGUISE_FREE_MEMORY=N   allocations fail once N bytes are in use
 *   DISGUISE_LOSES_UPLOAD=N  the Nth upload finds no memory, which only its event reports
 */
#include "disguise.h"

#include <unistd.h>

enum { MOST_MILLISECONDS = 100 };

static _Atomic size_t bytes_in_use;

static void CL_CALLBACK note_release(cl_mem memory, void *bytes)
{
    (void)memory;
    bytes_in_use -= *(size_t *)bytes;
    free(bytes);
}

/* PoCL may free a released buffer on a thread of its own, a moment after its last command has
 * ended. So this waits a little before it finds that there is no room. */
static bool has_room(size_t size, size_t room)
{
    for (int waited = 0; bytes_in_use + size > room; waited++) {
        if (size > room || waited == MOST_MILLISECONDS)
            return false;
        usleep(1000);
    }
    return true;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code)
{
    const size_t room = number("DISGUISE_FREE_MEMORY");
    const bool counts = room && !(flags & (CL_MEM_ALLOC_HOST_PTR | CL_MEM_READ_ONLY));
    if (number("DISGUISE_SMALL_GPU") && size > SMALL_ALLOCATION) {
        *code = CL_INVALID_BUFFER_SIZE;
        return NULL;
    }
    if (counts && !has_room(size, room)) {
        *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    cl_mem memory = create_buffer(context, flags, size, host, code);
    size_t *bytes = memory && counts ? malloc(sizeof *bytes) : NULL;
    if (bytes) {
        bytes_in_use += *bytes = size;
        clSetMemObjectDestructorCallback(memory, note_release, bytes);
    }
    return memory;
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset,
                            size_t size, const void *host, cl_uint wait_count,
                            const cl_event *wait_list, cl_event *event)
{
    REAL(clEnqueueWriteBuffer);
    static _Atomic size_t uploads;
    bytes_uploaded += size;
    if (!event || ++uploads != number("DISGUISE_LOSES_UPLOAD"))
        return real(queue, memory, blocks, offset, size, host, wait_count, wait_list, event);
    cl_context context;
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    *event = clCreateUserEvent(context, NULL);
    return clSetUserEventStatus(*event, CL_MEM_OBJECT_ALLOCATION_FAILURE);
}
