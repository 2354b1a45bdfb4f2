/* Everything that calls OpenCL. A `device` is for the thread that holds its lock, apart from
 * what is said below. */
#ifndef CLF_DEVICE_H
#define CLF_DEVICE_H

#include "base/image.h"

#include <clfilter/opencl.h>

#include <pthread.h>
#include <stdatomic.h>

/* ---- discover.c --------------------------------------------------------------------------- */

typedef struct device_facts {
    cl_platform_id platform;
    cl_device_id id;
    clf_device_info info;
    clf_traits traits, portable_traits; /* the latter name no vendor */
    const char *full_name;              /* with its platform's */
    const char *identity;               /* changes whenever built kernels might */
} device_facts;

typedef struct device_list {
    arena memory;
    LIST(device_facts) found;
    clf_error trouble; /* why something was left out */
} device_list;

/* Looks at every platform, until some device is found. What fails is named and left out. */
void devices_scan(device_list *list, const warnings *sink);
/* In place of a scan: lists only the device of a host's queue. */
clf_status devices_adopt(device_list *list, cl_command_queue queue, const warnings *sink,
                         clf_error *err);
void devices_free(device_list *list);

/* The best device that `selector` matches, after `previous` unless that is NULL. */
const device_facts *devices_choose(const device_list *list, const char *selector,
                                   const device_facts *previous);
/* Whether `selector` means every match, and not only the best. */
bool selects_several(const char *selector);
/* The same for turn 0; later turns go round the listed devices, or those of the best kind. */
const device_facts *devices_deal(const device_list *list, const char *selector, int turn);
clf_status devices_none_matches(const device_list *list, const char *selector, clf_error *err);

/* ---- device.c ----------------------------------------------------------------------------- */

enum { MAX_TRANSFER_THREADS = 8, MAX_LANES = 4 };

typedef struct pinned_block {
    cl_mem memory;
    char *host;
    size_t bytes;
} pinned_block;

typedef struct staging {
    pinned_block block;
    cl_event busy;
} staging;

/* A queue for transfers, with the pinned memory that they go through. For one thread at a time. */
typedef struct conveyor {
    struct device *dev;
    cl_command_queue queue;
    staging stagings[MAX_TRANSFER_THREADS][2];
} conveyor;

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
    bool has_timers;          /* a host's queue may not */
    const char *cache_folder; /* NULL for none */
    _Atomic uint64_t tiles_done;

    pthread_mutex_t lock;
    LIST(program) programs;
    conveyor belt;         /* on `queue` */
    clf_plan_stats counts; /* since the start of the current run */

    pthread_mutex_t pinned_lock;
    LIST(pinned_block) pinned;

    /* A lane belongs to the thread that marked it busy, under the context's lock. */
    struct {
        conveyor belt;
        bool is_busy;
    } lanes[MAX_LANES];
} device;

clf_status opencl_check(cl_int code, const char *action, clf_error *err);

/* `queue` is the host's, or NULL to make a context and a queue. */
clf_status device_open(device *dev, const device_facts *facts, cl_command_queue queue,
                       const char *cache_folder, clf_error *err);
void device_close(device *dev);
clf_status device_finish(device *dev, clf_error *err);
/* Later work waits for the events; `done`, unless NULL, follows earlier work. No lock is needed. */
clf_status device_await(device *dev, cl_uint count, const cl_event *events, clf_error *err);
clf_status device_mark(device *dev, cl_event *done, clf_error *err);

/* Device memory that is allocated on first use and grows when it must. */
typedef struct allocation {
    cl_mem memory;
    size_t bytes;
} allocation;

clf_status device_reserve(device *dev, allocation *block, size_t bytes, clf_error *err);
/* For an empty block. No lock is needed. */
clf_status device_allocate(const device *dev, allocation *block, size_t bytes, clf_error *err);
/* Swaps the block for a new one with these contents, so it need not wait for the queue. */
clf_status device_replace(device *dev, allocation *block, const void *data, size_t bytes,
                          clf_error *err);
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

/* ---- program.c, cache.c, pocl_folder.c ---------------------------------------------------- */

/* The kernel of a program, built on first use. `entry` is its text, in which `#include "name"`
 * means one of `sources[0]`, `#include "name" from N` one of `sources[N]`, and `#include <name>` a
 * header from cl/. The text and `sources[0]` must identify the program. */
clf_status device_kernel(device *dev, const clf_source *const *sources, const char *entry,
                         const char *function, cl_kernel *kernel, clf_error *err);

/* The intact entry for `key`, for free(), or NULL. */
void *cache_load(const char *folder, const text *key, size_t *bytes);
/* Does nothing where the folder cannot be written. */
void cache_store(const char *folder, const text *key, const void *binary, size_t bytes);
/* Comes before the first OpenCL call. Sets POCL_CACHE_DIR if the default cannot be written. */
void give_pocl_a_folder(void);

/* ---- pinned.c: no lock is needed ---------------------------------------------------------- */

clf_status pinned_create(const device *dev, cl_command_queue queue, size_t bytes,
                         pinned_block *block, clf_error *err);
void pinned_release(cl_command_queue queue, pinned_block *block);
/* Whether the host got this memory from clf_pinned_allocate. */
bool is_pinned(device *dev, const void *data);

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
clf_status conveyor_upload(conveyor *belt, const clf_image *image, const placement *to,
                           clf_error *err);
clf_status conveyor_download(conveyor *belt, const placement *from, const clf_image *image,
                             clf_error *err);
/* Gives it a queue of its own, unless it has one. */
clf_status conveyor_open(device *dev, conveyor *belt, clf_error *err);
/* Both wait for the queue, and learn how its transfers ended. */
cl_int conveyor_drain(conveyor *belt);
clf_status conveyor_finish(conveyor *belt, clf_error *err);
void conveyor_close(conveyor *belt);

/* Copies between placements of equal extents. */
clf_status device_copy(device *dev, const placement *from, const placement *to, clf_type type,
                       int64_t channels, clf_error *err);

/* Lets the device work on host memory in place, until the matching unshare. */
clf_status device_share(device *dev, void *data, size_t bytes, bool writable, cl_mem *memory,
                        clf_error *err);
clf_status device_unshare(device *dev, cl_mem *memory, size_t written_bytes, clf_error *err);

#endif
