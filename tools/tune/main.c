/* clfilter-tune finds and saves the fastest kernels for a device. This file chooses the
 * pipelines and images to tune, and reports the outcome. */
#include "tune.h"

#include "common/text.h"

#include <clfilter/io.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WORDS = 256, MAX_SHRINK = 32 };

static const char usage[] =
    "Usage: clfilter-tune [OPTION]... [FILTER]...\n"
    "       clfilter-tune [OPTION]... [-i FILE] PIPELINE\n"
    "\n"
    "Times the kernels that filters offer, throws out any with a wrong answer, and saves the "
    "winners\n"
    "for later runs on this device. It takes the examples of the filters (by default, all), or "
    "else\n"
    "your own pipeline.\n"
    "\n"
    "  -i, --input FILE   tune the pipeline for this image, and not for noise\n"
    "  --device D         an index, part of a name, cpu, gpu or all; also CLFILTER_DEVICE\n"
    "  --plugin-path DIR  search DIR first; also CLFILTER_PLUGIN_PATH\n"
    "  -o, --output FILE  the tuning file; also CLFILTER_TUNING. Default:\n"
    "                     ~/.config/clfilter/tuning.txt, or under %APPDATA% on Windows\n"
    "  --dry-run          save nothing\n"
    "  --shrink N         divide the sides of the noise by N\n";

typedef struct settings {
    clf_context_options context;
    const char *input, *words[MAX_WORDS];
    size_t word_count;
    char *plugin_path;
    int64_t shrink;
    bool is_dry_run, help;
} settings;

/* The tuning of one device, with the totals for its summary. */
typedef struct session {
    const settings *settings;
    clf_context *ctx;
    bool is_gpu;
    int cases, improved, failed;
    double log_gains; /* the sum of the speed-ups' logarithms, for their geometric mean */
} session;

/* Noise is tuned in each of these formats, because the best kernels differ between them. */
static const struct {
    clf_type type;
    int channels;
} formats[] = {{CLF_F32, 1}, {CLF_U8, 1}, {CLF_U8, 3}, {CLF_U16, 1}};

static void report(session *s, const tuning_request *request, const tuning_outcome *outcome)
{
    const clf_image *image = &request->image;
    printf("%.60s, %sx%" PRId64 ": %.3f ms", request->pipeline, clf_type_name(image->type),
           image->channels, outcome->untuned_seconds * 1e3);
    if (*outcome->choices)
        printf(" -> %.3f ms (%.2fx) with %s\n", outcome->seconds * 1e3,
               outcome->untuned_seconds / outcome->seconds, outcome->choices);
    else
        printf(", and none of %d others is better\n", outcome->tried);
    fflush(stdout);
    s->cases++;
    s->improved += *outcome->choices != '\0';
    s->log_gains += log(outcome->untuned_seconds / outcome->seconds);
}

static clf_status tune_and_report(session *s, tuning_request request, clf_error *err)
{
    request.ctx = s->ctx;
    request.saves = !s->settings->is_dry_run;
    tuning_outcome outcome;
    CLF_TRY(tune(&request, &outcome, err));
    if (outcome.had_choices)
        report(s, &request, &outcome);
    return CLF_OK;
}

/* Returns a size of noise that keeps the device busy, which is larger for a GPU. */
static clf_image noise_shape(const session *s, bool is_volume)
{
    const int64_t shrink = s->settings->shrink, side = (s->is_gpu ? 256 : 128) / shrink;
    if (is_volume)
        return (clf_image){.width = side, .height = side, .depth = side};
    return (clf_image){.width = (s->is_gpu ? 4096 : 1920) / shrink,
                       .height = (s->is_gpu ? 4096 : 1080) / shrink};
}

/* Tunes a pipeline in each format. A format that the pipeline refuses is skipped, and it is an
 * error only if all are refused. */
static clf_status tune_on_noise(session *s, const char *pipeline, const clf_example *example,
                                clf_error *err)
{
    bool took_any = false;
    for (size_t i = 0; i < CLF_COUNT(formats); i++) {
        const int channels = example ? example->channels : 0;
        if (channels && formats[i].channels > 1)
            continue;
        tuning_request request = {.pipeline = pipeline,
                                  .example = example,
                                  .image = noise_shape(s, example && example->rank == 3)};
        request.image.type = formats[i].type;
        request.image.channels = channels ? channels : formats[i].channels;
        const clf_status status = tune_and_report(s, request, err);
        if (status && status != CLF_ERROR_IMAGE)
            return status;
        took_any |= !status;
    }
    return took_any ? CLF_OK : CLF_ERROR_IMAGE;
}

/* Tunes each example of a filter. An example that cannot run, for lack of weights for instance,
 * is reported and does not stop the others. */
static clf_status tune_filter(session *s, const clf_filter *filter, clf_error *err)
{
    const bool offers_any = clf_filter_tunable(filter, 0) || clf_filter_variant(filter, 1);
    const clf_example *example;
    for (size_t i = 0; offers_any && (example = clf_filter_example(filter, i)); i++) {
        char *pipeline = text_printf("%s %s", filter->name, example->args);
        if (!pipeline)
            return OUT_OF_MEMORY(err);
        if (tune_on_noise(s, pipeline, example, err)) {
            printf("FAILED %.60s: %s\n", pipeline, err->message);
            s->failed++;
        }
        free(pipeline);
    }
    return CLF_OK;
}

