/* Lists a batch's jobs from the patterns of the command, and refuses jobs whose files would
 * collide.
 *
 * The primary input is the first one with a wildcard or, if there is none, the first with
 * {name}. Each file that it matches is a job, and gives that job its name. The job's other paths
 * are made by putting the name in place of {name}.
 */
#include "batch_list.h"

#include "common/text.h"
#include "numbered.h"
#include "os/os.h"
#include "os/shell.h"

#include <clfilter/arrays.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define WILDCARDS "*?["

/* A path is no pattern if a file has that very name, wildcards and all. */
static bool is_pattern(const char *path)
{
    return (strpbrk(path, WILDCARDS) || strstr(path, NAME_FIELD)) && !os_exists(path);
}

/* Returns the path of the primary input, or NULL if no input is a pattern. */
static const char *primary_pattern(const command *cmd)
{
    const char *first_with_field = NULL;
    for (size_t i = 0; i < cmd->files.inputs.count; i++) {
        const char *path = cmd->files.inputs.at[i].value;
        if (!is_pattern(path))
            continue;
        if (!strstr(path, NAME_FIELD))
            return path;
        if (!first_with_field)
            first_with_field = path;
    }
    return first_with_field;
}

bool is_batch(const command *cmd)
{
    bool has_field = false;
    for (size_t i = 0; i < cmd->files.outputs.count; i++)
        has_field |= strstr(cmd->files.outputs.at[i].value, NAME_FIELD) != NULL;
    return has_field || primary_pattern(cmd) || cmd->skips_existing || cmd->shards;
}

/* ---- Names and paths. Each function that returns a string allocates it, or returns NULL. --- */

static size_t count_fields(const char *pattern)
{
    size_t count = 0;
    for (const char *at = pattern; (at = strstr(at, NAME_FIELD)); at++)
        count++;
    return count;
}

/* Returns the pattern with `name` in place of each {name}. If `quotes_rest` is set, the
 * wildcards in the rest of the pattern are made ordinary characters. */
static char *fill_in_name(const char *pattern, const char *name, bool quotes_rest)
{
    const size_t name_length = strlen(name);
    char *path =
        malloc(OS_QUOTED_BYTES * strlen(pattern) + count_fields(pattern) * name_length + 1);
    if (!path)
        return NULL;
    char *end = path;
    for (const char *at = pattern; *at;) {
        if (strncmp(at, NAME_FIELD, strlen(NAME_FIELD)) == 0) {
            memcpy(end, name, name_length + 1);
            end += name_length;
            at += strlen(NAME_FIELD);
            continue;
        }
        if (quotes_rest)
            end += os_quote_in_pattern(*at++, end);
        else
            *end++ = *at++;
    }
    *end = '\0';
    return path;
}

/* Returns where the extension of a file's name starts, or the name's end if it has none. */
static char *extension_of(char *name)
{
    static const char *const double_extensions[] = {".nii.gz", ".ome.tif", ".ome.tiff"};
    const size_t length = strlen(name);
    for (size_t i = 0; i < CLF_COUNT(double_extensions); i++) {
        const size_t tail = strlen(double_extensions[i]);
        if (length > tail && text_equal_ignoring_case(name + length - tail, double_extensions[i]))
            return name + length - tail;
    }
    char *dot = strrchr(name, '.');
    return dot && dot > name ? dot : name + length;
}

/* Returns the name of a file or folder, without its parent folder and its extension. */
static char *stem_of(const char *path)
{
    const size_t root = os_root_length(path);
    size_t end = strlen(path);
    while (end > root && os_is_separator(path[end - 1]))
        end--;
    size_t start = end;
    while (start > root && !os_is_separator(path[start - 1]))
        start--;
    char *name = text_copy(path + start, end - start);
    if (name)
        *extension_of(name) = '\0';
    return name;
}

/* Returns the name of the job for a match: the text that stands for {name} if the pattern has that
 * field, and otherwise the stem of the match. */
static char *name_of(const char *pattern, const char *match)
{
    const size_t fields = count_fields(pattern);
    if (fields == 0)
        return stem_of(match);
    const size_t fixed = strlen(pattern) - fields * strlen(NAME_FIELD), length = strlen(match);
    const size_t start = (size_t)clf_min(strstr(pattern, NAME_FIELD) - pattern, (int64_t)length);
    return length < fixed ? text_printf("%s", match + start)
                          : text_copy(match + start, (length - fixed) / fields);
}

/* ---- Listing the jobs --------------------------------------------------------------------- */

static void batch_job_free(const batch_list *list, batch_job *listed)
{
    for (size_t i = 0; listed->paths && i < list->path_count; i++)
        free(listed->paths[i]);
    free((void *)listed->paths);
    free(listed->name);
    *listed = (batch_job){0};
}

