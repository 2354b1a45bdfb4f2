/* Filters files: checks everything, then reads, runs and writes frame by frame. */
#include "run.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { CONTEXT_BYTES = 60 };

/* What a streamed input reads. */
typedef struct source {
    clf_reader *reader;
    int64_t frame;
} source;

typedef struct job {
    command *cmd;
    clf_graph *graph;
    clf_plan *plan;
    int64_t frames;
    size_t output_count; /* 1 even if no file is written */
    clf_reader *readers[MAX_FILES];
    clf_writer *writers[MAX_FILES];
    clf_layer written[MAX_FILES]; /* the channels of an output that its file takes */
    clf_image inputs[MAX_FILES], outputs[MAX_FILES];
    bool streams;
    source sources[MAX_FILES];
} job;

/* Adds the faulty line of the pipeline to the message, with marks under the word. */
static clf_status point_at_word(const char *pipeline, clf_error *err)
{
    if (err->text_length == 0)
        return err->status;
    const char *word = pipeline + err->text_offset, *start = word;
    while (start > pipeline && start[-1] != '\n' && word - start < CONTEXT_BYTES)
        start--;
    char marks[2 * CONTEXT_BYTES + 1] = "", *mark = marks;
    for (const char *at = start; at < word; at++)
        if ((*at & 0xc0) != 0x80) /* one column for each UTF-8 character */
            *mark++ = *at == '\t' ? '\t' : ' ';
    memset(mark, '^', (size_t)clf_min((int64_t)err->text_length, CONTEXT_BYTES));
    const int shown = (int)clf_min((int64_t)strcspn(start, "\r\n"), (int64_t)3 * CONTEXT_BYTES);
    const clf_status status = err->status;
    return CLF_FAIL(err, status, "%s\n  %.*s\n  %s", err->message, shown, start, marks);
}

static clf_status build_graph(clf_context *ctx, job *j, clf_error *err)
{
    const command *cmd = j->cmd;
    CLF_TRY(clf_graph_create(ctx, &j->graph, err));
    for (size_t i = 0; i < cmd->inputs.count; i++) {
        const char *name = cmd->inputs.at[i].name;
        CLF_TRY(clf_graph_input(j->graph, *name ? name : "in", NULL, err));
    }
    clf_node result;
    if (clf_graph_parse(j->graph, cmd->pipeline, &result, err))
        return point_at_word(cmd->pipeline, err);
    j->output_count = cmd->outputs.count ? cmd->outputs.count : 1;
    for (size_t i = 0; i < j->output_count; i++) {
        clf_node node = result;
        if (*cmd->outputs.at[i].name)
            CLF_TRY(clf_graph_find(j->graph, cmd->outputs.at[i].name, &node, err));
        CLF_TRY(clf_graph_output(j->graph, node, err));
    }
    return CLF_OK;
}

/* An input of one frame serves every frame of the others. */
static clf_status open_inputs(job *j, clf_error *err)
{
    j->frames = 1;
    for (size_t i = 0; i < j->cmd->inputs.count; i++) {
        const named *input = &j->cmd->inputs.at[i];
        CLF_TRY(command_open(j->cmd, input, &j->readers[i], err));
        const int64_t frames = clf_reader_info(j->readers[i])->frames;
        if (frames > 1 && j->frames > 1 && frames != j->frames)
            return CLF_FAIL(err, CLF_ERROR_IMAGE,
                            "%s has %" PRId64 " frames, but another input has %" PRId64,
                            input->value, frames, j->frames);
        j->frames = clf_max(j->frames, frames);
    }
    return CLF_OK;
}

/* A volume and a picture with channels look alike, which is the usual cause of a wrong shape. */
static clf_status hint_at_axes(const job *j, clf_status status, clf_error *err)
{
    for (size_t i = 0; status == CLF_ERROR_IMAGE && i < j->cmd->inputs.count; i++) {
        const named *input = &j->cmd->inputs.at[i];
        const char *axes =
            clf_metadata_get(clf_reader_info(j->readers[i])->shape->metadata, "axes", NULL);
        const bool is_picture = axes && strcmp(axes, "yxc") == 0;
        if (j->cmd->axes.count == 0 && (is_picture || (axes && strcmp(axes, "zyx") == 0)))
            clf_error_set(err, status, "%s\n%s was read as %s; if it is a %s, add --axes %s%s%s",
                          err->message, input->value, axes,
                          is_picture ? "volume" : "picture with channels", input->name,
                          *input->name ? "=" : "", is_picture ? "zyx" : "yxc");
    }
    return status;
}

static clf_image channels_of(const clf_image *image, const clf_layer *layer)
{
    clf_image part = *image;
    part.channels = layer->count;
    part.data = image->data ? (char *)image->data + layer->first * image->channel_stride : NULL;
    return part;
}

/* A format that cannot hold all of an image's named channels gets its picture. */
static clf_status open_output(job *j, size_t index, clf_error *err)
{
    const char *path = j->cmd->outputs.at[index].value;
    const clf_image *shape = clf_plan_output(j->plan, index);
    clf_layer *part = &j->written[index];
    part->count = shape->channels;
    const clf_file_options options = {.quality = (int)j->cmd->quality};
    clf_status status =
        clf_writer_create(path, &options, shape, j->frames, &j->writers[index], err);
    if (status != CLF_ERROR_IMAGE || !clf_metadata_get(shape->metadata, CLF_CHANNEL_NAMES, NULL))
        return status;
    clf_image_layer(shape, NULL, NULL, part);
    for (int alpha = part->has_alpha; status == CLF_ERROR_IMAGE && alpha >= 0; alpha--) {
        clf_image picture = channels_of(shape, part);
        picture.channels += alpha;
        status = clf_writer_create(path, &options, &picture, j->frames, &j->writers[index], err);
        part->count += status ? 0 : alpha;
    }
    clf_error warning;
    clf_error_set(&warning, CLF_OK,
                  "%s cannot hold all %" PRId64 " channels, and gets the %" PRId64
                  " of the picture",
                  path, shape->channels, part->count);
    if (!status)
        print_warning(NULL, warning.message);
    return status;
}

