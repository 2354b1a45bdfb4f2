/* The sums of one warp: PLANES planes of outputs, which are called a set, for 16 by ROWS pixels.
 *
 * A row of 16 pixels is loaded from local memory once for a whole column of taps. Weights come
 * straight from the cache, in the order and the layout that matrix_weights.h describes.
 */
#include "matrix_inputs.cl"

/* One tap of a set takes this many elements of the weights. */
#define TAP_SIZE (PLANES * WARP)

/* The registers of one lane of a warp. Each plane takes two products of 8 outputs. */
typedef struct {
    float4 sums[ROWS][2 * PLANES];
    /* A ring of weights that are being loaded ahead of their use. */
    uint4 ahead[MAX_TAPS_AHEAD][PLANES];
    global const uint4 *weights; /* The next weights to load. */
} warp_state;

/* The form of one input of a conv layer. */
typedef struct {
    int columns, rows; /* of taps */
    int stride;        /* The distance between the warp's pixels. */
    int pitch;         /* The distance between rows in local memory, in bytes. */
    bool is_thin;      /* The input has at most THIN_CHANNELS channels. */
} input_form;

/* Returns the length of the ring of weights, which divides the number of taps. */
CLF_INLINE int taps_ahead(input_form form)
{
    return LOOKAHEAD == LOOKAHEAD_PLANE    ? form.columns * form.rows
           : LOOKAHEAD == LOOKAHEAD_COLUMN ? form.rows
                                           : 1;
}

/* Sets the sums to the biases, which are the first of this lane's weights. */
CLF_INLINE void start_sums(warp_state *w, global const uint4 *weights)
{
    CLF_UNROLL
    for (int i = 0; i < 2 * PLANES * ROWS; i++)
        w->sums[i % ROWS][i / ROWS] = as_float4(weights[i / ROWS * WARP]);
}

/* Fills the ring with the first weights of an input. They are `taps` taps after the biases. */
CLF_INLINE void start_weights(warp_state *w, global const uint4 *weights, uint taps,
                              input_form form)
{
    weights += (BIAS_TAPS + taps) * TAP_SIZE;
    CLF_UNROLL
    for (int i = 0; i < MAX_TAPS_AHEAD * PLANES; i++)
        if (i / PLANES < taps_ahead(form))
            w->ahead[i / PLANES][i % PLANES] = weights[i * WARP];
    w->weights = weights + taps_ahead(form) * TAP_SIZE;
}

/* Returns the offset in a buffer of a piece of the pixel at `at`. */
CLF_INLINE uint find_piece(int2 at, int piece, input_form form)
{
    return as_a_whole(at.y * form.pitch + piece_offset(2 * at.x + piece, form.stride));
}

/* Loads what one column of taps multiplies, for the row of 16 pixels from `first` on.
 *
 * A thin input has two such columns. The first takes the first piece of the left and of the right
 * neighbours. The second takes the pixels' own first piece, and then the two channels of the second
 * piece from the left neighbours, the pixels themselves and the right neighbours. */
CLF_INLINE uint4 load_pixels(uint buffer, int2 first, int column, input_form form)
{
    const uint lane = own_item() % WARP, side = lane / 16;
    const int2 right = (int2)(1, 0), own = first + right * (int)(lane % 16 * form.stride);
    if (!form.is_thin)
        return load_matrix(buffer + find_piece(own + right * (column - 1), side, form));
    if (column == 0)
        return load_matrix(buffer + find_piece(own + right * (int)(2 * side - 1), 0, form));
    const int neighbour = lane / 4 * form.stride + min(lane % 4, 2u) - 1;
    const uint rest = buffer + find_piece(first + right * neighbour, 1, form);
    return (uint4)(load_half_matrix(buffer + find_piece(own, 0, form)), load_two_halves(rest),
                   load_two_halves(rest + 8 * form.stride * PIXEL_BYTES));
}

/* Adds column x of the taps on one plane of inputs to the sums. `first` is the position of the
 * warp's first pixel in the tile. */
CLF_INLINE void add_column(warp_state *w, uint buffer, int2 first, input_form form, int x)
{
    uint4 pixels[2 * ROWS + 1];
    CLF_UNROLL
    for (int y = 0; y < form.rows; y++) {
        const int turn = (x * form.rows + y) % taps_ahead(form);
        CLF_UNROLL
        for (int row = 0; row < ROWS; row++) {
            const int needed = row * form.stride + y;
            const bool is_new = y < form.stride || row == ROWS - 1;
            if (is_new)
                pixels[needed] = load_pixels(buffer + needed * form.pitch, first, x, form);
        }
        CLF_UNROLL
        for (int plane = 0; plane < PLANES; plane++, w->weights += WARP) {
            const uint4 weights = w->ahead[turn][plane];
            w->ahead[turn][plane] = *w->weights;
            CLF_UNROLL
            for (int row = 0; row < ROWS; row++) {
                float4 *sums = &w->sums[row][2 * plane];
                sums[0] = multiply_matrices(sums[0], pixels[row * form.stride + y], weights.xy);
                sums[1] = multiply_matrices(sums[1], pixels[row * form.stride + y], weights.zw);
            }
        }
    }
}

/* Adds all the taps on one plane of inputs to the sums. The columns are written out, because the
 * compiler does not always unroll a loop over them. */
CLF_INLINE void add_plane(warp_state *w, uint buffer, int2 first, input_form form)
{
    add_column(w, buffer, first, form, 0);
    add_column(w, buffer, first, form, 1);
    if (form.columns == 3)
        add_column(w, buffer, first, form, 2);
}
