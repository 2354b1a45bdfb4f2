/* A plan: a graph with known shapes, cut into passes and tiles, with its device memory.
 *
 * A pass computes its target images tile by tile. For each tile, every image has a region, found by
 * walking back from the targets through the stages' reaches. Regions live on the image's endless
 * periodic repetition, so that a wrapped halo is simply a region that sticks out past an edge. A
 * stage computes such a region in pieces, one for each repetition that it touches.
 */
#ifndef CLF_PLAN_H
#define CLF_PLAN_H

#include "context.h"
#include "graph/graph.h"

enum { MAX_OPERANDS = 32, MAX_SCRATCH = 64, MAX_PIECES = 8, MAX_STEPS = 16 };

typedef struct stage stage;
typedef struct frame_ring frame_ring;

/* Positions along one axis. */
typedef struct span {
    int64_t begin, end;
} span;

static inline span span_of(const clf_box *box, int axis)
{
    return (span){box->origin[axis], box->origin[axis] + box->extent[axis]};
}

/* An image in the plan. */
typedef struct node {
    clf_shape shape;
    clf_metadata *metadata;
    stage *producer; /* NULL for an input */
    int input;       /* which input it is, or has its metadata from */
    bool needed;     /* by some output */
    int readers;     /* stages and outputs */
    bool kept;       /* finished by a pass of its own, and then held whole in `storage` */
    allocation storage;

    /* In the current tile: */
    clf_box region;
    placement place;
    /* In the current run: where the whole image lies on the device, if it does. */
    placement home;
    double *values;
    bool values_fresh;
} node;

/* ---- What a stage's `record` asked for ---------------------------------------------------- */

typedef enum resource_kind {
    RESOURCE_INPUT,
    RESOURCE_OUTPUT,
    RESOURCE_SCRATCH,
    RESOURCE_CONSTANTS,
    RESOURCE_STEP_WORDS, /* constants that are always passed by value */
    RESOURCE_TABLE,
} resource_kind;

typedef struct resource {
    resource_kind kind;
    int index;     /* of the port, the scratch buffer or the stage's constants */
    clf_view view; /* with type 0 for plain memory */
    size_t bytes;
    int first_launch, last_launch; /* -1 if never used */
} resource;

/* How a view reaches a kernel: clf_layout in cl/image.cl. */
typedef struct kernel_layout {
    cl_long offset, slice_pitch;
    cl_int row_pitch, origin[CLF_AXES], extent[CLF_AXES], padding;
} kernel_layout;

/* Where a launch's constants go. */
typedef enum constant_space {
    IN_ARGUMENTS,
    IN_CONSTANT_MEMORY,
    IN_GLOBAL_MEMORY,
} constant_space;

typedef struct launch {
    constant_space space;
    size_t entry, function, name; /* offsets of strings in the recording's `strings` */
    /* The function's own, and then what any steps need: their words and their side images. */
    clf_operand operands[MAX_OPERANDS + MAX_PORTS + 1];
    int own_operands;
    bool is_fused;
    size_t groups[3], local[3];
    double operations; /* as stated, or 0 */
    double work;       /* the same, or else a guess, for the progress */
    cl_kernel kernel;  /* found on first use */
} launch;

typedef struct constants {
    LIST(char) wanted, uploaded; /* a table is too large to compare, and has no `uploaded` */
    bool is_table, is_stale;
    int64_t key;
    allocation block;
} constants;

/* The boxes that one piece of a stage reads and writes. */
typedef struct piece {
    clf_box in[MAX_PORTS], out;
} piece;

typedef struct recording {
    bool valid;
    piece boxes;
    clf_view views[MAX_PORTS]; /* of the inputs */
    LIST(resource) resources;
    LIST(launch) launches;
    text strings;
    LIST(constants) constants; /* kept from one recording to the next */
    size_t constants_used;
    size_t scratch_bytes[MAX_SCRATCH];
    clf_stores stores; /* the least of the launches that take the first output */
} recording;

/* How fast one of a stage's launches went when it was last timed. */
typedef struct pace {
    cl_kernel kernel;
    double seconds_a_group;
} pace;

enum { RUNNING_VALUE = -1 };

/* A pointwise stage that is applied as a kernel stores. */
typedef struct fused_step {
    const stage *stage;
    int ports[MAX_PORTS]; /* for each of its inputs, the host's port or RUNNING_VALUE */
} fused_step;

/* What a stage or a plan does without, after failures. */
typedef struct concessions {
    bool fusion, tuning, vendor;
    uint64_t variants; /* see variant_bit */
    uint64_t budget;   /* of a plan, in place of its own; or 0 */
} concessions;

typedef struct setback {
    concessions now, settled; /* for this try, and for the last that worked */
    char *cause;              /* of the difference */
} setback;

