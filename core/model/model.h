/* A model is a graph whose stages have been configured for the shapes of its inputs.
 *
 * It says which images exist, which stage makes each, and how far each stage looks. It knows no
 * device. A model is made once and does not change afterwards, so all of a plan's devices and
 * threads share it.
 */
#ifndef CLF_MODEL_H
#define CLF_MODEL_H

#include "base/image.h"
#include "graph/graph.h"

typedef struct model model;
typedef struct stage stage;

/* A node is one image of the model: an input, or the output of a stage. */
typedef struct node {
    size_t index; /* Other layers keep what they know of nodes in arrays with this index. */
    clf_shape shape;
    clf_metadata *metadata;
    const stage *producer; /* NULL for an input */
    size_t input;          /* The node is this input, or has inherited its metadata. */
} node;

/* A reduction sums up its first input along some axes; see clf_set_reduction. */
typedef struct reduction {
    bool along[CLF_AXES];
    clf_merge *merge;
    /* This node has the first input's extents, and no samples. Its region is the box that is being
     * summed up, which may be less than the input's region if other stages read that too. */
    const node *domain;
} reduction;

/* The wiring of a stage is the images at its ports, and how their positions relate. That is all
 * that is needed to work out regions. */
typedef struct wiring {
    int input_count, output_count;
    const node *in[MAX_PORTS];  /* NULL for a port that is not connected */
    const node *out[MAX_PORTS]; /* All outputs have the same extents. */
    clf_reach reach[MAX_PORTS]; /* by input port */
    int64_t alignment[CLF_AXES];
    bool is_tileable; /* Some input is read through a window, so the output can be made in parts. */
    const reduction *reduces; /* NULL unless the stage is a reduction */
} wiring;

/* Returns the axis of the output that an axis of the input follows. */
static inline int output_axis_of(const clf_reach *reach, int axis)
{
    return reach->transposes ? reach->output_axis[axis] : axis;
}

/* Returns whether an axis of the input's box may depend on other axes of the output's. */
static inline bool reach_mixes_axes(const clf_reach *reach)
{
    return reach->transposes || reach->box_reach;
}

/* Returns whether a reach may flip, transpose or warp its input. */
static inline bool reach_turns(const clf_reach *reach)
{
    return reach_mixes_axes(reach) || reach->reverses[CLF_X] || reach->reverses[CLF_Y] ||
           reach->reverses[CLF_Z];
}

/* Returns whether a pointwise stage repeats an input along an axis, to fill the output there. */
static inline bool is_broadcast_along(const node *input, const node *output, int axis)
{
    return input->shape.extent[axis] == 1 && output->shape.extent[axis] > 1;
}

static inline bool is_broadcast(const node *input, const node *output)
{
    return is_broadcast_along(input, output, CLF_X) || is_broadcast_along(input, output, CLF_Y) ||
           is_broadcast_along(input, output, CLF_Z);
}

/* A stage is one use of a filter, as the filter's `configure` left it. */
struct stage {
    size_t index; /* in the model's `stages` */
    const model *model;
    const filter *filter;
    /* This is the filter that the user named, which may have added this stage. Notes to the user
     * carry its name. */
    const filter *user_filter;
    const clf_value *values; /* by parameter */
    wiring ports;
    const node *given[MAX_PORTS]; /* These were its inputs before `configure` connected any. */

    /* These are the fields of the same names in clf_stage. */
    void *state;
    const float *numbers;
    size_t number_count;
    const char *generated;
    const char *memory_advice; /* or NULL */
};

/* Returns the reduction whose total an image is, or NULL. */
static inline const reduction *reduction_of(const node *image)
{
    return image->producer ? image->producer->ports.reduces : NULL;
}

/* A selection is a stage of the core's own, which puts an image together from channels of others.
 * It narrows a stage's input to the channels that the stage uses, or joins the channels that a
 * stage has replaced to those that pass through. No channel of an input comes twice in its output.
 */
extern const filter selection_filter;

static inline bool is_selection(const stage *s)
{
    return s->filter == &selection_filter;
}

/* This is the state of a selection. It says in both directions which channel goes where. */
typedef struct selection {
    /* Each channel of the output is this channel of the image at this input port. */
    int *ports;
    int64_t *sources;
    /* For each input port, these are the output's channels by the input's, or -1 for none. */
    int64_t *targets[MAX_PORTS];
} selection;

static inline const selection *selection_of(const stage *s)
{
    return s->state;
}

/* Plugin code may allocate memory and look at metadata in any of its callbacks, and so also after
 * the model is made. What it leaves behind is kept here, apart from the model proper. */
