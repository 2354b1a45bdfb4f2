/* The plugin ABI. A plugin describes work, and only the core calls OpenCL.
 *
 * A plugin is a shared module that exports one constant, made by CLF_PLUGIN, and links neither
 * OpenCL nor the core. Each use of a filter is a stage, for which the core calls these callbacks:
 *
 *   configure   is called once, with no device. It checks the arguments against the input shapes,
 *               and declares the output shapes and how far the filter looks. The core may also
 *               configure a trial stage, which it then discards.
 *   record      is called for each tile on each device. It asks a builder for scratch memory,
 *               constants and launches.
 *   reference   is called in place of `record` when results are checked. It computes the same
 *               filter in plain C.
 *
 * Threads. The callbacks of different stages may run at the same time, so they must keep no state
 * outside the stage. Those of one stage never do, but all devices share that stage, so only
 * `configure` should change its state. Call the functions of this header only during a callback, on
 * its thread.
 *
 * Ownership. What the core hands to a callback, including the pointer to the stage, is valid until
 * the callback returns. Only parameter values that do not vary, and memory from clf_allocate,
 * clf_load_file and clf_load_data, last as long as the stage. A plugin frees none of these. Its
 * descriptors must last as long as the module.
 *
 * Errors. After one call has failed the later ones do nothing, and the core reports the first
 * failure. So a callback needs to check only the pointers that it is about to use.
 *
 * Each array in a descriptor ends with a zeroed entry. The core learns the size of each struct from
 * CLF_PLUGIN, so a plugin keeps working when the structs grow. Hosts may include this header from
 * C++, but its macros are for plugins in C.
 */
#ifndef CLFILTER_PLUGIN_H
#define CLFILTER_PLUGIN_H

#include "arrays.h"

#include <stdarg.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CLF_PLUGIN_ABI 1

typedef struct clf_stage clf_stage;
typedef struct clf_builder clf_builder;

/* ---- Parameters and ports ----------------------------------------------------------------- */

typedef enum clf_param_type {
    CLF_PARAM_FLOAT = 1,
    CLF_PARAM_INT,
    CLF_PARAM_BOOL,
    CLF_PARAM_CHOICE,
    CLF_PARAM_TEXT,
    CLF_PARAM_FLOAT_AXES, /* x,y,z; a single number serves all axes, and omitted ones are 0 */
    CLF_PARAM_INT_AXES,
    CLF_PARAM_FLOAT_LIST,
    CLF_PARAM_INT_LIST,
    CLF_PARAM_MATRIX,  /* rows split by `/`, planes by `//` */
    CLF_PARAM_FORMULA, /* text that needs no quotes: it runs on to the next parameter */
} clf_param_type;

typedef enum clf_param_flag {
    /* This float may be a number of clf_graph_number, which changes from run to run. `configure`
     * and `can_run` see its initial value, and what they decide must hold for any other. `record`,
     * `reference` and `report` see the run's value. `record` should pass it on in an operand or in
     * clf_constants, and never in clf_table, whose contents are kept.
     *
     * The floats of a pointwise filter vary without this flag, unless `configure` reads them. */
    CLF_PARAM_VARIES = 1,
    /* This text may be data of clf_graph_data, in place of a file's name; see clf_load_data. */
    CLF_PARAM_TAKES_DATA = 2,
} clf_param_flag;

typedef struct clf_param {
    const char *name;
    clf_param_type type;
    const char *help;
    const char *fallback; /* This is the default value, as text, or NULL. */
    bool optional;        /* A parameter with no default is required, unless this is set. */
    double min, max;      /* These bound each number. If both are 0, any finite float will do. */
    const char *choices;  /* separated by `|` */
    uint64_t flags;       /* These are bits from clf_param_flag, which release 1.0 ignores. */
} clf_param;

/* This is a parameter's value in one stage. */
typedef struct clf_value {
    bool given;    /* It has a value, from the user or from a default. */
    double number; /* This also holds a truth value, or the index of a choice. */
    double axes[CLF_AXES];
    const double *list; /* This also holds a matrix, with x fastest. */
    size_t count;
    int64_t extent[CLF_AXES]; /* of a matrix */
    const char *text;
    bool is_default; /* The user left the parameter out. */
    /* The library of release 1.0 lacks this field, so read it with clf_param_node. */
    clf_node node;
} clf_value;

#define CLF_TYPE_BIT(type) (1u << (type))

/* A port is one of a filter's input or output images. */
typedef struct clf_port {
    /* An input may have the name of a parameter. `name=@image` then sets the port, and any other
     * value sets the parameter. */
    const char *name;
    const char *help;
    bool optional;
    /* These are CLF_TYPE_BITs, or CLF_ALL_TYPES. 0 means all but the 32-bit integers. The core
     * converts those to f32 for an input that does not list them. */
    unsigned types;
    int64_t min_channels, max_channels; /* 0 for no limit */
} clf_port;

