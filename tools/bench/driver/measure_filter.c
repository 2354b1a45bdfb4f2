/* Times one filter with a window on noise, and checks its answer against the C reference. */
#include "check.h"

#include <math.h>

/* These are shares of full scale. */
#define TOLERANCE           1e-5
#define RECURSIVE_TOLERANCE 1e-3
#define BILATERAL_RANGE     0.2

enum {
    CHECKED_SIDE = 12,
    /* The reference takes so long for a window of this side that only one box is checked. */
    VERY_WIDE_WINDOW = 200,
    /* The naive kernel is timed on windows with up to this many taps. */
    MOST_NAIVE_TAPS_ON_GPU = 1000,
    MOST_NAIVE_TAPS_ON_CPU = 333,
    NAIVE_RUNS = 3,
    /* The pipeline's text has room for the weights of the largest convolution. */
    PIPELINE_BYTES = 32 * 1024,
    STENCIL_BYTES = 4 * 1024
};

typedef struct trial {
    const bench *bench;
    const workload *work;
    char pipeline[PIPELINE_BYTES];
    clf_image input, output, kernel, resident_input, resident_output;
    clf_plan *plan;
    clf_error *err;
} trial;

static double bilateral_range(const workload *work)
{
    return BILATERAL_RANGE * full_scale(work->type);
}

/* Makes random weights for a convolution, or the square kernel that equals a Gaussian. */
static clf_status make_kernel(trial *t)
{
    const int side = window_side(t->work), sigma = t->work->size;
    CLF_TRY(noise_image(&(clf_image){.type = CLF_F32, .width = side, .height = side}, 2, &t->kernel,
                        t->err));
    float *weights = t->kernel.data;
    double sum = 0;
    for (int i = 0; i < side * side; i++) {
        const int x = i % side - side / 2, y = i / side - side / 2;
        if (t->work->operation == GAUSSIAN)
            weights[i] = expf((float)(x * x + y * y) / (float)(-2 * sigma * sigma));
        sum += weights[i];
    }
    for (int i = 0; i < side * side; i++)
        weights[i] /= (float)sum;
    return CLF_OK;
}

/* Writes the weights with commas between columns and slashes between rows. */
static void write_convolution(trial *t)
{
    const int side = t->work->size;
    const float *weights = t->kernel.data;
    int length = snprintf(t->pipeline, PIPELINE_BYTES, "convolve kernel=%.9g", (double)weights[0]);
    for (int i = 1; i < side * side && length < PIPELINE_BYTES; i++)
        length += snprintf(t->pipeline + length, (size_t)(PIPELINE_BYTES - length), "%c%.9g",
                           i % side ? ',' : '/', (double)weights[i]);
}

/* Registers the filter `bench_stencil`, which is the trial's convolution as a user would write it.
 */
static clf_status register_stencil(const trial *t)
{
    const int side = t->work->size;
    const float *weights = t->kernel.data;
    char text[STENCIL_BYTES];
    int length = snprintf(text, sizeof text,
                          "// clfilter stencil: Convolves\n// radius: %d, %d, 0\n"
                          "float stencil(stencil_params p)\n{\n    return 0",
                          side / 2, side / 2);
    for (int i = 0; i < side * side && length < STENCIL_BYTES; i++)
        length += snprintf(text + length, sizeof text - (size_t)length,
                           " + %.9ef * at(%d, %d, 0)%s", (double)weights[i], side / 2 - i % side,
                           side / 2 - i / side, i + 1 < side * side ? "" : ";\n}\n");
    return clf_register_text(t->bench->ctx, "bench_stencil", text, t->err);
}

static void write_pipeline(trial *t)
{
    char *text = t->pipeline;
    const int size = t->work->size;
    switch (t->work->operation) {
    case CONVOLVE:
    case STENCIL: write_convolution(t); break;
    case BOX: snprintf(text, PIPELINE_BYTES, "box radius=%d", size); break;
    case MEDIAN: snprintf(text, PIPELINE_BYTES, "median radius=%d", size); break;
    case ERODE: snprintf(text, PIPELINE_BYTES, "erode radius=%d", size); break;
    case ERODE_BALL: snprintf(text, PIPELINE_BYTES, "erode radius=%d shape=ball", size); break;
    case GAUSSIAN: snprintf(text, PIPELINE_BYTES, "gaussian sigma=%d", size); break;
    case RECURSIVE_GAUSSIAN:
        snprintf(text, PIPELINE_BYTES, "gaussian sigma=%d method=recursive", size);
        break;
    case BILATERAL:
        snprintf(text, PIPELINE_BYTES, "bilateral radius=%d sigma=%g range=%g", size, size / 2.0,
                 bilateral_range(t->work));
        break;
    case DEMOSAIC:
        snprintf(text, PIPELINE_BYTES, "demosaic method=%s", size == MHC ? "mhc" : "menon");
        break;
    default: snprintf(text, PIPELINE_BYTES, "bench_copy");
    }
}

