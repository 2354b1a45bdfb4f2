/* Sample types and borders. Both C and OpenCL C include this header, so the two cannot disagree.
 * You need not include it yourself: types.h does so for C, and image.cl for kernels. */
#ifndef CLFILTER_SAMPLES_H
#define CLFILTER_SAMPLES_H

typedef enum clf_type {
    CLF_U8 = 1,
    CLF_U16,
    CLF_I16,
    CLF_F16,
    CLF_F32,
    /* Release 1.0 lacks the 32-bit integers, so only those who ask get them: a host with
     * CLF_PLAN_KEEPS_INT32 and CLF_FILE_KEEPS_INT32, and a port by listing them in its `types`. */
    CLF_U32,
    CLF_I32,
} clf_type;

/* A border mode says what lies beyond an image's edge. The names have SciPy's meanings. */
typedef enum clf_border_mode {
    CLF_MIRROR,   /* c b | a b c d | c b */
    CLF_REFLECT,  /* b a | a b c d | d c */
    CLF_NEAREST,  /* a a | a b c d | d d */
    CLF_WRAP,     /* c d | a b c d | a b */
    CLF_CONSTANT, /* v v | a b c d | v v */
} clf_border_mode;

/* This is the rule for samples beyond an image's edge. Only CLF_CONSTANT uses `value`. */
typedef struct clf_border {
    int mode;
    float value;
} clf_border;

#endif
