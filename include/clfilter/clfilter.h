/* The host API: how a program filters images. The short way takes two calls:
 *
 *     clf_context_create(NULL, &ctx, &err) || clf_apply(ctx, "gaussian sigma=2", &in, &out, &err)
 *
 * The long way builds a graph, plans it once for given shapes, and runs the plan many times.
 *
 * Errors. A call that can fail returns a status, and describes a failure in `err` unless that is
 * NULL. The library never prints, never exits and has no global state. It changes the environment
 * only if PoCL could not write its cache, by setting POCL_CACHE_DIR when it is loaded or when
 * OpenCL starts, and only if the process has a single thread at that moment.
 *
 * Ownership. The caller owns what a `create` function gives, and frees it with the matching
 * `destroy` function. That sets the pointer to NULL, and does nothing if it is NULL already.
 * Destroy a context after its graphs, plans and buffers. The library copies the arguments that it
 * keeps, so they need not outlive a call. Returned strings and descriptors belong to the object
 * that they came from.
 *
 * Threads. The comment of each function ends with one of these rules:
 *
 *   Thread-safe.    Any number of threads may call it at once, with the same context or plan.
 *   One thread.     No other thread may be using the same graph, plan, buffer, image or metadata.
 *                   Threads that use different ones may share a context.
 *
 * A callback must not call into the context that it came from. Callbacks run on the thread that
 * made the call, except those for regions, for warnings and of submitted runs.
 */
#ifndef CLFILTER_CLFILTER_H
#define CLFILTER_CLFILTER_H

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct clf_context clf_context;
typedef struct clf_graph clf_graph;
typedef struct clf_plan clf_plan;
typedef struct clf_buffer clf_buffer;
typedef struct clf_metadata clf_metadata;
/* A filter's descriptor and its parts, laid out in plugin.h. */
struct clf_filter;
struct clf_param;
struct clf_port;
struct clf_example;
struct clf_variant;
struct clf_tunable;
struct clf_plugin_info;

typedef struct clf_error {
    clf_status status;
    /* For a mistake in pipeline text, the bytes at fault. Otherwise `text_length` is 0. */
    size_t text_offset, text_length;
    char message[4096];
} clf_error;

/* Returns the version of the library that is loaded, such as "1.0.0". The string is static.
 * Thread-safe. */
CLF_EXPORT const char *clf_version(void);

/* Fills in `err`, unless that is NULL, so that callbacks and tools can report errors as the
 * library does. The arguments may include `err->message` itself. Thread-safe. */
CLF_PRINTF(3, 4)
CLF_EXPORT void clf_error_set(clf_error *err, clf_status status, const char *format, ...);

/* Fills in `err` and has the value `status`, for use as in `return CLF_FAIL(...)`. */
#define CLF_FAIL(err, status, ...) (clf_error_set(err, status, __VA_ARGS__), (clf_status)(status))

/* Returns from the calling function if `call` fails. */
#define CLF_TRY(call)                                                                              \
    do {                                                                                           \
        const clf_status clf_try_status = (call);                                                  \
        if (clf_try_status != CLF_OK)                                                              \
            return clf_try_status;                                                                 \
    } while (0)

/* Returns the one of `count` names that a mistyped word most likely meant, or NULL if none is
 * close. The result is one of the caller's own pointers. Thread-safe. */
CLF_EXPORT const char *clf_closest_name(const char *word, const char *const *names, size_t count);

/* ---- Images ------------------------------------------------------------------------------- */

/* A region callback streams an image. For an input it fills `samples` with a box of the image,
 * and for an output it takes the box from there. The samples are packed, with interleaved
 * channels, and belong to the library. A box is whole slices, or whole rows if the image has
 * only one slice.
 *
 * An output's boxes come in order, each once. An input's boxes ascend too, but they start again
 * for each pass of the plan and after a fallback, and a wrapped border also asks for the far end.
 * An input that is flipped to lie as another does starts again for each slab, further back each
 * time. The calls for one image come one at a time, from any thread, while the device works and
 * other images have their calls. Returning a failure, which `err` may describe, ends the run with
 * that status. */
typedef clf_status clf_region_callback(void *user, const clf_box *box, void *samples,
                                       clf_error *err);

/* An image describes samples that lie in host memory, in a device buffer, or behind a callback. Row
 * 0 is the top row. The struct owns nothing, unless a function below has allocated it. */
