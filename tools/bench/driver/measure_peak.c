/* Measures the device's arithmetic ceiling, with a kernel that does nothing but multiply-adds. */
#include "baselines.h"
#include "measure.h"

/* These sizes keep either kind of device busy for some milliseconds. */
enum { WIDTH = 4096, GPU_HEIGHT = 2048, CPU_HEIGHT = 64, PEAK_RUNS = 21 };

clf_status measure_arithmetic_peak(const bench *b, double *rate, clf_error *err)
{
    const int64_t height = clf_max(1, (b->is_gpu ? GPU_HEIGHT : CPU_HEIGHT) / b->shrink);
    const clf_image shape = {.type = CLF_F32, .width = WIDTH, .height = height};
    clf_image host = {0}, in = {0}, out = {0};
    const clf_image *inputs[] = {&in}, *outputs[] = {&out};
    clf_plan *plan = NULL;
    double seconds = 1;
    const bool failed = noise_image(&shape, 1, &host, err) ||
                        resident_copy(b->ctx, &host, true, &in, err) ||
                        resident_copy(b->ctx, &host, false, &out, err) ||
                        plan_text(b->ctx, "bench_multiply_add", inputs, 1, NULL, &plan, err) ||
                        time_plan(plan, (images){inputs, 1}, (images){outputs, 1}, PEAK_RUNS,
                                  TIMING_SECONDS, &seconds, err);
    *rate = (double)(WIDTH * height) * MULTIPLY_ADD_CHAINS * MULTIPLY_ADD_ROUNDS / seconds;
    clf_plan_destroy(&plan);
    clf_buffer_destroy(&in.buffer);
    clf_buffer_destroy(&out.buffer);
    clf_image_free(&host);
    return failed ? err->status : CLF_OK;
}
