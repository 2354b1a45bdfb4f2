/* Filters as a third party might write them, with no thought for fusion or tuning. The tests check
 * that the core still runs them correctly, or reports what is wrong with them. */
#include <clfilter/plugin.h>

static void configure(clf_stage *stage)
{
    stage->reach[0]->access = CLF_ACCESS_WINDOW;
}

static void launch(clf_builder *builder, const char *function, int number, clf_stores stores)
{
    clf_launch(builder, &(clf_kernel){
                            .source = "stranger.cl",
                            .function = function,
                            .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]),
                                                     CLF_VIEW(*builder->out[0]), CLF_INT(number)),
                            .stores = stores,
                        });
}

static void record_by_index(clf_builder *builder)
{
    launch(builder, "twice_by_index", 0, CLF_STORES_UNSTATED);
}

static void record_in_two(clf_builder *builder)
{
    record_by_index(builder);
    launch(builder, "add_to_output", 0, CLF_STORES_UNSTATED);
}

static void record_reading(clf_builder *builder)
{
    launch(builder, "twice_by_reading", 0, CLF_STORES_UNSTATED);
}

/* A smaller `effort` is faster, but the smallest gives a wrong result, which tuning must reject. */
static void record_dawdling(clf_builder *builder)
{
    launch(builder, "twice_slowly", clf_tuned(builder, "effort", 600), CLF_STORES_UNSTATED);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = 2 * in->samples[i];
}

#define DOUBLES(called, how, ...)                                                                  \
    &(const clf_filter)                                                                            \
    {                                                                                              \
        .name = called, .summary = "Doubles", .configure = configure, .record = how,               \
        .reference = reference, .examples = (const clf_example[]){{""}, {0}}, __VA_ARGS__          \
    }

static const clf_param amount[] = {{"ROWS", CLF_PARAM_FLOAT, "what is added", "1"}, {0}};

CLF_PLUGIN(DOUBLES("twice", record_by_index, ), DOUBLES("rereads", record_reading, ),
           DOUBLES("thrice", record_in_two, ),
           DOUBLES("dawdle", record_dawdling,
                   .tunables = (const clf_tunable[]){{"effort", "loops", {1, 30, 600}}, {0}}),
           /* Built-in kernels also use the names "scale" and "ROWS". */
           &(const clf_filter){"scale", "Adds", .params = amount, .pointwise = "stranger_scale.cl"},
           &(const clf_filter){"clash", "Negates", .pointwise = "stranger_clash.cl"});
