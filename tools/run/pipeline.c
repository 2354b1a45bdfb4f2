/* Turns the command's pipeline text, or its file, into a graph. */
#include "run.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONTEXT_BYTES = 60, MOST_FILE_BYTES = 16 << 20 };

static clf_status read_text(FILE *file, char *text, clf_error *err)
{
    const size_t bytes = fread(text, 1, MOST_FILE_BYTES + 1, file);
    if (ferror(file))
        return WRONG_COMMAND(err, "%s", strerror(errno));
    if (bytes > MOST_FILE_BYTES)
        return WRONG_COMMAND(err, "a pipeline file is at most %d MiB", MOST_FILE_BYTES >> 20);
    text[bytes] = '\0';
    if (strlen(text) < bytes)
        return WRONG_COMMAND(err, "this is UTF-16, or not text; save the pipeline as UTF-8");
    return CLF_OK;
}

clf_status pipeline_read(command *cmd, clf_error *err)
{
    const char *path = cmd->pipeline_file;
    free(cmd->pipeline);
    if (!(cmd->pipeline = malloc(MOST_FILE_BYTES + 1)))
        return OUT_OF_MEMORY(err);
    FILE *file = is_pipe(path) ? stdin : fopen(path, "re");
    const clf_status status =
        file ? read_text(file, cmd->pipeline, err) : WRONG_COMMAND(err, "%s", strerror(errno));
    if (file && file != stdin)
        fclose(file);
    return status ? CLF_FAIL(err, status, "%s: %s", path, err->message) : CLF_OK;
}

/* Adds the faulty line of the pipeline to the message, with marks under the word. */
static clf_status point_at_word(const command *cmd, clf_error *err)
{
    if (err->text_length == 0)
        return err->status;
    const char *word = cmd->pipeline + err->text_offset, *start = word;
    while (start > cmd->pipeline && start[-1] != '\n' && word - start < CONTEXT_BYTES)
        start--;
    char marks[2 * CONTEXT_BYTES + 1] = "", *mark = marks;
    for (const char *at = start; at < word; at++)
        if ((*at & 0xc0) != 0x80) /* one column for each UTF-8 character */
            *mark++ = *at == '\t' ? '\t' : ' ';
    memset(mark, '^', (size_t)clf_min((int64_t)err->text_length, CONTEXT_BYTES));
    const int shown = (int)clf_min((int64_t)strcspn(start, "\r\n"), (int64_t)3 * CONTEXT_BYTES);
    const clf_status status = err->status;
    int line = 1;
    for (const char *at = cmd->pipeline; at < word; at++)
        line += *at == '\n';
    if (cmd->pipeline_file)
        clf_error_set(err, status, "%s:%d: %s", cmd->pipeline_file, line, err->message);
    return CLF_FAIL(err, status, "%s\n  %.*s\n  %s", err->message, shown, start, marks);
}

size_t output_count(const command *cmd)
{
    return cmd->files.outputs.count ? cmd->files.outputs.count : 1;
}

clf_status pipeline_build(clf_context *ctx, const command *cmd, clf_graph **graph, clf_error *err)
{
    const job_files *files = &cmd->files;
    CLF_TRY(clf_graph_create(ctx, graph, err));
    for (size_t i = 0; i < files->inputs.count; i++) {
        const char *name = files->inputs.at[i].name;
        CLF_TRY(clf_graph_input(*graph, *name ? name : "in", NULL, err));
    }
    clf_node result;
    if (clf_graph_parse(*graph, cmd->pipeline, &result, err))
        return point_at_word(cmd, err);
    for (size_t i = 0; i < output_count(cmd); i++) {
        clf_node node = result;
        if (*files->outputs.at[i].name)
            CLF_TRY(clf_graph_find(*graph, files->outputs.at[i].name, &node, err));
        CLF_TRY(clf_graph_output(*graph, node, err));
    }
    return CLF_OK;
}
