/* The search for the weight files that clfilter-weights installs. */
#ifndef WEIGHTS_INSTALLED_H
#define WEIGHTS_INSTALLED_H

#include "os/file.h"

/* Finds the file of the installed weights `name`, which may leave out ".tza", and writes its path.
 * Returns false if there is none.
 *
 * It searches $CLFILTER_WEIGHTS, then clfilter/weights in the user's and the system's data folders,
 * and last the folder "weights" beside the plugin. */
bool find_installed_weights(const char *name, char path[OS_PATH_BYTES]);

#endif
