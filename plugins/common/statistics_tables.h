/* The small images in which the measuring filters give their results to later stages. This header
 * is valid both as C and as OpenCL C. */
#ifndef STATISTICS_TABLES_H
#define STATISTICS_TABLES_H

/* These are the channels of the result of `stats`. */
enum { STAT_COUNT, STAT_MIN, STAT_MAX, STAT_MEAN, STAT_STD, STAT_SUM, STAT_NAN, STAT_FIELDS };

/* An image of levels has a pixel with these channels for each population. A level is the sum of two
 * floats, so that it can lie between any two samples. */
enum { LEVEL_ROUNDED, LEVEL_REST, LEVEL_SPAN, LEVEL_FIELDS };

/* With plain=true, the result of `rescale_levels` has these channels instead. The distance between
 * the percentiles is rounded only once, and may be 0. */
enum { PERCENTILE_LOW, PERCENTILE_HIGH, PERCENTILE_DISTANCE, PERCENTILE_FIELDS };

#endif
