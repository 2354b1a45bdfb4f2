/* The host API. The short way:
 *
 *     clf_context_create(NULL, &ctx, &err) || clf_apply(ctx, "gaussian sigma=2", &in, &out, &err)
 *
 * The long way plans text or a graph once for given shapes, and runs the plan many times.
 *
 * Errors. A call that can fail returns a status, and describes a failure in `err` unless that is
 * NULL. The library never prints, never exits and has no global state. It changes the environment
 * only if PoCL could not write its cache, by setting POCL_CACHE_DIR before OpenCL starts.
 *
 * Ownership. What a `create` call gives, its `destroy` call takes back, setting the pointer to
 * NULL; destroying NULL does nothing. Destroy a context after its graphs, plans and buffers.
 * Arguments are copied, so they need not outlive the call. Returned strings and descriptors
 * belong to the object that they came from.
 *
 * Threads. Any number of threads may share a context; their runs take turns on the device. A
 * graph, plan, buffer or metadata set is for one thread at a time, though see `frames_in_flight`.
 * Callbacks must not call into the same context. All but those for regions and warnings run on the
 * calling thread.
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

typedef struct clf_error {
    clf_status status;
    /* For a mistake in pipeline text, the bytes at fault. Otherwise `text_length` is 0. */
    size_t text_offset, text_length;
    char message[4096];
} clf_error;

CLF_EXPORT const char *clf_version(void);

/* For code that reports errors as the library does. The arguments may include `err->message`. */
CLF_PRINTF(3, 4)
CLF_EXPORT void clf_error_set(clf_error *err, clf_status status, const char *format, ...);
#define CLF_FAIL(err, status, ...) (clf_error_set(err, status, __VA_ARGS__), (clf_status)(status))

/* Returns from the calling function if `call` fails. */
#define CLF_TRY(call)                                                                              \
    do {                                                                                           \
        const clf_status clf_try_status = (call);                                                  \
        if (clf_try_status != CLF_OK)                                                              \
            return clf_try_status;                                                                 \
    } while (0)

/* The one of `count` names that a mistyped word most likely meant, or NULL if none is close. */
CLF_EXPORT const char *clf_closest_name(const char *word, const char *const *names, size_t count);

/* ---- Images ------------------------------------------------------------------------------- */

/* Fills `samples` with a box of an input, or takes them from there for an output: packed, with
 * interleaved channels. A box is whole slices, or whole rows if there is only one slice.
 *
 * An output's boxes come in order, each once. An input's ascend, but start over for each pass of
 * the plan, and a wrapped border reaches for the far end. The calls for one image come one at a
 * time, from any thread, while the device works and other images have their calls. A failure, which
 * `err` may describe, ends the run with that status. */
typedef clf_status clf_region_callback(void *user, const clf_box *box, void *samples,
                                       clf_error *err);

/* Samples in host memory, in a device buffer, or behind a callback. Row 0 is the top row. */
typedef struct clf_image {
    size_t size;
    void *data; /* the first channel of the first pixel */
    clf_type type;
    int64_t width, height, depth, channels; /* 0 means 1, except for the width */
    /* In bytes, and possibly negative. 0 means that the axis directly follows the ones before it
     * in this list. For planar data set `x_stride`, `y_stride` and `channel_stride`. */
    int64_t channel_stride, x_stride, y_stride, z_stride;
    /* The axes that a single per-axis number applies to. 0 means 3 if depth > 1, else 2. */
    int rank;
    /* The distance between samples (0 if unknown), and where the first one lies. */
    double spacing[CLF_AXES], origin[CLF_AXES];
    clf_metadata *metadata; /* may be NULL */
    /* In place of `data`: interleaved samples, starting `buffer_offset` bytes into the buffer. */
    clf_buffer *buffer;
    size_t buffer_offset;
    /* In place of `data`, for an image that need not fit in memory: it streams by slabs. */
    clf_region_callback *region;
    void *region_user;
} clf_image;

