/* Filters one set of files. A job checks its inputs and outputs first, and then reads, runs and
 * writes frame by frame.
 *
 * A frame that is too large for --host-memory streams: the library reads and writes it by slabs,
 * through callbacks. On several devices, a few frames are in flight at once, each with its own
 * slot of images.
 */
#include "job.h"

#include "common/text.h"
#include "image_pool.h"
#include "inputs.h"
#include "measure.h"
#include "numbered.h"
#include "os/process.h"
#include "output.h"
#include "progress.h"
#include "signals.h"

#include <clfilter/arrays.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* On several devices, each has one frame to compute while another is read or written. */
enum { FRAMES_PER_DEVICE = 2 };

/* An input file, and the frame of it that read_box reads. */
typedef struct source {
    clf_reader *reader;
    int64_t frame;
    const char *path;
    bool may_be_rounded; /* The plan rounds its 32-bit integers, and the user has not been told. */
} source;

/* The images of one frame in flight. */
typedef struct frame_images {
    clf_image inputs[MAX_FILES], outputs[MAX_FILES];
} frame_images;

struct job {
    session *shared;
    const job_files *files;
    size_t input_count, output_count; /* There is an output even if no file is written. */
    clf_plan *plan;
    int64_t frames;
    bool streams; /* The inputs that can stream do so, and the outputs too. */
    source sources[MAX_FILES];
    clf_image given[MAX_FILES];         /* the shapes of the inputs, with --spacing applied */
    const clf_image *shapes[MAX_FILES]; /* These point to `given`. */
    clf_image results[MAX_FILES];       /* the shapes of the outputs */
    writer_set writers;
    /* Pipes are not among `writers`, because a signal would wait for a commit that may block. */
    clf_writer *pipes[MAX_FILES];
    output outputs[MAX_FILES];
    frame_images *slots; /* one for each frame in flight */
    int64_t slot_count;
    loss_list losses; /* The session gets these once the files are written. */
};

static const clf_file_info *info_of(const job *j, size_t input)
{
    return clf_reader_info(j->sources[input].reader);
}

static bool has_extension(const char *path, const char *const *extensions, size_t count)
{
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < count; i++)
        if (text_equal_ignoring_case(dot, extensions[i]))
            return true;
    return false;
}

/* Tells the filters if no output can hold alpha, so that `tonemap` leaves a render over black. */
static clf_status mark_dropped_alpha(job *j, clf_error *err)
{
    static const char *const opaque[] = {".jpg", ".jpeg", ".pgm", ".ppm", ".pnm", ".pfm"};
    bool is_dropped = j->files->outputs.count > 0;
    for (size_t i = 0; i < j->files->outputs.count; i++)
        is_dropped &= has_extension(j->files->outputs.at[i].value, opaque, CLF_COUNT(opaque));
    for (size_t i = 0; is_dropped && i < j->input_count; i++)
        CLF_TRY(clf_metadata_set(&j->given[i].metadata, "alpha_is_dropped", "1", sizeof "1", err));
    return CLF_OK;
}

/* Takes the shapes of the inputs from their readers, and applies the command's options to them. */
static clf_status describe_inputs(job *j, clf_error *err)
{
    const named *inputs = j->files->inputs.at;
    for (size_t i = 0; i < j->input_count; i++) {
        clf_image_free(&j->given[i]);
        CLF_TRY(clf_image_describe(info_of(j, i)->shape, &j->given[i], err));
        j->shapes[i] = &j->given[i];
    }
    CLF_TRY(mark_dropped_alpha(j, err));
    return set_input_spacings(j->shared->cmd, inputs, j->given, j->input_count, err);
}

clf_status job_open(session *shared, const job_files *files, job **made, clf_error *err)
{
    job *j = *made = calloc(1, sizeof *j);
    if (!j)
        return OUT_OF_MEMORY(err);
    losses_init(&j->losses);
    j->shared = shared;
    j->files = files;
    j->input_count = files->inputs.count;
    j->output_count = command_output_count(shared->cmd);
    j->frames = 1;
    for (size_t i = 0; i < j->input_count; i++) {
        const named *input = &files->inputs.at[i];
        CLF_TRY(open_input(shared->cmd, input, &j->sources[i].reader, err));
        j->sources[i].path = input->value;
        const int64_t frames = info_of(j, i)->frames;
        /* An input of one frame is used with every frame of the others. */
        if (frames > 1 && j->frames > 1 && frames != j->frames)
            return CLF_FAIL(err, CLF_ERROR_IMAGE,
                            "%s has %" PRId64 " frames, but another input has %" PRId64,
                            input->value, frames, j->frames);
        j->frames = clf_max(j->frames, frames);
    }
    return describe_inputs(j, err);
}

