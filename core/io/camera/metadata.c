/* Turns what LibRaw knows about an unpacked mosaic into the camera entries of the image's
 * metadata, which <clfilter/types.h> and <clfilter/colour.h> define. */
#include "io/camera/internal.h"

/* LibRaw's array `cblack` holds a black level for each of four colours, and then the height,
 * width and levels of a pattern that repeats across the sensor. All of them add up. */
enum { BLACK_PATTERN_HEIGHT = 4, BLACK_PATTERN_WIDTH, BLACK_PATTERN };

enum { TAG_WHITE_XY = 50729 };

int site_colour(libraw_data_t *raw, int x, int y)
{
    const int colour = libraw_COLOR(raw, y, x);
    /* LibRaw counts the second green as a fourth colour. */
    return colour < COLOURS ? colour : GREEN;
}

int camera_orientation(const libraw_data_t *raw)
{
    /* The three bits of LibRaw's `flip` mirror x, mirror y and transpose. */
    static const int by_flip[] = {UPRIGHT,   MIRROR_X,           MIRROR_Y,       HALF_TURN,
                                  TRANSPOSE, TURN_ANTICLOCKWISE, TURN_CLOCKWISE, TRANSVERSE};
    return by_flip[raw->sizes.flip & 7];
}

/* Names the top-left 2x2 sites of the upright mosaic. They depend on the orientation and on
 * whether each extent is odd, so this turns a tiny mosaic of the same parity and reads its
 * corner. */
static void name_pattern(libraw_data_t *raw, char name[sizeof "rggb"])
{
    char letters[3][3];
    for (int site = 0; site < 3 * 3; site++)
        letters[site / 3][site % 3] = "rgb"[site_colour(raw, site % 3, site / 3)];
    const clf_image small = {.data = letters,
                             .width = 2 + raw->sizes.width % 2,
                             .height = 2 + raw->sizes.height % 2,
                             .x_stride = 1,
                             .y_stride = 3};
    const clf_image view = upright_view(small, camera_orientation(raw));
    for (int site = 0; site < 2 * 2; site++)
        name[site] = ((char *)view.data)[site / 2 * view.y_stride + site % 2 * view.x_stride];
}

static sensor_layout find_layout(libraw_data_t *raw, tag_directory dng)
{
    const libraw_image_sizes_t *sizes = &raw->sizes;
    sensor_layout layout = {.active = {sizes->width, sizes->height},
                            .visible = {sizes->width, sizes->height},
                            .orientation = camera_orientation(raw)};
    /* LibRaw widens an odd margin by one site, so its area may differ from the DNG's. */
    if (dng.offset) {
        layout.corner[CLF_X] = sizes->left_margin;
        layout.corner[CLF_Y] = sizes->top_margin;
        dng_place_active_area(&layout, dng);
    }
    for (int y = 0; y < 2; y++)
        for (int x = 0; x < 2; x++)
            layout.colours[y][x] = site_colour(raw, (int)clf_modulo(x - layout.corner[CLF_X], 2),
                                               (int)clf_modulo(y - layout.corner[CLF_Y], 2));
    return layout;
}

/* Adds up LibRaw's black levels for each site of a pattern. The pattern is NULL if out of memory.
 */
static black_levels find_black(sensor *s, libraw_data_t *raw)
{
    const unsigned *known = raw->color.cblack;
    const int64_t width = known[BLACK_PATTERN_WIDTH], height = known[BLACK_PATTERN_HEIGHT];
    const bool has_pattern = width > 0 && height > 0 &&
                             (double)width * (double)height <= LIBRAW_CBLACK_SIZE - BLACK_PATTERN;
    const int64_t columns = has_pattern ? 2 * width : 2, rows = has_pattern ? 2 * height : 2;
    double *pattern = sensor_allocate(s, columns * rows, sizeof *pattern);
    for (int64_t i = 0; pattern && i < columns * rows; i++) {
        const int64_t x = i % columns, y = i / columns, *corner = s->layout.corner;
        const int colour = libraw_COLOR(raw, (int)clf_modulo(y - corner[CLF_Y], 2),
                                        (int)clf_modulo(x - corner[CLF_X], 2));
        pattern[i] = (double)raw->color.black + known[colour];
        if (has_pattern)
            pattern[i] += known[BLACK_PATTERN + y % height * width + x % width];
    }
    return (black_levels){.period = {columns, rows}, .pattern = pattern};
}

