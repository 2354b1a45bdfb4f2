/* Says whether a model also serves other inputs than those that it was made for.
 *
 * The frames of a sequence have one shape, but differ in metadata such as their time. Only the
 * entries that some stage has used can have shaped the model. All others simply pass from an input
 * to the outputs that descend from it.
 */
#include "model.h"

#include <string.h>

static bool same_entry(const clf_metadata *a, const clf_metadata *b, const char *name)
{
    size_t a_bytes, b_bytes;
    const void *a_value = clf_metadata_get(a, name, &a_bytes);
    const void *b_value = clf_metadata_get(b, name, &b_bytes);
    if (!a_value || !b_value)
        return !a_value && !b_value;
    return a_bytes == b_bytes && memcmp(a_value, b_value, a_bytes) == 0;
}

static bool input_suits(const model *m, const node *planned, const clf_image *given)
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
    for (size_t i = 0; i < m->plugins->used_metadata.count; i++)
        same &= same_entry(planned->metadata, image.metadata, m->plugins->used_metadata.at[i]);
    return same;
}

bool model_suits(const model *m, const clf_image *const *inputs, size_t input_count)
{
    bool suits = input_count == m->input_count;
    os_mutex_lock(&m->plugins->metadata_lock);
    for (size_t i = 0; suits && i < input_count; i++)
        suits = input_suits(m, m->inputs[i], inputs[i]);
    os_mutex_unlock(&m->plugins->metadata_lock);
    return suits;
}

clf_status model_describe_output(const model *m, const clf_image *const *inputs, size_t index,
                                 clf_image *output, clf_error *err)
{
    const node *planned = m->outputs[index];
    clf_image like = shape_image(&planned->shape);
    like.metadata = inputs[planned->input]->metadata;
    CLF_TRY(clf_image_describe(&like, output, err));

    /* The entries that stages have used may have been changed by them, so they come from the model.
     */
    clf_status status = CLF_OK;
    os_mutex_lock(&m->plugins->metadata_lock);
    for (size_t i = 0; !status && i < m->plugins->used_metadata.count; i++) {
        const char *name = m->plugins->used_metadata.at[i];
        size_t bytes;
        const void *value = clf_metadata_get(planned->metadata, name, &bytes);
        status = clf_metadata_set(&output->metadata, name, value, bytes, err);
    }
    os_mutex_unlock(&m->plugins->metadata_lock);
    if (status)
        clf_image_free(output);
    return status;
}