/* Adds advice on --axes to an error about a shape, and returns `status`. An array file does not
 * say whether it is a volume or a picture with channels, and a wrong guess is the usual cause. */
static clf_status hint_at_axes(const job *j, clf_status status, clf_error *err)
{
    for (size_t i = 0; status == CLF_ERROR_IMAGE && i < j->input_count; i++) {
        const named *input = &j->files->inputs.at[i];
        const char *axes = clf_metadata_get(j->shapes[i]->metadata, "axes", NULL);
        const bool is_picture = axes && strcmp(axes, "yxc") == 0;
        if (j->shared->cmd->axes.count == 0 && (is_picture || (axes && strcmp(axes, "zyx") == 0)))
            clf_error_set(err, status, "%s\n%s was read as %s; if it is a %s, add --axes %s%s%s",
                          err->message, input->value, axes,
                          is_picture ? "volume" : "picture with channels", input->name,
                          *input->name ? "=" : "", is_picture ? "zyx" : "yxc");
    }
    return status;
}

/* --profile and --repeat never stream, because they run again on the images in memory. */
static bool may_stream(const job *j)
{
    return !j->shared->cmd->profile && !j->shared->cmd->repeats;
}

/* Returns whether the inputs that can stream take more than half of the budget. */
static bool is_worth_streaming(const job *j, uint64_t budget)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < j->input_count; i++)
        bytes += info_of(j, i)->streams ? clf_image_bytes(j->shapes[i]) : 0;
    return bytes > budget / 2 && may_stream(j);
}

static uint64_t bytes_that_cannot_stream(const job *j)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < j->input_count; i++)
        bytes += info_of(j, i)->streams ? 0 : clf_image_bytes(j->shapes[i]);
    return bytes;
}

/* Small inputs may still lead to large outputs, or to large images between passes. So a budget that
 * the user has given holds for them too, unless inputs that cannot stream have broken it already.
 */
static bool can_keep_given_budget(const job *j)
{
    const uint64_t given = j->shared->cmd->plan.host_memory;
    return given && bytes_that_cannot_stream(j) <= given && may_stream(j);
}

/* Borrows the job's plan. An array such as (z, 1, 1) counts as a picture, as it does for a kernel
 * or a mask. But if the pipeline then refuses or broadcasts it, it is a volume, as in NumPy. */
static clf_status borrow_plan(job *j, const clf_plan_options *options, clf_error *err)
{
    plan_cache *plans = &j->shared->plans;
    const command *cmd = j->shared->cmd;
    const clf_status status =
        plan_cache_borrow(plans, j->shapes, j->input_count, options, &j->plan, err);
    if (status ? status != CLF_ERROR_IMAGE : !clf_plan_statistics(j->plan)->broadcasts)
        return status;
    bool has_reopened = false;
    for (size_t i = 0; i < j->input_count; i++) {
        const named *input = &j->files->inputs.at[i];
        for (size_t other = 0; other < j->input_count; other++) {
            if (!could_be_broadcast_volume(cmd, input, j->sources[i].reader, j->shapes[other]))
                continue;
            CLF_TRY(reopen_as_volume(cmd, input, &j->sources[i].reader, err));
            has_reopened = true;
        }
    }
    if (!has_reopened)
        return status;
    plan_cache_return(plans, j->plan);
    j->plan = NULL;
    CLF_TRY(describe_inputs(j, err));
    return plan_cache_borrow(plans, j->shapes, j->input_count, options, &j->plan, err);
}

clf_status job_plan(job *j, clf_error *err)
{
    session *shared = j->shared;
    clf_plan_options options = shared->cmd->plan;
    const uint64_t budget = options.host_memory ? options.host_memory : CLF_HOST_MEMORY;
    j->streams = is_worth_streaming(j, budget);
    options.host_memory = j->streams || can_keep_given_budget(j) ? budget : 0;
    const bool may_share_frames = shared->threads <= 1 && j->frames > 1 && !j->streams;
    const int64_t devices = may_share_frames ? (int64_t)device_count(shared->ctx) : 1;
    j->slot_count = devices > 1 ? clf_min(j->frames, FRAMES_PER_DEVICE * devices) : 1;
    options.frames_in_flight = (int)clf_max(j->slot_count, (int64_t)shared->threads);
    CLF_TRY(hint_at_axes(j, borrow_plan(j, &options, err), err));
    for (size_t i = 0; i < j->output_count; i++)
        CLF_TRY(clf_plan_output_for(j->plan, j->shapes, j->input_count, i, &j->results[i], err));
    /* Fewer frames are under way if they would not fit together, and one that is too large streams.
     */
    while (options.host_memory && j->slot_count > 1 &&
           (uint64_t)j->slot_count * job_bytes(j) > budget)
        j->slot_count--;
    j->streams |= options.host_memory && job_bytes(j) > budget;
    for (size_t i = 0; i < j->input_count; i++)
        j->sources[i].may_be_rounded = clf_plan_rounds_input(j->plan, i);
    return CLF_OK;
}

