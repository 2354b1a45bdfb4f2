/* Turns what LibRaw knows about an unpacked mosaic into the camera entries of the image's
 * metadata, which <clfilter/types.h> defines. */
#include "io/camera/internal.h"

/* LibRaw's array `cblack` holds a black level for each of four colours, and then the height,
 * width and levels of a pattern that repeats across the sensor. All of them add up. */
enum { BLACK_PATTERN_HEIGHT = 4, BLACK_PATTERN_WIDTH, BLACK_PATTERN };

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

/* Finds each colour's black level, as the mean over that colour's sites. */
static void find_black(FILE *file, libraw_data_t *raw, double black[COLOURS])
{
    const unsigned *levels = raw->color.cblack;
    const int width = (int)levels[BLACK_PATTERN_WIDTH], height = (int)levels[BLACK_PATTERN_HEIGHT];
    const bool has_pattern = width > 0 && height > 0;
    /* LibRaw widens an odd margin by one site, but its pattern still starts where the DNG's
     * active area does. */
    const tag active = find_tag(mosaic_directory(file), TAG_ACTIVE_AREA);
    const int skipped_y = tag_value(active, 0) % 2 != 0, skipped_x = tag_value(active, 1) % 2 != 0;
    double sums[COLOURS] = {0}, sites[COLOURS] = {0};
    for (int y = 0; y < (has_pattern ? 2 * height : 2); y++) {
        for (int x = 0; x < (has_pattern ? 2 * width : 2); x++) {
            const int colour = site_colour(raw, x, y);
            sums[colour] += levels[libraw_COLOR(raw, y, x)];
            if (has_pattern)
                sums[colour] += levels[BLACK_PATTERN + (y + skipped_y) % height * width +
                                       (x + skipped_x) % width];
            sites[colour]++;
        }
    }
    for (int colour = 0; colour < COLOURS; colour++)
        black[colour] = raw->color.black + sums[colour] / sites[colour];
}

/* Finds the gains of the white balance, scaled so that green's is 1. */
static void find_balance(const clf_reader *reader, const libraw_data_t *raw, double gains[COLOURS])
{
    const float *chosen = raw->color.cam_mul;
    const bool is_recorded = chosen[RED] > 0 && chosen[GREEN] > 0 && chosen[BLUE] > 0;
    if (!is_recorded) {
        reader_warn(reader, "the camera recorded no white balance, so daylight's is used");
        chosen = raw->color.pre_mul;
    }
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
    double black[COLOURS], gains[COLOURS], matrix[COLOURS * COLOURS];
    const double white = raw->color.maximum;
    name_pattern(raw, pattern);
    find_black(reader->input.file, raw, black);
    find_balance(reader, raw, gains);
    find_matrix(reader, raw, matrix);

    clf_metadata **metadata = &reader->shape.metadata;
    CLF_TRY(clf_metadata_set(metadata, CLF_BAYER_PATTERN, pattern, sizeof pattern, err));
    CLF_TRY(clf_metadata_set(metadata, CLF_BLACK_LEVEL, black, sizeof black, err));
    CLF_TRY(clf_metadata_set(metadata, CLF_WHITE_LEVEL, &white, sizeof white, err));
    CLF_TRY(clf_metadata_set(metadata, CLF_WHITE_BALANCE, gains, sizeof gains, err));
    return clf_metadata_set(metadata, CLF_CAMERA_MATRIX, matrix, sizeof matrix, err);
}
