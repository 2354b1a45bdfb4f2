/* Adds the selections that clf_use_channels and clf_replace_channels ask for; model.h defines them.
 *
 * A selection never reads another, but takes each channel from the image that it first came from.
 * So a channel that passes through any number of stages is moved only once, and a selection that
 * only others have selected from is dropped with the stages that no output needs.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* This is one channel of a node. */
typedef struct node_channel {
    const node *image;
    int64_t channel;
} node_channel;

/* A draft is a selection that is being made. */
typedef struct draft {
    model_builder *builder;
    const stage *asker;
    node_channel *channels;
    int64_t count;
    clf_error *err;
} draft;

static node_channel trace_back(node_channel at)
{
    while (at.image->producer && is_selection(at.image->producer)) {
        const stage *s = at.image->producer;
        const selection *chosen = selection_of(s);
        at = (node_channel){s->ports.in[chosen->ports[at.channel]], chosen->sources[at.channel]};
    }
    return at;
}

/* Returns the port that has an image. If there is none, the image gets a new one, or else the
 * result is MAX_PORTS. */
static int port_for(wiring *ports, const node *image)
{
    int port = 0;
    while (port < ports->input_count && ports->in[port] != image)
        port++;
    if (port == ports->input_count && port < MAX_PORTS)
        ports->in[ports->input_count++] = image;
    return port;
}

/* Gives each image that the draft reads a port. Returns NULL if out of memory. */
static selection *connect_sources(const draft *d, wiring *ports)
{
    arena *memory = &d->builder->model->memory;
    selection *chosen = arena_allocate(memory, 1, sizeof *chosen);
    if (!chosen)
        return NULL;
    chosen->ports = arena_allocate(memory, (size_t)d->count, sizeof *chosen->ports);
    chosen->sources = arena_allocate(memory, (size_t)d->count, sizeof *chosen->sources);
    if (!chosen->ports || !chosen->sources)
        return NULL;
    for (int64_t i = 0; i < d->count; i++) {
        const node_channel from = d->channels[i];
        const int port = chosen->ports[i] = port_for(ports, from.image);
        if (!chosen->targets[port]) {
            const size_t count = (size_t)from.image->shape.channels;
            chosen->targets[port] = arena_allocate(memory, count, sizeof(int64_t));
            if (!chosen->targets[port])
                return NULL;
            for (size_t channel = 0; channel < count; channel++)
                chosen->targets[port][channel] = -1;
        }
        chosen->sources[i] = from.channel;
        chosen->targets[port][from.channel] = i;
    }
    return chosen;
}

/* Adds the stage for a draft whose channels come from at most MAX_PORTS images. Its result is like
 * the node `like` in all but the channel count. */
static clf_status add_selection(const draft *d, const node *like, node **made)
{
    model *m = d->builder->model;
    stage *s = arena_allocate(&m->memory, 1, sizeof *s);
    if (!s || !LIST_PUSH(d->builder->stages, s))
        return OUT_OF_MEMORY(d->err);
    clf_shape shape = like->shape;
    shape.channels = d->count;
    CLF_TRY(add_node(d->builder, shape, like->metadata, made, d->err));
    (*made)->producer = s;
    (*made)->input = like->input;
    *s = (stage){
        .model = m,
        .filter = &selection_filter,
        .user_filter = d->asker->user_filter,
        .ports = {.output_count = 1, .out = {*made}, .alignment = {1, 1, 1}, .is_tileable = true}};
    s->state = connect_sources(d, &s->ports);
    if (!s->state)
        return OUT_OF_MEMORY(d->err);
    for (int port = 0; port < s->ports.input_count; port++) {
        s->given[port] = s->ports.in[port];
        s->ports.reach[port] =
            (clf_reach){.access = CLF_ACCESS_WINDOW, .step = {1, 1, 1}, .divisor = {1, 1, 1}};
    }
    return CLF_OK;
}

/* Has the draft take some of its channels by way of a further selection. Those are the channels of
 * the model's input if `takes_input` is true, and else those of up to MAX_PORTS other images. */
