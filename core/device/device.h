/* Finds OpenCL devices and works on them. No other folder calls OpenCL.
 *
 * A function that takes a `device` needs the calling thread to hold that device's lock, unless its
 * comment says otherwise.
 */
#ifndef CLF_DEVICE_H
#define CLF_DEVICE_H

#include "base/image.h"

#include <clfilter/opencl.h>

#include <stdatomic.h>

/* A context works on at most this many devices. */
enum { MAX_DEVICES = 16 };

/* Turns an OpenCL error code into a status, with a message that starts with `action`. */
clf_status opencl_check(cl_int code, const char *action, clf_error *err);

/* ---- Finding devices (discover.c, describe.c, pocl_folder.c) ------------------------------ */

/* Any further platforms, and further devices of one platform, are not looked at. */
enum { MAX_PLATFORMS = 32, MAX_PLATFORM_DEVICES = 128 };

/* These are the makers' numbers on the PCI bus, which OpenCL also reports. */
enum { VENDOR_AMD = 0x1002, VENDOR_NVIDIA = 0x10de, VENDOR_INTEL = 0x8086 };

/* The facts are what can be known of a device without opening it. They never change. */
typedef struct device_facts {
    cl_platform_id platform;
    cl_device_id id;
    clf_device_info info;       /* for hosts */
    clf_traits traits;          /* for plugins */
    clf_traits portable_traits; /* These hide the vendor, so that plugins choose plain OpenCL. */
    const char *full_name;      /* The tuning file knows it by this, as "device (platform)". */
    uint32_t vendor;            /* such as VENDOR_AMD */
    uint64_t bus_address;       /* This tells one card from another, and is 0 if unknown. */
    bool is_mesa;               /* Its driver is Mesa's Rusticl. */
    bool can_round_division;    /* Its compiler has an option for correctly rounded division. */
    const char *identity;       /* This text changes whenever cached kernels may be unusable. */
} device_facts;

typedef struct device_list {
    arena memory;
    LIST(device_facts) found;
    clf_error last_trouble; /* This says why a device or a platform was left out. */
} device_list;

/* Lists the usable devices of all platforms, and warns of those that it leaves out. It does nothing
 * if the list has a device already. */
void devices_scan(device_list *list, const warnings *sink);

/* Lists only the device that a host's queue belongs to. It takes the place of a scan. */
clf_status devices_adopt(device_list *list, cl_command_queue queue, const warnings *sink,
                         clf_error *err);

/* Appends all that the drivers say of their platforms and devices, also of those not in the list.
 */
void devices_describe(const device_list *list, text *out);

void devices_free(device_list *list);

/* Sets POCL_CACHE_DIR if PoCL could not write in its default folder, and if the process has no
 * other thread that might be reading the environment. Call it before OpenCL. */
void give_pocl_a_folder(void);

/* ---- Choosing devices (select.c) ---------------------------------------------------------- */

/* A selector is the text of the `device` option: "", "cpu", "gpu", "all", an index, a list of
 * indices, or a part of a name. */

/* Returns the best device that the selector matches, or NULL. If `previous` is not NULL, it returns
 * the next best after that one. "all" matches each piece of hardware only through its best driver.
 */
const device_facts *devices_choose(const device_list *list, const char *selector,
                                   const device_facts *previous);

/* Returns whether the selector asks for every device that it matches, and not only the best. */
bool selects_several(const char *selector);

/* Returns the device for one of several processes, which are numbered from 0 here. The processes
 * take in turn the devices that the selector lists, or else the matches of the best kind. */
const device_facts *device_for_worker(const device_list *list, const char *selector, int worker);

/* Fails with a message that says why the selector matches no device, and what to do about it. */
clf_status devices_none_matches(const device_list *list, const char *selector, clf_error *err);

/* ---- Advice on drivers (advice.c) --------------------------------------------------------- */

typedef enum system_kind { ON_LINUX, ON_WINDOWS, ON_MACOS } system_kind;

/* This says where to look for a machine's hardware and drivers. Only Linux has the folders. */
typedef struct machine {
    system_kind system;
    const char *sys_folder, *dev_folder; /* /sys and /dev */
    const char *driver_folder;           /* This has a file for each installed OpenCL driver. */
} machine;

machine this_machine(void);

/* Appends lines on what to install or set so that the machine's GPUs appear in OpenCL, and then
 * also on its CPU if `includes_cpu` is set. Each line starts with a line break. */
void advise_on_drivers(const machine *on, bool includes_cpu, text *advice);

/* ---- An open device (device.c) ------------------------------------------------------------ */

