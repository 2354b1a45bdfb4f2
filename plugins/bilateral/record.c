/* Launches the kernels, once for each pass. */
#include "bilateral.h"

#include <float.h>
#include <math.h>

enum {
    MOST_TILED_CHANNELS = 64, /* each costs two registers a row */
    GPU_TILE_WIDTH = 32,
    SMALL_GPU_GROUP = 128, /* from here down, a tile gives up rows before work-items */
    MOST_CPU_LOCAL_BYTES = 512 << 10,
    CPU_TILE_WIDTH = 256,
    CPU_TILE_HEIGHT = 32,
    NAIVE_CHANNELS = 32,
};

/* A group's outputs. A work-item takes `rows` of them, one above another. */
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
    return tile_bytes(w, channels, t) <= clf_min(clf_cpu_local_bytes(traits), MOST_CPU_LOCAL_BYTES);
}

/* Both of these shrink the tile until it fits, or is the smallest. */

static tile gpu_tile(const window *w, int64_t channels, const clf_traits *traits, int64_t group,
                     int64_t rows)
{
    tile t = {GPU_TILE_WIDTH, group / GPU_TILE_WIDTH * rows, 1, rows};
    for (; t.height > 1 && !gpu_fits(w, channels, traits, t); t.height /= 2)
        if (t.rows > 1 && t.width * t.height <= t.rows * SMALL_GPU_GROUP)
            t.rows /= 2;
    return t;
}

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
    bool fits = channels <= MOST_TILED_CHANNELS;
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

/* The log2 of the weight of a neighbour one unit away. Zero times it must still be zero. */
static double falloff(double sigma)
{
    return sigma > 0 ? fmax(-M_LOG2E / 2 / (sigma * sigma), -FLT_MAX) : 0;
}

/* Fills in what the three kernels share. */
static void launch(clf_builder *builder, const pass *p, tile t, clf_kernel kernel)
{
    const bilateral *b = builder->stage->state;
    const window *w = p->window;
    const int64_t channels = p->in.channels;
    clf_memory memory;
    float *rates = clf_constants(builder, (CLF_AXES + 1) * sizeof *rates, &memory);
    if (!rates)
        return;
    kernel.operations = 8.0 * (double)(clf_volume(p->out.box.extent) * channels);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        rates[axis] = (float)falloff(w->sigma[axis]);
        kernel.operations *= (double)(2 * w->radius[axis] + 1);
    }
    rates[CLF_AXES] = (float)(sqrt(M_LOG2E / 2) / b->range);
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
    launch(builder, p, (tile){.width = 64, .height = 1, .rows = 1},
           (clf_kernel){.source = "naive.cl",
                        .function = "bilateral_naive",
                        .groups = {clf_div_up(p->in.channels, NAIVE_CHANNELS)},
                        .group_size = {64}});
}

/* Between passes the samples are floats, and keep their halo along the axes still to come. */
static void record(clf_builder *builder, void (*launch_pass)(clf_builder *, const pass *))
{
    const bilateral *b = builder->stage->state;
    pass p = {.out = *builder->in[0]};
    for (int i = 0; i < b->pass_count; i++) {
        p = (pass){&b->passes[i], p.out, *builder->out[0]};
        clf_box box = p.in.box;
        for (int axis = 0; axis < CLF_AXES; axis++) {
            if (p.window->radius[axis]) {
                box.origin[axis] = p.out.box.origin[axis];
                box.extent[axis] = p.out.box.extent[axis];
            }
        }
        if (i < b->pass_count - 1)
            p.out = clf_scratch_view(builder, CLF_F32, p.in.channels, box);
        launch_pass(builder, &p);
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
