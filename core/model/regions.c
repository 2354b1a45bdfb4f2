/* Works out which part of each image is needed for a part of the outputs; model.h defines regions.
 *
 * Most reaches treat the axes independently, so most of the work is done on spans, one axis at a
 * time. A box reach is the plugin's own function of the whole box.
 */
#include "model.h"

#include <stdlib.h>

static void set_span(clf_box *box, int axis, span along)
{
    box->origin[axis] = along.begin;
    box->extent[axis] = along.end - along.begin;
}

static span shifted(span along, int64_t by)
{
    return (span){along.begin + by, along.end + by};
}

/* Returns the shortest span that holds both. */
static span hull(span a, span b)
{
    return (span){clf_min(a.begin, b.begin), clf_max(a.end, b.end)};
}

static int64_t length_of(span along)
{
    return along.end - along.begin;
}

static bool is_empty(const clf_box *box)
{
    return clf_volume(box->extent) == 0;
}

/* A span that is cut where it crosses from one repetition of the image into the next. */
typedef struct split_span {
    int count;
    span parts[2];      /* These have been moved inside the image. */
    int64_t repetition; /* The first part came from this one, where 0 is the image itself. */
} split_span;

static split_span split(span along, int64_t length)
{
    const int64_t repetition = (along.begin - clf_modulo(along.begin, length)) / length;
    along = shifted(along, -repetition * length);
    return (split_span){
        .count = along.end > length ? 2 : 1,
        .parts = {{along.begin, clf_min(along.end, length)}, {0, along.end - length}},
        .repetition = repetition};
}

/* Returns the part of a span that lies inside the image. A span that lies wholly outside gets the
 * nearest sample, so that no view is empty. */
static span cut_to_image(span along, int64_t length)
{
    const int64_t begin = clf_min(clf_max(along.begin, 0), length - 1);
    return (span){begin, clf_max(clf_min(along.end, length), begin + 1)};
}

/* Returns the node whose boxes a stage's reaches start from. For a reduction, "the output" in the
 * next functions means its domain. */
static const node *followed_node(const wiring *ports)
{
    return ports->reduces ? ports->reduces->domain : ports->out[0];
}

/* Returns the box of followed_node for which a stage computes the box `out` of its output. */
static clf_box followed_box(const wiring *ports, const clf_box *regions, const clf_box *out)
{
    if (!ports->reduces)
        return *out;
    const node *domain = ports->reduces->domain;
    const bool has_part = regions && !is_empty(&regions[domain->index]);
    clf_box box = has_part ? regions[domain->index] : whole_box(&domain->shape);
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (!ports->reduces->along[axis])
            set_span(&box, axis, span_of(out, axis));
    return box;
}

/* Returns the span of an output box that decides what is needed along one axis of an input. */
static span followed_span(const wiring *ports, int port, int axis, const clf_box *out)
{
    return span_of(out, output_axis_of(&ports->reach[port], axis));
}

/* Works as `dependency` does, but counts the positions of a reversed axis from its far end. */
static span forward_dependency(const wiring *ports, int port, int axis, span out)
{
    const clf_reach *reach = &ports->reach[port];
    const int64_t length = ports->in[port]->shape.extent[axis];
    if (reach->access != CLF_ACCESS_WINDOW)
        return (span){0, length};
    const int64_t step = reach->step[axis], divisor = reach->divisor[axis];
    span in = {out.begin * step / divisor - reach->halo[axis],
               clf_div_up(out.end * step, divisor) + reach->halo[axis]};
    in = shifted(in, reach->offset[axis]);
    if (reach->wraps)
        return length_of(in) < length ? in : (span){0, length};
    return cut_to_image(in, length);
}

/* Returns what the span `out`, which lies inside the output, needs of an input. The result sticks
 * out of the input only if the border wraps. For other borders the kernel makes up the rest. */
static span dependency(const wiring *ports, int port, int axis, span out)
{
    const span in = forward_dependency(ports, port, axis, out);
    const int64_t length = ports->in[port]->shape.extent[axis];
    return ports->reach[port].reverses[axis] ? (span){length - in.end, length - in.begin} : in;
}

