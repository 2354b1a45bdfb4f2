/* Tells the core which channels `denoise` uses, so that the others need not go to the device. */
#include "denoise.h"

/* A picture with no more channels than RGBA is used where it lies, which saves copying it. */
enum { PICTURE_CHANNELS = 4 };

/* These are the channels of a port's image that are in use, in the order of their first use. */
typedef struct channel_list {
    int64_t *at;
    size_t count, room;
} channel_list;

static channel_list empty_list(const clf_stage *stage, int port)
{
    const size_t room = (size_t)stage->in[port]->channels;
    int64_t *at = clf_allocate(stage, room, sizeof *at);
    return (channel_list){at, 0, at ? room : 0};
}

/* Adds `count` channels from `*first` on, unless the list has them. `*first` becomes their place in
 * the list. Only the list of a stage that has failed can lack the room. */
static void use(channel_list *list, int64_t *first, int64_t count)
{
    size_t place = 0;
    while (place < list->count && list->at[place] != *first)
        place++;
    if (place == list->count && place + (size_t)count <= list->room)
        for (int64_t i = 0; i < count; i++)
            list->at[list->count++] = *first + i;
    *first = (int64_t)place;
}

/* Each guide gets a port of its own, even if it is a layer of the first input. */
static void narrow_guide(clf_stage *stage, denoiser *d, int role)
{
    bool is_used = false;
    for (size_t i = 0; i < d->job_count; i++)
        is_used |= d->jobs[i].sources[role].count > 0;
    if (!is_used || (stage->in[role]->type && stage->in[role]->channels <= PICTURE_CHANNELS))
        return;
    if (!stage->in[role]->type)
        clf_connect(stage, role, stage->in[COLOR]->node);
    channel_list used = empty_list(stage, role);
    for (size_t i = 0; i < d->job_count; i++) {
        source *guide = &d->jobs[i].sources[role];
        if (guide->count) {
            guide->port = role;
            use(&used, &guide->first, guide->count);
        }
    }
    clf_use_channels(stage, role, used.at, used.count);
}

void narrow_ports(clf_stage *stage, denoiser *d)
{
    narrow_guide(stage, d, ALBEDO);
    narrow_guide(stage, d, NORMAL);
    d->copies_rest = d->job_count == 1 && stage->in[COLOR]->channels <= PICTURE_CHANNELS;
    if (d->copies_rest)
        return;
    /* The channels that are denoised come first, so that they have the same places in the output.
     */
    channel_list used = empty_list(stage, COLOR);
    for (size_t i = 0; i < d->job_count; i++)
        use(&used, &d->jobs[i].sources[COLOR].first, d->jobs[i].sources[COLOR].count);
    clf_replace_channels(stage, used.at, used.count);
    for (term *t = d->terms; t && t < d->terms + d->term_count; t++) {
        use(&used, &t->beauty, COMPONENTS);
        use(&used, &t->pass, COMPONENTS);
        if (t->tint >= 0)
            use(&used, &t->tint, COMPONENTS);
    }
    clf_use_channels(stage, COLOR, used.at, used.count);
}

void narrow_key_frame(clf_stage *stage, choice_list chosen, job *jobs)
{
    const bool has_names = clf_input_metadata(stage, KEY_FRAME_PORT, CLF_CHANNEL_NAMES, NULL);
    channel_list used = empty_list(stage, KEY_FRAME_PORT);
    for (size_t i = 0; i < chosen.count; i++) {
        /* A plain picture serves for any layer. */
        const char *name = chosen.at[i].layers[COLOR].name;
        clf_layer layer;
        clf_input_layer(stage, KEY_FRAME_PORT, NULL, NULL, &layer);
        const bool is_plain =
            !has_names || (!*layer.name && stage->in[KEY_FRAME_PORT]->channels <= PICTURE_CHANNELS);
        if (!is_plain && *name &&
            !clf_input_layer(stage, KEY_FRAME_PORT, name, &anywhere, &layer)) {
            clf_fail(stage, CLF_ERROR_IMAGE, "the image of exposure_from has no layer '%s'", name);
            return;
        }
        jobs[i].sources[COLOR] = (source){COLOR, layer.first, layer.count};
        use(&used, &jobs[i].sources[COLOR].first, layer.count);
    }
    clf_use_channels(stage, KEY_FRAME_PORT, used.at, used.count);
}
