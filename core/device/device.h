/* Everything that calls OpenCL. A `device` is not thread-safe: the context's lock guards it. */
#ifndef CLF_DEVICE_H
#define CLF_DEVICE_H

#include "base/image.h"

#include <clfilter/opencl.h>

/* ---- discover.c --------------------------------------------------------------------------- */

typedef struct device_facts {
    cl_platform_id platform;
    cl_device_id id;
    clf_device_info info;
    clf_traits traits;
    const char *identity; /* changes whenever built kernels might */
} device_facts;

typedef struct device_list {
    arena memory;
    LIST(device_facts) found;
    bool scanned;
} device_list;

/* Looks at every platform, once. Platforms and devices that fail are named and left out. */
void devices_scan(device_list *list, const warnings *sink);
void devices_free(device_list *list);

/* The best device that `selector` matches, after `previous` unless that is NULL. */
const device_facts *devices_choose(const device_list *list, const char *selector,
                                   const device_facts *previous);
clf_status devices_none_matches(const device_list *list, const char *selector, clf_error *err);

/* ---- device.c ----------------------------------------------------------------------------- */

enum { MAX_TRANSFER_THREADS = 8 };

typedef struct staging {
    cl_mem memory;
    void *pinned;
    cl_event busy;
} staging;

typedef struct program {
    const clf_source *sources;
    char *entry;
    cl_program program;
    cl_kernel kernel;
} program;

typedef struct device {
    const device_facts *facts;
    cl_context context;
    cl_command_queue queue;
    const char *cache_folder; /* NULL for none */
    LIST(program) programs;
    staging stagings[MAX_TRANSFER_THREADS][2];
    clf_plan_stats counts; /* since the start of the current run */
} device;

clf_status opencl_check(cl_int code, const char *action, clf_error *err);

clf_status device_open(device *dev, const device_facts *facts, const char *cache_folder,
                       clf_error *err);
void device_close(device *dev);
clf_status device_finish(device *dev, clf_error *err);

/* Device memory that is allocated on first use and grows when it must. */
typedef struct allocation {
    cl_mem memory;
    size_t bytes;
} allocation;

clf_status device_reserve(device *dev, allocation *block, size_t bytes, clf_error *err);
void device_release(allocation *block);
clf_status device_poison(device *dev, const allocation *block, clf_error *err);

/* Blocking copies of plain bytes. */
clf_status device_write(device *dev, cl_mem memory, size_t offset, const void *data, size_t bytes,
                        clf_error *err);
clf_status device_read(device *dev, cl_mem memory, size_t offset, void *data, size_t bytes,
                       clf_error *err);

typedef struct kernel_argument {
    size_t size;
    const void *value;
} kernel_argument;

clf_status device_set_arguments(cl_kernel kernel, const kernel_argument *arguments, size_t count,
                                clf_error *err);

/* Queues a box of work-groups. With `seconds` it also waits, and gives the time on the device. */
clf_status device_launch(device *dev, cl_kernel kernel, const size_t corner[3],
                         const size_t groups[3], const size_t local[3], double *seconds,
                         clf_error *err);

/* ---- program.c, cache.c ------------------------------------------------------------------- */

/* The kernel of a program, built on first use. `entry` is its text, in which `#include "name"`
 * means one of `sources[0]`, `#include "name" from N` one of `sources[N]`, and `#include <name>` a
 * header from cl/. The text and `sources[0]` must identify the program. */
clf_status device_kernel(device *dev, const clf_source *const *sources, const char *entry,
                         const char *function, cl_kernel *kernel, clf_error *err);

/* The folder for built kernels, for free(); NULL for none. */
char *cache_choose_folder(const char *requested);
/* The intact entry for `key`, for free(), or NULL. */
void *cache_load(const char *folder, const text *key, size_t *bytes);
/* Does nothing where the folder cannot be written. */
void cache_store(const char *folder, const text *key, const void *binary, size_t bytes);

/* ---- transfer.c --------------------------------------------------------------------------- */

/* Where the samples of a box lie on the device. Offsets and pitches count samples. */
typedef struct placement {
    cl_mem memory;
    clf_box box;
    int64_t offset, row_pitch, slice_pitch;
} placement;

placement packed_placement(cl_mem memory, const clf_box *box, int64_t channels);
/* The part of `whole` that holds `box`. */
placement placement_part(const placement *whole, const clf_box *box, int64_t channels);

/* Move a packed placement's box between the device and a host image, through pinned memory. An
 * upload has read the image when it returns, and a download has written it. */
clf_status device_upload(device *dev, const clf_image *image, const placement *to, clf_error *err);
clf_status device_download(device *dev, const placement *from, const clf_image *image,
                           clf_error *err);

/* Copies between placements of equal extents. */
clf_status device_copy(device *dev, const placement *from, const placement *to, clf_type type,
                       int64_t channels, clf_error *err);

/* Lets the device work on host memory in place, until the matching unshare. */
clf_status device_share(device *dev, void *data, size_t bytes, bool writable, cl_mem *memory,
                        clf_error *err);
clf_status device_unshare(device *dev, cl_mem *memory, size_t written_bytes, clf_error *err);

#endif
