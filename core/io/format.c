/* The list of formats, and what readers and writers share. */
#include "format.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#define INKS_KEY "inks"

/* In the order in which they are recognised: a CR2 also starts like a TIFF. */
const file_format *const formats[] = {
    &png_format,    &jpeg_format, &pfm_format,   &pnm_format, &npy_format, &exr_format,
    &camera_format, &tiff_format, &nifti_format, &raw_format, NULL};

clf_file_options copy_options(const clf_file_options *given)
{
    clf_file_options options = {0};
    if (given) {
        const size_t first_release = offsetof(clf_file_options, quality) + sizeof given->quality;
        const size_t size = given->size ? given->size : first_release;
        memcpy(&options, given, size < sizeof options ? size : sizeof options);
    }
    options.size = sizeof options;
    return options;
}

/* Not strcasecmp: in a Turkish locale, I is not the capital of i. */
static bool spells(const char *text, const char *lower_case)
{
    for (; *lower_case; text++, lower_case++)
        if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *lower_case)
            return false;
    return !*text;
}

const file_format *format_named_by(const char *path, const char **extension)
{
    for (const file_format *const *candidate = formats; *candidate; candidate++)
        for (const char *const *known = (*candidate)->extensions; (*extension = *known); known++)
            for (const char *dot = strchr(path, '.'); dot; dot = strchr(dot + 1, '.'))
                if (spells(dot + 1, *known))
                    return *candidate;
    return NULL;
}

clf_status format_check_built(const file_format *format, clf_error *err)
{
    if (format->needs)
        return BAD_FILE(err, "this build lacks %s: install %s, and rebuild", format->name,
                        format->needs);
    return CLF_OK;
}

int64_t layer_count(const clf_image *shape)
{
    return shape->depth > 1 ? shape->depth : shape->height;
}

size_t layer_bytes(const clf_image *shape)
{
    return clf_image_bytes(shape) / (size_t)layer_count(shape);
}

clf_status slab_of_box(const clf_image *shape, int64_t frame, const clf_box *box, slab *part,
                       clf_error *err)
{
    const int axis = shape->depth > 1 ? CLF_Z : CLF_Y;
    *part = (slab){frame, box->origin[axis], box->extent[axis]};
    clf_box whole = {.extent = {shape->width, shape->height, shape->depth}};
    whole.origin[axis] = part->first;
    whole.extent[axis] = part->count;
    if (memcmp(box, &whole, sizeof whole) != 0 || part->first < 0 || part->count < 1 ||
        part->count > layer_count(shape) - part->first)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the box must be whole %s of the image",
                        axis == CLF_Z ? "slices" : "rows");
    return CLF_OK;
}

clf_status mark_cmyk(clf_image *shape, clf_error *err)
{
    return clf_metadata_set(&shape->metadata, INKS_KEY, "CMYK", sizeof "CMYK", err);
}

bool is_cmyk(const clf_image *shape)
{
    return shape->channels == 4 && clf_metadata_get(shape->metadata, INKS_KEY, NULL);
}

/* Returns the locale to go back to. */
static locale_t enter_plain_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_plain_locale(locale_t previous)
{
    locale_t plain = uselocale(previous);
    if (plain != previous)
        freelocale(plain);
}

double parse_real(const char *text, char **end)
{
    locale_t previous = enter_plain_locale();
    const double value = strtod(text, end);
    leave_plain_locale(previous);
    return value;
}

void print_real(FILE *out, double value)
{
    locale_t previous = enter_plain_locale();
    fprintf(out, "%.15g", value);
    leave_plain_locale(previous);
}

#define SWAP_EACH(bits)                                                                            \
    for (char *at = samples; count--; at += (bits) / 8) {                                          \
        uint##bits##_t word;                                                                       \
        memcpy(&word, at, sizeof word);                                                            \
        word = __builtin_bswap##bits(word);                                                        \
        memcpy(at, &word, sizeof word);                                                            \
    }

void swap_bytes(void *samples, size_t count, size_t size)
{
    switch (size) {
    case 2: SWAP_EACH(16) break;
    case 4: SWAP_EACH(32) break;
    case 8: SWAP_EACH(64) break;
    default: break;
    }
}

bool matches_shape(const clf_image *image, const clf_image *shape, bool *is_packed)
{
    const int64_t extents[] = {image->channels, image->width, image->height, image->depth};
    const int64_t expected[] = {shape->channels, shape->width, shape->height, shape->depth};
    const int64_t strides[] = {image->channel_stride, image->x_stride, image->y_stride,
                               image->z_stride};
    bool matches = image->data && image->type == shape->type;
    int64_t packed_stride = (int64_t)clf_type_size(shape->type);
    *is_packed = true;
    for (size_t i = 0; i < CLF_COUNT(extents); i++) {
        matches &= extents[i] + !extents[i] == expected[i];
        *is_packed &= strides[i] == 0 || strides[i] == packed_stride;
        packed_stride *= expected[i];
    }
    return matches;
}
