/* One output of a job. It is a single file or a pipe, or else a numbered file for each slice or
 * frame. An output is used by one thread at a time. */
#ifndef CLF_RUN_OUTPUT_H
#define CLF_RUN_OUTPUT_H

#include "losses.h"
#include "signals.h"

typedef struct output {
    /* The job sets these before output_open. They must outlive the output. */
    size_t index;         /* among the command's outputs */
    const char *path;     /* This is the path of a single file. For a pipe, it says the format. */
    const char *pattern;  /* This is the numbered path, or NULL for a single file. */
    const char *job_name; /* It takes the place of {name} in the pattern. It may be NULL. */
    const clf_image *shape;
    int64_t frames;
    clf_file_options options;
    clf_writer **first;  /* The first file's writer goes here, and the job destroys it. */
    writer_set *writers; /* The writers of any further files go here. */

    /* output_open sets these. */
    clf_layer written;    /* These channels go to the files. */
    bool splits_slices;   /* Each slice of a volume gets a file. */
    clf_image file_shape; /* It has the written channels, and one slice if those are split. */
    char *first_path;     /* This is NULL unless the files are numbered. */
    clf_writer *current;
    int64_t files_begun;
} output;

/* Creates the writer of the first file, which checks that the format suits. What the files leave
 * out, and any warnings of their format, are added to `losses`. */
clf_status output_open(output *out, loss_list *losses, clf_error *err);

/* Writes the next frame, which has all of the output's channels. */
clf_status output_write(output *out, const clf_image *frame, clf_error *err);

/* Writes the next slab, as the clf_region_callback of an output that writes all its channels. */
clf_status output_write_box(void *out, const clf_box *box, void *samples, clf_error *err);

/* Frees what an output holds, apart from its writers. It may be zeroed or only partly opened. */
void output_free(output *out);

#endif