/* Every filter with a window lists these two parameters, which clf_stage_border reads. */
// clang-format off
#define CLF_BORDER_PARAMS                                                                          \
    {.name = "border", .type = CLF_PARAM_CHOICE, .help = "what lies beyond the image's edge",      \
     .fallback = "mirror", .choices = "mirror|reflect|nearest|wrap|constant"},                     \
    {.name = "value", .type = CLF_PARAM_FLOAT, .help = "the sample value of a constant border",    \
     .fallback = "0"}
// clang-format on

/* ---- Stages ------------------------------------------------------------------------------- */

typedef enum clf_access {
    /* Each output may depend on all of this input. The core finishes the input first, in a pass
     * of its own. If every input is like this, the stage is never cut into tiles. */
    CLF_ACCESS_WHOLE,
    /* An output box depends on the input box that the other fields of clf_reach describe. */
    CLF_ACCESS_WINDOW,
    /* The input is needed whole, and is a small image that `record` reads on the host, from the
     * builder's `values`. */
    CLF_ACCESS_VALUES,
} clf_access;

/* Returns a box that holds all input positions on which the output box `out` depends, for
 * clf_set_box_reach. The core cuts the result to the input's edges. A larger `out` must give a box
 * that holds the smaller one's. Any thread may call this at any time, so it must read nothing but
 * its arguments, and call no function of this header. */
typedef clf_box clf_box_reach(const void *context, const clf_box *out);

/* A reach says which part of an input a part of the output depends on.
 *
 * Along each axis, output positions [a, b) depend on the input positions from
 * floor(a * step / divisor) + offset - halo up to ceil(b * step / divisor) + offset + halo. */
typedef struct clf_reach {
    clf_access access;
    int64_t halo[CLF_AXES], offset[CLF_AXES];
    int64_t step[CLF_AXES], divisor[CLF_AXES]; /* 0 means 1 */
    bool wraps;                                /* The halo continues on the image's far side. */
    /* The library of release 1.0 lacks the fields from here on, and has no `warn` in its clf_core.
     * Along an axis that `reverses`, the input positions above count from the input's far end. */
    bool reverses[CLF_AXES];
    /* If this is set, [a, b) for each axis of the input lies along that `output_axis`. All arrays
     * here are indexed by the input's axes. */
    bool transposes;
    int output_axis[CLF_AXES];
    /* clf_set_box_reach sets these, which then take the place of all fields but `access`. */
    clf_box_reach *box_reach;
    const void *context;
    /* The stage needs this input only to agree with its other tiles. If the stage is computed in
     * one piece, the core may leave the input unmade, and its view is then NULL. */
    bool only_for_tiles;
} clf_reach;

/* This describes the image at one port of a stage. Its type is 0 if an optional input is not
 * connected. */
typedef struct clf_shape {
    clf_type type;
    int64_t extent[CLF_AXES], channels;
    int rank; /* 1, 2 or 3 */
    double spacing[CLF_AXES], origin[CLF_AXES];
    clf_node node;
} clf_shape;

struct clf_stage {
    size_t size;
    const struct clf_core *core;
    /* These are indexed by port. Each output starts as a copy of the first input, with its
     * metadata. */
    const clf_shape *const *in;
    clf_shape *const *out;
    /* `configure` sets the remaining fields. */
    clf_reach *const *reach;     /* by input port */
    int64_t alignment[CLF_AXES]; /* Output tiles start on multiples of this; 0 means 1. */
    void *state;                 /* The other callbacks can read the plugin's data here. */
    /* These are for a pointwise filter, and must last as long as the stage. Its function gets the
     * numbers as `clf_numbers`. There are at most 64. All stages of the filter have as many, unless
     * they have `generated` code. */
    const float *numbers;
    size_t number_count;
    const char *generated; /* This OpenCL C follows the source, and may define the function. */
};

/* ---- Recording ---------------------------------------------------------------------------- */

/* The traits are what a plugin may know of the device. */
typedef struct clf_traits {
    size_t size;
    bool is_cpu;
    int compute_units;
    int lanes; /* A CPU's vector holds so many floats: 4, 8 or 16. It is 1 on other devices. */
    size_t max_group_size, local_bytes, constant_bytes;
    int nvidia_capability; /* such as 90 for compute capability 9.0; 0 for other vendors */
    const char *name, *extensions;
    /* A work-item should keep fewer than about 100 values at a time, or they spill to memory. The
     * library of release 1.0 lacks this field, which `size` shows. */
    bool has_few_registers;
} clf_traits;

/* A view is a box of an image in device memory, with interleaved channels. An input's view holds
 * all that the output's view depends on, so a kernel applies the border rule at the view's own
 * edges and need not know about tiles. */
