/* A host that registers filters of its own. It exits with 0 if all is as expected. */
#include <clfilter/clfilter.h>
#include <clfilter/plugin.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : give_up(__LINE__))

enum { WIDTH = 4, THREADS = 4, NAMES_PER_THREAD = 100 };

static clf_context *ctx;
static clf_error err;
static float samples[WIDTH] = {1, 2, 3, 4}, results[WIDTH];
static const clf_image in = {sizeof in, samples, CLF_F32, WIDTH};
static const clf_image out = {sizeof out, results, CLF_F32, WIDTH};

static void give_up(int line)
{
    fprintf(stderr, "line %d: %s\n", line, err.message);
    exit(1);
}

const clf_source clf_sources[] = {
    {"bump.cl", "CLF_INLINE float bump(float value, bump_params p) { return value + 10; }"}, {0}};
static const clf_source other_sources[] = {
    {"bump.cl", "CLF_INLINE float bump(float value, bump_params p) { return value + 20; }"}, {0}};
static const clf_filter bump = {.name = "bump", .summary = "Adds", .pointwise = "bump.cl"};
CLF_PLUGIN(&bump);

static float first_result(const char *pipeline)
{
    clf_image result = out;
    EXPECT(!clf_apply(ctx, pipeline, &in, &result, &err));
    return results[0];
}

/* The second `bump` is fused under the same names as the first, but must get its own program. */
static void replace_a_plugin(void)
{
    static clf_plugin_info other;
    other = clf_plugin;
    other.sources = other_sources;
    EXPECT(!clf_register_plugin(ctx, &clf_plugin, &err));
    EXPECT(first_result("convert ! bump") == 11);
    EXPECT(!clf_register_plugin(ctx, &other, &err));
    EXPECT(first_result("convert ! bump") == 21);
    EXPECT(clf_register_plugin(ctx, &(clf_plugin_info){.abi = 99}, &err) == CLF_ERROR_PLUGIN);
}

/* A stencil takes a built-in filter's name, and a number reaches it through a pipeline file. */
static void vary_a_number(void)
{
    EXPECT(!clf_register_text(ctx, "box",
                              "// clfilter stencil: x\n// param k float: k\n// radius: 1,0,0\n"
                              "float stencil(stencil_params p) { return p.k * at(1, 0, 0); }",
                              &err));
    EXPECT(!clf_register_text(ctx, "outer", "# clfilter pipeline: x\n# param k float: k\nbox k=$k",
                              &err));
    clf_graph *graph;
    clf_plan *plan;
    clf_node result;
    const clf_image *inputs[] = {&in}, *outputs[] = {&out};
    EXPECT(!clf_graph_create(ctx, &graph, &err) && !clf_graph_input(graph, "in", NULL, &err) &&
           !clf_graph_number(graph, "k", 1, NULL, &err) &&
           !clf_graph_parse(graph, "outer k=@k", &result, &err) &&
           !clf_graph_output(graph, result, &err) &&
           !clf_plan_create(graph, inputs, 1, NULL, &plan, &err));
    /* The plan keeps the filter that it was made with. */
    EXPECT(!clf_register_text(ctx, "Box", "# clfilter pipeline: x\nconvert scale=7", &err));
    for (int k = 2; k <= 3; k++) {
        const clf_arg number = {"k", .numbers = &(double){k}};
        const clf_run_options options = {sizeof options, .numbers = &number, .number_count = 1};
        EXPECT(!clf_plan_run(plan, inputs, 1, outputs, 1, &options, &err));
        EXPECT(results[0] == (float)(2 * k));
    }
    clf_plan_destroy(&plan);
    clf_graph_destroy(&graph);
    EXPECT(clf_register_text(ctx, "box", "# clfilter pipeline: x\n# what: y", &err));
    EXPECT(strstr(err.message, "box:2: unknown entry"));
    EXPECT(first_result("box") == 7);
}

static void *register_many(void *letter)
{
    for (int i = 0; i < NAMES_PER_THREAD; i++) {
        char name[32];
        const clf_filter *found;
        snprintf(name, sizeof name, "%c_%d", *(const char *)letter, i);
        EXPECT(!clf_register_text(ctx, name, "# clfilter pipeline: many", NULL));
        EXPECT(!clf_filter_find(ctx, name, &found, NULL) && strcmp(found->name, name) == 0);
    }
    return NULL;
}

static void register_from_threads(void)
{
    static char letters[THREADS] = {'a', 'M', 'n', 'z'};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        EXPECT(!pthread_create(&threads[i], NULL, register_many, &letters[i]));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    int count = 0;
    const clf_filter *each;
    for (size_t i = 0; (each = clf_filter_at(ctx, i)); i++) {
        EXPECT(i == 0 || strcmp(clf_filter_at(ctx, i - 1)->name, each->name) < 0);
        count += strcmp(each->summary, "many") == 0;
    }
    EXPECT(count == THREADS * NAMES_PER_THREAD);
}

int main(void)
{
    EXPECT(!clf_context_create(NULL, &ctx, &err));
    replace_a_plugin();
    vary_a_number();
    register_from_threads();
    clf_context_destroy(&ctx);
    return 0;
}
