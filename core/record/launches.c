/* Checks and records the launches that a filter's `record` asks for. */
#include "internal.h"

#include <layout.h> /* from cl/ */

#include <string.h>

enum {
    DEFAULT_GROUP_SIZE = 128,
    /* A pointer takes this much of a kernel's arguments, and a number no more. */
    ARGUMENT_BYTES = 8,
    NVIDIA_ARGUMENT_BYTES = 4096,
    /* OpenCL promises at least this many `constant` arguments. */
    MAX_CONSTANT_ARGUMENTS = 8,
    GUESSED_OPERATIONS_PER_SAMPLE = 100,
};

static void check_names(record_call *rc, const clf_kernel *kernel)
{
    const filter *used = rc->task->stage->filter;
    const bool has_source = kernel->source && (has_core_kernel(used) ||
                                               find_source(used->plugin->sources, kernel->source));
    if (!has_source || !is_identifier(kernel->function))
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN,
                         "a launch must name one of its sources and a function");
    for (const clf_define *define = kernel->defines; define && define->name; define++)
        if (!is_identifier(define->name))
            plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "'%s' cannot be the name of a macro",
                             define->name);
}

/* Copies the plugin's operands into the launch, and extends the lifetimes of their resources. */
static void add_own_operands(record_call *rc, const clf_operand *operands, launch *added)
{
    recording *recorded = &rc->task->recorded;
    for (int i = 0; operands && operands[i].kind; i++) {
        const clf_operand operand = operands[i];
        const bool is_view = operand.kind == CLF_OPERAND_VIEW;
        const bool names_resource = is_view || operand.kind == CLF_OPERAND_MEMORY;
        resource *used = operand.id >= 1 && (size_t)operand.id <= recorded->resources.count
                             ? &recorded->resources.at[operand.id - 1]
                             : NULL;
        if (i == MAX_OPERANDS || operand.kind > CLF_OPERAND_BORDER ||
            (names_resource && (!used || (is_view && !used->view.type)))) {
            plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "operand %d of a launch is not valid",
                             i + 1);
            return;
        }
        added->operands[added->own_operand_count++] = operand;
        if (names_resource) {
            used->last_launch = (int)recorded->launches.count;
            if (used->first_launch < 0)
                used->first_launch = used->last_launch;
        }
    }
}

/* Returns how a launch writes the task's result, which decides what can be fused into it. */
static clf_stores how_launch_stores(const record_call *rc, const clf_kernel *kernel,
                                    const launch *l, const resource *result)
{
    const task *t = rc->task;
    /* A kernel that takes the result as plain memory bypasses the store functions. */
    for (int i = 0; i < l->own_operand_count; i++)
        if (l->operands[i].kind == CLF_OPERAND_MEMORY && l->operands[i].id == result->view.id)
            return CLF_STORES_BITS;
    if (kernel->stores != CLF_STORES_UNSTATED)
        return kernel->stores;
    /* A second launch or round that takes the result might read back what the first has stored. */
    const bool is_first_writer = result->first_launch == result->last_launch && !rc->is_in_loop;
    const bool may_bypass = t->stage->filter->uses_image_data || uses_image_data(kernel->generated);
    return is_first_writer && !may_bypass ? CLF_STORES_SAMPLES : CLF_STORES_BITS;
}

/* Appends what the fused steps need to the operands of a launch that writes the result. */
static void add_step_operands(clf_builder *builder, launch *added)
{
    record_call *rc = call_of(builder);
    task *t = rc->task;
    const clf_memory words = pack_step_words(builder, t);
    if (plugin_call_has_failed(&rc->base))
        return;
    t->recorded.resources.at[words.id - 1].kind = RESOURCE_STEP_WORDS;
    added->is_fused = true;
    clf_operand *next = added->operands + added->own_operand_count;
    *next++ = CLF_MEMORY(words);
    for (int port = first_side_port(t); port < t->ports.input_count; port++)
        if (t->ports.in[port])
            *next++ = CLF_VIEW(rc->inputs[port]);
}

/* If the launch writes the task's result, notes how it does, and fuses the task's steps into it. */
static void fuse_if_it_writes_result(clf_builder *builder, const clf_kernel *kernel, launch *added)
{
    record_call *rc = call_of(builder);
    task *t = rc->task;
    recording *recorded = &t->recorded;
    const resource *result = &recorded->resources.at[builder->out[0]->id - 1];
    const bool takes_result = result->last_launch == (int)recorded->launches.count;
    if (!takes_result)
        return;
    const clf_stores stores = how_launch_stores(rc, kernel, added, result);
    if (stores < recorded->stores)
        recorded->stores = stores;
    if (t->step_count == 0)
        return;
    /* Fusion was decided from a recording of the whole image, and this piece must agree with it. */
    if (stores < (steps_mix_channels(t) ? CLF_STORES_PIXELS : CLF_STORES_SAMPLES))
        plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN,
                         "its kernels store differently from tile to tile");
    add_step_operands(builder, added);
}

