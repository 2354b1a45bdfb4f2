/* The checks of one example on one image. */
#include "check.h"

#include "common/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* So short that the core cuts most launches of the tiled run. */
#define CUTTING_SECONDS 2e-4

enum { MAIN, SIDE, SPOILED, REFERENCE, FIRST_RESULT, WHOLE, OTHER, UNFUSED, FUSED, IMAGE_COUNT };

typedef struct workbench {
    const test_case *test;
    clf_image images[IMAGE_COUNT];
    const clf_image *inputs[2];
    size_t input_count;
    clf_plan *plan;
    const tuning *choice, *first; /* being checked; the first that ran */
    double scale;                 /* the largest result */
    clf_error *err;
} workbench;

static clf_status replan(workbench *w, clf_plan_options options)
{
    clf_plan_destroy(&w->plan);
    return plan_text(w->test->ctx, w->test->pipeline, w->inputs, w->input_count, &options, &w->plan,
                     w->err);
}

static clf_status run_into(workbench *w, const clf_image *main_input, int result)
{
    const clf_image *inputs[] = {main_input, w->inputs[1]}, *output = &w->images[result];
    memset(output->data, 0xff, clf_image_bytes(output));
    return clf_plan_run(w->plan, inputs, w->input_count, &output, 1, NULL, w->err);
}

static clf_status make_inputs(workbench *w)
{
    const test_case *test = w->test;
    w->inputs[0] = &w->images[MAIN];
    w->inputs[1] = &w->images[SIDE];
    CLF_TRY(example_inputs(test->example, &test->shape, &w->images[MAIN], &w->input_count, w->err));
    return clf_image_allocate(&test->shape, &w->images[SPOILED], w->err);
}

static clf_status compute_reference(workbench *w)
{
    clf_image shape = *clf_plan_output(w->plan, 0);
    for (int i = FIRST_RESULT; i <= OTHER; i++)
        CLF_TRY(clf_image_allocate(&shape, &w->images[i], w->err));
    shape.type = CLF_F32;
    CLF_TRY(clf_image_allocate(&shape, &w->images[REFERENCE], w->err));
    CLF_TRY(run_into(w, &w->images[MAIN], REFERENCE));
    w->scale = largest_magnitude(&w->images[REFERENCE]);
    return CLF_OK;
}

/* Tiles and poison must change nothing at all, unless the filter's tail reaches past its halo. */
static allowance allowed_by_tiling(const workbench *w)
{
    return w->test->example->long_tail
               ? (allowance){(FLOAT_TOLERANCE + w->choice->tolerance) * w->scale, 2}
               : (allowance){0};
}

/* Spoils the input wherever the filter says that one output pixel does not look. */
static clf_status check_halo_at(workbench *w, clf_box pixel)
{
    clf_box needed;
    CLF_TRY(clf_plan_dependency(w->plan, 0, &pixel, 0, &needed, w->err));
    const clf_image *clean = &w->images[MAIN], *spoiled = &w->images[SPOILED];
    const size_t size = clf_type_size(clean->type), count = clf_image_bytes(clean) / size;
    memcpy(spoiled->data, clean->data, count * size);
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        if (box_holds(&needed, clean, i))
            continue;
        any = true;
        unsigned char *sample = (unsigned char *)spoiled->data + i * size;
        for (size_t k = 0; k < size; k++) {
            if (!clf_type_is_float(clean->type))
                sample[k] ^= 0x80;
            else /* NaN, which a long tail would carry everywhere */
                sample[k] = w->test->example->long_tail ? 0 : 0xff;
        }
    }
    if (!any)
        return CLF_OK;
    CLF_TRY(run_into(w, spoiled, OTHER));
    return compare(&w->images[OTHER], &w->images[WHOLE], &pixel, allowed_by_tiling(w),
                   "the result depends on samples beyond the declared halo", w->err);
}

/* The later stage uses each sample's position, and changes the size of a sample in memory. */
static clf_status plan_with_tail(workbench *w, const clf_plan_options *options)
{
    char *pipeline;
    if (asprintf(&pipeline, "%s%s ! expr f=0.7*a+x+3*y+5*z+7*channel type=%s",
                 w->test->is_pointwise ? "convert scale=0.7 ! " : "", w->test->pipeline,
                 w->images[WHOLE].type == CLF_F32 ? "f16" : "f32") < 0)
        return OUT_OF_MEMORY(w->err);
    clf_plan_destroy(&w->plan);
    const clf_status status =
        plan_text(w->test->ctx, pipeline, w->inputs, w->input_count, options, &w->plan, w->err);
    free(pipeline);
    return status;
}

