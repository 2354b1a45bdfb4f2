/* A job filters one set of input files into one set of output files. A plain command is one job,
 * and a batch is many. A job stays on the thread that opened it. */
#ifndef CLF_RUN_JOB_H
#define CLF_RUN_JOB_H

#include "command.h"
#include "losses.h"
#include "plan_cache.h"

#include <stdatomic.h>

/* What all the jobs of a command share. */
typedef struct session {
    clf_context *ctx;
    const command *cmd;
    plan_cache plans;
    loss_list losses;                    /* what the files that were written leave out */
    atomic_bool has_compressible_output; /* Some job has had an output that heeds --compress. */
    atomic_bool has_warned_of_memory;    /* Some job has had files that exceed --host-memory. */
    size_t threads;                      /* how many jobs run at once; 0 outside a batch */
} session;

typedef struct job job;

/* Takes a job through all of the steps below, from job_open to job_destroy. */
clf_status job_do(session *shared, const job_files *files, clf_error *err);

/* Opens the inputs and reads their headers. `files` must outlive the job. Call job_destroy even
 * if this fails. */
clf_status job_open(session *shared, const job_files *files, job **made, clf_error *err);

/* Borrows a plan for the inputs, which also tells the shapes of the outputs. */
clf_status job_plan(job *j, clf_error *err);

/* Returns the size of one frame of all the inputs and outputs of a planned job. */
uint64_t job_bytes(const job *j);

/* Filters every frame of a planned job and commits the outputs. It also carries out --explain,
 * --profile and --repeat. */
clf_status job_run(job *j, clf_error *err);

/* Closes the inputs, returns the plan, and leaves the images in this thread's image pool. Sets
 * `*handle` to NULL. */
void job_destroy(job **handle);

#endif
