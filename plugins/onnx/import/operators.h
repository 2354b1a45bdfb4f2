/* Turns the nodes of an ONNX graph into a network's operations. */
#ifndef ONNX_OPERATORS_H
#define ONNX_OPERATORS_H

#include "frames.h"

/* Returns whether every operator of a model is supported. Otherwise it fails the stage, and names
 * each that is not. */
bool check_operators(const clf_stage *stage, const onnx_model *model);

/* Imports the nodes in order. The values of the model's inputs must be set. A failure leaves the
 * node's name in the network's label. */
void import_nodes(importer *imp);

#endif
