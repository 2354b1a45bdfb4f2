/* Reads the tags of a DNG that LibRaw ignores or rounds: the black levels, the opcodes, the default
 * crop and the baseline exposure. It also names the steps that no filter applies. */
#include "io/camera/sensor.h"

#include <math.h>

enum {
    TAG_BLACK_PERIOD = 50713,
    TAG_BLACK_LEVEL = 50714,
    TAG_BLACK_DELTA_H = 50715,
    TAG_BLACK_DELTA_V = 50716,
    TAG_DEFAULT_SCALE = 50718,
    TAG_CROP_ORIGIN = 50719,
    TAG_CROP_SIZE = 50720,
    TAG_BASELINE_EXPOSURE = 50730,
    TAG_HUE_MAP = 50938,
    TAG_TONE_CURVE = 50940,
    TAG_LOOK_TABLE = 50982,
    TAG_OPCODES_1 = 51008,
    TAG_OPCODES_2 = 51009,
    TAG_OPCODES_3 = 51022,
    TAG_EXPOSURE_OFFSET = 51109,
    TAG_USER_CROP = 51125,
    TAG_GAIN_TABLE_MAP = 52525,
    TAG_RGB_TABLES = 52543,
    TAG_GAIN_TABLE_MAP_2 = 52544,
};

/* The active area and the user's crop are given as top, left, bottom and right. */
enum { TOP, LEFT, BOTTOM, RIGHT, EDGES };

enum { MAX_BLACK_PERIOD = 64, MAX_OPCODE_BYTES = 32 << 20, MAX_STOPS = 32 };

/* ---- Tags --------------------------------------------------------------------------------- */

/* Some tags belong in the mosaic's directory and others in the first, and writers confuse them. */
static tag find_dng_tag(tag_directory mosaic, uint16_t id)
{
    const tag own = find_tag(mosaic, id);
    return own.count ? own : find_tag(first_tag_directory(mosaic.file), id);
}

/* Converts one value of a tag of any numeric type. A fraction over 0 stands for "unknown". */
static double decode_number(tag found, const uint8_t *bytes)
{
    const bool is_big_endian = found.directory.is_big_endian;
    const uint64_t bits = unsigned_from_bytes(bytes, (size_t)found.value_bytes, is_big_endian);
    const uint32_t low = (uint32_t)bits, high = (uint32_t)(bits >> 32);
    const uint32_t above = is_big_endian ? high : low, below = is_big_endian ? low : high;
    float single;
    double wide;
    switch (found.type) {
    case TAG_TYPE_RATIONAL: return below ? (double)above / below : 0;
    case TAG_TYPE_SIGNED_RATIONAL: return below ? (double)(int32_t)above / (int32_t)below : 0;
    case TAG_TYPE_SIGNED_SHORT: return (int16_t)bits;
    case TAG_TYPE_SIGNED_LONG: return (int32_t)bits;
    case TAG_TYPE_FLOAT: memcpy(&single, &low, sizeof single); return single;
    case TAG_TYPE_DOUBLE: memcpy(&wide, &bits, sizeof wide); return wide;
    default: return (double)bits;
    }
}

/* Returns a tag's values if it has exactly `count` finite ones, and otherwise NULL. A tag that is
 * present but unusable is named as `step` among the skipped steps. */
static const double *read_numbers(sensor *s, tag found, int64_t count, const char *step)
{
    if (!found.count)
        return NULL;
    const size_t size = (size_t)found.value_bytes;
    uint8_t *bytes = sensor_allocate(s, count, size);
    double *numbers = sensor_allocate(s, count, sizeof *numbers);
    bool is_usable = bytes && numbers && found.count == count &&
                     read_tag_bytes(found, bytes, (size_t)count * size);
    for (int64_t i = 0; is_usable && i < count; i++) {
        numbers[i] = decode_number(found, bytes + (size_t)i * size);
        is_usable = fabs(numbers[i]) <= UINT32_MAX;
    }
    if (!is_usable)
        sensor_skips(s, step);
    return is_usable ? numbers : NULL;
}

#define READ_NUMBERS(s, mosaic, id, count, name)                                                   \
    read_numbers(s, find_dng_tag(mosaic, id), count, "a damaged " name)

/* ---- Steps -------------------------------------------------------------------------------- */

void dng_place_active_area(sensor_layout *layout, tag_directory mosaic)
{
    const tag area = find_dng_tag(mosaic, TAG_ACTIVE_AREA);
    for (int axis = 0; axis < MOSAIC_AXES; axis++) {
        const int64_t stored = first_tag_value(mosaic, axis == CLF_X ? TAG_WIDTH : TAG_HEIGHT);
        const int64_t first = tag_value(area, axis == CLF_X ? LEFT : TOP);
        const int64_t end = tag_value(area, axis == CLF_X ? RIGHT : BOTTOM);
        const bool is_given = first < end && end <= stored;
        layout->active[axis] = is_given ? end - first : clf_max(stored, 1);
        layout->corner[axis] -= is_given ? first : 0;
    }
}

