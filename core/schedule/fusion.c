/* Decides which pointwise stages are fused into the task that produces their input.
 *
 * A fused stage is applied as that task's kernel stores, so the image between the two is never
 * written to memory. That is possible only if nothing else needs the image.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* This is what fusion knows of one node. */
typedef struct node_use {
    int readers;    /* Each stage that reads it counts once, and so does each output that it is. */
    task *producer; /* This task makes it, among those that exist so far. */
} node_use;

static bool is_read_at_earlier_port(const wiring *ports, int port)
{
    for (int earlier = 0; earlier < port; earlier++)
        if (ports->in[earlier] == ports->in[port])
            return true;
    return false;
}

static bool is_left_out(const wiring *ports, int port, bool for_one_tile)
{
    return for_one_tile && ports->in[port] && ports->reach[port].only_for_tiles;
}

static bool has_reader(const wiring *ports, const node_use *uses)
{
    for (int port = 0; port < ports->output_count; port++)
        if (uses[ports->out[port]->index].readers)
            return true;
    return false;
}

/* A stage whose outputs end up with no reader is one that only tiles need. */
static void count_readers(const schedule *sched, bool for_one_tile, node_use *uses)
{
    const model *m = sched->given.model;
    for (size_t i = 0; i < m->nodes.count; i++)
        uses[i].readers = sched->materialised[i].home != NO_HOME;
    for (size_t i = 0; i < m->output_count; i++)
        uses[m->outputs[i]->index].readers++;
    for (size_t i = m->stages.count; i-- > 0;) {
        const wiring *ports = &m->stages.at[i]->ports;
        for (int port = 0; has_reader(ports, uses) && port < ports->input_count; port++)
            if (ports->in[port] && !is_read_at_earlier_port(ports, port) &&
                !is_left_out(ports, port, for_one_tile))
                uses[ports->in[port]->index].readers++;
    }
}

/* Returns whether each sample of the stage's result depends only on the inputs at its own position.
 * Some pointwise stages move samples, as a crop does, and those cannot be steps. */
static bool can_be_a_step(const stage *s)
{
    bool can = s->filter->about.pointwise && !s->filter->about.report &&
               same_extents(&s->ports.in[0]->shape, &s->ports.out[0]->shape);
    for (int axis = 0; axis < CLF_AXES; axis++)
        can &= s->ports.reach[0].offset[axis] == 0 && s->ports.alignment[axis] == 1;
    return can;
}

/* Returns how a task's kernels store their result. Only a recording can tell, so the task is
 * recorded for the whole image before it gets its first step. */
static clf_stores how_task_stores(task *t)
{
    if (t->stage->filter->about.pointwise)
        return CLF_STORES_PIXELS;
    if (t->step_count == 0) {
        const clf_box whole = whole_box(&t->ports.out[0]->shape);
        const piece boxes = piece_for(&t->ports, NULL, &whole);
        /* A failure only prevents fusion here. If it recurs for the real tiles, it is reported. */
        if (task_record(t, &boxes, NULL, NULL))
            return CLF_STORES_BITS;
    }
    return t->recorded.stores;
}

/* A task that computes whole aligned blocks needs a step's side inputs in such blocks too. A host
 * that asks for a box supplies only what the model says that the box depends on, which is less. */
static bool would_widen_dependency(const schedule *sched, const task *producer, const stage *step)
{
    bool has_side_inputs = false;
    for (int port = 1; port < step->ports.input_count; port++)
        has_side_inputs |= step->ports.in[port] != NULL;
    return sched->given.box && has_side_inputs && clf_volume(producer->ports.alignment) > 1;
}

static bool can_fuse(const schedule *sched, task *producer, const stage *step)
{
    const wiring *ports = &producer->ports;
    if (!ports->is_tileable || ports->reduces || ports->output_count != 1 ||
        producer->choice->restricted.no_fusion ||
        ports->out[0]->shape.channels != step->ports.out[0]->shape.channels ||
        is_broadcast(ports->out[0], step->ports.out[0]) ||
        would_widen_dependency(sched, producer, step) || !task_has_room_for(producer, step))
        return false;
    /* A plugin's kernel learns the type that is stored, and may not know the 32-bit integers. */
    if (clf_type_is_int32(step->ports.out[0]->shape.type) &&
        !producer->stage->filter->about.pointwise)
        return false;
    const bool needs_pixels = step->filter->about.mixes_channels;
    return how_task_stores(producer) >= (needs_pixels ? CLF_STORES_PIXELS : CLF_STORES_SAMPLES);
}

/* Returns the task that a stage can be fused into, or NULL. Any of its inputs may lead to one. */
static task *find_task_to_join(const schedule *sched, const node_use *uses, const stage *s)
{
    if (sched->given.options->unfused || !can_be_a_step(s))
        return NULL;
    for (int port = 0; port < s->ports.input_count; port++) {
        const node_use *use = s->ports.in[port] ? &uses[s->ports.in[port]->index] : NULL;
        if (use && use->producer && use->readers == 1 && can_fuse(sched, use->producer, s))
            return use->producer;
    }
    return NULL;
}

static void remove_from_order(schedule *sched, const task *t)
{
    size_t at = 0;
    while (sched->tasks.at[at] != t)
        at++;
    sched->tasks.count--;
    memmove(&sched->tasks.at[at], &sched->tasks.at[at + 1],
            (sched->tasks.count - at) * sizeof(task *));
}

/* Takes from a task the inputs that only tiles need. It must then compute its whole output, even if
 * a later stage needs only a part. */
static void leave_out_inputs(task *t)
{
    for (int port = 1; port < t->stage->ports.input_count; port++) {
        if (!is_left_out(&t->stage->ports, port, true))
            continue;
        t->ports.in[port] = NULL;
        t->ports.is_tileable = false;
        t->recorded.is_valid = false;
    }
}

bool has_inputs_for_tiles(const model *m)
{
    for (size_t i = 0; i < m->stages.count; i++)
        for (int port = 0; port < m->stages.at[i]->ports.input_count; port++)
            if (is_left_out(&m->stages.at[i]->ports, port, true))
                return true;
    return false;
}

clf_status make_tasks(schedule *sched, bool for_one_tile, clf_error *err)
{
    const model *m = sched->given.model;
    node_use *uses = calloc(m->nodes.count, sizeof *uses);
    if (!uses)
        return OUT_OF_MEMORY(err);
    count_readers(sched, for_one_tile, uses);
    sched->tasks.count = 0;
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < m->stages.count; i++) {
        const stage *s = m->stages.at[i];
        task_free(&sched->task_by_stage[i]);
        sched->task_by_stage[i] = (task){0};
        if (!has_reader(&s->ports, uses))
            continue;
        task *t = find_task_to_join(sched, uses, s);
        if (t) {
            task_add_step(t, s);
            /* The task now needs the step's side inputs, so it moves to the end, after them. */
            remove_from_order(sched, t);
        } else {
            t = &sched->task_by_stage[i];
            task_init(t, &sched->given.choices[i]);
        }
        for (int port = 0; port < s->ports.output_count; port++)
            uses[s->ports.out[port]->index].producer = t;
        has_memory = LIST_PUSH(sched->tasks, t);
    }
    for (size_t i = 0; for_one_tile && i < sched->tasks.count; i++)
        leave_out_inputs(sched->tasks.at[i]);
    free(uses);
    return has_memory ? CLF_OK : OUT_OF_MEMORY(err);
}
