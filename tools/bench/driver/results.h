/* What a run of the benchmark measured, before any judging, and the text in which it is saved.
 *
 * The text has one record on each line, with tabs between the fields. Times are in seconds.
 *
 *     device    KIND  NAME  DRIVER  COMPUTE_UNITS  MULTIPLY_ADDS_A_SECOND
 *     version   a peer's name and version
 *     note      a sentence to print above the table
 *     row       WORKLOAD  RESIDENT  WITH_TRANSFERS  SAMPLES  BYTES  MULTIPLY_ADDS  ERROR  TOLERANCE
 *     baseline  NAME  TIME
 *     peer      NAME  WAY  TIME  DIFFERENCE  DOES_OTHER_WORK  FALLS_BACK
 *
 * Baselines and peers belong to the row before them. The last two fields of a peer are 0 or 1.
 */
#ifndef CLF_BENCH_RESULTS_H
#define CLF_BENCH_RESULTS_H

#include "workloads.h"

#include <stdio.h>

enum { MAX_BASELINES = 4, MAX_PEER_TIMINGS = 24, MAX_REMARKS = 32 };
enum { NAME_BYTES = 48, TEXT_BYTES = 512, RECORD_BYTES = 1024 };

typedef struct baseline_timing {
    char name[NAME_BYTES];
    double seconds;
} baseline_timing;

/* A peer is an outside library. It has one timing for each way in which it can do the work. */
typedef struct peer_timing {
    char name[NAME_BYTES], way[NAME_BYTES];
    double seconds;
    /* This is the root mean square of the difference from our answer, as a share of the standard
     * deviation of our answer. */
    double difference;
    bool does_other_work; /* The peer offers only a related operation. */
    bool falls_back;      /* The peer was asked to use the GPU, but worked on the host. */
} peer_timing;

/* This is what was measured for one workload. A time of 0 was not measured. */
typedef struct measurement {
    double resident, with_transfers;      /* clfilter's times, on device and on host memory */
    double samples, bytes, multiply_adds; /* the least amount of work that the operation needs */
    double error, tolerance;              /* of clfilter's answer, against the C reference */
    baseline_timing baselines[MAX_BASELINES];
    peer_timing peers[MAX_PEER_TIMINGS];
    size_t baseline_count, peer_count;
} measurement;

typedef struct remarks {
    char texts[MAX_REMARKS][TEXT_BYTES];
    size_t count;
} remarks;

typedef struct results {
    bool is_gpu;
    char device[TEXT_BYTES], driver[TEXT_BYTES];
    int compute_units;
    double multiply_add_rate; /* the device's peak, for each second */
    remarks versions, notes;
    measurement rows[MAX_WORKLOADS]; /* in the order of `workloads` */
} results;

/* Returns the row of a workload. Its `resident` is 0 if the workload was not measured. */
const measurement *row_of(const results *all, const workload *work);

/* Adds the time of one of our baselines to a row. */
void add_baseline(measurement *row, const char *name, double seconds);

/* Takes in one line of the saved text, which it cuts up. A baseline or a peer is added to `*row`,
 * and a row's record sets `*row`. Returns false if the line is malformed or one too many. */
bool read_record(char *line, results *all, measurement **row);

/* Reads a file that save_results wrote into `all`, which must be zeroed. */
clf_status load_results(const char *path, results *all, clf_error *err);

/* Writes all that has been measured so far, and replaces any earlier file. */
clf_status save_results(const char *path, const results *all, clf_error *err);

#endif