struct stage {
    clf_stage api; /* first, so that the services can get from it to the rest */
    clf_plan *plan;
    const filter *filter;
    const filter *speaker; /* the one that the user asked for, which may have added this one */
    clf_value *values;
    node *in[MAX_PORTS], *out[MAX_PORTS];
    node *forwarded[MAX_PORTS];
    int input_count;  /* the filter's, and then the steps' side images */
    node *own_result; /* out[0] is the last step's */
    fused_step steps[MAX_STEPS];
    int step_count;
    setback setback;
    bool uses_saved_tuning;
    int *tunables, *default_tunables; /* as `record` last read them */
    clf_stage_info info;
    clf_reach reach[MAX_PORTS];
    bool tileable;
    const clf_variant *variant; /* NULL for a pointwise filter */
    recording recorded;
    LIST(pace) paces; /* by launch */

    /* The arrays that `api` points to. */
    const clf_shape *in_shapes[MAX_PORTS];
    clf_shape *out_shapes[MAX_PORTS];
    clf_reach *reaches[MAX_PORTS];
};

/* ---- Passes and plans --------------------------------------------------------------------- */

typedef struct pass_node {
    node *node;
    bool is_source; /* not computed in this pass */
    bool is_target;
    int buffer; /* which of the pass's buffers holds its region; -1 if it is always at home */
    int64_t largest[CLF_AXES]; /* of its regions */
} pass_node;

typedef struct pass_buffer {
    size_t planned_bytes;
    allocation block;
} pass_buffer;

typedef struct pass {
    LIST(stage *) stages;
    LIST(pass_node) nodes;
    bool keeps; /* its targets are kept images, not outputs */
    int64_t origin[CLF_AXES], extent[CLF_AXES], tile[CLF_AXES];
    LIST(pass_buffer) buffers;
    pass_buffer scratch[MAX_SCRATCH];
    uint64_t memory, largest_buffer;
    double work; /* of a whole tile */
} pass;

typedef struct setting {
    const char *filter, *name, *value; /* NULL for any filter */
} setting;

struct clf_plan {
    clf_context *context;
    device *device;            /* NULL for a reference plan */
    const device_facts *facts; /* likewise */
    warnings notes;
    clf_plan_options options;
    LIST(setting) tuning;
    arena memory;
    LIST(node *) nodes;
    /* Each comes after the stages that it reads from. `stages` leaves out the fused ones. */
    LIST(stage *) configured, stages;
    size_t input_count, output_count;
    const char *input_names[MAX_GRAPH_PORTS];
    node *inputs[MAX_GRAPH_PORTS], *outputs[MAX_GRAPH_PORTS];
    clf_image output_images[MAX_GRAPH_PORTS];
    LIST(pass) passes;
    clf_plan_stats stats;
    text explanation;
    setback setback;
    bool is_fitted;               /* to the device, with the stages' present choices */
    clf_box box;                  /* of a phase: the part of the output that it is fitted for */
    LIST(const char *) consulted; /* the metadata entries that stages read or set */

    /* This plan, and then, in the one that the host holds, its twins on the other devices. */
    clf_plan *team[MAX_DEVICES];
    size_t team_size;
    bool shares_tiles;
    size_t lane_count;        /* 0 unless several frames are in flight */
    clf_buffer *lane_buffers; /* for each lane's images; NULL if runs use the host's */
    frame_ring *frames;

    const filter *speaker;
    int nesting;     /* of stages that add stages */
    clf_error fault; /* the sticky error of the plugin code that is running */
};

/* plan.c */
/* Chooses kernels, fusion and tiles for one device. */
clf_status plan_fit(clf_plan *plan, bool in_tiled_passes, clf_error *err);
/* The same for all the devices that must agree with it. */
clf_status plan_refit(clf_plan *plan, clf_error *err);
void plan_summarise(clf_plan *plan);
/* Gives a phase its device, and has the next run fit it to `box`. */
clf_status plan_aim(clf_plan *plan, const clf_box *box, clf_error *err);

/* phases.c: sets the inputs and the output of a configured plan to those of its phase */
clf_status phase_select(clf_plan *plan, clf_error *err);

/* team.c, lanes.c, frames.c, reuse.c */
clf_status team_fit(clf_plan *plan, clf_error *err);
clf_status lanes_prepare(clf_plan *plan, clf_error *err);
void lanes_free(clf_plan *plan);
void frames_free(clf_plan *plan);
/* False if out of memory. */
bool plan_consult(clf_plan *plan, const char *name);

/* stage.c */
clf_status node_create(clf_plan *plan, clf_shape shape, const clf_metadata *metadata, node **made,
                       clf_error *err);
/* Adds and configures a stage. The call's inputs are plan nodes. */
clf_status stage_create(clf_plan *plan, const call *use, node **outputs, clf_error *err);
CLF_PRINTF(3, 4) void stage_fail(const stage *s, clf_status status, const char *format, ...);
/* Takes the sticky error, after plugin code has run. */
clf_status stage_outcome(const stage *s, clf_error *err);