typedef struct plugin_data {
    os_mutex lock; /* It is held during each callback after `configure`, and guards `memory`. */
    arena memory;

    /* Some stage has read or set these metadata entries. They have a lock of their own, so that
     * model_suits need not wait for a callback, which may take minutes. */
    os_mutex metadata_lock;
    LIST(const char *) used_metadata;
    arena metadata_names;
} plugin_data;

typedef struct cached_file cached_file;

/* This says that some stage's parameter takes a named number, whose range it then bounds. */
typedef struct number_use {
    size_t index; /* among the named values */
    const filter *filter;
    const clf_param *param;
} number_use;

struct model {
    arena memory;
    LIST(const node *) nodes;
    /* These are the stages that some output needs. Each comes after those that it reads from. */
    LIST(const stage *) stages;

    size_t input_count, output_count;
    const char *input_names[MAX_GRAPH_PORTS];
    const node *inputs[MAX_GRAPH_PORTS], *outputs[MAX_GRAPH_PORTS];
    bool has_streamed_input; /* Some input had a region callback when the model was made. */
    /* The host knows no 32-bit integers. It only passes the result of an earlier phase on to later
     * ones, so it is told that such a result is f32, which has the same size. */
    bool hides_int32;
    bool broadcasts;    /* Some pointwise stage has inputs whose extents differ, in any phase. */
    size_t phase_count; /* of the whole graph, if the model is one phase of it; else 0 */
    /* The one output is a reduction's total. The host asks for boxes of the reduction's input, and
     * gets their partial results. */
    bool gives_parts;

    named_values named;
    LIST(number_use) number_uses; /* These include the stages that forward their outputs. */

    plugin_data *plugins;
    LIST(cached_file *) files; /* The stages use these decoded files. */
};

/* ---- Decoded files, which all models of a context share (file_cache.c) -------------------- */

/* The cache serves clf_load_file and clf_load_data, so that weights are read once. Any thread may
 * use it. */
typedef struct file_cache {
    os_mutex lock;
    cached_file *newest; /* This starts a linked list, in the order of last use. */
} file_cache;

void file_cache_init(file_cache *cache);

/* Frees all files. Every model that used the cache must have been destroyed. */
void file_cache_free(file_cache *cache);

/* ---- Making a model (model.c) ------------------------------------------------------------- */

typedef struct model_options {
    int phase;         /* From 1, this cuts the model down to one phase. 0 keeps the whole graph. */
    bool is_reference; /* The model is for the filters' C references. */
    bool ignores_space; /* The inputs of a stage are neither turned nor compared. */
    bool wants_parts;   /* The host has set CLF_PLAN_GIVES_PARTS. */
    bool hides_int32;   /* The host has not set CLF_PLAN_KEEPS_INT32. */
    warnings notes;     /* This hears what filters say while they are configured. */
    warnings sink;      /* This hears their warnings. */
    file_cache *files;
} model_options;

/* Configures the graph's stages for these inputs, whose samples are not needed. The graph may be
 * destroyed afterwards. `*made` is NULL after a failure. */
clf_status model_create(const clf_graph *graph, const clf_image *const *inputs,
                        const model_options *options, model **made, clf_error *err);

/* Frees a model, which may be NULL. */
void model_destroy(model *m);

/* Returns the number of inputs and outputs together, which is how many images a run takes. */
static inline size_t host_image_count(const model *m)
{
    return m->input_count + m->output_count;
}

/* Returns the node of one such image. The inputs come first. */
static inline const node *host_image_node(const model *m, size_t index)
{
    return index < m->input_count ? m->inputs[index] : m->outputs[index - m->input_count];
}

/* These are the named numbers of one run, by their index among the model's named values. */
typedef struct run_numbers {
    double at[MAX_NAMED_VALUES];
} run_numbers;

/* Returns the numbers of a run that sets none. */
run_numbers initial_numbers(const model *m);

/* Returns whether a stage's parameter takes a named number. */
static inline bool param_varies(const stage *s, int param)
{
    return s->values[param].node && s->filter->about.params[param].type == CLF_PARAM_FLOAT;
}

/* Returns the number that a stage's parameter has in a run. */
static inline double param_number(const stage *s, int param, const run_numbers *numbers)
{
    const clf_value *value = &s->values[param];
    return param_varies(s, param) ? numbers->at[index_of_named_value(value->node)] : value->number;
}

/* ---- Other inputs for the same model (compatibility.c) ------------------------------------ */

/* Returns whether these inputs would give the same model, apart from metadata that no stage has
 * looked at. */
bool model_suits(const model *m, const clf_image *const *inputs, size_t input_count);

/* Describes an output as it would be for inputs that suit the model, with their metadata. */
clf_status model_describe_output(const model *m, const clf_image *const *inputs, size_t index,
                                 clf_image *output, clf_error *err);

/* ---- 32-bit integers (int32.c) ------------------------------------------------------------ */