/* Gives `image` the shape, type and metadata of `like`, and packed, uninitialised host memory.
 * The two may be the same struct, if it owns nothing yet. */
CLF_EXPORT clf_status clf_image_allocate(const clf_image *like, clf_image *image, clf_error *err);

/* The same without any samples: a shape to keep, with every default filled in. */
CLF_EXPORT clf_status clf_image_describe(const clf_image *like, clf_image *image, clf_error *err);

/* Frees the samples and metadata of an image that this library allocated, and zeroes it. */
CLF_EXPORT void clf_image_free(clf_image *image);

/* The size of the samples when packed. */
CLF_EXPORT size_t clf_image_bytes(const clf_image *image);

/* Copies samples between host images that differ only in their strides. */
CLF_EXPORT clf_status clf_image_copy(const clf_image *from, const clf_image *to, clf_error *err);

/* Converts `count` packed samples. The way back rounds to nearest even and saturates integers. */
CLF_EXPORT void clf_samples_to_double(clf_type type, const void *from, double *to, size_t count);
CLF_EXPORT void clf_samples_from_double(clf_type type, const double *from, void *to, size_t count);

/* Metadata is a set of named byte strings that filters pass on; NULL is the empty set. Setting a
 * NULL value removes the entry. A value that is got is followed by a zero byte, so text can be read
 * as it is; `bytes` may be NULL. */
CLF_EXPORT clf_status clf_metadata_set(clf_metadata **metadata, const char *name, const void *value,
                                       size_t bytes, clf_error *err);
CLF_EXPORT const void *clf_metadata_get(const clf_metadata *metadata, const char *name,
                                        size_t *bytes);
CLF_EXPORT void clf_metadata_destroy(clf_metadata **metadata);

/* Finds a layer by the first of `names`, separated by `|`, that is its name or ends it. Case,
 * blanks and underscores do not count. NULL finds the layer with the picture, as any image has one.
 * With `beside`, which may be NULL, the layer must share that one's parent, if it has any. */
CLF_EXPORT bool clf_image_layer(const clf_image *image, const char *names, const clf_layer *beside,
                                clf_layer *layer);

/* ---- Contexts and devices ----------------------------------------------------------------- */

typedef struct clf_context_options {
    size_t size;
    /* An index, part of a name, "cpu" or "gpu". Default: $CLFILTER_DEVICE, else the best GPU,
     * else the CPU. With "all", or indices such as "0,2", the devices share the work. */
    const char *device;
    /* Folders separated by colons, searched before $CLFILTER_PLUGIN_PATH and the installed one. */
    const char *plugin_path;
    /* Where built kernels are kept; "" for nowhere. Default: $CLFILTER_CACHE, else clfilter/ in
     * the user's cache folder. */
    const char *cache_folder;
    /* Hears of trouble that does not stop the work, such as a skipped plugin or platform. */
    void (*warn)(void *user, const char *message);
    /* Hears what filters chose or found, such as a layer or a number of repaired samples. */
    void (*note)(void *user, const char *message);
    void *user;
    /* What clfilter-tune saved; "" for nothing. Default: $CLFILTER_TUNING, else clfilter/tuning.txt
     * in the user's configuration folder. */
    const char *tuning_file;
    /* For processes that share a host, numbered from 1. Each takes one of the devices that `device`
     * lists, or of the best kind that it matches, in turn. */
    int worker;
} clf_context_options;

typedef struct clf_device_info {
    size_t size;
    int index;
    const char *name, *platform, *driver;
    const char *kind; /* "gpu", "cpu" or "other" */
    int compute_units;
    uint64_t memory, largest_allocation;
    bool shares_host_memory;
} clf_device_info;

/* Loads the plugins. OpenCL is not started before a call needs a device. */
CLF_EXPORT clf_status clf_context_create(const clf_context_options *options, clf_context **ctx,
                                         clf_error *err);
CLF_EXPORT void clf_context_destroy(clf_context **ctx);