typedef struct clf_image {
    size_t size;
    void *data; /* the first channel of the first pixel */
    clf_type type;
    int64_t width, height, depth, channels; /* 0 means 1, except for the width */
    /* Strides count bytes, and may be negative. A stride of 0 means that the axis directly follows
     * the ones before it in this list. For planar data set `x_stride`, `y_stride` and
     * `channel_stride`. */
    int64_t channel_stride, x_stride, y_stride, z_stride;
    /* A single number, as in sigma=2, applies to this many axes. 0 means 3 if depth > 1, else 2. */
    int rank;
    /* These are the distance between samples (0 if unknown), and the position of the first. */
    double spacing[CLF_AXES], origin[CLF_AXES];
    clf_metadata *metadata; /* may be NULL */
    /* Set this in place of `data` for interleaved samples that lie on the device. They start
     * `buffer_offset` bytes into the buffer. */
    clf_buffer *buffer;
    size_t buffer_offset;
    /* Set this in place of `data` to stream an image that need not fit in memory. */
    clf_region_callback *region;
    void *region_user;
} clf_image;

/* Gives `image` the shape, type and metadata of `like`, and packed host memory that is not
 * initialised. The two may be the same struct, if that owns nothing yet. Free the result with
 * clf_image_free. One thread. */
CLF_EXPORT clf_status clf_image_allocate(const clf_image *like, clf_image *image, clf_error *err);

/* Gives `image` the shape, type and metadata of `like` but no samples, with every default filled
 * in. Use it to keep a shape after its source is gone. Free the result with clf_image_free. One
 * thread. */
CLF_EXPORT clf_status clf_image_describe(const clf_image *like, clf_image *image, clf_error *err);

/* Replaces the spacing of `images[0]`, and updates its origin, unit and CLF_WORLD_TRANSFORM to
 * match. An axis whose new spacing is 0 keeps its own. `unit` is one such as "mm", "um" or
 * "micron", or NULL to keep the image's.
 *
 * Any further images follow the first if they had its spacing, so that a mask still lies where its
 * scan does. After a failure, some images may have changed. One thread. */
CLF_EXPORT clf_status clf_image_set_spacing(clf_image *const *images, size_t count,
                                            const double spacing[CLF_AXES], const char *unit,
                                            clf_error *err);

/* Frees the samples and the metadata of an image that this library has allocated, and zeroes the
 * struct. `image` may be NULL. One thread. */
CLF_EXPORT void clf_image_free(clf_image *image);

/* Returns the size that the samples have when packed, or 0 if the shape is not valid.
 * Thread-safe. */
CLF_EXPORT size_t clf_image_bytes(const clf_image *image);

/* Copies the samples between two images in host memory that differ only in their strides. It
 * allocates nothing, and leaves the metadata alone. One thread for `to`. */
CLF_EXPORT clf_status clf_image_copy(const clf_image *from, const clf_image *to, clf_error *err);

/* Converts `count` packed samples of a type to doubles, in memory that the caller provides.
 * Thread-safe. */
CLF_EXPORT void clf_samples_to_double(clf_type type, const void *from, double *to, size_t count);

/* Converts `count` doubles to packed samples, as kernels do: it rounds to the nearest value,
 * with ties to even, and saturates integers. Thread-safe. */
CLF_EXPORT void clf_samples_from_double(clf_type type, const double *from, void *to, size_t count);

/* Sets an entry to a copy of `value`, or removes the entry if `value` is NULL. One thread.
 *
 * Metadata is a set of named byte strings, which filters pass on from input to output. NULL is
 * the empty set, so `*metadata` may start as NULL and may change. The caller owns the set. */
CLF_EXPORT clf_status clf_metadata_set(clf_metadata **metadata, const char *name, const void *value,
                                       size_t bytes, clf_error *err);

/* Returns the value of an entry, or NULL if there is none, and gives its size unless `bytes` is
 * NULL. A zero byte follows the value, so text can be used as it is. The value belongs to the
 * set, and is valid until that entry changes. Thread-safe, while no thread changes the set. */
CLF_EXPORT const void *clf_metadata_get(const clf_metadata *metadata, const char *name,
                                        size_t *bytes);

/* Returns the name of an entry, counted from 0, or NULL past the last. The name belongs to the set,
 * and is valid until that entry changes. Thread-safe, while no thread changes the set. */
CLF_EXPORT const char *clf_metadata_name(const clf_metadata *metadata, size_t index);

/* Frees a set of metadata. clf_image_free does this for an image's own. One thread. */
CLF_EXPORT void clf_metadata_destroy(clf_metadata **metadata);

