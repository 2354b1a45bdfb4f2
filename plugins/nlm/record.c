/* Launches non-local means. `pad` makes a padded float copy of the input, the search then adds up
 * the weights in several launches, and `finish` divides by them. */
#include "nlm.h"

#include <math.h>

enum {
    CPU_SPAN = 1024, /* A CPU work-item of `pad` or `finish` takes this many samples. */
    GPU_ROW_GROUP = 128,
    CPU_TILE_WIDTH = 128,
    CPU_TILE_HEIGHT = 64,
    CPU_TALLY_BYTES = 384 << 10,
    GPU_GROUP = 64,
    WARP = 32,
    /* This limit keeps each work-group short, because the core cannot cut a launch inside one. */
    GPU_OFFSETS_PER_LAUNCH = 1500,
    OPERATIONS_PER_PAIR = 20,
    MAX_DEFINES = 32,
};

/* The layout of a search, and the memory that its launches share. */
typedef struct search {
    clf_builder *builder;
    const nlm *n;
    const int64_t *size;  /* The extents of the output. */
    int64_t rows, slices; /* A work-item takes this many at once. */
    int64_t sides;        /* Each sample has this many totals: 2 on a CPU, and 1 on a GPU. */
    int64_t batch;        /* On a GPU, this many offsets along y share their loads. */
    clf_view padded, totals;
    clf_memory settings, sigmas;
} search;

/* Returns the number of floats in a tally, which tally.cl describes. */
static int64_t tally_fields(const nlm *n)
{
    return n->center_max ? 3 : 2;
}

/* Returns the operand of an input port. A port that is not connected is never read, so the image
 * stands in for it. */
static clf_operand port_or_image(const search *s, int port)
{
    return CLF_VIEW(*s->builder->in[s->builder->in[port] ? port : IMAGE]);
}

/* The operands from which a kernel finds h and the noise level. */
#define LEVEL_OPERANDS(s)                                                                          \
    port_or_image(s, NOISE), CLF_MEMORY((s)->settings), CLF_MEMORY((s)->sigmas)

/* Launches a kernel with the defines of tally.cl added to its own. */
static void launch(const search *s, clf_kernel kernel)
{
    const clf_builder *builder = s->builder;
    const nlm *n = s->n;
    const clf_define *common =
        CLF_DEFINES({"CHANNELS", builder->out[0]->channels}, {"SIDES", s->sides},
                    {"TALLY_FIELDS", tally_fields(n)}, {"HAS_MASK", builder->in[MASK] != NULL},
                    {"HAS_NOISE", !n->sigmas}, {"CYLINDER", n->cylinder},
                    {"CENTER_MAX", n->center_max}, {"RICIAN", n->rician});
    clf_define all[MAX_DEFINES] = {0}, *next = all;
    while (common->name)
        *next++ = *common++;
    while (kernel.defines->name)
        *next++ = *kernel.defines++;
    kernel.defines = all;
    clf_launch(s->builder, &kernel);
}

#define BLOCK_DEFINES(s)                                                                           \
    {"SEARCH_X", (s)->n->search[CLF_X]}, {"SEARCH_Y", (s)->n->search[CLF_Y]},                      \
        {"SEARCH_Z", (s)->n->search[CLF_Z]}, {"PATCH_X", (s)->n->patch[CLF_X]},                    \
        {"PATCH_Y", (s)->n->patch[CLF_Y]}, {"PATCH_Z", (s)->n->patch[CLF_Z]}, {"ROWS", (s)->rows}, \
    {                                                                                              \
        "SLICES", (s)->slices                                                                      \
    }

/* Launches a kernel of ends.cl on `planes` boxes of these extents. */
static void launch_by_rows(const search *s, const char *function, const clf_operand *operands,
                           const int64_t extent[CLF_AXES], int64_t planes)
{
    const clf_traits *traits = s->builder->traits;
    const int span = traits->is_cpu ? CPU_SPAN : 1;
    const int group =
        traits->is_cpu ? 1 : (int)clf_min(GPU_ROW_GROUP, (int64_t)traits->max_group_size);
    launch(s, (clf_kernel){
                  .source = "ends.cl",
                  .stores = CLF_STORES_SAMPLES,
                  .function = function,
                  .operands = operands,
                  .defines = CLF_DEFINES({"SPAN", span}),
                  .groups = {clf_div_up(extent[CLF_X], (int64_t)span * group), extent[CLF_Y],
                             extent[CLF_Z] * planes},
                  .group_size = {group},
              });
}

