/* Launches the median's variants for small windows: cpu.cl and gpu.cl.
 *
 * Both run a selection network, which is generated code that finds the medians of a small block of
 * neighbouring outputs with minima and maxima alone. It works on keys, which are the samples as
 * unsigned integers of the same order. A work-group first stages the keys that it needs, which
 * means that it copies them to a tile in local memory. This file chooses the network, and the
 * largest tile that fits. The sizes nest like this:
 *
 *   On a CPU, a work-group computes a band of rows within a strip of columns. It stages the input
 * of one row of blocks at a time, and the network works on whole vectors of neighbouring keys.
 *
 *   On a GPU, a work-group computes `rows` rows, and each work-item goes down one column of blocks.
 *   The network works on 32-bit words, which hold one key or two. Keys are staged in chunks of
 *   CHUNK_WORDS words, each with one load.
 */
#include "median.h"

enum {
    DEFAULT_BLOCK_OUTPUTS = 16,
    /* By the other methods for CPUs, one output takes about as long as so many vector operations.
     */
    CPU_HISTOGRAM_COST = 50,
    CPU_RANKING_COST = 150,
    STRIP_BYTES = 2048,
    CPU_GROUP_OPERATIONS = 1 << 17, /* A CPU work-group gets about this much work. */
    MIN_GROUP = 32,
    /* A GPU work-item has up to this many loads of chunks in flight, each in registers of its own.
     */
    LOADS = 12,
    LEAN_LOADS = 4,
    LOCAL_PADDING = 256, /* This many bytes are left for aligning the two local arrays. */
    /* A block of two columns needs a group's width to be a multiple of a chunk for each channel.
     * With more channels than this, too many of its work-items would be left over. */
    MAX_WIDE_CHANNELS = 4,
    HOPPER_CAPABILITY = 90,
    /* gpu.cl multiplies by -1 to move work to NVIDIA's idle multipliers. The value is an operand,
     * because the compiler would turn a product with a known -1 back into a subtraction. */
    OPAQUE_MINUS_ONE = -1,
};

static const network *network_for(const clf_stage *stage, block_limits limits)
{
    const median *m = stage->state;
    return find_network(&m->networks, limits);
}

/* Returns how many input rows, in all slices together, `rows` rows of outputs depend on. */
static int64_t staged_rows(const median *m, const network *net, int64_t rows)
{
    return (rows + 2 * m->radius[CLF_Y]) * (net->block[CLF_Z] + 2 * m->radius[CLF_Z]);
}

/* Returns the samples that a staged row has beyond its outputs, on both sides together. */
static int64_t halo_samples(const clf_stage *stage)
{
    return 2 * ((const median *)stage->state)->radius[CLF_X] * stage->in[0]->channels;
}

static int64_t sample_bytes(const clf_stage *stage)
{
    return (int64_t)clf_type_size(stage->in[0]->type);
}

/* Keys are as wide as samples, so a vector holds more of them than it holds floats. */
static int64_t keys_per_vector(const clf_stage *stage, const clf_traits *traits)
{
    return traits->lanes * (int64_t)sizeof(float) / sample_bytes(stage);
}

/* Returns the length of a staged row. It is an odd number of vectors, which spreads a column of the
 * tile over the sets of the cache. */
static int64_t cpu_pitch(const clf_stage *stage, const clf_traits *traits, int64_t strip)
{
    const int64_t lanes = keys_per_vector(stage, traits);
    return (clf_div_up(strip + halo_samples(stage), lanes) | 1) * lanes;
}

static int64_t cpu_tile_bytes(const clf_stage *stage, const clf_traits *traits, const network *net,
                              int64_t strip)
{
    return staged_rows(stage->state, net, net->block[CLF_Y]) * cpu_pitch(stage, traits, strip) *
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
    const network *net =
        network_for(stage, (block_limits){.outputs = DEFAULT_BLOCK_OUTPUTS, .columns = 1});
    const int64_t rival_cost =
        histogram_can_run(stage, traits) ? CPU_HISTOGRAM_COST : CPU_RANKING_COST;
    const int64_t lanes = keys_per_vector(stage, traits);
    /* Each operation of the network serves a whole vector of outputs. */
    const double cost = network_cost(net) / (double)lanes;
    return net->code && cpu_fits(stage, traits, net, lanes) && cost <= (double)rival_cost;
}

