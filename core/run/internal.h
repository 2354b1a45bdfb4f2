/* The state of one run, and the functions that work on it, from the lowest to the highest. */
#ifndef CLF_RUN_INTERNAL_H
#define CLF_RUN_INTERNAL_H

#include "run.h"

/* An image is resident if the device can reach it without a transfer. It then lies in one of the
 * host's buffers, in host memory that the device shares, or in a schedule's storage. A placement
 * with no memory means that an image is not resident. */

typedef struct stream stream;

/* This is the state of an image that moves in bands. The arrays go by the buffers of its ring. */
typedef struct band_state {
    band_ring *ring;                /* NULL if the image moves in another way */
    span slices[BAND_BUFFERS];      /* A buffer holds these, or will once its transfer is done. */
    cl_event pending[BAND_BUFFERS]; /* This transfer still uses the buffer, unless it is NULL. */
} band_state;

/* A binding is one of the host's images during a run. */
typedef struct binding {
    const node *node;
    bool is_output;
    clf_image image;          /* For a streamed image, this is the current slab. */
    int64_t corner[CLF_AXES]; /* `image` starts at this position of the node. */
    bool sticks_out;          /* `image` reaches past an edge of the node, to its far side. */
    stream *stream;           /* NULL unless the image has a region callback */
    slab_plan slabs;          /* of a stream, in the current pass */
    band_state bands;

    placement resident;
    bool is_used_in_place; /* `resident` wraps the image's own host memory. */
    bool is_overwritten;   /* This input shares memory with an output, and has no snapshot. */
    /* An output that overlaps an input in a buffer is resident in a stand-in, and ends up here. */
    placement destination;
} binding;

/* Returns whether a binding is an output that is simply one of the inputs. No kernel computes such
 * an output, so its memory cannot stand in for the node, and the samples must be copied there. */
static inline bool is_copy_of_input(const binding *bound)
{
    return bound->is_output && !bound->node->producer;
}

/* This is a materialised image on the host, from the pass that makes it to the last that reads it.
 */
typedef struct host_image {
    binding bound;
    /* For a total, this says by box of partial results whether the first has come. */
    bool *has_part;
} host_image;

/* The devices of a run share one store. */
typedef struct host_store {
    host_image *images;  /* by node */
    os_mutex merge_lock; /* This guards the totals while a pass reduces. */
} host_store;

/* This is what one device knows of one node during a run. */
typedef struct image_state {
    placement resident;     /* This is all of the image that is resident. */
    placement in_tile;      /* The image's region in the current tile lies here. */
    double *values;         /* This is the host's copy, once a plugin has needed the samples. */
    const pass *filled_for; /* An image that is uploaded once lies in this pass's buffer. */
} image_state;

/* Work is counted in rough arithmetic operations, and only serves to estimate the progress. */
typedef struct progress {
    double total, done;
    double tile_end;       /* `done` will be this when the current tile is finished. */
    double seconds_queued; /* About this much has been queued since the last wait. */
} progress;

/* This is the state of a run on one device. Devices that share tiles each have their own, on a
 * thread of its own, and have only the bindings and the store in common. */
typedef struct run {
    const model *model;
    const clf_plan_options *plan_options;
    device *dev;
    schedule *schedule;
    stage_paces *paces;
    const run_request *request;
    binding *bindings; /* as the request's images */
    host_store *store;
    run_history *history; /* Only the first device has it. */
    bool shares_tiles;    /* Several devices take part, so none may use host memory in place. */

    arena memory;
    image_state *images;    /* by node */
    clf_box *regions;       /* of the current tile, by node */
    clf_box *slab_regions;  /* slabs.c looks at other tiles with these. */
    transfer_item *uploads; /* These wait to be started; there is at most one for each node. */
    size_t upload_count;
    LIST(char) part; /* A partial result is downloaded here. */
    progress progress;

    bool has_delivered;     /* Some part of an output has gone to the host. */
    bool has_broken_stream; /* A region callback has failed since then. */
    /* See run_outcome for these. */
    const task *failed_task;
    const char *give_up_cause, *memory_advice;
    clf_error *err;
} run;

