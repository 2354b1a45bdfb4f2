/* clfilter-check tests filters with nothing but their descriptors to go by. This file chooses
 * the cases: for each example, the sample types, sizes, borders and tunings. */
#include "check.h"
#include "report.h"

#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILTERS = 256, SMALL_SAMPLES = 2000, BORDER_VALUE = 7 };

static const char usage[] =
    "Usage: clfilter-check [OPTION]... [FILTER]...\n"
    "\n"
    "Runs each example of the filters (by default, all) in every kernel variant, at awkward sizes\n"
    "and with every border. It compares the kernels with any C reference and with each other, and\n"
    "tiled results with whole ones, with poison in the outputs and beyond each input's halo.\n"
    "For the first example it also compares fused stages with separate ones. A filter with no\n"
    "examples runs with its defaults. Whatever could not be checked is named.\n"
    "\n"
    "  --device D         an index, part of a name, cpu or gpu; also CLFILTER_DEVICE\n"
    "  --plugin-path DIR  search DIR first; also CLFILTER_PLUGIN_PATH\n"
    "  --fused            compare fused with separate stages for every example\n"
    "  --thorough         each example fused and in all types, and each tunable's candidates\n"
    "  --small            only the small sizes, for a simulator\n"
    "  --tiny             only one tiny size and one type, for a network on a simulator\n"
    "  --huge             instead, each variant once on over 2^31 samples, in about 20 GB\n"
    "  --example N        only each filter's Nth example\n"
    "  --variant NAME     only this variant, of the filters that have it\n"
    "  --report [FILE]    also write a file for a bug report; by default " DEFAULT_REPORT "\n";

typedef struct settings {
    const char *device, *variant, *names[MAX_FILTERS];
    size_t name_count;
    char *plugin_path;
    int64_t example;
    bool thorough, fused, small, tiny, huge, help;
    clf_image noise;           /* the samples of the inputs for --huge */
    const clf_filter *current; /* the filter whose examples are being checked, or NULL */
    clf_error warning;         /* the library's latest warning, apart from that filter's own */
    const char *report_path;
    /* This entry of `names` came straight after --report, and may be its file; or else NULL. */
    const char **after_report;
    report report;
} settings;

typedef struct tunings {
    tuning at[MAX_TUNINGS];
    size_t count;
} tunings;

/* These are the examples to check. A filter that has none gets one, with its defaults. */
typedef struct example_list {
    const clf_filter *filter;
    size_t count;
    bool are_missing;
    clf_example defaults;
    char default_args[1024];
} example_list;

/* Each size is a width, a height and a depth. The largest have whole tiles away from every edge. */
static const int64_t sizes[][CLF_AXES] = {
    {1, 1, 1}, {2, 3, 1}, {7, 1, 1}, {1, 9, 1},   {33, 31, 1},  {64, 32, 1}, {301, 139, 1},
    {1, 1, 2}, {3, 2, 2}, {5, 1, 7}, {11, 9, 10}, {19, 13, 77}, {70, 67, 9},
};

static const char *const borders[] = {"mirror", "wrap", "constant", "reflect", "nearest"};

CLF_PRINTF(3, 4) static void add_tuning(tunings *list, double tolerance, const char *format, ...)
{
    if (list->count == MAX_TUNINGS)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(list->at[list->count].text, sizeof list->at[0].text, format, args);
    va_end(args);
    list->at[list->count++].tolerance = tolerance;
}

/* Lists the tunings to check: each variant and, if `with_tunables` is set, each variant with
 * each candidate of each tunable. */
