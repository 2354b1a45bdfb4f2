/* Reads and rewrites the tuning file. */
#include "tuning.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADER "clfilter-tuning"
#define DEVICE "device"

enum { VERSION = 1, LINE_BYTES = 4096, MAX_CASES = 1 << 16, MAX_FILE_BYTES = 8 << 20 };

static char *trimmed(char *line)
{
    while (is_blank(*line))
        line++;
    for (size_t length = strlen(line); length > 0 && is_blank(line[length - 1]);)
        line[--length] = '\0';
    return line;
}

static clf_status check_header(const char *line, clf_error *err)
{
    if (strncmp(line, HEADER, strlen(HEADER)) != 0)
        return CLF_FAIL(err, CLF_ERROR_FILE, "it does not start with '" HEADER "'");
    if (strtol(line + strlen(HEADER), NULL, 10) != VERSION)
        return CLF_FAIL(err, CLF_ERROR_FILE, "this release reads version %d, not '%.40s'", VERSION,
                        line);
    return CLF_OK;
}

/* Parses a line that names a device, which it puts in `*device_name`, or one with a case for it. */
static clf_status parse_line(tuning_file *file, const char *given, const char **device_name,
                             clf_error *err)
{
    char *line = arena_string(&file->memory, given, strlen(given));
    if (!line)
        return OUT_OF_MEMORY(err);
    if (strncmp(line, DEVICE, strlen(DEVICE)) == 0 && is_blank(line[strlen(DEVICE)])) {
        *device_name = trimmed(line + strlen(DEVICE));
        return CLF_OK;
    }
    char *work = strpbrk(line, " \t"), *choices = work ? strchr(work, ':') : NULL;
    if (!*device_name || !choices)
        return CLF_FAIL(err, CLF_ERROR_FILE,
                        "expected 'device NAME', and after it 'FILTER WORK: CHOICES'");
    if (file->cases.count == MAX_CASES)
        return CLF_FAIL(err, CLF_ERROR_FILE, "it is past the limit of %d cases", MAX_CASES);
    *work++ = *choices++ = '\0';
    /* Blanks among the choices mean nothing, so they are squeezed out. */
    char *kept = choices;
    for (const char *at = choices; *at; at++)
        if (!is_blank(*at))
            *kept++ = *at;
    *kept = '\0';
    const tuned_case found = {*device_name, line, trimmed(work), choices};
    return LIST_PUSH(file->cases, found) ? CLF_OK : OUT_OF_MEMORY(err);
}

/* Reads a line that ends in LF, CR or both, with the first of those bytes. Returns its length,
 * which is 0 at the end of the file, and fills the buffer if the line is too long. */
static size_t read_line(FILE *in, char buffer[LINE_BYTES])
{
    size_t length = 0;
    int c = 0;
    while (length < LINE_BYTES - 1 && c != '\n' && c != '\r' && (c = getc(in)) != EOF)
        buffer[length++] = (char)c;
    buffer[length] = '\0';
    if (c == '\r' && (c = getc(in)) != '\n')
        ungetc(c, in);
    return length;
}

/* `*number` counts the lines, so that after a failure it tells which one was at fault. */
static clf_status parse_lines(FILE *in, tuning_file *file, int *number, clf_error *err)
{
    const char *device_name = NULL;
    bool has_header = false;
    size_t bytes = 0;
    size_t length;
    for (char buffer[LINE_BYTES] = ""; (length = read_line(in, buffer)) > 0; ++*number) {
        if (length != strlen(buffer) || (length == LINE_BYTES - 1 && !strpbrk(buffer, "\r\n")))
            return CLF_FAIL(err, CLF_ERROR_FILE, "this is not a line of text of at most %d bytes",
                            LINE_BYTES - 2);
        if ((bytes += length) > MAX_FILE_BYTES)
            return CLF_FAIL(err, CLF_ERROR_FILE, "it is past the limit of %d MiB",
                            MAX_FILE_BYTES >> 20);
        const size_t mark_bytes = strlen(BYTE_ORDER_MARK);
        const bool has_mark = *number == 1 && strncmp(buffer, BYTE_ORDER_MARK, mark_bytes) == 0;
        const char *line = trimmed(has_mark ? buffer + mark_bytes : buffer);
        if (!*line || *line == '#')
            continue;
        CLF_TRY(has_header ? parse_line(file, line, &device_name, err) : check_header(line, err));
        has_header = true;
    }
    return ferror(in) ? CLF_FAIL(err, CLF_ERROR_FILE, "%s", strerror(errno)) : CLF_OK;
}