typedef struct clf_view {
    int id;
    clf_type type;
    int64_t channels;
    clf_box box;
} clf_view;

/* This is a handle of constants or scratch memory, to pass to a kernel with CLF_MEMORY. */
typedef struct clf_memory {
    int id;
} clf_memory;

/* A builder takes down what `record` asks for, to compute the views in `out`. */
struct clf_builder {
    size_t size;
    const clf_stage *stage;
    const clf_traits *traits;
    const clf_view *const *in, *const *out; /* by port; NULL if not connected */
    /* For each input port with CLF_ACCESS_VALUES, these are the samples, with the channels fastest
     * and then x. The core also records outside runs, to size its buffers. The samples
     * are then all 1, or those of an earlier run. */
    const double *const *values;
    int variant;          /* which of the filter's variants this is */
    clf_type stored_type; /* of the first output, after any stages that are fused into this one */
};

typedef enum clf_operand_kind {
    CLF_OPERAND_VIEW = 1, /* clf_image */
    CLF_OPERAND_MEMORY,   /* a `global` pointer to scratch, or a CLF_READ_ONLY one to constants */
    CLF_OPERAND_LOCAL,    /* a `local` pointer to `number` bytes */
    CLF_OPERAND_INT,
    CLF_OPERAND_FLOAT,
    CLF_OPERAND_BORDER, /* clf_border, with `id` as its mode */
} clf_operand_kind;

/* An operand is an argument of a kernel's function. Make one with the macros below. */
typedef struct clf_operand {
    clf_operand_kind kind;
    int id;
    double number;
} clf_operand;

#define CLF_VIEW(view)     ((clf_operand){CLF_OPERAND_VIEW, (view).id, 0})
#define CLF_MEMORY(memory) ((clf_operand){CLF_OPERAND_MEMORY, (memory).id, 0})
#define CLF_LOCAL(bytes)   ((clf_operand){CLF_OPERAND_LOCAL, 0, (double)(bytes)})
#define CLF_INT(number)    ((clf_operand){CLF_OPERAND_INT, 0, (double)(number)})
#define CLF_FLOAT(number)  ((clf_operand){CLF_OPERAND_FLOAT, 0, (double)(number)})
#define CLF_BORDER(border) ((clf_operand){CLF_OPERAND_BORDER, (border).mode, (border).value})

/* This is a macro that the kernel's source sees. */
typedef struct clf_define {
    const char *name;
    int64_t value;
} clf_define;

/* These make the arrays of a clf_kernel, with the zeroed entry at the end. */
#define CLF_OPERANDS(...) ((const clf_operand[]){__VA_ARGS__, {0}})
#define CLF_DEFINES(...)  ((const clf_define[]){__VA_ARGS__, {0}})

/* This says how a kernel writes the stage's output, which decides what the core can fuse into it.
 */
typedef enum clf_stores {
    /* The core guesses. It assumes CLF_STORES_SAMPLES if only one launch takes the output and none
     * of the plugin's sources uses an image's `data` field. Otherwise it assumes CLF_STORES_BITS.
     */
    CLF_STORES_UNSTATED,
    /* The kernel writes in any way, and may read the output too. Nothing is fused into it. */
    CLF_STORES_BITS,
    /* The kernel writes only with clf_write, clf_store and their kin, and never reads the output.
     */
    CLF_STORES_SAMPLES,
    /* The kernel writes whole pixels through clf_finish_pixel, so stages that mix channels fuse
       too. */
    CLF_STORES_PIXELS,
} clf_stores;

/* This describes a launch of an OpenCL C function, for which the core writes the `kernel` entry
 * point. Each combination of defines, group size, sample types and channel counts is compiled once.
 * The core may cut a launch between any two work-groups, so keep each of them short. */
typedef struct clf_kernel {
    const char *source, *function;
    const clf_operand *operands;
    const clf_define *defines;
    /* These are the work-groups in each dimension, and the work-items in a group; 0 means 1. With
     * no groups at all, one work-item runs for each sample of the stage's first output, and finds
     * it with clf_work_site. The core then lowers the first group size if the device needs that. */
    int64_t groups[3];
    int group_size[3];
    const char *label; /* This tells launches of one function apart in a profile, or is NULL. */
    /* This is a rough count of the whole launch's arithmetic operations, or 0. The core uses it to
     * estimate the progress, and to keep parts of the launch short where groups differ in cost. */
    double operations;
    /* This is OpenCL C that the plugin wrote for this stage, or NULL. It follows the source. */
    const char *generated;
    clf_stores stores;
} clf_kernel;

/* ---- Descriptors -------------------------------------------------------------------------- */

/* A variant is one way to compute a filter. The core takes the first that can run and is meant for
 * the device, or else the first that can run. */
