/* Describes a plan in words. */
#include "plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

stage_label label_stage(const stage *s)
{
    stage_label named;
    snprintf(named.chars, sizeof named.chars, "%s", s->filter->about.name);
    for (int k = 0; k < s->step_count; k++) {
        const size_t used = strlen(named.chars);
        if (s->steps[k].stage != s)
            snprintf(named.chars + used, sizeof named.chars - used, "+%s",
                     s->steps[k].stage->filter->about.name);
    }
    return named;
}

static void write_extents(text *out, const int64_t extent[CLF_AXES])
{
    text_format(out, "%" PRId64 "x%" PRId64, extent[CLF_X], extent[CLF_Y]);
    if (extent[CLF_Z] > 1)
        text_format(out, "x%" PRId64, extent[CLF_Z]);
}

static void write_stage(text *out, const stage *s)
{
    text_format(out, "  %s -> %s", s->filter->about.name,
                describe_shape(&s->own_result->shape).chars);
    const clf_reach *reach = &s->reach[0];
    if (reach->access == CLF_ACCESS_WINDOW)
        text_format(out, "; halo %" PRId64 ",%" PRId64 ",%" PRId64, reach->halo[CLF_X],
                    reach->halo[CLF_Y], reach->halo[CLF_Z]);
    else
        text_format(out, "; needs the whole image");
    if (s->variant)
        text_format(out, "; variant %s", s->variant->name);
    for (size_t i = 0; s->filter->about.tunables[i].name; i++)
        if (s->tunables[i] != s->default_tunables[i])
            text_format(out, ", %s=%d", s->filter->about.tunables[i].name, s->tunables[i]);
    if (s->uses_saved_tuning)
        text_format(out, " (tuned)");
    text_format(out, "\n");
    for (size_t i = 0; i < s->recorded.launches.count; i++) {
        const launch *l = &s->recorded.launches.at[i];
        text_format(out, "    kernel %s: %zux%zux%zu groups of %zux%zux%zu\n",
                    s->recorded.strings.chars + l->name, l->groups[0], l->groups[1], l->groups[2],
                    l->local[0], l->local[1], l->local[2]);
    }
    for (const fused_step *one = s->steps; one < s->steps + s->step_count; one++)
        if (one->stage != s)
            text_format(out, "    fused: %s -> %s\n", one->stage->filter->about.name,
                        describe_shape(&one->stage->own_result->shape).chars);
}

static void write_pass(text *out, const pass *p, size_t number)
{
    const int64_t tiles = tile_total(p);
    text_format(out, "pass %zu: %" PRId64 " tile%s of ", number, tiles, tiles == 1 ? "" : "s");
    write_extents(out, p->tile);
    text_format(out, ", %zu image buffers%s\n", p->buffers.count,
                p->keeps ? ", result kept on the device" : "");
    for (size_t i = 0; i < p->stages.count; i++)
        write_stage(out, p->stages.at[i]);
}

void plan_explain(clf_plan *plan)
{
    text *out = &plan->explanation;
    text_format(out, "device: %s\n",
                plan->facts           ? plan->facts->info.name
                : plan->options.phase ? "none yet"
                                      : "none (C reference)");
    for (size_t i = 1; i < plan->team_size; i++)
        if (plan->shares_tiles || plan->lane_count)
            text_format(out, "%s shared with: %s\n", plan->lane_count ? "frames" : "tiles",
                        plan->team[i]->facts->info.name);
    for (size_t i = 0; i < plan->input_count; i++)
        text_format(out, "input @%s: %s\n", plan->input_names[i],
                    describe_shape(&plan->inputs[i]->shape).chars);
    for (size_t i = 0; !plan->facts && i < plan->stages.count; i++)
        write_stage(out, plan->stages.at[i]);
    for (size_t i = 0; i < plan->passes.count; i++)
        write_pass(out, &plan->passes.at[i], i + 1);
    text_format(out, "device memory: %" PRIu64 " bytes\n", plan->stats.memory);
}
