/* Builds the graph from the command's pipeline text, and shows where the text has a mistake. */
#include "pipeline.h"

#include <clfilter/arrays.h>

#include <string.h>

/* A message shows at most this many bytes before a faulty word, and marks at most as many. */
enum { CONTEXT_BYTES = 60 };

static bool is_utf8_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Adds the faulty line of the pipeline to the message, with marks under the word. */
static clf_status point_at_word(const command *cmd, clf_error *err)
{
    if (err->text_length == 0)
        return err->status;
    const char *word = cmd->pipeline + err->text_offset, *start = word;
    while (start > cmd->pipeline && !strchr("\r\n", start[-1]) && word - start < CONTEXT_BYTES)
        start--;
    char marks[2 * CONTEXT_BYTES + 1] = "", *mark = marks;
    for (const char *at = start; at < word; at++)
        if (!is_utf8_continuation(*at)) /* Each character takes one column. */
            *mark++ = *at == '\t' ? '\t' : ' ';
    memset(mark, '^', (size_t)clf_min((int64_t)err->text_length, CONTEXT_BYTES));
    const int shown = (int)clf_min((int64_t)strcspn(start, "\r\n"), (int64_t)3 * CONTEXT_BYTES);
    const clf_status status = err->status;
    int line = 1;
    for (const char *at = cmd->pipeline; at < word; at++)
        line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    if (cmd->pipeline_file)
        clf_error_set(err, status, "%s:%d: %s", cmd->pipeline_file, line, err->message);
    return CLF_FAIL(err, status, "%s\n  %.*s\n  %s", err->message, shown, start, marks);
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
    for (size_t i = 0; i < command_output_count(cmd); i++) {
        clf_node node = result;
        const named *wanted = &files->outputs.at[i];
        if (*wanted->name && clf_graph_find(*graph, wanted->name, &node, err))
            return CLF_FAIL(err, err->status, "%s\nIf %s is all a path, write -o ./%s",
                            err->message, wanted->word, wanted->word);
        CLF_TRY(clf_graph_output(*graph, node, err));
    }
    return CLF_OK;
}