/* A transfer queue has so many staging buffers, and each holds parts of up to so many images. */
enum { STAGING_BUFFERS = 3, MAX_STAGED_IMAGES = 8 };

/* Pinned memory is host memory that the device can reach without a copy inside its driver. */
typedef struct pinned_block {
    cl_mem memory; /* NULL if the block is ordinary memory */
    char *host;
    size_t bytes;
} pinned_block;

/* A transfer goes through staging buffers, one chunk at a time. */
typedef struct staging_buffer {
    pinned_block block;
    cl_event pending[MAX_STAGED_IMAGES]; /* These commands still use it, unless they are NULL. */
} staging_buffer;

/* A transfer queue is an OpenCL queue with its staging buffers. One thread at a time may use it. */
typedef struct transfer_queue {
    struct device *dev;
    cl_command_queue queue;
    staging_buffer staging[STAGING_BUFFERS];
    bool avoids_pinned_memory; /* The driver has refused to download into such memory. */
} transfer_queue;

/* This is a kernel that has been built, with what the driver says that it can do and needs. */
typedef struct built_kernel {
    cl_kernel handle;
    size_t max_group_size, local_bytes;
    uint64_t hash; /* of its whole source, its build options, the device and the driver */
} built_kernel;

/* A program that has been built. */
typedef struct program {
    char *identity; /* This is made of its entry point and its sources. */
    cl_program program;
    built_kernel kernel;
} program;

/* These count what a device has done since they were last zeroed, as clf_plan_stats reports it. */
typedef struct device_counts {
    uint64_t launches, uploads, downloads, allocations, builds;
    double longest_launch;
} device_counts;

typedef struct device {
    /* Any thread may read these. */
    const device_facts *facts;
    cl_context context;
    cl_command_queue queue;
    bool has_timers;          /* A host's own queue may have been made without profiling. */
    const char *cache_folder; /* NULL for none */
    _Atomic uint64_t tiles_done;
    thread_pool host_threads; /* These pack and unpack for all of its transfer queues. */

    /* A run holds this lock from start to end. It guards the fields below. */
    os_mutex lock;
    LIST(program) programs;
    transfer_queue transfers; /* This one uses `queue`, so it is in order with the kernels. */
    /* These serve runs in bands, and are opened by the first. They overlap the kernels. */
    transfer_queue band_uploads, band_downloads;
    device_counts counts;
    LIST(uint64_t)
    passed_checks; /* These hashes stand for tasks that have passed the self-check. */
    enum { SHARING_UNKNOWN, SHARES_IN_PLACE, MAY_SHARE_A_COPY } sharing; /* See sharing.c. */
    cl_uchar probe[2]; /* sharing.c lends this to the driver to find that out. */

    /* This lock guards the list of the pinned memory that the host has asked for. */
    os_mutex pinned_lock;
    LIST(pinned_block) pinned;
} device;

/* Opens a device on the host's `queue`, or with NULL on a new context and queue. After a failure
 * there is nothing to close. `facts` and `cache_folder` must outlive the device. */
clf_status device_open(device *dev, const device_facts *facts, cl_command_queue queue,
                       const char *cache_folder, clf_error *err);

/* Releases all that the device holds. No other thread may still be using it. */
void device_close(device *dev);

/* Opens a twin of a device, which has the same context and programs but a queue of its own. Only
 * the twin may be used until device_close_twin, which hands back the programs, with any new ones.
 */
clf_status device_open_twin(device *dev, device *twin, clf_error *err);
void device_close_twin(device *dev, device *twin);

/* Waits until the device has done all queued work, and fails if any of it failed. */
clf_status device_finish(device *dev, clf_error *err);

/* Makes all work that is queued later wait for the events. It needs no lock. */
clf_status device_await(device *dev, cl_uint count, const cl_event *events, clf_error *err);

/* Starts the queued work. Unless `done` is NULL it receives an event for the end of that work,
 * which the caller must release. It needs no lock. */
clf_status device_mark(device *dev, cl_event *done, clf_error *err);

typedef struct kernel_argument {
    size_t size;
    const void *value;
} kernel_argument;

/* Sets all of a kernel's arguments. Plans share kernels, so hold the lock until the launch. */
clf_status device_set_arguments(cl_kernel kernel, const kernel_argument *arguments, size_t count,
                                clf_error *err);

/* Queues a box of `groups` work-groups that starts at group `corner`, each of `group_size` items.
 * If `seconds` is not NULL it also waits for them, and gives the time that they took. */
clf_status device_launch(device *dev, cl_kernel kernel, const size_t corner[3],
                         const size_t groups[3], const size_t group_size[3], double *seconds,
                         clf_error *err);

/* ---- Device memory (memory.c) ------------------------------------------------------------- */

