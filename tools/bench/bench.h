#ifndef CLF_BENCH_H
#define CLF_BENCH_H

#include "common/cli.h"
#include "common/trial.h"

#include <stdio.h>
#include <sys/types.h>

#define PATIENCE_SECONDS 0.6

enum { MAX_PEERS = 8, MAX_PYTHONS = 4, RUNS = 101 };

typedef enum operation {
    COPY,
    CONVOLVE,
    GAUSSIAN,
    RECURSIVE_GAUSSIAN,
    BOX,
    MEDIAN,
    BILATERAL,
    DEMOSAIC,
    DENOISE,
    NLM,
    FUSION,
    STREAM
} operation;

enum { MHC, MENON };
enum { SMALL_NETWORK, BASE_NETWORK, LARGE_NETWORK };

/* A figure to reach on one kind of device. At most one kind of figure is set. */
typedef struct target {
    double times_peer;    /* the speed of the fastest peer */
    double share_of_copy; /* of the measured copy speed */
    bool as_float;        /* no more time per sample than the same work in one float channel */
    double most_seconds;
    double most_times_first; /* the time of the first peer, which is then a floor */
    const char *peer;        /* `times_peer` is then of this one */
} target;

typedef struct workload {
    const char *name;
    operation operation;
    int size; /* the kernel's side, sigma, a radius, the method or the network */
    clf_type type;
    int channels;
    bool is_volume;
    target on_gpu, on_cpu;
    bool without_peers;
    /* For denoising and non-local means: */
    int width, height;
    bool for_cpu, in_float;
    const char *pipeline; /* for fusion and streams */
} workload;

/* Ends with a zeroed entry. */
extern const workload workloads[];

typedef struct peer_result {
    char name[32];
    double seconds, error; /* the error is against our answer, as a share of its largest sample */
} peer_result;

typedef struct measurement {
    double samples, bytes, multiply_adds;
    double resident, with_transfers, naive; /* seconds; 0 if not measured */
    double error, tolerance;                /* against the C reference */
    double peer_tolerance;                  /* 0 for the usual one */
    peer_result peers[MAX_PEERS];
    size_t peer_count;
} measurement;

/* peers.c: peers.py, running beside this program. Two versions of a library need two Pythons. */
typedef struct python {
    const char *program;
    pid_t process;
    FILE *requests, *answers;
} python;

typedef struct peers {
    python pythons[MAX_PYTHONS];
    size_t count;
    char folder[1024];
} peers;

clf_status peers_start(peers *p, const clf_device_info *device, clf_error *err);
/* `kernel` is NULL unless the work is a convolution. */
clf_status peers_measure(peers *p, const workload *work, const clf_image *input,
                         const clf_image *ours, const clf_image *kernel, measurement *result,
                         clf_error *err);
void peers_stop(peers *p);

/* measure.c */
typedef struct bench {
    clf_context *ctx;
    bool is_gpu, quick;
    int64_t shrink; /* divides the image's sides */
    const char *tuning;
    peers *peers; /* NULL to leave them out */
} bench;

clf_status measure_workload(const bench *b, const workload *work, measurement *result,
                            clf_error *err);
/* Part of a host image. */
clf_image part_of(const clf_image *image, const clf_box *box);
/* Beyond rounding, as a share of full scale. */
double largest_difference(const clf_image *actual, const clf_image *exact);
/* In multiply-adds a second. */
clf_status measure_arithmetic_peak(const bench *b, double *rate, clf_error *err);

/* denoise.c */
clf_status measure_denoising(const bench *b, const workload *work, measurement *result,
                             clf_error *err);

/* pipelines.c */
clf_status measure_pipeline(const bench *b, const workload *work, measurement *result,
                            clf_error *err);

/* nlm.c */
clf_status measure_nlm(const bench *b, const workload *work, measurement *result, clf_error *err);

#endif
