/* Chooses the tiles of `bilateral`, and launches one of its three kernels for each pass. */
#include "bilateral.h"

#include "common/axis_passes.h"
#include "shared.h"

#include <float.h>
#include <math.h>

enum {
    GPU_TILE_WIDTH = 32,
    /* At this size or below, a tile that must shrink gives up rows before work-items. */
    SMALL_GPU_GROUP = 128,
    MAX_CPU_LOCAL_BYTES = 512 << 10,
    CPU_TILE_WIDTH = 256,
    CPU_TILE_HEIGHT = 32,
    NAIVE_GROUP = 64,
    OPERATIONS_PER_TAP = 8, /* This is a rough count for one channel. */
};

/* The width and the height of a work-group's outputs, and the number of input slices that it stages
 * at once. A work-item takes `rows` outputs, one above another. */
typedef struct tile {
    int64_t width, height, slices, rows;
} tile;

typedef struct pass {
    const window *window;
    clf_view in, out;
} pass;

static int64_t tile_bytes(const window *w, int64_t channels, tile t)
{
    return (t.width + 2 * w->radius[CLF_X]) * (t.height + 2 * w->radius[CLF_Y]) * t.slices *
           channels * (int64_t)sizeof(float);
}

static int64_t default_rows(int64_t channels)
{
    return channels == 1 ? 4 : channels <= 4 ? 2 : 1;
}

static bool gpu_fits(const window *w, int64_t channels, const clf_traits *traits, tile t)
{
    return t.width * t.height <= t.rows * (int64_t)traits->max_group_size &&
           tile_bytes(w, channels, t) <= clf_gpu_local_bytes(traits);
}

static bool cpu_fits(const window *w, int64_t channels, const clf_traits *traits, tile t)
{
    return tile_bytes(w, channels, t) <= clf_min(clf_cpu_local_bytes(traits), MAX_CPU_LOCAL_BYTES);
}

/* Shrinks a GPU's tile until it fits, or is the smallest. */
static tile gpu_tile(const window *w, int64_t channels, const clf_traits *traits, int64_t group,
                     int64_t rows)
{
    tile t = {GPU_TILE_WIDTH, group / GPU_TILE_WIDTH * rows, 1, rows};
    for (; t.height > 1 && !gpu_fits(w, channels, traits, t); t.height /= 2)
        if (t.rows > 1 && t.width * t.height <= t.rows * SMALL_GPU_GROUP)
            t.rows /= 2;
    return t;
}

/* Shrinks a CPU's tile until it fits, or is the smallest. */
static tile cpu_tile(const window *w, int64_t channels, const clf_traits *traits, int64_t rows)
{
    tile t = {CPU_TILE_WIDTH, CPU_TILE_HEIGHT, 2 * w->radius[CLF_Z] + 1, rows};
    while (!cpu_fits(w, channels, traits, t)) {
        if (t.width > traits->lanes && t.width >= 2 * t.height)
            t.width /= 2;
        else if (t.height > 1)
            t.height /= 2;
        else
            break;
    }
    t.rows = clf_min(rows, t.height);
    return t;
}

bool gpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    const bilateral *b = stage->state;
    const int64_t channels = stage->in[0]->channels;
    bool fits = channels <= MAX_UNROLLED_CHANNELS;
    for (int i = 0; i < b->pass_count; i++)
        fits &= gpu_fits(&b->passes[i], channels, traits, (tile){GPU_TILE_WIDTH, 1, 1, 1});
    return fits;
}

bool cpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    const bilateral *b = stage->state;
    const int64_t channels = stage->in[0]->channels;
    bool fits = traits->is_cpu;
    for (const window *w = b->passes; w < b->passes + b->pass_count; w++)
        fits &= cpu_fits(w, channels, traits, cpu_tile(w, channels, traits, 1));
    return fits;
}

/* Returns the base-2 logarithm of the weight of a neighbour one pixel away. It is kept finite,
 * because the kernels multiply it by a distance that may be 0. */
static double spatial_rate(double sigma)
{
    return sigma > 0 ? fmax(-M_LOG2E / 2 / (sigma * sigma), -FLT_MAX) : 0;
}

/* Completes a launch with what the three kernels have in common. On entry, kernel.groups[0] is the
 * number of work-groups for each tile. */
