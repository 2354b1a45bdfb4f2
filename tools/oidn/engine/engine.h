/* The engine does the work behind OIDN's objects, and knows nothing of OIDN's interface.
 *
 * Hosts make and release devices and filters freely, some for every frame. So whatever is slow to
 * make belongs to the process and not to those objects: one clfilter context, and a cache of plans.
 * All functions here are thread-safe.
 */
#ifndef CLF_OIDN_ENGINE_H
#define CLF_OIDN_ENGINE_H

#include <clfilter/clfilter.h>

#define OUT_OF_MEMORY(err) CLF_FAIL(err, CLF_ERROR_MEMORY, "out of host memory")

/* ---- The context (context.c) -------------------------------------------------------------- */

typedef struct engine {
    clf_context *context;
    const clf_device_info *device;
    char name[256]; /* Hosts show this as the name of the physical device. */
} engine;

/* Starts OpenCL and opens the best device, unless that has been done already. */
clf_status engine_start(clf_error *err);

/* Returns the process's engine, once engine_start has succeeded. */
const engine *the_engine(void);

/* Prints a line on standard error, with the library's name before it. */
CLF_PRINTF(1, 2)
void print_diagnostic(const char *format, ...);

/* Prints a fault of the installation, the first time that there is one. Some hosts never ask for
 * errors, and their users would otherwise get a noisy or black picture with no word of why. */
void print_setup_fault(const clf_error *err);

/* ---- Recipes (recipe.c) ------------------------------------------------------------------- */

/* These index a filter's images. The main image is the one that is denoised: the colour, or else an
 * albedo or a normal that is filtered alone. */
enum { MAIN, ALBEDO, NORMAL, OUTPUT, ROLES };

typedef struct pixel_format {
    clf_type type;
    int channels; /* This is 0 for a guide that is absent. */
} pixel_format;

/* A recipe holds everything that a plan depends on. Pointers and strides are not part of it. */
typedef struct recipe {
    /* These static strings are arguments of `denoise`. `model` is NULL for the mode's usual one. */
    const char *mode, *quality, *model;
    bool has_clean_guides;
    bool has_scale; /* Each run gives a scale, in place of the automatic exposure. */
    int64_t width, height;
    pixel_format formats[ROLES];
    /* This bounds the plan's device memory, in bytes, unless that would need tiny tiles. */
    uint64_t memory;
    const void *weights; /* This is the host's own TZA file, or NULL. */
    size_t weight_bytes;
} recipe;

bool recipes_are_equal(const recipe *a, const recipe *b);

/* Plans a recipe. The plan's inputs are the main image and the guides that are present, and its
 * number "scale" exists if the recipe has one. The host's own weights fail with CLF_ERROR_USAGE if
 * they are malformed. */
clf_status recipe_plan(const recipe *r, clf_plan **plan, clf_error *err);

/* ---- The cache of plans (plan_cache.c) ---------------------------------------------------- */

/* A denoiser is a recipe that has been planned. All filters with that recipe share it. Its plan may
 * be dropped to make room, and is then made again when it next runs. */
typedef struct denoiser denoiser;

/* Finds or makes the denoiser for a recipe, whose weights it copies. It lowers the recipe's
 * `memory` to what the cache allows. */
clf_status denoiser_acquire(const recipe *wanted, denoiser **found, clf_error *err);

/* Gives up a denoiser, which stays in the cache. `d` may be NULL. */
void denoiser_release(denoiser *d);

/* Runs a denoiser. The images are indexed by role, and absent guides have no channels. */
clf_status denoiser_run(denoiser *d, const clf_image images[ROLES], const clf_run_options *options,
                        clf_error *err);

/* Drops all plans, to free their device memory. */
void drop_cached_plans(void);

/* ---- Memory (memory.c) -------------------------------------------------------------------- */

/* Every block has an address in host memory, so that a host can pass any buffer around as a
 * pointer. For a block on the device, that address is of a shadow: host memory of the same size,
 * which is touched only for images whose layout the device cannot work on. */
typedef struct memory_block memory_block;

/* Allocates a block of at least one byte. A device that shares the host's memory gets host memory,
 * whatever `is_for_device` says. */
clf_status memory_block_allocate(size_t bytes, bool is_for_device, memory_block **block,
                                 clf_error *err);
void memory_block_free(memory_block *block);
char *memory_block_address(const memory_block *block);

/* Returns the device buffer whose shadow holds an address, and gives the offset in it. Returns
 * NULL for ordinary host memory. */
clf_buffer *find_device_buffer(const void *address, size_t *offset);

/* These copy between host memory and the bytes at an address, which may be a shadow's. */
clf_status memory_read(const void *address, void *to, size_t bytes, clf_error *err);
clf_status memory_write(void *address, const void *from, size_t bytes, clf_error *err);

/* ---- Executions (execution.c) ------------------------------------------------------------- */

/* An execution is one run of a denoiser, with all that may differ from run to run. */
typedef struct execution {
    denoiser *denoiser;
    clf_image images[ROLES]; /* Each has its strides, and a `data` that may point into a shadow. */
    bool has_scale;
    double scale;
    bool (*progress)(void *user, double fraction);
    void *user;
} execution;

clf_status execution_run(const execution *e, clf_error *err);

int64_t bytes_per_pixel(const clf_image *image);

/* Returns the distance from an image's first byte to the end of its last pixel. */
size_t spanned_bytes(const clf_image *image);

/* ---- Queues (queue.c) --------------------------------------------------------------------- */

/* A queue runs jobs in order on a thread of its own, which it starts for the first of them. */
typedef struct job_queue job_queue;
typedef clf_status job_function(const void *arguments, clf_error *err);

/* Returns NULL if out of memory. */
job_queue *job_queue_create(void);

/* Waits for the jobs, and frees the queue. */
void job_queue_destroy(job_queue *queue);

/* Adds a job, with a copy of the `bytes` of its arguments. */
clf_status job_queue_add(job_queue *queue, job_function *run, const void *arguments, size_t bytes,
                         clf_error *err);

/* Waits until the jobs that were added before this call are done. */
void job_queue_wait(job_queue *queue);

/* Waits as job_queue_wait does, and returns the first failure of a job since the last such call. */
clf_status job_queue_finish(job_queue *queue, clf_error *err);

#endif
