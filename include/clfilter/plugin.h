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
 * `configure` should change its state. The functions that a plugin calls are in services.h, which
 * this header includes. Call them only during a callback, on its thread.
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
 * its arguments, and call no function of services.h. */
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
    /* Set this with clf_set_memory_advice, because older libraries lack the field. */
    const char *memory_advice;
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
    /* Only the first output is sure to exist. The arguments decide whether the others do, and a
     * plan that needs a missing one fails. So a host uses those only if its user names them. */
    CLF_FILTER_MAY_LACK_OUTPUTS = 4,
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

#ifdef __cplusplus
}
#endif

/* The services need the types above. */
#include "services.h"

#endif
