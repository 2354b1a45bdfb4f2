/* Chooses a selection network and a tile for the device, and launches cpu.cl or gpu.cl. */
#include "median.h"

enum {
    DEFAULT_BLOCK = 16,
    /* An output costs about this many vector operations by the other methods. */
    CPU_HISTOGRAM_COST = 50,
    CPU_RANKING_COST = 150,
    STRIP_BYTES = 2048,
    CPU_GROUP_OPERATIONS = 1 << 17, /* A CPU work-group gets about this much work. */
    MIN_GROUP = 32,
    LOCAL_PADDING = 256,   /* This many bytes are left for aligning the two local arrays. */
    MAX_WIDE_CHANNELS = 4, /* With more channels, a block has only one column. */
    HOPPER_CAPABILITY = 90,
    /* gpu.cl gets this as an operand, so that its compiler cannot see the value. */
    OPAQUE_MINUS_ONE = -1,
};

static const network *network_for(const clf_stage *stage, block_limits limits)
{
    const median *m = stage->state;
    return find_network(&m->networks, limits);
}

/* Returns how many input rows, in all slices together, `rows` rows of outputs depend on. */
static int64_t staged_lines(const median *m, const network *net, int64_t rows)
{
    return (rows + 2 * m->radius[CLF_Y]) * (net->block[CLF_Z] + 2 * m->radius[CLF_Z]);
}

static int64_t halo_samples(const clf_stage *stage)
{
    return 2 * ((const median *)stage->state)->radius[CLF_X] * stage->in[0]->channels;
}

static int64_t sample_bytes(const clf_stage *stage)
{
    return (int64_t)clf_type_size(stage->in[0]->type);
}

static int64_t cpu_lanes(const clf_stage *stage, const clf_traits *traits)
{
    return traits->lanes * (int64_t)sizeof(float) / sample_bytes(stage);
}

/* Returns the length of a staged row. It is an odd number of vectors, which spreads a column of the
 * tile over the sets of the cache. */
static int64_t cpu_pitch(const clf_stage *stage, const clf_traits *traits, int64_t strip)
{
    const int64_t lanes = cpu_lanes(stage, traits);
    return (clf_div_up(strip + halo_samples(stage), lanes) | 1) * lanes;
}

static int64_t cpu_tile_bytes(const clf_stage *stage, const clf_traits *traits, const network *net,
                              int64_t strip)
{
    return staged_lines(stage->state, net, net->block[CLF_Y]) * cpu_pitch(stage, traits, strip) *
           sample_bytes(stage);
}

static bool cpu_fits(const clf_stage *stage, const clf_traits *traits, const network *net,
                     int64_t strip)
{
    return cpu_tile_bytes(stage, traits, net, strip) <= clf_cpu_local_bytes(traits);
}

bool cpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    if (!traits->is_cpu)
        return false;
    const network *net = network_for(stage, (block_limits){DEFAULT_BLOCK, 1});
    const int64_t rival_cost =
        histogram_can_run(stage, traits) ? CPU_HISTOGRAM_COST : CPU_RANKING_COST;
    return net->code && cpu_fits(stage, traits, net, cpu_lanes(stage, traits)) &&
           network_cost(net) <= (double)(rival_cost * cpu_lanes(stage, traits));
}

void record_cpu(clf_builder *builder)
{
    const clf_stage *stage = builder->stage;
    const median *m = stage->state;
    const network *net =
        network_for(stage, (block_limits){clf_tuned(builder, "block", DEFAULT_BLOCK), 1});
    if (!net->code)
        return;
    const int64_t lanes = cpu_lanes(stage, builder->traits);
    int64_t strip = STRIP_BYTES / sample_bytes(stage);
    while (strip > lanes && !cpu_fits(stage, builder->traits, net, strip))
        strip /= 2;

    const clf_view *out = builder->out[0];
    const int64_t pitch = cpu_pitch(stage, builder->traits, strip), rows = net->block[CLF_Y];
    const int64_t band = rows * clf_div_up(CPU_GROUP_OPERATIONS * lanes, net->operations * strip);
    clf_launch(
        builder,
        &(clf_kernel){
            .source = "cpu.cl",
            .function = "median_strips",
            .stores = CLF_STORES_SAMPLES,
            .generated = net->code,
            .operands = CLF_OPERANDS(KEY_OPERANDS(builder), CLF_INT(band),
                                     CLF_LOCAL(cpu_tile_bytes(stage, builder->traits, net, strip))),
            .defines =
                CLF_DEFINES(KEY_DEFINES(stage, m->radius), {"CHANNELS", out->channels},
                            {"BLOCK_Y", net->block[CLF_Y]}, {"OPERATIONS", net->operations},
                            {"BLOCK_Z", net->block[CLF_Z]},
                            {"VECTOR_BYTES", builder->traits->lanes * (int64_t)sizeof(float)},
                            {"STRIP", strip}, {"PITCH", pitch}),
            .groups = {clf_div_up(clf_row_samples(out), strip),
                       clf_div_up(out->box.extent[CLF_Y], band),
                       clf_div_up(out->box.extent[CLF_Z], net->block[CLF_Z])},
        });
}

