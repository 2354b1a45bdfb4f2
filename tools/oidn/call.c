/* Begins and ends the calls of the interface, and keeps their errors until the host reads them.
 *
 * Each thread has one slot on each device, and one more for errors that belong to no device. A slot
 * keeps only its first unread error, which is the cause of any that follow.
 */
#include "oidn.h"

#include "os/os.h"

#include <limits.h>
#include <stdlib.h>

static _Thread_local thread_error own_error;

/* Returns a number that no other thread has had, as the system's may have. */
static uint64_t thread_number(void)
{
    static atomic_uint_least64_t count;
    if (!own_error.thread)
        own_error.thread = ++count;
    return own_error.thread;
}

/* Returns this thread's slot, or NULL if it has had no error on the device, which is locked. */
static thread_error *find_slot(const oidn_device *device)
{
    thread_error *slot = device ? device->errors : &own_error;
    while (device && slot && slot->thread != thread_number())
        slot = slot->next;
    return slot;
}

static void record_error(const call *c)
{
    thread_error *slot = find_slot(c->device);
    if (c->device && !slot && (slot = malloc(sizeof *slot))) {
        *slot = (thread_error){.next = c->device->errors, .thread = thread_number()};
        c->device->errors = slot;
    }
    if (slot && !slot->code) {
        slot->code = c->code;
        snprintf(slot->message, sizeof slot->message, "%.*s", (int)sizeof slot->message - 1,
                 c->err.message);
    }
}

static bool begin_call(call *c, oidn_device *device, const char *object)
{
    c->device = device;
    c->code = OIDN_ERROR_NONE;
    if (!device)
        return FAIL(c, OIDN_ERROR_INVALID_ARGUMENT, "the %s is null", object);
    os_mutex_lock(&device->lock);
    return true;
}

bool begin_device_call(call *c, oidn_device *device)
{
    return begin_call(c, device, "device");
}

bool begin_buffer_call(call *c, const oidn_buffer *buffer)
{
    return begin_call(c, buffer ? buffer->device : NULL, "buffer");
}

bool begin_filter_call(call *c, const oidn_filter *filter)
{
    return begin_call(c, filter ? filter->device : NULL, "filter");
}

void end_call(call *c)
{
    oidn_device *device = c->device;
    oidn_error_callback *callback = device ? device->on_error : NULL;
    void *user = device ? device->error_user : NULL;
    if (c->code) {
        record_error(c);
        if ((device ? device->settings[VERBOSITY] : integer_variable("OIDN_VERBOSE", 0)) > 0)
            print_diagnostic("error: %s", c->err.message);
    }
    if (device)
        os_mutex_unlock(&device->lock);
    if (c->code && callback)
        callback(user, c->code, c->err.message);
}

bool check_handle(const void *handle, const char *object)
{
    if (handle)
        return true;
    call c;
    begin_call(&c, NULL, object);
    end_call(&c);
    return false;
}

bool check_status(call *c, clf_status status)
{
    switch (status) {
    case CLF_OK: return true;
    case CLF_ERROR_USAGE: c->code = OIDN_ERROR_INVALID_OPERATION; break;
    case CLF_ERROR_MEMORY: c->code = OIDN_ERROR_OUT_OF_MEMORY; break;
    case CLF_ERROR_CANCELLED: c->code = OIDN_ERROR_CANCELLED; break;
    default: c->code = OIDN_ERROR_UNKNOWN;
    }
    return false;
}

bool check_name(call *c, const char *name)
{
    return name || FAIL(c, OIDN_ERROR_INVALID_ARGUMENT, "the name is null");
}

bool check_pointer(call *c, const void *pointer, size_t bytes)
{
    return pointer || bytes == 0 ||
           FAIL(c, OIDN_ERROR_INVALID_ARGUMENT, "the pointer to %zu bytes is null", bytes);
}

bool refuse_parameter(call *c, const char *owner, const char *type, const char *name)
{
    return FAIL(c, OIDN_ERROR_INVALID_ARGUMENT, "the %s has no %s parameter '%s'", owner, type,
                name);
}

void ignore_parameter(const call *c, const char *type, const char *name)
{
    if (c->device->settings[VERBOSITY] > 0)
        print_diagnostic("warning: there is no %s parameter '%s' to set", type, name);
}

int integer_variable(const char *name, int otherwise)
{
    const char *text = os_variable(name);
    if (!text || !*text)
        return otherwise;
    char *end;
    const long long number = strtoll(text, &end, 10);
    return *end || number < INT_MIN || number > INT_MAX ? otherwise : (int)number;
}

void oidnSetDeviceErrorFunction(oidn_device *device, oidn_error_callback *callback, void *user)
{
    call c;
    if (begin_device_call(&c, device)) {
        device->on_error = callback;
        device->error_user = user;
    }
    end_call(&c);
}

oidn_error oidnGetDeviceError(oidn_device *device, const char **message)
{
    if (device)
        os_mutex_lock(&device->lock);
    thread_error *slot = find_slot(device);
    const oidn_error code = slot ? slot->code : OIDN_ERROR_NONE;
    if (message)
        *message = code ? slot->message : NULL;
    if (slot)
        slot->code = OIDN_ERROR_NONE;
    if (device)
        os_mutex_unlock(&device->lock);
    return code;
}
