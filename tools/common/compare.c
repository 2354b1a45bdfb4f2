/* Compares a result with the expected one, allowing for the rounding of its sample type. */
#include "compare.h"

#include <clfilter/arrays.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Rounding to f16 errs by at most this share of the value, or of the smallest normal f16. */
#define HALF_ROUNDING        0x1p-11
#define SMALLEST_NORMAL_HALF 0x1p-14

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

/* Returns the largest error that storing `value` in this type can add to a float result. */
static double rounding_error(clf_type type, double value)
{
    if (type == CLF_F16)
        return fmax(fabs(value), SMALLEST_NORMAL_HALF) * HALF_ROUNDING;
    return clf_type_is_float(type) ? 0 : 0.5;
}

static bool agrees(double actual, double expected, clf_type type, allowance allowed)
{
    /* Storing the expected value also saturates it, as the kernel's store did. */
    double stored;
    float sample; /* has room for a sample of any type */
    clf_samples_from_double(type, &expected, &sample, 1);
    clf_samples_to_double(type, &sample, &stored, 1);
    if (actual == stored || (isnan(actual) && isnan(stored)))
        return true;
    return fabs(actual - expected) <=
           allowed.absolute + allowed.roundings * rounding_error(type, expected);
}

/* Returns the first sample from `index` on that may differ. It skips equal bits in spans of
 * 4096, 64 and 1 samples, which is much faster than converting each sample. */
static size_t skip_equal_samples(const clf_image *a, const clf_image *b, size_t index, size_t count)
{
    const size_t size = clf_type_size(a->type);
    for (size_t span = 4096; a->type == b->type && span; span /= 64)
        while (index + span <= count &&
               !memcmp((char *)a->data + index * size, (char *)b->data + index * size, span * size))
            index += span;
    return index;
}

clf_status compare(const clf_image *actual, const clf_image *expected, const clf_box *box,
                   allowance allowed, const char *what, clf_error *err)
{
    const size_t count = sample_count(actual);
    for (size_t i = 0; (i = skip_equal_samples(actual, expected, i, count)) < count; i++) {
        const double got = sample_at(actual, i), wanted = sample_at(expected, i);
        if (agrees(got, wanted, actual->type, allowed) || (box && !box_holds(box, actual, i)))
            continue;
        const clf_site site = site_of(actual, i);
        return MISMATCH(err,
                        "%s: at %" PRId64 ",%" PRId64 ",%" PRId64 ", channel %" PRId64
                        ", %.10g should be %.10g",
                        what, site.at[CLF_X], site.at[CLF_Y], site.at[CLF_Z], site.channel, got,
                        wanted);
    }
    return CLF_OK;
}
