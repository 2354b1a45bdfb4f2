/* Launches stencils, with one of the three kernels that cl/stencil.cl describes. */
#include "internal.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SMALL_WINDOW_TAPS = 27,
    MEDIUM_WINDOW_TAPS = 81,
    GUESSED_OPERATIONS_PER_TAP = 4,

    CPU_BAND_ROWS = 32,
    CPU_STRIP_SAMPLES = 1024,
    CPU_MAX_TILE_BYTES = 2 << 20,

    GPU_GROUP_SIZE = 128,
    GPU_MIN_GROUP_SIZE = 32,
};

/* This says how a variant splits the work. */
typedef struct stencil_launch {
    const char *source, *function;
    int64_t width, height; /* A work-group computes so many samples of so many rows. */
    int64_t rows;          /* A work-item computes so many rows at once. */
    int64_t pitch;         /* A row of the tile in local memory has so many samples. */
    int lanes, group_size;
} stencil_launch;

static int64_t side_of(const clf_stage *api, int axis)
{
    return 2 * api->reach[0]->halo[axis] + 1;
}

static int64_t tap_count(const clf_stage *api)
{
    return side_of(api, CLF_X) * side_of(api, CLF_Y) * side_of(api, CLF_Z);
}

/* Returns the samples that a row of a tile has besides those of its results. */
static int64_t halo_samples(const clf_stage *api)
{
    return (side_of(api, CLF_X) - 1) * api->in[0]->channels;
}

static int64_t tile_bytes(const clf_stage *api, int64_t pitch, int64_t height)
{
    return pitch * (height + side_of(api, CLF_Y) - 1) * side_of(api, CLF_Z) *
           (int64_t)sizeof(float);
}

static void launch_stencil(clf_builder *builder, const stencil_launch *l)
{
    const clf_stage *api = builder->stage;
    record_call *rc = call_of(builder);
    const clf_view *out = builder->out[0];
    const int64_t *radius = api->reach[0]->halo, *extent = out->box.extent;
    text code = {0};
    const stage *s = rc->task->stage;
    write_stencil_code(&code, s, l->pitch && stencil_is_unrolled(s, tap_count(api)));
    if (code.failed)
        plugin_call_fail(&rc->base, CLF_ERROR_MEMORY, "out of host memory");
    const clf_memory words = pack_stencil_words(builder);
    /* The flag of a loop of one round brings the line of any read beyond the radius to the host. */
    const clf_memory stray_line = clf_begin_repeat(builder, 1);
    const clf_kernel kernel = {
        .source = l->source,
        .function = l->function,
        .operands =
            CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*out),
                         CLF_BORDER(clf_stage_border(api)), CLF_MEMORY(words),
                         CLF_MEMORY(stray_line), CLF_LOCAL(tile_bytes(api, l->pitch, l->height))),
        .defines =
            CLF_DEFINES({"CLF_RADIUS_X", radius[CLF_X]}, {"CLF_RADIUS_Y", radius[CLF_Y]},
                        {"CLF_RADIUS_Z", radius[CLF_Z]}, {"CLF_CHANNELS", out->channels},
                        {"CLF_WIDTH", l->width}, {"CLF_HEIGHT", l->height}, {"CLF_ROWS", l->rows},
                        {"CLF_PITCH", l->pitch}, {"CLF_LANES", l->lanes},
                        {"CLF_HAS_INTEGERS", !clf_type_is_float(builder->in[0]->type)}),
        .groups = {clf_div_up(clf_row_samples(out), l->width), clf_div_up(extent[CLF_Y], l->height),
                   extent[CLF_Z]},
        .group_size = {l->group_size},
        .operations = (double)(clf_volume(extent) * out->channels) * (double)tap_count(api) *
                      GUESSED_OPERATIONS_PER_TAP,
        .generated = code.chars,
        .stores = CLF_STORES_SAMPLES,
    };
    clf_launch(builder, &kernel);
    clf_end_repeat(builder);
    free(code.chars);
}

clf_status stencil_has_strayed(const stage *s, int line, clf_error *err)
{
    const filter *used = s->filter;
    const int64_t *radius = s->ports.reach[0].halo;
    /* Other kernels would do the same, so this status starts no fallback. */
    return CLF_FAIL(err, CLF_ERROR_USAGE,
                    "%s:%d: at() reads beyond the radius, which is %" PRId64 ",%" PRId64 ",%" PRId64
                    " for this image",
                    used->file ? used->file->path : used->about.stencil, line, radius[CLF_X],
                    radius[CLF_Y], radius[CLF_Z]);
}

/* ---- CPUs --------------------------------------------------------------------------------- */