/* The device that this context works on: of several, the best, which holds its buffers. */
CLF_EXPORT clf_status clf_context_device(clf_context *ctx, const clf_device_info **info,
                                         clf_error *err);

/* Each device that it works on, or NULL past the last. `tiles_done`, which may be NULL, gets the
 * number of tiles, whole frames among them, that the device has computed. */
CLF_EXPORT const clf_device_info *clf_context_device_at(clf_context *ctx, size_t index,
                                                        uint64_t *tiles_done);

/* NULL if it has none. */
CLF_EXPORT const char *clf_context_tuning_file(const clf_context *ctx);

/* Every usable device and every loaded filter, by index; NULL past the last. */
CLF_EXPORT const clf_device_info *clf_device_at(clf_context *ctx, size_t index);
CLF_EXPORT const struct clf_filter *clf_filter_at(const clf_context *ctx, size_t index);

CLF_EXPORT clf_status clf_filter_find(const clf_context *ctx, const char *name,
                                      const struct clf_filter **filter, clf_error *err);

/* The entries of a descriptor's arrays, which a host must not index itself, since a later release
 * may make them longer. NULL past the last. */
CLF_EXPORT const struct clf_param *clf_filter_param(const struct clf_filter *filter, size_t index);
CLF_EXPORT const struct clf_port *clf_filter_input(const struct clf_filter *filter, size_t index);
CLF_EXPORT const struct clf_port *clf_filter_output(const struct clf_filter *filter, size_t index);
CLF_EXPORT const struct clf_example *clf_filter_example(const struct clf_filter *filter,
                                                        size_t index);
CLF_EXPORT const struct clf_variant *clf_filter_variant(const struct clf_filter *filter,
                                                        size_t index);
CLF_EXPORT const struct clf_tunable *clf_filter_tunable(const struct clf_filter *filter,
                                                        size_t index);

/* As clf_image_allocate and clf_image_free, for host memory that the device reaches directly. That
 * is several times faster, for any interleaved image that lies in it. */
CLF_EXPORT clf_status clf_pinned_allocate(clf_context *ctx, const clf_image *like, clf_image *image,
                                          clf_error *err);
CLF_EXPORT void clf_pinned_free(clf_context *ctx, clf_image *image);

/* Device memory, for images that stay on the device between runs. */
CLF_EXPORT clf_status clf_buffer_create(clf_context *ctx, size_t bytes, clf_buffer **buffer,
                                        clf_error *err);
CLF_EXPORT clf_status clf_buffer_write(clf_buffer *buffer, size_t offset, const void *data,
                                       size_t bytes, clf_error *err);
CLF_EXPORT clf_status clf_buffer_read(const clf_buffer *buffer, size_t offset, void *data,
                                      size_t bytes, clf_error *err);
CLF_EXPORT void clf_buffer_destroy(clf_buffer **buffer);

/* Runs a pipeline once, from @in to its last chain. If `out` has no place for its samples it is
 * allocated, for clf_image_free; otherwise it must have the result's shape and type. */
CLF_EXPORT clf_status clf_apply(clf_context *ctx, const char *pipeline, const clf_image *in,
                                clf_image *out, clf_error *err);

/* ---- Graphs ------------------------------------------------------------------------------- */

/* Inputs and outputs are numbered from 0, in the order of their declaration. A call that fails
 * leaves the graph fit only to be destroyed. */
CLF_EXPORT clf_status clf_graph_create(clf_context *ctx, clf_graph **graph, clf_error *err);
CLF_EXPORT void clf_graph_destroy(clf_graph **graph);

/* Declares an input, known to pipeline text as @name. `node` may be NULL. */
CLF_EXPORT clf_status clf_graph_input(clf_graph *graph, const char *name, clf_node *node,
                                      clf_error *err);

/* Adds a stage that filters `source`. The filter's output i becomes node `*result + i`. */
CLF_EXPORT clf_status clf_graph_add(clf_graph *graph, const char *filter, clf_node source,
                                    const clf_arg *args, size_t arg_count, clf_node *result,
                                    clf_error *err);

