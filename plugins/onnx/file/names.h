/* The names in a model or a package come from a stranger. These functions keep them from leading
 * to other files, and from upsetting a terminal or JSON. */
#ifndef ONNX_NAMES_H
#define ONNX_NAMES_H

#include "os/file.h"

enum { SHOWN_NAME_BYTES = 80 };

typedef struct safe_name {
    char text[SHOWN_NAME_BYTES + 1];
} safe_name;

/* Returns a name, which may be NULL, in a form that is safe to show: short, valid UTF-8, and
 * without control characters. */
safe_name make_safe(const char *name);

/* Returns whether a path is relative, and has no ".." among its names. */
bool leads_inward(const char *location);

typedef enum whereabouts { LIES_INSIDE, LIES_OUTSIDE, IS_MISSING } whereabouts;

/* Gives the path of the file that the file `owner` refers to by `location`, and returns whether it
 * lies in the owner's folder once all links are followed. The owner may be a link, as in a download
 * cache, and then the folder that it leads to counts as well. With IS_MISSING, errno is set. */
whereabouts find_beside(const char *owner, const char *location, char path[OS_PATH_BYTES]);

#endif
