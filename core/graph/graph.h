/* A graph: filters with checked arguments, joined by images whose shapes are not known yet. */
#ifndef CLF_GRAPH_H
#define CLF_GRAPH_H

#include "registry/registry.h"

enum { MAX_STAGES = 4096, MAX_GRAPH_PORTS = 64 };

/* One use of a filter. */
typedef struct call {
    const filter *filter;
    clf_value *values;          /* by parameter */
    clf_node inputs[MAX_PORTS]; /* 0 if not connected */
    clf_node first_output;
} call;

typedef struct label {
    const char *name;
    clf_node node;
} label;

struct clf_graph {
    clf_context *context;
    const registry *filters;
    arena memory;
    int node_count;
    LIST(call) calls; /* each after the calls that it reads from */
    LIST(label) inputs;
    LIST(label) labels; /* the inputs too */
    LIST(clf_node) outputs;
};

/* call.c: begin, set each argument, then finish, which adds defaults and checks for gaps. */
clf_status call_begin(call *use, const filter *used, clf_node source, arena *memory,
                      clf_error *err);
clf_status call_set(call *use, const clf_arg *arg, arena *memory, clf_error *err);
clf_status call_finish(call *use, arena *memory, clf_error *err);
/* All three steps at once. Nodes must be from 1 to `node_count`. */
clf_status call_bind(call *use, const filter *used, clf_node source, const clf_arg *args,
                     size_t arg_count, int node_count, arena *memory, clf_error *err);

/* Fails unless the filter has a parameter or an input of this name. */
clf_status call_check_name(const filter *used, const char *name, clf_error *err);

/* graph.c */
clf_status graph_append(clf_graph *graph, call use, clf_node *result, clf_error *err);
clf_status graph_label(clf_graph *graph, const char *name, clf_node node, clf_error *err);

#endif
