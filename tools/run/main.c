/* clfilter-run filters image files with a pipeline. This file chooses what to do.
 *
 * command.c reads the command line, and pipeline.c builds its graph. job.c filters one set of
 * files, and batch.c runs a job for each file that matches a pattern. The describe files print
 * --list and its kin, and model.c gets what --info says of a model.
 */
#include "batch.h"
#include "batch_list.h"
#include "command.h"
#include "describe.h"
#include "inputs.h"
#include "job.h"
#include "model.h"
#include "pipeline.h"
#include "progress.h"
#include "signals.h"

#include <inttypes.h>
#include <stdio.h>

static void report_device_shares(clf_context *ctx)
{
    const clf_device_info *device;
    uint64_t tiles;
    for (size_t i = 0; (device = clf_context_device_at(ctx, i, &tiles)); i++) {
        clf_error line;
        clf_error_set(&line, CLF_OK, "device %d, %s, took %" PRIu64 " of the tiles or frames",
                      device->index, device->name, tiles);
        print_note(NULL, line.message);
    }
}

static clf_status filter_files(clf_context *ctx, const command *cmd, clf_error *err)
{
    clf_graph *graph = NULL;
    clf_status status = pipeline_build(ctx, cmd, &graph, err);
    session shared = {.ctx = ctx, .cmd = cmd};
    plan_cache_init(&shared.plans, graph);
    losses_init(&shared.losses);
    if (!status)
        status = is_batch(cmd) ? run_batch(&shared, err) : job_do(&shared, &cmd->files, err);
    losses_report(&shared.losses, cmd);
    const bool has_written = !status && shared.plans.plans_made && !cmd->explain;
    if (has_written && cmd->compress && !shared.has_compressible_output)
        print_warning(NULL, "--compress applies to no output; it is for TIFF and EXR files");
    if (has_written && device_count(ctx) > 1)
        report_device_shares(ctx);
    losses_free(&shared.losses);
    plan_cache_free(&shared.plans);
    clf_graph_destroy(&graph);
    return status;
}

static clf_status describe_file(const command *cmd, const printer *print, clf_error *err)
{
    clf_reader *reader;
    CLF_TRY(open_subject(cmd, &reader, err));
    clf_file_info info = *clf_reader_info(reader);
    clf_image shape = {0};
    clf_status status = clf_image_describe(info.shape, &shape, err);
    info.shape = &shape;
    if (!status)
        status = set_input_spacings(cmd, &(named){.value = cmd->subject}, &shape, 1, err);
    if (!status)
        status = print->file(cmd->subject, &info, reader, err);
    clf_image_free(&shape);
    clf_reader_destroy(&reader);
    return status;
}

/* A folder may hold both slices and a model, and then the slices count. */
static clf_status describe_subject(clf_context *ctx, const command *cmd, const printer *print,
                                   clf_error *err)
{
    if (cmd->raw.count)
        return describe_file(cmd, print, err);
    const bool is_model = has_model_ending(cmd->subject);
    const clf_status status = is_model ? CLF_OK : describe_file(cmd, print, err);
    return is_model || (status && looks_like_model(cmd->subject))
               ? describe_model(ctx, cmd->subject, print, err)
               : status;
}

static clf_status run_command(clf_context *ctx, const command *cmd, clf_error *err)
{
    const printer *print = &text_printer;
    if (cmd->json) {
#if HAVE_JANSSON
        print = &json_printer;
#else
        return WRONG_COMMAND(err, "this build lacks --json: install Jansson and rebuild");
#endif
    }
    const clf_filter *filter;
    const clf_device_info *chosen;
    switch (cmd->action) {
    case SHOW_HELP: fputs(usage, stdout); break;
    case SHOW_VERSION: printf("clfilter %s\n", clf_version()); break;
    case LIST_FILTERS: return print->filters(ctx, err);
    case DESCRIBE_FILTER:
        CLF_TRY(clf_filter_find(ctx, cmd->subject, &filter, err));
        return print->filter(filter, err);
    case LIST_DEVICES:
        CLF_TRY(clf_context_device(ctx, &chosen, err));
        return print->devices(ctx, chosen, err);
    case DESCRIBE_FILE: return describe_subject(ctx, cmd, print, err);
    case FILTER: return filter_files(ctx, cmd, err);
    }
    return CLF_OK;
}

int main(int argc, char **argv)
{
    os_start_program(&argc, &argv);
    static command cmd;
    clf_context *ctx = NULL;
    clf_error err;
    watch_signals();
    clf_status status = command_parse(argc, argv, &cmd, &err);
    const clf_context_options options = {.device = cmd.device,
                                         .plugin_path = cmd.plugin_path,
                                         .warn = print_warning,
                                         .note = print_note};
    if (!status)
        status = clf_context_create(&options, &ctx, &err);
    if (!status)
        status = run_command(ctx, &cmd, &err);
    clf_context_destroy(&ctx);
    command_free(&cmd);
    return finish(status, &err);
}
