/* The self-check, which keeps a driver's miscompiled kernel from giving wrong results silently.
 *
 * Before a task first runs on a device, a miniature of it runs there on a little noise, and the
 * result is compared with that of the filters' C references. The verdict is kept in the cache.
 * docs/drivers.md describes this for users.
 */
#ifndef CLF_VERIFY_H
#define CLF_VERIFY_H

#include "run/run.h"

typedef enum check_mode { CHECK_UNVERIFIED_DEVICES, CHECK_ALWAYS, CHECK_NEVER } check_mode;

/* These come from the context. A miniature's stages are configured with its filters and files. */
typedef struct check_settings {
    check_mode mode;
    const registry *filters;
    file_cache *files;
} check_settings;

/* Reads "auto", "on" or "off", or else "", "1" or "0". Returns false for other text (mode.c). */
bool check_mode_parse(const char *name, check_mode *mode);

/* Returns whether the tasks on a device are to be checked (mode.c). */
bool needs_check(check_mode mode, const device_facts *facts);

/* Builds the kernels of a task that has been recorded, and checks them unless there is a verdict
 * already. Wrong results give CLF_ERROR_DEVICE. A task that cannot be checked, as for lack of a
 * reference, passes. The caller holds the device's lock, and `err` must not be NULL (verify.c). */
clf_status verify_task(task *t, device *dev, const check_settings *settings, clf_error *err);

#endif