/* ---- state.c ------------------------------------------------------------------------------ */

/* Starts the state of a run on one device. Call run_free afterwards, whatever the result. */
clf_status run_init(run *r, const run_device *on, const run_request *request, binding *bindings,
                    clf_error *err);
void run_free(run *r);

/* Returns whether a binding's memory can serve as the place of its node on the device. */
bool can_hold_node(const run *r, const binding *bound);

/* Finds the nodes that are resident in the host's images, once the bindings are open. */
void find_resident_images(run *r);

/* ---- transfers.c -------------------------------------------------------------------------- */

typedef enum direction { INTO_TILE, OUT_OF_TILE } direction;

/* Returns a binding for packed samples that hold a box of a node. */
binding packed_binding(const node *image, const clf_box *box, void *samples);

/* The host's image may be a slab or a box, and this counts a box's position from its corner. */
clf_box box_in_binding(clf_box box, const binding *host);

/* Moves samples between a place on the device and some channels of the host's memory. An upload
 * waits for start_uploads, which must come before its samples are used or overwritten. */
clf_status transfer(run *r, placement place, const binding *host, channel_list channels,
                    direction way);

/* Starts the waiting uploads together, which is faster if their images lie interleaved. */
clf_status start_uploads(run *r);

/* Tells a profile how long something took that began at `start`, and is no kernel. */
clf_status profile_transfer(run *r, const char *what, double start);

/* ---- host_stage.c ------------------------------------------------------------------------- */

/* Lets a stage's filter report on its first output, which is packed in the host's memory. */
clf_status report_from_host(run *r, const stage *s, const void *samples);

/* Computes a stage that has `on_host`. Those of its images that have no home on the host must have
 * their places in the tile. */
clf_status run_host_stage(run *r, const stage *s);

/* ---- materialised.c. A pass is given by its index, which is the same on all devices. ------ */

/* Gives the run an empty store. Call store_free afterwards, whatever the result. */
clf_status store_init(run *r, host_store *store);
void store_free(const run *r);

/* Makes room on the host for the targets of a pass that keeps them there. */
clf_status store_begin_pass(run *r, size_t index);

/* Downloads the current tile's partial result of a total, and merges it into that. */
clf_status store_merge(run *r, const pass *p, tile_index tile, const node *total);

/* Lets filters report on the pass's totals, and frees the images that no later pass reads. */
clf_status store_end_pass(run *r, size_t index);

/* Makes room on the run's device for the targets of a pass that keeps them there. */
clf_status storage_begin_pass(run *r, size_t index);

/* Frees the device memory that later passes do not need, if the passes take turns. */
void storage_end_pass(run *r, size_t index);

/* ---- stream.c ----------------------------------------------------------------------------- */

/* Makes a stream for an image that has a region callback. For an output, `*delivered` counts the
 * slices that the callback has taken. The stream leaves those out, and keeps the count. */
clf_status stream_create(const clf_image *image, int64_t *delivered, stream **made, clf_error *err);

/* Points an input's binding at the slab `now`, and waits if that is still being read. It also
 * starts to read the slab `next`, unless that is empty. Asking for the same slab again reads
 * nothing. */
clf_status stream_read(binding *bound, span now, span next, clf_error *err);

/* Points an output's binding at room for the slab `now`. */
clf_status stream_prepare(binding *bound, span now, clf_error *err);

/* Starts to hand the `finished` part of the prepared slab to the host. */
clf_status stream_write(stream *s, span finished, clf_error *err);

/* Waits for the stream's thread, and fails if any callback has failed. */
clf_status stream_wait(stream *s, clf_error *err);

/* Waits as stream_wait does, and frees the slabs, except one that holds just the slices `kept`. */
clf_status stream_rest(stream *s, span kept, clf_error *err);

