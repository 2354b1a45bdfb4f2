/* OIDN's devices. Each is a lock, a queue and a few settings, over the process's one engine. */
#include "oidn.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const type_names[] = {"default", "CPU", "SYCL", "CUDA", "HIP", "Metal"};

static const struct {
    const char *name;
    int value;
} fixed_parameters[] = {
    {"type", OIDN_DEVICE_TYPE_CPU},
    {"version", 10000 * OIDN_MAJOR + 100 * OIDN_MINOR + OIDN_PATCH},
    {"versionMajor", OIDN_MAJOR},
    {"versionMinor", OIDN_MINOR},
    {"versionPatch", OIDN_PATCH},
    {"systemMemorySupported", true},
    {"managedMemorySupported", true},
    {"externalMemoryTypes", 0},
    {"externalSemaphoreTypes", 0},
};

/* A host may set these parameters, but the user's variables override what it sets. */
static const struct {
    const char *name, *variable;
    int initial;
} settings[DEVICE_SETTINGS] = {
    [VERBOSITY] = {"verbose", "OIDN_VERBOSE", 0},
    [THREAD_COUNT] = {"numThreads", "OIDN_NUM_THREADS", 0},
    [SETS_AFFINITY] = {"setAffinity", "OIDN_SET_AFFINITY", true},
};

/* ---- Creation and release ----------------------------------------------------------------- */

static oidn_device *create_device(call *c)
{
    oidn_device *device = calloc(1, sizeof *device);
    if (!device || !(device->queue = job_queue_create())) {
        free(device);
        check_status(c, OUT_OF_MEMORY(&c->err));
        return NULL;
    }
    atomic_init(&device->references, 1);
    os_mutex_init(&device->lock);
    for (int i = 0; i < DEVICE_SETTINGS; i++)
        device->settings[i] = integer_variable(settings[i].variable, settings[i].initial);
    return device;
}

bool check_device_type(call *c, oidn_device_type type)
{
    if ((unsigned)type > OIDN_DEVICE_TYPE_METAL)
        return FAIL(c, OIDN_ERROR_UNKNOWN, "%d is not a type of device", (int)type);
    if (type > OIDN_DEVICE_TYPE_CPU)
        return FAIL(c, OIDN_ERROR_UNSUPPORTED_HARDWARE,
                    "clfilter has no %s device; ask for the CPU or the default device, which runs "
                    "on the best OpenCL device",
                    type_names[type]);
    return engine_start(&c->err) == CLF_OK ||
           FAIL(c, OIDN_ERROR_UNSUPPORTED_HARDWARE, "%s", c->err.message);
}

/* OIDN_DEFAULT_DEVICE only ranks the physical devices, so with one of them it has no effect. */
oidn_device *oidnNewDevice(oidn_device_type type)
{
    call c = {0};
    oidn_device *device = check_device_type(&c, type) ? create_device(&c) : NULL;
    end_call(&c);
    return device;
}

oidn_device *oidnNewDeviceByID(int id)
{
    call c = {0};
    oidn_device *device = check_physical_id(&c, id) ? create_device(&c) : NULL;
    end_call(&c);
    return device;
}

void release_device(oidn_device *device)
{
    if (--device->references > 0)
        return;
    job_queue_destroy(device->queue);
    for (thread_error *slot = device->errors, *next; slot; slot = next) {
        next = slot->next;
        free(slot);
    }
    os_mutex_destroy(&device->lock);
    free(device);
}

void oidnRetainDevice(oidn_device *device)
{
    if (check_handle(device, "device"))
        device->references++;
}

void oidnReleaseDevice(oidn_device *device)
{
    if (check_handle(device, "device"))
        release_device(device);
}

/* ---- Parameters --------------------------------------------------------------------------- */