void record_cpu(clf_builder *builder)
{
    const clf_stage *stage = builder->stage;
    const median *m = stage->state;
    const int64_t outputs = clf_tuned(builder, "block", DEFAULT_BLOCK_OUTPUTS);
    const network *net = network_for(stage, (block_limits){.outputs = outputs, .columns = 1});
    /* A tuned block size may have no network. The core reports a recording with no launch. */
    if (!net->code)
        return;
    const int64_t lanes = keys_per_vector(stage, builder->traits);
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
 * on. A capability of 0 means plain OpenCL C, on any vendor's device, whose compiler makes the best
 * of what that device has. */
static int64_t keys_per_word(const clf_stage *stage, const clf_traits *traits)
{
    const bool packs =
        traits->nvidia_capability == 0 || traits->nvidia_capability >= HOPPER_CAPABILITY;
    return packs && sample_bytes(stage) <= 2 ? 2 : 1;
}

/* A block's two columns are neighbouring pixels of one channel, so they lie `channels` keys apart.
 * The block can have both only if that is a whole number of words. */
static const network *gpu_network(const clf_stage *stage, const clf_traits *traits, int64_t outputs)
{
    const int64_t channels = stage->in[0]->channels;
    const bool may_be_wide =
        channels % keys_per_word(stage, traits) == 0 && channels <= MAX_WIDE_CHANNELS;
    return network_for(stage, (block_limits){.outputs = outputs,
                                             .columns = may_be_wide ? MAX_BLOCK_COLUMNS : 1,
                                             .is_lean = traits->has_few_registers});
}

/* Returns the width in words of a work-group's results. It is rounded down to whole chunks, so that
 * the next group's loads are aligned too. With blocks of two columns it is a multiple of the
 * channels as well, so that no pair of pixels is split between two groups. */
static int64_t gpu_width(const clf_stage *stage, const network *net, int64_t group)
{
    const int64_t unit = CHUNK_WORDS * (net->block[CLF_X] > 1 ? stage->in[0]->channels : 1);
    return group * net->block[CLF_X] / unit * unit;
}

/* Returns the length in words of a staged row. The halo on each side is rounded up to whole
 * chunks. */
static int64_t gpu_pitch(const clf_stage *stage, const clf_traits *traits, const network *net,
                         int64_t group)
{
    const int64_t halo = clf_div_up(halo_samples(stage) / 2, keys_per_word(stage, traits));
    return group * net->block[CLF_X] + 2 * clf_round_up(halo, CHUNK_WORDS);
}

static int64_t gpu_tile_bytes(const clf_stage *stage, const clf_traits *traits, const network *net,
                              int64_t group, int64_t rows)
{
    return staged_rows(stage->state, net, rows) * gpu_pitch(stage, traits, net, group) *
           (int64_t)sizeof(uint32_t);
}

/* Beside the tile, gpu.cl keeps a table of where each staged row starts in the image. */
static int64_t row_offsets_bytes(const clf_stage *stage, const network *net, int64_t rows)
{
    return staged_rows(stage->state, net, rows) * (int64_t)sizeof(int64_t);
}

static bool gpu_fits(const clf_stage *stage, const clf_traits *traits, const network *net,
                     int64_t group, int64_t rows)
{
    return group <= (int64_t)traits->max_group_size &&
           gpu_tile_bytes(stage, traits, net, group, rows) + row_offsets_bytes(stage, net, rows) +
                   LOCAL_PADDING <=
               clf_gpu_local_bytes(traits);
}

bool gpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    const network *net = gpu_network(stage, traits, DEFAULT_BLOCK_OUTPUTS);
    return net->code && gpu_fits(stage, traits, net, MIN_GROUP, net->block[CLF_Y]) &&
           network_cost(net) / (double)keys_per_word(stage, traits) <= planes_cost(stage, traits);
}

void record_gpu(clf_builder *builder)
{
    const clf_stage *stage = builder->stage;
    const clf_traits *traits = builder->traits;
    const median *m = stage->state;
    const network *net =
        gpu_network(stage, traits, clf_tuned(builder, "block", DEFAULT_BLOCK_OUTPUTS));
    if (!net->code)
        return;
    int64_t group = clf_tuned(builder, "group", 128);
    int64_t rows = clf_max(clf_tuned(builder, "rows", 16), net->block[CLF_Y]);
    while (rows > net->block[CLF_Y] && !gpu_fits(stage, traits, net, group, rows))
        rows /= 2;
    while (group > MIN_GROUP && !gpu_fits(stage, traits, net, group, rows))
        group /= 2;

    const clf_view *out = builder->out[0];
    const int64_t lanes = keys_per_word(stage, traits), width = gpu_width(stage, net, group);
    clf_launch(
        builder,
        &(clf_kernel){
            .source = "gpu.cl",
            .function = "median_tiles",
            .stores = CLF_STORES_SAMPLES,
            .generated = net->code,
            .operands = CLF_OPERANDS(KEY_OPERANDS(builder), CLF_INT(OPAQUE_MINUS_ONE),
                                     CLF_LOCAL(gpu_tile_bytes(stage, traits, net, group, rows)),
                                     CLF_LOCAL(row_offsets_bytes(stage, net, rows))),
            .defines =
                CLF_DEFINES(KEY_DEFINES(stage, m->radius), {"CHANNELS", out->channels},
                            AXIS_DEFINES("BLOCK", net->block), {"OPERATIONS", net->operations},
                            {"MOST_LOADS", traits->has_few_registers ? LEAN_LOADS : LOADS},
                            {"LANES", lanes}, {"WIDTH", width}, {"GROUP", group}, {"ROWS", rows},
                            {"PITCH", gpu_pitch(stage, traits, net, group)}),
            .groups = {clf_div_up(clf_row_samples(out), width * lanes),
                       clf_div_up(out->box.extent[CLF_Y], rows),
                       clf_div_up(out->box.extent[CLF_Z], net->block[CLF_Z])},
            .group_size = {(int)group},
        });
}