static clf_status check_fusion(workbench *w, clf_plan_options options)
{
    for (int result = UNFUSED; result <= FUSED; result++) {
        options.unfused = result == UNFUSED;
        CLF_TRY(plan_with_tail(w, &options));
        if (!w->images[result].data)
            CLF_TRY(clf_image_allocate(clf_plan_output(w->plan, 0), &w->images[result], w->err));
        CLF_TRY(run_guarded(w->test->ctx, w->plan, w->inputs, w->input_count, &w->images[result],
                            w->err));
    }
    return compare(&w->images[FUSED], &w->images[UNFUSED], NULL, (allowance){0},
                   "the fused result differs from the unfused one; if the kernel reads its output, "
                   "its launch needs CLF_STORES_BITS",
                   w->err);
}

static clf_status check_tuning(workbench *w)
{
    const clf_image *whole = &w->images[WHOLE];
    clf_plan_options options = {.tuning = w->choice->text, .poison = true, .untuned = true};
    const clf_status planned = replan(w, options);
    if (planned) /* not every variant suits every device and image */
        return planned == CLF_ERROR_DEVICE ? CLF_OK : planned;
    const tuning *first = w->first = w->first ? w->first : w->choice;
    CLF_TRY(run_guarded(w->test->ctx, w->plan, w->inputs, w->input_count, whole, w->err));
    const double own = FLOAT_TOLERANCE + w->choice->tolerance;
    const double error = (own + w->test->example->tolerance) * w->scale;
    CLF_TRY(compare(whole, &w->images[REFERENCE], NULL, (allowance){error, 1},
                    "the kernel differs from the C reference", w->err));
    if (w->choice == first)
        CLF_TRY(clf_image_copy(whole, &w->images[FIRST_RESULT], w->err));
    CLF_TRY(compare(whole, &w->images[FIRST_RESULT], NULL,
                    (allowance){(own + FLOAT_TOLERANCE + first->tolerance) * w->scale, 2},
                    "the variants differ", w->err));

    CLF_TRY(check_halo_at(
        w, (clf_box){{whole->width / 2, whole->height / 2, whole->depth / 2}, {1, 1, 1}}));
    CLF_TRY(check_halo_at(w, (clf_box){{0, whole->height - 1, 0}, {1, 1, 1}}));

    options.tile = clf_max(whole->width, clf_max(whole->height, whole->depth)) * 2 / 5 + 1;
    options.tile = clf_min(options.tile, clf_max(whole->height * 2 / 3, options.tile / 3 + 1));
    options.launch_seconds = CUTTING_SECONDS;
    CLF_TRY(replan(w, options));
    CLF_TRY(run_into(w, &w->images[MAIN], OTHER));
    CLF_TRY(compare(&w->images[OTHER], whole, NULL, allowed_by_tiling(w),
                    "the tiled result differs from the whole one; is the halo too small?", w->err));
    return w->test->with_fusion && !strchr(w->choice->text, ',') ? check_fusion(w, options)
                                                                 : CLF_OK;
}

static clf_status check_all(workbench *w, bool *ran)
{
    CLF_TRY(make_inputs(w));
    const clf_status planned = replan(w, (clf_plan_options){.reference = true});
    if (planned)
        return planned == CLF_ERROR_IMAGE ? CLF_OK : planned;
    CLF_TRY(compute_reference(w));
    for (size_t i = 0; i < w->test->tuning_count; i++) {
        w->choice = &w->test->tunings[i];
        const char *text = w->choice->text;
        const clf_status status = check_tuning(w);
        if (status)
            return CLF_FAIL(w->err, status, "%s%s%s", text, *text ? ": " : "", w->err->message);
    }
    *ran = w->first != NULL;
    return *ran || w->test->has_one_variant ? CLF_OK : w->err->status;
}

clf_status check_case(const test_case *test, bool *ran, clf_error *err)
{
    workbench w = {.test = test, .err = err};
    const clf_status status = check_all(&w, ran);
    clf_plan_destroy(&w.plan);
    for (int i = 0; i < IMAGE_COUNT; i++)
        clf_image_free(&w.images[i]);
    return status;
}
