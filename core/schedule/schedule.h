/* A schedule is how one device computes a model: which stages are fused into tasks, in which passes
 * and tiles the tasks run, and which buffers hold the images meanwhile.
 *
 * A schedule only reads its model. When a run fails and something must be given up, the schedule is
 * thrown away and a new one is made.
 *
 * Making a schedule does not touch the device. Its buffers are only planned, and the first run that
 * needs one allocates it. Runs hold the device's lock, which thus guards the schedule too.
 */
#ifndef CLF_SCHEDULE_H
#define CLF_SCHEDULE_H

#include "record/record.h"

/* ---- Passes ------------------------------------------------------------------------------- */

/* A grid cuts the box that a pass computes into tiles. Tiles at the far edges may be smaller. */
typedef struct tile_grid {
    clf_box box;
    int64_t tile[CLF_AXES]; /* the extents of one tile */
} tile_grid;

/* This says which tile of a grid is meant, by its number along each axis. */
typedef struct tile_index {
    int64_t along[CLF_AXES];
} tile_index;

/* This says where a materialised image is kept. All other images have no home. */
typedef enum image_home { NO_HOME, ON_DEVICE, ON_HOST } image_home;

/* This is an image that a pass reads or writes. */
typedef struct pass_image {
    const node *node;
    bool is_source;        /* The pass does not compute it, but gets it from outside. */
    bool is_target;        /* The pass exists to make it. */
    image_home home;       /* See `materialised_image`. */
    bool stays_on_host;    /* The host does the work of all tasks that touch it. */
    bool is_uploaded_once; /* It is kept on the host, and every tile needs all of it. */
    int buffer;            /* This one of the pass's buffers holds its region; -1 if none need. */
    int64_t largest[CLF_AXES]; /* Its region is no larger than this in any tile. */
} pass_image;

typedef struct pass_buffer {
    size_t planned_bytes;
    allocation block;
} pass_buffer;

/* A pass makes its targets tile by tile. For each tile it runs all of its tasks, so the images in
 * between exist only a tile at a time, and never leave the device. */
typedef struct pass {
    LIST(task *) tasks; /* in the order in which they run */
    LIST(pass_image) images;
    image_home home; /* of its targets, which are the model's outputs if they have none */
    /* Its targets are the totals of reductions. Its grid covers their domain, and each tile gives a
     * partial result. */
    bool reduces;
    tile_grid grid;
    int64_t alignment[CLF_AXES]; /* Its tiles start on multiples of this. */
    LIST(pass_buffer) buffers;   /* Images whose lifetimes do not overlap share one. */
    pass_buffer scratch[MAX_SCRATCH];
    uint64_t memory, largest_buffer; /* in bytes */
    uint64_t constant_memory;        /* This part of `memory` holds its tasks' constants. */
    double tile_work;                /* This weighs a full-sized tile in the progress. */
} pass;

/* Returns whether a pass makes materialised images, and not the model's outputs. */
static inline bool materialises(const pass *p)
{
    return p->home != NO_HOME;
}

/* Returns whether several devices can share a pass's tiles, whose results must meet on the host. */
static inline bool can_be_shared(const pass *p)
{
    return p->home != ON_DEVICE;
}

/* Returns whether an image of the pass is materialised, and by another pass than this one. */
static inline bool was_materialised_earlier(const pass *p, const pass_image *image)
{
    return image->home != NO_HOME && !(materialises(p) && image->is_target);
}

/* ---- Schedules (schedule.c) --------------------------------------------------------------- */

/* All of these must outlive the schedule. */
typedef struct schedule_inputs {
    const model *model;
    const device_facts *facts;
    const clf_plan_options *options;
    kernel_choice *choices; /* by stage; scheduling chooses their variants and tunables */
    uint64_t budget;        /* of device memory, in bytes */
    /* Images may be kept in this much host memory by choice, if the options set no limit. */
    uint64_t spare_host_memory;
    const clf_box *box;   /* Only this box of node_of_boxes is wanted. NULL for all outputs. */
    bool has_host_images; /* None of a run's images will be in a buffer. */
} schedule_inputs;

