/* What the files of this folder share. */
#ifndef CLF_TUNING_INTERNAL_H
#define CLF_TUNING_INTERNAL_H

#include "tuning.h"

/* ---- settings.c --------------------------------------------------------------------------- */

/* Returns the filter's tunable of this name, or NULL. */
const clf_tunable *find_tunable(const clf_filter *about, const char *name);

/* Returns the filter's variant of this name, or NULL. `name` may be NULL. */
const clf_variant *find_variant(const clf_filter *about, const char *name);

/* Returns the candidate that the text `value` names, or 0. `tunable` may be NULL. */
int find_candidate(const clf_tunable *tunable, const char *value);

/* Returns whether any filter that the setting applies to has such a variant or candidate. */
bool some_filter_takes(const registry *filters, setting asked);

/* Returns the value that the settings give to `name` for this filter, or NULL. */
const char *setting_for(const plan_tuning *tuning, const clf_filter *about, const char *name);

/* ---- saved.c ------------------------------------------------------------------------------ */

typedef struct saved_value {
    char chars[64];
} saved_value;

/* Returns what the tuning file suggests for "variant" or for a tunable, or "" if nothing. */
saved_value saved_value_for(const kernel_choice *choice, const char *name);

/* Warns if the stage's line of the tuning file names something that the filter does not have. */
void warn_of_unknown_saved_choices(const kernel_choice *choice);

#endif
