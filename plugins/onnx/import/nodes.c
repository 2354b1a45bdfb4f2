/* Reads the inputs and the attributes of the node that is being imported. */
#include "nodes.h"

#include <string.h>

static const value *find_input(const importer *imp, int index)
{
    const bool exists =
        index >= 0 && index < imp->node->input_count && imp->node->inputs[index] != NO_VALUE;
    return exists ? &imp->values[imp->node->inputs[index]] : NULL;
}

bool has_input(const importer *imp, int index)
{
    const value *v = find_input(imp, index);
    return v && element_count(v) > 0;
}

value input_at(importer *imp, int index)
{
    const value *v = find_input(imp, index);
    return v ? *v : REFUSE(imp->net, "it lacks its input number %d", index + 1);
}

value constant_input(importer *imp, int index)
{
    const value v = input_at(imp, index);
    return is_image(&v) ? REFUSE(imp->net,
                                 "its input number %d depends on the image's samples, and may "
                                 "depend only on its size",
                                 index + 1)
                        : v;
}

const Onnx__Attribute *find_attribute(const importer *imp, const char *name)
{
    const Onnx__Node *proto = imp->node->proto;
    for (size_t i = 0; name && i < proto->n_attribute; i++)
        if (proto->attribute[i]->name && strcmp(proto->attribute[i]->name, name) == 0)
            return proto->attribute[i];
    return NULL;
}

/* Integers saturate here, so that adding two of them cannot overflow. */
static int64_t saturated(int64_t number)
{
    return clf_max(clf_min(number, INT64_C(1) << 61), -(INT64_C(1) << 61));
}

int64_t integer_attribute(const importer *imp, const char *name, int64_t fallback)
{
    const Onnx__Attribute *attribute = find_attribute(imp, name);
    return attribute ? saturated(attribute->i) : fallback;
}

float float_attribute(const importer *imp, const char *name, float fallback)
{
    const Onnx__Attribute *attribute = find_attribute(imp, name);
    return attribute ? attribute->f : fallback;
}

int printable_length(const char *text)
{
    const size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz_ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return (int)clf_min((int64_t)length, MAX_LISTED);
}

int choice_attribute(importer *imp, const char *name, const char *const *choices)
{
    const Onnx__Attribute *attribute = find_attribute(imp, name);
    if (!attribute || !attribute->s || !*attribute->s)
        return 0;
    for (int i = 0; choices[i]; i++)
        if (strcmp(attribute->s, choices[i]) == 0)
            return i;
    network_fail(imp->net, CLF_ERROR_FILE, "its %s '%.*s' is not supported", name,
                 printable_length(attribute->s), attribute->s);
    return 0;
}

integers integers_of(importer *imp, const char *name, int input)
{
    const Onnx__Attribute *attribute = find_attribute(imp, name);
    const value v = !attribute && find_input(imp, input) ? constant_input(imp, input) : no_value();
    const int64_t count = attribute ? (int64_t)attribute->n_ints : element_count(&v);
    integers list = {attribute || find_input(imp, input)};
    if (count > MAX_LISTED)
        network_fail(imp->net, CLF_ERROR_FILE, "it has a list of more than %d sizes", MAX_LISTED);
    for (; list.is_given && !imp->net->status && list.count < count; list.count++)
        list.at[list.count] =
            saturated(attribute ? attribute->ints[list.count] : integer_at(&v, list.count));
    return list;
}

int dimension_at(importer *imp, int64_t axis, int rank)
{
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    network_fail(imp->net, CLF_ERROR_FILE, "it names the axis %lld of %d", (long long)axis, rank);
    return 0;
}

dimension_set dimensions_in(importer *imp, const integers *axes, int rank)
{
    dimension_set set = 0;
    for (int i = 0; i < axes->count; i++) {
        const int d = dimension_at(imp, axes->at[i], rank);
        if (has_dimension(set, d))
            network_fail(imp->net, CLF_ERROR_FILE, "it names the axis %d twice", d);
        set |= 1u << d;
    }
    return set;
}

dimensions as_shape(importer *imp, const integers *list)
{
    if (!list->is_given || list->count > MAX_RANK)
        return REFUSE(imp->net, "it needs a shape of at most %d dimensions", MAX_RANK).shape;
    dimensions shape = {list->count};
    memcpy(shape.at, list->at, (size_t)list->count * sizeof *shape.at);
    return shape;
}
