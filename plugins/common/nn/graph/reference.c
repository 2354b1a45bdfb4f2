/* A network in plain C. This follows the operations as the front end added them, so comparing a
 * device with it checks the fusion too. */
#include "network.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double *pixel_of(const clf_array *array, const int64_t at[CLF_AXES])
{
    const int64_t row = at[CLF_Z] * array->extent[CLF_Y] + at[CLF_Y];
    return array->samples + (row * array->extent[CLF_X] + at[CLF_X]) * array->channels;
}

/* ---- Pointwise operations ----------------------------------------------------------------- */

static double read_source(const tensor_source *s, const clf_array *from, clf_site site)
{
    int64_t channel = s->first_channel + (s->spreads ? 0 : site.channel);
    if (channel < 0 || channel >= s->channels)
        return 0;
    int64_t at[CLF_AXES] = {0}, in_block = 0;
    for (int axis = CLF_Z; axis >= CLF_X; axis--) {
        if (s->down[axis] == 0)
            continue;
        const int64_t place = clf_border_index(s->border.mode, site.at[axis] - s->before[axis],
                                               from->extent[axis] / s->down[axis] * s->up[axis]);
        if (place < 0)
            return s->border.value;
        at[axis] = place / s->up[axis] * s->down[axis];
        in_block = in_block * s->up[axis] + place % s->up[axis];
    }
    if (s->picks) {
        const pick *picked = &s->picks[in_block * s->channels + channel];
        for (int axis = 0; axis < CLF_AXES; axis++)
            at[axis] += picked->at[axis];
        channel = picked->channel;
    }
    return pixel_of(from, at)[channel];
}

static void compute_formula(const operation *op, const clf_array *tensors, clf_site site,
                            double *results)
{
    const channel_reduction reduction = op->pointwise.reduction;
    for (site.channel = 0; site.channel < op->pointwise.channels; site.channel++) {
        double samples[MAX_SOURCES];
        for (int i = 0; i < op->source_count; i++)
            samples[i] = read_source(&op->sources[i], &tensors[op->sources[i].tensor], site);
        const double value = formula_result(op->pointwise.formula, site.channel, samples);
        if (reduction == KEEP_CHANNELS || site.channel == 0)
            results[site.channel] = value;
        else
            *results = reduction == SUM_OF_CHANNELS ? *results + value : fmax(*results, value);
    }
}

/* ---- Conv layers -------------------------------------------------------------------------- */

/* Several sums run side by side, so that the additions need not wait for each other. The self-check
 * runs a whole network this way, and its user waits for it. */
static double dot(const float *weights, const double *patch, int64_t count)
{
    enum { SUMS = 8 };
    double sums[SUMS] = {0}, total = 0;
    int64_t i = 0;
    for (; i + SUMS <= count; i += SUMS)
#pragma GCC unroll 8
        for (int k = 0; k < SUMS; k++)
            sums[k] += weights[i + k] * patch[i + k];
    for (; i < count; i++)
        total += weights[i] * patch[i];
    for (int k = 0; k < SUMS; k++)
        total += sums[k];
    return total;
}

/* `patch` has room for the samples under all taps, in the order of one output's weights. */
static void convolve(const conv_layer *layer, const clf_array *from, clf_site site, double *patch,
                     double *results)
{
    const int64_t taps = tap_count(layer), length = layer->row_inputs * taps;
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t at[CLF_AXES], left = tap;
        bool is_inside = true;
        for (int axis = 0; axis < CLF_AXES; axis++) {
            const window w = layer->windows[axis];
            at[axis] = site.at[axis] * w.stride - w.before + left % w.size * w.dilation;
            is_inside &= at[axis] >= 0 && at[axis] < from->extent[axis];
            left /= w.size;
        }
        const double *pixel = is_inside ? pixel_of(from, at) : NULL;
        for (int64_t channel = 0; channel < from->channels; channel++)
            patch[channel * taps + tap] = pixel ? pixel[channel] : 0;
    }
    for (int64_t output = 0; output < layer->output_count; output++)
        results[output] = layer->outputs[output].bias +
                          dot(layer->weights + output * length,
                              patch + (layer->is_depthwise ? output * taps : 0), length);
}

/* ---- Resampling and statistics ------------------------------------------------------------ */

/* `room` can hold the weights of all three axes. */
static void resample(const resampling *how, const clf_array *from, clf_site site, double *room,
                     double *results)
{
    axis_taps taps[CLF_AXES];
    double *weights[CLF_AXES];
    int64_t count = 1;
    for (int axis = 0; axis < CLF_AXES; room += taps[axis++].count) {
        taps[axis] = taps_along(&how->axes[axis], from->extent[axis]);
        weigh_taps(&taps[axis], site.at[axis], weights[axis] = room);
        count *= taps[axis].count;
    }
    for (int64_t channel = 0; channel < from->channels; channel++)
        results[channel] = how->takes_maximum ? -INFINITY : 0;
    for (int64_t tap = 0; tap < count; tap++) {
        int64_t at[CLF_AXES], left = tap;
        double weight = 1;
        for (int axis = 0; axis < CLF_AXES; left /= taps[axis++].count) {
            const int64_t own = left % taps[axis].count;
            const int64_t place = first_tap(&taps[axis], site.at[axis]) + own * taps[axis].spacing;
            at[axis] = clf_border_index(CLF_NEAREST, place, from->extent[axis]);
            weight *= weights[axis][own];
        }
        const double *pixel = pixel_of(from, at);
        for (int64_t channel = 0; weight != 0 && channel < from->channels; channel++)
            results[channel] = how->takes_maximum ? fmax(results[channel], pixel[channel])
                                                  : results[channel] + weight * pixel[channel];
    }
}

