/* clfilter-bench: times the filters against the device's ceilings and against other libraries. */
#include "bench.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

enum { MAX_WORDS = 64, MAX_WORKLOADS = 128 };

/* A share of the largest sample. Peers may sum in another order, or through an FFT. */
#define PEER_TOLERANCE 1e-3

static const char usage[] =
    "Usage: clfilter-bench [OPTION]... [WORKLOAD]...\n"
    "\n"
    "Prints a table of median times in milliseconds, with every answer checked. A workload's name\n"
    "may hold wildcards, as in 'gaussian-*'; by default all that suit the device run.\n"
    "\n"
    "  --device D       an index, part of a name, cpu or gpu; also CLFILTER_DEVICE\n"
    "  --python PROGRAM a Python that has peers installed, default python3; may be repeated\n"
    "  --no-peers       leave the peers out\n"
    "  --quick          resident times alone\n"
    "  --tuning T       as for clfilter-run\n"
    "  --shrink N       divide the images' sides by N\n";

typedef struct settings {
    const char *device, *patterns[MAX_WORDS];
    size_t pattern_count;
    bool help;
    peers others;
    bench bench;
} settings;

typedef struct table {
    double copy_rate, multiply_add_rate; /* bytes, and operations, a second */
    measurement rows[MAX_WORKLOADS];
    int wrong;
} table;

static void print_time(double seconds)
{
    if (seconds > 0)
        printf(" %.*f |", seconds < 0.01 ? 3 : 1, seconds * 1e3);
    else
        printf(" |");
}

static bool agrees(const measurement *m, const peer_result *peer)
{
    return peer->error <= fmax(fmax(PEER_TOLERANCE, m->peer_tolerance), 2 * m->tolerance);
}

static void print_peers(const measurement *m)
{
    for (size_t i = 0; i < m->peer_count; i++) {
        const peer_result *peer = &m->peers[i];
        printf("%s %s %.*f (%.1fx%s)", i ? "," : "", peer->name, peer->seconds < 0.01 ? 3 : 1,
               peer->seconds * 1e3, peer->seconds / m->resident,
               agrees(m, peer) ? "" : ", ANSWER DIFFERS");
    }
    printf(" |");
}

/* Our speed against the fastest peer that gave our answer and has this name, if any; or 0. */
static double times_peer(const measurement *m, const char *name)
{
    double fastest = 0;
    for (const peer_result *peer = m->peers; peer < m->peers + m->peer_count; peer++)
        if (agrees(m, peer) && (!name || strcmp(peer->name, name) == 0) &&
            (fastest == 0 || peer->seconds < fastest))
            fastest = peer->seconds;
    return fastest / m->resident;
}

/* The time per sample of the same work in one float channel, or 0 if that was not run. */
static double float_cost(const table *t, const workload *work)
{
    for (size_t i = 0; workloads[i].name; i++) {
        const workload *other = &workloads[i];
        if (other->type == CLF_F32 && other->operation == work->operation &&
            other->size == work->size && !other->is_volume && t->rows[i].samples > 0)
            return t->rows[i].resident / t->rows[i].samples;
    }
    return 0;
}

static void print_target(const table *t, const workload *work, target goal, const measurement *m)
{
    const double lead = times_peer(m, goal.peer);
    const double share_of_copy = m->bytes / m->resident / t->copy_rate;
    const double cost = goal.as_float ? float_cost(t, work) : 0;
    if (goal.times_peer > 0 && lead > 0)
        printf(" %gx %s: %.2fx, %s%s", goal.times_peer, goal.peer ? goal.peer : "the best peer",
               lead, lead >= goal.times_peer ? "met" : "MISSED",
               times_peer(m, NULL) > 1 ? "" : ", but BEHIND a peer");
    else if (goal.most_times_first > 0 && m->peer_count)
        printf(" %gx %s: %.2fx, %s", goal.most_times_first, m->peers->name,
               m->resident / m->peers->seconds,
               m->resident <= goal.most_times_first * m->peers->seconds ? "met" : "MISSED");
    else if (goal.most_seconds > 0)
        printf(" %g ms: %s", goal.most_seconds * 1e3,
               m->resident <= goal.most_seconds ? "met" : "MISSED");
    else if (goal.share_of_copy > 0)
        printf(" %.0f%% of copy: %.0f%%, %s", 100 * goal.share_of_copy, 100 * share_of_copy,
               share_of_copy >= goal.share_of_copy ? "met" : "MISSED");
    else if (cost > 0)
        printf(" float's cost a sample: %.2f, %s", m->resident / m->samples / cost,
               m->resident / m->samples <= cost ? "met" : "MISSED");
    printf(" |");
}

static void print_row(table *t, const bench *b, const workload *work, const measurement *m)
{
    const double copy_floor = m->bytes / t->copy_rate;
    const double arithmetic_floor = m->multiply_adds / t->multiply_add_rate;
    printf("| %s |", work->name);
    print_time(m->resident);
    print_time(m->with_transfers);
    printf(" %.0f%% of %s |", 100 * fmax(copy_floor, arithmetic_floor) / m->resident,
           copy_floor > arithmetic_floor ? "copy" : "FMA");
    print_time(m->naive);
    print_peers(m);
    print_target(t, work, b->is_gpu ? work->on_gpu : work->on_cpu, m);
    if (!(m->error <= m->tolerance)) {
        printf(" WRONG by %.2g", m->error);
        t->wrong++;
    }
    printf("\n");
    fflush(stdout);
}