static void pack_settings(search *s)
{
    const nlm *n = s->n;
    const clf_shape *whole = s->builder->stage->in[IMAGE];
    settings *packed = clf_constants(s->builder, sizeof *packed, &s->settings);
    if (!packed)
        return;
    *packed =
        (settings){(float)n->h, (float)n->h_per_sigma, (float)(-M_LOG2E / n->patch_weight),
                   .width = (int32_t)whole->extent[CLF_X], .height = (int32_t)whole->extent[CLF_Y]};
    for (int i = 0; i <= MAX_PATCH; i++)
        packed->taps[i] = (float)n->taps[i];
    float *sigmas = clf_constants(s->builder, (size_t)whole->channels * sizeof *sigmas, &s->sigmas);
    for (int64_t i = 0; sigmas && n->sigmas && i < whole->channels; i++)
        sigmas[i] = (float)n->sigmas[i];
}

/* Makes the scratch images, and launches `pad`. The search works in whole blocks, which overshoot
 * the output: it reads the extents `read` plus the halo, and writes the extents `written`. */
static void record_start(search *s, const int64_t read[CLF_AXES], const int64_t written[CLF_AXES])
{
    clf_builder *builder = s->builder;
    const clf_view *out = builder->out[0];
    clf_box padded, totals = {0};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        padded.origin[axis] = -(s->n->search[axis] + s->n->patch[axis]);
        padded.extent[axis] = read[axis] - 2 * padded.origin[axis];
        totals.extent[axis] = written[axis];
    }
    padded.extent[CLF_Z] *= out->channels;
    totals.extent[CLF_Y] *= tally_fields(s->n);
    totals.extent[CLF_Z] *= s->sides * out->channels;
    s->padded = clf_scratch_view(builder, CLF_F32, 1, padded);
    s->totals = clf_scratch_view(builder, CLF_F32, 1, totals);
    pack_settings(s);
    const int64_t *corner = out->box.origin;
    launch_by_rows(s, "pad",
                   CLF_OPERANDS(CLF_VIEW(*builder->in[IMAGE]),
                                CLF_BORDER(clf_stage_border(builder->stage)),
                                CLF_INT(corner[CLF_X]), CLF_INT(corner[CLF_Y]),
                                CLF_INT(corner[CLF_Z]), CLF_VIEW(s->padded), LEVEL_OPERANDS(s)),
                   padded.extent, 1);
}

/* Launches `finish`. */
static void record_finish(const search *s)
{
    const clf_view *out = s->builder->out[0];
    launch_by_rows(s, "finish",
                   CLF_OPERANDS(CLF_VIEW(*s->builder->in[IMAGE]), CLF_VIEW(s->totals),
                                CLF_VIEW(*out), port_or_image(s, MASK), LEVEL_OPERANDS(s)),
                   s->size, out->channels);
}

static int64_t offsets_in_a_slice(const nlm *n)
{
    return (2 * n->search[CLF_X] + 1) * (2 * n->search[CLF_Y] + 1);
}

static double operations_for(const search *s, double slices_of_offsets)
{
    return OPERATIONS_PER_PAIR * slices_of_offsets * (double)offsets_in_a_slice(s->n) *
           (double)(clf_volume(s->size) * s->builder->out[0]->channels);
}

/* Returns the size of the parts when `length` is cut into the fewest equal parts of at most
 * `most`. */
static int64_t even_share(int64_t length, int64_t most)
{
    return clf_div_up(length, clf_div_up(length, most));
}