/* When the work is tiled, some images are materialised: a pass makes them whole, and keeps them for
 * later passes. passes.c says which must be, and cuts.c chooses further ones that save work. */
typedef struct materialised_image {
    image_home home;
    size_t first_pass, last_pass; /* These make it, and read it last. */
    allocation storage;           /* for one on the device; those on the host belong to the run */
} materialised_image;

/* An image that moves in bands has so many buffers, which its bands take in turn. */
enum { BAND_BUFFERS = 4 };

typedef struct band_ring {
    size_t planned_bytes; /* of each buffer; 0 if the image does not move in bands */
    allocation buffers[BAND_BUFFERS];
} band_ring;

typedef struct schedule {
    schedule_inputs given;
    task *task_by_stage; /* The entry of a stage that is fused into another is not used. */
    LIST(task *) tasks;  /* Each comes after those that it reads from. */
    materialised_image *materialised; /* by node */
    LIST(pass) passes;                /* Those that make outputs come last. */
    /* A run frees each pass's buffers after the pass, and each materialised image after its last
     * use. So each pass has the whole budget, but each run allocates anew. */
    bool takes_turns;
    uint64_t memory, tile_count; /* of all passes together */
    double halo_factor; /* Its passes do so many times the work that they would in one tile each. */
    /* An output that overlaps an input in a buffer is computed here first. Only a run shows that
     * need, so this memory is not planned. */
    allocation stand_ins[MAX_GRAPH_PORTS];
    bool has_bands; /* It has one pass, whose tiles are bands; see bands.c. */
    band_ring band_rings[2 * MAX_GRAPH_PORTS]; /* by the host's image */
} schedule;

/* Chooses kernels, fusion, passes and tiles. If all fits the budget there is one pass of one tile,
 * unless `must_be_tileable` asks for passes whose tiles can be cut further. `*made` is NULL after a
 * failure. */
clf_status schedule_create(const schedule_inputs *given, bool must_be_tileable, schedule **made,
                           clf_error *err);

/* Makes a schedule with the same passes as a tileable one of another device. */
clf_status schedule_create_like(const schedule_inputs *given, const schedule *other,
                                schedule **made, clf_error *err);

/* Frees a schedule with its device memory, and sets the pointer to NULL. It may be NULL already. */
void schedule_destroy(schedule **handle);

/* Adapts a schedule of one tile to a change of `given.box`, and keeps its buffers and constants.
 * Returns false if it cannot, and the schedule is then fit only to be destroyed. */
bool schedule_follow_box(schedule *sched);

/* Gives the tileable schedules of several devices the same tiles in the passes that can be shared,
 * and enough of them to keep all devices busy. */
clf_status schedules_share_tiles(schedule *const *schedules, size_t count, clf_error *err);

/* Frees a pass's buffers and scratch memory, which the next run allocates again (passes.c). */
void pass_release_buffers(pass *p);

/* Warns if the schedule exceeds the host's budget, or if its tiles waste much work. Returns whether
 * it has warned (warnings.c). */
bool warn_of_costs(const schedule *sched, const warnings *sink);

/* ---- Advice on memory (budget.c) ---------------------------------------------------------- */

/* Returns the text that one of the pass's stages has given clf_set_memory_advice, or NULL. */
const char *advice_of_pass(const pass *p);

/* If `status` is a lack of memory, ends its message with `advice`, which may be NULL. Returns
 * `status`. */
clf_status add_memory_advice(clf_error *err, clf_status status, const char *advice);

/* ---- Selections that the host makes (host_channels.c) ------------------------------------- */

/* Returns whether a task has no kernel. It is then a selection that takes place in transfers and
 * host copies, or a stage that its filter computes on the host. */
bool is_done_by_host(const pass *p, const task *t);

/* Returns whether some pass leaves this image on the host, or any image if `image` is NULL. */
bool keeps_on_host(const schedule *sched, const node *image);

