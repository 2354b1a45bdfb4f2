/* Tells NAME=FILE from a path that has a '=' in it, such as "dose=5/a.pgm". Both readings are often
 * possible, so the files that exist and the names that the command uses decide. */
#ifndef CLF_RUN_PATHS_H
#define CLF_RUN_PATHS_H

#include <stdbool.h>

/* Returns whether pipeline text has "@name" in it. */
bool mentions_image(const char *pipeline, const char *name);

/* Returns whether the word of an -i, which starts with a name and a '=', is all a path or a
 * pattern. `is_name_used` says whether the rest of the command refers to an input of that name. */
bool is_whole_input_path(const char *word, bool is_name_used);

/* Does the same for the word of an -o. `is_name_known` says whether some image has that name, and
 * `has_labels` whether the pipeline names any image at all. */
bool is_whole_output_path(const char *word, bool is_name_known, bool has_labels);

#endif