/* Finds a layer, such as a renderer's albedo, by the names of the image's channels. It fills in
 * `layer` and returns whether there is one. Thread-safe.
 *
 * `names` lists the names to try, separated by `|`. Each may be a layer's whole name or its last
 * dotted parts; case, blanks and underscores do not count. With NULL it finds the layer that
 * holds the main picture, which every image has. If `beside` is not NULL and has a parent, as
 * "View.Combined" has "View", then only layers with the same parent are found. */
CLF_EXPORT bool clf_image_layer(const clf_image *image, const char *names, const clf_layer *beside,
                                clf_layer *layer);

/* ---- Contexts and devices ----------------------------------------------------------------- */

typedef struct clf_context_options {
    size_t size;
    /* This chooses the device: an index, part of a name, "cpu" or "gpu". Default: $CLFILTER_DEVICE,
     * else the best GPU, else the CPU. With "all", or indices such as "0,2", the devices share the
     * work. */
    const char *device;
    /* These folders, separated by colons, are searched for plugins before $CLFILTER_PLUGIN_PATH and
     * the installed folder. */
    const char *plugin_path;
    /* Built kernels are kept in this folder, or nowhere if it is "". Default: $CLFILTER_CACHE, else
     * clfilter/ in the user's cache folder. */
    const char *cache_folder;
    /* This is told of trouble that does not stop the work, such as a skipped plugin or platform. */
    void (*warn)(void *user, const char *message);
    /* This is told what filters chose or found, such as a layer or a number of repaired samples. */
    void (*note)(void *user, const char *message);
    void *user; /* The two callbacks get this. */
    /* This file holds what clfilter-tune has saved, and "" means none. Default: $CLFILTER_TUNING,
     * else clfilter/tuning.txt in the user's configuration folder. */
    const char *tuning_file;
    /* Number the processes on one machine from 1 to give them different devices. They take in turn
     * the devices that `device` lists, or else its matches of the best kind. */
    int worker;
    /* Before kernels first run on a device and driver that clfilter was not tested on, they are
     * compared with their filters' C references on a tiny image. "on" does that on every device,
     * and "off" on none. Default: $CLFILTER_SELF_CHECK, else "auto". Set `size` to use this field.
     */
    const char *self_check;
} clf_context_options;

typedef struct clf_device_info {
    size_t size;
    int index;
    const char *name, *platform, *driver;
    const char *kind; /* "gpu", "cpu" or "other" */
    int compute_units;
    uint64_t memory, largest_allocation;
    bool shares_host_memory;
    /* The library has the fields from here on only if `size` covers them. */
    uint64_t imports; /* This has the bit `1 << kind` for each clf_handle_kind that it takes. */
    /* Vulkan and CUDA know the device by these bytes too. They are 0 if the driver gives none. */
    uint8_t uuid[16];
} clf_device_info;

/* Creates a context, which holds the loaded plugins, the devices, the built kernels and any
 * weights that filters have read. A program usually needs only one. `options` may be NULL.
 * OpenCL is not started until a call needs a device. Thread-safe. */
CLF_EXPORT clf_status clf_context_create(const clf_context_options *options, clf_context **ctx,
                                         clf_error *err);

/* Closes the devices and unloads the plugins. The context's graphs, plans, buffers and pinned
 * images must have been freed, and no other thread may be using it. */
CLF_EXPORT void clf_context_destroy(clf_context **ctx);

/* Opens the context's devices if need be, and describes the one that it works on. Of several it
 * gives the best, which also holds the buffers. The description belongs to the context.
 * Thread-safe. */
CLF_EXPORT clf_status clf_context_device(clf_context *ctx, const clf_device_info **info,
                                         clf_error *err);

/* Describes one of the devices that the context works on, or returns NULL past the last. Unless
 * `tiles_done` is NULL, it receives the number of tiles that the device has computed, where an
 * untiled frame counts as one. The description belongs to the context. Thread-safe. */
CLF_EXPORT const clf_device_info *clf_context_device_at(clf_context *ctx, size_t index,
                                                        uint64_t *tiles_done);

/* Waits until the device that holds the buffers has done all queued work, such as that of
 * clf_plan_enqueue and clf_buffer_copy, and fails if any of it has failed. Thread-safe. */
CLF_EXPORT clf_status clf_context_finish(clf_context *ctx, clf_error *err);

/* Returns the path of the tuning file, which belongs to the context, or NULL if it uses none.
 * Thread-safe. */
CLF_EXPORT const char *clf_context_tuning_file(const clf_context *ctx);

/* Describes one of the machine's usable devices, whether the context works on it or not, or
 * returns NULL past the last. The description belongs to the context. Thread-safe. */
CLF_EXPORT const clf_device_info *clf_device_at(clf_context *ctx, size_t index);