/* ---- Tiles and their regions (tiles.c) ---------------------------------------------------- */

/* Returns the grid that covers a box with one tile. */
tile_grid single_tile(const clf_box *box);

/* Returns the number of tiles along one axis. */
int64_t tiles_along(const tile_grid *grid, int axis);

/* Returns the number of all tiles. */
int64_t tile_total(const tile_grid *grid);

/* Returns the tile with this number. Tiles are numbered from 0, with x fastest. */
tile_index tile_at(const tile_grid *grid, int64_t number);

/* Returns the work of a whole pass. */
double pass_work(const pass *p);

/* Returns what the pass knows of a node, or NULL if the node has no part in it. */
pass_image *pass_find(const pass *p, const node *image);

/* Sets the entries of `regions` that belong to the pass's images to what one tile needs of them.
 * `grid` is the pass's own, or another that is being tried. */
void regions_for_tile(const pass *p, const tile_grid *grid, tile_index tile, clf_box *regions);

/* Returns whether some task of the pass transposes or warps an input. */
bool pass_mixes_axes(const pass *p);

/* Returns whether the pass takes an input of the model from the host. It does not if an earlier
 * pass has materialised that input. */
bool pass_reads_input(const pass *p, const node *input);

/* Returns whether the pass delivers an output of the model to the host. */
bool pass_writes_output(const pass *p, const node *output);

/* Returns whether the pass reads or writes the host's image with this index. */
bool pass_uses_host_image(const model *m, const pass *p, size_t index);

/* Returns the axis along which an image streams: z for a volume, and y for a single slice. */
static inline int stream_axis(const int64_t extent[CLF_AXES])
{
    return extent[CLF_Z] > 1 ? CLF_Z : CLF_Y;
}

/* ---- Slabs (slabs.c) ---------------------------------------------------------------------- */

/* A layer is all tiles of a pass that lie at one position along its grid's streaming axis. They
 * have consecutive numbers, and share one slab of each streamed image. In these functions `regions`
 * is scratch memory. */

/* Returns the number of a pass's layers. */
int64_t layer_count(const pass *p);

/* Returns the slices of a streamed image that a layer needs. */
span slab_for_layer(const pass *p, int64_t layer, const node *image, clf_box *regions);

/* Returns the slices of an output that a layer is responsible for, which leaves out any halo. */
span own_slices(const pass *p, int64_t layer, const node *output);

/* Returns the packed size of so many of an image's slices. */
size_t bytes_of_slices(const node *image, int64_t count);

/* This sums up the slabs of an image over all layers. */
typedef struct slab_plan {
    span all;         /* Some layer needs each end of these slices. */
    int64_t thickest; /* No slab has more slices. */
    /* Two slabs would take more memory than `all`, so an input is read as that one slab. */
    bool is_one_slab;
} slab_plan;

slab_plan plan_slabs(const pass *p, const node *image, clf_box *regions);

/* ---- Bands (bands.c) ---------------------------------------------------------------------- */

/* A band is a layer of one tile, which is cut only so that transfers overlap the kernels. A band
 * that moves fewer bytes than this takes less time on the bus than its commands do. */
enum { LEAST_BAND_BYTES = 4 << 20, FEWEST_BANDS = 3 };

/* Cuts a tileable schedule of one tile into bands if that gains time, and then sets `has_bands`.
 * Otherwise the schedule is fit only to be destroyed. */
clf_status schedule_cut_into_bands(schedule *sched, clf_error *err);

/* ---- Descriptions (explain.c) ------------------------------------------------------------- */

/* Appends a line on a stage that no device has been chosen for. */
void explain_stage(text *out, const stage *s);

/* Appends the passes, with their tiles, tasks and launches. */
void explain_schedule(text *out, const schedule *sched);

typedef struct task_label {
    char chars[256];
} task_label;

/* Returns a task's name for a profile, such as "gaussian+relu". */
task_label describe_task(const task *t);

#endif
