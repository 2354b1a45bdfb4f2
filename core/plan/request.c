/* The ways to start a run, and further tries where it fails as it was planned. */
#include "run.h"

#include <string.h>

bool uses_buffers(const clf_plan *plan, const request *asked)
{
    for (size_t i = 0; i < plan->input_count + plan->output_count; i++)
        if (asked->images[i].buffer)
            return true;
    return false;
}

static void bind(run *r, const request *asked, binding *bindings)
{
    const size_t count = r->plan->input_count + r->plan->output_count;
    for (size_t i = 0; i < count; i++)
        bindings[i] = (binding){.image = asked->images[i]};
    for (size_t i = 0; asked->boxes && i < r->plan->input_count + 1; i++) {
        const node *whole = i < r->plan->input_count ? r->plan->inputs[i] : r->plan->outputs[0];
        for (int axis = 0; axis < CLF_AXES; axis++) {
            const span held = span_of(&asked->boxes[i], axis);
            bindings[i].corner[axis] = held.begin;
            bindings[i].sticks_out |= held.begin < 0 || held.end > whole->shape.extent[axis];
        }
    }
    r->inputs = bindings;
    r->outputs = bindings + r->plan->input_count;
    r->options = asked->options;
    r->is_queued = asked->is_queued;
}

/* A stream takes each part once, and an input that an output overwrites is gone. */
static bool can_start_over(const run *r)
{
    bool is_final = false;
    for (const binding *bound = r->inputs; bound < r->outputs + r->plan->output_count; bound++)
        is_final |= bound < r->outputs ? bound->is_overwritten : bound->stream != NULL;
    return !(is_final && r->has_delivered);
}

static void add_counts(clf_plan_stats *stats, clf_plan_stats *counts)
{
    stats->launches += counts->launches;
    stats->uploads += counts->uploads;
    stats->downloads += counts->downloads;
    stats->allocations += counts->allocations;
    stats->builds += counts->builds;
    if (counts->longest_launch > stats->longest_launch)
        stats->longest_launch = counts->longest_launch;
}

static clf_status try_run(run *r, size_t devices)
{
    clf_plan *plan = r->plan;
    r->is_shared = devices > 1 && plan->shares_tiles && plan->stats.tiles > 1;
    for (size_t i = 0; i < devices; i++)
        plan->team[i]->device->counts = (clf_plan_stats){0};
    const clf_status status = bindings_release(r, run_passes(r));
    memset(&plan->stats.launches, 0, sizeof plan->stats - offsetof(clf_plan_stats, launches));
    for (size_t i = 0; i < devices; i++)
        add_counts(&plan->stats, &plan->team[i]->device->counts);
    return status;
}

static clf_status run_until_it_works(clf_plan *plan, const request *asked, size_t devices,
                                     clf_error *err)
{
    if (!plan->is_fitted)
        CLF_TRY(plan_refit(plan, err));
    for (bool is_first = true;; is_first = false) {
        binding bindings[2 * MAX_GRAPH_PORTS];
        run r = {.plan = plan, .dev = plan->device, .err = err};
        bind(&r, asked, bindings);
        const clf_status status = try_run(&r, devices);
        const bool has_retreated = status && can_start_over(&r) && retreat(&r, devices, status);
        if (is_first && !has_retreated)
            return status;
        /* If nothing is left to plan with, the run's failure is the one to tell. */
        if (has_retreated && plan_refit(plan, NULL) == CLF_OK)
            continue;
        retreat_end(plan, devices, status == CLF_OK);
        plan->is_fitted = status == CLF_OK;
        return status;
    }
}

/* A refit changes the whole team of a plan that shares tiles, so it needs all their locks. */
static void lock_devices(const clf_plan *plan, int (*change)(pthread_mutex_t *))
{
    for (size_t i = 0; i < (plan->lane_count ? 1 : plan->team_size); i++)
        change(&plan->team[i]->device->lock);
}

clf_status run_exclusively(clf_plan *plan, const request *asked, clf_error *err)
{
    const bool is_alone = plan->lane_count || asked->options.profile || uses_buffers(plan, asked);
    lock_devices(plan, pthread_mutex_lock);
    plan->notes = asked->notes;
    const clf_status status = run_until_it_works(plan, asked, is_alone ? 1 : plan->team_size, err);
    lock_devices(plan, pthread_mutex_unlock);
    return status;
}

clf_status run_request(clf_plan *plan, const request *asked, clf_error *err)
{
    if (plan->options.reference) {
        binding bindings[2 * MAX_GRAPH_PORTS];
        run r = {.plan = plan, .err = err};
        bind(&r, asked, bindings);
        return run_reference(&r);
    }
    const bool takes_lane = plan->lane_count && !asked->options.profile;
    CLF_TRY(takes_lane ? run_in_lane(plan, asked, err) : run_exclusively(plan, asked, err));
    if (asked->options.progress)
        asked->options.progress(asked->options.user, 1);
    return CLF_OK;
}

clf_status clf_plan_run(clf_plan *plan, const clf_image *const *inputs, size_t input_count,
                        const clf_image *const *outputs, size_t output_count,
                        const clf_run_options *options, clf_error *err)
{
    clf_error unheard;
    clf_image images[2 * MAX_GRAPH_PORTS];
    CLF_TRY(images_check(plan, inputs, input_count, outputs, output_count, images, err));
    request asked = {.images = images, .notes = plan->context->notes};
    copy_versioned(&asked.options, sizeof asked.options, options,
                   SIZE_THROUGH(clf_run_options, user));
    return run_request(plan, &asked, err ? err : &unheard);
}

clf_status clf_plan_run_box(clf_plan *plan, const clf_box *box, const clf_image *const *inputs,
                            size_t input_count, const clf_image *output,
                            const clf_run_options *options, clf_error *err)
{
    clf_error unheard;
    clf_image images[MAX_GRAPH_PORTS + 1];
    clf_box boxes[MAX_GRAPH_PORTS + 1];
    CLF_TRY(box_images_check(plan, box, inputs, input_count, output, images, boxes, err));
    CLF_TRY(plan_aim(plan, box, err));
    request asked = {.images = images, .boxes = boxes, .notes = plan->context->notes};
    copy_versioned(&asked.options, sizeof asked.options, options,
                   SIZE_THROUGH(clf_run_options, user));
    return run_request(plan, &asked, err ? err : &unheard);
}

clf_status clf_plan_enqueue(clf_plan *plan, const clf_image *const *inputs, size_t input_count,
                            const clf_image *const *outputs, size_t output_count,
                            cl_uint wait_count, const cl_event *wait_list, cl_event *done,
                            clf_error *err)
{
    clf_error unheard;
    clf_image images[2 * MAX_GRAPH_PORTS];
    CLF_TRY(images_check(plan, inputs, input_count, outputs, output_count, images, err));
    for (size_t i = 0; i < input_count + output_count; i++)
        if (!images[i].buffer)
            return CLF_FAIL(err, CLF_ERROR_USAGE,
                            "to be enqueued, every image must be in a buffer");
    CLF_TRY(device_await(plan->device, wait_count, wait_list, err));
    CLF_TRY(run_exclusively(plan, &(request){.images = images, .is_queued = true},
                            err ? err : &unheard));
    return device_mark(plan->device, done, err);
}
