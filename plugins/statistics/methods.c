/* The ways to choose a threshold: Otsu's (1979), the triangle of Zack, Rogers and Latt (1977), and
 * Li and Tam's iteration for the least cross entropy (1998).
 *
 * Each rounds where scikit-image does, because a score's peak can be so flat that rounding decides
 * which bin wins.
 */
#include "statistics.h"

#include <math.h>

enum { MAX_LI_STEPS = 1000 };

/* Returns the value after which Otsu's method splits. The weights are floats. The means are floats
 * too for an image of floats, and otherwise doubles. */
static double otsu(const clf_stage *stage, const distribution *d, bool is_float)
{
    distribution above; /* Atom i has the mean and the weight of the atoms from i on. */
    if (!reserve_distribution(stage, d->size, &above))
        return NAN;
    float weight = 0;
    double moment = 0;
    for (size_t i = d->size; i-- > 0;) {
        const double term = (float)d->atoms[i].count * d->atoms[i].value;
        weight += (float)d->atoms[i].count;
        moment = is_float ? (float)moment + (float)term : moment + term;
        above.atoms[i] = (atom){is_float ? (float)moment / weight : moment / weight, weight};
    }
    size_t best = 0;
    double best_score = -1;
    weight = 0;
    moment = 0;
    for (size_t i = 0; i + 1 < d->size; i++) {
        const double term = (float)d->atoms[i].count * d->atoms[i].value;
        weight += (float)d->atoms[i].count;
        moment = is_float ? (float)moment + (float)term : moment + term;
        const atom upper = above.atoms[i + 1];
        const float pairs = weight * (float)upper.count;
        const float float_gap = (float)moment / weight - (float)upper.value;
        const double gap = moment / weight - upper.value;
        const double score = is_float ? pairs * (float_gap * float_gap) : pairs * (gap * gap);
        if (score > best_score) {
            best_score = score;
            best = i;
        }
    }
    free_distribution(&above);
    return d->atoms[best].value;
}

/* The values of the atoms are the numbers of their bins, and so is the result. A line joins the
 * peak to the end of the longer tail, and the bin whose count lies farthest below it wins. */
static double triangle(const distribution *d)
{
    const atom *first = d->atoms, *last = d->atoms + d->size - 1, *peak = first;
    for (const atom *a = first; a <= last; a++)
        peak = a->count > peak->count ? a : peak;
    const bool is_upper = peak->value - first->value < last->value - peak->value;
    const int direction = is_upper ? -1 : 1;
    const atom *end = is_upper ? last : first, *next = end;
    const double width = fabs(peak->value - end->value);
    const double length = sqrt(peak->count * peak->count + width * width);
    double best = end->value, best_distance = -INFINITY;
    for (int step = 0; step < width; step++) {
        const double bin = end->value + step * direction;
        const double count = next->value == bin ? next->count : 0;
        next += count > 0 ? direction : 0;
        const double rise = peak->count / length * step, height = width / length * count;
        if (rise - height > best_distance) {
            best_distance = rise - height;
            best = bin;
        }
    }
    return best;
}

/* Li's method computes in doubles for integers, and otherwise in the image's type. */
typedef struct arithmetic {
    const clf_stage *stage;
    clf_type type;
} arithmetic;

static double settle(arithmetic a, double value)
{
    return clf_type_is_float(a.type) ? rounded_to(a.stage, a.type, value) : value;
}

/* Returns the mean of the atoms whose values are above `least` and at most `most`. */
static double mean_between(arithmetic a, const distribution *d, double least, double most)
{
    double count = 0, sum = 0;
    for (const atom *at = d->atoms; at < d->atoms + d->size; at++) {
        const double weight = clf_type_is_float(a.type) ? at->count : (float)at->count;
        if (at->value > least && at->value <= most) {
            count += weight;
            sum += weight * at->value;
        }
    }
    return settle(a, sum / count);
}

/* The method takes logarithms, so it works on the distances from the least sample. It stops when a
 * step is at most half the least distance between two values. */
static double li(arithmetic a, const distribution *samples)
{
    const double least = samples->atoms[0].value;
    distribution d;
    if (!reserve_distribution(a.stage, samples->size, &d))
        return NAN;
    for (size_t i = 0; i < samples->size; i++)
        add_atom(&d, settle(a, samples->atoms[i].value - least), samples->atoms[i].count);
    double least_step = clf_type_is_float(a.type) ? INFINITY : 1;
    for (size_t i = 1; i < d.size; i++)
        least_step = fmin(least_step, d.atoms[i].value - d.atoms[i - 1].value);
    const double tolerance = settle(a, least_step / 2);
    double next = mean_between(a, &d, -1, INFINITY), current = -2 * tolerance;
    for (int i = 0; i < MAX_LI_STEPS && fabs(next - current) > tolerance; i++) {
        current = next;
        const double below = mean_between(a, &d, -1, current);
        const double above = mean_between(a, &d, current, INFINITY);
        if (below == 0)
            break;
        next = settle(a, settle(a, below - above) /
                             settle(a, settle(a, log(below)) - settle(a, log(above))));
    }
    free_distribution(&d);
    return settle(a, next + least);
}

static double centre_of(const edges *e, int bin)
{
    return rounded_to(e->stage, e->type,
                      rounded_to(e->stage, e->type, e->at[bin] + e->at[bin + 1]) / 2);
}

double threshold_between_edges(int method, const edges *e, const double counts[EDGE_BINS])
{
    atom atoms[EDGE_BINS];
    distribution d = {atoms, 0};
    for (int bin = 0; bin < EDGE_BINS; bin++)
        add_atom(&d, method == METHOD_OTSU ? centre_of(e, bin) : bin, counts[bin]);
    if (d.size == 0)
        return NAN;
    if (e->at[0] == e->at[EDGE_BINS])
        return e->at[0];
    return method == METHOD_OTSU ? otsu(e->stage, &d, true) : centre_of(e, (int)triangle(&d));
}

double find_threshold(const clf_stage *stage, int method, clf_type type, const distribution *d)
{
    if (d->size < 2)
        return d->size ? d->atoms[0].value : NAN;
    if (method == METHOD_LI)
        return li((arithmetic){stage, type}, d);
    if (!clf_type_is_float(type))
        return method == METHOD_OTSU ? otsu(stage, d, false) : triangle(d);
    edges e;
    double counts[EDGE_BINS] = {0};
    find_edges(stage, type, d->atoms[0].value, d->atoms[d->size - 1].value, &e);
    for (size_t i = 0; i < d->size; i++)
        counts[bin_of(&e, d->atoms[i].value)] += d->atoms[i].count;
    return threshold_between_edges(method, &e, counts);
}
