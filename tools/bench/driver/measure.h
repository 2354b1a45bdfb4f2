/* Timing clfilter on each kind of workload. */
#ifndef CLF_BENCH_MEASURE_H
#define CLF_BENCH_MEASURE_H

#include "common/cli.h"
#include "common/trial.h"
#include "peers.h"

/* A time is the median of up to MOST_RUNS runs, which stop once they have taken TIMING_SECONDS. */
#define TIMING_SECONDS 0.6
enum { MOST_RUNS = 101 };

/* These are the settings that all workloads share. */
typedef struct bench {
    clf_context *ctx;
    bool is_gpu;
    bool quick;     /* This keeps to clfilter's resident times. */
    bool skip_slow; /* This leaves out the naive baseline on a CPU. */
    int64_t shrink; /* The images' sides are divided by this. */
    const char *tuning;
    peers *peers; /* This is NULL if peers are left out. */
} bench;

/* Each function of this type times one workload with its baselines and peers, checks clfilter's
 * answer, and fills in `result`, which must be zeroed. A wrong answer is recorded there, and is no
 * failure of the call. */
typedef clf_status measure_function(const bench *b, const workload *work, measurement *result,
                                    clf_error *err);

/* Measures a single filter with a window, or the copy. */
measure_function measure_filter;

/* Measures a filter that changes the image's shape, or that depends on all of the image. */
measure_function measure_pipeline;

/* Measures `denoise`. */
measure_function measure_denoise;

/* Measures `nlm3d`. */
measure_function measure_nlm;

/* Measures a fused pipeline, and its first stage alone. */
measure_function measure_fusion;

/* Measures a stream of frames from host to host, and their bare transfers. */
measure_function measure_stream;

/* Finds how many multiply-adds the device can do in a second. */
clf_status measure_arithmetic_peak(const bench *b, double *rate, clf_error *err);

#endif
