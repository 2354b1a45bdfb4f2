/* A graph is a set of filters with checked arguments, joined by images whose shapes are not known
 * yet. The host builds one from pipeline text or from C calls, and plans are then made from it. */
#ifndef CLF_GRAPH_H
#define CLF_GRAPH_H

#include "registry/registry.h"

enum { MAX_STAGES = 4096, MAX_GRAPH_PORTS = 64 };

/* A call is one use of a filter with its arguments. It becomes a stage when a model is made. */
typedef struct call {
    const filter *filter;
    clf_value *values;          /* by parameter */
    clf_node inputs[MAX_PORTS]; /* by port; 0 if the port is not connected */
    clf_node first_output;      /* Any further outputs have the numbers that follow. */
} call;

/* A label is a name that pipeline text knows an image by, as in @name. */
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
    LIST(label) labels; /* These include the inputs. */
    LIST(clf_node) outputs;
};

/* ---- Binding arguments (call.c) ----------------------------------------------------------- */

/* Starts a call whose first input is `source`. call_set and call_finish then complete it. */
clf_status call_begin(call *use, const filter *used, clf_node source, arena *memory,
                      clf_error *err);

/* Gives a parameter its value, or an input port its image. */
clf_status call_set(call *use, const clf_arg *arg, arena *memory, clf_error *err);

/* Fills in the defaults, and fails if a required argument is missing. */
clf_status call_finish(call *use, arena *memory, clf_error *err);

/* Takes all three steps at once, and checks that each image is from 1 to `node_count`. */
clf_status call_bind(call *use, const filter *used, clf_node source, const clf_arg *args,
                     size_t arg_count, int node_count, arena *memory, clf_error *err);

/* Fails unless the filter has a parameter or a further input of this name. */
clf_status call_check_name(const filter *used, const char *name, clf_error *err);

/* ---- Growing a graph (graph.c) ------------------------------------------------------------ */

/* Makes an empty graph, which clf_graph_destroy frees. */
clf_status graph_create(clf_context *ctx, const registry *filters, clf_graph **graph,
                        clf_error *err);

/* Adds a finished call, and gives the number of its first output. */
clf_status graph_append(clf_graph *graph, call use, clf_node *result, clf_error *err);

/* Gives an image a name, which must be new. */
clf_status graph_label(clf_graph *graph, const char *name, clf_node node, clf_error *err);

#endif