/* An odd number of vectors spreads a column of the tile over the sets of the cache. */
static int64_t cpu_pitch(const clf_stage *api, int64_t width, int64_t lanes)
{
    return (clf_div_up(width + halo_samples(api), lanes) | 1) * lanes;
}

static bool cpu_tile_fits(const clf_stage *api, const clf_traits *traits, int64_t width)
{
    return tile_bytes(api, cpu_pitch(api, width, traits->lanes), CPU_BAND_ROWS) <=
           clf_min(clf_cpu_local_bytes(traits), CPU_MAX_TILE_BYTES);
}

static bool cpu_can_run(const clf_stage *api, const clf_traits *traits)
{
    return traits->is_cpu && cpu_tile_fits(api, traits, traits->lanes);
}

static void record_cpu(clf_builder *builder)
{
    const clf_stage *api = builder->stage;
    const int64_t taps = tap_count(api);
    const int rows = taps <= SMALL_WINDOW_TAPS ? 4 : taps <= MEDIUM_WINDOW_TAPS ? 2 : 1;
    stencil_launch l = {.source = "stencil_cpu.cl",
                        .function = "clf_stencil_strips",
                        .width = clf_tuned(builder, "strip", CPU_STRIP_SAMPLES),
                        .height = CPU_BAND_ROWS,
                        .rows = clf_tuned(builder, "rows", rows),
                        .lanes = builder->traits->lanes,
                        .group_size = 1};
    while (l.width > l.lanes && !cpu_tile_fits(api, builder->traits, l.width))
        l.width /= 2;
    l.pitch = cpu_pitch(api, l.width, l.lanes);
    launch_stencil(builder, &l);
}

/* ---- GPUs --------------------------------------------------------------------------------- */

static bool gpu_tile_fits(const clf_stage *api, const clf_traits *traits, int64_t width,
                          int64_t height)
{
    return width <= (int64_t)traits->max_group_size &&
           tile_bytes(api, width + halo_samples(api), height) <= clf_gpu_local_bytes(traits);
}

static bool gpu_can_run(const clf_stage *api, const clf_traits *traits)
{
    return gpu_tile_fits(api, traits, GPU_MIN_GROUP_SIZE, 1);
}

static void record_gpu(clf_builder *builder)
{
    const clf_stage *api = builder->stage;
    const clf_traits *traits = builder->traits;
    const int64_t taps = tap_count(api);
    const int most_rows = traits->nvidia_capability ? 16 : 4;
    const int rows = taps <= SMALL_WINDOW_TAPS    ? most_rows
                     : taps <= MEDIUM_WINDOW_TAPS ? most_rows / 2
                                                  : 1;
    stencil_launch l = {.source = "stencil_gpu.cl",
                        .function = "clf_stencil_tiles",
                        .width = clf_tuned(builder, "group", GPU_GROUP_SIZE),
                        .height = clf_tuned(builder, "height", 16),
                        .lanes = 1};
    while (l.width > (int64_t)traits->max_group_size)
        l.width /= 2;
    /* The shorter side of a tile has the larger share of halo, so the longer one shrinks. */
    while (!gpu_tile_fits(api, traits, l.width, l.height)) {
        if (l.width > GPU_MIN_GROUP_SIZE && (l.height <= 8 || l.width > GPU_GROUP_SIZE))
            l.width /= 2;
        else
            l.height /= 2;
    }
    l.rows = clf_min(clf_tuned(builder, "rows", rows), l.height);
    l.pitch = l.width + halo_samples(api);
    l.group_size = (int)l.width;
    launch_stencil(builder, &l);
}

/* ---- Windows that fit no tile ------------------------------------------------------------- */

static void record_direct(clf_builder *builder)
{
    const int group_size = (int)clf_min(GPU_GROUP_SIZE, (int64_t)builder->traits->max_group_size);
    launch_stencil(builder, &(stencil_launch){.source = "stencil_direct.cl",
                                              .function = "clf_stencil_direct",
                                              .width = group_size,
                                              .height = 1,
                                              .rows = 1,
                                              .lanes = 1,
                                              .group_size = group_size});
}

static const clf_variant variants[] = {
    {.name = "cpu", .record = record_cpu, .for_cpu = true, .can_run = cpu_can_run},
    {.name = "gpu", .record = record_gpu, .for_gpu = true, .can_run = gpu_can_run},
    {.name = "direct", .record = record_direct},
    {0},
};

static const clf_tunable tunables[] = {
    {"rows", "rows that a work-item computes at once", {1, 2, 4, 8, 16}},
    {"strip", "samples in a row of a CPU's tile", {256, 512, 1024, 2048, 4096}},
    {"group", "work-items in a GPU's group", {32, 64, 128, 256}},
    {"height", "rows in a GPU's tile", {4, 8, 16, 32}},
    {0},
};

const stencil_methods core_stencil_methods = {variants, tunables};
