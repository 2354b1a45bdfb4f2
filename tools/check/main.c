/* clfilter-check tests filters with nothing but their descriptors to go by. This file chooses
 * the cases: for each example, the sample types, sizes, borders and tunings. */
#include "check.h"
#include "report.h"

#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TYPE_COUNT = 5, MAX_FILTERS = 256, SMALL_SAMPLES = 2000 };

static const char usage[] =
    "Usage: clfilter-check [OPTION]... [FILTER]...\n"
    "\n"
    "Runs each example of the filters (by default, all) in every kernel variant, at awkward sizes\n"
    "and with every border. It compares the kernels with the C reference and with each other, and\n"
    "tiled results with whole ones, with poison in the outputs and beyond the declared halo.\n"
    "For the first example it also compares fused stages with separate ones.\n"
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

/* Each size is a width, a height and a depth. The largest have whole tiles away from every edge. */
static const int64_t sizes[][CLF_AXES] = {
    {1, 1, 1}, {2, 3, 1}, {7, 1, 1}, {1, 9, 1},   {33, 31, 1},  {64, 32, 1}, {301, 139, 1},
    {1, 1, 2}, {3, 2, 2}, {5, 1, 7}, {11, 9, 10}, {19, 13, 77}, {70, 67, 9},
};

/* Each type is tried with one channel count only, because each pair costs a kernel build. */
static const struct {
    clf_type type;
    int channels;
} formats[TYPE_COUNT] = {{CLF_F32, 1}, {CLF_U8, 3}, {CLF_U16, 4}, {CLF_F16, 2}, {CLF_I16, 11}};

static const char *const borders[] = {"mirror", "wrap", "constant value=7", "reflect", "nearest"};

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

/* Returns whether the filter has a border parameter that the example leaves open. */
static bool takes_border(const clf_filter *filter, const clf_example *example)
{
    const clf_param *param;
    for (size_t i = 0; (param = clf_filter_param(filter, i)); i++)
        if (strcmp(param->name, "border") == 0)
            return !strstr(example->args, "border");
    return false;
}

/* Checks one example with one type and channel count, at each size. Small sizes get every
 * border, and the others get one, which `rotation` varies. Adds the number of cases that ran to
 * `*count`. */
static clf_status check_format(test_case *test, const clf_filter *filter, size_t rotation,
                               const settings *s, int *count, clf_error *err)
{
    const size_t border_count = takes_border(filter, test->example) ? CLF_COUNT(borders) : 0;
    for (size_t i = 0; i < CLF_COUNT(sizes); i++) {
        const bool is_small = clf_volume(sizes[i]) <= SMALL_SAMPLES;
        const bool suits_rank = (sizes[i][CLF_Z] > 1) == (test->example->rank == 3);
        /* --tiny takes the first size that runs, but not the single pixel. */
        const bool is_left_out = (s->small && !is_small) || (s->tiny && (i == 0 || *count));
        if (!suits_rank || is_left_out)
            continue;
        test->shape.width = sizes[i][CLF_X];
        test->shape.height = sizes[i][CLF_Y];
        test->shape.depth = sizes[i][CLF_Z];
        const size_t tries = border_count && is_small && !s->small ? border_count : 1;
        for (size_t k = 0; k < tries; k++) {
            char *pipeline = text_printf(
                "%s %s%s%s", filter->name, test->example->args, border_count ? " border=" : "",
                border_count ? borders[(rotation + i + k) % border_count] : "");
            if (!pipeline)
                return OUT_OF_MEMORY(err);
            bool ran = false;
            test->pipeline = pipeline;
            const clf_status status = check_case(test, &ran, err);
            if (status)
                clf_error_set(err, status,
                              "%s on %" PRId64 "x%" PRId64 "x%" PRId64 "x%" PRId64 " %s\n       %s",
                              pipeline, sizes[i][CLF_X], sizes[i][CLF_Y], sizes[i][CLF_Z],
                              test->shape.channels, clf_type_name(test->shape.type), err->message);
            free(pipeline);
            CLF_TRY(status);
            *count += ran;
        }
    }
    return CLF_OK;
}