/* Returns the fastest place that has room for a launch's constants. */
static constant_space choose_space(const recording *recorded, const clf_traits *traits,
                                   const launch *l)
{
    size_t bytes = 0, count = 0, other_argument_bytes = 0;
    for (const clf_operand *operand = l->operands; operand->kind; operand++) {
        const resource *used = resource_of(recorded, *operand);
        other_argument_bytes += ARGUMENT_BYTES;
        if (operand->kind == CLF_OPERAND_VIEW) {
            other_argument_bytes += sizeof(clf_layout);
        } else if (used && used->kind == RESOURCE_STEP_WORDS) {
            other_argument_bytes += used->bytes;
        } else if (used && used->kind == RESOURCE_CONSTANTS) {
            bytes += used->bytes;
            count++;
        }
    }
    /* NVIDIA's driver reads `constant` pointers as it reads global memory. Only a kernel's
     * arguments lie in the constant bank, from which the arithmetic units take operands without
     * registers. */
    if (traits->nvidia_capability && bytes + other_argument_bytes <= NVIDIA_ARGUMENT_BYTES)
        return IN_ARGUMENTS;
    const bool fits = bytes <= traits->constant_bytes / 2 && count < MAX_CONSTANT_ARGUMENTS;
    return fits && !traits->is_cpu ? IN_CONSTANT_MEMORY : IN_GLOBAL_MEMORY;
}

/* Fills in the defaults of a launch's size. With no groups at all, each sample gets a work-item. */
static void fill_in_grid(const clf_builder *builder, clf_kernel *kernel)
{
    if (!kernel->groups[0] && !kernel->groups[1] && !kernel->groups[2]) {
        const clf_view *out = builder->out[0];
        const int wanted = kernel->group_size[0] > 0 ? kernel->group_size[0] : DEFAULT_GROUP_SIZE;
        kernel->group_size[0] = (int)clf_min(wanted, (int64_t)builder->traits->max_group_size);
        kernel->group_size[1] = kernel->group_size[2] = 1;
        kernel->groups[0] = clf_div_up(clf_row_samples(out), kernel->group_size[0]);
        kernel->groups[1] = out->box.extent[CLF_Y];
        kernel->groups[2] = out->box.extent[CLF_Z];
    }
    for (int i = 0; i < 3; i++) {
        kernel->groups[i] = clf_max(kernel->groups[i], 1);
        kernel->group_size[i] = (int)clf_max(kernel->group_size[i], 1);
    }
}

static void add_strings(task *t, const clf_kernel *kernel, launch *added)
{
    /* The name for a profile is "label function", so the function's name is simply its end. */
    text *strings = &t->recorded.strings;
    added->name = strings->length;
    if (kernel->label)
        text_format(strings, "%s ", kernel->label);
    added->function = strings->length;
    text_append(strings, kernel->function, strlen(kernel->function) + 1);
    added->entry = strings->length;
    write_entry(strings, t, kernel, added);
    text_append(strings, "", 1);
}

void builder_launch(clf_builder *builder, const clf_kernel *given)
{
    record_call *rc = call_of(builder);
    task *t = rc->task;
    /* The plugin may have been built with another release's clf_kernel. */
    clf_kernel kernel = {0};
    memcpy(&kernel, given, (size_t)clf_min(t->stage->filter->plugin->kernel_size, sizeof kernel));
    launch added = {0};
    check_names(rc, &kernel);
    add_own_operands(rc, kernel.operands, &added);
    if (!plugin_call_has_failed(&rc->base))
        fuse_if_it_writes_result(builder, &kernel, &added);
    if (plugin_call_has_failed(&rc->base))
        return;

    fill_in_grid(builder, &kernel);
    for (int i = 0; i < 3; i++) {
        added.group_size[i] = (size_t)kernel.group_size[i];
        added.groups[i] = (size_t)kernel.groups[i];
    }
    const clf_view *out = builder->out[0];
    const double samples = (double)(clf_volume(out->box.extent) * out->channels);
    added.operations = kernel.operations > 0 ? kernel.operations : 0;
    added.work = added.operations > 0 ? added.operations : GUESSED_OPERATIONS_PER_SAMPLE * samples;
    added.space = choose_space(&t->recorded, builder->traits, &added);
    add_strings(t, &kernel, &added);
    if (t->recorded.strings.failed || !LIST_PUSH(t->recorded.launches, added))
        plugin_call_fail(&rc->base, CLF_ERROR_MEMORY, "out of host memory");
}
