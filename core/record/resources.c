/* Records the memory that a filter's `record` asks for: scratch, constants and tables. */
#include "internal.h"

#include <string.h>

/* The size of constants can become part of a program's text. It is rounded up in these steps, so
 * that similar stages share one program. */
enum { CONSTANTS_STEP = 64 };

int add_resource(record_call *rc, resource added)
{
    recording *recorded = &rc->task->recorded;
    added.view.id = (int)recorded->resources.count + 1;
    added.first_launch = added.last_launch = -1;
    if (!plugin_call_has_failed(&rc->base) && !LIST_PUSH(recorded->resources, added))
        plugin_call_fail(&rc->base, CLF_ERROR_MEMORY, "out of host memory");
    return plugin_call_has_failed(&rc->base) ? 0 : added.view.id;
}

static bool is_valid_but_for_size(clf_shape shape)
{
    shape.channels = clf_min(shape.channels, 1);
    for (int axis = 0; axis < CLF_AXES; axis++)
        shape.extent[axis] = clf_min(shape.extent[axis], 1);
    return shape_check(&shape, NULL) == CLF_OK;
}

clf_view builder_scratch_view(clf_builder *builder, clf_type type, int64_t channels,
                              const clf_box *box)
{
    record_call *rc = call_of(builder);
    clf_shape shape = {.type = type, .channels = channels, .rank = CLF_AXES};
    memcpy(shape.extent, box->extent, sizeof shape.extent);
    clf_view view = {.type = type, .channels = channels, .box = *box};
    clf_error fault;
    const clf_status status = shape_check(&shape, &fault);
    if (status && !is_valid_but_for_size(shape)) {
        plugin_call_fail(&rc->base, fault.status, "scratch memory: %s", fault.message);
        return view;
    }
    const size_t bytes = status ? OVERSIZED_BYTES : box_bytes(box->extent, &shape);
    view.id = add_resource(rc, (resource){.kind = RESOURCE_SCRATCH, .view = view, .bytes = bytes});
    return view;
}

clf_memory builder_scratch(clf_builder *builder, size_t bytes)
{
    bytes = bytes < OVERSIZED_BYTES ? bytes : OVERSIZED_BYTES;
    /* OpenCL has no empty buffers. */
    const resource added = {.kind = RESOURCE_SCRATCH, .bytes = bytes ? bytes : 1};
    return (clf_memory){add_resource(call_of(builder), added)};
}

/* Returns the recording's next `constants`, with room for `bytes`, or NULL after a failure. It
 * still holds what the previous recording put in the same place. */
static constants *next_constants(record_call *rc, resource_kind kind, size_t bytes,
                                 clf_memory *memory)
{
    recording *recorded = &rc->task->recorded;
    const size_t index = recorded->constants_used;
    const bool exists =
        index < recorded->constants.count || LIST_PUSH(recorded->constants, (constants){0});
    constants *data = exists ? &recorded->constants.at[index] : NULL;
    if (data)
        data->source = NULL;
    if (!data || !list_reserve(&data->wanted.at, &data->wanted.capacity, bytes, 1))
        plugin_call_fail(&rc->base, CLF_ERROR_MEMORY, "out of host memory");
    memory->id = add_resource(rc, (resource){.kind = kind, .index = (int)index, .bytes = bytes});
    if (!memory->id)
        return NULL;
    recorded->constants_used++;
    return data;
}

/* Returns zeroed memory for the plugin to fill in, and marks it for the next upload. */
static void *clear_for_filling(constants *data, size_t bytes, bool is_table)
{
    data->wanted.count = bytes;
    data->is_table = is_table;
    data->is_stale = true;
    return memset(data->wanted.at, 0, bytes);
}

void *builder_constants(clf_builder *builder, size_t bytes, clf_memory *memory)
{
    bytes = (bytes / CONSTANTS_STEP + 1) * CONSTANTS_STEP;
    constants *data = next_constants(call_of(builder), RESOURCE_CONSTANTS, bytes, memory);
    return data ? clear_for_filling(data, bytes, false) : NULL;
}