static void find_moments(const moments *how, const clf_array *from, clf_site site, double *results)
{
    const double *samples = pixel_of(from, site.at);
    const int64_t pixels = clf_volume(from->extent) / (how->spans_depth ? 1 : from->extent[CLF_Z]);
    const int64_t size = how->group_size, count = pixels * size;
    for (int64_t first = 0; first < from->channels; first += size) {
        double mean = 0, variance = 0;
        for (int64_t i = 0; i < count; i++)
            mean += samples[i / size * from->channels + first + i % size] / (double)count;
        for (int64_t i = 0; i < count; i++)
            variance += pow(samples[i / size * from->channels + first + i % size] - mean, 2);
        for (int64_t channel = first; channel < first + size; channel++) {
            results[channel] = mean;
            results[clf_round_up(from->channels, PLANE) + channel] =
                1 / sqrt(variance / (double)count + how->epsilon);
        }
    }
}

/* ---- Networks ----------------------------------------------------------------------------- */

/* Returns how many doubles of working room an operation needs. */
static int64_t room_for(const operation *op, const clf_array *from)
{
    int64_t room = op->kind == OP_CONV ? from->channels * tap_count(&op->conv) : 1;
    for (int axis = 0; op->kind == OP_RESAMPLE && axis < CLF_AXES; axis++)
        room += taps_along(&op->resampling.axes[axis], from->extent[axis]).count;
    return room;
}

/* Computes the tensor of an operation that is no input. Returns false if out of memory. */
static bool compute(const operation *op, const clf_array *tensors, clf_array *out)
{
    const clf_array *from = &tensors[op->sources[op->kind == OP_CONV ? DIRECT : 0].tensor];
    *out = (clf_array){.channels = op->channels};
    memcpy(out->extent, op->extent, sizeof out->extent);
    const int64_t count = clf_array_count(out);
    out->samples = calloc((size_t)(count + room_for(op, from)), sizeof(double));
    for (int64_t i = 0; out->samples && i < count; i += out->channels) {
        const clf_site site = clf_array_site(out, i);
        double *results = out->samples + i, *room = out->samples + count;
        if (op->kind == OP_POINTWISE)
            compute_formula(op, tensors, site, results);
        else if (op->kind == OP_CONV)
            convolve(&op->conv, from, site, room, results);
        else if (op->kind == OP_RESAMPLE)
            resample(&op->resampling, from, site, room, results);
        else
            find_moments(&op->moments, from, site, results);
    }
    return out->samples;
}

static double work_of(const network *net, const operation *op)
{
    const double samples = (double)clf_volume(op->extent) * (double)op->channels;
    if (op->kind == OP_INPUT)
        return 0;
    if (op->kind == OP_POINTWISE)
        return (double)clf_volume(op->extent) * (double)op->pointwise.channels *
               op->pointwise.formula.count;
    if (op->kind == OP_CONV)
        return samples * (double)(op->conv.row_inputs * tap_count(&op->conv));
    const operation *from = tensor_of(net, op->sources[0].tensor);
    if (op->kind == OP_MOMENTS)
        return (double)clf_volume(from->extent) * (double)from->channels;
    double taps = 1;
    for (int axis = 0; axis < CLF_AXES; axis++)
        taps *= (double)taps_along(&op->resampling.axes[axis], from->extent[axis]).count;
    return samples * taps;
}

double reference_work(const network *net)
{
    double work = 0;
    for (int i = 0; i <= net->unfused->output; i++)
        work += work_of(net->unfused, tensor_of(net->unfused, i));
    return work;
}

void network_reference(const clf_stage *stage, const network *net, const clf_array *in,
                       const clf_array *out)
{
    net = net->unfused;
    clf_array *tensors = calloc((size_t)net->output + 1, sizeof *tensors);
    bool is_ok = tensors;
    for (int i = 0; is_ok && i <= net->output; i++) {
        if (tensor_of(net, i)->kind == OP_INPUT)
            tensors[i] = in[tensor_of(net, i)->port];
        else
            is_ok = compute(tensor_of(net, i), tensors, &tensors[i]);
    }
    if (is_ok && tensors[net->output].samples)
        memcpy(out->samples, tensors[net->output].samples,
               (size_t)clf_array_count(out) * sizeof(double));
    else
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
    for (int i = 0; tensors && i <= net->output; i++)
        if (tensor_of(net, i)->kind != OP_INPUT)
            free(tensors[i].samples);
    free(tensors);
}
