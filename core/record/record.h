/* Records what a stage wants launched for one piece of its output.
 *
 * The core calls the filter's `record`, which asks for scratch memory, constants and launches. This
 * folder only takes notes, and writes the OpenCL C around each kernel. The schedule reads the notes
 * to size its buffers, and a run has their kernels built and carries them out.
 */
#ifndef CLF_RECORD_H
#define CLF_RECORD_H

#include "tuning/tuning.h"

enum { MAX_OPERANDS = 32, MAX_SCRATCH = 64, MAX_STEPS = 16 };

/* Fusion adds one operand for the steps' numbers, and one for each port but the first. */
enum { MAX_FUSED_OPERANDS = MAX_OPERANDS + MAX_PORTS };

/* Scratch memory that is past the limits of an image counts as this large, which no device has. So
 * the schedule looks for smaller tiles, as it does for any buffer that does not fit. */
#define OVERSIZED_BYTES ((size_t)1 << 52)

/* ---- Recordings --------------------------------------------------------------------------- */

typedef enum resource_kind {
    RESOURCE_INPUT,
    RESOURCE_OUTPUT,
    RESOURCE_SCRATCH,
    RESOURCE_CONSTANTS,  /* from clf_constants */
    RESOURCE_TABLE,      /* from clf_table */
    RESOURCE_STEP_WORDS, /* the numbers that fused steps take */
} resource_kind;

/* A resource is some memory that a launch may take. Plugins know it by its position plus 1. */
typedef struct resource {
    resource_kind kind;
    int index;     /* of its port, its scratch buffer or its `constants` */
    clf_view view; /* The type is 0 for memory that is no image. */
    size_t bytes;
    int first_launch, last_launch; /* -1 if no launch takes it */
    bool outlasts_rounds; /* This scratch memory keeps its contents throughout a counted loop. */
    /* This is the id of the next resource in a chain, or 0. Scratch memory is chained by its first
     * launch, and shared tables by their hash. */
    int next;
} resource;

/* This says where a launch's constants go. */
typedef enum constant_space {
    IN_ARGUMENTS,
    IN_CONSTANT_MEMORY,
    IN_GLOBAL_MEMORY,
} constant_space;

typedef struct launch {
    /* These are offsets into the recording's `strings`: of the program's text, of the name of the
     * plugin's function, and of the launch's name in a profile. */
    size_t entry, function, name;
    /* The plugin's own operands come first. In a fused launch, the steps' numbers and their side
     * inputs follow. A zeroed entry ends the array. */
    clf_operand operands[MAX_FUSED_OPERANDS + 1];
    int own_operand_count;
    bool is_fused;
    int new_scratch; /* This id starts the chain of the scratch memory whose life begins here. */
    constant_space space;
    size_t groups[3], group_size[3];
    double operations; /* as the plugin stated them, or 0 */
    double work;       /* This weighs the launch in the progress: `operations`, or else a guess. */
    built_kernel kernel; /* This is zeroed until task_prepare has found it. */
} launch;

/* A loop is a series of launches that run again for as long as one of them sets a flag. A counted
 * loop always runs `max_rounds` times instead, and its flag holds the round's number. */
typedef struct loop {
    int first_launch, last_launch;
    int flag; /* This is the id of a scratch resource. */
    int64_t max_rounds;
    bool is_counted;
} loop;

/* This is read-only data that a plugin has filled in, with its copy on the device. */
typedef struct constants {
    LIST(char) wanted;
    /* These bytes are on the device, so equal ones need no upload. A table is too large to compare,
     * and is recognised by its key instead. */
    LIST(char) uploaded;
    bool is_table;
    int64_t key;
    /* The table was asked for as this one, counted from 0, after clf_share_tables named `source`.
     */
    const void *source;
    size_t ordinal;
    bool is_stale; /* `wanted` has been filled in again since the last upload. */
    allocation block;
} constants;

typedef struct recording {
    bool is_valid;
    piece boxes; /* The recording is for this piece. */
    LIST(resource) resources;
    LIST(launch) launches;
    LIST(loop) loops;
    /* If `report` is set, it wants to see the scratch resource whose id is `reported`. */
    clf_scratch_report *report;
    int reported;
    /* This is the id of the scratch resource from clf_give_up_flag, or 0. Its cause is at the
     * offset `give_up_cause` in `strings`. */
    int give_up_flag;
    size_t give_up_cause;
    text strings;
    /* These stay from one recording to the next, so that unchanged data is uploaded only once. The
     * present recording uses the first `constants_used` of them. */
    LIST(constants) constants;
    size_t constants_used;
    size_t scratch_bytes[MAX_SCRATCH]; /* by scratch buffer */
    clf_stores stores; /* This is the weakest promise among the launches that write the result. */
} recording;