void builder_share_tables(clf_builder *builder, const void *source)
{
    call_of(builder)->table_source = source;
    call_of(builder)->tables_of_source = 0;
}

/* Returns the start of the chain for the tables at this place after the present source. */
static int *table_chain(record_call *rc, size_t ordinal, int64_t key)
{
    const uint64_t words[] = {(uintptr_t)rc->table_source, ordinal, (uint64_t)key};
    return &rc->table_chains[hash_bytes(words, sizeof words) % TABLE_CHAINS];
}

/* Returns the handle of the table that the recording has asked for already in the same place after
 * the same source, or 0. */
static int find_shared_table(record_call *rc, size_t ordinal, int64_t key, size_t bytes)
{
    const recording *recorded = &rc->task->recorded;
    for (int id = *table_chain(rc, ordinal, key); id; id = recorded->resources.at[id - 1].next) {
        const resource *table = &recorded->resources.at[id - 1];
        const constants *data = &recorded->constants.at[table->index];
        if (table->bytes == bytes && data->source == rc->table_source && data->ordinal == ordinal &&
            data->key == key)
            return id;
    }
    return 0;
}

void *builder_table(clf_builder *builder, int64_t key, size_t bytes, clf_memory *memory)
{
    record_call *rc = call_of(builder);
    const size_t ordinal = rc->tables_of_source++;
    bytes = bytes ? bytes : 1;
    memory->id = find_shared_table(rc, ordinal, key, bytes);
    constants *data = memory->id ? NULL : next_constants(rc, RESOURCE_TABLE, bytes, memory);
    if (!data)
        return NULL;
    if (rc->table_source) {
        int *chain = table_chain(rc, ordinal, key);
        rc->task->recorded.resources.at[memory->id - 1].next = *chain;
        *chain = memory->id;
    }
    data->source = rc->table_source;
    data->ordinal = ordinal;
    const bool is_unchanged = data->is_table && data->key == key && data->wanted.count == bytes;
    data->key = key;
    return is_unchanged ? NULL : clear_for_filling(data, bytes, true);
}

/* Chains each scratch resource to its first launch, in the order in which they were asked for. */
static void chain_scratch(recording *recorded)
{
    for (size_t i = recorded->resources.count; i-- > 0;) {
        resource *scratch = &recorded->resources.at[i];
        if (scratch->kind != RESOURCE_SCRATCH || scratch->first_launch < 0)
            continue;
        launch *first = &recorded->launches.at[scratch->first_launch];
        scratch->next = first->new_scratch;
        first->new_scratch = scratch->view.id;
    }
}

/* A scratch resource is alive from its first launch to its last, and takes the first buffer that is
 * free by then. */
void assign_scratch_buffers(record_call *rc)
{
    recording *recorded = &rc->task->recorded;
    int free_from_launch[MAX_SCRATCH] = {0};
    memset(recorded->scratch_bytes, 0, sizeof recorded->scratch_bytes);
    chain_scratch(recorded);
    for (int now = 0; now < (int)recorded->launches.count; now++) {
        for (int id = recorded->launches.at[now].new_scratch; id;) {
            resource *scratch = &recorded->resources.at[id - 1];
            id = scratch->next;
            int buffer = 0;
            while (buffer < MAX_SCRATCH && free_from_launch[buffer] > now)
                buffer++;
            if (buffer == MAX_SCRATCH) {
                plugin_call_fail(&rc->base, CLF_ERROR_PLUGIN, "it uses over %d scratch buffers",
                                 MAX_SCRATCH);
                return;
            }
            scratch->index = buffer;
            free_from_launch[buffer] = scratch->last_launch + 1;
            if (recorded->scratch_bytes[buffer] < scratch->bytes)
                recorded->scratch_bytes[buffer] = scratch->bytes;
        }
    }
}
