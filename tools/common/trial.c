/* Makes images of noise, and plans and times pipelines on them. */
#include "trial.h"

#include "cli.h"
#include "os/os.h"

#include <stdlib.h>
#include <string.h>

enum { NOISE_CHUNK = 1024, LEAST_RUNS = 3 };

const char *const trial_input_names[MAX_TRIAL_INPUTS] = {"in",    "side",  "third",   "fourth",
                                                         "fifth", "sixth", "seventh", "eighth"};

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

bool has_sample_range(const clf_example *example)
{
    return example && (example->min_sample != 0 || example->max_sample != 0);
}

sample_range noise_range(const clf_example *example, clf_type type)
{
    if (has_sample_range(example))
        return (sample_range){example->min_sample, example->max_sample};
    return clf_type_is_float(type) ? (sample_range){0, 1}
                                   : (sample_range){clf_type_min(type), clf_type_max(type)};
}

static clf_status noise_within(sample_range range, const clf_image *shape, uint64_t seed,
                               clf_image *image, clf_error *err)
{
    CLF_TRY(clf_image_allocate(shape, image, err));
    const clf_type type = image->type;
    const size_t size = clf_type_size(type), total = clf_image_bytes(image) / size;
    for (size_t first = 0; first < total; first += NOISE_CHUNK) {
        double values[NOISE_CHUNK];
        const size_t count = total - first < NOISE_CHUNK ? total - first : NOISE_CHUNK;
        for (size_t i = 0; i < count; i++) {
            double share = next_random(&seed);
            if (clf_type_is_int32(type)) /* These need random bits below a float's 24. */
                share += next_random(&seed) * 0x1p-24;
            values[i] = range.least + (range.most - range.least) * share;
        }
        clf_samples_from_double(type, values, (char *)image->data + first * size, count);
    }
    return CLF_OK;
}

clf_status noise_image(const clf_image *shape, uint64_t seed, clf_image *image, clf_error *err)
{
    return noise_within(noise_range(NULL, shape->type), shape, seed, image, err);
}

clf_status example_noise(const clf_example *example, const clf_image *shape, size_t input,
                         clf_image *image, clf_error *err)
{
    const uint64_t seed = (uint64_t)(shape->width * 131 + shape->height);
    return noise_within(noise_range(example, shape->type), shape, input ? ~(seed * input) : seed,
                        image, err);
}

clf_image side_shape(const clf_example *example, const clf_image *first)
{
    const int64_t *extent = example->side_extent;
    if (extent[CLF_X])
        return (clf_image){.type = CLF_F32,
                           .width = extent[CLF_X],
                           .height = extent[CLF_Y],
                           .depth = extent[CLF_Z]};
    clf_image shape = *first;
    shape.height = extent[CLF_Y] ? extent[CLF_Y] : shape.height;
    shape.depth = extent[CLF_Z] ? extent[CLF_Z] : shape.depth;
    return shape;
}

clf_status example_inputs(const clf_example *example, const clf_image *shape, clf_image inputs[2],
                          size_t *count, clf_error *err)
{
    CLF_TRY(example_noise(example, shape, 0, &inputs[0], err));
    *count = example && strstr(example->args, "@side") ? 2 : 1;
    if (*count == 1)
        return CLF_OK;
    const clf_image side = side_shape(example, shape);
    return example_noise(example, &side, 1, &inputs[1], err);
}

static clf_status build_graph(clf_graph *graph, const char *pipeline, size_t input_count,
                              size_t output_count, clf_error *err)
{
    clf_node result;
    for (size_t i = 0; i < input_count && i < MAX_TRIAL_INPUTS; i++)
        CLF_TRY(clf_graph_input(graph, trial_input_names[i], NULL, err));
    CLF_TRY(clf_graph_parse(graph, pipeline, &result, err));
    for (size_t i = 0; i < output_count; i++)
        CLF_TRY(clf_graph_output(graph, result + (clf_node)i, err));
    return CLF_OK;
}

clf_status plan_outputs(clf_context *ctx, const char *pipeline, images inputs, size_t output_count,
                        const clf_plan_options *options, clf_plan **plan, clf_error *err)
{
    clf_graph *graph;
    *plan = NULL;
    CLF_TRY(clf_graph_create(ctx, &graph, err));
    clf_status status = build_graph(graph, pipeline, inputs.count, output_count, err);
    if (!status)
        status = clf_plan_create(graph, inputs.at, inputs.count, options, plan, err);
    clf_graph_destroy(&graph);
    return status;
}

clf_status plan_text(clf_context *ctx, const char *pipeline, const clf_image *const *inputs,
                     size_t input_count, const clf_plan_options *options, clf_plan **plan,
                     clf_error *err)
{
    return plan_outputs(ctx, pipeline, (images){inputs, input_count}, 1, options, plan, err);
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

const char *filter_without_reference(const clf_plan *plan)
{
    const clf_stage_info *stage;
    for (size_t i = 0; (stage = clf_plan_stage(plan, i)); i++)
        if (!stage->filter->reference && !stage->filter->on_host)
            return stage->filter->name;
    return NULL;
}
