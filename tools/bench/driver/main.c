/* clfilter-bench times the filters against the device's ceilings and against other libraries.
 *
 * This file reads the command line and goes through the workloads (workloads.c). The measure_*.c
 * files time clfilter, and peers.c has the peers timed. Their results (results.h) are judged in
 * judge.c, and printed by report.c.
 */
#include "measure.h"
#include "report.h"

#include <fnmatch.h>
#include <string.h>

enum { MAX_PATTERNS = 64, MAX_SHRINK = 64 };

static const char usage[] =
    "Usage: clfilter-bench [OPTION]... [WORKLOAD]...\n"
    "\n"
    "Prints a table of median times in milliseconds, with every answer checked. A workload's name\n"
    "may hold wildcards, as in 'gaussian-*'; by default all that suit the device run.\n"
    "\n"
    "  --device D       an index, part of a name, cpu or gpu; also CLFILTER_DEVICE\n"
    "  --python PROGRAM a Python that has peers installed, default python3; may be repeated\n"
    "  --no-peers       leave the peers out\n"
    "  --skip-slow      on a CPU, leave out pyclesperanto and the naive baseline\n"
    "  --quick          resident times alone\n"
    "  --tuning T       as for clfilter-run\n"
    "  --shrink N       divide the images' sides by N\n"
    "  --save FILE      also write all measurements to a file\n"
    "  --load FILE      time nothing, but judge and print all that --save wrote\n";

typedef struct settings {
    const char *device, *save_path, *load_path, *patterns[MAX_PATTERNS];
    size_t pattern_count;
    bool help, no_peers;
    peer_options peers;
    bench bench;
} settings;

static bool matches(const char *pattern, const workload *work)
{
    return fnmatch(pattern, work->name, 0) == 0;
}

/* The copy and the read always run, because they give the ceilings for the other rows. */
static bool is_wanted(const settings *s, const workload *work)
{
    const bool is_cpu = !s->bench.is_gpu;
    const bool suits_device = work->width == 0 || work->for_cpu == is_cpu;
    const bool is_ceiling = work->operation == COPY || work->operation == READ;
    bool wanted = is_ceiling || (s->pattern_count == 0 && suits_device);
    for (size_t i = 0; i < s->pattern_count; i++)
        wanted |= matches(s->patterns[i], work);
    return wanted;
}

static measure_function *measurer_of(const workload *work)
{
    switch (work->operation) {
    case DENOISE: return measure_denoise;
    case NLM: return measure_nlm;
    case FUSION: return measure_fusion;
    case STREAM: return measure_stream;
    case READ:
    case ROTATE:
    case RESIZE:
    case PROJECT:
    case STATS:
    case OTSU:
    case LABEL: return measure_pipeline;
    default: return measure_filter;
    }
}

static clf_status open_device(settings *s, results *all, clf_error *err)
{
    const clf_context_options options = {
        .device = s->device, .plugin_path = BASELINES_FOLDER, .warn = print_warning};
    const clf_device_info *device;
    CLF_TRY(clf_context_create(&options, &s->bench.ctx, err));
    CLF_TRY(clf_context_device(s->bench.ctx, &device, err));
    all->is_gpu = s->bench.is_gpu = strcmp(device->kind, "gpu") == 0;
    all->compute_units = device->compute_units;
    snprintf(all->device, sizeof all->device, "%s", device->name);
    snprintf(all->driver, sizeof all->driver, "%s", device->driver);
    return CLF_OK;
}

/* Each row is printed and saved as soon as it is measured, since a whole run takes minutes. */
static clf_status run_benchmark(settings *s, results *all, clf_error *err)
{
    CLF_TRY(open_device(s, all, err));
    if (!s->no_peers && !s->bench.quick)
        CLF_TRY(peers_start(&s->peers, all, &s->bench.peers, err));
    CLF_TRY(measure_arithmetic_peak(&s->bench, &all->multiply_add_rate, err));
    for (const workload *work = workloads; work->name; work++) {
        if (!is_wanted(s, work))
            continue;
        CLF_TRY(measurer_of(work)(&s->bench, work, &all->rows[work - workloads], err));
        if (work->operation == COPY)
            print_heading(all);
        print_row(all, work);
        if (s->save_path)
            CLF_TRY(save_results(s->save_path, all, err));
    }
    return finish_report(all, err);
}

static clf_status report_saved_results(const char *path, results *all, clf_error *err)
{
    CLF_TRY(load_results(path, all, err));
    print_heading(all);
    for (const workload *work = workloads; work->name; work++)
        if (row_of(all, work)->resident > 0)
            print_row(all, work);
    return finish_report(all, err);
}

static clf_status add_pattern(settings *s, const char *pattern, clf_error *err)
{
    const workload *work = workloads;
    while (work->name && !matches(pattern, work))
        work++;
    if (!work->name)
        return WRONG_COMMAND(err, "no workload is called %s", pattern);
    if (s->pattern_count == MAX_PATTERNS)
        return WRONG_COMMAND(err, "at most %d workloads may be named", MAX_PATTERNS);
    s->patterns[s->pattern_count++] = pattern;
    return CLF_OK;
}

static clf_status add_python(peer_options *options, const char *program, clf_error *err)
{
    if (options->python_count == MAX_PYTHONS)
        return WRONG_COMMAND(err, "--python may be given at most %d times", MAX_PYTHONS);
    options->pythons[options->python_count++] = program;
    return CLF_OK;
}

static clf_status read_settings(int argc, char **argv, settings *s, clf_error *err)
{
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'},
        {"python", required_argument, NULL, 'p'},
        {"tuning", required_argument, NULL, 't'},
        {"shrink", required_argument, NULL, 's'},
        {"save", required_argument, NULL, 'o'},
        {"load", required_argument, NULL, 'l'},
        {"no-peers", no_argument, NULL, 'n'},
        {"quick", no_argument, NULL, 'q'},
        {"skip-slow", no_argument, NULL, 'k'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (;;) {
        int option;
        const char *value;
        CLF_TRY(next_option(argc, argv, "h", options, &option, &value, err));
        switch (option) {
        case NO_MORE_WORDS: return CLF_OK;
        case 'd': s->device = value; break;
        case 'p': CLF_TRY(add_python(&s->peers, value, err)); break;
        case 't': s->bench.tuning = value; break;
        case 's': CLF_TRY(parse_count("--shrink", value, MAX_SHRINK, &s->bench.shrink, err)); break;
        case 'o': s->save_path = value; break;
        case 'l': s->load_path = value; break;
        case 'n': s->no_peers = true; break;
        case 'q': s->bench.quick = true; break;
        case 'k': s->bench.skip_slow = s->peers.skip_slow = true; break;
        case 'h': s->help = true; break;
        default: CLF_TRY(add_pattern(s, value, err));
        }
    }
}

static clf_status run_command(int argc, char **argv, settings *s, clf_error *err)
{
    static results all; /* This is too large for the stack. */
    CLF_TRY(read_settings(argc, argv, s, err));
    if (s->help) {
        fputs(usage, stdout);
        return CLF_OK;
    }
    if (s->load_path && (s->save_path || s->pattern_count))
        return WRONG_COMMAND(err,
                             "--load prints a whole file, so it takes no workloads and no --save");
    return s->load_path ? report_saved_results(s->load_path, &all, err)
                        : run_benchmark(s, &all, err);
}

int main(int argc, char **argv)
{
    settings s = {.bench = {.shrink = 1}};
    clf_error err;
    const clf_status status = run_command(argc, argv, &s, &err);
    peers_stop(s.bench.peers);
    clf_context_destroy(&s.bench.ctx);
    return finish(status, &err);
}