/* In a pattern with {name}, that field is the only wildcard. */
static clf_status find_matches(const char *pattern, os_matches *found, clf_error *err)
{
    char *wild = fill_in_name(pattern, "*", strstr(pattern, NAME_FIELD) != NULL);
    const bool has_memory = wild && os_match_paths(wild, found);
    free(wild);
    if (!has_memory)
        return OUT_OF_MEMORY(err);
    return found->count ? CLF_OK : CLF_FAIL(err, CLF_ERROR_FILE, "no file matches %s", pattern);
}

/* Puts "./" before a path such as "-.png", which would otherwise mean a pipe. */
static clf_status mark_as_files(char **paths, size_t count, clf_error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!is_pipe(paths[i]))
            continue;
        char *marked = text_printf("./%s", paths[i]);
        if (!marked)
            return OUT_OF_MEMORY(err);
        free(paths[i]);
        paths[i] = marked;
    }
    return CLF_OK;
}

/* Adds the job for `path`, which is a match of the primary input `pattern`. */
static clf_status add_job(batch_list *list, const char *pattern, const char *path, clf_error *err)
{
    batch_job *listed = &list->jobs[list->count++];
    listed->name = name_of(pattern, path);
    listed->paths = (char **)calloc(list->path_count, sizeof(char *));
    if (!listed->name || !listed->paths)
        return OUT_OF_MEMORY(err);
    const job_files *files = list->patterns;
    for (size_t i = 0; i < list->path_count; i++) {
        const size_t inputs = files->inputs.count;
        const char *given =
            i < inputs ? files->inputs.at[i].value : files->outputs.at[i - inputs].value;
        const bool is_primary = given == pattern;
        if (is_primary)
            list->primary = i;
        if (is_primary && !strstr(pattern, NAME_FIELD))
            listed->paths[i] = text_printf("%s", path);
        else if (i >= inputs && count_number_fields(given))
            listed->paths[i] = numbered_path(given, listed->name, (int64_t[MAX_FIELDS]){0});
        else
            listed->paths[i] = fill_in_name(given, listed->name, false);
        if (!listed->paths[i])
            return OUT_OF_MEMORY(err);
    }
    /* If the pattern has {name} twice, the two parts of a match may differ. That is no job. */
    if (os_compare_paths(listed->paths[list->primary], path) == 0)
        return mark_as_files(listed->paths, list->path_count, err);
    batch_job_free(list, &list->jobs[--list->count]);
    return CLF_OK;
}

/* Adds a job for each match. A batch without a pattern has one job, which its first input names. */
static clf_status add_jobs(batch_list *list, const command *cmd, clf_error *err)
{
    const char *pattern = primary_pattern(cmd), *only = cmd->files.inputs.at[0].value;
    os_matches found = {0};
    clf_status status = pattern ? find_matches(pattern, &found, err) : CLF_OK;
    const size_t count = pattern ? found.count : 1;
    if (!status && !(list->jobs = calloc(count, sizeof *list->jobs)))
        status = OUT_OF_MEMORY(err);
    for (size_t i = 0; !status && i < count; i++)
        status = add_job(list, pattern ? pattern : only, pattern ? found.paths[i] : only, err);
    os_free_matches(&found);
    return status;
}

/* ---- Finding collisions ------------------------------------------------------------------- */

/* One job's use of a file, as an input or an output. */
typedef struct file_use {
    char *path; /* resolved, so that all spellings of one file are equal */
    batch_job *listed;
    size_t index; /* in the job's `paths` */
} file_use;

/* Returns the absolute path without links, for free(), or NULL if out of memory. The parts at its
 * end that do not exist yet are taken as they are written. */
static char *resolved(const char *path)
{
    char existing[OS_PATH_BYTES];
    if (os_resolve_path(path, existing))
        return text_printf("%s", existing);
    const bool is_out_of_memory = errno == ENOMEM;
    if (os_follow_dangling_link(path, existing) && strcmp(existing, path) != 0)
        return resolved(existing);
    const int64_t root = (int64_t)os_root_length(path);
    if (is_out_of_memory || strcmp(path, ".") == 0 || !path[root])
        return text_printf("%s", path);
    const char *name = os_base_name(path);
    char *folder =
        name > path ? text_copy(path, (size_t)clf_max(name - path - 1, root)) : text_printf(".");
    char *above = folder ? resolved(folder) : NULL;
    char *whole = above ? text_printf("%s/%s", above, name) : NULL;
    free(above);
    free(folder);
    return whole;
}

/* Checks two uses of one file, of which `a` sorts first. If `resumes` is set, a primary input that
 * is another job's output is no error: an earlier run wrote it, so its job is marked. */
