/* The one clfilter context of the process, and the library's messages.
 *
 * The context is never destroyed. A host's last device may be followed by another for the next
 * frame, and when the process exits, an OpenCL driver may have shut down before this library would.
 */
#include "engine.h"

#include "os/os.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

static os_mutex lock = OS_MUTEX_INITIALIZER;
static engine shared;

void print_diagnostic(const char *format, ...)
{
    clf_error line;
    va_list args;
    va_start(args, format);
    vsnprintf(line.message, sizeof line.message, format, args);
    va_end(args);
    fprintf(stderr, "clfilter-oidn: %s\n", line.message);
}

void print_setup_fault(const clf_error *err)
{
    static atomic_bool has_printed;
    if (!atomic_exchange(&has_printed, true))
        print_diagnostic("%s", err->message);
}

static void print_warning(void *user, const char *message)
{
    (void)user;
    print_diagnostic("warning: %s", message);
}

/* The context and its threads outlive a host that unloads this library, so the library must too. It
 * loads itself once more, and never gives that up. */
static void stay_loaded(void)
{
    char folder[OS_PATH_BYTES], path[OS_PATH_BYTES + sizeof "/" LIBRARY_FILE];
    const char *reason;
    if (os_own_folder(folder) && snprintf(path, sizeof path, "%s/%s", folder, LIBRARY_FILE) > 0)
        os_module_open(path, &reason);
}

static clf_status open_device(clf_error *err)
{
    const clf_context_options options = {.warn = print_warning};
    if (!shared.context) {
        CLF_TRY(clf_context_create(&options, &shared.context, err));
        stay_loaded();
    }
    CLF_TRY(clf_context_device(shared.context, &shared.device, err));
    snprintf(shared.name, sizeof shared.name, "clfilter on %s", shared.device->name);
    return CLF_OK;
}

clf_status engine_start(clf_error *err)
{
    os_mutex_lock(&lock);
    const clf_status status = shared.device ? CLF_OK : open_device(err);
    os_mutex_unlock(&lock);
    if (status)
        print_setup_fault(err);
    return status;
}

const engine *the_engine(void)
{
    return &shared;
}
