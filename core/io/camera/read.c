/* Unpacks a Bayer mosaic with LibRaw. Any other kind of sensor is refused with a message that
 * names it. */
#include "io/camera/internal.h"

#include <stdlib.h>

/* LibRaw's `filters` holds the colours of 2x8 sites. A value below FILTERS_CODES is instead a
 * code for some other layout. */
enum { FILTERS_CODES = 1000, FILTERS_ROWS = 8 };
/* This ratio is far beyond any camera's compression, so a header that claims more is damaged. */
enum { MAX_SAMPLES_PER_BYTE = 16 };

typedef struct camera_reader {
    libraw_data_t *raw;
    /* LibRaw reads this mapping of the file, because a copy of standard input has no path. */
    const void *mapped;
    bool is_damaged;
} camera_reader;

#if LIBRAW_COMPILE_CHECK_VERSION_NOTLESS(0, 22)
typedef INT64 damage_offset;
#else
typedef int damage_offset;
#endif

/* Records that LibRaw met damaged data. LibRaw's own handler would only print a message, and the
 * unpacking goes on in either case. */
static void note_damage(void *user, const char *path, damage_offset offset)
{
    (void)path;
    (void)offset;
    ((camera_reader *)user)->is_damaged = true;
}

static clf_status status_from_libraw(int code, clf_error *err)
{
    switch (code) {
    case LIBRAW_SUCCESS: return CLF_OK;
    case LIBRAW_UNSUFFICIENT_MEMORY: return OUT_OF_MEMORY(err);
    case LIBRAW_IO_ERROR:
    case LIBRAW_DATA_ERROR: return BAD_FILE(err, DAMAGED);
    case LIBRAW_FILE_UNSUPPORTED:
        return BAD_FILE(err, "it is damaged, or not a raw file that LibRaw %s knows",
                        libraw_version());
    case LIBRAW_TOO_BIG: return BAD_FILE(err, "it is past LibRaw's limit of 2 GiB");
    default: /* A positive code is a value of errno. */
        return BAD_FILE(err, "LibRaw error: %s", code > 0 ? strerror(code) : libraw_strerror(code));
    }
}

/* Returns whether the colours repeat every two rows, and form one of the four Bayer patterns. */
static bool is_bayer(libraw_data_t *raw)
{
    if (raw->idata.filters < FILTERS_CODES)
        return false;
    for (int site = 0; site < 2 * FILTERS_ROWS; site++)
        if (site_colour(raw, site % 2, site / 2) != site_colour(raw, site % 2, site / 2 % 2))
            return false;
    /* Green is on one diagonal, and red and blue are on the other. */
    const int green_x = site_colour(raw, 0, 0) == GREEN ? 0 : 1, other_x = 1 - green_x;
    const int top = site_colour(raw, other_x, 0), bottom = site_colour(raw, green_x, 1);
    return site_colour(raw, green_x, 0) == GREEN && site_colour(raw, other_x, 1) == GREEN &&
           ((top == RED && bottom == BLUE) || (top == BLUE && bottom == RED));
}

static clf_status check_sensor(libraw_data_t *raw, clf_error *err)
{
    const libraw_iparams_t *camera = &raw->idata;
    if (camera->filters == LIBRAW_XTRANS)
        return NOT_BAYER(err, "its sensor is an X-Trans");
    if (raw->rawdata.ioparams.fuji_width)
        return NOT_BAYER(err, "its sensor is a Super CCD");
    if (camera->colors == 1)
        return NOT_BAYER(err, "its sensor is monochrome");
    if (!camera->filters)
        return NOT_BAYER(err, camera->dng_version
                                  ? "it is a linear DNG, with every colour at each pixel"
                                  : "it has every colour at each pixel, as sRAW does");
    if (camera->colors != 3 || strncmp(camera->cdesc, "RGB", 3) != 0)
        return BAD_FILE(
            err, "its sensor has the %d colours %.*s, and only Bayer mosaics of RGB can be read",
            camera->colors, camera->colors, camera->cdesc);
    if (!is_bayer(raw))
        return NOT_BAYER(err, "its colour filters are not in a 2x2 Bayer pattern");
    if (raw->color.phase_one_data.format)
        return BAD_FILE(err, "Phase One samples need more than unpacking; convert the file to DNG");
    return CLF_OK;
}

clf_status camera_open(clf_reader *reader, clf_error *err)
{
    reader->shape.type = CLF_U16;
    CLF_TRY(camera_check_container(reader, err));
    camera_reader *camera = reader->state = calloc(1, sizeof *camera);
    if (!camera || !(camera->raw = libraw_init(0)))
        return OUT_OF_MEMORY(err);
    libraw_set_dataerror_handler(camera->raw, note_damage, camera);
#if !LIBRAW_COMPILE_CHECK_VERSION_NOTLESS(0, 21)
    libraw_set_memerror_handler(camera->raw, NULL, NULL);
#endif
    const size_t bytes = (size_t)reader->input.bytes;
    if (!(camera->mapped = os_map_file(reader->input.file, bytes)))
        return SYSTEM_ERROR(err);
    const int opened = libraw_open_buffer(camera->raw, (void *)camera->mapped, bytes);
    CLF_TRY(status_from_libraw(opened, err));
    CLF_TRY(check_sensor(camera->raw, err));
    const libraw_image_sizes_t *sizes = &camera->raw->sizes;
    CLF_TRY(reader_expect_bytes(
        reader, (double)sizes->raw_width * sizes->raw_height / MAX_SAMPLES_PER_BYTE, err));
    CLF_TRY(status_from_libraw(libraw_unpack(camera->raw), err));
    if (camera->is_damaged || !camera->raw->rawdata.raw_image ||
        sizes->left_margin + sizes->width > sizes->raw_width ||
        sizes->top_margin + sizes->height > sizes->raw_height)
        return BAD_FILE(err, DAMAGED);
    set_upright_size(&reader->shape, sizes->width, sizes->height, camera_orientation(camera->raw));
    CLF_TRY(camera_describe(reader, camera->raw, err));
    return camera_take_photo_tags(reader, camera->raw, err);
}

clf_status camera_read(clf_reader *reader, int64_t frame, void *samples, clf_error *err)
{
    (void)frame;
    const libraw_data_t *raw = ((camera_reader *)reader->state)->raw;
    const libraw_image_sizes_t *sizes = &raw->sizes;
    const size_t row_samples = sizes->raw_pitch / sizeof(uint16_t);
    const clf_image visible = {
        .data = raw->rawdata.raw_image + sizes->top_margin * row_samples + sizes->left_margin,
        .type = CLF_U16,
        .width = sizes->width,
        .height = sizes->height,
        .x_stride = sizeof(uint16_t),
        .y_stride = sizes->raw_pitch,
    };
    const clf_image from = upright_view(visible, camera_orientation(raw));
    clf_image to = reader->shape;
    to.data = samples;
    return clf_image_copy(&from, &to, err);
}

void camera_close(clf_reader *reader)
{
    const camera_reader *camera = reader->state;
    libraw_close(camera->raw);
    if (camera->mapped)
        os_unmap_file(camera->mapped, (size_t)reader->input.bytes);
}