/* Returns a description, for people and for bug reports, of every OpenCL platform and device with
 * its limits and extensions. It includes the devices that cannot be used. The text belongs to the
 * context, and is NULL if out of memory. Thread-safe. */
CLF_EXPORT const char *clf_describe_devices(clf_context *ctx);

/* Adds filters that the host itself defines to a context, or none of them if any is faulty. Write
 * them as for a plugin, with CLF_PLUGIN and an array `clf_sources`, and pass `&clf_plugin`. All
 * that this points to must last as long as the context.
 *
 * A registered filter takes its name from any that had it. Plans that exist keep the filters that
 * they have, and so do the stages that a graph has already. A registered filter cannot be removed.
 * Thread-safe. */
CLF_EXPORT clf_status clf_register_plugin(clf_context *ctx, const struct clf_plugin_info *plugin,
                                          clf_error *err);

/* Adds the filter `name` as clf_register_plugin does, from the text of a stencil file or a pipeline
 * file. The text is copied. A mistake in its header fails this call, and one in the rest fails the
 * first plan or run that uses it. Thread-safe. */
CLF_EXPORT clf_status clf_register_text(clf_context *ctx, const char *name, const char *contents,
                                        clf_error *err);

/* Returns the descriptor of a loaded filter, in the order of their names, or NULL past the last.
 * It belongs to the context. A list for users should leave out those with CLF_FILTER_INTERNAL.
 * Thread-safe. */
CLF_EXPORT const struct clf_filter *clf_filter_at(const clf_context *ctx, size_t index);

/* Finds a filter's descriptor by its name, in any case. The descriptor belongs to the context.
 * If there is no such filter, the error suggests a similar name. Thread-safe. */
CLF_EXPORT clf_status clf_filter_find(const clf_context *ctx, const char *name,
                                      const struct clf_filter **filter, clf_error *err);

/* A host must read a descriptor's arrays through the next six functions, and never index them,
 * because their entries may grow in a later release. The entries belong to the context. */

/* Returns one of a filter's parameters, or NULL past the last. Thread-safe. */
CLF_EXPORT const struct clf_param *clf_filter_param(const struct clf_filter *filter, size_t index);

/* Returns one of a filter's input ports, or NULL past the last. Thread-safe. */
CLF_EXPORT const struct clf_port *clf_filter_input(const struct clf_filter *filter, size_t index);

/* Returns one of a filter's output ports, or NULL past the last. Thread-safe. */
CLF_EXPORT const struct clf_port *clf_filter_output(const struct clf_filter *filter, size_t index);

/* Returns one of a filter's examples, or NULL past the last. Thread-safe. */
CLF_EXPORT const struct clf_example *clf_filter_example(const struct clf_filter *filter,
                                                        size_t index);

/* Returns one of a filter's variants, or NULL past the last. Thread-safe. */
CLF_EXPORT const struct clf_variant *clf_filter_variant(const struct clf_filter *filter,
                                                        size_t index);

/* Returns one of a filter's tunables, or NULL past the last. Thread-safe. */
CLF_EXPORT const struct clf_tunable *clf_filter_tunable(const struct clf_filter *filter,
                                                        size_t index);

/* Allocates an image as clf_image_allocate does, in host memory that the device reaches
 * directly. Transfers are several times faster for any interleaved image that lies in such
 * memory. If a run's large inputs lie there with no gaps, they go to the device in bands, so that
 * uploads, kernels and downloads overlap. Free it with clf_pinned_free before the context is
 * destroyed. Thread-safe. */
CLF_EXPORT clf_status clf_pinned_allocate(clf_context *ctx, const clf_image *like, clf_image *image,
                                          clf_error *err);

/* Frees an image from clf_pinned_allocate, and zeroes the struct. No run may still be using it.
 * One thread. */
CLF_EXPORT void clf_pinned_free(clf_context *ctx, clf_image *image);

/* Allocates device memory, for an image that is to stay on the device between runs. Its contents
 * start undefined. The caller owns the buffer. Thread-safe. */
CLF_EXPORT clf_status clf_buffer_create(clf_context *ctx, size_t bytes, clf_buffer **buffer,
                                        clf_error *err);

/* Copies bytes from the host into a buffer, and returns when they are there. It first waits for
 * any run that is using the device. One thread. */
CLF_EXPORT clf_status clf_buffer_write(clf_buffer *buffer, size_t offset, const void *data,
                                       size_t bytes, clf_error *err);

/* Copies bytes from a buffer to the host, after all work that is queued on the device. One
 * thread. */
CLF_EXPORT clf_status clf_buffer_read(const clf_buffer *buffer, size_t offset, void *data,
                                      size_t bytes, clf_error *err);

