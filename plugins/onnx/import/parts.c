/* The operators that take parts of a value, pad it, or put several together. Each works along one
 * dimension at a time, which is first moved to the front. Among the channels of an image, the parts
 * are then runs of neighbouring channels. */
#include "nodes.h"

enum { FILLED = -1 };

/* The positions to take along a dimension. */
typedef struct selection {
    int64_t count, first, step;
    const int64_t *list; /* This replaces `first` and `step`. An entry may be FILLED. */
    double fill;
} selection;

static int64_t selected(const selection *s, int64_t i)
{
    return s->list ? s->list[i] : s->first + i * s->step;
}

static value take_from_constant(importer *imp, const value *v, const selection *s)
{
    dimensions shape = v->shape;
    shape.at[0] = s->count;
    double *elements;
    const value part = new_constant(imp->net, v->type, shape, &elements);
    const int64_t inner = product_of(&shape, 1, shape.rank);
    for (int64_t i = 0; elements && i < s->count * inner; i++) {
        const int64_t position = selected(s, i / inner);
        elements[i] = position == FILLED ? s->fill : constant_at(v, position * inner + i % inner);
    }
    return part;
}

/* Takes evenly spaced positions along an axis of space. */
static int take_along_axis(importer *imp, int tensor, int axis, const selection *s)
{
    tensor_source from = plain_source(imp->net, tensor);
    from.before[axis] = -s->first;
    from.after[axis] = selected(s, s->count - 1) + 1 - tensor_of(imp->net, tensor)->extent[axis];
    if (s->step == 1)
        return add_move(imp->net, from.channels, from);
    /* The positions that the last step skips stay, so that the tensor keeps to the grid. */
    from.after[axis] = clf_min(from.after[axis] + s->step - 1, 0);
    resampling every_nth = unchanged_resampling();
    every_nth.axes[axis].window.stride = s->step;
    return add_resampling(imp->net, add_move(imp->net, from.channels, from), &every_nth);
}

/* Takes runs of `inner` channels each. */
static int take_channels(importer *imp, int tensor, int64_t inner, const selection *s)
{
    tensor_source from = plain_source(imp->net, tensor);
    const int64_t channels = clf_min(s->count, MAX_CHANNELS + 1) * inner;
    if (!s->list && s->step == 1) {
        from.first_channel = s->first * inner;
        return add_move(imp->net, channels, from);
    }
    pick *picks = network_allocate(imp->net, channels, sizeof *picks);
    for (int64_t i = 0; picks && i < channels; i++)
        picks[i].channel = (int32_t)(selected(s, i / inner) * inner + i % inner);
    from.picks = picks;
    from.channels = channels;
    return add_move(imp->net, channels, from);
}

static value take_from_image(importer *imp, const value *v, const selection *s)
{
    if (s->count == 0)
        network_fail(imp->net, CLF_ERROR_IMAGE, "it leaves nothing of the image");
    const bool runs_forward = !s->list && s->step > 0;
    frame f = frame_of(imp, v, 0, !runs_forward);
    int tensor = tensor_in(imp, v, &f);
    if (imp->net->status)
        return no_value();
    tensor = f.roles[0] == CHANNELS
                 ? take_channels(imp, tensor, extent_of(&f, CHANNELS) / f.shape.at[0], s)
                 : take_along_axis(imp, tensor, f.roles[0], s);
    f.shape.at[0] = s->count;
    return image_of(imp, tensor, f);
}

static value take(importer *imp, value v, int dimension, selection s)
{
    if (imp->net->status)
        return no_value();
    if (s.count == 1 && !(s.list && s.list[0] == FILLED))
        s = (selection){1, selected(&s, 0), 1};
    if (!s.list && s.step == 1 && s.first == 0 && s.count == v.shape.at[dimension])
        return v;
    v = with_dimension_moved(imp->net, v, dimension, 0);
    v = is_image(&v) ? take_from_image(imp, &v, &s) : take_from_constant(imp, &v, &s);
    return with_dimension_moved(imp->net, v, 0, dimension);
}

