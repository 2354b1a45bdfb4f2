/* Finds a stage's choices among the cases of the tuning file, and makes cases from its choices. */
#include "internal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Writes what the best choices depend on, such as "u8x3 halo=2,2,0 method=mhc". The image's size is
 * left out, so that one case serves all sizes, as one compiled kernel does. */
static void write_work(text *out, const stage *s)
{
    const clf_shape *input = &s->ports.in[0]->shape;
    const int64_t *halo = s->ports.reach[0].halo;
    text_format(out, "%sx%" PRId64 " halo=%" PRId64 ",%" PRId64 ",%" PRId64,
                clf_type_name(input->type), input->channels, halo[CLF_X], halo[CLF_Y], halo[CLF_Z]);
    for (int i = 0; i < s->filter->param_count; i++) {
        const clf_param *param = &s->filter->about.params[i];
        const clf_value *value = &s->values[i];
        if (param->type == CLF_PARAM_CHOICE && value->given && !same_name(param->name, "border"))
            text_format(out, " %s=%s", param->name, value->text);
        else if (param->type == CLF_PARAM_BOOL && value->number != 0)
            text_format(out, " %s", param->name);
    }
}

static bool may_use_saved(const kernel_choice *choice)
{
    const tuning_file *file = choice->tuning->saved;
    return file && file->cases.count > 0 && !choice->restricted.no_saved_tuning;
}

/* Returns the value of `name` in a list such as "variant=gpu,rows=8", or "". */
static saved_value value_in(const char *list, const char *name)
{
    saved_value value = {""};
    const size_t name_length = strlen(name), value_start = name_length + 1;
    const char *item;
    size_t length;
    while (next_item(&list, ',', &item, &length))
        if (length > value_start && length - value_start < sizeof value.chars &&
            item[name_length] == '=' && strncmp(item, name, name_length) == 0)
            snprintf(value.chars, sizeof value.chars, "%.*s", (int)(length - value_start),
                     item + value_start);
    return value;
}

static bool has_same_filter_and_device(const tuned_case *one, const kernel_choice *choice)
{
    return strcmp(one->device, choice->facts->full_name) == 0 &&
           same_name(one->filter, choice->stage->filter->about.name);
}

/* A tunable's saved value means something only for the variant that it was measured with. */
static bool has_same_variant(const tuned_case *one, const kernel_choice *choice)
{
    return has_same_filter_and_device(one, choice) &&
           same_name(value_in(one->choices, "variant").chars, choice->variant->name);
}

/* Returns whether a stage has narrowed its first input, or was added by one that has. */
static bool has_narrowed_input(const stage *s)
{
    const stage *producer = s->ports.in[0]->producer;
    return producer && is_selection(producer) && producer->user_filter == s->user_filter;
}

/* Returns whether two descriptions of work differ at most in their channel counts. */
static bool same_but_for_channels(const char *a, const char *b)
{
    return strncmp(a, b, strcspn(a, "x") + 1) == 0 &&
           strcmp(a + strcspn(a, " "), b + strcspn(b, " ")) == 0;
}

/* Returns the case for exactly this stage's work on this device, or NULL. Release 1.0 narrowed no
 * input and so saved the whole image's channel count, and such a case is the second choice. */
static const tuned_case *exact_case(const kernel_choice *choice)
{
    const tuning_file *file = choice->tuning->saved;
    const tuned_case *found = NULL, *for_whole_image = NULL;
    text work = {0};
    write_work(&work, choice->stage);
    for (size_t i = 0; !work.failed && i < file->cases.count; i++) {
        const tuned_case *one = &file->cases.at[i];
        if (!has_same_filter_and_device(one, choice))
            continue;
        if (strcmp(one->work, work.chars) == 0)
            found = one;
        else if (has_narrowed_input(choice->stage) && same_but_for_channels(work.chars, one->work))
            for_whole_image = one;
    }
    free(work.chars);
    return found ? found : for_whole_image;
}

