/* Times one workload, and checks its answer against the C reference. */
#include "bench.h"

#include <clfilter/plugin.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOLERANCE           1e-5
#define RECURSIVE_TOLERANCE 1e-3
#define BILATERAL_RANGE     0.2 /* of full scale, as in workload.py */

enum { CHECKED_SIDE = 12, MOST_NAIVE_TAPS = 1000 };

typedef struct trial {
    const bench *bench;
    const workload *work;
    char *pipeline;
    clf_image input, output, kernel, resident_input, resident_output;
    clf_plan *plan;
    clf_error *err;
} trial;

static clf_image shape_for(const bench *b, const workload *work)
{
    clf_image shape = {.type = work->type, .channels = work->channels, .depth = 1};
    shape.width = (b->is_gpu ? 8192 : 3840) / b->shrink;
    shape.height = (b->is_gpu ? 8192 : 2160) / b->shrink;
    if (work->is_volume)
        shape.width = shape.height = shape.depth = (b->is_gpu ? 512 : 256) / b->shrink;
    return shape;
}

/* The window's side. */
static int taps_of(const workload *work)
{
    const bool is_gaussian = work->operation == GAUSSIAN || work->operation == RECURSIVE_GAUSSIAN;
    return work->operation == CONVOLVE ? work->size : (is_gaussian ? 8 : 2) * work->size + 1;
}

static double full_scale(clf_type type)
{
    return clf_type_is_float(type) ? 1 : type == CLF_U8 ? UINT8_MAX : UINT16_MAX;
}

/* Random weights for a convolution; for a Gaussian, the square kernel that it stands for. */
static clf_status make_kernel(trial *t)
{
    const int side = taps_of(t->work);
    CLF_TRY(noise_image(&(clf_image){.type = CLF_F32, .width = side, .height = side}, 2, &t->kernel,
                        t->err));
    float *weights = t->kernel.data;
    double sum = 0;
    for (int i = 0; i < side * side; sum += weights[i++]) {
        const int x = i % side - side / 2, y = i / side - side / 2;
        if (t->work->operation == GAUSSIAN)
            weights[i] = expf((float)(x * x + y * y) / (float)(-2 * t->work->size * t->work->size));
    }
    for (int i = 0; i < side * side; i++)
        weights[i] /= (float)sum;
    return CLF_OK;
}

static clf_status write_pipeline(trial *t)
{
    const workload *work = t->work;
    size_t length;
    FILE *out = open_memstream(&t->pipeline, &length);
    if (!out)
        return OUT_OF_MEMORY(t->err);
    switch (work->operation) {
    case COPY: fputs("bench_copy", out); break;
    case BOX: fprintf(out, "box radius=%d", work->size); break;
    case MEDIAN: fprintf(out, "median radius=%d", work->size); break;
    case BILATERAL:
        fprintf(out, "bilateral radius=%d sigma=%g range=%g", work->size, work->size / 2.0,
                BILATERAL_RANGE * full_scale(work->type));
        break;
    case DEMOSAIC: fprintf(out, "demosaic method=%s", work->size == MHC ? "mhc" : "menon"); break;
    case GAUSSIAN: fprintf(out, "gaussian sigma=%d", work->size); break;
    case RECURSIVE_GAUSSIAN: fprintf(out, "gaussian sigma=%d method=recursive", work->size); break;
    default:
        for (int i = 0; i < work->size * work->size; i++)
            fprintf(out, "%s%.9g",
                    i == 0           ? "convolve kernel="
                    : i % work->size ? ","
                                     : "/",
                    (double)((const float *)t->kernel.data)[i]);
    }
    return fclose(out) ? OUT_OF_MEMORY(t->err) : CLF_OK;
}

clf_image part_of(const clf_image *image, const clf_box *box)
{
    clf_image part = *image;
    part.data = (char *)image->data + box->origin[CLF_X] * image->x_stride +
                box->origin[CLF_Y] * image->y_stride + box->origin[CLF_Z] * image->z_stride;
    part.width = box->extent[CLF_X];
    part.height = box->extent[CLF_Y];
    part.depth = box->extent[CLF_Z];
    return part;
}

