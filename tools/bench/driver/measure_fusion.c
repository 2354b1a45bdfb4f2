/* Times a pipeline whose pointwise stages are fused into its first stage, against that first stage
 * alone. The fused answer must equal the unfused one exactly. */
#include "check.h"

#include <math.h>
#include <string.h>

enum { TURNS = 7 };
enum { WHOLE, FIRST_STAGE, PLANS };

typedef struct trial {
    const bench *bench;
    clf_image input, expected, fused, resident_input, resident_outputs[PLANS];
    clf_plan *plans[PLANS];
    clf_error *err;
} trial;

static clf_status make_plan(trial *t, int which, const char *pipeline)
{
    const bench *b = t->bench;
    const clf_image *input = &t->resident_input;
    CLF_TRY(plan_text(b->ctx, pipeline, &input, 1, &(clf_plan_options){.tuning = b->tuning},
                      &t->plans[which], t->err));
    return resident_copy(b->ctx, clf_plan_output(t->plans[which], 0), false,
                         &t->resident_outputs[which], t->err);
}

/* The plans take turns, so that a busy machine slows both alike. Each keeps its best turn. */
static clf_status time_in_turns(trial *t, measurement *result)
{
    double least[PLANS] = {INFINITY, INFINITY};
    for (int turn = 0; turn < PLANS * TURNS; turn++) {
        const int which = turn % PLANS;
        const clf_image *input = &t->resident_input, *output = &t->resident_outputs[which];
        double seconds;
        CLF_TRY(time_plan(t->plans[which], (images){&input, 1}, (images){&output, 1}, MOST_RUNS,
                          TIMING_SECONDS / TURNS, &seconds, t->err));
        least[which] = fmin(least[which], seconds);
    }
    result->resident = least[WHOLE];
    add_baseline(result, FIRST_STAGE_BASELINE, least[FIRST_STAGE]);
    return CLF_OK;
}

static clf_status run_trial(trial *t, const workload *work, measurement *result)
{
    const bench *b = t->bench;
    const clf_image shape = input_shape(work, b->is_gpu, b->shrink), *input = &t->input;
    CLF_TRY(noise_image(&shape, 1, &t->input, t->err));
    CLF_TRY(resident_copy(b->ctx, input, true, &t->resident_input, t->err));
    CLF_TRY(run_unfused(b, work->pipeline, (images){&input, 1}, &t->expected, t->err));

    char first_stage[TEXT_BYTES];
    snprintf(first_stage, sizeof first_stage, "%.*s", (int)strcspn(work->pipeline, "!"),
             work->pipeline);
    CLF_TRY(make_plan(t, WHOLE, work->pipeline));
    CLF_TRY(make_plan(t, FIRST_STAGE, first_stage));
    CLF_TRY(time_in_turns(t, result));

    CLF_TRY(clf_image_allocate(&t->expected, &t->fused, t->err));
    CLF_TRY(clf_buffer_read(t->resident_outputs[WHOLE].buffer, 0, t->fused.data,
                            clf_image_bytes(&t->fused), t->err));
    result->error = is_identical(&t->fused, &t->expected) ? 0 : 1;
    result->bytes = (double)(clf_image_bytes(input) + clf_image_bytes(&t->fused));
    return CLF_OK;
}

clf_status measure_fusion(const bench *b, const workload *work, measurement *result, clf_error *err)
{
    trial t = {.bench = b, .err = err};
    const clf_status status = run_trial(&t, work, result);
    for (int which = 0; which < PLANS; which++) {
        clf_plan_destroy(&t.plans[which]);
        clf_buffer_destroy(&t.resident_outputs[which].buffer);
    }
    clf_buffer_destroy(&t.resident_input.buffer);
    clf_image_free(&t.input);
    clf_image_free(&t.expected);
    clf_image_free(&t.fused);
    return status;
}