/* Tunes the filters that the user named, or else all filters, internal ones included. */
static clf_status tune_filters(session *s, clf_error *err)
{
    const settings *asked = s->settings;
    const clf_filter *filter;
    for (size_t i = 0; i < asked->word_count; i++)
        CLF_TRY(clf_filter_find(s->ctx, asked->words[i], &filter, err));
    for (size_t i = 0; i < asked->word_count; i++) {
        CLF_TRY(clf_filter_find(s->ctx, asked->words[i], &filter, err));
        CLF_TRY(tune_filter(s, filter, err));
    }
    for (size_t i = 0; asked->word_count == 0 && (filter = clf_filter_at(s->ctx, i)); i++)
        CLF_TRY(tune_filter(s, filter, err));
    return CLF_OK;
}

/* Tunes the user's own pipeline, on the input file or else on noise. */
static clf_status tune_pipeline(session *s, clf_error *err)
{
    const settings *asked = s->settings;
    char *pipeline = text_join(asked->words, asked->word_count);
    clf_status status = pipeline ? CLF_OK : OUT_OF_MEMORY(err);
    tuning_request request = {.pipeline = pipeline};
    if (!status && asked->input)
        status = clf_image_read(asked->input, NULL, &request.image, err);
    if (!status)
        status =
            asked->input ? tune_and_report(s, request, err) : tune_on_noise(s, pipeline, NULL, err);
    clf_image_free(&request.image);
    free(pipeline);
    return status;
}

/* Returns whether the user's words are a pipeline, and not a list of filters. */
static bool names_pipeline(const settings *asked)
{
    bool has_marks = asked->input != NULL;
    for (size_t i = 0; i < asked->word_count; i++)
        has_marks |= strpbrk(asked->words[i], "=!; ") != NULL;
    return has_marks;
}

static clf_status tune_device(session *s, clf_error *err)
{
    const clf_device_info *device;
    CLF_TRY(clf_context_device(s->ctx, &device, err));
    const char *path = clf_context_tuning_file(s->ctx);
    if (!path && !s->settings->is_dry_run)
        return WRONG_COMMAND(err, "there is no tuning file; name one with -o, or add --dry-run");
    printf("device: %s\n", device->name);
    s->is_gpu = strcmp(device->kind, "cpu") != 0;
    CLF_TRY(names_pipeline(s->settings) ? tune_pipeline(s, err) : tune_filters(s, err));
    if (s->cases == 0)
        printf("nothing here has a choice of kernels on this device\n");
    else
        os_print(stdout, "%d of %d cases improved; the mean gain is %.2fx; %s%s\n", s->improved,
                 s->cases, exp(s->log_gains / s->cases),
                 s->settings->is_dry_run ? "nothing saved" : "saved in ",
                 s->settings->is_dry_run ? "" : path);
    return s->failed ? CLF_FAIL(err, CLF_ERROR_PLUGIN, "%d examples could not be tuned", s->failed)
                     : CLF_OK;
}

/* Tunes each device of the context `all`. With several, each gets a context of its own, so that
 * it does not share the work that is timed. */
static clf_status tune_devices(const settings *asked, clf_context *all, clf_error *err)
{
    const clf_device_info *device;
    CLF_TRY(clf_context_device(all, &device, err));
    if (device_count(all) == 1)
        return tune_device(&(session){asked, all}, err);
    clf_status status = CLF_OK;
    for (size_t i = 0; !status && (device = clf_context_device_at(all, i, NULL)); i++) {
        char index[16];
        snprintf(index, sizeof index, "%d", device->index);
        clf_context_options options = asked->context;
        options.device = index;
        session s = {asked};
        status = clf_context_create(&options, &s.ctx, err);
        if (!status)
            status = tune_device(&s, err);
        clf_context_destroy(&s.ctx);
    }
    return status;
}

static clf_status read_settings(int argc, char **argv, settings *s, clf_error *err)
{
    static const struct option options[] = {
        {"input", required_argument, NULL, 'i'},  {"output", required_argument, NULL, 'o'},
        {"device", required_argument, NULL, 'd'}, {"plugin-path", required_argument, NULL, 'P'},
        {"shrink", required_argument, NULL, 's'}, {"dry-run", no_argument, NULL, 'n'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    for (;;) {
        int option;
        const char *value;
        CLF_TRY(next_option(argc, argv, "i:o:h", options, &option, &value, err));
        switch (option) {
        case NO_MORE_WORDS: return CLF_OK;
        case 'i': s->input = value; break;
        case 'o': s->context.tuning_file = value; break;
        case 'd': s->context.device = value; break;
        case 'P': CLF_TRY(append_path(&s->plugin_path, value, err)); break;
        case 's': CLF_TRY(parse_count("--shrink", value, MAX_SHRINK, &s->shrink, err)); break;
        case 'n': s->is_dry_run = true; break;
        case 'h': s->help = true; break;
        default:
            if (s->word_count == MAX_WORDS)
                return WRONG_COMMAND(err, "give at most %d words", MAX_WORDS);
            s->words[s->word_count++] = value;
        }
    }
}

int main(int argc, char **argv)
{
    os_start_program(&argc, &argv);
    settings s = {.context = {.warn = print_warning}, .shrink = 1};
    clf_context *ctx = NULL;
    clf_error err;
    clf_status status = read_settings(argc, argv, &s, &err);
    s.context.plugin_path = s.plugin_path;
    if (!status)
        status = clf_context_create(&s.context, &ctx, &err);
    if (!status && s.help)
        fputs(usage, stdout);
    else if (!status)
        status = tune_devices(&s, ctx, &err);
    clf_context_destroy(&ctx);
    free(s.plugin_path);
    return finish(status, &err);
}
