/* The public functions that run a plan on the calling thread. */
#include "api.h"

clf_status plan_run_request(clf_plan *plan, const run_request *request, clf_error *err)
{
    const clf_plan_options *options = &plan->settings.options;
    if (options->reference)
        return run_reference(plan->model, request, err);

    /* The layers below read their own messages, to explain a fallback, so they need an `err`. */
    clf_error unheard;
    err = err ? err : &unheard;
    /* A profile must show the transfers, and those in a slot happen outside the run. */
    if (options->frames_in_flight > 1 && !request->options.profile)
        CLF_TRY(run_in_free_slot(&plan->context->slots, plan->executors, plan->executor_count,
                                 request, err));
    else
        CLF_TRY(executor_run(&plan->executors[0], request, err));
    if (request->options.progress)
        request->options.progress(request->options.user, 1);
    return CLF_OK;
}

clf_status make_request(const clf_plan *plan, const clf_image *images, const clf_box *boxes,
                        const clf_run_options *options, run_request *request, clf_error *err)
{
    *request = (run_request){.images = images, .boxes = boxes, .notes = plan->context->notes};
    clf_run_options *own = &request->options;
    copy_versioned(own, sizeof *own, options, SIZE_THROUGH(clf_run_options, user));
    return check_run_numbers(plan->model, own->numbers, own->number_count, &request->numbers, err);
}

clf_status clf_plan_run(clf_plan *plan, const clf_image *const *inputs, size_t input_count,
                        const clf_image *const *outputs, size_t output_count,
                        const clf_run_options *options, clf_error *err)
{
    clf_image images[2 * MAX_GRAPH_PORTS];
    CLF_TRY(check_images(plan, inputs, input_count, outputs, output_count, images, err));
    run_request request;
    CLF_TRY(make_request(plan, images, NULL, options, &request, err));
    return plan_run_request(plan, &request, err);
}

clf_status clf_plan_run_box(clf_plan *plan, const clf_box *box, const clf_image *const *inputs,
                            size_t input_count, const clf_image *output,
                            const clf_run_options *options, clf_error *err)
{
    clf_image images[MAX_GRAPH_PORTS + 1];
    clf_box boxes[MAX_GRAPH_PORTS + 1];
    CLF_TRY(check_box_images(plan, box, inputs, input_count, output, images, boxes, err));
    run_request request;
    CLF_TRY(make_request(plan, images, boxes, options, &request, err));
    /* A phase gets its device only now, so a process that merely deals out boxes needs none. */
    if (!first_replica(plan)->dev) {
        CLF_TRY(context_open(plan->context, err));
        executor_attach(&plan->executors[0], &plan->context->devices[0]);
    }
    executor_set_box(&plan->executors[0], box);
    return plan_run_request(plan, &request, err);
}

clf_status clf_plan_enqueue(clf_plan *plan, const clf_image *const *inputs, size_t input_count,
                            const clf_image *const *outputs, size_t output_count,
                            cl_uint wait_count, const cl_event *wait_list, cl_event *done,
                            clf_error *err)
{
    clf_image images[2 * MAX_GRAPH_PORTS];
    CLF_TRY(check_images(plan, inputs, input_count, outputs, output_count, images, err));
    for (size_t i = 0; i < input_count + output_count; i++)
        if (!images[i].buffer)
            return CLF_FAIL(err, CLF_ERROR_USAGE,
                            "to be enqueued, every image must be in a buffer");
    device *dev = first_replica(plan)->dev;
    const run_request request = {
        .images = images, .numbers = initial_numbers(plan->model), .is_enqueued = true};
    clf_error unheard;
    CLF_TRY(device_await(dev, wait_count, wait_list, err));
    CLF_TRY(executor_run(&plan->executors[0], &request, err ? err : &unheard));
    return device_mark(dev, done, err);
}
