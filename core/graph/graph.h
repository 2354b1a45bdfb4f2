/* A graph is a set of filters with checked arguments, joined by images whose shapes are not known
 * yet. The host builds one from pipeline text or from C calls, and plans are then made from it. */
#ifndef CLF_GRAPH_H
#define CLF_GRAPH_H

#include "registry/registry.h"

#include <stdatomic.h>

enum { MAX_STAGES = 4096, MAX_GRAPH_PORTS = 64, MAX_NAMED_VALUES = 64, MAX_NAME_BYTES = 63 };

/* ---- Named numbers and data (named_values.c) ---------------------------------------------- */

/* These are bytes that a host has handed over. They never change, and their last user frees them.
 */
typedef struct shared_data {
    atomic_size_t users;
    size_t bytes;
    _Alignas(max_align_t) char contents[];
} shared_data;

/* These count one user more and one user less. `data` may be NULL, and any thread may call them. */
shared_data *shared_data_retain(shared_data *data);
void shared_data_release(shared_data *data);

/* A named value is data in memory, or a number that may change from run to run. */
typedef struct named_value {
    char name[MAX_NAME_BYTES + 1];
    shared_data *data; /* NULL for a number */
    double initial;
} named_value;

typedef struct named_values {
    named_value at[MAX_NAMED_VALUES];
    size_t count;
} named_values;

/* Named values have the nodes -1, -2 and so on, which keeps them apart from images. A value has the
 * same node in a graph and in the models that are made from it. */
static inline clf_node node_of_named_value(size_t index)
{
    return -1 - (clf_node)index;
}

static inline size_t index_of_named_value(clf_node node)
{
    return (size_t)(-1 - node);
}

/* Fills an empty `to` with the same values, whose data it shares. */
void named_values_copy(const named_values *from, named_values *to);
void named_values_free(named_values *values);

/* ---- Graphs ------------------------------------------------------------------------------- */

/* A call is one use of a filter with its arguments. It becomes a stage when a model is made. */
typedef struct call {
    const filter *filter;
    clf_value *values;          /* by parameter */
    clf_node inputs[MAX_PORTS]; /* by port; 0 if the port is not connected */
    clf_node first_output;      /* Any further outputs have the numbers that follow. */
    size_t text_offset;         /* This is where pipeline text names the filter, if it does. */
} call;

/* A label is a name that pipeline text knows a node by, as in @name. */
typedef struct label {
    const char *name;
    clf_node node;
} label;

struct clf_graph {
    clf_context *context; /* The graph only carries this along, for clf_plan_create. */
    const registry *filters;
    arena memory;
    int node_count;   /* Images are numbered from 1 to this. */
    LIST(call) calls; /* Each call comes after those that it reads from. */
    LIST(label) inputs;
    LIST(label) labels; /* These include the inputs and the named values. */
    LIST(clf_node) outputs;
    named_values named;
};

/* ---- Binding arguments (call.c) ----------------------------------------------------------- */

/* Starts a call whose first input is `source`. call_set and call_finish then complete it. */
clf_status call_begin(call *use, const filter *used, clf_node source, arena *memory,
                      clf_error *err);

/* Gives a parameter its value, which may be one of `named`, or an input port its image. */
clf_status call_set(call *use, const clf_arg *arg, const named_values *named, arena *memory,
                    clf_error *err);

/* Fills in the defaults, and fails if a required argument is missing. */
clf_status call_finish(call *use, arena *memory, clf_error *err);

/* Takes all three steps at once, and checks that each image is from 1 to `node_count`. */
clf_status call_bind(call *use, const filter *used, clf_node source, const clf_arg *args,
                     size_t arg_count, int node_count, const named_values *named, arena *memory,
                     clf_error *err);

/* Fails unless a node is an image, and so from 1 to `node_count`. */
clf_status check_image_node(clf_node node, int node_count, const named_values *named,
                            clf_error *err);

/* Fails unless the filter has a parameter or a further input of this name. */
clf_status call_check_name(const filter *used, const char *name, clf_error *err);

/* ---- Growing a graph (graph.c) ------------------------------------------------------------ */

/* Makes an empty graph, which clf_graph_destroy frees. */
clf_status graph_create(clf_context *ctx, const registry *filters, clf_graph **graph,
                        clf_error *err);

/* Adds a finished call, and gives the number of its first output. */
clf_status graph_append(clf_graph *graph, call use, clf_node *result, clf_error *err);

/* Gives a node a name, which must be new. */
clf_status graph_label(clf_graph *graph, const char *name, clf_node node, clf_error *err);

/* ---- The text of a pipeline file (parse.c, file_arguments.c) ------------------------------- */

/* These are the arguments of one use of a pipeline file, to which its text refers as $name. */
typedef struct file_arguments {
    const filter *filter;
    const clf_value *values;   /* by parameter */
    clf_type types[MAX_PORTS]; /* by input; 0 for one that is not connected */
} file_arguments;

/* Parses a pipeline file as clf_graph_parse does. The graph must have an input for each of the
 * file's inputs that is connected. */
clf_status graph_parse_file(clf_graph *graph, const file_arguments *given, clf_node *result,
                            clf_error *err);

/* Gives `arg` the value that `reference` stands for, which is what follows a '$'. An optional
 * parameter that has no value leaves `arg` as it is. */
clf_status file_argument(const file_arguments *given, const char *reference, clf_arg *arg,
                         clf_error *err);

/* Fails, because a $name is only a part of the value of the parameter `name`. */
clf_status refuse_partial_reference(const char *name, clf_error *err);

/* Replaces `*formula` by a copy in which each $name is that parameter's number, or its formula, in
 * parentheses. */
clf_status fill_in_formula(const file_arguments *given, const char **formula, arena *memory,
                           clf_error *err);

#endif
