/* The state of one run, and the functions that work on it, from the lowest to the highest. */
#ifndef CLF_RUN_INTERNAL_H
#define CLF_RUN_INTERNAL_H

#include "run.h"

/* An image is resident if the device can reach it without a transfer. It then lies in one of the
 * host's buffers, in host memory that the device shares, or in a schedule's storage. A placement
 * with no memory means that an image is not resident. */

typedef struct stream stream;

/* A binding is one of the host's images during a run. */
typedef struct binding {
    const node *node;
    bool is_output;
    clf_image image;          /* For a streamed image, this is the current slab. */
    int64_t corner[CLF_AXES]; /* `image` starts at this position of the node. */
    bool sticks_out;          /* `image` reaches past an edge of the node, to its far side. */
    stream *stream;           /* NULL unless the image has a region callback */

    placement resident;
    bool is_used_in_place; /* `resident` wraps the image's own host memory. */
    bool is_overwritten;   /* This input shares memory with an output. */
    void *snapshot;        /* Such an input is copied here if it is read after a delivery. */
    /* An output that overlaps an input in a buffer is resident in a stand-in, and ends up here. */
    placement destination;
} binding;

/* Returns whether a binding is an output that is simply one of the inputs. No kernel computes such
 * an output, so its memory cannot stand in for the node, and the samples must be copied there. */
static inline bool is_copy_of_input(const binding *bound)
{
    return bound->is_output && !bound->node->producer;
}

/* This is what one device knows of one node during a run. */
typedef struct image_state {
    placement resident; /* This is all of the image that is resident. */
    placement in_tile;  /* The image's region in the current tile lies here. */
    double *values;     /* This is the host's copy, once a plugin has needed the samples. */
} image_state;

/* Work is counted in rough arithmetic operations, and only serves to estimate the progress. */
typedef struct progress {
    double total, done;
    double tile_end;       /* `done` will be this when the current tile is finished. */
    double seconds_queued; /* About this much has been queued since the last wait. */
} progress;

/* This is the state of a run on one device. Devices that share tiles each have their own, on a
 * thread of its own, and have only the bindings in common. */
typedef struct run {
    const model *model;
    const clf_plan_options *plan_options;
    device *dev;
    schedule *schedule;
    stage_paces *paces;
    const run_request *request;
    binding *bindings; /* as the request's images */
    bool shares_tiles; /* Several devices take part, so none may use host memory in place. */

    arena memory;
    image_state *images;    /* by node */
    clf_box *regions;       /* of the current tile, by node */
    clf_box *slab_regions;  /* slabs.c looks at other tiles with these. */
    transfer_item *uploads; /* These wait to be started; there is at most one for each node. */
    size_t upload_count;
    progress progress;

    bool has_delivered; /* Some part of an output has gone to the host. */
    const task *failed_task;
    clf_error *err;
} run;

/* ---- state.c ------------------------------------------------------------------------------ */

/* Starts the state of a run on one device. Call run_free afterwards, whatever the result. */
clf_status run_init(run *r, const run_device *on, const run_request *request, binding *bindings,
                    clf_error *err);
void run_free(run *r);

/* Finds where each node is resident, once the bindings are open, and allocates the storage of
 * materialised images. */
clf_status find_resident_images(run *r);

/* ---- stream.c ----------------------------------------------------------------------------- */

/* Makes a stream for an image that has a region callback. */
clf_status stream_create(const clf_image *image, stream **made, clf_error *err);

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

/* Stops the thread and frees the stream, which may be NULL. */
void stream_destroy(stream *s);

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

/* Gives each streamed image the slab that a tile needs. */
clf_status slabs_open(run *r, const pass *p, tile_index tile);

/* Takes the slabs back from the device after a tile, and writes those that are complete. */
clf_status slabs_close(run *r, const pass *p, tile_index tile);

/* Returns how many consecutive tiles use the same slabs. With no streams, all of them do. */
int64_t tiles_per_slab(const run *r, const pass *p);

/* ---- pacing.c ----------------------------------------------------------------------------- */

/* Returns the work of a whole pass. */
double pass_work(const pass *p);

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

/* Runs the passes from `first_pass` on, which make the outputs, on all `count` devices. `r` is the
 * run of the first device, and has done the earlier passes. */
clf_status share_passes(run *r, const run_device *devices, size_t count, size_t first_pass);

#endif
