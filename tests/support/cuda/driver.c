/* A mock of CUDA's driver, with two devices whose memory is the host's. Device n has a UUID whose
 * bytes are all n + 1. A copy takes place only once it is waited for, so that a missing wait gives
 * wrong samples. cupy.py beside it is a mock of an array library on this driver.
 */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_CONTEXT = 201 };
enum { DEVICES = 2, UUID_BYTES = 16, GRANULARITY = 2 << 20, MAX_COPIES = 64 };

typedef struct copy {
    void *to;
    const void *from;
    size_t bytes;
} copy;

static copy queued[MAX_COPIES];
static int queued_count;
static _Thread_local int pushed_contexts;

/* Tests read these counts. */
int mock_copies, mock_mappings;

int cuInit(unsigned flags)
{
    return flags ? INVALID_VALUE : SUCCESS;
}

int cuGetErrorString(int status, const char **text)
{
    *text = status == OUT_OF_MEMORY ? "out of memory" : "failed";
    return SUCCESS;
}

int cuDeviceGetCount(int *count)
{
    *count = DEVICES;
    return SUCCESS;
}

int cuDeviceGetUuid_v2(char *uuid, int device)
{
    memset(uuid, device + 1, UUID_BYTES);
    return SUCCESS;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    static char contexts[DEVICES];
    *context = &contexts[device];
    return SUCCESS;
}

int cuCtxPushCurrent_v2(void *context)
{
    pushed_contexts++;
    return context ? SUCCESS : INVALID_CONTEXT;
}

int cuCtxPopCurrent_v2(void **context)
{
    *context = NULL;
    return pushed_contexts-- > 0 ? SUCCESS : INVALID_CONTEXT;
}

int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream)
{
    if (!stream || queued_count == MAX_COPIES)
        return INVALID_VALUE;
    queued[queued_count++] = (copy){to, from, bytes};
    mock_copies++;
    return SUCCESS;
}

int cuCtxSynchronize(void)
{
    for (int i = 0; i < queued_count; i++)
        memcpy(queued[i].to, queued[i].from, queued[i].bytes);
    queued_count = 0;
    return pushed_contexts ? SUCCESS : INVALID_CONTEXT;
}

int cuMemGetAllocationGranularity(size_t *granularity, const void *properties, int option)
{
    *granularity = GRANULARITY;
    return properties && !option ? SUCCESS : INVALID_VALUE;
}

/* A handle to memory is a file descriptor. */
int cuMemCreate(uint64_t *handle, size_t bytes, const void *properties, uint64_t flags)
{
    if (bytes % GRANULARITY || !properties || flags)
        return INVALID_VALUE;
    const int descriptor = memfd_create("mock of CUDA", 0);
    *handle = (uint64_t)descriptor;
    return ftruncate(descriptor, (off_t)bytes) ? OUT_OF_MEMORY : SUCCESS;
}

int cuMemRelease(uint64_t handle)
{
    return close((int)handle) ? INVALID_VALUE : SUCCESS;
}

int cuMemExportToShareableHandle(int *descriptor, uint64_t handle, int type, uint64_t flags)
{
    *descriptor = dup((int)handle);
    return type == 1 && !flags ? SUCCESS : INVALID_VALUE;
}

int cuMemAddressReserve(void **address, size_t bytes, size_t alignment, void *hint, uint64_t flags)
{
    *address = mmap(hint, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mock_mappings++;
    return alignment % GRANULARITY || flags ? INVALID_VALUE : SUCCESS;
}

int cuMemAddressFree(void *address, size_t bytes)
{
    mock_mappings--;
    return munmap(address, bytes) ? INVALID_VALUE : SUCCESS;
}

int cuMemMap(void *address, size_t bytes, size_t offset, uint64_t handle, uint64_t flags)
{
    const void *mapped =
        mmap(address, bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, (int)handle, (off_t)offset);
    return mapped == address && !flags ? SUCCESS : INVALID_VALUE;
}

int cuMemUnmap(void *address, size_t bytes)
{
    return mprotect(address, bytes, PROT_NONE) ? INVALID_VALUE : SUCCESS;
}

int cuMemSetAccess(void *address, size_t bytes, const void *access, size_t count)
{
    const int failed = mprotect(address, bytes, PROT_READ | PROT_WRITE);
    return failed || !access || count != 1 ? INVALID_VALUE : SUCCESS;
}
