/* Parses the `tuning` option of a plan, and looks its names up in the filters' descriptors. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

const clf_tunable *find_tunable(const clf_filter *about, const char *name)
{
    for (const clf_tunable *tunable = about->tunables; tunable->name; tunable++)
        if (same_name(tunable->name, name))
            return tunable;
    return NULL;
}

const clf_variant *find_variant(const clf_filter *about, const char *name)
{
    for (const clf_variant *variant = about->variants; name && variant->name; variant++)
        if (same_name(variant->name, name))
            return variant;
    return NULL;
}

int find_candidate(const clf_tunable *tunable, const char *value)
{
    const char *end;
    const double number = os_parse_double(value, &end);
    for (size_t i = 0; tunable && !*end && i < CLF_COUNT(tunable->candidates); i++)
        if (tunable->candidates[i] == number)
            return tunable->candidates[i];
    return 0;
}

static bool applies_to(const setting *asked, const clf_filter *about)
{
    return !asked->filter || same_name(asked->filter, about->name);
}

bool some_filter_takes(const registry *filters, setting asked)
{
    for (size_t i = 0; i < filters->filters.count; i++) {
        const clf_filter *about = &filters->filters.at[i]->about;
        if (!applies_to(&asked, about))
            continue;
        if (same_name(asked.name, "variant")
                ? find_variant(about, asked.value) != NULL
                : find_candidate(find_tunable(about, asked.name), asked.value) != 0)
            return true;
    }
    return false;
}

/* Cuts "filter.name=value" or "name=value" apart, in place. */
static setting split_setting(char *item)
{
    char *equals = strchr(item, '=');
    if (equals)
        *equals = '\0';
    char *dot = strchr(item, '.');
    if (dot)
        *dot = '\0';
    return (setting){.filter = dot ? item : NULL,
                     .name = dot ? dot + 1 : item,
                     .value = equals ? equals + 1 : ""};
}

clf_status settings_parse(plan_tuning *tuning, const char *list, clf_error *err)
{
    const char *item;
    size_t length;
    while (next_item(&list, ',', &item, &length)) {
        if (length == 0)
            continue;
        char *copy = arena_string(&tuning->memory, item, length);
        if (!copy)
            return OUT_OF_MEMORY(err);
        const setting asked = split_setting(copy);
        if (!some_filter_takes(tuning->filters, asked))
            return CLF_FAIL(err, CLF_ERROR_USAGE, "no filter takes the tuning '%.*s'", (int)length,
                            item);
        if (!LIST_PUSH(tuning->settings, asked))
            return OUT_OF_MEMORY(err);
    }
    return CLF_OK;
}

void settings_free(plan_tuning *tuning)
{
    free(tuning->settings.at);
    arena_free(&tuning->memory);
}

const char *setting_for(const plan_tuning *tuning, const clf_filter *about, const char *name)
{
    /* A later setting overrides an earlier one. */
    for (size_t i = tuning->settings.count; i-- > 0;) {
        const setting *asked = &tuning->settings.at[i];
        if (same_name(asked->name, name) && applies_to(asked, about))
            return asked->value;
    }
    return NULL;
}