/* Returns what a slice takes of `length` positions. Its ends may count from the end of those. */
static selection slice_of(int64_t start, int64_t end, int64_t step, int64_t length)
{
    const int64_t back = step < 0;
    start = clf_min(clf_max(start < 0 ? start + length : start, 0), length - back);
    end = clf_min(clf_max(end < 0 ? end + length : end, -back), length - back);
    const int64_t distance = clf_max(back ? start - end : end - start, 0);
    return (selection){clf_div_up(distance, back ? -step : step), start, step};
}

value import_slice(importer *imp)
{
    value v = input_at(imp, 0);
    const integers starts = integers_of(imp, "starts", 1), ends = integers_of(imp, "ends", 2);
    const integers axes = integers_of(imp, "axes", 3), steps = integers_of(imp, NULL, 4);
    if (ends.count != starts.count || (axes.count && axes.count != starts.count) ||
        (steps.count && steps.count != starts.count))
        return REFUSE(imp->net, "its lists differ in length");
    for (int i = 0; i < starts.count; i++) {
        const int d = dimension_at(imp, axes.count ? axes.at[i] : i, v.shape.rank);
        const int64_t step = steps.count ? steps.at[i] : 1;
        if (step == 0)
            return REFUSE(imp->net, "its step is 0");
        v = take(imp, v, d, slice_of(starts.at[i], ends.at[i], step, v.shape.at[d]));
    }
    return v;
}

value import_split(importer *imp)
{
    const value v = input_at(imp, 0);
    const int d = dimension_at(imp, integer_attribute(imp, "axis", 0), v.shape.rank);
    const int count = imp->node->output_count;
    const integers sizes = integers_of(imp, "split", 1);
    value *outputs = &imp->values[imp->node->first_output];
    int64_t first = 0;
    for (int i = 0; i < count; i++) {
        const int64_t left = v.shape.at[d] - first;
        const int64_t size = !sizes.count ? clf_min(clf_div_up(v.shape.at[d], count), left)
                             : sizes.count == count ? sizes.at[i]
                                                    : -1;
        if (size < 0 || size > left || (i + 1 == count && size != left))
            return REFUSE(imp->net, "its parts do not add up to the whole");
        outputs[i] = take(imp, v, d, (selection){size, first, 1});
        first += size;
    }
    return outputs[0];
}

value import_gather(importer *imp)
{
    const value v = input_at(imp, 0), indices = constant_input(imp, 1);
    const int d = dimension_at(imp, integer_attribute(imp, "axis", 0), v.shape.rank);
    const int64_t count = element_count(&indices), length = v.shape.at[d];
    int64_t *list = network_allocate(imp->net, count + 1, sizeof *list);
    if (!list || v.shape.rank - 1 + indices.shape.rank > MAX_RANK)
        return REFUSE(imp->net, "it makes more than %d dimensions", MAX_RANK);
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = integer_at(&indices, i);
        if (index < -length || index >= length)
            return REFUSE(imp->net, "its index %lld is out of range", (long long)index);
        list[i] = index < 0 ? index + length : index;
    }
    dimensions shape = {0};
    for (int from = 0; from < v.shape.rank; from++)
        for (int i = 0; i < (from == d ? indices.shape.rank : 1); i++)
            shape.at[shape.rank++] = from == d ? indices.shape.at[i] : v.shape.at[from];
    return reshaped(imp->net, take(imp, v, d, (selection){count, .list = list}), shape);
}

/* ---- Concatenation ------------------------------------------------------------------------ */

/* Returns input number `index` of a Concat, with the joined dimension in front. */
static value part_at(importer *imp, int index, int dimension)
{
    const value v = input_at(imp, index);
    return dimension < v.shape.rank ? with_dimension_moved(imp->net, v, dimension, 0) : v;
}

static value join_constants(importer *imp, int dimension, dimensions shape)
{
    double *next;
    const value joined = new_constant(imp->net, input_at(imp, 0).type, shape, &next);
    for (int index = 0; next && index < imp->node->input_count; index++) {
        const value part = part_at(imp, index, dimension);
        for (int64_t i = 0; !imp->net->status && i < element_count(&part); i++)
            *next++ = constant_at(&part, i);
    }
    return joined;
}

/* Returns a tensor that has a constant in each channel, and the extents of the tensor `like`. */
static int constant_tensor(importer *imp, const value *v, const frame *f, int like)
{
    tensor_source beyond_channels = plain_source(imp->net, like);
    beyond_channels.first_channel = beyond_channels.channels;
    const formula_step steps[] = {
        {STEP_LOAD}, {STEP_PER_CHANNEL, .values = channel_values_in(imp, v, f)}, {STEP_JOIN, 0, 1}};
    return add_formula_in(imp, f, (formula){steps, CLF_COUNT(steps)}, &beyond_channels, 1);
}