/* An allocation is a block of device memory. A zeroed one is empty. */
typedef struct allocation {
    cl_mem memory;
    size_t bytes;
} allocation;

/* This is the public handle of device memory that the host owns. */
struct clf_buffer {
    device *device;
    allocation block;
    /* If the host has wrapped a sub-buffer, this is where it lies. Otherwise they are zero. */
    cl_mem parent;
    size_t parent_offset;
    bool is_imported; /* Its memory is another API's; see external.c. */
    bool is_released; /* It is imported, and that API has the use of it just now. */
};

/* Gives memory to an empty block. It needs no lock. */
clf_status device_allocate(const device *dev, allocation *block, size_t bytes, clf_error *err);

/* Gives the buffer that `memory` is a sub-buffer of, or NULL, and where in that it starts. Returns
 * false if the driver does not say. It needs no lock. */
bool find_parent(cl_mem memory, cl_mem *parent, size_t *offset);

/* Makes a buffer of the host's own cl_mem, which it checks and retains. It needs no lock. */
clf_status device_adopt(device *dev, clf_buffer *buffer, cl_mem memory, clf_error *err);

/* Makes sure that a block has at least this size. Its contents are lost if it has to grow. */
clf_status device_reserve(device *dev, allocation *block, size_t bytes, clf_error *err);

/* Swaps a block for a new one that holds `data`. Unlike a write, this need not wait for the queued
 * kernels that read the old contents. */
clf_status device_replace(device *dev, allocation *block, const void *data, size_t bytes,
                          clf_error *err);

/* Frees a block's memory as soon as queued work is done with it, and leaves the block empty. */
void device_release(allocation *block);

/* Fills a block with bytes that read as NaN, to expose samples that a kernel fails to write. */
clf_status device_poison(device *dev, const allocation *block, clf_error *err);

/* Copies plain bytes to the device, and waits until that is done. */
clf_status device_write(device *dev, cl_mem memory, size_t offset, const void *data, size_t bytes,
                        clf_error *err);

/* Copies plain bytes from the device, and waits until that is done. */
clf_status device_read(device *dev, cl_mem memory, size_t offset, void *data, size_t bytes,
                       clf_error *err);

/* Queues the zeroing of the cl_int at the start of `memory`, and does not wait for it. */
clf_status device_clear_flag(device *dev, cl_mem memory, clf_error *err);

/* Works as device_clear_flag does, for any value. */
clf_status device_set_int(device *dev, cl_mem memory, cl_int value, clf_error *err);

/* ---- Other APIs' device memory (external.c) ----------------------------------------------- */

/* Returns clf_device_info's `imports` for a device with these extensions. It needs no lock. */
uint64_t importable_handles(const char *extensions);

/* Makes a released buffer of the memory that a file descriptor stands for. It needs no lock. */
clf_status device_import(device *dev, int descriptor, size_t bytes, clf_buffer *buffer,
                         clf_error *err);

/* Queues the handing of an imported buffer to the other API, or else the taking back. */
clf_status device_set_released(clf_buffer *buffer, bool is_released, clf_error *err);

/* Releases a buffer that is about to be freed, if it is imported. It needs no lock. */
void device_end_import(clf_buffer *buffer);

/* ---- Host memory that the device shares (sharing.c) --------------------------------------- */

/* Wraps a host image that has_device_layout, so that kernels can use it with no transfer. Returns
 * NULL if the driver refuses or if that is not safe, and the image must then be transferred. */
cl_mem device_share(device *dev, const clf_image *image, bool is_output);

/* Ends such sharing. The host sees the first `written_bytes` after the next device_finish. */
clf_status device_unshare(device *dev, cl_mem *memory, size_t written_bytes, clf_error *err);

/* Returns where the host can reach a buffer's bytes without mapping them, or NULL. */
void *device_address_on_host(device *dev, cl_mem memory);

/* ---- Images in device memory (placement.c) ------------------------------------------------ */

/* A placement says where the samples of a box lie on the device, with interleaved channels. The
 * offset and the pitches count samples, not bytes. */
typedef struct placement {
    cl_mem memory;
    clf_box box;
    int64_t offset, row_pitch, slice_pitch;
} placement;

/* Places a box at the start of `memory`, with no gaps between its rows. */
placement packed_placement(cl_mem memory, const clf_box *box, int64_t channels);

/* Places all of a packed image that lies in a buffer. */
placement packed_image_placement(const clf_image *image);

/* Returns the part of `whole` that holds `box`. */
placement placement_part(const placement *whole, const clf_box *box, int64_t channels);

/* Returns whether a placement can describe the image's strides, so that kernels can use it. */
bool has_device_layout(const clf_image *image);

