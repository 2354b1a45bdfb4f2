#ifndef CLF_RUN_H
#define CLF_RUN_H

#include "common/cli.h"

#include <clfilter/io.h>
#include <clfilter/plugin.h>

#include <pthread.h>

enum { MAX_FILES = 64, MAX_NAME_BYTES = 64, MAX_JOBS = 1024 };

typedef enum action {
    FILTER,
    SHOW_HELP,
    SHOW_VERSION,
    LIST_FILTERS,
    DESCRIBE_FILTER,
    LIST_DEVICES,
    DESCRIBE_FILE,
} action;

/* The value of an option such as -i NAME=FILE. */
typedef struct named {
    char name[MAX_NAME_BYTES]; /* "" if none is given */
    const char *value;
} named;

typedef struct named_list {
    named at[MAX_FILES];
    size_t count;
} named_list;

typedef struct job_files {
    named_list inputs, outputs;
} job_files;

typedef struct command {
    action action;
    const char *subject; /* the filter or file to describe */
    job_files files;     /* for a batch, patterns */
    named_list axes, raw;
    char *pipeline, *plugin_path;
    char *expanded[2 * MAX_FILES]; /* paths that began with ~ */
    const char *pipeline_file, *device;
    const char *stray_file; /* where the pipeline should begin, as after an unquoted wildcard */
    clf_plan_options plan;
    int64_t repeats, quality, jobs, shard, shards;
    bool json, explain, profile, skips_existing;
} command;

/* command.c */
extern const char usage[];
clf_status command_parse(int argc, char **argv, command *cmd, clf_error *err);
void command_free(command *cmd);
/* Opens an input with the axes or raw layout that the command gives for it. */
clf_status command_open(const command *cmd, const named *input, clf_reader **reader,
                        clf_error *err);
/* Whether the path means standard input or output. */
bool is_pipe(const char *path);

/* pipeline.c */
clf_status pipeline_read(command *cmd, clf_error *err);
clf_status pipeline_build(clf_context *ctx, const command *cmd, clf_graph **graph, clf_error *err);
size_t output_count(const command *cmd);

/* planner.c. Any number of threads may borrow one plan. */
typedef struct kept_plan kept_plan;
typedef struct planner {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    uint64_t most_bytes_in_use; /* past this, a new plan waits for others to be returned */
    clf_graph *graph;
    kept_plan *latest;
    size_t plans_made;
} planner;

clf_status planner_borrow(planner *p, const clf_image *const *inputs, size_t count,
                          const clf_plan_options *options, clf_plan **plan, clf_error *err);
void planner_return(planner *p, const clf_plan *plan);
void planner_free(planner *p);

/* What all the jobs of a command share. */
typedef struct workshop {
    clf_context *ctx;
    const command *cmd;
    planner plans;
    size_t threads; /* that run jobs at once */
} workshop;

/* job.c: job_do takes all the steps. A job must be destroyed even if it could not be opened. */
typedef struct job job;
clf_status job_do(workshop *shop, const job_files *files, clf_error *err);
clf_status job_open(workshop *shop, const job_files *files, job **made, clf_error *err);
clf_status job_plan(job *j, clf_error *err);
/* Of one frame of its images. */
uint64_t job_bytes(const job *j);
clf_status job_run(job *j, clf_error *err);
void job_destroy(job **handle);

/* spares.c: as clf_image_allocate and clf_image_free, by way of this thread's spare images */
clf_status spare_allocate(const clf_image *shape, clf_image *image, clf_error *err);
void spare_keep(clf_image *image);
void spares_free(void);

/* batch_list.c, batch.c */
typedef struct batch_job {
    char *name, **paths; /* the inputs, and then the outputs */
    bool is_a_result;    /* of another job, in an earlier run */
} batch_job;

typedef struct batch_list {
    const job_files *patterns;
    size_t path_count, leader; /* which path names the jobs */
    batch_job *jobs;
    size_t count;
} batch_list;

bool is_batch(const command *cmd);
/* The list must be freed even after a failure. */
clf_status batch_list_make(const command *cmd, batch_list *list, clf_error *err);
void batch_job_files(const batch_list *list, const batch_job *listed, job_files *files);
void batch_job_free(const batch_list *list, batch_job *listed);
void batch_list_free(batch_list *list);
clf_status run_batch(workshop *shop, clf_error *err);

/* measure.c: --repeat and --profile, on a plan that has run once */
clf_status measure(clf_context *ctx, const command *cmd, clf_plan *plan, const clf_image *inputs,
                   const clf_image *outputs, clf_error *err);

/* signals.c */
typedef struct writer_set {
    clf_writer *at[MAX_FILES];
    struct writer_set *next;
} writer_set;

/* Call it before any other thread starts. */
void watch_signals(void);
/* Until they are closed, a signal abandons these writers. */
void guard_writers(writer_set *writers);
clf_status close_writers(writer_set *writers, bool commits, clf_error *err);

/* progress.c: notes on standard error, and a bar if that is a terminal and the work takes a while
 */
typedef struct note_topic {
    const char *file; /* in a batch */
    int64_t frame;    /* of a series, from 1 */
    bool is_muted;    /* while work is repeated to time it */
} note_topic;

/* What this thread's notes are about. */
extern _Thread_local note_topic topic;
void print_note(void *user, const char *message);

typedef struct progress_bar {
    int64_t frame, frames;
    double started, done_at_start, drawn;
} progress_bar;

void progress_show(progress_bar *bar, double done);
/* For the runs of a job's frames. */
clf_run_options progress_options(progress_bar *bar);
/* Wipes the bar, to make room for a message or the prompt. */
void progress_clear(void);

/* The four ways to look around, as text (look_text.c) or as JSON (look_json.c). */
typedef struct printer {
    clf_status (*filters)(const clf_context *ctx, clf_error *err);
    clf_status (*filter)(const clf_filter *filter, clf_error *err);
    clf_status (*devices)(clf_context *ctx, const clf_device_info *chosen, clf_error *err);
    clf_status (*file)(const char *path, const clf_file_info *info, clf_error *err);
} printer;

extern const printer text_printer, json_printer;
typedef const clf_port *port_finder(const clf_filter *filter, size_t index);
const char *param_type_name(clf_param_type type);
/* The metadata entries of a camera's frame that are arrays of double, and then NULL. */
extern const char *const camera_entries[];

#endif