/* Starts a layout. `rows` and `slices` are the defaults of the tunables. */
static search search_for(clf_builder *builder, int sides, int rows, int slices)
{
    const bool is_flat = builder->stage->out[0]->extent[CLF_Z] == 1;
    return (search){builder,
                    builder->stage->state,
                    builder->out[0]->box.extent,
                    .rows = clf_tuned(builder, "block_rows", rows),
                    .slices = is_flat ? 1 : clf_tuned(builder, "block_slices", slices),
                    .sides = sides};
}

/* ---- GPU ---------------------------------------------------------------------------------- */

bool gpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->max_group_size >= GPU_GROUP;
}

/* A work-item's rows, slices and batch of offsets. */
typedef struct gpu_block {
    int rows, slices, batch;
} gpu_block;

/* Returns the largest block that fits the registers. A larger patch takes more of them. */
static gpu_block default_block(const nlm *n, const clf_traits *traits)
{
    const bool is_flat = n->patch[CLF_Z] == 0;
    const int radius = is_flat ? 1 : (int)clf_max(n->patch[CLF_Y], n->patch[CLF_Z]);
    if (traits->has_few_registers) {
        const bool is_light = n->patch[CLF_Y] <= 1 && radius == 1 && !n->center_max;
        if (is_flat)
            return (gpu_block){is_light ? 8 : 4, 1, 2};
        return is_light      ? (gpu_block){4, 2, 2}
               : radius <= 2 ? (gpu_block){2, 2, 2}
                             : (gpu_block){2, 1, 1};
    }
    const int rows = traits->is_cpu ? 2 : is_flat ? 8 : 4;
    if (traits->nvidia_capability)
        return (gpu_block){rows, is_flat ? 1 : radius == 1 ? 3 : 2, 8 - 2 * radius};
    return (gpu_block){rows, is_flat ? 1 : 2, 2};
}

static search gpu_search(clf_builder *builder)
{
    const nlm *n = builder->stage->state;
    const gpu_block block = default_block(n, builder->traits);
    search s = search_for(builder, 1, block.rows, block.slices);
    s.batch = even_share(2 * n->search[CLF_Y] + 1, clf_tuned(builder, "run", block.batch));
    return s;
}

void record_gpu(clf_builder *builder)
{
    search s = gpu_search(builder);
    const clf_view *out = builder->out[0];
    const int group = builder->traits->nvidia_capability ? WARP : GPU_GROUP;
    const int64_t columns = group - 2 * s.n->patch[CLF_X];
    const int64_t blocks[CLF_AXES] = {clf_round_up(s.size[CLF_X], columns),
                                      clf_round_up(s.size[CLF_Y], s.rows),
                                      clf_round_up(s.size[CLF_Z], s.slices)};
    record_start(&s, (int64_t[]){blocks[CLF_X], blocks[CLF_Y] + s.batch - 1, blocks[CLF_Z]},
                 blocks);

    const int64_t radius = s.n->search[CLF_Z];
    const int64_t step = clf_max(1, GPU_OFFSETS_PER_LAUNCH / offsets_in_a_slice(s.n));
    const int64_t shared = (s.rows * s.slices + 1) * group * (int64_t)sizeof(float);
    for (int64_t dz = -radius; dz <= radius; dz += step) {
        const int64_t end_dz = clf_min(dz + step, radius + 1);
        launch(&s, (clf_kernel){
                       .source = "gpu.cl",
                       .function = "search_gpu",
                       .operands = CLF_OPERANDS(CLF_VIEW(s.padded), CLF_VIEW(s.totals),
                                                CLF_VIEW(*out), CLF_INT(dz), CLF_INT(end_dz),
                                                port_or_image(&s, MASK), LEVEL_OPERANDS(&s),
                                                CLF_LOCAL(shared), CLF_LOCAL(sizeof(int32_t))),
                       .defines = CLF_DEFINES(BLOCK_DEFINES(&s), {"BATCH", s.batch}),
                       .groups = {blocks[CLF_X] / columns, blocks[CLF_Y] / s.rows,
                                  blocks[CLF_Z] / s.slices * out->channels},
                       .group_size = {group},
                       .operations = operations_for(&s, (double)(end_dz - dz)),
                       .stores = CLF_STORES_BITS,
                   });
    }
    record_finish(&s);
}

