/* Launches the kernels, once for each pass. */
#include "bilateral.h"

#include <float.h>
#include <math.h>

enum {
    MOST_TILED_CHANNELS = 64, /* each costs two registers a row */
    GPU_TILE_WIDTH = 32,
    MOST_GPU_LOCAL_BYTES = 48 << 10,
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

/* Both of these shrink the tile until it fits local memory. Its width is 0 if it never does. */

static tile gpu_tile(const window *w, int64_t channels, const clf_traits *traits, int64_t group,
                     int64_t rows)
{
    const int64_t room = clf_min((int64_t)traits->local_bytes, MOST_GPU_LOCAL_BYTES);
    for (; group >= GPU_TILE_WIDTH; rows > 1 && group <= 128 ? (rows /= 2) : (group /= 2)) {
        const tile t = {GPU_TILE_WIDTH, group / GPU_TILE_WIDTH * rows, 1, rows};
        if (group <= (int64_t)traits->max_group_size && tile_bytes(w, channels, t) <= room)
            return t;
    }
    return (tile){0};
}

static tile cpu_tile(const window *w, int64_t channels, const clf_traits *traits, int64_t rows)
{
    const int64_t room = clf_min((int64_t)traits->local_bytes / 8 * 7, MOST_CPU_LOCAL_BYTES);
    tile t = {CPU_TILE_WIDTH, CPU_TILE_HEIGHT, 2 * w->radius[CLF_Z] + 1, rows};
    while (tile_bytes(w, channels, t) > room) {
        if (t.width > traits->lanes && t.width >= 2 * t.height)
            t.width /= 2;
        else if (t.height > 1)
            t.height /= 2;
        else
            return (tile){0};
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
        fits &= gpu_tile(&b->passes[i], channels, traits, GPU_TILE_WIDTH, 1).width > 0;
    return fits;
}

bool cpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    const bilateral *b = stage->state;
    bool fits = traits->is_cpu;
    for (int i = 0; i < b->pass_count; i++)
        fits &= cpu_tile(&b->passes[i], stage->in[0]->channels, traits, 1).width > 0;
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