static void list_tunings(const settings *s, const clf_filter *filter, bool with_tunables,
                         tunings *list)
{
    list->count = 0;
    const clf_variant *variant;
    for (size_t i = 0; (variant = clf_filter_variant(filter, i)); i++)
        if (!s->variant || strcmp(s->variant, variant->name) == 0)
            add_tuning(list, variant->tolerance, "variant=%s", variant->name);
    if (list->count == 0)
        add_tuning(list, 0, "%s", "");
    const size_t variants = with_tunables ? list->count : 0;
    for (size_t k = 0; k < variants; k++) {
        const tuning own = list->at[k];
        const clf_tunable *tunable;
        for (size_t t = 0; (tunable = clf_filter_tunable(filter, t)); t++)
            for (size_t i = 0; i < CLF_COUNT(tunable->candidates) && tunable->candidates[i]; i++)
                add_tuning(list, own.tolerance, "%s,%s=%d", own.text, tunable->name,
                           tunable->candidates[i]);
    }
}

static clf_status list_examples(const clf_filter *filter, example_list *list, clf_error *err)
{
    *list = (example_list){.filter = filter, .defaults = {.args = list->default_args}};
    while (clf_filter_example(filter, list->count))
        list->count++;
    if (list->count > 0)
        return CLF_OK;
    list->count = 1;
    list->are_missing = true;
    const clf_param *param;
    for (size_t i = 0; (param = clf_filter_param(filter, i)); i++)
        if (!param->fallback && !param->optional)
            return MISMATCH(err, "it has no examples, and %s has no default; add an example",
                            param->name);
    const clf_port *port;
    for (size_t i = 1; (port = clf_filter_input(filter, i)); i++) {
        const size_t used = strlen(list->default_args);
        if (!port->optional)
            snprintf(list->default_args + used, sizeof list->default_args - used, "%s%s=@side",
                     used ? " " : "", port->name);
    }
    return CLF_OK;
}

static const clf_example *example_at(const example_list *list, size_t index)
{
    return list->are_missing ? &list->defaults : clf_filter_example(list->filter, index);
}

/* Returns whether the filter has a border parameter that the example leaves open. */
static bool takes_border(const clf_filter *filter, const clf_example *example)
{
    const clf_param *param;
    for (size_t i = 0; (param = clf_filter_param(filter, i)); i++)
        if (strcmp(param->name, "border") == 0)
            return !strstr(example->args, "border");
    return false;
}

/* Returns the text of an example with a border, which may be NULL. The caller frees it. */
static char *pipeline_for(const test_case *test, const char *border)
{
    const clf_example *example = test->example;
    if (!border)
        return text_printf("%s %s", test->filter->name, example->args);
    if (strcmp(border, "constant") != 0)
        return text_printf("%s %s border=%s", test->filter->name, example->args, border);
    return text_printf("%s %s border=constant value=%g", test->filter->name, example->args,
                       has_sample_range(example) ? example->max_sample : BORDER_VALUE);
}

/* Checks one example with one type and channel count, at each size. Small sizes get every
 * border, and the others get one, which `rotation` varies. */
static clf_status check_format(test_case *test, const example_list *examples, size_t rotation,
                               const settings *s, coverage *covered, clf_error *err)
{
    const clf_filter *filter = test->filter;
    const size_t border_count = takes_border(filter, test->example) ? CLF_COUNT(borders) : 0;
    for (size_t i = 0; i < CLF_COUNT(sizes); i++) {
        const bool is_small = clf_volume(sizes[i]) <= SMALL_SAMPLES;
        const bool suits_rank =
            examples->are_missing || (sizes[i][CLF_Z] > 1) == (test->example->rank == 3);
        /* --tiny takes the first size that runs, but not the single pixel. */
        const bool is_left_out = (s->small && !is_small) || (s->tiny && (i == 0 || covered->cases));
        if (!suits_rank || is_left_out)
            continue;
        test->shape.width = sizes[i][CLF_X];
        test->shape.height = sizes[i][CLF_Y];
        test->shape.depth = sizes[i][CLF_Z];
        const size_t tries = border_count && is_small && !s->small ? border_count : 1;
        for (size_t k = 0; k < tries; k++) {
            char *pipeline = pipeline_for(
                test, border_count ? borders[(rotation + i + k) % border_count] : NULL);
            if (!pipeline)
                return OUT_OF_MEMORY(err);
            test->pipeline = pipeline;
            const clf_status status = check_case(test, covered, err);
            if (status)
                clf_error_set(err, status,
                              "%s on %" PRId64 "x%" PRId64 "x%" PRId64 "x%" PRId64 " %s\n       %s",
                              pipeline, sizes[i][CLF_X], sizes[i][CLF_Y], sizes[i][CLF_Z],
                              test->shape.channels, clf_type_name(test->shape.type), err->message);
            free(pipeline);
            CLF_TRY(status);
        }
    }
    return CLF_OK;
}