double largest_difference(const clf_image *actual, const clf_image *exact)
{
    const double rounding = clf_type_is_float(actual->type) ? 0 : 0.5;
    const clf_array box = {.extent = {actual->width, actual->height, actual->depth},
                           .channels = actual->channels};
    double largest = 0;
    for (int64_t i = 0; i < clf_array_count(&box); i++) {
        const clf_site site = clf_array_site(&box, i);
        const clf_box pixel = {.origin = {site.at[CLF_X], site.at[CLF_Y], site.at[CLF_Z]}};
        double got;
        clf_samples_to_double(
            actual->type,
            (char *)part_of(actual, &pixel).data + site.channel * actual->channel_stride, &got, 1);
        double wanted = ((const float *)part_of(exact, &pixel).data)[site.channel];
        if (!clf_type_is_float(actual->type))
            wanted = fmin(fmax(wanted, 0), full_scale(actual->type));
        largest = isnan(got) ? INFINITY : fmax(largest, fabs(got - wanted) - rounding);
    }
    return largest / full_scale(actual->type);
}

/* The reference is slow, so it runs only on what one small box of the output depends on. */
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

/* At the far corner and, unless the window is very wide, inside. */
static clf_status check_answer(trial *t, double *error)
{
    const int64_t lengths[CLF_AXES] = {t->output.width, t->output.height, t->output.depth};
    for (int64_t share = 1; share <= (taps_of(t->work) < 200 ? 2 : 1); share++) {
        clf_box box;
        for (int axis = 0; axis < CLF_AXES; axis++) {
            box.extent[axis] = clf_min(lengths[axis], CHECKED_SIDE);
            box.origin[axis] = (lengths[axis] - box.extent[axis]) / share;
        }
        CLF_TRY(check_box(t, box, error));
    }
    return CLF_OK;
}

static clf_status time_naive(trial *t, double *seconds)
{
    const bool is_convolution = t->work->operation == CONVOLVE;
    const clf_image *inputs[] = {&t->resident_input, &t->kernel},
                    *outputs[] = {&t->resident_output};
    const size_t count = is_convolution ? 1 : 2;
    clf_plan_destroy(&t->plan);
    CLF_TRY(plan_text(t->bench->ctx, is_convolution ? t->pipeline : "convolve kernel=@side", inputs,
                      count, &(clf_plan_options){.tuning = "variant=naive"}, &t->plan, t->err));
    return time_plan(t->plan, (images){inputs, count}, (images){outputs, 1}, 3, 0, seconds, t->err);
}

static clf_status time_ours(trial *t, measurement *result)
{
    const bench *b = t->bench;
    const clf_image *on_host[] = {&t->input, &t->output};
    const clf_image *on_device[] = {&t->resident_input, &t->resident_output};
    CLF_TRY(plan_text(b->ctx, t->pipeline, on_host, 1, &(clf_plan_options){.tuning = b->tuning},
                      &t->plan, t->err));
    CLF_TRY(resident_copy(b->ctx, &t->input, true, &t->resident_input, t->err));
    CLF_TRY(resident_copy(b->ctx, &t->output, false, &t->resident_output, t->err));
    if (!b->quick)
        CLF_TRY(time_plan(t->plan, (images){on_host, 1}, (images){on_host + 1, 1}, RUNS,
                          PATIENCE_SECONDS / 3, &result->with_transfers, t->err));
    CLF_TRY(time_plan(t->plan, (images){on_device, 1}, (images){on_device + 1, 1}, RUNS,
                      PATIENCE_SECONDS, &result->resident, t->err));
    return clf_buffer_read(t->resident_output.buffer, 0, t->output.data,
                           clf_image_bytes(&t->output), t->err);
}