typedef struct clf_variant {
    const char *name;
    void (*record)(clf_builder *builder);
    bool for_cpu, for_gpu;
    bool (*can_run)(const clf_stage *stage, const clf_traits *traits); /* NULL for always */
    double tolerance; /* Its arithmetic adds this to the examples' tolerance. */
} clf_variant;

/* A tunable is a choice that changes the speed but not the result. */
typedef struct clf_tunable {
    const char *name, *help;
    int candidates[8]; /* positive; unused ones are 0 */
} clf_tunable;

/* An example gives arguments that clfilter-check tests, and that the help text shows. */
typedef struct clf_example {
    const char *args;
    int rank;     /* 3 to run it on volumes; 0 means 2 */
    int channels; /* 0 for any */
    /* This much error is allowed, as a share of the largest result. 0 allows only float rounding.
     */
    double tolerance;
    /* The filter looks past its halo, at samples that weigh less than the tolerance. */
    bool long_tail;
    /* If `args` connects an input to @side, that image has these extents. 0 means the main image's.
     */
    int64_t side_extent[CLF_AXES];
    /* The test images' samples lie in this range. If both are 0, the range suits the type. */
    double min_sample, max_sample;
} clf_example;

/* This is one OpenCL C file that is embedded in the plugin. */
typedef struct clf_source {
    const char *name, *text;
} clf_source;

typedef enum clf_filter_flag {
    /* The filter is a helper that other filters add as a stage. Lists and manuals leave it out, but
     * it still runs when a pipeline names it. */
    CLF_FILTER_INTERNAL = 1,
    /* The core adds this filter before a further input that is stored in another orientation than
     * the first. Its parameter `axes` gives the input's axis, from 1, for each of the output's x, y
     * and z, and is negative to flip it. It updates CLF_WORLD_TRANSFORM to match. */
    CLF_FILTER_REORIENTS = 2,
} clf_filter_flag;

/* A descriptor is all that the core knows of a filter. */
typedef struct clf_filter {
    const char *name, *summary;
    const char *notes; /* longer help, such as what NaN and infinity do */
    const clf_param *params;
    const clf_port *inputs, *outputs; /* NULL for one port that takes anything */

    void (*configure)(clf_stage *stage);

    /* Give one of the next three fields, or `stencil` or `on_host`, to say how the filter is
     * computed. A filter that forwards its outputs to other filters needs none. */
    void (*record)(clf_builder *builder);
    const clf_variant *variants;
    /* A pointwise filter names the source that defines `float NAME(float value, NAME_params p)`.
     * The core declares that struct, with the filter's number, truth and choice parameters, a
     * float for each further input, the value's `clf_channel` out of `clf_channels`, and its
     * `int3 clf_position` within `clf_extent`. A further input has the first one's channels, or
     * one. The inputs have the same extents, except that an extent of 1 is broadcast as in NumPy.
     * The output then starts as a copy of the largest, with the first one's type and channels, and
     * `reference` gets inputs that are broadcast already. */
    const char *pointwise;

    const clf_tunable *tunables;
    void (*reference)(const clf_stage *stage, const clf_array *in, const clf_array *out);
    const clf_example *examples;
    /* This sees the first output in each run, to tell the user of it with clf_note. It is meant for
     * a statistic: the stage must declare no window, and the output must be small. */
    void (*report)(const clf_stage *stage, const double *samples);
    /* If this is set, the pointwise function is `void NAME(float *pixel, NAME_params p)`, and
     * changes all of a pixel's channels, at most 16, in place. The filter has one input. */
    bool mixes_channels;
    /* These are bits from clf_filter_flag. A plugin of release 1.0 has none. */
    uint64_t flags;
    /* A stencil names the source that defines one function, which reads its neighbours by offset.
     * `configure` declares how far with clf_set_window. docs/plugins.md gives the function's form.
     */
    const char *stencil;
    /* This computes the stage on the host, for work that is small or must be done in order. The
     * images are whole, by port, with the channels fastest and then x, and in their own types. */
    void (*on_host)(const clf_stage *stage, const void *const *in, void *const *out);
} clf_filter;

typedef struct clf_plugin_info {
    uint32_t abi;
    uint32_t size, filter_size, param_size, port_size, variant_size, tunable_size, example_size;
    uint32_t kernel_size;
    const clf_source *sources;
    const clf_filter *const *filters;
} clf_plugin_info;

/* Exports a plugin's filters, given as pointers. clfilter-embed makes clf_sources. */
#define CLF_PLUGIN(...)                                                                            \
    extern const clf_source clf_sources[];                                                         \
    CLF_EXPORT const clf_plugin_info clf_plugin = {                                                \
        .abi = CLF_PLUGIN_ABI,                                                                     \
        .size = sizeof(clf_plugin_info),                                                           \
        .filter_size = sizeof(clf_filter),                                                         \
        .param_size = sizeof(clf_param),                                                           \
        .port_size = sizeof(clf_port),                                                             \
        .variant_size = sizeof(clf_variant),                                                       \
        .tunable_size = sizeof(clf_tunable),                                                       \
        .example_size = sizeof(clf_example),                                                       \
        .kernel_size = sizeof(clf_kernel),                                                         \
        .sources = clf_sources,                                                                    \
        .filters = (const clf_filter *const[]){__VA_ARGS__, NULL},                                 \
    }

