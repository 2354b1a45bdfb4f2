/* The sizes on which the kernels for matrix units and the C code that launches them must agree.
 * This header is valid both as C and as OpenCL C. */
#ifndef MATRIX_SHARED_H
#define MATRIX_SHARED_H

#define WARP         32
#define MATRIX_GROUP (4 * WARP)

/* A tile has this many columns. Of a pair of conv layers, the second computes two fewer. */
#define TILE_WIDTH 32
#define PAIR_WIDTH (TILE_WIDTH - 2)

/* One plane of a pixel is copied as two pieces. In local memory, each row starts with a margin that
 * holds its left halo and the right halo of the row above. The tile's own columns thus start on a
 * line of 128 bytes. */
#define PIECE_CHANNELS     8
#define PIECE_BYTES        16
#define PIXEL_BYTES        (2 * PIECE_BYTES)
#define MARGIN_BYTES       128
#define PITCH_BYTES(width) (MARGIN_BYTES + PIXEL_BYTES * (width))

/* One plane of a tile takes this many bytes with its halo, if each warp computes `rows` rows. */
#define DIRECT_BYTES(rows) (PITCH_BYTES(TILE_WIDTH) * (2 * (rows) + 2))
#define COARSE_BYTES(rows) (PITCH_BYTES(TILE_WIDTH / 2) * ((rows) + 2))

/* A pair of conv layers has two buffers of this many planes. */
#define PAIR_BUFFER_PLANES 2

/* A thin input has at most this many channels. Its three columns of taps then fit in two. */
#define THIN_CHANNELS 10
#define THIN_COLUMNS  2

/* A narrow output is a single plane of this many channels. A pair of conv layers computes two rows
 * of it with each product, and so has an extra row of taps. */
#define NARROW_PLANE 4
#define NARROW_ROWS  4

/* The values of LOOKAHEAD, which says how long before their use a warp loads weights. Looking far
 * ahead hides the time of a cache miss, but takes registers. */
#define LOOKAHEAD_TAP    0
#define LOOKAHEAD_COLUMN 1
#define LOOKAHEAD_PLANE  2
#define MAX_TAPS_AHEAD   9

/* The biases of a plane take as much room as this many taps. */
#define BIAS_TAPS 2

#endif
