/* The functions that need CUDA, HIP, SYCL or Metal, or memory that is shared with such an
 * interface. Hosts bind all of them when they load, so each must exist, and each refuses with an
 * error. */
#include "oidn.h"

/* Most functions here refuse whatever their arguments are. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

/* ---- Devices of other types --------------------------------------------------------------- */

bool oidnIsCUDADeviceSupported(int id)
{
    return false;
}

bool oidnIsHIPDeviceSupported(int id)
{
    return false;
}

bool oidnIsSYCLDeviceSupported(const void *device)
{
    return false;
}

bool oidnIsMetalDeviceSupported(void *device)
{
    return false;
}

static oidn_device *refuse_type(oidn_device_type type)
{
    call c = {0};
    check_device_type(&c, type);
    end_call(&c);
    return NULL;
}

oidn_device *oidnNewCUDADevice(const int *ids, void *const *streams, int count)
{
    return refuse_type(OIDN_DEVICE_TYPE_CUDA);
}

oidn_device *oidnNewHIPDevice(const int *ids, void *const *streams, int count)
{
    return refuse_type(OIDN_DEVICE_TYPE_HIP);
}

oidn_device *oidnNewSYCLDevice(const void *queues, int count)
{
    return refuse_type(OIDN_DEVICE_TYPE_SYCL);
}

oidn_device *oidnNewMetalDevice(void *const *queues, int count)
{
    return refuse_type(OIDN_DEVICE_TYPE_METAL);
}

void oidnExecuteSYCLFilterAsync(oidn_filter *filter, const void *events, int count, void *done)
{
    call c;
    if (begin_filter_call(&c, filter))
        (void)FAIL(&c, OIDN_ERROR_INVALID_OPERATION, "the filter does not belong to a SYCL device");
    end_call(&c);
}

/* ---- Devices by their address ------------------------------------------------------------- */

static oidn_device *refuse_address(const char *kind)
{
    call c = {0};
    (void)FAIL(&c, OIDN_ERROR_INVALID_ARGUMENT, "clfilter's physical device has no %s", kind);
    end_call(&c);
    return NULL;
}

oidn_device *oidnNewDeviceByUUID(const void *uuid)
{
    return refuse_address("UUID");
}

oidn_device *oidnNewDeviceByLUID(const void *luid)
{
    return refuse_address("LUID");
}

oidn_device *oidnNewDeviceByPCIAddress(int domain, int bus, int device, int function)
{
    return refuse_address("PCI address");
}

/* ---- External memory and semaphores ------------------------------------------------------- */

/* The code is OIDN's: an invalid argument where the host names a type of handle, and otherwise an
 * invalid operation. */
static void *refuse_external(oidn_device *device, oidn_error code, const char *what)
{
    call c;
    if (begin_device_call(&c, device) && check_committed(&c))
        (void)FAIL(&c, code, "clfilter supports no external %s", what);
    end_call(&c);
    return NULL;
}

oidn_buffer *oidnNewSharedBufferFromFD(oidn_device *device, uint32_t flags, int fd, size_t bytes)
{
    return refuse_external(device, OIDN_ERROR_INVALID_ARGUMENT, "memory");
}

oidn_buffer *oidnNewSharedBufferFromWin32Handle(oidn_device *device, uint32_t flags, void *handle,
                                                const void *name, size_t bytes)
{
    return refuse_external(device, OIDN_ERROR_INVALID_ARGUMENT, "memory");
}

oidn_buffer *oidnNewSharedBufferFromMetal(oidn_device *device, void *buffer)
{
    return refuse_external(device, OIDN_ERROR_INVALID_OPERATION, "memory");
}

oidn_semaphore *oidnNewSharedSemaphoreFromFD(oidn_device *device, uint32_t flags, int fd)
{
    return refuse_external(device, OIDN_ERROR_INVALID_ARGUMENT, "semaphores");
}

oidn_semaphore *oidnNewSharedSemaphoreFromWin32Handle(oidn_device *device, uint32_t flags,
                                                      void *handle, const void *name)
{
    return refuse_external(device, OIDN_ERROR_INVALID_ARGUMENT, "semaphores");
}

void oidnSignalSemaphoresAsync(oidn_device *device, oidn_semaphore *const *semaphores,
                               const uint64_t *values, int count)
{
    refuse_external(device, OIDN_ERROR_INVALID_OPERATION, "semaphores");
}

void oidnWaitSemaphoresAsync(oidn_device *device, oidn_semaphore *const *semaphores,
                             const uint64_t *values, const uint32_t *timeouts, int count)
{
    refuse_external(device, OIDN_ERROR_INVALID_OPERATION, "semaphores");
}

/* No semaphore can be made, so the only handle that a host can have is NULL. */
void oidnRetainSemaphore(oidn_semaphore *semaphore)
{
    check_handle(semaphore, "semaphore");
}

void oidnReleaseSemaphore(oidn_semaphore *semaphore)
{
    check_handle(semaphore, "semaphore");
}

// NOLINTEND(misc-unused-parameters)
