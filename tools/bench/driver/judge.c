/* Decides which way of a peer counts, which peer is the fastest, and whether a target is met. */
#include "judge.h"

#include <string.h>

/* This bounds a peer_timing's `difference`. It leaves room for a network that sums in half
 * precision, which differs by up to 4%. It is a share of the answer's own variation, so it also
 * tells apart two wide blurs of noise, which are both nearly flat. */
#define PEER_TOLERANCE 5e-2

bool peer_agrees(const peer_timing *peer)
{
    return peer->difference <= PEER_TOLERANCE;
}

bool is_winning_way(const measurement *row, const peer_timing *peer)
{
    const peer_timing *best = NULL;
    for (const peer_timing *way = row->peers; way < row->peers + row->peer_count; way++) {
        if (strcmp(way->name, peer->name) != 0)
            continue;
        if (!best)
            best = way;
        const bool agree_alike = peer_agrees(way) == peer_agrees(best);
        if (agree_alike ? way->seconds < best->seconds : peer_agrees(way))
            best = way;
    }
    return best == peer;
}

const peer_timing *fastest_peer(const measurement *row)
{
    const peer_timing *fastest = NULL;
    for (const peer_timing *peer = row->peers; peer < row->peers + row->peer_count; peer++)
        if (is_winning_way(row, peer) && (!fastest || peer->seconds < fastest->seconds))
            fastest = peer;
    return fastest;
}

double copy_rate(const results *all)
{
    return all->rows[0].bytes / all->rows[0].resident;
}

/* Returns the time of the baseline with this name, or 0 if there is none. */
static double baseline_seconds(const measurement *row, const char *name)
{
    for (size_t i = 0; name && i < row->baseline_count; i++)
        if (strcmp(row->baselines[i].name, name) == 0)
            return row->baselines[i].seconds;
    return 0;
}

/* Returns the time for a sample of the same work in one float channel, or 0 if that was not run. */
static double float_seconds_per_sample(const results *all, const workload *work)
{
    for (const workload *other = workloads; other->name; other++) {
        const measurement *row = row_of(all, other);
        const bool is_same_work = other->operation == work->operation && other->size == work->size;
        if (is_same_work && other->type == CLF_F32 && !other->is_volume && row->samples > 0)
            return row->resident / row->samples;
    }
    return 0;
}

/* Fills in the lead over the fastest peer, or over the target's baseline if that is faster. */
static void find_lead(const measurement *row, verdict *result)
{
    const peer_timing *peer = fastest_peer(row);
    const double baseline = baseline_seconds(row, result->goal.baseline);
    if (result->goal.baseline && baseline == 0)
        return;
    result->is_against_baseline = baseline > 0 && (!peer || baseline < peer->seconds);
    if (result->is_against_baseline) {
        result->against = result->goal.baseline;
        result->reached = baseline / row->resident;
    } else if (peer) {
        result->against = peer->name;
        result->reached = peer->seconds / row->resident;
    }
}

/* Returns 0 if the divisor was not measured. */
static double ratio(double value, double divisor)
{
    return divisor > 0 ? value / divisor : 0;
}

static double read_rate(const results *all)
{
    const measurement *row = row_of(all, find_workload("read"));
    return ratio(row->bytes, row->resident);
}

verdict judge(const results *all, const workload *work)
{
    const measurement *row = row_of(all, work);
    const target goal = all->is_gpu ? work->on_gpu : work->on_cpu;
    verdict result = {.goal = goal};
    switch (goal.kind) {
    case NO_TARGET: break;
    case LEAD: find_lead(row, &result); break;
    case SHARE_OF_COPY: result.reached = ratio(row->bytes / row->resident, copy_rate(all)); break;
    case SHARE_OF_READ: result.reached = ratio(row->bytes / row->resident, read_rate(all)); break;
    case FLOAT_COST:
        result.reached =
            ratio(ratio(row->resident, row->samples), float_seconds_per_sample(all, work));
        break;
    case TIME_LIMIT: result.reached = row->resident; break;
    case BASELINE_COST:
        result.against = goal.baseline;
        result.is_against_baseline = true;
        result.reached = ratio(row->resident, baseline_seconds(row, goal.baseline));
        break;
    }
    const bool more_is_better =
        goal.kind == LEAD || goal.kind == SHARE_OF_COPY || goal.kind == SHARE_OF_READ;
    result.is_judged = result.reached > 0;
    result.is_met = result.is_judged && (more_is_better ? result.reached >= goal.figure
                                                        : result.reached <= goal.figure);
    return result;
}