/* Returns the directory of a DNG's mosaic, if that is the one that LibRaw has unpacked. */
static tag_directory dng_directory(FILE *file, const libraw_data_t *raw)
{
    tag_directory mosaic = mosaic_directory(file);
    if (!is_dng(file) || first_tag_value(mosaic, TAG_WIDTH) != raw->sizes.raw_width ||
        first_tag_value(mosaic, TAG_HEIGHT) != raw->sizes.raw_height)
        mosaic.offset = 0;
    return mosaic;
}

/* Stores the levels, and the corrections that go with them. */
static clf_status describe_sensor(clf_reader *reader, libraw_data_t *raw, clf_error *err)
{
    const tag_directory dng = dng_directory(reader->input.file, raw);
    sensor s = {.layout = find_layout(raw, dng), .white = raw->color.maximum};
    const black_levels levels = find_black(&s, raw);
    if (levels.pattern && dng.offset) {
        dng_describe(&s, dng, &levels);
    } else if (levels.pattern) {
        sensor_set_black(&s, &levels);
        if (raw->idata.dng_version)
            sensor_skips(&s, "any opcodes, crop and exposure, because its tags were not found");
        if (raw->sizes.pixel_aspect != 1)
            sensor_skips(&s, "stretching (its pixels are not square)");
    }
    const clf_status status = sensor_store(&s, &reader->shape.metadata, err);
    if (!status && s.skipped.length)
        reader_warn(reader, "developing it skips these steps that it asks for: %s",
                    s.skipped.chars);
    sensor_free(&s);
    return status;
}

/* Finds the gains of the white balance, scaled so that green's is 1. */
static void find_balance(const clf_reader *reader, const libraw_data_t *raw, double gains[COLOURS])
{
    const float *chosen = raw->color.cam_mul;
    const bool is_recorded = chosen[RED] > 0 && chosen[GREEN] > 0 && chosen[BLUE] > 0;
    /* If a DNG states its light's chromaticity, LibRaw's usual gains are those for that light. */
    const bool states_light = find_tag(first_tag_directory(reader->input.file), TAG_WHITE_XY).count;
    if (!is_recorded && !states_light)
        reader_warn(reader, "the camera recorded no white balance, so daylight's is used");
    if (!is_recorded)
        chosen = raw->color.pre_mul;
    for (int colour = 0; colour < COLOURS; colour++)
        gains[colour] = (double)chosen[colour] / chosen[GREEN];
}

/* Finds the matrix from balanced camera colour to linear sRGB. LibRaw gives the identity for a
 * camera that it does not know. */
static void find_matrix(const clf_reader *reader, const libraw_data_t *raw,
                        double matrix[COLOURS * COLOURS])
{
    bool is_identity = true;
    for (int i = 0; i < COLOURS * COLOURS; i++) {
        matrix[i] = raw->color.rgb_cam[i / COLOURS][i % COLOURS];
        const bool is_diagonal = i / COLOURS == i % COLOURS;
        is_identity &= matrix[i] == (is_diagonal ? 1 : 0);
    }
    if (is_identity)
        reader_warn(reader, "the camera's colour matrix is not known, so colours will look pale");
}

clf_status camera_describe(clf_reader *reader, libraw_data_t *raw, clf_error *err)
{
    char pattern[sizeof "rggb"] = "";
    double gains[COLOURS], matrix[COLOURS * COLOURS];
    name_pattern(raw, pattern);
    find_balance(reader, raw, gains);
    find_matrix(reader, raw, matrix);

    clf_metadata **metadata = &reader->shape.metadata;
    CLF_TRY(clf_metadata_set(metadata, CLF_BAYER_PATTERN, pattern, sizeof pattern, err));
    CLF_TRY(describe_sensor(reader, raw, err));
    CLF_TRY(clf_metadata_set(metadata, CLF_WHITE_BALANCE, gains, sizeof gains, err));
    return clf_metadata_set(metadata, CLF_CAMERA_MATRIX, matrix, sizeof matrix, err);
}
