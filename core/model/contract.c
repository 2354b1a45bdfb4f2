/* Checks a stage against the plugin contract: its inputs before `configure` runs, and what
 * `configure` has declared afterwards. The layers above rely on these checks. */
#include "internal.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* An image that plugin code reads on the host has at most this many samples. */
    MAX_VALUES = 1 << 24,
    MAX_MIXED_CHANNELS = 16,
    MAX_NUMBERS = 64,
};

static void check_input(plugin_call *pc, const clf_port *port, const clf_shape *shape)
{
    if (port->types && !(port->types & CLF_TYPE_BIT(shape->type))) {
        clf_type usable = port->types & CLF_TYPE_BIT(CLF_F32) ? CLF_F32 : CLF_I32;
        while (usable > CLF_U8 && !(port->types & CLF_TYPE_BIT(usable)))
            usable--;
        plugin_call_fail(pc, CLF_ERROR_IMAGE,
                         "the input '%s' cannot be %s; put convert type=%s before it", port->name,
                         clf_type_name(shape->type), clf_type_name(usable));
    }
    const bool has_too_few = shape->channels < port->min_channels;
    if (has_too_few || (port->max_channels && shape->channels > port->max_channels))
        plugin_call_fail(pc, CLF_ERROR_IMAGE,
                         "the input '%s' has %" PRId64 " channels, but takes at %s %" PRId64,
                         port->name, shape->channels, has_too_few ? "least" : "most",
                         has_too_few ? port->min_channels : port->max_channels);
}

void check_inputs(plugin_call *pc)
{
    const stage *s = pc->stage;
    for (int port = 0; port < s->ports.input_count; port++)
        if (s->ports.in[port])
            check_input(pc, &s->filter->about.inputs[port], &s->ports.in[port]->shape);
}

channel_list check_channel_list(plugin_call *pc, const node *image, const int64_t *channels,
                                size_t count)
{
    const int64_t all = image ? image->shape.channels : 0;
    bool *is_listed = clf_allocate(&pc->api, (size_t)all, sizeof *is_listed);
    int64_t *copy = clf_allocate(&pc->api, (size_t)all, sizeof *copy);
    bool is_valid = is_listed && copy && channels && count > 0 && count <= (size_t)all;
    for (size_t i = 0; is_valid && i < count; i++) {
        is_valid = channels[i] >= 0 && channels[i] < all && !is_listed[channels[i]];
        if (is_valid)
            is_listed[copy[i] = channels[i]] = true;
    }
    if (!is_valid)
        plugin_call_fail(pc, CLF_ERROR_PLUGIN,
                         "it lists no channel, one that does not exist, or one twice");
    return plugin_call_has_failed(pc) ? (channel_list){0} : (channel_list){copy, (int64_t)count};
}

void check_replacement(plugin_call *pc, channel_list replaced)
{
    const stage *s = pc->stage;
    const clf_shape *whole = &s->given[0]->shape, *own = pc->out[0];
    if (s->filter->about.pointwise || own->type != whole->type || !same_extents(own, whole) ||
        own->channels != replaced.count)
        plugin_call_fail(pc, CLF_ERROR_PLUGIN,
                         "to replace channels, it must not be pointwise, and must give as many "
                         "with the input's type and extents");
}

static bool is_too_large_for_host(const clf_shape *shape)
{
    return clf_volume(shape->extent) * shape->channels > MAX_VALUES;
}

static bool has_each_axis_once(const clf_reach *reach)
{
    bool is_followed[CLF_AXES] = {false};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int followed = output_axis_of(reach, axis);
        if (followed < 0 || followed >= CLF_AXES || is_followed[followed])
            return false;
        is_followed[followed] = true;
    }
    return true;
}

static void check_reach(plugin_call *pc, int port)
{
    const stage *s = pc->stage;
    const clf_reach *reach = &s->ports.reach[port];
    const clf_shape *shape = &s->ports.in[port]->shape;
    if (reach->access == CLF_ACCESS_VALUES && is_too_large_for_host(shape))
        plugin_call_fail(pc, CLF_ERROR_IMAGE,
                         "the input '%s' (%s) is past the limit of 2^24 samples",
                         s->filter->about.inputs[port].name, describe_shape(shape).chars);
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (reach->halo[axis] < 0 || llabs(reach->offset[axis]) > CLF_MAX_EXTENT ||
            clf_min(reach->step[axis], reach->divisor[axis]) < 1 ||
            clf_max(reach->step[axis], reach->divisor[axis]) > CLF_MAX_EXTENT)
            plugin_call_fail(pc, CLF_ERROR_PLUGIN,
                             "it declares an impossible halo, offset or scale");
    if (!has_each_axis_once(reach) || (reach_turns(reach) && s->filter->about.pointwise))
        plugin_call_fail(pc, CLF_ERROR_PLUGIN, "it declares an impossible flip or transposition");
}