clf_status tuning_load(const char *path, tuning_file *file, clf_error *err)
{
    file->path = path;
    FILE *in = os_open(path, "r");
    if (!in)
        return errno == ENOENT || errno == ENOTDIR
                   ? CLF_OK
                   : CLF_FAIL(err, CLF_ERROR_FILE, "%s: %s", path, strerror(errno));
    int number = 1;
    const clf_status status = parse_lines(in, file, &number, err);
    fclose(in);
    if (!status)
        return CLF_OK;
    file->cases.count = 0;
    return err ? CLF_FAIL(err, status, "%s:%d: %s", path, number, err->message) : status;
}

void tuning_free(tuning_file *file)
{
    free(file->cases.at);
    arena_free(&file->memory);
}

static int compare_cases(const tuned_case *x, const tuned_case *y)
{
    const int by_device = strcmp(x->device, y->device), by_filter = strcmp(x->filter, y->filter);
    return by_device ? by_device : by_filter ? by_filter : strcmp(x->work, y->work);
}

/* Compares two pointers into one list, such that cases for the same work keep their order. */
static int compare_stably(const void *a, const void *b)
{
    const tuned_case *x = *(const tuned_case *const *)a, *y = *(const tuned_case *const *)b;
    const int order = compare_cases(x, y);
    return order ? order : (x > y) - (x < y);
}

/* Writes a sorted file. Of several cases for the same work it writes only the last, which counts.
 */
static bool write_cases(const char *path, tuning_file *file)
{
    const size_t count = file->cases.count;
    const tuned_case **sorted = arena_allocate(&file->memory, count, sizeof *sorted);
    FILE *out = sorted ? os_open(path, "w") : NULL;
    if (!out)
        return false;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &file->cases.at[i];
    qsort(sorted, count, sizeof *sorted, compare_stably);
    fprintf(out, HEADER " %d\n", VERSION);
    for (size_t i = 0; i < count; i++) {
        const tuned_case *one = sorted[i];
        if (i == 0 || strcmp(one->device, sorted[i - 1]->device) != 0)
            fprintf(out, "\n" DEVICE " %s\n", one->device);
        if (i + 1 == count || compare_cases(one, sorted[i + 1]) != 0)
            fprintf(out, "%s %s: %s\n", one->filter, one->work, one->choices);
    }
    const bool written = os_sync(out);
    return fclose(out) == 0 && written;
}

/* Reads the new file back, because one that has outgrown a limit would lose all its cases. */
static clf_status check_new_file(const char *temporary, clf_error *err)
{
    tuning_file file = {0};
    const clf_status status = tuning_load(temporary, &file, err);
    tuning_free(&file);
    return error_within(err, status, "the new tuning was not saved");
}

/* Writes the old and the new cases to a temporary file, and renames that into place. The caller
 * has locked the folder, so all processes can use the same temporary name. */
static clf_status rewrite(const char *path, const char *temporary, const tuned_case *cases,
                          size_t count, clf_error *err)
{
    tuning_file file = {0};
    clf_status status = tuning_load(path, &file, err);
    for (size_t i = 0; !status && i < count; i++)
        status = LIST_PUSH(file.cases, cases[i]) ? CLF_OK : OUT_OF_MEMORY(err);
    if (!status && !write_cases(temporary, &file))
        status = CLF_FAIL(err, CLF_ERROR_FILE, "%s: %s", path, strerror(errno));
    if (!status)
        status = check_new_file(temporary, err);
    if (!status && !os_rename(temporary, path))
        status = CLF_FAIL(err, CLF_ERROR_FILE, "%s: %s", path, strerror(errno));
    if (status)
        os_remove(temporary);
    tuning_free(&file);
    return status;
}

clf_status tuning_save(const char *given, const tuned_case *cases, size_t count, clf_error *err)
{
    /* Renaming onto a link would replace the link, not the file. */
    char target[OS_PATH_BYTES], temporary[OS_PATH_BYTES];
    const char *path =
        os_resolve_path(given, target) || os_follow_dangling_link(given, target) ? target : given;
    if (snprintf(temporary, sizeof temporary, "%s.part", path) >= OS_PATH_BYTES)
        return CLF_FAIL(err, CLF_ERROR_FILE, "%s: %s", path, strerror(ENAMETOOLONG));
    os_make_parent_folders(temporary);
    os_folder_lock lock;
    if (!os_lock_parent_folder(temporary, &lock))
        return CLF_FAIL(err, CLF_ERROR_FILE, "%s: %s", path, strerror(errno));
    const clf_status status = rewrite(path, temporary, cases, count, err);
    os_unlock_folder(&lock);
    return status;
}