/* Raises `error` to the difference from the reference in one box of the output. The reference is
 * slow, so it gets only the part of the input that the box depends on. */
static clf_status check_box(trial *t, clf_box box, double *error)
{
    clf_box needed;
    CLF_TRY(clf_plan_dependency(t->plan, 0, &box, 0, &needed, t->err));
    const clf_image source = part_of(&t->input, &needed), *inputs[] = {&source};
    clf_image exact = source;
    exact.type = CLF_F32;
    exact.channels = t->output.channels;
    CLF_TRY(clf_image_allocate(&exact, &exact, t->err));
    clf_plan *reference;
    const clf_image *outputs[] = {&exact};
    clf_status status = plan_text(t->bench->ctx, t->pipeline, inputs, 1,
                                  &(clf_plan_options){.reference = true}, &reference, t->err);
    if (!status)
        status = clf_plan_run(reference, inputs, 1, outputs, 1, NULL, t->err);
    const clf_image actual = part_of(&t->output, &box);
    for (int axis = 0; axis < CLF_AXES; axis++)
        box.origin[axis] -= needed.origin[axis];
    const clf_image wanted = part_of(&exact, &box);
    if (!status)
        *error = fmax(*error, largest_difference(&actual, &wanted));
    clf_plan_destroy(&reference);
    clf_image_free(&exact);
    return status;
}

/* Checks a box at the far corner and, unless the window is very wide, one in the middle. */
static clf_status check_answer(trial *t, double *error)
{
    const int64_t lengths[CLF_AXES] = {t->output.width, t->output.height, t->output.depth};
    clf_box corner, middle;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        corner.extent[axis] = middle.extent[axis] = clf_min(lengths[axis], CHECKED_SIDE);
        corner.origin[axis] = lengths[axis] - corner.extent[axis];
        middle.origin[axis] = corner.origin[axis] / 2;
    }
    CLF_TRY(check_box(t, corner, error));
    return window_side(t->work) < VERY_WIDE_WINDOW ? check_box(t, middle, error) : CLF_OK;
}

/* Times the `naive` variant of `convolve`. A Gaussian is given to it as a square kernel. */
static clf_status time_naive(trial *t, measurement *result)
{
    const bool is_convolution = t->work->operation == CONVOLVE;
    const clf_image *inputs[] = {&t->resident_input, &t->kernel},
                    *outputs[] = {&t->resident_output};
    const size_t count = is_convolution ? 1 : 2;
    double seconds;
    clf_plan_destroy(&t->plan);
    CLF_TRY(plan_text(t->bench->ctx, is_convolution ? t->pipeline : "convolve kernel=@side", inputs,
                      count, &(clf_plan_options){.tuning = "variant=naive"}, &t->plan, t->err));
    CLF_TRY(time_plan(t->plan, (images){inputs, count}, (images){outputs, 1}, NAIVE_RUNS, 0,
                      &seconds, t->err));
    add_baseline(result, NAIVE_BASELINE, seconds);
    return CLF_OK;
}

/* Times a pipeline, and leaves the answer of the resident runs in `t->output`. */
static clf_status time_ours(trial *t, const char *pipeline, measurement *result)
{
    const bench *b = t->bench;
    const clf_image *input = &t->input, *output = &t->output;
    const clf_image *resident_input = &t->resident_input, *resident_output = &t->resident_output;
    CLF_TRY(plan_text(b->ctx, pipeline, &input, 1, &(clf_plan_options){.tuning = b->tuning},
                      &t->plan, t->err));
    CLF_TRY(resident_copy(b->ctx, input, true, &t->resident_input, t->err));
    CLF_TRY(resident_copy(b->ctx, output, false, &t->resident_output, t->err));
    if (!b->quick)
        CLF_TRY(time_plan(t->plan, (images){&input, 1}, (images){&output, 1}, MOST_RUNS,
                          TIMING_SECONDS / 3, &result->with_transfers, t->err));
    CLF_TRY(time_plan(t->plan, (images){&resident_input, 1}, (images){&resident_output, 1},
                      MOST_RUNS, TIMING_SECONDS, &result->resident, t->err));
    return clf_buffer_read(resident_output->buffer, 0, output->data, clf_image_bytes(output),
                           t->err);
}

