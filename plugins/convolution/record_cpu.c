/* Launches cpu.cl, which takes the convolution kernel as a list of short vertical spans of
 * weights. */
#include "convolution.h"

enum {
    BAND_ROWS = 32,
    MAX_BLOCK_ROWS = 64,
    DEFAULT_STRIP_SAMPLES = 1024,
    MAX_HALO_SAMPLES = 512,
    MIN_SCRATCH_BYTES = 24 << 10,
    MAX_SCRATCH_BYTES = 512 << 10,
};

typedef struct tiling {
    int64_t strip, pitch;       /* The samples in a row of a tile, without and with the halo. */
    int64_t taps[2], blocks[2]; /* Along x and y, the size of a block and the number of blocks. */
} tiling;

static int64_t scratch_bytes(const clf_traits *traits)
{
    return clf_min(clf_cpu_local_bytes(traits), MAX_SCRATCH_BYTES);
}

bool cpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->is_cpu && scratch_bytes(traits) >= MIN_SCRATCH_BYTES;
}

static tiling choose_tiling(clf_builder *builder, const stencil *kernel)
{
    const int64_t lanes = builder->traits->lanes, channels = builder->in[0]->channels;
    const int64_t floats = scratch_bytes(builder->traits) / (int64_t)sizeof(float);
    tiling t;
    t.blocks[CLF_Y] = clf_div_up(kernel->extent[CLF_Y], MAX_BLOCK_ROWS);
    t.taps[CLF_Y] = clf_div_up(kernel->extent[CLF_Y], t.blocks[CLF_Y]);

    /* Local memory holds a tile and a band of partial sums. */
    const int64_t widest = floats / (2 * BAND_ROWS + t.taps[CLF_Y]) - lanes;
    const int64_t max_halo = clf_min(widest / 2, MAX_HALO_SAMPLES) / lanes * lanes;
    t.blocks[CLF_X] = clf_div_up(kernel->extent[CLF_X], max_halo / channels + 1);
    t.taps[CLF_X] = clf_div_up(kernel->extent[CLF_X], t.blocks[CLF_X]);
    const int64_t halo = clf_round_up((t.taps[CLF_X] - 1) * channels, lanes);

    const int64_t row = clf_row_samples(builder->out[0]);
    const int64_t max_strip =
        clf_min(widest - halo, clf_tuned(builder, "strip", DEFAULT_STRIP_SAMPLES)) / lanes * lanes;
    t.strip = clf_round_up(clf_div_up(row, clf_div_up(row, max_strip)), lanes);
    /* An odd number of vectors spreads a column of the tile over the sets of the cache. */
    t.pitch = ((t.strip + halo) / lanes | 1) * lanes;
    return t;
}

/* Appends the spans of the block at `corner` to the `count` that there are already, and returns the
 * new total. If `spans` is NULL it only counts them. */
static int32_t list_spans(const stencil *kernel, const tiling *t, int64_t channels,
                          weight_block corner, tap_span *spans, int32_t count)
{
    for (int64_t x = 0; x < t->taps[CLF_X]; x++) {
        int taps = 0;
        for (int64_t y = 0; y < t->taps[CLF_Y]; y++) {
            const float weight = stencil_weight(kernel, corner.x + x, corner.y + y, corner.z);
            taps = weight == 0 ? 0 : taps % CLF_SUMS + 1;
            const bool starts_span = taps == 1;
            count += starts_span;
            if (!spans || taps == 0)
                continue;
            tap_span *current = &spans[count - 1];
            current->offset = (int32_t)((y + 1 - taps) * t->pitch + x * channels);
            current->taps = taps;
            current->weights[taps - 1] = weight;
        }
    }
    return count;
}

/* Returns the position of a block's first weight in the convolution kernel. */
static weight_block block_at(const tiling *t, int64_t index)
{
    return (weight_block){
        .x = (int32_t)(index % t->blocks[CLF_X] * t->taps[CLF_X]),
        .y = (int32_t)(index / t->blocks[CLF_X] % t->blocks[CLF_Y] * t->taps[CLF_Y]),
        .z = (int32_t)(index / t->blocks[CLF_X] / t->blocks[CLF_Y])};
}

void record_cpu(clf_builder *builder)
{
    const stencil kernel = recorded_stencil(builder);
    const tiling t = choose_tiling(builder, &kernel);
    const clf_view *in = builder->in[0], *out = builder->out[0];
    const int64_t block_count = t.blocks[CLF_X] * t.blocks[CLF_Y] * kernel.extent[CLF_Z];

    clf_memory block_table, span_table;
    weight_block *blocks =
        clf_constants(builder, (size_t)block_count * sizeof *blocks, &block_table);
    int32_t span_count = 0;
    for (int64_t i = 0; blocks && i < block_count; i++) {
        blocks[i] = block_at(&t, i);
        blocks[i].end_span = span_count =
            list_spans(&kernel, &t, in->channels, blocks[i], NULL, span_count);
        blocks[i].x -= (int32_t)kernel.before[CLF_X];
        blocks[i].y -= (int32_t)kernel.before[CLF_Y];
        blocks[i].z -= (int32_t)kernel.before[CLF_Z];
    }
    tap_span *spans = clf_constants(builder, ((size_t)span_count + 1) * sizeof *spans, &span_table);
    span_count = 0;
    for (int64_t i = 0; spans && i < block_count; i++)
        span_count = list_spans(&kernel, &t, in->channels, block_at(&t, i), spans, span_count);

    clf_launch(
        builder,
        &(clf_kernel){
            .source = "cpu.cl",
            .function = "convolve_strips",
            .operands = CLF_OPERANDS(
                CLF_VIEW(*in), CLF_VIEW(*out), CLF_BORDER(clf_stage_border(builder->stage)),
                CLF_MEMORY(block_table), CLF_INT(block_count), CLF_MEMORY(span_table),
                CLF_INT(t.taps[CLF_X]), CLF_INT(t.taps[CLF_Y]), CLF_INT(t.strip), CLF_INT(t.pitch),
                CLF_LOCAL(scratch_bytes(builder->traits))),
            .defines = CLF_DEFINES({"CLF_LANES", builder->traits->lanes}, {"BAND_ROWS", BAND_ROWS}),
            .groups = {clf_div_up(out->box.extent[CLF_Y], BAND_ROWS),
                       clf_div_up(clf_row_samples(out), t.strip), out->box.extent[CLF_Z]},
            .stores = CLF_STORES_SAMPLES,
        });
}