/* ---- The core's services ------------------------------------------------------------------ */

/* Reads the file at `path` for clf_load_file, and returns what it made of it, in memory from
 * clf_allocate. On failure it calls clf_fail and returns NULL. */
typedef const void *clf_file_decoder(const clf_stage *stage, const char *path);

/* Works as a clf_file_decoder does, for clf_load_data. `name` is for messages, such as "@weights".
 * The bytes are aligned for any type, and last as long as the result, which may point into them. */
typedef const void *clf_data_decoder(const clf_stage *stage, const char *name, const void *data,
                                     size_t bytes);

/* Folds `count` pixels of a reduction's partial result into as many of its total, for
 * clf_set_reduction. Both have the output's type and channels. `state` is the stage's. The parts
 * come in any order and on any thread, so this must not depend on the order beyond rounding, must
 * read nothing but its arguments, and must call no function of this header. */
typedef void clf_merge(const void *state, void *total, const void *part, size_t count);

/* Tells the user, with clf_note, of what kernels have left in scratch memory, for
 * clf_report_scratch. `data` is a copy of that memory, which lasts until this returns. */
typedef void clf_scratch_report(const clf_stage *stage, const void *data);

/* A plugin reaches the core through this table. Call it through the functions below. */
struct clf_core {
    size_t size;
    const clf_value *(*param)(const clf_stage *, const char *);
    void (*fail)(const clf_stage *, clf_status, const char *, va_list);
    void *(*allocate)(const clf_stage *, size_t, size_t);
    const void *(*get_metadata)(const clf_stage *, int, const char *, size_t *);
    void (*set_metadata)(clf_stage *, int, const char *, const void *, size_t);
    clf_node (*add_stage)(clf_stage *, const char *, clf_node, const clf_arg *, size_t);
    void (*connect)(clf_stage *, int, clf_node);
    void (*forward)(clf_stage *, int, clf_node);
    clf_view (*scratch_view)(clf_builder *, clf_type, int64_t, const clf_box *);
    clf_memory (*scratch)(clf_builder *, size_t);
    void *(*constants)(clf_builder *, size_t, clf_memory *);
    int (*tuned)(clf_builder *, const char *, int);
    void (*launch)(clf_builder *, const clf_kernel *);
    void *(*table)(clf_builder *, int64_t, size_t, clf_memory *);
    void (*note)(const clf_stage *, const char *, va_list);
    bool (*layer)(const clf_stage *, int, const char *, const clf_layer *, clf_layer *);
    /* These are clf_samples_to_double and clf_samples_from_double of clfilter.h. */
    void (*to_double)(clf_type, const void *, double *, size_t);
    void (*from_double)(clf_type, const double *, void *, size_t);
    const void *(*load_file)(clf_stage *, const char *, const char *, clf_file_decoder *);
    void (*warn)(const clf_stage *, const char *, va_list);
    const void *(*load_data)(clf_stage *, const char *, const char *, clf_data_decoder *);
    bool (*layer_at)(const clf_stage *, int, size_t, clf_layer *);
    void (*use_channels)(clf_stage *, int, const int64_t *, size_t);
    void (*replace_channels)(clf_stage *, const int64_t *, size_t);
    void (*share_tables)(clf_builder *, const void *);
    void (*reduce)(clf_stage *, const bool *, clf_merge *);
    clf_memory (*begin_repeat)(clf_builder *, int64_t);
    void (*end_repeat)(clf_builder *);
    void (*report_scratch)(clf_builder *, clf_memory, clf_scratch_report *);
};

/* Returns the value of one of the filter's parameters. It lasts as long as the stage, or only for
 * this callback if it varies. A name that the descriptor does not list fails the stage, and gives
 * an empty value. */
static inline const clf_value *clf_param_value(const clf_stage *stage, const char *name)
{
    return stage->core->param(stage, name);
}

/* Returns a parameter's number, its truth value as 0 or 1, or the index of its choice. */
static inline double clf_number(const clf_stage *stage, const char *name)
{
    return clf_param_value(stage, name)->number;
}

/* Returns the node of the named number or data that a parameter was given, or 0 if it has a plain
 * value. To pass the parameter on, give clf_add_stage that node in clf_arg.image. */
static inline clf_node clf_param_node(const clf_stage *stage, const char *name)
{
    const bool has_nodes = stage->core->size > offsetof(struct clf_core, load_data);
    return has_nodes ? clf_param_value(stage, name)->node : 0;
}

