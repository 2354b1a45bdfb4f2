/* Chooses one stage's variant and tunables for one device. */
#include "internal.h"

clf_status choice_init(kernel_choice *choice, const stage *s, const plan_tuning *tuning,
                       const warnings *notes, arena *memory, clf_error *err)
{
    size_t count = 0;
    while (s->filter->about.tunables[count].name)
        count++;
    int *values = arena_allocate(memory, 2 * count, sizeof *values);
    if (!values)
        return OUT_OF_MEMORY(err);
    *choice = (kernel_choice){
        .stage = s,
        .tuning = tuning,
        .notes = notes,
        .tunables = values,
        .default_tunables = values + count,
        .info = {.size = sizeof choice->info, .filter = &s->filter->about, .tunables = values}};
    return CLF_OK;
}

const clf_traits *choice_traits(const kernel_choice *choice)
{
    if (choice->lowered.size)
        return &choice->lowered;
    return choice->restricted.no_vendor_code ? &choice->facts->portable_traits
                                             : &choice->facts->traits;
}

uint64_t variant_bit(const kernel_choice *choice, const clf_variant *variant)
{
    return UINT64_C(1) << (variant - choice->stage->filter->about.variants) % 64;
}

static bool can_run(const kernel_choice *choice, const plugin_call *pc, const clf_variant *variant)
{
    const restrictions *restricted = &choice->restricted;
    if ((restricted->failed_variants | restricted->unfit_variants) & variant_bit(choice, variant))
        return false;
    return !variant->can_run || variant->can_run(&pc->api, choice_traits(choice));
}

clf_status choice_copy(kernel_choice *choice, const kernel_choice *original, const stage *s,
                       const warnings *notes, arena *memory, clf_error *err)
{
    CLF_TRY(choice_init(choice, s, original->tuning, notes, memory, err));
    choice->facts = original->facts;
    choice->restricted = original->restricted;
    choice->lowered = original->lowered;
    choice->variant = original->variant;
    plugin_call pc;
    plugin_call_begin(&pc, s, *notes);
    if (choice->variant && !can_run(choice, &pc, choice->variant))
        plugin_call_fail(&pc, CLF_ERROR_DEVICE, "its variant %s cannot do this",
                         choice->variant->name);
    return plugin_call_end(&pc, err);
}

bool has_other_variant(const kernel_choice *choice)
{
    plugin_call pc;
    plugin_call_begin(&pc, choice->stage, *choice->notes);
    bool found = false;
    for (const clf_variant *other = choice->stage->filter->about.variants; other->name; other++)
        found = found || (other != choice->variant && can_run(choice, &pc, other));
    return plugin_call_end(&pc, NULL) == CLF_OK && found;
}

/* Returns the first variant that can run and is meant for this kind of device. If there is none,
 * it returns the first that can run, or NULL. */
static const clf_variant *default_variant(const kernel_choice *choice, const plugin_call *pc)
{
    const clf_variant *first = NULL;
    for (const clf_variant *each = choice->stage->filter->about.variants; each->name; each++) {
        const bool is_meant = choice->facts->traits.is_cpu ? each->for_cpu : each->for_gpu;
        if (is_meant && can_run(choice, pc, each))
            return each;
        if (!is_meant && !first && can_run(choice, pc, each))
            first = each;
    }
    return first;
}

/* Returns the variant from the tuning file if it should replace the `usual` one, or else NULL. */
static const clf_variant *saved_variant(const kernel_choice *choice, const plugin_call *pc,
                                        const clf_variant *usual)
{
    const clf_variant *saved =
        find_variant(&choice->stage->filter->about, saved_value_for(choice, "variant").chars);
    /* A saved case does not record every argument. Its variant may thus be less precise than the
     * filter would choose for this stage, and tuning must not change results. */
    const bool is_usable = saved && saved != usual && saved->tolerance <= usual->tolerance &&
                           can_run(choice, pc, saved);
    return is_usable ? saved : NULL;
}

clf_status choose_variant(kernel_choice *choice, clf_error *err)
{
    const clf_filter *about = &choice->stage->filter->about;
    if (about->pointwise)
        return CLF_OK;
    const bool is_first_time = choice->variant == NULL;
    if (is_first_time)
        warn_of_unknown_saved_choices(choice);

    plugin_call pc;
    plugin_call_begin(&pc, choice->stage, *choice->notes);
    const char *device_name = choice->facts->traits.name;
    const clf_variant *forced = find_variant(about, setting_for(choice->tuning, about, "variant"));
    const clf_variant *usual = forced ? NULL : default_variant(choice, &pc);
    const clf_variant *saved = usual ? saved_variant(choice, &pc, usual) : NULL;
    if (forced && !can_run(choice, &pc, forced))
        plugin_call_fail(&pc, CLF_ERROR_DEVICE, "its variant %s cannot do this on %s", forced->name,
                         device_name);
    if (!forced && !usual)
        plugin_call_fail(&pc, CLF_ERROR_DEVICE, "none of its kernels can do this on %s",
                         device_name);
    choice->variant = forced ? forced : saved ? saved : usual;
    choice->uses_saved_tuning = saved != NULL;
    choice->is_forced = forced != NULL;
    choice->info.variant = choice->variant ? choice->variant->name : NULL;
    return plugin_call_end(&pc, err);
}

bool choice_lower_limits(kernel_choice *choice, size_t max_group_size, size_t local_bytes)
{
    clf_traits traits = *choice_traits(choice);
    if (max_group_size >= traits.max_group_size && local_bytes >= traits.local_bytes)
        return false;
    traits.max_group_size =
        (size_t)clf_min((int64_t)traits.max_group_size, (int64_t)max_group_size);
    traits.local_bytes = (size_t)clf_min((int64_t)traits.local_bytes, (int64_t)local_bytes);
    const kernel_choice before = *choice;
    choice->lowered = traits;
    if (choose_variant(choice, NULL) == CLF_OK)
        return true;
    *choice = before;
    return false;
}

int choose_tunable(kernel_choice *choice, plugin_call *pc, const char *name, int fallback)
{
    const clf_filter *about = &choice->stage->filter->about;
    const clf_tunable *tunable = find_tunable(about, name);
    if (!tunable) {
        plugin_call_fail(pc, CLF_ERROR_PLUGIN, "it reads the tunable %s, which it does not list",
                         name);
        return fallback;
    }
    const char *forced = setting_for(choice->tuning, about, name);
    int candidate = forced ? find_candidate(tunable, forced) : 0;
    if (!candidate) {
        candidate = find_candidate(tunable, saved_value_for(choice, name).chars);
        choice->uses_saved_tuning |= candidate != 0;
    }
    const ptrdiff_t index = tunable - about->tunables;
    choice->default_tunables[index] = fallback;
    choice->tunables[index] = candidate ? candidate : fallback;
    return choice->tunables[index];
}