/* Returns whether two images lie in the same device memory, and the bytes from the first sample to
 * the last of one meet those of the other. */
bool overlap_in_buffer(const clf_image *a, const clf_image *b);

/* Returns whether kernels cannot write one of two images in buffers while they use the other. */
bool conflict_in_buffer(const clf_image *a, const clf_image *b);

/* Queues a copy between two placements of equal extents. */
clf_status device_copy(device *dev, const placement *from, const placement *to, clf_type type,
                       int64_t channels, clf_error *err);

/* ---- Images of any strides (strided_copy.c) ----------------------------------------------- */

/* Queues a copy between two resolved images of one shape, which lie in buffers and do not overlap.
 * Their strides and offsets are multiples of a sample's size. */
clf_status device_copy_strided(device *dev, const clf_image *from, const clf_image *to,
                               clf_error *err);

/* ---- Pinned memory (pinned.c). None of these needs the device's lock. --------------------- */

/* Allocates a block and maps it into the host's address space through `queue`. If `queue` is NULL,
 * or if the device shares the host's memory, the block is ordinary memory. */
clf_status pinned_create(const device *dev, cl_command_queue queue, size_t bytes,
                         pinned_block *block, clf_error *err);

/* Frees a block, which may be empty. No queued command may still use it. */
void pinned_release(cl_command_queue queue, pinned_block *block);

/* Allocates pinned memory for the host's images, and remembers it for is_pinned. */
clf_status device_allocate_pinned(device *dev, size_t bytes, void **data, clf_error *err);

/* Frees memory from device_allocate_pinned. Returns false if `data` is other memory. */
bool device_free_pinned(device *dev, const void *data);

/* Returns whether `data` lies in memory from device_allocate_pinned. */
bool is_pinned(device *dev, const void *data);

/* ---- Transfers (transfer.c). Only `dev->transfers` needs the device's lock. --------------- */

/* Gives a zeroed transfer queue an OpenCL queue of its own. It does nothing the second time. */
clf_status transfer_queue_open(device *dev, transfer_queue *transfers, clf_error *err);

/* Waits for the queue and releases it. It does nothing for one that was never opened. */
void transfer_queue_close(transfer_queue *transfers);

/* This is a host image, which may have any strides, and the box of it that a transfer moves. */
typedef struct transfer_item {
    const clf_image *image;
    channel_list channels; /* The device has these of the image's; see image_gather_channels. */
    placement place;       /* The box lies here on the device, packed. */
} transfer_item;

/* Copies images to the device. They have been read when the call returns, though the last chunks
 * may still be on their way. Images that lie interleaved go faster in one call than in several. */
clf_status transfer_upload(transfer_queue *transfers, const transfer_item *items, size_t count,
                           clf_error *err);

/* Copies an image from the device, and returns when it is all there. */
clf_status transfer_download(transfer_queue *transfers, const transfer_item *item, clf_error *err);

/* Starts to copy plain bytes between pinned memory and the device, and returns without waiting.
 * `*done`, which must be NULL, gets an event for transfer_wait. */
clf_status transfer_start(transfer_queue *transfers, cl_mem memory, size_t offset, void *host,
                          size_t bytes, bool to_device, cl_event *done, clf_error *err);

/* Waits for a transfer of transfer_start, unless `*done` is NULL, and sets it to that. */
clf_status transfer_wait(cl_event *done, clf_error *err);

/* Waits until the queue is idle, and fails if any transfer failed. `action` starts the message. */
clf_status transfer_queue_finish(transfer_queue *transfers, const char *action, clf_error *err);

/* ---- Programs (program.c, build_log.c, cache.c) ------------------------------------------- */

/* Gives the kernel called `function` of the program whose text is `entry`, and builds that on first
 * use. The device owns the kernel.
 *
 * In the text, `#include "name"` means a file of `sources[0]`, `#include "name" from N` means one
 * of `sources[N]`, and `#include <name>` means a header of cl/. */
clf_status device_kernel(device *dev, const clf_source *const *sources, const char *entry,
                         const char *function, built_kernel *kernel, clf_error *err);

/* Fails with the compiler's messages about a program, which was made from `source`. */
clf_status report_build_log(const device *dev, cl_program failed, const char *source,
                            clf_error *err);

/* Returns the binary that the disk cache has for `key`, which the caller must free. Returns NULL
 * if there is none, or if it is damaged. */
void *cache_load(const char *folder, const text *key, size_t *bytes);

/* Adds a binary to the disk cache. It does nothing if the folder cannot be written. */
void cache_store(const char *folder, const text *key, const void *binary, size_t bytes);

#endif
