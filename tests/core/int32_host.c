/* Checks that a C host meets u32 and i32 only if it has asked for them. It writes one file into the
 * current folder. */
#include <clfilter/io.h>

#include <stdio.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return CLF_FAIL(err, CLF_ERROR_IMAGE, "line %d: %s", __LINE__, #condition);            \
    } while (0)

static uint32_t labels[] = {0, (1 << 24) + 1, UINT32_MAX};
static float floats[] = {-1, 2.5f, 1e10f};
static const clf_image label_image = {.data = labels, .type = CLF_U32, .width = 3};
static const clf_image float_image = {.data = floats, .type = CLF_F32, .width = 3};

static clf_status check_reading(uint64_t flags, clf_type type, double middle, clf_error *err)
{
    clf_image image;
    CLF_TRY(clf_image_write("labels.npy", NULL, &label_image, err));
    const clf_file_options options = {sizeof options, .flags = flags};
    CLF_TRY(clf_image_read("labels.npy", &options, &image, err));
    const clf_type found = image.type;
    double values[3];
    clf_samples_to_double(found, image.data, values, 3);
    clf_image_free(&image);
    REQUIRE(found == type && values[1] == middle);
    return CLF_OK;
}

/* Runs a pipeline that keeps the width, and checks the type and the last sample of its result. */
static clf_status check_run(clf_context *ctx, const char *pipeline, const clf_image *in,
                            uint64_t flags, clf_type type, double last, clf_error *err)
{
    clf_plan *plan;
    const clf_plan_options options = {sizeof options, .flags = flags};
    CLF_TRY(clf_plan_from_text(ctx, pipeline, in, &options, &plan, err));
    uint32_t samples[3];
    const clf_image out = {.data = samples, .type = clf_plan_output(plan, 0)->type, .width = 3};
    const clf_status status = clf_plan_run(plan, &in, 1, (const clf_image *[]){&out}, 1, NULL, err);
    clf_plan_destroy(&plan);
    CLF_TRY(status);
    double values[3];
    clf_samples_to_double(out.type, samples, values, 3);
    REQUIRE(out.type == type && values[2] == last);
    return CLF_OK;
}

static clf_status check_all(clf_context *ctx, clf_error *err)
{
    CLF_TRY(check_reading(0, CLF_F32, 1 << 24, err));
    CLF_TRY(check_reading(CLF_FILE_KEEPS_INT32, CLF_U32, labels[1], err));
    const char *stage = "convert type=u32";
    CLF_TRY(check_run(ctx, stage, &float_image, 0, CLF_F32, 0x1p32, err));
    CLF_TRY(check_run(ctx, stage, &float_image, CLF_PLAN_KEEPS_INT32, CLF_U32, UINT32_MAX, err));
    /* A host that gives such an image has shown that it knows the type. */
    return check_run(ctx, "crop", &label_image, 0, CLF_U32, UINT32_MAX, err);
}

int main(void)
{
    clf_context *ctx = NULL;
    clf_error err;
    const bool failed = clf_context_create(NULL, &ctx, &err) || check_all(ctx, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    clf_context_destroy(&ctx);
    return failed;
}