uint64_t job_bytes(const job *j)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < j->input_count; i++)
        bytes += clf_image_bytes(j->shapes[i]);
    for (size_t i = 0; i < j->output_count; i++)
        bytes += clf_image_bytes(&j->results[i]);
    return bytes;
}

/* Returns the path that writes standard output in a reader's format, or NULL if there is none. */
static const char *pipe_path_for(const char *format)
{
    static const struct {
        const char *format, *path;
    } pipes[] = {{"PNG", "-.png"},  {"JPEG", "-.jpg"},  {"PNM", "-.pnm"},
                 {"PFM", "-.pfm"},  {"NPY", "-.npy"},   {"EXR", "-.exr"},
                 {"TIFF", "-.tif"}, {"NIfTI", "-.nii"}, {"raw", "-.raw"}};
    /* The format's name may go on with a version, as in "NIfTI-2". */
    for (size_t i = 0; i < CLF_COUNT(pipes); i++)
        if (strncmp(format, pipes[i].format, strlen(pipes[i].format)) == 0)
            return pipes[i].path;
    return NULL;
}

/* Checks an output that is a pipe, and gives a bare "-" the format of the first input. */
static clf_status choose_pipe_format(const job *j, const char **path, clf_error *err)
{
    if (os_is_terminal(stdout))
        return WRONG_COMMAND(err, "an image is not written to a terminal; add | or >");
    if (strcmp(*path, "-") == 0)
        *path = pipe_path_for(info_of(j, 0)->format);
    return *path ? CLF_OK : WRONG_COMMAND(err, "say the pipe's format, as in -o -.tif");
}

/* Returns whether a path ends in the extension of a format that heeds --compress. */
static bool can_be_compressed(const char *path)
{
    static const char *const extensions[] = {".tif", ".tiff", ".btf", ".exr"};
    return has_extension(path, extensions, CLF_COUNT(extensions));
}

static clf_status open_output(job *j, size_t index, clf_error *err)
{
    const command *cmd = j->shared->cmd;
    const char *path = j->files->outputs.at[index].value,
               *given = cmd->files.outputs.at[index].value;
    output *out = &j->outputs[index];
    *out = (output){.index = index,
                    .path = path,
                    .pattern = count_number_fields(given) ? given : NULL,
                    .job_name = j->files->name,
                    .shape = &j->results[index],
                    .frames = j->frames,
                    .options = {.size = sizeof out->options,
                                .quality = (int)cmd->quality,
                                .compress = cmd->compress},
                    .first = is_pipe(path) ? &j->pipes[index] : &j->writers.at[index],
                    .writers = &j->writers};
    if (is_pipe(path))
        CLF_TRY(choose_pipe_format(j, &out->path, err));
    if (can_be_compressed(out->path))
        j->shared->has_compressible_output = true;
    return output_open(out, &j->losses, err);
}

/* Warns, once for each input, if the plan will round any of the pixels that were just read. */
static void notice_rounding(source *from, const void *samples, int64_t pixels)
{
    const clf_image *shape = clf_reader_info(from->reader)->shape;
    if (from->may_be_rounded &&
        warn_of_rounding(from->path, shape->type, samples, (size_t)(pixels * shape->channels)))
        from->may_be_rounded = false;
}

static clf_status read_box(void *user, const clf_box *box, void *samples, clf_error *err)
{
    source *from = user;
    CLF_TRY(clf_reader_read_box(from->reader, from->frame, box, samples, err));
    notice_rounding(from, samples, clf_volume(box->extent));
    return CLF_OK;
}

static clf_status read_frame(source *from, const clf_image *image, clf_error *err)
{
    CLF_TRY(clf_reader_read(from->reader, from->frame, image, err));
    notice_rounding(from, image->data, image->width * image->height * image->depth);
    return CLF_OK;
}

