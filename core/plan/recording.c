/* The builder that a filter's `record` talks to. It only takes notes; execute.c acts on them. */
#include "plan.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_GROUP_SIZE = 128,
    /* Constants grow in these steps, since their size can become part of a program. */
    CONSTANTS_STEP = 64,
    NVIDIA_ARGUMENT_BYTES = 4096,
    LEAST_CONSTANT_ARGUMENTS = 8,
    GUESSED_OPERATIONS_A_SAMPLE = 100,
};

static stage *stage_of(const clf_builder *api)
{
    return (stage *)api->stage;
}

static bool has_failed(const stage *s)
{
    return s->plan->fault.status != CLF_OK;
}

/* Returns the resource's id, or 0 after a failure. */
static int add_resource(stage *s, resource added)
{
    added.view.id = (int)s->recorded.resources.count + 1;
    added.first_launch = added.last_launch = -1;
    if (!has_failed(s) && !LIST_PUSH(s->recorded.resources, added))
        stage_fail(s, CLF_ERROR_MEMORY, "out of host memory");
    return has_failed(s) ? 0 : added.view.id;
}

clf_view builder_scratch_view(clf_builder *api, clf_type type, int64_t channels, const clf_box *box)
{
    stage *s = stage_of(api);
    clf_shape shape = {.type = type, .channels = channels, .rank = CLF_AXES};
    memcpy(shape.extent, box->extent, sizeof shape.extent);
    clf_view view = {.type = type, .channels = channels, .box = *box};
    clf_error fault;
    if (shape_check(&shape, &fault))
        stage_fail(s, fault.status, "scratch memory: %s", fault.message);
    else
        view.id = add_resource(s, (resource){.kind = RESOURCE_SCRATCH,
                                             .view = view,
                                             .bytes = box_bytes(box->extent, &shape)});
    return view;
}

clf_memory builder_scratch(clf_builder *api, size_t bytes)
{
    const resource added = {.kind = RESOURCE_SCRATCH, .bytes = bytes ? bytes : 1};
    return (clf_memory){add_resource(stage_of(api), added)};
}

/* The stage's next slot for constants, with room for `bytes`, or NULL after a failure. */
static constants *next_slot(stage *s, resource_kind kind, size_t bytes, clf_memory *memory)
{
    recording *recorded = &s->recorded;
    const size_t index = recorded->constants_used;
    const bool has_slot =
        index < recorded->constants.count || LIST_PUSH(recorded->constants, (constants){0});
    constants *slot = has_slot ? &recorded->constants.at[index] : NULL;
    if (!slot || !list_reserve(&slot->wanted.at, &slot->wanted.capacity, bytes, 1))
        stage_fail(s, CLF_ERROR_MEMORY, "out of host memory");
    memory->id = add_resource(s, (resource){.kind = kind, .index = (int)index, .bytes = bytes});
    recorded->constants_used += memory->id != 0;
    return memory->id ? slot : NULL;
}

static void *refill(constants *slot, size_t bytes, bool is_table)
{
    slot->wanted.count = bytes;
    slot->is_table = is_table;
    slot->is_stale = true;
    return memset(slot->wanted.at, 0, bytes);
}

void *builder_constants(clf_builder *api, size_t bytes, clf_memory *memory)
{
    bytes = (bytes / CONSTANTS_STEP + 1) * CONSTANTS_STEP;
    constants *slot = next_slot(stage_of(api), RESOURCE_CONSTANTS, bytes, memory);
    return slot ? refill(slot, bytes, false) : NULL;
}

void *builder_table(clf_builder *api, int64_t key, size_t bytes, clf_memory *memory)
{
    bytes += !bytes;
    constants *slot = next_slot(stage_of(api), RESOURCE_TABLE, bytes, memory);
    if (!slot || (slot->is_table && slot->key == key && slot->wanted.count == bytes))
        return NULL;
    slot->key = key;
    return refill(slot, bytes, true);
}

int builder_tuned(clf_builder *api, const char *name, int fallback)
{
    return tuning_value(stage_of(api), name, fallback);
}

static void note_operands(stage *s, const clf_operand *operands, launch *added)
{
    recording *recorded = &s->recorded;
    for (int i = 0; operands && operands[i].kind; i++) {
        const clf_operand operand = operands[i];
        const bool is_view = operand.kind == CLF_OPERAND_VIEW;
        const bool names_resource = is_view || operand.kind == CLF_OPERAND_MEMORY;
        resource *used = operand.id >= 1 && (size_t)operand.id <= recorded->resources.count
                             ? &recorded->resources.at[operand.id - 1]
                             : NULL;
        if (i == MAX_OPERANDS || operand.kind > CLF_OPERAND_BORDER ||
            (names_resource && (!used || (is_view && !used->view.type)))) {
            stage_fail(s, CLF_ERROR_PLUGIN, "operand %d of a launch is not valid", i + 1);
            return;
        }
        added->operands[added->own_operands++] = operand;
        if (names_resource) {
            used->last_launch = (int)recorded->launches.count;
            if (used->first_launch < 0)
                used->first_launch = used->last_launch;
        }
    }
}

