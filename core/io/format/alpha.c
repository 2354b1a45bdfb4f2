/* Converts between straight and premultiplied alpha, for a format that demands one of them. */
#include "io/format/format.h"

#include <math.h>

/* A layer has at most three colours and alpha. Samples are converted this many at a time. */
enum { MAX_LAYER_CHANNELS = 4, BATCH = 256 };

/* Sharpening can push alpha beyond opaque, but not by this factor. */
#define MAX_OVERSHOOT 16

static const char *const kind_names[] = {
    [ALPHA_STRAIGHT] = "straight", [ALPHA_PREMULTIPLIED] = "premultiplied"};

clf_status mark_alpha(clf_image *shape, alpha_kind kind, clf_error *err)
{
    const char *name = kind_names[kind];
    return clf_metadata_set(&shape->metadata, CLF_ALPHA, name, strlen(name) + 1, err);
}

bool ends_with_alpha(const clf_image *shape)
{
    if ((shape->channels != 2 && shape->channels != 4) || is_cmyk(shape))
        return false;
    size_t bytes;
    const char *names = clf_metadata_get(shape->metadata, CLF_CHANNEL_NAMES, &bytes);
    if (bytes == 0)
        return true;
    const char *ending = names + bytes - 1;
    while (ending > names && ending[-1] != '\0' && ending[-1] != '.')
        ending--;
    return clf_channel_letter(ending) == 'A';
}

/* Finds the colours of the image's main picture, and returns whether alpha follows them. */
static bool find_colours(const clf_image *shape, clf_layer *colours)
{
    *colours = (clf_layer){.count = shape->channels - 1, .has_alpha = true};
    return ends_with_alpha(shape) ||
           (!is_cmyk(shape) && clf_image_layer(shape, NULL, NULL, colours) && colours->has_alpha);
}

/* Gives an integer shape the smallest float type that holds each of its values. */
static void widen_to_floats(clf_image *shape)
{
    if (clf_type_is_float(shape->type))
        return;
    shape->type = shape->type == CLF_U8 ? CLF_F16 : CLF_F32;
    /* Either type has twice the size. */
    shape->channel_stride *= 2;
    shape->x_stride *= 2;
    shape->y_stride *= 2;
    shape->z_stride *= 2;
}

clf_status writer_plan_alpha(clf_writer *writer, clf_error *err)
{
    writer->given_type = writer->shape.type;
    const alpha_kind wanted = writer->format->alpha;
    const char *given = clf_metadata_get(writer->shape.metadata, CLF_ALPHA, NULL);
    if (wanted == ALPHA_AS_GIVEN || !given)
        return CLF_OK;
    const alpha_kind other = wanted == ALPHA_STRAIGHT ? ALPHA_PREMULTIPLIED : ALPHA_STRAIGHT;
    clf_layer colours;
    writer->converts_alpha =
        strcmp(given, kind_names[other]) == 0 && find_colours(&writer->shape, &colours);
    if (writer->converts_alpha && clf_type_is_int32(writer->shape.type)) {
        /* Such samples are labels or counts, which the conversion would destroy. */
        writer->converts_alpha = false;
        return writer_drops(writer, "the kind of alpha", err);
    }
    if (!writer->converts_alpha)
        return CLF_OK;
    if (wanted == ALPHA_PREMULTIPLIED)
        widen_to_floats(&writer->shape);
    return mark_alpha(&writer->shape, wanted, err);
}

void writer_copy_samples(const clf_writer *writer, const void *from, void *to, size_t count)
{
    const clf_type given = writer->given_type, stored = writer->shape.type;
    if (given == stored) {
        memcpy(to, from, count * clf_type_size(given));
        return;
    }
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t some = count - done < BATCH ? count - done : BATCH;
        double values[BATCH];
        clf_samples_to_double(given, (const char *)from + done * clf_type_size(given), values,
                              some);
        clf_samples_from_double(stored, values, (char *)to + done * clf_type_size(stored), some);
    }
}