/* Makes an image that streams through `region`, or one in memory if `region` is NULL. */
static clf_status make_image(const clf_image *shape, clf_region_callback *region, void *user,
                             clf_image *image, clf_error *err)
{
    CLF_TRY(region ? clf_image_describe(shape, image, err)
                   : image_pool_allocate(shape, image, err));
    image->region = region;
    image->region_user = user;
    return CLF_OK;
}

/* Makes the images of a slot. An input of one frame is read once, so only the first slot has an
 * image for it. */
static clf_status allocate_slot(job *j, frame_images *slot, clf_error *err)
{
    for (size_t i = 0; i < j->input_count; i++)
        if (slot == j->slots || info_of(j, i)->frames > 1)
            CLF_TRY(make_image(j->shapes[i], j->streams && info_of(j, i)->streams ? read_box : NULL,
                               &j->sources[i], &slot->inputs[i], err));
    for (size_t i = 0; i < j->output_count; i++) {
        const bool streams = j->streams && j->outputs[i].written.count == j->results[i].channels;
        CLF_TRY(make_image(&j->results[i], streams ? output_write_box : NULL,
                           streams ? &j->outputs[i] : NULL, &slot->outputs[i], err));
    }
    return CLF_OK;
}

static void set_topic(const job *j, int64_t frame)
{
    topic.frame = j->frames > 1 ? frame + 1 : 0;
}

/* Reads a frame and filters it. With several slots the run is only submitted, and end_frame
 * waits for it. */
static clf_status start_frame(job *j, int64_t frame, const clf_run_options *options, clf_error *err)
{
    const frame_images *slot = &j->slots[frame % j->slot_count];
    const clf_image *inputs[MAX_FILES], *outputs[MAX_FILES];
    set_topic(j, frame);
    for (size_t i = 0; i < j->input_count; i++) {
        const bool has_this_frame = frame < info_of(j, i)->frames;
        inputs[i] = has_this_frame ? &slot->inputs[i] : &j->slots->inputs[i];
        j->sources[i].frame = has_this_frame ? frame : 0;
        if (has_this_frame && inputs[i]->data)
            CLF_TRY(read_frame(&j->sources[i], inputs[i], err));
    }
    for (size_t i = 0; i < j->output_count; i++)
        outputs[i] = &slot->outputs[i];
    return j->slot_count > 1
               ? clf_plan_submit(j->plan, inputs, j->input_count, outputs, j->output_count, err)
               : clf_plan_run(j->plan, inputs, j->input_count, outputs, j->output_count, options,
                              err);
}

/* Waits for a frame, and writes the outputs that did not stream. */
static clf_status end_frame(job *j, int64_t frame, clf_error *err)
{
    set_topic(j, frame);
    if (j->slot_count > 1)
        CLF_TRY(clf_plan_wait(j->plan, err));
    for (size_t i = 0; i < j->files->outputs.count; i++) {
        const clf_image *result = &j->slots[frame % j->slot_count].outputs[i];
        if (result->data)
            CLF_TRY(output_write(&j->outputs[i], result, err));
    }
    return CLF_OK;
}

/* Filters all frames in order, and keeps every slot busy. */
static clf_status filter_frames(job *j, clf_error *err)
{
    if (!(j->slots = calloc((size_t)j->slot_count, sizeof *j->slots)))
        return OUT_OF_MEMORY(err);
    for (int64_t i = 0; i < j->slot_count; i++)
        CLF_TRY(allocate_slot(j, &j->slots[i], err));
    /* Whatever this job did not take from the pool would only add to its memory. */
    image_pool_clear();
    guard_writers(&j->writers);
    /* A batch on several threads draws one bar for all of its jobs. */
    progress_bar bar = {.frames = j->frames};
    const clf_run_options options =
        j->shared->threads > 1 ? (clf_run_options){0} : progress_options(&bar);
    clf_status status = CLF_OK;
    int64_t started = 0;
    for (; !status && bar.frame < j->frames; bar.frame++) {
        while (!status && started < clf_min(bar.frame + j->slot_count, j->frames))
            status = start_frame(j, started++, &options, err);
        if (!status)
            status = end_frame(j, bar.frame, err);
        if (options.progress)
            options.progress(&bar, 1);
    }
    /* After a failure, the frames that are still in flight must end before their slots go. */
    for (int64_t i = 0; status && j->slot_count > 1 && i < j->slot_count; i++)
        clf_plan_wait(j->plan, NULL);
    if (options.progress)
        progress_clear();
    return status;
}

/* A table is one row of pixels with named channels, as `stats` gives. Its filter tells its numbers
 * in notes, so it need not be written. */