/* Copies the samples between two images of one shape and type, of which at least one is in a buffer
 * and the other may be in host memory. They may overlap, and may have any strides, although in a
 * buffer those must be multiples of a sample's size. So this also makes planar or flipped samples
 * fit for a plan. It comes after all work that is queued on the device. Between buffers it only
 * queues the copy, and otherwise the host's memory is done with when it returns. Thread-safe. */
CLF_EXPORT clf_status clf_buffer_copy(const clf_image *from, const clf_image *to, clf_error *err);

/* Returns the address of a buffer's bytes if the device is a CPU that keeps them in the host's
 * memory, and otherwise NULL. Use them only while no work on the buffer is queued. Thread-safe. */
CLF_EXPORT void *clf_buffer_data(const clf_buffer *buffer);

/* This says what a handle to another API's device memory is. */
typedef enum clf_handle_kind {
    /* a file descriptor from vkGetMemoryFdKHR or from cuMemExportToShareableHandle */
    CLF_HANDLE_OPAQUE_FD = 1,
} clf_handle_kind;

/* Makes a buffer of device memory that Vulkan or CUDA has exported, with no copy. `bytes` is the
 * size of that whole allocation, and it must lie on the device with the `uuid` that
 * clf_context_device gives. If the call succeeds, the handle is no longer the caller's. The buffer
 * starts out released, so that the other API may go on using it. Thread-safe. */
CLF_EXPORT clf_status clf_buffer_import(clf_context *ctx, clf_handle_kind kind, intptr_t handle,
                                        size_t bytes, clf_buffer **buffer, clf_error *err);

/* Takes an imported buffer over from the other API, whose work on it must have ended. Only then may
 * this library's functions use the buffer. It does nothing for a buffer that is acquired already,
 * or was not imported. One thread. */
CLF_EXPORT clf_status clf_buffer_acquire(clf_buffer *buffer, clf_error *err);

/* Waits until the device has done all queued work, and hands an imported buffer back to the other
 * API. For any other buffer it only waits. One thread. */
CLF_EXPORT clf_status clf_buffer_release(clf_buffer *buffer, clf_error *err);

/* Frees a buffer. No submitted run may still be using it. An imported buffer that is acquired is
 * first released, which waits for the device. One thread. */
CLF_EXPORT void clf_buffer_destroy(clf_buffer **buffer);

/* Plans a pipeline and runs it once, from @in to the end of its last chain. Thread-safe.
 *
 * If `out` has no data, buffer or region callback, the library allocates it, and the caller
 * frees it with clf_image_free. Otherwise it must have the result's shape and type. */
CLF_EXPORT clf_status clf_apply(clf_context *ctx, const char *pipeline, const clf_image *in,
                                clf_image *out, clf_error *err);

/* ---- Graphs ------------------------------------------------------------------------------- */

/* Creates an empty graph, which the caller owns. Thread-safe.
 *
 * A graph says which filters are applied to what, but knows no shapes. Its inputs and outputs
 * are numbered from 0, in the order of their declaration. After any call on a graph has failed,
 * the graph can only be destroyed. */
CLF_EXPORT clf_status clf_graph_create(clf_context *ctx, clf_graph **graph, clf_error *err);

/* Frees a graph. The plans that were made from it stay valid. One thread. */
CLF_EXPORT void clf_graph_destroy(clf_graph **graph);

/* Declares an input, which pipeline text knows as @name, and gives its node unless `node` is
 * NULL. One thread. */
CLF_EXPORT clf_status clf_graph_input(clf_graph *graph, const char *name, clf_node *node,
                                      clf_error *err);

/* Declares a number that may change from run to run with no new plan, and gives its node unless
 * `node` is NULL. A parameter takes it as @name in pipeline text, or by that node in clf_arg.image.
 * A run sets it in clf_run_options, or else it is `initial`. One thread.
 *
 * A parameter with CLF_PARAM_VARIES takes such a number. So does any float of a pointwise filter,
 * unless the filter needs its value for planning, and the plan is then refused. */
CLF_EXPORT clf_status clf_graph_number(clf_graph *graph, const char *name, double initial,
                                       clf_node *node, clf_error *err);

/* Copies `bytes` bytes into the graph, such as a network's weights, and gives their node unless
 * `node` is NULL. A parameter with CLF_PARAM_TAKES_DATA takes them in place of a file: as @name in
 * pipeline text, or by that node in clf_arg.image. The context keeps what a filter has decoded from
 * them, so a later graph with the same bytes decodes nothing. One thread.
 *
 * A graph has at most 64 names from this function and clf_graph_number together. */
