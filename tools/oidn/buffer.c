/* OIDN's buffers. Each is a range of addresses, in a block of its own or in the host's memory. */
#include "oidn.h"

#include <stdlib.h>

/* ---- Creation and release ----------------------------------------------------------------- */

/* Makes a buffer of the host's `data`, or else allocates its memory. */
static oidn_buffer *create_buffer(call *c, void *data, size_t bytes, oidn_storage storage)
{
    oidn_buffer *buffer = calloc(1, sizeof *buffer);
    clf_status status = buffer ? CLF_OK : OUT_OF_MEMORY(&c->err);
    if (!status && !data && bytes > 0)
        status =
            memory_block_allocate(bytes, storage == OIDN_STORAGE_DEVICE, &buffer->block, &c->err);
    if (status) {
        free(buffer);
        check_status(c, status);
        return NULL;
    }
    atomic_init(&buffer->references, 1);
    buffer->device = c->device;
    buffer->device->references++;
    buffer->data = buffer->block ? memory_block_address(buffer->block) : data;
    buffer->bytes = bytes;
    buffer->storage = storage;
    return buffer;
}

static bool check_storage(call *c, oidn_storage storage)
{
    return (unsigned)storage <= OIDN_STORAGE_MANAGED ||
           FAIL(c, OIDN_ERROR_INVALID_ARGUMENT, "%d is not a kind of storage", (int)storage);
}

static oidn_buffer *new_buffer(oidn_device *device, size_t bytes, oidn_storage storage)
{
    call c;
    oidn_buffer *buffer = NULL;
    if (begin_device_call(&c, device) && check_committed(&c) && check_storage(&c, storage))
        buffer = create_buffer(&c, NULL, bytes, storage ? storage : OIDN_STORAGE_MANAGED);
    end_call(&c);
    return buffer;
}

oidn_buffer *oidnNewBuffer(oidn_device *device, size_t bytes)
{
    return new_buffer(device, bytes, OIDN_STORAGE_UNDEFINED);
}

oidn_buffer *oidnNewBufferWithStorage(oidn_device *device, size_t bytes, oidn_storage storage)
{
    return new_buffer(device, bytes, storage);
}

oidn_buffer *oidnNewSharedBuffer(oidn_device *device, void *data, size_t bytes)
{
    call c;
    oidn_buffer *buffer = NULL;
    size_t offset;
    if (begin_device_call(&c, device) && check_committed(&c) && check_pointer(&c, data, bytes))
        buffer = create_buffer(&c, data, bytes,
                               find_device_buffer(data, &offset) ? OIDN_STORAGE_DEVICE
                                                                 : OIDN_STORAGE_HOST);
    end_call(&c);
    return buffer;
}

void release_buffer(oidn_buffer *buffer)
{
    if (!buffer || --buffer->references > 0)
        return;
    job_queue_wait(buffer->device->queue);
    if (buffer->block)
        memory_block_free(buffer->block);
    release_device(buffer->device);
    free(buffer);
}

void oidnRetainBuffer(oidn_buffer *buffer)
{
    if (check_handle(buffer, "buffer"))
        buffer->references++;
}

void oidnReleaseBuffer(oidn_buffer *buffer)
{
    if (check_handle(buffer, "buffer"))
        release_buffer(buffer);
}

/* ---- Properties --------------------------------------------------------------------------- */

size_t oidnGetBufferSize(oidn_buffer *buffer)
{
    return check_handle(buffer, "buffer") ? buffer->bytes : 0;
}

oidn_storage oidnGetBufferStorage(oidn_buffer *buffer)
{
    return check_handle(buffer, "buffer") ? buffer->storage : OIDN_STORAGE_UNDEFINED;
}

void *oidnGetBufferData(oidn_buffer *buffer)
{
    return check_handle(buffer, "buffer") ? buffer->data : NULL;
}

/* ---- Reading and writing ------------------------------------------------------------------ */

typedef struct copy {
    void *to;
    const void *from;
    size_t bytes;
} copy;

static clf_status run_read(const void *arguments, clf_error *err)
{
    const copy *job = arguments;
    return job->bytes ? memory_read(job->from, job->to, job->bytes, err) : CLF_OK;
}

static clf_status run_write(const void *arguments, clf_error *err)
{
    const copy *job = arguments;
    return job->bytes ? memory_write(job->to, job->from, job->bytes, err) : CLF_OK;
}

bool check_range(call *c, const oidn_buffer *buffer, size_t offset, size_t bytes)
{
    return (offset <= buffer->bytes && bytes <= buffer->bytes - offset) ||
           FAIL(c, OIDN_ERROR_INVALID_ARGUMENT,
                "%zu bytes at offset %zu do not fit a buffer of %zu", bytes, offset, buffer->bytes);
}

static void read_buffer(oidn_buffer *buffer, size_t offset, size_t bytes, void *to, bool is_async)
{
    call c;
    if (begin_buffer_call(&c, buffer) && check_range(&c, buffer, offset, bytes) &&
        check_pointer(&c, to, bytes)) {
        const copy job = {to, bytes ? buffer->data + offset : NULL, bytes};
        run_job(&c, is_async, run_read, &job, sizeof job);
    }
    end_call(&c);
}

static void write_buffer(oidn_buffer *buffer, size_t offset, size_t bytes, const void *from,
                         bool is_async)
{
    call c;
    if (begin_buffer_call(&c, buffer) && check_range(&c, buffer, offset, bytes) &&
        check_pointer(&c, from, bytes)) {
        const copy job = {bytes ? buffer->data + offset : NULL, from, bytes};
        run_job(&c, is_async, run_write, &job, sizeof job);
    }
    end_call(&c);
}

void oidnReadBuffer(oidn_buffer *buffer, size_t offset, size_t bytes, void *to)
{
    read_buffer(buffer, offset, bytes, to, false);
}

void oidnReadBufferAsync(oidn_buffer *buffer, size_t offset, size_t bytes, void *to)
{
    read_buffer(buffer, offset, bytes, to, true);
}

void oidnWriteBuffer(oidn_buffer *buffer, size_t offset, size_t bytes, const void *from)
{
    write_buffer(buffer, offset, bytes, from, false);
}

void oidnWriteBufferAsync(oidn_buffer *buffer, size_t offset, size_t bytes, const void *from)
{
    write_buffer(buffer, offset, bytes, from, true);
}
