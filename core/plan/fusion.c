/* Decides which pointwise stages become steps of the stage before them.
 *
 * That stage, the host, then makes the last step's image in place of its own, and takes the steps'
 * other inputs as further ports. To the rest of the plan it is a stage like any other.
 */
#include "plan.h"

#include <string.h>

/* Every device takes 1024 bytes of arguments, and the steps' numbers get half of that. */
enum { MOST_STEP_WORDS = 128 };

static bool reads(const stage *s, const node *image, int ports)
{
    for (int port = 0; port < ports; port++)
        if (s->in[port] == image)
            return true;
    return false;
}

static void count_readers(const clf_plan *plan)
{
    for (size_t i = 0; i < plan->nodes.count; i++)
        plan->nodes.at[i]->readers = 0;
    for (size_t i = 0; i < plan->output_count; i++)
        plan->outputs[i]->readers++;
    for (size_t i = 0; i < plan->configured.count; i++) {
        const stage *s = plan->configured.at[i];
        for (int port = 0; port < s->filter->input_count; port++)
            if (s->in[port] && !reads(s, s->in[port], port))
                s->in[port]->readers++;
    }
}

/* Makes a stage what its `configure` left. A pointwise one is its own first step. */
static void stand_alone(stage *s)
{
    s->input_count = s->filter->input_count;
    for (int port = s->input_count; port < MAX_PORTS; port++)
        s->in[port] = NULL;
    s->out[0] = s->own_result;
    s->out[0]->producer = s;
    s->recorded.valid = false;
    s->step_count = s->filter->about.pointwise ? 1 : 0;
    s->steps[0].stage = s;
    for (int port = 0; port < MAX_PORTS; port++)
        s->steps[0].ports[port] = port ? port : RUNNING_VALUE;
}

/* Whether each sample of the result depends on the inputs at its own position alone. */
static bool keeps_positions(const stage *s)
{
    bool keeps = s->filter->about.pointwise && !s->filter->about.report &&
                 same_extents(&s->in[0]->shape, &s->out[0]->shape);
    for (int axis = 0; axis < CLF_AXES; axis++)
        keeps &= s->reach[0].offset[axis] == 0 && s->api.alignment[axis] == 1;
    return keeps;
}

/* Records the host on the whole image, to see how its kernels store. */
static clf_stores how_it_stores(stage *host)
{
    if (host->filter->about.pointwise)
        return CLF_STORES_PIXELS;
    if (host->step_count == 0) {
        const clf_box whole = whole_box(&host->out[0]->shape);
        const piece boxes = stage_piece(host, &whole);
        if (stage_record(host, &boxes, NULL))
            return CLF_STORES_BITS;
    }
    return host->recorded.stores;
}

static bool has_room(const stage *host, const stage *tail, const node *between)
{
    int ports = host->input_count;
    for (int port = 0; port < tail->filter->input_count; port++)
        ports += tail->in[port] && tail->in[port] != between;
    return host->step_count < MAX_STEPS && ports <= MAX_PORTS &&
           steps_words(host) + stage_words(tail) <= MOST_STEP_WORDS;
}

/* The tail's other inputs would be needed in the host's blocks. A box's dependency must not change
 * with the device. */
static bool widens_dependency(const stage *host, const stage *tail)
{
    bool has_sides = false;
    for (int port = 1; port < tail->filter->input_count; port++)
        has_sides |= tail->in[port] != NULL;
    return host->plan->options.phase && has_sides && clf_volume(host->api.alignment) > 1;
}

static bool can_fuse(const stage *tail, const node *between)
{
    stage *host = between ? between->producer : NULL;
    if (!host || between->readers != 1 || !host->tileable || host->setback.now.fusion ||
        host->filter->output_count != 1 || widens_dependency(host, tail) ||
        between->shape.channels != tail->out[0]->shape.channels || !has_room(host, tail, between))
        return false;
    const bool mixes = tail->filter->about.mixes_channels;
    return how_it_stores(host) >= (mixes ? CLF_STORES_PIXELS : CLF_STORES_SAMPLES);
}

static void fuse(stage *host, stage *tail)
{
    fused_step *added = &host->steps[host->step_count++];
    added->stage = tail;
    for (int port = 0; port < tail->filter->input_count; port++) {
        added->ports[port] = RUNNING_VALUE;
        if (!tail->in[port] || tail->in[port] == host->out[0])
            continue;
        added->ports[port] = host->input_count;
        host->in[host->input_count] = tail->in[port];
        host->reach[host->input_count++] = tail->reach[port];
    }
    host->out[0] = tail->out[0];
    host->out[0]->producer = host;
    host->recorded.valid = false;
}

/* Returns the stage that now does the work of `s`. */
static stage *fuse_if_possible(clf_plan *plan, stage *s)
{
    const bool may_fuse = plan->device && !plan->options.unfused && keeps_positions(s);
    for (int port = 0; may_fuse && port < s->filter->input_count; port++) {
        if (!can_fuse(s, s->in[port]))
            continue;
        stage *host = s->in[port]->producer;
        fuse(host, s);
        /* It moves to the step's place, which is after all of the step's inputs. */
        size_t at = 0;
        while (plan->stages.at[at] != host)
            at++;
        memmove(&plan->stages.at[at], &plan->stages.at[at + 1],
                (--plan->stages.count - at) * sizeof(stage *));
        return host;
    }
    return s;
}

clf_status fusion_choose(clf_plan *plan, clf_error *err)
{
    count_readers(plan);
    for (size_t i = 0; i < plan->configured.count; i++)
        stand_alone(plan->configured.at[i]);
    plan->stages.count = 0;
    for (size_t i = 0; i < plan->configured.count; i++) {
        stage *worker = fuse_if_possible(plan, plan->configured.at[i]);
        if (!LIST_PUSH(plan->stages, worker))
            return OUT_OF_MEMORY(err);
    }
    return CLF_OK;
}