/* Checks one example in its share of the sample types, so that the filter's examples cover every
 * type between them. It goes on to further types while the filter refuses them all. */
static clf_status check_example(clf_context *ctx, const settings *s, const clf_filter *filter,
                                size_t index, size_t example_count, int *count, clf_error *err)
{
    const size_t type_count =
        s->thorough ? TYPE_COUNT : (size_t)clf_div_up(TYPE_COUNT, (int64_t)example_count);
    for (size_t i = 0; i < TYPE_COUNT && (i < type_count || *count == 0); i++) {
        const size_t rotation = index * type_count + i;
        const clf_example *example = clf_filter_example(filter, index);
        tunings list;
        list_tunings(s, filter, s->thorough && i == index % TYPE_COUNT, &list);
        test_case test = {
            .ctx = ctx,
            .example = example,
            .shape = {.type = formats[rotation % TYPE_COUNT].type,
                      .channels = example->channels ? example->channels
                                                    : formats[rotation % TYPE_COUNT].channels},
            .tunings = list.at,
            .tuning_count = list.count,
            .has_one_variant = s->variant != NULL,
            .is_pointwise = filter->pointwise != NULL,
            .with_fusion = *count == 0 && ((index == 0 && !s->tiny) || s->fused || s->thorough),
        };
        CLF_TRY(check_format(&test, filter, rotation + index, s, count, err));
    }
    if (*count == 0)
        return MISMATCH(err, "%s %s\n       it refuses every test image, the last because: %s",
                        filter->name, clf_filter_example(filter, index)->args, err->message);
    return CLF_OK;
}

static void check_variants_on_huge_images(clf_context *ctx, const settings *s,
                                          const clf_filter *filter, int *passed, int *failed)
{
    tunings list;
    list_tunings(s, filter, false, &list);
    for (size_t i = 0; i < list.count; i++) {
        bool ran;
        clf_error err;
        report_add(&s->report, "trying %s %s\n", filter->name, list.at[i].text);
        if (check_huge(ctx, filter, &list.at[i], &s->noise, &ran, &err)) {
            report_and_print(&s->report, "FAILED %s\n", err.message);
            ++*failed;
        } else {
            report_add(&s->report, ran ? "ok\n" : "it cannot run\n");
            *passed += ran;
        }
        fflush(stdout);
    }
}

/* Checks the examples of a filter, prints a line for each, and counts it as passed or failed. */
static void check_filter(clf_context *ctx, settings *s, const clf_filter *filter, int *passed,
                         int *failed)
{
    size_t example_count = 0;
    while (clf_filter_example(filter, example_count))
        example_count++;
    if (example_count == 0) {
        report_and_print(&s->report, "FAILED %s\n       its descriptor has no examples\n",
                         filter->name);
        ++*failed;
    }
    if (s->huge)
        check_variants_on_huge_images(ctx, s, filter, passed, failed);
    for (size_t i = 0; i < example_count && !s->huge; i++) {
        if (s->example && s->example != (int64_t)i + 1)
            continue;
        int count = 0;
        clf_error err;
        s->current = filter;
        s->warning.status = CLF_OK;
        report_add(&s->report, "trying %s %s\n", filter->name, clf_filter_example(filter, i)->args);
        clf_status status = check_example(ctx, s, filter, i, example_count, &count, &err);
        /* Such a warning means that the library fell back from a kernel that failed. */
        if (!status && s->warning.status)
            status = MISMATCH(&err, "%s %s\n       %s", filter->name,
                              clf_filter_example(filter, i)->args, s->warning.message);
        if (status) {
            report_and_print(&s->report, "FAILED %s\n", err.message);
            ++*failed;
        } else {
            report_and_print(&s->report, "ok     %s %s (%d cases)\n", filter->name,
                             clf_filter_example(filter, i)->args, count);
            ++*passed;
        }
    }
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
