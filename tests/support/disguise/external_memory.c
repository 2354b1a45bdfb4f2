/* Lets the device import memory from the mock of CUDA's driver, ../cuda/driver.c.
 *
 *   DISGUISE_UUID=N         the device has a UUID whose bytes are all N, and imports memory
 *   DISGUISE_NO_IMPORTS=1   it has that UUID, but not the extension for imports
 *
 * The buffer is a copy that is read when it is acquired and written back when it is released, which
 * the extension allows. So a missing acquire or release gives wrong samples. Freeing an acquired
 * buffer aborts, because it makes NVIDIA's driver hang.
 */
#include "disguise.h"

#include <sys/mman.h>
#include <unistd.h>

enum { UUID_QUESTION = 0x106a, OPAQUE_FD = 0x2060, MAX_IMPORTS = 256 };

typedef struct import {
    _Atomic(cl_mem) memory; /* NULL if the entry is not in use */
    void *mapped;
    size_t bytes;
    bool is_acquired;
} import;

static import imports[MAX_IMPORTS];

bool answer_about_imports(cl_device_info name, size_t size, void *value)
{
    if (!value || !number("DISGUISE_UUID"))
        return false;
    if (name == UUID_QUESTION)
        memset(value, (int)number("DISGUISE_UUID"), size);
    if (name == CL_DEVICE_EXTENSIONS)
        snprintf(value, size, "cl_khr_device_uuid%s",
                 number("DISGUISE_NO_IMPORTS") ? "" : " cl_khr_external_memory_opaque_fd");
    return name == UUID_QUESTION || name == CL_DEVICE_EXTENSIONS;
}

static import *import_of(cl_mem memory)
{
    for (import *entry = imports; entry < imports + MAX_IMPORTS; entry++)
        if (entry->memory == memory)
            return entry;
    abort();
}

static void CL_CALLBACK forget_import(cl_mem memory, void *entry)
{
    (void)memory;
    import *known = entry;
    if (known->is_acquired)
        abort();
    munmap(known->mapped, known->bytes);
    known->memory = NULL;
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_ulong *properties,
                                    cl_mem_flags flags, size_t bytes, void *host, cl_int *code);

cl_mem clCreateBufferWithProperties(cl_context context, const cl_ulong *properties,
                                    cl_mem_flags flags, size_t bytes, void *host, cl_int *code)
{
    const int descriptor = properties[0] == OPAQUE_FD ? (int)properties[1] : -1;
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    *code = CL_INVALID_VALUE;
    cl_mem memory = mapped == MAP_FAILED ? NULL : clCreateBuffer(context, flags, bytes, host, code);
    if (!memory)
        return NULL;
    close(descriptor);
    import *entry = import_of(NULL);
    entry->memory = memory;
    entry->mapped = mapped;
    entry->bytes = bytes;
    clSetMemObjectDestructorCallback(memory, forget_import, entry);
    return memory;
}

static cl_int acquire(cl_command_queue queue, cl_uint count, const cl_mem *buffers,
                      cl_uint wait_count, const cl_event *wait_list, cl_event *done)
{
    import *entry = import_of(buffers[count - 1]);
    entry->is_acquired = true;
    return clEnqueueWriteBuffer(queue, entry->memory, CL_TRUE, 0, entry->bytes, entry->mapped,
                                wait_count, wait_list, done);
}

static cl_int release(cl_command_queue queue, cl_uint count, const cl_mem *buffers,
                      cl_uint wait_count, const cl_event *wait_list, cl_event *done)
{
    import *entry = import_of(buffers[count - 1]);
    entry->is_acquired = false;
    return clEnqueueReadBuffer(queue, entry->memory, CL_FALSE, 0, entry->bytes, entry->mapped,
                               wait_count, wait_list, done);
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    REAL(clGetExtensionFunctionAddressForPlatform);
    if (!strstr(name, "ExternalMemObjectsKHR"))
        return real(platform, name);
    void *address;
    __typeof__(&acquire) function = strstr(name, "Acquire") ? acquire : release;
    memcpy(&address, &function, sizeof address);
    return address;
}