static bool is_wanted(const settings *s, const workload *work)
{
    const bool suits_device = work->width == 0 || work->for_cpu != s->bench.is_gpu;
    bool wanted = (s->pattern_count == 0 && suits_device) || work->operation == COPY;
    for (size_t i = 0; i < s->pattern_count; i++)
        wanted |= fnmatch(s->patterns[i], work->name, 0) == 0;
    return wanted;
}

static clf_status run_table(const settings *s, const clf_device_info *device, clf_error *err)
{
    static table t;
    CLF_TRY(measure_arithmetic_peak(&s->bench, &t.multiply_add_rate, err));
    for (size_t i = 0; workloads[i].name; i++) {
        if (!is_wanted(s, &workloads[i]))
            continue;
        const operation kind = workloads[i].operation;
        CLF_TRY((kind == DENOISE ? measure_denoising
                 : kind == NLM   ? measure_nlm
                 : workloads[i].pipeline
                     ? measure_pipeline
                     : measure_workload)(&s->bench, &workloads[i], &t.rows[i], err));
        if (workloads[i].operation == COPY) {
            t.copy_rate = t.rows[i].bytes / t.rows[i].resident;
            printf(
                "%s, driver %s, %d compute units: copy %.0f GB/s, FMA %.0f GFLOP/s\n\n"
                "| Work | Resident | With transfers | Of the ceiling | Naive | Peers | Target |\n"
                "|---|---|---|---|---|---|---|\n",
                device->name, device->driver, device->compute_units, t.copy_rate * 1e-9,
                2 * t.multiply_add_rate * 1e-9);
        }
        print_row(&t, &s->bench, &workloads[i], &t.rows[i]);
    }
    return t.wrong ? CLF_FAIL(err, CLF_ERROR_PLUGIN, "%d answers were wrong", t.wrong) : CLF_OK;
}

static clf_status run_benchmark(settings *s, clf_error *err)
{
    const clf_context_options options = {
        .device = s->device, .plugin_path = CEILINGS_FOLDER, .warn = print_warning};
    const clf_device_info *device;
    CLF_TRY(clf_context_create(&options, &s->bench.ctx, err));
    CLF_TRY(clf_context_device(s->bench.ctx, &device, err));
    s->bench.is_gpu = strcmp(device->kind, "gpu") == 0;
    if (s->bench.peers)
        CLF_TRY(peers_start(s->bench.peers, device, err));
    return run_table(s, device, err);
}

static clf_status add_pattern(settings *s, const char *pattern, clf_error *err)
{
    const workload *work = workloads;
    while (work->name && fnmatch(pattern, work->name, 0) != 0)
        work++;
    if (!work->name || s->pattern_count == MAX_WORDS)
        return WRONG_COMMAND(err, "no workload is called %s", pattern);
    s->patterns[s->pattern_count++] = pattern;
    return CLF_OK;
}

static clf_status add_python(peers *others, const char *program, clf_error *err)
{
    if (others->count == MAX_PYTHONS)
        return WRONG_COMMAND(err, "--python may be given at most %d times", MAX_PYTHONS);
    others->pythons[others->count++].program = program;
    return CLF_OK;
}

static clf_status read_settings(int argc, char **argv, settings *s, clf_error *err)
{
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'}, {"python", required_argument, NULL, 'p'},
        {"tuning", required_argument, NULL, 't'}, {"shrink", required_argument, NULL, 's'},
        {"no-peers", no_argument, NULL, 'n'},     {"quick", no_argument, NULL, 'q'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    for (;;) {
        int option;
        const char *value;
        CLF_TRY(next_option(argc, argv, "h", options, &option, &value, err));
        switch (option) {
        case NO_MORE_WORDS: return CLF_OK;
        case 'd': s->device = value; break;
        case 'p': CLF_TRY(add_python(&s->others, value, err)); break;
        case 't': s->bench.tuning = value; break;
        case 's': CLF_TRY(parse_count("--shrink", value, 64, &s->bench.shrink, err)); break;
        case 'h': s->help = true; break;
        case 'n':
        case 'q':
            s->bench.quick |= option == 'q';
            s->bench.peers = NULL;
            break;
        default: CLF_TRY(add_pattern(s, value, err));
        }
    }
}

int main(int argc, char **argv)
{
    settings s = {.bench = {.shrink = 1, .peers = &s.others}};
    clf_error err;
    clf_status status = read_settings(argc, argv, &s, &err);
    if (!status && s.help)
        fputs(usage, stdout);
    else if (!status)
        status = run_benchmark(&s, &err);
    peers_stop(&s.others);
    clf_context_destroy(&s.bench.ctx);
    return finish(status, &err);
}
