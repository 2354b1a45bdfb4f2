/* `channels`, which picks, reorders or repeats channels. A stage's state is the value of `pick`,
 * in terms of the channels that it has narrowed its input to. */
#include "pixel.h"

#include "common/placement.h"

#include <inttypes.h>
#include <string.h>

/* An image layer has at most three colours and alpha. */
enum { MAX_LAYER_CHANNELS = 4 };

/* Returns the name of each of the input's channels, or NULL if they have none. */
static const char *const *list_names(const clf_stage *stage)
{
    size_t bytes, at = 0;
    const char *joined = clf_input_metadata(stage, 0, CLF_CHANNEL_NAMES, &bytes);
    const size_t channels = (size_t)stage->in[0]->channels;
    const char **names =
        joined ? (const char **)clf_allocate(stage, channels, sizeof *names) : NULL;
    for (size_t i = 0; names && i < channels; i++) {
        if (at >= bytes)
            return NULL;
        names[i] = joined + at;
        at += strlen(names[i]) + 1;
    }
    return at == bytes ? names : NULL;
}

static int folded(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Compares as the core does for layers, where case, blanks and underscores do not count. */
static bool are_alike(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " _");
        b += strspn(b, " _");
        if (!*a || folded(*a) != folded(*b))
            return !*a && !*b;
    }
}

/* Returns the index of the channel with this name, or -1. A name that is spelled exactly wins over
 * one that is only alike. The stage fails if two channels match equally well. */
static int64_t find_channel(const clf_stage *stage, const char *const *names, const char *wanted)
{
    int64_t found = -1;
    for (int is_exact = 1; names && found < 0 && is_exact >= 0; is_exact--) {
        for (int64_t i = 0; i < stage->in[0]->channels; i++) {
            if (is_exact ? strcmp(names[i], wanted) != 0 : !are_alike(names[i], wanted))
                continue;
            if (found >= 0)
                clf_fail(stage, CLF_ERROR_IMAGE,
                         "the channels %" PRId64 " and %" PRId64
                         " are both called '%s'; choose one with pick=",
                         found, i, wanted);
            found = i;
        }
    }
    return found;
}

/* Returns the value of `pick` that selects `count` adjacent channels, or NULL if out of memory. */
static const clf_value *pick_range(const clf_stage *stage, int64_t first, int64_t count)
{
    struct {
        clf_value pick;
        double list[MAX_LAYER_CHANNELS];
    } *made = clf_allocate(stage, 1, sizeof *made);
    if (!made)
        return NULL;
    made->pick = (clf_value){.list = made->list, .count = (size_t)count};
    for (int64_t i = 0; i < count; i++)
        made->list[i] = (double)(first + i);
    return &made->pick;
}