/* Adds the stages of pipeline text; `result` is the end of its last chain. */
CLF_EXPORT clf_status clf_graph_parse(clf_graph *graph, const char *text, clf_node *result,
                                      clf_error *err);

/* Finds an input, or an image that pipeline text labelled. */
CLF_EXPORT clf_status clf_graph_find(const clf_graph *graph, const char *name, clf_node *node,
                                     clf_error *err);

CLF_EXPORT clf_status clf_graph_output(clf_graph *graph, clf_node node, clf_error *err);

/* ---- Plans -------------------------------------------------------------------------------- */

#define CLF_HOST_MEMORY (UINT64_C(256) << 20)

typedef struct clf_plan_options {
    size_t size;
    uint64_t memory; /* the device memory budget in bytes. Default: 3/4 of the device's */
    int64_t tile;    /* forces tiles of about this many samples a side */
    /* Kernel choices separated by commas: "variant=gpu" for the filters that have a variant of
     * that name, or a tunable such as "rows=16". "median.rows=16" is for one filter. */
    const char *tuning;
    /* Runs the filters' plain C references on the host, and needs no device. An output image may
     * then be f32 whatever its planned type, and receives the values before rounding. */
    bool reference;
    bool poison; /* fills device memory with NaN before each use, to expose unwritten samples */
    /* The host memory for the slabs of streamed images, in bytes. Default: CLF_HOST_MEMORY if an
     * input has a region callback when planned, else no limit. Slabs that are mostly halo get
     * no thinner, even if they then take more. */
    uint64_t host_memory;
    /* Longer launches are cut into parts. Default: 0.1, though on a CPU only for a run that has a
     * `progress` or `cancelled` callback. */
    double launch_seconds;
    bool unfused; /* gives each pointwise stage a launch of its own */
    bool untuned; /* ignores the saved tuning */
    /* How many runs may be under way at once, up to 1024: from clf_plan_submit, or from threads
     * that call clf_plan_run. Above 1, transfers overlap the computing, and several devices take
     * whole runs. Otherwise they share the tiles of each. */
    int frames_in_flight;
    int phase; /* from 1, for clf_plan_run_box */
} clf_plan_options;

typedef struct clf_run_options {
    size_t size;
    /* Called as the work gets done, with a fraction that rises to 1. */
    void (*progress)(void *user, double fraction);
    /* Polled between launches. True ends the run with CLF_ERROR_CANCELLED and undefined outputs. */
    bool (*cancelled)(void *user);
    /* Called with the device time of each launch and transfer. The run then waits for each. */
    void (*profile)(void *user, const char *stage, const char *kernel, double seconds);
    void *user;
} clf_run_options;

typedef struct clf_plan_stats {
    size_t size;
    uint64_t memory; /* the device memory that the plan needs */
    uint64_t tiles;
    uint64_t phases; /* of the graph, if this plan is for one of them */
    /* What the last run did: */
    uint64_t launches, uploads, downloads, allocations, builds;
    double longest_launch; /* in seconds, of those that were timed, as all are for a profile */
} clf_plan_stats;

/* Checks every stage against the shapes of `inputs`, whose samples are not needed yet, and chooses
 * tiles and buffers. The graph may be destroyed afterwards. */
CLF_EXPORT clf_status clf_plan_create(const clf_graph *graph, const clf_image *const *inputs,
                                      size_t input_count, const clf_plan_options *options,
                                      clf_plan **plan, clf_error *err);
/* The same without a graph, for a pipeline from @in to its last chain. */
CLF_EXPORT clf_status clf_plan_from_text(clf_context *ctx, const char *pipeline,
                                         const clf_image *in, const clf_plan_options *options,
                                         clf_plan **plan, clf_error *err);
CLF_EXPORT void clf_plan_destroy(clf_plan **plan);