/* recording.c */
clf_status stage_record(stage *s, const piece *boxes, clf_error *err);
/* The host's copy of an image, or NULL after a failure. It is all 1 until a run fetches it. */
const double *stage_values(stage *s, node *image);
void recording_free(recording *recorded);
clf_view builder_scratch_view(clf_builder *api, clf_type type, int64_t channels,
                              const clf_box *box);
clf_memory builder_scratch(clf_builder *api, size_t bytes);
void *builder_constants(clf_builder *api, size_t bytes, clf_memory *memory);
void *builder_table(clf_builder *api, int64_t key, size_t bytes, clf_memory *memory);
int builder_tuned(clf_builder *api, const char *name, int fallback);
void builder_launch(clf_builder *api, const clf_kernel *kernel);

/* entry.c: the text around a plugin's function */
void write_entry(text *out, const stage *s, const clf_kernel *kernel, const launch *l);
bool is_passed_by_value(const resource *used, const launch *l);

/* fusion.c: makes `stages` from `configured` */
clf_status fusion_choose(clf_plan *plan, clf_error *err);

/* steps.c. A word is one of the numbers that the steps' functions take. */
int stage_words(const stage *s);
int steps_words(const stage *host);
bool steps_mix_channels(const stage *host);
int first_side_port(const stage *host);
clf_memory steps_pack(clf_builder *builder, const stage *host);
void write_steps(text *out, const stage *host);
void record_pointwise(clf_builder *builder, const stage *s);

/* tuning.c */
clf_status tuning_parse(clf_plan *plan, const char *settings, clf_error *err);
clf_status tuning_choose_variant(stage *s, clf_error *err);
/* Whether the stage has a further variant that can run and has not failed. */
bool has_spare_variant(const stage *s);
uint64_t variant_bit(const stage *s, const clf_variant *variant);
const clf_traits *stage_traits(const stage *s);
int tuning_value(stage *s, const char *name, int fallback);

/* saved_tuning.c: the value for "variant" or a tunable, or "" */
typedef struct choice_text {
    char chars[64];
} choice_text;
choice_text saved_choice(const stage *s, const char *name);
/* The same from a list such as "variant=gpu,rows=8". */
choice_text choice_in(const char *choices, const char *name);
/* The line for just this work, or NULL. */
const tuned_case *saved_case(const stage *s);

/* regions.c */
int64_t tile_count(const pass *p, int axis);
int64_t tile_total(const pass *p);
typedef struct tile_place {
    int64_t index[CLF_AXES];
} tile_place;
/* Tiles are numbered with x fastest. */
tile_place tile_at(const pass *p, int64_t number);
/* Adds `box` to what is needed of an image. */
void region_require(node *image, const clf_box *box);
/* Adds what a stage needs of its inputs, for what is needed of its outputs. */
void regions_propagate(const stage *s);
/* Sets the regions of a pass's nodes for one tile. */
void regions_for_tile(const pass *p, const int64_t index[CLF_AXES]);
/* Cuts a node's region at the image's edges. Each part is given inside the image. */
int region_parts(const node *image, clf_box parts[MAX_PIECES]);
/* Where `part`, a box inside the image or a wrapped view, lies in the node's region. */
clf_box region_locate(const node *image, const clf_box *part);
piece stage_piece(const stage *s, const clf_box *out);

/* passes.c, sizing.c */
uint64_t plan_budget(const clf_plan *plan);
clf_status passes_choose(clf_plan *plan, bool in_tiled_passes, clf_error *err);
/* Moves an untiled phase to its new box, with its buffers and tables. False if it needs a refit. */
bool passes_follow_box(clf_plan *plan);
void passes_free(clf_plan *plan);
pass_node *pass_find(const pass *p, const node *image);
/* Assigns buffers for the pass's tile size, and adds up its memory. */
clf_status pass_measure(pass *p, clf_error *err);
/* The same, but keeps the pass's buffers, which only grow. */
clf_status pass_grow(pass *p, clf_error *err);
/* Gives the pass the largest tiles that fit, or else the smallest that there are. */
clf_status pass_fit(const clf_plan *plan, pass *p, uint64_t budget, clf_error *err);
/* Makes the tiles smaller, until about `count` of them can be worked on at once. */
void pass_cut(const clf_plan *plan, pass *p, int64_t count);
size_t box_bytes(const int64_t extent[CLF_AXES], const clf_shape *shape);

/* stream.c, slabs.c: the axis along which an image streams, and the host memory for a pass */
int stream_axis(const clf_shape *shape);
uint64_t slabs_bytes(const clf_plan *plan, const pass *p);

/* explain.c */
void plan_explain(clf_plan *plan);
/* Such as "gaussian+relu". */
typedef struct stage_label {
    char chars[256];
} stage_label;
stage_label label_stage(const stage *s);

#endif
