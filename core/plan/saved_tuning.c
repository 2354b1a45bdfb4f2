/* Finds a stage's choices in the tuning file, and puts them there. */
#include "plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What the best choices depend on, such as "u8x3 halo=2,2,0 method=mhc". Sizes are left out, as
 * they are from a kernel's source. */
static void write_work(text *out, const stage *s)
{
    const int64_t *halo = s->reach[0].halo;
    text_format(out, "%sx%" PRId64 " halo=%" PRId64 ",%" PRId64 ",%" PRId64,
                clf_type_name(s->in[0]->shape.type), s->in[0]->shape.channels, halo[CLF_X],
                halo[CLF_Y], halo[CLF_Z]);
    for (int i = 0; i < s->filter->param_count; i++) {
        const clf_param *param = &s->filter->about.params[i];
        const clf_value *value = &s->values[i];
        if (param->type == CLF_PARAM_CHOICE && value->given && !same_name(param->name, "border"))
            text_format(out, " %s=%s", param->name, value->text);
        else if (param->type == CLF_PARAM_BOOL && value->number != 0)
            text_format(out, " %s", param->name);
    }
}

static bool heeds_saved(const stage *s)
{
    return !s->plan->options.untuned && !s->setback.now.tuning &&
           s->plan->context->tuning.cases.count;
}

static bool is_about(const tuned_case *one, const stage *s)
{
    return strcmp(one->device, s->plan->facts->full_name) == 0 &&
           same_name(one->filter, s->filter->about.name);
}

choice_text choice_in(const char *choices, const char *name)
{
    choice_text value = {""};
    const char *item;
    for (size_t length, skip = strlen(name) + 1; next_item(&choices, ',', &item, &length);)
        if (length > skip && length - skip < sizeof value.chars && item[skip - 1] == '=' &&
            strncmp(item, name, skip - 1) == 0)
            *(char *)mempcpy(value.chars, item + skip, length - skip) = '\0';
    return value;
}

const tuned_case *saved_case(const stage *s)
{
    const tuning_file *file = &s->plan->context->tuning;
    const tuned_case *found = NULL;
    if (!heeds_saved(s))
        return NULL;
    text work = {0};
    write_work(&work, s);
    for (size_t i = 0; !work.failed && i < file->cases.count; i++)
        if (is_about(&file->cases.at[i], s) && strcmp(file->cases.at[i].work, work.chars) == 0)
            found = &file->cases.at[i];
    free(work.chars);
    return found;
}

static bool has_variant_of(const tuned_case *one, const stage *s)
{
    return is_about(one, s) &&
           same_name(choice_in(one->choices, "variant").chars, s->variant->name);
}

/* Work that was never tuned takes what won in most of the filter's cases, and in at least two. */
static choice_text usual_winner(const stage *s, const char *name)
{
    const tuning_file *file = &s->plan->context->tuning;
    const tuned_case *end = file->cases.at + file->cases.count;
    choice_text leader = {""};
    int lead = 0, cases = 0, wins = 0;
    for (const tuned_case *one = file->cases.at; one < end; one++) {
        if (!has_variant_of(one, s))
            continue;
        const choice_text value = choice_in(one->choices, name);
        leader = lead ? leader : value;
        lead += strcmp(value.chars, leader.chars) == 0 ? 1 : -1;
        cases++;
    }
    for (const tuned_case *one = file->cases.at; one < end; one++)
        wins +=
            has_variant_of(one, s) && !strcmp(choice_in(one->choices, name).chars, leader.chars);
    return wins > 1 && 2 * wins > cases ? leader : (choice_text){""};
}

choice_text saved_choice(const stage *s, const char *name)
{
    if (!heeds_saved(s))
        return (choice_text){""};
    const tuned_case *own = saved_case(s);
    if (strcmp(name, "variant") == 0)
        return choice_in(own ? own->choices : "", name);
    return own && has_variant_of(own, s) ? choice_in(own->choices, name) : usual_winner(s, name);
}

/* The two strings follow each other in `out`. */
static void write_case(text *out, const stage *s)
{
    write_work(out, s);
    text_append(out, "", 1);
    text_format(out, "variant=%s", s->variant->name);
    for (size_t i = 0; s->filter->about.tunables[i].name; i++)
        if (s->tunables[i] != s->default_tunables[i])
            text_format(out, ",%s=%d", s->filter->about.tunables[i].name, s->tunables[i]);
    text_append(out, "", 1);
}

static bool has_choices(const stage *s)
{
    return s->variant && (s->filter->about.variants[1].name || s->filter->about.tunables->name);
}

clf_status clf_plan_save_tuning(const clf_plan *plan, clf_error *err)
{
    if (!plan->facts || !plan->context->tuning_path)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        plan->facts ? "there is no tuning file; name one in CLFILTER_TUNING"
                                    : "a reference plan has no tuning");
    text strings = {0};
    for (size_t i = 0; i < plan->configured.count; i++)
        if (has_choices(plan->configured.at[i]))
            write_case(&strings, plan->configured.at[i]);
    tuned_case *cases = strings.failed ? NULL : calloc(plan->configured.count + 1, sizeof *cases);
    size_t count = 0;
    const char *work = strings.chars;
    for (size_t i = 0; cases && work && i < plan->configured.count; i++) {
        const stage *s = plan->configured.at[i];
        if (!has_choices(s))
            continue;
        const char *choices = work + strlen(work) + 1;
        cases[count++] = (tuned_case){plan->facts->full_name, s->filter->about.name, work, choices};
        work = choices + strlen(choices) + 1;
    }
    const clf_status status =
        cases ? tuning_save(plan->context->tuning_path, cases, count, err) : OUT_OF_MEMORY(err);
    free(cases);
    free(strings.chars);
    return status;
}
