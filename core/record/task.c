/* Makes tasks, and calls their filters' `record`. */
#include "internal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Every device takes 1024 bytes of kernel arguments, and the steps' words get half of that. */
enum { MAX_STEP_WORDS = 128 };

void task_init(task *t, kernel_choice *choice)
{
    const stage *s = choice->stage;
    *t = (task){
        .stage = s, .choice = choice, .ports = s->ports, .numbers = initial_numbers(s->model)};
    if (!s->filter->about.pointwise)
        return;
    fused_step *own = &t->steps[t->step_count++];
    own->stage = s;
    for (int port = 0; port < s->ports.input_count; port++)
        own->task_ports[port] = port < first_side_port(t) ? RUNNING_VALUE : port;
}

void task_free(task *t)
{
    recording *recorded = &t->recorded;
    for (size_t i = 0; i < recorded->constants.count; i++) {
        free(recorded->constants.at[i].wanted.at);
        free(recorded->constants.at[i].uploaded.at);
        device_release(&recorded->constants.at[i].block);
    }
    free(recorded->constants.at);
    free(recorded->resources.at);
    free(recorded->launches.at);
    free(recorded->loops.at);
    free(recorded->strings.chars);
    for (int port = 0; port < MAX_PORTS; port++)
        free(t->values[port]);
}

static bool is_side_input(const task *t, const stage *step, int port)
{
    return step->ports.in[port] && step->ports.in[port] != t->ports.out[0];
}

bool task_has_room_for(const task *t, const stage *step)
{
    int port_count = t->ports.input_count;
    for (int port = 0; port < step->ports.input_count; port++)
        port_count += is_side_input(t, step, port);
    return t->step_count < MAX_STEPS && port_count <= MAX_PORTS &&
           task_word_count(t) + stage_word_count(step) <= MAX_STEP_WORDS;
}

void task_add_step(task *t, const stage *step)
{
    fused_step *added = &t->steps[t->step_count++];
    added->stage = step;
    for (int port = 0; port < step->ports.input_count; port++) {
        added->task_ports[port] = RUNNING_VALUE;
        if (!is_side_input(t, step, port))
            continue;
        const int side = added->task_ports[port] = t->ports.input_count++;
        t->ports.in[side] = step->ports.in[port];
        t->ports.reach[side] = step->ports.reach[port];
    }
    t->ports.out[0] = step->ports.out[0];
    t->recorded.is_valid = false;
}

static bool takes_changed_number(const stage *s, const run_numbers *before, const run_numbers *now)
{
    for (int i = 0; i < s->filter->param_count; i++) {
        const double old = param_number(s, i, before), new = param_number(s, i, now);
        if (old != new || signbit(old) != signbit(new))
            return true;
    }
    return false;
}

void task_set_numbers(task *t, const run_numbers *numbers)
{
    bool has_changed = takes_changed_number(t->stage, &t->numbers, numbers);
    for (int k = 0; k < t->step_count; k++)
        has_changed |= takes_changed_number(t->steps[k].stage, &t->numbers, numbers);
    if (has_changed) {
        t->numbers = *numbers;
        t->recorded.is_valid = false;
    }
}

/* Adds the view of one port to the recording, and returns it. Returns NULL if `image` is. */
static const clf_view *add_view(record_call *rc, resource_kind kind, int port, const node *image,
                                const clf_box *box)
{
    if (!image)
        return NULL;
    clf_view *view = kind == RESOURCE_INPUT ? &rc->inputs[port] : &rc->outputs[port];
    *view = (clf_view){.type = image->shape.type, .channels = image->shape.channels, .box = *box};
    view->id = add_resource(rc, (resource){.kind = kind, .index = port, .view = *view});
    return view;
}

/* Returns the task's copy of the samples at an input port, after updating it from `given`. With
 * NULL it stays as the last run left it, so that the tables made from it stay valid, or else holds
 * ones. */
static const double *update_values(record_call *rc, int port, const double *given)
{
    const clf_shape *shape = &rc->task->ports.in[port]->shape;
    const size_t count = (size_t)(clf_volume(shape->extent) * shape->channels);
    double **values = &rc->task->values[port];
    if (!*values) {
        *values = malloc(count * sizeof **values);
        for (size_t i = 0; *values && i < count; i++)
            (*values)[i] = 1;
    }
    if (!*values)
        plugin_call_fail(&rc->base, CLF_ERROR_MEMORY, "out of host memory");
    else if (given)
        memcpy(*values, given, count * sizeof *given);
    return *values;
}