static void check_pointwise(plugin_call *pc)
{
    const stage *s = pc->stage;
    const clf_shape *first = pc->in[0];
    check_broadcast(pc);
    if (s->filter->about.mixes_channels && first->channels > MAX_MIXED_CHANNELS)
        plugin_call_fail(pc, CLF_ERROR_IMAGE, "it takes at most %d channels", MAX_MIXED_CHANNELS);
    if (pc->out[0]->channels != first->channels || s->number_count > MAX_NUMBERS)
        plugin_call_fail(pc, CLF_ERROR_PLUGIN,
                         "a pointwise filter keeps the channels, and has at most %d numbers",
                         MAX_NUMBERS);
}

static void check_reduction(plugin_call *pc)
{
    const wiring *ports = &pc->stage->ports;
    const clf_filter *about = &pc->stage->filter->about;
    const clf_reach *reach = &ports->reach[0];
    bool reads_own_box = reach->access == CLF_ACCESS_WINDOW && !reach_turns(reach);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        reads_own_box &= reach->halo[axis] == 0 && reach->offset[axis] == 0 &&
                         reach->step[axis] == reach->divisor[axis];
        if (!ports->reduces->along[axis] && pc->out[0]->extent[axis] != pc->in[0]->extent[axis])
            plugin_call_fail(pc, CLF_ERROR_PLUGIN,
                             "a reduction keeps its input's extents along the other axes");
    }
    if (!reads_own_box || ports->output_count != 1 || !about->variants->name)
        plugin_call_fail(pc, CLF_ERROR_PLUGIN,
                         "a reduction has kernels of its own, one output, and no window on its "
                         "first input");
}

static void check_stencil(plugin_call *pc)
{
    const clf_reach *reach = pc->reach[0];
    bool is_plain = reach->access == CLF_ACCESS_WINDOW && !reach_turns(reach) &&
                    same_extents(pc->out[0], pc->in[0]) &&
                    pc->out[0]->channels == pc->in[0]->channels;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        is_plain &= reach->offset[axis] == 0 && reach->step[axis] == reach->divisor[axis];
        if (reach->halo[axis] < 0 || reach->halo[axis] > MAX_STENCIL_RADIUS)
            plugin_call_fail(pc, CLF_ERROR_USAGE,
                             "a stencil's radius must be from 0 to %d, not %" PRId64,
                             MAX_STENCIL_RADIUS, reach->halo[axis]);
    }
    if (!is_plain)
        plugin_call_fail(pc, CLF_ERROR_PLUGIN,
                         "a stencil calls clf_set_window, and keeps the extents and the channels");
}

/* Returns whether any part of a stage's output is computed only together with all the rest. */
static bool is_made_whole(const wiring *ports)
{
    bool is_whole = ports->reduces != NULL;
    for (int axis = 0; is_whole && axis < CLF_AXES; axis++)
        is_whole = ports->reduces->along[axis] || ports->out[0]->shape.extent[axis] == 1;
    return is_whole || !ports->is_tileable;
}

void check_declarations(plugin_call *pc)
{
    const stage *s = pc->stage;
    if (s->ports.reduces)
        check_reduction(pc);
    if (s->filter->about.on_host && s->ports.is_tileable)
        plugin_call_fail(pc, CLF_ERROR_PLUGIN, "to run on the host, it must have no window");
    if (s->ports.reach[0].only_for_tiles)
        plugin_call_fail(pc, CLF_ERROR_PLUGIN, "its first input cannot be only for tiles");
    if (s->filter->about.stencil)
        check_stencil(pc);
    if (s->filter->about.pointwise)
        check_pointwise(pc);
    for (int port = 0; port < s->ports.input_count; port++)
        if (s->ports.in[port])
            check_reach(pc, port);
    for (int port = 0; port < s->ports.output_count; port++) {
        clf_error fault;
        if (shape_check(pc->out[port], &fault))
            plugin_call_fail(pc, fault.status, "%s", fault.message);
        if (!same_extents(pc->out[port], pc->out[0]))
            plugin_call_fail(pc, CLF_ERROR_PLUGIN, "its outputs differ in their extents");
    }
    if (s->filter->about.report && (!is_made_whole(&s->ports) || is_too_large_for_host(pc->out[0])))
        plugin_call_fail(
            pc, CLF_ERROR_PLUGIN,
            "to report, it must have a small output, and have no window or reduce along all axes");
}
