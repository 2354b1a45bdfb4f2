/* What the files of this folder share. */
#ifndef CLF_RECORD_INTERNAL_H
#define CLF_RECORD_INTERNAL_H

#include "record.h"

enum { TABLE_CHAINS = 1024 };

/* This is a plugin call to `record`, with the task whose recording it fills in. */
typedef struct record_call {
    plugin_call base; /* This must stay the first field. */
    task *task;
    clf_view inputs[MAX_PORTS], outputs[MAX_PORTS]; /* by the task's ports */
    /* clf_share_tables has named this source last, and so many tables were asked for since. */
    const void *table_source;
    size_t tables_of_source;
    int table_chains[TABLE_CHAINS]; /* These ids start the chains of shared tables, by hash. */
    bool is_in_loop;                /* The recording's last loop has begun, and not yet ended. */
} record_call;

/* Returns the call that a builder was made for. */
static inline record_call *call_of(const clf_builder *builder)
{
    return (record_call *)builder->stage;
}

/* Returns whether a pointwise stage's first input is too small for a kernel that copies it to the
 * output. The stage then loads that input as it does a side input. */
static inline bool broadcasts_first_input(const stage *s)
{
    return is_broadcast(s->ports.in[0], s->ports.out[0]);
}

/* Returns whether a filter's launches are the core's own, whose sources are headers of cl/. */
static inline bool has_core_kernel(const filter *used)
{
    return used->about.pointwise || used->about.stencil;
}

/* Returns the first of the task's ports that is a side input of a step. */
static inline int first_side_port(const task *t)
{
    if (!t->stage->filter->about.pointwise)
        return t->stage->ports.input_count;
    /* A pointwise stage is a step itself, so its own further inputs are side inputs too. */
    return broadcasts_first_input(t->stage) ? 0 : 1;
}

/* ---- resources.c -------------------------------------------------------------------------- */

/* Adds a resource to the recording. Returns its id, or 0 after a failure. */
int add_resource(record_call *rc, resource added);

/* These serve clf_scratch_view, clf_scratch, clf_constants and clf_table; see services.h. */
clf_view builder_scratch_view(clf_builder *builder, clf_type type, int64_t channels,
                              const clf_box *box);
clf_memory builder_scratch(clf_builder *builder, size_t bytes);
void *builder_constants(clf_builder *builder, size_t bytes, clf_memory *memory);
void builder_share_tables(clf_builder *builder, const void *source);
void *builder_table(clf_builder *builder, int64_t key, size_t bytes, clf_memory *memory);

/* Gives each scratch resource of a finished recording a buffer, and sets `scratch_bytes`. */
void assign_scratch_buffers(record_call *rc);

/* ---- launches.c --------------------------------------------------------------------------- */

/* This serves clf_launch. */
void builder_launch(clf_builder *builder, const clf_kernel *kernel);

/* ---- loops.c ------------------------------------------------------------------------------ */

/* These serve clf_begin_repeat, clf_begin_rounds and clf_end_repeat. */
clf_memory builder_begin_repeat(clf_builder *builder, int64_t max_rounds);
clf_memory builder_begin_rounds(clf_builder *builder, int64_t count);
void builder_end_repeat(clf_builder *builder);

/* Checks that a finished recording has ended its loops, and makes scratch memory live through those
 * that it must outlast. Call it after finish_read_backs, and before assign_scratch_buffers. */
void finish_loops(record_call *rc);

/* ---- read_back.c -------------------------------------------------------------------------- */

/* These serve clf_give_up_flag and clf_report_scratch. */
clf_memory builder_give_up_flag(clf_builder *builder, const char *cause);
void builder_report_scratch(clf_builder *builder, clf_memory scratch, clf_scratch_report *report);

/* Makes the scratch memory that the host reads live beyond a finished recording's last launch. */
void finish_read_backs(recording *recorded);

/* ---- kernel_entry.c ----------------------------------------------------------------------- */

/* Appends the text of the program for a launch. */
void write_entry(text *out, const task *t, const clf_kernel *kernel, const launch *l);

/* ---- fused_code.c. A word is one 32-bit number that a step's function takes. -------------- */

/* Returns the words that one pointwise stage needs. */
int stage_word_count(const stage *s);

/* Returns the words that all of a task's steps need. */
int task_word_count(const task *t);

/* Returns whether some step works on whole pixels, and not on single samples. */
bool steps_mix_channels(const task *t);

/* Records the steps' words as constants. */
clf_memory pack_step_words(clf_builder *builder, const task *t);

/* Appends the OpenCL C that applies the steps. */
void write_steps(text *out, const task *t);

/* ---- stencil_code.c ----------------------------------------------------------------------- */

/* Records the numbers that a stencil's function takes at run time as constants. */
clf_memory pack_stencil_words(clf_builder *builder);

/* Appends the OpenCL C that joins a stencil's function to the core's kernels. With `unrolls`, the
 * function's loops are unrolled. */
void write_stencil_code(text *out, const stage *s, bool unrolls);

/* ---- stencil_loops.c ---------------------------------------------------------------------- */

/* Returns whether the loops of a stencil whose window has `taps` samples are to be unrolled. */
bool stencil_is_unrolled(const stage *s, int64_t taps);

/* ---- pointwise.c -------------------------------------------------------------------------- */

/* This stands in for the `record` that a pointwise filter does not have. */
void record_pointwise(clf_builder *builder);

#endif
