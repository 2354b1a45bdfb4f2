/* Configures a stage from the taps of each axis, and holds the C reference of all three filters. */
#include "separable.h"

#include <stdlib.h>
#include <string.h>

/* Each new length of a folded line compiles a new GPU kernel, so a line is folded only if its
 * radius is above this, and above twice the image's length. */
enum { MAX_UNFOLDED_RADIUS = 128 };

static const double one = 1;
const line_filter identity_line = {
    .defined = {&one, 1, 0}, .applied = {&one, 1, 0}, .is_box = true};

bool is_identity(const line_filter *line)
{
    return line->applied.count == 1 && line->applied.weights[0] == 1 && line->recursive_sigma == 0;
}

double sum_of(taps line)
{
    double sum = 0;
    for (int64_t i = 0; i < line.count; i++)
        sum += line.weights[i];
    return sum;
}

static int64_t radius_of(taps line)
{
    return clf_max(line.before, line.count - 1 - line.before);
}

/* Adds together the taps that the border rule always puts on the same sample. A window far longer
 * than the image then costs no more than one that just covers it. */
static taps fold(const clf_stage *stage, taps line, int mode, int64_t length)
{
    const int64_t period = clf_border_period(mode, length);
    const int64_t count = period ? period : 2 * length + 1, before = count / 2;
    double *weights = clf_allocate(stage, (size_t)count, sizeof *weights);
    if (!weights)
        return line;
    for (int64_t i = 0; i < line.count; i++) {
        const int64_t position = i - line.before + before;
        weights[period ? clf_modulo(position, period) : clf_min(clf_max(position, 0), count - 1)] +=
            line.weights[i];
    }
    return (taps){weights, count, before};
}

void configure_lines(clf_stage *stage, const line_filter given[CLF_AXES])
{
    line_filter *lines = stage->state = clf_allocate(stage, CLF_AXES, sizeof *lines);
    if (!lines)
        return;
    const clf_border border = clf_stage_border(stage);
    int64_t halo[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        line_filter *line = &lines[axis];
        *line = given[axis];
        line->applied = line->defined;
        halo[axis] = radius_of(line->defined);
        const int64_t length = stage->in[0]->extent[axis];
        if (halo[axis] > clf_max(2 * length, MAX_UNFOLDED_RADIUS) && line->recursive_sigma == 0) {
            line->applied = fold(stage, line->defined, border.mode, length);
            line->is_box = false;
        }
    }
    clf_set_window(stage, 0, halo, border);
}

/* Filters in place a line of `length` samples that lie `stride` apart. `extended` is scratch memory
 * for the line with its borders. */
static void reference_line(taps line, clf_border border, double *samples, int64_t stride,
                           int64_t length, double *extended)
{
    for (int64_t i = 0; i < length + line.count - 1; i++) {
        const int64_t index = clf_border_index(border.mode, i - line.before, length);
        extended[i] = index < 0 ? border.value : samples[index * stride];
    }
    for (int64_t i = 0; i < length; i++) {
        double sum = 0;
        for (int64_t t = 0; t < line.count; t++)
            sum += line.weights[t] * extended[i + t];
        samples[i * stride] = sum;
    }
}

void apply_lines(const clf_stage *stage, const line_filter lines[CLF_AXES], const clf_array *in,
                 const clf_array *out)
{
    const int64_t count = clf_array_count(out);
    memcpy(out->samples, in->samples, (size_t)count * sizeof(double));
    clf_border border = clf_stage_border(stage);
    int64_t stride = count;
    for (int axis = CLF_Z; axis >= CLF_X; axis--) {
        const taps line = lines[axis].defined;
        const int64_t length = out->extent[axis];
        stride /= length;
        double *extended = calloc((size_t)(length + line.count), sizeof *extended);
        if (!extended) {
            clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
            return;
        }
        for (int64_t i = 0; i < count / length; i++)
            reference_line(line, border, out->samples + i / stride * stride * length + i % stride,
                           stride, length, extended);
        free(extended);
        if (!lines[axis].keeps_border)
            border.value = (float)(border.value * sum_of(line));
    }
}

void reference_lines(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    apply_lines(stage, stage->state, in, out);
}