static clf_status split_off(const draft *d, bool takes_input)
{
    draft part = *d;
    part.count = 0;
    part.channels =
        arena_allocate(&d->builder->model->memory, (size_t)d->count, sizeof *d->channels);
    if (!part.channels)
        return OUT_OF_MEMORY(d->err);
    wiring sources = {0};
    for (int64_t i = 0; i < d->count; i++) {
        const bool is_input = !d->channels[i].image->producer;
        if (is_input == takes_input && port_for(&sources, d->channels[i].image) < MAX_PORTS) {
            part.channels[part.count] = d->channels[i];
            d->channels[i] = (node_channel){NULL, part.count++};
        }
    }
    node *made = NULL;
    if (part.count)
        CLF_TRY(add_selection(&part, sources.in[0], &made));
    for (int64_t i = 0; i < d->count; i++)
        d->channels[i].image = d->channels[i].image ? d->channels[i].image : made;
    return CLF_OK;
}

/* Returns how many images a draft reads, or MAX_PORTS + 1 if they are more than a stage can. */
static int count_sources(const draft *d)
{
    wiring sources = {0};
    for (int64_t i = 0; i < d->count; i++)
        if (port_for(&sources, d->channels[i].image) == MAX_PORTS)
            return MAX_PORTS + 1;
    return sources.input_count;
}

/* If a kernel is to read the result, the channels of the model's input get a selection of their
 * own, which the host can make as it uploads them. */
static clf_status finish(const draft *d, const node *like, bool is_for_kernel, node **made)
{
    for (int64_t i = 0; i < d->count; i++)
        d->channels[i] = trace_back(d->channels[i]);
    if (is_for_kernel && count_sources(d) > 1)
        CLF_TRY(split_off(d, true));
    while (count_sources(d) > MAX_PORTS)
        CLF_TRY(split_off(d, false));
    return add_selection(d, like, made);
}

/* Leaves a narrowed image with the names of its own channels. */
static clf_status narrow_names(model *m, node *narrowed, const node *whole, channel_list kept,
                               clf_error *err)
{
    const clf_image named = {.channels = whole->shape.channels, .metadata = whole->metadata};
    const char *name = channel_names(&named);
    const char **names = arena_allocate(&m->memory, (size_t)named.channels, sizeof *names);
    if (!names)
        return OUT_OF_MEMORY(err);
    text joined = {0};
    for (int64_t i = 0; name && i < named.channels; i++, name += strlen(name) + 1)
        names[i] = name;
    for (int64_t i = 0; name && i < kept.count; i++)
        text_append(&joined, names[kept.at[i]], strlen(names[kept.at[i]]) + 1);
    const clf_status status = joined.failed
                                  ? OUT_OF_MEMORY(err)
                                  : clf_metadata_set(&narrowed->metadata, CLF_CHANNEL_NAMES,
                                                     joined.chars, joined.length, err);
    free(joined.chars);
    clf_metadata_set(&narrowed->metadata, CLF_SOURCE_CHANNELS, NULL, 0, NULL);
    return status;
}

bool lists_all_channels(channel_list list, const node *image)
{
    for (int64_t i = 0; i < list.count; i++)
        if (list.at[i] != i)
            return false;
    return list.count == image->shape.channels;
}

clf_status narrow_image(model_builder *b, const stage *asker, const node *whole, channel_list kept,
                        const node **narrowed, clf_error *err)
{
    const draft d = {b, asker,
                     arena_allocate(&b->model->memory, (size_t)kept.count, sizeof *d.channels),
                     kept.count, err};
    if (!d.channels)
        return OUT_OF_MEMORY(err);
    for (int64_t i = 0; i < kept.count; i++)
        d.channels[i] = (node_channel){whole, kept.at[i]};
    node *made;
    CLF_TRY(finish(&d, whole, true, &made));
    *narrowed = made;
    return narrow_names(b->model, made, whole, kept, err);
}

clf_status merge_result(model_builder *b, const stage *s, channel_list replaced,
                        const node **merged, clf_error *err)
{
    const node *whole = s->given[0];
    const int64_t count = whole->shape.channels;
    const draft d = {b, s, arena_allocate(&b->model->memory, (size_t)count, sizeof *d.channels),
                     count, err};
    if (!d.channels)
        return OUT_OF_MEMORY(err);
    for (int64_t i = 0; i < count; i++)
        d.channels[i] = (node_channel){whole, i};
    for (int64_t i = 0; i < replaced.count; i++)
        d.channels[replaced.at[i]] = (node_channel){s->ports.out[0], i};
    node *made;
    CLF_TRY(finish(&d, s->ports.out[0], false, &made));
    *merged = made;
    return CLF_OK;
}
