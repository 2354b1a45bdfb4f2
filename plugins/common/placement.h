/* Moves the metadata that says where an image's samples lie, for a filter that moves the samples.
 */
#ifndef COMMON_PLACEMENT_H
#define COMMON_PLACEMENT_H

#include <clfilter/plugin.h>

enum { OFFSET_COLUMN = CLF_AXES, AFFINE_COLUMNS };

/* An affine map is a 3x4 matrix, with a column for each axis and then the offset. */
typedef struct affine {
    double at[CLF_AXES][AFFINE_COLUMNS];
} affine;

#define IDENTITY_MAP ((affine){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}})

/* Returns whether each axis of the output runs along just one of the input, and gives those. */
bool follows_axes(const affine *to_input, int source[CLF_AXES]);

/* Returns whether a map only flips, transposes, and shifts by whole samples. */
bool only_moves_samples(const affine *to_input);

/* Gives the output the spacing, the origin and the metadata that keep each sample at its place.
 * `to_input` takes the output's indices to the input's. */
void move_metadata(clf_stage *stage, const affine *to_input);

/* Removes an entry from the output's metadata, and returns whether the input has it. */
bool drop_entry(clf_stage *stage, const char *name);

/* Removes the camera's levels, white balance and matrix from the output's metadata, so that
 * `develop` cannot apply ones that no longer fit the samples. */
void forget_camera(clf_stage *stage);

#endif
