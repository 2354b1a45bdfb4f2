/* Unpacks a Bayer mosaic, and refuses every other kind of frame by name. */
#include "camera.h"
#include "orientation.h"

#include <stdlib.h>
#include <string.h>

/* LibRaw's `filters` holds the colours of 2x8 sites, unless it is one of a few small codes. */
enum { FILTERS_CODES = 1000, FILTERS_ROWS = 8 };
/* Far more than any camera's compression reaches. */
enum { MOST_SAMPLES_A_BYTE = 16 };

typedef struct camera_reader {
    libraw_data_t *raw;
    bool is_damaged;
} camera_reader;

#if LIBRAW_COMPILE_CHECK_VERSION_NOTLESS(0, 22)
typedef INT64 damage_offset;
#else
typedef int damage_offset;
#endif

/* LibRaw's own handler prints, and the unpacking goes on. */
static void note_damage(void *user, const char *path, damage_offset offset)
{
    (void)path;
    (void)offset;
    ((camera_reader *)user)->is_damaged = true;
}

static clf_status translate(int code, clf_error *err)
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
    default: /* the positive codes are errno's */
        return BAD_FILE(err, "LibRaw error: %s", code > 0 ? strerror(code) : libraw_strerror(code));
    }
}

static bool is_bayer(libraw_data_t *raw)
{
    if (raw->idata.filters < FILTERS_CODES)
        return false;
    for (int site = 0; site < 2 * FILTERS_ROWS; site++)
        if (site_colour(raw, site % 2, site / 2) != site_colour(raw, site % 2, site / 2 % 2))
            return false;
    /* Green is on one diagonal, and red and blue are on the other. */
    const int green_x = site_colour(raw, 0, 0) != 1;
    return site_colour(raw, green_x, 0) == 1 && site_colour(raw, !green_x, 1) == 1 &&
           abs(site_colour(raw, !green_x, 0) - site_colour(raw, green_x, 1)) == 2;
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

/* Unpacks at once, since many cameras' black level is measured in the masked margins. */
clf_status camera_open(clf_reader *reader, clf_error *err)
{
    reader->shape.type = CLF_U16;
    CLF_TRY(camera_check_container(reader, err));
    camera_reader *c = reader->state = calloc(1, sizeof *c);
    if (!c || !(c->raw = libraw_init(0)))
        return OUT_OF_MEMORY(err);
    libraw_set_dataerror_handler(c->raw, note_damage, c);
#if !LIBRAW_COMPILE_CHECK_VERSION_NOTLESS(0, 21)
    libraw_set_memerror_handler(c->raw, NULL, NULL);
#endif
    CLF_TRY(translate(libraw_open_file(c->raw, reader->location), err));
    CLF_TRY(check_sensor(c->raw, err));
    const libraw_image_sizes_t *sizes = &c->raw->sizes;
    CLF_TRY(reader_expect(reader,
                          (double)sizes->raw_width * sizes->raw_height / MOST_SAMPLES_A_BYTE, err));
    CLF_TRY(translate(libraw_unpack(c->raw), err));
    if (c->is_damaged || !c->raw->rawdata.raw_image ||
        sizes->left_margin + sizes->width > sizes->raw_width ||
        sizes->top_margin + sizes->height > sizes->raw_height)
        return BAD_FILE(err, DAMAGED);
    set_upright_size(&reader->shape, sizes->width, sizes->height, camera_orientation(c->raw));
    return camera_describe(reader, c->raw, err);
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
    libraw_close(((camera_reader *)reader->state)->raw);
}
