/* A context: the loaded plugins, and a device that is opened on first need. */
#ifndef CLF_CONTEXT_H
#define CLF_CONTEXT_H

#include "device/device.h"
#include "registry/registry.h"

#include <pthread.h>

struct clf_context {
    warnings sink, notes;
    registry filters;
    char *selector, *cache_folder;

    pthread_mutex_t lock; /* guards what follows */
    device_list devices;
    device device;
};

struct clf_buffer {
    clf_context *context;
    allocation block;
};

/* Gives the device to this thread alone until context_unlock, which is due only on success. */
clf_status context_lock(clf_context *ctx, device **dev, clf_error *err);
void context_unlock(clf_context *ctx);

#endif
