/* Chooses the layers to denoise and the guides of each, and tells the user of them. */
#include "denoise.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The core cuts a note off at about this length. */
enum { NOTE_BYTES = 4096 };

/* This is what a list in `color` says of a layer. A later value overrides an earlier one. */
typedef enum verdict { UNMENTIONED, LEFT_OUT, MATCHED, NAMED } verdict;

/* These are all the layers of the first input. */
typedef struct candidates {
    choice *at;
    verdict *verdicts;
    size_t count;
} candidates;

/* ---- The colour --------------------------------------------------------------------------- */

/* Finds the layer of a port's image that has a usual name for the role, or else the image's main
 * picture. */
static void find_in_port(const clf_stage *stage, int port, int role, clf_layer *layer)
{
    if (role == COLOR || !find_usual_layer(stage, port, role, layer))
        clf_input_layer(stage, port, NULL, NULL, layer);
}

/* Finds the one layer to denoise. Returns false if `color` is a list or a pattern instead. */
static bool find_only_color(const clf_stage *stage, mode m, clf_layer *color)
{
    const clf_value *named = clf_param_value(stage, "color");
    if (named->given) {
        /* A layer's own name may contain these marks too, and then it wins. */
        const bool may_be_list = strpbrk(named->text, ",*?") != NULL;
        return clf_input_layer(stage, COLOR, named->text, may_be_list ? &anywhere : NULL, color) ||
               !may_be_list;
    }
    find_in_port(stage, COLOR,
                 m == ALBEDO_ALONE   ? ALBEDO
                 : m == NORMAL_ALONE ? NORMAL
                                     : COLOR,
                 color);
    if (takes_guides(m) && !clf_param_value(stage, "albedo")->given && !stage->in[ALBEDO]->type)
        prefer_view_layer(stage, color);
    return true;
}

static candidates list_layers(const clf_stage *stage)
{
    candidates all = {0};
    for (clf_layer layer; clf_input_layer_at(stage, COLOR, all.count, &layer);)
        all.count++;
    all.at = clf_allocate(stage, all.count, sizeof *all.at);
    all.verdicts = clf_allocate(stage, all.count, sizeof *all.verdicts);
    if (!all.at || !all.verdicts)
        return (candidates){0};
    for (size_t i = 0; i < all.count; i++)
        clf_input_layer_at(stage, COLOR, i, &all.at[i].layers[COLOR]);
    return all;
}

/* Gives a verdict to each layer that an item of the list matches, and returns the best of them. */
static verdict mark_matches(const clf_stage *stage, mode m, const char *item, bool crosses_dots,
                            candidates all)
{
    const bool has_wildcard = strpbrk(item, "*?") != NULL;
    const bool wants_light = m != ALBEDO_ALONE && m != NORMAL_ALONE && m != DIRECTIONAL;
    verdict best = UNMENTIONED;
    for (size_t i = 0; i < all.count; i++) {
        const clf_layer *layer = &all.at[i].layers[COLOR];
        if (!name_matches(layer->name, item, crosses_dots))
            continue;
        const bool is_unwanted = (has_wildcard && wants_light && !holds_light(stage, layer)) ||
                                 (is_composite(layer) && !name_matches(item, "Composite.*", false));
        const verdict own = is_unwanted ? LEFT_OUT : has_wildcard ? MATCHED : NAMED;
        all.verdicts[i] = own > all.verdicts[i] ? own : all.verdicts[i];
        best = own > best ? own : best;
    }
    return best;
}

static void mark_layer(const clf_layer *layer, candidates all)
{
    for (size_t i = 0; i < all.count; i++)
        if (all.at[i].layers[COLOR].first == layer->first)
            all.verdicts[i] = NAMED;
}

/* Marks the layers that one item of the list asks for. Returns false after failing the stage. */
static bool mark_item(const clf_stage *stage, mode m, const char *item, candidates all)
{
    clf_layer layer;
    const bool is_literal = strpbrk(item, "*?|") || !*item;
    if (is_literal && clf_input_layer(stage, COLOR, item, &anywhere, &layer)) {
        mark_layer(&layer, all);
        return true;
    }
    verdict best = *item ? mark_matches(stage, m, item, false, all) : UNMENTIONED;
    if (best == UNMENTIONED && *item)
        best = mark_matches(stage, m, item, true, all);
    if (best > LEFT_OUT)
        return true;
    if (best == LEFT_OUT) {
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "'%s' matches only layers that are no light passes; to denoise such a layer, give "
                 "its whole name",
                 item);
        return false;
    }
    /* Plain R, G and B have no name, so any usual name of a beauty stands for them. If the layer is
     * not found, the core fails the stage and lists those that there are. */
    if (!(is_beauty(item) && clf_input_layer(stage, COLOR, "", &anywhere, &layer)) &&
        !clf_input_layer(stage, COLOR, item, NULL, &layer))
        return false;
    mark_layer(&layer, all);
    return true;
}

