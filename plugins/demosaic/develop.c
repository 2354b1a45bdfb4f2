/* `develop`, the pointwise filter that applies a camera's black and white levels, its white
 * balance, its colour matrix, and a DNG's exposure and crop. */
#include "demosaic.h"
#include "develop_numbers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define POINTWISE_FUNCTION(lifts)                                                                  \
    "CLF_INLINE void develop(float *pixel, develop_params p)\n"                                    \
    "{ develop_pixel(pixel, p.clf_numbers, " #lifts "); }\n"

/* The state of a `develop` stage. */
typedef struct camera {
    double black[COLOURS], white, balance[COLOURS], matrix[COLOURS * COLOURS];
    double range;    /* This signal stands for 1. It is 0 if each colour has its own. */
    double exposure; /* This is a factor. */
    int64_t corner[CLF_AXES];
} camera;

/* Takes `count` numbers from the parameter `name`, or else from the metadata entry `entry`, and
 * returns whether either had them. It removes the entry from the output, so that a later stage
 * cannot apply it again. */
static bool take(clf_stage *stage, const char *name, const char *entry, double *numbers,
                 size_t count)
{
    clf_output_metadata(stage, 0, entry, NULL, 0);
    const clf_value *param = clf_param_value(stage, name);
    if (param->given) {
        for (size_t i = 0; i < count; i++)
            numbers[i] = param->list[i % param->count];
        return true;
    }
    size_t bytes;
    const double *known = clf_input_metadata(stage, 0, entry, &bytes);
    bool is_valid = bytes == count * sizeof *known;
    for (size_t i = 0; known && is_valid && i < count; i++)
        is_valid = isfinite(numbers[i] = known[i]);
    if (known && !is_valid)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "the image's %s is not %zu finite doubles; give %s=", entry, count, name);
    return known;
}

static void check_arguments(const clf_stage *stage)
{
    const clf_value *black = clf_param_value(stage, "black");
    const clf_value *balance = clf_param_value(stage, "balance");
    const clf_value *matrix = clf_param_value(stage, "matrix");
    if (black->given && black->count != 1 && black->count != COLOURS)
        clf_fail(stage, CLF_ERROR_USAGE, "black takes one level, or three: red, green and blue");
    if (balance->given && balance->count != COLOURS)
        clf_fail(stage, CLF_ERROR_USAGE, "balance takes three gains: red, green and blue");
    if (matrix->given && (matrix->extent[CLF_X] != COLOURS || matrix->extent[CLF_Y] != COLOURS ||
                          matrix->extent[CLF_Z] != 1))
        clf_fail(stage, CLF_ERROR_USAGE, "matrix must be 3x3, as in 1,0,0/0,1,0/0,0,1");

    const int64_t channels = stage->in[0]->channels;
    if (channels == 1)
        clf_fail(stage, CLF_ERROR_IMAGE, "it takes RGB, not a mosaic; put demosaic before it");
    if (channels != COLOURS)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "it takes 3 channels, not %" PRId64 "; use 'channels pick='", channels);
}

static bool is_given(const clf_stage *stage, const char *name)
{
    return clf_param_value(stage, name)->given;
}

static void check_camera(const clf_stage *stage, const camera *c)
{
    const bool has_given_levels = is_given(stage, "black") && is_given(stage, "white");
    for (int i = 0; i < COLOURS; i++) {
        if (c->white <= c->black[i])
            clf_fail(stage, has_given_levels ? CLF_ERROR_USAGE : CLF_ERROR_IMAGE,
                     "white, %g, must be above black, %g", c->white, c->black[i]);
        if (c->balance[i] <= 0)
            clf_fail(stage, is_given(stage, "balance") ? CLF_ERROR_USAGE : CLF_ERROR_IMAGE,
                     "the gains of balance must be above 0, not %g", c->balance[i]);
    }
}

/* Returns the factor for a colour whose black level has been subtracted. The smallest gain of the
 * white balance counts as 1, so that a saturated sensor reaches 1 in every colour. */