/* Checks one example in its share of the sample types, so that the filter's examples cover every
 * type between them. It goes on to further types while the filter refuses them all. */
static clf_status check_example(clf_context *ctx, const settings *s, const example_list *examples,
                                size_t index, coverage *covered, clf_error *err)
{
    const clf_filter *filter = examples->filter;
    const clf_example *example = example_at(examples, index);
    sample_format formats[TYPE_COUNT];
    const size_t all = list_formats(filter, example, formats);
    const size_t share =
        s->thorough ? all : (size_t)clf_div_up((int64_t)all, (int64_t)examples->count);
    clf_error_set(err, CLF_OK, "its first input takes no known type");
    for (size_t i = 0; i < all && (i < share || covered->cases == 0); i++) {
        const size_t rotation = index * share + i;
        const sample_format format = formats[rotation % all];
        tunings list;
        list_tunings(s, filter, s->thorough && i == index % all, &list);
        test_case test = {
            .ctx = ctx,
            .filter = filter,
            .example = example,
            .shape = {.type = format.type, .channels = format.channels},
            .tunings = list.at,
            .tuning_count = list.count,
            .has_one_variant = s->variant != NULL,
            .with_fusion =
                covered->cases == 0 && ((index == 0 && !s->tiny) || s->fused || s->thorough),
        };
        CLF_TRY(check_format(&test, examples, rotation + index, s, covered, err));
    }
    if (covered->cases == 0)
        return MISMATCH(err, "%s %s\n       it refuses every test image, the last because: %s",
                        filter->name, example->args, err->message);
    return CLF_OK;
}

/* Checks each variant with the first example that can be planned. */
static void check_variants_on_huge_images(clf_context *ctx, const settings *s,
                                          const example_list *examples, int *passed, int *failed)
{
    const clf_filter *filter = examples->filter;
    tunings list;
    list_tunings(s, filter, false, &list);
    for (size_t i = 0; i < list.count; i++) {
        bool ran = false;
        clf_error err;
        clf_status status = CLF_OK;
        report_add(&s->report, "trying %s %s\n", filter->name, list.at[i].text);
        for (size_t k = 0; !status && !ran && k < examples->count; k++)
            status = check_huge(ctx, filter, example_at(examples, k), &list.at[i], &s->noise, &ran,
                                &err);
        if (status) {
            report_and_print(&s->report, "FAILED %s\n", err.message);
            ++*failed;
        } else if (ran) {
            report_add(&s->report, "ok\n");
            ++*passed;
        } else {
            report_and_print(&s->report, "not checked: no example of %s %s suits the huge images\n",
                             filter->name, list.at[i].text);
        }
        fflush(stdout);
    }
}

/* Says what an example that has passed does not prove. */
static void print_gaps(const settings *s, const example_list *examples, const coverage *covered)
{
    if (examples->are_missing)
        report_and_print(&s->report, "       not checked: other arguments than its defaults, "
                                     "since it has no examples\n");
    if (covered->without_reference)
        report_and_print(
            &s->report,
            "       not checked: whether the values are right, since %s has no C reference\n",
            covered->without_reference);
    if (!covered->has_poisoned && !s->small)
        report_and_print(
            &s->report,
            "       not checked: halos by poison, since each result depends on the whole input\n");
    if (covered->merging_rounds)
        report_and_print(&s->report, "       its tiled and whole results differ by rounding, as a "
                                     "reduction of floats may\n");
}

