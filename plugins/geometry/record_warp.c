/* Chooses and records the kernels of `warp` and `rotate`. */
#include "warp.h"

#include <math.h>

enum {
    GPU_GROUP = 256,
    WARP_WIDTH = 32,
    BANKS = 32,
    /* A GPU's work-group has at most this much local memory for the input under its block. The
     * size goes in steps, so that similar matrices share a program. */
    MAX_TILE_BYTES = 40 << 10,
    TILE_STEP = 4 << 10,
    /* A row of that tile has room for the rest of the words in which it starts and ends. */
    SPARE_WORDS = 2,
    PITCHES_TO_TRY = 6,
    /* The CPU's kernel keeps all channels of a vector of pixels in registers. */
    MAX_VECTOR_CHANNELS = 8,
};

#define FIXED_ONE 0x1p32

warp_numbers fixed_point_map(const affine *to_input, const int64_t length[CLF_AXES])
{
    warp_numbers numbers = {0};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        for (int k = 0; k < AFFINE_COLUMNS; k++) {
            const double scaled = to_input->at[axis][k] * FIXED_ONE;
            numbers.coarse[axis][k] = (int64_t)floor(scaled);
            numbers.fine[axis][k] =
                (int64_t)fmin((scaled - floor(scaled)) * FIXED_ONE, FIXED_ONE - 1);
        }
        numbers.extent[axis] = (int)length[axis];
    }
    return numbers;
}

static clf_operand numbers_operand(clf_builder *builder)
{
    const warping *warp = builder->stage->state;
    clf_memory memory;
    warp_numbers *numbers = clf_constants(builder, sizeof *numbers, &memory);
    if (numbers)
        *numbers = fixed_point_map(&warp->to_input, warp->length);
    /* With half a sample added, rounding down finds the nearest one. */
    for (int axis = 0; numbers && axis < CLF_AXES; axis++)
        numbers->coarse[axis][OFFSET_COLUMN] +=
            warp->is_nearest ? (int64_t)(FIXED_ONE / 2) + NEAREST_BIAS : LINEAR_BIAS;
    return CLF_MEMORY(memory);
}

/* This is how a kernel cuts up the output. A work-group takes a block of `width` by `height`. */
typedef struct warp_split {
    const char *source, *function;
    int width, height, group[2];
    int64_t pitch; /* This counts the words in a row of the tile, or is 0 if there is no tile. */
    int64_t tile_bytes;
} warp_split;

/* Returns how many samples along an input's axis lie under a block, at most. */
static double footprint(const warping *warp, int axis, int width, int height)
{
    const double *row = warp->to_input.at[axis];
    return floor(fabs(row[CLF_X]) * (width - 1) + fabs(row[CLF_Y]) * (height - 1)) + 4;
}

/* Estimates how often neighbouring work-items wait for each other at a bank of local memory, if the
 * tile's rows are `pitch` words apart. */
static int bank_conflicts(const warping *warp, int64_t pixel_bytes, int64_t pitch)
{
    enum { STARTS = 4 };
    int total = 0;
    for (int start = 0; start < STARTS; start++) {
        int words_in_bank[BANKS] = {0}, most = 0;
        int64_t previous = -1;
        for (int i = start * WARP_WIDTH; i < (start + 1) * WARP_WIDTH; i++) {
            const int64_t x = (int64_t)(warp->to_input.at[CLF_X][CLF_X] * i);
            const int64_t y = (int64_t)(warp->to_input.at[CLF_Y][CLF_X] * i);
            const int64_t word = y * pitch + x * pixel_bytes / 4;
            if (word != previous)
                most = (int)clf_max(most, ++words_in_bank[clf_modulo(word, BANKS)]);
            previous = word;
        }
        total += most;
    }
    return total;
}

/* Finds the largest block whose input fits a tile, and a good pitch for it. Leaves `split` as it is
 * if there is none. */
