/* The core's services, which a plugin calls during its callbacks. This is the second half of
 * plugin.h, which includes it, and which gives the rules for threads, ownership and errors.
 */
#ifndef CLFILTER_SERVICES_H
#define CLFILTER_SERVICES_H

#include "plugin.h"

#include <stdarg.h>

#ifdef __cplusplus
extern "C" {
#endif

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
    clf_memory (*begin_rounds)(clf_builder *, int64_t);
    clf_memory (*give_up_flag)(clf_builder *, const char *);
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

/* Tells the user how to make do with less memory, as "try window=128,128" would. If work that
 * includes this stage does not fit the device however it is tiled, the error's message ends with
 * `text`, which must last as long as the stage. Call it in `configure`. */
static inline void clf_set_memory_advice(clf_stage *stage, const char *text)
{
    if (stage->size > offsetof(clf_stage, memory_advice))
        stage->memory_advice = text;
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

/* Starts a loop whose body, the launches up to clf_end_repeat, runs `count` times, from 1 to
 * 2^31 - 1. It returns memory that holds the round's number, counted from 0, which a kernel takes
 * as a `global const int` pointer. Loops do not nest. Call it in `record`.
 *
 * Scratch memory that only the body takes starts undefined in each round, and lives from its first
 * launch to its last, as it does outside loops. Any that a launch before or after the loop also
 * takes keeps its contents throughout. The host does not wait for the device after each round. */
static inline clf_memory clf_begin_rounds(clf_builder *builder, int64_t count)
{
    const clf_memory none = {0};
    if (!clf_require_service(builder->stage, offsetof(struct clf_core, begin_rounds)))
        return none;
    return builder->stage->core->begin_rounds(builder, count);
}

/* Ends the body that clf_begin_repeat or clf_begin_rounds started. Call it in `record`. */
static inline void clf_end_repeat(clf_builder *builder)
{
    if (clf_require_service(builder->stage, offsetof(struct clf_core, end_repeat)))
        builder->stage->core->end_repeat(builder);
}

/* Returns a flag with which kernels say that this variant cannot do the data at hand, as when a
 * value is too large for half precision. A kernel takes it as a `global int` pointer. The core sets
 * it to 0 before the recording's first launch, and waits to read it after the last.
 *
 * If a kernel has changed the flag, the core discards the results, and does the work again with the
 * filter's next variant, which the plan then keeps. It warns once, with `cause`, which it copies.
 * If the variant was forced or no other can run, the run fails with `cause`. A recording has one
 * such flag, so a further call must give the same cause. Call it in `record`. */
static inline clf_memory clf_give_up_flag(clf_builder *builder, const char *cause)
{
    const clf_memory none = {0};
    if (!clf_require_service(builder->stage, offsetof(struct clf_core, give_up_flag)))
        return none;
    return builder->stage->core->give_up_flag(builder, cause);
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
