/* Chooses a tile by a rough estimate of its cost, and launches ranks.cl. */
#include "median.h"

#include <limits.h>
#include <math.h>

enum {
    /* ranks.cl keeps word numbers, and counts over one face of the window, in shorts. */
    MAX_WORDS = INT16_MAX,
    /* A tile with more items than this outgrows the caches, and needs wider items. */
    COMFORTABLE_ITEMS = 1 << 16,
    MAX_SCRATCH_BYTES = 768 << 20,
    GPU_ITEMS_PER_UNIT = 1536, /* This many work-items keep a compute unit busy. */
    /* A work-group sorts about this many items in one launch, which keeps launches short. */
    GROUP_TURN_ITEMS = 1 << 19,
    /* A GPU work-item's counters and its total take less local memory than this. */
    GPU_ITEM_LOCAL_BYTES = 80,
    MAX_WORD_BITS = 64,
    MIN_TILE_WIDTH = 16,
    CPU_GROUPS_PER_CORE = 4,
    MAX_LAUNCHES = 4096,
};

/* How a device runs the kernel: the work-items in a work-group, the columns that each takes at
 * once, the bits in a word of the masks and in a digit of the sort, and the most work-groups in a
 * launch. */
typedef struct method {
    int64_t group, lanes, word_bits, digit_bits, groups;
} method;

typedef struct tiling {
    int64_t tile[CLF_AXES];
    int64_t band; /* A work-item walks down this many rows at a time. */
    int64_t items, item_bytes, masks;
    double cost; /* The estimated simple operations for one output. */
} tiling;

/* Fills in the rest of a tiling whose `tile` is set. The numbers in the cost are rough counts of
 * the operations in each step of the kernel. */
static void estimate(const clf_stage *stage, const method *how, tiling *t)
{
    const median *m = stage->state;
    const int64_t key_bytes = (int64_t)clf_type_size(stage->in[0]->type);
    int64_t places = 1;
    t->masks = 0;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        places *= t->tile[axis] + m->side[axis] - 1;
        t->masks += t->tile[axis] + 1;
    }
    t->items = clf_round_up(places, clf_max(SORT_BATCH * how->group, MAX_WORD_BITS));
    t->item_bytes = key_bytes <= 2 && t->items <= COMFORTABLE_ITEMS ? 4 : 8;
    const int64_t outputs = clf_volume(t->tile);
    t->band = clf_min(t->tile[CLF_Y], clf_max(outputs / how->group, 1));

    const double items = (double)t->items, words = items / (double)how->word_bits;
    const double face = (double)(m->side[CLF_X] * m->side[CLF_Z]);
    const double passes = (double)(8 * key_bytes) / (double)how->digit_bits;
    const double ranking = items * (30 + 12 * passes) + words * 4 * (double)t->masks;
    const double first_search = 8 * words / 2;
    const double step =
        5 * face / (double)how->lanes + 8 * words * sqrt(face) / (double)clf_volume(m->side);
    const double idle = (double)clf_div_up(how->group, outputs);
    t->cost = ranking / (double)outputs +
              idle * (first_search + step * (double)(t->band - 1)) / (double)t->band;
    t->cost *= t->items > COMFORTABLE_ITEMS ? 1.5 : 1;
}

/* Returns the cheapest tiling, or one without items if none fits. The choice does not depend on the
 * image's size, so that a new size compiles nothing. */
static tiling choose_tiling(clf_builder *builder, const method *how)
{
    const median *m = builder->stage->state;
    const int64_t longest = clf_tuned(builder, "side", 128);
    tiling best = {.cost = INFINITY};
    for (int64_t z = 1; z <= (m->radius[CLF_Z] ? longest : 1); z *= 2) {
        for (int64_t y = 1; y <= longest; y *= 2) {
            for (int64_t x = clf_max(how->lanes, MIN_TILE_WIDTH); x <= longest; x *= 2) {
                tiling tried = {.tile = {x, y, z}};
                estimate(builder->stage, how, &tried);
                if (tried.cost < best.cost && tried.items <= MAX_WORDS * how->word_bits)
                    best = tried;
            }
        }
    }
    return best;
}

