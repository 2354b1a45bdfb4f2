/* Carries out a schedule once, on the host's images.
 *
 * All that belongs to one run, such as where each image lies just now, is made when the run starts
 * and is gone when it returns.
 */
#ifndef CLF_RUN_H
#define CLF_RUN_H

#include "schedule/schedule.h"

/* A request is what the host asks of one run. */
typedef struct run_request {
    const clf_image *images; /* These are the inputs and then the outputs, checked and resolved. */
    const clf_box *boxes;    /* Each image is this box of its node. NULL if they are all whole. */
    clf_run_options options; /* Its numbers may be gone, so read the next field instead. */
    run_numbers numbers;
    warnings notes;   /* This hears what filters report. */
    bool is_enqueued; /* The run only queues its work, and must not wait for the device. */
} run_request;

/* A pace is how fast one of a stage's launches went when it was last timed; see pacing.c. */
typedef struct pace {
    cl_kernel kernel;
    double seconds_per_group;
} pace;

typedef struct stage_paces {
    LIST(pace) launches;
} stage_paces;

/* This is a device with what it needs for a run. The caller holds the device's lock. */
typedef struct run_device {
    device *dev;
    schedule *schedule;
    stage_paces *paces; /* by stage; they outlast the run, and even the schedule */
} run_device;

/* This is what earlier tries of a run leave for the next. It starts zeroed, and run_history_free
 * disposes of it. The arrays are indexed as the request's images. */
typedef struct run_history {
    /* These are copies of the inputs that outputs overwrite, from before the first try. */
    void *snapshots[MAX_GRAPH_PORTS];
    /* A streamed output's callback has taken so many slices, and must not get them again. */
    int64_t delivered[2 * MAX_GRAPH_PORTS];
    double progress; /* The host has heard this fraction, and must not hear a smaller one. */
} run_history;

void run_history_free(run_history *history);

/* This is what a run tells its caller, whether it has worked or not. */
typedef struct run_outcome {
    device_counts counts; /* of all its devices together */
    /* A kernel of this task could not be built or launched, or else this is NULL. */
    const task *failed_task;
    /* If that task's kernels have given up on the data instead, this is their cause. It lasts as
     * long as the task's recording. */
    const char *give_up_cause;
    const char *memory_advice; /* of the pass that has failed, or NULL */
    /* The host's images are still as they must be for another try. */
    bool can_start_over;
} run_outcome;

/* Runs the schedule of the first device. With more devices, whose schedules must have been through
 * schedules_share_tiles, all of them share the tiles. `err` must not be NULL. */
clf_status run_on_devices(const run_device *devices, size_t count, const run_request *request,
                          run_history *history, run_outcome *outcome, clf_error *err);

/* Returns whether a request's large inputs lie where bands can move them, and whether nothing else
 * in it stands against a schedule with bands (bands.c). */
bool suits_bands(device *dev, const model *m, const run_request *request);

/* Runs one task on whole images, outside any schedule (alone.c). `arrays` has the samples of its
 * inputs, by node. `results` gets those of its outputs, by port, in memory from `memory`. Kernels
 * that give up on these samples make it fail with CLF_ERROR_PLUGIN. */
clf_status run_task_alone(device *dev, task *t, const clf_array *arrays, arena *memory,
                          clf_array results[MAX_PORTS], clf_error *err);

/* ---- The filters' C references (reference.c) ---------------------------------------------- */

/* Computes a model on the host, and not on a device. */
clf_status run_reference(const model *m, const run_request *request, clf_error *err);

/* Computes one stage. `arrays` has an entry for each node, and those of the stage's outputs get new
 * samples from `memory`, which are not yet rounded to their type. NULL gives the initial `numbers`.
 */
clf_status reference_stage(const stage *s, const run_numbers *numbers, clf_array *arrays,
                           arena *memory, warnings notes, clf_error *err);

/* Makes an array of zeros with the extents and channels of a shape. */
clf_status array_create(const clf_shape *shape, arena *memory, clf_array *array, clf_error *err);

/* Rounds each sample as storing it in this type would. */
void array_round(const clf_array *array, clf_type type);

#endif