CLF_EXPORT clf_status clf_graph_data(clf_graph *graph, const char *name, const void *data,
                                     size_t bytes, clf_node *node, clf_error *err);

/* Adds a stage that applies a filter to `source`, and checks and copies its arguments. The
 * filter's output i becomes the node `*result + i`. One thread. */
CLF_EXPORT clf_status clf_graph_add(clf_graph *graph, const char *filter, clf_node source,
                                    const clf_arg *args, size_t arg_count, clf_node *result,
                                    clf_error *err);

/* Adds the stages of pipeline text, and gives the node at the end of its last chain. For a
 * mistake in the text, `err` says which bytes are at fault. One thread. */
CLF_EXPORT clf_status clf_graph_parse(clf_graph *graph, const char *text, clf_node *result,
                                      clf_error *err);

/* Gives the node of an input, of a named number or data, or of an image that pipeline text has
 * labelled. `name` is without the @. One thread. */
CLF_EXPORT clf_status clf_graph_find(const clf_graph *graph, const char *name, clf_node *node,
                                     clf_error *err);

/* Declares a node to be the next output. Only the stages that some output needs are run. One
 * thread. */
CLF_EXPORT clf_status clf_graph_output(clf_graph *graph, clf_node node, clf_error *err);

/* ---- Plans -------------------------------------------------------------------------------- */

/* This is the default of `host_memory` for streamed images. */
#define CLF_HOST_MEMORY (UINT64_C(256) << 20)

typedef enum clf_plan_flag {
    /* This pairs the samples of a stage's inputs as they are stored. Without it, a further input
     * with a CLF_WORLD_TRANSFORM is flipped and transposed to lie as the first does, and the plan
     * is refused if that is not enough. */
    CLF_PLAN_IGNORES_SPACE = 1,
    /* An output may be u32 or i32. Without this flag it is rounded to f32, unless one of the plan's
     * inputs has such a type. */
    CLF_PLAN_KEEPS_INT32 = 2,
    /* A phase that ends in a reduction gives partial results; see clf_plan_reduction. */
    CLF_PLAN_GIVES_PARTS = 4,
} clf_plan_flag;

typedef struct clf_plan_options {
    size_t size;
    uint64_t memory; /* This is the device memory budget in bytes. Default: 3/4 of the device's. */
    int64_t tile;    /* This forces tiles of about so many samples a side. */
    /* These are kernel choices, separated by commas. "variant=gpu" applies to the filters that have
     * a variant of that name, "rows=16" sets a tunable, and "median.rows=16" is for one filter. */
    const char *tuning;
    /* This runs the filters' plain C references on the host, and needs no device. An output image
     * may then be f32 whatever its planned type, and receives the values before rounding. */
    bool reference;
    bool poison; /* This fills device memory with NaN before each use, to expose unwritten samples.
                  */
    /* This bounds the host memory for the slabs of streamed images, and for images that are kept
     * between passes, in bytes. Default: CLF_HOST_MEMORY if an input has a region callback when
     * planned. Otherwise slabs have no limit, and passes may keep images in a quarter of the host's
     * memory. Slabs that are mostly halo get no thinner. A plan that takes more gives a warning. */
    uint64_t host_memory;
    /* Launches that would take longer than this are cut into parts. Default: 0.1, though on a CPU
     * only for a run that has a `progress` or `cancelled` callback. */
    double launch_seconds;
    bool unfused; /* This gives each pointwise stage a launch of its own. */
    bool untuned; /* This ignores the tuning file. */
    /* So many runs, up to 1024, may be under way at once, from clf_plan_submit or from threads that
     * call clf_plan_run. Above 1, transfers overlap the computing, and several devices each take
     * whole runs. Otherwise several devices share the tiles of each run. */
    int frames_in_flight;
    int phase; /* From 1, this plans only one phase of the graph; see clf_plan_run_box. */
    /* Set `size` to use the fields from here on. */
    uint64_t flags; /* These are bits from clf_plan_flag. */
} clf_plan_options;

typedef struct clf_run_options {
    size_t size;
    /* This is called as the work gets done, with a fraction that rises to 1. */
    void (*progress)(void *user, double fraction);
    /* This is polled between launches. Returning true ends the run with CLF_ERROR_CANCELLED, and
     * leaves the outputs undefined. */
    bool (*cancelled)(void *user);
    /* This is told the time of each launch and transfer. The run waits for each, and so is slower.
     */
    void (*profile)(void *user, const char *stage, const char *kernel, double seconds);
    void *user;
    /* Set `size` to use the fields from here on. These set numbers of clf_graph_number, by name and
     * for this run alone. Each must lie in the range of every parameter that takes it. */
    const clf_arg *numbers;
    size_t number_count;
} clf_run_options;

