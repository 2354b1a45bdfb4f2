#ifndef MEDIAN_H
#define MEDIAN_H

#include <clfilter/plugin.h>

/* Code that finds the medians of a block of outputs with nothing but minima and maxima. */
typedef struct network {
    int64_t block[CLF_AXES];
    int64_t operations;
    const char *code; /* NULL if the window is too large */
} network;

static inline double network_cost(const network *net)
{
    return (double)net->operations / (double)clf_volume(net->block);
}

typedef struct block_limits {
    int64_t outputs; /* in one slice */
    int64_t columns; /* 1 or 2 */
} block_limits;

typedef struct median {
    int64_t radius[CLF_AXES], side[CLF_AXES];
    /* Generating takes milliseconds, so the stage keeps its network from tile to tile. */
    network selection;
    block_limits selection_limits; /* that it was made under; 0 if there is none yet */
} median;

/* network.c: the cheapest within the limits. It lasts as long as the stage. */
network generate_network(const clf_stage *stage, const int64_t side[CLF_AXES], block_limits limits);

/* median.c: the bits of a constant border's value, as a sample of the input */
clf_operand border_bits(const clf_stage *stage);

// clang-format off
#define AXIS_DEFINES(name, of)                                                                     \
    {name "_X", (of)[CLF_X]}, {name "_Y", (of)[CLF_Y]}, {name "_Z", (of)[CLF_Z]}
/* The macros that keys.cl needs. */
#define KEY_DEFINES(stage, m)                                                                      \
    {"KEY_BITS", 8 * (int64_t)clf_type_size((stage)->in[0]->type)},                                \
    AXIS_DEFINES("RADIUS", (m)->radius)
// clang-format on

bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);
void record_gpu(clf_builder *builder);
void record_cpu(clf_builder *builder);
/* Of an output, in GPU instructions. */
double planes_cost(const clf_stage *stage, const clf_traits *traits);
bool planes_can_run(const clf_stage *stage, const clf_traits *traits);
void record_planes(clf_builder *builder);
bool histogram_can_run(const clf_stage *stage, const clf_traits *traits);
bool cpu_ranks_can_run(const clf_stage *stage, const clf_traits *traits);
void record_histogram(clf_builder *builder);
void record_gpu_ranks(clf_builder *builder);
void record_cpu_ranks(clf_builder *builder);

#endif
