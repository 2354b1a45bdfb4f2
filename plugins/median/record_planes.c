/* Chooses the shapes of the brick and the tile that suit a window best, and launches planes.cl. */
#include "median.h"

#include <math.h>

enum {
    MAX_WORDS = 210, /* Each word of a window takes a register. */
    LEAN_MAX_WORDS = 32,
    MAX_TILE_BRICKS = 128,
    /* These costs are in GPU instructions: for each word of a window in each plane, for each plane,
     * and for each bit that is staged. */
    WORD_COST = 3,
    PLANE_COST = 6,
    STAGED_BIT_COST = 4,
};

/* The extents of a brick, in samples. Then, in bricks, those of the input that the windows of one
 * brick cover, and those of a work-group's outputs. */
typedef struct layout {
    int64_t brick[CLF_AXES], cover[CLF_AXES], tile[CLF_AXES];
} layout;

static int64_t staged_bricks(const layout *l)
{
    int64_t count = 1;
    for (int axis = 0; axis < CLF_AXES; axis++)
        count *= l->tile[axis] + l->cover[axis] - 1;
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
           ((double)(WORD_COST * clf_volume(l->cover) + PLANE_COST) + staging);
}

/* Doubles the tile again and again, each time along the axis that adds the least input to stage,
 * for as long as it fits in local memory. A flat window thus keeps a flat tile. */
static void grow_tile(const clf_stage *stage, const clf_traits *traits, layout *l)
{
    while (clf_volume(l->tile) < MAX_TILE_BRICKS) {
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

/* Tries each shape of brick, and returns the lowest cost of an output. The cost is infinite if the
 * window is too large for any. */
static double choose_layout(const clf_stage *stage, const clf_traits *traits, layout *best)
{
    const int64_t *side = ((const median *)stage->state)->side;
    const int64_t most_words = traits->has_few_registers ? LEAN_MAX_WORDS : MAX_WORDS;
    double least = INFINITY;
    for (int64_t z = 1; z <= (side[CLF_Z] > 1 ? BRICK_SAMPLES : 1); z *= 2) {
        for (int64_t y = 1; y * z <= BRICK_SAMPLES; y *= 2) {
            layout l = {.brick = {BRICK_SAMPLES / y / z, y, z}, .tile = {1, 1, 1}};
            for (int axis = 0; axis < CLF_AXES; axis++)
                l.cover[axis] = 1 + clf_div_up(side[axis] - 1, l.brick[axis]);
            grow_tile(stage, traits, &l);
            if (clf_volume(l.cover) <= most_words && clf_volume(l.tile) > 1 &&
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
        .operands = CLF_OPERANDS(KEY_OPERANDS(builder), CLF_LOCAL(staged_bytes(stage, &l))),
        .defines = CLF_DEFINES(WINDOW_DEFINES(stage, m), AXIS_DEFINES("BRICK", l.brick),
                               AXIS_DEFINES("COVER", l.cover), AXIS_DEFINES("TILE", l.tile),
                               {"GROUP", group}),
        .group_size = {(int)group},
        .operations = cost * (double)(clf_volume(out->box.extent) * out->channels),
    };
    for (int axis = 0; axis < CLF_AXES; axis++)
        kernel.groups[axis] = clf_div_up(out->box.extent[axis], l.tile[axis] * l.brick[axis]);
    kernel.groups[CLF_X] *= out->channels;
    clf_launch(builder, &kernel);
}