static bool matches_any(const char *item, candidates all)
{
    for (size_t i = 0; i < all.count; i++)
        if (name_matches(all.at[i].layers[COLOR].name, item, true))
            return true;
    return false;
}

/* Copies the first item of a list, and returns its length. It ends at the first comma, unless it
 * matches a layer only if it runs on to a later one, as a name with a comma in it does. */
static size_t read_item(const char *list, candidates all, char item[NAME_BYTES])
{
    const size_t shortest = strcspn(list, ",");
    for (size_t length = shortest; length < NAME_BYTES;) {
        snprintf(item, NAME_BYTES, "%.*s", (int)length, list);
        if (matches_any(item, all))
            return length;
        if (!list[length])
            break;
        length += 1 + strcspn(list + length + 1, ",");
    }
    snprintf(item, NAME_BYTES, "%.*s", (int)shortest, list);
    return shortest;
}

static bool mark_list(const clf_stage *stage, mode m, candidates all)
{
    for (const char *rest = clf_param_value(stage, "color")->text;; rest++) {
        char item[NAME_BYTES];
        rest += strspn(rest, " ");
        rest += read_item(rest, all, item);
        if (!mark_item(stage, m, item, all))
            return false;
        if (!*rest)
            return true;
    }
}

/* ---- The guides --------------------------------------------------------------------------- */

/* This is what the search for guides keeps from one layer to the next. */
typedef struct guide_search {
    mode mode;
    bool is_list;
    bool has_warned;
} guide_search;

/* Returns whether a guide's parameter is "none", in any case. */
static bool is_none(const char *text)
{
    static const char lower[] = "none", upper[] = "NONE";
    for (size_t i = 0; i < sizeof lower; i++)
        if (text[i] != lower[i] && text[i] != upper[i])
            return false;
    return true;
}

/* Finds a guide: the image at its own port, or else the layer that its parameter names, or else a
 * layer beside the colour that has a usual name. */
static bool find_role(const clf_stage *stage, int role, choice *c, guide_search *search)
{
    const clf_value *named = clf_param_value(stage, source_names[role]);
    const clf_shape *in = stage->in[COLOR], *own = stage->in[role];
    const clf_layer *color = &c->layers[COLOR];
    clf_layer *guide = &c->layers[role];
    if (own->type && memcmp(own->extent, in->extent, sizeof in->extent) != 0)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "the %s is %" PRId64 "x%" PRId64 ", but the image is %" PRId64 "x%" PRId64,
                 source_names[role], own->extent[CLF_X], own->extent[CLF_Y], in->extent[CLF_X],
                 in->extent[CLF_Y]);
    if (own->type) {
        find_in_port(stage, role, role, guide);
        return true;
    }
    if (named->given)
        return !is_none(named->text) &&
               ((search->is_list && find_any(stage, COLOR, named->text, color, guide)) ||
                clf_input_layer(stage, COLOR, named->text, NULL, guide));
    const bool may_search = role == ALBEDO ? takes_guides(search->mode) : c->layers[ALBEDO].count;
    return may_search && find_guide(stage, role, color, guide, &search->has_warned);
}

static void choose_guides(const clf_stage *stage, choice *c, guide_search *search)
{
    for (int role = ALBEDO; role < SOURCES; role++)
        if (!find_role(stage, role, c, search))
            c->layers[role] = (clf_layer){0};
}

static void check_guides(const clf_stage *stage, mode m, const choice *c)
{
    const bool has_albedo = c->layers[ALBEDO].count, has_normal = c->layers[NORMAL].count;
    const char *name = c->layers[COLOR].name;
    if (!takes_guides(m) && (has_albedo || has_normal))
        clf_fail(stage, CLF_ERROR_USAGE, "mode=%s takes neither albedo nor normal",
                 clf_param_value(stage, "mode")->text);
    if (!has_albedo && has_normal)
        clf_fail(stage, CLF_ERROR_USAGE, "a normal needs an albedo too");
    if (clf_number(stage, "prefilter") != 0 && !has_albedo)
        clf_fail(stage, CLF_ERROR_USAGE,
                 "prefilter=true cleans the albedo and the normal, but there are none%s%s%s",
                 *name ? " for '" : "", name, *name ? "'" : "");
}

/* Returns whether a layer of the first input is the guide of any layer that the list asks for. */
static bool serves_as_guide(const clf_stage *stage, const clf_layer *layer, candidates all)
{
    for (size_t i = 0; i < all.count; i++)
        for (int role = ALBEDO; role < SOURCES; role++)
            if (!stage->in[role]->type && all.at[i].layers[role].count &&
                all.at[i].layers[role].first == layer->first)
                return true;
    return false;
}

