/* Describes stages, tasks and passes in words, for clf_plan_explain and for profiles. */
#include "schedule.h"

#include <inttypes.h>
#include <string.h>

task_label describe_task(const task *t)
{
    task_label named;
    snprintf(named.chars, sizeof named.chars, "%s", t->stage->filter->about.name);
    for (int k = 0; k < t->step_count; k++) {
        const size_t used = strlen(named.chars);
        if (t->steps[k].stage != t->stage)
            snprintf(named.chars + used, sizeof named.chars - used, "+%s",
                     t->steps[k].stage->filter->about.name);
    }
    return named;
}

/* Writes the start of a stage's line: its filter, its result and its halo. */
static void write_stage(text *out, const stage *s)
{
    text_format(out, "  %s -> %s", s->filter->about.name,
                describe_shape(&s->ports.out[0]->shape).chars);
    const clf_reach *reach = &s->ports.reach[0];
    if (s->ports.reduces) {
        text_format(out, "; reduces along ");
        for (int axis = 0; axis < CLF_AXES; axis++)
            text_append(out, &"xyz"[axis], s -> ports.reduces->along[axis]);
    } else if (reach->box_reach) {
        text_format(out, "; needs a box for each tile");
    } else if (reach->access == CLF_ACCESS_WINDOW) {
        text_format(out, "; halo %" PRId64 ",%" PRId64 ",%" PRId64, reach->halo[CLF_X],
                    reach->halo[CLF_Y], reach->halo[CLF_Z]);
    } else {
        text_format(out, "; needs the whole image");
    }
}

void explain_stage(text *out, const stage *s)
{
    write_stage(out, s);
    text_format(out, "\n");
}

static void write_choice(text *out, const kernel_choice *choice)
{
    const clf_tunable *tunables = choice->stage->filter->about.tunables;
    if (choice->variant)
        text_format(out, "; variant %s", choice->variant->name);
    for (size_t i = 0; tunables[i].name; i++)
        if (choice->tunables[i] != choice->default_tunables[i])
            text_format(out, ", %s=%d", tunables[i].name, choice->tunables[i]);
    if (choice->uses_saved_tuning)
        text_format(out, " (tuned)");
}

static void write_task(text *out, const pass *p, const task *t)
{
    write_stage(out, t->stage);
    if (is_done_by_host(p, t)) {
        text_format(out, "; on the host\n");
        return;
    }
    write_choice(out, t->choice);
    text_format(out, "\n");
    for (size_t i = 0; i < t->recorded.launches.count; i++) {
        const launch *l = &t->recorded.launches.at[i];
        const loop *around = loop_around(&t->recorded, (int)i);
        const bool repeats = around && around->max_rounds > 1;
        if (repeats && around->first_launch == (int)i)
            text_format(out, "    repeat, for %s%" PRId64 " rounds:\n",
                        around->is_counted ? "" : "at most ", around->max_rounds);
        text_format(out, "    %skernel %s: %zux%zux%zu groups of %zux%zux%zu\n",
                    repeats ? "  " : "", t->recorded.strings.chars + l->name, l->groups[0],
                    l->groups[1], l->groups[2], l->group_size[0], l->group_size[1],
                    l->group_size[2]);
    }
    for (int k = 0; k < t->step_count; k++) {
        const stage *step = t->steps[k].stage;
        if (step != t->stage)
            text_format(out, "    fused: %s -> %s\n", step->filter->about.name,
                        describe_shape(&step->ports.out[0]->shape).chars);
    }
}

static void write_pass(text *out, const pass *p, size_t number)
{
    const int64_t count = tile_total(&p->grid), *tile = p->grid.tile;
    text_format(out, "pass %zu: %" PRId64 " tile%s of %" PRId64 "x%" PRId64, number, count,
                count == 1 ? "" : "s", tile[CLF_X], tile[CLF_Y]);
    if (tile[CLF_Z] > 1)
        text_format(out, "x%" PRId64, tile[CLF_Z]);
    text_format(out, ", %zu image buffers", p->buffers.count);
    if (materialises(p))
        text_format(out, ", result %s on the %s", p->reduces ? "merged" : "kept",
                    p->home == ON_HOST ? "host" : "device");
    text_format(out, "\n");
    for (size_t i = 0; i < p->tasks.count; i++)
        write_task(out, p, p->tasks.at[i]);
}

void explain_schedule(text *out, const schedule *sched)
{
    for (size_t i = 0; i < sched->passes.count; i++)
        write_pass(out, &sched->passes.at[i], i + 1);
}
