/* Writes the tables that matrix_weights.h describes.
 *
 * A product multiplies 16 inputs by a matrix of 8 columns, one for each output. A lane holds four
 * weights of column lane / 4, and gets the sums of the columns lane % 4 * 2 and the next.
 */
#include "matrix_weights.h"

enum {
    LANE_SUMS = 4,
    LANE_WEIGHTS = 8, /* An entry holds the weights of two products. */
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

/* The taps of one input, or of one parity of a coarse one, as a kernel goes through them. */
typedef struct tap_list {
    const conv_layer *layer;
    int input, parity;
    bool is_folded, is_thin;
    bool is_direct; /* They are for matrix_direct.cl, where a lane has four neighbouring inputs. */
    int64_t columns, rows, planes;
} tap_list;

static tap_list taps_of(const conv_layer *layer, int input, int parity)
{
    const bool is_folded = input == SIDE && layer->is_coarse;
    const bool is_thin = input == DIRECT && has_thin_input(layer);
    return (tap_list){layer,
                      input,
                      parity,
                      is_folded,
                      is_thin,
                      !is_dense_3x3(layer),
                      .columns = is_folded ? 2
                                 : is_thin ? THIN_COLUMNS
                                           : layer->windows[CLF_X].size,
                      .rows = is_folded ? 2 : layer->windows[CLF_Y].size,
                      .planes = planes_of(layer->inputs[input].channels)};
}

static int64_t length_of(tap_list taps)
{
    return taps.layer->windows[CLF_Z].size * taps.planes * taps.columns * taps.rows;
}

/* Returns the weight for one of the inputs in a thin input's column of taps x. `row` is the number
 * of the row's first tap. load_pixels in matrix_sums.cl describes what those inputs are. */
static float thin_weight(const conv_layer *layer, int64_t output, int input, int64_t x, int64_t row)
{
    const int piece = input / PIECE_CHANNELS, channel = input % PIECE_CHANNELS;
    if (x == 0)
        return conv_weight(layer, output, DIRECT, channel, row + 2 * piece);
    if (piece == 0)
        return conv_weight(layer, output, DIRECT, channel, row + 1);
    const int column = channel / 2;
    return column < 3
               ? conv_weight(layer, output, DIRECT, PIECE_CHANNELS + channel % 2, row + column)
               : 0;
}

/* Returns the weight of one of a product's inputs at a tap. The z of `at` counts slices. */
static float tap_weight(const tap_list *taps, int64_t output, int64_t plane, int input,
                        const int64_t at[CLF_AXES])
{
    const conv_layer *layer = taps->layer;
    const int64_t channel = plane * PLANE + input;
    const int64_t row = (at[CLF_Z] * taps->rows + at[CLF_Y]) * layer->windows[CLF_X].size;
    if (taps->is_folded)
        return folded_weight(layer, output, channel, taps->parity, (int)at[CLF_X], (int)at[CLF_Y],
                             at[CLF_Z]);
    return taps->is_thin ? thin_weight(layer, output, input, at[CLF_X], row)
                         : conv_weight(layer, output, taps->input, channel, row + at[CLF_X]);
}

static void store_weights(const clf_stage *stage, double weights[WARP][LANE_WEIGHTS], entry *to)
{
    stage->core->from_double(CLF_F16, weights[0], to->halves, (size_t)WARP * LANE_WEIGHTS);
}

/* Writes the entries for a list of taps, and returns the next free entry. */
static entry *fill_taps(const clf_stage *stage, output_set set, tap_list taps, entry *to)
{
    for (int64_t n = 0; n < length_of(taps) * set.planes; n++) {
        const int64_t tap = n / set.planes, column = tap / taps.rows, plane = column / taps.columns;
        const int64_t at[CLF_AXES] = {column % taps.columns, tap % taps.rows, plane / taps.planes};
        double weights[WARP][LANE_WEIGHTS];
        for (int lane = 0; lane < WARP; lane++)
            for (int i = 0; i < LANE_WEIGHTS; i++)
                weights[lane][i] =
                    tap_weight(&taps, output_channel(set, n % set.planes * 2 + i / 4, lane / 4),
                               plane % taps.planes,
                               taps.is_direct ? lane % 4 * 4 + i % 4 : input_of(lane, i), at);
        store_weights(stage, weights, to++);
    }
    return to;
}

static int side_parities(const conv_layer *layer)
{
    return layer->is_coarse ? PARITIES : 1;
}

static void fill_set(const clf_stage *stage, output_set set, entry *to)
{
    for (int64_t product = 0; product < 2 * set.planes; product++, to++)
        for (int lane = 0; lane < WARP; lane++)
            for (int i = 0; i < LANE_SUMS; i++)
                to->bias[lane][i] =
                    conv_output_at(set.layer, output_channel(set, product, column_of(lane, i)))
                        .bias;
    for (int parity = 0; parity < side_parities(set.layer); parity++)
        to = fill_taps(stage, set, taps_of(set.layer, SIDE, parity), to);
    fill_taps(stage, set, taps_of(set.layer, DIRECT, 0), to);
}

int64_t matrix_set_entries(const conv_layer *layer, int64_t planes)
{
    return planes * (BIAS_TAPS + side_parities(layer) * length_of(taps_of(layer, SIDE, 0)) +
                     length_of(taps_of(layer, DIRECT, 0)));
}

clf_memory matrix_table(clf_builder *builder, const conv_layer *layer, int64_t planes)
{
    const int64_t sets = planes_of(layer->output_count) / planes;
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
    return y >= 0 && y < 3 ? conv_weight(layer, column % NARROW_PLANE, DIRECT, channel, y * 3 + x)
                           : 0;
}

clf_memory matrix_narrow_table(clf_builder *builder, const conv_layer *layer)
{
    const int64_t taps = planes_of(layer->inputs[DIRECT].channels) * 3 * NARROW_ROWS;
    clf_memory table;
    entry *to = clf_table(builder, 0, (size_t)(1 + taps / 2) * sizeof *to, &table);
    if (!to)
        return table;
    for (int lane = 0; lane < WARP; lane++)
        for (int i = 0; i < LANE_SUMS; i++)
            to->bias[lane][i] = conv_output_at(layer, column_of(lane, i) % NARROW_PLANE).bias;
    for (int64_t tap = 0; tap < taps; tap += 2) {
        double weights[WARP][LANE_WEIGHTS];
        for (int lane = 0; lane < WARP; lane++)
            for (int i = 0; i < LANE_WEIGHTS; i++)
                weights[lane][i] = narrow_weight(layer, tap + i / 4, lane / 4, input_of(lane, i));
        store_weights(builder->stage, weights, ++to);
    }
    return table;
}
