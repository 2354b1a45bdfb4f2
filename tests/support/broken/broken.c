/* A plugin for the tests of the registry. meson.build compiles it once for each fault that a plugin
 * can have, and once without a fault. Its parameters have a field that today's header lacks, as if
 * it had been built against a later release. */
#include <clfilter/plugin.h>

#ifndef NO_EXPORT

#ifdef BAD_DEFAULT
#define DEFAULT "11"
#else
#define DEFAULT "3"
#endif

#ifdef MISSING_SOURCE
#define SOURCE "elsewhere.cl"
#else
#define SOURCE "add.cl"
#endif

typedef struct newer_param {
    clf_param known;
    const char *added_later;
} newer_param;

static const newer_param params[] = {
    {{.name = "a", .type = CLF_PARAM_FLOAT, .help = "a term", .fallback = "1"}, "unknown"},
    {{.name = "b", .type = CLF_PARAM_INT, .help = "another", .fallback = DEFAULT, .max = 10},
     "too"},
    {{0}},
};

static const clf_filter add = {
    .name = "add", .summary = "Adds a and b", .params = &params[0].known, .pointwise = SOURCE};

CLF_EXPORT const clf_plugin_info clf_plugin = {
#ifdef WRONG_ABI
    .abi = 77,
#else
    .abi = CLF_PLUGIN_ABI,
#endif
    .size = sizeof(clf_plugin_info),
    .filter_size = sizeof(clf_filter),
    .param_size = sizeof(newer_param),
    .port_size = sizeof(clf_port),
    .variant_size = sizeof(clf_variant),
    .tunable_size = sizeof(clf_tunable),
    .example_size = sizeof(clf_example),
    .kernel_size = sizeof(clf_kernel),
    .sources = (const clf_source[]){{"add.cl", "float add(float v, add_params p) "
                                               "{ return v + p.a + p.b; }"},
                                    {0}},
    .filters = (const clf_filter *const[]){&add, NULL},
};

#endif