/* Returns how many keys share a 32-bit word. NVIDIA has minima of packed 16-bit pairs from Hopper
 * on, and other vendors' compilers make the best of what their device has. */
static int64_t gpu_lanes(const clf_stage *stage, const clf_traits *traits)
{
    const bool packs =
        traits->nvidia_capability == 0 || traits->nvidia_capability >= HOPPER_CAPABILITY;
    return packs && sample_bytes(stage) <= 2 ? 2 : 1;
}

/* A block may have two columns only if they lie a whole number of words apart. */
static const network *gpu_network(const clf_stage *stage, const clf_traits *traits, int64_t outputs)
{
    const int64_t channels = stage->in[0]->channels;
    const bool may_be_wide =
        channels % gpu_lanes(stage, traits) == 0 && channels <= MAX_WIDE_CHANNELS;
    return network_for(stage, (block_limits){outputs, may_be_wide ? MAX_BLOCK_COLUMNS : 1});
}

/* Returns the width in words of a work-group's results, which is whole pieces and whole blocks. */
static int64_t gpu_width(const clf_stage *stage, const network *net, int64_t group)
{
    const int64_t unit = PIECE_WORDS * (net->block[CLF_X] > 1 ? stage->in[0]->channels : 1);
    return group * net->block[CLF_X] / unit * unit;
}

/* Returns the length in words of a staged row. The halo on each side is rounded up to whole
 * pieces. */
static int64_t gpu_pitch(const clf_stage *stage, const clf_traits *traits, const network *net,
                         int64_t group)
{
    const int64_t halo = clf_div_up(halo_samples(stage) / 2, gpu_lanes(stage, traits));
    return group * net->block[CLF_X] + 2 * clf_round_up(halo, PIECE_WORDS);
}

static int64_t gpu_tile_bytes(const clf_stage *stage, const clf_traits *traits, const network *net,
                              int64_t group, int64_t rows)
{
    return staged_lines(stage->state, net, rows) * gpu_pitch(stage, traits, net, group) *
           (int64_t)sizeof(uint32_t);
}

static bool gpu_fits(const clf_stage *stage, const clf_traits *traits, const network *net,
                     int64_t group, int64_t rows)
{
    const int64_t row_table = staged_lines(stage->state, net, rows) * (int64_t)sizeof(int64_t);
    return group <= (int64_t)traits->max_group_size &&
           gpu_tile_bytes(stage, traits, net, group, rows) + row_table + LOCAL_PADDING <=
               clf_gpu_local_bytes(traits);
}

bool gpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    const network *net = gpu_network(stage, traits, DEFAULT_BLOCK);
    return net->code && gpu_fits(stage, traits, net, MIN_GROUP, net->block[CLF_Y]) &&
           network_cost(net) / (double)gpu_lanes(stage, traits) <= planes_cost(stage, traits);
}

void record_gpu(clf_builder *builder)
{
    const clf_stage *stage = builder->stage;
    const clf_traits *traits = builder->traits;
    const median *m = stage->state;
    const network *net = gpu_network(stage, traits, clf_tuned(builder, "block", DEFAULT_BLOCK));
    if (!net->code)
        return;
    int64_t group = clf_tuned(builder, "group", 128);
    int64_t rows = clf_max(clf_tuned(builder, "rows", 16), net->block[CLF_Y]);
    while (rows > net->block[CLF_Y] && !gpu_fits(stage, traits, net, group, rows))
        rows /= 2;
    while (group > MIN_GROUP && !gpu_fits(stage, traits, net, group, rows))
        group /= 2;

    const clf_view *out = builder->out[0];
    const int64_t lanes = gpu_lanes(stage, traits), width = gpu_width(stage, net, group);
    clf_launch(builder, &(clf_kernel){
                            .source = "gpu.cl",
                            .function = "median_tiles",
                            .stores = CLF_STORES_SAMPLES,
                            .generated = net->code,
                            .operands = CLF_OPERANDS(
                                KEY_OPERANDS(builder), CLF_INT(OPAQUE_MINUS_ONE),
                                CLF_LOCAL(gpu_tile_bytes(stage, traits, net, group, rows)),
                                CLF_LOCAL(staged_lines(m, net, rows) * (int64_t)sizeof(int64_t))),
                            .defines = CLF_DEFINES(
                                KEY_DEFINES(stage, m->radius), {"CHANNELS", out->channels},
                                AXIS_DEFINES("BLOCK", net->block), {"OPERATIONS", net->operations},
                                {"LANES", lanes}, {"WIDTH", width}, {"GROUP", group},
                                {"ROWS", rows}, {"PITCH", gpu_pitch(stage, traits, net, group)}),
                            .groups = {clf_div_up(clf_row_samples(out), width * lanes),
                                       clf_div_up(out->box.extent[CLF_Y], rows),
                                       clf_div_up(out->box.extent[CLF_Z], net->block[CLF_Z])},
                            .group_size = {(int)group},
                        });
}
