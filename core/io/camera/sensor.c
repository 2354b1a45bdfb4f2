/* Collects a sensor's corrections, and turns them upright with the image to make its metadata. */
#include "io/camera/sensor.h"

#include <math.h>
#include <stdlib.h>

/* Each map costs time at every sample. The limit on numbers is that of a filter's parameter. */
enum { MAX_MAPS = 64, MAX_MAP_NUMBERS = 1 << 22 };

enum { MAP_NUMBERS = sizeof(clf_map) / sizeof(double) };

/* No value, position or spacing of a real map is this large, and no spacing is its inverse. */
#define ABSURD 1e9

void *sensor_allocate(sensor *s, int64_t count, size_t size)
{
    void *memory = arena_allocate(&s->memory, (size_t)count, size);
    s->lacks_memory |= !memory;
    return memory;
}

void sensor_skips(sensor *s, const char *step)
{
    if (!s->skipped.length || !strstr(s->skipped.chars, step))
        text_format(&s->skipped, "%s%s", s->skipped.length ? ", " : "", step);
}

clf_map_axis whole_axis(const sensor *s, int axis, int64_t points)
{
    return (clf_map_axis){
        .end = (double)s->layout.active[axis], .pitch = 1, .points = (double)points, .spacing = 1};
}

/* ---- From the active area to the upright image -------------------------------------------- */

/* This says where one axis of the upright image comes from. */
typedef struct axis_source {
    int axis;
    bool is_reversed;
} axis_source;

/* The strides of a tiny upright view show what an orientation does to each axis. */
static axis_source source_of(const sensor_layout *layout, int upright_axis)
{
    char sites[2 * 2];
    const clf_image view = upright_view(
        (clf_image){.data = sites, .width = 2, .height = 2, .x_stride = 1, .y_stride = 2},
        layout->orientation);
    const int64_t stride = upright_axis == CLF_X ? view.x_stride : view.y_stride;
    return (axis_source){llabs(stride) == 1 ? CLF_X : CLF_Y, stride < 0};
}

static double upright_extent(const sensor_layout *layout, int upright_axis)
{
    return (double)layout->visible[source_of(layout, upright_axis).axis];
}

/* Returns an axis of the upright image, cut down to the visible sites. It changes none if its
 * `first` is not below its `end`. */
static clf_map_axis upright_axis(const sensor_layout *layout, const clf_map_axis stored[], int axis)
{
    const axis_source source = source_of(layout, axis);
    const double corner = (double)layout->corner[source.axis];
    const double extent = (double)layout->visible[source.axis];
    clf_map_axis a = stored[source.axis];
    a.first -= corner;
    a.origin -= corner;
    a.end = fmin(a.end - corner, extent);
    if (a.first < 0)
        a.first += ceil(-a.first / a.pitch) * a.pitch;
    a.pitch = fmin(a.pitch, extent);
    if (source.is_reversed && a.first < a.end) {
        const double last = a.first + floor((a.end - 1 - a.first) / a.pitch) * a.pitch;
        a.end = extent - a.first;
        a.first = extent - 1 - last;
        a.origin = extent - 1 - a.origin;
        a.spacing = -a.spacing;
    }
    return a;
}

/* ---- Maps --------------------------------------------------------------------------------- */

static bool is_sane(const clf_map *map, const double *values, int64_t count, int64_t stride)
{
    bool sane = true;
    for (const clf_map_axis *a = map->axes; a < map->axes + MOSAIC_AXES; a++)
        sane &= a->pitch >= 1 && fabs(a->origin) < ABSURD && a->spacing < ABSURD &&
                a->spacing > 1 / ABSURD;
    for (int64_t i = 0; i < count; i++)
        sane &= fabs(values[i * stride]) < ABSURD;
    return sane;
}

static bool changes_nothing(const clf_map *map, const double *values, int64_t count, int64_t stride)
{
    const double neutral = map->operation == CLF_MAP_MULTIPLY ? 1 : 0;
    bool is_neutral = true;
    for (int64_t i = 0; i < count; i++)
        is_neutral &= values[i * stride] == neutral;
    return is_neutral || map->axes[CLF_X].first >= map->axes[CLF_X].end ||
           map->axes[CLF_Y].first >= map->axes[CLF_Y].end;
}