/* A dense network joins the same first tensors again and again, so earlier joins are reused. */
static int join_channels(importer *imp, int first, int second)
{
    for (int i = (int)clf_max(first, second) + 1; i < imp->net->count; i++) {
        const operation *op = tensor_of(imp->net, i);
        if (is_join(op) && op->sources[0].tensor == first && op->sources[1].tensor == second)
            return i;
    }
    return add_join(imp->net, first, second);
}

static int join_along_axis(importer *imp, int first, int second, int axis)
{
    tensor_source parts[] = {plain_source(imp->net, first), plain_source(imp->net, second)};
    parts[0].after[axis] = tensor_of(imp->net, second)->extent[axis];
    parts[1].before[axis] = tensor_of(imp->net, first)->extent[axis];
    parts[0].is_padded = parts[1].is_padded = true;
    parts[0].border.mode = parts[1].border.mode = CLF_CONSTANT;
    imp->is_bound_to_size = true;
    const formula_step steps[] = {{STEP_LOAD, 0}, {STEP_LOAD, 1}, {STEP_JOIN, 0, 1}};
    return add_formula(imp->net, parts[0].channels, (formula){steps, CLF_COUNT(steps)}, parts, 2);
}

/* `image` is one of the parts that is no constant. */
static value join_images(importer *imp, int dimension, dimensions shape, int image)
{
    const value anchor = part_at(imp, image, dimension);
    frame f = frame_of(imp, &anchor, 0, 0);
    for (int i = 0; i < imp->node->input_count; i++) {
        const value part = part_at(imp, i, dimension);
        adopt_roles(imp, &f, &part);
    }
    const int like = tensor_in(imp, &anchor, &f);
    int joined = NO_TENSOR;
    for (int i = 0; !imp->net->status && i < imp->node->input_count; i++) {
        const value part = part_at(imp, i, dimension);
        if (element_count(&part) == 0)
            continue;
        f.shape.at[0] = part.shape.at[0];
        if (!is_image(&part) && f.roles[0] != CHANNELS)
            return REFUSE(imp->net, "it pads the image with a constant; use Pad for that");
        const int tensor = i == image        ? like
                           : is_image(&part) ? tensor_in(imp, &part, &f)
                                             : constant_tensor(imp, &part, &f, like);
        joined = joined == NO_TENSOR      ? tensor
                 : f.roles[0] == CHANNELS ? join_channels(imp, joined, tensor)
                                          : join_along_axis(imp, joined, tensor, f.roles[0]);
    }
    f.shape = shape;
    return image_of(imp, joined, f);
}

value import_concat(importer *imp)
{
    const int rank = input_at(imp, 0).shape.rank;
    const int dimension = dimension_at(imp, integer_attribute(imp, "axis", 0), rank);
    dimensions shape = part_at(imp, 0, dimension).shape;
    int image = -1;
    shape.at[0] = 0;
    for (int i = 0; check_shape(imp->net, &shape) && i < imp->node->input_count; i++) {
        const value part = part_at(imp, i, dimension);
        if (part.shape.rank != rank)
            return REFUSE(imp->net, "its inputs differ in rank");
        for (int d = 1; d < rank; d++)
            if (part.shape.at[d] != shape.at[d])
                network_fail(imp->net, CLF_ERROR_IMAGE, "it joins %lld with %lld samples",
                             (long long)shape.at[d], (long long)part.shape.at[d]);
        shape.at[0] += part.shape.at[0];
        image = image < 0 && is_image(&part) ? i : image;
    }
    if (imp->net->status)
        return no_value();
    const value joined = image < 0 ? join_constants(imp, dimension, shape)
                                   : join_images(imp, dimension, shape, image);
    return with_dimension_moved(imp->net, joined, 0, dimension);
}

/* ---- Padding ------------------------------------------------------------------------------ */

typedef struct padding {
    int64_t before[MAX_RANK], after[MAX_RANK];
    clf_border border;
} padding;

