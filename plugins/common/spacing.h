/* Lengths that a user may give either in samples or in the units of the image's spacing. */
#ifndef COMMON_SPACING_H
#define COMMON_SPACING_H

#include <clfilter/plugin.h>

/* Returns one axis of the per-axis parameter `name`, in samples of the stage's first input. The
 * filter must have the parameter `physical`. If that is true and the input has no spacing along the
 * axis, this fails the stage and returns 0. */
double length_in_samples(const clf_stage *stage, const char *name, int axis);

#endif