static clf_stores stores_of(const stage *s, const clf_kernel *kernel, const resource *output)
{
    if (kernel->stores)
        return kernel->stores;
    const bool is_plain = output->first_launch == output->last_launch &&
                          !s->filter->uses_image_data && !uses_image_data(kernel->generated);
    return is_plain ? CLF_STORES_SAMPLES : CLF_STORES_BITS;
}

/* If the launch writes the stage's result, notes how, and gives it the operands of any steps. */
static void note_result(clf_builder *api, const clf_kernel *kernel, launch *added)
{
    stage *s = stage_of(api);
    recording *recorded = &s->recorded;
    const int id = api->out[0]->id;
    if (recorded->resources.at[id - 1].last_launch != (int)recorded->launches.count)
        return;
    clf_stores stores = stores_of(s, kernel, &recorded->resources.at[id - 1]);
    for (int i = 0; i < added->own_operands; i++)
        if (added->operands[i].kind == CLF_OPERAND_MEMORY && added->operands[i].id == id)
            stores = CLF_STORES_BITS;
    recorded->stores = stores < recorded->stores ? stores : recorded->stores;
    if (s->step_count == 0)
        return;
    if (stores < (steps_mix_channels(s) ? CLF_STORES_PIXELS : CLF_STORES_SAMPLES))
        stage_fail(s, CLF_ERROR_PLUGIN, "its kernels store differently from tile to tile");
    const clf_memory words = steps_pack(api, s);
    if (has_failed(s))
        return;
    recorded->resources.at[words.id - 1].kind = RESOURCE_STEP_WORDS;
    added->is_fused = true;
    clf_operand *next = added->operands + added->own_operands;
    *next++ = CLF_MEMORY(words);
    for (int port = first_side_port(s); port < s->input_count; port++)
        if (s->in[port])
            *next++ = CLF_VIEW(recorded->views[port]);
}

/* NVIDIA's driver reads `constant` pointers as it reads global memory. Only a kernel's arguments
 * lie in the constant bank, from which the arithmetic units take operands without registers. */
static constant_space choose_space(const stage *s, const clf_operand *operand)
{
    size_t bytes = 0, count = 0, other_bytes = 0;
    for (; operand->kind; operand++) {
        const resource *used =
            operand->kind == CLF_OPERAND_MEMORY ? &s->recorded.resources.at[operand->id - 1] : NULL;
        const bool is_constants = used && used->kind == RESOURCE_CONSTANTS;
        bytes += is_constants ? used->bytes : 0;
        count += is_constants;
        other_bytes += operand->kind == CLF_OPERAND_VIEW ? sizeof(kernel_layout) + 8 : 8;
        other_bytes += used && used->kind == RESOURCE_STEP_WORDS ? used->bytes : 0;
    }
    const clf_traits *traits = stage_traits(s);
    if (traits->nvidia_capability && bytes + other_bytes <= NVIDIA_ARGUMENT_BYTES)
        return IN_ARGUMENTS;
    return !traits->is_cpu && bytes <= traits->constant_bytes / 2 &&
                   count < LEAST_CONSTANT_ARGUMENTS
               ? IN_CONSTANT_MEMORY
               : IN_GLOBAL_MEMORY;
}

