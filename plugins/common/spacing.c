/* Converts physical lengths to samples. */
#include "spacing.h"

#include <math.h>

double length_in_samples(const clf_stage *stage, const char *name, int axis)
{
    const double length = clf_param_value(stage, name)->axes[axis];
    if (length == 0 || clf_number(stage, "physical") == 0)
        return length;
    const double spacing = fabs(stage->in[0]->spacing[axis]);
    if (spacing > 0)
        return length / spacing;
    clf_fail(stage, CLF_ERROR_IMAGE,
             "physical=true, but the image has no spacing along %c; give it one with --spacing, or "
             "give %s 0 for that axis",
             "xyz"[axis], name);
    return 0;
}
