/* Lets a signal such as Ctrl-C end the program at once, whatever the device or a codec is doing,
 * and yet leave no unfinished file behind. */
#ifndef CLF_RUN_SIGNALS_H
#define CLF_RUN_SIGNALS_H

#include "command.h"

/* The writers of one job's files, by output. An output that has no writer here is NULL. */
typedef struct writer_set {
    clf_writer *at[MAX_FILES];
    /* These are for the numbered files after each output's first. */
    clf_writer **further;
    size_t further_count, further_capacity;
    struct writer_set *next; /* links the sets that are guarded */
} writer_set;

/* Starts to watch for signals. Call it before any other thread starts. */
void watch_signals(void);

/* From now until close_writers, a signal removes the unfinished files of these writers. */
void guard_writers(writer_set *writers);

/* Hands a further writer to a set, which destroys it even if this fails. Any thread may call it. */
clf_status add_writer(writer_set *writers, clf_writer *added, clf_error *err);

/* Commits the writers if `commits` is set, and then destroys them. A signal does not come
 * between two of these commits. The writers need not be guarded. */
clf_status close_writers(writer_set *writers, bool commits, clf_error *err);

#endif