/* This serves clf_plan_rounds_input. */
bool model_rounds_input(const model *m, size_t index);

/* ---- Calling plugin code (plugin_call.c) -------------------------------------------------- */

/* A plugin call is the state of one callback into a plugin, and lives on the caller's stack. The
 * plugin is handed `&api`, from which the core's services find the rest. */
typedef struct plugin_call {
    clf_stage api; /* This must stay the first field. */
    const stage *stage;
    struct clf_core services; /* A caller adds the services that are special to its callback. */
    arena *memory;            /* clf_allocate takes from this. */
    warnings notes;           /* clf_note goes here. */
    warnings sink;            /* clf_warn goes here. */
    clf_error error;          /* This is the first failure, after which services do nothing. */

    /* A caller sets the run's numbers here. With NULL, the plugin sees the initial ones. */
    const run_numbers *numbers;
    clf_value varied[MAX_PARAMS]; /* The plugin gets the parameters that vary from here. */

    /* `api` points to these arrays. */
    const clf_shape *in[MAX_PORTS];
    clf_shape *out[MAX_PORTS];
    clf_reach *reach[MAX_PORTS];
} plugin_call;

/* Prepares a callback for a stage of a finished model. It takes the model's plugin lock, so two
 * devices never run a stage's code at once, which a plugin does not expect. */
void plugin_call_begin(plugin_call *pc, const stage *s, warnings notes);

/* Releases the lock, and returns the callback's failure with the filter's name before it. */
clf_status plugin_call_end(plugin_call *pc, clf_error *err);

/* Fails the callback as clf_fail does. Only the first failure is kept. */
CLF_PRINTF(3, 4) void plugin_call_fail(plugin_call *pc, clf_status status, const char *format, ...);

static inline bool plugin_call_has_failed(const plugin_call *pc)
{
    return pc->error.status != CLF_OK;
}

/* ---- Regions (regions.c) ------------------------------------------------------------------ */

/* A node's region is the box of it that is needed to compute some part of the outputs.
 *
 * Think of the image as repeated without end along each axis. A halo with a wrapped border is then
 * simply a region that sticks out past an edge. A region is never longer than the image, so along
 * each axis it touches at most two repetitions.
 *
 * These functions change nothing but their results. `regions` is an array that the caller owns,
 * with a box for each node of the model. An empty box means that the node is not needed. */

/* A region falls into at most this many parts: two along each axis. */
enum { MAX_PARTS = 8 };

/* A span is the positions from `begin` up to, but not including, `end` along one axis. */
typedef struct span {
    int64_t begin, end;
} span;

static inline span span_of(const clf_box *box, int axis)
{
    return (span){box->origin[axis], box->origin[axis] + box->extent[axis]};
}

/* A piece is what a stage does in one go: a box inside its output, and the box of each input that
 * this depends on. */
typedef struct piece {
    clf_box in[MAX_PORTS], out;
} piece;

/* Returns an array of empty regions, which the caller must free, or NULL if out of memory. */
clf_box *regions_create(const model *m);

/* Takes one step back through a stage. It widens the regions of the stage's outputs to what the
 * stage would really compute, and adds what that needs to the regions of its inputs. */
void regions_propagate(const wiring *ports, clf_box *regions);

/* Returns the box of a reduction's total to which the box `part` of its first input adds. */
clf_box partial_result_box(const node *total, const clf_box *part);

/* Sets the regions so that a reduction sums up only the box `part` of its first input. Without
 * this it takes all that lies along its axes. Call it before regions_propagate. */
void regions_set_part(const node *total, const clf_box *part, clf_box *regions);

/* Returns the node in which the host gives boxes for an output. That is the output itself, or its
 * reduction's domain if the model `gives_parts`. */
const node *node_of_boxes(const model *m, size_t output);

/* Fills an array of empty regions with what a box of node_of_boxes needs. */
void regions_for_output(const model *m, size_t output, const clf_box *box, clf_box *regions);

/* Cuts a region at the image's edges, and moves each part inside the image. Returns their count. */
int region_split(const node *image, const clf_box *region, clf_box parts[MAX_PARTS]);

/* Moves `box` by whole repetitions of the image, to where it lies within `region`. */
clf_box region_locate(const node *image, const clf_box *region, const clf_box *box);

/* Returns the piece that computes `out`, which lies inside the stage's output. `regions` tells how
 * much of each input is at hand, and may be NULL if they are all whole. */
piece piece_for(const wiring *ports, const clf_box *regions, const clf_box *out);

/* Gives the multiples on which a box of an output must start and end, if it is to come out exactly
 * as it does within the whole. It gives 1 for an output that does not exist. */
void model_alignment(const model *m, size_t output, int64_t alignment[CLF_AXES]);

#endif