static int builder_tuned(clf_builder *builder, const char *name, int fallback)
{
    record_call *rc = call_of(builder);
    return choose_tunable(rc->task->choice, &rc->base, name, fallback);
}

static void call_record(record_call *rc, const piece *boxes, const double *const given[MAX_PORTS])
{
    const task *t = rc->task;
    const clf_view *in[MAX_PORTS], *out[MAX_PORTS];
    const double *values[MAX_PORTS] = {NULL};
    for (int port = 0; port < MAX_PORTS; port++) {
        /* The plugin is not to notice fusion. It sees no side inputs, and its own output's type. */
        const clf_view *input =
            add_view(rc, RESOURCE_INPUT, port, t->ports.in[port], &boxes->in[port]);
        in[port] = port < t->stage->ports.input_count ? input : NULL;
        out[port] = add_view(rc, RESOURCE_OUTPUT, port, t->stage->ports.out[port], &boxes->out);
        if (task_reads_values(t, port))
            values[port] = update_values(rc, port, given ? given[port] : NULL);
    }
    const clf_variant *variant = t->choice->variant;
    clf_builder builder = {.size = sizeof builder,
                           .stage = &rc->base.api,
                           .traits = choice_traits(t->choice),
                           .in = in,
                           .out = out,
                           .values = values,
                           .variant =
                               variant ? (int)(variant - t->stage->filter->about.variants) : 0,
                           .stored_type = t->ports.out[0]->shape.type};
    void (*record)(clf_builder *) = variant ? variant->record : record_pointwise;
    if (!plugin_call_has_failed(&rc->base))
        record(&builder);
}

static bool is_up_to_date(const task *t, const piece *boxes, bool has_values)
{
    /* The samples that `record` reads may be different in each run. */
    for (int port = 0; has_values && port < t->ports.input_count; port++)
        if (task_reads_values(t, port))
            return false;
    return t->recorded.is_valid && memcmp(&t->recorded.boxes, boxes, sizeof *boxes) == 0;
}

clf_status task_record(task *t, const piece *boxes, const double *const values[MAX_PORTS],
                       clf_error *err)
{
    if (is_up_to_date(t, boxes, values != NULL))
        return CLF_OK;
    recording *recorded = &t->recorded;
    recorded->boxes = *boxes;
    recorded->resources.count = recorded->launches.count = recorded->constants_used = 0;
    recorded->loops.count = 0;
    recorded->report = NULL;
    recorded->give_up_flag = 0;
    recorded->strings.length = 0;
    recorded->strings.failed = false;
    recorded->stores = CLF_STORES_PIXELS;

    record_call rc;
    rc.task = t;
    rc.table_source = NULL;
    rc.tables_of_source = 0;
    memset(rc.table_chains, 0, sizeof rc.table_chains);
    rc.is_in_loop = false;
    plugin_call_begin(&rc.base, t->stage, *t->choice->notes);
    rc.base.numbers = &t->numbers;
    rc.base.services.scratch_view = builder_scratch_view;
    rc.base.services.scratch = builder_scratch;
    rc.base.services.constants = builder_constants;
    rc.base.services.table = builder_table;
    rc.base.services.share_tables = builder_share_tables;
    rc.base.services.tuned = builder_tuned;
    rc.base.services.launch = builder_launch;
    rc.base.services.begin_repeat = builder_begin_repeat;
    rc.base.services.begin_rounds = builder_begin_rounds;
    rc.base.services.give_up_flag = builder_give_up_flag;
    rc.base.services.end_repeat = builder_end_repeat;
    rc.base.services.report_scratch = builder_report_scratch;
    call_record(&rc, boxes, values);
    if (recorded->launches.count == 0)
        plugin_call_fail(&rc.base, CLF_ERROR_PLUGIN, "it records no launch");
    finish_read_backs(recorded);
    finish_loops(&rc);
    if (!plugin_call_has_failed(&rc.base))
        assign_scratch_buffers(&rc);
    recorded->is_valid = !plugin_call_has_failed(&rc.base);
    return plugin_call_end(&rc.base, err);
}

void task_forget_recording(task *t)
{
    recording *recorded = &t->recorded;
    recorded->is_valid = false;
    /* Other kernels may lay a table out in another way, and yet give it the same key. */
    for (size_t i = 0; i < recorded->constants.count; i++)
        recorded->constants.at[i].is_table = false;
}
