/* Writes the file of --report. It names no user, host or file beyond what the checks need. */
#include "report.h"

#include "os/os.h"
#include "os/process.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#if defined(_WIN32)
#define SYSTEM "Windows"
#elif defined(__APPLE__)
#define SYSTEM "macOS"
#elif defined(__linux__)
#define SYSTEM "Linux"
#else
#define SYSTEM "another system"
#endif

#if defined(__x86_64__)
#define PROCESSOR "x86-64"
#elif defined(__aarch64__)
#define PROCESSOR "64-bit Arm"
#else
#define PROCESSOR "another processor"
#endif

/* These variables change which devices there are, or how they compile. */
static const char *const variables[] = {"CLFILTER_DEVICE",  "RUSTICL_ENABLE", "RUSTICL_DEVICE_TYPE",
                                        "RUSTICL_FEATURES", "POCL_DEVICES",   "OCL_ICD_VENDORS"};

/* Build logs name files under the home folder, whose path holds the user's name. */
static void write_without_home(FILE *file, const char *words)
{
    const char *home =
        os_variable("USERPROFILE") ? os_variable("USERPROFILE") : os_variable("HOME");
    for (const char *at; home && strlen(home) > 1 && (at = strstr(words, home));) {
        fprintf(file, "%.*s~", (int)(at - words), words);
        words = at + strlen(home);
    }
    fputs(words, file);
    fflush(file);
}

static void add(const report *r, const char *format, va_list args)
{
    if (!r->file)
        return;
    va_list copy;
    va_copy(copy, args);
    const int length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    char *words = length < 0 ? NULL : malloc((size_t)length + 1);
    if (words)
        vsnprintf(words, (size_t)length + 1, format, args);
    write_without_home(r->file, words ? words : "(out of memory)\n");
    free(words);
}

void report_add(const report *r, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(r, format, args);
    va_end(args);
}

void report_and_print(const report *r, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(r, format, args);
    va_end(args);
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    fflush(stdout);
}

/* Copies the rest of a file's first line that begins with `start`, if the system has such a file.
 */
static void add_line_of(const report *r, const char *label, const char *path, const char *start)
{
    FILE *file = os_open(path, "r");
    char line[256];
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, start, strlen(start)) == 0) {
            report_add(r, "%s: %s", label, line + strlen(start));
            break;
        }
    }
    if (file)
        fclose(file);
}

clf_status report_open(report *r, const char *path, clf_error *err)
{
    *r = (report){path, os_open(path, "w")};
    if (!r->file)
        return CLF_FAIL(err, CLF_ERROR_FILE, "%s: %s", path, strerror(errno));
    /* This is said now, because the user will need the file most if a driver ends the process. */
    printf("writing the report to %s\n", path);
    fflush(stdout);
    report_add(r, "This is a report from clfilter-check. If its last line does not say that it is "
                  "complete,\nthe process ended during the step that the last line names.\n\n");
    report_add(r, "clfilter: %s\nsystem: %s on %s, %d processors, %.1f GiB\n", clf_version(),
               SYSTEM, PROCESSOR, os_usable_processor_count(),
               (double)os_physical_memory() / 0x1p30);
    add_line_of(r, "distribution", "/etc/os-release", "PRETTY_NAME=");
    add_line_of(r, "kernel", "/proc/sys/kernel/osrelease", "");
    for (size_t i = 0; i < CLF_COUNT(variables); i++)
        if (os_variable(variables[i]))
            report_add(r, "%s=%s\n", variables[i], os_variable(variables[i]));
    return CLF_OK;
}

clf_status report_close(report *r, clf_status status, clf_error *err)
{
    if (!r->file)
        return status;
    if (status)
        report_add(r, "error: %s\n", err->message);
    report_add(r, "The report is complete.\n");
    const bool has_failed = ferror(r->file) != 0;
    const bool is_written = fclose(r->file) == 0 && !has_failed;
    r->file = NULL;
    if (!is_written)
        return CLF_FAIL(err, CLF_ERROR_FILE, "%s: the report could not be written", r->path);
    printf("the report is in %s\n", r->path);
    return status;
}
