/* The command line of clfilter-run, parsed and checked. Nothing changes it afterwards, so any
 * thread may read it. */
#ifndef CLF_RUN_COMMAND_H
#define CLF_RUN_COMMAND_H

#include "common/cli.h"

#include <clfilter/io.h>

enum { MAX_FILES = 64, MAX_NAME_BYTES = 64, MAX_JOBS = 1024 };

/* This is the name that pipeline text has for the input without a name. */
#define MAIN_INPUT "in"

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
    const char *word; /* This is all of the option's value, with the name. */
} named;

typedef struct named_list {
    named at[MAX_FILES];
    size_t count;
} named_list;

/* The paths that one job reads and writes. */
typedef struct job_files {
    named_list inputs, outputs;
    const char *name; /* what {name} stands for in a batch, and otherwise NULL */
} job_files;

/* Strings that are const point into argv. The command owns the others. */
typedef struct command {
    action action;
    const char *subject; /* the filter or file to describe */
    job_files files;     /* in a batch, these are patterns */
    named_list axes, raw, select, spacing;
    char *pipeline, *plugin_path;
    char *expanded[2 * MAX_FILES]; /* the paths that began with ~, with the home folder put in */
    const char *pipeline_file, *device, *compress;
    clf_plan_options plan;
    int64_t repeats, quality, jobs, shard, shards; /* 0 if the option is not given */
    bool json, explain, profile, skips_existing;
} command;

/* This is the text of --help. */
extern const char usage[];

/* Fills a zeroed command from the program's arguments, and reads the pipeline's file if there is
 * one. Call command_free even if this fails. */
clf_status command_parse(int argc, char **argv, command *cmd, clf_error *err);

/* Frees the strings that the command owns. */
void command_free(command *cmd);

/* Returns the item of this name, whatever its case, or NULL. */
const named *find_named(const named_list *list, const char *name);

/* Returns whether the input of this name is the main one: @in, or else the first. */
bool is_main_input(const command *cmd, const char *name);

/* Returns the number of images that the pipeline gives. There is one even if no file is written,
 * as with --explain. */
size_t command_output_count(const command *cmd);

/* Fails unless the command writes a file, or explains or times its plan. */
clf_status command_check_has_output(const command *cmd, clf_error *err);

/* Returns whether a path means standard input or output, as "-" and "-.png" do. */
bool is_pipe(const char *path);

#endif