/* ---- CPU ---------------------------------------------------------------------------------- */

/* Returns the room on each side of a tile for the pairs that have one end outside it, and for the
 * overshoot of a vector. */
static int64_t cpu_margin(const nlm *n)
{
    return clf_round_up(n->search[CLF_X] + CPU_LANES, CPU_LANES / 2);
}

/* Returns the size of TALLY_ROW in cpu.cl. */
static int64_t tally_row_bytes(const nlm *n, int64_t slices)
{
    return 2 * slices * tally_fields(n) * (CPU_TILE_WIDTH + 2 * cpu_margin(n)) *
           (int64_t)sizeof(float);
}

/* Returns the size of both strips in cpu.cl, which are arrays of strip_row. */
static int64_t strip_bytes(const nlm *n, int64_t slices, int64_t height)
{
    const int64_t vectors = slices + 2 * n->patch[CLF_Z] + slices * tally_fields(n);
    return 2 * (height + 2 * (n->search[CLF_Y] + n->patch[CLF_Y])) * vectors * CPU_LANES *
           (int64_t)sizeof(float);
}

/* Returns how many rows of a tile fit both in local memory and in the cache. That may be 0. */
static int64_t cpu_tile_height(const nlm *n, int64_t slices, const clf_traits *traits)
{
    int64_t height = clf_min(CPU_TILE_HEIGHT, CPU_TALLY_BYTES / tally_row_bytes(n, slices));
    while (height > 0 && height * tally_row_bytes(n, slices) + strip_bytes(n, slices, height) >
                             (int64_t)traits->local_bytes)
        height--;
    return height;
}

bool cpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    /* The long vectors would spill on a GPU with few registers, and take very long to build. */
    const bool is_too_heavy = traits->has_few_registers && gpu_can_run(stage, traits);
    return !is_too_heavy && cpu_tile_height(stage->state, 1, traits) > 0;
}

void record_cpu(clf_builder *builder)
{
    search s = search_for(builder, 2, 16, 2);
    const clf_view *out = builder->out[0];
    while (s.slices > 1 && cpu_tile_height(s.n, s.slices, builder->traits) == 0)
        s.slices--;
    const int64_t most_rows = clf_max(1, cpu_tile_height(s.n, s.slices, builder->traits));
    const int64_t width = clf_round_up(even_share(s.size[CLF_X], CPU_TILE_WIDTH), CPU_LANES);
    const int64_t height = even_share(s.size[CLF_Y], most_rows);
    const int64_t radius = s.n->search[CLF_Z];
    record_start(
        &s, (int64_t[]){s.size[CLF_X] + CPU_LANES, s.size[CLF_Y], s.size[CLF_Z] + s.slices - 1},
        (int64_t[]){clf_round_up(s.size[CLF_X], CPU_LANES), s.size[CLF_Y], s.size[CLF_Z]});

    for (int64_t dz = 0; dz <= radius; dz++)
        launch(&s,
               (clf_kernel){
                   .source = "cpu.cl",
                   .function = "search_cpu",
                   .operands = CLF_OPERANDS(CLF_VIEW(s.padded), CLF_VIEW(s.totals), CLF_VIEW(*out),
                                            CLF_INT(dz), CLF_INT(width), CLF_INT(height),
                                            port_or_image(&s, MASK), LEVEL_OPERANDS(&s),
                                            CLF_LOCAL(most_rows * tally_row_bytes(s.n, s.slices)),
                                            CLF_LOCAL(strip_bytes(s.n, s.slices, most_rows))),
                   .defines = CLF_DEFINES(BLOCK_DEFINES(&s), {"TILE_WIDTH", CPU_TILE_WIDTH},
                                          {"TILE_HEIGHT", most_rows}, {"MARGIN", cpu_margin(s.n)}),
                   .groups = {clf_div_up(s.size[CLF_X], width), clf_div_up(s.size[CLF_Y], height),
                              clf_div_up(s.size[CLF_Z] + dz, s.slices) * out->channels},
                   .operations = operations_for(&s, dz ? 1 : 0.5),
                   .stores = CLF_STORES_BITS,
               });
    record_finish(&s);
}