/* This is a run of up to BATCH pixels of a frame, of which one layer's channels are held. */
typedef struct batch {
    const clf_image *shape;
    char *first; /* This is the first pixel's first channel of the layer. */
    size_t pixels, channels;
    double values[BATCH * MAX_LAYER_CHANNELS];
} batch;

static void load(batch *part)
{
    const clf_image *shape = part->shape;
    if ((int64_t)part->channels == shape->channels)
        clf_samples_to_double(shape->type, part->first, part->values,
                              part->pixels * part->channels);
    else
        for (size_t i = 0; i < part->pixels; i++)
            clf_samples_to_double(shape->type, part->first + (int64_t)i * shape->x_stride,
                                  part->values + i * part->channels, part->channels);
}

static void store(const batch *part)
{
    const clf_image *shape = part->shape;
    if ((int64_t)part->channels == shape->channels)
        clf_samples_from_double(shape->type, part->values, part->first,
                                part->pixels * part->channels);
    else
        for (size_t i = 0; i < part->pixels; i++)
            clf_samples_from_double(shape->type, part->values + i * part->channels,
                                    part->first + (int64_t)i * shape->x_stride, part->channels);
}

/* Loads the batch that follows `*done` pixels, and counts it. Returns false after the last. */
static bool next_batch(batch *part, const clf_layer *colours, char *frame, int64_t *done)
{
    const clf_image *shape = part->shape;
    const int64_t left = shape->width * shape->height * shape->depth - *done;
    if (left == 0)
        return false;
    part->first = frame + *done * shape->x_stride + colours->first * shape->channel_stride;
    part->pixels = (size_t)clf_min(left, BATCH);
    part->channels = (size_t)colours->count + 1;
    *done += (int64_t)part->pixels;
    load(part);
    return true;
}

static double greatest_alpha(const clf_image *shape, const clf_layer *colours, char *frame)
{
    double greatest = 0;
    batch part = {.shape = shape};
    for (int64_t done = 0; next_batch(&part, colours, frame, &done);)
        for (size_t i = 1; i <= part.pixels; i++) {
            const double alpha = part.values[i * part.channels - 1];
            greatest = alpha > greatest && isfinite(alpha) ? alpha : greatest;
        }
    return greatest;
}

/* Returns the alpha of an opaque pixel. A filter such as `expr` can scale the samples without
 * saying so, so the frame's own alpha overrules an expectation that it plainly contradicts. */
static double find_opaque(const clf_writer *writer, const clf_layer *colours, char *frame)
{
    const clf_image *shape = &writer->shape;
    const clf_type type = writer->given_type;
    const bool is_float = clf_type_is_float(type);
    const double usual = is_float ? 1 : clf_type_max(type);
    size_t bytes;
    const double *noted = clf_metadata_get(shape->metadata, OPAQUE_ALPHA_KEY, &bytes);
    const bool is_noted = bytes == 2 * sizeof *noted && noted[0] > 0 && noted[1] == type;
    const double expected = is_noted ? noted[0] : usual;
    if (!is_float && expected == usual)
        return usual;
    const double greatest = greatest_alpha(shape, colours, frame);
    if (greatest > MAX_OVERSHOOT * expected)
        return !is_float ? usual : greatest > MAX_OVERSHOOT * UINT8_MAX ? UINT16_MAX : UINT8_MAX;
    return is_float && greatest <= 1 && expected > MAX_OVERSHOOT ? 1 : expected;
}

void writer_convert_alpha(const clf_writer *writer, void *frame)
{
    clf_layer colours;
    find_colours(&writer->shape, &colours);
    const double opaque = find_opaque(writer, &colours, frame);
    const bool multiplies = writer->format->alpha == ALPHA_PREMULTIPLIED;
    batch part = {.shape = &writer->shape};
    for (int64_t done = 0; next_batch(&part, &colours, frame, &done); store(&part))
        for (size_t i = 0; i < part.pixels; i++) {
            double *pixel = part.values + i * part.channels;
            const double alpha = pixel[colours.count];
            for (int64_t c = 0; c < colours.count && (multiplies || alpha > 0); c++)
                pixel[c] = multiplies ? pixel[c] * alpha / opaque : pixel[c] * opaque / alpha;
        }
}