/* ---- Notes -------------------------------------------------------------------------------- */

CLF_PRINTF(2, 3) static void append(char note[NOTE_BYTES], const char *format, ...)
{
    const size_t used = strlen(note);
    va_list args;
    va_start(args, format);
    vsnprintf(note + used, NOTE_BYTES - used, format, args);
    va_end(args);
}

static bool have_same_guides(const choice *a, const choice *b)
{
    for (int role = ALBEDO; role < SOURCES; role++)
        if (a->layers[role].first != b->layers[role].first ||
            a->layers[role].count != b->layers[role].count)
            return false;
    return true;
}

/* Names the layers that have the same guides as the one at `first`, and then those guides. */
static void note_group(const clf_stage *stage, choice_list chosen, size_t first)
{
    const choice *c = &chosen.at[first];
    char note[NOTE_BYTES] = "color";
    for (size_t i = first; i < chosen.count; i++) {
        const char *name = chosen.at[i].layers[COLOR].name;
        if (have_same_guides(c, &chosen.at[i]) && *name)
            append(note, "%s'%s'", i == first ? "=" : " and ", name);
        else if (have_same_guides(c, &chosen.at[i]))
            append(note, " %s the plain channels", i == first ? "from" : "and");
    }
    for (int role = ALBEDO; role < SOURCES; role++) {
        if (*c->layers[role].name)
            append(note, ", %s='%s'", source_names[role], c->layers[role].name);
        else
            append(note, ", %s%s", source_names[role],
                   c->layers[role].count ? " from its own image" : "=none");
    }
    clf_note(stage, "%s", note);
}

/* Tells the user which layers were chosen, unless the images left no choice. */
static void note_choices(const clf_stage *stage, choice_list chosen)
{
    const clf_layer *layers = chosen.at->layers;
    bool has_layers = stage->in[COLOR]->channels > layers[COLOR].count + layers[COLOR].has_alpha;
    for (int role = 0; role < SOURCES; role++)
        has_layers |= *layers[role].name != '\0';
    for (size_t i = 0; has_layers && i < chosen.count; i++) {
        size_t first = 0;
        while (!have_same_guides(&chosen.at[first], &chosen.at[i]))
            first++;
        if (first == i)
            note_group(stage, chosen, i);
    }
}

/* ---- The whole choice --------------------------------------------------------------------- */

static choice_list choose_from_list(const clf_stage *stage, mode m)
{
    const candidates all = list_layers(stage);
    if (!all.count || !mark_list(stage, m, all))
        return (choice_list){0};
    guide_search search = {.mode = m, .is_list = true};
    for (size_t i = 0; i < all.count; i++)
        if (all.verdicts[i] > LEFT_OUT)
            choose_guides(stage, &all.at[i], &search);
    for (size_t i = 0; i < all.count; i++)
        if (all.verdicts[i] == MATCHED && serves_as_guide(stage, &all.at[i].layers[COLOR], all))
            all.verdicts[i] = LEFT_OUT;

    choice_list chosen = {.at = all.at};
    char left_out[NOTE_BYTES] = "";
    for (size_t i = 0; i < all.count; i++) {
        if (all.verdicts[i] == LEFT_OUT)
            append(left_out, "%s'%s'", *left_out ? ", " : "", all.at[i].layers[COLOR].name);
        if (all.verdicts[i] > LEFT_OUT)
            chosen.at[chosen.count++] = all.at[i];
    }
    if (!chosen.count)
        clf_fail(stage, CLF_ERROR_IMAGE, "color matches only the guides: %s", left_out);
    else if (*left_out)
        clf_note(stage, "these match too, but are no light passes and stay as they are: %s",
                 left_out);
    return chosen;
}

choice_list choose_layers(const clf_stage *stage, mode m)
{
    choice_list chosen = {clf_allocate(stage, 1, sizeof *chosen.at), 1};
    if (!chosen.at)
        return (choice_list){0};
    if (find_only_color(stage, m, &chosen.at->layers[COLOR]))
        choose_guides(stage, chosen.at, &(guide_search){.mode = m});
    else
        chosen = choose_from_list(stage, m);
    for (size_t i = 0; i < chosen.count; i++)
        check_guides(stage, m, &chosen.at[i]);
    return chosen;
}

void note_layers(const clf_stage *stage, mode m, choice_list chosen)
{
    /* The stages that prefilter the guides name their layers, and must stay silent. */
    const bool is_guide = m == ALBEDO_ALONE || m == NORMAL_ALONE;
    const bool is_named = clf_param_value(stage, "color")->given;
    if (takes_guides(m) || !is_named || (chosen.count > 1 && !is_guide))
        note_choices(stage, chosen);
}
