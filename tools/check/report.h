/* The file that --report writes, for a user to attach to a bug report.
 *
 * Each line goes to the file at once, so that the file is useful even if a driver ends the process.
 * A zeroed report is not open, and takes no text.
 */
#ifndef CLF_CHECK_REPORT_H
#define CLF_CHECK_REPORT_H

#include <clfilter/clfilter.h>

#include <stdio.h>

#define DEFAULT_REPORT "clfilter-report.txt"

typedef struct report {
    const char *path;
    FILE *file;
} report;

/* Creates the file, and describes the program and the system in it. `path` must outlive it. */
clf_status report_open(report *r, const char *path, clf_error *err);

/* Adds text to the file, with ~ in place of the user's home folder. */
CLF_PRINTF(2, 3) void report_add(const report *r, const char *format, ...);

/* Adds text to the file, and also prints it on standard output. */
CLF_PRINTF(2, 3) void report_and_print(const report *r, const char *format, ...);

/* Ends the file with the outcome of the whole command, and says where it is. Returns `status`, or
 * else a failure to write the file. */
clf_status report_close(report *r, clf_status status, clf_error *err);

#endif
