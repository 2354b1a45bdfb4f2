/* Lists a batch's jobs from the patterns of the command, and refuses those that would collide.
 *
 * The first input with a wildcard or {name} leads: each file that it matches is a job, and gives
 * that job's name. The other paths are made from the name.
 */
#include "run.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define FIELD     "{name}"
#define WILDCARDS "*?["

/* A file whose own name has such marks is taken as it is. */
static bool is_pattern(const char *path)
{
    return (strpbrk(path, WILDCARDS) || strstr(path, FIELD)) && access(path, F_OK) != 0;
}

static const char *leading_pattern(const command *cmd)
{
    const named_list *inputs = &cmd->files.inputs;
    const char *with_field = NULL;
    for (size_t i = inputs->count; i-- > 0;)
        with_field = is_pattern(inputs->at[i].value) ? inputs->at[i].value : with_field;
    for (size_t i = 0; i < inputs->count; i++)
        if (is_pattern(inputs->at[i].value) && !strstr(inputs->at[i].value, FIELD))
            return inputs->at[i].value;
    return with_field;
}

bool is_batch(const command *cmd)
{
    bool has_field = false;
    for (size_t i = 0; i < cmd->files.outputs.count; i++)
        has_field |= strstr(cmd->files.outputs.at[i].value, FIELD) != NULL;
    return has_field || leading_pattern(cmd) || cmd->skips_existing || cmd->shards;
}

/* For free(); NULL if out of memory. Unless `escaped` is NULL, its marks get a backslash. */
static char *filled_in(const char *pattern, const char *name, const char *escaped)
{
    char *path = NULL;
    size_t length;
    FILE *out = open_memstream(&path, &length);
    for (const char *at = pattern; out && *at; at++) {
        if (strncmp(at, FIELD, strlen(FIELD)) == 0) {
            fputs(name, out);
            at += strlen(FIELD) - 1;
        } else {
            fprintf(out, "%s%c", escaped && strchr(escaped, *at) ? "\\" : "", *at);
        }
    }
    if (out && fclose(out) == 0)
        return path;
    free(path);
    return NULL;
}

/* A file's name without its folder and its extension, which may be a double one. */
static char *stem_of(const char *path)
{
    static const char *const doubles[] = {".nii.gz", ".ome.tif", ".ome.tiff"};
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/')
        end--;
    const char *slash = memrchr(path, '/', end), *start = slash ? slash + 1 : path;
    const size_t length = (size_t)(path + end - start);
    for (size_t i = 0; i < CLF_COUNT(doubles); i++) {
        const size_t tail = strlen(doubles[i]);
        if (length > tail && strncasecmp(start + length - tail, doubles[i], tail) == 0)
            return strndup(start, length - tail);
    }
    const char *dot = memrchr(start, '.', length);
    return strndup(start, dot && dot > start ? (size_t)(dot - start) : length);
}

/* What stands for {name} in a match, if the pattern has it. */
static char *name_of(const char *pattern, const char *match)
{
    const char *field = strstr(pattern, FIELD);
    if (!field)
        return stem_of(match);
    size_t fields = 0;
    for (const char *at = field; at; at = strstr(at + 1, FIELD))
        fields++;
    const size_t fixed = strlen(pattern) - fields * strlen(FIELD);
    const size_t start = (size_t)clf_min(field - pattern, (int64_t)strlen(match));
    return strndup(match + start, (strlen(match) - fixed) / fields);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Sorted by their bytes, so that every machine cuts the same shards. */
static clf_status find_matches(const char *pattern, glob_t *found, clf_error *err)
{
    char *wild = filled_in(pattern, "*", strstr(pattern, FIELD) ? WILDCARDS "\\" : NULL);
    const int outcome = wild ? glob(wild, GLOB_NOSORT, NULL, found) : GLOB_NOSPACE;
    free(wild);
    if (outcome == GLOB_NOSPACE)
        return OUT_OF_MEMORY(err);
    if (outcome)
        return CLF_FAIL(err, CLF_ERROR_FILE, "no file matches %s", pattern);
    qsort((void *)found->gl_pathv, found->gl_pathc, sizeof(char *), by_text);
    return CLF_OK;
}

/* A file may be called "-.png". */
static clf_status mark_as_files(char **paths, size_t count, clf_error *err)
{
    for (size_t i = 0; i < count; i++) {
        char *marked;
        if (!is_pipe(paths[i]))
            continue;
        if (asprintf(&marked, "./%s", paths[i]) < 0)
            return OUT_OF_MEMORY(err);
        free(paths[i]);
        paths[i] = marked;
    }
    return CLF_OK;
}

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
        list->leader = given == pattern ? i : list->leader;
        if (!(listed->paths[i] = given == pattern && !strstr(pattern, FIELD)
                                     ? strdup(path)
                                     : filled_in(given, listed->name, NULL)))
            return OUT_OF_MEMORY(err);
    }
    /* With {name} twice, a wildcard match may have two different names. */
    if (strcmp(listed->paths[list->leader], path) == 0)
        return mark_as_files(listed->paths, list->path_count, err);
    batch_job_free(list, &list->jobs[--list->count]);
    return CLF_OK;
}

static clf_status add_jobs(batch_list *list, const command *cmd, clf_error *err)
{
    const char *pattern = leading_pattern(cmd), *only = cmd->files.inputs.at[0].value;
    glob_t found = {0};
    clf_status status = pattern ? find_matches(pattern, &found, err) : CLF_OK;
    const size_t count = pattern ? found.gl_pathc : 1;
    if (!status && !(list->jobs = calloc(count, sizeof *list->jobs)))
        status = OUT_OF_MEMORY(err);
    for (size_t i = 0; !status && i < count; i++)
        status = add_job(list, pattern ? pattern : only, pattern ? found.gl_pathv[i] : only, err);
    globfree(&found);
    return status;
}

