/* Chooses each stage's variant and tunables: by the device, unless the plan's options say. */
#include "plan.h"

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
    const double number = parse_double(value, &end);
    for (size_t i = 0; tunable && !*end && i < CLF_COUNT(tunable->candidates); i++)
        if (tunable->candidates[i] == number)
            return tunable->candidates[i];
    return 0;
}

static bool some_filter_takes(const registry *reg, setting choice)
{
    for (size_t i = 0; i < reg->filters.count; i++) {
        const clf_filter *about = &reg->filters.at[i]->about;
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
        const setting choice = {name, equals ? equals + 1 : ""};
        if (!some_filter_takes(&plan->context->filters, choice))
            return CLF_FAIL(err, CLF_ERROR_USAGE, "no filter takes the tuning '%.*s'", (int)length,
                            item);
        if (!LIST_PUSH(plan->tuning, choice))
            return OUT_OF_MEMORY(err);
    }
    return CLF_OK;
}

static const char *chosen(const clf_plan *plan, const char *name)
{
    for (size_t i = plan->tuning.count; i-- > 0;)
        if (same_name(plan->tuning.at[i].name, name))
            return plan->tuning.at[i].value;
    return NULL;
}

int tuning_value(const stage *s, const char *name, int fallback)
{
    const clf_tunable *tunable = find_tunable(&s->filter->about, name);
    if (!tunable)
        stage_fail(s, CLF_ERROR_PLUGIN, "it reads the tunable %s, which it does not list", name);
    const char *value = chosen(s->plan, name);
    const int candidate = value ? find_candidate(tunable, value) : 0;
    return candidate ? candidate : fallback;
}

clf_status tuning_choose_variant(stage *s, clf_error *err)
{
    const clf_filter *about = &s->filter->about;
    if (about->pointwise)
        return CLF_OK;
    const clf_traits *traits = &s->plan->facts->traits;
    const clf_variant *forced = find_variant(about, chosen(s->plan, "variant"));
    int best_score = 0;
    for (const clf_variant *variant = about->variants; variant->name; variant++) {
        const bool meant = traits->is_cpu ? variant->for_cpu : variant->for_gpu;
        const int score = variant == forced ? 3 : meant ? 2 : 1;
        if (score > best_score && (!variant->can_run || variant->can_run(&s->api, traits))) {
            s->variant = variant;
            best_score = score;
        }
    }
    if (forced && s->variant != forced)
        stage_fail(s, CLF_ERROR_DEVICE, "its variant %s cannot do this on %s", forced->name,
                   traits->name);
    if (!s->variant)
        stage_fail(s, CLF_ERROR_DEVICE, "none of its kernels can do this on %s", traits->name);
    return stage_outcome(s, err);
}