static void fit_tile(const clf_builder *builder, warp_split *split)
{
    static const int blocks[][2] = {{64, 64}, {32, 64}, {32, 32}, {32, 16}};
    const warping *warp = builder->stage->state;
    const clf_view *in = builder->in[0];
    const int64_t pixel_bytes = (int64_t)clf_type_size(in->type) * in->channels;
    const int64_t most_bytes =
        clf_min(clf_gpu_local_bytes(builder->traits), MAX_TILE_BYTES) / TILE_STEP * TILE_STEP;
    for (size_t i = 0; i < CLF_COUNT(blocks); i++) {
        const int width = blocks[i][0], height = blocks[i][1];
        const double row_bytes = footprint(warp, CLF_X, width, height) * (double)pixel_bytes;
        const double words = ceil(row_bytes / 4) + SPARE_WORDS;
        const double bytes = 4 * (words + PITCHES_TO_TRY) * footprint(warp, CLF_Y, width, height);
        if (bytes > (double)most_bytes)
            continue;
        *split = (warp_split){"warp_gpu.cl",
                              "warp_tile",
                              width,
                              height,
                              {split->group[0], split->group[1]},
                              .tile_bytes = clf_round_up((int64_t)bytes, TILE_STEP)};
        int least = INT32_MAX;
        for (int64_t pitch = (int64_t)words; pitch < (int64_t)words + PITCHES_TO_TRY; pitch++) {
            const int conflicts = bank_conflicts(warp, pixel_bytes, pitch);
            if (conflicts < least) {
                least = conflicts;
                split->pitch = pitch;
            }
        }
        return;
    }
}

static warp_split choose_split(const clf_builder *builder)
{
    const warping *warp = builder->stage->state;
    warp_split split = {
        "warp.cl", warp->is_nearest ? "warp_nearest" : "warp_linear", WARP_GRID, WARP_GRID, {1, 1}};
    if (builder->variant == CPU_VARIANT) {
        if (!warp->is_nearest && builder->in[0]->channels <= MAX_VECTOR_CHANNELS) {
            split.source = "warp_cpu.cl";
            split.function = "warp_vectors";
        }
        return split;
    }
    const int group = group_size_up_to(builder, GPU_GROUP);
    split.width = split.height = WARP_WIDTH;
    split.group[0] = (int)clf_min(group, WARP_WIDTH);
    split.group[1] = group / split.group[0];
    if (!warp->is_nearest && warp->axes == 2 && group >= 4 * WARP_WIDTH)
        fit_tile(builder, &split);
    return split;
}

int64_t blocks_touched(const clf_box *box, int axis, int side)
{
    return clf_div_up(box->origin[axis] % side + box->extent[axis], side);
}

void record_warp(clf_builder *builder)
{
    const clf_stage *stage = builder->stage;
    const warping *warp = stage->state;
    if (warp->picks.position) {
        record_pick(builder);
        return;
    }
    const clf_view *in = builder->in[0], *out = builder->out[0];
    const warp_split split = choose_split(builder);
    /* A kernel without a tile finds the end of its operands in the place of the tile's. */
    const clf_operand end = {0}, numbers = numbers_operand(builder);
    clf_launch(
        builder,
        &(clf_kernel){
            .source = split.source,
            .function = split.function,
            .operands =
                CLF_OPERANDS(CLF_VIEW(*in), CLF_VIEW(*out), numbers, CLF_INT(warp->mode),
                             warp->is_nearest ? bits_operand(stage, warp->picks.value)
                                              : CLF_FLOAT(warp->picks.value),
                             split.pitch ? CLF_LOCAL(split.tile_bytes) : end, CLF_INT(split.pitch)),
            .defines = CLF_DEFINES(
                {"CLF_LANES", builder->variant == CPU_VARIANT ? builder->traits->lanes : 1},
                {"SAMPLE_BYTES", (int64_t)clf_type_size(in->type)}, {"CHANNELS", in->channels},
                {"AXES", warp->axes}, {"WIDTH", split.width}, {"HEIGHT", split.height}),
            .groups = {blocks_touched(&out->box, CLF_X, split.width),
                       blocks_touched(&out->box, CLF_Y, split.height), out->box.extent[CLF_Z]},
            .group_size = {split.group[0], split.group[1]},
            .stores = CLF_STORES_SAMPLES});
}
