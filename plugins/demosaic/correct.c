/* `demosaic_correct`, the internal filter that applies a camera's gain maps and black patterns, to
 * a mosaic for `demosaic` or to RGB for `develop`. <clfilter/colour.h> defines the maps. */
#include "demosaic.h"

#include <string.h>

enum { MAP_NUMBERS = sizeof(clf_map) / sizeof(double), MAX_MAPS = 64, GPU_GROUP = 128 };

/* A float holds every position up to this one exactly. */
#define MAX_POSITION 0x1p24

typedef struct map {
    clf_map place;
    const double *values;
} map;

/* The state of a stage. The maps' positions count from the corner of its own image. */
typedef struct corrections {
    levels known;
    int red_x, red_y, count;
    map maps[MAX_MAPS];
} corrections;

static size_t value_count(const clf_map *m)
{
    return (size_t)(m->axes[CLF_X].points * m->axes[CLF_Y].points);
}

static bool is_whole(double number, double least)
{
    return number >= least && number <= MAX_POSITION && number == floor(number);
}

/* Returns whether a map is valid, given that `left` numbers follow its fields. */
static bool is_valid(const clf_map *m, size_t left)
{
    const bool repeats = m->operation == CLF_MAP_ADD_PATTERN;
    bool valid = is_whole(m->operation, 0) && m->operation <= CLF_MAP_ADD_PATTERN;
    for (const clf_map_axis *a = m->axes; a < m->axes + CLF_COUNT(m->axes); a++)
        valid &= is_whole(a->first, 0) && is_whole(a->end, 0) && is_whole(a->pitch, 1) &&
                 is_whole(a->points, 1) && isfinite((float)(1 / a->spacing)) &&
                 (!repeats || (fabs(a->spacing) == 1 && is_whole(a->origin, -MAX_POSITION)));
    return valid && is_whole(m->channel, 0) &&
           m->axes[CLF_X].points * m->axes[CLF_Y].points <= (double)left;
}

static bool parse_maps(const clf_stage *stage, corrections *c)
{
    const clf_value *numbers = clf_param_value(stage, "maps");
    const double *corner = clf_param_value(stage, "corner")->axes;
    for (size_t at = 0; at < numbers->count; c->count++) {
        if (c->count == MAX_MAPS || numbers->count - at < MAP_NUMBERS)
            return false;
        map *m = &c->maps[c->count];
        memcpy(&m->place, numbers->list + at, sizeof m->place);
        at += MAP_NUMBERS;
        if (!is_valid(&m->place, numbers->count - at))
            return false;
        m->values = numbers->list + at;
        at += value_count(&m->place);
        for (int axis = CLF_X; axis <= CLF_Y; axis++) {
            m->place.axes[axis].first -= corner[axis];
            m->place.axes[axis].end -= corner[axis];
            m->place.axes[axis].origin -= corner[axis];
        }
    }
    return true;
}

static void configure(clf_stage *stage)
{
    corrections *c = stage->state = clf_allocate(stage, 1, sizeof *c);
    if (!c)
        return;
    const clf_value *black = clf_param_value(stage, "black");
    for (size_t i = 0; i < COLOURS; i++)
        c->known.black[i] = black->list[i % black->count];
    c->known.white = clf_number(stage, "white");
    c->red_x = (int)clf_number(stage, "red") % 2;
    c->red_y = (int)clf_number(stage, "red") / 2;
    if (!parse_maps(stage, c))
        clf_fail(stage, CLF_ERROR_IMAGE, "the maps are not laid out as <clfilter/colour.h> says");
    stage->out[0]->type = CLF_F32;
    stage->reach[0]->access = CLF_ACCESS_WINDOW;
}

/* Returns what a map's values are multiplied by to give them the units of the samples. */
static double unit_of(const corrections *c, const map *m)
{
    return m->place.operation == CLF_MAP_MULTIPLY ? 1 : c->known.white - c->known.black[GREEN];
}

/* ---- The kernel --------------------------------------------------------------------------- */

static void write_axis(float *to, const clf_map_axis *a)
{
    to[AXIS_FIRST] = (float)a->first;
    to[AXIS_END] = (float)a->end;
    to[AXIS_PITCH] = (float)a->pitch;
    to[AXIS_POINTS] = (float)a->points;
    to[AXIS_ORIGIN] = (float)a->origin;
    to[AXIS_DENSITY] = (float)(1 / a->spacing);
}

static void write_table(float *to, const corrections *c)
{
    for (int i = 0; i < COLOURS; i++)
        to[TABLE_BLACK + i] = (float)c->known.black[i];
    to[TABLE_WHITE] = (float)c->known.white;
    to += TABLE_MAPS;
    for (const map *m = c->maps; m < c->maps + c->count; m++) {
        to[MAP_MULTIPLIES] = m->place.operation == CLF_MAP_MULTIPLY ? 1 : 0;
        to[MAP_REPEATS] = m->place.operation == CLF_MAP_ADD_PATTERN ? 1 : 0;
        to[MAP_CHANNEL] = (float)m->place.channel;
        write_axis(to + MAP_X, &m->place.axes[CLF_X]);
        write_axis(to + MAP_Y, &m->place.axes[CLF_Y]);
        to += MAP_FIELDS;
        for (size_t i = 0; i < value_count(&m->place); i++)
            *to++ = (float)(m->values[i] * unit_of(c, m));
    }
}

