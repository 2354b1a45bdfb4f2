/* The benchmark's workloads, which are the rows of its table, and their targets. */
#ifndef CLF_BENCH_WORKLOADS_H
#define CLF_BENCH_WORKLOADS_H

#include <clfilter/clfilter.h>

typedef enum operation {
    COPY,
    READ,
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
    STREAM,
    STENCIL,
    ERODE,
    ERODE_BALL,
    ROTATE,
    RESIZE,
    PROJECT,
    STATS,
    OTSU,
    LABEL
} operation;

/* These are the values of a workload's `size` for DEMOSAIC, PROJECT and DENOISE. */
enum { MHC, MENON };
enum { MAXIMUM, MEAN };
enum { SMALL_NETWORK, BASE_NETWORK, LARGE_NETWORK };

/* A baseline is code of our own that is timed for comparison. It is never a peer. */
#define NAIVE_BASELINE       "naive"
#define DIRECT_BASELINE      "direct"
#define FIRST_STAGE_BASELINE "first stage alone"
#define CONVOLVE_BASELINE    "convolve"
#define TRANSFERS_BASELINE   "bare transfers"

/* The kind of a target says what its figure means. */
typedef enum target_kind {
    NO_TARGET,
    LEAD,          /* clfilter has at least this many times the speed of the fastest peer. */
    SHARE_OF_COPY, /* It moves bytes at no less than this share of the rate of a plain copy. */
    SHARE_OF_READ, /* The same holds for the rate of a kernel that only reads. */
    FLOAT_COST,    /* A sample takes at most this many times as long as in one float channel. */
    TIME_LIMIT,    /* The work takes at most this many seconds. */
    BASELINE_COST  /* The work takes at most this many times as long as the baseline. */
} target_kind;

typedef struct target {
    target_kind kind;
    double figure;
    /* A BASELINE_COST names its baseline here. A LEAD that names one must hold over that baseline
     * as well as over the peers. */
    const char *baseline;
} target;

typedef struct workload {
    const char *name;
    operation operation;
    /* This is a convolution's or a stencil's side, a Gaussian's sigma, a method, a network, an
     * angle in degrees, a scale in percent or a connectivity. For the other operations it is a
     * radius. */
    int size;
    clf_type type;
    int channels;
    bool is_volume;
    target on_gpu, on_cpu;
    bool without_peers;
    /* A workload with a width of its own is meant for one kind of device, which `for_cpu` gives.
     * The others get a size that suits the device. */
    int width, height;
    bool for_cpu;
    bool in_float;        /* DENOISE then keeps to float arithmetic. */
    const char *pipeline; /* This is the text that FUSION, STREAM and measure_pipeline run. */
} workload;

enum { MAX_WORKLOADS = 160 };

/* The list starts with the copy and the read, which other rows are compared with, and ends with a
 * zeroed entry. */
extern const workload workloads[];

/* Returns the workload with this name, or NULL. */
const workload *find_workload(const char *name);

/* Returns the side of the window that the operation looks at, or 1 if it has no simple window. */
int window_side(const workload *work);

/* Returns the shape of the input of a filter or pipeline, with each side divided by `shrink`. */
clf_image input_shape(const workload *work, bool is_gpu, int64_t shrink);

#endif
