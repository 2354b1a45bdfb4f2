/* GeoTIFF's tags, which say where an image lies on the earth, and GDAL's tags about its values.
 *
 * A file maps raster coordinates to the model's, by a matrix, or by a tie point and a pixel scale,
 * or by many tie points. Its keys name the model, and say whether the raster coordinate 0 is the
 * first pixel's corner or its centre. The pixel size becomes the image's spacing, so a filter that
 * crops or resamples the image leaves a trace from which an output's mapping follows. One that
 * flips or turns it leaves CLF_SOURCE_TRANSFORM.
 */
#include "io/tiff/internal.h"

#include "base/space.h"

#include <math.h>
#include <stdlib.h>

enum {
    TAG_PIXEL_SCALE = 33550,
    TAG_TIE_POINTS = 33922,
    TAG_MATRIX = 34264,
    TAG_KEYS = 34735,
    TAG_KEY_DOUBLES = 34736,
    TAG_KEY_TEXTS = 34737,
    TAG_GDAL_METADATA = 42112,
    TAG_GDAL_NO_DATA = 42113,
    TAG_RPC = 50844,
};

/* A tie point is a raster's x, y and z, and then the model's. The matrix is 4x4, by rows. A key is
 * its id, where its value lies, a count and the value; the first only counts the others. */
enum { TIE_POINT_VALUES = 6, MODEL_AT = 3, MATRIX_SIDE = 4, KEY_VALUES = 4, KEY_VALUE_AT = 3 };
enum { RASTER_TYPE_KEY = 1025, PIXEL_IS_POINT = 2 };

/* GEO_KEY holds this header, and then the values of each of geo_tags. */
enum { SCALE, TIE_POINTS, MATRIX, KEYS, KEY_DOUBLES, KEY_TEXTS, GEO_TAG_COUNT };
typedef struct geo_header {
    double spacing[2]; /* This is the spacing that the reader gave the image, or else 1. */
    double centre;     /* This is the raster coordinate of the first pixel's centre. */
    size_t counts[GEO_TAG_COUNT];
} geo_header;

static const struct {
    uint16_t id, type;
    size_t bytes;
} geo_tags[GEO_TAG_COUNT] = {
    [SCALE] = {TAG_PIXEL_SCALE, TAG_TYPE_DOUBLE, sizeof(double)},
    [TIE_POINTS] = {TAG_TIE_POINTS, TAG_TYPE_DOUBLE, sizeof(double)},
    [MATRIX] = {TAG_MATRIX, TAG_TYPE_DOUBLE, sizeof(double)},
    [KEYS] = {TAG_KEYS, TAG_TYPE_SHORT, sizeof(uint16_t)},
    [KEY_DOUBLES] = {TAG_KEY_DOUBLES, TAG_TYPE_DOUBLE, sizeof(double)},
    [KEY_TEXTS] = {TAG_KEY_TEXTS, TAG_TYPE_ASCII, 1},
};

bool is_geotiff_tag(uint16_t id)
{
    for (size_t i = 0; i < GEO_TAG_COUNT; i++)
        if (geo_tags[i].id == id)
            return true;
    return id == TAG_GDAL_METADATA || id == TAG_GDAL_NO_DATA || id == TAG_RPC;
}

/* ---- Reading ------------------------------------------------------------------------------ */

static double first_centre(const uint16_t *keys, size_t count)
{
    for (size_t at = KEY_VALUES; at + KEY_VALUES <= count; at += KEY_VALUES)
        if (keys[at] == RASTER_TYPE_KEY && keys[at + KEY_VALUE_AT] == PIXEL_IS_POINT)
            return 0;
    return 0.5;
}

/* Finds the rows of the map from raster x, y and 1 to the model's x and y. Returns false if the
 * file has only tie points, or nothing. */
static bool find_mapping(const geo_header *header, void *const *values, double rows[2][3])
{
    const double *scale = values[SCALE], *tie = values[TIE_POINTS], *matrix = values[MATRIX];
    const bool has_matrix = header->counts[MATRIX] == (size_t)MATRIX_SIDE * MATRIX_SIDE;
    if (!has_matrix && (header->counts[SCALE] < 2 || header->counts[TIE_POINTS] < TIE_POINT_VALUES))
        return false;
    for (size_t r = 0; r < 2; r++) {
        if (has_matrix) {
            const double *row = matrix + r * MATRIX_SIDE;
            memcpy(rows[r], (double[]){row[0], row[1], row[MATRIX_SIDE - 1]}, sizeof rows[r]);
        } else {
            /* The model's y runs up, and the raster's down. */
            rows[r][r] = r == CLF_X ? scale[r] : -scale[r];
            rows[r][2] = tie[MODEL_AT + r] - tie[r] * rows[r][r];
        }
    }
    return true;
}

