/* One run of a plan. */
#ifndef CLF_RUN_H
#define CLF_RUN_H

#include "plan.h"

typedef struct stream stream;

/* A caller's image during one run. */
typedef struct binding {
    clf_image image;     /* for a stream, the current slab */
    placement home;      /* no memory if the image must be transferred */
    bool shares_host;    /* `home` is the image's own host memory */
    bool is_overwritten; /* an input, by an output */
    void *snapshot;      /* a private copy of such an input, for tiles */

    stream *stream;
    int64_t corner[CLF_AXES]; /* of the slab, or the box */
    bool sticks_out;          /* past an edge, to the far side */
} binding;

/* What the host asks of one run. */
typedef struct request {
    const clf_image *images; /* checked: the inputs, and then the outputs */
    const clf_box *boxes;    /* where they lie in the whole images; NULL if they are whole */
    clf_run_options options;
    warnings notes;
    bool is_queued; /* it must not wait for the device */
} request;

typedef struct run {
    clf_plan *plan;
    device *dev;
    clf_run_options options;
    binding *inputs, *outputs;
    double work, work_done, work_by_tile_end;
    double seconds_queued; /* expected, since the device was last waited for */
    bool is_queued;
    bool is_shared; /* between devices, which then use none of the host's memory in place */
    bool has_delivered;
    stage *culprit; /* whose kernel could not be had */
    clf_error *err;
} run;

/* request.c, lanes.c */
bool uses_buffers(const clf_plan *plan, const request *asked);
clf_status run_request(clf_plan *plan, const request *asked, clf_error *err);
clf_status run_in_lane(clf_plan *plan, const request *asked, clf_error *err);
/* Holds the lock of the plan's device, or of all that share its tiles. */
clf_status run_exclusively(clf_plan *plan, const request *asked, clf_error *err);

/* retreat.c. After a failure, gives up one more thing for the next fit; false if none is left. */
bool retreat(const run *r, size_t devices, clf_status status);
/* Warns of what was given up, or takes it back. */
void retreat_end(clf_plan *plan, size_t devices, bool has_worked);

/* run.c, team.c */
clf_status run_passes(run *r);
clf_status find_homes(const run *r);
clf_status tile_compute(run *r, pass *p, const int64_t index[CLF_AXES]);
double pass_work(const pass *p);
/* Runs the passes that make the outputs, which come last. */
clf_status team_run(run *r, size_t first_pass);

/* bind.c. `checked` gets the inputs and then the outputs, with every default filled in. */
clf_status images_check(const clf_plan *plan, const clf_image *const *inputs, size_t input_count,
                        const clf_image *const *outputs, size_t output_count, clf_image *checked,
                        clf_error *err);
/* The same for a box of a phase's output. `boxes` gets what each image holds. */
clf_status box_images_check(clf_plan *plan, const clf_box *box, const clf_image *const *inputs,
                            size_t input_count, const clf_image *output, clf_image *checked,
                            clf_box *boxes, clf_error *err);
clf_status bindings_place(run *r);
clf_status binding_find_home(run *r, binding *bound, bool is_output);
clf_status binding_unshare(run *r, binding *bound, bool is_output, clf_error *err);
/* Waits for the device and the streams, and gives the host its memory back. Returns `status` or a
 * new failure. */
clf_status bindings_release(run *r, clf_status status);

/* stream.c. The calls that take a binding point it at the slab `now`. */
clf_status stream_create(const clf_image *image, stream **made, clf_error *err);
/* Also starts to read `next`, unless that is empty. */
clf_status stream_read(binding *bound, span now, span next, clf_error *err);
clf_status stream_prepare(binding *bound, span now, clf_error *err);
/* Starts to write a part of the prepared slab. */
clf_status stream_write(stream *s, span finished, clf_error *err);
clf_status stream_wait(stream *s, clf_error *err);
void stream_destroy(stream *s);

/* slabs.c: before and after each tile */
clf_status slabs_open(run *r, const pass *p, const int64_t index[CLF_AXES]);
clf_status slabs_close(run *r, const pass *p, const int64_t index[CLF_AXES]);
/* How many tiles in a row have the same slabs. */
int64_t tiles_a_slab(const run *r, const pass *p);

/* execute.c: launches one stage for the current tile */
clf_status execute_stage(run *r, pass *p, stage *s);
/* Lets a stage that reports see its output. */
clf_status execute_report(const run *r, stage *s);

/* pacing.c. The kernel has its arguments; `seconds` is only complete for a profile. */
clf_status launch_paced(run *r, const launch *l, pace *known, double *seconds);
/* Fails if the caller cancels. */
clf_status progress_advance(run *r, double work);

/* reference.c */
clf_status run_reference(run *r);

#endif
