/* The constants that the C code and the kernels of this plugin share. statistics.h explains the
 * terms. */
#ifndef STATISTICS_SHARED_H
#define STATISTICS_SHARED_H

#ifdef __OPENCL_VERSION__
#include "statistics_tables.h"
#define GROUP ((int)CLF_GROUP_SIZE(0))
#else
#include "common/statistics_tables.h"
#endif

/* ---- Summaries ------------------------------------------------------------------------------ */

/* These say what a summary keeps, in the order of the choices of `keep`. */
enum {
    KEEP_MIN,    /* the least sample, or NaN if there is one */
    KEEP_MAX,    /* the largest sample, or NaN if there is one */
    KEEP_RANGE,  /* the least and the largest of the finite samples */
    KEEP_SUM,    /* the sum */
    KEEP_SPREAD, /* the sum, the count and the spread */
    KEEP_ALL,    /* all of those, of the samples that are not NaN */
};

/* A whole summary has these 32-bit words. The extremes are keys, and the others are doubles. */
enum { WORD_LOW, WORD_HIGH, WORD_SUM, WORD_COUNT = 4, WORD_SPREAD = 6, SUMMARY_WORDS = 8 };

/* An image holds only the words that are kept, as that many channels for each of the input's. */
#define FIRST_WORD(keep)                                                                           \
    ((keep) == KEEP_MAX ? WORD_HIGH : (keep) == KEEP_SUM || (keep) == KEEP_SPREAD ? WORD_SUM : 0)
#define KEPT_WORDS(keep)                                                                           \
    ((keep) <= KEEP_MAX ? 1 : (keep) <= KEEP_SUM ? 2 : SUMMARY_WORDS - FIRST_WORD(keep))

/* These follow the order of the choices of `op`. */
enum { OP_MAX, OP_MIN, OP_SUM, OP_MEAN, OP_STD };

/* A work-item of a GPU takes this many neighbouring samples of a row with one load. */
#define PACK 4

/* ---- Histograms ----------------------------------------------------------------------------- */

/* These say how a sample gets its position, in the order of the choices of `scale`. */
enum {
    SCALE_KEYS,   /* The position is the sample's key. */
    SCALE_OFFSET, /* It is the key less that of the least sample. */
    SCALE_EDGES,  /* It is the bin of numpy.histogram, out of EDGE_BINS. */
    SCALE_FIXED,  /* It is the distance from the least sample, as a 32-bit fixed-point number. */
};

#define EDGE_BITS 8
#define EDGE_BINS (1 << EDGE_BITS)

/* With SCALE_FIXED, distances are multiplied by 2 to this power. The argument is the exponent field
 * of the largest distance, which then has its leading bit in bit 31. */
#define FIXED_POWER(field) (158 - (field))

/* These say what a table adds to a bin for each sample. */
enum { ADD_ONE, ADD_LOW_BYTE, ADD_HIGH_BYTE, ADD_NOTHING };

/* A table's description starts with these words; see `table` in statistics.h. */
enum { TABLE_FIRST, TABLE_SHIFT, TABLE_ADDS };

/* A GPU's local memory has 2 to this power of banks. */
#define BANK_BITS 5

/* A CPU finds the bins of this many samples at a time, in local memory after the counters. */
#define CHUNK 256

/* A count takes two words, of which the low one comes first. */
#define COUNT_WORDS 2

/* ---- Levels --------------------------------------------------------------------------------- */

/* The search for Otsu's threshold takes the bins in blocks of this many. */
#define OTSU_BLOCK 256
/* It prepares quick steps for running counts below 2^24, 2^25, and so on, up to this many powers.
 */
#define OTSU_OCTAVES 5

#endif
