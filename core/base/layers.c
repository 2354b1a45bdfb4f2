/* Finds the layers of an image, such as a renderer's passes, by the names of its channels.
 *
 * A name such as "View.Diffuse.R" is a path: its parent "View.Diffuse" is the channel's layer, and
 * that layer's parent is "View". The channels of one layer always follow each other.
 */
#include "image.h"

#include <stdio.h>
#include <string.h>

/* Renderers give the finished picture one of these names. The empty name is that of plain R, G and
 * B. */
#define USUAL_PICTURES                                                                             \
    "|Combined|beauty|rgba|rgb|color|colour|Image|Noisy Image|Ci|C|RGB color|Combined.left|"       \
    "rgba.main|rgba.left"

const char *channel_names(const clf_image *image)
{
    size_t bytes;
    const char *names = clf_metadata_get(image->metadata, CLF_CHANNEL_NAMES, &bytes);
    int64_t count = 0;
    for (size_t i = 0; i < bytes; i++)
        count += names[i] == '\0';
    return count == clf_max(image->channels, 1) ? names : NULL;
}

static size_t parent_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? (size_t)(dot - name) : 0;
}

static bool are_siblings(const char *a, const char *b)
{
    return parent_length(a) == parent_length(b) && strncmp(a, b, parent_length(a)) == 0;
}

/* This is an iterator over an image's layers. */
typedef struct layer_walk {
    const char *name; /* of the next channel */
    int64_t channel, channels;
    bool is_rgb; /* The layer that was returned last starts with R, G and B. */
} layer_walk;

/* Describes the next layer and moves past its channels. Returns false after the last layer. */
static bool next_layer(layer_walk *walk, clf_layer *layer)
{
    if (walk->channel == walk->channels)
        return false;
    const char *first = walk->name;
    *layer = (clf_layer){.first = walk->channel};
    snprintf(layer->name, sizeof layer->name, "%.*s", (int)parent_length(first), first);
    char letters[5] = "";
    for (size_t i = 0; walk->channel < walk->channels && are_siblings(walk->name, first); i++) {
        const char *dot = strrchr(walk->name, '.');
        if (i < 4)
            letters[i] = clf_channel_letter(dot ? dot + 1 : walk->name);
        walk->name += strlen(walk->name) + 1;
        walk->channel++;
    }
    walk->is_rgb = strncmp(letters, "RGB", 3) == 0;
    layer->count = walk->is_rgb || strncmp(letters, "XYZ", 3) == 0 ? 3 : 1;
    layer->has_alpha = letters[layer->count] == 'A';
    return true;
}

/* Returns whether the first `length` characters of `wanted` spell `name`. With `may_end` they may
 * also spell just its last dotted parts. Case, blanks and underscores do not count. */
static bool matches(const char *name, const char *wanted, size_t length, bool may_end)
{
    for (size_t at = strlen(name);; at--, length--) {
        while (at && strchr(" _", name[at - 1]))
            at--;
        while (length && strchr(" _", wanted[length - 1]))
            length--;
        if (!at || !length)
            return !length && (!at || (may_end && name[at - 1] == '.'));
        if (!same_name((char[]){name[at - 1], 0}, (char[]){wanted[length - 1], 0}))
            return false;
    }
}

/* Tries each of the `names` in turn, first as a layer's whole name and then as its ending. */
static bool find_named(layer_walk start, const char *names, const clf_layer *beside,
                       clf_layer *layer)
{
    const bool needs_parent = beside && parent_length(beside->name);
    const char *wanted;
    size_t length;
    while (names && next_item(&names, '|', &wanted, &length))
        for (int may_end = 0; may_end <= 1; may_end++)
            for (layer_walk walk = start; next_layer(&walk, layer);)
                if (matches(layer->name, wanted, length, may_end) && (length || walk.is_rgb) &&
                    (!needs_parent || are_siblings(layer->name, beside->name)))
                    return true;
    return false;
}

bool clf_image_layer(const clf_image *image, const char *names, const clf_layer *beside,
                     clf_layer *layer)
{
    layer_walk start = {.name = channel_names(image), .channels = clf_max(image->channels, 1)};
    if (!start.name) {
        *layer = (clf_layer){.count = clf_min(start.channels, 3), .has_alpha = start.channels == 4};
        return !names;
    }
    if (names)
        return find_named(start, names, beside, layer);
    if (find_named(start, clf_metadata_get(image->metadata, CLF_MAIN_LAYER, NULL), NULL, layer) ||
        find_named(start, USUAL_PICTURES, NULL, layer))
        return true;
    for (layer_walk walk = start; next_layer(&walk, layer);)
        if (walk.is_rgb)
            return true;
    return next_layer(&start, layer);
}

bool image_layer_at(const clf_image *image, size_t index, clf_layer *layer)
{
    layer_walk walk = {.name = channel_names(image), .channels = image->channels};
    if (!walk.name)
        return index == 0 && clf_image_layer(image, NULL, NULL, layer);
    while (next_layer(&walk, layer))
        if (index-- == 0)
            return true;
    return false;
}

void error_no_layer(const clf_image *image, const char *name, clf_error *err)
{
    layer_walk walk = {.name = channel_names(image), .channels = image->channels};
    clf_error_set(err, CLF_ERROR_IMAGE, "the image has no layer '%s'; it has", name);
    int named = 0;
    for (clf_layer layer; walk.name && next_layer(&walk, &layer);)
        if (*layer.name)
            clf_error_set(err, CLF_ERROR_IMAGE, "%s%s '%s'", err->message, named++ ? "," : "",
                          layer.name);
    if (!named)
        clf_error_set(err, CLF_ERROR_IMAGE, "%s no named layers", err->message);
    /* A microscope's channels have names of their own, and belong to no layer. */
    const char *channel = channel_names(image), *before = ", and the channels";
    for (int64_t i = 0; channel && i < image->channels; i++, channel += strlen(channel) + 1) {
        if (strchr(channel, '.') || strlen(channel) < 2)
            continue;
        clf_error_set(err, CLF_ERROR_IMAGE, "%s%s '%s'", err->message, before, channel);
        before = ",";
    }
}