/* Returns the resource that an operand names, or NULL if the operand is a number or local memory.
 */
static inline const resource *resource_of(const recording *recorded, clf_operand operand)
{
    const bool has_one = operand.kind == CLF_OPERAND_VIEW || operand.kind == CLF_OPERAND_MEMORY;
    return has_one ? &recorded->resources.at[operand.id - 1] : NULL;
}

/* Returns the loop whose body holds the launch of this number, or NULL. */
static inline const loop *loop_around(const recording *recorded, int number)
{
    for (size_t i = 0; i < recorded->loops.count; i++) {
        const loop *found = &recorded->loops.at[i];
        if (found->first_launch <= number && number <= found->last_launch)
            return found;
    }
    return NULL;
}

/* Returns whether a resource, which may be NULL, reaches the kernel inside its arguments, and not
 * through a pointer to device memory. */
static inline bool is_passed_by_value(const resource *used, const launch *l)
{
    return used && (used->kind == RESOURCE_STEP_WORDS ||
                    (used->kind == RESOURCE_CONSTANTS && l->space == IN_ARGUMENTS));
}

/* ---- Tasks (task.c) ----------------------------------------------------------------------- */

/* In a step's `task_ports`, this stands for the value that the previous step has computed. */
enum { RUNNING_VALUE = -1 };

/* A step is a pointwise stage that a kernel applies to each sample just before it stores it. */
typedef struct fused_step {
    const stage *stage;
    int task_ports[MAX_PORTS]; /* For each input of the step, this is the task's port that has it.
                                */
} fused_step;

/* A task is a stage as one device runs it, with any pointwise stages that are fused into it.
 *
 * A pointwise stage has no kernel of its own. If it starts a task, the core supplies a kernel that
 * copies, and the stage is the first step. */
typedef struct task {
    const stage *stage;
    kernel_choice *choice;
    /* This starts as the stage's wiring. Each step replaces the output by its own, and adds its
     * other inputs as further ports, which are called side inputs. */
    wiring ports;
    fused_step steps[MAX_STEPS];
    int step_count;
    run_numbers numbers;       /* Of these, the ones that its stages take are up to date. */
    recording recorded;        /* of the latest piece */
    double *values[MAX_PORTS]; /* These are the input samples that `record` last saw, by port. */
} task;

/* Makes a task of one stage, whose variant has been chosen. */
void task_init(task *t, kernel_choice *choice);

/* Frees the task's recording, and its constants on the device. The task may be zeroed. */
void task_free(task *t);

/* Returns whether one more pointwise stage, which reads the task's output, is within the limits on
 * a kernel's steps, ports and arguments. */
bool task_has_room_for(const task *t, const stage *step);

/* Fuses such a stage into the task. */
void task_add_step(task *t, const stage *step);

/* Returns whether any stage other than its own is part of the task. */
static inline bool task_is_fused(const task *t)
{
    return t->ports.out[0] != t->stage->ports.out[0];
}

/* Returns whether `record` reads the samples of this input on the host. */
static inline bool task_reads_values(const task *t, int port)
{
    return t->ports.in[port] && t->ports.reach[port].access == CLF_ACCESS_VALUES;
}

/* Gives the task a run's numbers. If any that its stages take has changed, the next task_record
 * records again, but keeps the tables. A new task has the initial numbers. */
void task_set_numbers(task *t, const run_numbers *numbers);

/* Brings `t->recorded` up to date for a piece, which costs nothing if it is the latest piece again.
 *
 * `values` holds the samples of each input for which task_reads_values is true. Outside a run they
 * do not exist, so pass NULL. The plugin then sees those of the task's last run, or else ones. */
clf_status task_record(task *t, const piece *boxes, const double *const values[MAX_PORTS],
                       clf_error *err);

/* Makes the next task_record start from nothing, because the kernel choice has changed. */
void task_forget_recording(task *t);

/* ---- Stencils (stencil.c) ----------------------------------------------------------------- */

/* The registry gives these variants and tunables to every stencil. */
extern const stencil_methods core_stencil_methods;

/* Fails with the message for a stencil that has read beyond its radius on this line. */
clf_status stencil_has_strayed(const stage *s, int line, clf_error *err);

/* ---- Kernels (kernels.c) ------------------------------------------------------------------ */

/* Works as task_record does, and also builds the kernel of each launch. If a kernel has lower
 * limits than the device, the stage's choice is held to those, and the piece is recorded again. */
clf_status task_prepare(task *t, device *dev, const piece *boxes,
                        const double *const values[MAX_PORTS], clf_error *err);

#endif
