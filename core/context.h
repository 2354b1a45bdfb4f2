/* A context: the loaded plugins, and the devices, which are opened on first need. */
#ifndef CLF_CONTEXT_H
#define CLF_CONTEXT_H

#include "device/device.h"
#include "registry/registry.h"
#include "tuning/file.h"

enum { MAX_DEVICES = 16 };

struct clf_context {
    warnings sink, notes;
    registry filters;
    char *selector, *cache_folder, *tuning_path;
    int worker;

    /* Guards the opening, after which the rest stays as it is, and which lanes are busy. */
    pthread_mutex_t lock;
    pthread_cond_t lane_freed;
    device_list known;
    device devices[MAX_DEVICES]; /* the best first; buffers and pinned memory belong to that one */
    size_t device_count;
    tuning_file tuning;
};

struct clf_buffer {
    device *device;
    allocation block;
};

clf_status context_open(clf_context *ctx, clf_error *err);

#endif
