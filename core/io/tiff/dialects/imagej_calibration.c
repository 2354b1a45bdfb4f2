/* ImageJ's density calibration, which says what an 8-bit or 16-bit value measures. The description
 * has the number of a function as "cf", and its coefficients as "c0" to "c4". */
#include "io/tiff/dialects/internal.h"

#include <math.h>

enum {
    LINE,
    QUADRATIC,
    CUBIC,
    QUARTIC,
    EXPONENTIAL,
    POWER,
    LOGARITHM,
    RODBARD,
    GAMMA_VARIATE,
    SHIFTED_LOGARITHM,
    INVERSE_RODBARD,
    EXPONENTIAL_WITH_OFFSET,
    GAUSSIAN,
    EXPONENTIAL_RECOVERY,
    NO_FUNCTION = 20,
    OPTICAL_DENSITY,
};

enum { MAX_COEFFICIENTS = 5 };

typedef struct calibration {
    double function;
    double c[MAX_COEFFICIENTS];
    bool clips_at_zero;
    bool
        is_inverted; /* The page stores white as 0, which the optical density takes into account. */
} calibration;

static calibration calibration_of(const char *description, const page_format *page)
{
    calibration found = {.function = imagej_real(description, "cf", NO_FUNCTION),
                         .clips_at_zero =
                             same_name(imagej_get(description, "zeroclip", "").chars, "true"),
                         .is_inverted = page->photometric == PHOTOMETRIC_MINISWHITE};
    for (int i = 0; i < MAX_COEFFICIENTS; i++)
        found.c[i] = imagej_real(description, (char[]){'c', (char)('0' + i), '\0'}, 0);
    const bool is_density = found.function == OPTICAL_DENSITY;
    const bool suits_page = page->samples == 1 && page->sample_format != SAMPLEFORMAT_IEEEFP &&
                            (page->bits == 8 || (page->bits == 16 && !is_density));
    if (!suits_page || (!is_density && isnan(imagej_real(description, "c1", NAN))))
        found.function = NO_FUNCTION;
    return found;
}

static bool is_known(double function)
{
    return function == OPTICAL_DENSITY ||
           (function >= LINE && function <= EXPONENTIAL_RECOVERY && function == floor(function));
}

static double polynomial(const double *c, int degree, double x)
{
    double sum = 0;
    for (int i = degree; i >= 0; i--)
        sum = sum * x + c[i];
    return sum;
}

/* Where a function has no finite value, ImageJ takes the stand-ins that appear here. */
static double evaluate(const calibration *curve, double x)
{
    const double *c = curve->c;
    switch ((int)curve->function) {
    case EXPONENTIAL: return c[0] * exp(c[1] * x);
    case POWER: return x == 0 ? 0 : c[0] * pow(x, c[1]);
    case LOGARITHM: return x == 0 ? -1000 * c[0] : c[0] * log(c[1] * x);
    case RODBARD: return c[3] + (c[0] - c[3]) / (1 + (x == 0 ? 0 : pow(x / c[2], c[1])));
    case GAMMA_VARIATE: return x <= c[0] ? 0 : c[1] * pow(x - c[0], c[2]) * exp((c[0] - x) / c[3]);
    case SHIFTED_LOGARITHM: return x <= c[2] ? NAN : c[0] + c[1] * log(x - c[2]);
    case INVERSE_RODBARD:
        return x < c[0] || x >= c[3] ? 0 : c[2] * pow((x - c[0]) / (c[3] - x), 1 / c[1]);
    case EXPONENTIAL_WITH_OFFSET: return c[0] * exp(-c[1] * x) + c[2];
    case GAUSSIAN: return c[0] + (c[1] - c[0]) * exp(-pow((x - c[2]) / c[3], 2) / 2);
    case EXPONENTIAL_RECOVERY: return c[0] * (1 - exp(-c[1] * x)) + c[2];
    case OPTICAL_DENSITY:
        return log10(UINT8_MAX / fmax(curve->is_inverted ? UINT8_MAX - x : x, 0.5));
    default: return polynomial(c, (int)curve->function - LINE + 1, x);
    }
}

static double measure(const calibration *curve, double held)
{
    const double value = evaluate(curve, held);
    return curve->clips_at_zero && value < 0 ? 0 : value;
}

static bool is_signed_16_bit(const page_format *page)
{
    return page->bits == 16 && page->sample_format == SAMPLEFORMAT_INT;
}

double imagej_measurement(const char *description, const page_format *page, double held)
{
    const calibration curve = calibration_of(description, page);
    if (is_known(curve.function))
        return measure(&curve, held);
    return is_signed_16_bit(page) ? held - IMAGEJ_SIGNED_OFFSET : held;
}

clf_status imagej_calibrate(const tiff_source *source, page_decoder *decoder, clf_error *err)
{
    const calibration curve = calibration_of(source->description, &decoder->page);
    if (curve.function == NO_FUNCTION)
        return CLF_OK;
    if (!is_known(curve.function)) {
        reader_warn(source->reader,
                    "its ImageJ calibration, cf=%g, is of no known kind, so the samples are read "
                    "as they are stored",
                    curve.function);
        return CLF_OK;
    }
    const bool is_signed = is_signed_16_bit(&decoder->page);
    const bool only_shifts = curve.function == LINE && curve.c[1] == 1 && !curve.clips_at_zero;
    if (only_shifts && curve.c[0] == (is_signed ? -IMAGEJ_SIGNED_OFFSET : 0))
        return CLF_OK;
    size_t count;
    float *table = add_calibration(source, decoder, &count);
    if (!table)
        return OUT_OF_MEMORY(err);
    for (size_t bits = 0; bits < count; bits++)
        table[bits] =
            (float)measure(&curve, (double)(is_signed ? bits ^ IMAGEJ_SIGNED_OFFSET : bits));
    /* This is how ImageJ saves signed 16-bit samples, such as those of a CT scan. */
    if (only_shifts && decoder->page.bits == 16 && curve.c[0] == -IMAGEJ_SIGNED_OFFSET)
        decoder->type = CLF_I16;
    return CLF_OK;
}
