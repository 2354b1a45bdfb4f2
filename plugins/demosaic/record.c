/* Chooses the tiles of `demosaic`, and launches its kernels. */
#include "demosaic.h"

#include "common/groups.h"

enum {
    MIN_GPU_LOCAL_BYTES = 16 << 10,
    MIN_CPU_LOCAL_BYTES = 32 << 10,

    BAND_ROWS = 64,
    MAX_STRIP_PIXELS = 4096,

    MENON_GPU_PAIRS = 24, /* With its halo, a row of a plane is then one warp wide. */
    MENON_CPU_PAIRS = 128,
    /* With less local memory, a narrower tile wastes less of it on the halo. */
    MENON_CPU_BYTES = 256 << 10,
};

bool gpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->local_bytes >= MIN_GPU_LOCAL_BYTES;
}

bool cpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->is_cpu && traits->local_bytes >= MIN_CPU_LOCAL_BYTES;
}

/* Completes a launch with the operands, which are the same for all the kernels. */
static void launch(clf_builder *builder, clf_kernel kernel, int64_t local_bytes)
{
    const mosaic *m = builder->stage->state;
    kernel.operands =
        CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]), CLF_INT(m->red_x),
                     CLF_INT(m->red_y), CLF_FLOAT(m->white), CLF_LOCAL(local_bytes));
    kernel.stores = CLF_STORES_PIXELS;
    kernel.groups[2] = builder->out[0]->box.extent[CLF_Z];
    clf_launch(builder, &kernel);
}

static int64_t usable_local_bytes(const clf_traits *traits)
{
    return traits->is_cpu ? clf_cpu_local_bytes(traits) : clf_gpu_local_bytes(traits);
}

static int64_t tuned_group(clf_builder *builder, int fallback)
{
    return group_size_up_to(builder, clf_tuned(builder, "group", fallback));
}

/* A tile is `pairs` pairs of pixels wide. It has `rows` rows, or fewer if local memory is short. */
static void record_menon(clf_builder *builder, int64_t lanes, int64_t group, int64_t pairs,
                         int64_t rows)
{
    const int64_t *extent = builder->out[0]->box.extent;
    const int64_t pitch = clf_round_up(pairs + MENON_HALO, lanes);
    const int64_t row_bytes = MENON_PLANES * pitch * (int64_t)sizeof(float);
    rows = clf_min(rows, usable_local_bytes(builder->traits) / row_bytes - 2 * MENON_HALO) / 2 * 2;
    launch(builder,
           (clf_kernel){
               .source = "menon.cl",
               .function = "demosaic_menon",
               .defines = CLF_DEFINES({"CLF_LANES", lanes}, {"PAIRS", pairs}, {"PITCH", pitch},
                                      {"ROWS", rows}),
               .groups = {clf_div_up(extent[CLF_X], 2 * pairs), clf_div_up(extent[CLF_Y], rows)},
               .group_size = {(int)group},
           },
           (rows + 2 * MENON_HALO) * row_bytes);
}

void record_gpu(clf_builder *builder)
{
    const mosaic *m = builder->stage->state;
    if (m->method == MENON) {
        record_menon(builder, 1, tuned_group(builder, 256), MENON_GPU_PAIRS,
                     clf_tuned(builder, "menon_rows", 32));
        return;
    }
    const clf_view *out = builder->out[0];
    const int64_t rows = clf_tuned(builder, "rows", builder->traits->has_few_registers ? 2 : 8);
    const int64_t item_bytes = rows * 2 * COLOURS * (int64_t)clf_type_size(builder->stored_type);
    int64_t group = tuned_group(builder, 128);
    while (group * item_bytes > usable_local_bytes(builder->traits))
        group /= 2;
    /* If the image starts with green, the tiles start one row early, on a red or blue pixel. */
    const int64_t height = out->box.extent[CLF_Y] + (m->red_x != m->red_y);
    launch(builder,
           (clf_kernel){
               .source = "gpu.cl",
               .function = "demosaic_tiles",
               .defines = CLF_DEFINES({"BILINEAR", m->method == BILINEAR}, {"GROUP", group},
                                      {"ROWS", rows}),
               .groups = {clf_div_up(out->box.extent[CLF_X], 2 * group), clf_div_up(height, rows)},
               .group_size = {(int)group},
           },
           group * item_bytes);
}

void record_cpu(clf_builder *builder)
{
    const mosaic *m = builder->stage->state;
    const int64_t lanes = builder->traits->lanes, *extent = builder->out[0]->box.extent;
    const int64_t bytes = usable_local_bytes(builder->traits);
    if (m->method == MENON) {
        record_menon(builder, lanes, 1, MENON_CPU_PAIRS / (bytes < MENON_CPU_BYTES ? 4 : 1),
                     BAND_ROWS);
        return;
    }
    /* A row of the ring has a vector of room at either end. */
    const int64_t most_pitch = bytes / RING_ROWS / (int64_t)sizeof(float) / lanes * lanes;
    const int64_t strip = clf_min(most_pitch - 2 * lanes, MAX_STRIP_PIXELS);
    const int64_t pitch = strip + 2 * lanes;
    launch(builder,
           (clf_kernel){
               .source = "cpu.cl",
               .function = "demosaic_strips",
               .defines = CLF_DEFINES({"BILINEAR", m->method == BILINEAR}, {"CLF_LANES", lanes},
                                      {"BAND_ROWS", BAND_ROWS}, {"STRIP", strip}, {"PITCH", pitch}),
               .groups = {clf_div_up(extent[CLF_Y], BAND_ROWS), clf_div_up(extent[CLF_X], strip)},
           },
           RING_ROWS * pitch * (int64_t)sizeof(float));
}
