/* The file in which tuning is kept. docs/command-line.md gives its format. */
#ifndef CLF_TUNING_FILE_H
#define CLF_TUNING_FILE_H

#include "base/base.h"

/* What was found best for one kind of work of one filter on one device. */
typedef struct tuned_case {
    const char *device, *filter, *work;
    const char *choices; /* such as "variant=gpu,rows=8" */
} tuned_case;

typedef struct tuning_file {
    arena memory;
    LIST(tuned_case) cases;
} tuning_file;

/* A missing file has no cases. A line that makes no sense is an error. */
clf_status tuning_load(const char *path, tuning_file *file, clf_error *err);
void tuning_free(tuning_file *file);

/* Adds or replaces cases, and keeps all others, also those that another process is adding. */
clf_status tuning_save(const char *path, const tuned_case *cases, size_t count, clf_error *err);

#endif
