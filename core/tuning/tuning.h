/* Chooses each stage's kernels for a device: one of the filter's variants, and its tunables.
 *
 * A choice comes from the first of these that has one: the settings in the plan's options, the
 * tuning file that clfilter-tune saved, and the filter's own defaults for the device.
 */
#ifndef CLF_TUNING_H
#define CLF_TUNING_H

#include "device/device.h"
#include "model/model.h"

/* ---- The tuning file (file.c), whose format is given in docs/command-line.md -------------- */

/* A case is what was found best for one kind of work, of one filter, on one device. */
typedef struct tuned_case {
    const char *device, *filter;
    const char *work;    /* such as "u8x3 halo=2,2,0 method=mhc" */
    const char *choices; /* such as "variant=gpu,rows=8" */
} tuned_case;

typedef struct tuning_file {
    const char *path; /* This is the caller's string, which tuning_load was given. */
    arena memory;
    LIST(tuned_case) cases; /* Of several cases for the same work, the last counts. */
} tuning_file;

/* Reads a file into a zeroed struct. A missing file has no cases. A line that makes no sense is an
 * error, and leaves no cases either. Call tuning_free afterwards, whatever the result. */
clf_status tuning_load(const char *path, tuning_file *file, clf_error *err);
void tuning_free(tuning_file *file);

/* Adds cases to a file, or replaces those for the same work. It keeps all others, including any
 * that another process is adding at the same time. */
clf_status tuning_save(const char *path, const tuned_case *cases, size_t count, clf_error *err);

/* ---- A plan's settings (settings.c) ------------------------------------------------------- */

/* A setting is one item of the `tuning` option, such as "median.rows=16". */
typedef struct setting {
    const char *filter; /* NULL for every filter */
    const char *name, *value;
} setting;

/* This is all that a plan's choices are made from. It does not change once it is parsed. */
typedef struct plan_tuning {
    const registry *filters;
    const tuning_file *saved; /* NULL if the plan ignores the tuning file */
    warnings sink;
    arena memory;
    LIST(setting) settings;
} plan_tuning;

/* Adds the settings in `list`, which may be NULL. It fails on one that no filter takes. */
clf_status settings_parse(plan_tuning *tuning, const char *list, clf_error *err);
void settings_free(plan_tuning *tuning);

/* ---- One stage's kernels on one device (choice.c) ----------------------------------------- */

/* Restrictions are what a stage must do without, because a run failed with it. */
typedef struct restrictions {
    bool no_fusion, no_saved_tuning, no_vendor_code;
    /* These have a variant_bit for each variant whose kernels have failed, and for each that has
     * given up on the data. */
    uint64_t failed_variants, unfit_variants;
} restrictions;

/* A choice lasts as long as the plan, because clf_plan_stage lends out its `info`. */
typedef struct kernel_choice {
    const stage *stage;
    const plan_tuning *tuning;
    const warnings *notes;     /* This hears what the plugin says in `can_run` and `record`. */
    const device_facts *facts; /* NULL while the plan has no device */
    restrictions restricted;
    /* Once a kernel has proved to have lower limits than the device, the plugin sees these in place
     * of the traits in `facts`. They are zeroed until then. */
    clf_traits lowered;

    const clf_variant *variant; /* NULL for a pointwise filter, and before choose_variant */
    /* These are the values that `record` last got for its tunables, and its own defaults. */
    int *tunables, *default_tunables;
    bool uses_saved_tuning;
    bool is_forced; /* The plan's settings name the variant. */
    clf_stage_info info;
} kernel_choice;

/* Starts a choice with nothing chosen. Its arrays come from `memory`. */
clf_status choice_init(kernel_choice *choice, const stage *s, const plan_tuning *tuning,
                       const warnings *notes, arena *memory, clf_error *err);

/* Starts a choice of the same kernels as `original`, for another stage of the same filter. It fails
 * if the variant cannot run that stage. */
clf_status choice_copy(kernel_choice *choice, const kernel_choice *original, const stage *s,
                       const warnings *notes, arena *memory, clf_error *err);

/* Sets `variant`, within the restrictions. It fails if no variant can run on the device. */
clf_status choose_variant(kernel_choice *choice, clf_error *err);

/* Returns the value of a tunable and notes it in the choice. This serves clf_tuned. */
int choose_tunable(kernel_choice *choice, plugin_call *pc, const char *name, int fallback);

/* Returns the device's traits as the stage's plugin is to see them. */
const clf_traits *choice_traits(const kernel_choice *choice);

/* Shows the plugin a device with no higher limits than these from now on, and chooses its variant
 * anew. Returns false and changes nothing if neither limit is new, or if no variant is left. */
bool choice_lower_limits(kernel_choice *choice, size_t max_group_size, size_t local_bytes);

/* Returns whether a variant other than the chosen one can run, and has not failed. */
bool has_other_variant(const kernel_choice *choice);

/* Returns the bit that stands for one of the stage's variants in the restrictions. */
uint64_t variant_bit(const kernel_choice *choice, const clf_variant *variant);

/* ---- Saving choices (saved.c) ------------------------------------------------------------- */

/* Writes the choices of `count` stages into the tuning file at `path`. */
clf_status save_choices(const kernel_choice *choices, size_t count, const char *path,
                        clf_error *err);

#endif
