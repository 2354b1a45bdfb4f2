#include "compare.h"

#include <clfilter/arrays.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

static size_t sample_count(const clf_image *image)
{
    return clf_image_bytes(image) / clf_type_size(image->type);
}

static double sample_at(const clf_image *image, size_t index)
{
    double value;
    clf_samples_to_double(
        image->type, (const char *)image->data + index * clf_type_size(image->type), &value, 1);
    return value;
}

static clf_site site_of(const clf_image *image, size_t index)
{
    const clf_array array = {.extent = {image->width, image->height, image->depth},
                             .channels = image->channels};
    return clf_array_site(&array, (int64_t)index);
}

/* The box may reach past the image's edges, and then goes on at the far side. */
bool box_holds(const clf_box *box, const clf_image *image, size_t sample)
{
    const clf_site site = site_of(image, sample);
    const int64_t lengths[CLF_AXES] = {image->width, image->height, image->depth};
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (clf_modulo(site.at[axis] - box->origin[axis], lengths[axis]) >= box->extent[axis])
            return false;
    return true;
}

double largest_magnitude(const clf_image *image)
{
    double largest = 0;
    for (size_t i = 0, count = sample_count(image); i < count; i++) {
        const double value = fabs(sample_at(image, i));
        largest = isfinite(value) ? fmax(largest, value) : largest;
    }
    return largest;
}

static bool agrees(double actual, double expected, clf_type type, allowance allowed)
{
    double rounding = 0.5, stored;
    float sample;
    clf_samples_from_double(type, &expected, &sample, 1);
    clf_samples_to_double(type, &sample, &stored, 1);
    if (actual == stored || (isnan(actual) && isnan(stored)))
        return true;
    if (clf_type_is_float(type))
        rounding = type == CLF_F16 ? fmax(fabs(expected), 0x1p-14) * 0x1p-11 : 0;
    return fabs(actual - expected) <= allowed.absolute + allowed.roundings * rounding;
}

/* The first sample from `index` on that may differ. Equal bits are passed over quickly. */
static size_t next_suspect(const clf_image *a, const clf_image *b, size_t index, size_t count)
{
    const size_t size = clf_type_size(a->type);
    for (size_t run = 4096; a->type == b->type && run; run /= 64)
        while (index + run <= count &&
               !memcmp((char *)a->data + index * size, (char *)b->data + index * size, run * size))
            index += run;
    return index;
}

clf_status compare(const clf_image *actual, const clf_image *expected, const clf_box *box,
                   allowance allowed, const char *what, clf_error *err)
{
    const size_t count = sample_count(actual);
    for (size_t i = 0; (i = next_suspect(actual, expected, i, count)) < count; i++) {
        const double got = sample_at(actual, i), wanted = sample_at(expected, i);
        if (agrees(got, wanted, actual->type, allowed) || (box && !box_holds(box, actual, i)))
            continue;
        const clf_site site = site_of(actual, i);
        return MISMATCH(
            err,
            "%s: at %" PRId64 ",%" PRId64 ",%" PRId64 ", channel %" PRId64 ", %.9g should be %.9g",
            what, site.at[CLF_X], site.at[CLF_Y], site.at[CLF_Z], site.channel, got, wanted);
    }
    return CLF_OK;
}