/* Fails the stage, from any callback. The callback should then return. The core puts the
 * filter's name before the message. */
CLF_PRINTF(3, 4)
static inline void clf_fail(const clf_stage *stage, clf_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    stage->core->fail(stage, status, format, args);
    va_end(args);
}

/* Tells the user of something that the filter chose or found. Call it in `configure`, `on_host`
 * or a report. */
CLF_PRINTF(2, 3) static inline void clf_note(const clf_stage *stage, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    stage->core->note(stage, format, args);
    va_end(args);
}

/* Warns the user that the result may not be what was meant. Call it in `configure`. In another
 * callback, or with the library of release 1.0, the message becomes a note. */
CLF_PRINTF(2, 3) static inline void clf_warn(const clf_stage *stage, const char *format, ...)
{
    const struct clf_core *core = stage->core;
    va_list args;
    va_start(args, format);
    (core->size > offsetof(struct clf_core, warn) ? core->warn : core->note)(stage, format, args);
    va_end(args);
}

/* Finds a layer of an input, as clf_image_layer in clfilter.h does, and returns whether there is
 * one. If `beside` is NULL, a layer that is not found also fails the stage. */
static inline bool clf_input_layer(const clf_stage *stage, int port, const char *names,
                                   const clf_layer *beside, clf_layer *layer)
{
    return stage->core->layer(stage, port, names, beside, layer);
}

/* Fails the stage, and returns false, if the library is older than the service at this offset in
 * clf_core. The functions below that have no fallback for release 1.0 call it. */
static inline bool clf_require_service(const clf_stage *stage, size_t offset)
{
    if (stage->core->size <= offset)
        clf_fail(stage, CLF_ERROR_PLUGIN, "it needs a newer release of clfilter");
    return stage->core->size > offset;
}

/* Gives an input's layer number `index`, counted from 0 in the order of the channels, and returns
 * whether there is one. An image whose channels have no names has one layer. */
static inline bool clf_input_layer_at(const clf_stage *stage, int port, size_t index,
                                      clf_layer *layer)
{
    return clf_require_service(stage, offsetof(struct clf_core, layer_at)) &&
           stage->core->layer_at(stage, port, index, layer);
}

/* Returns zeroed memory for `count` items, which the core frees with the stage. If out of
 * memory, it fails the stage and returns NULL. */
static inline void *clf_allocate(const clf_stage *stage, size_t count, size_t size)
{
    return stage->core->allocate(stage, count, size);
}

/* Returns the decoded contents of a file, such as a network's weights, or NULL after failing the
 * stage. Call it in `configure`.
 *
 * The context keeps the result. It calls `decode` again if the file has changed, or may have
 * because it is only moments old, or if an unused result was dropped to save memory. All stages
 * that give the same `path` and `format` share the result, so it must not be written to, and
 * `format` must name its layout in memory, as "myplugin.table.1" would. The result stays valid as
 * long as the stage. `decode` must therefore not depend on the stage's parameters or images. */
static inline const void *clf_load_file(clf_stage *stage, const char *path, const char *format,
                                        clf_file_decoder *decode)
{
    if (stage->core->size > offsetof(struct clf_core, load_file))
        return stage->core->load_file(stage, path, format, decode);
    return decode(stage, path); /* The library of release 1.0 keeps nothing. */
}

/* Works as clf_load_file does, for the data that the parameter `name` was given. Call it only if
 * the parameter has CLF_PARAM_TAKES_DATA and clf_param_node gives a node. All stages whose data has
 * the same bytes, and that give the same `format`, share the result. */
static inline const void *clf_load_data(clf_stage *stage, const char *name, const char *format,
                                        clf_data_decoder *decode)
{
    return stage->core->load_data(stage, name, format, decode);
}

/* Returns an entry of an input's metadata, or NULL, and gives its size unless `bytes` is NULL.
 * The value belongs to the core. The plan is then not reused for inputs in which this entry
 * differs. */
static inline const void *clf_input_metadata(const clf_stage *stage, int port, const char *name,
                                             size_t *bytes)
{
    return stage->core->get_metadata(stage, port, name, bytes);
}

/* Sets an entry of an output's metadata to a copy of `value`, or removes it if `value` is NULL.
 * Call it in `configure`. */
static inline void clf_output_metadata(clf_stage *stage, int port, const char *name,
                                       const void *value, size_t bytes)
{
    stage->core->set_metadata(stage, port, name, value, bytes);
}

/* Adds a stage of another filter, and returns the node of its result, or 0 if no such filter is
 * installed. `source` is an input's node or an earlier result of this function. The arguments
 * are copied. Call it in `configure`, and pass the result to clf_connect or clf_forward. */
