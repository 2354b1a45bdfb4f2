/* What the files of this folder share in order to make a model. */
#ifndef CLF_MODEL_INTERNAL_H
#define CLF_MODEL_INTERNAL_H

#include "base/space.h"
#include "model.h"

/* A model builder holds a model while it is being made, and is the only way to change one. */
typedef struct model_builder {
    model *model;
    const model_options *options;
    const registry *filters;
    LIST(stage *) stages; /* These move into the model when it is finished. */
    /* A trial stage is configured only to learn its reaches, and nobody hears what it says. */
    bool is_trial;
    warnings notes, sink;
    /* The user has been told that these two inputs may lie apart. */
    bool has_warned[MAX_GRAPH_PORTS][MAX_GRAPH_PORTS];
    bool has_warned_of_alpha;
    /* This is the innermost of the pipeline files whose stages are being added, or NULL. */
    const struct open_pipeline *pipeline;
} model_builder;

/* ---- configure.c -------------------------------------------------------------------------- */

/* Adds a node with a copy of `metadata`. */
clf_status add_node(model_builder *b, clf_shape shape, const clf_metadata *metadata, node **added,
                    clf_error *err);

/* Adds a stage for a call whose inputs are nodes of the model, and runs its `configure`. `outputs`
 * receives the nodes that hold its results. */
clf_status add_stage(model_builder *b, const call *use, const node **outputs, clf_error *err);

/* Works as add_stage does, for a stage that the `configure` of `parent` adds. */
clf_status add_stage_within(plugin_call *parent, const call *use, const node **outputs,
                            clf_error *err);

/* Replaces an image of 32-bit integers by its conversion to f32, unless its type is among the
 * CLF_TYPE_BITs of `known_types`. */
clf_status hide_int32(model_builder *b, unsigned known_types, const node **image, clf_error *err);

/* ---- filter_files.c ----------------------------------------------------------------------- */

/* Does the work of `configure` for a stencil file or a pipeline file. */
void configure_filter_file(model_builder *b, plugin_call *pc);

/* ---- contract.c --------------------------------------------------------------------------- */

/* Fails the callback if an input has a type or a channel count that its port does not take. */
void check_inputs(plugin_call *pc);

/* Returns a copy of a plugin's list of an image's channels. It fails the callback, and returns an
 * empty list, unless there are some, each exists and none comes twice. */
channel_list check_channel_list(plugin_call *pc, const node *image, const int64_t *channels,
                                size_t count);

/* Fails the callback if a stage that replaces channels has an output that cannot stand for them. */
void check_replacement(plugin_call *pc, channel_list replaced);

/* Fails the callback if what `configure` has declared breaks the plugin contract. */
void check_declarations(plugin_call *pc);

/* ---- broadcast.c -------------------------------------------------------------------------- */

/* Returns the first of a stage's inputs that has the most pixels. */
const node *largest_input(const wiring *ports);

/* Returns the shape of a pointwise stage's result, which has the first input's type and channels.
 */
clf_shape broadcast_shape(const wiring *ports);

/* Fails the callback unless the inputs of a pointwise stage can be broadcast to one size. */
void check_broadcast(plugin_call *pc);

/* Returns whether a stage is pointwise, and has inputs whose extents differ. */
bool stage_broadcasts(const stage *s);

/* ---- same_space.c ------------------------------------------------------------------------- */

/* Returns whether a further input is stored in another orientation than the first, and if so gives
 * the turn that it needs. */
bool find_turn(const model_builder *b, const node *first, const node *other, turn *needed);

/* Makes the call that turns an image. Its filter is NULL if none that can is installed. */
clf_status bind_turn(model_builder *b, const node *image, const turn *needed, call *use,
                     clf_error *err);

/* Returns whether a trial stage, which had a turned image at `port`, needs it turned. */
bool keeps_turn(const stage *trial, int port);

/* Tells the user that the image at a port is turned. */
void note_turn(const model_builder *b, const stage *s, int port, const turn *done);

/* Fails a callback after `configure` if the stage pairs samples that are known to lie apart, and
 * warns if they may. `forwards` says whether the stage forwards its outputs. */
void check_same_space(model_builder *b, plugin_call *pc, bool forwards);

/* ---- selection.c -------------------------------------------------------------------------- */

/* Returns whether a list has all of an image's channels, in their own order. */
bool lists_all_channels(channel_list list, const node *image);

/* Adds the selections that give the channels `kept` of an image, for the stage `asker`. */
clf_status narrow_image(model_builder *b, const stage *asker, const node *whole, channel_list kept,
                        const node **narrowed, clf_error *err);

/* Adds the selections that give a stage's first input with the channels `replaced` taken from the
 * stage's first output. The result gets that output's metadata. */
clf_status merge_result(model_builder *b, const stage *s, channel_list replaced,
                        const node **merged, clf_error *err);

/* ---- int32.c ------------------------------------------------------------------------------ */

/* Returns the result of the stage that converts an image to f32, or NULL if there is none yet. */
const node *find_conversion(const model_builder *b, const node *image);

/* Returns the call that makes such a stage. */
call bind_conversion(const node *image);

/* ---- alpha.c ------------------------------------------------------------------------------ */

/* Warns, once for each model, after a `configure` whose stage would let transparent pixels bleed.
 */
void check_alpha(model_builder *b, plugin_call *pc);

/* ---- phases.c ----------------------------------------------------------------------------- */

/* Changes the model's inputs and output to those of the phase that its options name. */
clf_status select_phase(model_builder *b, clf_error *err);

/* ---- plugin_call.c ------------------------------------------------------------------------ */

/* These work as plugin_call_begin and plugin_call_end do, but take no lock. They are for a model
 * that is still being made, which no other thread knows of. */
void plugin_call_init(plugin_call *pc, const stage *s, warnings notes);
clf_status plugin_call_status(const plugin_call *pc, clf_error *err);

/* This serves clf_param_value. */
const clf_value *plugin_call_param(const clf_stage *api, const char *name);

/* Fails the callback unless `port` is below `count`. Returns whether the callback may go on. */
bool plugin_call_check_port(plugin_call *pc, int port, int count);

/* Records that a stage read or set the metadata entry `name`, so that the model is not reused for
 * an input where that entry differs. Returns false if out of memory. */
bool note_metadata_use(plugin_data *plugins, const char *name);

/* ---- file_cache.c ------------------------------------------------------------------------- */

/* A plugin asks for a file on disk, or for one whose bytes the host has handed over. */
typedef struct file_request {
    const char *name; /* This is the path, or the name of the data. */
    const char *format;
    clf_file_decoder *decode_file;
    shared_data *data; /* NULL for a file on disk */
    clf_data_decoder *decode_data;
} file_request;

/* Returns a file's decoded contents, and has the decoder make them unless the cache holds them. The
 * model uses the file from then on. Returns NULL after failing `pc`. */
const void *file_cache_load(model_builder *b, plugin_call *pc, const file_request *wanted);

/* Ends one model's use of a file, after which the cache may free it. */
void file_cache_release(cached_file *file);

#endif
