/* Works out which part of each tensor a part of a network's result depends on. */
#ifndef NN_REGIONS_H
#define NN_REGIONS_H

#include "network.h"

/* The positions from `begin` up to `end` along one axis. */
typedef struct span {
    int64_t begin, end;
} span;

/* Writes, for each tensor of a fused network, what the span `out` of the result needs of it along
 * one axis. No span is empty, and each lies inside its tensor. */
void find_spans(const network *net, int axis, span out, span *spans);

/* Returns the box of the input at `port` that a box of the result depends on. */
clf_box input_region(const network *net, int port, const clf_box *out);

/* Returns the network's grid along an axis: the least distance, in pixels of the input, by which
 * the image can move without changing how it meets the strides. */
int64_t network_grid(const network *net, int axis);

/* Returns whether the result depends on statistics of the whole image along an axis. */
bool spans_axis(const network *net, int axis);

/* Returns how many pixels of the input a tile depends on beyond its edges, along an axis that the
 * network does not span. Tiles start on multiples of `alignment` pixels of the result. */
int64_t network_halo(const network *net, int axis, int64_t alignment);

/* Returns by how many pixels of the input the crops and paddings that lead to a tensor have moved
 * its middle along an axis. */
double shift_by_crops(const network *net, int tensor, int axis);

/* Returns the multiplications and additions of all conv layers, for the whole image. */
double network_operations(const network *net);

#endif
