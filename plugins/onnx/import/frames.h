/* Passes between ONNX's values, whose dimensions have no meaning, and the network's tensors, which
 * have x, y, z and channels.
 *
 * A frame gives each dimension of a value a role. At most one dimension plays each of x, y and z,
 * and all others together are the channels, in their order. Any choice of roles gives the right
 * result, but one that follows the value's own factors needs no rearranging.
 */
#ifndef ONNX_FRAMES_H
#define ONNX_FRAMES_H

#include "values.h"

/* One import of a graph, for one size of its input. */
typedef struct importer {
    network *net;
    const onnx_model *model;
    value *values;
    const value *large_values; /* These are the values of an import for a large size, or NULL. */
    const model_node *node;    /* This is being imported. */
    /* The graph has so many of x, y and z. With 2, z is hidden from it and passes through. */
    int axis_count;
    /* The operations hold something of this size, so network_resize would change their meaning. */
    bool is_bound_to_size;
} importer;

typedef struct frame {
    dimensions shape;
    int roles[MAX_RANK]; /* Each is an axis, or CHANNELS. */
} frame;

/* A set of dimensions, with a bit for each. */
typedef unsigned dimension_set;

static inline bool has_dimension(dimension_set set, int dimension)
{
    return set >> dimension & 1;
}

/* Returns the dimensions from `first` on. */
static inline dimension_set dimensions_from(int first, int rank)
{
    return first < rank ? (1u << rank) - (1u << first) : 0;
}

/* Returns the frame that an image's factors suggest. The dimensions in `spatial` get an axis in any
 * case, and those in `channels` get none. */
frame frame_of(importer *imp, const value *v, dimension_set spatial, dimension_set channels);

/* Gives the value with this number the roles that it has for a large image, if those are known. */
void settle_roles(importer *imp, int number);

/* Gives dimensions of a frame that have no axis the one that they have in another image. */
void adopt_roles(importer *imp, frame *f, const value *other);

/* Returns an image's shape, with each dimension cut up that has an axis anywhere but at its start,
 * as after a Reshape that flattens a picture. `origins` gets the old dimension of each new one. */
dimensions untangled_shape(importer *imp, const value *v, int origins[MAX_RANK]);

/* Returns whether a tensor has one position along an axis only because the image is small. Values
 * of that tensor have no factor for the axis, so they cannot show what a larger image would need.
 */
bool has_shrunk_to_one(const importer *imp, int tensor, int axis);

/* Returns the dimension that has a role, or -1. */
int dimension_with(const frame *f, int role);

/* Returns the product of the dimensions that have a role. */
int64_t extent_of(const frame *f, int role);

/* Returns whether a value is an image and nothing has failed. It fails for a constant. */
bool require_image(importer *imp, const value *v);

/* Returns the source that reads an image of the frame's shape in that frame. */
tensor_source source_in(importer *imp, const value *v, const frame *f);

/* Returns a tensor that holds an image of the frame's shape in that frame. */
int tensor_in(importer *imp, const value *v, const frame *f);

/* Returns the value of a constant of the frame's shape in each channel. It fails if the constant
 * differs from place to place. */
const float *channel_values_in(importer *imp, const value *v, const frame *f);

/* Adds a formula whose result has the frame's extents and channels. */
int add_formula_in(importer *imp, const frame *f, formula steps, const tensor_source *sources,
                   int source_count);

/* Returns the image that a tensor is in a frame. The tensor decides the dimensions that have an
 * axis, and the frame's others must multiply to its channels. */
value image_of(importer *imp, int tensor, frame f);

#endif