/* Works as `dependency` does, for a span that may stick out of the output. */
static span region_dependency(const wiring *ports, int port, int axis, span out)
{
    const clf_reach *reach = &ports->reach[port];
    const int64_t out_length = followed_node(ports)->shape.extent[output_axis_of(reach, axis)];
    /* The input moves by this much from one repetition of the output to the next. */
    const int64_t period = ports->in[port]->shape.extent[axis] * (reach->reverses[axis] ? -1 : 1);
    const split_span cut = split(out, out_length);
    span in = shifted(dependency(ports, port, axis, cut.parts[0]), cut.repetition * period);
    if (cut.count == 1)
        return in;
    const span second = dependency(ports, port, axis, cut.parts[1]);
    in = hull(in, shifted(second, (cut.repetition + 1) * period));
    /* If the stage is a small crop, the output's two ends lie close together in the input. Taking
     * all that is between them then needs less than going round the input's edge. */
    const span between = dependency(ports, port, axis, (span){0, out_length});
    return length_of(between) < length_of(in) ? between : in;
}

/* Returns what the box `out`, which lies inside the output, needs of an input with a box reach. */
static clf_box box_dependency(const wiring *ports, int port, const clf_box *out)
{
    const clf_reach *reach = &ports->reach[port];
    clf_box in = reach->box_reach(reach->context, out);
    for (int axis = 0; axis < CLF_AXES; axis++)
        set_span(&in, axis, cut_to_image(span_of(&in, axis), ports->in[port]->shape.extent[axis]));
    return in;
}

/* Widens a span until each end lies on a multiple of `alignment`, or on the image's edge. */
static span aligned(span along, int64_t length, int64_t alignment)
{
    const int64_t begin = clf_modulo(along.begin, length);
    const int64_t end = clf_modulo(along.end - 1, length) + 1;
    return (span){along.begin - begin % alignment,
                  along.end + clf_min(clf_round_up(end, alignment), length) - end};
}

/* Widens a node's region to hold `box` too. */
static void require(clf_box *regions, const node *image, const clf_box *box)
{
    if (is_empty(box))
        return;
    clf_box *region = &regions[image->index];
    const clf_box before = is_empty(region) ? *box : *region;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t length = image->shape.extent[axis];
        const span along = hull(span_of(&before, axis), span_of(box, axis));
        set_span(region, axis, length_of(along) < length ? along : (span){0, length});
    }
}

/* Widens the region of one input to what the output's region `computed` depends on. */
static void require_input(clf_box *regions, const wiring *ports, int port, const clf_box *computed)
{
    clf_box box, parts[MAX_PARTS];
    if (ports->reach[port].box_reach) {
        for (int i = region_split(followed_node(ports), computed, parts); i-- > 0;) {
            box = box_dependency(ports, port, &parts[i]);
            require(regions, ports->in[port], &box);
        }
        return;
    }
    for (int axis = 0; axis < CLF_AXES; axis++)
        set_span(&box, axis,
                 region_dependency(ports, port, axis, followed_span(ports, port, axis, computed)));
    require(regions, ports->in[port], &box);
}

clf_box *regions_create(const model *m)
{
    return calloc(m->nodes.count, sizeof(clf_box));
}

void regions_propagate(const wiring *ports, clf_box *regions)
{
    /* A stage computes the same box of all its outputs, so gather their needs in the first. */
    const node *first = ports->out[0];
    const clf_box *computed = &regions[first->index];
    for (int port = 1; port < ports->output_count; port++)
        require(regions, first, &regions[ports->out[port]->index]);
    if (is_empty(computed))
        return;
    clf_box box = whole_box(&first->shape);
    for (int axis = 0; ports->is_tileable && axis < CLF_AXES; axis++) {
        const int64_t length = first->shape.extent[axis];
        if (!ports->reduces || !ports->reduces->along[axis])
            set_span(&box, axis, aligned(span_of(computed, axis), length, ports->alignment[axis]));
    }
    for (int port = 0; port < ports->output_count; port++)
        require(regions, ports->out[port], &box);

    const clf_box followed = followed_box(ports, regions, computed);
    for (int port = 0; port < ports->input_count; port++)
        if (ports->in[port])
            require_input(regions, ports, port, &followed);
}