/* Gives the image the pixel size as its spacing, and its place in the model as its transform. */
static clf_status take_place(clf_image *shape, geo_header *header, void *const *values,
                             clf_error *err)
{
    double rows[2][3] = {{0}}, transform[CLF_AXES][CLF_AXES + 1] = {[CLF_Z][CLF_Z] = 1};
    const bool has_mapping = find_mapping(header, values, rows);
    const double size[] = {hypot(rows[0][0], rows[1][0]), hypot(rows[0][1], rows[1][1])};
    const bool is_usable = has_mapping && isnormal(size[CLF_X]) && isnormal(size[CLF_Y]) &&
                           isfinite(rows[0][2] + rows[1][2]);
    for (int axis = CLF_X; axis <= CLF_Y; axis++) {
        if (is_usable)
            shape->spacing[axis] = size[axis];
        header->spacing[axis] = shape->spacing[axis] > 0 ? shape->spacing[axis] : 1;
    }
    if (!is_usable)
        return CLF_OK;
    for (int r = 0; r < 2; r++) {
        transform[r][CLF_X] = rows[r][CLF_X] / size[CLF_X];
        transform[r][CLF_Y] = rows[r][CLF_Y] / size[CLF_Y];
        transform[r][CLF_AXES] = rows[r][2] + (rows[r][CLF_X] + rows[r][CLF_Y]) * header->centre;
    }
    /* The model's unit may be metres, feet or degrees, and is not that of the resolution tags. */
    CLF_TRY(clf_metadata_set(&shape->metadata, CLF_SPACING_UNIT, NULL, 0, err));
    return clf_metadata_set(&shape->metadata, CLF_WORLD_TRANSFORM, transform, sizeof transform,
                            err);
}

static clf_status take_georeferencing(const tiff_source *source, tag_directory tags, clf_error *err)
{
    geo_header header = {0};
    void *values[GEO_TAG_COUNT];
    bool has_any = false;
    for (size_t i = 0; i < GEO_TAG_COUNT; i++) {
        const tag found = find_tag(tags, geo_tags[i].id);
        values[i] = found.type == geo_tags[i].type ? tiff_load_tag(source->file, found) : NULL;
        header.counts[i] = values[i] ? (size_t)found.count : 0;
        has_any |= values[i] != NULL;
        if (found.count && !values[i])
            CLF_TRY(reader_leaves_behind(source->reader, "damaged GeoTIFF tags", err));
    }
    if (!has_any)
        return CLF_OK;
    clf_image *shape = &source->reader->shape;
    header.centre = first_centre(values[KEYS], header.counts[KEYS]);
    CLF_TRY(take_place(shape, &header, values, err));
    text entry = {0};
    text_append(&entry, (const char *)&header, sizeof header);
    for (size_t i = 0; i < GEO_TAG_COUNT; i++)
        if (values[i])
            text_append(&entry, values[i], header.counts[i] * geo_tags[i].bytes);
    const clf_status status =
        entry.failed ? OUT_OF_MEMORY(err)
                     : clf_metadata_set(&shape->metadata, GEO_KEY, entry.chars, entry.length, err);
    free(entry.chars);
    return status;
}

/* Removes the items in which GDAL has cached statistics of the samples, which a filter changes. */
static void remove_statistics(char *xml)
{
    for (char *item = xml, *end; (item = strstr(item, "<Item name=\"STATISTICS_"));) {
        if (!(end = strstr(item, "</Item>")))
            return;
        memset(item, ' ', (size_t)(end - item) + strlen("</Item>"));
    }
}

static clf_status take_text(const tiff_source *source, tag found, const char *key, clf_error *err)
{
    char *value = found.value_bytes == 1 ? tiff_load_tag(source->file, found) : NULL;
    if (!value)
        return CLF_OK;
    remove_statistics(value);
    return clf_metadata_set(&source->reader->shape.metadata, key, value, strlen(value), err);
}

