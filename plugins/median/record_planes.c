/* Launches planes.cl, with the brick and the tile that suit the window. */
#include "median.h"

#include <math.h>

enum {
    BRICK_SAMPLES = 32,
    MOST_WORDS = 210, /* each takes a register */
    MOST_TILE_BRICKS = 128,
    /* In instructions: */
    WORD_COST = 3,
    PLANE_COST = 6,
    STAGED_BIT_COST = 4,
};

/* The brick is in samples, and the others are in bricks. */
typedef struct layout {
    int64_t brick[CLF_AXES], reach[CLF_AXES], tile[CLF_AXES];
} layout;

static int64_t key_bits(const clf_stage *stage)
{
    return 8 * (int64_t)clf_type_size(stage->in[0]->type);
}

static int64_t staged_bricks(const layout *l)
{
    int64_t count = 1;
    for (int axis = 0; axis < CLF_AXES; axis++)
        count *= l->tile[axis] + l->reach[axis] - 1;
    return count;
}

static int64_t staged_bytes(const clf_stage *stage, const layout *l)
{
    return staged_bricks(l) * key_bits(stage) * (int64_t)sizeof(uint32_t);
}

static double output_cost(const clf_stage *stage, const layout *l)
{
    const double staging = STAGED_BIT_COST * (double)staged_bricks(l) / (double)clf_volume(l->tile);
    return (double)key_bits(stage) *
           ((double)(WORD_COST * clf_volume(l->reach) + PLANE_COST) + staging);
}

/* Doubles the tile along the axis that stages least for it. A flat window keeps a flat tile. */
static void grow_tile(const clf_stage *stage, const clf_traits *traits, layout *l)
{
    while (clf_volume(l->tile) < MOST_TILE_BRICKS) {
        layout best = *l;
        best.tile[CLF_X] *= 2;
        for (int axis = CLF_Y; axis < CLF_AXES; axis++) {
            layout tried = *l;
            tried.tile[axis] *= 2;
            best = staged_bricks(&tried) < staged_bricks(&best) ? tried : best;
        }
        if (staged_bytes(stage, &best) > clf_gpu_local_bytes(traits) / 8 * 7)
            return;
        *l = best;
    }
}

/* Returns the cost of an output, which is infinite if the window is too large. */
static double choose_layout(const clf_stage *stage, const clf_traits *traits, layout *best)
{
    const int64_t *radius = ((const median *)stage->state)->radius;
    double least = INFINITY;
    for (int64_t z = 1; z <= (radius[CLF_Z] ? BRICK_SAMPLES : 1); z *= 2) {
        for (int64_t y = 1; y * z <= BRICK_SAMPLES; y *= 2) {
            layout l = {.brick = {BRICK_SAMPLES / y / z, y, z}, .tile = {1, 1, 1}};
            for (int axis = 0; axis < CLF_AXES; axis++)
                l.reach[axis] = 1 + clf_div_up(2 * radius[axis], l.brick[axis]);
            grow_tile(stage, traits, &l);
            if (clf_volume(l.reach) <= MOST_WORDS && clf_volume(l.tile) > 1 &&
                output_cost(stage, &l) < least) {
                least = output_cost(stage, &l);
                *best = l;
            }
        }
    }
    return least;
}

double planes_cost(const clf_stage *stage, const clf_traits *traits)
{
    return choose_layout(stage, traits, &(layout){0});
}

bool planes_can_run(const clf_stage *stage, const clf_traits *traits)
{
    return isfinite(planes_cost(stage, traits));
}

void record_planes(clf_builder *builder)
{
    const clf_stage *stage = builder->stage;
    const median *m = stage->state;
    const clf_view *out = builder->out[0];
    layout l = {0};
    const double cost = choose_layout(stage, builder->traits, &l);
    const int64_t group =
        clf_min(clf_tuned(builder, "group", 128), (int64_t)builder->traits->max_group_size);
    clf_kernel kernel = {
        .source = "planes.cl",
        .function = "median_planes",
        .stores = CLF_STORES_SAMPLES,
        .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*out),
                                 CLF_INT(clf_stage_border(stage).mode), border_bits(stage),
                                 CLF_LOCAL(staged_bytes(stage, &l))),
        .defines = CLF_DEFINES(KEY_DEFINES(stage, m), AXIS_DEFINES("BRICK", l.brick),
                               AXIS_DEFINES("REACH", l.reach), AXIS_DEFINES("TILE", l.tile),
                               {"GROUP", group}),
        .group_size = {(int)group},
        .operations = cost * (double)(clf_volume(out->box.extent) * out->channels),
    };
    for (int axis = 0; axis < CLF_AXES; axis++)
        kernel.groups[axis] = clf_div_up(out->box.extent[axis], l.tile[axis] * l.brick[axis]);
    kernel.groups[CLF_X] *= out->channels;
    clf_launch(builder, &kernel);
}
