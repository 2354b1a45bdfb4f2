/* Opens inputs with the options that the command gives for each of them. */
#ifndef CLF_RUN_INPUTS_H
#define CLF_RUN_INPUTS_H

#include "command.h"

/* Opens one of a job's inputs, with the options such as --axes that the command gives for it. */
clf_status open_input(const command *cmd, const named *input, clf_reader **reader, clf_error *err);

/* Returns whether an input was guessed to be a picture, but has a shape such as (z, 1, 1) that
 * NumPy would broadcast against `other`, which is a volume. */
bool could_be_broadcast_volume(const command *cmd, const named *input, const clf_reader *reader,
                               const clf_image *other);

/* Opens such an input again, with the axes zyx. */
clf_status reopen_as_volume(const command *cmd, const named *input, clf_reader **reader,
                            clf_error *err);

/* Opens the file of --info. If the file refuses to open until one of its images is selected, and
 * the command selects none, this opens the first so that they can be listed. */
clf_status open_subject(const command *cmd, clf_reader **reader, clf_error *err);

/* Applies --spacing to the shapes of a job's inputs, or to that of the file of --info. */
clf_status set_input_spacings(const command *cmd, const named *inputs, clf_image *shapes,
                              size_t count, clf_error *err);

/* Warns if a float cannot hold one of `count` samples of u32 or i32, and returns whether it did. */
bool warn_of_rounding(const char *path, clf_type type, const void *samples, size_t count);

#endif