static double gain_of(const camera *c, int colour)
{
    const double least = fmin(c->balance[RED], fmin(c->balance[GREEN], c->balance[BLUE]));
    return c->balance[colour] / least / (c->range > 0 ? c->range : c->white - c->black[colour]);
}

/* Returns how quickly the exposure's factor rises above the knee. An exposure below 1 would turn a
 * saturated sensor grey, so the factor returns to 1 as the weakest colour nears saturation. */
static double lift_of(const camera *c)
{
    return fmax(1 - c->exposure, 0) / (1 - DEVELOP_KNEE);
}

/* Returns the file's range if the levels are the file's too, and otherwise 0. */
static double take_range(clf_stage *stage, const camera *c)
{
    double share;
    clf_output_metadata(stage, 0, CLF_SIGNAL_RANGE, NULL, 0);
    if (is_given(stage, "black") || is_given(stage, "white") ||
        !read_entry(stage, CLF_SIGNAL_RANGE, &share, 1))
        return 0;
    return share * (c->white - c->black[GREEN]);
}

static double take_exposure(clf_stage *stage)
{
    double stops = 0;
    clf_output_metadata(stage, 0, CLF_BASELINE_EXPOSURE, NULL, 0);
    if (is_given(stage, "exposure"))
        stops = clf_number(stage, "exposure");
    else
        read_entry(stage, CLF_BASELINE_EXPOSURE, &stops, 1);
    return exp2(stops);
}

/* Applies the file's default crop, unless the user has already cropped the frame. The origin stays,
 * because the picture's corner is where its pixels are counted from. */
static void take_crop(clf_stage *stage, camera *c)
{
    struct {
        double frame[2], corner[2], extent[2];
    } crop;
    double numbers[sizeof crop / sizeof(double)];
    clf_output_metadata(stage, 0, CLF_DEFAULT_CROP, NULL, 0);
    if (clf_number(stage, "crop") == 0 ||
        !read_entry(stage, CLF_DEFAULT_CROP, numbers, CLF_COUNT(numbers)))
        return;
    memcpy(&crop, numbers, sizeof crop);
    bool fits = true;
    for (int axis = CLF_X; axis <= CLF_Y; axis++)
        fits &= crop.frame[axis] == (double)stage->in[0]->extent[axis] && crop.corner[axis] >= 0 &&
                crop.extent[axis] >= 1 && crop.corner[axis] + crop.extent[axis] <= crop.frame[axis];
    for (int axis = CLF_X; fits && axis <= CLF_Y; axis++) {
        stage->reach[0]->offset[axis] = c->corner[axis] = (int64_t)crop.corner[axis];
        stage->out[0]->extent[axis] = (int64_t)crop.extent[axis];
    }
}

static void take_maps(clf_stage *stage, const camera *c)
{
    clf_output_metadata(stage, 0, CLF_COLOUR_MAPS, NULL, 0);
    const levels known = {{c->black[RED], c->black[GREEN], c->black[BLUE]}, c->white};
    if (clf_number(stage, "correct") != 0)
        apply_maps(stage, CLF_COLOUR_MAPS, &known, 0);
}

static void set_numbers(clf_stage *stage, const camera *c)
{
    float *numbers = clf_allocate(stage, DEVELOP_NUMBERS, sizeof *numbers);
    if (!numbers)
        return;
    for (int i = 0; i < COLOURS; i++) {
        numbers[DEVELOP_BLACK + i] = (float)c->black[i];
        /* The gain is rounded up, so that white does not come out just short of 1. */
        numbers[DEVELOP_GAIN + i] = nextafterf((float)gain_of(c, i), INFINITY);
    }
    for (size_t i = 0; i < CLF_COUNT(c->matrix); i++)
        numbers[DEVELOP_MATRIX + i] = (float)(c->matrix[i] * c->exposure);
    numbers[DEVELOP_LIFT] = (float)(lift_of(c) / c->exposure);
    stage->numbers = numbers;
    stage->number_count = DEVELOP_NUMBERS;
}

