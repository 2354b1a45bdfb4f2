/* Chains the launches of a filter that works along one axis after another.
 *
 * Each pass reads the result of the pass before it. Every pass but the last writes a scratch image,
 * which has lost its halo along the axes that are done, and keeps it along those still to come. A
 * `record` function uses it like this:
 *
 *     axis_passes passes = axis_passes_begin(builder, AXIS_BIT(CLF_X) | AXIS_BIT(CLF_Y), CLF_F32);
 *     for (int axis = CLF_X; axis <= CLF_Y; axis++) {
 *         const clf_view target = axis_passes_target(&passes, AXIS_BIT(axis));
 *         ... launch a kernel from passes.source to target ...
 *         axis_passes_advance(&passes, AXIS_BIT(axis), target);
 *     }
 *
 * The axes may come in any order, and one pass may take several.
 */
#ifndef COMMON_AXIS_PASSES_H
#define COMMON_AXIS_PASSES_H

#include <clfilter/plugin.h>

/* A set of axes has the AXIS_BIT of each. */
typedef unsigned axis_set;
#define AXIS_BIT(axis) (1u << (axis))

typedef struct axis_passes {
    clf_builder *builder;
    clf_type scratch_type;
    clf_view source;  /* The next pass reads this. */
    axis_set pending; /* These axes have not been filtered yet. */
} axis_passes;

/* Starts at the stage's first input. `axes` are all that will be filtered, and `scratch_type` is
 * the sample type between passes. */
axis_passes axis_passes_begin(clf_builder *builder, axis_set axes, clf_type scratch_type);

/* Returns the view that the next pass, which filters `axes`, must write. That is the stage's first
 * output if no other axis is pending, and otherwise a new scratch image. */
clf_view axis_passes_target(const axis_passes *passes, axis_set axes);

/* Notes that a pass has filtered `axes` into `target`, which becomes the source of the next. */
void axis_passes_advance(axis_passes *passes, axis_set axes, clf_view target);

/* Returns whether a pass has written the stage's output. */
bool axis_passes_are_done(const axis_passes *passes);

#endif
