/* Launches gpu.cl, and also naive.cl, which takes its weights in a similar form. */
#include "convolution.h"

enum { MAX_BLOCK_ROWS = 32, MIN_GROUP = 64, MIN_LOCAL_BYTES = 16 << 10 };

/* With few registers, a work-item takes fewer rows, and a block has fewer too. */
enum { LEAN_ROWS = 16, LEAN_BLOCK_ROWS = 11 };

/* Up to this many weights in a plane, a work-item takes fewer rows by default. */
enum { SMALL_KERNEL_WEIGHTS = 25 };

/* The convolution kernel is applied in equal blocks, each small enough for its input to fit in
 * local memory. Along x and y, a block has `taps` weights and there are `blocks` blocks. */
typedef struct blocking {
    int64_t group, rows;
    int64_t taps[2], blocks[2];
} blocking;

bool gpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->max_group_size >= MIN_GROUP && traits->local_bytes >= MIN_LOCAL_BYTES;
}

static int64_t tile_bytes(const blocking *b, int64_t channels)
{
    return (b->group + (b->taps[CLF_X] - 1) * channels) * (b->rows + b->taps[CLF_Y] - 1) *
           (int64_t)sizeof(float);
}

static blocking choose_blocking(clf_builder *builder, const stencil *kernel)
{
    const int64_t channels = builder->in[0]->channels;
    const int64_t local_bytes = clf_gpu_local_bytes(builder->traits);
    const bool is_small = kernel->extent[CLF_X] * kernel->extent[CLF_Y] <= SMALL_KERNEL_WEIGHTS;
    const bool is_lean = builder->traits->has_few_registers;
    blocking b = {.group = clf_tuned(builder, "group", 128),
                  .rows = clf_tuned(builder, "rows",
                                    is_lean    ? LEAN_ROWS
                                    : is_small ? 16
                                               : 32)};
    /* Without its halo, a tile may take three quarters of local memory. */
    while (b.group > (int64_t)builder->traits->max_group_size ||
           2 * b.group * b.rows * (int64_t)sizeof(float) > local_bytes + local_bytes / 2)
        b.group /= 2;

    /* The halo must be no wider than the work-group, whose work-items load it. */
    b.blocks[CLF_X] = clf_div_up(kernel->extent[CLF_X], b.group / channels + 1);
    b.blocks[CLF_Y] = clf_div_up(kernel->extent[CLF_Y], is_lean ? LEAN_BLOCK_ROWS : MAX_BLOCK_ROWS);
    for (;;) {
        for (int axis = CLF_X; axis <= CLF_Y; axis++)
            b.taps[axis] = clf_div_up(kernel->extent[axis], b.blocks[axis]);
        if (tile_bytes(&b, channels) <= local_bytes)
            return b;
        const bool halo_is_wider =
            (b.taps[CLF_X] - 1) * channels * b.rows > (b.taps[CLF_Y] - 1) * b.group;
        b.blocks[halo_is_wider ? CLF_X : CLF_Y]++;
    }
}

/* Writes the weights in the order in which gpu.cl reads them: by plane, block, column and row.
 * Returns whether any is 0, which includes those that fill up the last blocks. */
static bool pack_weights(const stencil *kernel, const blocking *b, float *packed)
{
    bool has_zeros = false;
    for (int64_t z = 0; z < kernel->extent[CLF_Z]; z++) {
        for (int64_t block_y = 0; block_y < b->blocks[CLF_Y]; block_y++) {
            for (int64_t x = 0; x < b->blocks[CLF_X] * b->taps[CLF_X]; x++) {
                for (int64_t y = 0; y < b->taps[CLF_Y]; y++) {
                    *packed = stencil_weight(kernel, x, block_y * b->taps[CLF_Y] + y, z);
                    has_zeros |= *packed++ == 0;
                }
            }
        }
    }
    return has_zeros;
}

void record_gpu(clf_builder *builder)
{
    const stencil kernel = recorded_stencil(builder);
    const blocking b = choose_blocking(builder, &kernel);
    const clf_view *in = builder->in[0], *out = builder->out[0];
    const size_t bytes = (size_t)(b.blocks[CLF_X] * b.taps[CLF_X] * b.blocks[CLF_Y] *
                                  b.taps[CLF_Y] * kernel.extent[CLF_Z]) *
                         sizeof(float);
    clf_memory weights;
    float *packed = clf_constants(builder, bytes, &weights);
    if (!packed)
        return;
    const bool has_zeros = pack_weights(&kernel, &b, packed);

    clf_launch(
        builder,
        &(clf_kernel){
            .source = "gpu.cl",
            .function = "convolve_tiles",
            .operands = CLF_OPERANDS(
                CLF_VIEW(*in), CLF_VIEW(*out), CLF_BORDER(clf_stage_border(builder->stage)),
                CLF_MEMORY(weights), CLF_INT(kernel.before[CLF_X]), CLF_INT(kernel.before[CLF_Y]),
                CLF_INT(kernel.before[CLF_Z]), CLF_LOCAL(tile_bytes(&b, in->channels))),
            .defines = CLF_DEFINES({"GROUP", b.group}, {"ROWS", b.rows}, {"CHANNELS", in->channels},
                                   {"TAPS_X", b.taps[CLF_X]}, {"TAPS_Y", b.taps[CLF_Y]},
                                   {"BLOCKS_X", b.blocks[CLF_X]}, {"BLOCKS_Y", b.blocks[CLF_Y]},
                                   {"PLANES", kernel.extent[CLF_Z]}, {"HAS_ZEROS", has_zeros}),
            .groups = {clf_div_up(clf_row_samples(out), b.group),
                       clf_div_up(out->box.extent[CLF_Y], b.rows), out->box.extent[CLF_Z]},
            .group_size = {(int)b.group},
            .stores = CLF_STORES_SAMPLES,
        });
}

void record_naive(clf_builder *builder)
{
    const stencil kernel = recorded_stencil(builder);
    const int64_t *extent = kernel.extent, *before = kernel.before;
    clf_memory weights;
    float *packed = clf_constants(builder, (size_t)clf_volume(extent) * sizeof *packed, &weights);
    if (!packed)
        return;
    /* Blocks of one whole row put the weights in the order of plane, row and column. */
    pack_weights(&kernel, &(blocking){.taps = {extent[CLF_X], 1}, .blocks = {1, extent[CLF_Y]}},
                 packed);
    clf_launch(builder,
               &(clf_kernel){
                   .source = "naive.cl",
                   .function = "convolve_naive",
                   .operands = CLF_OPERANDS(
                       CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]),
                       CLF_BORDER(clf_stage_border(builder->stage)), CLF_MEMORY(weights),
                       CLF_INT(extent[CLF_X]), CLF_INT(extent[CLF_Y]), CLF_INT(extent[CLF_Z]),
                       CLF_INT(before[CLF_X]), CLF_INT(before[CLF_Y]), CLF_INT(before[CLF_Z])),
                   .stores = CLF_STORES_SAMPLES,
               });
}
