/* Erosion and dilation in plain C, against which the kernels are checked. */
#include "morphology.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double extreme_at(const clf_array *in, clf_site centre, const footprint *shape,
                         clf_border border, bool dilates)
{
    double extreme = dilates ? -INFINITY : INFINITY;
    for (const chord *c = shape->chords; c < shape->chords + shape->chord_count; c++) {
        for (int64_t x = c->start[CLF_X]; x < c->start[CLF_X] + c->length; x++) {
            const clf_site site = clf_site_plus(centre, x, c->start[CLF_Y], c->start[CLF_Z]);
            const double sample = clf_array_read(in, site, border);
            if (isnan(sample) || (dilates ? sample > extreme : sample < extreme))
                extreme = sample;
        }
    }
    return extreme;
}

/* Returns the stage's border, with the value that a sample of the input's type would hold. */
static clf_border stored_border(const clf_stage *stage)
{
    clf_border border = clf_stage_border(stage);
    double value = border.value;
    uint32_t sample;
    stage->core->from_double(stage->in[0]->type, &value, &sample, 1);
    stage->core->to_double(stage->in[0]->type, &sample, &value, 1);
    border.value = (float)value;
    return border;
}

static void apply_chords(const clf_stage *stage, const footprint *shape, bool dilates,
                         const clf_array *image)
{
    const size_t count = (size_t)clf_array_count(image);
    const clf_border border = stored_border(stage);
    clf_array before = *image;
    before.samples = calloc(count, sizeof(double));
    if (!before.samples) {
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
        return;
    }
    memcpy(before.samples, image->samples, count * sizeof(double));
    for (int64_t i = 0; i < (int64_t)count; i++)
        image->samples[i] = extreme_at(&before, clf_array_site(image, i), shape, border, dilates);
    free(before.samples);
}

void reference_step(const clf_stage *stage, const clf_array *in, bool dilates,
                    const clf_array *image)
{
    const morphology *m = stage->state;
    footprint shape, line;
    if (!make_footprint(stage, m->has_image ? in[FOOTPRINT_PORT].samples : NULL, dilates, &shape))
        return;
    if (!shape.is_box)
        apply_chords(stage, &shape, dilates, image);
    for (int axis = 0; shape.is_box && axis < CLF_AXES; axis++) {
        if (make_box_footprint(stage, line_of(shape.bounds, axis), &line))
            apply_chords(stage, &line, dilates, image);
        free(line.chords);
    }
    free(shape.chords);
}
