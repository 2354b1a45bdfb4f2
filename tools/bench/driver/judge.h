/* The rules by which measurements are compared with peers and targets. Nothing here is timed. */
#ifndef CLF_BENCH_JUDGE_H
#define CLF_BENCH_JUDGE_H

#include "results.h"

/* Returns whether a peer gave our answer, within the one tolerance that all peers have. */
bool peer_agrees(const peer_timing *peer);

/* Returns whether this timing stands for its peer in the row. That is the peer's fastest way that
 * gives our answer, or its fastest way if none does. */
bool is_winning_way(const measurement *row, const peer_timing *peer);

/* Returns the fastest of the peers' winning ways, or NULL if the row has no peers. A peer counts
 * even if it does other work or gives another answer, since to leave it out would make a target
 * easier. For the same reason an older version counts where it beats the newest. */
const peer_timing *fastest_peer(const measurement *row);

/* Returns the bytes that the device's plain copy reads and writes in a second. */
double copy_rate(const results *all);

typedef struct verdict {
    target goal;
    bool is_judged; /* This is false if something that the target needs was not measured. */
    bool is_met;
    double reached;      /* This is in the units of the target's figure. */
    const char *against; /* This names the peer or the baseline that was compared, if any. */
    bool is_against_baseline;
} verdict;

/* Judges a measured workload by its target for this kind of device. */
verdict judge(const results *all, const workload *work);

#endif