/* Returns the index of a setting, or DEVICE_SETTINGS if there is none of that name. */
static int find_setting(const char *name)
{
    int i = 0;
    while (i < DEVICE_SETTINGS && strcmp(name, settings[i].name) != 0)
        i++;
    return i;
}

static void set_int(oidn_device *device, const char *name, int value)
{
    call c;
    if (begin_device_call(&c, device) && check_name(&c, name)) {
        const int i = find_setting(name);
        if (i == DEVICE_SETTINGS)
            ignore_parameter(&c, "integer", name);
        else
            device->settings[i] =
                integer_variable(settings[i].variable, i == SETS_AFFINITY ? value != 0 : value);
        if (device->state == DEVICE_COMMITTED)
            device->state = DEVICE_CHANGED_SINCE_COMMIT;
    }
    end_call(&c);
}

static int read_parameter(call *c, const char *name)
{
    for (size_t i = 0; i < CLF_COUNT(fixed_parameters); i++)
        if (strcmp(name, fixed_parameters[i].name) == 0)
            return fixed_parameters[i].value;
    const int i = find_setting(name);
    return i < DEVICE_SETTINGS ? c->device->settings[i]
                               : refuse_parameter(c, "device", "integer", name);
}

static int get_int(oidn_device *device, const char *name)
{
    call c;
    const int value =
        begin_device_call(&c, device) && check_name(&c, name) ? read_parameter(&c, name) : 0;
    end_call(&c);
    return value;
}

void oidnSetDeviceBool(oidn_device *device, const char *name, bool value)
{
    set_int(device, name, value);
}

void oidnSetDeviceInt(oidn_device *device, const char *name, int value)
{
    set_int(device, name, value);
}

bool oidnGetDeviceBool(oidn_device *device, const char *name)
{
    return get_int(device, name) != 0;
}

int oidnGetDeviceInt(oidn_device *device, const char *name)
{
    return get_int(device, name);
}

/* ---- Commits and work --------------------------------------------------------------------- */

static bool commit(call *c, oidn_device *device)
{
    if (device->state != DEVICE_NEW)
        return FAIL(c, OIDN_ERROR_INVALID_OPERATION, "a device can be committed only once");
    device->state = DEVICE_COMMITTED;
    if (device->settings[THREAD_COUNT] <= 0)
        device->settings[THREAD_COUNT] = the_engine()->device->compute_units;
    /* OIDN introduces itself on standard output too. */
    if (device->settings[VERBOSITY] > 0) {
        printf("Denoising with %s, version %s, in place of Open Image Denoise %d.%d.%d\n",
               the_engine()->name, clf_version(), OIDN_MAJOR, OIDN_MINOR, OIDN_PATCH);
        fflush(stdout);
    }
    return true;
}

void oidnCommitDevice(oidn_device *device)
{
    call c;
    if (begin_device_call(&c, device))
        commit(&c, device);
    end_call(&c);
}

bool check_committed(call *c)
{
    return c->device->state == DEVICE_COMMITTED ||
           FAIL(c, OIDN_ERROR_INVALID_OPERATION, "%s",
                c->device->state == DEVICE_NEW
                    ? "the device has not been committed"
                    : "a parameter of the device was set after its commit");
}

void run_job(call *c, bool is_async, job_function *run, const void *arguments, size_t bytes)
{
    job_queue *queue = c->device->queue;
    if (is_async) {
        check_status(c, job_queue_add(queue, run, arguments, bytes, &c->err));
        return;
    }
    /* The job runs even if an earlier one failed, and the first failure is reported. */
    const clf_status earlier = job_queue_finish(queue, &c->err);
    clf_error unreported;
    const clf_status own = run(arguments, earlier ? &unreported : &c->err);
    check_status(c, earlier ? earlier : own);
}

void oidnSyncDevice(oidn_device *device)
{
    call c;
    if (begin_device_call(&c, device) && check_committed(&c))
        check_status(&c, job_queue_finish(device->queue, &c.err));
    end_call(&c);
}