static void configure(clf_stage *stage)
{
    check_arguments(stage);
    camera *c = stage->state = clf_allocate(stage, 1, sizeof *c);
    if (!c)
        return;
    const clf_type type = stage->in[0]->type;
    *c = (camera){.white = clf_type_is_float(type) ? 1 : largest_sample(type),
                  .balance = {1, 1, 1},
                  .matrix = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
    const bool knows_white = take(stage, "white", CLF_WHITE_LEVEL, &c->white, 1);
    bool knows_more = take(stage, "black", CLF_BLACK_LEVEL, c->black, COLOURS);
    knows_more |= take(stage, "balance", CLF_WHITE_BALANCE, c->balance, COLOURS);
    knows_more |= take(stage, "matrix", CLF_CAMERA_MATRIX, c->matrix, CLF_COUNT(c->matrix));
    if (!knows_white && !knows_more)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "the image has no camera metadata, or is already developed; give white=, and any "
                 "of black=, balance= and matrix=");
    check_camera(stage, c);
    if (!knows_white)
        clf_note(stage, "the white level is unknown, so it takes white=%g", c->white);
    c->range = take_range(stage, c);
    c->exposure = take_exposure(stage);
    take_crop(stage, c);
    take_maps(stage, c);

    clf_output_metadata(stage, 0, CLF_ICC_PROFILE, NULL, 0);
    stage->out[0]->type = CLF_F32;
    set_numbers(stage, c);
    stage->generated = lift_of(c) > 0 ? POINTWISE_FUNCTION(true) : POINTWISE_FUNCTION(false);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const camera *c = stage->state;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        clf_site site = clf_array_site(out, i);
        for (int axis = 0; axis < CLF_AXES; axis++)
            site.at[axis] += c->corner[axis];
        double mixed = 0, weakest = 1;
        for (int k = 0; k < COLOURS; k++) {
            site.channel = k;
            const double signal = clf_array_read(in, site, (clf_border){0}) - c->black[k];
            const double balanced = signal * gain_of(c, k);
            mixed += c->matrix[i % COLOURS * COLOURS + k] * (balanced > 1 ? 1 : balanced);
            weakest = fmin(weakest, balanced);
        }
        out->samples[i] = mixed * (c->exposure + lift_of(c) * fmax(weakest - DEVELOP_KNEE, 0));
    }
}

static const clf_param params[] = {
    {.name = "black",
     .type = CLF_PARAM_FLOAT_LIST,
     .help = "the level of no light: one, or those of red, green and blue",
     .optional = true},
    {.name = "white",
     .type = CLF_PARAM_FLOAT,
     .help = "the level at which the sensor saturates",
     .optional = true},
    {.name = "balance",
     .type = CLF_PARAM_FLOAT_LIST,
     .help = "the gains of red, green and blue",
     .optional = true},
    {.name = "matrix",
     .type = CLF_PARAM_MATRIX,
     .help = "3x3, from balanced colour to linear sRGB",
     .optional = true},
    {.name = "exposure",
     .type = CLF_PARAM_FLOAT,
     .help = "in stops, in place of a DNG's baseline exposure",
     .optional = true,
     .min = -32,
     .max = 32},
    {.name = "crop",
     .type = CLF_PARAM_BOOL,
     .help = "apply a DNG's default crop, unless the frame is already cropped",
     .fallback = "true"},
    {.name = "correct",
     .type = CLF_PARAM_BOOL,
     .help = "apply the gain maps that a DNG has for its interpolated colours",
     .fallback = "true"},
    {0},
};

const clf_filter develop_filter = {
    .name = "develop",
    .summary = "Turns a camera's RGB into linear sRGB, with black at 0 and white at 1",
    .notes = "Parameters that are left out come from a raw file's metadata. Balanced colours are "
             "clipped at 1, which keeps blown highlights white; nothing is clipped at 0 or after "
             "the matrix and the exposure. The result is f32. NaN spreads to all the colours of "
             "its pixel.",
    .params = params,
    .configure = configure,
    .pointwise = "develop.cl",
    .mixes_channels = true,
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "black=64 white=1023 balance=2,1,1.5 "
                     "matrix=1.6,-0.5,-0.1/-0.2,1.5,-0.3/0,-0.5,1.5",
             .channels = 3},
            {.args = "white=100 exposure=-0.5", .channels = 3},
            {0},
        },
};