clf_box partial_result_box(const node *total, const clf_box *part)
{
    clf_box box = whole_box(&total->shape);
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (!reduction_of(total)->along[axis])
            set_span(&box, axis, span_of(part, axis));
    return box;
}

void regions_set_part(const node *total, const clf_box *part, clf_box *regions)
{
    regions[reduction_of(total)->domain->index] = *part;
    regions[total->index] = partial_result_box(total, part);
}

const node *node_of_boxes(const model *m, size_t output)
{
    return m->gives_parts ? reduction_of(m->outputs[output])->domain : m->outputs[output];
}

void regions_for_output(const model *m, size_t output, const clf_box *box, clf_box *regions)
{
    if (m->gives_parts)
        regions_set_part(m->outputs[output], box, regions);
    else
        require(regions, m->outputs[output], box);
    for (size_t i = m->stages.count; i-- > 0;)
        regions_propagate(&m->stages.at[i]->ports, regions);
}

int region_split(const node *image, const clf_box *region, clf_box parts[MAX_PARTS])
{
    int count = 1;
    parts[0] = *region;
    /* An axis that crosses an edge doubles the parts that the earlier axes have made. */
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const split_span cut = split(span_of(region, axis), image->shape.extent[axis]);
        for (int i = count * cut.count; i-- > 0;) {
            parts[i] = parts[i % count];
            set_span(&parts[i], axis, cut.parts[i / count]);
        }
        count *= cut.count;
    }
    return count;
}

clf_box region_locate(const node *image, const clf_box *region, const clf_box *box)
{
    clf_box located = *box;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t begin = region->origin[axis];
        located.origin[axis] =
            begin + clf_modulo(box->origin[axis] - begin, image->shape.extent[axis]);
    }
    return located;
}

piece piece_for(const wiring *ports, const clf_box *regions, const clf_box *out)
{
    piece boxes = {.out = *out};
    const clf_box followed = followed_box(ports, regions, out);
    for (int port = 0; port < ports->input_count; port++) {
        const node *input = ports->in[port];
        if (input && ports->reach[port].box_reach) {
            boxes.in[port] = box_dependency(ports, port, &followed);
            continue;
        }
        for (int axis = 0; input && axis < CLF_AXES; axis++) {
            const int64_t length = input->shape.extent[axis];
            span in = dependency(ports, port, axis, followed_span(ports, port, axis, &followed));
            /* A region that is the whole axis holds no copy of the far side for a view to stick out
             * into. The kernel then gets the whole axis, and wraps round it by itself. */
            const bool has_whole_axis = !regions || regions[input->index].extent[axis] == length;
            if (has_whole_axis && (in.begin < 0 || in.end > length))
                in = (span){0, length};
            set_span(&boxes.in[port], axis, in);
        }
    }
    return boxes;
}

void model_alignment(const model *m, size_t output, int64_t alignment[CLF_AXES])
{
    const node *image = output < m->output_count ? node_of_boxes(m, output) : NULL;
    const bool is_made_whole = image && image->producer && !image->producer->ports.is_tileable;
    /* A total, such as a histogram, is only made whole along the axes that are reduced. */
    const reduction *sum = image && !m->gives_parts ? reduction_of(image) : NULL;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t extent = image ? image->shape.extent[axis] : 1;
        /* Fusion may have any stage write the output, so find a multiple that suits them all. */
        int64_t multiple = is_made_whole || (sum && sum->along[axis]) ? extent : 1;
        for (size_t i = 0; i < m->stages.count; i++) {
            const int64_t step = multiple;
            while (multiple < extent && multiple % m->stages.at[i]->ports.alignment[axis])
                multiple += step;
        }
        alignment[axis] = clf_min(multiple, extent);
    }
}