static void record(clf_builder *builder, const method *how)
{
    const clf_stage *stage = builder->stage;
    const median *m = stage->state;
    const clf_view *out = builder->out[0];
    const tiling t = choose_tiling(builder, how);
    if (t.items == 0) {
        clf_fail(stage, CLF_ERROR_USAGE, "this window is too long and thin; try separable=true");
        return;
    }
    int64_t jobs = out->channels;
    for (int axis = 0; axis < CLF_AXES; axis++)
        jobs *= clf_div_up(out->box.extent[axis], t.tile[axis]);

    /* A job is one channel of one tile. Each work-group needs its own scratch memory, which is the
     * struct `workspace` of ranks.cl, so a launch has few work-groups and each takes several
     * jobs. */
    const int64_t workspace =
        t.items * (2 * t.item_bytes + (int64_t)sizeof(int16_t)) + t.items * t.masks / CHAR_BIT;
    const int64_t groups = clf_min(clf_min(jobs, how->groups), MAX_SCRATCH_BYTES / workspace);
    const int64_t launches =
        clf_min(clf_div_up(jobs, groups * clf_div_up(GROUP_TURN_ITEMS, t.items)), MAX_LAUNCHES);
    const int64_t turns = clf_div_up(jobs, groups * launches);
    const clf_memory scratch = clf_scratch(builder, (size_t)(groups * workspace));
    const int64_t counters =
        (how->group << how->digit_bits) * (COUNTERS_BETWEEN_GAPS + 1) / COUNTERS_BETWEEN_GAPS;
    const int64_t counter_bytes = sizeof(uint32_t);
    for (int64_t launch = 0; launch * groups * turns < jobs; launch++)
        clf_launch(builder,
                   &(clf_kernel){
                       .source = "ranks.cl",
                       .function = "median_ranks",
                       .stores = CLF_STORES_SAMPLES,
                       .operands = CLF_OPERANDS(
                           KEY_OPERANDS(builder), CLF_INT(launch), CLF_INT(groups), CLF_INT(turns),
                           CLF_MEMORY(scratch), CLF_LOCAL(counters * counter_bytes),
                           CLF_LOCAL(how->group * counter_bytes)),
                       .defines = CLF_DEFINES(WINDOW_DEFINES(stage, m), {"GROUP", how->group},
                                              {"LANES", how->lanes}, {"WORD_BITS", how->word_bits},
                                              {"DIGIT_BITS", how->digit_bits},
                                              AXIS_DEFINES("TILE", t.tile), {"BAND", t.band},
                                              {"ITEMS", t.items}, {"ITEM_BITS", 8 * t.item_bytes}),
                       .groups = {groups},
                       .group_size = {(int)how->group},
                       .operations = t.cost * (double)(groups * turns * clf_volume(t.tile)),
                   });
}

bool cpu_ranks_can_run(const clf_stage *stage, const clf_traits *traits)
{
    const median *m = stage->state;
    return traits->is_cpu && m->side[CLF_X] * m->side[CLF_Z] <= MAX_WORDS;
}

void record_cpu_ranks(clf_builder *builder)
{
    record(builder,
           &(method){.group = 1,
                     .lanes = 2 * (int64_t)builder->traits->lanes,
                     .word_bits = 64,
                     .digit_bits = 8,
                     .groups = CPU_GROUPS_PER_CORE * (int64_t)builder->traits->compute_units});
}

void record_gpu_ranks(clf_builder *builder)
{
    const clf_traits *traits = builder->traits;
    int64_t group = clf_tuned(builder, "group", 128);
    while (group > (int64_t)traits->max_group_size ||
           GPU_ITEM_LOCAL_BYTES * group > (int64_t)traits->local_bytes)
        group /= 2;
    record(builder,
           &(method){.group = group,
                     .lanes = 1,
                     .word_bits = 32,
                     .digit_bits = 4,
                     .groups = (int64_t)traits->compute_units * GPU_ITEMS_PER_UNIT / group});
}
