/* Non-local means in plain C, straight from its formula. */
#include "nlm.h"

#include <math.h>
#include <stdlib.h>

/* NOT_FINITE stands in for NaN and infinity. The distance between a patch that holds it and one
 * that does not is above TOO_FAR, and such a patch is no match at all. */
#define NOT_FINITE 1e100
#define TOO_FAR    1e150

/* The image with its border, and the parameters that apply to it. */
typedef struct field {
    const nlm *n;
    const clf_array *samples;
    clf_border border;
} field;

/* Moves a site by offset number `index` of a window with this radius. Returns false if the window
 * has no such offset. */
static bool step_to(clf_site *site, const int64_t radius[CLF_AXES], int64_t index)
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        site->at[axis] += index % (2 * radius[axis] + 1) - radius[axis];
        index /= 2 * radius[axis] + 1;
    }
    return index == 0;
}

static double sample_at(const field *f, clf_site site)
{
    const double value = clf_array_read(f->samples, site, f->border);
    return isfinite(value) ? value : NOT_FINITE;
}

static double patch_distance(const field *f, clf_site p, clf_site q)
{
    double sum = 0;
    for (int64_t t = 0;; t++) {
        clf_site near_p = p, near_q = q;
        if (!step_to(&near_p, f->n->patch, t) || !step_to(&near_q, f->n->patch, t))
            return sum / f->n->patch_weight;
        double term = pow(sample_at(f, near_p) - sample_at(f, near_q), 2);
        for (int axis = 0; axis < CLF_AXES; axis++)
            term *= f->n->taps[llabs(near_p.at[axis] - p.at[axis])];
        sum += term;
    }
}

/* Returns the weighted mean around p, which is of the squares with rician=true. With center=max the
 * weights are kept relative to the largest, so that they cannot all underflow. */
static double weighted_mean(const field *f, clf_site p, double h)
{
    const int64_t *search = f->n->search, power = f->n->rician ? 2 : 1;
    const int64_t own = (2 * search[0] + 1) * (2 * search[1] + 1) * (2 * search[2] + 1) / 2;
    double sum = 0, weights = 0, nearest = f->n->center_max ? TOO_FAR : 0;
    for (int64_t offset = 0; offset <= 2 * own; offset++) {
        clf_site q = p;
        step_to(&q, search, offset);
        const double distance = offset == own ? INFINITY : patch_distance(f, p, q);
        if (distance < nearest) {
            sum *= exp((distance - nearest) / (h * h));
            weights *= exp((distance - nearest) / (h * h));
            nearest = distance;
        }
        const double weight = exp((nearest - distance) / (h * h));
        sum += weight * pow(sample_at(f, q), (double)power);
        weights += weight;
    }
    return (sum + pow(sample_at(f, p), (double)power)) / (weights + 1);
}

/* Returns whether a site lies inside both the cylinder and the mask, as far as the stage has
 * them. */
static bool is_inside(const nlm *n, const clf_array *in, clf_site site)
{
    const int64_t *size = in[IMAGE].extent, diameter = clf_min(size[CLF_X], size[CLF_Y]);
    const int64_t x = 2 * site.at[CLF_X] + 1 - size[CLF_X],
                  y = 2 * site.at[CLF_Y] + 1 - size[CLF_Y];
    if (n->cylinder && x * x + y * y > diameter * diameter)
        return false;
    if (!in[MASK].samples)
        return true;
    site.channel %= in[MASK].channels;
    return fabs(clf_array_read(&in[MASK], site, (clf_border){CLF_NEAREST})) > 0;
}

void reference_nlm(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const nlm *n = stage->state;
    const field f = {n, &in[IMAGE], clf_stage_border(stage)};
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const clf_site p = clf_array_site(out, i);
        if (!is_inside(n, in, p))
            continue;
        const double sigma = (n->sigmas ? n->sigmas : in[NOISE].samples)[p.channel];
        const double h = n->h > 0 ? n->h : n->h_per_sigma * sigma;
        out->samples[i] = in[IMAGE].samples[i];
        if (!(h > 0) || !isfinite(out->samples[i]))
            continue;
        const double mean = weighted_mean(&f, p, h);
        out->samples[i] = n->rician ? sqrt(fmax(mean - 2 * sigma * sigma, 0)) : mean;
    }
}