typedef struct clf_plan_stats {
    size_t size;
    uint64_t memory; /* the device memory that the plan needs */
    uint64_t tiles;
    uint64_t phases; /* of the graph, if this plan is for one of them */
    /* These fields count what the last run did. */
    uint64_t launches, uploads, downloads, allocations, builds;
    double longest_launch; /* in seconds, among the timed launches; a profile times them all */
    bool broadcasts;       /* Some pointwise stage of the graph has inputs whose extents differ. */
} clf_plan_stats;

/* Plans a graph for the shapes of `inputs`, whose samples are not needed yet. It checks every
 * stage against those shapes, and chooses kernels, tiles and buffers. `options` may be NULL. The
 * caller owns the plan, and may destroy the graph afterwards. Thread-safe, while no thread
 * changes the graph. */
CLF_EXPORT clf_status clf_plan_create(const clf_graph *graph, const clf_image *const *inputs,
                                      size_t input_count, const clf_plan_options *options,
                                      clf_plan **plan, clf_error *err);

/* Plans a pipeline from @in to the end of its last chain, with no need for a graph. The caller
 * owns the plan. Thread-safe. */
CLF_EXPORT clf_status clf_plan_from_text(clf_context *ctx, const char *pipeline,
                                         const clf_image *in, const clf_plan_options *options,
                                         clf_plan **plan, clf_error *err);

/* Frees a plan and its device memory. It waits for the submitted runs that have started, and
 * drops the others. One thread. */
CLF_EXPORT void clf_plan_destroy(clf_plan **plan);

/* Returns the shape, type and metadata of an output, with no samples, or NULL past the last. It
 * belongs to the plan. Pass it to clf_image_allocate to make room for the result. Thread-safe. */
CLF_EXPORT const clf_image *clf_plan_output(const clf_plan *plan, size_t index);

/* Returns whether the plan can be reused for other inputs. They must have the planned shapes,
 * types and geometry, but may differ in any metadata that no filter has looked at. Thread-safe. */
CLF_EXPORT bool clf_plan_suits(const clf_plan *plan, const clf_image *const *inputs,
                               size_t input_count);

/* Describes an output as clf_plan_output does, but with the metadata that it would inherit from
 * these inputs, which the plan must suit. Free `output` with clf_image_free. Thread-safe. */
CLF_EXPORT clf_status clf_plan_output_for(const clf_plan *plan, const clf_image *const *inputs,
                                          size_t input_count, size_t index, clf_image *output,
                                          clf_error *err);

/* Returns whether an input is u32 or i32, and a stage computes with its samples as floats. That
 * rounds values beyond 2^24, of which a host may want to warn. Thread-safe. */
CLF_EXPORT bool clf_plan_rounds_input(const clf_plan *plan, size_t index);

/* Filters images of the planned shapes and types, and returns when the outputs are complete. The
 * caller provides the outputs' memory. `options` may be NULL. Runs of different plans take turns on
 * a device. One thread, unless the plan has `frames_in_flight` above 1.
 *
 * An output may overlap an input, in host memory or in a buffer, and the result is the same. An
 * output that does so in a buffer is computed in device memory of the plan's, outside the budget,
 * and copied in at the end. Two outputs in a buffer must not overlap. */
CLF_EXPORT clf_status clf_plan_run(clf_plan *plan, const clf_image *const *inputs,
                                   size_t input_count, const clf_image *const *outputs,
                                   size_t output_count, const clf_run_options *options,
                                   clf_error *err);

/* Starts a run as clf_plan_run does, but returns at once. The caller must keep the samples and
 * leave them alone until clf_plan_wait has returned for this run, or the plan is destroyed. It
 * fails if `frames_in_flight` runs have been submitted and not waited for. One thread. */
CLF_EXPORT clf_status clf_plan_submit(clf_plan *plan, const clf_image *const *inputs,
                                      size_t input_count, const clf_image *const *outputs,
                                      size_t output_count, clf_error *err);

/* Works as clf_plan_submit does, with options, which may be NULL. It checks and copies them and
 * their numbers before it returns, but `user` must last as long as the run. One thread.
 *
 * The callbacks of a run come one at a time, on a thread of the library's, and have ended when
 * clf_plan_wait returns for it. Those of different runs may come at the same time. */