static bool tries_volumes(const example_list *examples)
{
    bool has_volume = examples->are_missing;
    for (size_t i = 0; i < examples->count; i++)
        has_volume |= example_at(examples, i)->rank == 3;
    return has_volume;
}

/* Checks the examples of a filter, prints a line for each, and counts it as passed or failed. */
static void check_filter(clf_context *ctx, settings *s, const clf_filter *filter, int *passed,
                         int *failed)
{
    example_list examples;
    clf_error err;
    if (list_examples(filter, &examples, &err)) {
        report_and_print(&s->report, "FAILED %s\n       %s\n", filter->name, err.message);
        ++*failed;
        return;
    }
    if (s->huge)
        check_variants_on_huge_images(ctx, s, &examples, passed, failed);
    for (size_t i = 0; i < examples.count && !s->huge; i++) {
        if (s->example && s->example != (int64_t)i + 1)
            continue;
        const char *args = example_at(&examples, i)->args;
        coverage covered = {0};
        s->current = filter;
        s->warning.status = CLF_OK;
        report_add(&s->report, "trying %s %s\n", filter->name, args);
        clf_status status = check_example(ctx, s, &examples, i, &covered, &err);
        /* Such a warning means that the library fell back from a kernel that failed. */
        if (!status && s->warning.status)
            status = MISMATCH(&err, "%s %s\n       %s", filter->name, args, s->warning.message);
        if (status) {
            report_and_print(&s->report, "FAILED %s\n", err.message);
            ++*failed;
        } else {
            report_and_print(&s->report, "ok     %s%s%s (%d cases)\n", filter->name,
                             *args ? " " : "", args, covered.cases);
            print_gaps(s, &examples, &covered);
            ++*passed;
        }
    }
    if (!s->huge && !s->example && !tries_volumes(&examples))
        report_and_print(&s->report, "       not checked: volumes, since %s has no 3D example\n",
                         filter->name);
}

/* Checks the filters that the user named, or else all filters, internal ones included. */
static clf_status check_filters(clf_context *ctx, settings *s, clf_error *err)
{
    /* A mistyped name is refused before any work. */
    const clf_filter *filter;
    for (size_t i = 0; i < s->name_count; i++)
        CLF_TRY(clf_filter_find(ctx, s->names[i], &filter, err));
    if (s->report.file) {
        report_add(&s->report, "\nlisting the devices\n");
        const char *devices = clf_describe_devices(ctx);
        report_add(&s->report, "%s\nopening the device\n", devices ? devices : "(out of memory)\n");
    }
    const clf_device_info *device;
    CLF_TRY(clf_context_device(ctx, &device, err));
    report_and_print(&s->report, "device: %s\n", device->name);
    report_add(&s->report, "It is device %d. The sizes are %s.\n", device->index,
               s->huge    ? "huge"
               : s->tiny  ? "tiny"
               : s->small ? "small"
                          : "the usual ones");

    if (s->huge)
        CLF_TRY(huge_noise(&s->noise, err));
    int passed = 0, failed = 0;
    for (size_t i = 0; i < s->name_count; i++) {
        CLF_TRY(clf_filter_find(ctx, s->names[i], &filter, err));
        check_filter(ctx, s, filter, &passed, &failed);
    }
    for (size_t i = 0; s->name_count == 0 && (filter = clf_filter_at(ctx, i)); i++)
        check_filter(ctx, s, filter, &passed, &failed);
    report_and_print(&s->report, "%d passed, %d failed\n", passed, failed);
    return failed || !passed ? MISMATCH(err, failed ? "some checks failed" : "nothing was checked")
                             : CLF_OK;
}

