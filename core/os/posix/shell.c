/* Wildcards and the folders of outputs, on POSIX. */
#include "os/shell.h"

#include "os/file.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool os_match_paths(const char *pattern, os_matches *matches)
{
    glob_t found = {0};
    const int outcome = glob(pattern, GLOB_NOSORT, NULL, &found);
    const size_t count = outcome == 0 ? found.gl_pathc : 0;
    *matches = (os_matches){.paths = (char **)calloc(count + 1, sizeof(char *))};
    while (matches->paths && matches->count < count &&
           (matches->paths[matches->count] = strdup(found.gl_pathv[matches->count])))
        matches->count++;
    globfree(&found);
    if (outcome == GLOB_NOSPACE || !matches->paths || matches->count < count)
        return false;
    qsort((void *)matches->paths, count, sizeof(char *), compare_paths);
    return true;
}

void os_free_matches(os_matches *matches)
{
    for (size_t i = 0; i < matches->count; i++)
        free(matches->paths[i]);
    free((void *)matches->paths);
    *matches = (os_matches){0};
}

size_t os_quote_in_pattern(char c, char quoted[OS_QUOTED_BYTES])
{
    return (size_t)snprintf(quoted, OS_QUOTED_BYTES, "%s%c", strchr("*?[\\", c) ? "\\" : "", c);
}

void os_make_output_folders(const char *path)
{
    char folder[OS_PATH_BYTES];
    for (size_t end = 0; end < sizeof folder && path[end]; end++) {
        folder[end] = '\0';
        if (end > 0 && path[end] == '/')
            mkdir(folder, S_IRWXU | S_IRWXG | S_IRWXO);
        folder[end] = path[end];
    }
}
