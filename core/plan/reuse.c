/* Says whether a plan serves other inputs than those it was made for, and what they give.
 *
 * Frames of one shape still differ in their metadata. Only the entries that some stage consulted
 * can matter to the plan; the others pass through from the input that an output descends from.
 */
#include "plan.h"

#include <string.h>

bool plan_consult(clf_plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->consulted.count; i++)
        if (strcmp(plan->consulted.at[i], name) == 0)
            return true;
    const char *kept = arena_string(&plan->memory, name, strlen(name));
    return kept && LIST_PUSH(plan->consulted, kept);
}

static bool same_entry(const clf_metadata *a, const clf_metadata *b, const char *name)
{
    size_t a_bytes, b_bytes;
    const void *in_a = clf_metadata_get(a, name, &a_bytes),
               *in_b = clf_metadata_get(b, name, &b_bytes);
    return in_a && in_b ? a_bytes == b_bytes && memcmp(in_a, in_b, a_bytes) == 0 : in_a == in_b;
}

static bool suits(const clf_plan *plan, const node *planned, const clf_image *given)
{
    clf_image image;
    if (image_resolve(given, &image, NULL))
        return false;
    const clf_shape shape = image_shape(&image), *known = &planned->shape;
    bool same = same_extents(&shape, known) && shape.channels == known->channels &&
                shape.type == known->type && shape.rank == known->rank;
    for (int axis = 0; axis < CLF_AXES; axis++)
        same &= shape.spacing[axis] == known->spacing[axis] &&
                shape.origin[axis] == known->origin[axis];
    for (size_t i = 0; i < plan->consulted.count; i++)
        same &= same_entry(planned->metadata, image.metadata, plan->consulted.at[i]);
    return same;
}

bool clf_plan_suits(const clf_plan *plan, const clf_image *const *inputs, size_t input_count)
{
    bool same = input_count == plan->input_count;
    for (size_t i = 0; same && i < input_count; i++)
        same = suits(plan, plan->inputs[i], inputs[i]);
    return same;
}

clf_status clf_plan_output_for(const clf_plan *plan, const clf_image *const *inputs,
                               size_t input_count, size_t index, clf_image *output, clf_error *err)
{
    if (index >= plan->output_count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the plan has no such output");
    if (!clf_plan_suits(plan, inputs, input_count))
        return CLF_FAIL(err, CLF_ERROR_IMAGE, "these inputs need a plan of their own");
    const node *planned = plan->outputs[index];
    clf_image like = shape_image(&planned->shape);
    like.metadata = inputs[planned->input]->metadata;
    CLF_TRY(clf_image_describe(&like, output, err));
    clf_status status = CLF_OK;
    for (size_t i = 0; !status && i < plan->consulted.count; i++) {
        size_t bytes;
        const void *value = clf_metadata_get(planned->metadata, plan->consulted.at[i], &bytes);
        status = clf_metadata_set(&output->metadata, plan->consulted.at[i], value, bytes, err);
    }
    if (status)
        clf_image_free(output);
    return status;
}