/* Works as stream_wait does, but has the thread stop after its present callback. */
clf_status stream_stop(stream *s, clf_error *err);

/* Stops the thread and frees the stream, which may be NULL. */
void stream_destroy(stream *s);

/* ---- bands.c. These do nothing unless the schedule has bands. ----------------------------- */

/* Lets a binding move in bands if it can. It must know by now whether it is overwritten. */
clf_status bands_bind(run *r, binding *bound);

/* Makes each banded image resident for a layer, and starts to upload the bands that follow. */
clf_status bands_open(run *r, const pass *p, int64_t layer);

/* Starts to download what a finished layer has made. */
clf_status bands_close(run *r, const pass *p, int64_t layer);

/* Waits for all transfers of bands, and returns `status`, or else a new failure. */
clf_status bands_finish(run *r, clf_status status);

/* ---- bindings.c --------------------------------------------------------------------------- */

/* Fills in a binding for each of the request's images. */
void bindings_init(const model *m, const run_request *request, binding *bindings);

/* Creates the streams, and makes resident each other image that the device can use in place. */
clf_status bindings_open(run *r);

/* Sets `resident` for a binding's present image. */
clf_status binding_make_resident(run *r, binding *bound);

/* Gives the host its memory back, if the device was using it in place. */
clf_status binding_end_use_in_place(run *r, binding *bound, clf_error *err);

/* Copies each output that has a stand-in to the host's buffer. Call it after the last pass. */
clf_status bindings_deliver_stand_ins(run *r);

/* Waits for the device and for the streams, and releases all bindings. Returns `status`, which is
 * that of the run so far, or else a new failure. */
clf_status bindings_close(run *r, clf_status status);

/* ---- slabs.c ------------------------------------------------------------------------------ */

/* Plans the slabs of a pass, and frees those of the pass before. */
clf_status slabs_begin_pass(run *r, const pass *p);

/* Returns whether the pass reads or writes some image that is streamed. */
bool has_slabs(const run *r, const pass *p);

/* Gives each streamed image the slab that a layer needs. */
clf_status slabs_open(run *r, const pass *p, int64_t layer);

/* Takes the slabs back from the device after a layer, and writes those of outputs. */
clf_status slabs_close(run *r, const pass *p, int64_t layer);

/* ---- pacing.c ----------------------------------------------------------------------------- */

/* Counts some work as done, and tells the host. It fails if the host cancels the run. */
clf_status progress_advance(run *r, double work);

/* Launches a kernel whose arguments are set, in parts if it would take too long. `*seconds` gets
 * its time on the device, but only if the run is being profiled. */
clf_status launch_paced(run *r, const launch *l, pace *known, double *seconds);

/* ---- launch.c ----------------------------------------------------------------------------- */

/* Records and launches a task for the current tile, and lets its filter report on the result. */
clf_status run_task(run *r, pass *p, task *t);

/* ---- tile.c ------------------------------------------------------------------------------- */

/* Computes one tile of a pass: it brings in the sources, runs the tasks, and delivers the outputs.
 */
clf_status run_tile(run *r, pass *p, tile_index tile);

/* ---- multi_device.c ----------------------------------------------------------------------- */

/* A team is the devices of a run other than the first, whose state is `r` in these functions. */
typedef struct team team;

/* Makes a team of `count` devices. Call team_destroy afterwards, whatever the result. */
clf_status team_create(const run *r, const run_device *others, size_t count, team **made);

/* Frees a team, which may be NULL. After a failure it first waits for the devices. */
void team_destroy(team *others, bool has_failed);

/* Computes the tiles of a pass with the numbers in `tiles` on all devices. */
clf_status team_run_tiles(run *r, team *others, size_t pass_index, span tiles);

/* Copies the images that a pass has kept on the first device to the others that will read them, and
 * lets those end the pass too. */
clf_status team_end_pass(const run *r, team *others, size_t pass_index);

#endif
