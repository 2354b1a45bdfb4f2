#ifndef CLF_RUN_H
#define CLF_RUN_H

#include "common/cli.h"

#include <clfilter/io.h>
#include <clfilter/plugin.h>

enum { MAX_FILES = 64, MAX_NAME_BYTES = 64 };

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

typedef struct command {
    action action;
    const char *subject; /* the filter or file to describe */
    named_list inputs, outputs, axes, raw;
    char *pipeline, *plugin_path;
    const char *device;
    clf_plan_options plan;
    int64_t repeats, quality;
    bool json, explain, profile;
    bool is_repeating; /* the work, to time it; its notes have been heard */
    int64_t frame;     /* of a series, from 1, for the notes; 0 if there is none */
} command;

/* command.c */
extern const char usage[];
clf_status command_parse(int argc, char **argv, command *cmd, clf_error *err);
void command_free(command *cmd);
/* Opens an input with the axes or raw layout that the command gives for it. */
clf_status command_open(const command *cmd, const named *input, clf_reader **reader,
                        clf_error *err);

/* job.c */
clf_status run_job(clf_context *ctx, command *cmd, clf_error *err);

/* measure.c: --repeat and --profile, on a plan that has run once */
clf_status measure(clf_context *ctx, const command *cmd, clf_plan *plan, const clf_image *inputs,
                   const clf_image *outputs, clf_error *err);

/* signals.c */
/* Call it before any other thread starts. */
void watch_signals(void);
/* Until they are closed, a signal abandons these MAX_FILES writers. */
void guard_writers(clf_writer *const *writers);
clf_status close_writers(clf_writer **writers, bool commits, clf_error *err);

/* progress.c: a bar on standard error, if that is a terminal and the work takes a while */
typedef struct progress_bar {
    int64_t frame, frames;
    double started, done_at_start, drawn;
} progress_bar;

clf_run_options progress_begin(progress_bar *bar, int64_t frames);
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
const char *param_type_name(clf_param_type type);
/* The metadata entries of a camera's frame that are arrays of double, and then NULL. */
extern const char *const camera_entries[];

#endif
