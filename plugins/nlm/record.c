/* Launches non-local means: `pad`, the search in several parts, and `finish`. */
#include "nlm.h"

#include <math.h>

enum {
    VECTOR = 16, /* as in cpu.cl */
    CPU_SPAN = 1024,
    CPU_TILE_WIDTH = 128,
    CPU_TILE_HEIGHT = 64,
    CPU_TALLY_BYTES = 384 << 10,
    GPU_GROUP = 64,
    WARP = 32,
    /* Keeps a single work-group short, since the core cannot cut one. */
    GPU_OFFSETS_A_LAUNCH = 1500,
    OPERATIONS_A_PAIR = 20,
};

/* As in tally.cl. */
typedef struct settings {
    float h, h_per_sigma, rate, taps[MAX_PATCH + 1];
    int32_t width, height;
} settings;

/* How a search is laid out, and the memory that its launches share. */
typedef struct search {
    clf_builder *builder;
    const nlm *n;
    const int64_t *size; /* of the output */
    int64_t rows, slices, sides;
    int64_t run;
    clf_view padded, totals;
    clf_memory settings, sigmas;
} search;

/* An input that is not connected is never read, so the image stands in for it. */
static clf_operand port_or_image(const search *s, int port)
{
    return CLF_VIEW(*s->builder->in[s->builder->in[port] ? port : IMAGE]);
}

#define LEVEL_OPERANDS(s)                                                                          \
    port_or_image(s, NOISE), CLF_MEMORY((s)->settings), CLF_MEMORY((s)->sigmas)

static void launch(const search *s, clf_kernel kernel)
{
    const clf_builder *builder = s->builder;
    const nlm *n = s->n;
    const clf_define *common = CLF_DEFINES(
        {"CHANNELS", builder->out[0]->channels}, {"SIDES", s->sides},
        {"HAS_MASK", builder->in[MASK] != NULL}, {"HAS_NOISE", !n->sigmas},
        {"CYLINDER", n->cylinder}, {"CENTER_MAX", n->center_max}, {"RICIAN", n->rician});
    clf_define all[32] = {0}, *next = all;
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

static void launch_by_rows(const search *s, const char *function, const clf_operand *operands,
                           const int64_t extent[CLF_AXES], int64_t planes)
{
    const clf_traits *traits = s->builder->traits;
    const int span = traits->is_cpu ? CPU_SPAN : 1;
    const int group = traits->is_cpu ? 1 : (int)clf_min(128, (int64_t)traits->max_group_size);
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

/* Blocks overshoot the output: the search reads `read`, and the halo, and writes `written`. */
static void begin(search *s, const int64_t read[CLF_AXES], const int64_t written[CLF_AXES])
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
    totals.extent[CLF_Y] *= 2 + s->n->center_max;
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

static void end(const search *s)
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
    return OPERATIONS_A_PAIR * slices_of_offsets * (double)offsets_in_a_slice(s->n) *
           (double)(clf_volume(s->size) * s->builder->out[0]->channels);
}

/* The size of equal parts of at most `most`. */
static int64_t even_share(int64_t length, int64_t most)
{
    return clf_div_up(length, clf_div_up(length, most));
}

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

/* On NVIDIA, the largest blocks that fit the registers. Elsewhere those are fewer, or unknown. */
static search gpu_search(clf_builder *builder)
{
    const nlm *n = builder->stage->state;
    const bool is_flat = n->patch[CLF_Z] == 0;
    const bool is_nvidia = builder->traits->nvidia_capability;
    const int64_t rim = is_flat ? 1 : clf_max(n->patch[CLF_Y], n->patch[CLF_Z]);
    const int rows = builder->traits->is_cpu ? 2 : is_flat ? 8 : 4;
    search s = search_for(builder, 1, rows, is_flat ? 1 : is_nvidia && rim == 1 ? 3 : 2);
    const int run = clf_tuned(builder, "run", is_nvidia ? 8 - 2 * (int)rim : 2);
    s.run = even_share(2 * n->search[CLF_Y] + 1, run);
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
    begin(&s, (int64_t[]){blocks[CLF_X], blocks[CLF_Y] + s.run - 1, blocks[CLF_Z]}, blocks);

    const int64_t reach = s.n->search[CLF_Z];
    const int64_t step = clf_max(1, GPU_OFFSETS_A_LAUNCH / offsets_in_a_slice(s.n));
    const int64_t shared = (s.rows * s.slices + 1) * group * (int64_t)sizeof(float);
    for (int64_t dz = -reach; dz <= reach; dz += step) {
        const int64_t end_dz = clf_min(dz + step, reach + 1);
        launch(&s, (clf_kernel){
                       .source = "gpu.cl",
                       .function = "search_gpu",
                       .operands = CLF_OPERANDS(CLF_VIEW(s.padded), CLF_VIEW(s.totals),
                                                CLF_VIEW(*out), CLF_INT(dz), CLF_INT(end_dz),
                                                port_or_image(&s, MASK), LEVEL_OPERANDS(&s),
                                                CLF_LOCAL(shared), CLF_LOCAL(sizeof(int32_t))),
                       .defines = CLF_DEFINES(BLOCK_DEFINES(&s), {"RUN", s.run}),
                       .groups = {blocks[CLF_X] / columns, blocks[CLF_Y] / s.rows,
                                  blocks[CLF_Z] / s.slices * out->channels},
                       .group_size = {group},
                       .operations = operations_for(&s, (double)(end_dz - dz)),
                   });
    }
    end(&s);
}

/* ---- CPU ---------------------------------------------------------------------------------- */

/* Room on each side of a tile for the pairs that reach outside it, and for a vector's overshoot. */
static int64_t cpu_margin(const nlm *n)
{
    return clf_round_up(n->search[CLF_X] + VECTOR, VECTOR / 2);
}

static int64_t tally_row_bytes(const nlm *n, int64_t slices)
{
    return 2 * slices * (2 + n->center_max) * (CPU_TILE_WIDTH + 2 * cpu_margin(n)) *
           (int64_t)sizeof(float);
}

static int64_t strip_bytes(const nlm *n, int64_t slices, int64_t height)
{
    const int64_t vectors = slices + 2 * n->patch[CLF_Z] + slices * (2 + n->center_max);
    return 2 * (height + 2 * (n->search[CLF_Y] + n->patch[CLF_Y])) * vectors * VECTOR *
           (int64_t)sizeof(float);
}

/* The rows of a tile that fit in local memory, and in the cache. 0 if none do. */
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
    return cpu_tile_height(stage->state, 1, traits) > 0;
}

void record_cpu(clf_builder *builder)
{
    search s = search_for(builder, 2, 16, 2);
    const clf_view *out = builder->out[0];
    while (s.slices > 1 && cpu_tile_height(s.n, s.slices, builder->traits) == 0)
        s.slices--;
    const int64_t most_rows = clf_max(1, cpu_tile_height(s.n, s.slices, builder->traits));
    const int64_t width = clf_round_up(even_share(s.size[CLF_X], CPU_TILE_WIDTH), VECTOR);
    const int64_t height = even_share(s.size[CLF_Y], most_rows);
    const int64_t reach = s.n->search[CLF_Z];
    begin(&s, (int64_t[]){s.size[CLF_X] + VECTOR, s.size[CLF_Y], s.size[CLF_Z] + s.slices - 1},
          (int64_t[]){clf_round_up(s.size[CLF_X], VECTOR), s.size[CLF_Y], s.size[CLF_Z]});

    for (int64_t dz = 0; dz <= reach; dz++)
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
               });
    end(&s);
}