static black_levels read_black(sensor *s, tag_directory mosaic, const black_levels *usual)
{
    static const double zero = 0;
    const int64_t *active = s->layout.active;
    black_levels levels = {
        .period = {1, 1},
        .deltas = {READ_NUMBERS(s, mosaic, TAG_BLACK_DELTA_H, active[CLF_X], "BlackLevelDeltaH"),
                   READ_NUMBERS(s, mosaic, TAG_BLACK_DELTA_V, active[CLF_Y], "BlackLevelDeltaV")}};
    /* A single level is the same everywhere, whatever the period. */
    if (find_dng_tag(mosaic, TAG_BLACK_LEVEL).count > 1) {
        const tag period = find_dng_tag(mosaic, TAG_BLACK_PERIOD);
        levels.period[CLF_Y] = clf_min(clf_max(tag_value(period, 0), 1), MAX_BLACK_PERIOD);
        levels.period[CLF_X] = clf_min(clf_max(tag_value(period, 1), 1), MAX_BLACK_PERIOD);
    }
    levels.pattern = READ_NUMBERS(s, mosaic, TAG_BLACK_LEVEL,
                                  levels.period[CLF_X] * levels.period[CLF_Y], "BlackLevel");
    if (levels.pattern)
        return levels;
    const bool has_only_deltas = !find_dng_tag(mosaic, TAG_BLACK_LEVEL).count &&
                                 (levels.deltas[CLF_X] || levels.deltas[CLF_Y]);
    levels.pattern = &zero;
    return has_only_deltas ? levels : *usual;
}

static void read_opcode_list(sensor *s, tag found, opcode_list which)
{
    if (!found.count)
        return;
    uint8_t *bytes = found.count <= MAX_OPCODE_BYTES ? sensor_allocate(s, found.count, 1) : NULL;
    if (bytes && read_tag_bytes(found, bytes, (size_t)found.count))
        read_opcodes(s, which, bytes, (size_t)found.count);
    else
        sensor_skips(s, "an OpcodeList that is cut short or past the limit of 32 MiB");
}

static void read_crop(sensor *s, tag_directory mosaic)
{
    const double *origin =
        READ_NUMBERS(s, mosaic, TAG_CROP_ORIGIN, MOSAIC_AXES, "DefaultCropOrigin");
    const double *size = READ_NUMBERS(s, mosaic, TAG_CROP_SIZE, MOSAIC_AXES, "DefaultCropSize");
    s->has_crop = origin || size;
    for (int axis = 0; axis < MOSAIC_AXES; axis++) {
        clf_map_axis *kept = &s->crop[axis];
        *kept = whole_axis(s, axis, 1);
        kept->first = origin ? round(origin[axis]) : 0;
        kept->end = size ? kept->first + round(size[axis]) : kept->end;
    }
}

static void read_exposure(sensor *s, tag_directory mosaic)
{
    const double *baseline = READ_NUMBERS(s, mosaic, TAG_BASELINE_EXPOSURE, 1, "BaselineExposure");
    tag offset_tag = find_dng_tag(mosaic, TAG_EXPOSURE_OFFSET);
    /* The offset may be negative even where its type is given as unsigned. */
    if (offset_tag.type == TAG_TYPE_RATIONAL)
        offset_tag.type = TAG_TYPE_SIGNED_RATIONAL;
    const double *offset = read_numbers(s, offset_tag, 1, "a damaged BaselineExposureOffset");
    const double stops = (baseline ? *baseline : 0) + (offset ? *offset : 0);
    if (fabs(stops) <= MAX_STOPS)
        s->exposure = stops;
    else
        sensor_skips(s, "an absurd BaselineExposure");
}

static void name_other_steps(sensor *s, tag_directory mosaic)
{
    static const struct {
        uint16_t id;
        const char *name;
    } tables[] = {
        {TAG_HUE_MAP, "ProfileHueSatMap"},           {TAG_LOOK_TABLE, "ProfileLookTable"},
        {TAG_TONE_CURVE, "ProfileToneCurve"},        {TAG_RGB_TABLES, "RGBTables"},
        {TAG_GAIN_TABLE_MAP, "ProfileGainTableMap"}, {TAG_GAIN_TABLE_MAP_2, "ProfileGainTableMap2"},
    };
    const double *scale = READ_NUMBERS(s, mosaic, TAG_DEFAULT_SCALE, MOSAIC_AXES, "DefaultScale");
    if (scale && scale[CLF_X] != scale[CLF_Y])
        sensor_skips(s, "DefaultScale (its pixels are not square)");
    else if (scale && scale[CLF_X] != 1)
        sensor_skips(s, "DefaultScale");
    const double *kept = READ_NUMBERS(s, mosaic, TAG_USER_CROP, EDGES, "DefaultUserCrop");
    if (kept && (kept[TOP] > 0 || kept[LEFT] > 0 || kept[BOTTOM] < 1 || kept[RIGHT] < 1))
        sensor_skips(s, "DefaultUserCrop");
    for (size_t i = 0; i < CLF_COUNT(tables); i++)
        if (find_dng_tag(mosaic, tables[i].id).count)
            sensor_skips(s, tables[i].name);
}

void dng_describe(sensor *s, tag_directory mosaic, const black_levels *usual_black)
{
    const black_levels levels = read_black(s, mosaic, usual_black);
    /* A DNG has one scale for all its sites, which takes even the highest black level to white. */
    s->range = s->white - sensor_set_black(s, &levels);
    read_opcode_list(s, find_dng_tag(mosaic, TAG_OPCODES_1), STORED_OPCODES);
    read_opcode_list(s, find_dng_tag(mosaic, TAG_OPCODES_2), MOSAIC_OPCODES);
    read_opcode_list(s, find_dng_tag(mosaic, TAG_OPCODES_3), COLOUR_OPCODES);
    read_crop(s, mosaic);
    read_exposure(s, mosaic);
    name_other_steps(s, mosaic);
}