static inline clf_node clf_add_stage(clf_stage *stage, const char *filter, clf_node source,
                                     const clf_arg *args, size_t arg_count)
{
    return stage->core->add_stage(stage, filter, source, args, arg_count);
}

/* Feeds the result of an added stage, such as a statistic of the whole image, to one of this
 * stage's input ports. Call it in `configure`. */
static inline void clf_connect(clf_stage *stage, int input_port, clf_node node)
{
    stage->core->connect(stage, input_port, node);
}

/* Makes the result of an added stage one of this stage's outputs. A stage forwards all of its
 * outputs or none, and if it does, its `record` is never called. Call it in `configure`. */
static inline void clf_forward(clf_stage *stage, int output_port, clf_node node)
{
    stage->core->forward(stage, output_port, node);
}

/* Narrows the image at an input port to `count` of its channels, in the order given and with none
 * twice. From then on the port's shape, node, channel names and views are those of the narrow
 * image, and the other channels go to the device only if something else needs them there. The
 * outputs stay as they are. Call it in `configure`. */
static inline void clf_use_channels(clf_stage *stage, int port, const int64_t *channels,
                                    size_t count)
{
    if (clf_require_service(stage, offsetof(struct clf_core, use_channels)))
        stage->core->use_channels(stage, port, channels, count);
}

/* Declares that the stage changes only `count` channels of its first input, and lets the core pass
 * the others through with their bits unchanged. The channels are numbered as they were before any
 * clf_use_channels, and none may come twice.
 *
 * The first output gets `count` channels, which replace those in the order given. It must keep the
 * input's type and extents. Its metadata still describes all channels, as later stages see them.
 * Call it in `configure`, but not for a pointwise filter. */
static inline void clf_replace_channels(clf_stage *stage, const int64_t *channels, size_t count)
{
    if (clf_require_service(stage, offsetof(struct clf_core, replace_channels)))
        stage->core->replace_channels(stage, channels, count);
}

/* Returns the border that the user chose. The filter must list CLF_BORDER_PARAMS. */
static inline clf_border clf_stage_border(const clf_stage *stage)
{
    const clf_border border = {(int32_t)clf_number(stage, "border"),
                               (float)clf_number(stage, "value")};
    return border;
}

/* Declares that each output sample depends only on the input within `halo` of the same position,
 * which lets the core cut the stage into tiles. Call it in `configure`. */
static inline void clf_set_window(clf_stage *stage, int port, const int64_t halo[CLF_AXES],
                                  clf_border border)
{
    clf_reach *reach = stage->reach[port];
    reach->access = CLF_ACCESS_WINDOW;
    reach->wraps = border.mode == CLF_WRAP;
    for (int axis = 0; axis < CLF_AXES; axis++)
        reach->halo[axis] = halo[axis];
}

/* Declares that an output box depends on the input box that `box_reach` returns, as in a rotation,
 * which lets the core cut the stage into tiles. `context` must last as long as the stage. Call it
 * in `configure`.
 *
 * The view of this input then has edges that are not the image's. So the box must hold the samples
 * that the border rule leads to, and the kernel applies that rule at the image's own edges. */
static inline void clf_set_box_reach(clf_stage *stage, int port, clf_box_reach *box_reach,
                                     const void *context)
{
    if (!clf_require_service(stage, offsetof(struct clf_core, reduce)))
        return;
    stage->reach[port]->access = CLF_ACCESS_WINDOW;
    stage->reach[port]->box_reach = box_reach;
    stage->reach[port]->context = context;
}

/* Declares that the stage's one output sums up its first input along the axes that `along` marks,
 * as a projection or a histogram does. Along those axes the output may have any extents, and along
 * the others it has the input's. Call it in `configure`.
 *
 * The core may cut the input into boxes, which start on multiples of the stage's `alignment`.
 * `record` then computes the partial result of the box in its input's view, just as if that were
 * the whole image. Its output's view is whole along the marked axes. The core joins the partial
 * results of all tiles, devices and processes with `merge`. A further input is read whole, or
 * through a window, which then follows the first input's box.
 *
 * No stage is fused into a reduction. If the total still needs work, such as the division of a sum
 * by a count, a later stage does that. */
static inline void clf_set_reduction(clf_stage *stage, const bool along[CLF_AXES], clf_merge *merge)
{
    if (clf_require_service(stage, offsetof(struct clf_core, reduce)))
        stage->core->reduce(stage, along, merge);
}

/* Asks for a temporary image on the device, for one launch to write and a later one to read.
 * Call it in `record`.
 *
 * Scratch memory belongs to the core. It starts undefined, and lives from the first launch that
 * takes it to the last. The core sizes it for the largest tile, so a smaller tile must not ask
 * for more. */
static inline clf_view clf_scratch_view(clf_builder *builder, clf_type type, int64_t channels,
                                        clf_box box)
{
    return builder->stage->core->scratch_view(builder, type, channels, &box);
}