clf_status geotiff_take(const tiff_source *source, tag_directory tags, const page_decoder *decoder,
                        clf_error *err)
{
    CLF_TRY(take_georeferencing(source, tags, err));
    const tag rpc = find_tag(tags, TAG_RPC), no_data = find_tag(tags, TAG_GDAL_NO_DATA);
    if (rpc.type == TAG_TYPE_DOUBLE)
        CLF_TRY(clf_metadata_set(&source->reader->shape.metadata, GEO_RPC_KEY,
                                 tiff_load_tag(source->file, rpc),
                                 (size_t)rpc.count * sizeof(double), err));
    /* The value is an index into the palette, and the image holds colours. */
    if (no_data.count && decoder->has_palette)
        CLF_TRY(reader_leaves_behind(source->reader, "the GeoTIFF no-data value", err));
    else
        CLF_TRY(take_text(source, no_data, GEO_NO_DATA_KEY, err));
    return take_text(source, find_tag(tags, TAG_GDAL_METADATA), GEO_BANDS_KEY, err);
}

/* ---- Writing ------------------------------------------------------------------------------ */

static bool type_can_hold(clf_type type, double value)
{
    return clf_type_is_float(type) || (value >= clf_type_min(type) && value <= clf_type_max(type));
}

bool geotiff_carries(const tiff_output *output, const char *key)
{
    const char *value = clf_metadata_get(output->shape->metadata, key, NULL), *end;
    if (!value)
        return false;
    if (strcmp(key, GEO_RPC_KEY) == 0)
        return output_has_same_extents(output);
    if (strcmp(key, GEO_BANDS_KEY) == 0)
        return output_has_same_channels(output);
    if (strcmp(key, GEO_NO_DATA_KEY) == 0)
        return type_can_hold(output->shape->type, os_parse_double(value, &end));
    /* A mapping holds for all slices alike, so it is lost if x or y come to depend on the slice. */
    affine to_source;
    find_source_pixels(output->shape, &to_source);
    return strcmp(key, GEO_KEY) == 0 && affine_is_invertible(&to_source) &&
           to_source.at[CLF_X][CLF_Z] == 0 && to_source.at[CLF_Y][CLF_Z] == 0;
}

/* Along each axis, the input's raster coordinate is `factor` times the output's, plus `shift`. */
typedef struct raster_change {
    double factor[2], shift[2];
} raster_change;

static raster_change change_of(const clf_image *shape, const geo_header *header)
{
    raster_change change;
    affine to_source;
    const bool is_resampled = find_source_pixels(shape, &to_source);
    for (int axis = CLF_X; axis <= CLF_Y; axis++) {
        const double spacing = shape->spacing[axis] > 0 ? shape->spacing[axis] : 1;
        const double *row = to_source.at[axis];
        const double first =
            is_resampled ? row[OFFSET_COLUMN] : shape->origin[axis] / header->spacing[axis];
        change.factor[axis] = is_resampled ? row[axis] : spacing / header->spacing[axis];
        change.shift[axis] = first + header->centre * (1 - change.factor[axis]);
    }
    return change;
}

static void move_mapping(raster_change change, const geo_header *header, double *scale,
                         double *ties, double *matrix)
{
    const bool has_scale = header->counts[SCALE] >= 2;
    for (size_t axis = CLF_X; axis <= CLF_Y; axis++) {
        const double factor = change.factor[axis], shift = change.shift[axis];
        for (size_t at = 0; at + TIE_POINT_VALUES <= header->counts[TIE_POINTS];
             at += TIE_POINT_VALUES) {
            double *raster = &ties[at + axis], *model = raster + MODEL_AT;
            /* With a scale, the point stays on its pixel, since some readers expect the first. */
            if (has_scale)
                *model += (*raster * (factor - 1) + shift) * (axis == CLF_X ? 1 : -1) * scale[axis];
            else
                *raster = (*raster - shift) / factor;
        }
        if (has_scale)
            scale[axis] *= factor;
        for (size_t at = 0; at + MATRIX_SIDE <= header->counts[MATRIX]; at += MATRIX_SIDE) {
            matrix[at + MATRIX_SIDE - 1] += matrix[at + axis] * shift;
            matrix[at + axis] *= factor;
        }
    }
}

