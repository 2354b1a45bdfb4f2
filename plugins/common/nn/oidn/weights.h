/* Gives conv layers their weights, from a TZA file or from a generator for tests. Call these
 * functions in `configure`. One that returns false has failed the stage, unless it says otherwise.
 */
#ifndef WEIGHTS_H
#define WEIGHTS_H

#include "os/file.h"
#include "random.h"
#include "tza.h"

/* An opened source of weights. It needs no closing. */
typedef struct weight_file {
    char path[OS_PATH_BYTES];   /* Messages call the source by this name. */
    const tza_archive *archive; /* This is NULL for random weights. */
} weight_file;

/* A filter takes its weights in a parameter of this name, which should have CLF_PARAM_TAKES_DATA.
 */
#define WEIGHTS_PARAM "weights"

/* Opens the weights that a user gave. `name` is the text of the parameter: a path, the name of
 * installed weights, "random", or the name of data in memory. */
bool weights_open(clf_stage *stage, const char *name, weight_file *file);

/* Opens installed weights, such as "rt_hdr". The working folder is not searched. */
bool weights_open_installed(clf_stage *stage, const char *name, weight_file *file);

/* Returns whether the file has weights for the conv layer `name`. It never fails the stage. */
bool weights_have_layer(const weight_file *file, const char *name);

/* Gives its weights to a conv layer whose name and input channels are set. A file also decides the
 * number of outputs, while random weights are made for the number that is set already. */
bool weights_load(const clf_stage *stage, const weight_file *file, layer_weights *layer);

#endif