/* Times the built-in convolution, on the resident images that the stencil has used. */
static clf_status time_convolve(trial *t, measurement *result)
{
    const clf_image *input = &t->resident_input, *output = &t->resident_output;
    double seconds;
    clf_plan_destroy(&t->plan);
    CLF_TRY(plan_text(t->bench->ctx, t->pipeline, &input, 1, NULL, &t->plan, t->err));
    CLF_TRY(time_plan(t->plan, (images){&input, 1}, (images){&output, 1}, MOST_RUNS, TIMING_SECONDS,
                      &seconds, t->err));
    add_baseline(result, CONVOLVE_BASELINE, seconds);
    return CLF_OK;
}

static bool has_weights(const workload *work)
{
    return work->operation == CONVOLVE || work->operation == GAUSSIAN || work->operation == STENCIL;
}

static void count_work(const trial *t, measurement *result)
{
    const workload *work = t->work;
    const int side = window_side(work), axes = work->is_volume ? 3 : 2;
    result->bytes = (double)(clf_image_bytes(&t->input) + clf_image_bytes(&t->output));
    result->samples = (double)clf_image_bytes(&t->input) / (double)clf_type_size(work->type);
    if (has_weights(work))
        result->multiply_adds =
            result->samples * side * (work->operation == GAUSSIAN ? axes : side);
}

static bool wants_naive(const bench *b, const workload *work)
{
    if (!has_weights(work) || work->is_volume || (b->skip_slow && !b->is_gpu))
        return false;
    const int taps = window_side(work) * window_side(work);
    return taps <= (b->is_gpu ? MOST_NAIVE_TAPS_ON_GPU : MOST_NAIVE_TAPS_ON_CPU);
}

static clf_status run_trial(trial *t, measurement *result)
{
    const bench *b = t->bench;
    const workload *work = t->work;
    clf_image shape = input_shape(work, b->is_gpu, b->shrink);
    CLF_TRY(noise_image(&shape, 1, &t->input, t->err));
    if (work->operation == DEMOSAIC)
        shape.channels = 3;
    CLF_TRY(clf_image_allocate(&shape, &t->output, t->err));
    if (has_weights(work))
        CLF_TRY(make_kernel(t));
    write_pipeline(t);
    count_work(t, result);
    const bool is_stencil = work->operation == STENCIL;
    if (is_stencil)
        CLF_TRY(register_stencil(t));
    CLF_TRY(time_ours(t, is_stencil ? "bench_stencil" : t->pipeline, result));
    CLF_TRY(check_answer(t, &result->error));
    if (is_stencil)
        CLF_TRY(time_convolve(t, result));

    if (work->without_peers || b->quick)
        return CLF_OK;
    if (wants_naive(b, work))
        CLF_TRY(time_naive(t, result));
    const peer_request request = {.work = work,
                                  .input = &t->input,
                                  .ours = &t->output,
                                  .kernel = work->operation == CONVOLVE ? &t->kernel : NULL,
                                  .strength = bilateral_range(work)};
    return b->peers ? peers_measure(b->peers, &request, result, t->err) : CLF_OK;
}

clf_status measure_filter(const bench *b, const workload *work, measurement *result, clf_error *err)
{
    trial t = {.bench = b, .work = work, .err = err};
    result->tolerance = work->operation == RECURSIVE_GAUSSIAN ? RECURSIVE_TOLERANCE : TOLERANCE;
    const clf_status status = run_trial(&t, result);
    clf_plan_destroy(&t.plan);
    clf_buffer_destroy(&t.resident_input.buffer);
    clf_buffer_destroy(&t.resident_output.buffer);
    clf_image_free(&t.input);
    clf_image_free(&t.output);
    clf_image_free(&t.kernel);
    return status;
}
