/* Notes on standard error, and a progress bar beneath them. The bar shows only on a terminal,
 * and only if the work takes a while. Any thread may print. */
#ifndef CLF_RUN_PROGRESS_H
#define CLF_RUN_PROGRESS_H

#include <clfilter/clfilter.h>

/* What a thread is working on, which print_note puts before each message. */
typedef struct note_topic {
    const char *file; /* the job's primary input in a batch, and otherwise NULL */
    int64_t frame;    /* counts from 1 in a series of frames, and is otherwise 0 */
    bool is_muted;    /* drops the notes while work is repeated to time it */
} note_topic;

/* Each thread sets its own topic as it goes. */
extern _Thread_local note_topic topic;

/* Prints a line about this thread's topic. It suits the library's `note` callback. */
void print_note(void *user, const char *message);

/* A bar starts zeroed, and is for one thread at a time. */
typedef struct progress_bar {
    int64_t frame, frames; /* the frame under way and their number, for progress_options */
    double first_report_time, first_report_done, last_draw_time;
} progress_bar;

/* Reports that the fraction `done` of the work is finished, and redraws the bar if that is due. */
void progress_show(progress_bar *bar, double done);

/* Returns run options that show the progress of each of a job's frames on the bar. Their
 * `progress` is NULL if standard error is not a terminal. */
clf_run_options progress_options(progress_bar *bar);

/* Erases the bar, to make room for a message or the shell's prompt. */
void progress_clear(void);

#endif
