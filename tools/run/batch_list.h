/* The list of a batch's jobs, which is made from the patterns in the command. */
#ifndef CLF_RUN_BATCH_LIST_H
#define CLF_RUN_BATCH_LIST_H

#include "command.h"

typedef struct batch_job {
    char *name;   /* what {name} stands for */
    char **paths; /* the inputs, and then the outputs; of numbered files, the first */
    /* The job's primary input is another job's output from an earlier run, so it is dropped. */
    bool is_earlier_output;
} batch_job;

typedef struct batch_list {
    const job_files *patterns;
    size_t path_count; /* the length of each job's `paths` */
    size_t primary;    /* the index of the input whose matches give the jobs their names */
    batch_job *jobs;
    size_t count;
} batch_list;

/* Returns whether the command asks for a batch, by a pattern or by an option for batches. */
bool is_batch(const command *cmd);

/* Lists the jobs in the byte order of their primary inputs, so that every machine cuts the same
 * shards. It fails if jobs would overwrite each other's files. Call batch_list_free even then. */
clf_status batch_list_make(const command *cmd, batch_list *list, clf_error *err);

/* Fills `files` with the paths of one job. The paths still belong to the list. */
void batch_job_files(const batch_list *list, const batch_job *listed, job_files *files);

/* Frees the jobs and their paths. */
void batch_list_free(batch_list *list);

#endif