/* Timing needs the images in memory. */
static bool is_worth_streaming(const job *j, uint64_t budget)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < j->cmd->inputs.count; i++) {
        const clf_file_info *info = clf_reader_info(j->readers[i]);
        bytes += info->streams ? clf_image_bytes(info->shape) : 0;
    }
    return bytes > budget / 2 && !j->cmd->profile && !j->cmd->repeats;
}

static clf_status prepare(clf_context *ctx, job *j, clf_error *err)
{
    const command *cmd = j->cmd;
    CLF_TRY(build_graph(ctx, j, err));
    CLF_TRY(open_inputs(j, err));
    const clf_image *shapes[MAX_FILES];
    for (size_t i = 0; i < cmd->inputs.count; i++)
        shapes[i] = clf_reader_info(j->readers[i])->shape;
    clf_plan_options options = cmd->plan;
    const uint64_t budget = options.host_memory ? options.host_memory : CLF_HOST_MEMORY;
    j->streams = is_worth_streaming(j, budget);
    options.host_memory = j->streams ? budget : 0;
    CLF_TRY(hint_at_axes(
        j, clf_plan_create(j->graph, shapes, cmd->inputs.count, &options, &j->plan, err), err));
    for (size_t i = 0; i < cmd->outputs.count; i++)
        CLF_TRY(open_output(j, i, err));
    return CLF_OK;
}

static clf_status read_box(void *user, const clf_box *box, void *samples, clf_error *err)
{
    const source *from = user;
    return clf_reader_read_box(from->reader, from->frame, box, samples, err);
}

static clf_status write_box(void *writer, const clf_box *box, void *samples, clf_error *err)
{
    return clf_writer_write_box(writer, box, samples, err);
}

/* With a callback the image streams, and without one it gets memory. */
static clf_status make_image(const clf_image *shape, clf_region_callback *region, void *user,
                             clf_image *image, clf_error *err)
{
    CLF_TRY((region ? clf_image_describe : clf_image_allocate)(shape, image, err));
    image->region = region;
    image->region_user = user;
    return CLF_OK;
}

static clf_status make_images(job *j, clf_error *err)
{
    for (size_t i = 0; i < j->cmd->inputs.count; i++) {
        const clf_file_info *info = clf_reader_info(j->readers[i]);
        j->sources[i].reader = j->readers[i];
        CLF_TRY(make_image(info->shape, j->streams && info->streams ? read_box : NULL,
                           &j->sources[i], &j->inputs[i], err));
    }
    for (size_t i = 0; i < j->output_count; i++) {
        const clf_image *shape = clf_plan_output(j->plan, i);
        const bool streams = j->streams && j->written[i].count == shape->channels;
        CLF_TRY(make_image(shape, streams ? write_box : NULL, j->writers[i], &j->outputs[i], err));
    }
    return CLF_OK;
}

static clf_status filter_frame(job *j, int64_t frame, const clf_run_options *options,
                               clf_error *err)
{
    const clf_image *inputs[MAX_FILES], *outputs[MAX_FILES];
    j->cmd->frame = j->frames > 1 ? frame + 1 : 0;
    for (size_t i = 0; i < j->cmd->inputs.count; i++) {
        inputs[i] = &j->inputs[i];
        if (frame >= clf_reader_info(j->readers[i])->frames)
            continue;
        j->sources[i].frame = frame;
        if (inputs[i]->data)
            CLF_TRY(clf_reader_read(j->readers[i], frame, inputs[i], err));
    }
    for (size_t i = 0; i < j->output_count; i++)
        outputs[i] = &j->outputs[i];
    CLF_TRY(clf_plan_run(j->plan, inputs, j->cmd->inputs.count, outputs, j->output_count, options,
                         err));
    for (size_t i = 0; i < j->cmd->outputs.count; i++) {
        const clf_image part = channels_of(outputs[i], &j->written[i]);
        if (part.data)
            CLF_TRY(clf_writer_write(j->writers[i], &part, err));
    }
    return CLF_OK;
}

static clf_status filter_frames(job *j, clf_error *err)
{
    CLF_TRY(make_images(j, err));
    guard_writers(j->writers);
    progress_bar bar;
    const clf_run_options options = progress_begin(&bar, j->frames);
    clf_status status = CLF_OK;
    for (; !status && bar.frame < j->frames; bar.frame++)
        status = filter_frame(j, bar.frame, &options, err);
    progress_clear();
    return status;
}

clf_status run_job(clf_context *ctx, command *cmd, clf_error *err)
{
    job j = {.cmd = cmd};
    clf_status status = prepare(ctx, &j, err);
    if (!status && cmd->explain)
        fputs(clf_plan_explain(j.plan), stdout);
    else if (!status)
        status = filter_frames(&j, err);
    const clf_status closed = close_writers(j.writers, !status && !cmd->explain, err);
    status = status ? status : closed;
    for (size_t i = 0; i < MAX_FILES; i++)
        clf_reader_destroy(&j.readers[i]);

    cmd->is_repeating = true;
    if (!status && !cmd->explain)
        status = measure(ctx, cmd, j.plan, j.inputs, j.outputs, err);
    for (size_t i = 0; i < MAX_FILES; i++) {
        clf_image_free(&j.inputs[i]);
        clf_image_free(&j.outputs[i]);
    }
    clf_plan_destroy(&j.plan);
    clf_graph_destroy(&j.graph);
    return status;
}
