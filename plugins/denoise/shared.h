/* The constants that the kernels of `denoise` and its C code share. This header is valid both as C
 * and as OpenCL C. The numbers are those of Open Image Denoise, whose networks were trained on
 * them.
 */
#ifndef DENOISE_SHARED_H
#define DENOISE_SHARED_H

/* The transfer functions, which bring a colour to about 0 to 1 for the network. */
typedef enum transfer_function { LINEAR, SRGB, PERCEPTUAL, LOGARITHMIC } transfer_function;

#define LARGEST_HALF 65504

/* The perceptual function has three pieces, for dark, middle and bright values of y:
 *
 *   up to PU_DARK_LIMIT:    PU_SLOPE * y
 *   up to PU_MIDDLE_LIMIT:  PU_POWER_GAIN * y^PU_EXPONENT - PU_POWER_OFFSET
 *   above that:             PU_LOG_GAIN * log(y + PU_LOG_SHIFT) + PU_LOG_OFFSET
 *
 * PU stands for "perceptually uniform". The two ENCODED limits are the function's values at the two
 * limits. */
#define PU_DARK_LIMIT           1.57945760e-6f
#define PU_MIDDLE_LIMIT         0.0322087631f
#define PU_ENCODED_DARK_LIMIT   0.00223151711f
#define PU_ENCODED_MIDDLE_LIMIT 0.370974749f
#define PU_SLOPE                1412.83765f
#define PU_POWER_GAIN           1.64593172f
#define PU_EXPONENT             0.431384981f
#define PU_POWER_OFFSET         0.00294139609f
#define PU_LOG_GAIN             0.192653254f
#define PU_LOG_SHIFT            0.00626026094f
#define PU_LOG_OFFSET           0.998620152f

/* The two HDR functions are divided by these, their values at LARGEST_HALF. */
#define PERCEPTUAL_RANGE  3.13511904f
#define LOGARITHMIC_RANGE 11.0898818f

/* The automatic exposure finds the mean luminance of bins of at most BIN_SIDE pixels a side. It
 * brings the geometric mean of the bins that are brighter than DARK_LUMINANCE to MIDDLE_GREY. */
#define BIN_SIDE          16
#define DARK_LUMINANCE    1e-8f
#define MIDDLE_GREY       0.18f
#define LUMINANCE_WEIGHTS 0.212671f, 0.715160f, 0.072169f

/* Open Image Denoise sums a bin in floats, with FLT_MAX in place of infinity. If the sum overflows,
 * the scale is 0. A sum counts as overflowing from this many times FLT_MAX, so that rounding never
 * decides the case of a single infinite pixel. */
#define OVERFLOW_MARGIN 1.001f

/* A bin has two channels: its luminance, and the number of its samples that need repair. */
#define BIN_CHANNELS 2

/* With sum_to_beauty, two further bins follow those of the layers. Only their counts are used: that
 * of the pixels whose passes exceed their beauty, and that of those whose beauty has a rest. Light
 * counts from SUM_FLOOR plus this share of the beauty, which is well above a half's rounding. */
enum { EXCESS_COUNT = 1, REST_COUNT = BIN_CHANNELS + 1, SUM_CHANNELS = 2 * BIN_CHANNELS };
#define SUM_TOLERANCE 0.01f
#define SUM_FLOOR     1e-4f

/* The kernels get each term of a sum as these numbers. */
enum { TERM_BEAUTY, TERM_PASS, TERM_TINT, TERM_FIELDS };

/* A light pass is not rescaled where its colour pass is darker than this, because only a huge
 * change would have any effect. Terms whose sum is below DARKEST_SUM count as black. */
#define DARKEST_TINT 1e-3f
#define DARKEST_SUM  1e-20f

/* Alpha counts as free of noise where it is the same within this many pixels. */
#define FLAT_ALPHA_RADIUS 2

#endif
