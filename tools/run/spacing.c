/* Reads the value of --spacing: one to three numbers, and perhaps a unit. */
#include "spacing.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The "x" is how --info prints a spacing, and no unit has that letter. */
#define SEPARATORS ",x"

enum { MAX_ITEM_BYTES = 64 };

typedef struct given_spacing {
    double steps[CLF_AXES];
    int count;
    char unit[MAX_ITEM_BYTES]; /* "" if none is given */
} given_spacing;

/* Adds an item such as "4" or "4 um". Several items may have a unit if it is the same. */
static bool add_item(char *item, given_spacing *spacing)
{
    for (size_t end = strlen(item); end > 0 && item[end - 1] == ' '; end--)
        item[end - 1] = '\0';
    char *unit;
    const double step = strtod(item, &unit);
    unit += strspn(unit, " ");
    if (spacing->count == CLF_AXES || !isfinite(step) || step <= 0 ||
        isdigit((unsigned char)*unit) ||
        (*unit && *spacing->unit && strcmp(unit, spacing->unit) != 0))
        return false;
    spacing->steps[spacing->count++] = step;
    if (*unit)
        snprintf(spacing->unit, sizeof spacing->unit, "%s", unit);
    return true;
}

static bool parse_spacing(const char *rest, given_spacing *spacing)
{
    for (;; rest++) {
        char item[MAX_ITEM_BYTES];
        const size_t length = strcspn(rest, SEPARATORS);
        snprintf(item, sizeof item, "%.*s", (int)length, rest);
        if (length >= sizeof item || !add_item(item, spacing))
            return false;
        rest += length;
        if (!*rest)
            return true;
    }
}

clf_status apply_spacing(const char *value, clf_image *const *images, size_t count, clf_error *err)
{
    given_spacing spacing = {0};
    if (!parse_spacing(value, &spacing))
        return WRONG_COMMAND(err,
                             "--spacing takes X,Y,Z or X,Y above 0, and perhaps one unit, as in "
                             "4,4,10um, not '%s'",
                             value);
    /* A single number serves all of the image's axes, as it does in a pipeline. */
    for (int axis = CLF_Y; spacing.count == 1 && count > 0 && axis < images[0]->rank; axis++)
        spacing.steps[axis] = spacing.steps[CLF_X];
    const clf_status status = clf_image_set_spacing(images, count, spacing.steps,
                                                    *spacing.unit ? spacing.unit : NULL, err);
    return status ? CLF_FAIL(err, status, "--spacing: %s", err->message) : CLF_OK;
}
