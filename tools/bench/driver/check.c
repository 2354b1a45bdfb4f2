/* Compares clfilter's answers with the expected ones. */
#include "check.h"

#include <math.h>
#include <string.h>

double full_scale(clf_type type)
{
    if (clf_type_is_float(type))
        return 1;
    return type == CLF_U8 ? UINT8_MAX : UINT16_MAX;
}

clf_image part_of(const clf_image *image, const clf_box *box)
{
    clf_image part = *image;
    part.data = (char *)image->data + box->origin[CLF_X] * image->x_stride +
                box->origin[CLF_Y] * image->y_stride + box->origin[CLF_Z] * image->z_stride;
    part.width = box->extent[CLF_X];
    part.height = box->extent[CLF_Y];
    part.depth = box->extent[CLF_Z];
    return part;
}

static double sample_at(const clf_image *image, clf_site site)
{
    const clf_box pixel = {.origin = {site.at[CLF_X], site.at[CLF_Y], site.at[CLF_Z]}};
    const char *first_channel = part_of(image, &pixel).data;
    double value;
    clf_samples_to_double(image->type, first_channel + site.channel * image->channel_stride, &value,
                          1);
    return value;
}

double largest_difference(const clf_image *actual, const clf_image *exact)
{
    const bool is_float = clf_type_is_float(actual->type);
    const double rounding = is_float ? 0 : 0.5;
    const clf_array shape = {.extent = {actual->width, actual->height, actual->depth},
                             .channels = actual->channels};
    double largest = 0;
    for (int64_t i = 0; i < clf_array_count(&shape); i++) {
        const clf_site site = clf_array_site(&shape, i);
        const double got = sample_at(actual, site);
        double wanted = sample_at(exact, site);
        if (!is_float)
            wanted = fmin(fmax(wanted, 0), full_scale(actual->type));
        largest = isnan(got) ? INFINITY : fmax(largest, fabs(got - wanted) - rounding);
    }
    return largest / full_scale(actual->type);
}

double largest_difference_of_rounded(const clf_image *actual, const clf_image *expected,
                                     int allowed_steps)
{
    const bool is_float = clf_type_is_float(actual->type);
    const clf_array shape = {.extent = {actual->width, actual->height, actual->depth},
                             .channels = actual->channels};
    double largest = 0;
    for (int64_t i = 0; i < clf_array_count(&shape); i++) {
        const clf_site site = clf_array_site(&shape, i);
        const double wanted = sample_at(expected, site),
                     gap = fabs(sample_at(actual, site) - wanted);
        const double error = is_float ? gap / fmax(fabs(wanted), 1) : gap - allowed_steps;
        largest = isnan(error) ? INFINITY : fmax(largest, error);
    }
    return largest;
}

clf_status run_unfused(const bench *b, const char *pipeline, images inputs, clf_image *expected,
                       clf_error *err)
{
    const clf_plan_options options = {.tuning = b->tuning, .unfused = true};
    const clf_image *outputs[] = {expected};
    clf_plan *plan;
    CLF_TRY(plan_text(b->ctx, pipeline, inputs.at, inputs.count, &options, &plan, err));
    clf_status status = clf_image_allocate(clf_plan_output(plan, 0), expected, err);
    if (!status)
        status = clf_plan_run(plan, inputs.at, inputs.count, outputs, 1, NULL, err);
    clf_plan_destroy(&plan);
    return status;
}

bool is_identical(const clf_image *a, const clf_image *b)
{
    return memcmp(a->data, b->data, clf_image_bytes(a)) == 0;
}
