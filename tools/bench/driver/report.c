/* Puts measurements and verdicts into words. Capitals mark what a reader must not overlook. */
#include "report.h"

#include "judge.h"

#include <math.h>

static bool is_right(const measurement *row)
{
    return row->error <= row->tolerance;
}

static void print_milliseconds(double seconds)
{
    if (seconds > 0)
        printf(" %.*f", seconds < 0.1 ? 3 : 1, seconds * 1e3);
}

/* The ceiling is the time that memory or arithmetic alone would take, whichever is longer. */
static void print_share_of_ceiling(const results *all, const measurement *row)
{
    const double copying = row->bytes / copy_rate(all);
    const double computing = row->multiply_adds / all->multiply_add_rate;
    printf(" %.0f%% of %s", 100 * fmax(copying, computing) / row->resident,
           copying > computing ? "copy" : "FMA");
}

static void print_baselines(const measurement *row)
{
    for (size_t i = 0; i < row->baseline_count; i++) {
        printf("%s %s", i ? "," : "", row->baselines[i].name);
        print_milliseconds(row->baselines[i].seconds);
        printf(" (%.1fx)", row->baselines[i].seconds / row->resident);
    }
}

static void print_peers(const measurement *row)
{
    const char *separator = "";
    for (const peer_timing *peer = row->peers; peer < row->peers + row->peer_count; peer++) {
        if (!is_winning_way(row, peer))
            continue;
        printf("%s %s", separator, peer->name);
        print_milliseconds(peer->seconds);
        printf(" (%.1fx", peer->seconds / row->resident);
        if (*peer->way)
            printf(", by %s", peer->way);
        if (peer->does_other_work)
            printf(", OTHER WORK");
        else if (!peer_agrees(peer))
            printf(", ANSWER DIFFERS");
        printf("%s)", peer->falls_back ? ", ON THE CPU" : "");
        separator = ",";
    }
}

static void print_goal(const verdict *result)
{
    const double figure = result->goal.figure;
    const char *against = result->against ? result->against : "the fastest peer";
    switch (result->goal.kind) {
    case NO_TARGET: break;
    case LEAD:
    case BASELINE_COST:
        printf(" %s%gx %s%s:", result->goal.kind == LEAD ? "" : "at most ", figure,
               result->is_against_baseline ? "baseline " : "", against);
        break;
    case SHARE_OF_COPY: printf(" %.0f%% of copy:", 100 * figure); break;
    case SHARE_OF_READ: printf(" %.0f%% of read:", 100 * figure); break;
    case FLOAT_COST: printf(" float's cost:"); break;
    case TIME_LIMIT: printf(" %g ms:", figure * 1e3); break;
    }
}

static void print_outcome(const verdict *result)
{
    if (!result->is_judged) {
        printf(" not judged");
        return;
    }
    /* A near miss gets another digit, or it would be printed as the target itself. */
    const int extra_digits = fabs(result->reached - result->goal.figure) < 0.005;
    const target_kind kind = result->goal.kind;
    if (kind == SHARE_OF_COPY || kind == SHARE_OF_READ)
        printf(" %.*f%%,", extra_digits, 100 * result->reached);
    else if (kind != TIME_LIMIT)
        printf(" %.*f%s,", 2 + extra_digits, result->reached, kind == FLOAT_COST ? "" : "x");
    printf(" %s", result->is_met ? "met" : "MISSED");
}

static void print_target(const results *all, const workload *work)
{
    const verdict result = judge(all, work);
    const bool has_target = result.goal.kind != NO_TARGET;
    if (has_target) {
        print_goal(&result);
        print_outcome(&result);
    }
    /* The copy is a ceiling, and no filter of ours. */
    const measurement *row = row_of(all, work);
    const peer_timing *peer = fastest_peer(row);
    if (peer && peer->seconds < row->resident && work->operation != COPY)
        printf("%s BEHIND %s", has_target ? "," : "", peer->name);
}

void print_heading(const results *all)
{
    printf(
        "%s, driver %s, %d compute units: copy %.0f GB/s, FMA %.0f GFLOP/s\n\n"
        "| Work | Resident | With transfers | Of the ceiling | Our baselines | Peers | Target |\n"
        "|---|---|---|---|---|---|---|\n",
        all->device, all->driver, all->compute_units, copy_rate(all) * 1e-9,
        2 * all->multiply_add_rate * 1e-9);
}

void print_row(const results *all, const workload *work)
{
    const measurement *row = row_of(all, work);
    printf("| %s |", work->name);
    print_milliseconds(row->resident);
    printf(" |");
    print_milliseconds(row->with_transfers);
    printf(" |");
    print_share_of_ceiling(all, row);
    printf(" |");
    print_baselines(row);
    printf(" |");
    print_peers(row);
    printf(" |");
    print_target(all, work);
    printf(" |");
    if (!is_right(row))
        printf(" WRONG by %.2g", row->error);
    printf("\n");
    fflush(stdout);
}

clf_status finish_report(const results *all, clf_error *err)
{
    for (size_t i = 0; i < all->versions.count; i++)
        printf("%s%s%s", i ? "" : "\nPeers: ", all->versions.texts[i],
               i + 1 < all->versions.count ? ", " : ".\n");
    for (size_t i = 0; i < all->notes.count; i++)
        printf("\nNote: %s\n", all->notes.texts[i]);
    int wrong = 0;
    for (const workload *work = workloads; work->name; work++)
        wrong += !is_right(row_of(all, work));
    return wrong ? CLF_FAIL(err, CLF_ERROR_PLUGIN, "%d answers were wrong", wrong) : CLF_OK;
}
