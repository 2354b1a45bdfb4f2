/* Chooses each stage's variant and tunables: as the plan's options say, else as they were saved,
 * else by the device. */
#include "plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const clf_tunable *find_tunable(const clf_filter *about, const char *name)
{
    for (const clf_tunable *tunable = about->tunables; tunable->name; tunable++)
        if (same_name(tunable->name, name))
            return tunable;
    return NULL;
}

static const clf_variant *find_variant(const clf_filter *about, const char *name)
{
    for (const clf_variant *variant = about->variants; name && variant->name; variant++)
        if (same_name(variant->name, name))
            return variant;
    return NULL;
}

/* The candidate that `value` names, or 0. */
static int find_candidate(const clf_tunable *tunable, const char *value)
{
    const char *end;
    const double number = os_parse_double(value, &end);
    for (size_t i = 0; tunable && !*end && i < CLF_COUNT(tunable->candidates); i++)
        if (tunable->candidates[i] == number)
            return tunable->candidates[i];
    return 0;
}

static bool some_filter_takes(const registry *reg, setting choice)
{
    for (size_t i = 0; i < reg->filters.count; i++) {
        const clf_filter *about = &reg->filters.at[i]->about;
        if (choice.filter && !same_name(choice.filter, about->name))
            continue;
        if (same_name(choice.name, "variant")
                ? find_variant(about, choice.value) != NULL
                : find_candidate(find_tunable(about, choice.name), choice.value) != 0)
            return true;
    }
    return false;
}

clf_status tuning_parse(clf_plan *plan, const char *settings, clf_error *err)
{
    const char *item;
    size_t length;
    while (next_item(&settings, ',', &item, &length)) {
        if (length == 0)
            continue;
        char *name = arena_string(&plan->memory, item, length);
        if (!name)
            return OUT_OF_MEMORY(err);
        char *equals = strchr(name, '=');
        if (equals)
            *equals = '\0';
        char *dot = strchr(name, '.');
        if (dot)
            *dot = '\0';
        const setting choice = {dot ? name : NULL, dot ? dot + 1 : name, equals ? equals + 1 : ""};
        if (!some_filter_takes(&plan->context->filters, choice))
            return CLF_FAIL(err, CLF_ERROR_USAGE, "no filter takes the tuning '%.*s'", (int)length,
                            item);
        if (!LIST_PUSH(plan->tuning, choice))
            return OUT_OF_MEMORY(err);
    }
    return CLF_OK;
}

static const char *chosen(const stage *s, const char *name)
{
    for (size_t i = s->plan->tuning.count; i-- > 0;) {
        const setting *choice = &s->plan->tuning.at[i];
        if (same_name(choice->name, name) &&
            (!choice->filter || same_name(choice->filter, s->filter->about.name)))
            return choice->value;
    }
    return NULL;
}

int tuning_value(stage *s, const char *name, int fallback)
{
    const clf_tunable *tunable = find_tunable(&s->filter->about, name);
    if (!tunable) {
        stage_fail(s, CLF_ERROR_PLUGIN, "it reads the tunable %s, which it does not list", name);
        return fallback;
    }
    const char *value = chosen(s, name);
    int candidate = value ? find_candidate(tunable, value) : 0;
    if (!candidate) {
        candidate = find_candidate(tunable, saved_choice(s, name).chars);
        s->uses_saved_tuning |= candidate != 0;
    }
    const ptrdiff_t index = tunable - s->filter->about.tunables;
    s->default_tunables[index] = fallback;
    return s->tunables[index] = candidate ? candidate : fallback;
}

static void warn_of_unknown_choices(const stage *s)
{
    const tuned_case *saved = saved_case(s);
    const char *item, *rest = saved ? saved->choices : NULL;
    for (size_t length; saved && next_item(&rest, ',', &item, &length);) {
        choice_text name;
        snprintf(name.chars, sizeof name.chars, "%.*s", (int)strcspn(item, "=,"), item);
        const choice_text value = choice_in(item, name.chars);
        if (length && !some_filter_takes(&s->plan->context->filters,
                                         (setting){saved->filter, name.chars, value.chars}))
            warn(&s->plan->context->sink, "%s: %s has no choice '%.*s'",
                 s->plan->context->tuning_path, saved->filter, (int)length, item);
    }
}

const clf_traits *stage_traits(const stage *s)
{
    const device_facts *facts = s->plan->facts;
    return s->setback.now.vendor ? &facts->portable_traits : &facts->traits;
}

uint64_t variant_bit(const stage *s, const clf_variant *variant)
{
    return UINT64_C(1) << (variant - s->filter->about.variants) % 64;
}

static bool can_run(const stage *s, const clf_variant *variant)
{
    return !(s->setback.now.variants & variant_bit(s, variant)) &&
           (!variant->can_run || variant->can_run(&s->api, stage_traits(s)));
}

bool has_spare_variant(const stage *s)
{
    for (const clf_variant *other = s->filter->about.variants; other->name; other++)
        if (other != s->variant && can_run(s, other))
            return true;
    return false;
}

static const clf_variant *default_variant(const stage *s)
{
    const clf_variant *best = NULL;
    for (const clf_variant *variant = s->filter->about.variants; variant->name; variant++) {
        const bool meant = s->plan->facts->traits.is_cpu ? variant->for_cpu : variant->for_gpu;
        if ((meant || !best) && can_run(s, variant)) {
            best = variant;
            if (meant)
                break;
        }
    }
    return best;
}

clf_status tuning_choose_variant(stage *s, clf_error *err)
{
    const clf_filter *about = &s->filter->about;
    if (about->pointwise)
        return CLF_OK;
    if (!s->variant)
        warn_of_unknown_choices(s);
    const char *device_name = s->plan->facts->traits.name;
    const clf_variant *forced = find_variant(about, chosen(s, "variant"));
    const clf_variant *saved = find_variant(about, saved_choice(s, "variant").chars);
    s->variant = forced ? forced : default_variant(s);
    /* Saved for the same halo, it may still be a coarser one that these arguments would avoid. */
    s->uses_saved_tuning = !forced && saved && s->variant && saved != s->variant &&
                           saved->tolerance <= s->variant->tolerance && can_run(s, saved);
    s->variant = s->uses_saved_tuning ? saved : s->variant;
    if (forced && !can_run(s, forced))
        stage_fail(s, CLF_ERROR_DEVICE, "its variant %s cannot do this on %s", forced->name,
                   device_name);
    if (!s->variant)
        stage_fail(s, CLF_ERROR_DEVICE, "none of its kernels can do this on %s", device_name);
    s->info.variant = s->variant ? s->variant->name : NULL;
    return stage_outcome(s, err);
}
