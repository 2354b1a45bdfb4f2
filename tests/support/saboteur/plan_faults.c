/* Plans an example of each variant of each filter, with each allocation failing in turn. Planning
 * must succeed or report a lack of memory. The program prints how many failures it tried. */
#include "saboteur.h"

#include "common/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long tried;

static clf_status plan_example(clf_context *ctx, const clf_filter *filter,
                               const clf_example *example, const char *tuning, clf_error *err)
{
    const clf_image in = {.type = CLF_F32,
                          .width = 48,
                          .height = 32,
                          .depth = example->rank == 3 ? 12 : 1,
                          .channels = example->channels};
    const int64_t *extent = example->side_extent;
    const clf_image side = {
        .type = CLF_F32, .width = extent[CLF_X], .height = extent[CLF_Y], .depth = extent[CLF_Z]};
    char pipeline[4096];
    snprintf(pipeline, sizeof pipeline, "%s %s ! convert scale=2", filter->name, example->args);
    clf_plan *plan;
    const clf_status status =
        plan_text(ctx, pipeline, (const clf_image *[]){&in, side.width ? &side : &in}, 2,
                  &(clf_plan_options){.tuning = tuning}, &plan, err);
    clf_plan_destroy(&plan);
    return status;
}

/* Tries every failure on the filter's first example that can be planned with `tuning`. */
static bool survives(clf_context *ctx, const clf_filter *filter, const char *tuning)
{
    const clf_example *example = filter->examples;
    while (example->args && plan_example(ctx, filter, example, tuning, NULL))
        example++;
    for (long call = 1; example->args; call++, tried++) {
        clf_error err = {0};
        sabotage_begin(call, FAILS_ONCE);
        const clf_status status = plan_example(ctx, filter, example, tuning, &err);
        if (!sabotage_end())
            break;
        if (status && !(status == CLF_ERROR_MEMORY && strstr(err.message, "memory"))) {
            printf("%s %s: call %ld: %s\n", filter->name, tuning, call, err.message);
            return false;
        }
    }
    return true;
}

int main(void)
{
    clf_context *ctx;
    if (clf_context_create(NULL, &ctx, NULL))
        return EXIT_FAILURE;
    bool is_sound = true;
    const clf_filter *filter;
    for (size_t i = 0; (filter = clf_filter_at(ctx, i)); i++) {
        if (!filter->variants->name)
            is_sound &= survives(ctx, filter, NULL);
        for (const clf_variant *variant = filter->variants; variant->name; variant++) {
            char tuning[96];
            snprintf(tuning, sizeof tuning, "variant=%s", variant->name);
            is_sound &= survives(ctx, filter, tuning);
        }
    }
    clf_context_destroy(&ctx);
    printf("%ld failures tried\n", tried);
    return is_sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