static void record(clf_builder *builder)
{
    const corrections *c = builder->stage->state;
    size_t floats = TABLE_MAPS;
    for (int i = 0; i < c->count; i++)
        floats += MAP_FIELDS + value_count(&c->maps[i].place);
    clf_memory table;
    float *unfilled = clf_table(builder, 0, floats * sizeof *unfilled, &table);
    if (unfilled)
        write_table(unfilled, c);
    const clf_view *out = builder->out[0];
    const clf_traits *traits = builder->traits;
    const int64_t *extent = out->box.extent;
    clf_launch(
        builder,
        &(clf_kernel){
            .source = "correct.cl",
            .function = "correct_strips",
            .operands =
                CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*out), CLF_MEMORY(table),
                             CLF_INT(c->count), CLF_INT(c->red_x), CLF_INT(c->red_y),
                             CLF_LOCAL(CORRECTED_PIXELS * out->channels * (int64_t)sizeof(float))),
            .groups = {clf_div_up(extent[CLF_X], CORRECTED_PIXELS), extent[CLF_Y], extent[CLF_Z]},
            .group_size = {traits->is_cpu
                               ? 1
                               : (int)clf_min(GPU_GROUP, (int64_t)traits->max_group_size)},
            .stores = CLF_STORES_SAMPLES,
        });
}

/* ---- The reference ------------------------------------------------------------------------ */

static bool covers(const clf_map *m, clf_site site)
{
    bool is_covered = (double)site.channel == m->channel;
    for (int axis = CLF_X; axis <= CLF_Y; axis++) {
        const clf_map_axis *a = &m->axes[axis];
        const double at = (double)site.at[axis];
        is_covered &= at >= a->first && at < a->end && fmod(at - a->first, a->pitch) == 0;
    }
    return is_covered;
}

/* Returns the place of a position among a map's values, which may lie between two of them. */
static double place_along(const clf_map *m, int axis, int64_t position)
{
    const clf_map_axis *a = &m->axes[axis];
    const double place = ((double)position - a->origin) / a->spacing;
    if (m->operation == CLF_MAP_ADD_PATTERN)
        return (double)clf_modulo((int64_t)place, (int64_t)a->points);
    return fmin(fmax(place, 0), a->points - 1);
}

static double value_at(const map *m, clf_site site)
{
    const double x = place_along(&m->place, CLF_X, site.at[CLF_X]);
    const double y = place_along(&m->place, CLF_Y, site.at[CLF_Y]);
    const int64_t columns = (int64_t)m->place.axes[CLF_X].points;
    double sum = 0;
    for (int64_t row = (int64_t)y; row <= (int64_t)ceil(y); row++)
        for (int64_t column = (int64_t)x; column <= (int64_t)ceil(x); column++)
            sum += m->values[row * columns + column] * (1 - fabs(y - (double)row)) *
                   (1 - fabs(x - (double)column));
    return sum;
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const corrections *c = stage->state;
    const double white = c->known.white;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const clf_site site = clf_array_site(out, i);
        const int64_t site_colour =
            (site.at[CLF_X] + c->red_x) % 2 + (site.at[CLF_Y] + c->red_y) % 2;
        const double black = c->known.black[out->channels == 1 ? site_colour : site.channel];
        double signal = in->samples[i] - black;
        for (const map *m = c->maps; m < c->maps + c->count; m++) {
            if (!covers(&m->place, site))
                continue;
            const double value = value_at(m, site) * unit_of(c, m);
            signal = m->place.operation == CLF_MAP_MULTIPLY ? signal * value : signal + value;
        }
        const double corrected = black + signal > white ? white : black + signal;
        out->samples[i] = in->samples[i] >= white ? in->samples[i] : corrected;
    }
}

#define EXAMPLE_GAINS   "0,0,1,30,2,3,-0.5,7.5,0,20,1,2,25,-20,1,1.5,2,0.75,1.25,3"
#define EXAMPLE_PATTERN "2,0,0,99,1,3,40,-1,0,99,1,2,0,1,0.01,0,-0.02,0.03,0.05,-0.01"
#define EXAMPLE_COLUMNS "1,2,0,9,3,3,0,3,2,50,1,1,0,1,0.1,-0.1,0.2"

const clf_filter correct_filter = {
    .name = "demosaic_correct",
    .summary = "Applies a camera's gain maps and black patterns",
    .notes = "A sample that has reached white stays as it is, so that a gain below 1 cannot tint "
             "a blown highlight. Other results are clipped at white. NaN stays NaN.",
    .params =
        (const clf_param[]){
            {.name = "maps",
             .type = CLF_PARAM_FLOAT_LIST,
             .help = "each map's fields and then its values, as in <clfilter/colour.h>"},
            {.name = "black",
             .type = CLF_PARAM_FLOAT_LIST,
             .help = "the level of no light: one, or those of red, green and blue",
             .fallback = "0"},
            {.name = "white",
             .type = CLF_PARAM_FLOAT,
             .help = "the level at which the sensor saturates"},
            {.name = "corner",
             .type = CLF_PARAM_INT_AXES,
             .help = "where the image lies in the camera's frame",
             .fallback = "0",
             .max = MAX_POSITION},
            {.name = "red",
             .type = CLF_PARAM_INT,
             .help = "the index of red among a mosaic's top-left 2x2 pixels",
             .fallback = "0",
             .max = 3},
            {0},
        },
    .inputs =
        (const clf_port[]){{.name = "in", .help = "a mosaic or RGB", .max_channels = COLOURS}, {0}},
    .configure = configure,
    .record = record,
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args =
                 "black=4,6,9 white=200 red=1 corner=3,1 maps=" EXAMPLE_PATTERN "," EXAMPLE_GAINS,
             .channels = 1},
            {.args = "black=4 white=40000 maps=" EXAMPLE_GAINS "," EXAMPLE_COLUMNS, .channels = 3},
            {0},
        },
    .flags = CLF_FILTER_INTERNAL,
};