CLF_EXPORT clf_status clf_plan_submit_with(clf_plan *plan, const clf_image *const *inputs,
                                           size_t input_count, const clf_image *const *outputs,
                                           size_t output_count, const clf_run_options *options,
                                           clf_error *err);

/* Waits for the oldest submitted run, passes its notes to the context's callback, and returns
 * its status. The later runs go on, even if this one has failed. One thread. */
CLF_EXPORT clf_status clf_plan_wait(clf_plan *plan, clf_error *err);

/* Returns whether the oldest submitted run is done, so that clf_plan_wait would not block. One
 * thread. */
CLF_EXPORT bool clf_plan_ready(clf_plan *plan);

/* Returns a description, for people, of the tiles, stages and kernels as they were first
 * planned. The text belongs to the plan. Thread-safe. */
CLF_EXPORT const char *clf_plan_explain(const clf_plan *plan);

/* Returns what the plan needs and what its last run did. The struct belongs to the plan, and
 * each run updates it, so read it while no run is under way. One thread. */
CLF_EXPORT const clf_plan_stats *clf_plan_statistics(const clf_plan *plan);

/* This says which kernels were chosen for a stage. */
typedef struct clf_stage_info {
    size_t size;
    const struct clf_filter *filter;
    const char *variant; /* NULL for a pointwise filter */
    const int *tunables; /* in the descriptor's order; 0 for those that the variant does not use */
} clf_stage_info;

/* Returns the kernel choices of a stage, or NULL past the last. The stages include those that
 * filters have added. The struct belongs to the plan, and a run may update it. One thread. */
CLF_EXPORT const clf_stage_info *clf_plan_stage(const clf_plan *plan, size_t index);

/* Saves the plan's kernel choices in the tuning file. Contexts that are created later use them
 * for the same kind of work on this device. One thread. */
CLF_EXPORT clf_status clf_plan_save_tuning(const clf_plan *plan, clf_error *err);

/* ---- One image over many processes -------------------------------------------------------- */

/* These functions let a host such as Dask cut an output into boxes, and compute each box from only
 * the samples that it depends on.
 *
 * Some stages need a result of the whole image first, such as its noise level. So a graph, which
 * must have one output, runs in phases: one for each such result, and the last for the output. Plan
 * a phase with the `phase` option and the shapes of the graph's whole inputs. It runs on those
 * inputs, followed by the results of the earlier phases. A phase uses one device, and opens it only
 * when it first runs. */

/* Gives the box of an input that `box` of an output depends on, which is empty if it depends on
 * none of it. With a wrapped border the box can reach past the image's edge, and the far side is
 * then meant. It does not change the plan. Thread-safe. */
CLF_EXPORT clf_status clf_plan_dependency(clf_plan *plan, size_t output, const clf_box *box,
                                          size_t input, clf_box *needed, clf_error *err);

/* Gives the multiples on which a box of an output must start along each axis. The box must also
 * end on them, or at the image's edge. Thread-safe. */
CLF_EXPORT void clf_plan_alignment(const clf_plan *plan, size_t output,
                                   int64_t alignment[CLF_AXES]);

/* Computes one box of a phase's result into `output`. All images are the caller's, in host
 * memory. Each input holds just the box that clf_plan_dependency gives, and is ignored if that
 * is empty. With a wrapped border, the box must fit the device in one tile. One thread. */
CLF_EXPORT clf_status clf_plan_run_box(clf_plan *plan, const clf_box *box,
                                       const clf_image *const *inputs, size_t input_count,
                                       const clf_image *output, const clf_run_options *options,
                                       clf_error *err);

/* Returns whether a phase gives partial results, which it does if it has CLF_PLAN_GIVES_PARTS and
 * ends in a reduction, such as a histogram or a projection. If so, this gives the extents of the
 * image that is reduced, and the axes along which it is.
 *
 * The three functions above then take boxes of that image. The output of a box is its partial
 * result, which has the box's place along the other axes, and is whole along the reduced ones.
 * Without the flag, a box of the result depends on everything along those axes. Thread-safe. */
CLF_EXPORT bool clf_plan_reduction(const clf_plan *plan, int64_t extent[CLF_AXES],
                                   bool along[CLF_AXES]);

/* Folds the partial result `part` into `total`, which is another, or several that are merged
 * already. Both are packed, have the same place, and hold `pixels` pixels. Once all boxes along the
 * reduced axes are merged, in any order, `total` is the phase's result. It needs no device, and
 * does nothing unless the plan gives partial results. Thread-safe. */
CLF_EXPORT void clf_plan_merge(const clf_plan *plan, void *total, const void *part, size_t pixels);

#ifdef __cplusplus
}
#endif

#endif