static void launch(clf_builder *builder, const pass *p, tile t, clf_kernel kernel)
{
    const bilateral *b = builder->stage->state;
    const window *w = p->window;
    const int64_t channels = p->in.channels;
    clf_memory memory;
    falloff *rates = clf_constants(builder, sizeof *rates, &memory);
    if (!rates)
        return;
    *rates = (falloff){.x = (float)spatial_rate(w->sigma[CLF_X]),
                       .y = (float)spatial_rate(w->sigma[CLF_Y]),
                       .z = (float)spatial_rate(w->sigma[CLF_Z]),
                       .difference_scale = (float)(sqrt(M_LOG2E / 2) / b->range)};
    kernel.stores = CLF_STORES_SAMPLES;
    kernel.operations = OPERATIONS_PER_TAP * (double)(clf_volume(p->out.box.extent) * channels);
    for (int axis = 0; axis < CLF_AXES; axis++)
        kernel.operations *= (double)(2 * w->radius[axis] + 1);
    kernel.operands = CLF_OPERANDS(CLF_VIEW(p->in), CLF_VIEW(p->out),
                                   CLF_BORDER(clf_stage_border(builder->stage)), CLF_MEMORY(memory),
                                   CLF_LOCAL(tile_bytes(w, channels, t)));
    kernel.defines =
        CLF_DEFINES({"RADIUS_X", w->radius[CLF_X]}, {"RADIUS_Y", w->radius[CLF_Y]},
                    {"RADIUS_Z", w->radius[CLF_Z]}, {"CHANNELS", channels}, {"WIDTH", t.width},
                    {"HEIGHT", t.height}, {"ROWS", t.rows},
                    {"CLF_LANES", kernel.group_size[0] == 1 ? builder->traits->lanes : 1});
    const int64_t *extent = p->out.box.extent;
    kernel.groups[0] *= clf_div_up(extent[CLF_X], t.width);
    kernel.groups[1] = clf_div_up(extent[CLF_Y], t.height);
    kernel.groups[2] = extent[CLF_Z];
    clf_launch(builder, &kernel);
}

static void launch_gpu(clf_builder *builder, const pass *p)
{
    const int64_t channels = p->in.channels;
    const tile t = gpu_tile(p->window, channels, builder->traits, clf_tuned(builder, "group", 256),
                            clf_tuned(builder, "rows", (int)default_rows(channels)));
    launch(builder, p, t,
           (clf_kernel){.source = "gpu.cl",
                        .function = "bilateral_tiles",
                        .groups = {1},
                        .group_size = {(int)t.width, (int)(t.height / t.rows)}});
}

static void launch_cpu(clf_builder *builder, const pass *p)
{
    const int64_t channels = p->in.channels;
    launch(
        builder, p,
        cpu_tile(p->window, channels, builder->traits,
                 clf_tuned(builder, "rows", (int)default_rows(channels))),
        (clf_kernel){
            .source = "cpu.cl", .function = "bilateral_strips", .groups = {1}, .group_size = {1}});
}

static void launch_naive(clf_builder *builder, const pass *p)
{
    launch(builder, p, (tile){.width = NAIVE_GROUP, .height = 1, .rows = 1},
           (clf_kernel){.source = "naive.cl",
                        .function = "bilateral_naive",
                        .groups = {clf_div_up(p->in.channels, NAIVE_CHANNELS)},
                        .group_size = {NAIVE_GROUP}});
}

static axis_set axes_of(const window *w)
{
    axis_set axes = 0;
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (w->radius[axis] > 0)
            axes |= AXIS_BIT(axis);
    return axes;
}

static void record(clf_builder *builder, void (*launch_pass)(clf_builder *, const pass *))
{
    const bilateral *b = builder->stage->state;
    axis_set all_axes = 0;
    for (int i = 0; i < b->pass_count; i++)
        all_axes |= axes_of(&b->passes[i]);
    axis_passes passes = axis_passes_begin(builder, all_axes, CLF_F32);
    for (int i = 0; i < b->pass_count; i++) {
        const axis_set axes = axes_of(&b->passes[i]);
        const pass p = {&b->passes[i], passes.source, axis_passes_target(&passes, axes)};
        launch_pass(builder, &p);
        axis_passes_advance(&passes, axes, p.out);
    }
}

void record_gpu(clf_builder *builder)
{
    record(builder, launch_gpu);
}

void record_cpu(clf_builder *builder)
{
    record(builder, launch_cpu);
}

void record_naive(clf_builder *builder)
{
    record(builder, launch_naive);
}
