/* A camera's loop. While the device filters one frame, the next is uploaded and the previous one is
 * downloaded. */
#include <clfilter/clfilter.h>

#include <stdio.h>

enum { WIDTH = 1920, HEIGHT = 1080, FRAMES = 8, IN_FLIGHT = 4 };

/* This stands in for a camera's driver, and makes grey 12-bit frames that get brighter. */
static void capture(int frame, const clf_image *raw)
{
    uint16_t *samples = raw->data;
    for (size_t i = 0; i < (size_t)WIDTH * HEIGHT; i++)
        samples[i] = (uint16_t)(160 * frame);
}

static void show(int frame, const clf_image *picture)
{
    printf("frame %d: %d\n", frame, *(const uint8_t *)picture->data);
}

static clf_status film(clf_plan *plan, const clf_image *raws, const clf_image *pictures,
                       clf_error *err)
{
    for (int frame = 0; frame < FRAMES + IN_FLIGHT; frame++) {
        const clf_image *raw = &raws[frame % IN_FLIGHT], *picture = &pictures[frame % IN_FLIGHT];
        if (frame >= IN_FLIGHT) { /* An earlier frame is still using these two images. */
            CLF_TRY(clf_plan_wait(plan, err));
            show(frame - IN_FLIGHT, picture);
        }
        if (frame < FRAMES) {
            capture(frame, raw);
            CLF_TRY(clf_plan_submit(plan, &raw, 1, &picture, 1, err));
        }
    }
    return CLF_OK;
}

int main(void)
{
    const char *pipeline = "demosaic pattern=rggb white=4095 ! convert type=u8 scale=0.0625";
    const clf_plan_options options = {.frames_in_flight = IN_FLIGHT};
    const clf_image sensor = {.type = CLF_U16, .width = WIDTH, .height = HEIGHT};
    clf_image raws[IN_FLIGHT] = {0}, pictures[IN_FLIGHT] = {0};
    clf_context *ctx = NULL;
    clf_plan *plan = NULL;
    clf_error err;
    bool failed = clf_context_create(NULL, &ctx, &err) ||
                  clf_plan_from_text(ctx, pipeline, &sensor, &options, &plan, &err);
    for (int i = 0; !failed && i < IN_FLIGHT; i++)
        failed = clf_pinned_allocate(ctx, &sensor, &raws[i], &err) ||
                 clf_pinned_allocate(ctx, clf_plan_output(plan, 0), &pictures[i], &err);
    failed = failed || film(plan, raws, pictures, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);

    clf_plan_destroy(&plan); /* This waits for running frames, so it must come first. */
    for (int i = 0; i < IN_FLIGHT; i++) {
        clf_pinned_free(ctx, &raws[i]);
        clf_pinned_free(ctx, &pictures[i]);
    }
    clf_context_destroy(&ctx);
    return failed;
}