static clf_status check_pair(const batch_list *list, const file_use *a, const file_use *b,
                             bool resumes, clf_error *err)
{
    const size_t inputs = list->patterns->inputs.count;
    if (a->index < inputs)
        return CLF_OK;
    const char *first = a->listed->paths[list->primary], *second = b->listed->paths[list->primary];
    const char *target = a->listed->paths[a->index];
    const char *given = list->patterns->outputs.at[a->index - inputs].value;
    const bool has_field = strstr(given, NAME_FIELD);
    /* Only the first of an output's numbered files is listed, so the others cannot be told apart
     * from inputs. */
    const bool can_resume = count_number_fields(given) == 0;
    if (b->index >= inputs)
        return WRONG_COMMAND(err, "%s and %s would both be written to %s%s", first, second, target,
                             has_field ? "" : "; put " NAME_FIELD " in the output's path");
    if (a->listed == b->listed)
        return resumes ? WRONG_COMMAND(err, "--skip-existing cannot tell which files are done "
                                            "when they are written over themselves")
                       : CLF_OK;
    if (resumes && can_resume && b->index == list->primary) {
        b->listed->is_earlier_output = true;
        return CLF_OK;
    }
    return WRONG_COMMAND(err,
                         "%s would be written over %s, which is also an input; write to another "
                         "folder%s",
                         first, target, can_resume ? ", or add --skip-existing to resume" : "");
}

static void drop_earlier_outputs(batch_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->jobs[i].is_earlier_output)
            batch_job_free(list, &list->jobs[i]);
        else
            list->jobs[count++] = list->jobs[i];
    }
    list->count = count;
}

/* Sorts by file. Among the uses of one file, the outputs come first, and then the earlier jobs. */
static int compare_uses(const void *first, const void *second)
{
    const file_use *a = first, *b = second;
    const int order = os_compare_paths(a->path, b->path);
    if (order != 0)
        return order;
    if (a->index != b->index)
        return a->index > b->index ? -1 : 1;
    return (a->listed > b->listed) - (a->listed < b->listed);
}

/* Refuses a batch in which two jobs write one file, or one job overwrites the input of another. */
static clf_status check_collisions(const batch_list *list, bool resumes, clf_error *err)
{
    const size_t count = list->count * list->path_count;
    file_use *uses = calloc(count + 1, sizeof *uses);
    clf_status status = uses ? CLF_OK : OUT_OF_MEMORY(err);
    for (size_t i = 0; !status && i < count; i++) {
        batch_job *listed = &list->jobs[i / list->path_count];
        uses[i] =
            (file_use){resolved(listed->paths[i % list->path_count]), listed, i % list->path_count};
        status = uses[i].path ? CLF_OK : OUT_OF_MEMORY(err);
    }
    if (!status)
        qsort(uses, count, sizeof *uses, compare_uses);
    /* If a file is written at all, its first use is an output, so that is the one to check against.
     */
    for (size_t i = 1, first = 0; !status && i < count; i++) {
        if (os_compare_paths(uses[first].path, uses[i].path) != 0)
            first = i;
        else
            status = check_pair(list, &uses[first], &uses[i], resumes, err);
    }
    for (size_t i = 0; uses && i < count; i++)
        free(uses[i].path);
    free(uses);
    return status;
}

/* ---- The list ----------------------------------------------------------------------------- */

static clf_status check_patterns(const command *cmd, clf_error *err)
{
    const char *primary = primary_pattern(cmd);
    for (size_t i = 0; i < cmd->files.inputs.count; i++) {
        const char *path = cmd->files.inputs.at[i].value;
        if (path != primary && is_pattern(path) && !strstr(path, NAME_FIELD))
            return WRONG_COMMAND(err,
                                 "only one input can have a wildcard; in %s write " NAME_FIELD
                                 ", which stands for the name of each file of %s",
                                 path, primary);
        if (path == primary && strstr(path, NAME_FIELD) && strpbrk(path, "*?"))
            return WRONG_COMMAND(err, "%s can have wildcards or " NAME_FIELD ", but not both",
                                 path);
        if (is_pipe(path))
            return WRONG_COMMAND(err, "a batch cannot read a pipe");
    }
    for (size_t i = 0; i < cmd->files.outputs.count; i++)
        if (is_pipe(cmd->files.outputs.at[i].value))
            return WRONG_COMMAND(err, "a batch cannot write to a pipe");
    return CLF_OK;
}

clf_status batch_list_make(const command *cmd, batch_list *list, clf_error *err)
{
    *list = (batch_list){.patterns = &cmd->files,
                         .path_count = cmd->files.inputs.count + cmd->files.outputs.count};
    CLF_TRY(check_patterns(cmd, err));
    CLF_TRY(add_jobs(list, cmd, err));
    if (list->count == 0)
        return CLF_FAIL(err, CLF_ERROR_FILE, "no file matches %s", primary_pattern(cmd));
    CLF_TRY(check_collisions(list, cmd->skips_existing, err));
    drop_earlier_outputs(list);
    return CLF_OK;
}

void batch_job_files(const batch_list *list, const batch_job *listed, job_files *files)
{
    *files = *list->patterns;
    files->name = listed->name;
    for (size_t i = 0; i < files->inputs.count; i++)
        files->inputs.at[i].value = listed->paths[i];
    for (size_t i = 0; i < files->outputs.count; i++)
        files->outputs.at[i].value = listed->paths[files->inputs.count + i];
}

void batch_list_free(batch_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        batch_job_free(list, &list->jobs[i]);
    free(list->jobs);
}
