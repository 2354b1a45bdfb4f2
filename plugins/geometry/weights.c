/* The windows and weights of `resize` and `bin`. Those of `resize` agree with Pillow's. */
#include "resize.h"
#include "shared.h"

#include <math.h>

#define PI 3.14159265358979323846

/* Returns how far a method's curve reaches to each side, before it is widened for shrinking. */
static double radius_of(resize_method method)
{
    return method == LANCZOS ? 3 : method == CUBIC ? 2 : 1;
}

static double sinc(double x)
{
    return x == 0 ? 1 : sin(PI * x) / (PI * x);
}

/* The cubic is that of Catmull and Rom. */
static double curve(resize_method method, double distance)
{
    const double x = fabs(distance);
    if (x >= radius_of(method))
        return 0;
    if (method == CUBIC)
        return x < 1 ? 1 + x * x * (1.5 * x - 2.5) : -0.5 * (x - 1) * (x - 2) * (x - 2);
    return method == LANCZOS ? sinc(x) * sinc(x / 3) : 1 - x;
}

/* Returns how far a window reaches to each side of its centre, in the input's samples. */
static double reach_of(const resize_line *line)
{
    return radius_of(line->method) * fmax(line->step, 1);
}

resize_line line_of_blocks(int64_t from, int64_t factor)
{
    /* The weights are a power of two, so sums of integers stay exact and those of floats cannot
     * overflow. One division at the end then rounds once. */
    const double weight = exp2(-ceil(log2((double)factor)));
    return (resize_line){.method = BLOCK_MEAN,
                         .from = from,
                         .to = from / factor,
                         .step = (double)factor,
                         .taps = factor,
                         .divisor = weight * (double)factor};
}

resize_line line_of_resize(const clf_stage *stage, resize_method method, int64_t from, int64_t to)
{
    if (from == to)
        return line_of_blocks(from, 1);
    resize_line line = {method, from, to, (double)from / (double)to, .taps = 1, .divisor = 1};
    if (method != NEAREST) {
        line.taps = clf_min((int64_t)ceil(2 * reach_of(&line)), from);
        return line;
    }
    /* Pillow adds up its steps, and the rounding of that sum decides where a tie goes. */
    line.nearest = clf_allocate(stage, (size_t)to, sizeof *line.nearest);
    double centre = line.step / 2;
    for (int64_t i = 0; line.nearest && i < to; i++) {
        line.nearest[i] = (int32_t)clf_min((int64_t)centre, from - 1);
        centre += line.step;
    }
    return line;
}

/* Returns the first input whose centre lies more than `offset` past an output's centre. */
static int64_t input_past(const resize_line *line, int64_t at, double offset)
{
    const double centre = ((double)at + 0.5) * line->step;
    return clf_min(clf_max((int64_t)floor(centre + offset + 0.5), 0), line->from);
}

int64_t window_start(const resize_line *line, int64_t at)
{
    if (line->nearest)
        return line->nearest[at];
    if (line->method == BLOCK_MEAN)
        return at * line->taps;
    return clf_min(input_past(line, at, -reach_of(line)), line->from - line->taps);
}

/* Returns the weight of an input for an output, before the weights are scaled to sum to 1. */
static double raw_weight(const resize_line *line, int64_t at, int64_t input)
{
    const double distance = (double)input + 0.5 - ((double)at + 0.5) * line->step;
    return curve(line->method, distance / fmax(line->step, 1));
}

void window_weights(const resize_line *line, int64_t at, float *weights, int64_t stride)
{
    if (line->method == BLOCK_MEAN || line->method == NEAREST) {
        for (int64_t tap = 0; tap < line->taps; tap++)
            weights[tap * stride] = (float)(line->divisor / (double)line->taps);
        return;
    }
    /* At an edge the window is cut short, and the remaining weights make up for that. */
    const int64_t start = window_start(line, at), first = input_past(line, at, -reach_of(line));
    const int64_t end = clf_min(input_past(line, at, reach_of(line)), start + line->taps);
    double sum = 0;
    for (int64_t input = first; input < end; input++)
        sum += raw_weight(line, at, input);
    for (int64_t input = start; input < start + line->taps; input++) {
        const bool is_used = input >= first && input < end;
        const float weight = (float)(raw_weight(line, at, input) / sum);
        weights[(input - start) * stride] = !is_used ? UNUSED_TAP : weight == 0 ? 0 : weight;
    }
}
