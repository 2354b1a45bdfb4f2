/* The method for conv layers on any GPU. For 3x3 taps it transforms the weights for Winograd's
 * method, chooses sizes that suit the device, and launches conv_gpu.cl. For all others it launches
 * direct_gpu.cl. */
#include "../variants.h"

#include "common/groups.h"

enum {
    QUAD = 4,           /* A work-item computes one float4 of output channels. */
    ITEM_COLUMNS = 8,   /* It takes this many columns, or half of that with few registers. */
    NARROW_COLUMNS = 2, /* It takes this many in a narrow plane, which has just one float4. */
    CHUNK_CHANNELS = 8, /* The kernel stages this many input channels at a time, if they fit. */
    DIRECT_ITEMS = 128,
};

/* Each row of a transform combines three taps into one weight. Along y, the rows are in the order
 * of the lines in conv_gpu.cl. */
static const double direct_along_y[][3] = {{1, 0, 0}, {0, 0, 1}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}};
static const double direct_along_x[][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
static const double coarse_along_either[][3] = {{1, 0, 0}, {0, 0, 1}, {1, 1, 1}};

/* Writes one slice of the weights that join one input channel to one output channel, `pitch` floats
 * apart, and returns where the next belong. */
static float *fill_taps(const conv_layer *layer, int64_t output, int input, int64_t channel,
                        int64_t z, int64_t pitch, float *to)
{
    const bool is_coarse = input == SIDE && layer->is_coarse;
    const double(*along_y)[3] = is_coarse ? coarse_along_either : direct_along_y;
    const double(*along_x)[3] = is_coarse ? coarse_along_either : direct_along_x;
    double taps[3 * 3];
    for (int tap = 0; tap < 3 * 3; tap++)
        taps[tap] = conv_weight(layer, output, input, channel, z * 3 * 3 + tap);
    for (int line = 0; line < GPU_LINES(is_coarse); line++) {
        const double *y = along_y[line];
        double row[3];
        for (int x = 0; x < 3; x++)
            row[x] = y[0] * taps[x] + y[1] * taps[3 + x] + y[2] * taps[6 + x];
        for (int i = 0; i < 3; i++, to += pitch)
            *to = (float)(along_x[i][0] * row[0] + along_x[i][1] * row[1] + along_x[i][2] * row[2]);
    }
    return to;
}

/* Writes the table that layer_on_gpu in conv_gpu.cl describes, for planes of `lanes` channels. Each
 * plane has `plane_size` float4s there. */
static void fill_transformed(const conv_layer *layer, int64_t lanes, int64_t plane_size,
                             float *table)
{
    for (int64_t output = 0; output < layer->output_count; output++) {
        float *to = table + output / lanes * plane_size * QUAD + output % lanes;
        for (int input = 0; input < CONV_INPUTS; input++)
            for (int64_t z = 0; z < layer->windows[CLF_Z].size; z++)
                for (int64_t channel = 0; channel < layer->inputs[input].channels; channel++)
                    to = fill_taps(layer, output, input, channel, z, lanes, to);
    }
}

static bool is_lean(const clf_traits *traits)
{
    return traits->has_few_registers || traits->is_cpu;
}

/* The sizes with which conv_gpu.cl is built. Its first comment explains them. */
typedef struct sizes {
    int64_t quads, columns, sharing, chunk;
} sizes;

/* Returns the bytes of local memory for the lines of one chunk. A coarse input needs fewer. */
static int64_t line_bytes(const sizes *s)
{
    const int64_t width = GPU_TILE_WIDTH(s->columns, s->quads);
    return s->chunk * GPU_CHANNEL_SIZE(width, 0) * (int64_t)sizeof(float);
}

/* Returns the bytes of local memory for the weights of one chunk. */
static int64_t weight_bytes(const sizes *s)
{
    return s->sharing * s->chunk * GPU_LINES(0) * 3 * s->quads * QUAD * (int64_t)sizeof(float);
}

static bool fits_local_memory(const sizes *s, const clf_traits *traits)
{
    return line_bytes(s) + weight_bytes(s) <= (int64_t)traits->local_bytes;
}

/* Returns the sizes that the tuning asks for, lowered to what the device and the output allow. */
static sizes choose_sizes(clf_builder *builder, const clf_view *out, int64_t planes)
{
    const clf_traits *traits = builder->traits;
    const int64_t columns =
        clf_tuned(builder, "columns", is_lean(traits) ? ITEM_COLUMNS / 2 : ITEM_COLUMNS);
    sizes s = {.quads = out->channels / QUAD,
               .columns = out->channels == QUAD ? NARROW_COLUMNS : columns,
               .sharing = clf_tuned(builder, "sharing", 2),
               .chunk = CHUNK_CHANNELS};
    while (s.sharing > 1 &&
           (s.sharing > planes || s.sharing * GPU_SET_ITEMS > (int64_t)traits->max_group_size))
        s.sharing /= 2;
    if (!fits_local_memory(&s, traits))
        s.chunk /= 2;
    while (s.sharing > 1 && !fits_local_memory(&s, traits))
        s.sharing /= 2;
    return s;
}

/* The macros that conv_results.cl needs. */
// clang-format off
#define RESULT_DEFINES(layer)                                                                      \
    {"RESIDUAL", (layer)->residual}, {"NEVER_SHUFFLES", clf_volume((layer)->shuffle) == 1}
// clang-format on

static void record_winograd(const operation_call *call)
{
    const conv_layer *layer = &call->op->conv;
    const int64_t planes = planes_of(layer->output_count), depth = layer->windows[CLF_Z].size;
    const int64_t side = layer->inputs[SIDE].channels, direct = layer->inputs[DIRECT].channels;
    /* These sizes count float4s. */
    const int64_t quads = call->out.channels / QUAD;
    const int64_t plane_size =
        quads * depth * 3 * (GPU_LINES(layer->is_coarse) * side + GPU_LINES(0) * direct);
    /* The kernel copies whole chunks, and so may read past the last channel's weights. */
    const int64_t spare = quads * 3 * GPU_LINES(0) * CHUNK_CHANNELS;
    const clf_memory form = form_constants(call);
    clf_memory table;
    float *weights = clf_table(
        call->builder, 0, (size_t)(planes * plane_size + spare) * QUAD * sizeof *weights, &table);
    if (weights)
        fill_transformed(layer, call->out.channels, plane_size, weights);

    const sizes s = choose_sizes(call->builder, &call->out, planes);
    const int64_t shares = clf_div_up(planes, s.sharing);
    /* Pairs start on even rows, so the first tile may start one row above the output. */
    const int64_t rows =
        computed_extent(call, CLF_Y) + summed_extent(layer, call->box.origin, CLF_Y) % 2;
    launch_conv(
        call,
        (clf_kernel){
            .source = "conv_gpu.cl",
            .function = "layer_on_gpu",
            .operands = CLF_OPERANDS(CONV_OPERANDS(call), CLF_MEMORY(form), CLF_MEMORY(table),
                                     CLF_INT(plane_size), CLF_INT(shares),
                                     CLF_LOCAL(line_bytes(&s)), CLF_LOCAL(weight_bytes(&s))),
            .defines = CLF_DEFINES(
                {"QUADS", s.quads}, {"COLUMNS", s.columns}, {"SHARING", s.sharing},
                {"CHUNK", s.chunk}, {"HAS_DEPTH", has_depth(call)}, {"DEPTH_TAPS", depth},
                {"HAS_FINE_SIDE", side > 0 && !layer->is_coarse}, RESULT_DEFINES(layer)),
            .groups = {shares * computed_extent(call, CLF_Z),
                       clf_div_up(computed_extent(call, CLF_X), GPU_TILE_WIDTH(s.columns, s.quads)),
                       clf_div_up(rows, 2 * GPU_PAIRS)},
            .group_size = {(int)(GPU_SET_ITEMS * s.sharing)},
        });
}

/* Writes the table that direct_layer_on_gpu in direct_gpu.cl describes. */
static void fill_plain(const conv_layer *layer, int64_t lanes, float *to)
{
    for (int64_t first = 0; first < layer->output_count; first += PLANE)
        for (int input = 0; input < CONV_INPUTS; input++)
            for (int64_t i = 0, count = clf_round_up(layer->inputs[input].channels, QUAD);
                 i < tap_count(layer) * count * lanes; i++)
                *to++ = conv_weight(layer, first + i % lanes, input, i / lanes % count,
                                    i / lanes / count);
}

static void record_direct(const operation_call *call)
{
    const conv_layer *layer = &call->op->conv;
    const int64_t planes = planes_of(layer->output_count), held_planes = planes % 2 ? 1 : 2;
    const int64_t quads =
        layer->output_count > 2 * QUAD ? PLANE / QUAD : clf_div_up(layer->output_count, QUAD);
    const int64_t plane_size = quads * tap_count(layer) *
                               (clf_round_up(layer->inputs[SIDE].channels, QUAD) +
                                clf_round_up(layer->inputs[DIRECT].channels, QUAD));
    const clf_memory form = form_constants(call);
    clf_memory table;
    float *weights =
        clf_table(call->builder, 0, (size_t)(planes * plane_size) * QUAD * sizeof *weights, &table);
    if (weights)
        fill_plain(layer, quads * QUAD, weights);

    /* A work-group comes back to each pixel for its next channels, so all its pixels must stay in
     * the cache. With fewer work-items to a pixel, it is wider, and gets fewer rows. */
    const int64_t rows = quads * (is_lean(call->builder->traits) ? 1 : 2);
    const int items = group_size_up_to(call->builder, DIRECT_ITEMS);
    const int64_t across = clf_div_up(computed_extent(call, CLF_X) * quads, items);
    launch_conv(
        call, (clf_kernel){
                  .source = "direct_gpu.cl",
                  .function = "direct_layer_on_gpu",
                  .operands = CLF_OPERANDS(CONV_OPERANDS(call), CLF_MEMORY(form), CLF_MEMORY(table),
                                           CLF_INT(plane_size)),
                  .defines = CLF_DEFINES({"QUADS", quads}, {"ROWS", rows}, {"PLANES", held_planes},
                                         {"HAS_SIDE", layer->inputs[SIDE].channels > 0},
                                         RESULT_DEFINES(layer)),
                  .groups = {planes / held_planes * across,
                             clf_div_up(computed_extent(call, CLF_Y), rows),
                             computed_extent(call, CLF_Z)},
                  .group_size = {items},
              });
}

static void record(const operation_call *call)
{
    if (is_dense_3x3(&call->op->conv))
        record_winograd(call);
    else
        record_direct(call);
}

const conv_method conv_on_gpu = {.tensor_type = CLF_F32, .narrow_plane = QUAD, .record = record};
