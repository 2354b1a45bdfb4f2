/* Which part of each image a tile needs. Axes are independent, so the work is done on spans.
 *
 * A region is either the whole axis or shorter than it, so it touches at most two repetitions.
 */
#include "plan.h"

static void set_span(clf_box *box, int axis, span along)
{
    box->origin[axis] = along.begin;
    box->extent[axis] = along.end - along.begin;
}

static span shifted(span along, int64_t by)
{
    return (span){along.begin + by, along.end + by};
}

static span hull(span a, span b)
{
    return (span){clf_min(a.begin, b.begin), clf_max(a.end, b.end)};
}

static int64_t length_of(span along)
{
    return along.end - along.begin;
}

static int64_t repetition(int64_t position, int64_t length)
{
    return (position - clf_modulo(position, length)) / length;
}

/* Cuts a span at the image's edge. The parts are moved inside the image; the first came from
 * repetition `*first`, and a second from the next. */
static int split(span along, int64_t length, span parts[2], int64_t *first)
{
    *first = repetition(along.begin, length);
    along = shifted(along, -*first * length);
    parts[0] = (span){along.begin, clf_min(along.end, length)};
    parts[1] = (span){0, along.end - length};
    return along.end > length ? 2 : 1;
}

/* What `out`, which lies inside the output, needs of an input. Only a wrap sticks out. */
static span dependency(const stage *s, int port, int axis, span out)
{
    const clf_reach *reach = &s->reach[port];
    const int64_t length = s->in[port]->shape.extent[axis];
    if (reach->access != CLF_ACCESS_WINDOW)
        return (span){0, length};
    const int64_t step = reach->step[axis], divisor = reach->divisor[axis];
    span in = {out.begin * step / divisor - reach->halo[axis],
               clf_div_up(out.end * step, divisor) + reach->halo[axis]};
    in = shifted(in, reach->offset[axis]);
    if (reach->wraps)
        return length_of(in) < length ? in : (span){0, length};
    in.begin = clf_min(clf_max(in.begin, 0), length - 1);
    return (span){in.begin, clf_max(clf_min(in.end, length), in.begin + 1)};
}

static span region_dependency(const stage *s, int port, int axis, span out)
{
    const int64_t out_length = s->out[0]->shape.extent[axis];
    const int64_t in_length = s->in[port]->shape.extent[axis];
    span parts[2];
    int64_t first;
    const int count = split(out, out_length, parts, &first);
    span in = shifted(dependency(s, port, axis, parts[0]), first * in_length);
    if (count == 1)
        return in;
    in = hull(in, shifted(dependency(s, port, axis, parts[1]), (first + 1) * in_length));
    /* The two ends of a small crop are closer through it than around the outside. */
    const span through = dependency(s, port, axis, (span){0, out_length});
    return length_of(through) < length_of(in) ? through : in;
}

static span aligned(span along, int64_t length, int64_t alignment)
{
    const int64_t begin = clf_modulo(along.begin, length);
    const int64_t end = clf_modulo(along.end - 1, length) + 1;
    return (span){along.begin - begin % alignment,
                  along.end + clf_min(clf_round_up(end, alignment), length) - end};
}

static bool is_empty(const clf_box *box)
{
    return clf_volume(box->extent) == 0;
}

void region_require(node *image, const clf_box *box)
{
    if (is_empty(box))
        return;
    const clf_box before = is_empty(&image->region) ? *box : image->region;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t length = image->shape.extent[axis];
        const span along = hull(span_of(&before, axis), span_of(box, axis));
        set_span(&image->region, axis, length_of(along) < length ? along : (span){0, length});
    }
}

void regions_propagate(const stage *s)
{
    node *first = s->out[0];
    for (int port = 1; port < s->filter->output_count; port++)
        region_require(first, &s->out[port]->region);
    if (is_empty(&first->region))
        return;
    clf_box box = whole_box(&first->shape);
    for (int axis = 0; s->tileable && axis < CLF_AXES; axis++)
        set_span(&box, axis,
                 aligned(span_of(&first->region, axis), first->shape.extent[axis],
                         s->api.alignment[axis]));
    for (int port = 0; port < s->filter->output_count; port++)
        region_require(s->out[port], &box);

    for (int port = 0; port < s->input_count; port++) {
        if (!s->in[port])
            continue;
        for (int axis = 0; axis < CLF_AXES; axis++)
            set_span(&box, axis, region_dependency(s, port, axis, span_of(&first->region, axis)));
        region_require(s->in[port], &box);
    }
}

int64_t tile_count(const pass *p, int axis)
{
    return clf_div_up(p->extent[axis], p->tile[axis]);
}

int64_t tile_total(const pass *p)
{
    return tile_count(p, CLF_X) * tile_count(p, CLF_Y) * tile_count(p, CLF_Z);
}

tile_place tile_at(const pass *p, int64_t number)
{
    const int64_t across = tile_count(p, CLF_X), down = tile_count(p, CLF_Y);
    return (tile_place){{number % across, number / across % down, number / across / down}};
}

void regions_for_tile(const pass *p, const int64_t index[CLF_AXES])
{
    for (size_t i = 0; i < p->nodes.count; i++) {
        node *image = p->nodes.at[i].node;
        image->region = (clf_box){0};
        for (int axis = 0; p->nodes.at[i].is_target && axis < CLF_AXES; axis++) {
            const int64_t begin = index[axis] * p->tile[axis];
            const int64_t length = clf_min(p->extent[axis], image->shape.extent[axis]);
            set_span(
                &image->region, axis,
                shifted((span){begin, clf_min(begin + p->tile[axis], length)}, p->origin[axis]));
        }
    }
    for (size_t i = p->stages.count; i-- > 0;)
        regions_propagate(p->stages.at[i]);
}

int region_parts(const node *image, clf_box parts[MAX_PIECES])
{
    int count = 1;
    parts[0] = image->region;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        span halves[2];
        int64_t first;
        const int half_count =
            split(span_of(&image->region, axis), image->shape.extent[axis], halves, &first);
        for (int i = count * half_count; i-- > 0;) {
            parts[i] = parts[i % count];
            set_span(&parts[i], axis, halves[i / count]);
        }
        count *= half_count;
    }
    return count;
}

clf_box region_locate(const node *image, const clf_box *part)
{
    clf_box located = *part;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t begin = image->region.origin[axis];
        located.origin[axis] =
            begin + clf_modulo(part->origin[axis] - begin, image->shape.extent[axis]);
    }
    return located;
}

piece stage_piece(const stage *s, const clf_box *out)
{
    piece boxes = {.out = *out};
    for (int port = 0; port < s->input_count; port++) {
        for (int axis = 0; s->in[port] && axis < CLF_AXES; axis++) {
            const int64_t length = s->in[port]->shape.extent[axis];
            span in = dependency(s, port, axis, span_of(out, axis));
            /* With the whole axis at hand nothing sticks out, so the kernel wraps by itself. */
            if (s->in[port]->region.extent[axis] == length && (in.begin < 0 || in.end > length))
                in = (span){0, length};
            set_span(&boxes.in[port], axis, in);
        }
    }
    return boxes;
}
