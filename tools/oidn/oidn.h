/* OIDN's objects, and what the functions of api.h have in common.
 *
 * Each of those functions begins a call, which locks the device, does its work, and ends the call,
 * which reports any error. The files of this folder check what the host asks for, and engine/
 * carries it out. A function here that returns a bool returns false after failing the call.
 */
#ifndef CLF_OIDN_H
#define CLF_OIDN_H

#include "api.h"
#include "engine/engine.h"

#include "os/thread.h"

#include <stdatomic.h>

/* This is the error that one thread has not yet read from a device, or that it read last. */
typedef struct thread_error {
    struct thread_error *next;
    uint64_t thread;
    oidn_error code;
    char message[1024];
} thread_error;

/* These index a device's settings. Only VERBOSITY has an effect, because an OpenCL driver manages
 * its own threads. */
enum { VERBOSITY, THREAD_COUNT, SETS_AFFINITY, DEVICE_SETTINGS };

struct oidn_device {
    atomic_size_t references;
    job_queue *queue;
    os_mutex lock; /* This guards the fields below, and the device's filters. */
    enum { DEVICE_NEW, DEVICE_COMMITTED, DEVICE_CHANGED_SINCE_COMMIT } state;
    int settings[DEVICE_SETTINGS];
    thread_error *errors;
    oidn_error_callback *on_error;
    void *error_user;
};

/* A buffer's fields never change. */
struct oidn_buffer {
    atomic_size_t references;
    oidn_device *device;
    char *data;
    size_t bytes;
    oidn_storage storage;
    memory_block *block; /* This is NULL if the buffer is empty, or the memory is the host's. */
};

typedef struct filter_image {
    clf_image layout;    /* This has no channels if the image is not set. */
    oidn_buffer *buffer; /* The filter keeps this alive. It is NULL for a plain pointer. */
} filter_image;

struct oidn_filter {
    atomic_size_t references;
    oidn_device *device;
    bool is_lightmap;

    filter_image images[ROLES]; /* Here MAIN is always the image called "color". */
    bool is_hdr, is_srgb, has_clean_guides, is_directional;
    oidn_quality quality;
    int most_megabytes;
    float scale;
    const void *weights;
    size_t weight_bytes;

    bool is_committed;   /* Setting an image or a parameter clears this. */
    execution execution; /* A commit fills this in, but for the progress callback. */
    int overlap;         /* This is 0 before the first commit. */
};

/* ---- Calls and their errors (call.c) ------------------------------------------------------ */

typedef struct call {
    oidn_device *device; /* This is locked. Without one, an error goes to the thread's own slot. */
    oidn_error code;
    clf_error err; /* This holds the message. */
} call;

/* These begin a call on an object, and fail it if that is NULL. */
bool begin_device_call(call *c, oidn_device *device);
bool begin_buffer_call(call *c, const oidn_buffer *buffer);
bool begin_filter_call(call *c, const oidn_filter *filter);

/* Unlocks the device, records any error, and tells the host's callback. That may throw an
 * exception, so the caller must have nothing left to clean up. A call with no object starts as
 * `{0}`. */
void end_call(call *c);

/* Returns whether a handle is not NULL, and otherwise records an error. This serves the functions
 * that need no lock, and so begin no call. */
bool check_handle(const void *handle, const char *object);

/* Fails a call, and has the value false. */
#define FAIL(c, error, ...)                                                                        \
    (clf_error_set(&(c)->err, CLF_OK, __VA_ARGS__), (c)->code = (error), false)

/* Fails a call unless `status` is CLF_OK. `c->err` must describe the failure. */
bool check_status(call *c, clf_status status);

/* Fails a call if a parameter's name is NULL. */
bool check_name(call *c, const char *name);

/* Fails a call if a pointer to one or more bytes is NULL. */
bool check_pointer(call *c, const void *pointer, size_t bytes);

/* Fails a call that reads a parameter which `owner` does not have with that type. */
bool refuse_parameter(call *c, const char *owner, const char *type, const char *name);

/* Warns, if the device is verbose, that setting an unknown parameter has no effect. */
void ignore_parameter(const call *c, const char *type, const char *name);

/* Returns the whole number in an environment variable, or `otherwise` if it holds none. */
int integer_variable(const char *name, int otherwise);

/* ---- The physical device (physical_device.c) ---------------------------------------------- */

/* Fails a call unless `id` is that of the one physical device, and OpenCL works. */
bool check_physical_id(call *c, int id);

/* ---- Devices (device.c) ------------------------------------------------------------------- */

/* Fails a call unless a device of this type can be made. */
bool check_device_type(call *c, oidn_device_type type);

/* Fails a call unless its device is committed, and has not been changed since. */
bool check_committed(call *c);

/* Does a job after all that is queued on the call's device: at once, or else on the queue. */
void run_job(call *c, bool is_async, job_function *run, const void *arguments, size_t bytes);

void release_device(oidn_device *device);

/* ---- Buffers (buffer.c) ------------------------------------------------------------------- */

/* Fails a call unless a range of bytes lies within a buffer. */
bool check_range(call *c, const oidn_buffer *buffer, size_t offset, size_t bytes);

/* `buffer` may be NULL. */
void release_buffer(oidn_buffer *buffer);

/* ---- Commits (commit.c) ------------------------------------------------------------------- */

/* Checks that a filter's images and parameters suit each other, and prepares its execution. */
void commit_filter(call *c, oidn_filter *filter);

#endif