/* Asks for scratch memory as clf_scratch_view does, as plain bytes. A kernel takes it as a
 * `global` pointer. Call it in `record`. */
static inline clf_memory clf_scratch(clf_builder *builder, size_t bytes)
{
    return builder->stage->core->scratch(builder, bytes);
}

/* Asks for read-only data of any size for kernels, and gives its handle in `memory`. Call it in
 * `record`. It returns zeroed memory of the core's, which must be filled before the next call on
 * the builder, or NULL after a failure.
 *
 * The core uploads the data only when it changes, to the fastest address space that has room. A
 * kernel declares its pointer with CLF_READ_ONLY. */
static inline void *clf_constants(clf_builder *builder, size_t bytes, clf_memory *memory)
{
    return builder->stage->core->constants(builder, bytes, memory);
}

/* Asks for read-only data as clf_constants does, but for large data that stays the same from
 * tile to tile, such as weights. A kernel takes it as a `global const` pointer. Call it in
 * `record`.
 *
 * It returns NULL, with a valid handle, if there is nothing to fill in. That is so when the
 * stage's previous recording on this device asked at the same point for the same `key` and size,
 * because the data is then still there. */
static inline void *clf_table(clf_builder *builder, int64_t key, size_t bytes, clf_memory *memory)
{
    return builder->stage->core->table(builder, key, bytes, memory);
}

/* Says that the tables asked for from here on are made from `source`, such as a network, which is
 * only compared as a pointer. If this recording has named the same source before, clf_table gives
 * the tables that it gave then, in the same order, wherever the key and the size agree. So a
 * network that runs several times has its weights on the device once. NULL ends the sharing. Call
 * it in `record`. */
static inline void clf_share_tables(clf_builder *builder, const void *source)
{
    const struct clf_core *core = builder->stage->core;
    if (core->size > offsetof(struct clf_core, share_tables))
        core->share_tables(builder, source);
}

/* Returns the candidate that the user or the tuning file chose for one of the filter's tunables,
 * or else `fallback`. Call it in `record`. */
static inline int clf_tuned(clf_builder *builder, const char *name, int fallback)
{
    return builder->stage->core->tuned(builder, name, fallback);
}

/* Adds a launch, which runs after those that were added before it. The core copies all that
 * `kernel` points to. Call it in `record`. */
static inline void clf_launch(clf_builder *builder, const clf_kernel *kernel)
{
    builder->stage->core->launch(builder, kernel);
}

/* Starts a loop, whose body is the launches up to clf_end_repeat, and returns its flag. A kernel
 * takes the flag as a `global int` pointer. The core sets the flag to 0 before each round, and runs
 * another round if a kernel has changed it. The run fails if the flag is still set after
 * `max_rounds`. Loops do not nest. Call it in `record`.
 *
 * Scratch memory that the body takes keeps its contents from round to round. The host waits for the
 * device after each round, so a round should do much work. */
static inline clf_memory clf_begin_repeat(clf_builder *builder, int64_t max_rounds)
{
    const clf_memory none = {0};
    if (!clf_require_service(builder->stage, offsetof(struct clf_core, begin_repeat)))
        return none;
    return builder->stage->core->begin_repeat(builder, max_rounds);
}

/* Ends the body of the loop that clf_begin_repeat started. Call it in `record`. */
static inline void clf_end_repeat(clf_builder *builder)
{
    if (clf_require_service(builder->stage, offsetof(struct clf_core, end_repeat)))
        builder->stage->core->end_repeat(builder);
}

/* Has `report` called with the contents of some small scratch memory, such as a count, after the
 * last launch of this recording. That happens for each tile, and only in runs that give notes. Call
 * it in `record`, at most once, after a launch has taken the memory. */
static inline void clf_report_scratch(clf_builder *builder, clf_memory scratch,
                                      clf_scratch_report *report)
{
    if (clf_require_service(builder->stage, offsetof(struct clf_core, report_scratch)))
        builder->stage->core->report_scratch(builder, scratch, report);
}

/* Returns the number of samples in one row of a view, with all its channels. */
static inline int64_t clf_row_samples(const clf_view *view)
{
    return view->box.extent[CLF_X] * view->channels;
}

/* Returns the local memory that a kernel for CPUs may plan on. The driver keeps some for itself. */
static inline int64_t clf_cpu_local_bytes(const clf_traits *traits)
{
    return (int64_t)traits->local_bytes / 8 * 7;
}

/* Returns the local memory that a kernel for GPUs may plan on. It is at most 48 KiB, so that
 * such a kernel has a GPU's tile sizes even when it is checked on a CPU. */
static inline int64_t clf_gpu_local_bytes(const clf_traits *traits)
{
    return clf_min((int64_t)traits->local_bytes, 48 << 10);
}

#ifdef __cplusplus
}
#endif

#endif