/* Makes room for `count` more numbers and returns them, or NULL. A list starts with the extents. */
static double *extend(sensor *s, map_list *list, size_t count)
{
    const size_t used = list->maps ? list->numbers.count : MOSAIC_AXES;
    if (!list_reserve(&list->numbers.at, &list->numbers.capacity, used + count, sizeof(double))) {
        s->lacks_memory = true;
        return NULL;
    }
    for (int axis = 0; axis < MOSAIC_AXES; axis++)
        list->numbers.at[axis] = upright_extent(&s->layout, axis);
    list->numbers.count = used + count;
    return list->numbers.at + used;
}

bool sensor_add_map(sensor *s, map_list *list, clf_map map, const double *values, int64_t stride)
{
    const int64_t columns = (int64_t)map.axes[CLF_X].points, rows = (int64_t)map.axes[CLF_Y].points;
    const int64_t count = columns * rows;
    if (!is_sane(&map, values, count, stride))
        return false;
    clf_map upright = map;
    for (int axis = 0; axis < MOSAIC_AXES; axis++)
        upright.axes[axis] = upright_axis(&s->layout, map.axes, axis);
    if (changes_nothing(&upright, values, count, stride))
        return true;
    if (list->maps == MAX_MAPS ||
        (int64_t)list->numbers.count + MAP_NUMBERS + count > MAX_MAP_NUMBERS)
        return false;
    double *to = extend(s, list, (size_t)(MAP_NUMBERS + count));
    if (!to)
        return true;
    list->maps++;
    memcpy(to, &upright, sizeof upright);
    const bool transposes = source_of(&s->layout, CLF_X).axis != CLF_X;
    for (int64_t i = 0; i < count; i++)
        to[MAP_NUMBERS + (transposes ? i % columns * rows + i / columns : i)] = values[i * stride];
    return true;
}

/* ---- Metadata ----------------------------------------------------------------------------- */

static clf_status store_numbers(clf_metadata **metadata, const char *key, const double *numbers,
                                size_t count, clf_error *err)
{
    if (!count)
        return CLF_OK;
    return clf_metadata_set(metadata, key, numbers, count * sizeof *numbers, err);
}

static clf_status store_crop(sensor *s, clf_metadata **metadata, clf_error *err)
{
    double numbers[3][MOSAIC_AXES];
    bool cuts = false, is_empty = false;
    for (int axis = 0; axis < MOSAIC_AXES; axis++) {
        const clf_map_axis kept = upright_axis(&s->layout, s->crop, axis);
        numbers[0][axis] = upright_extent(&s->layout, axis);
        numbers[1][axis] = kept.first;
        numbers[2][axis] = kept.end - kept.first;
        cuts |= numbers[2][axis] < numbers[0][axis];
        is_empty |= kept.first >= kept.end;
    }
    if (is_empty)
        sensor_skips(s, "a default crop that lies outside the picture");
    if (is_empty || !cuts)
        return CLF_OK;
    return clf_metadata_set(metadata, CLF_DEFAULT_CROP, numbers, sizeof numbers, err);
}

/* The entry is needed only if some colour would get another range without it. */
static clf_status store_range(const sensor *s, clf_metadata **metadata, clf_error *err)
{
    bool differs = false;
    for (int colour = 0; colour < COLOURS; colour++)
        differs |= s->range > 0 && s->range != s->white - s->black[colour];
    if (!differs)
        return CLF_OK;
    const double share = s->range / (s->white - s->black[GREEN]);
    return store_numbers(metadata, CLF_SIGNAL_RANGE, &share, 1, err);
}

clf_status sensor_store(sensor *s, clf_metadata **metadata, clf_error *err)
{
    CLF_TRY(store_numbers(metadata, CLF_BLACK_LEVEL, s->black, COLOURS, err));
    CLF_TRY(store_numbers(metadata, CLF_WHITE_LEVEL, &s->white, 1, err));
    CLF_TRY(store_range(s, metadata, err));
    if (s->exposure != 0)
        CLF_TRY(store_numbers(metadata, CLF_BASELINE_EXPOSURE, &s->exposure, 1, err));
    if (s->has_crop)
        CLF_TRY(store_crop(s, metadata, err));
    CLF_TRY(store_numbers(metadata, CLF_MOSAIC_MAPS, s->mosaic_maps.numbers.at,
                          s->mosaic_maps.numbers.count, err));
    CLF_TRY(store_numbers(metadata, CLF_COLOUR_MAPS, s->colour_maps.numbers.at,
                          s->colour_maps.numbers.count, err));
    return s->lacks_memory || s->skipped.failed ? OUT_OF_MEMORY(err) : CLF_OK;
}

void sensor_free(sensor *s)
{
    free(s->mosaic_maps.numbers.at);
    free(s->colour_maps.numbers.at);
    free(s->skipped.chars);
    arena_free(&s->memory);
}
