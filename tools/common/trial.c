/* Makes images of noise, and plans and times pipelines on them. */
#include "trial.h"

#include "cli.h"
#include "os/os.h"

#include <stdlib.h>
#include <string.h>

enum { NOISE_CHUNK = 1024, LEAST_RUNS = 3 };

double now_in_seconds(void)
{
    return os_seconds();
}

/* Steps a linear congruential generator, and returns its top 24 bits as a number from 0 to 1. */
static double next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(int64_t)(*state >> 40) * 0x1p-24;
}

clf_status noise_image(const clf_image *shape, uint64_t seed, clf_image *image, clf_error *err)
{
    CLF_TRY(clf_image_allocate(shape, image, err));
    const clf_type type = image->type;
    const double range = clf_type_is_float(type) ? 1 : type == CLF_U8 ? UINT8_MAX : UINT16_MAX;
    const double low = type == CLF_I16 ? INT16_MIN : 0;
    const size_t size = clf_type_size(type), total = clf_image_bytes(image) / size;
    for (size_t first = 0; first < total; first += NOISE_CHUNK) {
        double values[NOISE_CHUNK];
        const size_t count = total - first < NOISE_CHUNK ? total - first : NOISE_CHUNK;
        for (size_t i = 0; i < count; i++)
            values[i] = low + range * next_random(&seed);
        clf_samples_from_double(type, values, (char *)image->data + first * size, count);
    }
    return CLF_OK;
}

clf_status example_inputs(const clf_example *example, const clf_image *shape, clf_image inputs[2],
                          size_t *count, clf_error *err)
{
    const uint64_t seed = (uint64_t)(shape->width * 131 + shape->height);
    CLF_TRY(noise_image(shape, seed, &inputs[0], err));
    *count = example && strstr(example->args, "@side") ? 2 : 1;
    if (*count == 1)
        return CLF_OK;
    const int64_t *extent = example->side_extent;
    const clf_image own = {
        .type = CLF_F32, .width = extent[CLF_X], .height = extent[CLF_Y], .depth = extent[CLF_Z]};
    return noise_image(own.width ? &own : shape, ~seed, &inputs[1], err);
}

static clf_status build_graph(clf_graph *graph, const char *pipeline, size_t input_count,
                              clf_error *err)
{
    static const char *const names[] = {"in", "side", "third"};
    clf_node result;
    for (size_t i = 0; i < input_count && i < CLF_COUNT(names); i++)
        CLF_TRY(clf_graph_input(graph, names[i], NULL, err));
    CLF_TRY(clf_graph_parse(graph, pipeline, &result, err));
    return clf_graph_output(graph, result, err);
}

clf_status plan_text(clf_context *ctx, const char *pipeline, const clf_image *const *inputs,
                     size_t input_count, const clf_plan_options *options, clf_plan **plan,
                     clf_error *err)
{
    clf_graph *graph;
    *plan = NULL;
    CLF_TRY(clf_graph_create(ctx, &graph, err));
    clf_status status = build_graph(graph, pipeline, input_count, err);
    if (!status)
        status = clf_plan_create(graph, inputs, input_count, options, plan, err);
    clf_graph_destroy(&graph);
    return status;
}

clf_status resident_copy(clf_context *ctx, const clf_image *host, bool with_samples,
                         clf_image *resident, clf_error *err)
{
    const size_t bytes = clf_image_bytes(host);
    *resident = *host;
    resident->data = NULL;
    CLF_TRY(clf_buffer_create(ctx, bytes, &resident->buffer, err));
    return with_samples ? clf_buffer_write(resident->buffer, 0, host->data, bytes, err) : CLF_OK;
}

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

clf_status time_plan(clf_plan *plan, images inputs, images outputs, size_t runs, double patience,
                     double *seconds, clf_error *err)
{
    CLF_TRY(clf_plan_run(plan, inputs.at, inputs.count, outputs.at, outputs.count, NULL, err));
    double *times = calloc(runs, sizeof *times);
    if (!times)
        return OUT_OF_MEMORY(err);
    clf_status status = CLF_OK;
    size_t done = 0;
    double spent = 0;
    while (!status && done < runs && (done < LEAST_RUNS || spent < patience)) {
        const double start = now_in_seconds();
        status = clf_plan_run(plan, inputs.at, inputs.count, outputs.at, outputs.count, NULL, err);
        times[done] = now_in_seconds() - start;
        spent += times[done++];
    }
    qsort(times, done, sizeof *times, ascending);
    *seconds = (times[(done - 1) / 2] + times[done / 2]) / 2;
    free(times);
    return status;
}
