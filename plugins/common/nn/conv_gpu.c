/* The method for conv layers on any GPU. It transforms the weights for Winograd's method, chooses
 * sizes that suit the device, and launches conv_gpu.cl. */
#include "variants.h"

enum {
    QUAD = 4,           /* A work-item computes one float4 of output channels. */
    ITEM_COLUMNS = 8,   /* It takes this many columns, or half of that with few registers. */
    NARROW_COLUMNS = 2, /* It takes this many in a narrow plane, which has just one float4. */
    CHUNK_CHANNELS = 8, /* The kernel stages this many input channels at a time, if they fit. */
};

/* Each row of a transform combines three taps into one weight. Along y, the rows are in the order
 * of the lines in conv_gpu.cl. */
static const double direct_along_y[][3] = {{1, 0, 0}, {0, 0, 1}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}};
static const double direct_along_x[][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
static const double coarse_along_either[][3] = {{1, 0, 0}, {0, 0, 1}, {1, 1, 1}};

/* Writes the weights that join one input channel to one output channel, `step` floats apart, and
 * returns where the next belong. */
static float *fill_taps(const conv_layer *layer, int64_t output, bool is_coarse, int64_t channel,
                        int64_t step, float *to)
{
    const double(*along_y)[3] = is_coarse ? coarse_along_either : direct_along_y;
    const double(*along_x)[3] = is_coarse ? coarse_along_either : direct_along_x;
    double taps[TAPS];
    for (int tap = 0; tap < TAPS; tap++)
        taps[tap] = is_coarse ? coarse_weight(layer, output, channel, tap % 3, tap / 3)
                              : direct_weight(layer, output, channel, tap % 3, tap / 3);
    for (int line = 0; line < GPU_LINES(is_coarse); line++) {
        const double *y = along_y[line];
        double row[3];
        for (int x = 0; x < 3; x++)
            row[x] = y[0] * taps[x] + y[1] * taps[3 + x] + y[2] * taps[6 + x];
        for (int i = 0; i < 3; i++, to += step)
            *to = (float)(along_x[i][0] * row[0] + along_x[i][1] * row[1] + along_x[i][2] * row[2]);
    }
    return to;
}

/* Writes the table that layer_on_gpu in conv_gpu.cl describes. Each plane of `out` has `plane_size`
 * float4s there. */
static void fill_weights(const conv_layer *layer, const clf_view *out, int64_t plane_size,
                         float *table)
{
    const int64_t lanes = out->channels;
    for (int64_t output = 0; output < out->box.extent[CLF_Z] * lanes; output++) {
        float *to = table + output / lanes * plane_size * QUAD + output % lanes;
        for (int64_t channel = 0; channel < layer->coarse; channel++)
            to = fill_taps(layer, output, true, channel, lanes, to);
        *to = conv_bias(layer, output);
        to += lanes;
        for (int64_t channel = 0; channel < layer->direct; channel++)
            to = fill_taps(layer, output, false, channel, lanes, to);
    }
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
static sizes choose_sizes(clf_builder *builder, const clf_view *out)
{
    const clf_traits *traits = builder->traits;
    const bool is_lean = traits->has_few_registers || traits->is_cpu;
    const int64_t columns =
        clf_tuned(builder, "columns", is_lean ? ITEM_COLUMNS / 2 : ITEM_COLUMNS);
    sizes s = {.quads = out->channels / QUAD,
               .columns = out->channels == QUAD ? NARROW_COLUMNS : columns,
               .sharing = clf_tuned(builder, "sharing", 2),
               .chunk = CHUNK_CHANNELS};
    while (s.sharing > 1 && (s.sharing > out->box.extent[CLF_Z] ||
                             s.sharing * GPU_SET_ITEMS > (int64_t)traits->max_group_size))
        s.sharing /= 2;
    if (!fits_local_memory(&s, traits))
        s.chunk /= 2;
    while (s.sharing > 1 && !fits_local_memory(&s, traits))
        s.sharing /= 2;
    return s;
}

static void record(clf_builder *builder, const conv_layer *layer, const conv_views *views)
{
    const clf_view *out = &views->out;
    const int64_t planes = out->box.extent[CLF_Z];
    /* These sizes count float4s. */
    const int64_t quads = out->channels / QUAD;
    const int64_t plane_size =
        quads * (1 + 3 * (GPU_LINES(1) * layer->coarse + GPU_LINES(0) * layer->direct));
    /* The kernel copies whole chunks, and so may read past the last channel's weights. */
    const int64_t spare = quads * 3 * GPU_LINES(0) * CHUNK_CHANNELS;
    clf_memory table;
    float *weights = clf_table(
        builder, 0, (size_t)(planes * plane_size + spare) * QUAD * sizeof *weights, &table);
    if (weights)
        fill_weights(layer, out, plane_size, weights);

    const sizes s = choose_sizes(builder, out);
    /* Pairs start on even rows, so the first tile may start one row above the output. */
    const int64_t rows =
        computed_extent(layer, views, CLF_Y) + (layer->pools ? 0 : out->box.origin[CLF_Y] % 2);
    clf_launch(builder,
               &(clf_kernel){
                   .source = "conv_gpu.cl",
                   .function = "layer_on_gpu",
                   .label = layer->name,
                   .operands = CLF_OPERANDS(CLF_VIEW(views->coarse), CLF_VIEW(views->direct),
                                            CLF_VIEW(*out), CLF_MEMORY(table), CLF_INT(plane_size),
                                            CLF_INT(layer->coarse), CLF_INT(layer->direct),
                                            CLF_INT(layer->rectifies), CLF_INT(layer->pools),
                                            CLF_LOCAL(line_bytes(&s)), CLF_LOCAL(weight_bytes(&s))),
                   .defines = CLF_DEFINES({"QUADS", s.quads}, {"COLUMNS", s.columns},
                                          {"SHARING", s.sharing}, {"CHUNK", s.chunk}),
                   .groups = {clf_div_up(planes, s.sharing),
                              clf_div_up(computed_extent(layer, views, CLF_X),
                                         GPU_TILE_WIDTH(s.columns, s.quads)),
                              clf_div_up(rows, 2 * GPU_PAIRS)},
                   .group_size = {(int)(GPU_SET_ITEMS * s.sharing)},
                   .stores = CLF_STORES_BITS,
               });
}

const conv_method conv_on_gpu = {.tensor_type = CLF_F32, .narrow_plane = QUAD, .record = record};