static bool is_table(const clf_image *result)
{
    return result->rank == 1 && clf_metadata_get(result->metadata, CLF_CHANNEL_NAMES, NULL);
}

/* Returns the bytes that are collected before any of them is written to an output. */
static uint64_t bytes_held_for(const output *out)
{
    static const char *const whole[] = {".png", ".jpg", ".jpeg", ".exr",
                                        ".pgm", ".ppm", ".pnm",  ".pfm"};
    if (out->written.count != out->shape->channels)
        return clf_image_bytes(out->shape);
    return has_extension(out->path, whole, CLF_COUNT(whole)) ? clf_image_bytes(&out->file_shape)
                                                             : 0;
}

/* The plan takes all files to stream, so it cannot know when those that do not break the budget. */
static void warn_of_whole_files(const job *j)
{
    const uint64_t given = j->shared->cmd->plan.host_memory;
    uint64_t bytes = bytes_that_cannot_stream(j), most = 0;
    const char *largest = NULL;
    for (size_t i = 0; i < j->input_count; i++) {
        if (!info_of(j, i)->streams && clf_image_bytes(j->shapes[i]) > most) {
            most = clf_image_bytes(j->shapes[i]);
            largest = j->sources[i].path;
        }
    }
    for (size_t i = 0; i < j->files->outputs.count; i++) {
        const uint64_t held = bytes_held_for(&j->outputs[i]);
        bytes += held;
        if (held > most) {
            most = held;
            largest = j->outputs[i].path;
        }
    }
    if (!given || bytes <= given || atomic_exchange(&j->shared->has_warned_of_memory, true))
        return;
    clf_error warning;
    clf_error_set(&warning, CLF_OK,
                  "this run needs at least %" PRIu64 " bytes of host memory, but the budget "
                  "(--host-memory) is %" PRIu64 ", because %s cannot stream, and is held whole",
                  bytes, given, largest);
    print_warning(NULL, warning.message);
}

clf_status job_run(job *j, clf_error *err)
{
    const command *cmd = j->shared->cmd;
    if (!is_table(&j->results[0]))
        CLF_TRY(command_check_has_output(cmd, err));
    clf_status status = CLF_OK;
    for (size_t i = 0; !status && i < j->files->outputs.count; i++)
        status = open_output(j, i, err);
    if (!status)
        warn_of_whole_files(j);
    if (!status && cmd->explain)
        fputs(clf_plan_explain(j->plan), stdout);
    else if (!status)
        status = filter_frames(j, err);
    /* Writing a pipe can still fail, so the pipes are committed before any file is replaced. */
    for (size_t i = 0; i < MAX_FILES; i++) {
        if (!status && !cmd->explain && j->pipes[i])
            status = clf_writer_commit(j->pipes[i], err);
        clf_writer_destroy(&j->pipes[i]);
    }
    /* An output may replace an input, and Windows cannot replace a file that is open. */
    for (size_t i = 0; i < j->input_count; i++)
        clf_reader_destroy(&j->sources[i].reader);
    const clf_status closed = close_writers(&j->writers, !status && !cmd->explain, err);
    CLF_TRY(status ? status : closed);
    losses_move(&j->losses, &j->shared->losses);
    topic.frame = 0;
    if (cmd->explain || !(cmd->profile || cmd->repeats))
        return CLF_OK;
    topic.is_muted = true;
    status = measure(j->shared->ctx, cmd, j->plan, j->slots->inputs, j->slots->outputs, err);
    topic.is_muted = false;
    return status;
}

void job_destroy(job **handle)
{
    job *j = *handle;
    if (!j)
        return;
    for (size_t i = 0; i < MAX_FILES; i++) {
        clf_reader_destroy(&j->sources[i].reader);
        output_free(&j->outputs[i]);
        clf_image_free(&j->given[i]);
        clf_image_free(&j->results[i]);
        for (int64_t k = 0; j->slots && k < j->slot_count; k++) {
            image_pool_release(&j->slots[k].inputs[i]);
            image_pool_release(&j->slots[k].outputs[i]);
        }
    }
    plan_cache_return(&j->shared->plans, j->plan);
    losses_free(&j->losses);
    free(j->slots);
    free(j);
    *handle = NULL;
}

clf_status job_do(session *shared, const job_files *files, clf_error *err)
{
    job *j;
    clf_status status = job_open(shared, files, &j, err);
    if (!status)
        status = job_plan(j, err);
    if (!status)
        status = job_run(j, err);
    job_destroy(&j);
    image_pool_clear();
    return status;
}
