/* Writes the tables that matrix_weights.h describes.
 *
 * A product multiplies 16 inputs by a matrix of 8 columns, one for each output. A lane holds four
 * weights of column lane / 4, and gets the sums of the columns lane % 4 * 2 and the next.
 */
#include "matrix_weights.h"

enum {
    LANE_SUMS = 4,
    LANE_WEIGHTS = 8,  /* An entry holds the weights of two products. */
    DIRECT_INPUT = -1, /* In place of a parity, this stands for the direct input. */
};

typedef union entry {
    float bias[WARP][LANE_SUMS];
    uint16_t halves[WARP][LANE_WEIGHTS];
} entry;

/* The planes of a conv layer's outputs that one warp computes. `first` is a channel. */
typedef struct output_set {
    const conv_layer *layer;
    int64_t first, planes;
} output_set;

/* Returns which of a product's inputs a lane's weight number `i` multiplies. */
static int input_of(int lane, int i)
{
    return i / 2 % 2 * 8 + lane % 4 * 2 + i % 2;
}

/* Returns which of a product's columns a lane's sum number `i` belongs to. */
static int column_of(int lane, int i)
{
    return lane % 4 * 2 + i % 2;
}

/* Returns the channel in a column of one of a set's products. The channels are shuffled so that
 * each lane gets neighbouring ones, which it can store at once. */
static int64_t output_channel(output_set set, int64_t product, int column)
{
    return set.first + column / 2 * 4 * set.planes + product * 2 + column % 2;
}

static int direct_columns(const conv_layer *layer)
{
    return has_thin_input(layer) ? THIN_COLUMNS : 3;
}

/* Returns the weight for one of the inputs in a thin input's column of taps x. load_pixels in
 * matrix_sums.cl describes what those inputs are. */
static float thin_weight(const conv_layer *layer, int64_t output, int input, int x, int y)
{
    const int piece = input / PIECE_CHANNELS, channel = input % PIECE_CHANNELS;
    if (x == 0)
        return direct_weight(layer, output, channel, 2 * piece, y);
    if (piece == 0)
        return direct_weight(layer, output, channel, 1, y);
    const int column = channel / 2;
    return column < 3 ? direct_weight(layer, output, PIECE_CHANNELS + channel % 2, column, y) : 0;
}

static float tap_weight(const conv_layer *layer, int64_t output, int64_t input, int parity, int x,
                        int y)
{
    return parity != DIRECT_INPUT  ? folded_weight(layer, output, input, parity, x, y)
           : has_thin_input(layer) ? thin_weight(layer, output, (int)input, x, y)
                                   : direct_weight(layer, output, input, x, y);
}

static void store_weights(const clf_stage *stage, double weights[WARP][LANE_WEIGHTS], entry *to)
{
    stage->core->from_double(CLF_F16, weights[0], to->halves, (size_t)WARP * LANE_WEIGHTS);
}

/* Writes the entries of one parity of the coarse input, or of the direct input. Returns the next
 * free entry. */
static entry *fill_input(const clf_stage *stage, output_set set, int parity, entry *to)
{
    const bool is_direct = parity == DIRECT_INPUT;
    const int rows = is_direct ? 3 : 2, taps = rows * (is_direct ? direct_columns(set.layer) : 2);
    const int64_t channels = is_direct ? set.layer->direct : set.layer->coarse;
    for (int64_t n = 0; n < planes_of(channels) * taps * set.planes; n++) {
        const int64_t plane = n % set.planes, first_input = n / set.planes / taps * PLANE;
        const int tap = (int)(n / set.planes % taps);
        double weights[WARP][LANE_WEIGHTS];
        for (int lane = 0; lane < WARP; lane++)
            for (int i = 0; i < LANE_WEIGHTS; i++)
                weights[lane][i] =
                    tap_weight(set.layer, output_channel(set, 2 * plane + i / 4, lane / 4),
                               first_input + input_of(lane, i), parity, tap / rows, tap % rows);
        store_weights(stage, weights, to++);
    }
    return to;
}

static void fill_set(const clf_stage *stage, output_set set, entry *to)
{
    for (int64_t product = 0; product < 2 * set.planes; product++, to++)
        for (int lane = 0; lane < WARP; lane++)
            for (int i = 0; i < LANE_SUMS; i++)
                to->bias[lane][i] =
                    conv_bias(set.layer, output_channel(set, product, column_of(lane, i)));
    for (int parity = 0; parity < PARITIES; parity++)
        to = fill_input(stage, set, parity, to);
    fill_input(stage, set, DIRECT_INPUT, to);
}

int64_t matrix_set_entries(const conv_layer *layer, int64_t planes)
{
    return planes * (BIAS_TAPS + planes_of(layer->coarse) * PARITIES * FOLDED_TAPS +
                     planes_of(layer->direct) * direct_columns(layer) * 3);
}

clf_memory matrix_table(clf_builder *builder, const conv_layer *layer, int64_t planes)
{
    const int64_t sets = planes_of(layer->outputs) / planes;
    const int64_t size = matrix_set_entries(layer, planes);
    /* The kernels load ahead, and so read a few entries past the last. */
    const size_t count = (size_t)(sets * size + MAX_TAPS_AHEAD * planes);
    clf_memory table;
    entry *entries = clf_table(builder, planes, count * sizeof *entries, &table);
    for (int64_t i = 0; entries && i < sets; i++)
        fill_set(builder->stage, (output_set){layer, i * planes * PLANE, planes},
                 entries + i * size);
    return table;
}

/* Returns a weight of a narrow table. A product's last columns are for the lower of two pixels, so
 * their taps lie one row further down. */
static float narrow_weight(const conv_layer *layer, int64_t tap, int column, int input)
{
    const int x = (int)(tap / NARROW_ROWS % 3),
              y = (int)(tap % NARROW_ROWS) - column / NARROW_PLANE;
    const int64_t channel = tap / NARROW_ROWS / 3 * PLANE + input;
    return y >= 0 && y < 3 ? direct_weight(layer, column % NARROW_PLANE, channel, x, y) : 0;
}

clf_memory matrix_narrow_table(clf_builder *builder, const conv_layer *layer)
{
    const int64_t taps = planes_of(layer->direct) * 3 * NARROW_ROWS;
    clf_memory table;
    entry *to = clf_table(builder, 0, (size_t)(1 + taps / 2) * sizeof *to, &table);
    if (!to)
        return table;
    for (int lane = 0; lane < WARP; lane++)
        for (int i = 0; i < LANE_SUMS; i++)
            to->bias[lane][i] = conv_bias(layer, column_of(lane, i) % NARROW_PLANE);
    for (int64_t tap = 0; tap < taps; tap += 2) {
        double weights[WARP][LANE_WEIGHTS];
        for (int lane = 0; lane < WARP; lane++)
            for (int i = 0; i < LANE_WEIGHTS; i++)
                weights[lane][i] = narrow_weight(layer, tap + i / 4, lane / 4, input_of(lane, i));
        store_weights(builder->stage, weights, ++to);
    }
    return table;
}