static clf_status run_trial(trial *t, measurement *result)
{
    const workload *work = t->work;
    clf_image shape = shape_for(t->bench, work);
    const int taps = taps_of(work);
    const bool is_square_kernel = work->operation == CONVOLVE || work->operation == GAUSSIAN;
    CLF_TRY(noise_image(&shape, 1, &t->input, t->err));
    shape.channels = work->operation == DEMOSAIC ? 3 : shape.channels;
    CLF_TRY(clf_image_allocate(&shape, &t->output, t->err));
    if (is_square_kernel)
        CLF_TRY(make_kernel(t));
    CLF_TRY(write_pipeline(t));

    result->bytes = (double)(clf_image_bytes(&t->input) + clf_image_bytes(&t->output));
    result->samples = (double)clf_image_bytes(&t->input) / (double)clf_type_size(work->type);
    if (is_square_kernel)
        result->multiply_adds =
            result->samples * taps * (work->operation == CONVOLVE ? taps : 2 + work->is_volume);
    CLF_TRY(time_ours(t, result));
    CLF_TRY(check_answer(t, &result->error));

    if (work->without_peers || t->bench->quick)
        return CLF_OK;
    if (is_square_kernel && !work->is_volume &&
        taps * taps <= MOST_NAIVE_TAPS / (t->bench->is_gpu ? 1 : 3))
        CLF_TRY(time_naive(t, &result->naive));
    if (t->bench->peers)
        CLF_TRY(peers_measure(t->bench->peers, work, &t->input, &t->output,
                              work->operation == CONVOLVE ? &t->kernel : NULL, result, t->err));
    return CLF_OK;
}

clf_status measure_workload(const bench *b, const workload *work, measurement *result,
                            clf_error *err)
{
    trial t = {.bench = b, .work = work, .err = err};
    *result = (measurement){.tolerance = work->operation == RECURSIVE_GAUSSIAN ? RECURSIVE_TOLERANCE
                                                                               : TOLERANCE};
    /* OpenCV's bilateral filter has a round window and adds colour differences unsquared, and its
     * demosaic is the bilinear one. */
    if (work->operation == BILATERAL || work->operation == DEMOSAIC)
        result->peer_tolerance = work->operation == BILATERAL && work->channels == 1 ? 0.1 : 1;
    const clf_status status = run_trial(&t, result);
    clf_plan_destroy(&t.plan);
    clf_buffer_destroy(&t.resident_input.buffer);
    clf_buffer_destroy(&t.resident_output.buffer);
    clf_image_free(&t.input);
    clf_image_free(&t.output);
    clf_image_free(&t.kernel);
    free(t.pipeline);
    return status;
}

clf_status measure_arithmetic_peak(const bench *b, double *rate, clf_error *err)
{
    enum { MULTIPLY_ADDS_PER_SAMPLE = 12 * 1024 }; /* as in ceilings.cl */
    const clf_image shape = {
        .type = CLF_F32, .width = 4096, .height = clf_max(1, (b->is_gpu ? 2048 : 64) / b->shrink)};
    clf_image host = {0}, in = {0}, out = {0};
    const clf_image *both[] = {&in, &out};
    clf_plan *plan = NULL;
    double seconds = 1;
    const bool failed = noise_image(&shape, 1, &host, err) ||
                        resident_copy(b->ctx, &host, true, &in, err) ||
                        resident_copy(b->ctx, &host, false, &out, err) ||
                        plan_text(b->ctx, "bench_multiply_add", both, 1, NULL, &plan, err) ||
                        time_plan(plan, (images){both, 1}, (images){both + 1, 1}, 21,
                                  PATIENCE_SECONDS, &seconds, err);
    *rate = (double)(shape.width * shape.height) * MULTIPLY_ADDS_PER_SAMPLE / seconds;
    clf_plan_destroy(&plan);
    clf_buffer_destroy(&in.buffer);
    clf_buffer_destroy(&out.buffer);
    clf_image_free(&host);
    return failed ? err->status : CLF_OK;
}
