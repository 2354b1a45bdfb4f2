/* Fits the size of a work-group to the device. */
#ifndef COMMON_GROUPS_H
#define COMMON_GROUPS_H

#include <clfilter/plugin.h>

/* Halves `wanted` until the device allows a work-group of that size. */
static inline int group_size_up_to(const clf_builder *builder, int wanted)
{
    while ((size_t)wanted > builder->traits->max_group_size)
        wanted /= 2;
    return wanted;
}

#endif
