/* The C interface of Open Image Denoise 2.5, which libOpenImageDenoise implements on clfilter.
 *
 * Programs are compiled against OIDN's own headers, so the names, numbers and argument lists here
 * are not ours to change. Sizes, offsets and strides count bytes. All functions are thread-safe.
 * One that fails returns NULL, 0 or false, and leaves an error for oidnGetDeviceError.
 */
#ifndef CLF_OIDN_API_H
#define CLF_OIDN_API_H

#include <clfilter/types.h>

/* Hosts compare this version with that of their headers. */
enum { OIDN_MAJOR = 2, OIDN_MINOR = 5, OIDN_PATCH = 1 };

typedef struct oidn_device oidn_device;
typedef struct oidn_buffer oidn_buffer;
typedef struct oidn_filter oidn_filter;
typedef struct oidn_semaphore oidn_semaphore;

typedef enum oidn_device_type {
    OIDN_DEVICE_TYPE_DEFAULT,
    OIDN_DEVICE_TYPE_CPU,
    OIDN_DEVICE_TYPE_SYCL,
    OIDN_DEVICE_TYPE_CUDA,
    OIDN_DEVICE_TYPE_HIP,
    OIDN_DEVICE_TYPE_METAL,
} oidn_device_type;

typedef enum oidn_error {
    OIDN_ERROR_NONE,
    OIDN_ERROR_UNKNOWN,
    OIDN_ERROR_INVALID_ARGUMENT,
    OIDN_ERROR_INVALID_OPERATION,
    OIDN_ERROR_OUT_OF_MEMORY,
    OIDN_ERROR_UNSUPPORTED_HARDWARE,
    OIDN_ERROR_CANCELLED,
} oidn_error;

typedef enum oidn_format {
    OIDN_FORMAT_UNDEFINED,
    OIDN_FORMAT_FLOAT,
    OIDN_FORMAT_FLOAT2,
    OIDN_FORMAT_FLOAT3,
    OIDN_FORMAT_FLOAT4,
    OIDN_FORMAT_HALF = 257,
    OIDN_FORMAT_HALF2,
    OIDN_FORMAT_HALF3,
    OIDN_FORMAT_HALF4,
} oidn_format;

typedef enum oidn_storage {
    OIDN_STORAGE_UNDEFINED,
    OIDN_STORAGE_HOST,
    OIDN_STORAGE_DEVICE,
    OIDN_STORAGE_MANAGED,
} oidn_storage;

typedef enum oidn_quality {
    OIDN_QUALITY_DEFAULT,
    OIDN_QUALITY_FAST = 4,
    OIDN_QUALITY_BALANCED,
    OIDN_QUALITY_HIGH,
} oidn_quality;

/* This is told of each error of a device. It may call the library, and may throw. */
typedef void oidn_error_callback(void *user, oidn_error code, const char *message);
/* This is told how far a filter has come, and returns false to cancel it. It must not call the
 * library, and must not throw. */
typedef bool oidn_progress_callback(void *user, double fraction);

/* ---- The physical device (physical_device.c) ---------------------------------------------- */

CLF_EXPORT int oidnGetNumPhysicalDevices(void);
CLF_EXPORT bool oidnIsCPUDeviceSupported(void);
CLF_EXPORT bool oidnGetPhysicalDeviceBool(int id, const char *name);
CLF_EXPORT int oidnGetPhysicalDeviceInt(int id, const char *name);
CLF_EXPORT const char *oidnGetPhysicalDeviceString(int id, const char *name);
CLF_EXPORT const void *oidnGetPhysicalDeviceData(int id, const char *name, size_t *bytes);

/* ---- Devices (device.c, and call.c for errors) -------------------------------------------- */

CLF_EXPORT oidn_device *oidnNewDevice(oidn_device_type type);
CLF_EXPORT oidn_device *oidnNewDeviceByID(int id);
CLF_EXPORT void oidnRetainDevice(oidn_device *device);
CLF_EXPORT void oidnReleaseDevice(oidn_device *device);
CLF_EXPORT void oidnSetDeviceBool(oidn_device *device, const char *name, bool value);
CLF_EXPORT void oidnSetDeviceInt(oidn_device *device, const char *name, int value);
CLF_EXPORT bool oidnGetDeviceBool(oidn_device *device, const char *name);
CLF_EXPORT int oidnGetDeviceInt(oidn_device *device, const char *name);
CLF_EXPORT void oidnCommitDevice(oidn_device *device);
CLF_EXPORT void oidnSyncDevice(oidn_device *device);
CLF_EXPORT void oidnSetDeviceErrorFunction(oidn_device *device, oidn_error_callback *callback,
                                           void *user);
CLF_EXPORT oidn_error oidnGetDeviceError(oidn_device *device, const char **message);

/* ---- Buffers (buffer.c) ------------------------------------------------------------------- */

CLF_EXPORT oidn_buffer *oidnNewBuffer(oidn_device *device, size_t bytes);
CLF_EXPORT oidn_buffer *oidnNewBufferWithStorage(oidn_device *device, size_t bytes,
                                                 oidn_storage storage);
