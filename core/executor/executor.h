/* An executor keeps what runs of a model need from one run to the next: a schedule for each of its
 * devices, and what has been learnt about them. If a run fails, the executor gives something up,
 * makes new schedules and tries again.
 *
 * An executor does one run at a time, and its devices share that run's tiles. So a plan normally
 * has one executor with all devices. With frames in flight it has one executor for each device
 * instead, and each of them takes whole frames.
 */
#ifndef CLF_EXECUTOR_H
#define CLF_EXECUTOR_H

#include "verify/verify.h"

#include <stdatomic.h>

/* This is what all executors of a plan have in common. Only `has_given_up` changes. */
typedef struct plan_settings {
    const model *model;
    clf_plan_options options;
    plan_tuning tuning;
    check_settings check;
    warnings sink;
    /* This says by stage whether the user has heard that its kernels gave up on the data. With
     * frames in flight, each device's executor finds that out for itself. */
    atomic_bool *has_given_up;
} plan_settings;

/* What is given up after a failure counts only once a try has worked without it. Until then these
 * keep the cause, for the warning, and what to go back to if no try works. */
typedef struct stage_fallback {
    char *cause, *give_up_cause;
    restrictions confirmed;
} stage_fallback;

typedef struct budget_fallback {
    char *cause;
    uint64_t confirmed;
} budget_fallback;

/* A replica is an executor's share of one device. */
typedef struct replica {
    device *dev;             /* NULL until executor_attach */
    schedule *schedule;      /* NULL if there is none yet, or if the device takes no part */
    uint64_t reduced_budget; /* This replaces the plan's memory budget, unless it is 0. */
    bool is_checked;         /* The schedule's tasks have passed the self-check, or need none. */
    budget_fallback budget_fallback;
    warnings notes; /* These are the current run's. Only the first replica's go anywhere. */

    /* These have an entry for each stage, and outlast the schedules. */
    kernel_choice *choices;
    stage_paces *paces;
    stage_fallback *fallbacks;
} replica;

/* Once an executor has its devices, their locks guard it. */
typedef struct executor {
    const plan_settings *settings;
    arena memory;
    replica *replicas; /* The first does the work that is not shared. */
    size_t replica_count;
    bool is_scheduled;   /* The schedules agree with the restrictions, the budgets and the box. */
    bool shares_tiles;   /* The other replicas have schedules too. */
    bool is_for_buffers; /* The schedules leave no selection to the host. */
    bool is_for_bands;   /* The schedule has bands, if they gain time. */
    bool has_no_use_for_bands; /* A schedule has shown that they do not. */
    bool has_warned;           /* The user has been told that a schedule is slow or too large. */
    clf_box box; /* In a plan of one phase, this is the box of the output to compute. */
    clf_plan_stats stats;

    /* These serve frames in flight, and do not change once they are set; see transfer_slots.c. */
    size_t slot_count;
    clf_buffer *slot_buffers; /* for each image of each slot; NULL if runs use the host's images */
    uint64_t slot_memory;     /* Those buffers take this much of the budget. */
    /* A fallback has needed that memory too, so runs no longer use the buffers. */
    atomic_bool has_lost_slot_buffers;
} executor;

/* ---- Executors (executor.c) --------------------------------------------------------------- */

/* Prepares a zeroed executor, which has no devices yet. `notes` hears the filters until the first
 * run. Call executor_free whatever the result. */
clf_status executor_init(executor *e, const plan_settings *settings, size_t replica_count,
                         warnings notes, clf_error *err);

/* Frees all that the executor holds. No run may be under way. */
void executor_free(executor *e);

/* Gives the replicas the devices from `first` on, one each. */
void executor_attach(executor *e, device *first);

/* Throws away any schedules, and makes new ones. */
clf_status executor_schedule(executor *e, clf_error *err);

/* Sets the box for the next run of a phase. That run makes a new schedule if it must. */
void executor_set_box(executor *e, const clf_box *box);

/* Does one run, with further tries after failures that a fallback may cure. It holds the locks of
 * all its devices meanwhile, so any thread may call it. `err` must not be NULL. */
clf_status executor_run(executor *e, const run_request *request, clf_error *err);

/* ---- Frames in flight (transfer_slots.c) -------------------------------------------------- */

enum { MAX_SLOTS = 4 };

/* A transfer slot is the right to have a frame under way on a device, with a queue for its
 * transfers. The slot belongs to the thread that has marked it busy. */
typedef struct transfer_slot {
    transfer_queue transfers;
    bool is_busy;
} transfer_slot;

/* A context has one pool of slots, which all of its plans share. */
typedef struct slot_pool {
    os_mutex lock; /* This guards `is_busy`. */
    os_condition slot_freed;
    transfer_slot slots[MAX_DEVICES][MAX_SLOTS];
} slot_pool;

/* Prepares a zeroed pool. */
void slot_pool_init(slot_pool *pool);

/* Closes the slots' queues. Call it before their devices are closed. */
void slot_pool_free(slot_pool *pool);

/* Decides how many slots a scheduled executor with one device may use at once. */
clf_status executor_plan_slots(executor *e, clf_error *err);

/* Waits for a free slot, and does one run there. Executor i must have the context's device i. */
clf_status run_in_free_slot(slot_pool *pool, executor *executors, size_t count,
                            const run_request *request, clf_error *err);

#endif
