/* Where layers get their weights: a TZA file, or a generator for tests. */
#ifndef WEIGHTS_H
#define WEIGHTS_H

#include "layer.h"

enum { MAX_CHANNELS = 4096, MAX_PATH_BYTES = 4096 };

typedef struct tensor_entry {
    const unsigned char *name, *data;
    size_t name_bytes;
    clf_type type;
    int rank;
    int64_t dimensions[4];
} tensor_entry;

typedef struct weight_file {
    char path[MAX_PATH_BYTES];
    bool is_random;
    const tensor_entry *tensors;
    size_t tensor_count;
} weight_file;

/* All of these fail the stage when they return false. */

/* weights.c. `name` is a path, an installed model, or "random". */
bool weights_open(const clf_stage *stage, const char *name, weight_file *file);
/* The same for an installed model alone. */
bool weights_open_model(const clf_stage *stage, const char *model, weight_file *file);
/* Fills in the layer that has this name and these input channels. `outputs` is kept for random
 * weights, and else comes from the file. */
bool weights_load(const clf_stage *stage, const weight_file *file, layer *l);

/* tza.c */
bool tza_read(const clf_stage *stage, weight_file *file);
/* NULL if the file has no tensor called `prefix` and then `suffix`. That fails nothing. */
const tensor_entry *tza_find(const weight_file *file, const char *prefix, const char *suffix);

#endif