/* The shape, type and metadata of an output, without samples; NULL past the last. */
CLF_EXPORT const clf_image *clf_plan_output(const clf_plan *plan, size_t index);

/* Whether planning for these inputs would give this plan again. They may differ in metadata that no
 * filter looked at. clf_plan_output_for then describes an output with their metadata, for
 * clf_image_free. Any thread may call these two. */
CLF_EXPORT bool clf_plan_suits(const clf_plan *plan, const clf_image *const *inputs,
                               size_t input_count);
CLF_EXPORT clf_status clf_plan_output_for(const clf_plan *plan, const clf_image *const *inputs,
                                          size_t input_count, size_t index, clf_image *output,
                                          clf_error *err);

/* Filters images of the planned shapes and types, and returns when the outputs are complete.
 * An output in host memory may overlap an input. */
CLF_EXPORT clf_status clf_plan_run(clf_plan *plan, const clf_image *const *inputs,
                                   size_t input_count, const clf_image *const *outputs,
                                   size_t output_count, const clf_run_options *options,
                                   clf_error *err);

/* Starts such a run, and returns at once. The samples must be left alone until clf_plan_wait has
 * returned for it, or the plan is destroyed. It fails if `frames_in_flight` are waiting already. */
CLF_EXPORT clf_status clf_plan_submit(clf_plan *plan, const clf_image *const *inputs,
                                      size_t input_count, const clf_image *const *outputs,
                                      size_t output_count, clf_error *err);
/* Waits for the oldest submitted run, and gives its notes and its status. The others go on. */
CLF_EXPORT clf_status clf_plan_wait(clf_plan *plan, clf_error *err);
/* Whether that run is done, so that there would be no wait. */
CLF_EXPORT bool clf_plan_ready(clf_plan *plan);

/* Describes the tiles, stages and kernels, for people to read. */
CLF_EXPORT const char *clf_plan_explain(const clf_plan *plan);
CLF_EXPORT const clf_plan_stats *clf_plan_statistics(const clf_plan *plan);

/* The kernels that were chosen for a stage. Filters may have added stages of their own. */
typedef struct clf_stage_info {
    size_t size;
    const struct clf_filter *filter;
    const char *variant; /* NULL for a pointwise filter */
    const int *tunables; /* in the descriptor's order; 0 for those that the variant does not use */
} clf_stage_info;

/* NULL past the last. */
CLF_EXPORT const clf_stage_info *clf_plan_stage(const clf_plan *plan, size_t index);

/* Saves those choices in the tuning file, for such work on this device in later contexts. */
CLF_EXPORT clf_status clf_plan_save_tuning(const clf_plan *plan, clf_error *err);

/* ---- One image over many processes -------------------------------------------------------- */

/* A graph of one output runs in phases: one for each image that a stage needs whole, such as a
 * noise level, and the last for the output. A plan with the `phase` option is created from the
 * shapes of the graph's whole inputs. It runs on those inputs, followed by the results of the
 * earlier phases. It takes one device, and none before it first runs. */

/* The part of an input that `box` of an output depends on, which is empty if there is none. With
 * wrapped borders it can reach past the image, whose far side is then meant. */
CLF_EXPORT clf_status clf_plan_dependency(clf_plan *plan, size_t output, const clf_box *box,
                                          size_t input, clf_box *needed, clf_error *err);

/* A box of an output starts on multiples of these, and ends on them or at the image's edge. */
CLF_EXPORT void clf_plan_alignment(const clf_plan *plan, size_t output,
                                   int64_t alignment[CLF_AXES]);

/* Computes a box of a phase's result. Each input, in host memory, is just the box's dependency, and
 * is ignored where that is empty. With wrapped borders the box must fit the device in one tile. */
CLF_EXPORT clf_status clf_plan_run_box(clf_plan *plan, const clf_box *box,
                                       const clf_image *const *inputs, size_t input_count,
                                       const clf_image *output, const clf_run_options *options,
                                       clf_error *err);

#ifdef __cplusplus
}
#endif

#endif
