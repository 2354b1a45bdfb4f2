/* The output of --list, --describe, --devices and --info, as text or as JSON. */
#ifndef CLF_RUN_DESCRIBE_H
#define CLF_RUN_DESCRIBE_H

#include <clfilter/colour.h>
#include <clfilter/io.h>
#include <clfilter/plugin.h>

/* One style of output, with functions for the four options. All write to stdout. */
typedef struct printer {
    clf_status (*filters)(const clf_context *ctx, clf_error *err);
    clf_status (*filter)(const clf_filter *filter, clf_error *err);
    clf_status (*devices)(clf_context *ctx, const clf_device_info *chosen, clf_error *err);
    clf_status (*file)(const char *path, const clf_file_info *info, const clf_reader *reader,
                       clf_error *err);
    /* `about` has the entries that plugins/onnx/info.c describes. */
    clf_status (*model)(const char *path, const clf_metadata *about, clf_error *err);
} printer;

/* These are in describe_text.c and describe_json.c. A build without Jansson lacks the second. */
extern const printer text_printer, json_printer;

/* The rest is what the two printers share, from describe.c. */

/* This is the type of clf_filter_input and clf_filter_output. */
typedef const clf_port *port_finder(const clf_filter *filter, size_t index);

/* Returns the words that a user sees for the type of a parameter. */
const char *param_type_name(clf_param_type type);

/* Returns the seconds from one frame of a file to the next, or 0 if that is unknown. */
double frame_interval_of(const clf_file_info *info);

/* These metadata entries of a camera's frame are arrays of double. The list ends with NULL. */
extern const char *const camera_entries[];

#endif
