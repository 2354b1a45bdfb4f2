/* The weights of a conv layer, laid out as the mma instruction takes them.
 *
 * A table consists of entries of 16 bytes for each lane, which a warp loads at once. Each set of
 * outputs has first its biases, then the taps of the side input, and then those of the direct
 * input. A coarse input has folded taps for each parity in turn. Taps are ordered by the slice, the
 * plane of inputs, the column and the row, and each has an entry for every plane of the set.
 */
#ifndef MATRIX_WEIGHTS_H
#define MATRIX_WEIGHTS_H

#include "../graph/conv_layer.h"
#include "matrix_shared.h"

/* Returns whether the direct input has so few channels that its taps are packed. */
static inline bool has_thin_input(const conv_layer *layer)
{
    return is_dense_3x3(layer) && layer->inputs[DIRECT].channels <= THIN_CHANNELS;
}

/* Returns the number of entries of a set of `planes` planes. */
int64_t matrix_set_entries(const conv_layer *layer, int64_t planes);

/* Makes the table for sets of `planes` planes, which must divide those of the outputs. */
clf_memory matrix_table(clf_builder *builder, const conv_layer *layer, int64_t planes);

/* Makes the table for finish_narrow in matrix_pair.cl. It has one entry of biases, and then two of
 * the NARROW_ROWS rows of taps in each entry. */
clf_memory matrix_narrow_table(clf_builder *builder, const conv_layer *layer);

#endif
