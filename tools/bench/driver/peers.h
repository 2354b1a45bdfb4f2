/* Timing outside libraries, through Python processes that run peers/serve.py. */
#ifndef CLF_BENCH_PEERS_H
#define CLF_BENCH_PEERS_H

#include "results.h"

/* Two versions of one library need two Pythons. */
enum { MAX_PYTHONS = 4 };

typedef struct peer_options {
    const char *pythons[MAX_PYTHONS]; /* With none, python3 is used. */
    size_t python_count;
    bool skip_slow; /* This leaves out what is hundreds of times slower than clfilter on a CPU. */
} peer_options;

typedef struct peers peers;

/* Starts the Pythons for the device that `all` describes. The peers' versions are later added to
 * `all`. Call peers_stop afterwards, even if this fails. */
clf_status peers_start(const peer_options *options, results *all, peers **started, clf_error *err);

typedef struct peer_request {
    const workload *work;
    const clf_image *input, *ours; /* These are on the host, and `ours` is clfilter's answer. */
    const clf_image *kernel;       /* This is NULL unless the work is a convolution. */
    double strength;               /* This is the bilateral `range`, or non-local means' `h`. */
} peer_request;

/* Has every installed peer do the work in each of its ways, and adds the timings to `row`. */
clf_status peers_measure(peers *p, const peer_request *request, measurement *row, clf_error *err);

/* Waits for the Pythons to end, removes their files, and frees `p`, which may be NULL. */
void peers_stop(peers *p);

#endif