static const char *last_part(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* Returns whether a name is that of a component of a colour or a vector, as "Diffuse.R" is. */
static bool is_component(const char *name)
{
    return strlen(last_part(name)) == 1 && clf_channel_letter(last_part(name)) != '?';
}

/* Returns the value of `pick` that selects a layer, or else the channel of that name. An empty name
 * means the image's main picture. Returns NULL after failing the stage. */
static const clf_value *pick_by_name(const clf_stage *stage, const char *const *names,
                                     const char *name, bool *is_layer)
{
    /* A search beside some other layer does not fail the stage if it finds nothing. */
    static const clf_layer anywhere = {0};
    clf_layer layer;
    *is_layer = !*name || clf_input_layer(stage, 0, name, &anywhere, &layer);
    /* The dye "Cy5.5" only looks like a part of a layer, and must not hide the channel "Cy5". */
    const bool is_surely_layer =
        *is_layer && (!*name || !names || is_component(names[layer.first]));
    const int64_t channel = is_surely_layer ? -1 : find_channel(stage, names, name);
    if (channel >= 0) {
        *is_layer = false;
        return pick_range(stage, channel, 1);
    }
    if (!clf_input_layer(stage, 0, *name ? name : NULL, NULL, &layer))
        return NULL;
    return pick_range(stage, layer.first, layer.count + layer.has_alpha);
}

/* Returns whether a pick swaps or repeats the components of one layer, as pick=2,1,0 does with R, G
 * and B. They must then lose their names, because an EXR would put them back by name. */
static bool rearranges_components(const char *const *names, const clf_value *pick)
{
    for (size_t i = 1; i < pick->count; i++) {
        const char *before = names[(size_t)pick->list[i - 1]], *name = names[(size_t)pick->list[i]];
        const bool are_siblings = is_component(before) && is_component(name) &&
                                  strlen(before) == strlen(name) &&
                                  strncmp(before, name, strlen(name) - 1) == 0;
        if (are_siblings && pick->list[i] <= pick->list[i - 1])
            return true;
    }
    return false;
}

/* Gives the output's channels their names from the input, or none if `names` is NULL. */
static void set_names(clf_stage *stage, const char *const *names, const clf_value *pick)
{
    size_t bytes = 0;
    for (size_t i = 0; names && i < pick->count; i++)
        bytes += strlen(names[(size_t)pick->list[i]]) + 1;
    char *joined = names ? clf_allocate(stage, bytes, 1) : NULL;
    for (size_t i = 0, at = 0; joined && i < pick->count; i++) {
        const char *name = names[(size_t)pick->list[i]];
        memcpy(joined + at, name, strlen(name) + 1);
        at += strlen(name) + 1;
    }
    clf_output_metadata(stage, 0, CLF_CHANNEL_NAMES, joined, bytes);
}

static void set_sources(clf_stage *stage, const clf_value *pick)
{
    size_t bytes;
    const int64_t *earlier = clf_input_metadata(stage, 0, CLF_SOURCE_CHANNELS, &bytes);
    const bool has_earlier = bytes == (size_t)stage->in[0]->channels * sizeof *earlier;
    int64_t *sources = clf_allocate(stage, pick->count, sizeof *sources);
    for (size_t i = 0; sources && i < pick->count; i++)
        sources[i] = has_earlier ? earlier[(size_t)pick->list[i]] : (int64_t)pick->list[i];
    clf_output_metadata(stage, 0, CLF_SOURCE_CHANNELS, sources, pick->count * sizeof *sources);
}

/* Returns whether the output still has an alpha channel of the input's, in a place where it will be
 * taken for alpha: under its name, or else as the last of two or four. */
static bool keeps_alpha(const clf_stage *stage, const char *const *names, const clf_value *pick,
                        bool keeps_names)
{
    const int64_t channels = stage->in[0]->channels;
    if (!names)
        return channels % 2 == 0 && pick->count % 2 == 0 &&
               pick->list[pick->count - 1] == (double)(channels - 1);
    for (size_t i = keeps_names ? 0 : pick->count - 1; i < pick->count; i++)
        if (clf_channel_letter(last_part(names[(size_t)pick->list[i]])) == 'A')
            return true;
    return false;
}

/* A colour profile is for either grey or colour, and a camera's metadata is for the channels as
 * they were. */
static void forget_colours(clf_stage *stage, const clf_value *pick)
{
    const int64_t channels = stage->in[0]->channels;
    const bool was_grey = channels < 3, is_grey = pick->count < 3;
    if (is_grey != was_grey)
        clf_output_metadata(stage, 0, CLF_ICC_PROFILE, NULL, 0);
    bool is_unchanged = (int64_t)pick->count == channels;
    for (size_t i = 0; i < pick->count; i++)
        is_unchanged &= pick->list[i] == (double)i;
    if (!is_unchanged)
        forget_camera(stage);
}

/* Narrows an image with many channels to the few that are picked, so that the others need not go to
 * the device. Returns the value of `pick` for what is left. Narrowing can cost a copy, so a
 * picture, or a pick that drops less than half, stays as it is. */
static const clf_value *narrow_input(clf_stage *stage, const clf_value *pick)
{
    const int64_t channels = stage->in[0]->channels;
    if (channels <= MAX_LAYER_CHANNELS || 2 * (int64_t)pick->count > channels)
        return pick;
    clf_value *left = clf_allocate(stage, 1, sizeof *left);
    double *places = clf_allocate(stage, pick->count, sizeof *places);
    int64_t *used = clf_allocate(stage, pick->count, sizeof *used);
    if (!left || !places || !used)
        return pick;
    size_t count = 0;
    for (size_t i = 0; i < pick->count; i++) {
        size_t place = 0;
        while (place < count && used[place] != (int64_t)pick->list[i])
            place++;
        count += place == count;
        used[place] = (int64_t)pick->list[i];
        places[i] = (double)place;
    }
    clf_use_channels(stage, 0, used, count);
    *left = (clf_value){.list = places, .count = pick->count};
    return left;
}

static void configure(clf_stage *stage)
{
    const clf_value *pick = clf_param_value(stage, "pick"),
                    *layer = clf_param_value(stage, "layer");
    if (pick->given == layer->given) {
        clf_fail(stage, CLF_ERROR_USAGE, "give either pick or layer");
        return;
    }
    const char *const *names = list_names(stage);
    bool is_layer = false;
    pick = layer->given ? pick_by_name(stage, names, layer->text, &is_layer) : pick;
    if (!pick)
        return;
    const int64_t channels = stage->in[0]->channels;
    for (size_t i = 0; i < pick->count; i++) {
        if (pick->list[i] >= (double)channels) {
            clf_fail(stage, CLF_ERROR_IMAGE,
                     "there is no channel %.0f: the image has %" PRId64 ", counted from 0",
                     pick->list[i], channels);
            return;
        }
    }
    stage->out[0]->channels = (int64_t)pick->count;
    stage->reach[0]->access = CLF_ACCESS_WINDOW;
    /* A layer comes out as a plain picture. */
    const bool keeps_names = names && !is_layer && !rearranges_components(names, pick);
    set_names(stage, keeps_names ? names : NULL, pick);
    set_sources(stage, pick);
    if (!keeps_alpha(stage, names, pick, keeps_names))
        clf_output_metadata(stage, 0, CLF_ALPHA, NULL, 0);
    forget_colours(stage, pick);
    stage->state = (void *)narrow_input(stage, pick);
}

static void record(clf_builder *builder)
{
    const clf_value *pick = builder->stage->state;
    clf_memory table;
    int32_t *picks = clf_constants(builder, pick->count * sizeof *picks, &table);
    for (size_t i = 0; picks && i < pick->count; i++)
        picks[i] = (int32_t)pick->list[i];
    clf_kernel kernel = pixel_grid(builder);
    kernel.source = "channels.cl";
    kernel.function = "pick_channels";
    kernel.operands =
        CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]), CLF_MEMORY(table));
    kernel.stores = CLF_STORES_SAMPLES;
    clf_launch(builder, &kernel);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const double *picks = ((const clf_value *)stage->state)->list;
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] =
            in->samples[i / out->channels * in->channels + (int64_t)picks[i % out->channels]];
}

const clf_filter channels_filter = {
    .name = "channels",
    .summary = "Picks, reorders or repeats channels",
    .notes = "Picked channels keep their names, unless the pick swaps or repeats components such "
             "as R, G and B. A layer comes out as a plain picture, with no names.",
    .params =
        (const clf_param[]){
            {.name = "pick",
             .type = CLF_PARAM_INT_LIST,
             .help = "the channels to give, counted from 0",
             .optional = true,
             .max = (double)CLF_MAX_EXTENT},
            {.name = "layer",
             .type = CLF_PARAM_TEXT,
             .help = "the layer or named channel to give in place of pick; '' is the main picture",
             .optional = true},
            {0},
        },
    .inputs = input_of_any_type,
    .configure = configure,
    .record = record,
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "pick=2,1,0", .channels = 4},
            {.args = "pick=0,0"},
            {.args = "pick=7,2,7", .channels = 9},
            {0},
        },
};
