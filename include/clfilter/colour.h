/* Metadata entries that say how an image's samples become colours, beyond those in types.h.
 *
 * The file library sets them, and the filters `demosaic`, `develop` and `tonemap` use them up. Each
 * is an array of double, and is absent where it would change nothing.
 */
#ifndef CLFILTER_COLOUR_H
#define CLFILTER_COLOUR_H

/* These are the CIE x and y of red, green, blue and white, if they are not those of sRGB. */
#define CLF_CHROMATICITIES "chromaticities"

/* This is one number: the stops by which a camera's picture is meant to be brightened. */
#define CLF_BASELINE_EXPOSURE "baseline_exposure"

/* This is one number. The signal that stands for 1 in every colour is this share of the distance
 * from green's black level to the white level. Without it, each colour has its own distance. */
#define CLF_SIGNAL_RANGE "signal_range"

/* These are the width and height of a camera's frame, and then the x, y, width and height of the
 * picture within it. */
#define CLF_DEFAULT_CROP "default_crop"

/* These entries hold the corrections that vary across a camera's frame: those of the mosaic, and
 * those of the interpolated colours. Each is the frame's width and height, followed by maps that
 * apply in turn. A map is a clf_map followed by its values, row by row. */
#define CLF_MOSAIC_MAPS "mosaic_maps"
#define CLF_COLOUR_MAPS "colour_maps"

/* A map acts on the signal above the black level. What it adds is a share of the distance from
 * green's black level to the white level, so it stays right when the samples are scaled. */
typedef enum clf_map_operation {
    CLF_MAP_MULTIPLY,    /* The values are interpolated linearly, and are constant outside. */
    CLF_MAP_ADD,         /* The values are interpolated in the same way. */
    CLF_MAP_ADD_PATTERN, /* The values repeat across the frame, and their spacing is 1 or -1. */
} clf_map_operation;

/* This places a map along one axis. Positions count pixels from the frame's corner. */
typedef struct clf_map_axis {
    double first, end, pitch;       /* It changes first, first + pitch, and so on, below `end`. */
    double points, origin, spacing; /* Value i lies at origin + i * spacing. */
} clf_map_axis;

typedef struct clf_map {
    double operation, channel;
    clf_map_axis axes[2]; /* x and y */
} clf_map;

#endif