static clf_status read_settings(int argc, char **argv, settings *s, clf_error *err)
{
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'},  {"plugin-path", required_argument, NULL, 'P'},
        {"example", required_argument, NULL, 'e'}, {"thorough", no_argument, NULL, 't'},
        {"fused", no_argument, NULL, 'f'},         {"small", no_argument, NULL, 's'},
        {"variant", required_argument, NULL, 'v'}, {"huge", no_argument, NULL, 'H'},
        {"tiny", no_argument, NULL, 'T'},          {"report", optional_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    for (bool follows_report = false;;) {
        int option;
        const char *value = NULL;
        CLF_TRY(next_option(argc, argv, "h", options, &option, &value, err));
        switch (option) {
        case NO_MORE_WORDS: return CLF_OK;
        case 'd': s->device = value; break;
        case 'P': CLF_TRY(append_path(&s->plugin_path, value, err)); break;
        case 'e': CLF_TRY(parse_count("--example", value, INT32_MAX, &s->example, err)); break;
        case 'v': s->variant = value; break;
        case 't': s->thorough = true; break;
        case 'f': s->fused = true; break;
        case 's': s->small = true; break;
        case 'T': s->tiny = s->small = true; break;
        case 'H': s->huge = true; break;
        case 'r': s->report_path = value ? value : DEFAULT_REPORT; break;
        case 'h': s->help = true; break;
        default:
            if (s->name_count == MAX_FILTERS)
                return WRONG_COMMAND(err, "name at most %d filters", MAX_FILTERS);
            s->after_report = follows_report ? &s->names[s->name_count] : s->after_report;
            s->names[s->name_count++] = value;
        }
        follows_report = option == 'r' && !value;
    }
}

/* Takes the word after --report as the report's file, unless it is the name of a filter. */
static clf_status settle_report_path(settings *s, clf_error *err)
{
    clf_context *ctx;
    const clf_filter *filter;
    CLF_TRY(clf_context_create(&(clf_context_options){.plugin_path = s->plugin_path}, &ctx, err));
    if (clf_filter_find(ctx, *s->after_report, &filter, NULL) != CLF_OK) {
        s->report_path = *s->after_report;
        s->name_count--;
        for (const char **name = s->after_report; name < s->names + s->name_count; name++)
            name[0] = name[1];
    }
    clf_context_destroy(&ctx);
    return CLF_OK;
}

/* The library puts a filter's name and a colon before what that filter says with clf_warn. */
static bool comes_from(const clf_filter *filter, const char *message)
{
    const size_t length = strlen(filter->name);
    return strncmp(message, filter->name, length) == 0 && message[length] == ':';
}

static void record_warning(void *user, const char *message)
{
    settings *s = user;
    /* A filter may warn of an example's image, and would do so for each of hundreds of plans. */
    if (s->current && comes_from(s->current, message))
        return;
    print_warning(NULL, message);
    report_add(&s->report, "warning: %s\n", message);
    clf_error_set(&s->warning, CLF_ERROR_PLUGIN, "%s", message);
}

int main(int argc, char **argv)
{
    os_start_program(&argc, &argv);
    settings s = {0};
    clf_context *ctx = NULL;
    clf_error err;
    clf_status status = read_settings(argc, argv, &s, &err);
    if (!status && s.after_report)
        status = settle_report_path(&s, &err);
    if (!status && s.report_path && !s.help)
        status = report_open(&s.report, s.report_path, &err);
    /* The library's self-check would hide a wrong kernel behind another, or refuse it with fewer
     * details than the checks here give. */
    const clf_context_options options = {.size = sizeof options,
                                         .self_check = "off",
                                         .device = s.device,
                                         .plugin_path = s.plugin_path,
                                         .warn = record_warning,
                                         .user = &s};
    if (!status)
        status = clf_context_create(&options, &ctx, &err);
    if (!status && s.help)
        fputs(usage, stdout);
    else if (!status)
        status = check_filters(ctx, &s, &err);
    clf_context_destroy(&ctx);
    status = report_close(&s.report, status, &err);
    clf_image_free(&s.noise);
    free(s.plugin_path);
    return finish(status, &err);
}
