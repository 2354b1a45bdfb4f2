/* Numbered paths, such as "slice_%04d.tif", which stand for a file for each slice or frame.
 *
 * A field is %d or %0Nd in the file's own name, and not in a folder's. Where a name has a field, %%
 * is a percent sign. Any other % is just itself. */
#ifndef CLF_RUN_NUMBERED_H
#define CLF_RUN_NUMBERED_H

#include "common/cli.h"

/* In a batch, this stands for the name of each job. */
#define NAME_FIELD "{name}"

/* With two fields, the first counts the frames and the second the slices. */
enum { MAX_FIELDS = 2 };

/* Returns the number of fields in a path, which is 0 for an ordinary one. */
size_t count_number_fields(const char *pattern);

/* Refuses a pattern that has too many fields, or that could give two files the same path. */
clf_status check_number_fields(const char *pattern, clf_error *err);

/* Returns a checked pattern with a number in each field, for free(), or NULL if out of memory.
 * Unless `name` is NULL, it takes the place of each {name}. */
char *numbered_path(const char *pattern, const char *name, const int64_t numbers[MAX_FIELDS]);

#endif
