/* Turns a compiler's log into an error that names the author's own files and lines. */
#include "device.h"

#include <stdlib.h>
#include <string.h>

/* NVIDIA's messages ignore the #line marks. They count the lines of the whole text, and call it so.
 */
#define WHOLE_TEXT "<kernel>:"
#define LINE_MARK  "#line "

/* Appends the file and the line that the marks give to the line number `wanted` of the text. */
static void append_place(text *out, const char *source, long wanted)
{
    const char *line, *name = "";
    size_t length;
    long own = 1;
    for (long number = 1; number < wanted && next_item(&source, '\n', &line, &length); number++) {
        own++;
        if (strncmp(line, LINE_MARK, strlen(LINE_MARK)) != 0)
            continue;
        own = strtol(line + strlen(LINE_MARK), NULL, 10);
        const char *quote = memchr(line, '"', length);
        name = quote ? quote + 1 : name;
    }
    text_format(out, "%.*s:%ld", (int)strcspn(name, "\"\n"), name, own);
}

clf_status report_build_log(const device *dev, cl_program failed, const char *source,
                            clf_error *err)
{
    size_t bytes = 0;
    clGetProgramBuildInfo(failed, dev->facts->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log)
        clGetProgramBuildInfo(failed, dev->facts->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);

    text placed = {0};
    char *rest = log;
    for (char *at; rest && (at = strstr(rest, WHOLE_TEXT));) {
        text_append(&placed, rest, (size_t)(at - rest));
        append_place(&placed, source, strtol(at + strlen(WHOLE_TEXT), &rest, 10));
    }
    clf_error_set(err, CLF_ERROR_PLUGIN, "its kernel does not compile on %s:\n%s%s",
                  dev->facts->info.name, placed.chars ? placed.chars : "", rest ? rest : "");
    free(placed.chars);
    free(log);
    return CLF_ERROR_PLUGIN;
}