/* Moves the mapping of an image that was flipped or turned, which a pixel scale cannot express. It
 * becomes `matrix`, unless the file had only tie points. `header` and `values` are updated. */
static void turn_mapping(const tiff_output *output, const affine *to_source, geo_header *header,
                         void **values, double matrix[MATRIX_SIDE][MATRIX_SIDE])
{
    const double centre = header->centre;
    double rows[2][3] = {{0}}, *ties = values[TIE_POINTS];
    if (!find_mapping(header, values, rows)) {
        header->counts[SCALE] = 0;
        for (size_t at = 0; at + TIE_POINT_VALUES <= header->counts[TIE_POINTS];
             at += TIE_POINT_VALUES) {
            double index[CLF_AXES] = {ties[at + CLF_X] - centre, ties[at + CLF_Y] - centre};
            output_position(output, index);
            ties[at + CLF_X] = index[CLF_X] + centre;
            ties[at + CLF_Y] = index[CLF_Y] + centre;
        }
        return;
    }
    const double *x = to_source->at[CLF_X], *y = to_source->at[CLF_Y];
    for (int r = 0; r < 2; r++) {
        const double *row = rows[r];
        for (int axis = CLF_X; axis <= CLF_Y; axis++)
            matrix[r][axis] = row[CLF_X] * x[axis] + row[CLF_Y] * y[axis];
        matrix[r][MATRIX_SIDE - 1] = row[2] + row[CLF_X] * (x[OFFSET_COLUMN] + centre) +
                                     row[CLF_Y] * (y[OFFSET_COLUMN] + centre) -
                                     (matrix[r][CLF_X] + matrix[r][CLF_Y]) * centre;
    }
    matrix[MATRIX_SIDE - 1][MATRIX_SIDE - 1] = 1;
    header->counts[SCALE] = header->counts[TIE_POINTS] = 0;
    header->counts[MATRIX] = (size_t)MATRIX_SIDE * MATRIX_SIDE;
    values[MATRIX] = matrix;
}

static void write_georeferencing(const tiff_output *output, new_directory *directory)
{
    const clf_image *shape = output->shape;
    size_t bytes;
    const geo_header *header = clf_metadata_get(shape->metadata, GEO_KEY, &bytes);
    if (bytes < sizeof *header || !geotiff_carries(output, GEO_KEY))
        return;
    char *copy = malloc(bytes);
    void *values[GEO_TAG_COUNT];
    directory->values.failed |= !copy;
    if (!copy)
        return;
    memcpy(copy, header, bytes);
    for (size_t i = 0, at = sizeof *header; i < GEO_TAG_COUNT; i++) {
        values[i] = copy + at;
        at += header->counts[i] * geo_tags[i].bytes;
    }
    geo_header written = *header;
    double matrix[MATRIX_SIDE][MATRIX_SIDE] = {{0}};
    affine to_source;
    find_source_pixels(shape, &to_source);
    if (affine_keeps_xy(&to_source))
        move_mapping(change_of(shape, header), header, values[SCALE], values[TIE_POINTS],
                     values[MATRIX]);
    else
        turn_mapping(output, &to_source, &written, values, matrix);
    for (size_t i = 0; i < GEO_TAG_COUNT; i++)
        if (written.counts[i] > 0)
            directory_add(directory, geo_tags[i].id, geo_tags[i].type, written.counts[i],
                          values[i]);
    free(copy);
}

void geotiff_write(const tiff_output *output, new_directory *directory)
{
    const clf_metadata *metadata = output->shape->metadata;
    write_georeferencing(output, directory);
    size_t bytes;
    const void *rpc = clf_metadata_get(metadata, GEO_RPC_KEY, &bytes);
    if (geotiff_carries(output, GEO_RPC_KEY))
        directory_add(directory, TAG_RPC, TAG_TYPE_DOUBLE, bytes / sizeof(double), rpc);
    if (geotiff_carries(output, GEO_NO_DATA_KEY))
        directory_add_text(directory, TAG_GDAL_NO_DATA,
                           clf_metadata_get(metadata, GEO_NO_DATA_KEY, NULL));
    if (geotiff_carries(output, GEO_BANDS_KEY))
        directory_add_text(directory, TAG_GDAL_METADATA,
                           clf_metadata_get(metadata, GEO_BANDS_KEY, NULL));
}