static padding read_padding(importer *imp, int rank)
{
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    static const int borders[] = {CLF_CONSTANT, CLF_MIRROR, CLF_NEAREST, CLF_WRAP};
    const value fill = has_input(imp, 2) ? constant_input(imp, 2) : no_value();
    padding p = {.border = {borders[choice_attribute(imp, "mode", modes)],
                            float_attribute(imp, "value", (float)constant_at(&fill, 0))}};
    const integers amounts = integers_of(imp, "pads", 1), axes = integers_of(imp, NULL, 3);
    const int count = axes.count ? axes.count : rank;
    if (amounts.count != 2 * count)
        network_fail(imp->net, CLF_ERROR_FILE, "it needs two amounts for each axis");
    for (int i = 0; !imp->net->status && i < count; i++) {
        const int d = dimension_at(imp, axes.count ? axes.at[i] : i, rank);
        p.before[d] = amounts.at[i];
        p.after[d] = amounts.at[count + i];
        if (clf_max(clf_max(p.before[d], -p.before[d]), clf_max(p.after[d], -p.after[d])) >
            CLF_MAX_EXTENT)
            network_fail(imp->net, CLF_ERROR_FILE, "its padding is too large");
    }
    return p;
}

/* Pads a constant, or the channels of an image. */
static value pad_by_list(importer *imp, value v, int d, const padding *p)
{
    const int64_t length = v.shape.at[d], count = clf_max(p->before[d] + length + p->after[d], 0);
    if (is_image(&v) && p->border.mode == CLF_CONSTANT) {
        if (p->border.value != 0)
            return REFUSE(imp->net, "it can pad the channels only with zeros");
        /* Channels beyond a tensor's own read as 0. */
        v = with_dimension_moved(imp->net, v, d, 0);
        v = take_from_image(imp, &v, &(selection){count, -p->before[d], 1});
        return with_dimension_moved(imp->net, v, 0, d);
    }
    int64_t *list = network_allocate(imp->net, count + 1, sizeof *list);
    for (int64_t i = 0; list && i < count; i++)
        list[i] = length ? clf_border_index(p->border.mode, i - p->before[d], length) : FILLED;
    return take(imp, v, d, (selection){count, .list = list, .fill = p->border.value});
}

/* Cuts off what the negative amounts ask for, and leaves only the positive ones. */
static value crop_first(importer *imp, value v, padding *p)
{
    for (int d = 0; d < v.shape.rank; d++) {
        const int64_t first = -clf_min(p->before[d], 0);
        const int64_t left = v.shape.at[d] - first + clf_min(p->after[d], 0);
        v = take(imp, v, d, (selection){clf_max(left, 0), first, 1});
        /* A crop of more than everything goes on into the padding at the other end. */
        p->before[d] = clf_max(p->before[d] + clf_min(left, 0), 0);
        p->after[d] = clf_max(p->after[d] + clf_min(left, 0), 0);
    }
    return v;
}

value import_pad(importer *imp)
{
    value v = input_at(imp, 0);
    padding p = read_padding(imp, v.shape.rank);
    /* Cropping comes first, so a border rule applies at the new edges. */
    v = crop_first(imp, v, &p);
    /* A graph that pads its input to the grid adds nothing at some sizes. The operation stays, so
     * that all sizes use the same kernels. */
    const bool pads_input = is_image(&v) && is_input_or_copy(imp->net, v.tensor);
    dimension_set spatial = 0;
    const frame own = frame_of(imp, &v, 0, 0);
    for (int d = 0; !imp->net->status && d < v.shape.rank; d++) {
        const bool grows = p.before[d] || p.after[d];
        if (own.roles[d] != CHANNELS && (grows || pads_input))
            spatial |= 1u << d;
        else if (grows)
            v = pad_by_list(imp, v, d, &p);
    }
    if (!spatial || imp->net->status)
        return v;
    const frame f = frame_of(imp, &v, spatial, 0);
    tensor_source from = plain_source(imp->net, tensor_in(imp, &v, &f));
    for (int d = 0; !imp->net->status && d < v.shape.rank; d++) {
        if (has_dimension(spatial, d)) {
            from.before[f.roles[d]] = p.before[d];
            from.after[f.roles[d]] = p.after[d];
        }
    }
    from.is_padded = true;
    from.border = p.border;
    return image_of(imp, add_move(imp->net, from.channels, from), f);
}
