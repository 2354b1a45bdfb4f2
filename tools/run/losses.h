/* Collects what the outputs of a run leave out, so that one warning can name it all at the end.
 * The jobs of a batch may add to the list from any thread. */
#ifndef CLF_RUN_LOSSES_H
#define CLF_RUN_LOSSES_H

#include "command.h"
#include "os/thread.h"

typedef struct loss loss;

typedef struct loss_list {
    os_mutex lock; /* guards the list */
    loss *first;
} loss_list;

void losses_init(loss_list *losses);

/* Records that the command's output with this index leaves out something, such as "the spacing".
 * The phrase is copied, unless the output has it already. */
clf_status losses_add(loss_list *losses, size_t output, const char *phrase, clf_error *err);

/* Records a warning of the output's format, which is then printed once for the whole run. It is
 * printed at once if out of memory. */
void losses_add_warning(loss_list *losses, size_t output, const char *message);

/* Moves the phrases of `from`, which no other thread may be using, to `to`. */
void losses_move(loss_list *from, loss_list *to);

/* Prints the formats' warnings, and then the one for all that was left out. They name the outputs
 * as the command does. */
void losses_report(const loss_list *losses, const command *cmd);

void losses_free(loss_list *losses);

#endif