/* A file by its place, however its path was spelt. */
typedef struct place {
    char *path; /* first, for by_text */
    batch_job *listed;
    size_t index;
} place;

/* For free(). What does not exist yet is taken as it is written, beneath what does. */
static char *resolved(const char *path)
{
    char *whole = realpath(path, NULL);
    if (whole || errno == ENOMEM || strcmp(path, ".") == 0 || strcmp(path, "/") == 0)
        return whole ? whole : strdup(path);
    const char *slash = strrchr(path, '/');
    char *folder = slash ? strndup(path, (size_t)clf_max(slash - path, 1)) : strdup(".");
    char *above = folder ? resolved(folder) : NULL;
    if (above && asprintf(&whole, "%s/%s", above, slash ? slash + 1 : path) < 0)
        whole = NULL;
    free(above);
    free(folder);
    return whole;
}

/* `a` comes first in the order of by_place. */
static clf_status check_pair(const batch_list *list, const place *a, const place *b, bool resumes,
                             clf_error *err)
{
    const size_t inputs = list->patterns->inputs.count;
    if (a->index < inputs)
        return CLF_OK;
    const char *first = a->listed->paths[list->leader], *second = b->listed->paths[list->leader];
    const char *target = a->listed->paths[a->index];
    const bool has_field = strstr(list->patterns->outputs.at[a->index - inputs].value, FIELD);
    if (b->index >= inputs)
        return WRONG_COMMAND(err, "%s and %s would both be written to %s%s", first, second, target,
                             has_field ? "" : "; put " FIELD " in the output's path");
    if (a->listed == b->listed)
        return resumes ? WRONG_COMMAND(err, "--skip-existing cannot tell which files are done "
                                            "when they are written over themselves")
                       : CLF_OK;
    if (resumes && b->index == list->leader) {
        b->listed->is_a_result = true;
        return CLF_OK;
    }
    return WRONG_COMMAND(err,
                         "%s would be written over %s, which is also an input; write to another "
                         "folder, or add --skip-existing to resume",
                         first, target);
}

static void drop_results(batch_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->jobs[i].is_a_result)
            batch_job_free(list, &list->jobs[i]);
        else
            list->jobs[count++] = list->jobs[i];
    }
    list->count = count;
}

static int by_place(const void *a, const void *b)
{
    const place *x = a, *y = b;
    const int order = by_text(a, b);
    return order                  ? order
           : x->index != y->index ? (x->index < y->index) - (x->index > y->index)
                                  : (x->listed > y->listed) - (x->listed < y->listed);
}

static clf_status check_collisions(const batch_list *list, bool resumes, clf_error *err)
{
    const size_t count = list->count * list->path_count;
    place *places = calloc(count + 1, sizeof *places);
    clf_status status = places ? CLF_OK : OUT_OF_MEMORY(err);
    for (size_t i = 0; !status && i < count; i++) {
        batch_job *listed = &list->jobs[i / list->path_count];
        places[i] =
            (place){resolved(listed->paths[i % list->path_count]), listed, i % list->path_count};
        status = places[i].path ? CLF_OK : OUT_OF_MEMORY(err);
    }
    if (!status)
        qsort(places, count, sizeof *places, by_place);
    /* Of the uses of one file, any output comes first. */
    for (size_t i = 1, first = 0; !status && i < count; i++) {
        if (by_text(&places[first], &places[i]) != 0)
            first = i;
        else
            status = check_pair(list, &places[first], &places[i], resumes, err);
    }
    for (size_t i = 0; places && i < count; i++)
        free(places[i].path);
    free(places);
    return status;
}

static clf_status check_patterns(const command *cmd, clf_error *err)
{
    const char *leader = leading_pattern(cmd);
    for (size_t i = 0; i < cmd->files.inputs.count; i++) {
        const char *path = cmd->files.inputs.at[i].value;
        if (path != leader && is_pattern(path) && !strstr(path, FIELD))
            return WRONG_COMMAND(err,
                                 "only one input can have a wildcard; in %s write " FIELD
                                 ", which stands for the name of each file of %s",
                                 path, leader);
        if (path == leader && strstr(path, FIELD) && strpbrk(path, "*?"))
            return WRONG_COMMAND(err, "%s can have wildcards or " FIELD ", but not both", path);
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
        return CLF_FAIL(err, CLF_ERROR_FILE, "no file matches %s", leading_pattern(cmd));
    CLF_TRY(check_collisions(list, cmd->skips_existing, err));
    drop_results(list);
    return CLF_OK;
}

void batch_job_files(const batch_list *list, const batch_job *listed, job_files *files)
{
    *files = *list->patterns;
    for (size_t i = 0; i < files->inputs.count; i++)
        files->inputs.at[i].value = listed->paths[i];
    for (size_t i = 0; i < files->outputs.count; i++)
        files->outputs.at[i].value = listed->paths[files->inputs.count + i];
}

void batch_job_free(const batch_list *list, batch_job *listed)
{
    for (size_t i = 0; listed->paths && i < list->path_count; i++)
        free(listed->paths[i]);
    free((void *)listed->paths);
    free(listed->name);
    *listed = (batch_job){0};
}

void batch_list_free(batch_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        batch_job_free(list, &list->jobs[i]);
    free(list->jobs);
}