CLF_EXPORT oidn_buffer *oidnNewSharedBuffer(oidn_device *device, void *data, size_t bytes);
CLF_EXPORT void oidnRetainBuffer(oidn_buffer *buffer);
CLF_EXPORT void oidnReleaseBuffer(oidn_buffer *buffer);
CLF_EXPORT size_t oidnGetBufferSize(oidn_buffer *buffer);
CLF_EXPORT oidn_storage oidnGetBufferStorage(oidn_buffer *buffer);
CLF_EXPORT void *oidnGetBufferData(oidn_buffer *buffer);
CLF_EXPORT void oidnReadBuffer(oidn_buffer *buffer, size_t offset, size_t bytes, void *to);
CLF_EXPORT void oidnReadBufferAsync(oidn_buffer *buffer, size_t offset, size_t bytes, void *to);
CLF_EXPORT void oidnWriteBuffer(oidn_buffer *buffer, size_t offset, size_t bytes, const void *from);
CLF_EXPORT void oidnWriteBufferAsync(oidn_buffer *buffer, size_t offset, size_t bytes,
                                     const void *from);

/* ---- Filters (filter.c) ------------------------------------------------------------------- */

CLF_EXPORT oidn_filter *oidnNewFilter(oidn_device *device, const char *type);
CLF_EXPORT void oidnRetainFilter(oidn_filter *filter);
CLF_EXPORT void oidnReleaseFilter(oidn_filter *filter);
CLF_EXPORT void oidnCommitFilter(oidn_filter *filter);
CLF_EXPORT void oidnExecuteFilter(oidn_filter *filter);
CLF_EXPORT void oidnExecuteFilterAsync(oidn_filter *filter);

/* ---- A filter's images (filter_images.c) -------------------------------------------------- */

CLF_EXPORT void oidnSetFilterImage(oidn_filter *filter, const char *name, oidn_buffer *buffer,
                                   oidn_format format, size_t width, size_t height, size_t offset,
                                   size_t pixel_stride, size_t row_stride);
CLF_EXPORT void oidnSetSharedFilterImage(oidn_filter *filter, const char *name, void *data,
                                         oidn_format format, size_t width, size_t height,
                                         size_t offset, size_t pixel_stride, size_t row_stride);
CLF_EXPORT void oidnUnsetFilterImage(oidn_filter *filter, const char *name);

/* ---- A filter's other parameters (filter_parameters.c) ------------------------------------ */

CLF_EXPORT void oidnSetFilterBool(oidn_filter *filter, const char *name, bool value);
CLF_EXPORT void oidnSetFilterInt(oidn_filter *filter, const char *name, int value);
CLF_EXPORT void oidnSetFilterFloat(oidn_filter *filter, const char *name, float value);
CLF_EXPORT bool oidnGetFilterBool(oidn_filter *filter, const char *name);
CLF_EXPORT int oidnGetFilterInt(oidn_filter *filter, const char *name);
CLF_EXPORT float oidnGetFilterFloat(oidn_filter *filter, const char *name);
CLF_EXPORT void oidnSetSharedFilterData(oidn_filter *filter, const char *name, void *data,
                                        size_t bytes);
CLF_EXPORT void oidnUpdateFilterData(oidn_filter *filter, const char *name);
CLF_EXPORT void oidnUnsetFilterData(oidn_filter *filter, const char *name);
CLF_EXPORT void oidnSetFilterProgressMonitorFunction(oidn_filter *filter,
                                                     oidn_progress_callback *callback, void *user);

/* ---- What needs another GPU interface, and is refused (unsupported.c) --------------------- */

CLF_EXPORT bool oidnIsCUDADeviceSupported(int id);
CLF_EXPORT bool oidnIsHIPDeviceSupported(int id);
CLF_EXPORT bool oidnIsSYCLDeviceSupported(const void *device);
CLF_EXPORT bool oidnIsMetalDeviceSupported(void *device);
CLF_EXPORT oidn_device *oidnNewCUDADevice(const int *ids, void *const *streams, int count);
CLF_EXPORT oidn_device *oidnNewHIPDevice(const int *ids, void *const *streams, int count);
CLF_EXPORT oidn_device *oidnNewSYCLDevice(const void *queues, int count);
CLF_EXPORT oidn_device *oidnNewMetalDevice(void *const *queues, int count);
CLF_EXPORT oidn_device *oidnNewDeviceByUUID(const void *uuid);
CLF_EXPORT oidn_device *oidnNewDeviceByLUID(const void *luid);
CLF_EXPORT oidn_device *oidnNewDeviceByPCIAddress(int domain, int bus, int device, int function);
CLF_EXPORT oidn_buffer *oidnNewSharedBufferFromFD(oidn_device *device, uint32_t flags, int fd,
                                                  size_t bytes);
CLF_EXPORT oidn_buffer *oidnNewSharedBufferFromWin32Handle(oidn_device *device, uint32_t flags,
                                                           void *handle, const void *name,
                                                           size_t bytes);
CLF_EXPORT oidn_buffer *oidnNewSharedBufferFromMetal(oidn_device *device, void *buffer);
CLF_EXPORT void oidnExecuteSYCLFilterAsync(oidn_filter *filter, const void *events, int count,
                                           void *done);
CLF_EXPORT oidn_semaphore *oidnNewSharedSemaphoreFromFD(oidn_device *device, uint32_t flags,
                                                        int fd);
CLF_EXPORT oidn_semaphore *oidnNewSharedSemaphoreFromWin32Handle(oidn_device *device,
                                                                 uint32_t flags, void *handle,
                                                                 const void *name);
CLF_EXPORT void oidnSignalSemaphoresAsync(oidn_device *device, oidn_semaphore *const *semaphores,
                                          const uint64_t *values, int count);
CLF_EXPORT void oidnWaitSemaphoresAsync(oidn_device *device, oidn_semaphore *const *semaphores,
                                        const uint64_t *values, const uint32_t *timeouts,
                                        int count);
CLF_EXPORT void oidnRetainSemaphore(oidn_semaphore *semaphore);
CLF_EXPORT void oidnReleaseSemaphore(oidn_semaphore *semaphore);

#endif