/* Returns the value of a tunable that won in more than half of the variant's cases, and in at least
 * two, or "". Work that was never tuned takes this value. */
static saved_value majority_value(const kernel_choice *choice, const char *name)
{
    const tuning_file *file = choice->tuning->saved;
    const tuned_case *end = file->cases.at + file->cases.count;
    /* This is Boyer and Moore's majority vote. Unequal values cancel each other in pairs, so only
     * the value that is left can have a majority. The second loop counts whether it has. */
    saved_value leader = {""};
    int lead = 0, cases = 0, wins = 0;
    for (const tuned_case *one = file->cases.at; one < end; one++) {
        if (!has_same_variant(one, choice))
            continue;
        const saved_value value = value_in(one->choices, name);
        if (lead == 0)
            leader = value;
        lead += strcmp(value.chars, leader.chars) == 0 ? 1 : -1;
        cases++;
    }
    for (const tuned_case *one = file->cases.at; one < end; one++)
        if (has_same_variant(one, choice))
            wins += strcmp(value_in(one->choices, name).chars, leader.chars) == 0;
    return wins > 1 && 2 * wins > cases ? leader : (saved_value){""};
}

saved_value saved_value_for(const kernel_choice *choice, const char *name)
{
    if (!may_use_saved(choice))
        return (saved_value){""};
    const tuned_case *own = exact_case(choice);
    if (strcmp(name, "variant") == 0)
        return value_in(own ? own->choices : "", name);
    if (own && has_same_variant(own, choice))
        return value_in(own->choices, name);
    return majority_value(choice, name);
}

void warn_of_unknown_saved_choices(const kernel_choice *choice)
{
    const tuned_case *own = may_use_saved(choice) ? exact_case(choice) : NULL;
    const plan_tuning *tuning = choice->tuning;
    const char *item, *rest = own ? own->choices : NULL;
    size_t length;
    while (own && next_item(&rest, ',', &item, &length)) {
        saved_value name;
        snprintf(name.chars, sizeof name.chars, "%.*s", (int)strcspn(item, "=,"), item);
        const saved_value value = value_in(item, name.chars);
        if (length &&
            !some_filter_takes(tuning->filters, (setting){own->filter, name.chars, value.chars}))
            warn(&tuning->sink, "%s: %s has no choice '%.*s'", tuning->saved->path, own->filter,
                 (int)length, item);
    }
}

static bool has_alternatives(const kernel_choice *choice)
{
    const clf_filter *about = &choice->stage->filter->about;
    return choice->variant && (about->variants[1].name || about->tunables[0].name);
}

/* Adds a case for a stage's choice to `file`. Tunables that have their default are left out. */
static bool add_case(tuning_file *file, const kernel_choice *choice)
{
    const clf_filter *about = &choice->stage->filter->about;
    text work = {0}, list = {0};
    write_work(&work, choice->stage);
    text_format(&list, "variant=%s", choice->variant->name);
    for (size_t i = 0; about->tunables[i].name; i++)
        if (choice->tunables[i] != choice->default_tunables[i])
            text_format(&list, ",%s=%d", about->tunables[i].name, choice->tunables[i]);
    const tuned_case made = {
        .device = choice->facts->full_name,
        .filter = about->name,
        .work = work.failed ? NULL : arena_string(&file->memory, work.chars, work.length),
        .choices = list.failed ? NULL : arena_string(&file->memory, list.chars, list.length)};
    free(work.chars);
    free(list.chars);
    return made.work && made.choices && LIST_PUSH(file->cases, made);
}

clf_status save_choices(const kernel_choice *choices, size_t count, const char *path,
                        clf_error *err)
{
    tuning_file added = {0};
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < count; i++)
        if (has_alternatives(&choices[i]))
            has_memory = add_case(&added, &choices[i]);
    const clf_status status =
        has_memory ? tuning_save(path, added.cases.at, added.cases.count, err) : OUT_OF_MEMORY(err);
    tuning_free(&added);
    return status;
}
