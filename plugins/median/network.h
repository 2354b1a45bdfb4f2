/* Selection networks, which find the medians of a block of neighbouring windows with nothing but
 * minima and maxima. */
#ifndef MEDIAN_NETWORK_H
#define MEDIAN_NETWORK_H

#include <clfilter/plugin.h>

typedef struct network {
    int64_t block[CLF_AXES]; /* The extents of the block of outputs. */
    int64_t operations;      /* The loads, minima and maxima for the whole block. */
    /* The OpenCL C function that network.cl describes, or NULL if the window is too large. */
    const char *code;
} network;

/* Returns the operations for each output. */
static inline double network_cost(const network *net)
{
    return (double)net->operations / (double)clf_volume(net->block);
}

/* The largest block that a kernel can take. A larger block shares more work between its windows,
 * but needs more registers. */
typedef struct block_limits {
    int64_t outputs; /* The most outputs in one slice, which is one of OUTPUT_LIMITS. */
    int64_t columns; /* The most columns, which is 1 or MAX_BLOCK_COLUMNS. */
    bool is_lean;    /* The network must suit a GPU with few registers. */
} block_limits;

#define OUTPUT_LIMITS 2, 4, 8, 16
enum { OUTPUT_LIMIT_COUNT = 4, MAX_BLOCK_COLUMNS = 2 };

/* The cheapest network under each of the possible limits. */
typedef struct network_set {
    network cheapest[2 * OUTPUT_LIMIT_COUNT * MAX_BLOCK_COLUMNS];
} network_set;

/* Fills a zeroed set for a window with these sides, whose "median" has `rank` samples below it. The
 * limits depend on the device and its tuning, which `configure` does not know, so one search serves
 * them all. The code lasts as long as the stage. */
void generate_networks(const clf_stage *stage, const int64_t side[CLF_AXES], int64_t rank,
                       network_set *set);

/* Returns the set's network for these limits. */
const network *find_network(const network_set *set, block_limits limits);

#endif