static void fill_in_grid(const clf_builder *api, clf_kernel *kernel)
{
    if (!kernel->groups[0] && !kernel->groups[1] && !kernel->groups[2]) {
        const clf_view *out = api->out[0];
        const int wanted = kernel->group_size[0] > 0 ? kernel->group_size[0] : DEFAULT_GROUP_SIZE;
        kernel->group_size[0] = (int)clf_min(wanted, (int64_t)api->traits->max_group_size);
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

static void check_names(const stage *s, const clf_kernel *kernel)
{
    const bool is_pointwise = !s->variant;
    if (!is_identifier(kernel->function) || !kernel->source ||
        !(is_pointwise || find_source(s->filter->plugin->sources, kernel->source)))
        stage_fail(s, CLF_ERROR_PLUGIN, "a launch must name one of its sources and a function");
    for (const clf_define *define = kernel->defines; define && define->name; define++)
        if (!is_identifier(define->name))
            stage_fail(s, CLF_ERROR_PLUGIN, "'%s' cannot be the name of a macro", define->name);
}

void builder_launch(clf_builder *api, const clf_kernel *given)
{
    stage *s = stage_of(api);
    recording *recorded = &s->recorded;
    clf_kernel kernel = {0};
    memcpy(&kernel, given, (size_t)clf_min(s->filter->plugin->kernel_size, sizeof kernel));
    launch added = {0};
    check_names(s, &kernel);
    note_operands(s, kernel.operands, &added);
    if (!has_failed(s))
        note_result(api, &kernel, &added);
    if (has_failed(s))
        return;
    fill_in_grid(api, &kernel);
    for (int i = 0; i < 3; i++) {
        added.local[i] = (size_t)kernel.group_size[i];
        added.groups[i] = (size_t)kernel.groups[i];
    }
    const double samples = (double)(clf_volume(api->out[0]->box.extent) * api->out[0]->channels);
    added.operations = kernel.operations > 0 ? kernel.operations : 0;
    added.work = kernel.operations > 0 ? kernel.operations : GUESSED_OPERATIONS_A_SAMPLE * samples;
    added.space = choose_space(s, added.operands);

    text *strings = &recorded->strings;
    added.name = strings->length;
    if (kernel.label)
        text_format(strings, "%s ", kernel.label);
    added.function = strings->length;
    text_append(strings, kernel.function, strlen(kernel.function) + 1);
    added.entry = strings->length;
    write_entry(strings, s, &kernel, &added);
    text_append(strings, "", 1);
    if (strings->failed || !LIST_PUSH(recorded->launches, added))
        stage_fail(s, CLF_ERROR_MEMORY, "out of host memory");
}

/* Lets scratch resources whose launches do not overlap share a buffer. */
static void assign_scratch(stage *s)
{
    recording *recorded = &s->recorded;
    int free_from[MAX_SCRATCH] = {0};
    memset(recorded->scratch_bytes, 0, sizeof recorded->scratch_bytes);
    for (int now = 0; now < (int)recorded->launches.count; now++) {
        for (size_t i = 0; i < recorded->resources.count; i++) {
            resource *scratch = &recorded->resources.at[i];
            if (scratch->kind != RESOURCE_SCRATCH || scratch->first_launch != now)
                continue;
            while (scratch->index < MAX_SCRATCH && free_from[scratch->index] > now)
                scratch->index++;
            if (scratch->index == MAX_SCRATCH) {
                stage_fail(s, CLF_ERROR_PLUGIN, "it uses over %d scratch buffers", MAX_SCRATCH);
                return;
            }
            free_from[scratch->index] = scratch->last_launch + 1;
            if (recorded->scratch_bytes[scratch->index] < scratch->bytes)
                recorded->scratch_bytes[scratch->index] = scratch->bytes;
        }
    }
}

static const clf_view *add_port(stage *s, resource_kind kind, int port, const clf_box *box,
                                clf_view *view)
{
    const node *image = kind == RESOURCE_INPUT ? s->in[port] : port ? s->out[port] : s->own_result;
    if (!image)
        return NULL;
    *view = (clf_view){.type = image->shape.type, .channels = image->shape.channels, .box = *box};
    view->id = add_resource(s, (resource){.kind = kind, .index = port, .view = *view});
    return view;
}

const double *stage_values(stage *s, node *image)
{
    if (!image->values) {
        const size_t count = (size_t)(clf_volume(image->shape.extent) * image->shape.channels);
        image->values = clf_allocate(&s->api, count, sizeof *image->values);
        for (size_t i = 0; image->values && i < count; i++)
            image->values[i] = 1;
    }
    return image->values;
}

clf_status stage_record(stage *s, const piece *boxes, clf_error *err)
{
    recording *recorded = &s->recorded;
    if (recorded->valid && memcmp(&recorded->boxes, boxes, sizeof *boxes) == 0)
        return CLF_OK;
    recorded->boxes = *boxes;
    recorded->resources.count = recorded->launches.count = recorded->constants_used = 0;
    recorded->strings.length = 0;
    recorded->strings.failed = false;

    recorded->stores = CLF_STORES_PIXELS;

    clf_view out_views[MAX_PORTS];
    const clf_view *in[MAX_PORTS], *out[MAX_PORTS];
    const double *values[MAX_PORTS];
    for (int port = 0; port < MAX_PORTS; port++) {
        in[port] = add_port(s, RESOURCE_INPUT, port, &boxes->in[port], &recorded->views[port]);
        in[port] = port < s->filter->input_count ? in[port] : NULL;
        out[port] = add_port(s, RESOURCE_OUTPUT, port, &boxes->out, &out_views[port]);
        const bool is_read = s->in[port] && s->reach[port].access == CLF_ACCESS_VALUES;
        values[port] = is_read ? stage_values(s, s->in[port]) : NULL;
    }
    clf_builder builder = {sizeof builder, &s->api, stage_traits(s), in, out, values};
    builder.variant = s->variant ? (int)(s->variant - s->filter->about.variants) : 0;
    builder.stored_type = s->out[0]->shape.type;
    if (!has_failed(s) && s->variant)
        s->variant->record(&builder);
    else if (!has_failed(s))
        record_pointwise(&builder, s);
    if (recorded->launches.count == 0)
        stage_fail(s, CLF_ERROR_PLUGIN, "it records no launch");
    assign_scratch(s);
    recorded->valid = !has_failed(s);
    return stage_outcome(s, err);
}

void recording_free(recording *recorded)
{
    for (size_t i = 0; i < recorded->constants.count; i++) {
        free(recorded->constants.at[i].wanted.at);
        free(recorded->constants.at[i].uploaded.at);
        device_release(&recorded->constants.at[i].block);
    }
    free(recorded->constants.at);
    free(recorded->resources.at);
    free(recorded->launches.at);
    free(recorded->strings.chars);
    *recorded = (recording){0};
}
