/* TZA, the tensor archive in which Intel Open Image Denoise keeps its weights. */
#ifndef WEIGHTS_TZA_H
#define WEIGHTS_TZA_H

#include <clfilter/plugin.h>

/* The dimensions of a tensor of weights, slowest first. A bias has only the first. */
enum { TZA_OUTPUTS, TZA_INPUTS, TZA_ROWS, TZA_COLUMNS, TZA_MAX_RANK };

/* A context shares these two structs among all its stages. After changing either of them, change
 * DECODED_FORMAT in tza.c too. */
typedef struct tza_tensor {
    const char *name; /* The name does not end with a zero byte. */
    size_t name_bytes;
    int rank; /* This is 1 or 4. */
    int64_t dimensions[TZA_MAX_RANK];
    clf_type type;       /* The file holds the values as CLF_F16 or CLF_F32. */
    uint64_t begin, end; /* The file holds them between these byte offsets. */
    const float *values;
    bool is_finite; /* No value is NaN or infinite. */
} tza_tensor;

typedef struct tza_archive {
    const tza_tensor *tensors;
    size_t count;
} tza_archive;

/* Returns the archive at `path`, or NULL after failing the stage. The context reads and decodes a
 * file only once, and the archive stays valid as long as the stage. Call this in `configure`. */
const tza_archive *tza_load(clf_stage *stage, const char *path);

/* Works as tza_load does, for the data in memory that the parameter `param` was given. */
const tza_archive *tza_load_data(clf_stage *stage, const char *param);

/* Returns the first tensor whose name is `prefix` followed by `suffix`, or NULL. */
const tza_tensor *tza_find(const tza_archive *archive, const char *prefix, const char *suffix);

#endif
