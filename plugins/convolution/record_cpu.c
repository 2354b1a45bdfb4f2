/* Launches cpu.cl, which takes the kernel as a list of short vertical runs of nonzero weights. */
#include "convolution.h"

enum {
    RUN_TAPS = 8, /* CLF_SUMS in rows.cl */
    BAND_ROWS = 32,
    MOST_BLOCK_ROWS = 64,
    USUAL_STRIP_SAMPLES = 1024,
    MOST_HALO_SAMPLES = 512,
    MOST_SCRATCH_BYTES = 512 << 10,
};

/* As in cpu.cl. */
typedef struct run {
    int32_t offset, taps;
    float weights[RUN_TAPS];
} run;

typedef struct block {
    int32_t x, y, z, end_run;
} block;

typedef struct tiling {
    int64_t strip, pitch; /* samples in a row of a tile, without and with the halo */
    int64_t taps[2], blocks[2];
} tiling;

static int64_t scratch_bytes(const clf_traits *traits)
{
    return clf_min(clf_cpu_local_bytes(traits), MOST_SCRATCH_BYTES);
}

bool cpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->is_cpu && scratch_bytes(traits) >= 24 << 10;
}

static tiling choose_tiling(clf_builder *builder, const stencil *kernel)
{
    const int64_t lanes = builder->traits->lanes, channels = builder->in[0]->channels;
    const int64_t floats = scratch_bytes(builder->traits) / (int64_t)sizeof(float);
    tiling t;
    t.blocks[CLF_Y] = clf_div_up(kernel->extent[CLF_Y], MOST_BLOCK_ROWS);
    t.taps[CLF_Y] = clf_div_up(kernel->extent[CLF_Y], t.blocks[CLF_Y]);

    /* The scratch holds a tile, and a band of partial sums. */
    const int64_t widest = floats / (2 * BAND_ROWS + t.taps[CLF_Y]) - lanes;
    const int64_t most_halo = clf_min(widest / 2, MOST_HALO_SAMPLES) / lanes * lanes;
    t.blocks[CLF_X] = clf_div_up(kernel->extent[CLF_X], most_halo / channels + 1);
    t.taps[CLF_X] = clf_div_up(kernel->extent[CLF_X], t.blocks[CLF_X]);
    const int64_t halo = clf_round_up((t.taps[CLF_X] - 1) * channels, lanes);

    const int64_t row = clf_row_samples(builder->out[0]);
    const int64_t most_strip =
        clf_min(widest - halo, clf_tuned(builder, "strip", USUAL_STRIP_SAMPLES)) / lanes * lanes;
    t.strip = clf_round_up(clf_div_up(row, clf_div_up(row, most_strip)), lanes);
    /* An odd number of vectors spreads a column of the tile over the sets of the cache. */
    t.pitch = ((t.strip + halo) / lanes | 1) * lanes;
    return t;
}

/* Lists the runs of one block, or only counts them if `runs` is NULL. Returns the new total. */
static int32_t list_runs(const stencil *kernel, const tiling *t, int64_t channels, block corner,
                         run *runs, int32_t count)
{
    for (int64_t x = 0; x < t->taps[CLF_X]; x++) {
        int taps = 0;
        for (int64_t y = 0; y < t->taps[CLF_Y]; y++) {
            const float weight = stencil_weight(kernel, corner.x + x, corner.y + y, corner.z);
            taps = weight == 0 ? 0 : taps % RUN_TAPS + 1;
            count += taps == 1;
            if (!runs || !taps)
                continue;
            run *current = &runs[count - 1];
            current->offset = (int32_t)((y + 1 - taps) * t->pitch + x * channels);
            current->taps = taps;
            current->weights[taps - 1] = weight;
        }
    }
    return count;
}

static block block_at(const tiling *t, int64_t index)
{
    return (block){.x = (int32_t)(index % t->blocks[CLF_X] * t->taps[CLF_X]),
                   .y = (int32_t)(index / t->blocks[CLF_X] % t->blocks[CLF_Y] * t->taps[CLF_Y]),
                   .z = (int32_t)(index / t->blocks[CLF_X] / t->blocks[CLF_Y])};
}

void record_cpu(clf_builder *builder)
{
    const stencil kernel = recorded_stencil(builder);
    const tiling t = choose_tiling(builder, &kernel);
    const clf_view *in = builder->in[0], *out = builder->out[0];
    const int64_t block_count = t.blocks[CLF_X] * t.blocks[CLF_Y] * kernel.extent[CLF_Z];

    clf_memory block_table, run_table;
    block *blocks = clf_constants(builder, (size_t)block_count * sizeof *blocks, &block_table);
    int32_t run_count = 0;
    for (int64_t i = 0; blocks && i < block_count; i++) {
        blocks[i] = block_at(&t, i);
        blocks[i].end_run = run_count =
            list_runs(&kernel, &t, in->channels, blocks[i], NULL, run_count);
        blocks[i].x -= (int32_t)kernel.before[CLF_X];
        blocks[i].y -= (int32_t)kernel.before[CLF_Y];
        blocks[i].z -= (int32_t)kernel.before[CLF_Z];
    }
    run *runs = clf_constants(builder, ((size_t)run_count + 1) * sizeof *runs, &run_table);
    run_count = 0;
    for (int64_t i = 0; runs && i < block_count; i++)
        run_count = list_runs(&kernel, &t, in->channels, block_at(&t, i), runs, run_count);

    clf_launch(
        builder,
        &(clf_kernel){
            .source = "cpu.cl",
            .function = "convolve_strips",
            .operands = CLF_OPERANDS(
                CLF_VIEW(*in), CLF_VIEW(*out), CLF_BORDER(clf_stage_border(builder->stage)),
                CLF_MEMORY(block_table), CLF_INT(block_count), CLF_MEMORY(run_table),
                CLF_INT(t.taps[CLF_X]), CLF_INT(t.taps[CLF_Y]), CLF_INT(t.strip), CLF_INT(t.pitch),
                CLF_LOCAL(scratch_bytes(builder->traits))),
            .defines = CLF_DEFINES({"CLF_LANES", builder->traits->lanes}, {"BAND_ROWS", BAND_ROWS}),
            .groups = {clf_div_up(out->box.extent[CLF_Y], BAND_ROWS),
                       clf_div_up(clf_row_samples(out), t.strip), out->box.extent[CLF_Z]},
        });
}
